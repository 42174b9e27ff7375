"""A number as a response on the topics' shares, as in sLDA, and on each passage's own tone.

A passage's tone is the outcome that it would predict if it were the whole text.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import sklearn

from supertopics.core.arrays import Array
from supertopics.core.splits import Fold
from supertopics.core.state import Checked, Saved
from supertopics.models.linear.ridge import choose_ridge_penalty, solve_ridges
from supertopics.models.passages.coded import Placement
from supertopics.models.passages.linear import LinearScorer, TextFeatures
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.vectors import blocks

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


# From outcomes that the texts all but decide to those that they hardly bear on.
_PENALTIES = np.array([0.5, 1.5, 5.0, 20.0, 100.0])
# Enough rows to tell the penalties apart; on more, only one fold is used to choose.
_ROWS_FOR_ALL_FOLDS = 20_000
# In validation on reviews, terms served best when given as much room as the embedding.
_TERM_LENGTH = 1.0


@dataclass(frozen=True)
class Tone:
    """
    Attributes
    ----------
    scorer : fitted to all the labelled texts, for new ones
    out_of_fold : (passages,) from fits that did not see the passage's own text
    loss : the squared error of their means
    """

    scorer: LinearScorer
    out_of_fold: Array
    penalty: float
    loss: float


def fit_tone(passages: EmbeddedPassages, y: Array, folds: list[Fold]) -> Tone:
    """Regress `y` on the mean of each text's passages. NaN marks a text without an outcome.

    `folds` validate on every text once. If there are none, the tones are not out of fold.
    """
    features = TextFeatures.of(passages, 1, _TERM_LENGTH)
    known = ~np.isnan(y)
    trains = np.tile(known[:, None], len(folds) + 1)
    fold_of_row = np.full(len(y), len(folds))
    for fold, (train, validate) in enumerate(folds):
        trains[:, fold] &= np.isin(np.arange(len(y)), train)
        fold_of_row[validate] = fold
    y = np.where(known, y, 0.0)
    penalty = _choose_penalty(features, y, trains[:, :-1], fold_of_row, known)
    penalties = np.full(trains.shape[1], penalty)
    weights, intercepts = solve_ridges(features.embeddings, features.terms, y, trains, penalties)
    on_embeddings, on_terms = np.split(weights, [features.embeddings.shape[1]])
    every_fit = features.scorer(on_embeddings, on_terms, intercepts)
    own_fit = fold_of_row[passages.spans.row][:, None]
    tones = [
        np.take_along_axis(every_fit.scores(passages, part), own_fit[part], axis=1)[:, 0]
        for part in blocks(len(passages), len(on_embeddings))
    ]
    scorer = features.scorer(on_embeddings[:, -1:], on_terms[:, -1:], intercepts[-1:])
    errors = (passages.averaging() @ np.concatenate(tones) - y)[known & (fold_of_row < len(folds))]
    return Tone(scorer, np.concatenate(tones), penalty, float(errors @ errors))


def _choose_penalty(
    features: TextFeatures, y: Array, trains: Array, fold_of_row: Array, known: Array
) -> float:
    n_folds = trains.shape[1] if len(y) <= _ROWS_FOR_ALL_FOLDS else min(trains.shape[1], 1)
    validates = np.where(known & (fold_of_row < n_folds), fold_of_row, -1)
    if (validates < 0).all():
        return float(_PENALTIES[1])
    return choose_ridge_penalty(
        features.embeddings, features.terms, y, trains[:, :n_folds], validates, _PENALTIES
    )
