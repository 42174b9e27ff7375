"""Control columns as numbers, and what the text predicts beyond them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import Labels
from supertopics.core.splits import training_folds
from supertopics.evaluation.baselines import from_scores
from supertopics.evaluation.intervals import Units, difference, one_hot, scores_with_intervals
from supertopics.evaluation.scores import Truth, take_truth, tally

MAX_LEVELS = 200
_SUREST = 1e-4


def design_matrix(controls: pd.DataFrame, reference: Array) -> Counts:
    """Sparse (rows, terms), with scales and categories taken from the `reference` rows.

    A gap in a number becomes the mean, with a flag of its own. A gap in a category is a category,
    and those beyond the commonest `MAX_LEVELS` are pooled.
    """
    blocks = []
    for _, column in controls.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(dtype=float, na_value=np.nan)
            known = np.isfinite(values)
            seen = values[reference & known]
            scaled = (values - seen.mean()) / (seen.std() or 1.0) if len(seen) else 0.0
            blocks.append(sparse.csr_matrix(np.column_stack([np.where(known, scaled, 0), ~known])))
        else:
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            sizes = np.bincount(codes[reference])
            levels = np.argsort(-sizes, kind="stable")[: min(MAX_LEVELS, np.count_nonzero(sizes))]
            blocks.append(one_hot(codes)[:, levels])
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
    truth: Truth,
    output: Array,
    *,
    trains: Array,
    held_out: Array,
    units: Units,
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
    from_controls = _predict(design[trains], take_truth(truth, trains), design[held_out])
    sources = np.stack([from_controls, output[held_out]])
    if isinstance(truth, Labels):
        # These stand in for an intercept per label. Cross-fitted, those would lean against the
        # very labels that were left out, and put weak controls below chance.
        rates = np.broadcast_to(truth.indicator[trains].mean(axis=0), from_controls.shape)
        sources = np.insert(sources, 1, rates, axis=0)
        sources = (logit if truth.multilabel else np.log)(sources.clip(_SUREST, 1 - _SUREST))
    actual = take_truth(truth, held_out)
    tallies = []
    for used in (sources[:-1], sources):
        scores = np.zeros(sources.shape[1:])
        for fit, new in folds:
            scores[new] = _join(used[:, fit], take_truth(actual, fit), used[:, new])
        tallies.append(tally(actual, from_scores(actual, scores)))
    alone, with_text = tallies
    return {
        "columns": [str(name) for name in controls.columns],
        "controls_alone": scores_with_intervals(alone, units),
        "with_text": scores_with_intervals(with_text, units),
        "gain": difference(with_text, alone, units),
    }


def _predict(design: Counts, truth: Truth, new: Counts) -> Array:
    """Numbers, or probabilities by label, from the controls alone."""
    if not isinstance(truth, Labels):
        return np.asarray(Ridge(solver="lsqr", tol=1e-8).fit(design, truth).predict(new))

    def fitted(target: Array) -> Array:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            return np.asarray(
                LogisticRegression(max_iter=200).fit(design, target).predict_proba(new)
            )

    rates = truth.indicator.mean(axis=0)
    probabilities = np.tile(rates, (new.shape[0], 1))
    contested = np.flatnonzero((rates > 0) & (rates < 1))
    if truth.multilabel:
        for label in contested:
            probabilities[:, label] = fitted(truth.indicator[:, label])[:, 1]
    elif len(contested):
        probabilities[:, contested] = fitted(truth.indicator.argmax(axis=1))
    return probabilities


def _join(sources: Array, truth: Truth, new: Array) -> Array:
    """Weigh the (sources, rows[, labels]) predictions to fit `truth`, and apply that to `new`."""
    if not isinstance(truth, Labels):
        return np.asarray(LinearRegression().fit(sources.T, truth).predict(new.T))
    n_sources, n_rows, _ = sources.shape
    actual, multilabel = truth.indicator, truth.multilabel

    def logits(parameters: Array, scores: Array) -> Array:
        return np.asarray(np.tensordot(parameters[:n_sources], scores, 1) + parameters[n_sources:])

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        joined = logits(parameters, sources)
        if multilabel:
            loss, said = -log_expit(np.where(actual, joined, -joined)).sum(), expit(joined)
        else:
            loss, said = -log_softmax(joined, axis=1)[actual].sum(), softmax(joined, axis=1)
        gradient = np.append(np.tensordot(sources, said - actual, 2), (said - actual).sum())
        # A unit normal prior around the controls' own prediction steadies a small sample.
        pull = parameters - start
        return (loss + pull @ pull / 2) / n_rows, (gradient + pull) / n_rows

    start = np.eye(1, n_sources + 1)[0]
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 40})
    return logits(best.x, new) - (_best_cut(logits(best.x, sources), actual) if multilabel else 0)


def _best_cut(logits: Array, actual: Array) -> float:
    """The cut-off with the best micro-F1. At one half, weak controls would choose no label."""
    cuts = logit(np.linspace(0.5, 0.05, 10))
    merits = [
        (actual & (logits > cut)).sum() / (actual.sum() + (logits > cut).sum() + 1) for cut in cuts
    ]
    return float(cuts[np.argmax(merits)])
