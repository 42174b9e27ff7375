"""Drivers and gaps from all that they need of a fit, so that edited themes are estimated again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.notes import Note, notice
from supertopics.core.options import spell
from supertopics.core.state import Checked, Saved, SavedState, State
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
    Comparison,
    Gaps,
    SegmentStatistics,
    Wave,
    estimate_gaps,
)
from supertopics.evaluation.themes.segments import Segmentation, segmentations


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
    """

    answered: Annotated[Array, Checked("rows", dtype=bool)]
    clusters: Annotated[Array, Checked("rows", dtype=np.int64, low=0)]
    outcomes: Annotated[Outcomes, Checked("rows")]
    segmentations: Annotated[Sequence[Segmentation], Checked("rows")]
    tested: Annotated[Array, Checked("rows", dtype=bool)]
    held_out_only: bool
    covariates: Annotated[Array | None, Checked("tested", "covariates")]
    tested_mentions: Annotated[Array | None, Checked("tested", "topics", dtype=np.uint8)] = None

    @classmethod
    def of(cls, scored: ScoredCorpus) -> "Rows":
        """Where a training row's target may have shaped its mentions, that row goes untested."""
        corpus, answered = scored.corpus, scored.predictions.answers(scored.corpus.has_text)
        held_out_only = scored.supervised and not scored.blind_to_target
        tested = answered & (scored.split.held_out if held_out_only else corpus.labelled)
        return cls(
            answered,
            independent_clusters(corpus).codes,
            Outcomes.of(corpus),
            segmentations(corpus),
            tested,
            held_out_only,
            _covariates(corpus, tested) if tested.any() else None,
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
        values = merge_topics(groups, self.mentions)
        if (checks := self.checks) is None:
            return PartlyChecked(values, values, *[np.broadcast_to(False, values.shape)] * 2)
        judged = np.ones_like(values)
        if checks.judged is not None:
            judged = ~merge_topics([g._replace(sentiment="") for g in groups], ~checks.judged)
        checked, random = judged & checks.checked[:, None], judged & checks.random[:, None]
        coded = values.copy()
        coded[checks.random] = merge_topics(groups, checks.coded)
        return PartlyChecked(values, np.where(random, coded, values), checked, random)

    def sample(self, groups: Sequence[Group]) -> Sample:
        """The tested rows by theme."""
        rows, tested = self.rows, self.rows.tested
        by_topic = self.mentions[tested] if rows.tested_mentions is None else rows.tested_mentions
        clusters = Clusters.of(len(tested), rows.clusters).take(tested)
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
class ThemeEvidence:
    """`wave` is what the model keeps, to set later waves beside; `shares` is themes.csv."""

    drivers: Drivers
    gaps: Gaps
    wave: Wave
    shares: pd.DataFrame
    checks: CheckSummary

    def updated(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """`metrics` with these `drivers`, `gaps`, `checks` and cautions, and no earlier ones."""
        entries = {"drivers": self.drivers.metrics(), "gaps": self.gaps.metrics()}
        stale = {note for name in entries for note in (metrics.get(name) or {}).get("notes", [])}
        kept = [str(note) for note in metrics.get("notes", []) if str(note) not in stale]
        notes = list(dict.fromkeys([*kept, *map(str, [*self.drivers.cautions, *self.gaps.notes])]))
        measured = self.shares.dropna(subset="f1")[
            ["theme", "checked", "precision", "recall", "f1"]
        ]
        by_theme = measured.astype(object).where(measured.notna(), None).to_dict("records")
        checks = vars(self.checks) | {"themes": by_theme}
        return metrics | entries | {"checks": checks, "notes": notes}


def assess_themes(data: ThemeData, themes: Themes) -> ThemeEvidence:
    """Rank the themes as drivers, and compare them between segments and between periods."""
    groups, rows = themes.groups(), data.rows
    coding, base = data.partly_checked(groups), rows.answered
    mentions = Mentions.of(groups, data.mentions[base], rows.clusters[base])
    drivers, totals = _drivers(data, mentions, coding), _totals_of_rows(rows, mentions.matrix)
    comparisons, notes = [], []
    for cut in rows.segmentations:
        corrections, said = _corrected_segments(cut, coding, rows)
        notes += [*cut.notes, *said]
        comparisons += [
            Comparison(cut.by, segment, against, totals(own), totals(others), cut.period, shares)
            for (segment, against, own, others), shares in zip(
                cut.contrasts(), corrections, strict=True
            )
        ]
    shares = _shares(data, themes)
    return ThemeEvidence(
        drivers,
        estimate_gaps(comparisons, groups, drivers.effects, notes),
        # A later wave has only the coder's mentions, and is set beside the like.
        Wave(
            groups, _totals_of_rows(rows, coding.coded[base])(np.ones_like(base)), drivers.effects
        ),
        shares,
        CheckSummary.of(coding.take(base), shares, themes),
    )


def _shares(data: ThemeData, themes: Themes) -> pd.DataFrame:
    """The rows of themes.csv. A text counts once for a parent, and intervals are clustered."""
    coding = data.partly_checked(themes.branches()).take(data.rows.answered)
    shares = Shares.of(coding, data.rows.clusters[data.rows.answered])
    tree = [(entry.name, entry.parent, entry.description) for entry in themes.tree()]
    return pd.DataFrame(tree, columns=["theme", "parent", "description"]).assign(
        texts=coding.values.sum(axis=0),
        share=shares.share,
        share_low=shares.low,
        share_high=shares.high,
        **accuracy(coding),
    )


def _drivers(data: ThemeData, mentions: Mentions, coding: PartlyChecked) -> Drivers:
    rows, answers = data.rows, coding.take(data.rows.answered)
    shares = None
    if (enough := corrects(answers)).any():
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


def _corrected_segments(
    cut: Segmentation, coding: PartlyChecked, rows: Rows
) -> tuple[list[tuple[Shares, Shares] | None], list[Note]]:
    """For each contrast, each side's shares by its own checks, as the coder may err by segment."""
    pairs = [[side & rows.answered for side in sides] for _, _, *sides in cut.contrasts()]
    if not pairs or not coding.random.any() or coding.checked[rows.answered].all():
        return [None] * len(pairs), []
    common = correctable(coding.take(rows.answered))
    enough = [
        common.any()
        and all(coding.take(side, common).n_random.min() >= MIN_CHECKS for side in pair)
        for pair in pairs
    ]
    # Periods are drawn as one line, so all are corrected or none.
    enough = [all(enough)] * len(enough) if cut.period else enough

    def shares(side: Array) -> Shares:
        return Shares.of(coding.take(side), rows.clusters[side]).where(common)

    wording = "Shares by {by!r} are corrected by the checks"
    if not any(enough):
        wording = "Shares by {by!r} are as coded: correcting them takes {n} random checks a group"
    elif not all(enough):
        wording += " only for {names}, as that takes {n} random checks a group"
    if any(enough) and not common.all():
        wording += ". Themes that few of the checks cover are as coded"
    names = ", ".join(each[0] for each in compress(cut.contrasts(), enough))
    note = notice("corrected", wording + ".", by=cut.by, n=MIN_CHECKS, names=names)
    both = zip(pairs, enough, strict=True)
    return [(shares(own), shares(others)) if ok else None for (own, others), ok in both], [note]


def _totals_of_rows(rows: Rows, mentions: Array) -> Callable[[Array], SegmentStatistics]:
    """From a mask to its totals: mentions where there is a text, outcomes where there is one."""
    labelled = rows.outcomes.labelled
    parts = [
        (sparse.csr_matrix(mentions, dtype=float), rows.answered),
        (sparse.csr_matrix(rows.outcomes.values[labelled], dtype=float), labelled),
    ]
    return lambda chosen: SegmentStatistics(
        *(
            SufficientStatistics.of(values[chosen[known]], rows.clusters[chosen & known])
            for values, known in parts
        )
    )
