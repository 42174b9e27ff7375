"""Whether `track` finds what changed between two survey waves, and nothing where nothing did.

Each draw holds back a quarter of the 2020 answers, fits on the rest, and tracks both the part held
back and the 2021 answers. `--sizes` gives the command's peak memory on waves of those sizes.
"""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import supertopics as st
from benchmarks.common import command, parser, print_table

HELD_BACK = 0.25


def one_draw(earlier: pd.DataFrame, later: pd.DataFrame, name: str, seed: int) -> list[object]:
    back = earlier.sample(frac=HELD_BACK, random_state=seed)
    columns = {"text": "answer", "target": "worry", "task": "number"}
    model = st.analyze(earlier.drop(back.index), **columns, model=name, seed=seed).model
    same, changed, blind = (model.track(w).metrics for w in (back, later, later[["answer"]]))
    return [
        seed,
        len(same["new_topics"]),
        sum(bool(theme["clear"]) for theme in same["themes"]),
        "no" if same["trusted"] else "yes",
        changed["new_topics"][0]["name"] if changed["new_topics"] else "",
        *("no" if metrics["trusted"] else "yes" for metrics in (changed, blind)),
    ]


def write_wave(answers: pd.DataFrame, n_rows: int, path: Path) -> None:
    """Distinct texts: the start of one answer and the end of another."""
    texts, worries = answers["answer"].tolist(), answers["worry"].tolist()
    with path.open("w", encoding="utf-8") as file:
        for one, other in np.random.default_rng(0).integers(len(answers), size=(n_rows, 2)):
            row = {"answer": f"{texts[one][:100]} {texts[other][-100:]}", "worry": worries[one]}
            file.write(json.dumps(row) + "\n")


def memory(earlier: Path, later: pd.DataFrame, name: str, sizes: list[int]) -> None:
    """A child's peak is at least its parent's, so this must run before any fit here."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        model, wave = Path(scratch, "fit"), Path(scratch, "wave.jsonl")
        columns = ["--text", "answer", "--target", "worry", "--model", name]
        command("fit", earlier, *columns, "--out", model)
        for size in sizes:
            write_wave(later, size, wave)
            peaks = [
                command(job, model, wave, "--out", Path(scratch, out)).gigabytes
                for job, out in (("track", "tracked"), ("predict", "predicted.csv"))
            ]
            rows.append([f"{size:,}", *(f"{peak:.2f} GB" for peak in peaks)])
    print_table(["Rows", "track", "predict"], rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--model", default="slda")
    options.add_argument("--draws", type=int, default=10)
    options.add_argument("--sizes", type=int, nargs="*", default=[50_000, 200_000])
    arguments = options.parse_args()
    warnings.simplefilter("ignore", st.SupertopicsWarning)
    earlier, later = (pd.read_csv(arguments.data / f"worry_{year}.csv.gz") for year in (2020, 2021))
    if arguments.sizes:
        memory(arguments.data / "worry_2020.csv.gz", later, arguments.model, arguments.sizes)
    header = ["Draw", "2020: subjects", "themes changed", "warned", "2021: first subject"]
    print_table(
        [*header, "warned", "warned without the outcome"],
        (one_draw(earlier, later, arguments.model, seed) for seed in range(arguments.draws)),
    )


if __name__ == "__main__":
    main()
