"""What it costs to learn from a batch of checks and recode 10,000 texts, beside their fit."""

import shutil
import time
from collections.abc import Callable
from typing import Any

import pandas as pd

import supertopics as st
from benchmarks.common import parser, print_table
from supertopics.jobs import correcting
from supertopics.jobs.files import EMBEDDINGS
from supertopics.jobs.folder import open_folder
from supertopics.jobs.revising import correct_folder

CORPORA, N_TEXTS, N_CHECKS = ("hotels", "airline", "patients"), 10_000, 200


def cpu_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    start, result = time.process_time(), work()
    return time.process_time() - start, result


def main() -> None:
    arguments = parser(__doc__).parse_args()
    coded, out = arguments.data / "coded", arguments.out / "corrections"
    tables = [pd.read_csv(coded / f"{name}.csv.gz", keep_default_na=False) for name in CORPORA]
    rows = pd.concat(tables, ignore_index=True)[:N_TEXTS]
    books = pd.concat(pd.read_csv(coded / f"{name}_codebook.csv") for name in CORPORA)
    book = books[~books["theme"].str.casefold().duplicated()]
    shutil.rmtree(out, ignore_errors=True)  # So that no embedding is cached.
    options: dict[str, Any] = {"model": "passages", "codebook": book, "cache_dir": out / EMBEDDINGS}
    fit, _ = cpu_seconds(lambda: st.analyze(rows[["text"]], text="text", **options).save(out))

    opened = open_folder(out)
    sheet = correcting.sample(opened, N_CHECKS)
    sheet["themes"] = rows["themes"].to_numpy()[sheet["row"] - 1]
    first, whole = (correcting.as_table(part) for part in (sheet[: N_CHECKS // 2], sheet))
    cold, project = cpu_seconds(lambda: correcting.with_corrections(opened, first))
    warm, _ = cpu_seconds(lambda: correcting.with_corrections(project, whole))
    costs = {
        "fit and save": fit,
        "learn and recode, reading the vectors from the folder": cold,
        "learn and recode again, in the same process": warm,
        "open, learn, recode and write every file": cpu_seconds(lambda: correct_folder(out, sheet))[
            0
        ],
    }
    lines = [[name, f"{seconds:.1f}", seconds / fit] for name, seconds in costs.items()]
    print_table(["Work", "CPU seconds", "Ratio"], lines)


if __name__ == "__main__":
    main()
