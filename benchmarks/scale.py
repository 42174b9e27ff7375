"""Time and peak memory of the whole `fit` and `predict` commands as the corpus grows.

Each document is about 100 words drawn from two 20NG posts of one newsgroup. Unix only.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import PaperCorpus, command, load_paper_corpus, parser, print_table

RUNS = ["slda:200000"]
WORDS_FROM_EACH_POST = 50


def write_corpus(corpus: PaperCorpus, n_documents: int, path: Path) -> None:
    rng = np.random.default_rng(0)
    posts = corpus.train[usable := corpus.train.getnnz(axis=1) >= 30]
    labels = corpus.train_labels[usable]
    tokens = np.array(corpus.vocabulary, dtype=object)[np.repeat(posts.indices, posts.data)]
    lengths = np.asarray(posts.sum(axis=1)).ravel()
    starts = np.cumsum(lengths) - lengths
    members = [np.flatnonzero(labels == label) for label in range(len(corpus.label_names))]
    with path.open("w", encoding="utf-8") as file:
        file.write("label,text\n")
        for label in rng.integers(len(members), size=n_documents):
            pair = members[label][rng.integers(len(members[label]), size=2)]
            places = starts[pair] + (rng.random((WORDS_FROM_EACH_POST, 2)) * lengths[pair]).astype(
                int
            )
            file.write(f"{corpus.label_names[label]},{' '.join(tokens[places.ravel()])}\n")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--runs", nargs="+", default=RUNS, metavar="MODEL:DOCUMENTS")
    options.add_argument("--no-predict", action="store_true")
    arguments = options.parse_args()
    corpus, rows = load_paper_corpus(arguments.data, "20NG"), []
    with tempfile.TemporaryDirectory() as scratch:
        for run in arguments.runs:
            model, size = run.split(":")
            data, out = Path(scratch, f"{size}.csv"), Path(scratch, "out")
            if not data.exists():
                write_corpus(corpus, int(size), data)
            columns = ["--text", "text", "--target", "label", "--model", model]
            measured = [command("fit", data, *columns, "--out", out)]
            if not arguments.no_predict:
                measured.append(command("predict", out, data, "--out", out / "p.parquet"))
            rows.append(
                [model, f"{int(size):,}", *(f"{s:.0f} s, {gb:.2f} GB" for s, _, gb in measured)]
            )
            print(rows[-1], file=sys.stderr, flush=True)
    print_table(["Model", "Documents", "fit", "predict"][: len(rows[0])], rows)


if __name__ == "__main__":
    main()
