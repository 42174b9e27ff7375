"""Do the report's intervals and p-values keep their promises? A simulation.

    python -m benchmarks.intervals

Each setting is a large population, in which every true effect and score is known. A run draws a
held-out set from it. Topic 0 has a planted effect: for 10 more points of its share, a number
rises by 0.2 standard deviations of its noise, or the first label gains up to 12 points.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from benchmarks import driver_simulation
from benchmarks.common import parser, print_table
from benchmarks.driver_simulation import simulate_drivers
from supertopics.core.arrays import Array
from supertopics.core.labels import Labels
from supertopics.core.splits import split_rows
from supertopics.core.targets import Classes, Numbers, Target
from supertopics.evaluation.labels.prevalence import label_shares
from supertopics.evaluation.stats.clustered import Clusters
from supertopics.evaluation.stats.intervals import Scores
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.topics.effects import STEP, estimate_effects

N_TOPICS = 10
GROUP_SIZE = 16
PLANTED_NUMBER, PLANTED_PROBABILITY = 0.2, 0.12
THREE_LABELS = (0.3, 0.4, 0.3)
RARE_LABELS = (0.3, 0.4, 0.15, 0.05, 0.03, 0.02, 0.02, 0.01, 0.01, 0.01)


@dataclass(frozen=True)
class Setting:
    """`label_rates` is empty for a number. A small `concentration` makes shares skewed."""

    name: str
    label_rates: tuple[float, ...] = ()
    concentration: float = 0.3
    n_rows: int = 500
    grouped: bool = False
    controlled: bool = False
    skewed_noise: bool = False
    fitted: bool = False


SETTINGS = [
    Setting("number"),
    Setting("number, control", controlled=True),
    Setting("number, 60 groups", grouped=True),
    Setting("number, 60 groups, control", grouped=True, controlled=True),
    Setting("number, skewed shares and noise", concentration=0.02, skewed_noise=True),
    Setting("number, topics fitted by sLDA", fitted=True),
    Setting("3 labels", THREE_LABELS),
    Setting("3 labels, control", THREE_LABELS, controlled=True),
    Setting("3 labels, 60 groups", THREE_LABELS, grouped=True),
    Setting("3 labels, 60 groups, control", THREE_LABELS, grouped=True, controlled=True),
    Setting("10 labels down to 1%, skewed shares", RARE_LABELS, concentration=0.02),
    Setting("the same, 60 groups", RARE_LABELS, concentration=0.02, grouped=True),
    Setting("number, 60 rows", n_rows=60),
    Setting("3 labels, 12 groups", THREE_LABELS, n_rows=100, grouped=True),
]


@dataclass(frozen=True)
class Population:
    """Rows come in consecutive groups of `GROUP_SIZE`. `target` is (rows, outcomes)."""

    shares: Array
    target: Array
    control: Array | None
    expected: Array
    planted_topic: int = 0


def make_population(setting: Setting, rng: np.random.Generator) -> Population:
    n_rows = 24_000 if setting.fitted else 160_000

    def partly_shared(own: Array) -> Array:
        """In a grouped setting, half of the rows take the value of their group's first row."""
        shared = (rng.random(n_rows) < 0.5) & setting.grouped
        return own[np.where(shared, np.arange(n_rows) // GROUP_SIZE * GROUP_SIZE, range(n_rows))]

    shares = partly_shared(rng.dirichlet(np.full(N_TOPICS, setting.concentration), n_rows))
    # The control follows topic 1, which would seem to have an effect if it were ignored.
    control = (shares[:, 1] + rng.random(n_rows)) / 2 * setting.controlled
    if setting.label_rates:
        first = np.eye(len(setting.label_rates))[0]
        rates = np.outer(1 - 0.5 * control, setting.label_rates) + np.outer(0.5 * control, first)
        pull = PLANTED_PROBABILITY / STEP * shares[:, :1] / (1 - setting.label_rates[0])
        expected = rates + np.minimum(pull, 1) * (first - rates)
        draws = partly_shared(rng.random((n_rows, 1)))
        target = np.eye(len(first))[(draws > expected.cumsum(axis=1)[:, :-1]).sum(axis=1)]
    else:
        noise = (
            rng.exponential(size=n_rows) - 1 if setting.skewed_noise else rng.normal(size=n_rows)
        )
        expected = (PLANTED_NUMBER / STEP * shares[:, 0] + 3 * control)[:, None]
        target = expected + partly_shared(noise)[:, None]
    if setting.fitted:
        return through_fitted_topics(shares, target, rng)
    return Population(shares, target, control[:, None] if setting.controlled else None, expected)


def through_fitted_topics(shares: Array, target: Array, rng: np.random.Generator) -> Population:
    """Write texts from the shares, fit sLDA on some, and keep what it infers for the others."""
    from supertopics.models.gibbs import SLDARegressor

    topic_word = rng.dirichlet(np.full(200, 0.05), N_TOPICS)
    counts = sparse.csr_matrix(rng.multinomial(60, shares @ topic_word))
    n_train = 100 * GROUP_SIZE
    model = SLDARegressor(N_TOPICS, n_chains=1, n_jobs=1, random_state=0)
    model.fit(counts[:n_train], target[:n_train, 0])
    new = counts[n_train:]
    planted = int((model.topic_word_ @ topic_word[0]).argmax())
    return Population(
        model.transform(new), target[n_train:], None, model.predict(new)[:, None], planted
    )


def true_effects(population: Population) -> Array:
    """(topics, outcomes), by plain least squares on everyone."""
    others = [np.ones(len(population.shares))]
    if population.control is not None:
        others.append(population.control[:, 0])
    return STEP * np.array(
        [
            np.linalg.lstsq(np.column_stack([share, *others]), population.target)[0][0]
            for share in population.shares.T
        ]
    )


def draw(setting: Setting, size: int, rng: np.random.Generator) -> tuple[Array, Array, Clusters]:
    """Rows for the texts, unrelated rows of the same grouping for a shuffled target, and units."""
    if not setting.grouped:
        rows = rng.integers(size, size=setting.n_rows)
        return rows, rng.permutation(rows), Clusters.of(len(rows), None)
    sizes = rng.integers(1, GROUP_SIZE + 1, size=round(0.12 * setting.n_rows))
    groups = np.repeat(np.arange(len(sizes)), sizes)
    within = np.concatenate([rng.permutation(GROUP_SIZE)[:n] for n in sizes])
    starts = rng.integers(size // GROUP_SIZE, size=len(sizes)) * GROUP_SIZE
    shuffled = rng.permutation(starts)
    return starts[groups] + within, shuffled[groups] + within, Clusters.of(len(groups), groups)


def as_truth(target: Array) -> Target:
    if target.shape[1] == 1:
        return Numbers.of(target[:, 0])
    labels = Labels(np.arange(target.shape[1]), target == 1, np.ones(len(target), bool), "single")
    return Classes("label", "it was planted", target.argmax(axis=1), labels)


def simulate_effects(setting: Setting, n_runs: int, seed: int = 0) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    population = make_population(setting, rng)
    true = true_effects(population).ravel()
    labels = range(len(setting.label_rates)) or None
    planted = population.planted_topic * population.target.shape[1]
    expected = population.expected if labels else population.expected[:, 0]
    everyone = as_truth(population.target)
    name, true_score = next(iter(everyone.scores(everyone.decide(expected)).items()))
    covered, planted_covered, found, false, score_covered = [], [], [], [], []
    for _ in range(n_runs):
        rows, shuffled, units = draw(setting, len(population.shares), rng)
        real, null = (
            estimate_effects(
                population.shares[rows],
                population.target[outcome_rows],
                units,
                labels=labels,
                controls=None if population.control is None else population.control[outcome_rows],
            ).table
            for outcome_rows in (rows, shuffled)
        )
        inside, given = (real["low"] <= true) & (true <= real["high"]), real["low"].notna()
        covered.extend(inside[given])
        if given[planted]:
            planted_covered.append(inside[planted])
        found.append(real["p_adjusted"][planted] < FINDING_LEVEL)
        false.append((null["p_adjusted"] < FINDING_LEVEL).any())
        truth = as_truth(population.target[rows])
        scores = Scores.of(truth.statistics(truth.decide(expected[rows])), units)
        low, high = scores.bounds(name)
        score_covered.append(low <= true_score <= high)
    return {
        "effects covered": float(np.mean(covered)),
        "planted effect": float(true[planted]),
        "planted covered": float(np.mean(planted_covered)),
        "planted found": float(np.mean(found)),
        "finding when shuffled": float(np.mean(false)),
        "score covered": float(np.mean(score_covered)),
    }


def simulate_label_shares(
    rates: tuple[float, ...], n_labelled: int, skill: float, n_runs: int, seed: int = 0
) -> dict[str, float]:
    """A corpus of 5,000, and a classifier that leans to the first label and knows its own rows."""
    rng = np.random.default_rng(seed)
    n_rows, classes = 5000, np.arange(len(rates))
    labelled = np.arange(n_rows) < n_labelled
    covered, uncorrected_covered, widths, plain_widths = [], [], [], []
    for run in range(n_runs):
        codes = rng.choice(classes, n_rows, p=rates)
        actual = codes[:, None] == classes
        split = split_rows(labelled, np.arange(n_rows), 0.2, strata=codes, seed=run)
        logits = skill * actual + rng.normal(size=actual.shape) + 0.5 * (classes == 0)
        said = softmax(2 * logits + np.log(rates), axis=1)
        said = np.where((labelled & split.trains)[:, None], actual, said)
        labels = Labels(classes, actual & labelled[:, None], labelled, "single")
        rows = {"held_out": split.held_out, "unlabelled": ~labelled}
        powered = label_shares(labels, said, **rows)
        plain = label_shares(labels, np.zeros_like(said), **rows)
        for true, naive, row, alone in zip(
            actual.mean(axis=0), said.mean(axis=0), powered, plain, strict=True
        ):
            covered.append(row.low <= true <= row.high)
            widths.append(row.high - row.low)
            plain_widths.append(alone.high - alone.low)
            uncorrected_covered.append(abs(naive - true) <= widths[-1] / 2)
    return {
        "covered": float(np.mean(covered)),
        "width": float(np.mean(widths)),
        "width from labels alone": float(np.mean(plain_widths)),
        "covered if uncorrected": float(np.mean(uncorrected_covered)),
    }


def label_share_results(n_runs: int) -> Iterator[tuple[str, dict[str, float]]]:
    for rates, n_labelled in ((THREE_LABELS, 300), (THREE_LABELS, 1000), (RARE_LABELS, 500)):
        for quality, skill in (("useless", 0.0), ("fair", 1.5), ("good", 3.5)):
            name = f"{len(rates)} labels, {n_labelled} labelled, {quality} classifier"
            yield name, simulate_label_shares(rates, n_labelled, skill, n_runs)


def show(results: dict[str, dict[str, float]]) -> None:
    header = ["setting", *next(iter(results.values()))]
    print_table(header, ([name, *result.values()] for name, result in results.items()))


def main() -> None:
    options = parser(__doc__, needs_data=False)
    options.add_argument("--runs", type=int, default=400, help="held-out sets per setting")
    parts = ["effects", "drivers", "shares"]
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    given = options.parse_args()
    if "effects" in given.parts:
        show({setting.name: simulate_effects(setting, given.runs) for setting in SETTINGS})
    if "drivers" in given.parts:
        show({s.name: simulate_drivers(s, given.runs) for s in driver_simulation.SETTINGS})
    if "shares" in given.parts:
        show(dict(label_share_results(given.runs)))


if __name__ == "__main__":
    main()
