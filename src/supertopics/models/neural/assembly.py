"""Build an untrained network for a corpus."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.models.neural.corpus import TrainingCorpus
from supertopics.models.neural.decoders import DECODERS, Decoder
from supertopics.models.neural.design import Design
from supertopics.models.neural.encoder import Encoder
from supertopics.models.neural.network import Network
from supertopics.models.neural.starts import allot_topics, clustered_topic_vectors
from supertopics.models.neural.supervision import (
    FreeIndicators,
    GivenIndicators,
    Indicators,
    LabelClassifier,
    LabelPrior,
    TransportIndicators,
)

# PyTorch's layers draw their first weights from its global generator, which we borrow and restore.
_GLOBAL_GENERATOR = threading.Lock()


def build_network(design: Design, corpus: TrainingCorpus, word_vectors: Array) -> Network:
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(design.seed)
        network = _Assembly(design, corpus).network(word_vectors)
    return network.float().to(_device(design.device))


@dataclass(frozen=True)
class _Assembly:
    design: Design
    corpus: TrainingCorpus

    def network(self, word_vectors: Array) -> Network:
        design, corpus = self.design, self.corpus
        published = design.recipe.published
        owners = np.full(design.n_topics, -1)
        if design.prior is not None:
            owners = allot_topics(design.prior.masses, design.n_topics)
            if design.prior.given is not None:
                owners = design.prior.given.argmax(axis=0)
        if published:
            topic_vectors = normalize(torch.randn(design.n_topics, word_vectors.shape[1]))
            if design.decoder == "prodlda":
                # As published, ProdLDA and SCHOLAR know nothing of word vectors.
                word_vectors = normalize(torch.randn(word_vectors.shape)).numpy()
        else:
            rng = np.random.default_rng(design.seed)
            topic_vectors = _tensor(clustered_topic_vectors(corpus, word_vectors, owners, rng))
        decoder = self.decoder(topic_vectors, _tensor(word_vectors))
        background = _tensor(corpus.log_frequencies())
        classifier = None
        if design.classifier:
            n_labels = corpus.label_weights.shape[1]
            classifier = LabelClassifier(design.n_topics, n_labels, corpus.multilabel)
        return Network(
            Encoder(corpus.counts.shape[1], design.n_topics),
            decoder,
            background * (design.classifier or not published),
            self.prior(decoder, owners, background * (not published)),
            classifier,
            penalise_overlap=design.recipe.overlap_weight > 0,
        )

    def decoder(self, topic_vectors: Tensor, word_vectors: Tensor) -> Decoder:
        choice: Any = self.design.decoder
        kind = DECODERS[choice] if isinstance(choice, str) else choice
        if not (isinstance(kind, type) and issubclass(kind, Decoder)):
            raise InputError(
                f"decoder must be one of {', '.join(map(repr, DECODERS))}, or a subclass of "
                f"supertopics.Decoder (the class itself, not an instance); got {choice!r}."
            )
        decoder = kind(topic_vectors, word_vectors)
        with torch.no_grad():
            output = decoder()
        wanted = (len(topic_vectors), len(word_vectors))
        if not isinstance(output, tuple) or len(output) != 2 or output[0].shape != wanted:
            raise InputError(
                f"{kind.__name__}.forward must return a pair: β of shape {wanted}, and a penalty."
            )
        return decoder

    def prior(self, decoder: Decoder, owners: Array, background: Tensor) -> LabelPrior | None:
        prior, published = self.design.prior, self.design.recipe.published
        if prior is None:
            return None
        n_labels = len(prior.masses)
        owned = _tensor(np.arange(n_labels)[:, None] == owners) * (not published)
        indicators: Indicators
        if prior.given is not None:
            indicators = GivenIndicators(_tensor(prior.given))
        elif prior.free:
            indicators = FreeIndicators(4 * owned + 0.1 * torch.randn_like(owned))
        else:
            positions = decoder.topic_positions().detach()
            noise = 1e-3 * torch.randn(n_labels, positions.shape[1])
            label_vectors = normalize(owned @ positions + noise)
            indicators = TransportIndicators(label_vectors, _tensor(prior.masses), prior.solver)
        # A label with less than a topic's worth of mass counts for that much less.
        weights = np.ones(n_labels) if published else np.minimum(prior.masses * len(owners), 1)
        pseudo_documents = self.corpus.pseudo_documents() * (weights / weights.sum())[:, None]
        return LabelPrior(indicators, _tensor(pseudo_documents), background)


def _tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32).contiguous()


def _device(name: Any) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f"device must be 'auto', 'cpu' or a device that PyTorch can use here; got {name!r} "
            f"({str(error).splitlines()[0]})."
        ) from error
