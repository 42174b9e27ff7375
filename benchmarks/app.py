"""How long the app takes to answer with 100,000 texts, beside 2,000.

Each text is three sentences drawn from the restaurant reviews, with the stars of the first. Both
folders have the same codebook, so that only the number of texts differs.
"""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import pandas as pd

from benchmarks.common import command, parser, print_table, timed

SIZES, N_TURNS = (2_000, 100_000), 25
VIEWS = {
    "findings": "",
    "all texts, page 40": "texts?page=40",
    "a theme's complaints in a segment": "texts?theme=Food&sentiment=complaint&group0=north",
    "search by word": "texts?q=food",
    "the next text to check": "check",
    "two segments compared": "compare?segment=north&against=south",
}


def fitted(data: Path, out: Path, n_texts: int) -> Path:
    """Afresh, since an earlier run's corrections would leave nothing to learn."""
    shutil.rmtree(folder := out / f"app-{n_texts}", ignore_errors=True)
    reviews, rng = pd.read_csv(data / "restaurants_train.csv.gz"), np.random.default_rng(0)
    parts = reviews.assign(review=reviews["review"].str.split(r"(?<=[.!?])\s+"))
    parts = parts.explode("review", ignore_index=True)
    drawn = rng.integers(len(parts), size=(3, n_texts))
    rows = {
        "review": [" ".join(own) for own in parts["review"].to_numpy()[drawn.T]],
        "stars": parts["stars"].to_numpy()[drawn[0]],
        "region": rng.choice(["north", "south", "west"], n_texts),
    }
    out.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_csv(source := folder.with_suffix(".csv"), index=False)
    book = {"theme": ["Food", "Waiting"], "description": ["food, dishes", "wait, slow"]}
    pd.DataFrame(book).to_csv(out / "app-codebook.csv", index=False)
    columns = "--text", "review", "--target", "stars", "--segment", "region"
    options = "--codebook", out / "app-codebook.csv", "--topics", 80, "--no-refit"
    command("fit", source, *columns, *options, "--out", folder)
    return folder


class App:
    def __init__(self, address: str) -> None:
        self.client = httpx.Client(base_url=address, follow_redirects=True, timeout=3600)
        while not (fit := self.client.get("status").json()["fit"]):
            time.sleep(0.5)
        self.client.headers["X-Fit"], self._rows = fit, count(1)

    def view(self, address: str) -> str:
        return self.client.get(address).raise_for_status().text

    def correct(self) -> None:
        """Until the page is redrawn."""
        text = json.dumps([next(self._rows), [], 2**80 - 1])
        self.client.post("check", data={"text": text, "theme": "Food"}).raise_for_status()
        self.view("texts?theme=Food")

    def rename(self) -> None:
        """And undo that."""
        self.client.post("themes", data={"theme": "Waiting", "name": "Delays"}).raise_for_status()
        step = re.findall(r'id="undo"[^>]*value="(\d+)"', self.view("themes"))
        self.client.post("history", data={"step": step}).raise_for_status()

    def is_learning(self) -> bool:
        return "saved busy" in self.view("texts?theme=Food")


@contextmanager
def serving(folder: Path, home: Path) -> Iterator[App]:
    line = [sys.executable, "-m", "supertopics", "app", str(folder), "--no-browser"]
    line = ["env", f"XDG_CONFIG_HOME={home.absolute()}", *line]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            yield App(process.stdout.readline().split()[-1])
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def main() -> None:
    arguments = parser(__doc__).parse_args()
    folders = [fitted(arguments.data, arguments.out, n) for n in SIZES]
    with ExitStack() as stack:
        apps = [stack.enter_context(serving(folder, arguments.out)) for folder in folders]

        def row(name: str, work: Callable[[App], object], n: int = N_TURNS) -> list[object]:
            turns = [[timed(lambda app=app: work(app))[0] for app in apps] for _ in range(n)]
            small, large = (1000 * median(own) for own in zip(*turns, strict=True))
            return [name, f"{small:,.0f}", f"{large:,.0f}", f"{large / small:.1f}"]

        for app in apps:  # It waits until the texts are read, so that nothing else runs.
            app.view("texts?by=meaning&q=first")
        rows = [row(name, lambda app, own=own: app.view(own)) for name, own in VIEWS.items()]
        queries = (f"texts?by=meaning&q=noise {n}" for n in count())
        rows.append(row("a new search by meaning", lambda app: app.view(next(queries)), 5))
        rows += [row("a correction", App.correct), row("a renaming and its undoing", App.rename)]
        print_table(["Median of", *(f"{n:,} texts, ms" for n in SIZES), "Ratio"], rows)

        rows = []
        for n_texts, app in zip(SIZES, apps, strict=True):
            while any(each.is_learning() for each in apps):
                time.sleep(0.5)
            app.correct()
            start, waits = time.perf_counter(), []
            while (answer := timed(app.is_learning))[1]:
                waits.append(1000 * answer[0])
                time.sleep(0.05)
            cells = time.perf_counter() - start, median(waits), max(waits)
            rows.append([f"{n_texts:,}", *(f"{cell:,.0f}" for cell in cells)])
        print_table(["Texts", "Learning, s", "A view meanwhile, ms", "The slowest, ms"], rows)


if __name__ == "__main__":
    main()
