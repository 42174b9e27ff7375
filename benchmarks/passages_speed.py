"""The time and memory of `supertopics fit --model passages`, each fit in a process of its own.

    python -m benchmarks.passages_speed --data DIR --parts peers --peer-python VENV/bin/python
    python -m benchmarks.passages_speed --data DIR --parts texts labels

peers   the whole command, with its report, beside BERTopic's fit with its encoding, and TF-IDF.
        BERTopic runs in an environment of its own. Nobody has cached embeddings
texts   ever more made-up texts, each two passages of real reviews. Passages recur, and are
        encoded once, unless --distinct makes every text's first passage a new one
labels  the same number of rows, each two real requests, under ever more labels
"""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import Cost, command, cost_of, parser, print_table
from supertopics.text.passages import split_passages

CORPORA = {"restaurants": ("review", "stars"), "requests": ("text", "intent")}
READ = "import sys, pandas; path, text, target = sys.argv[1:]; table = pandas.read_csv(path)\n"
BERTOPIC = """
from bertopic import BERTopic
BERTopic(embedding_model="sentence-transformers/all-MiniLM-L6-v2").fit(table[text].tolist())
"""
TFIDF = """
from sklearn import feature_extraction, linear_model, svm
terms = feature_extraction.text.TfidfVectorizer(ngram_range=(1, 2)).fit_transform(table[text])
model = linear_model.Ridge() if table[target].dtype.kind in "if" else svm.LinearSVC()
model.fit(terms, table[target])
"""


def fit(data: Path | pd.DataFrame, text: str, target: str, cache: Path | None) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        out, path = Path(folder, "out"), data
        if isinstance(data, pd.DataFrame):
            data.to_csv(path := Path(folder, "data.csv"), index=False)
        if cache is not None:
            out.mkdir()
            (out / ".supertopics-embeddings").symlink_to(cache.resolve())
        options = ["--text", text, "--target", target, "--model", "passages", "--out", out]
        return command("fit", path, *options)


def peers(given: Namespace) -> Iterator[list[Any]]:
    yield ["Corpus", "supertopics, s", "BERTopic, s", "Ratio", "TF-IDF, s"]
    for name in given.corpora:
        arguments = given.data / f"{name}_train.csv.gz", *CORPORA[name]
        ours = fit(*arguments, None).seconds
        bertopic = cost_of(given.peer_python, "-c", READ + BERTOPIC, *arguments).seconds
        tfidf = cost_of(sys.executable, "-c", READ + TFIDF, *arguments).seconds
        yield [name, f"{ours:.1f}", f"{bertopic:.1f}", f"{bertopic / ours:.1f}", f"{tfidf:.1f}"]


def texts(given: Namespace) -> Iterator[list[Any]]:
    yield ["Texts", "Passages", "Seconds", "ms a passage", "Peak GB"]
    reviews = pd.read_csv(given.data / "restaurants_train.csv.gz")
    passages = split_passages(reviews["review"].tolist())
    stars = reviews["stars"].to_numpy()[passages.row]
    for size in given.sizes:
        first, second = np.random.default_rng(0).integers(len(passages), size=(2, size))
        marks = np.array([f"{row} " if given.distinct else "" for row in range(size)], object)
        table = pd.DataFrame(
            {
                "review": marks + passages.texts[first] + "\n\n" + passages.texts[second],
                "stars": (stars[first] + stars[second]) / 2,
            }
        )
        n_passages = len(split_passages(table["review"].tolist()))
        seconds, _, memory = fit(table, "review", "stars", None if given.distinct else given.cache)
        yield [size, n_passages, round(seconds), 1000 * seconds / n_passages, f"{memory:.2f}"]


def labels(given: Namespace) -> Iterator[list[Any]]:
    yield ["Labels", "Rows", "Seconds", "Peak GB"]
    by_intent = pd.read_csv(given.data / "requests_train.csv.gz").groupby("intent")["text"]
    requests = np.array([group.to_numpy(object) for _, group in by_intent])
    for n_labels in given.labels:
        rng, label = np.random.default_rng(0), np.arange(given.rows) % n_labels
        intents = np.divmod(rng.permutation(len(requests) ** 2)[label], len(requests))
        first, second = (requests[i, rng.integers(requests.shape[1], size=len(i))] for i in intents)
        table = pd.DataFrame({"text": first + "\n\n" + second, "label": [f"L{n}" for n in label]})
        seconds, _, memory = fit(table, "text", "label", given.cache)
        yield [n_labels, given.rows, round(seconds), f"{memory:.2f}"]


def main() -> None:
    parts = {"peers": peers, "texts": texts, "labels": labels}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--peer-python", default=sys.executable, help="one that has bertopic")
    options.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    options.add_argument("--sizes", nargs="+", type=int, default=[50_000, 200_000])
    options.add_argument("--distinct", action="store_true")
    options.add_argument("--labels", nargs="+", type=int, default=[150, 2000])
    options.add_argument("--rows", type=int, default=20_000, help="under those labels")
    options.add_argument("--cache", type=Path, help="a folder of embeddings, for texts and labels")
    given = options.parse_args()
    for part in given.parts:
        header, *rows = parts[part](given)
        print_table(header, rows)


if __name__ == "__main__":
    main()
