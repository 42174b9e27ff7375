"""Corpora, options and resumable results that the benchmarks share."""

import argparse
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts


@dataclass(frozen=True)
class PaperCorpus:
    train: Counts
    train_labels: Array
    test: Counts
    test_labels: Array
    vocabulary: list[str]
    label_names: list[str]


def load_paper_corpus(data: Path, name: str) -> PaperCorpus:
    """The LANTM paper's own split of 20NG, IMDB or Yahoo."""
    folder = data / "paper" / name
    return PaperCorpus(
        sparse.load_npz(folder / "train_bows.npz").tocsr(),
        np.load(folder / "train_labels.npy"),
        sparse.load_npz(folder / "test_bows.npz").tocsr(),
        np.load(folder / "test_labels.npy"),
        (folder / "vocab.txt").read_text(encoding="utf-8").split(),
        (folder / "label_names.txt").read_text(encoding="utf-8").splitlines(),
    )


def parser(description: str | None, *, needs_data: bool = True) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    if needs_data:
        options.add_argument("--data", type=Path, required=True, help="the folder of corpora")
    options.add_argument("--out", type=Path, default=Path("benchmarks/results"))
    return options


def remembered(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The result kept at `path`, computed first if it is not there, so that a rerun resumes."""
    if not path.exists():
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        draft.write_text(json.dumps(result), encoding="utf-8")
        draft.replace(path)
    kept: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    return kept


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in row) + " |")
    print(flush=True)
