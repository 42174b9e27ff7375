"""Whether weighted intervals cover a population's true figures, and how often a finding is false.

A run draws a survey in which the young are sampled more often, mention other things, and care more
about one theme. Weights undo that, and may vary at random besides. `region` has nothing to do with
anything, so every difference that is found by it is false.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.predictions import Predictions
from supertopics.core.targets import Numbers
from supertopics.core.themes import Themes
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.intervals import Scores
from supertopics.evaluation.themes.crosstabs import crosstabs
from supertopics.evaluation.themes.evidence import Checks, Outcomes, Rows, ThemeData, assess_themes
from supertopics.evaluation.themes.segments import Segmentation

YOUNG = 0.1
# Of the old, and of the young.
RATES = np.array([[0.15, 0.4, 0.3, 0.2, 0.05, 0.02], [0.8, 0.2, 0.3, 0.2, 0.15, 0.02]])
EFFECTS = np.array([[-0.4, 0.6, 0, 0.3, -1, 1], [-1.5, 0.6, 0, 0.3, -1, 1]])
THEMES = Themes.of_names([f"theme {number}" for number in range(RATES.shape[1])])


@dataclass(frozen=True)
class Design:
    """The sample's share of the young, the spread of the log weights, and a household's rows."""

    young: float
    spread: float = 0
    household: int = 1


DESIGNS = {
    "mild": Design(0.2, 0.3),
    "oversampled": Design(0.5),
    "uneven": Design(0.5, 0.9),
    "clustered": Design(0.5, 0.3, household=4),
}


def people(design: Design, n_rows: int, rng: np.random.Generator) -> tuple[Array, ...]:
    """Their mentions, outcomes, weights, households and regions."""
    home, n_homes = np.arange(n_rows) // design.household, -(-n_rows // design.household)
    young = (rng.random(n_homes) < design.young).astype(int)[home]
    # Half of a household says what its head does.
    lots = rng.random((n_rows, RATES.shape[1]))
    lots = np.where(rng.random(lots.shape) < 0.5, lots, lots[home * design.household])
    mentions = lots < RATES[young]
    noise = rng.normal(0, 0.5, n_homes)[home] + rng.normal(0, 0.5, n_rows)
    outcome = 3 + (mentions * EFFECTS[young]).sum(axis=1) + noise
    weights = np.where(young, YOUNG / design.young, (1 - YOUNG) / (1 - design.young))
    weights = 1000 * weights * rng.lognormal(0, design.spread, n_homes)[home]
    return mentions, outcome, weights, home, rng.integers(3, size=n_homes)[home]


def predicted(mentions: Array) -> Array:
    return np.asarray(3 + mentions @ EFFECTS[0])


@cache
def population() -> dict[str, Array]:
    """The true figures."""
    mentions, outcome, *_ = people(Design(YOUNG), 400_000, np.random.default_rng(0))
    terms = np.column_stack([mentions, np.ones(len(outcome))])
    return {
        "shares": np.array([1 - YOUNG, YOUNG]) @ RATES,
        "mean": outcome.mean(),
        "effects": np.linalg.lstsq(terms, outcome, rcond=None)[0][:-1],
        "r2": 1 - np.mean((outcome - predicted(mentions)) ** 2) / outcome.var(),
    }


def surveyed(design: Design, n_rows: int, seed: int) -> ThemeData:
    rng = np.random.default_rng(seed)
    mentions, outcome, weights, home, region = people(design, n_rows, rng)
    every = np.ones(n_rows, dtype=bool)
    rows = Rows(
        answered=every,
        clusters=home,
        outcomes=Outcomes([""], outcome[:, None], every),
        segmentations=[Segmentation("region", region, ["east", "north", "south"], False, [])],
        tested=every,
        held_out_only=False,
        covariates=rng.normal(size=(n_rows, 1)),
        weights=weights,
    )
    return ThemeData(rows, mentions, None)


def miscoded(data: ThemeData, n_checks: int, seed: int) -> ThemeData:
    """By a coder that misses a third of the mentions, and then checked at random."""
    rng, truth = np.random.default_rng([seed, 1]), data.mentions
    coded = rng.random(truth.shape) < np.where(truth, 0.67, 0.03)
    random = rng.permutation(len(truth)) < n_checks
    checks = Checks(random, random, coded[random])
    return replace(data, mentions=np.where(random[:, None], truth, coded), checks=checks)


def one_run(design: Design, n_rows: int, seed: int) -> dict[str, float]:
    data, true = surveyed(design, n_rows, seed), population()
    rows, found = data.rows, assess_themes(data, THEMES)
    alike = replace(rows, weights=None, segmentations=[])
    unweighted = assess_themes(replace(data, rows=alike), THEMES)
    alone = replace(data, rows=replace(rows, segmentations=[]))
    corrected = assess_themes(miscoded(alone, n_rows // 4, seed), THEMES)
    drivers, drivers_corrected = (
        each.drivers.table.assign(corrected=each.drivers.corrected).sort_values("theme")
        for each in (found, corrected)
    )
    (mean,), gaps = found.overview.means, found.gaps.comparisons
    said = Predictions.without_topics(n_rows, predicted(data.mentions))
    statistics = Numbers.of(rows.outcomes.values[:, 0]).statistics(said)
    r2 = Scores.of(statistics, Clusters(rows.clusters, weights=rows.weights)).bounds("r2")

    def covers(table: pd.DataFrame, value: Array | float, prefix: str = "") -> pd.Series:
        inside = (table[prefix + "low"] <= value) & (value <= table[prefix + "high"])
        return inside.astype(float).where(table[prefix + "low"].notna())

    shares = covers(found.shares, true["shares"], "share_")
    effects = covers(drivers_corrected, true["effects"])
    return {
        "effective base": found.overview.texts.effective,
        "shares covered, unweighted": covers(unweighted.shares, true["shares"], "share_").mean(),
        "shares covered": shares.mean(),
        "the rarest share covered": shares.iloc[-1],
        "mean covered": mean.low <= true["mean"] <= mean.high,
        "R² covered": r2[0] <= true["r2"] <= r2[1],
        "effects covered": covers(drivers, true["effects"]).mean(),
        "impacts covered": covers(drivers, true["effects"] * true["shares"], "impact_").mean(),
        "gaps covered": covers(gaps, 0).mean(),
        "corrected shares covered": covers(corrected.shares, true["shares"], "share_").mean(),
        "corrected effects covered": effects[drivers_corrected["corrected"].eq(True)].mean(),
        "runs with a false gap": (gaps["p_adjusted"] < 0.05).any(),
        "runs with a false difference in themes": (found.gaps.table["p_adjusted"] < 0.05).any(),
        "rows with a false letter": (crosstabs(data, THEMES)[1].shares.above != "").any(1).mean(),
    }


def measured(design: Design, n_rows: int, n_runs: int) -> pd.Series:
    """Means over the runs."""
    return pd.DataFrame(one_run(design, n_rows, seed) for seed in range(n_runs)).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=800)
    asked = parser.parse_args()
    table = {name: measured(design, asked.rows, asked.runs) for name, design in DESIGNS.items()}
    print(pd.DataFrame(table).round(3).to_string())
