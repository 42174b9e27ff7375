"""The score that is left when the texts that the model is least sure of go to a person."""

from typing import Any

import numpy as np

from supertopics.core.predictions import Predictions
from supertopics.core.targets import LabelTarget
from supertopics.evaluation.intervals import MIN_ROWS, Units, scores_with_intervals

_SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)


def handover(
    actual: LabelTarget, predictions: Predictions, units: Units
) -> list[dict[str, Any]] | None:
    """For each share handed over: the confidence that it falls below, and the rest's main score.

    Texts of equal confidence stay together, so `share` is what the threshold really hands over.
    """
    confidence, name = actual.confidence(predictions), actual.score_names[0]
    rows = []
    for threshold in np.unique(np.quantile(confidence, _SHARES, method="higher")):
        kept = confidence >= threshold
        if kept.sum() < MIN_ROWS:
            break
        tally = actual.take(kept).tally(predictions.take(kept))
        scores = scores_with_intervals(tally, units.take(kept))
        low, high = scores["intervals"][name] if scores["intervals"] else (None, None)
        rows.append(
            {
                "share": float(1 - kept.mean()),
                "threshold": float(threshold),
                "n": scores["n"],
                "score": name,
                "estimate": scores[name],
                "low": low,
                "high": high,
            }
        )
    return rows or None
