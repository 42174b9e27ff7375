"""Control columns as numbers, and what the text predicts beyond them."""

from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.splits import training_folds
from supertopics.core.targets import Target
from supertopics.core.targets.numbers import winsorised
from supertopics.evaluation.stats.intervals import Clusters, difference, scores_with_intervals

# Each value of a category takes a term, and the regressions are dense.
MAX_LEVELS = 200


def design_matrix(controls: pd.DataFrame, reference: Array) -> Counts:
    """Sparse (rows, terms), with scales and categories taken from the `reference` rows.

    A wild number is capped, and a gap becomes the mean, with a flag of its own. A gap in a
    category is a category, and those beyond the commonest `MAX_LEVELS` are pooled.
    """
    blocks = []
    for _, column in controls.items():
        if pd.api.types.is_numeric_dtype(column):
            values = winsorised(column.to_numpy(dtype=float, na_value=np.nan))
            imputer = sklearn.impute.SimpleImputer(add_indicator=True, keep_empty_features=True)
            encoder = sklearn.pipeline.make_pipeline(
                imputer, sklearn.preprocessing.StandardScaler()
            )
        else:
            values = pd.factorize(column, use_na_sentinel=False)[0]
            encoder = sklearn.preprocessing.OneHotEncoder(
                max_categories=MAX_LEVELS + 1, handle_unknown="ignore"
            )
        encoder.fit(values[reference, None])
        blocks.append(sparse.csr_matrix(encoder.transform(values[:, None])))
    return sparse.hstack(blocks, format="csr")


def pooled_controls(controls: pd.DataFrame, rows: Array) -> list[str]:
    """The categorical columns that have more values in these rows than get a term each."""
    return [
        str(name)
        for name, column in controls[rows].items()
        if not pd.api.types.is_numeric_dtype(column) and column.nunique(dropna=False) > MAX_LEVELS
    ]


def text_beyond_controls(
    controls: pd.DataFrame,
    target: Target,
    output: Array,
    *,
    trains: Array,
    held_out: Array,
    units: Clusters,
    seed: int = 0,
) -> dict[str, Any] | None:
    """Held-out scores of the controls alone and with the text, and the gain; None if too few rows.

    The controls' model is fitted on the `trains` rows. The weights that join it to the text's
    `output` can't be, since there the text model has seen the answers and would get too much
    weight. They are cross-fitted within the held-out rows, and the controls alone are refitted
    in the same way, so that neither side gains from that step.
    """
    groups = units.codes if units.count > 1 else None
    folds = training_folds(len(units.codes), 10, groups=groups, seed=seed)
    if len(units.codes) < 10 or len(folds) < 2:
        return None
    design = design_matrix(controls, trains)
    sources = target.take(trains).control_sources(
        design[trains], design[held_out], output[held_out]
    )
    actual, tallies = target.take(held_out), []
    for used in (sources[:-1], sources):
        scores = np.zeros(sources.shape[1:])
        for fit, new in folds:
            scores[new] = actual.take(fit).join(used[:, fit], used[:, new])
        tallies.append(actual.tally(actual.decide(scores)))
    alone, with_text = tallies
    return {
        "columns": [str(name) for name in controls.columns],
        "controls_alone": scores_with_intervals(alone, units),
        "with_text": scores_with_intervals(with_text, units),
        "gain": difference(with_text, alone, units),
    }
