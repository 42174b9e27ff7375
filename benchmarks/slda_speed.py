"""The sampler beside tomotopy's SLDAModel, on half of IMDB's training reviews with a ±1 target.

Both have one thread, and the same priors and noise variance. Our times are those of the whole
`fit`, and tomotopy's those of its sweeps alone. Needs tomotopy.
"""

from functools import partial
from typing import Any

import numpy as np
import tomotopy
from scipy import sparse

from benchmarks.common import PaperCorpus, load_paper_corpus, parser, print_table, timed
from supertopics.core.arrays import Array
from supertopics.models.gibbs import SLDARegressor
from supertopics.models.gibbs.ensemble import Batch, Member

ALPHA, BETA = 0.1, 0.01
# The second is about our default here, and suits tomotopy best of 1, 0.3, 0.1 and 0.03.
WEAK, STRONG = 0.3, 0.03
TOPICS = (20, 50, 100, 500)
# Ours is a default chain's length. All of tomotopy's sweeps cost the same, so a few will do.
TIMED_SWEEPS, PEER_TIMED_SWEEPS = 50, 4
PEER_CHECKPOINTS = (5, 10, 20, 40, 80)
# Our fits as chains and sweeps, from the cheapest.
EFFORTS = ((1, 1), (1, 2), (1, 3), (1, 5), (2, 3), (2, 5), (2, 10), (4, 10), (4, 20))


class Race:
    def __init__(self, corpus: PaperCorpus) -> None:
        self.train, self.signs = corpus.train[::2], 2.0 * corpus.train_labels[::2] - 1
        self.test, self.test_signs = corpus.test[::5], 2.0 * corpus.test_labels[::5] - 1

    def accuracy(self, predictions: Array) -> float:
        return float((np.sign(predictions) == self.test_signs).mean())

    def ours(self, n_topics: int, **settings: Any) -> tuple[float, SLDARegressor]:
        priors = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA}
        settings = {"n_chains": 1, "n_jobs": 1, "refit": False, "random_state": 0} | settings
        model = SLDARegressor(n_topics, **priors, **settings)
        return timed(partial(model.fit, self.train, self.signs))

    def peer(self, n_topics: int, noise_variance: float) -> Any:
        model = tomotopy.SLDAModel(
            k=n_topics, vars="l", alpha=ALPHA, eta=BETA, glm_param=[noise_variance], seed=0
        )
        model.optim_interval = 0  # Keeps α fixed, as ours is.
        for row, sign in zip(self.train, self.signs, strict=True):
            model.add_doc(np.repeat(row.indices, row.data).astype(str).tolist(), y=[float(sign)])
        model.train(0, workers=1)
        return model

    def peer_accuracy(self, peer: Any) -> float:
        """By our inference. Its own predicts from a single draw, and scores about 0.03 less."""
        smoothed = [peer.get_topic_word_dist(topic, normalize=False) for topic in range(peer.k)]
        counts = np.zeros((self.train.shape[1], peer.k))
        counts[np.array(list(peer.used_vocabs), int)] = np.rint(np.transpose(smoothed) - BETA)
        member = Member(sparse.csr_matrix(counts), 1, np.array(peer.get_regression_coef(0)))
        topics = member.topic_counts(Batch(self.test), ALPHA, BETA, None)
        return self.accuracy(topics @ member.coefficients)


def rates(race: Race, n_topics: int, n_rounds: int) -> list[object]:
    ours = partial(race.ours, n_topics, init="random")
    ours(n_sweeps=1, noise_variance=WEAK)  # Compiles.
    peer, rounds = race.peer(n_topics, WEAK), []
    for _ in range(n_rounds):
        theirs = timed(partial(peer.train, PEER_TIMED_SWEEPS, workers=1))[0] / PEER_TIMED_SWEEPS
        fits = [ours(n_sweeps=TIMED_SWEEPS, noise_variance=rho)[0] for rho in (WEAK, STRONG)]
        rounds.append([theirs, *np.divide(fits, TIMED_SWEEPS)])
    theirs, weak, strong = race.train.sum() / 1e6 / np.median(rounds, axis=0)
    return [n_topics, *(f"{x:.1f}" for x in (theirs, weak, weak / theirs, strong, strong / theirs))]


def times_to_accuracy(race: Race, n_topics: int) -> list[list[object]]:
    """To what tomotopy has at its first checkpoint, and at its best."""
    peer, spent, checkpoints = race.peer(n_topics, STRONG), 0.0, []
    for n_sweeps in PEER_CHECKPOINTS:
        spent += timed(partial(peer.train, n_sweeps - peer.global_step, workers=1))[0]
        checkpoints.append((n_sweeps, race.peer_accuracy(peer), spent))
    efforts, accuracy = iter(EFFORTS), 0.0
    rows: list[list[object]] = []
    for peer_sweeps, goal, spent in (checkpoints[0], max(checkpoints, key=lambda c: c[1])):
        while accuracy < goal and (effort := next(efforts, None)):
            n_chains, n_sweeps = effort
            seconds, model = race.ours(
                n_topics, n_chains=n_chains, n_sweeps=n_sweeps, noise_variance=STRONG
            )
            accuracy = race.accuracy(model.predict(race.test))
        ratio = f"{spent / seconds:.1f}" if accuracy >= goal else "not reached"
        ours = [f"{n_chains} × {n_sweeps}", accuracy, f"{seconds:.2f}"]
        rows.append([n_topics, peer_sweeps, goal, f"{spent:.2f}", *ours, ratio])
    return rows


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--topics", nargs="+", type=int, default=TOPICS)
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    race = Race(load_paper_corpus(arguments.data, "IMDB"))
    print("Million tokens a second\n")
    print_table(
        ["K", "tomotopy", "Ours", "Ratio", f"Ours at ρ = {STRONG}", "Ratio"],
        [rates(race, n_topics, arguments.rounds) for n_topics in arguments.topics],
    )
    print(f"Time to equal held-out accuracy, at ρ = {STRONG}\n")
    header = ["K", "tomotopy's sweeps", "Accuracy", "Seconds", "Our chains × sweeps"]
    print_table(
        [*header, "Accuracy", "Seconds", "Ratio"],
        [row for n_topics in arguments.topics for row in times_to_accuracy(race, n_topics)],
    )


if __name__ == "__main__":
    main()
