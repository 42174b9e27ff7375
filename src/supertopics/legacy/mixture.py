"""The topics of passage models of format 2, as far as it takes to score texts as they did.

They were a mixture of von Mises-Fisher distributions over passages. Its components belonged to
themes or were filler, and a theme could have two sides, by the tone that a rating had taught.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.special import expit

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import SOFTMAX
from supertopics.core.predictions import NO_TOPIC
from supertopics.core.state import POSITIVE, Checked, Saved, SavedState
from supertopics.models.passages.coded import Placement
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.vectors import membership, unit

FILLER = -1
_FREEDOM, _BACKGROUND, _ON_THE_SUBJECT = 48, 0.5, 0.35
_TEMPERING, _REACH, _FILLER_WEIGHT = 0.25, 0.55, 0.6


@dataclass(frozen=True)
class SubjectSpace(Saved):
    centre: Annotated[Array, Checked("dimensions", dtype=np.float32)]
    metric: Annotated[Array, Checked("dimensions", "dimensions", dtype=np.float32)]
    basis: Annotated[Array, Checked("dimensions", "directions", dtype=np.float32)]

    @property
    def n_directions(self) -> int:
        return int(self.basis.shape[1])

    def points(self, embeddings: Array) -> Array:
        """(passages, directions), in the precision of `embeddings`."""
        return np.asarray(unit((embeddings - self.centre) @ self.metric) @ self.basis)


@dataclass(frozen=True)
class Mixture(Saved):
    """`tightness` is each component's mean resultant length."""

    given_sizes = ("directions",)
    centres: Annotated[Array, Checked("components", "directions", low=-1.001, high=1.001)]
    tightness: Annotated[Array, Checked("components", low=0, high=0.999)]
    weights: Annotated[Array, Checked("components", low=1e-300, high=1)]

    def log_joint(self, points: Array) -> Array:
        """(components + 1, passages), with the uniform background last."""
        spread = 1 - self.tightness**2
        concentrations = _FREEDOM * self.tightness / spread
        offsets = -_FREEDOM / 2 * np.log(spread) - concentrations * self.tightness
        logs = points @ (self.centres.T * concentrations) + offsets + np.log(self.weights)
        at_the_edge = np.median(offsets + concentrations * _ON_THE_SUBJECT)
        background = np.log(_BACKGROUND / len(self.weights)) + min(at_the_edge, 0)
        return np.vstack([logs.T, np.full(len(points), background)])


@dataclass(frozen=True)
class Sides(Saved):
    """A split theme is two topics in a row, the lower side first. They meet at `middle`."""

    split: Annotated[Array, Checked("themes", dtype=bool)]
    middle: float = 0.0
    scale: Annotated[float, Checked(low=POSITIVE)] = 1.0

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


@dataclass(frozen=True)
class MixtureTopics(Saved):
    """`theme` has that of each of the mixture's components, or `FILLER`."""

    space: SubjectSpace
    mixture: Annotated[Mixture, Checked("space.n_directions")]
    theme: Annotated[Array, Checked("components", dtype=np.int64, low=FILLER)]
    sides: Sides

    def __len__(self) -> int:
        return len(self.sides.theme_of_topic)

    @property
    def signs(self) -> Array:
        return self.sides.signs

    @property
    def theme_of_topic(self) -> Array:
        return self.sides.theme_of_topic

    @property
    def prior(self) -> Array:
        weights, middle = self._members @ self.mixture.weights, np.array([self.sides.middle])
        return self.sides.divide(weights[None] / weights.sum(), middle)[0]  # type: ignore[no-any-return]

    def place(self, passages: EmbeddedPassages, tones: Array) -> Placement:
        """In float64, where the batch's size can't show in the rounding."""
        points = self.space.points(passages.embeddings().astype(np.float64))
        posterior = self.mixture.log_joint(points)
        SOFTMAX.normalise(posterior.T)
        by_theme = (self._members @ posterior[:-1]).T
        filler = 1 - by_theme.sum(axis=1).clip(max=1)
        theme, each = by_theme.argmax(axis=1), np.arange(len(passages))
        cosines = points @ self.mixture.centres.T
        reached = (cosines >= _REACH * self.mixture.tightness) & (self.theme == theme[:, None])
        filler[~reached.any(axis=1)] = 1
        topic, is_filler = self.sides.topics(theme, tones), filler > 0.5
        chance = self.sides.divide(by_theme, tones)[each, topic]
        tempered = by_theme**_TEMPERING
        weights, rows = 1 - (1 - _FILLER_WEIGHT) * filler, passages.spans.row
        return Placement(
            self.sides.divide(tempered / tempered.sum(axis=1, keepdims=True), tones),
            weights / np.bincount(rows, weights)[rows],
            np.where(is_filler, NO_TOPIC, topic),
            np.where(is_filler, filler, chance).clip(0, 1),
            np.einsum("pd,pd->p", points, self._centres[theme]),
            cosines.max(axis=1),
        )

    @cached_property
    def _members(self) -> Counts:
        return membership(self.theme, len(self.sides.split))

    @cached_property
    def _centres(self) -> Array:
        mixture = self.mixture
        return unit(self._members @ (mixture.centres * mixture.weights[:, None]))

    def check_state(self, state: SavedState) -> None:
        themes = set(self.theme.tolist()) - {FILLER}
        if len(self.theme) != len(self.mixture.weights) or themes != {
            *range(len(self.sides.split))
        }:
            raise state.damaged("theme", "doesn't match the components and the themes")
