"""One label or several, as a Gaussian response for each label."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit, softmax

from supertopics.core.arrays import Array
from supertopics.models.calibration import calibrate, choose_thresholds
from supertopics.models.gibbs.count_tables import Check
from supertopics.models.gibbs.member import as_shares
from supertopics.models.gibbs.response import Correction, Response, is_labelled
from supertopics.models.words.codebook import Seeds
from supertopics.models.words.families import Families, membership

# Two classes then lie as far apart as the targets -1 and +1.
_LABEL_SCALE = 2**0.5
# The share of the topics that no label starts with, left for what all documents talk about.
_SHARED_TOPICS = 0.2
# A normal prior of variance 30 on a topic's logit, since a pure topic may all but decide a label.
_LOGIT_PENALTY = 1 / 30
# The loss is made nearly round, so it is as good as settled within this many steps.
_MOST_STEPS = 40
# With more labels than this, there are about as many topics, and a step costs their product. The
# search then starts from each topic's mix of labels, which is near enough to need few steps.
_FEW_LABELS, _STEPS_FROM_MIX = 50, 5
# Rows × topics × labels beyond which even those steps would cost more than the sweeps.
_MOST_STEP_WORK = 2e9
# A topic's mix of labels is smoothed by so many documents' worth of the corpus's own.
_MIX_SMOOTHING = 0.5
# More rows no longer move the coefficients, and cost as much as the sweeps.
_MOST_ROWS = 30_000


@dataclass(frozen=True)
class LabelResponse(Response):
    """Each label's response is √2 (1[it applies] - its frequency), and its score a logit.

    Each of `families` has a response too, which draws its labels' documents to the same topics,
    and coefficients that its labels add to their own.
    """

    families: Families = ()

    @classmethod
    def of(cls, targets: Array, families: Families = ()) -> Self:
        """The response for a corpus's targets."""
        means = targets.mean(axis=0, dtype=np.float64, where=is_labelled(targets)[:, None])
        return cls(tuple(means.tolist()), families)

    @property
    def n_labels(self) -> int:
        """One for each output."""
        return len(self.means)

    @property
    def prior_scores(self) -> Array:
        """Those of the labels' frequencies."""
        return self._scores_for(self._frequencies())

    @abstractmethod
    def probabilities(self, scores: Array) -> Array:
        """(documents, labels)."""

    def encode(self, targets: Array) -> Array:
        """The centred and scaled indicators of the labels, and then of the families."""
        centred = self._with_families(targets - np.array(self.means, dtype=targets.dtype))
        return np.asarray(centred * _LABEL_SCALE, dtype=np.float32)

    def scores_of(self, responses: Array) -> Array:
        """The logit's tangent at one half."""
        return np.asarray(4 * (responses[:, : self.n_labels] / _LABEL_SCALE + self.means - 0.5))

    def merits(self, mean_errors: Array) -> Array:
        """Accuracy."""
        return np.asarray(1 - mean_errors + 1e-12)

    def label_parts(self, targets: Array) -> Array:
        """A document counts mostly towards its rarest label, which says the most about it."""
        return as_shares(targets / np.maximum(self.means, 1e-12))

    def fit_readout(self, shares: Array, targets: Array, check: Check) -> Array:
        """Logistic regression."""
        stride = math.ceil((len(shares) + 1) / _MOST_ROWS)
        if stride > 1:
            rows = np.argsort(self.strata(targets), kind="stable")[::stride]
            return self.fit_readout(shares[rows], targets[rows], check)

        prior, many = self.prior_scores, self.n_labels > _FEW_LABELS
        first = self._mix_of_labels(shares, targets) if many else prior
        if many and shares.size * self.n_labels > _MOST_STEP_WORK:
            return first
        # In these coordinates the loss is nearly round. A logit's curvature is at most 1/4.
        curvature, axes = np.linalg.eigh(shares.T @ shares / max(4, len(prior)))
        basis = axes / np.sqrt(np.abs(curvature) + _LOGIT_PENALTY)
        features, base = shares @ basis, shares @ first if many else prior

        members = membership(self.families, self.n_labels)

        def by_label(position: Array) -> Array:
            return np.asarray(position[:, : self.n_labels] + position[:, self.n_labels :] @ members)

        def loss_and_gradient(flat: Array) -> tuple[float, Array]:
            check()
            position = flat.reshape(len(basis), -1)
            scores, departures = features @ by_label(position) + base, basis @ position
            loss = self.losses(scores, targets).sum() + _LOGIT_PENALTY * (departures**2).sum() / 2
            gradient = self._with_families(features.T @ (self.probabilities(scores) - targets))
            return loss, (gradient + _LOGIT_PENALTY * basis.T @ departures).ravel()

        start = np.zeros(len(basis) * (self.n_labels + len(self.families)))
        options = {"maxiter": _STEPS_FROM_MIX if many else _MOST_STEPS, "ftol": 1e-4}
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
        return np.asarray(basis @ by_label(best.reshape(len(basis), -1)) + first)

    def _mix_of_labels(self, shares: Array, targets: Array) -> Array:
        """(topics, labels): the score of each label's share of a topic's documents."""
        masses = shares.T @ sparse.csr_matrix(targets) + _MIX_SMOOTHING * self._frequencies()
        return self._scores_for(masses / (shares.sum(axis=0)[:, None] + _MIX_SMOOTHING))

    @abstractmethod
    def _scores_for(self, probabilities: Array) -> Array: ...

    def _calibrate(
        self, scores: Array, targets: Array, *, multilabel: bool, fit_offsets: bool
    ) -> Correction:
        # The prior is a second source, so that scores without signal shrink to it.
        prior = self.prior_scores
        sources = np.stack([scores, np.broadcast_to(prior, scores.shape)])
        fitted = calibrate(sources, targets > 0, multilabel=multilabel, fit_offsets=fit_offsets)
        return Correction(float(fitted.slopes[0]), fitted.slopes[1] * prior + fitted.offsets)

    def _with_families(self, by_label: Array) -> Array:
        """(rows, labels + families), where a family's column is the sum of its labels'."""
        if not self.families:
            return by_label
        return np.hstack([by_label, by_label @ membership(self.families, self.n_labels).T])

    def _frequencies(self) -> Array:
        return np.clip(self.means, 1e-6, 1 - 1e-6)

    def _bands(self, targets: Array) -> Array:
        return np.asarray(((targets > 0) * (2 - np.array(self.means))).argmax(axis=1))

    def _own_topics(self, n_topics: int, seed_words: Seeds) -> Callable[[Array], Array]:
        allotment = np.zeros((self.n_labels + 1, n_topics))
        if n_free := n_topics - len(seed_words):
            allotment[:, -n_free:] = self._allot(n_free)

        def own(responses: Array) -> Array:
            present: Array = responses[:, : self.n_labels] > 0
            has_label = present.any(axis=1, keepdims=True)
            return np.asarray(
                np.where(has_label, sparse.csr_matrix(present) @ allotment[:-1], allotment[-1])
            )

        return own

    def _allot(self, n_topics: int) -> Array:
        """(labels + 1, topics): a topic for each label and more for common ones, then the rest."""
        n_labels = len(self.means)
        frequencies = np.abs(self.means)
        allotment = np.zeros((n_labels + 1, n_topics))
        allotment[np.argsort(-frequencies, kind="stable"), np.arange(n_labels) % n_topics] = 1
        for topic in range(n_labels, round(n_topics * (1 - _SHARED_TOPICS))):
            claims = np.sqrt(frequencies) / (allotment[:-1].sum(axis=1) + 0.5)
            allotment[claims.argmax(), topic] = 1
        allotment[-1] = ~allotment.any(axis=0)
        return np.asarray(allotment / np.maximum(allotment.sum(axis=1, keepdims=True), 1))


class ClassResponse(LabelResponse):
    """Exactly one label applies."""

    def _scores_for(self, probabilities: Array) -> Array:
        return np.asarray(np.log(probabilities))

    def probabilities(self, scores: Array) -> Array:
        """A softmax."""
        return np.asarray(softmax(scores, axis=1))

    def losses(self, scores: Array, targets: Array) -> Array:
        """Log losses."""
        return np.asarray(-(targets * log_softmax(scores, axis=1)).sum(axis=1))

    def errors(self, scores: Array, targets: Array) -> Array:
        """1 where the best label is wrong."""
        return np.asarray(scores.argmax(axis=1) != targets.argmax(axis=1), dtype=float)

    def fit_correction(self, scores: Array, targets: Array, *, fit_offsets: bool) -> Correction:
        """A slope and offsets, by log loss."""
        return self._calibrate(scores, targets, multilabel=False, fit_offsets=fit_offsets)


class LabelSetResponse(LabelResponse):
    """Any number of labels apply."""

    def _scores_for(self, probabilities: Array) -> Array:
        return np.asarray(logit(probabilities))

    def probabilities(self, scores: Array) -> Array:
        """A sigmoid for each label."""
        return np.asarray(expit(scores))

    def losses(self, scores: Array, targets: Array) -> Array:
        """Log losses, summed over the labels."""
        return np.asarray(-log_expit(np.where(targets > 0, scores, -scores)).sum(axis=1))

    def errors(self, scores: Array, targets: Array) -> Array:
        """The share of labels that are decided wrongly."""
        return np.asarray(((scores > 0) != (targets > 0)).mean(axis=1))

    def no_correction(self) -> Correction:
        """A label applies from a probability of one half."""
        return replace(super().no_correction(), thresholds=np.full(self.n_labels, 0.5))

    def fit_correction(self, scores: Array, targets: Array, *, fit_offsets: bool) -> Correction:
        """A slope and offsets, by log loss, and then each label's threshold."""
        correction = self._calibrate(scores, targets, multilabel=True, fit_offsets=fit_offsets)
        thresholds = choose_thresholds(expit(correction(scores)), targets > 0)
        return replace(correction, thresholds=thresholds)
