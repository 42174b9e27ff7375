"""Scores of predictions.

Every score is a function of sums over rows, so leaving rows out for an interval is a subtraction.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.labels import Labels
from supertopics.evaluation.study import Predictions

Truth = Labels | Array


@dataclass(frozen=True)
class Tally:
    """
    Attributes
    ----------
    terms : (rows, terms) sparse
    scores : from sums of `terms`, (samples, terms), to each score's (samples,)
    """

    terms: Counts
    scores: Callable[[Array], dict[str, Array]]

    def overall(self) -> dict[str, float]:
        sums = np.asarray(self.terms.sum(axis=0))
        return {name: float(values[0]) for name, values in self.scores(sums).items()}


def score_predictions(truth: Truth, predictions: Predictions) -> dict[str, float]:
    """`accuracy` and `macro_f1`, `micro_f1` and `macro_f1`, or `r2` and `rmse`; the main one first.

    Unlabelled rows are left out. Macro-F1 averages over the labels that occur or are predicted.
    """
    return tally(truth, predictions).overall()


def tally(truth: Truth, predictions: Predictions) -> Tally:
    """What each labelled row adds to the scores."""
    known = is_labelled(truth)
    said = predictions.chosen if isinstance(truth, Labels) else predictions.output
    if said is None or not known.any():
        raise InputError("Scores need predictions, and at least one row with a target.")
    if isinstance(truth, Labels):
        return _tally_labels(truth.indicator[known], said[known].astype(bool), truth.multilabel)
    return _tally_numbers(truth[known], said[known])


def take_truth(truth: Truth, rows: Array) -> Truth:
    return truth.take(rows) if isinstance(truth, Labels) else truth[rows]


def take_predictions(predictions: Predictions, rows: Array) -> Predictions:
    output, chosen = predictions.output, predictions.chosen
    return Predictions(
        predictions.shares[rows],
        None if output is None else output[rows],
        None if chosen is None else chosen[rows],
    )


def is_labelled(truth: Truth) -> Array:
    return truth.labelled if isinstance(truth, Labels) else np.asarray(~np.isnan(truth))


def _tally_labels(actual: Array, chosen: Array, multilabel: bool) -> Tally:
    def scores(sums: Array) -> dict[str, Array]:
        hits, n_actual, n_chosen = np.split(sums, 3, axis=1)
        sizes = n_actual + n_chosen
        macro = _ratio(_ratio(2 * hits, sizes).sum(axis=1), (sizes > 0).sum(axis=1))
        if multilabel:
            return {"micro_f1": _ratio(2 * hits.sum(axis=1), sizes.sum(axis=1)), "macro_f1": macro}
        return {"accuracy": _ratio(hits.sum(axis=1), n_actual.sum(axis=1)), "macro_f1": macro}

    terms = sparse.csr_matrix(np.hstack([actual & chosen, actual, chosen]), dtype=np.float64)
    return Tally(terms, scores)


def _tally_numbers(actual: Array, predicted: Array) -> Tally:
    def scores(sums: Array) -> dict[str, Array]:
        n, total, squares, errors = sums.T
        spread = squares - total**2 / n
        # As in scikit-learn, a constant target scores 1 if predicted exactly and otherwise 0.
        varies = spread > 1e-12 * squares
        r2 = np.where(varies, 1 - _ratio(errors, spread), errors == 0)
        return {"r2": r2, "rmse": np.sqrt(errors / n)}

    centred = actual - np.median(actual)
    columns = [np.ones(len(actual)), centred, centred**2, (actual - predicted) ** 2]
    return Tally(sparse.csr_matrix(np.column_stack(columns)), scores)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0))
