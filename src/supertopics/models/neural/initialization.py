"""An untrained network for a corpus. The tuned recipe starts topics at clusters of documents."""

import threading
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn import preprocessing
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import normalize

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.models.linear.stacking import smooth_idf
from supertopics.models.neural.decoders import DECODERS, AnchoredETMDecoder, Decoder
from supertopics.models.neural.network import (
    ENCODERS,
    CompactEncoder,
    Encoder,
    Network,
    SeededTokens,
    seed_table,
)
from supertopics.models.neural.recipe import Hyperparameters, TrainingRows
from supertopics.models.neural.supervision import (
    FreeIndicators,
    GivenIndicators,
    HeldTransportIndicators,
    Indicators,
    LabelClassifier,
    LabelPrior,
    SiblingShrinkage,
    TransportIndicators,
)

# PyTorch's layers draw their first weights from its global generator, which we borrow and restore.
_GLOBAL_GENERATOR = threading.Lock()
# The logit of a label's own topics under free indicators: they start at about 98% of two labels.
_OWNED_LOGIT = 4.0
# Noise that parts labels, or logits, that would otherwise start equal.
_LOGIT_NOISE, _VECTOR_NOISE = 0.1, 1e-3
# Solving for λ grows with the cube of the labels, and beyond this many would be most of a step.
_MOST_LABELS_SOLVED_EACH_STEP = 100
# Rebuilding a label's mean document costs as much as several documents, so many take turns.
_LABELS_IN_A_STEP = 32

# A start need only be near, so these bound its cost on a large corpus.
_MAX_EMBEDDED, _MAX_CLUSTERED = 40_000, 5000
# A short fit ends near its start, so two seeds agree only as far as their clusters do.
_RESTARTS = 10
# Of the encoder's inputs, over the documents. Its softplus units are then neither linear nor dead.
_INPUT_DEVIATION = 0.5


def build_network(settings: Hyperparameters, corpus: TrainingRows, word_vectors: Array) -> Network:
    """The network at its start, on its device. PyTorch's global generator is left as it was."""
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        network = _Assembly(settings, corpus).network(word_vectors)
    return network.float().to(_device(settings.device))


@dataclass(frozen=True)
class _Assembly:
    settings: Hyperparameters
    corpus: TrainingRows

    def network(self, word_vectors: Array) -> Network:
        settings, corpus = self.settings, self.corpus
        start = self.clustered_start if settings.recipe.clustered_start else self.random_start
        decoder, owners = start(word_vectors)
        frequencies = _tensor(corpus.log_frequencies())
        background = frequencies if settings.recipe.background else torch.zeros_like(frequencies)
        classifier = None
        if settings.classifier:
            n_labels = corpus.label_weights.shape[1]
            classifier = LabelClassifier(settings.n_topics, n_labels, corpus.link)
        return Network(
            self.encoder(word_vectors),
            decoder,
            # SCHOLAR has a background in its own paper.
            frequencies if settings.classifier else background.clone(),
            self.prior(decoder, owners, background.clone()),
            classifier,
            seeded=SeededTokens(self.seeds()) if settings.seed_words else None,
            penalise_overlap=settings.recipe.overlap_weight > 0,
        )

    def encoder(self, word_vectors: Array) -> Encoder:
        if (name := self.settings.recipe.encoder) != "compact":
            return ENCODERS[name](len(word_vectors), self.settings.n_topics)
        basis = encoder_basis(self.corpus, word_vectors, self.seeds())
        return CompactEncoder(_tensor(basis), self.settings.n_topics)

    def seeds(self) -> Array:
        return seed_table(self.settings.seed_words, self.corpus.counts.shape[1])

    def random_start(self, word_vectors: Array) -> tuple[Decoder, Array]:
        """The paper's: the decoder, and for each topic -1, since no label owns it yet."""
        n_topics = self.settings.n_topics
        topic_vectors = normalize(torch.randn(n_topics, word_vectors.shape[1]))
        if self.settings.decoder == "prodlda":
            # As published, ProdLDA and SCHOLAR know nothing of word vectors.
            word_vectors = normalize(torch.randn(word_vectors.shape)).numpy()
        return self.decoder(topic_vectors, _tensor(word_vectors)), np.full(n_topics, -1)

    def clustered_start(self, word_vectors: Array) -> tuple[Decoder, Array]:
        """The decoder, and the label among whose documents each topic starts, or -1 for all."""
        prior, n_seeded = self.settings.prior, len(self.settings.seed_words)
        owners = np.full(self.settings.n_topics, -1)
        if prior is not None and prior.given is not None:
            owners = prior.given.argmax(axis=0)
        elif prior is not None:
            owners[n_seeded:] = allot_topics(prior.masses, len(owners) - n_seeded)
        rng = np.random.default_rng(self.settings.seed)
        # On so few rows, k-means' threads would only wait for each other.
        with threadpool_limits(1, "openmp"):
            topic_vectors = clustered_topic_vectors(
                self.corpus, word_vectors, owners, self.seeds(), rng
            )
        return self.decoder(_tensor(topic_vectors), _tensor(word_vectors)), owners

    def decoder(self, topic_vectors: Tensor, word_vectors: Tensor) -> Decoder:
        choice: Any = self.settings.decoder
        kind = DECODERS[choice] if isinstance(choice, str) else choice
        if not (isinstance(kind, type) and issubclass(kind, Decoder)):
            raise InputError(
                f"decoder must be one of {', '.join(map(repr, DECODERS))}, or a subclass of "
                f"supertopics.Decoder (the class itself, not an instance); got {choice!r}."
            )
        if choice == "etm" and self.settings.recipe.encoder == "compact":
            kind = AnchoredETMDecoder
            topic_vectors = topic_vectors * self.settings.recipe.topic_length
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
        prior = self.settings.prior
        if prior is None:
            return None
        n_labels = len(prior.masses)
        owned = _tensor(np.arange(n_labels)[:, None] == owners)
        recipe, pseudo_documents = self.settings.recipe, self.corpus.pseudo_documents()
        held = recipe.thrifty_labels and n_labels > _MOST_LABELS_SOLVED_EACH_STEP
        if held:
            owned = _tensor(nearest_topics(pseudo_documents, owners))
        indicators: Indicators
        if prior.given is not None:
            indicators = GivenIndicators(_tensor(prior.given))
        elif prior.free:
            indicators = FreeIndicators(
                _OWNED_LOGIT * owned + _LOGIT_NOISE * torch.randn_like(owned)
            )
        else:
            positions = decoder.topic_positions().detach()
            noise = _VECTOR_NOISE * torch.randn(n_labels, positions.shape[1])
            label_vectors = normalize(owned @ positions + noise)
            problem = (label_vectors, _tensor(prior.masses), prior.solver)
            if held:
                indicators = HeldTransportIndicators(*problem, decoder)
            else:
                indicators = TransportIndicators(*problem)
        weights = np.ones(n_labels)
        if recipe.balanced_labels:
            # A label with less than a topic's worth of mass counts for that much less.
            weights = np.minimum(prior.masses * len(owners), 1)
        shrinkage = None
        if prior.siblings and prior.given is None:
            shrinkage = SiblingShrinkage(prior.siblings, self.corpus.label_weights.sum(axis=0))
            pseudo_documents = shrinkage(_tensor(pseudo_documents)).numpy()
        weighted = _tensor(pseudo_documents * (weights / weights.sum())[:, None])
        n_turns = -(-n_labels // _LABELS_IN_A_STEP) if recipe.thrifty_labels else 1
        return LabelPrior(indicators, weighted, background, shrinkage, n_turns)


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


def allot_topics(masses: Array, n_topics: int) -> Array:
    """Each topic's label, by largest remainders."""
    quotas = masses * n_topics
    allotted = np.floor(quotas + 1e-6).astype(int)
    allotted[np.argsort(allotted - quotas, kind="stable")[: n_topics - allotted.sum()]] += 1
    return np.repeat(np.arange(len(masses)), allotted)


def clustered_topic_vectors(
    corpus: TrainingRows, word_vectors: Array, owners: Array, seeds: Array, rng: np.random.Generator
) -> Array:
    """(topics, dimensions) of unit length. `owners` is each topic's label, or -1 for any.

    The first topics start among the documents that have their `seeds`, (words, seeded topics).
    """
    rows = np.flatnonzero(~corpus.validation)
    if len(rows) > _MAX_EMBEDDED:
        # Rare labels' documents are the likeliest to be kept.
        rarity = corpus.label_weights[rows] @ (1 / (1 + corpus.label_weights.sum(axis=0)))
        probabilities = rarity + 1 / len(rows)
        rows = rng.choice(rows, _MAX_EMBEDDED, replace=False, p=probabilities / probabilities.sum())
    documents = preprocessing.normalize(
        TfidfTransformer().fit_transform(corpus.counts[rows]) @ word_vectors
    )
    documents = preprocessing.normalize(documents - documents.mean(axis=0))
    labels = corpus.draw_labels(rows, rng)
    # The noise parts topics that have too few distinct documents to start from.
    vectors = rng.normal(scale=1e-3, size=(len(owners), word_vectors.shape[1]))
    n_seeded = seeds.shape[1]
    vectors[:n_seeded] += (corpus.counts[rows] @ seeds).T @ documents
    for owner in np.unique(owners[n_seeded:]):
        members = documents if owner < 0 else documents[labels[:, owner] > 0]
        topics = n_seeded + np.flatnonzero(owners[n_seeded:] == owner)[: len(members)]
        if len(topics) == 1:
            vectors[topics] += members.mean(axis=0)
        elif len(topics):
            seed = rng.integers(2**31)
            means = KMeans(len(topics), n_init=_RESTARTS, max_iter=30, random_state=seed)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                vectors[topics] += means.fit(
                    rng.permutation(members)[:_MAX_CLUSTERED]
                ).cluster_centers_
    return np.asarray(preprocessing.normalize(vectors))


def encoder_basis(corpus: TrainingRows, word_vectors: Array, seeds: Array) -> Array:
    """(words, dimensions): word vectors by their IDF, then each seeded topic's `seeds`.

    The documents' sums are centred, and their variances are evened out by half, so that the few
    directions in which a corpus varies most do not drown the rest.
    """
    counts = corpus.counts[:: -(-corpus.counts.shape[0] // _MAX_CLUSTERED)]
    idf = smooth_idf(counts)
    uses = np.asarray(counts.sum(axis=0)).ravel() * idf
    vectors = np.hstack([word_vectors, seeds])
    basis = (idf[:, None] * (vectors - uses @ vectors / uses.sum())).astype(np.float32)
    documents = counts @ basis
    variances, directions = np.linalg.eigh(documents.T @ documents / len(documents))
    scales = (variances + 0.1 * variances.mean() + 1e-9) ** -0.25
    scales *= _INPUT_DEVIATION / np.sqrt(np.mean(variances * scales**2) + 1e-9)
    return np.asarray(basis @ (directions * scales).astype(np.float32))


def nearest_topics(pseudo_documents: Array, owners: Array) -> Array:
    """(labels, topics) bool: a label's own topics or, if it has none, the most like label's."""
    owned: Array = np.arange(len(pseudo_documents))[:, None] == owners
    lacking, has_topic = np.flatnonzero(~owned.any(axis=1)), np.flatnonzero(owned.any(axis=1))
    if len(lacking) and len(has_topic):
        roots = np.sqrt(pseudo_documents, dtype=np.float32)
        profiles = preprocessing.normalize(roots - roots.mean(axis=0))
        similarity = profiles[lacking] @ profiles[has_topic].T
        owned[lacking] = owned[has_topic[similarity.argmax(axis=1)]]
    return owned
