"""Whether corrected shares, gaps and effects cover the truth, with coders that are biased.

A run draws a corpus, codes it with errors, and checks some texts at random and some that the coder
got wrong. Shares are set beside the corpus's true ones, and effects beside those that made it.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import Checks, Outcomes, Rows, ThemeData, assess_themes
from supertopics.evaluation.themes.segments import Segmentation

RATES = np.array([0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0.005])
EFFECTS = np.array([-1, 0, 0.6, -0.3, 0.8, -1, 0, 1.5, 0])
# How many times as often the second segment mentions each theme.
RISES = np.array([1, 1.4, 1, 0.6, 1, 1, 2, 1, 1])
THEMES = Themes.of_names([f"theme {number}" for number in range(len(RATES))])


@dataclass(frozen=True)
class Coder:
    """Its recall and its false mentions per true one. It may find less in some texts."""

    recall: float
    false: float
    by_segment: float = 0
    by_outcome: float = 0


CODERS = {
    "good": Coder(0.95, 0.05),
    "misses half": Coder(0.5, 0.1),
    "finds too much": Coder(0.85, 0.8),
    "biased by segment": Coder(0.9, 0.2, by_segment=0.45),
    "biased by outcome": Coder(0.9, 0.3, by_outcome=0.45),
}


def simulated(
    coder: Coder, n_checks: int, seed: int, n_rows: int = 3000, n_picked: int = 20
) -> tuple[ThemeData, Array]:
    """The checked corpus, and its true mentions."""
    rng = np.random.default_rng(seed)
    segment = rng.integers(2, size=n_rows)
    truth = rng.random((n_rows, len(RATES))) < RATES * RISES ** segment[:, None]
    outcome = truth @ EFFECTS + rng.normal(0, 0.7, n_rows)
    keen = 1 - coder.by_segment * segment - coder.by_outcome * (outcome > np.median(outcome))
    chance = np.where(truth, coder.recall, coder.false * RATES / (1 - RATES)) * keen[:, None]
    coded = rng.random(truth.shape) < chance

    picked, random = np.zeros((2, n_rows), dtype=bool)
    picked[np.flatnonzero((coded != truth).any(axis=1))[:n_picked]] = True
    random[rng.permutation(np.flatnonzero(~picked))[:n_checks]] = True
    every, checked = np.ones(n_rows, dtype=bool), picked | random
    rows = Rows(
        answered=every,
        clusters=np.arange(n_rows),
        outcomes=Outcomes([""], outcome[:, None], every),
        segmentations=[Segmentation("region", segment, ["north", "south"], False, [])],
        tested=every,
        held_out_only=False,
        covariates=rng.normal(size=(n_rows, 1)),
    )
    checks = Checks(checked, random, coded[random])
    return ThemeData(rows, np.where(checked[:, None], truth, coded), None, checks), truth


def one_run(coder: Coder, n_checks: int, seed: int) -> pd.DataFrame:
    """A row for each theme. A figure that doesn't apply to it is NaN."""
    data, truth = simulated(coder, n_checks, seed)
    assert data.checks is not None
    found = assess_themes(data, THEMES)
    plain = assess_themes(ThemeData(data.rows, data.mentions, None), THEMES)
    share, rest = truth.mean(axis=0), ~data.checks.checked
    hits = (truth & data.mentions)[rest].sum(axis=0)
    f1 = 2 * hits / (truth[rest].sum(axis=0) + data.mentions[rest].sum(axis=0))
    drivers, before = (
        each.table.assign(clear=each.clear, corrected=each.corrected)
        .set_index("theme")
        .sort_index()
        for each in (found.drivers, plain.drivers)
    )
    gaps, gaps_before = (e.gaps.table.set_index("theme").loc[THEMES.names] for e in (found, plain))
    corrected, moved = drivers["corrected"].eq(True), gaps["share"] != gaps_before["share"]

    def covers(table: pd.DataFrame, value: Array, prefix: str = "") -> pd.Series:
        return (table[prefix + "low"] <= value) & (value <= table[prefix + "high"])

    columns = {
        "shares covered, as coded": covers(plain.shares, share, "share_"),
        "shares covered": covers(found.shares, share, "share_"),
        "rare shares covered": covers(found.shares, share, "share_").where(RATES <= 0.02),
        "width": found.shares["share_high"] - found.shares["share_low"],
        "F1 overstated": found.shares["f1"] - f1,
        "effects corrected": corrected,
        "effects covered, as coded": covers(before, EFFECTS).where(corrected),
        "effects covered": covers(drivers, EFFECTS).where(corrected),
        "true drivers kept": drivers["clear"].where(before["clear"] & (EFFECTS != 0)),
        "gaps corrected": moved,
        "false gaps, as coded": (gaps_before["p_adjusted"] < 0.05).where(moved & (RISES == 1)),
        "false gaps": (gaps["p_adjusted"] < 0.05).where(moved & (RISES == 1)),
        "parts of gaps covered": covers(gaps, EFFECTS * RATES * (RISES - 1)).where(
            moved & corrected
        ),
    }
    return pd.DataFrame({name: cells.to_numpy(dtype=float) for name, cells in columns.items()})


def measured(coder: Coder, n_checks: int, n_runs: int) -> pd.Series:
    """Means over the runs and the themes."""
    return pd.concat([one_run(coder, n_checks, seed) for seed in range(n_runs)]).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    n_runs = parser.parse_args().runs
    for n_checks in (10, 50, 200, 800):
        table = {name: measured(coder, n_checks, n_runs) for name, coder in CODERS.items()}
        print(f"\n{n_checks} random checks\n{pd.DataFrame(table).round(3).to_string()}", flush=True)
