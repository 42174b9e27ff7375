"""How to train: as the LANTM paper did, or with our extensions."""

from dataclasses import dataclass, replace

import numpy as np

DECODER_NAMES = ("etm", "ecrtm", "prodlda")
# The weights γ₁ and γ₂ of Eq. 13, by decoder. The paper tried no others, which take ETM's.
_PAPER_WEIGHTS = {"ecrtm": (5.0, 0.4), "etm": (0.01, 0.0001)}
# With the paper's γ₂ for ETM, λ stays near the labels' marginals; this one makes it sharp.
_TUNED_PSEUDO_DOCUMENT_WEIGHT = 1.5
# The published runs' epochs, batch size, learning rate and λ_ECR.
_PAPER_EPOCHS, _PAPER_BATCH, _PAPER_RATE, _PAPER_ECR_WEIGHT = 400, 200, 0.002, 250.0
# The tuned recipe stops by itself well before this, unless the corpus is tiny.
_MOST_EPOCHS = 100
# Twice the paper's, which anchored word vectors and a cosine decay make safe.
_TUNED_RATE = 0.004
# Steps without a gain before the rate cools, and steps for Adam's moments and λ to settle.
_PATIENCE_STEPS, _COOLING_STEPS = 100, 400
# A smaller corpus can't teach a vector of weights to each word, and gets the compact network.
_SMALL_CORPUS = 4000
# That takes longer steps, by up to the first factor, and fewer, down to the second share.
_MOST_HASTE, _LEAST_STEPS = 1.75, 0.3
# A small corpus still gets a dozen steps an epoch, and a large one not thousands.
_FEWEST_STEPS, _MOST_STEPS = 12, 200
# Batch norm needs the first many rows, and beyond the second a step gains nothing for its time.
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 500
# A Gaussian prior around the starting word vectors, whose weight per document falls as 1/n. Below
# the range they drift and topics lose their sense; above it they no longer learn.
_ANCHOR_PRECISION, _ANCHOR_RANGE = 1e6, (50, 2000)
# Enough to part twin topics, and small beside a document's reconstruction loss.
_OVERLAP_WEIGHT = 3.0


@dataclass(frozen=True)
class Recipe:
    """The settings of training. The defaults are the paper's, and the switches our extensions.

    Attributes
    ----------
    penalty_weight : of the decoder's own penalty; λ_ECR for ECRTM
    transport_weight, pseudo_document_weight : γ₁ and γ₂
    patience_steps, cooling_steps : with early stopping, the fewest of each
    topic_length : of ETM's topic vectors at their start. λ sharpens as they grow
    anchor_weight : of the word vectors' mean squared distance from their start
    overlap_weight : of the penalty on topics whose top words are alike
    dropout, shallow_encoder : on the encoder's last layer, and whether that is its only one
    damped_counts : repeated words and long documents count for less
    clustered_start : topics start at clusters of documents, not at random
    compact : `CompactEncoder`, and for ETM `AnchoredETMDecoder`
    background : topics need not explain the words' overall frequencies
    balanced_labels : a small label still gets a topic, and a tiny one has less say
    thrifty_labels : with many labels, a step does only a part of their work
    early_stopping : validation rows decide when the rate cools and training ends
    attributed_words : a topic's words are those it takes in the corpus, not β's
    counted_words : Eq. 14 may also ask how often each topic's documents use a word
    """

    penalty_weight: float
    transport_weight: float
    pseudo_document_weight: float
    max_epochs: int = _PAPER_EPOCHS
    batch_size: int = _PAPER_BATCH
    learning_rate: float = _PAPER_RATE
    patience_steps: int = _PATIENCE_STEPS
    cooling_steps: int = _COOLING_STEPS
    topic_length: float = 1.0
    anchor_weight: float = 0.0
    overlap_weight: float = 0.0
    dropout: float = 0.0
    shallow_encoder: bool = False
    damped_counts: bool = False
    clustered_start: bool = False
    compact: bool = False
    background: bool = False
    balanced_labels: bool = False
    thrifty_labels: bool = False
    early_stopping: bool = False
    attributed_words: bool = False
    counted_words: bool = False


def published_recipe(decoder: str) -> Recipe:
    """The settings behind the paper's results."""
    penalty_weight = _PAPER_ECR_WEIGHT if decoder == "ecrtm" else 1.0
    return Recipe(penalty_weight, *_PAPER_WEIGHTS.get(decoder, _PAPER_WEIGHTS["etm"]))


def tuned_recipe(decoder: str, n_documents: int) -> Recipe:
    """Our defaults for a corpus of this size."""
    for_small = np.clip(n_documents // _FEWEST_STEPS, _SMALLEST_BATCH, _PAPER_BATCH)
    for_large = min(n_documents // _MOST_STEPS, _LARGEST_BATCH)
    haste = float(np.clip((_SMALL_CORPUS / n_documents) ** 0.5, 1, _MOST_HASTE))
    share_of_steps = max(haste**-3, _LEAST_STEPS)
    return replace(
        published_recipe(decoder),
        pseudo_document_weight=_TUNED_PSEUDO_DOCUMENT_WEIGHT,
        max_epochs=_MOST_EPOCHS,
        batch_size=int(max(for_small, for_large)),
        learning_rate=_TUNED_RATE * haste,
        anchor_weight=float(np.clip(_ANCHOR_PRECISION / n_documents, *_ANCHOR_RANGE)),
        patience_steps=round(_PATIENCE_STEPS * share_of_steps),
        cooling_steps=round(_COOLING_STEPS * share_of_steps),
        topic_length=haste**0.5,
        overlap_weight=_OVERLAP_WEIGHT,
        damped_counts=True,
        clustered_start=True,
        compact=n_documents < _SMALL_CORPUS,
        background=True,
        balanced_labels=True,
        thrifty_labels=True,
        early_stopping=True,
        attributed_words=True,
        counted_words=True,
    )
