"""From the mixture's components to themes: steak joins pasta, and the waiter joins the host."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from supertopics.core.arrays import Array
from supertopics.models.passages.mixture import Mixture, Sample, ScoreStatistics
from supertopics.models.passages.search import likeness, merge_costs
from supertopics.models.passages.vectors import membership, unit

FILLER = -1
# Components that are praised and blamed in the same terms are more alike, by up to this much.
_EFFECT_WEIGHT = 0.3
# From this likeness on, two components have one subject. A codebook's theme takes in nothing
# less alike, however few themes are asked for.
SAME_SUBJECT = 0.35
# Joining a codebook's theme is cheaper, so that no discovered topic repeats its subject.
_CODEBOOK_DISCOUNT = 0.5
# A component is filler if its centre has this cosine with that of the wordless passages.
_LIKE_FILLER = 0.5
# Small groups join a little sooner than large ones, or seeds would differ on which stay alone.
# Under labels size counts for more, or each label would be one theme beside a few stray ones.
_SIZE_POWER, _SIZE_POWER_BY_LABEL = 0.2, 0.4


@dataclass(frozen=True)
class Grouping:
    """
    Attributes
    ----------
    theme : (components,) or `FILLER`. The codebook's come first, and the rest from the largest
    next_likeness : of the two groups that would be joined next
    """

    theme: Array
    next_likeness: float

    def __len__(self) -> int:
        return int(self.theme.max()) + 1

    def of_passages(self, nearest: Array) -> Array:
        """Each passage's theme, from its component."""
        return np.where(nearest < 0, FILLER, self.theme[nearest])


@dataclass(frozen=True)
class Tree:
    """The average-linkage tree over a mixture's components.

    Attributes
    ----------
    nearest : (passages,) each one's component, or -1
    alike : (components, components) -inf for a pair that may never be in one theme
    is_filler : (components,) bool
    """

    nearest: Array
    alike: Array
    sizes: Array
    is_filler: Array
    n_codes: int
    size_power: float

    @classmethod
    def of(cls, sample: Sample, tally: ScoreStatistics, tones: Array | None, n_topics: int) -> Self:
        """Components are alike in their subject, and in how the outcome goes with each."""
        mixture = Mixture.estimate(tally, sample.anchors)
        nearest, n_codes = mixture.nearest(sample.points), len(sample.anchors) - len(sample.filler)
        by_label = tones is None and sample.labels is not None
        alike = likeness(tally, by_label=by_label)
        # A description may speak of more than the passages that it claimed at once.
        described = unit(sample.anchors[:n_codes]) @ mixture.centres.T
        alike[:n_codes] = np.maximum(alike[:n_codes], described)
        alike = np.maximum(alike, alike.T).astype(np.float64)
        if tones is not None:
            slopes = _tone_directions(sample.points, tones, nearest, len(tally))
            alike += _EFFECT_WEIGHT * slopes @ slopes.T
        alike[:n_codes, :n_codes] = -np.inf
        unsupported = np.flatnonzero(~np.isin(np.arange(n_codes), sample.pinned))
        alike[unsupported] = alike[:, unsupported] = -np.inf
        is_filler = _filler(sample, mixture, n_topics)
        power = _SIZE_POWER_BY_LABEL if by_label else _SIZE_POWER
        return cls(nearest, alike, tally.sizes + 1.0, is_filler, n_codes, power)

    def groupings(self) -> Iterator[Grouping]:
        """Ever fewer themes, down to those of the codebook."""
        group = np.where(self.is_filler, FILLER, np.arange(len(self.sizes)))
        for kept, joined, closest in self._joins():
            yield Grouping(self._numbered(group), closest)
            group[group == joined] = kept
        yield Grouping(self._numbered(group), -np.inf)
        if self.n_codes:
            yield Grouping(np.where(group < self.n_codes, group, FILLER), -np.inf)

    def _joins(self) -> Iterator[tuple[int, int, float]]:
        alike, sizes, n_codes = self.alike.copy(), self.sizes.copy(), self.n_codes
        np.fill_diagonal(alike, -np.inf)
        alike[self.is_filler] = alike[:, self.is_filler] = -np.inf
        while True:
            allowed = np.triu(np.ones(alike.shape, bool), 1) & np.isfinite(alike)
            allowed[:n_codes] &= alike[:n_codes] >= SAME_SUBJECT
            if not allowed.any():
                return
            costs = np.where(allowed, merge_costs(alike, sizes, self.size_power), np.inf)
            costs[:n_codes] *= _CODEBOOK_DISCOUNT
            kept, joined = pair = list(divmod(int(costs.argmin()), len(alike)))
            yield kept, joined, float(alike[kept, joined])
            average = np.average(alike[pair], axis=0, weights=sizes[pair])
            # What fits a description does so still, whatever else its theme has taken in.
            least = alike[kept] if kept < n_codes else -np.inf
            alike[kept] = alike[:, kept] = np.maximum(average, least)
            alike[joined] = alike[:, joined] = -np.inf
            sizes[kept] += sizes[joined]

    def _numbered(self, group: Array) -> Array:
        found, totals = np.unique(group[group >= self.n_codes]), np.bincount(group + 1, self.sizes)
        by_size = found[np.argsort(-totals[found + 1], kind="stable")]
        numbers = np.full(len(group) + 1, FILLER)
        numbers[np.concatenate([np.arange(self.n_codes), by_size])] = np.arange(
            self.n_codes + len(found)
        )
        return np.asarray(numbers[group])


def _filler(sample: Sample, mixture: Mixture, n_topics: int) -> Array:
    """(components,) bool: the wordless one, and those like it that the topics can spare."""
    n_pinned, is_filler = len(sample.anchors), np.isin(np.arange(len(mixture)), sample.filler)
    cosines = (mixture.centres[is_filler] @ mixture.centres[n_pinned:].T).max(axis=0, initial=0)
    spare = np.argsort(-cosines, kind="stable")[: len(cosines) - n_topics]
    is_filler[n_pinned + spare] = cosines[spare] >= _LIKE_FILLER
    return is_filler


def _tone_directions(points: Array, tones: Array, nearest: Array, n_components: int) -> Array:
    """(components, directions) where each one's passages move as their tone rises."""
    means = np.bincount(nearest + 1, tones) / np.maximum(np.bincount(nearest + 1), 1)
    within = (tones - means[nearest + 1]).astype(np.float32)
    return unit(membership(nearest, n_components, within) @ points)
