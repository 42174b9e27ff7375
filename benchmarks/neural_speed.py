"""LANTM's speed: an epoch beside one of TopMost's ECRTM, and a fit beside a busy process."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import supertopics as st
from benchmarks.common import ROUNDS, load_paper_corpus, parser, print_table, timed
from benchmarks.neural_defaults import N_REVIEWS, REVIEWS, verdicts
from benchmarks.topmost_peer import ecrtm_epochs
from supertopics.text.tokens.word_vectors import corpus_word_vectors

EPOCHS = 3
Row = tuple[str, float, str, float]


def epoch(data: Path, rounds: int) -> Row:
    """Ours is a longer fit less a fit of one epoch. Neither side's first epoch counts."""
    corpus = load_paper_corpus(data, "20NG")
    vectors = corpus_word_vectors(corpus.train)
    peer = ecrtm_epochs(corpus.train, vectors)

    def ours(n_epochs: int) -> float:
        model = st.LANTM.from_paper(max_epochs=n_epochs, word_vectors=vectors, random_state=0)
        return timed(partial(model.fit, corpus.train, corpus.train_labels))[0]

    next(peer), ours(1)
    turns = [
        ((ours(EPOCHS + 1) - ours(1)) / EPOCHS, timed(partial(next, peer))[0])
        for _ in range(rounds)
    ]
    own, other = np.median(turns, axis=0)
    return "An epoch of LANTM+ECRTM", own, "an epoch of TopMost's ECRTM", other


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def crowded(data: Path, name: str, rounds: int) -> Row:
    table = verdicts(data, name)[:N_REVIEWS]
    counts = st.Vectorizer().fit_transform(table["review"])
    fit, turns = partial(st.LANTM(random_state=0).fit, counts, table["verdict"]), []
    for _ in range(rounds):
        idle = timed(fit)[0]
        with busy_process():
            turns.append((idle, timed(fit)[0]))
    idle, busy = np.median(turns, axis=0)
    ours = f"A default fit on {N_REVIEWS:,} reviews of {name}"
    return ours, idle, "the same beside a busy process", busy


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = options.parse_args()
    data, rounds = arguments.data, arguments.rounds
    rows = [epoch(data, rounds), *(crowded(data, name, rounds) for name in REVIEWS)]
    print_table(
        ["Ours", "Seconds", "Beside", "Seconds", "Ratio"],
        [[ours, f"{a:.2f}", other, f"{b:.2f}", f"{b / a:.1f}"] for ours, a, other, b in rows],
    )


if __name__ == "__main__":
    main()
