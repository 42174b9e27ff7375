"""Fitted topics, and what they make of new passages."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.passages import NO_TOPIC
from supertopics.core.state import SavedState, State
from supertopics.models.passages.mixture import Mixture
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.sides import Sides
from supertopics.models.passages.space import SubjectSpace
from supertopics.models.passages.vectors import membership, normalise_logs

# EM takes a passage to have one subject, but "good food and service" has two. Shares come from
# the posterior raised to this power, which changes no passage's likeliest theme.
_TEMPERING = 0.4
# The weight that filler keeps in its text's shares, so that a text of nothing else has some.
_FILLER_WEIGHT = 0.25


@dataclass(frozen=True)
class Placement:
    """Where some passages lie among the topics.

    Attributes
    ----------
    memberships : (passages, topics) rows sum to 1, even for filler
    weights : (passages,) each one's part in its text's shares; they sum to 1 in a text
    topic : (passages,) or `NO_TOPIC`
    probability : (passages,) of that topic, or of being filler
    closeness : (passages,) the cosine with the centre of the likeliest theme
    """

    memberships: Array
    weights: Array
    topic: Array
    probability: Array
    closeness: Array


@dataclass(frozen=True)
class Topics:
    """
    Attributes
    ----------
    mixture : its components are the themes and, after them, any that is filler
    """

    space: SubjectSpace
    mixture: Mixture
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
        return max(len(self), len(self.space.centre))

    def place(self, passages: EmbeddedPassages, tones: Array) -> Placement:
        """In float64, where the batch's size can't show in the rounding."""
        points = self.space.points(passages.embeddings().astype(np.float64))
        posterior = self.mixture.log_joint(points)
        tempered = _TEMPERING * posterior[: self.n_themes]
        theme, each = tempered.argmax(axis=0), np.arange(len(passages))
        normalise_logs(tempered, axis=0)
        normalise_logs(posterior, axis=0)
        filler = posterior[self.n_themes :].sum(axis=0)
        topic = self.sides.topics(theme, tones)
        chance = self.sides.divide(posterior[: self.n_themes].T, tones)[each, topic]
        weights, rows = 1 - (1 - _FILLER_WEIGHT) * filler, passages.spans.row
        is_filler = filler > 0.5
        return Placement(
            self.sides.divide(tempered.T, tones),
            weights / np.bincount(rows, weights)[rows],
            np.where(is_filler, NO_TOPIC, topic),
            np.where(is_filler, filler, chance).clip(0, 1),
            np.einsum("pd,pd->p", points, self.mixture.centres[theme]),
        )

    def shares(self, passages: EmbeddedPassages, placed: Placement) -> Array:
        """(texts, topics). A text without a passage gets the prior."""
        spans = passages.spans
        shares = membership(spans.row, spans.n_rows, placed.weights) @ placed.memberships
        weights = self.mixture.weights[None, : self.n_themes]
        middle = np.array([self.sides.middle])
        shares[passages.sizes == 0] = self.sides.divide(weights / weights.sum(), middle)
        return np.asarray(shares)

    def mentions(self, passages: EmbeddedPassages, placed: Placement) -> Array:
        """(texts, topics) bool."""
        found = np.zeros((passages.spans.n_rows, len(self)), bool)
        assigned = placed.topic != NO_TOPIC
        found[passages.spans.row[assigned], placed.topic[assigned]] = True
        return found

    def export_state(self) -> State:
        """Centres and spreads, and no passage's own embedding."""
        parts = {name: part.export_state() for name, part in vars(self).items()}
        return parts | {"n_themes": self.n_themes}

    @classmethod
    def from_state(cls, state: SavedState) -> Self:
        """What `export_state` wrote."""
        space, n_themes = (
            SubjectSpace.from_state(state.section("space")),
            state.value("n_themes", int),
        )
        mixture = Mixture.from_state(state.section("mixture"), space.basis.shape[1])
        if not 0 < n_themes <= len(mixture):
            raise state.damaged("n_themes", "is out of range")
        return cls(space, mixture, Sides.from_state(state.section("sides"), n_themes))
