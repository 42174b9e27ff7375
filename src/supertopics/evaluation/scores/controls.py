"""Control columns as numbers, and what the text predicts beyond them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.notes import Note, notice
from supertopics.core.splits import training_folds
from supertopics.core.targets import Target
from supertopics.core.targets.numbers import winsorised
from supertopics.evaluation.scores.linear import linear_models
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.intervals import Lead, Scores

# Each value of a category takes a term, and the regressions are dense.
MAX_LEVELS = 200


@dataclass(frozen=True)
class BeyondControls:
    """Held-out scores of the controls alone and with the text, and what the text gains."""

    columns: list[str]
    controls_alone: Scores
    with_text: Scores
    gain: Lead


def design_matrix(controls: pd.DataFrame, reference: Array) -> Counts:
    """Sparse (rows, terms), with scales and categories taken from the `reference` rows.

    A number is winsorised, and a gap becomes the mean, with a flag of its own. A gap in a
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


def pooling_notes(controls: pd.DataFrame, rows: Array) -> list[Note]:
    """On the categorical columns that have more values in these rows than get a term each."""
    wording = (
        f"The control {{column!r}} has more than {MAX_LEVELS} values. The rarer ones were pooled, "
        "so it is only partly held equal."
    )
    return [
        notice("pooled_control", wording, column=str(name))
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
    clusters: Clusters,
    seed: int = 0,
) -> BeyondControls | None:
    """None if too few rows were held out.

    The controls' model is fitted on the `trains` rows. The weights that join it to the text's
    `output` can't be, since there the text model has seen the answers and would get too much
    weight. They are cross-fitted within the held-out rows, and the controls alone are refitted
    in the same way, so that neither side gains from that step.
    """
    groups = clusters.codes if clusters.count > 1 else None
    folds = training_folds(len(clusters.codes), 10, groups=groups, seed=seed)
    if len(clusters.codes) < 10 or len(folds) < 2:
        return None
    design = design_matrix(controls, trains)
    sources = linear_models(target.take(trains)).control_sources(
        design[trains], design[held_out], output[held_out]
    )
    actual, statistics = target.take(held_out), []
    for used in (sources[:-1], sources):
        scores = np.zeros(sources.shape[1:])
        for fit, new in folds:
            scores[new] = linear_models(actual.take(fit)).join(used[:, fit], used[:, new])
        statistics.append(actual.statistics(actual.decide(scores)))
    alone, with_text = statistics
    return BeyondControls(
        [str(name) for name in controls.columns],
        Scores.of(alone, clusters),
        Scores.of(with_text, clusters),
        Lead.of(with_text, alone, clusters),
    )
