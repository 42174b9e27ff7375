"""The settings of one training run."""

from dataclasses import dataclass

import numpy as np

DECODER_NAMES = ("etm", "ecrtm", "prodlda")
# The weights γ₁ and γ₂ of Eq. 13, by decoder. The paper tried no others, which take ETM's.
_PAPER_WEIGHTS = {"ecrtm": (5.0, 0.4), "etm": (0.01, 0.0001)}
_TUNED_WEIGHTS = {"ecrtm": (5.0, 1.5), "etm": (0.01, 1.5)}
_PAPER_EPOCHS = 400
_MOST_EPOCHS = 100


@dataclass(frozen=True)
class Recipe:
    """
    Attributes
    ----------
    published : follow the paper: raw counts, random starts, and a fixed number of epochs
    anchor_weight : of the word vectors' mean squared distance from their start
    overlap_weight : of the penalty on topics whose top words are alike
    penalty_weight : of the decoder's own penalty; λ_ECR for ECRTM
    transport_weight, pseudo_document_weight : γ₁ and γ₂
    """

    published: bool
    max_epochs: int
    batch_size: int
    learning_rate: float
    anchor_weight: float
    overlap_weight: float
    penalty_weight: float
    transport_weight: float
    pseudo_document_weight: float


def published_recipe(decoder: str) -> Recipe:
    transport_weight, pseudo_document_weight = _PAPER_WEIGHTS.get(decoder, _PAPER_WEIGHTS["etm"])
    return Recipe(
        published=True,
        max_epochs=_PAPER_EPOCHS,
        batch_size=200,
        learning_rate=0.002,
        anchor_weight=0.0,
        overlap_weight=0.0,
        penalty_weight=250.0 if decoder == "ecrtm" else 1.0,
        transport_weight=transport_weight,
        pseudo_document_weight=pseudo_document_weight,
    )


def tuned_recipe(decoder: str, n_documents: int) -> Recipe:
    transport_weight, pseudo_document_weight = _TUNED_WEIGHTS.get(decoder, _TUNED_WEIGHTS["etm"])
    # A small corpus still gets a dozen steps an epoch, and a large one not thousands.
    batch_size = max(np.clip(n_documents // 12, 32, 200), min(n_documents // 200, 500))
    return Recipe(
        published=False,
        max_epochs=_MOST_EPOCHS,
        batch_size=int(batch_size),
        learning_rate=0.004,
        # A Gaussian prior around the starting vectors, whose weight per document falls as 1/n.
        anchor_weight=float(np.clip(1e6 / n_documents, 50, 2000)),
        overlap_weight=3.0,
        penalty_weight=published_recipe(decoder).penalty_weight,
        transport_weight=transport_weight,
        pseudo_document_weight=pseudo_document_weight,
    )
