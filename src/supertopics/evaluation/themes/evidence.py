"""Drivers and gaps from all that they need of a fit, so that edited themes are estimated again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.options import spell
from supertopics.core.state import SavedState, State
from supertopics.core.targets.numbers import winsorised
from supertopics.core.themes import Group, Themes
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores.controls import design_matrix
from supertopics.evaluation.stats.intervals import Clusters, independent_clusters
from supertopics.evaluation.stats.regression import FINDING_LEVEL, Sample, holm_at_half, regress
from supertopics.evaluation.stats.totals import SufficientStatistics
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

# Held-out rows this many give narrow intervals, so the others aren't worth their time and memory.
_ENOUGH_ROWS = 10_000


@dataclass(frozen=True)
class ThemeData:
    """Each array has an entry per row of the corpus, unless it says otherwise.

    Attributes
    ----------
    mentions : (rows, topics) bool
    units : a code for each row's group, or for its text and that text's copies
    labels : the outcomes' names; [""] for a number, and without a target
    outcomes : (rows, outcomes) numbers, or bool for labels; 0 where not `labelled`
    tested : the labelled rows whose own target had no part in their mentions
    tested_mentions : (tested rows, topics) bool
    covariates : (tested rows, columns) the text's length and the controls
    stability : (topics,)
    """

    mentions: Array
    has_text: Array
    units: Array
    labels: list[Any]
    outcomes: Array
    labelled: Array
    tested: Array
    tested_mentions: Array
    covariates: Array
    held_out_only: bool
    stability: Array | None
    segmentations: list[Segmentation]

    @classmethod
    def of(cls, scored: ScoredCorpus, stability: Array | None) -> "ThemeData":
        """A supervised model has seen its training rows' targets, so those go untested.

        The exception is a model that gives their mentions out of fold, and only once the held-out
        rows alone show a driver: cross-fitted tests are too eager where there is nothing to find.
        """
        corpus, held_out, mentions = scored.corpus, scored.split.held_out, scored.mentions
        labelled, outcomes = np.zeros(len(corpus), dtype=bool), np.zeros((len(corpus), 1))
        if corpus.target is not None:
            labelled, outcomes = corpus.target.labelled, np.nan_to_num(corpus.target.outcomes)
        data = cls(
            mentions,
            corpus.has_text,
            independent_clusters(corpus).codes,
            corpus.classes.tolist() or [""],
            outcomes,
            labelled,
            **_testing(corpus, held_out, mentions),
            held_out_only=True,
            stability=stability,
            segmentations=segmentations(corpus),
        )
        if held_out.sum() >= _ENOUGH_ROWS:
            return data
        if scored.supervised:
            # Labels also shape the themes themselves, which no fold undoes.
            if scored.out_of_fold_mentions is None or len(corpus.classes) or not data.has_driver():
                return data
            mentions = mentions.copy()
            mentions[scored.split.trains] = scored.out_of_fold_mentions
        return replace(data, **_testing(corpus, corpus.labelled, mentions), held_out_only=False)

    def sample(self, groups: Sequence[Group]) -> Sample:
        """The tested rows by theme, with wild values capped."""
        outcomes = self.outcomes
        if outcomes.dtype != bool:
            outcomes = winsorised(np.where(self.labelled, outcomes[:, 0], np.nan))[:, None]
        units = Clusters.of(len(self.units), self.units).take(self.tested)
        mentions = merge_topics(groups, self.tested_mentions)
        return Sample(mentions, outcomes[self.tested], units, self.covariates)

    def has_driver(self) -> bool:
        """Whether any topic's effect is clear."""
        topics = [Group("", "", (topic,)) for topic in range(self.mentions.shape[1])]
        fit = regress(self.sample(topics), self.mentions[self.has_text].mean(axis=0))
        return bool((holm_at_half(fit.p_value) < FINDING_LEVEL).any())

    def export_state(self) -> State:
        """JSON values and numeric arrays, with masks packed into bits."""
        binary = self.outcomes.dtype == bool
        return vars(self) | {
            "n_topics": self.mentions.shape[1],
            "mentions": np.packbits(self.mentions, axis=1),
            "tested_mentions": np.packbits(self.tested_mentions, axis=1),
            "outcomes": np.packbits(self.outcomes, axis=1) if binary else self.outcomes,
            "covariates": self.covariates if self.tested.any() else None,
            "segmentations": [vars(segmentation) for segmentation in self.segmentations],
        }

    @classmethod
    def from_state(cls, state: SavedState) -> "ThemeData":
        """The inverse of `export_state`."""
        has_text = state.array("has_text", (None,), bool)
        n_rows, n_topics = len(has_text), int(state.number("n_topics", above=0))
        labelled, tested = (state.array(name, (n_rows,), bool) for name in ("labelled", "tested"))
        if (tested & ~(labelled & has_text)).any():
            raise state.damaged("tested", "holds rows without a text or a target")
        labels = saved_labels(state)

        def unpacked(name: str, n_columns: int, n_rows: int = n_rows) -> Array:
            bits = state.array(name, (n_rows, -(-n_columns // 8)), np.uint8)
            return np.unpackbits(bits, axis=1, count=n_columns).astype(bool)

        return cls(
            unpacked("mentions", n_topics),
            has_text,
            state.array("units", (n_rows,), np.int64, low=0, high=n_rows),
            labels,
            state.array("outcomes", (n_rows, 1))
            if labels == [""]
            else unpacked("outcomes", len(labels)),
            labelled,
            tested,
            unpacked("tested_mentions", n_topics, tested.sum()),
            state.array("covariates", (tested.sum(), None)) if tested.any() else np.zeros((0, 1)),
            state.value("held_out_only", bool),
            state.array("stability", (n_topics,)) if state.has("stability") else None,
            [Segmentation.from_state(part, n_rows) for part in state.sections("segmentations")],
        )


def _testing(corpus: Corpus, rows: Array, mentions: Array) -> dict[str, Any]:
    """The fields of `ThemeData` that test these rows."""
    covariates = np.log1p(corpus.n_words[rows], dtype=float)[:, None]
    if corpus.controls is not None and corpus.controls.shape[1] and rows.any():
        controls = design_matrix(corpus.controls, rows)[rows]
        covariates = np.hstack([covariates, controls.toarray()])
    return {"tested": rows, "tested_mentions": mentions[rows], "covariates": covariates}


@dataclass(frozen=True)
class ThemeEvidence:
    """`wave` is what the model keeps, to set later waves beside this corpus."""

    drivers: Drivers
    gaps: Gaps
    wave: Wave

    def updated(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """`metrics` with these `drivers` and `gaps`, and their cautions, and no earlier ones."""
        entries = {"drivers": self.drivers.metrics(), "gaps": self.gaps.metrics()}
        stale = {note for name in entries for note in (metrics.get(name) or {}).get("notes", [])}
        kept = [note for note in metrics.get("notes", []) if note not in stale]
        notes = list(dict.fromkeys([*kept, *self.drivers.cautions, *self.gaps.notes]))
        return metrics | entries | {"notes": notes}


def assess_themes(data: ThemeData, themes: Themes) -> ThemeEvidence:
    """Rank the themes as drivers, and compare them between segments and between periods."""
    groups = themes.groups()
    mentions = Mentions.of(groups, data.mentions[data.has_text], data.units[data.has_text])
    drivers, totals = _drivers(data, mentions), _totals_of_rows(data, mentions)
    comparisons = [
        Comparison(cut.by, segment, against, totals(rows), totals(against_rows), cut.period)
        for cut in data.segmentations
        for segment, against, rows, against_rows in cut.contrasts()
    ]
    notes = [note for cut in data.segmentations for note in cut.notes]
    return ThemeEvidence(
        drivers,
        estimate_gaps(comparisons, groups, drivers.effects, notes),
        Wave(groups, totals(np.ones_like(data.has_text)), drivers.effects),
    )


def _drivers(data: ThemeData, mentions: Mentions) -> Drivers:
    if not data.labelled.any():
        return estimate_drivers(mentions, None, stability=data.stability)
    sample = data.sample(mentions.groups)
    drivers = estimate_drivers(mentions, sample, labels=data.labels, stability=data.stability)
    if not data.tested.any():
        note = (
            "Drivers have no effects: the topics have seen every row's target, so effects need "
            f"held-out rows. Set {spell('holdout', 0.2)}."
        )
        return replace(drivers, notes=[note])
    return replace(drivers, held_out_only=data.held_out_only)


def _totals_of_rows(data: ThemeData, mentions: Mentions) -> Callable[[Array], SegmentStatistics]:
    """From a mask to its totals: mentions where there is a text, outcomes where there is one."""
    parts = [
        (sparse.csr_matrix(mentions.matrix, dtype=float), data.has_text),
        (sparse.csr_matrix(data.outcomes[data.labelled], dtype=float), data.labelled),
    ]
    return lambda rows: SegmentStatistics(
        *(
            SufficientStatistics.of(values[rows[known]], data.units[rows & known])
            for values, known in parts
        )
    )
