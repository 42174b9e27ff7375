"""Labels from the passages themselves, and from the topics alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit, softmax

from supertopics.core.arrays import Array
from supertopics.core.state import SavedState, State
from supertopics.models.linear.calibration import Calibration, calibrate, to_probabilities
from supertopics.models.passages.linear import LinearScorer
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.topics import Placement
from supertopics.models.passages.vectors import CELLS_AT_ONCE

# No label is ever ruled out, or certain, on the topics' word alone.
_LEAST_CHANCE = 1e-9


@dataclass(frozen=True)
class TopicVote:
    """A label's chance is its rate in each topic, weighted by the text's shares, and calibrated.

    Attributes
    ----------
    rates : (labels, topics) the part of a topic's passages whose text has the label
    """

    rates: Array
    calibration: Calibration

    @classmethod
    def fit(cls, rates: Array, shares: Array, indicator: Array, *, multilabel: bool) -> Self:
        """From labelled texts."""
        some = slice(None, None, indicator.size // CELLS_AT_ONCE + 1)
        votes = _votes(rates, shares[some], multilabel)
        return cls(rates, calibrate(votes, indicator[some], multilabel=multilabel))

    def probabilities(self, shares: Array) -> Array:
        """(texts, labels)"""
        votes = _votes(self.rates, shares, self.calibration.multilabel)
        return self.calibration.probabilities(votes)


@dataclass(frozen=True)
class LabelResponse:
    """A text's logits are the mean of its passages'.

    Attributes
    ----------
    scorer : calibrated
    baseline : (labels,) the logits of the average training text
    """

    scorer: LinearScorer
    baseline: Array
    vote: TopicVote

    @property
    def multilabel(self) -> bool:
        """Whether each label is a yes or no of its own."""
        return self.vote.calibration.multilabel

    def parts(self, passages: EmbeddedPassages, placed: Placement, tones: Array) -> Array:
        """(passages, labels) what each adds to the baseline."""
        sizes = passages.sizes[passages.spans.row, None]
        return np.asarray((self.scorer.scores(passages) - self.baseline) / sizes)

    def output(self, scores: Array) -> Array:
        """(texts, labels) probabilities."""
        return to_probabilities(scores, self.multilabel)

    def output_from_shares(self, shares: Array) -> Array:
        """(texts, labels) what the topics alone say."""
        return self.vote.probabilities(shares)

    def contrasts(self, scores: Array, column: int | None) -> Array:
        """(texts, labels) the weights that turn logits into the log odds of one label.

        That is the label at `column`, or each text's likeliest. Under a softmax its rivals count
        against it, each by its probability among them.
        """
        columns = scores.argmax(axis=1) if column is None else np.full(len(scores), column)
        own = columns[:, None] == np.arange(scores.shape[1])
        rivals = 0.0 if self.multilabel else softmax(np.where(own, -np.inf, scores), axis=1)
        return np.asarray(own - rivals)

    def export_state(self) -> State:
        """All but the vote's rates, which the estimator saves as `label_topic_`."""
        return {
            "scorer": self.scorer.export_state(),
            "baseline": self.baseline,
            "calibration": self.vote.calibration.export_state(),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_dimensions: int, rates: Array) -> Self:
        return cls(
            LinearScorer.from_state(state.section("scorer"), n_dimensions, len(rates)),
            state.array("baseline", [len(rates)]),
            TopicVote(rates, Calibration.from_state(state.section("calibration"), 1, len(rates))),
        )


def _votes(rates: Array, shares: Array, multilabel: bool) -> Array:
    chances = np.clip(shares @ rates.T, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.asarray(logit(chances) if multilabel else np.log(chances))[None]
