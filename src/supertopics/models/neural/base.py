"""What the neural estimators share: parameters, the way into training, and saving."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.labels import SOFTMAX, Labels
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Fold, row_identities, training_folds
from supertopics.core.state import SavedState, State
from supertopics.models.base import TopicClassifier, check_groups, default_n_topics
from supertopics.models.checks import (
    check_choice,
    check_positive,
    check_topics,
    check_whole_number,
)
from supertopics.models.neural.fitted import (
    FittedNetwork,
    Trained,
    attributed_topic_word,
    damp,
    typical_length,
)
from supertopics.models.neural.pytorch import require_pytorch
from supertopics.models.neural.recipe import (
    Hyperparameters,
    TrainingRows,
    published_recipe,
    tuned_recipe,
)
from supertopics.models.words.base import WordTopicModel, token_counts
from supertopics.models.words.codebook import Seeds, with_room_for
from supertopics.text import Vectorizer
from supertopics.text.tokens.word_vectors import (
    complete_word_vectors,
    corpus_word_vectors,
    read_word_vectors,
)

# Bounds the (documents, labels, topics) arrays of scoring.
_ROWS_AT_ONCE = 2000
# Batch norm over fewer rows makes their loss mere noise.
_FEWEST_VALIDATION_ROWS = 10
# A fold is a fifth of a small corpus. From this many labelled rows, a tenth is enough.
_ROWS_FOR_TEN_FOLDS = 2000
# In a large corpus, a fold of about this many rows says all that validation needs.
_ROWS_IN_A_FOLD = 4000


class NeuralTopicModel(WordTopicModel):
    """A variational autoencoder over word counts. `LANTM` describes the parameters."""

    topic_vectors_: Array
    _network: FittedNetwork

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        recipe: str = "tuned",
        max_epochs: int | None = None,
        penalty_weight: float | None = None,
        word_vectors: Any = None,
        vocabulary: Sequence[str] | None = None,
        codebook: Mapping[str, str] | None = None,
        device: str = "auto",
        checkpoint_dir: str | os.PathLike[str] | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_topics = n_topics
        self.recipe = recipe
        self.max_epochs = max_epochs
        self.penalty_weight = penalty_weight
        self.word_vectors = word_vectors
        self.vocabulary = vocabulary
        self.codebook = codebook
        self.device = device
        self.checkpoint_dir = checkpoint_dir
        self.random_state = random_state

    def fit_corpus(self, corpus: Corpus, vectorizer: Vectorizer) -> Self:
        """A file of word vectors is looked up by the vectorizer's words."""
        if isinstance(self.word_vectors, str | os.PathLike):
            self.vocabulary = list(vectorizer.vocabulary_)
        return super().fit_corpus(corpus, vectorizer)

    def _check_parameters(self) -> None:
        check_topics("n_topics", self.n_topics)
        check_choice("recipe", self.recipe, ("tuned", "paper"))
        check_whole_number("max_epochs", self.max_epochs, or_none=True)
        check_positive("penalty_weight", self.penalty_weight, or_zero=True, or_none=True)
        require_pytorch(f"Fitting {type(self).__name__}")

    def _hyperparameters(
        self, counts: Counts, decoder: Any, seeds: Seeds, n_labels: int = 0, **weights: Any
    ) -> Hyperparameters:
        """The run for these non-empty rows. Weights of None follow the recipe."""
        name = decoder if isinstance(decoder, str) else ""
        recipe = published_recipe(name)
        if self.recipe == "tuned":
            recipe = tuned_recipe(name, counts.shape[0])
        weights |= {"max_epochs": self.max_epochs, "penalty_weight": self.penalty_weight}
        n_topics = with_room_for(seeds, default_n_topics(counts.shape[0], n_labels))
        return Hyperparameters(
            n_topics=int(self.n_topics or n_topics),
            decoder=decoder,
            recipe=replace(recipe, **{k: v for k, v in weights.items() if v is not None}),
            typical_length=typical_length(counts) if recipe.damped_counts else None,
            device=self.device,
            seed=self._draw_seed(),
            seed_words=seeds,
        )

    def _starting_vectors(self, counts: Counts, seed: int) -> Array:
        given = self.word_vectors
        if given is None:
            with progress.task("Learning word vectors"):
                return corpus_word_vectors(counts, seed=seed)
        if isinstance(given, str | os.PathLike):
            if self.vocabulary is None:
                raise InputError(
                    "word_vectors names a file, so vocabulary must list the word of each column."
                )
            with progress.task("Reading word vectors"):
                given = read_word_vectors(Path(given).expanduser(), self.vocabulary)
        vectors = np.asarray(given)
        if vectors.ndim != 2 or len(vectors) != counts.shape[1] or vectors.dtype.kind not in "fiu":
            raise InputError(
                f"word_vectors must be numbers with one row for each of the {counts.shape[1]} "
                f"words; got shape {vectors.shape} and type {vectors.dtype}."
            )
        if not np.isfinite(vectors).all() or not vectors.any():
            raise InputError("word_vectors must be finite, and not all zero.")
        return complete_word_vectors(vectors, counts, seed)

    def _train(
        self, counts: Counts, settings: Hyperparameters, corpus: TrainingRows, word_vectors: Array
    ) -> Trained:
        from supertopics.models.neural.trainer import train

        folder = None if self.checkpoint_dir is None else Path(self.checkpoint_dir).expanduser()
        trained = train(settings, corpus, word_vectors, folder)
        final = trained.final
        self._network, self.topic_vectors_ = final.network, final.topic_vectors
        if settings.recipe.attributed_words:
            self.topic_word_ = attributed_topic_word(counts, final.shares, final.log_topic_word)
        else:
            self.topic_word_ = softmax(final.log_topic_word, axis=1)
        self.history_ = trained.history
        self._settings = {
            "decoder": getattr(settings.decoder, "__name__", settings.decoder),
            "recipe": self.recipe,
            "epochs": len(trained.history),
        }
        return trained

    def _infer_rows(self, counts: Counts) -> Predictions:
        """For one block of rows; what it says of empty ones is ignored."""
        return Predictions(softmax(self._network.encode(counts), axis=1))

    def _prior_output(self) -> Array | None:
        return None

    def _infer(self, counts: Counts) -> Predictions:
        return self._in_blocks(counts, self._infer_rows)

    def _in_blocks(self, counts: Counts, infer_rows: Any) -> Predictions:
        blocks = []
        with progress.task("Scoring", counts.shape[0]) as advance:
            for start in range(0, counts.shape[0], _ROWS_AT_ONCE):
                blocks.append(infer_rows(counts[start : start + _ROWS_AT_ONCE]))
                advance(len(blocks[-1].shares))
        empty = counts.getnnz(axis=1) == 0
        shares = np.vstack([block.shares for block in blocks])
        shares[empty] = self._network.mean_shares
        if (prior := self._prior_output()) is None:
            return Predictions(shares)
        output = np.vstack([block.output for block in blocks])
        output[empty] = prior
        if blocks[0].chosen is None:
            return Predictions(shares, output)
        chosen = np.vstack([block.chosen for block in blocks])
        chosen[empty] = self.decide(output[empty])
        return Predictions(shares, output, chosen)

    def export_state(self) -> State:
        return {
            "network": self._network.export_state(),
            "topic_word": self.topic_word_,
            "topic_vectors": self.topic_vectors_,
            "dimensions": self.topic_vectors_.shape[1],
            "history": self.history_,
            "settings": self._settings,
            **self._export_reading(),
        }

    def import_state(self, state: SavedState) -> None:
        self.topic_word_ = state.array("topic_word", (None, self.n_features_in_), low=0, high=1)
        n_topics, n_words = self.topic_word_.shape
        self._network = FittedNetwork.from_state(state.section("network"), n_topics, n_words)
        self.topic_vectors_ = state.array(
            "topic_vectors", (n_topics, state.value("dimensions", int))
        )
        self.history_, self._settings = state.value("history", list), state.value("settings", dict)
        self._import_reading(state)


class NeuralClassifier(TopicClassifier, NeuralTopicModel):
    """A neural topic model that learns from labels."""

    _label_frequencies: Array

    def _check_training_data(
        self, X: Any, y: Any, groups: Any
    ) -> tuple[Counts, Labels, Array, Any]:
        """The counts of the rows that have words, all labels, those rows, and their groups."""
        self._check_parameters()
        counts = self._check_counts(X, fitting=True)
        all_labels = self._check_labels(y, counts.shape[0])
        rows, groups = rows_with_words(counts, groups)
        labels = all_labels.take(rows)
        if not labels.indicator.any():
            raise InputError("No labelled document has a known word, so there is nothing to learn.")
        totals = labels.indicator.sum(axis=0)
        self._label_frequencies = labels.link.base_rates(totals, labels.labelled.sum())
        return counts if len(rows) == counts.shape[0] else counts[rows], all_labels, rows, groups

    def _prior_output(self) -> Array:
        return self._label_frequencies

    def _word_topics(self, counts: Counts) -> Array:
        """One document's tokens, divided among the topics that use each word."""
        weights = self._infer(counts).shares * self.topic_word_[:, counts.indices].T + 1e-300
        return np.asarray(counts.data[:, None] * weights / weights.sum(axis=1, keepdims=True))

    def _prior_logit(self, output: int) -> float:
        return float(self.link().logits(self._label_frequencies[None])[0, output])

    def export_state(self) -> State:
        own = {"labels": self._export_labels(), "label_frequencies": self._label_frequencies}
        return NeuralTopicModel.export_state(self) | own

    def import_state(self, state: SavedState) -> None:
        self._import_labels(state.section("labels"), len(state.array("topic_word", (None, None))))
        NeuralTopicModel.import_state(self, state)
        shape = (len(self.classes_),)
        self._label_frequencies = state.array("label_frequencies", shape, low=0, high=1)


def rows_with_words(counts: Counts, groups: Any) -> tuple[Array, Array | None]:
    """The rows that are not empty, and their groups."""
    rows = np.flatnonzero(token_counts(counts) > 0)
    checked = check_groups(groups, counts.shape[0])
    return rows, None if checked is None else checked[rows]


def inner_folds(counts: Counts, labels: Labels | None, groups: Any, seed: int) -> list[Fold]:
    """The first fold's validation rows also tell training when to stop."""
    n_known = counts.shape[0] if labels is None else int(labels.labelled.sum())
    return training_folds(
        counts.shape[0],
        5 if n_known < _ROWS_FOR_TEN_FOLDS else max(10, n_known // _ROWS_IN_A_FOLD),
        strata=None if labels is None else labels.codes,
        groups=groups,
        copies=row_identities(counts),
        labelled=None if labels is None else labels.labelled,
        seed=seed,
    )


def training_rows(
    counts: Counts, settings: Hyperparameters, folds: list[Fold], labels: Labels | None = None
) -> TrainingRows:
    """The rows as the network sees them. The first fold validates, if the recipe stops early."""
    n_rows = counts.shape[0]
    validation = np.zeros(n_rows, dtype=bool)
    rows = folds[0][1] if folds else np.empty(0, dtype=int)
    if settings.recipe.early_stopping and _FEWEST_VALIDATION_ROWS <= len(rows) <= n_rows // 2:
        validation[rows] = True
    return TrainingRows(
        damp(counts, settings.typical_length),
        np.empty((n_rows, 0)) if labels is None else labels.indicator.astype(np.float32),
        np.zeros(n_rows, dtype=bool) if labels is None else labels.labelled,
        SOFTMAX if labels is None else labels.link,
        validation,
    )


def calibration_rows(corpus: TrainingRows, seed: int) -> tuple[Array, bool]:
    """Labelled rows to calibrate on, and whether they were kept from training.

    The paper's recipe keeps none back, so its probabilities are calibrated on rows it has seen.
    """
    unseen = np.flatnonzero(corpus.validation & corpus.labelled)
    if len(unseen) >= _FEWEST_VALIDATION_ROWS:
        return unseen, True
    seen = np.random.default_rng(seed).permutation(np.flatnonzero(corpus.labelled))
    return seen[:_ROWS_AT_ONCE], False
