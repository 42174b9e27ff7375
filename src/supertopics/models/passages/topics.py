"""Fitted topics, and what they make of new passages."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.predictions import NO_TOPIC
from supertopics.core.state import SavedState, State
from supertopics.models.passages.grouping import FILLER
from supertopics.models.passages.mixture import Mixture
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.sides import Sides
from supertopics.models.passages.space import SubjectSpace
from supertopics.models.passages.vectors import membership, normalise_logs, unit

# EM takes a passage to have one subject, but "good food and service" has two. Shares come from
# the posterior raised to this power, which changes no passage's likeliest theme.
_TEMPERING = 0.25
# The likeliest theme may still be the wrong one, for a subject that the corpus lacked. A passage
# is in it only if it has this part of the mean cosine of one of its components' own passages.
_REACH = 0.55
# The weight that filler keeps in its text's shares, so that a text of nothing else has some.
_FILLER_WEIGHT = 0.6


@dataclass(frozen=True)
class Placement:
    """Where some passages lie among the topics.

    Attributes
    ----------
    memberships : (passages, topics) rows sum to 1, even for filler
    weights : (passages,) each one's part in its text's shares; they sum to 1 in a text
    topic : (passages,) or `NO_TOPIC`
    probability : (passages,) of that topic, or of being filler
    typicality : (passages,) the cosine with the centre of its likeliest theme
    closeness : (passages,) the cosine with the nearest component
    """

    memberships: Array
    weights: Array
    topic: Array
    probability: Array
    typicality: Array
    closeness: Array


@dataclass(frozen=True)
class Topics:
    """
    Attributes
    ----------
    theme : (components,) the theme of each of the mixture's, or `FILLER`
    """

    space: SubjectSpace
    mixture: Mixture
    theme: Array
    sides: Sides

    def __len__(self) -> int:
        return len(self.sides.theme_of_topic)

    @property
    def n_themes(self) -> int:
        """A theme is one topic, or two sides."""
        return len(self.sides.split)

    @property
    def width(self) -> int:
        """Of the widest array that `place` makes."""
        return max(len(self), len(self.mixture), len(self.space.centre))

    def place(self, passages: EmbeddedPassages, tones: Array) -> Placement:
        """In float64, where the batch's size can't show in the rounding."""
        points = self.space.points(passages.embeddings().astype(np.float64))
        posterior = self.mixture.log_joint(points)
        normalise_logs(posterior, axis=0)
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
        return membership(self.theme, self.n_themes)

    @cached_property
    def _centres(self) -> Array:
        mixture = self.mixture
        return unit(self._members @ (mixture.centres * mixture.weights[:, None]))

    def shares(self, passages: EmbeddedPassages, placed: Placement) -> Array:
        """(texts, topics). A text without a passage gets the prior."""
        spans = passages.spans
        shares = membership(spans.row, spans.n_rows, placed.weights) @ placed.memberships
        prior, middle = self._members @ self.mixture.weights, np.array([self.sides.middle])
        shares[passages.sizes == 0] = self.sides.divide(prior[None] / prior.sum(), middle)
        return np.asarray(shares)

    def mentions(self, passages: EmbeddedPassages, placed: Placement) -> Array:
        """(texts, topics) bool."""
        found = np.zeros((passages.spans.n_rows, len(self)), bool)
        assigned = placed.topic != NO_TOPIC
        found[passages.spans.row[assigned], placed.topic[assigned]] = True
        return found

    def export_state(self) -> State:
        """Centres and spreads, and no passage's own embedding."""
        return {
            "space": self.space.export_state(),
            "mixture": self.mixture.export_state(),
            "theme": self.theme,
            "sides": self.sides.export_state(),
        }

    @classmethod
    def from_state(cls, state: SavedState) -> Self:
        """What `export_state` wrote."""
        space = SubjectSpace.from_state(state.section("space"))
        mixture = Mixture.from_state(state.section("mixture"), space.basis.shape[1])
        theme = state.array("theme", [len(mixture)], np.int64, low=FILLER)
        sides = Sides.from_state(state.section("sides"), int(theme.max()) + 1)
        if not np.isin(np.arange(len(sides.split)), theme).all():
            raise state.damaged("theme", "leaves a theme without a component")
        return cls(space, mixture, theme, sides)
