"""What `report` costs after an edit of topics.csv, beside the `fit` that wrote the folder."""

import shutil
from pathlib import Path

import pandas as pd

from benchmarks.common import command, parser, print_table

REVIEWS = ["--text", "review", "--target", "stars", "--group", "original"]
RUNS = {
    "restaurants, passages": ("restaurants_train.csv.gz", [*REVIEWS, "--model", "passages"]),
    "restaurants, slda": ("restaurants_train.csv.gz", [*REVIEWS, "--model", "slda"]),
    "film ratings, slda": ("film_ratings_train.csv.gz", ["--text", "review", "--target", "rating"]),
}


def fit_and_edit(file: Path, options: list[str], out: Path) -> tuple[float, float]:
    shutil.rmtree(out, ignore_errors=True)  # So that no embedding is cached.
    fit = command("fit", file, *options, "--out", out).seconds
    topics = pd.read_csv(out / "topics.csv", dtype=str)
    topics.loc[:1, "theme"] = "Merged"
    topics[:-1].to_csv(out / "topics.csv", index=False)
    return fit, command("report", out).seconds


def main() -> None:
    arguments = parser(__doc__).parse_args()
    rows = []
    for name, (file, options) in RUNS.items():
        fit, report = fit_and_edit(arguments.data / file, options, arguments.out / "editing")
        rows.append([name, f"{fit:.0f}", f"{report:.1f}", f"{report / fit:.2f}"])
    print_table(["Corpus and model", "fit (s)", "report (s)", "Ratio"], rows)


if __name__ == "__main__":
    main()
