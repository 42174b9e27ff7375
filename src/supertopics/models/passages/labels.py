"""Labels from the passages themselves, by logistic regression, and from the topics alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy import sparse
from scipy.special import softmax

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import Link
from supertopics.core.splits import Fold, scored_folds
from supertopics.core.state import SavedState, State
from supertopics.models.linear.calibration import (
    Calibration,
    calibrate,
    choose_penalty,
)
from supertopics.models.linear.stacking import validation_rows
from supertopics.models.passages.coded import Placement
from supertopics.models.passages.linear import LinearScorer, TextFeatures
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.vectors import CELLS_AT_ONCE, blocks

# No label is ever ruled out, or certain, on the topics' word alone.
_LEAST_CHANCE = 1e-9


@dataclass(frozen=True)
class TopicVote:
    """A label's chance is its rate in each topic, weighted by the text's shares, and calibrated.

    Attributes
    ----------
    rates : (labels, topics) the part of a topic's passages whose text has the label
    """

    rates: Array
    calibration: Calibration

    @classmethod
    def fit(cls, rates: Array, shares: Array, indicator: Array, link: Link) -> Self:
        """From labelled texts."""
        some = slice(None, None, indicator.size // CELLS_AT_ONCE + 1)
        votes = _votes(rates, shares[some], link)
        return cls(rates, calibrate(votes, indicator[some], link))

    def probabilities(self, shares: Array) -> Array:
        """(texts, labels)"""
        votes = _votes(self.rates, shares, self.calibration.link)
        return self.calibration.probabilities(votes)


@dataclass(frozen=True)
class LabelResponse:
    """A text's logits are the mean of its passages'.

    Attributes
    ----------
    scorer : calibrated
    baseline : (labels,) the logits of the average training text
    """

    scorer: LinearScorer
    baseline: Array
    vote: TopicVote

    def parts(self, passages: EmbeddedPassages, placed: Placement, tones: Array) -> Array:
        """(passages, labels) what each adds to the baseline."""
        sizes = passages.sizes[passages.spans.row, None]
        return np.asarray((self.scorer.scores(passages) - self.baseline) / sizes)

    def output(self, scores: Array) -> Array:
        """(texts, labels) probabilities."""
        return self.vote.calibration.link.probabilities(scores)

    def output_from_shares(self, shares: Array) -> Array:
        """(texts, labels) what the topics alone say."""
        return self.vote.probabilities(shares)

    def contrasts(self, scores: Array, column: int | None) -> Array:
        """(texts, labels) the weights that turn logits into the log odds of one label.

        That is the label at `column`, or each text's likeliest. Under a softmax its rivals count
        against it, each by its probability among them.
        """
        columns = scores.argmax(axis=1) if column is None else np.full(len(scores), column)
        own = columns[:, None] == np.arange(scores.shape[1])
        if not self.vote.calibration.link.exclusive:
            return np.asarray(own, float)
        return np.asarray(own - softmax(np.where(own, -np.inf, scores), axis=1))

    def export_state(self) -> State:
        """All but the vote's rates, which the estimator saves as `label_topic_`."""
        return {
            "scorer": self.scorer.export_state(),
            "baseline": self.baseline,
            "calibration": self.vote.calibration.export_state(),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_dimensions: int, rates: Array) -> Self:
        return cls(
            LinearScorer.from_state(state.section("scorer"), n_dimensions, len(rates)),
            state.array("baseline", [len(rates)]),
            TopicVote(rates, Calibration.from_state(state.section("calibration"), 1, len(rates))),
        )


def _votes(rates: Array, shares: Array, link: Link) -> Array:
    chances = np.clip(shares @ rates.T, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return link.logits(chances)[None]


# Tried in turn until one is no better. Clean labels want the first, and noisy ones a later.
_LABEL_PENALTIES = (0.04, 0.2, 1.0, 5.0)
# In validation on requests, terms served best when given less room than the embedding.
_LABEL_TERM_LENGTH = 0.7
# Folds are added until so many rows validate, which is plenty for a slope and a penalty.
_ENOUGH_ROWS = 500


@dataclass(frozen=True)
class LabelFit:
    """
    Attributes
    ----------
    baseline : (labels,) the logits of the average text
    thresholds : (labels,) for several labels to a text
    loss : the log loss in validation
    """

    scorer: LinearScorer
    baseline: Array
    thresholds: Array | None
    penalty: float
    loss: float


def fit_label_scorer(
    passages: EmbeddedPassages,
    indicator: Array,
    lineage: Counts,
    folds: list[Fold],
    link: Link,
) -> LabelFit:
    """From labelled texts only. `lineage` is that of `LogisticRegression`."""
    n_labels = indicator.shape[1]
    features = TextFeatures.of(passages, n_labels, _LABEL_TERM_LENGTH)
    problem = _Problem(features, sparse.csr_matrix(indicator, dtype="f4"), lineage, link)
    most_rows = CELLS_AT_ONCE // n_labels
    folds = scored_folds(folds, np.ones(len(indicator), bool), min(_ENOUGH_ROWS, most_rows))
    folds = [(train, validate[:: len(validate) // most_rows + 1]) for train, validate in folds]
    with progress.task("Learning the labels"):
        penalty, calibration, thresholds, loss = _validate(problem, folds)
        on_embeddings, on_terms, intercepts = problem.fit(slice(None), penalty)
    slope = float(calibration.slopes[0])
    intercepts = slope * intercepts + calibration.offsets
    scorer = features.scorer(slope * on_embeddings, slope * on_terms, intercepts)
    mean_terms = np.asarray(features.terms.mean(axis=0)).ravel()
    baseline = intercepts + slope * (mean_terms @ on_terms)
    return LabelFit(scorer, baseline, thresholds, penalty, loss)


@dataclass(frozen=True)
class _Problem:
    features: TextFeatures
    indicator: Counts
    lineage: Counts
    link: Link

    def fit(self, rows: Array | slice, penalty: float) -> tuple[Array, Counts, Array]:
        parts = self.features.embeddings[rows], self.features.terms[rows], self.indicator[rows]
        return LogisticRegression(*parts, self.lineage, self.link).fit(penalty)

    def validation_logits(self, fold: Fold, penalty: float) -> Array:
        on_embeddings, on_terms, intercepts = self.fit(fold[0], penalty)
        from_terms = (self.features.terms[fold[1]] @ on_terms).toarray()
        return np.asarray(
            self.features.embeddings[fold[1]] @ on_embeddings + from_terms + intercepts
        )


def _validate(
    problem: _Problem, folds: list[Fold]
) -> tuple[float, Calibration, Array | None, float]:
    """The best penalty, with its calibration, thresholds and loss."""
    n_labels, link = problem.indicator.shape[1], problem.link
    truth = problem.indicator[validation_rows(folds)].toarray() > 0
    if not folds:
        calibration = Calibration.of(np.ones(1), np.zeros(n_labels), link)
        return _LABEL_PENALTIES[1], calibration, link.thresholds(truth, truth), 0.0
    penalty, calibration, logits = choose_penalty(
        _LABEL_PENALTIES,
        lambda penalty: np.vstack([problem.validation_logits(fold, penalty) for fold in folds]),
        truth,
        link,
        fit_offsets=not link.exclusive,
        stop_early=True,
    )
    loss = float(link.log_losses(logits, truth).sum())
    return penalty, calibration, link.thresholds(link.probabilities(logits), truth), loss


# Accuracy settles long before the loss does.
_OPTIONS = {"maxiter": 60, "ftol": 2e-4, "maxcor": 5}


class LogisticRegression:
    """A label's weights are the sum of those of its nodes: its own, and its ancestors'.

    A term has a weight only for the nodes that it was seen with, so that 150 labels take hardly
    more weights than two, and the model file stays small.

    Parameters
    ----------
    indicator : (texts, labels) sparse
    lineage : (nodes, labels) sparse; how much of each node's weights a label takes
    """

    def __init__(
        self,
        embeddings: Array,
        terms: Counts,
        indicator: Counts,
        lineage: Counts,
        link: Link,
    ) -> None:
        self._embeddings, self._terms, self._indicator = embeddings, terms, indicator
        self._lineage, self._link = lineage, link
        self._seen = (terms.T @ (indicator @ lineage.T)).tocoo()
        n_nodes = lineage.shape[0]
        self._cuts = np.cumsum([n_nodes * embeddings.shape[1], self._seen.nnz])
        rates = (np.asarray(indicator.sum(axis=0)).ravel() + 0.5) / (indicator.shape[0] + 1)
        self._base = np.log(rates if link.exclusive else rates / (1 - rates))

    def fit(self, penalty: float) -> tuple[Array, Counts, Array]:
        """The labels' weights on embeddings and on terms, and their intercepts."""
        start = np.zeros(self._cuts[-1] + len(self._base))
        best = scipy.optimize.minimize(
            self._loss, start, (penalty,), "L-BFGS-B", jac=True, options=_OPTIONS
        )
        return self._weights(best.x)

    def _weights(self, parameters: Array) -> tuple[Array, Counts, Array]:
        dense, scattered, intercepts = np.split(parameters.astype(np.float32), self._cuts)
        on_terms = sparse.csr_matrix((scattered, self._seen.coords), shape=self._seen.shape)
        on_embeddings = dense.reshape(self._embeddings.shape[1], -1) @ self._lineage
        return on_embeddings, on_terms @ self._lineage, intercepts + self._base

    def _loss(self, parameters: Array, penalty: float) -> tuple[float, Array]:
        on_embeddings, on_terms, intercepts = self._weights(parameters)
        on_terms = on_terms.toarray()
        loss, by_embedding = 0.0, np.zeros_like(on_embeddings)
        by_term, by_intercept = np.zeros_like(on_terms), np.zeros_like(intercepts)
        for rows in blocks(len(self._embeddings), len(intercepts)):
            embeddings, terms = self._embeddings[rows], self._terms[rows]
            errors = embeddings @ on_embeddings + terms @ on_terms + intercepts.astype(np.float32)
            true = self._indicator[rows].nonzero()
            loss += float(-errors[true].sum(dtype=np.float64) + self._link.normalise(errors))
            errors[true] -= 1
            by_embedding += embeddings.T @ errors
            by_term += terms.T @ errors
            by_intercept += errors.sum(axis=0)
        by_seen = (self._lineage @ by_term.T)[self._seen.col, self._seen.row]
        gradient = np.concatenate([(by_embedding @ self._lineage.T).ravel(), by_seen, by_intercept])
        pull = penalty * parameters
        return loss + float(pull @ parameters) / 2, gradient + pull
