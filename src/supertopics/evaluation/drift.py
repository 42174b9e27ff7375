"""How unlike the training texts new ones are, and whether predictions still hold on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

from supertopics.core.arrays import Array
from supertopics.core.notes import Note, caution
from supertopics.core.predictions import Predictions
from supertopics.core.state import Checked, Saved, SavedState
from supertopics.core.targets import KINDS, Target
from supertopics.evaluation.stats.totals import SufficientStatistics, mean_difference

# Several things are tested on each wave, and together they should seldom cry wolf.
_LEVEL = 0.005
# A change must also matter: a bias of a fifth of the outcome's standard deviation is Cohen's
# "small" effect, and squared errors a quarter larger take an R² of 0.6 to 0.5.
_LEAST_BIAS, _LEAST_GROWTH = 0.2, 1.25
# The share of texts on new subjects, or unlike all but `_ORDINARY_ODD` of ordinary texts, from
# which a wave is no longer the corpus that the model was tested on.
MUCH_OF_A_WAVE = 0.2
_ORDINARY_ODD = 0.05
# Unseen words must be twice as many as expected, and more by this share of all words.
_LEAST_UNSEEN_EXCESS = 0.05
_FEWEST_TEXTS = 20


def outcomes_for(target: Target, labels: Sequence[Any]) -> Array:
    """(rows, outputs) with NaN where unlabelled: a number, or an indicator for each of `labels`.

    Labels are matched by their spelling, since another file may hold them as another type.
    """
    outcomes = np.asarray(target.outcomes, dtype=float)
    if len(target.classes) or list(labels) != [""]:
        own = pd.Index(map(str, target.classes.tolist()))
        places = own.get_indexer([str(label) for label in labels])
        outcomes = np.column_stack([outcomes, np.zeros(len(outcomes))])[:, places]
    return np.where(target.labelled[:, None], outcomes, np.nan)


def has_other_label(target: Target, labels: Sequence[Any]) -> Array:
    """Which rows have a label that is not among `labels`."""
    known = set(map(str, labels))
    others = [i for i, label in enumerate(target.classes.tolist()) if str(label) not in known]
    return np.asarray(target.outcomes[:, others].any(axis=1))


class Tested(NamedTuple):
    """Labelled rows that the model had not seen, with what it said; see `Predictions`."""

    outcomes: Array
    has_other_label: Array
    output: Array
    chosen: Array  # no columns for a number
    clusters: Array  # equal for rows that aren't independent
    weights: Array

    @classmethod
    def of(
        cls,
        target: Target,
        labels: Sequence[Any],
        said: Predictions,
        clusters: Array,
        weights: Array | None = None,
    ) -> "Tested":
        """All the rows, of which the caller takes the labelled ones. `labels` are the model's."""
        assert said.output is not None
        outcomes = outcomes_for(target, labels)
        chosen = np.zeros((len(clusters), 0), dtype=bool) if said.chosen is None else said.chosen
        output = said.output.reshape(outcomes.shape)
        weights = np.ones(len(clusters)) if weights is None else weights
        return cls(outcomes, has_other_label(target, labels), output, chosen, clusters, weights)


@dataclass(frozen=True)
class Errors(Saved):
    """How predictions fared on labelled rows that the model had not seen.

    Attributes
    ----------
    totals : of each output's error and, in the last column, of the rows' summed squared errors
    spread : (outputs,) the outcomes' standard deviations
    score : the target's main score
    """

    totals: Annotated[SufficientStatistics, Checked("columns")]
    spread: Annotated[Array, Checked("outputs", low=0)]
    score: float | None

    given_sizes = ("outputs", "columns")

    @classmethod
    def of(cls, task: str, rows: Tested) -> Self:
        """From at least one row."""
        errors = rows.output - rows.outcomes
        clusters = pd.factorize(rows.clusters, use_na_sentinel=False)[0]
        values = np.column_stack([errors, (errors**2).sum(axis=1)])
        totals = SufficientStatistics.of(values, clusters, rows.weights)
        return cls(totals, rows.outcomes.std(axis=0), _main_score(KINDS[task], rows))

    @classmethod
    def from_state(cls, state: SavedState, *given: int) -> Self:
        """Given the number of outputs."""
        return super().from_state(state, *given, given[0] + 1)


def _main_score(kind: type[Target], rows: Tested) -> float:
    n_rows = len(rows.outcomes)
    if rows.chosen.size:
        # A last column, which is never chosen, stands for the labels that the model doesn't know.
        actual = np.column_stack([rows.outcomes > 0, rows.has_other_label])
        chosen = np.column_stack([rows.chosen, np.zeros(n_rows, dtype=bool)])
        said = Predictions.without_topics(n_rows, chosen=chosen)
    else:
        actual = rows.outcomes.ravel()
        said = Predictions.without_topics(n_rows, rows.output.ravel())
    scores = kind.of(actual).statistics(said).weighted(rows.weights).overall()
    return scores[kind.score_names[0]]


def bias_caution(now: Errors, before: Errors | None, labels: Sequence[Any]) -> list[Note]:
    """If the predictions lean one way, by more than they did in the fit."""
    if now.totals.thin:
        return []
    if before is None or before.totals.thin:
        before = Errors(now.totals.scaled(0.0), now.spread, None)
    bias = now.totals.mean[:-1]
    p_values = mean_difference(now.totals, before.totals, binary=False).p_value[:-1]
    size = np.abs(bias) / np.maximum(np.maximum(now.spread, before.spread), 1e-12)
    size[~(p_values * len(bias) < _LEVEL)] = 0
    if size.max() < _LEAST_BIAS:
        return []
    worst = int(size.argmax())
    amount, way = abs(bias[worst]), "high" if bias[worst] > 0 else "low"
    wording = "the predicted share of “{label}” is {points:.0f} points too {way}."
    if list(labels) == [""]:
        wording = "the predictions are {amount:.3g} too {way} on average."
    values = {"label": labels[worst], "amount": amount, "points": 100 * amount, "way": way}
    return [caution("biased_predictions", f"On the labelled rows, {wording}", **values)]


def error_caution(now: Errors, before: Errors | None) -> list[Note]:
    """If the predictions are clearly further off than on the rows held out in the fit."""
    if before is None:
        return []
    p_value = mean_difference(now.totals, before.totals, binary=False).p_value[-1]
    later, earlier = now.totals.mean[-1], before.totals.mean[-1]
    if not (p_value < _LEVEL and later >= _LEAST_GROWTH * earlier):
        return []
    wording = (
        "The predictions are further off than in the fit: their mean squared error is "
        "{later:.3g}, up from {earlier:.3g}."
    )
    return [caution("larger_errors", wording, later=later, earlier=earlier)]


def oddness_bar(novelty_scores: Array) -> float | None:
    """The novelty score that nearly all of these held-out texts stay under; None for too few."""
    known = novelty_scores[np.isfinite(novelty_scores)]
    return float(np.quantile(known, 1 - _ORDINARY_ODD)) if len(known) >= _FEWEST_TEXTS else None


def is_odd(novelty: Array) -> Array:
    """Which texts are more unlike the training texts than nearly all ordinary ones are."""
    return np.asarray(novelty > 1 - _ORDINARY_ODD)


def novelty_caution(n_odd: int, n_texts: int) -> list[Note]:
    """If many more texts are unlike the training texts than ordinarily."""
    # The bar itself was set on a sample, so the test allows for twice the nominal share.
    p_value = scipy.stats.binom.sf(n_odd - 1, n_texts, 2 * _ORDINARY_ODD)
    if not (n_odd >= MUCH_OF_A_WAVE * n_texts and p_value < _LEVEL):
        return []
    wording = (
        "{share:.0%} of the texts are unlike the training texts, where {usual:.0%} would be "
        "ordinary."
    )
    return [caution("novel_texts", wording, share=n_odd / n_texts, usual=_ORDINARY_ODD)]


def wording_caution(unseen: float, expected: float, n_texts: int) -> list[Note]:
    """If far more of the words are new than new texts ordinarily bring."""
    if n_texts < _FEWEST_TEXTS or unseen < max(2 * expected, expected + _LEAST_UNSEEN_EXCESS):
        return []
    wording = (
        "{share:.0%} of the texts' words never occurred in the fitted corpus, where {usual:.0%} "
        "would be ordinary."
    )
    return [caution("unseen_words", wording, share=unseen, usual=max(expected, 0.01))]


# The ranks are kept to a two-hundredth, which no sample of a usual size can improve on.
_N_QUANTILES = 201


@dataclass(frozen=True)
class Novelty(Saved):
    """Turns a model's `novelty_scores` into 0 to 1, so that 5% of ordinary new texts exceed 0.95.

    Attributes
    ----------
    scores, ranks : rising points of the ordinary texts' distribution
    """

    scores: Annotated[Array, Checked("points")]
    ranks: Annotated[Array, Checked("points", low=0, high=1)]

    @classmethod
    def calibrate(cls, novelty_scores: Array) -> "Novelty | None":
        """From ordinary texts that the model was not fitted on; None if they are all alike."""
        known = novelty_scores[np.isfinite(novelty_scores)].astype(float)
        if len(known) == 0 or known.min() == known.max():
            return None
        # The i-th of n scores exceeds a new one with probability i / (n + 1), as in conformal
        # prediction. Equal scores share the middle of their ranks.
        ranks = np.linspace(1, len(known), min(len(known), _N_QUANTILES)) / (len(known) + 1)
        scores, place = np.unique(np.quantile(known, ranks, method="weibull"), return_inverse=True)
        return cls(scores, np.bincount(place, ranks) / np.bincount(place))

    def rank(self, novelty_scores: Array) -> Array:
        """Beyond the most novel ordinary text it goes on rising, so that texts keep their order."""
        scores = np.asarray(novelty_scores, dtype=float)
        width = self.scores[-1] - self.scores[0]
        above = 1 / (1 + np.maximum(scores - self.scores[-1], 0) / width)
        below = 1 / (1 + np.maximum(self.scores[0] - scores, 0) / width)
        return np.asarray(1 - (1 - np.interp(scores, self.scores, self.ranks) * below) * above)

    def check_state(self, state: SavedState) -> None:
        """Interpolation needs two points, in order."""
        if len(self.scores) < 2 or (np.diff(self.scores) <= 0).any():
            raise state.damaged("scores", "does not rise")
