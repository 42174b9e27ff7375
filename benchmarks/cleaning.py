"""What cleaning and the search for copies add to a fit, in CPU seconds on one thread.

The added work is timed by itself, and set against the rest of the whole `fit` command. `drawn:N`
is N of `benchmarks.scale`'s documents, a third with a publisher's line and a tenth with a handle.
Unix only.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from benchmarks.common import command, load_paper_corpus, parser, print_table
from benchmarks.scale import write_corpus
from supertopics.text import find_duplicates, find_leakage, placeholder_rows, text_fingerprints
from supertopics.text.cleaning.characters import clean
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.tokens.tokenizer import Tokenizer

FILES = {
    "restaurants": ("restaurants_train.csv.gz", "review", "stars"),
    "requests": ("requests_train.csv.gz", "text", "intent"),
    "worry": ("worry_2020.csv.gz", "answer", "worry"),
    "film": ("film_ratings_train.csv.gz", "review", "rating"),
}


def load(data: Path, name: str, scratch: Path) -> pd.DataFrame:
    if name in FILES:
        file, text, target = FILES[name]
        return pd.read_csv(data / file).rename(columns={text: "text", target: "label"})
    write_corpus(load_paper_corpus(data, "20NG"), int(name.partition(":")[2]), scratch)
    table = pd.read_csv(scratch)
    years = (1990 + table.index[::3] % 30).astype(str)
    table.loc[::3, "text"] += ". © " + years + " Northgate Press Ltd. All rights reserved."
    table.loc[::10, "text"] = "@quillfox " + table.loc[::10, "text"]
    return table


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def added_seconds(texts: list[str], targets: list[object]) -> tuple[float, float]:
    """For cleaning and for copies, less the plain cleaning and the search for exact repeats."""
    started = time.process_time()
    rules = TextRules.with_boilerplate_of(texts, Tokenizer(["en"]))
    placeholder_rows(texts)
    find_leakage(texts, targets, rules)
    sum(len(rules.clean(text)) for text in texts)
    cleaning = time.process_time() - started - seconds(lambda: sum(map(len, map(clean, texts))))
    return cleaning, seconds(lambda: find_duplicates(texts)) - seconds(
        lambda: text_fingerprints(texts)
    )


def fit_seconds(file: Path, model: str) -> float:
    columns = ["--text", "text", "--target", "label", "--model", model]
    return command("fit", file, *columns, "--out", file.with_suffix("")).cpu_seconds


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--corpora", nargs="+", default=[*FILES, "drawn:20000", "drawn:200000"])
    options.add_argument("--model", default="slda")
    arguments, rows = options.parse_args(), []
    for name in arguments.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "corpus.csv")
            table = load(arguments.data, name, file)[["text", "label"]].dropna()
            table.to_csv(file, index=False)
            added = added_seconds(table["text"].tolist(), table["label"].tolist())
            whole = fit_seconds(file, arguments.model)
        figures = (f"{figure:.1f}" for figure in (*added, whole))
        rows.append([name, f"{len(table):,}", *figures, f"{sum(added) / (whole - sum(added)):.1%}"])
        print(rows[-1], file=sys.stderr, flush=True)
    print_table(["Corpus", "Texts", "Cleaning", "Copies", "Whole fit", "Added"], rows)


if __name__ == "__main__":
    main()
