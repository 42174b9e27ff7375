"""Which themes have a higher and a lower side, and how a passage divides between the two."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from supertopics.core.arrays import Array
from supertopics.core.state import POSITIVE, Checked, Saved

# A theme is split if its tone predicts the outcome by this many standard errors...
_CLEAR = 3.0
# ...moves it by this part of what tone does in the whole corpus...
_LEAST_EFFECT = 0.3
# ...and its smaller side holds this share of its passages. Otherwise it is simply a complaint.
_SMALLER_SIDE = 0.15
# The logistic's scale, in standard deviations of tone. Sharper sides are purer, but the shares
# then lose how strongly a passage speaks.
_SOFTNESS = 0.4


@dataclass(frozen=True)
class Sides(Saved):
    """A split theme is two topics in a row, the lower side first.

    Attributes
    ----------
    middle : the tone at which the sides meet, which is the mean outcome
    scale : of the logistic function of tone that divides a passage between them
    """

    given_sizes = ("themes",)
    split: Annotated[Array, Checked("themes", dtype=bool)]
    middle: float = 0.0
    scale: Annotated[float, Checked(low=POSITIVE)] = 1.0

    @classmethod
    def of(cls, split: Array, tones: Array, middle: float) -> Self:
        """With a scale that suits these tones."""
        return cls(split, middle, _SOFTNESS * float(tones.std()) or 1.0)

    @cached_property
    def theme_of_topic(self) -> Array:
        """(topics,)"""
        return np.repeat(np.arange(len(self.split)), 1 + self.split)

    @cached_property
    def signs(self) -> Array:
        """(topics,) -1 for a lower side, 1 for a higher, and 0 for a whole theme."""
        second = np.diff(self.theme_of_topic, prepend=-1) == 0
        return np.where(self.split[self.theme_of_topic], np.where(second, 1, -1), 0)

    def divide(self, by_theme: Array, tones: Array) -> Array:
        """From (passages, themes) to (passages, topics)."""
        higher = expit((tones - self.middle) / self.scale)
        parts = np.column_stack([np.ones_like(higher), higher, 1 - higher])
        return np.asarray(by_theme[:, self.theme_of_topic] * parts[:, self.signs])

    def topics(self, themes: Array, tones: Array) -> Array:
        """The topic of each passage, from its theme and its tone."""
        first = np.searchsorted(self.theme_of_topic, themes)
        return np.asarray(first + (self.split[themes] & (tones > self.middle)))


def calls_for_sides(themes: Array, n_themes: int, rows: Array, tones: Array, y: Array) -> Array:
    """(themes,) how strongly the outcome calls for two sides; from 1 on, it does.

    `themes` (-1 for none), `rows` and the out-of-fold `tones` have an entry for each passage.
    The outcome is regressed on each theme's part of a text and on the tone within it.
    """
    known, columns = ~np.isnan(y), themes + 1
    middle, n = y[known].mean(), n_themes + 1
    sizes = np.maximum(np.bincount(columns, minlength=n), 1)
    within = tones - (np.bincount(columns, tones, n) / sizes)[columns]
    parts = 1 / np.bincount(rows)[rows]
    values = np.concatenate([parts, parts * within / (tones.std() or 1.0)])
    places = np.tile(rows, 2), np.concatenate([columns, n + columns])
    design = sparse.csr_matrix((values, places), shape=(len(y), 2 * n))[known]
    # A slight ridge, for themes that are empty or always together.
    inverse = np.linalg.inv((design.T @ design).toarray() + 1e-3 * np.eye(2 * n))
    slopes = inverse @ (design.T @ (y[known] - middle))
    residuals = y[known] - middle - design @ slopes
    variance = residuals @ residuals / max(known.sum() - 2 * n, 1)
    clearness = slopes[n:] / np.sqrt(variance * np.diag(inverse)[n:] + 1e-300) / _CLEAR
    spreads = np.sqrt(np.bincount(columns, within**2, n) / sizes)
    size = slopes[n:] * spreads / (tones.var() or 1.0) / _LEAST_EFFECT
    higher = np.bincount(columns, tones > middle, n) / sizes
    balance = np.minimum(higher, 1 - higher) / _SMALLER_SIDE
    weakest = np.minimum.reduce([clearness, size, balance])
    return np.asarray(np.where(weakest >= 1, clearness, weakest)[1:])
