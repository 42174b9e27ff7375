"""Whether `track` finds what changed between two survey waves, and nothing where nothing did.

Each draw holds back a quarter of the 2020 answers, fits on the rest, and tracks both the part held
back and the 2021 answers. `--sizes` gives the command's peak memory on waves of those sizes.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import supertopics as st
from benchmarks.common import parser, print_table
from benchmarks.scale import seconds_and_gigabytes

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
    first, second = np.random.default_rng(0).integers(len(answers), size=(2, n_rows))
    starts, ends = answers["answer"].str[:100].to_numpy(), answers["answer"].str[-100:].to_numpy()
    wave = {
        "answer": starts[first] + " " + ends[second],
        "worry": answers["worry"].to_numpy()[first],
    }
    pd.DataFrame(wave).to_csv(path, index=False)


def memory(earlier: pd.DataFrame, later: pd.DataFrame, name: str, sizes: list[int]) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        model, wave = Path(scratch, "model.zip"), Path(scratch, "wave.csv")
        st.save(st.analyze(earlier, text="answer", target="worry", model=name).model, model)
        for size in sizes:
            write_wave(later, size, wave)
            peaks = [
                seconds_and_gigabytes(command, model, wave, "--out", Path(scratch, out))[1]
                for command, out in (("track", "tracked"), ("predict", "predicted.csv"))
            ]
            rows.append([f"{size:,}", *(f"{peak:.2f} GB" for peak in peaks)])
    print_table(["Rows", "track", "predict"], rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--model", default="auto")
    options.add_argument("--draws", type=int, default=10)
    options.add_argument("--sizes", type=int, nargs="*", default=[30_000, 300_000])
    arguments = options.parse_args()
    warnings.simplefilter("ignore", st.SupertopicsWarning)
    earlier, later = (pd.read_csv(arguments.data / f"worry_{year}.csv.gz") for year in (2020, 2021))
    header = ["Draw", "2020: subjects", "themes changed", "warned", "2021: first subject"]
    print_table(
        [*header, "warned", "warned without the outcome"],
        (one_draw(earlier, later, arguments.model, seed) for seed in range(arguments.draws)),
    )
    if arguments.sizes:
        memory(earlier, later, arguments.model, arguments.sizes)


if __name__ == "__main__":
    main()
