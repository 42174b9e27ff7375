"""sLDA's scores on the rows that `fit` holds out of untouched files, with nothing tuned."""

import json
from pathlib import Path

from benchmarks.common import command, parser, print_table

FILES = {
    "complaints": (
        "complaints.csv",
        "--text",
        "Consumer complaint narrative",
        "--target",
        "Product",
    ),
    "german": ("german_news.csv", "--text", "2", "--target", "1"),
    "chinese": ("chinese_hotels.csv", "--text", "review", "--target", "label"),
    "bbc": ("bbc_news.zip",),
    "film": ("film_ratings_train.csv.gz", "--text", "review", "--target", "rating"),
}


def held_out_scores(name: str, data: Path, out: Path) -> list[object]:
    file, *options = FILES[name]
    command("fit", data / file, *options, "--model", "slda", "--out", out)
    metrics = json.loads((out / "metrics.json").read_text(encoding="utf-8"))
    score = "r2" if metrics["task"] == "number" else "accuracy"
    ours = [metrics["holdout"], metrics["topics_alone"] or metrics["holdout"]]
    scores = [*ours, metrics["baselines"]["tfidf"], metrics["baselines"]["trivial"]]
    return [name, metrics["holdout"]["n"], score, *(entry[score] for entry in scores)]


def main() -> None:
    arguments = parser(__doc__).parse_args()
    out = arguments.out / "raw_texts"
    rows = [held_out_scores(name, arguments.data, out / name) for name in FILES]
    print_table(["Corpus", "Held out", "Score", "Ours", "Topics alone", "TF-IDF", "Trivial"], rows)


if __name__ == "__main__":
    main()
