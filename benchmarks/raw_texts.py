"""Scores from raw text files, through the `fit` and `predict` commands with their defaults."""

import json
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score, r2_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.common import command, parser, print_table

REUTERS = ["--text", "title", "--text", "body", "--target", "topics", "--holdout", "0"]
# Training file, test file and options.
TESTED = {
    "film": (
        "film_ratings_{}.csv.gz",
        ["--text", "review", "--target", "rating", "--holdout", "0", "--model", "slda"],
    ),
    "reuters-lantm": ("reuters_{}.jsonl.gz", [*REUTERS, "--model", "lantm"]),
    "reuters-slda": ("reuters_{}.jsonl.gz", [*REUTERS, "--model", "slda"]),
}
# Files with no test part are scored on the rows that `fit` holds out.
HELD_OUT = {
    "complaints": (
        "complaints.csv", ["--text", "Consumer complaint narrative", "--target", "Product"]
    ),
    "german": ("german_news.csv", ["--text", "2", "--target", "1"]),
    "chinese": ("chinese_hotels.csv", ["--text", "review", "--target", "label"]),
    "bbc": ("bbc_news.zip", []),
    "earnings": (
        "earnings_calls.parquet",
        ["--text", "transcript", "--target", "future_volatility", "--time", "date",
         "--control", "past_volatility"],
    ),
}  # fmt: skip


def test_score(name: str, data: Path, out: Path) -> list[object]:
    pattern, options = TESTED[name]
    test = data / pattern.format("test")
    command("fit", data / pattern.format("train"), *options, "--out", out)
    command("predict", out, test, "--out", out / "test.parquet")
    said = pd.read_parquet(out / "test.parquet")["prediction"]
    if name == "film":
        return [name, "R²", float(r2_score(pd.read_csv(test)["rating"], said))]
    truth = pd.read_json(test, lines=True)["topics"]
    indicator = MultiLabelBinarizer().fit(truth).transform
    return [name, "micro-F1", float(f1_score(indicator(truth), indicator(said), average="micro"))]


def held_out_score(name: str, data: Path, out: Path) -> list[object]:
    file, options = HELD_OUT[name]
    model = "slda" if name == "earnings" else "lantm"
    command("fit", data / file, *options, "--model", model, "--out", out)
    metrics = json.loads((out / "metrics.json").read_text(encoding="utf-8"))
    score = "r2" if metrics["task"] == "number" else "accuracy"
    if metrics["controls"]:
        print(f"{name}, beyond the controls: {metrics['controls']}")
    ours = [metrics["holdout"], metrics["topics_alone"] or metrics["holdout"]]
    scores = [*ours, metrics["baselines"]["tfidf"], metrics["baselines"]["trivial"]]
    return [
        name,
        metrics["model"],
        metrics["holdout"]["n"],
        score,
        *(entry[score] for entry in scores),
    ]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=[*TESTED, *HELD_OUT])
    arguments = options.parse_args()
    names = arguments.only or [*TESTED, *HELD_OUT]
    data, out = arguments.data, arguments.out / "raw_texts"
    tested = [test_score(name, data, out / name) for name in names if name in TESTED]
    held_out = [held_out_score(name, data, out / name) for name in names if name in HELD_OUT]
    print_table(["Run", "Score", "On the test file"], tested)
    header = ["Corpus", "Model", "Held out", "Score", "Ours", "Topics alone", "TF-IDF", "Trivial"]
    print_table(header, held_out)


if __name__ == "__main__":
    main()
