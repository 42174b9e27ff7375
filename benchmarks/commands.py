"""The seconds that the whole commands take, from start to exit. Unix only.

With `--against`, only the fit of a number to long texts, in turns with another checkout's.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import ROUNDS, Cost, command, parser, print_table

REVIEWS = {
    "restaurants": ("restaurants_train.csv.gz", "stars"),
    "films": ("film_ratings_train.csv.gz", "rating"),
}
TARGETS = {"labels": "verdict", "a number": "score"}


def write_reviews(data: Path, name: str, file: Path) -> pd.DataFrame:
    """2,000 reviews with their score, and a verdict that says in which third it lies."""
    source, score = REVIEWS[name]
    table = pd.read_csv(data / source).head(2000).rename(columns={score: "score"})
    cuts = table["score"].quantile([1 / 3, 2 / 3])
    table["verdict"] = np.array(["poor", "fair", "good"])[np.searchsorted(cuts, table["score"])]
    table = table[["review", *TARGETS.values()]]
    table.to_csv(file, index=False)
    table.head(1).to_csv(file.with_stem("one"), index=False)
    return table


def fit(file: Path, target: str, out: Path, checkout: Path | None = None) -> Cost:
    """Into a new folder, so that there are no earlier edits to look for."""
    shutil.rmtree(out, ignore_errors=True)
    model = "slda" if target == TARGETS["a number"] else "lantm"
    task = "number" if model == "slda" else "class"
    options = "--text", "review", "--target", target, "--task", task, "--model", model
    return command("fit", file, *options, "--out", out, checkout=checkout)


def time_commands(data: Path, file: Path, out: Path) -> None:
    rows = []
    for name in REVIEWS:
        text = write_reviews(data, name, file)["review"][0]
        for kind, target in TARGETS.items():
            costs = [
                fit(file, target, out),
                command("predict", out, file.with_stem("one"), "--out", out / "said.csv"),
                command("explain", out, text),
            ]
            rows.append([name, kind, *(f"{cost.seconds:.1f}" for cost in costs)])
    print_table(["Reviews", "Target", "`fit` (s)", "`predict` (s)", "`explain` (s)"], rows)


def race(data: Path, file: Path, out: Path, against: Path) -> None:
    write_reviews(data, "films", file)
    turns = [
        [fit(file, TARGETS["a number"], out, checkout)[:2] for checkout in (None, against)]
        for _ in range(ROUNDS)
    ]
    clocks = zip(["elapsed", "CPU"], *np.median(turns, axis=0), strict=True)
    rows = [[clock, ours, other, other / ours] for clock, ours, other in clocks]
    print_table(["Time", "Ours (s)", "Other (s)", "Times as fast"], rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--against", type=Path, metavar="CHECKOUT")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        places = arguments.data, Path(scratch, "reviews.csv"), Path(scratch, "out")
        if arguments.against is None:
            time_commands(*places)
        else:
            race(*places, arguments.against)


if __name__ == "__main__":
    main()
