"""From scores on validation rows: calibrated probabilities, thresholds and the best penalty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy
from scipy.special import expit, log_expit, log_softmax, softmax

from supertopics.core.arrays import Array
from supertopics.core.state import Checked, Saved

# With fewer positive rows, a label's own best cut-off is mostly noise.
_ROWS_FOR_OWN_THRESHOLD = 30
# Rows × labels to calibrate on. A thousand rows of 2,000 labels still settle a few slopes.
_MOST_ENTRIES = 2**21
# A step that gains less log loss a row moves no probability in its third decimal.
_LEAST_GAIN = 1e-6
# Scores that hardly vary are not magnified beyond this.
_LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class Calibration(Saved):
    """logits = Σ_s slopes[s] · scores[s] + offsets, over one or more sources of scores."""

    given_sizes = ("sources", "labels")
    slopes: Annotated[Array, Checked("sources")]
    offsets: Annotated[Array, Checked("labels")]
    multilabel: bool

    def logits(self, scores: Array) -> Array:
        """(sources, documents, labels) to (documents, labels)."""
        return np.asarray(np.tensordot(self.slopes, scores, axes=1) + self.offsets)

    def probabilities(self, scores: Array) -> Array:
        """(sources, documents, labels) to (documents, labels)."""
        return to_probabilities(self.logits(scores), self.multilabel)


def to_probabilities(logits: Array, multilabel: bool) -> Array:
    """A sigmoid for each label, or a softmax over them."""
    return np.asarray(expit(logits) if multilabel else softmax(logits, axis=1))


def log_losses(logits: Array, targets: Array, multilabel: bool) -> Array:
    """Each row's, from (rows, labels) logits and targets of 0 and 1."""
    if multilabel:
        return np.asarray(-log_expit(np.where(targets > 0, logits, -logits)).sum(axis=1))
    return np.asarray(-(targets * log_softmax(logits, axis=1)).sum(axis=1))


def calibrate(
    scores: Array, indicator: Array, *, multilabel: bool, fit_offsets: bool = True
) -> Calibration:
    """Fit slopes and offsets by log loss to rows that the scores' models did not train on.

    `scores` is (sources, documents, labels), on roughly the scale of logits. Targets are smoothed
    as in Platt scaling, so that a small, perfectly ranked sample does not yield certainty.
    """
    stride = max(-(-scores[0].size // _MOST_ENTRIES), 1)
    scores, indicator = np.ascontiguousarray(scores[:, ::stride]), indicator[::stride]
    n_sources, n_rows, n_labels = scores.shape
    start = np.concatenate([np.eye(n_sources)[0], np.zeros(n_labels)])
    if n_rows == 0:
        return Calibration(start[:n_sources], start[n_sources:], multilabel)
    targets = (indicator * n_rows + (1.0 if multilabel else 2.0 / n_labels)) / (n_rows + 2)
    # A weak pull on the slopes, and a unit normal prior on the offsets.
    precision = np.concatenate([np.full(n_sources, 0.01), np.ones(n_labels)])
    # In these units the loss curves about as much along a rare label's offset as along a slope.
    spreads = np.maximum(scores.std(axis=2).mean(axis=1), _LEAST_SPREAD)
    units = np.concatenate([1 / spreads, np.sqrt(n_rows / (1 + indicator.sum(axis=0)))])
    log_loss = _sigmoid_loss if multilabel else _softmax_loss

    def loss_and_gradient(position: Array) -> tuple[float, Array]:
        parameters = position * units
        logits = np.tensordot(parameters[:n_sources], scores, axes=1)
        logits += parameters[n_sources:]
        loss, residual = log_loss(logits, targets)
        gradient = np.concatenate([np.tensordot(scores, residual, axes=2), residual.sum(axis=0)])
        pull = precision * (parameters - start)
        return (loss + pull @ (parameters - start) / 2) / n_rows, (gradient + pull) * units / n_rows

    bounds = [(0, None)] * n_sources + [(None, None) if fit_offsets else (0, 0)] * n_labels
    search = {"jac": True, "method": "L-BFGS-B", "bounds": bounds, "options": {"ftol": _LEAST_GAIN}}
    best = scipy.optimize.minimize(loss_and_gradient, start / units, **search).x * units
    return Calibration(best[:n_sources], best[n_sources:], multilabel)


def _sigmoid_loss(logits: Array, targets: Array) -> tuple[float, Array]:
    """The log loss, and its gradient by the logits."""
    return -log_expit(-logits).sum() - np.vdot(targets, logits), expit(logits) - targets


def _softmax_loss(logits: Array, targets: Array) -> tuple[float, Array]:
    """The log loss, and its gradient by the logits, which takes their place in memory."""
    logits -= logits.max(axis=1, keepdims=True)
    matched = np.vdot(targets, logits)
    totals = np.exp(logits, out=logits).sum(axis=1, keepdims=True)
    logits /= totals
    logits -= targets
    return np.log(totals).sum() - matched, logits


def choose_penalty(
    penalties: Sequence[float],
    validation_scores: Callable[[float], Array],
    indicator: Array,
    *,
    multilabel: bool,
    fit_offsets: bool = True,
    stop_early: bool = False,
) -> tuple[float, Calibration, Array]:
    """The penalty of least log loss after calibration, which is less noisy than accuracy.

    Its calibration and its calibrated logits come too. `validation_scores` gives the (rows,
    labels) scores under a penalty. With `stop_early`, the first that is no better ends the search.
    """
    lowest, best = np.inf, None
    for penalty in penalties:
        scores = validation_scores(penalty)[None]
        calibration = calibrate(scores, indicator, multilabel=multilabel, fit_offsets=fit_offsets)
        logits = calibration.logits(scores)
        if (loss := log_losses(logits, indicator, multilabel).sum()) < lowest:
            lowest, best = loss, (penalty, calibration, logits)
        elif stop_early:
            break
    assert best is not None
    return best


def choose_thresholds(probabilities: Array, indicator: Array) -> Array:
    """Per-label cut-offs from validation rows.

    One cut-off maximises micro-F1. A label departs from it only with enough positive rows to
    judge by, and then only half-way, because a cut-off tuned on few rows is mostly noise.
    """
    grid = np.linspace(0.1, 0.9, 33)
    hits = np.array([((probabilities >= cut) & indicator).sum(axis=0) for cut in grid])
    sizes = np.array([(probabilities >= cut).sum(axis=0) for cut in grid]) + indicator.sum(axis=0)
    nearer_a_half = -1e-9 * np.abs(grid - 0.5)
    shared = grid[(hits.sum(axis=1) / np.maximum(sizes.sum(axis=1), 1) + nearer_a_half).argmax()]
    own = grid[(hits / np.maximum(sizes, 1) + nearer_a_half[:, None]).argmax(axis=0)]
    return np.asarray(
        np.where(indicator.sum(axis=0) >= _ROWS_FOR_OWN_THRESHOLD, (own + shared) / 2, shared)
    )
