"""A number as a response on the mixture, as in sLDA, corrected by the passages' own tones."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import sklearn

from supertopics.core.arrays import Array
from supertopics.core.state import Checked, Saved
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.topics import Placement

# Draws the coefficient of a topic to the mean as would a third of a text that lay wholly in it.
_PENALTY = 0.3
# Beside the tones the topics have little left to explain, so their weights are held tighter.
_PENALTY_BESIDE_TONE = 5.0


@dataclass(frozen=True)
class NumberResponse(Saved):
    """
    Attributes
    ----------
    baseline : (1,) the mean outcome
    coefficients : (topics,) the outcome of a text that lies wholly in one topic
    on_topics, on_tone : the weights of the two together; a text of average shares and `mean_tone`
        gets the baseline
    """

    given_sizes = ("topics",)
    baseline: Annotated[Array, Checked(1)]
    coefficients: Annotated[Array, Checked("topics")]
    on_topics: Annotated[Array, Checked("topics")]
    on_tone: float
    mean_tone: float

    @classmethod
    def fit(cls, shares: Array, tones: Array, y: Array) -> Self:
        """From labelled texts' shares and mean tones, both out of fold."""
        alone = sklearn.linear_model.Ridge(_PENALTY).fit(shares, y)
        # The tone is scaled up, which all but frees it from the penalty.
        scale = 10 / (y.std() or 1.0)
        both = sklearn.linear_model.Ridge(_PENALTY_BESIDE_TONE).fit(
            np.column_stack([shares, tones * scale]), y
        )
        on_topics, on_tone = both.coef_[:-1], both.coef_[-1] * scale
        if on_tone < 0:  # Out-of-fold tones run against an outcome that they can't predict.
            on_topics, on_tone = (
                sklearn.linear_model.Ridge(_PENALTY_BESIDE_TONE).fit(shares, y).coef_,
                0.0,
            )
        return cls(
            np.array([y.mean()]),
            alone.coef_ + alone.intercept_,
            on_topics - shares.mean(axis=0) @ on_topics,
            float(on_tone),
            float(tones.mean()),
        )

    def parts(self, passages: EmbeddedPassages, placed: Placement, tones: Array) -> Array:
        """(passages, 1) what each adds to the baseline."""
        from_tone = self.on_tone * (tones - self.mean_tone) / passages.sizes[passages.spans.row]
        from_topics = placed.weights * (placed.memberships @ self.on_topics)
        return np.asarray(from_tone + from_topics)[:, None]

    def output(self, scores: Array) -> Array:
        """(texts,) the numbers."""
        return scores[:, 0]

    def output_from_shares(self, shares: Array) -> Array:
        """(texts,) what the topics alone say."""
        return np.asarray(shares @ self.coefficients)

    def contrasts(self, scores: Array, column: int | None) -> Array:
        """A number is explained as it is."""
        return np.ones_like(scores)
