"""One variational autoencoder for all the neural models, and its loss."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn

from supertopics.models.neural.batches import Batch
from supertopics.models.neural.decoders import Decoder
from supertopics.models.neural.encoder import Encoder, divergence_from_prior
from supertopics.models.neural.precision import inner_products
from supertopics.models.neural.recipe import Recipe
from supertopics.models.neural.reconstruction import reconstruction_loss
from supertopics.models.neural.seeding import SeededTokens
from supertopics.models.neural.supervision import LabelClassifier, LabelPrior, prior_logits

# A topic's top words lie this many deviations above its mean: about one word in forty.
_PEAK_DEVIATIONS = 2
# Topics on neighbouring subjects share this much of their top words; twins share more.
_HARMLESS_COSINE = 0.4
# A seed token counts as this many, since the rest of its clause is likely on its theme too.
_SEED_WEIGHT = 3.0


@dataclass
class Losses:
    """The terms of Eq. 13 and of our additions, before their weights."""

    reconstruction: Tensor
    divergence: Tensor
    decoder_penalty: Tensor | float
    transport: Tensor | float = 0.0
    pseudo_documents: Tensor | float = 0.0
    classification: Tensor | float = 0.0
    overlap: Tensor | float = 0.0
    seed_words: Tensor | float = 0.0

    def total(self, recipe: Recipe) -> Tensor:
        """The weighted sum that training lowers."""
        return (
            self.reconstruction
            + self.divergence
            + self.classification
            + recipe.penalty_weight * self.decoder_penalty
            + recipe.transport_weight * self.transport
            + recipe.pseudo_document_weight * self.pseudo_documents
            + recipe.overlap_weight * self.overlap
            + _SEED_WEIGHT * self.seed_words
        )

    @torch.no_grad()
    def values(self) -> dict[str, float]:
        """Each term by name, for the history."""
        return {field.name: float(getattr(self, field.name)) for field in fields(self)}


class Network(nn.Module):
    """With a `prior` it is LANTM, with a `classifier` SCHOLAR, and with neither unsupervised."""

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        word_bias: Tensor,
        prior: LabelPrior | None = None,
        classifier: LabelClassifier | None = None,
        *,
        seeded: SeededTokens | None = None,
        penalise_overlap: bool = False,
    ) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder
        self.word_bias = nn.Parameter(word_bias)
        self.prior, self.classifier, self.seeded = prior, classifier, seeded
        self.penalise_overlap = penalise_overlap

    def forward(
        self,
        batch: Batch,
        labels: Tensor,
        labelled: Tensor,
        noise: Tensor,
        kept: Tensor | None = None,
    ) -> Losses:
        """`labels` is (documents, labels) of 0 and 1; `noise` is standard normal, one per topic."""
        mean, log_variance = self.encoder(batch, kept)
        beta, decoder_penalty = self.decoder()
        logits = mean + noise * (log_variance / 2).exp()
        transport: Tensor | float = 0.0
        pseudo_documents: Tensor | float = 0.0
        if self.prior is not None:
            label_topic, transport, pseudo_documents = self.prior(self.decoder, beta)
            logits = logits + prior_logits(labels, label_topic)  # Eq. 6
        theta = torch.softmax(logits, dim=1)
        return Losses(
            reconstruction_loss(theta, beta, self.word_bias, batch),
            divergence_from_prior(mean, log_variance),
            decoder_penalty,
            transport,
            pseudo_documents,
            0.0 if self.classifier is None else self.classifier(theta, labels, labelled),
            overlap(beta) if self.penalise_overlap else 0.0,
            0.0 if self.seeded is None else self.seeded(batch, logits),
        )


def overlap(beta: Tensor) -> Tensor:
    """A penalty that grows once two topics' top words are too much alike."""
    with torch.no_grad():
        centre = beta.mean(dim=1, keepdim=True)
        spread = torch.linalg.vector_norm(beta - centre, dim=1, keepdim=True) / beta.shape[1] ** 0.5
    peaks = (beta - (centre + _PEAK_DEVIATIONS * spread)).relu_()
    products = inner_products(peaks, peaks)
    scales = products.diagonal().clamp(min=1e-12).rsqrt()
    excess = (products * scales * scales[:, None] - _HARMLESS_COSINE).relu().triu(diagonal=1)
    # Without twins there is no gradient to work out.
    return 2 * excess.square().sum() / len(beta) if excess.any() else beta.new_zeros(())
