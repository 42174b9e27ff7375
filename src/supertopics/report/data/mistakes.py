"""Where the model errs on the held-out rows, as data for the page."""

from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.targets import LabelTarget
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores.diagnostics import calibration_bins
from supertopics.report.data.quotes import Quoter

_N_MISTAKES = 6
_N_POINTS = 1200
_LABELS_PER_MISTAKE = 8


def errors_of(scored: ScoredCorpus, quoter: Quoter) -> dict[str, Any] | None:
    """Labels are given by their position among the target's classes."""
    rows, target = np.flatnonzero(scored.split.held_out), scored.corpus.target
    said = scored.predictions.take(rows)
    if target is None or said.output is None or len(rows) == 0:
        return None
    if not isinstance(target, LabelTarget):
        return _of_numbers(target.values[rows], said.output, rows, quoter)
    assert said.chosen is not None
    actual, chosen = target.outcomes[rows], said.chosen.astype(bool)
    wrong = actual != chosen
    # For one label the largest gap is on the true label or the chosen one; the latter is shown.
    judged = wrong if target.labels.multilabel else wrong & chosen
    sureness = np.where(judged, np.where(chosen, said.output, 1 - said.output), -1).max(axis=1)
    errors = {
        "support": actual.sum(axis=0),
        "predicted": chosen.sum(axis=0),
        "hits": (actual & chosen).sum(axis=0),
        "mistakes": [
            quoter.opening(rows[row])
            | {
                "actual": np.flatnonzero(actual[row])[:_LABELS_PER_MISTAKE],
                "predicted": np.flatnonzero(chosen[row])[:_LABELS_PER_MISTAKE],
                "confidence": sureness[row],
            }
            for row in _worst(sureness, said.shares)
            if wrong[row].any()
        ],
    }
    if target.labels.multilabel:
        bins, cells = calibration_bins(said.output.ravel(), actual.ravel()), []
    else:
        bins = calibration_bins(said.output[chosen], actual[chosen])
        pairs = np.column_stack([actual.argmax(axis=1), chosen.argmax(axis=1)])
        cells = np.column_stack(np.unique(pairs, axis=0, return_counts=True)).tolist()
    return errors | {"calibration": bins.to_dict("records"), "confusion": cells}


def _worst(badness: Array, answers: Array) -> Array:
    """The worst rows, and only one of several that got the very same `answers`, as copies do."""
    rows = np.argsort(-badness, kind="stable")[: 50 * _N_MISTAKES]
    return rows[np.sort(np.unique(answers[rows], axis=0, return_index=True)[1])][:_N_MISTAKES]


def _of_numbers(actual: Array, predicted: Array, rows: Array, quoter: Quoter) -> dict[str, Any]:
    order = np.argsort(predicted, kind="stable")
    shown = order[np.linspace(0, len(rows) - 1, min(len(rows), _N_POINTS)).round().astype(int)]
    bands = np.array_split(order, int(np.clip(len(rows) // 25, 1, 10)))
    return {
        "points": np.column_stack([predicted[shown], actual[shown]]),
        "calibration": [
            {"predicted": predicted[band].mean(), "actual": actual[band].mean()} for band in bands
        ],
        "typical_error": np.median(np.abs(actual - predicted)),
        "mistakes": [
            quoter.opening(rows[row]) | {"actual": actual[row], "predicted": predicted[row]}
            for row in _worst(np.abs(actual - predicted), predicted)
        ],
    }
