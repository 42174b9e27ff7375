"""Scores at each level of a tree of labels, and mistakes within and across its families."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.hierarchy import Families, Hierarchy
from supertopics.core.labels import Labels
from supertopics.core.predictions import Predictions
from supertopics.core.targets import LabelTarget
from supertopics.evaluation.intervals import Units, scores_with_intervals

_N_CONFUSIONS = 10


def score_levels(
    hierarchy: Hierarchy, actual: LabelTarget, chosen: Array, units: Units
) -> dict[str, Any]:
    """`levels`, nearest first; the `errors` within and across families; the worst `confusions`."""
    levels = []
    for level, families in enumerate(hierarchy.levels, start=1):
        labels = Labels(
            families.names, families.contain(actual.outcomes), actual.labelled, actual.labels.form
        )
        said = Predictions.without_topics(len(chosen), chosen=families.contain(chosen))
        scores = scores_with_intervals(replace(actual, labels=labels).tally(said), units)
        levels.append({"level": level, "n_families": len(families.names), **scores})
    return {"levels": levels, **_mistakes(hierarchy.levels[0], actual, chosen)}


def _mistakes(families: Families, actual: LabelTarget, chosen: Array) -> dict[str, Any]:
    """A row's mistake is within the family if the families are right though the labels are not."""
    wrong = (chosen != actual.outcomes).any(axis=1)
    across = (families.contain(chosen) != families.contain(actual.outcomes)).any(axis=1)
    missed, extra = (
        sparse.csr_matrix(labels, dtype=np.int64)
        for labels in (actual.outcomes & ~chosen, chosen & ~actual.outcomes)
    )
    pairs, names = (missed.T @ extra).tocoo(), actual.classes.tolist()
    within = families.of_label[pairs.row] == families.of_label[pairs.col]
    order = np.lexsort([pairs.col, pairs.row, -pairs.data])
    worst = [
        pair for kind in (True, False) for pair in order[within[order] == kind][:_N_CONFUSIONS]
    ]
    return {
        "errors": {"within": int((wrong & ~across).sum()), "across": int(across.sum())},
        "confusions": [
            {
                "actual": names[pairs.row[pair]],
                "predicted": names[pairs.col[pair]],
                "n": int(pairs.data[pair]),
                "within": bool(within[pair]),
            }
            for pair in worst
        ],
    }
