"""A number for each text."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.notes import Note, caution
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets.base import Outliers, ScoreStatistics, Target, ratio
from supertopics.core.terminal import counted

# A scale from 0 to 10 in half points has 21 values.
_SHORT_SCALE = 21
# So many rows at the very highest or lowest value are no chance: the scale ends there.
_LEAST_PILE, _PILE_SHARE = 3, 0.005


class Numbers(Target):
    """`values` is float64."""

    task = "number"
    family = "number"
    description = "a number"
    trivial_guess = "guessing the average"
    score_names = ("r2", "rmse")

    @property
    def labelled(self) -> Array:
        return np.asarray(~np.isnan(self.values))

    @property
    def outcomes(self) -> Array:
        return self.values[:, None]

    @property
    def ranking(self) -> Array:
        return self.values

    def bounds(self) -> tuple[float, float]:
        """Both ends of a short scale, an end that values pile up on, and 0 if none is below it."""
        values, sizes = np.unique(self.values[self.labelled], return_counts=True)
        if len(values) == 0:
            return -np.inf, np.inf
        is_short = len(values) <= min(_SHORT_SCALE, sizes.sum() / _LEAST_PILE)
        is_end = is_short | (sizes >= max(_LEAST_PILE, _PILE_SHARE * sizes.sum()))
        low = values[0] if is_end[0] else 0.0 if values[0] >= 0 else -np.inf
        return float(low), float(values[-1] if is_end[-1] else np.inf)

    def winsorised(self) -> Self:
        return replace(self, values=winsorised(self.values))

    def outliers(self) -> list[Outliers]:
        return outliers(pd.DataFrame({self.name: self.values}))

    def doubts(self, has_text: Array, split: Split) -> list[Note]:
        numbers = self.values[self.labelled & has_text]
        squares = np.sort((numbers - numbers.mean()) ** 2)
        few = -(-len(numbers) // 100)
        if len(numbers) < 50 or squares[-few:].sum() <= 0.6 * squares.sum():
            return []
        note = caution(
            "heavy_tails",
            "The most extreme {few} of the target {hold} {share:.0%} of its variance: it runs from "
            "{low:g} to {high:g}, with a median of {median:g}. The fit and its scores rest on "
            "them, so intervals will be very wide. Check them, or fit the target's logarithm.",
            few=counted(few, "value"),
            hold="holds" if few == 1 else "hold",
            share=squares[-few:].sum() / squares.sum(),
            low=numbers.min(),
            high=numbers.max(),
            median=np.median(numbers),
        )
        return [note]

    def _said(self, predictions: Predictions) -> Array | None:
        return predictions.output

    def _statistics(self, rows: Array, said: Array) -> ScoreStatistics:
        def scores(sums: Array) -> dict[str, Array]:
            n, total, squares, errors = sums.T
            spread = squares - total**2 / n
            # As in scikit-learn, a constant target scores 1 if predicted exactly and otherwise 0.
            varies = spread > 1e-12 * squares
            r2 = np.where(varies, 1 - ratio(errors, spread), errors == 0)
            return {"r2": r2, "rmse": np.sqrt(errors / n)}

        actual = self.values[rows]
        centred = actual - np.median(actual)
        columns = [np.ones(len(said)), centred, centred**2, (actual - said) ** 2]
        return ScoreStatistics(sparse.csr_matrix(np.column_stack(columns)), scores)

    def decide(self, scores: Array) -> Predictions:
        return Predictions.without_topics(len(scores), output=scores)

    def trivial_scores(self, n_new: int, weights: Array | None) -> Array:
        return np.full(n_new, np.average(self.values, weights=weights))

    def sureness(self, predictions: Predictions, rows: Array) -> tuple[Array, Array]:
        """Typical texts of the topics that the labelled rows cover least teach the most."""
        shares = predictions.shares[rows]
        kinds = shares.argmax(axis=1)
        coverage = predictions.shares[self.labelled].sum(axis=0) / (shares.sum(axis=0) + 1)
        return kinds, coverage[kinds] * (2 - shares.max(axis=1))


# A value is an outlier this many widths of the central 90% beyond that range. That is 8 standard
# deviations for a normal sample, and about one value in 10,000 for an exponential one.
_WIDTHS = 2.0
_N_NAMED = 5


def is_outlier(values: Array) -> Array:
    """Which values lie far outside the others. NaN does not."""
    known = values[np.isfinite(values)]
    if len(known) == 0:
        return np.zeros(len(values), dtype=bool)
    middle = np.quantile(known, 0.5, method="lower")
    # Where most values are one number, such as a count of 0, the others say what is usual.
    if 0.5 < np.mean(known == middle) < 1:
        known = known[known != middle]
    low = min(np.quantile(known, 0.05, method="higher"), middle)
    high = max(np.quantile(known, 0.95, method="lower"), middle)
    reach = _WIDTHS * (high - low) or np.inf
    return np.asarray((values < low - reach) | (values > high + reach))


def winsorised(values: Array) -> Array:
    """The values, with each outlier counted as the nearest that is not."""
    outside = is_outlier(values)
    if not outside.any():
        return values
    return np.asarray(np.clip(values, np.nanmin(values[~outside]), np.nanmax(values[~outside])))


def outliers(columns: pd.DataFrame) -> list[Outliers]:
    """Of each numeric column that has any."""
    found = []
    for name, column in columns.select_dtypes("number").items():
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if (outside := is_outlier(values)).any():
            low, high = float(np.nanmin(values[~outside])), float(np.nanmax(values[~outside]))
            furthest = sorted(set(values[outside].tolist()), key=lambda v: -max(v - high, low - v))
            found.append(Outliers(str(name), int(outside.sum()), furthest[:_N_NAMED], low, high))
    return found
