"""Labels as a target: one for each text, or several."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.labels import Labels, encode_labels
from supertopics.core.notes import Note, caution
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets.base import ScoreStatistics, Target, ratio
from supertopics.core.terminal import listed, shown


@dataclass(frozen=True)
class LabelTarget(Target):
    """`labels` is `values` as an indicator matrix."""

    labels: Labels

    @classmethod
    def of(cls, values: Array, name: str = "target", reason: str = "it was asked for") -> Self:
        labels = encode_labels(values)
        return cls(name, reason, np.asarray(values), labels)

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows], labels=self.labels.take(rows))

    def among(self, has_text: Array) -> Self:
        labels, seen = self.labels, self.outcomes[has_text].any(axis=0)
        kept = labels.classes[seen], labels.indicator[:, seen], labels.labelled
        return replace(self, labels=Labels(*kept, labels.form))

    @property
    def labelled(self) -> Array:
        return self.labels.labelled

    @property
    def outcomes(self) -> Array:
        return self.labels.indicator

    @property
    def classes(self) -> Array:
        return self.labels.classes

    @property
    def strata(self) -> Array:
        return self.labels.codes

    def doubts(self, has_text: Array, split: Split) -> list[Note]:
        untested = "have no held-out row, being too rare to split, so they are untested"
        consequences = (
            ("untested_labels", split.held_out, untested),
            ("untrained_labels", split.trains, "have no training row, so they can't be predicted"),
        )
        return [
            caution(
                code, f"These labels {consequence}: {{labels}}.", labels=listed(absent.tolist())
            )
            for code, rows, consequence in consequences
            if split.held_out.any() and len(absent := self.classes[~self.outcomes[rows].any(0)])
        ]

    def aligned(self, predictions: Predictions, classes: Array) -> Predictions:
        if predictions.output is None or predictions.chosen is None:
            return predictions
        output, chosen = (self.spread(p, classes) for p in (predictions.output, predictions.chosen))
        return replace(predictions, output=output, chosen=chosen)

    def spread(self, columns: Array, classes: Array) -> Array:
        """From a last axis over some of our `classes` to one over all, with zeros for the rest."""
        if len(classes) == len(self.classes):
            return columns
        wide = np.zeros((*columns.shape[:-1], len(self.classes)), dtype=columns.dtype)
        wide[..., pd.Index(self.classes).get_indexer(classes)] = columns
        return wide

    def _said(self, predictions: Predictions) -> Array | None:
        return predictions.chosen

    def _statistics(self, rows: Array, said: Array) -> ScoreStatistics:
        """Macro-F1 averages over the labels that occur or are predicted."""

        def scores(sums: Array) -> dict[str, Array]:
            hits, n_actual, n_chosen = np.split(sums, 3, axis=1)
            sizes = n_actual + n_chosen
            macro = ratio(ratio(2 * hits, sizes).sum(axis=1), (sizes > 0).sum(axis=1))
            # With one label a row, micro-F1 is the accuracy.
            micro = ratio(2 * hits.sum(axis=1), sizes.sum(axis=1))
            return dict(zip(self.score_names, (micro, macro), strict=True))

        actual, chosen = self.outcomes[rows], said.astype(bool)
        terms = sparse.csr_matrix(np.hstack([actual & chosen, actual, chosen]), dtype=np.float64)
        return ScoreStatistics(terms, scores)

    def trivial_scores(self, n_new: int, weights: Array | None) -> Array:
        scaled = np.ones(len(self.outcomes)) if weights is None else weights / weights.mean()
        sizes = np.einsum("r,rl->l", scaled, self.outcomes)
        order = np.argsort(-sizes, kind="stable")
        guessed = np.isin(np.arange(len(sizes)), order[: self._n_guessed(sizes[order])])
        return np.tile(np.where(guessed, 1.0, -1.0), (n_new, 1))

    def _n_guessed(self, sizes: Array) -> int:
        """How many of the labels, whose `sizes` fall, the trivial guess gives to every row."""
        return 1

    @abstractmethod
    def decisions(self, chosen: Array) -> Array:
        """(rows, labels) bool: the cells of `chosen` that can each be right or wrong."""

    def confidence(self, predictions: Predictions) -> Array:
        """(rows,) the probability of the row's least sure decision."""
        chosen, output = predictions.chosen, predictions.output
        assert chosen is not None and output is not None
        sureness = np.where(chosen, output, 1 - output)
        return np.asarray(sureness.min(axis=1, where=self.decisions(chosen), initial=1))


class Classes(LabelTarget):
    """`values` holds labels."""

    task = "class"
    family = "class"
    description = "one label per text"
    trivial_guess = "guessing the commonest label"
    score_names = ("accuracy", "macro_f1")
    exclusive = True

    @property
    def ranking(self) -> Array | None:
        """Of two classes, the one that sorts last is the high end."""
        if len(self.classes) != 2:
            return None
        return np.asarray(np.where(self.labelled, self.outcomes[:, 1], np.nan))

    def end(self, which: str) -> str:
        return shown(str(self.classes[int(which == "high")]))

    def can_teach(self, rows: Array) -> bool:
        return bool(self.outcomes[rows].any(axis=0).sum() >= 2)

    def decide(self, scores: Array) -> Predictions:
        best = scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
        return Predictions.without_topics(len(scores), chosen=best)

    def sureness(self, predictions: Predictions, rows: Array) -> tuple[Array, Array]:
        """The closest calls between two labels teach the most."""
        assert predictions.output is not None
        probabilities = predictions.output[rows]
        best_two = np.sort(probabilities, axis=1)[:, -2:]
        return probabilities.argmax(axis=1), best_two[:, -1] - best_two[:, 0]

    def decisions(self, chosen: Array) -> Array:
        return chosen.astype(bool)


class LabelSets(LabelTarget):
    """`values` holds sorted lists of labels."""

    task = "multilabel"
    family = "multilabel"
    description = "several labels per text"
    trivial_guess = "guessing the commonest labels"
    score_names = ("micro_f1", "macro_f1")

    def _only_value(self) -> None:
        """One label is still told from none."""

    def can_teach(self, rows: Array) -> bool:
        return bool(self.outcomes[rows].any())

    def decide(self, scores: Array) -> Predictions:
        return Predictions.without_topics(len(scores), chosen=scores > 0)

    def sureness(self, predictions: Predictions, rows: Array) -> tuple[Array, Array]:
        """The closest calls between yes and no teach the most."""
        assert predictions.output is not None
        margins = np.abs(predictions.output[rows] - 0.5)
        return margins.argmin(axis=1), margins.min(axis=1)

    def _n_guessed(self, sizes: Array) -> int:
        """The fixed set with the best micro-F1."""
        guesses = len(self.outcomes) * np.arange(1, len(sizes) + 1)
        return 1 + int((sizes.cumsum() / (guesses + sizes.sum())).argmax())

    def decisions(self, chosen: Array) -> Array:
        return np.ones(chosen.shape, dtype=bool)
