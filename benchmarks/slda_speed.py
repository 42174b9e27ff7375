"""The sampler beside tomotopy's SLDAModel and topica's SupervisedLDA, on IMDB with a ±1 target.

All use one thread, and the same priors and noise variance wherever they can be set. Our times are
those of the whole `fit`. Needs tomotopy and topica.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from typing import Any

import numba
import numpy as np
import tomotopy
import topica

from benchmarks.common import ROUNDS, load_paper_corpus, parser, print_table, timed
from supertopics.core.arrays import Array, Counts
from supertopics.models.gibbs import SLDARegressor
from supertopics.models.gibbs.count_tables import Blocks, Tokens, blocks_for, table
from supertopics.models.gibbs.vectors import lane_totals, load, total

ALPHA, BETA, NOISE_VARIANCE = 0.1, 0.01, 0.3
SWEEPS = {20: 30, 50: 30, 100: 25, 500: 8}
PARTS = ("sweeps", "limits", "results", "workers", "compiling")
FIRST_FIT = """
import time
from supertopics.models.gibbs import SLDARegressor
start = time.perf_counter()
SLDARegressor(50, n_sweeps=1, n_chains=1).fit([[1, 2], [3, 0]], [0, 1]).predict([[1, 1]])
print(time.perf_counter() - start)
"""


def as_tokens(counts: Counts) -> list[list[str]]:
    return [np.repeat(row.indices, row.data).astype(str).tolist() for row in counts]


class Race:
    def __init__(self, train: Counts, signs: Array, test: Counts, test_signs: Array) -> None:
        self.train, self.signs, self.test, self.test_signs = train, signs, test, test_signs
        self.train_tokens, self.test_tokens = as_tokens(train), as_tokens(test)

    def accuracy(self, predictions: Array) -> float:
        return float((np.sign(predictions) == self.test_signs[: len(predictions)]).mean())

    def ours(self, n_topics: int, n_sweeps: int, **changes: Any) -> tuple[float, SLDARegressor]:
        model = SLDARegressor(
            n_topics,
            n_sweeps=1,
            n_chains=1,
            n_shards=1,
            noise_variance=NOISE_VARIANCE,
            doc_topic_prior=ALPHA,
            topic_word_prior=BETA,
            init="random",
            refit=False,
            n_jobs=1,
            random_state=0,
        ).set_params(**changes)
        model.fit(self.train[:50], self.signs[:50]).predict(self.test[:5])  # Compiles.
        return timed(lambda: model.set_params(n_sweeps=n_sweeps).fit(self.train, self.signs))

    def tomotopy_model(self, n_topics: int) -> Any:
        model = tomotopy.SLDAModel(
            k=n_topics, vars="l", alpha=ALPHA, eta=BETA, glm_param=[NOISE_VARIANCE], seed=0
        )
        model.optim_interval = 0  # Keeps α fixed, as ours is.
        for tokens, sign in zip(self.train_tokens, self.signs, strict=True):
            model.add_doc(tokens, y=[float(sign)])
        return model

    def tomotopy_predict(self, model: Any, n_documents: int) -> tuple[float, Array]:
        """The time of `infer` alone, with its default of 100 iterations."""
        documents = [model.make_doc(tokens) for tokens in self.test_tokens[:n_documents]]
        seconds, _ = timed(lambda: model.infer(documents, workers=1))
        return seconds, np.array([model.estimate(document)[0] for document in documents])

    def topica_rate(self, n_topics: int) -> float:
        """Tokens a second on every 20th document, set-up taken out. It fits its own ρ."""
        documents, signs = self.train_tokens[::20], self.signs[::20].tolist()

        def fit(n_sweeps: int) -> None:
            model = topica.SupervisedLDA(n_topics, alpha=ALPHA, inference="gibbs")
            model.fit(documents, signs, iters=n_sweeps, keep_theta_draws=False, progress=False)

        short, long = (timed(partial(fit, n_sweeps))[0] for n_sweeps in (1, 4))
        return 3 * sum(map(len, documents)) / (long - short)


def compare_sweeps(race: Race, sweeps_by_topics: dict[int, int], n_rounds: int) -> None:
    rows = []
    for n_topics, n_sweeps in sweeps_by_topics.items():
        n_scored = race.test.shape[0] // (1 if n_topics <= 100 else 10)
        rounds = []
        for _ in range(n_rounds):
            seconds, model = race.ours(n_topics, n_sweeps)
            peer = race.tomotopy_model(n_topics)
            rounds.append((seconds, timed(partial(peer.train, n_sweeps, workers=1))[0]))
        seconds, peer_seconds = np.median(rounds, axis=0)
        millions = race.train.sum() * n_sweeps / 1e6
        rates = (millions / seconds, millions / peer_seconds, race.topica_rate(n_topics) / 1e6)
        rows.append(
            [
                n_topics,
                n_sweeps,
                *(f"{rate:.2f}" for rate in rates),
                f"{peer_seconds / seconds:.1f}",
                race.accuracy(model.predict(race.test[:n_scored])),
                race.accuracy(race.tomotopy_predict(peer, n_scored)[1]),
            ]
        )
    print("Million tokens a second, and held-out accuracy at equal sweeps\n")
    header = ["K", "Sweeps", "Ours", "tomotopy", "topica", "Ours / tomotopy"]
    print_table([*header, "Our accuracy", "tomotopy's"], rows)


def compare_limits(race: Race, all_topics: list[int]) -> None:
    """A dense draw must at least fetch its word's row of N_kw and multiply it by one other."""
    words, rows = Tokens.of(race.train).words, []
    for n_topics in all_topics:
        tables = table(race.train.shape[1], n_topics, 1.0), table(1, n_topics, 1.0)
        read = partial(read_rows, blocks_for(n_topics), words, *tables)
        seconds = min(timed(read)[0] for _ in range(1 + ROUNDS))
        rows.append([n_topics, tables[1].nbytes, f"{len(words) / seconds / 1e6:.0f}"])
    print("The limit that memory and vector width set\n")
    print_table(["K", "Bytes a token", "Million tokens a second"], rows)


@numba.njit
def read_rows(blocks: Blocks, words: Array, word_topic: Array, leaning: Array) -> Any:
    sums = lane_totals(load(leaning, 0, blocks))
    for word in words:
        sums = sums + lane_totals(load(word_topic, word, blocks) * load(leaning, 0, blocks))
    return total(sums)


def compare_results(race: Race, peer_sweeps: int) -> None:
    peer = race.tomotopy_model(50)
    peer_seconds, _ = timed(lambda: peer.train(peer_sweeps, workers=1))
    infer_seconds, predictions = race.tomotopy_predict(peer, race.test.shape[0])
    goal = race.accuracy(predictions)
    for n_sweeps in (5, 10, 15, 20, 30, 50, 100, 200):
        seconds, model = race.ours(50, n_sweeps)
        predict_seconds, predictions = timed(partial(model.predict, race.test))
        if race.accuracy(predictions) >= goal:
            break
    print(f"Time to tomotopy's accuracy at K = 50, and to predict {len(predictions):,} reviews\n")
    print_table(
        ["", "Sweeps", "Accuracy", "Fit (s)", "Predict (s)"],
        [
            ["tomotopy", peer_sweeps, goal, peer_seconds, infer_seconds],
            ["ours", n_sweeps, race.accuracy(predictions), seconds, predict_seconds],
            ["ratio", "", "", peer_seconds / seconds, infer_seconds / predict_seconds],
        ],
    )


def compare_workers(race: Race, n_sweeps: int) -> None:
    one, two, weighted = (
        race.ours(50, n_sweeps, n_shards=4, n_jobs=n_jobs, combine=combine)[0]
        for n_jobs, combine in [(1, "simple"), (2, "simple"), (2, "weighted")]
    )
    print(f"Four shards, K = 50, {n_sweeps} sweeps\n")
    print_table(
        ["Fit", "Seconds", "Ratio"],
        [
            ["one worker", one, ""],
            ["two workers", two, f"{one / two:.2f} times as fast"],
            ["two workers, weighted average", weighted, f"{weighted / two:.2f} times the cost"],
        ],
    )


def compare_first_fits() -> None:
    with tempfile.TemporaryDirectory() as cache:
        run = partial(subprocess.check_output, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        cold, warm = (float(run([sys.executable, "-c", FIRST_FIT])) for _ in range(2))
    print("Left out of the times above, K = 50\n")
    print_table(["Kernels", "Seconds"], [["compiled, once", cold], ["loaded from the cache", warm]])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--quick", action="store_true", help="a small run, to see that it works")
    options.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options.add_argument("--topics", nargs="+", type=int, choices=SWEEPS, default=list(SWEEPS))
    options.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = options.parse_args()
    corpus = load_paper_corpus(arguments.data, "IMDB")
    step = 10 if arguments.quick else 1
    signs, test_signs = 2.0 * corpus.train_labels - 1, 2.0 * corpus.test_labels - 1
    race = Race(
        corpus.train[::step], signs[::step], corpus.test[:: 5 * step], test_signs[:: 5 * step]
    )
    sweeps = {n_topics: SWEEPS[n_topics] for n_topics in arguments.topics}
    parts = {
        "sweeps": partial(compare_sweeps, race, sweeps, arguments.rounds),
        "limits": partial(compare_limits, race, arguments.topics),
        "results": partial(compare_results, race, peer_sweeps=200),
        "workers": partial(compare_workers, race, n_sweeps=100),
        "compiling": compare_first_fits,
    }
    for name in arguments.parts:
        parts[name]()


if __name__ == "__main__":
    main()
