"""Corpora, options, clocks and resumable results that the benchmarks share."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts

# Rivals take turns this many times, so that a machine whose speed drifts slows both alike.
ROUNDS = 3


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


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


def cost_of(*program: object, checkout: Path | None = None) -> Cost:
    """Run a program, which imports this supertopics or a `checkout`'s. Unix only."""
    line = list(map(str, program))
    source = {} if checkout is None else {"PYTHONPATH": str(checkout / "src")}
    start = time.perf_counter()
    process = subprocess.Popen(line, stdout=sys.stderr, env=os.environ | source)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(line)} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e9)


def command(*arguments: object, checkout: Path | None = None) -> Cost:
    return cost_of(sys.executable, "-m", "supertopics", *arguments, checkout=checkout)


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
