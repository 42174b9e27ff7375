"""Drivers and gaps of a kept fit: all that has to be estimated again when themes are edited."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.options import spell
from supertopics.core.themes import Themes
from supertopics.evaluation.drivers import Drivers, estimate_drivers
from supertopics.evaluation.gaps import Comparison, Gaps, SegmentTotals, estimate_gaps
from supertopics.evaluation.mentions import Mentions
from supertopics.evaluation.theme_data import ThemeData
from supertopics.evaluation.totals import Totals
from supertopics.evaluation.waves import Wave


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


def _totals_of_rows(data: ThemeData, mentions: Mentions) -> Callable[[Array], SegmentTotals]:
    """From a mask to its totals: mentions where there is a text, outcomes where there is one."""
    parts = [
        (sparse.csr_matrix(mentions.matrix, dtype=float), data.has_text),
        (sparse.csr_matrix(data.outcomes[data.labelled], dtype=float), data.labelled),
    ]
    return lambda rows: SegmentTotals(
        *(Totals.of(values[rows[known]], data.units[rows & known]) for values, known in parts)
    )
