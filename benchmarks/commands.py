"""The whole commands beside those of another checkout, which `--against` names. Unix only.

To get the first release: git worktree add ../released 8e20d14
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import ROUNDS, command, parser, print_table

REVIEWS = {
    "restaurants": ("restaurants_train.csv.gz", "stars"),
    "films": ("film_ratings_train.csv.gz", "rating"),
}
TARGETS = {"labels": "verdict", "a number": "score"}
LONG_TEXT = 5_000_000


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


def fit_line(file: Path, target: str) -> list[object]:
    model = "slda" if target == TARGETS["a number"] else "lantm"
    return ["fit", file, "--text", "review", "--target", target, "--model", model, "--out", "{}"]


def seconds(line: list[object], out: Path, checkout: Path | None = None) -> float:
    """`{}` in the line stands for the output folder."""
    return command(*(out if word == "{}" else word for word in line), checkout=checkout).seconds


def race(line: list[object], scratch: Path, against: Path, rounds: int) -> list[str]:
    turns = [
        partial(seconds, line, scratch / "ours"),
        partial(seconds, line, scratch / "other", against),
    ]
    ours, other = np.median([[turn() for turn in turns] for _ in range(rounds)], axis=0)
    return [f"{ours:.2f}", f"{other:.2f}", f"{other / ours:.1f}"]


def compare_commands(data: Path, scratch: Path, against: Path, rounds: int) -> None:
    rows, file = [], scratch / "reviews.csv"
    for name in REVIEWS:
        text = write_reviews(data, name, file)["review"][0]
        for kind, target in TARGETS.items():
            lines = [
                fit_line(file, target),
                ["predict", "{}", file.with_stem("one"), "--out", scratch / "said.csv"],
                ["explain", "{}", text],
            ]
            for line in lines:
                rows.append([name, kind, line[0], *race(line, scratch, against, rounds)])
    print_table(["Reviews", "Target", "Command", "Ours (s)", "Other (s)", "Times as fast"], rows)


def compare_one_long_text(data: Path, scratch: Path) -> None:
    """The same characters in one more text, and spread over texts of the usual length."""
    table = write_reviews(data, "films", scratch / "reviews.csv")
    more = pd.read_csv(data / REVIEWS["films"][0])["review"][2000:]
    more = more[more.str.len().cumsum() <= LONG_TEXT]
    labels = table[list(TARGETS.values())]
    additions = {
        "spread": labels.head(len(more)).assign(review=more.tolist()),
        "whole": labels.head(1).assign(review="\n".join(more)),
    }
    for name, added in additions.items():
        pd.concat([added, table]).to_csv(scratch / f"{name}.csv", index=False)
    rows = []
    for kind, target in TARGETS.items():
        spread, whole = (
            seconds(fit_line(scratch / f"{name}.csv", target), scratch / "ours")
            for name in additions
        )
        rows.append([kind, f"{spread:.1f}", f"{whole:.1f}", f"{whole / spread:.2f}"])
    print(f"`fit` with {more.str.len().sum():,} more characters\n")
    print_table(["Target", f"In {len(more):,} texts (s)", "In one text (s)", "Ratio"], rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--against", type=Path, required=True, metavar="CHECKOUT")
    options.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare_commands(arguments.data, Path(scratch), arguments.against, arguments.rounds)
        compare_one_long_text(arguments.data, Path(scratch))


if __name__ == "__main__":
    main()
