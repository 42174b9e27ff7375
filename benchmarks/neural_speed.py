"""LANTM's speed on 20NG: beside TopMost's ECRTM, another checkout, and a busy process.

`--against` names the checkout. To get the first release: git worktree add ../released 8e20d14
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import supertopics as st
from benchmarks.commands import fit_line, seconds, write_reviews
from benchmarks.common import ROUNDS, cost_of, load_paper_corpus, parser, print_table, timed
from benchmarks.topmost_peer import ecrtm_epochs
from supertopics.text.tokens.word_vectors import corpus_word_vectors

EPOCHS = 3
# Programs that any checkout can run. Each writes the seconds of its `work` to its first argument.
START = """
import sys, time, numpy as np, pandas as pd, torch, supertopics as st
from pathlib import Path
from scipy import sparse
source, rounds = Path(sys.argv[2]), 1
"""
END = """
import timeit
Path(sys.argv[1]).write_text(str(np.median(timeit.repeat(work, number=1, repeat=rounds))))
"""
SCORING = f"""
model = st.LANTM(50, label_inference="elbo", max_epochs=3, random_state=0)
model.fit(sparse.load_npz(source / "train_bows.npz"), np.load(source / "train_labels.npy"))
test, rounds = sparse.load_npz(source / "test_bows.npz"), {ROUNDS}
work = lambda: model.predict_proba(test)
"""
FITTING = """
table = pd.read_csv(source).head(1600)
counts, model = st.Vectorizer().fit_transform(table["review"]), st.LANTM(random_state=0)
work = lambda: model.fit(counts, table["verdict"])
"""
Row = tuple[str, float, str, float]


def program(work: str, source: Path, scratch: Path, checkout: Path | None = None) -> float:
    said = scratch / "seconds"
    cost_of(sys.executable, "-c", START + work + END, said, source, checkout=checkout)
    return float(said.read_text())


def epoch(data: Path, scratch: Path, against: Path, rounds: int) -> Iterator[Row]:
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
    yield "An epoch of LANTM+ECRTM", own, "an epoch of TopMost's ECRTM", other


def scoring(data: Path, scratch: Path, against: Path, rounds: int) -> Iterator[Row]:
    run = partial(program, SCORING, data / "paper" / "20NG", scratch)
    yield "Scoring the test documents from the topics alone", run(), "the other", run(against)


def fitting(data: Path, scratch: Path, against: Path, rounds: int) -> Iterator[Row]:
    for name in ("restaurants", "films"):
        write_reviews(data, name, scratch / "reviews.csv")
        run = partial(program, FITTING, scratch / "reviews.csv", scratch)
        own, other = np.median([(run(), run(against)) for _ in range(rounds)], axis=0)
        yield f"A default fit on 1,600 reviews of {name}", own, "the other", other


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def crowded(data: Path, scratch: Path, against: Path, rounds: int) -> Iterator[Row]:
    write_reviews(data, "restaurants", file := scratch / "reviews.csv")
    ways = {
        "from Python": partial(program, FITTING, file, scratch),
        "as a command": partial(seconds, fit_line(file, "verdict"), scratch / "out"),
    }
    for name, run in ways.items():
        turns = []
        for _ in range(rounds):
            idle = run()
            with busy_process():
                turns.append((idle, run()))
        idle, busy = np.median(turns, axis=0)
        yield f"A fit on the restaurants, {name}", idle, "the same beside a busy process", busy


def main() -> None:
    parts = {part.__name__: part for part in (epoch, scoring, fitting, crowded)}
    options = parser(__doc__)
    options.add_argument("--against", type=Path, required=True, metavar="CHECKOUT")
    options.add_argument("--rounds", type=int, default=ROUNDS)
    options.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        where = arguments.data, Path(scratch), arguments.against, arguments.rounds
        rows = [row for name in arguments.only for row in parts[name](*where)]
    print_table(
        ["Ours", "Seconds", "Beside", "Seconds", "Ratio"],
        [[ours, f"{a:.2f}", other, f"{b:.2f}", f"{b / a:.1f}"] for ours, a, other, b in rows],
    )


if __name__ == "__main__":
    main()
