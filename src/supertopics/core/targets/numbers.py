"""A number for each text."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy
import sklearn
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets.base import Opinion, ScoreStatistics, Target, chance_of_error, ratio
from supertopics.core.terminal import counted

# A scale from 0 to 10 in half points has 21 values.
_SHORT_SCALE = 21
# So many rows at the very highest or lowest value are no chance: the scale ends there.
_LEAST_PILE, _PILE_SHARE = 3, 0.005
# A number within this many typical errors of its prediction doesn't look wrong.
_LEAST_ERROR = 2


class Numbers(Target):
    """`values` is float64."""

    task = "number"
    family = "number"
    description = "a number"
    trivial_guess = "guessing the average"
    score_names = ("r2", "rmse")
    penalties = (1.0, 0.3, 3.0, 0.1, 10.0, 0.02, 100.0)

    @property
    def labelled(self) -> Array:
        return np.asarray(~np.isnan(self.values))

    @property
    def outcomes(self) -> Array:
        return self.values[:, None]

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

    def outliers(self) -> list[dict[str, Any]]:
        return outliers(pd.DataFrame({self.name: self.values}))

    def doubts(self, has_text: Array, split: Split) -> list[str]:
        numbers = self.values[self.labelled & has_text]
        squares = np.sort((numbers - numbers.mean()) ** 2)
        few = -(-len(numbers) // 100)
        if len(numbers) < 50 or squares[-few:].sum() <= 0.6 * squares.sum():
            return []
        return [
            f"The most extreme {counted(few, 'value')} of the target "
            f"{'holds' if few == 1 else 'hold'} {squares[-few:].sum() / squares.sum():.0%} of its "
            f"variance: it runs from {numbers.min():g} to {numbers.max():g}, with a median of "
            f"{np.median(numbers):g}. The fit and its scores rest on them, so intervals will be "
            "very wide. Check them, or fit the target's logarithm."
        ]

    def _said(self, predictions: Predictions) -> Array | None:
        return predictions.output

    def _tally(self, rows: Array, said: Array) -> ScoreStatistics:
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

    def trivial_scores(self, n_new: int) -> Array:
        return np.full(n_new, self.values.mean())

    def linear_scores(self, features: Counts, new: Counts, penalty: float, seed: int) -> Array:
        ridge = sklearn.linear_model.Ridge(alpha=penalty, solver="lsqr").fit(features, self.values)
        return np.asarray(ridge.predict(new))

    def second_opinion(self, sources: Array) -> Opinion:
        """Errors are taken to be normal, and so are the values themselves."""
        values, scores = self.winsorised().values, sources[:, :, 0].T.astype(float)
        line = sklearn.linear_model.LinearRegression(positive=True).fit(scores, values)
        said = line.predict(scores).clip(*self.bounds())
        errors = values - said
        if not errors.any():
            return Opinion(said, np.zeros(len(values)))
        doubt = chance_of_error(
            scipy.stats.norm.logpdf(values, values.mean(), values.std() or 1.0),
            scipy.stats.norm.logpdf(errors, scale=np.sqrt(np.mean(errors**2))),
        )
        doubt[errors**2 < _LEAST_ERROR**2 * np.mean(errors**2)] = 0
        return Opinion(said, np.where(values == self.values, doubt, 1.0))

    def control_sources(self, design: Counts, new: Counts, from_text: Array) -> Array:
        ridge = sklearn.linear_model.Ridge(solver="lsqr", tol=1e-8).fit(design, self.values)
        return np.stack([ridge.predict(new), from_text])

    def join(self, sources: Array, new: Array) -> Array:
        return np.asarray(
            sklearn.linear_model.LinearRegression().fit(sources.T, self.values).predict(new.T)
        )

    def sureness(self, predictions: Predictions, rows: Array) -> tuple[Array, Array]:
        """Typical texts of the topics that the labelled rows cover least teach the most."""
        shares = predictions.shares[rows]
        kinds = shares.argmax(axis=1)
        coverage = predictions.shares[self.labelled].sum(axis=0) / (shares.sum(axis=0) + 1)
        return kinds, coverage[kinds] * (2 - shares.max(axis=1))


# A value is wild this many widths of the central 90% beyond that range. That is 8 standard
# deviations for a normal sample, and about one value in 10,000 for an exponential one.
_WIDTHS = 2.0
_N_NAMED = 5


def is_outlier(values: Array) -> Array:
    """Which values lie far outside the others. NaN is not wild."""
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
    """The values, with each wild one counted as the nearest that is not (winsorising)."""
    wild = is_outlier(values)
    if not wild.any():
        return values
    return np.asarray(np.clip(values, np.nanmin(values[~wild]), np.nanmax(values[~wild])))


def outliers(columns: pd.DataFrame) -> list[dict[str, Any]]:
    """For each numeric column that has any: `column`, `n`, the wildest `values`, `low`, `high`."""
    found = []
    for name, column in columns.select_dtypes("number").items():
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if (wild := is_outlier(values)).any():
            low, high = np.nanmin(values[~wild]), np.nanmax(values[~wild])
            wildest = sorted(set(values[wild].tolist()), key=lambda v: -max(v - high, low - v))
            found.append(
                {
                    "column": str(name),
                    "n": int(wild.sum()),
                    "values": wildest[:_N_NAMED],
                    "low": float(low),
                    "high": float(high),
                }
            )
    return found


def outlier_note(found: dict[str, Any]) -> str:
    """One entry of `outliers` as a sentence."""
    n, named = found["n"], ", ".join(f"{value:.10g}" for value in found["values"])
    return (
        f"{found['column']!r} has {'a value' if n == 1 else f'{n:,} values'} far from the rest "
        f"({named}{', ...' if n > len(found['values']) else ''}); the others run from "
        f"{found['low']:.10g} to {found['high']:.10g}. So that no single row decides a finding, "
        f"effects, drivers and the gain over the controls count {'it' if n == 1 else 'them'} as "
        "the nearer end of that range."
    )
