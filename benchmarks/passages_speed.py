"""The time and memory of `supertopics fit --model passages`, each fit in a process of its own.

    python -m benchmarks.passages_speed --data DIR [--parts peers size]

peers     the whole command, with its report, beside BERTopic's fit with its encoding. Nobody
          has cached embeddings
size      ever more made-up texts, each two passages of real reviews. Passages recur and are
          encoded once, so this is the cost of all but the encoding
encoding  the film reviews' sentences, each a text with its review's rating, beside their encoding
workers   the same fit on one Dask worker, and on two
sample    its held-out R², beside that of a fit which learns from every row
"""

import sys
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import supertopics as st
from benchmarks.common import Cost, command, cost_of, parser, print_table, timed
from supertopics.jobs import sampling
from supertopics.text.encoders import embed, open_encoder, open_tone_encoder
from supertopics.text.passages import split_passages

CORPORA = {"restaurants": ("review", "stars"), "requests": ("text", "intent")}
BERTOPIC = """
import sys, pandas
from bertopic import BERTopic
texts = pandas.read_csv(sys.argv[1])[sys.argv[2]].tolist()
BERTopic(embedding_model="sentence-transformers/all-MiniLM-L6-v2").fit(texts)
"""
# Encoding is timed on one passage in so many.
_EVERY = 20


def fit(
    data: Path | pd.DataFrame, text: str, target: str, *more: str, cache: Path | None = None
) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        out, path = Path(folder, "out"), data
        if isinstance(data, pd.DataFrame):
            data.to_csv(path := Path(folder, "data.csv"), index=False)
        if cache is not None:
            out.mkdir()
            cache.mkdir(parents=True, exist_ok=True)
            (out / ".supertopics-embeddings").symlink_to(cache.resolve())
        options = ["--text", text, "--target", target, "--model", "passages", "--out", out]
        return command("fit", path, *options, *more)


def made_up(data: Path, size: int) -> pd.DataFrame:
    reviews = pd.read_csv(data / "restaurants_train.csv.gz")
    passages = split_passages(reviews["review"].tolist())
    stars = reviews["stars"].to_numpy()[passages.row]
    first, second = np.random.default_rng(0).integers(len(passages), size=(2, size))
    texts = passages.texts[first] + "\n\n" + passages.texts[second]
    return pd.DataFrame({"review": texts, "stars": (stars[first] + stars[second]) / 2})


def sentences(given: Namespace) -> pd.DataFrame:
    halves = (pd.read_csv(given.data / f"film_ratings_{half}.csv.gz") for half in ("train", "test"))
    reviews = pd.concat(halves, ignore_index=True).reset_index(names="number")
    table = reviews.assign(review=reviews["review"].str.split(r"(?<=[.!?])\s+")).explode("review")
    table = table[table["review"].str.len() > 10].drop_duplicates("review")
    return table[["review", "rating", "number"]].head(given.texts)


def peers(given: Namespace) -> Iterator[list[Any]]:
    yield ["Corpus", "supertopics, s", "BERTopic, s", "BERTopic / ours"]
    for name, (text, target) in CORPORA.items():
        ours = fit(path := given.data / f"{name}_train.csv.gz", text, target).seconds
        theirs = cost_of(sys.executable, "-c", BERTOPIC, path, text).seconds
        yield [name, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}"]


def size(given: Namespace) -> Iterator[list[Any]]:
    yield ["Texts", "Seconds", "ms a text", "Peak GB"]
    for n_texts in given.sizes:
        table = made_up(given.data, n_texts)
        seconds, _, memory = fit(table, "review", "stars", cache=given.out / "embeddings")
        yield [f"{n_texts:,}", round(seconds), f"{1000 * seconds / n_texts:.2f}", f"{memory:.2f}"]


def encoding(given: Namespace) -> Iterator[list[Any]]:
    """It leaves its embeddings for `sample`."""
    table, cache = sentences(given), given.out / "sentence-embeddings"
    for earlier in cache.glob("*.sqlite"):
        earlier.unlink()
    passages, costs = pd.unique(split_passages(table["review"].tolist()).texts), []
    for encoder in (open_encoder(), open_tone_encoder()):
        embed(encoder, passages[:100])
        costs.append(_EVERY * timed(lambda own=encoder: embed(own, passages[::_EVERY]))[0])
    seconds, _, memory = fit(table, "review", "rating", "--group", "number", cache=cache)
    yield ["Texts", "Passages", "Fit, s", "Peak GB", "Fit / both encoders", "Fit / the subjects'"]
    ratios = (f"{seconds / cost:.2f}" for cost in (sum(costs), costs[0]))
    yield [f"{len(table):,}", f"{len(passages):,}", round(seconds), f"{memory:.2f}", *ratios]


def workers(given: Namespace) -> Iterator[list[Any]]:
    from distributed import LocalCluster

    table, seconds = sentences(given), []
    for n_workers in (1, 2):
        local = {"host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=n_workers, threads_per_worker=1, **local) as cluster:
            options = "--group", "number", "--jobs", "1", "--scheduler", cluster.scheduler_address
            seconds.append(fit(table, "review", "rating", *options).seconds)
    yield ["Texts", "One worker, s", "Two, s", "Ratio"]
    yield [f"{len(table):,}", *map(round, seconds), f"{seconds[0] / seconds[1]:.2f}"]


def sample(given: Namespace) -> Iterator[list[Any]]:
    yield ["Learnt from", "Held-out rows", "R²"]
    table, cache = sentences(given), given.out / "sentence-embeddings"
    for name, rows in ("the sample", sampling.ENCODED_ROWS), ("every row", (len(table),) * 2):
        with patch.object(sampling, "ENCODED_ROWS", rows), warnings.catch_warnings(action="ignore"):
            columns = {"text": "review", "target": "rating", "group": "number"}
            scores = st.analyze(table, **columns, model="passages", cache_dir=cache).metrics[
                "holdout"
            ]
        yield [name, f"{scores['n']:,}", scores["r2"]]


def main() -> None:
    parts = {part.__name__: part for part in (peers, size, encoding, workers, sample)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    options.add_argument(
        "--texts", type=int, default=100_000, help="of the film reviews' sentences"
    )
    given = options.parse_args()
    for part in given.parts:
        header, *rows = parts[part](given)
        print_table(header, rows)


if __name__ == "__main__":
    main()
