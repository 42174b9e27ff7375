"""Both experiments of the parallel sLDA paper: four methods, four shards, sampled prediction.

Two corpora stand in for the paper's 10-K filings and earnings: film reviews and their ratings,
and earnings calls and their later volatility.
"""

import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import ShuffleSplit

from benchmarks.common import load_paper_corpus, parser, print_table
from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import SupertopicsWarning
from supertopics.models.gibbs import SLDAClassifier, SLDARegressor
from supertopics.text import Vectorizer

METHODS: dict[str, dict[str, Any]] = {
    "non-parallel": {"n_shards": 1},
    "naive combination": {"n_shards": 4, "combine": "naive"},
    "simple average": {"n_shards": 4, "combine": "simple"},
    "weighted average": {"n_shards": 4, "combine": "weighted"},
}
# The paper's method, without our extensions. It gives neither K nor the number of sweeps.
PAPER = {"n_topics": 20, "n_chains": 1, "init": "random", "refit": False, "inference": "sampled"}
NUMERIC_TRAIN_SHARE = 3000 / 4216


@dataclass(frozen=True)
class Experiment:
    name: str
    kind: type[SLDARegressor] | type[SLDAClassifier]
    measure: str
    counts: Counts
    y: Array
    train_share: float

    def error(self, predictions: Array, truth: Array) -> float:
        wrong = (predictions - truth) ** 2 if self.kind is SLDARegressor else predictions != truth
        return float(wrong.mean())


def load_experiments(data: Path) -> list[Experiment]:
    calls = pd.read_parquet(data / "earnings_calls.parquet")
    # As in the paper, the phrases are chosen before the split. They never see a target.
    phrases = Vectorizer(phrases="adjective-noun", min_df=0.02).fit_transform(calls["transcript"])
    volatility = calls["future_volatility"].to_numpy()
    parts = [pd.read_csv(data / f"film_ratings_{part}.csv.gz") for part in ("train", "test")]
    films = pd.concat(parts)
    words, ratings = Vectorizer().fit_transform(films["review"]), films["rating"].to_numpy()
    imdb = load_paper_corpus(data, "IMDB")
    return [
        Experiment("Film ratings", SLDARegressor, "MSE", words, ratings, NUMERIC_TRAIN_SHARE),
        Experiment(
            "Earnings calls", SLDARegressor, "MSE", phrases, volatility, NUMERIC_TRAIN_SHARE
        ),
        Experiment("IMDB", SLDAClassifier, "Error rate", imdb.train, imdb.train_labels, 0.8),
    ]


def run(experiment: Experiment, n_repeats: int, n_sweeps: int) -> Array:
    """(methods, repeats, 2): the seconds to fit and predict, and the test error."""
    counts, y = experiment.counts, experiment.y
    splits = ShuffleSplit(n_repeats, train_size=experiment.train_share, random_state=0).split(y)
    results = np.empty((len(METHODS), n_repeats, 2))
    for repeat, (train, test) in enumerate(splits):
        settings = PAPER | {"random_state": repeat}
        # Untimed: ρ is chosen on this repeat's training rows, and all four methods share it.
        tuned = experiment.kind(**settings, n_sweeps=20).fit(counts[train], y[train])
        settings |= {
            "noise_variance": tuned.fitted_settings()["noise_variance"],
            "n_sweeps": n_sweeps,
        }
        for row, method in enumerate(METHODS.values()):
            start = time.perf_counter()
            model = experiment.kind(**settings, **method).fit(counts[train], y[train])
            error = experiment.error(model.predict(counts[test]), y[test])
            results[row, repeat] = time.perf_counter() - start, error
    return results


def report(experiment: Experiment, results: Array) -> None:
    n_documents, n_terms = experiment.counts.shape
    trivial = experiment.y.var() if experiment.kind is SLDARegressor else 0.5
    print(
        f"{experiment.name}: {n_documents:,} documents, {n_terms:,} terms, {results.shape[1]} "
        f"repeats, mean ± standard error. Without a model the error is {trivial:.4f}.\n"
    )

    def summary(values: Array, digits: int) -> str:
        standard_error = values.std(ddof=1) / np.sqrt(len(values))
        return f"{values.mean():.{digits}f} ± {standard_error:.{digits}f}"

    print_table(
        ["Method", "Seconds", experiment.measure, "Less the non-parallel error"],
        [
            [name, summary(seconds, 2), summary(errors, 4), summary(errors - results[0, :, 1], 4)]
            for name, (seconds, errors) in zip(METHODS, results.transpose(0, 2, 1), strict=True)
        ],
    )


def draw(experiments: list[Experiment], results: list[Array], path: Path) -> None:
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    panels = figure.subplots(1, len(experiments), squeeze=False)[0]
    for axes, experiment, result in zip(panels, experiments, results, strict=True):
        for name, marker, repeats in zip(METHODS, "osD^", result, strict=True):
            axes.scatter(*repeats.T, label=name, marker=marker, alpha=0.7)
        axes.set(title=experiment.name, xlabel="Seconds to fit and predict")
        axes.set(ylabel=experiment.measure, xlim=(0, 1.08 * result[..., 0].max()))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
    print(f"Time against error: {path}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--repeats", type=int, default=3)
    arguments = options.parse_args()
    warnings.filterwarnings("ignore", 'combine="naive"', SupertopicsWarning)
    experiments = load_experiments(arguments.data)
    results = []
    for experiment in experiments:
        results.append(run(experiment, arguments.repeats, n_sweeps=100))
        report(experiment, results[-1])
    draw(experiments, results, arguments.out / "slda_replication.png")


if __name__ == "__main__":
    main()
