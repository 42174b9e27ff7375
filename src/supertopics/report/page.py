"""From report data to the page, the notebook's summary and the terminal's lines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from supertopics.report.data.loading import blaming_the_file, current_report_data, printable
from supertopics.report.printed import Printed, ranking_of, scores_of
from supertopics.report.rendering import render, render_page
from supertopics.report.sentences import Opening
from supertopics.report.sentences.wave import wave_opening
from supertopics.report.view import Data, View
from supertopics.report.view.wave import WaveView
from supertopics.text.naming import check_names


def render_report(data: Data, names: Sequence[str] | None = None) -> str:
    """The self-contained page. `names` replace the topics' names; a blank one changes nothing."""
    with _viewing(data, names) as view:
        values = {"data": view.data, "view": view, "opening": Opening.of(view)}
        return render_page("report.html", ["cards.js", "editing.js"], **values)


def render_summary(data: Data) -> str:
    """A compact HTML fragment for a notebook, without scripts or global styles."""
    with _viewing(data) as view:
        tables = [ranking_of(view), scores_of(view)]
        return render(
            "summary.html", data=view.data, view=view, opening=Opening.of(view), tables=tables
        )


def finding(data: Data) -> list[str]:
    """The sentences of the page's first screen, as plain text."""
    with _viewing(data) as view:
        return [sentence.text for sentence in Opening.of(view).sentences]


def ranking_table(data: Data) -> Printed:
    """The first rows of the page's ranking."""
    with _viewing(data) as view:
        return ranking_of(view)


def score_table(data: Data) -> Printed:
    """The page's held-out scores."""
    with _viewing(data) as view:
        return scores_of(view)


def render_tracking(data: Data) -> str:
    """The self-contained page of a tracked wave, from the content of its metrics.json."""
    view = WaveView(printable(data))
    return render_page("tracking.html", data=view.data, view=view, opening=wave_opening(view))


def tracking_finding(data: Data) -> list[str]:
    """The sentences of that page's first screen, as plain text."""
    return [sentence.text for sentence in wave_opening(WaveView(printable(data))).sentences]


@contextmanager
def _viewing(data: Data, names: Sequence[str] | None = None) -> Iterator[View]:
    data = current_report_data(data)
    with blaming_the_file(data):
        if names is not None:
            pairs = zip(data["topics"], check_names(names, len(data["topics"])), strict=True)
            data["topics"] = [
                old | {"name": new, "by_model": False} if new not in ("", old["name"]) else old
                for old, new in pairs
            ]
        yield View(printable(data))
