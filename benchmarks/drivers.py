"""Drivers and gaps of the passage model, on real restaurant reviews.

    python -m benchmarks.drivers --data DIR [--parts seeds planted coverage shuffled]

seeds      do five seeds and orders of 600 reviews rank the same drivers first?
planted    is a complaint in 8% of one segment and 1% of the other that gap's first theme?
coverage   do intervals cover when every labelled row is used?
shuffled   how often is there a finding when the stars and the segment are shuffled?
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import parser, print_table
from benchmarks.driver_simulation import Population, covered, has_a_gap_finding, true_values
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import collecting_warnings
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.drivers import merge_topics
from supertopics.evaluation.themes.evidence import ThemeEvidence, assess_themes
from supertopics.jobs.analyze import fit_project
from supertopics.jobs.project import Project
from supertopics.jobs.settings import Settings

COMPLAINTS = {
    "waiting": [
        "We waited over an hour to be seated.",
        "The wait for our order was far too long.",
        "It took forever before anything arrived.",
        "We were kept waiting for forty minutes.",
        "Expect a very long wait even with a booking.",
        "They left us standing in line for ages.",
    ],
    "parking": [
        "Parking was a nightmare.",
        "There is nowhere to park your car.",
        "We circled the block for ages to find a parking spot.",
        "The parking lot is tiny and always full.",
        "They charge a fortune for the garage next door.",
        "Good luck finding somewhere to leave the car.",
    ],
}
# Each complaint, and the stars that it costs.
PLANTINGS = [("waiting", 1), ("parking", 1), ("waiting", 0)]


@dataclass(frozen=True)
class Run:
    fit: Project
    evidence: ThemeEvidence

    def mentioning(self, topics: str) -> Array:
        """The rows that mention any of the topics in a table's cell."""
        numbers = [int(topic) for topic in topics.split("|")]
        return np.asarray(self.fit.coding.mentions[:, numbers].any(axis=1))


def run(reviews: pd.DataFrame, cache: Path, seed: int, **options: Any) -> Run:
    columns = {name: name for name in ("segment", "group") if name in reviews}
    settings = Settings.of(
        text="review",
        target="stars",
        model="passages",
        seed=seed,
        cache_dir=cache,
        **columns | options,
    )
    with collecting_warnings(silent=True):
        fit = fit_project(reviews, settings)
    return Run(fit, assess_themes(fit.theme_data(), fit.themes))


def with_segment(reviews: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Two segments at random, which keep the edits of one review together."""
    codes = pd.factorize(reviews["group"])[0]
    return reviews.assign(segment=rng.choice(["north", "south"], codes.max() + 1)[codes])


def seeds(reviews: pd.DataFrame, cache: Path, n_runs: int) -> dict[str, Any]:
    reviews, firsts = reviews.loc["train"].sample(600, random_state=0), []
    for seed in range(min(n_runs, 5)):
        first = run(reviews.sample(frac=1, random_state=seed), cache, seed).evidence.drivers.table[
            :5
        ]
        names = first["theme"].str.removesuffix(" in general") + ": " + first["sentiment"]
        print(*names, sep="; ")
        firsts.append(names.tolist())
    pairs = list(combinations(firsts, 2))
    shared = [len({*ours} & {*theirs}) for ours, theirs in pairs]
    return {
        "pairs of runs with the same first driver": float(
            np.mean([a[0] == b[0] for a, b in pairs])
        ),
        "of the first five in common, on average": float(np.mean(shared)),
        "of the first five in common, at least": min(shared),
    }


def planted(reviews: pd.DataFrame, cache: Path, n_runs: int) -> Iterator[tuple[str, str]]:
    for name, lost in PLANTINGS:
        found = 0
        for seed in range(n_runs):
            rng = np.random.default_rng(seed)
            sample = with_segment(reviews.sample(3000, random_state=seed, ignore_index=True), rng)
            has = rng.random(len(sample)) < np.where(sample["segment"] == "south", 0.08, 0.01)
            sample.loc[has, "review"] += " " + rng.choice(COMPLAINTS[name], has.sum()).astype(
                object
            )
            sample["stars"] = np.maximum(sample["stars"] - lost * has, 1)
            result = run(sample, cache, seed)
            first = result.evidence.gaps.table.iloc[0]
            is_it = result.mentioning(first["topics"])[has].mean() >= 0.5
            print(
                name, seed, *first[["theme", "sentiment", "share", "p_adjusted"]], is_it, flush=True
            )
            found += bool(is_it and first["p_adjusted"] < FINDING_LEVEL)
        yield f"{name}, costing {lost} stars, is first and clear", f"{found} of {n_runs}"


def shuffled(reviews: pd.DataFrame, cache: Path, n_runs: int) -> dict[str, str]:
    drivers = gaps = 0
    for seed in range(n_runs):
        rng = np.random.default_rng(seed)
        sample = with_segment(reviews.sample(1000, random_state=seed, ignore_index=True), rng)
        evidence = run(sample.assign(stars=rng.permutation(sample["stars"])), cache, seed).evidence
        drivers += bool((evidence.drivers.table["p_adjusted"] < FINDING_LEVEL).any())
        gaps += has_a_gap_finding(evidence)
    return {
        "a driver, stars shuffled": f"{drivers} of {n_runs}",
        "a gap, segment shuffled": f"{gaps} of {n_runs}",
    }


def joined_reviews(reviews: pd.DataFrame, size: int) -> pd.DataFrame:
    """Texts that each join two reviews, with their mean stars and a segment that follows it."""
    rng = np.random.default_rng(0)
    whole = reviews[reviews["review"].str.contains(r"[.!?]$")]
    first, second = (
        whole.sample(size, replace=True, random_state=rng, ignore_index=True) for _ in "12"
    )
    stars = (first["stars"] + second["stars"]) / 2
    texts, segment = first["review"] + " " + second["review"], rng.random(size) < (stars + 2) / 10
    return pd.DataFrame({"review": texts, "stars": stars, "segment": segment})


def coverage(reviews: pd.DataFrame, cache: Path, n_runs: int) -> Iterator[tuple[str, float]]:
    """Each fit has its own topics, so its truth is found anew, on 12,000 unseen texts."""
    texts, rng, unseen = (
        joined_reviews(reviews, 12_000 + 1200 * n_runs),
        np.random.default_rng(1),
        None,
    )
    for noise in (0.3, 1.2):
        noisy = texts.assign(stars=texts["stars"] + rng.normal(0, noise, len(texts)))
        inside = defaultdict(list)
        for seed in range(n_runs):
            result = run(noisy.iloc[12_000 + 1200 * seed :].head(1200), cache, seed)
            model, others = result.fit.model, noisy.head(12_000)
            if unseen is None:
                model.estimator.set_params(cache_dir=cache)
                unseen = model.read(Corpus(others["review"].tolist()))
            population = Population(
                merge_topics(result.fit.themes.groups(), model.infer(unseen).mentions),
                others[["stars"]].to_numpy(),
                others["segment"].to_numpy(),
                model.vectorizer.transform(others["review"]).sum(axis=1).A1,
                None,
            )
            for name, results in covered(result.evidence, true_values(population)).items():
                inside[name] += results
        for name, results in inside.items():
            yield f"noise {noise}: {name}s covered", float(np.mean(results))


def main() -> None:
    parts = {"seeds": seeds, "planted": planted, "coverage": coverage, "shuffled": shuffled}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--runs", type=int, default=10, help="fits per setting")
    options.add_argument("--cache", type=Path, help="of embeddings; by default under --out")
    given = options.parse_args()
    files = [given.data / f"restaurants_{part}.csv.gz" for part in ("train", "test")]
    reviews = pd.concat(map(pd.read_csv, files), keys=["train", "test"])
    reviews = reviews[["review", "stars", "original"]].rename(columns={"original": "group"})
    for part in given.parts:
        results = parts[part](reviews, given.cache or given.out / "embeddings", given.runs)
        print_table([part, "result"], dict(results).items())


if __name__ == "__main__":
    main()
