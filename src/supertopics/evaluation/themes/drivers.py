"""Which themes matter most for the outcome: their effects, weighed by how often they come up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from supertopics.core.arrays import Array
from supertopics.core.notes import Note, caution, notice
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.state import SavedState, State
from supertopics.core.themes import Group
from supertopics.evaluation.stats.prediction_powered import PartlyChecked
from supertopics.evaluation.stats.regression import (
    FINDING_LEVEL,
    Regression,
    Sample,
    holm_at_half,
    regress,
)
from supertopics.evaluation.stats.totals import SufficientStatistics, product_margin
from supertopics.evaluation.themes.checks import Shares, corrected_regression, joint_distance

_N_NAMED = 4
_ABOUT = {
    "": "",
    "praise": "praise for ",
    "complaint": "complaints about ",
    "neutral": "neutral remarks on ",
}


@dataclass(frozen=True)
class Mentions:
    """Which texts mention which themes.

    Attributes
    ----------
    groups : the themes, or their sides
    matrix : (texts, groups) bool
    topic_mentions : (topics,) how many texts mention each topic
    units : a code for each text's group or original; None if the texts are independent
    weights : the texts' survey weights, if they have any
    """

    groups: Sequence[Group]
    matrix: Array
    topic_mentions: Array
    units: Array | None = None
    weights: Array | None = None

    def theme_means(self, by_topic: Array | None) -> Array:
        """A measure of topics as one of themes, in which each topic counts by its mentions."""
        if by_topic is None:
            return np.full(len(self.groups), np.nan)
        weights = self.topic_mentions + 1e-9
        members = [list(group.topics) for group in self.groups]
        return np.array([np.average(by_topic[m], weights=weights[m]) for m in members])


def merge_topics(groups: Sequence[Group], by_topic: Array) -> Array:
    """(texts, groups) bool, from the (texts, topics) mentions of `Predictions`.

    A group with a sentiment has the mentions with that sentiment, whichever topic of its theme
    holds them. Any other has all the mentions of its topics.
    """
    merged = np.zeros((len(by_topic), len(groups)), dtype=bool, order="F")
    for column, group in enumerate(groups):
        if group.sentiment:
            topics = [t for g in groups if g.theme == group.theme and g.sentiment for t in g.topics]
            mentions = by_topic[:, topics] & 1 << SENTIMENTS.index(group.sentiment)
        else:
            mentions = by_topic[:, list(group.topics)]
        merged[:, column] = mentions.any(axis=1)
    return merged


def group_columns(groups: Sequence[Group]) -> dict[str, Array]:
    """The `theme`, `side`, `topics` and `sentiment` cells of each group."""
    cells = {
        "theme": [group.theme for group in groups],
        "side": [group.side for group in groups],
        "topics": ["|".join(map(str, group.topics)) for group in groups],
        "sentiment": [group.sentiment for group in groups],
    }
    return {name: np.array(column, dtype=object) for name, column in cells.items()}


def listed_themes(groups: Sequence[Group]) -> str:
    """The first few by name, for a note."""
    names = [
        _ABOUT[g.sentiment] + f"“{g.theme}”" + f" ({g.side})" * bool(g.side and not g.sentiment)
        for g in groups[:_N_NAMED]
    ]
    if len(groups) > _N_NAMED:
        names.append(f"{len(groups) - _N_NAMED:,} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(frozen=True)
class ThemeEffects:
    """Each array has an entry per row of drivers.csv, though not in its order.

    Attributes
    ----------
    labels : the outcomes' names; [""] for a number, and without a target
    theme, outcome : positions among the themes and among `labels`
    estimate, margin : the effect and the half-width of its interval; NaN where there is none
    """

    labels: list[Any]
    theme: Array
    outcome: Array
    estimate: Array
    margin: Array

    def export_state(self) -> State:
        """For model.zip, whose arrays are finite."""
        values = np.array([self.estimate, self.margin])
        return {
            "labels": self.labels,
            "theme": self.theme,
            "outcome": self.outcome,
            "values": np.nan_to_num(values),
            "known": ~np.isnan(values),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_themes: int) -> "ThemeEffects":
        """The inverse of `export_state`."""
        labels = saved_labels(state)
        shape = (None if n_themes else 0,)
        theme = state.array("theme", shape, np.int64, low=0, high=n_themes - 1)
        outcome = state.array("outcome", theme.shape, np.int64, low=0, high=len(labels) - 1)
        known = state.array("known", (2, len(theme)), bool)
        return cls(
            labels, theme, outcome, *np.where(known, state.array("values", known.shape), np.nan)
        )


def saved_labels(state: SavedState) -> list[Any]:
    """The outcomes' names."""
    labels = state.value("labels", list)
    if not labels or not all(isinstance(label, str | int | float) for label in labels):
        raise state.damaged("labels", "holds something other than text and numbers")
    return labels


_OUTCOME_COLUMNS = [
    *("mean_with", "mean_without", "effect", "low", "high", "p_adjusted"),
    *("impact", "impact_low", "impact_high"),
]
COLUMNS = [
    *("theme", "side", "label", "mentions", "mention_share"),
    *(*_OUTCOME_COLUMNS, "stability", "topics", "sentiment"),
]
# Below this likeness to its match in another run, a theme counts as not found again.
STABLE = 0.6
# With more labels than this, a theme is listed only with the labels that it goes with.
MANY_LABELS = 20
# Two themes always occur together if this share of the texts that mention either mention both.
_TOGETHER = 0.9


@dataclass(frozen=True)
class Drivers:
    """The themes, ranked by their impact on the outcome.

    Attributes
    ----------
    table : drivers.csv, the largest absolute impact first
    clear : for each of its rows, whether it is a finding: stable, and with intervals that exclude
        zero and an adjusted p-value below 0.05
    effects : the same effects, for breaking down gaps
    cautions : those of the `notes` that the user should act on
    n_rows, n_units : the labelled rows, and their groups or distinct texts, that effects rest on
    held_out_only : whether those are only the held-out rows
    against_average : whether effects are against the average text, as each mentions one theme
    corrected : for each row of `table`, whether checks corrected its effect; None if none could
    """

    table: pd.DataFrame
    clear: Array
    effects: ThemeEffects
    notes: list[Note]
    cautions: list[Note] = field(default_factory=list)
    n_rows: int = 0
    n_units: int = 0
    held_out_only: bool = True
    against_average: bool = False
    corrected: Array | None = None

    @property
    def headline(self) -> int | None:
        """The position in `table` of the first finding, if there is one."""
        return int(self.clear.argmax()) if self.clear.any() else None

    def metrics(self) -> dict[str, Any]:
        """For metrics.json."""
        names = ("headline", "n_rows", "n_units", "held_out_only", "against_average")
        counted = {"notes": list(map(str, self.notes)), "n_clear": int(self.clear.sum())}
        if self.corrected is not None:
            counted["corrected"] = np.flatnonzero(self.corrected).tolist()
        return {name: getattr(self, name) for name in names} | counted


def estimate_drivers(
    mentions: Mentions,
    sample: Sample | None,
    *,
    labels: Sequence[object] | None = None,
    stability: Array | None = None,
    shares: Shares | None = None,
    checks: PartlyChecked | None = None,
) -> Drivers:
    """Rank the themes by impact or, without a `sample`, by how many texts mention them.

    `mentions` has all texts, `labels` names the sample's outcomes, and `stability` is by topic.
    `shares` are the corrected ones, if there are any, and `checks` has the rows of the `sample`.
    """
    totals = SufficientStatistics.of(mentions.matrix, mentions.units, mentions.weights)
    columns = group_columns(mentions.groups) | {
        "mentions": mentions.matrix.sum(axis=0),
        "mention_share": totals.mean if shares is None else shares.share,
        "stability": mentions.theme_means(stability),
    }
    fit, by_pair = _pair_columns(sample, totals, shares, checks)
    theme, outcome = np.nonzero(_listed(by_pair))
    table = pd.DataFrame(
        {name: values[theme] for name, values in columns.items()}
        | {name: values[theme, outcome] for name, values in by_pair.items()}
    )
    names = [""] if labels is None or sample is None else list(labels)
    table["label"] = pd.Series([names[column] for column in outcome], dtype=object)
    effect = table["effect"].to_numpy()
    effects = ThemeEffects(names, theme, outcome, effect, table["high"].to_numpy() - effect)
    if names != [""]:
        # A probability moves by at most 1, though a linear fit's interval doesn't know it.
        table["low"] = table["low"].clip(lower=np.fmin(effect, -1))
        table["high"] = table["high"].clip(upper=np.fmax(effect, 1))
    # NaN sorts last, and of two mirrored labels the one that the theme goes with comes first.
    order = np.lexsort([-table["impact"], -table["mention_share"], -table["impact"].abs()])
    table = table.iloc[order].reset_index(drop=True)
    corrected = table["corrected"].to_numpy() if "corrected" in table else None
    table = table[COLUMNS]
    if sample is None or fit is None:
        return Drivers(table, _is_clear(table), effects, [])
    twins = [
        themes
        for themes in _always_together(mentions.matrix, fit.rare)
        if len({mentions.groups[theme].theme for theme in themes}) > 1
    ]
    wording = (
        "{themes} nearly always occur together, so their effects can hardly be told apart. Give "
        "them one theme in topics.csv."
    )
    together = (listed_themes([mentions.groups[theme] for theme in themes]) for themes in twins)
    cautions = [
        caution("together", wording, themes=names[0].upper() + names[1:]) for names in together
    ]
    notes = [] if corrected is None else [_corrected_note(mentions.groups, theme[order], corrected)]
    named = np.isin(np.arange(len(fit.rare)), [theme for themes in twins for theme in themes])
    return Drivers(
        table,
        _is_clear(table),
        effects,
        cautions + notes + _notes(fit, mentions, sample, named),
        cautions,
        n_rows=len(sample.mentions),
        n_units=sample.clusters.count,
        against_average=fit.against_average,
        corrected=corrected,
    )


def _pair_columns(
    sample: Sample | None,
    totals: SufficientStatistics,
    corrected: Shares | None,
    checks: PartlyChecked | None,
) -> tuple[Regression | None, dict[str, Array]]:
    """The columns that depend on the outcome, each (themes, outcomes)."""
    shares = (totals.mean if corrected is None else corrected.share)[:, None]
    if sample is None:
        return None, dict.fromkeys(_OUTCOME_COLUMNS, np.full_like(shares, np.nan))
    fit, marks = regress(sample, totals.mean), {}
    if checks is not None:
        fit, marks["corrected"] = corrected_regression(fit, sample, checks)
    effect, margin, p_value = fit.estimate, fit.margin, fit.p_value
    outcomes = sample.outcomes
    if outcomes.shape[1] == 2 and (outcomes.sum(axis=1) == 1).all():
        # Two classes mirror each other, and so make one test and not two.
        effect, margin = effect[:, :1] * [1, -1], margin[:, [0, 0]]
        adjusted = holm_at_half(p_value[:, :1])[:, [0, 0]]
    else:
        adjusted = holm_at_half(p_value)
    share_margin = stdtrit(totals.freedom, 0.975) * np.sqrt(totals.variance)[:, None]
    impact = effect * shares
    inward = outward = product_margin(effect, margin, shares, share_margin)
    if corrected is not None:
        # Such a share's interval is lopsided, and its doubt alone never brings an impact to zero.
        below, above = shares - corrected.low[:, None], corrected.high[:, None] - shares
        inward = joint_distance(np.abs(impact), shares * margin, np.abs(effect) * below)
        outward = product_margin(effect, margin, shares, above)
    weights = sample.clusters.roots**2
    counted = sparse.csr_matrix(sample.mentions).multiply(weights).T.tocsr()
    n_with, sums = (
        np.asarray(counted.sum(axis=1)),
        (counted @ sparse.csr_matrix(outcomes)).toarray(),
    )
    overall = np.einsum("r,ro->o", weights[:, 0], outcomes)
    return fit, marks | {
        "mean_with": _mean(sums, n_with),
        "mean_without": _mean(overall - sums, len(outcomes) - n_with),
        "effect": effect,
        "low": effect - margin,
        "high": effect + margin,
        "p_adjusted": adjusted,
        "impact": impact,
        "impact_low": impact - np.where(impact > 0, inward, outward),
        "impact_high": impact + np.where(impact > 0, outward, inward),
    }


def _mean(sums: Array, n_rows: Array) -> Array:
    return np.asarray(sums / np.where(n_rows > 1e-9, n_rows, np.nan))


def _listed(by_pair: dict[str, Array]) -> Array:
    """(themes, outcomes) bool: all of a few labels; of many, the strongest and the clear ones."""
    effect = by_pair["effect"]
    if effect.shape[1] <= MANY_LABELS:
        return np.ones(effect.shape, dtype=bool)
    strength = np.nan_to_num(np.where(np.isnan(effect), by_pair["mean_with"], effect))
    strongest = strength.argmax(axis=1)[:, None] == np.arange(effect.shape[1])
    return np.asarray(strongest | ((by_pair["p_adjusted"] < FINDING_LEVEL) & (effect > 0)))


def _is_clear(table: pd.DataFrame) -> Array:
    excludes_zero = (table["impact_low"] > 0) | (table["impact_high"] < 0)
    unstable = table["stability"] < STABLE
    return np.asarray((table["p_adjusted"] < FINDING_LEVEL) & excludes_zero & ~unstable)


def _notes(fit: Regression, mentions: Mentions, sample: Sample, named: Array) -> list[Note]:
    """Why cells are blank, but for the themes that are `named` already."""
    groups, n_rows = mentions.groups, len(sample.mentions)
    if fit.crowded:
        wording = (
            "Drivers have no effects: {n:,} rows are too few for so many themes and controls. "
            "Label more rows, merge themes, or use fewer controls."
        )
        return [notice("crowded", wording, n=n_rows)]
    notes = list(filter(None, [sample.clusters.shortage()]))
    reasons = {
        "can't be told apart from the other themes and the controls": fit.entangled & ~named,
        f"too few of the {n_rows:,} rows tested mention, or leave out": fit.rare,
    }
    for reason, blank in reasons.items():
        if blank.any():
            which = [groups[theme] for theme in np.flatnonzero(blank).tolist()]
            wording = "No effect is given for {themes}, which {reason}."
            notes.append(notice("no_effect", wording, themes=listed_themes(which), reason=reason))
    if fit.against_average:
        wording = (
            "Nearly every text mentions equally many themes, so one theme only ever takes "
            "another's place. Each driver's effect is therefore against the average text."
        )
        notes.append(notice("against_average", wording))
    return notes


def _corrected_note(groups: Sequence[Group], themes: Array, corrected: Array) -> Note:
    if corrected.all():
        return notice("corrected", "Shares and effects are corrected by the checks.")
    which = [groups[theme] for theme in dict.fromkeys(themes[corrected].tolist())]
    wording = "Shares are corrected by the checks. Effects are as coded"
    if which:
        wording = (
            "Shares are corrected by the checks, and so are effects of {themes}. The others are as "
            "coded"
        )
    wording += ", with the coder's errors in them: correcting them takes more random checks."
    return notice("corrected", wording, themes=listed_themes(which) if which else "")


def _always_together(matrix: Array, rare: Array) -> list[tuple[int, ...]]:
    """The sets of themes that hardly a text mentions apart."""
    columns = sparse.csr_matrix(matrix, dtype=float)
    both = (columns.T @ columns).toarray()
    either = both.diagonal()[:, None] + both.diagonal() - both
    together = (both >= _TOGETHER * either) & np.outer(~rare, ~rare)
    return list(dict.fromkeys(tuple(np.flatnonzero(row)) for row in together if row.sum() > 1))
