"""What one label a text and several labels a text have in common."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import Labels, encode_labels
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets.base import Target
from supertopics.core.targets.tally import Tally, ratio
from supertopics.core.terminal import listed

# Probabilities are kept this far from 0 and 1, so that their logits are finite.
_SUREST = 1e-4


@dataclass(frozen=True)
class LabelTarget(Target):
    """`labels` is `values` as an indicator matrix."""

    labels: Labels

    penalties = (2.0, 8.0, 0.4, 30.0)

    @classmethod
    def of(cls, values: Array, name: str = "target", reason: str = "it was asked for") -> Self:
        labels = encode_labels(values)
        return cls(name, reason, np.asarray(values), labels)

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows], labels=self.labels.take(rows))

    def among(self, has_text: Array) -> Self:
        labels, seen = self.labels, self.outcomes[has_text].any(axis=0)
        kept = labels.classes[seen], labels.indicator[:, seen], labels.labelled & has_text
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

    def doubts(self, has_text: Array, split: Split) -> list[str]:
        consequences = (
            (split.held_out, "have no held-out row, being too rare to split, so they are untested"),
            (split.trains, "have no training row, so they can't be predicted"),
        )
        return [
            f"These labels {consequence}: {listed(absent.tolist())}."
            for rows, consequence in consequences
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

    def _tally(self, rows: Array, said: Array) -> Tally:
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
        return Tally(terms, scores)

    def trivial_scores(self, n_new: int) -> Array:
        sizes = self.outcomes.sum(axis=0)
        order = np.argsort(-sizes, kind="stable")
        guessed = np.isin(np.arange(len(sizes)), order[: self._n_guessed(sizes[order])])
        return np.tile(np.where(guessed, 1.0, -1.0), (n_new, 1))

    def linear_scores(self, features: Counts, new: Counts, penalty: float, seed: int) -> Array:
        # The tolerance is near liblinear's own; scikit-learn's is slower and predicts no better.
        svm = LinearSVC(C=1 / penalty, dual=True, tol=0.05, max_iter=200, random_state=seed % 2**32)
        scores = np.tile(np.where(self.outcomes.all(axis=0), np.inf, -np.inf), (new.shape[0], 1))
        for columns, target in self._problems():
            with _without_solver_warnings():
                margins = svm.fit(features, target).decision_function(new)
            both = margins if margins.ndim == 2 else np.outer(margins, [-1, 1])
            scores[:, columns] = both[:, -len(columns) :]
        return scores

    def control_sources(self, design: Counts, new: Counts, from_text: Array) -> Array:
        rates = np.tile(self.outcomes.mean(axis=0), (new.shape[0], 1))
        chances = rates.copy()
        for columns, target in self._problems():
            with _without_solver_warnings():
                fitted = LogisticRegression(max_iter=200).fit(design, target)
            chances[:, columns] = fitted.predict_proba(new)[:, -len(columns) :]
        # The rates stand in for an intercept per label. Cross-fitted, those would lean against the
        # very labels that were left out, and put weak controls below chance.
        return self._logits(np.stack([chances, rates, from_text]).clip(_SUREST, 1 - _SUREST))

    def join(self, sources: Array, new: Array) -> Array:
        n_sources, n_rows, _ = sources.shape
        start = np.eye(1, n_sources + 1)[0]

        def joined(parameters: Array, scores: Array) -> Array:
            return np.asarray(np.tensordot(parameters[:-1], scores, 1) + parameters[-1])

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            loss, chances = self._loss_and_chances(joined(parameters, sources))
            errors = chances - self.outcomes
            gradient = np.append(np.tensordot(sources, errors, 2), errors.sum())
            # A unit normal prior around the controls' own prediction steadies a small sample.
            pull = parameters - start
            return (loss + pull @ pull / 2) / n_rows, (gradient + pull) / n_rows

        solver = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": 40}}
        best = minimize(loss_and_gradient, start, **solver).x
        return joined(best, new) - self._best_cut(joined(best, sources))

    def _contested(self) -> Array:
        """The labels that some of these rows have and some lack."""
        return np.flatnonzero(self.outcomes.any(axis=0) & ~self.outcomes.all(axis=0))

    def _n_guessed(self, sizes: Array) -> int:
        """How many of the labels, whose `sizes` fall, the trivial guess gives to every row."""
        return 1

    def _best_cut(self, logits: Array) -> float:
        return 0.0

    @abstractmethod
    def _problems(self) -> Iterator[tuple[Array, Array]]:
        """For each classifier that is needed: the labels that it decides, and its target."""

    @abstractmethod
    def _logits(self, chances: Array) -> Array: ...

    @abstractmethod
    def _loss_and_chances(self, logits: Array) -> tuple[float, Array]: ...


@contextmanager
def _without_solver_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield
