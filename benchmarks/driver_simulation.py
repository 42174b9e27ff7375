"""The part of benchmarks/intervals.py that simulates drivers and gaps.

Each setting is a large population with two segments, in which every true effect, impact and
contribution is known. A run draws a corpus from it, and estimates effects on a fifth of that.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.special import softmax

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.labels import as_label_array
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets import Classes, Numbers
from supertopics.core.themes import Themes
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.evidence import ThemeData, ThemeEvidence, assess_themes
from supertopics.evaluation.themes.gaps import UNEXPLAINED

RATES = np.array([0.3, 0.3, 0.2, 0.2, 0.15, 0.1, 0.1, 0.05, 0.03, 0.02])
EFFECTS = np.array([-0.8, 0.5, 0, 0.3, 0, -0.5, 0, 1, 0, -1])
# How many times as often the second segment mentions each theme.
RISES = np.array([1.3, 1, 1.3, 0.8, 1, 1, 1, 2, 1, 1])
GROUP_SIZE = 16


@dataclass(frozen=True)
class Setting:
    """`label_rates` is empty for a number. `units` is "rows", "groups" or "copies"."""

    name: str
    label_rates: tuple[float, ...] = ()
    n_rows: int = 2500
    units: str = "rows"
    controlled: bool = False
    skewed_noise: bool = False
    one_theme_each: bool = False
    second_segment: float = 0.5
    fitted: bool = False


SETTINGS = [
    Setting("number"),
    Setting("number, control", controlled=True),
    Setting("number, 300 groups", units="groups"),
    Setting("number, 300 groups, control", units="groups", controlled=True),
    Setting("number, 5 copies of each text", units="copies"),
    Setting("number, skewed noise, a segment of 3%", skewed_noise=True, second_segment=0.03),
    Setting("number, one theme a text", one_theme_each=True),
    Setting("number, 400 rows", n_rows=400),
    Setting("number, 70 groups", n_rows=600, units="groups"),
    Setting("number, topics fitted by sLDA", fitted=True),
    Setting("2 labels", (0.7, 0.3)),
    Setting("3 labels, 300 groups", (0.3, 0.4, 0.3), units="groups"),
    Setting("2 labels, 70 groups", (0.7, 0.3), n_rows=600, units="groups"),
    Setting("2 labels, 5 copies of each text", (0.7, 0.3), units="copies"),
    Setting("6 labels down to 2%", (0.1, 0.5, 0.25, 0.08, 0.05, 0.02)),
]


@dataclass(frozen=True)
class Population:
    """Rows come in consecutive groups of `GROUP_SIZE`. `outcomes` is (rows, outcomes)."""

    mentions: Array
    outcomes: Array
    second: Array
    n_words: Array
    control: Array | None

    def take(self, rows: Array) -> "Population":
        return Population(*(None if part is None else part[rows] for part in vars(self).values()))


def make_population(setting: Setting, rng: np.random.Generator) -> Population:
    n_rows = 40_000 if setting.fitted else 320_000

    def partly_shared(own: Array, share: float = 0.5) -> Array:
        """In a grouped setting, that share of the rows take the value of their group's first."""
        shared = (rng.random(n_rows) < share) & (setting.units == "groups")
        return own[np.where(shared, np.arange(n_rows) // GROUP_SIZE * GROUP_SIZE, range(n_rows))]

    second = partly_shared(rng.random(n_rows) < setting.second_segment, share=1)
    rates = RATES * np.where(second[:, None], RISES, 1)
    # A talkative writer mentions more of everything, so mentions are correlated.
    talk = rng.uniform(0.4, 1.6, (n_rows, 1))
    mentions = rng.random(rates.shape) < rates * talk
    if setting.one_theme_each:
        mentions = rng.multinomial(1, rates / rates.sum(axis=1, keepdims=True)) == 1
    mentions = partly_shared(mentions)
    # The control follows theme 2, which would seem to have an effect if it were ignored.
    control = (mentions[:, 2] + rng.normal(size=n_rows)) * setting.controlled
    signal = mentions @ EFFECTS + control + 0.1 * second
    if setting.label_rates:
        logits = np.log(setting.label_rates) + np.outer(signal, np.eye(len(setting.label_rates))[0])
        codes = (partly_shared(rng.random((n_rows, 1))) > softmax(logits, 1).cumsum(1)[:, :-1]).sum(
            1
        )
        outcomes = codes[:, None] == np.arange(len(setting.label_rates))
    else:
        noise = rng.exponential(size=n_rows) if setting.skewed_noise else rng.normal(size=n_rows)
        outcomes = (signal + partly_shared(noise * (1 + 0.5 * mentions[:, 5])))[:, None]
    n_words = rng.poisson(10 * talk[:, 0]) + 1
    population = Population(
        mentions, outcomes, second, n_words, control if setting.controlled else None
    )
    return through_fitted_topics(population, rng) if setting.fitted else population


def through_fitted_topics(population: Population, rng: np.random.Generator) -> Population:
    """Write texts from the mentions, fit sLDA on some, and keep its mentions in the others."""
    from supertopics.models.gibbs import SLDARegressor

    topic_word = rng.dirichlet(np.full(300, 0.05), len(RATES) + 1)
    passages = np.column_stack([population.mentions, np.ones(len(population.second))])
    counts = sparse.csr_matrix(rng.poisson(8 * passages @ topic_word))
    model = SLDARegressor(len(RATES), n_chains=1, n_jobs=1, random_state=0)
    model.fit(counts[:2000], population.outcomes[:2000, 0])
    new = Corpus(None, counts=counts[2000:])
    rest = population.take(np.arange(2000, counts.shape[0]))
    return replace(rest, mentions=model.infer(new).mentions, n_words=new.n_words)


def true_values(population: Population, against_average: bool = False) -> dict[str, Array]:
    """Each (themes, outcomes), by plain least squares on everyone."""
    mentions, second = population.mentions, population.second
    shares = mentions.mean(axis=0)
    free = linalg.null_space(shares[None]) if against_average else np.eye(len(shares))
    others = [np.ones(len(second)), np.log1p(population.n_words)]
    if population.control is not None:
        others.append(population.control)
    fitted = np.linalg.lstsq(np.column_stack([mentions @ free, *others]), population.outcomes)[0]
    effects = free @ fitted[: free.shape[1]]
    change = mentions[second].mean(axis=0) - mentions[~second].mean(axis=0)
    return {
        "effect": effects,
        "impact": effects * shares[:, None],
        "contribution": effects * change[:, None],
    }


def draw(setting: Setting, size: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Rows for the texts, unrelated rows of the same grouping to shuffle with, and the units."""
    if setting.units == "groups":
        sizes = rng.integers(1, GROUP_SIZE + 1, size=round(0.12 * setting.n_rows))
        units = np.repeat(np.arange(len(sizes)), sizes)
        within = np.concatenate([rng.permutation(GROUP_SIZE)[:n] for n in sizes])
        starts = rng.integers(size // GROUP_SIZE, size=len(sizes)) * GROUP_SIZE
        return starts[units] + within, rng.permutation(starts)[units] + within, units
    units = np.arange(setting.n_rows) // (5 if setting.units == "copies" else 1)
    rows = rng.integers(size, size=units[-1] + 1)
    return rows[units], rng.permutation(rows)[units], units


def assess_sample(sample: Population, units: Array, kind: str = "rows") -> ThemeEvidence:
    """The product's drivers and gaps, with every fifth unit held out."""
    (n_rows, n_themes), outcomes = sample.mentions.shape, sample.outcomes
    target = Numbers.of(outcomes[:, 0])
    if outcomes.shape[1] > 1:
        target = Classes.of(as_label_array(outcomes.argmax(axis=1).tolist()))
    corpus = Corpus(
        None,
        target,
        groups=units if kind == "groups" else None,
        copies=units if kind == "copies" else np.arange(n_rows),
        controls=None if sample.control is None else pd.DataFrame({"control": sample.control}),
        segments=pd.DataFrame({"segment": sample.second}),
        counts=sparse.csr_matrix(sample.n_words[:, None]),
    )
    shares, held_out = sample.mentions.astype(float), units % 5 == 0
    said = Predictions(shares, np.zeros(n_rows), mentions=sample.mentions)
    scored = ScoredCorpus(corpus, Split(~held_out, held_out), said)
    themes = Themes.of_names([str(number) for number in range(n_themes)])
    return assess_themes(ThemeData.of(scored, None), themes)


def covered(evidence: ThemeEvidence, true: dict[str, Array]) -> dict[str, list[bool]]:
    """For each interval that is given, whether it holds the true value."""
    drivers, gaps = evidence.drivers.table, evidence.gaps.table
    tables = {
        "effect": (drivers, "low", "high"),
        "impact": (drivers, "impact_low", "impact_high"),
        "contribution": (gaps[gaps["theme"] != UNEXPLAINED], "low", "high"),
    }
    columns = {"|".join(map(str, g.topics)): n for n, g in enumerate(evidence.wave.groups)}
    inside = {}
    for name, (table, low, high) in tables.items():
        given = table.dropna(subset=low)
        labels = [label or 0 for label in given["label"]]
        values = true[name][given["topics"].map(columns), labels]
        inside[name] = ((given[low] <= values) & (values <= given[high])).tolist()
    return inside


def has_a_gap_finding(evidence: ThemeEvidence) -> bool:
    tables = (evidence.gaps.table, evidence.gaps.comparisons)
    return any((table["p_adjusted"] < FINDING_LEVEL).any() for table in tables)


def simulate_drivers(setting: Setting, n_runs: int, seed: int = 0) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    population = make_population(setting, rng)
    true = true_values(population, setting.one_theme_each)
    inside: dict[str, list[bool]] = {name: [] for name in true}
    found, false_drivers, false_gaps = [], [], []
    for _ in range(n_runs):
        rows, shuffled, units = draw(setting, len(population.second), rng)
        sample, unrelated = population.take(rows), population.take(shuffled)
        real = assess_sample(sample, units, setting.units)
        for name, results in covered(real, true).items():
            inside[name] += results
        found.append(real.drivers.headline is not None)
        # The target and the segment are each shuffled apart from the texts, and from each other.
        elsewhere = population.take(draw_like(rows, len(population.second), rng))
        null = replace(unrelated, mentions=sample.mentions, second=elsewhere.second)
        evidence = assess_sample(null, units, setting.units)
        false_drivers.append((evidence.drivers.table["p_adjusted"] < FINDING_LEVEL).any())
        false_gaps.append(has_a_gap_finding(evidence))
    return {f"{name}s covered": float(np.mean(results)) for name, results in inside.items()} | {
        "has a headline": float(np.mean(found)),
        "finding, target shuffled": float(np.mean(false_drivers)),
        "finding, segment shuffled": float(np.mean(false_gaps)),
    }


def draw_like(rows: Array, size: int, rng: np.random.Generator) -> Array:
    """Other rows, which are copies or share a group just where these do."""
    return np.asarray(
        rng.permutation(size // GROUP_SIZE)[rows // GROUP_SIZE] * GROUP_SIZE + rows % GROUP_SIZE
    )
