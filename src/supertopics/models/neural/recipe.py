"""What a training run is given, none of which needs PyTorch: its settings, schedule and rows."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import Link
from supertopics.models.label_hierarchy import Siblings
from supertopics.models.words.codebook import Seeds

DECODER_NAMES = ("etm", "ecrtm", "prodlda")
# The weights γ₁ and γ₂ of Eq. 13, by decoder. The paper tried no others, which take ETM's.
_PAPER_WEIGHTS = {"ecrtm": (5.0, 0.4), "etm": (0.01, 0.0001)}
# With the paper's γ₂ for ETM, λ stays near the labels' marginals; these make it sharp. ETM needs
# the larger where labels differ in few words, or most topics drift to neutral as training goes on.
_TUNED_PSEUDO_DOCUMENT_WEIGHT, _TUNED_FOR_ETM = 1.5, 3.0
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

# As in the published runs.
_EPOCHS_TO_HALVE = 100
# The validation loss has levelled off once it gains less than this share of itself.
_LEAST_GAIN = 1e-3
# A progress bar is a third full at this epoch, since the rate is held for a few to a dozen.
_USUAL_HOLD = 4

# A label with fewer documents than this can't fill a topic with anything but their quirks.
_DOCUMENTS_FOR_A_TOPIC = 5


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
    encoder : the model whose encoder it is, or "compact", which also anchors ETM's decoder
    dropout : on the encoder's last layer
    fading_norm : the decoder's batch norm gives way to a fixed background, as SCHOLAR's does
    damped_counts : repeated words and long documents count for less
    clustered_start : topics start at clusters of documents, not at random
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
    encoder: str = "lantm"
    dropout: float = 0.0
    fading_norm: bool = False
    damped_counts: bool = False
    clustered_start: bool = False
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
        pseudo_document_weight=_TUNED_FOR_ETM
        if decoder == "etm"
        else _TUNED_PSEUDO_DOCUMENT_WEIGHT,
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
        encoder="compact" if n_documents < _SMALL_CORPUS else "lantm",
        background=True,
        balanced_labels=True,
        thrifty_labels=True,
        early_stopping=True,
        attributed_words=True,
        counted_words=True,
    )


@dataclass(frozen=True)
class PriorSettings:
    """Where λ comes from: `given`, or learned `free`ly, or else transport of `masses`.

    The labels in each group of `siblings` share their topics.
    """

    masses: Array
    solver: str
    free: bool = False
    given: Array | None = None
    siblings: Siblings = ()


@dataclass(frozen=True)
class Hyperparameters:
    """All that decides a training run besides its rows and word vectors.

    Attributes
    ----------
    decoder : a name in `DECODERS`, or a subclass of `Decoder`
    typical_length : see `fitted.damp`
    prior : for LANTM
    classifier : for SCHOLAR
    seed_words : those of the first topics, from a codebook
    """

    n_topics: int
    decoder: Any
    recipe: Recipe
    typical_length: float | None
    device: Any
    seed: int
    prior: PriorSettings | None = None
    classifier: bool = False
    seed_words: Seeds = ()


@dataclass
class Schedule(ABC):
    """How far training has come. `caution` scales the rate, and halves at a non-finite loss."""

    epoch: int = 0
    caution: float = 1.0

    @property
    def holding(self) -> bool:
        """Whether the validation rows are still kept from training."""
        return False

    def finished(self, recipe: Recipe) -> bool:
        return self.epoch >= recipe.max_epochs

    def share_done(self, recipe: Recipe) -> float:
        """For a progress bar."""
        return self.epoch / recipe.max_epochs

    def rate(self, recipe: Recipe, share_of_epoch: float) -> float:
        """Adam's learning rate at this point of the current epoch."""
        return recipe.learning_rate * self.caution * self._decay(share_of_epoch)

    def end_epoch(self, recipe: Recipe, validation_loss: float | None, n_steps: int) -> None:
        """Take note of an epoch of `n_steps` steps."""
        self.epoch += 1

    @abstractmethod
    def _decay(self, share_of_epoch: float) -> float: ...


class StepDecay(Schedule):
    """The paper's: a fixed number of epochs, with the rate halved after every hundred."""

    def _decay(self, share_of_epoch: float) -> float:
        return 0.5 ** (self.epoch // _EPOCHS_TO_HALVE)


@dataclass
class HoldThenCool(Schedule):
    """Hold the rate until the validation loss levels off, then take in the validation rows.

    The rate then cools along a cosine, for at least half as long again.
    """

    cooling_from: int = 0
    last_epoch: int | None = None
    best_loss: float = math.inf
    best_epoch: int = 0

    @property
    def holding(self) -> bool:
        return self.last_epoch is None

    def finished(self, recipe: Recipe) -> bool:
        return self.last_epoch is not None and self.epoch >= self.last_epoch

    def share_done(self, recipe: Recipe) -> float:
        """Until cooling starts the end is unknown, and this is a guess."""
        if self.last_epoch is None:
            return 2 / 3 * self.epoch / (self.epoch + _USUAL_HOLD)
        return self.epoch / self.last_epoch

    def end_epoch(self, recipe: Recipe, validation_loss: float | None, n_steps: int) -> None:
        """Decide, after an epoch at the full rate, whether to start cooling."""
        self.epoch += 1
        if not self.holding:
            return
        if validation_loss is not None and validation_loss < self.best_loss * (1 - _LEAST_GAIN):
            self.best_loss, self.best_epoch = validation_loss, self.epoch
        levelled = (self.epoch - self.best_epoch) * n_steps >= recipe.patience_steps
        if levelled or self.epoch >= recipe.max_epochs * 2 // 3:
            cooling = max(self.epoch // 2, math.ceil(recipe.cooling_steps / n_steps))
            self.cooling_from = self.epoch
            self.last_epoch = min(self.epoch + cooling, recipe.max_epochs)

    def _decay(self, share_of_epoch: float) -> float:
        if self.last_epoch is None:
            return 1.0
        elapsed = self.epoch + share_of_epoch - self.cooling_from
        return (1 + math.cos(math.pi * elapsed / (self.last_epoch - self.cooling_from))) / 2


@dataclass(frozen=True)
class TrainingRows:
    """Counts and labels, and which rows validate.

    Attributes
    ----------
    counts : (documents, words), damped if the recipe says so, with no empty row
    label_weights : (documents, labels): 0 and 1 where labelled, else q(y|x). No columns if the
        model is unsupervised
    validation : (documents,) bool, rows kept from training until the loss on them levels off
    """

    counts: Counts
    label_weights: Array
    labelled: Array
    link: Link
    validation: Array

    def log_frequencies(self) -> Array:
        """(words,), centred on zero."""
        logs = np.log1p(np.asarray(self.counts.sum(axis=0)).ravel())
        return np.asarray(logs - logs.mean())

    def draw_labels(self, rows: Array, rng: np.random.Generator) -> Array:
        """Known labels as they are, and latent ones drawn from q(y|x)."""
        weights: Array = self.label_weights[rows]
        if self.labelled[rows].all() or weights.size == 0:
            return weights
        return self.link.draw(weights, rng).astype(float)

    def pseudo_documents(self) -> Array:
        """Eq. 10 over the rows that train from the start, (labels, words)."""
        weights = sparse.csr_matrix(self.label_weights).multiply(~self.validation[:, None])
        totals = (weights.T @ self.counts).toarray()
        mean_length = self.counts.sum() / self.counts.shape[0]
        return np.asarray(
            totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-9) * mean_length
        )

    def label_masses(self, n_topics: int, *, floored: bool) -> Array:
        """Eq. 8; if `floored`, with a whole topic for each label, as far as the topics go."""
        sizes = self.label_weights.sum(axis=0, dtype=float) + 1e-3
        masses: Array = sizes / sizes.sum()
        deserving = sizes >= _DOCUMENTS_FOR_A_TOPIC
        if not floored or not deserving.any():
            return masses
        floor = min(1 / n_topics, masses[deserving].sum() / deserving.sum())
        raised = np.zeros_like(deserving)
        while (low := deserving & ~raised & (masses < floor * (1 - 1e-9))).any():
            raised |= low
            rest = (1 - floor * raised.sum()) / sizes[~raised].sum()
            masses = np.where(raised, floor, sizes * rest)
        return masses
