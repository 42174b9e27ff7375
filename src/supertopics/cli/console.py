"""Progress and notes on stderr, results on stdout. Users' text is never taken as markup."""

import io
import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from supertopics.core import progress
from supertopics.core.errors import SupertopicsWarning
from supertopics.core.terminal import figure, plain_table, printable, rich_table

if TYPE_CHECKING:
    from supertopics.core.themes import Themes
    from supertopics.jobs.compare import Comparison
    from supertopics.jobs.project import Project


def survive_any_encoding() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def tell(note: str) -> None:
    print(printable(note), file=sys.stderr, flush=True)


def show(line: str = "") -> None:
    print(printable(line), flush=True)


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Sequence[int]
) -> None:
    """The columns at `right` hold numbers."""
    if sys.stdout.isatty():
        Console().print(rich_table(header, rows, right))
    else:
        show(plain_table(header, rows, right))


class _Bars:
    """Bars on a terminal. In a log, each step's name once."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
        )
        self._announced: set[str] = set()

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        if not self._console.is_terminal:
            if description not in self._announced:
                self._announced.add(description)
                tell(f"{description}...")
            yield lambda steps: None
            return
        self._bars.start()
        bar = self._bars.add_task(description, total=total)
        try:
            yield lambda steps: self._bars.advance(bar, steps)
        finally:
            self._bars.remove_task(bar)
            if not self._bars.tasks:
                self._bars.stop()


@contextmanager
def reporting() -> Iterator[None]:
    """Show progress, and our own warnings as plain lines."""
    usual = warnings.showwarning

    def show_warning(
        message: Warning | str, category: type[Warning], *rest: Any, **named: Any
    ) -> None:
        if issubclass(category, SupertopicsWarning):
            tell(f"Warning: {message}")
        else:
            usual(message, category, *rest, **named)

    with warnings.catch_warnings(), progress.reporting_to(_Bars().task), progress.notes_to(tell):
        warnings.showwarning = show_warning
        yield


def show_findings(project: "Project", folder: Path) -> None:
    """The report's own ranking, scores and opening, with the answer last, where the eye lands."""
    from supertopics.report import accuracy_table, finding, ranking_table, score_table

    data = project.findings.page
    for table in (ranking_table(data), score_table(data), accuracy_table(data)):
        if table.rows:
            show_table(table.header, table.rows, right=table.numeric)
            show(f"{table.legend}\n" if table.legend else "")
    show("\n".join(finding(data)))
    if data.checkable:
        show(f"To read and correct the themes: supertopics app {shlex.quote(str(folder))}")
    show(f"Report: {folder / 'report.html'}")


def show_names(themes: "Themes", folder: Path) -> None:
    rows = [
        (str(number), topic.name, topic.named_by, topic.description)
        for number, topic in enumerate(themes)
        if not topic.dropped
    ]
    show_table(["topic", "name", "named by", "description"], rows, right=[0])
    show(f"Report: {folder / 'report.html'}")


def show_comparison(comparison: "Comparison", folder: Path) -> None:
    from supertopics.report.formats import SCORES

    table = comparison.table.drop(columns="recommended").dropna(axis=1, how="all")
    score = comparison.score_name and SCORES[comparison.score_name].title
    header = [score if name == "score" else name for name in table]
    rows = [[row[0], str(row[1]), *map(figure, row[2:])] for row in table.itertuples(index=False)]
    show_table([str(name) for name in header], rows, right=range(1, len(header)))
    show()
    show(
        f"Recommended: --model {comparison.model} --topics {comparison.n_topics}. Of the fits that "
        "predict about as well as the best, its topics are the most coherent, distinct and stable."
    )
    show(f"Table and figure: {folder / 'comparison.csv'}, {folder / 'comparison.png'}")
