"""Drivers and gaps from all that they need of a fit, so that edited themes are estimated again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.arrays import Array, Counts, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.notes import Note, notice
from supertopics.core.options import spell
from supertopics.core.state import Checked, Saved, SavedState, State, to_json
from supertopics.core.targets.numbers import winsorised
from supertopics.core.themes import Group, Themes
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores.controls import design_matrix
from supertopics.evaluation.stats.clustered import Clusters, independent_clusters
from supertopics.evaluation.stats.prediction_powered import PartlyChecked
from supertopics.evaluation.stats.regression import Sample
from supertopics.evaluation.stats.totals import SufficientStatistics
from supertopics.evaluation.themes.checks import (
    MIN_CHECKS,
    Shares,
    accuracy,
    correctable,
    corrects,
)
from supertopics.evaluation.themes.drivers import (
    Drivers,
    Mentions,
    estimate_drivers,
    merge_topics,
    saved_labels,
)
from supertopics.evaluation.themes.gaps import (
    Gaps,
    Segment,
    Segments,
    SegmentStatistics,
    Wave,
    estimate_gaps,
)
from supertopics.evaluation.themes.segments import REST, Segmentation, segmentations


@dataclass(frozen=True)
class Outcomes:
    """
    Attributes
    ----------
    labels : the outcomes' names; [""] for a number, and without a target
    values : (rows, outcomes) numbers, or bool for labels; 0 where not `labelled`
    """

    labels: list[Any]
    values: Array
    labelled: Array

    @classmethod
    def of(cls, corpus: Corpus) -> "Outcomes":
        """Without a target, no row is labelled."""
        if (target := corpus.target) is None:
            return cls([""], np.zeros((len(corpus), 1)), np.zeros(len(corpus), dtype=bool))
        return cls(target.classes.tolist() or [""], np.nan_to_num(target.outcomes), target.labelled)

    def winsorised(self) -> Array:
        """The values, with each outlier counted as the nearest one that is not."""
        if self.values.dtype == bool:
            return self.values
        return np.asarray(winsorised(np.where(self.labelled, self.values[:, 0], np.nan))[:, None])

    def export_state(self) -> State:
        """With labels packed into bits, as there may be thousands."""
        values = np.packbits(self.values, axis=1) if self.values.dtype == bool else self.values
        return {"labels": self.labels, "outcomes": values, "labelled": self.labelled}

    @classmethod
    def from_state(cls, state: SavedState, n_rows: int) -> "Outcomes":
        """The inverse of `export_state`."""
        labels, labelled = saved_labels(state), state.array("labelled", (n_rows,), bool)
        if labels == [""]:
            return cls(labels, state.array("outcomes", (n_rows, 1)), labelled)
        bits = state.array("outcomes", (n_rows, -(-len(labels) // 8)), np.uint8)
        return cls(labels, np.unpackbits(bits, axis=1, count=len(labels)).astype(bool), labelled)


@dataclass(frozen=True)
class Rows(Saved):
    """All that shares, drivers and gaps know of the rows, besides what they mention.

    Attributes
    ----------
    answered : the base of shares: those with a text that is no non-answer
    clusters : a code for each row's group, or for its text and that text's copies
    tested : the labelled rows whose own target had no part in their mentions
    covariates : the text's length and the controls; None if no row is tested
    tested_mentions : only a project of format 2 has them, as it tested on out-of-fold mentions
    weights : the survey's; None if all rows count alike
    """

    answered: Annotated[Array, Checked("rows", dtype=bool)]
    clusters: Annotated[Array, Checked("rows", dtype=np.int64, low=0)]
    outcomes: Annotated[Outcomes, Checked("rows")]
    segmentations: Annotated[Sequence[Segmentation], Checked("rows")]
    tested: Annotated[Array, Checked("rows", dtype=bool)]
    held_out_only: bool
    covariates: Annotated[Array | None, Checked("tested", "covariates")]
    tested_mentions: Annotated[Array | None, Checked("tested", "topics", dtype=np.uint8)] = None
    weights: Annotated[Array | None, Checked("rows", low=0)] = None

    @classmethod
    def of(cls, scored: ScoredCorpus) -> "Rows":
        """Where a training row's target may have shaped its mentions, that row goes untested."""
        corpus, answered = scored.corpus, scored.predictions.answers(scored.corpus.has_text)
        held_out_only = scored.supervised and not scored.blind_to_target
        tested = answered & (scored.split.held_out if held_out_only else corpus.testable)
        return cls(
            answered,
            independent_clusters(corpus).codes,
            Outcomes.of(corpus),
            segmentations(corpus),
            tested,
            held_out_only,
            _covariates(corpus, tested) if tested.any() else None,
            weights=corpus.weights,
        )

    def statistics(self, values: Array | Counts, rows: Array) -> SufficientStatistics:
        """Of `values`, which has only these `rows`, under their clusters and weights."""
        return SufficientStatistics.of(values, self.clusters[rows], weights_of(self.weights, rows))

    def totals(self, mentions: Array) -> Callable[[Array], SegmentStatistics]:
        """From a mask to its totals: of the answers' `mentions`, and of all labelled rows."""
        labelled = self.outcomes.labelled
        parts = [
            (sparse.csr_matrix(mentions, dtype=float), self.answered),
            (sparse.csr_matrix(self.outcomes.values[labelled], dtype=float), labelled),
        ]
        return lambda chosen: SegmentStatistics(
            *(self.statistics(values[chosen[known]], chosen & known) for values, known in parts)
        )

    def routed(self) -> Array | None:
        """Without a target, the rows for which a codebook's theme is the prediction."""
        return None if self.outcomes.labelled.any() else self.answered

    def check_state(self, state: SavedState) -> None:
        """The tested rows are labelled answers, and each has its covariates."""
        if (self.tested & ~(self.outcomes.labelled & self.answered)).any():
            raise state.damaged("tested", "holds rows without a text or a target")
        if self.tested.sum() != (0 if self.covariates is None else len(self.covariates)):
            raise state.damaged("covariates", "is not of the tested rows")


def _covariates(corpus: Corpus, rows: Array) -> Array:
    length = np.log1p(corpus.n_words[rows], dtype=float)[:, None]
    if corpus.controls is None or not corpus.controls.shape[1]:
        return np.asarray(length)
    return np.hstack([length, design_matrix(corpus.controls, rows)[rows].toarray()])


@dataclass(frozen=True)
class Checks:
    """The rows whose mentions are the user's.

    Attributes
    ----------
    checked : (rows,) bool
    random : (rows,) bool: those of them that were drawn at random
    coded : (random rows, topics) the mentions of a coder that didn't learn from that text
    judged : (rows, topics) bool, False where the topic came after the check; None if none did
    """

    checked: Array
    random: Array
    coded: Array
    judged: Array | None = None


@dataclass(frozen=True)
class ThemeData:
    """The input of `assess_themes`: the rows, their (rows, topics) mentions, and (topics,)."""

    rows: Rows
    mentions: Array
    stability: Array | None
    checks: Checks | None = None

    @classmethod
    def of(cls, scored: ScoredCorpus, stability: Array | None) -> "ThemeData":
        """From a fit."""
        return cls(Rows.of(scored), scored.mentions, stability)

    def partly_checked(self, groups: Sequence[Group]) -> PartlyChecked:
        """All the rows by theme."""
        values, weights = merge_topics(groups, self.mentions), self.rows.weights
        if (checks := self.checks) is None:
            return PartlyChecked.unchecked(values, weights)
        judged = np.ones_like(values)
        if checks.judged is not None:
            judged = ~merge_topics([g._replace(sentiment="") for g in groups], ~checks.judged)
        checked, random = judged & checks.checked[:, None], judged & checks.random[:, None]
        coded = values.copy()
        coded[checks.random] = merge_topics(groups, checks.coded)
        return PartlyChecked(values, np.where(random, coded, values), checked, random, weights)

    def gave(self, wave: Wave) -> bool:
        """Whether a model's `wave` was counted from these rows and mentions."""
        base, theirs = self.rows.answered, wave.totals.mentions
        ours = self.rows.statistics(self.partly_checked(wave.groups).coded[base], base)
        same_sums = np.allclose(ours.sums[0], theirs.sums[0], rtol=1e-12, atol=0)
        return self.rows.outcomes.labels == wave.labels and same_sums

    def sample(self, groups: Sequence[Group]) -> Sample:
        """The tested rows by theme."""
        rows, tested = self.rows, self.rows.tested
        by_topic = self.mentions[tested] if rows.tested_mentions is None else rows.tested_mentions
        clusters = Clusters.of(len(tested), rows.clusters, weights=rows.weights).take(tested)
        covariates = np.zeros((0, 1)) if rows.covariates is None else rows.covariates
        outcomes = rows.outcomes.winsorised()[tested]
        return Sample(merge_topics(groups, by_topic), outcomes, clusters, covariates)


@dataclass(frozen=True)
class CheckSummary:
    """How many answers are checked, and what that tells.

    Attributes
    ----------
    corrected : whether the checks correct the shares. With every answer checked, they needn't
    n_measured, precision, recall, f1 : of the measured themes that some check has, no parents
    """

    n_checked: int = 0
    n_random: int = 0
    corrected: bool = False
    n_measured: int = 0
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None

    @classmethod
    def of(cls, coding: PartlyChecked, shares: pd.DataFrame, themes: Themes) -> "CheckSummary":
        """From the answers, and themes.csv."""
        own = shares.head(len(themes.groups(by_side=False))).dropna(subset=["recall", "f1"])
        means = own[["precision", "recall", "f1"]].mean().dropna().to_dict()
        counts = (int(each.any(axis=1).sum()) for each in (coding.checked, coding.random))
        return cls(next(counts), next(counts), bool(corrects(coding).any()), len(own), **means)


@dataclass(frozen=True)
class Base:
    """The rows that a figure rests on, and how many of equal weight would tell as much."""

    n: int
    effective: float


@dataclass(frozen=True)
class Mean:
    """Of a number, whose `label` is blank, or a label's share; with its 95% interval."""

    label: Any
    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Overview:
    """The outcome over all the rows, and the base of each kind of figure.

    Attributes
    ----------
    texts : of shares, which is the answers
    labelled : of the outcome's `means`, which blank texts and non-answers count in
    tested : of the drivers' effects
    """

    texts: Base
    labelled: Base
    tested: Base
    means: list[Mean]

    @classmethod
    def of(cls, rows: Rows, totals: SegmentStatistics) -> "Overview":
        """From the `totals` of all the rows."""
        outcomes, labels = totals.outcomes, rows.outcomes.labels
        figures = np.vstack([outcomes.mean, outcomes.interval(binary=labels != [""])]).T.tolist()
        tested = Clusters(rows.clusters, weights=rows.weights).take(rows.tested)
        return cls(
            Base(totals.mentions.n, totals.mentions.effective),
            Base(outcomes.n, outcomes.effective),
            Base(len(tested.codes), tested.effective),
            [Mean(label, *own) for label, own in zip(labels, figures, strict=True) if outcomes.n],
        )


@dataclass(frozen=True)
class ThemeEvidence:
    """`wave` is what the model keeps, to set later waves beside; `shares` is themes.csv.

    `parents` has, for each parent, the shares that praise and that complain of any of its themes.
    """

    drivers: Drivers
    gaps: Gaps
    wave: Wave
    shares: pd.DataFrame
    checks: CheckSummary
    overview: Overview
    segments: list[Segments]
    parents: dict[str, tuple[float, float]]

    def updated(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """`metrics` with these findings and cautions in place of the earlier ones."""
        entries = {"drivers": self.drivers.metrics(), "gaps": self.gaps.metrics()}
        stale = {note for name in entries for note in (metrics.get(name) or {}).get("notes", [])}
        kept = [str(note) for note in metrics.get("notes", []) if str(note) not in stale]
        notes = list(dict.fromkeys([*kept, *map(str, [*self.drivers.cautions, *self.gaps.notes])]))
        measured = self.shares.dropna(subset="f1")[
            ["theme", "checked", "precision", "recall", "f1"]
        ]
        by_theme = measured.astype(object).where(measured.notna(), None).to_dict("records")
        checks = vars(self.checks) | {"themes": by_theme}
        return (
            metrics
            | entries
            | {"checks": checks, "overview": to_json(self.overview), "notes": notes}
        )


def assess_themes(data: ThemeData, themes: Themes) -> ThemeEvidence:
    """Rank the themes as drivers, and compare them between segments and between periods."""
    groups, rows = themes.groups(), data.rows
    coding, base = data.partly_checked(groups), rows.answered
    weights = weights_of(rows.weights, base)
    sizes = np.array([np.count_nonzero(own[base]) for own in data.mentions.T])
    answers = coding.values if base.all() else coding.values[base]
    mentions = Mentions(groups, answers, sizes, rows.clusters[base], weights)
    drivers, notes, segments = _drivers(data, mentions, coding), [], []
    del mentions, answers  # As large as all the rows' mentions.
    for cut in rows.segmentations:
        own, rest, said = divided(rows, cut, coding)
        notes += [*cut.notes, *said]
        segments += [Segments(cut.by, cut.period, own, rest, groups, drivers.effects)] * bool(own)
    comparisons = [each for column in segments for each in column.comparisons()]
    # A later wave has only the coder's mentions, and is set beside the like.
    totals = rows.totals(coding.coded[base])(np.ones_like(base))
    branches = data.partly_checked(themes.branches()).take(base)
    wholes = rows.statistics(branches.coded, base)
    shares = _shares(branches, rows.clusters[base], themes)
    return ThemeEvidence(
        drivers,
        estimate_gaps(comparisons, groups, drivers.effects, notes),
        Wave(groups, totals, drivers.effects, wholes),
        shares,
        CheckSummary.of(coding.take(base), shares, themes),
        Overview.of(rows, totals),
        segments,
        _parents_by_sentiment(data, themes),
    )


def _parents_by_sentiment(data: ThemeData, themes: Themes) -> dict[str, tuple[float, float]]:
    parents, base = themes.branches()[len(themes.groups(by_side=False)) :], data.rows.answered
    if not parents or not any(topic.sentiment for topic in themes):
        return {}
    groups = [group._replace(sentiment=s) for group in parents for s in ("praise", "complaint")]
    shares = Shares.of(data.partly_checked(groups).take(base), data.rows.clusters[base]).share
    pairs = zip(parents, shares.reshape(-1, 2).tolist(), strict=True)
    return {group.theme: (praise, complaint) for group, (praise, complaint) in pairs}


def _shares(coding: PartlyChecked, clusters: Array, themes: Themes) -> pd.DataFrame:
    """The rows of themes.csv. A text counts once for a parent, and intervals are clustered."""
    shares = Shares.of(coding, clusters)
    tree = [(entry.name, entry.parent, entry.description) for entry in themes.tree()]
    return pd.DataFrame(tree, columns=["theme", "parent", "description"]).assign(
        texts=coding.values.sum(axis=0),
        share=shares.share,
        share_low=shares.low,
        share_high=shares.high,
        **accuracy(coding),
    )


def _drivers(data: ThemeData, mentions: Mentions, coding: PartlyChecked) -> Drivers:
    rows, shares = data.rows, None
    if data.checks and (enough := corrects(answers := coding.take(rows.answered))).any():
        # The doubt that a few checks leave is no reason to drop a driver.
        answers = replace(answers, random=answers.random & enough)
        shares = Shares.of(answers, rows.clusters[rows.answered])
    if not rows.outcomes.labelled.any():
        return estimate_drivers(mentions, None, stability=data.stability, shares=shares)
    drivers = estimate_drivers(
        mentions,
        data.sample(mentions.groups),
        labels=rows.outcomes.labels,
        stability=data.stability,
        shares=shares,
        checks=None if shares is None else coding.take(rows.tested),
    )
    if not rows.tested.any():
        wording = (
            "Drivers have no effects: the topics have seen every row's target, so effects need "
            "held-out rows. Set {option}."
        )
        return replace(drivers, notes=[notice("untested", wording, option=spell("holdout", 0.2))])
    return replace(drivers, held_out_only=rows.held_out_only)


def divided(
    rows: Rows, cut: Segmentation, coding: PartlyChecked
) -> tuple[list[Segment], list[Segment], list[Note]]:
    """The segments; for each of more than two, the rest; and what is to be said of them."""
    own = [cut.codes == code for code in range(len(cut.names))]
    rest = [] if cut.period or len(own) <= 2 else [(cut.codes >= 0) & ~side for side in own]
    base = rows.answered if rows.weights is None else rows.answered & (rows.weights > 0)
    corrected, notes = _corrected_segments(cut, [side & base for side in own + rest], coding, rows)
    totals, names = rows.totals(coding.values[rows.answered]), cut.names + [REST] * len(rest)
    found = list(map(Segment, names, map(totals, own + rest), corrected))
    return found[: len(own)], found[len(own) :], notes


def _corrected_segments(
    cut: Segmentation, sides: list[Array], coding: PartlyChecked, rows: Rows
) -> tuple[list[Shares | None], list[Note]]:
    """Each side's shares by its own checks, as the coder may err by segment."""
    if not sides or not coding.random.any() or coding.checked[rows.answered].all():
        return [None] * len(sides), []
    common = correctable(coding.take(rows.answered))
    checked = [
        common.any() and coding.take(side, common).n_random.min() >= MIN_CHECKS for side in sides
    ]
    # A segment is corrected only with its rest; and periods, which are drawn as one line, together.
    by_segment = np.reshape(checked, (-1, len(cut.names)))
    enough = np.asarray(by_segment.all(axis=0) & (len(by_segment) > 1 or all(checked)))
    wording = "Shares by {by!r} are corrected by the checks"
    if not enough.any():
        wording = "Shares by {by!r} are as coded: correcting them takes {n} random checks a group"
    elif not enough.all():
        wording += " only for {names}, as that takes {n} random checks a group"
    if enough.any() and not common.all():
        wording += ". Themes that few of the checks cover are as coded"
    names = ", ".join(compress(cut.names, enough))
    shares = [
        Shares.of(coding.take(side), rows.clusters[side]).where(common) if ok else None
        for side, ok in zip(sides, np.tile(enough, len(by_segment)), strict=True)
    ]
    return shares, [notice("corrected", wording + ".", by=cut.by, n=MIN_CHECKS, names=names)]
