"""Labels as a target: one for each text, or several."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import scipy
import sklearn
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax, logit, softmax
from sklearn.exceptions import ConvergenceWarning

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import Labels, decode_labels, encode_labels
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets.base import (
    ERROR_RATE,
    Opinion,
    ScoreStatistics,
    Target,
    chance_of_error,
    ratio,
)
from supertopics.core.terminal import listed

# Probabilities are kept this far from 0 and 1, so that their logits are finite.
_SUREST = 1e-4
# A label, or its absence, looks wrong only if the text gives it less of a chance than this.
_DISPUTED = 0.2
# A few weights are well told by this many rows times labels.
_CALIBRATION_CELLS = 500_000
# Standardised scores seldom need a weight above 10.
_WEIGHT_VARIANCE = 25


@dataclass(frozen=True)
class LabelTarget(Target):
    """`labels` is `values` as an indicator matrix."""

    labels: Labels

    penalties = (1.0, 0.3, 4.0, 20.0)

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

    def _tally(self, rows: Array, said: Array) -> ScoreStatistics:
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

    def trivial_scores(self, n_new: int) -> Array:
        sizes = self.outcomes.sum(axis=0)
        order = np.argsort(-sizes, kind="stable")
        guessed = np.isin(np.arange(len(sizes)), order[: self._n_guessed(sizes[order])])
        return np.tile(np.where(guessed, 1.0, -1.0), (n_new, 1))

    def linear_scores(self, features: Counts, new: Counts, penalty: float, seed: int) -> Array:
        # The tolerance is near liblinear's own; scikit-learn's is slower and predicts no better.
        svm = sklearn.svm.LinearSVC(
            C=1 / penalty, dual=True, tol=0.05, max_iter=200, random_state=seed % 2**32
        )
        scores = np.tile(np.where(self.outcomes.all(axis=0), np.inf, -np.inf), (new.shape[0], 1))
        for columns, target in self._problems():
            with _without_solver_warnings():
                margins = svm.fit(features, target).decision_function(new)
            both = margins if margins.ndim == 2 else np.outer(margins, [-1, 1])
            scores[:, columns] = both[:, -len(columns) :]
        return scores

    def confidence(self, predictions: Predictions) -> Array:
        """(rows,) the probability of the chosen label, or of the least sure yes or no."""
        assert predictions.output is not None and predictions.chosen is not None
        others = 1 - predictions.output if self.labels.multilabel else 1.0
        return np.asarray(np.where(predictions.chosen, predictions.output, others).min(axis=1))

    def second_opinion(self, sources: Array) -> Opinion:
        rates = self.outcomes.mean(axis=0).clip(_SUREST, 1 - _SUREST)
        prior = np.broadcast_to(self._logits(rates).astype(np.float32), sources.shape[1:])
        terms = [*(source / (source.std() or 1) for source in sources), prior]
        step = -(-self.outcomes.size // _CALIBRATION_CELLS)
        rows = np.random.default_rng(0).permutation(len(prior))[::step]
        weights = self._calibrated(rows, np.array([term[rows] for term in terms]), rates)
        logits = sum((w * term for w, term in zip(weights, terms, strict=False)), weights[-1])
        probabilities = self._probabilities(logits)
        by_chance, by_text = self._likelihoods(self.outcomes, rates, probabilities)
        doubt = chance_of_error(np.log(by_chance), np.log(np.maximum(by_text, 1e-30)))
        chosen = self.decide(logits).chosen
        assert chosen is not None
        doubt = (doubt * (by_text < _DISPUTED)).max(axis=1) * (chosen != self.outcomes).any(axis=1)
        return Opinion(decode_labels(chosen, self.classes, self.labels.form), doubt, probabilities)

    def _calibrated(self, rows: Array, terms: Array, rates: Array) -> Array:
        """Weights of the `terms`, and an intercept, that allow for some labels being wrong."""
        has = self.outcomes[rows]

        def loss_and_gradient(weights: Array) -> tuple[float, Array]:
            probabilities = self._probabilities(np.tensordot(weights[:-1], terms, 1) + weights[-1])
            by_chance, by_text = self._likelihoods(has, rates, probabilities)
            either = ERROR_RATE * by_chance + (1 - ERROR_RATE) * by_text
            errors = (probabilities - has) * ((1 - ERROR_RATE) * by_text / either)
            gradient = np.append(np.tensordot(terms, errors, 2), errors.sum())
            # A wide normal prior keeps the weights finite where the labels separate perfectly.
            pull = (weights - start) / _WEIGHT_VARIANCE
            return pull @ (weights - start) / 2 - np.log(either).sum(), gradient + pull

        start = np.eye(len(terms) + 1)[-2]
        found = scipy.optimize.minimize(
            loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-4
        )
        return np.asarray(found.x, dtype=np.float32)

    def control_sources(self, design: Counts, new: Counts, from_text: Array) -> Array:
        rates = np.tile(self.outcomes.mean(axis=0), (new.shape[0], 1))
        probabilities = rates.copy()
        for columns, target in self._problems():
            with _without_solver_warnings():
                fitted = sklearn.linear_model.LogisticRegression(max_iter=200).fit(design, target)
            probabilities[:, columns] = fitted.predict_proba(new)[:, -len(columns) :]
        # The rates stand in for an intercept per label. Cross-fitted, those would lean against the
        # very labels that were left out, and put weak controls below chance.
        return self._logits(np.stack([probabilities, rates, from_text]).clip(_SUREST, 1 - _SUREST))

    def join(self, sources: Array, new: Array) -> Array:
        n_sources, n_rows, _ = sources.shape
        start = np.eye(1, n_sources + 1)[0]

        def joined(parameters: Array, scores: Array) -> Array:
            return np.asarray(np.tensordot(parameters[:-1], scores, 1) + parameters[-1])

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            loss, probabilities = self._loss_and_probabilities(joined(parameters, sources))
            errors = probabilities - self.outcomes
            gradient = np.append(np.tensordot(sources, errors, 2), errors.sum())
            # A unit normal prior around the controls' own prediction steadies a small sample.
            pull = parameters - start
            return (loss + pull @ pull / 2) / n_rows, (gradient + pull) / n_rows

        solver = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": 40}}
        best = scipy.optimize.minimize(loss_and_gradient, start, **solver).x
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
    def _probabilities(self, logits: Array) -> Array: ...

    @abstractmethod
    def _likelihoods(self, has: Array, rates: Array, probabilities: Array) -> tuple[Array, Array]:
        """(rows, decisions) each: how likely what a row `has` is by chance, and by its text."""

    @abstractmethod
    def _logits(self, probabilities: Array) -> Array: ...

    @abstractmethod
    def _loss_and_probabilities(self, logits: Array) -> tuple[float, Array]: ...


@contextmanager
def _without_solver_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


# Enough for the covariance to be invertible with fewer rows than dimensions.
_SHRINKAGE = 0.3


class Classes(LabelTarget):
    """`values` holds labels."""

    task = "class"
    family = "class"
    description = "one label per text"
    trivial_guess = "guessing the commonest label"
    score_names = ("accuracy", "macro_f1")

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

    def _problems(self) -> Iterator[tuple[Array, Array]]:
        if len(contested := self._contested()):
            yield contested, self.outcomes.argmax(axis=1)

    def dense_scores(self, embeddings: Array, new: Array) -> Array:
        """Linear discriminants: among many classes, least squares lets some mask the others."""
        centres = self.outcomes.T @ embeddings / np.maximum(self.outcomes.sum(axis=0), 1)[:, None]
        within = embeddings - centres[self.outcomes.argmax(axis=1)]
        covariance = sklearn.covariance.shrunk_covariance(
            within.T @ within / len(within), _SHRINKAGE
        )
        directions = np.linalg.lstsq(covariance, centres.T)[0]
        scores = new @ directions - (centres * directions.T).sum(axis=1) / 2
        return np.asarray(scores - scores.mean(axis=1, keepdims=True))

    def _probabilities(self, logits: Array) -> Array:
        return np.asarray(softmax(logits, axis=1))

    def _likelihoods(self, has: Array, rates: Array, probabilities: Array) -> tuple[Array, Array]:
        given = has.argmax(axis=1)[:, None]
        return rates[given], np.take_along_axis(probabilities, given, axis=1)

    def _logits(self, probabilities: Array) -> Array:
        return np.asarray(np.log(probabilities))

    def _loss_and_probabilities(self, logits: Array) -> tuple[float, Array]:
        return -log_softmax(logits, axis=1)[self.outcomes].sum(), softmax(logits, axis=1)


class LabelSets(LabelTarget):
    """`values` holds sorted lists of labels."""

    task = "multilabel"
    family = "multilabel"
    description = "several labels per text"
    trivial_guess = "guessing the commonest labels"
    score_names = ("micro_f1", "macro_f1")
    cuts = (0.0, -0.15, -0.3, -0.5)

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

    def _best_cut(self, logits: Array) -> float:
        """The cut-off with the best micro-F1. At one half, weak controls would choose no label."""
        cuts, actual = logit(np.linspace(0.5, 0.05, 10)), self.outcomes
        merits = [
            (actual & (logits > cut)).sum() / (actual.sum() + (logits > cut).sum() + 1)
            for cut in cuts
        ]
        return float(cuts[np.argmax(merits)])

    def _problems(self) -> Iterator[tuple[Array, Array]]:
        for label in self._contested():
            yield np.array([label]), self.outcomes[:, label]

    def _probabilities(self, logits: Array) -> Array:
        return np.asarray(expit(logits))

    def _likelihoods(self, has: Array, rates: Array, probabilities: Array) -> tuple[Array, Array]:
        return np.where(has, rates, 1 - rates), np.where(has, probabilities, 1 - probabilities)

    def _logits(self, probabilities: Array) -> Array:
        return np.asarray(logit(probabilities))

    def _loss_and_probabilities(self, logits: Array) -> tuple[float, Array]:
        return -log_expit(np.where(self.outcomes, logits, -logits)).sum(), expit(logits)
