"""From scores on validation rows: calibrated probabilities and the best penalty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import scipy

from supertopics.core.arrays import Array
from supertopics.core.labels import SIGMOID, SOFTMAX, Link
from supertopics.core.state import Checked, Saved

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

    @classmethod
    def of(cls, slopes: Array, offsets: Array, link: Link) -> Self:
        return cls(slopes, offsets, not link.exclusive)

    @property
    def link(self) -> Link:
        return SIGMOID if self.multilabel else SOFTMAX

    def logits(self, scores: Array) -> Array:
        """(sources, documents, labels) to (documents, labels)."""
        return np.asarray(np.tensordot(self.slopes, scores, axes=1) + self.offsets)

    def probabilities(self, scores: Array) -> Array:
        """(sources, documents, labels) to (documents, labels)."""
        return self.link.probabilities(self.logits(scores))


def calibrate(
    scores: Array, indicator: Array, link: Link, *, fit_offsets: bool = True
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
        return Calibration.of(start[:n_sources], start[n_sources:], link)
    targets = (indicator * n_rows + 2 / link.n_outcomes(n_labels)) / (n_rows + 2)
    # A weak pull on the slopes, and a unit normal prior on the offsets.
    precision = np.concatenate([np.full(n_sources, 0.01), np.ones(n_labels)])
    # In these units the loss curves about as much along a rare label's offset as along a slope.
    spreads = np.maximum(scores.std(axis=2).mean(axis=1), _LEAST_SPREAD)
    units = np.concatenate([1 / spreads, np.sqrt(n_rows / (1 + indicator.sum(axis=0)))])

    def loss_and_gradient(position: Array) -> tuple[float, Array]:
        parameters = position * units
        logits = np.tensordot(parameters[:n_sources], scores, axes=1)
        logits += parameters[n_sources:]
        loss = -np.vdot(targets, logits) + link.normalise(logits)
        residual = np.subtract(logits, targets, out=logits)
        gradient = np.concatenate([np.tensordot(scores, residual, axes=2), residual.sum(axis=0)])
        pull = precision * (parameters - start)
        return (loss + pull @ (parameters - start) / 2) / n_rows, (gradient + pull) * units / n_rows

    bounds = [(0, None)] * n_sources + [(None, None) if fit_offsets else (0, 0)] * n_labels
    search = {"jac": True, "method": "L-BFGS-B", "bounds": bounds, "options": {"ftol": _LEAST_GAIN}}
    best = scipy.optimize.minimize(loss_and_gradient, start / units, **search).x * units
    return Calibration.of(best[:n_sources], best[n_sources:], link)


def choose_penalty(
    penalties: Sequence[float],
    validation_scores: Callable[[float], Array],
    indicator: Array,
    link: Link,
    *,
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
        calibration = calibrate(scores, indicator, link, fit_offsets=fit_offsets)
        logits = calibration.logits(scores)
        if (loss := link.log_losses(logits, indicator).sum()) < lowest:
            lowest, best = loss, (penalty, calibration, logits)
        elif stop_early:
            break
    assert best is not None
    return best
