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
from supertopics.core.targets import wild
from supertopics.core.targets.base import Target
from supertopics.core.targets.opinion import Opinion, chance_of_error
from supertopics.core.targets.tally import Tally, ratio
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

    def capped(self) -> Self:
        return replace(self, values=wild.capped(self.values))

    def wild_values(self) -> list[dict[str, Any]]:
        return wild.wild_values(pd.DataFrame({self.name: self.values}))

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

    def _tally(self, rows: Array, said: Array) -> Tally:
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
        return Tally(sparse.csr_matrix(np.column_stack(columns)), scores)

    def decide(self, scores: Array) -> Predictions:
        return Predictions.without_topics(len(scores), output=scores)

    def trivial_scores(self, n_new: int) -> Array:
        return np.full(n_new, self.values.mean())

    def linear_scores(self, features: Counts, new: Counts, penalty: float, seed: int) -> Array:
        ridge = sklearn.linear_model.Ridge(alpha=penalty, solver="lsqr").fit(features, self.values)
        return np.asarray(ridge.predict(new))

    def second_opinion(self, sources: Array) -> Opinion:
        """Errors are taken to be normal, and so are the values themselves."""
        values, scores = self.capped().values, sources[:, :, 0].T.astype(float)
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
