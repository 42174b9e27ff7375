"""From report data to the page, the notebook's summary and the terminal's lines.

The templates escape every value, and a page may load nothing.
"""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.filters import make_attrgetter
from markupsafe import Markup

from supertopics.core.state import from_json, to_json
from supertopics.report import formats
from supertopics.report.answers import opening_of
from supertopics.report.charts import Axis, Sheet, area_points
from supertopics.report.data import ReportData
from supertopics.report.formats import SCORES, count, fixed, percent, share_of_texts, shorten
from supertopics.report.sentences import (
    Opening,
    against_the_rival,
    base_of,
    coding_accuracy,
    gap,
    share_base,
)
from supertopics.report.subjects import MOST_LISTED
from supertopics.report.view import View
from supertopics.text.naming import check_names

T = TypeVar("T")

_STYLES = ("report.css", "charts.css")
_SCRIPTS = ("lists.js", "sheets.js", "figures.js")
# Small enough for any mail server. Quoted texts give way until the page fits.
_MOST_BYTES, _ROOMS = 5_000_000, (float("inf"), 3.5e6, 2.5e6, 1.5e6, 0.5e6, 0)
# A longer table is folded after this many rows, which is also what a terminal shows unscrolled.
_ROWS_SHOWN = 20
# The longest name that leaves a terminal room for the figures.
_NAME_LENGTH = 40
# What XML and terminals can't take, and the overrides by which a text could reverse its neighbours.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def render_report(data: ReportData, names: Sequence[str] | None = None) -> str:
    """The self-contained page. `names` replace the topics' names; a blank one changes nothing."""
    if names is not None:
        topics = [
            old if new in ("", old.name) else replace(old, name=new, by_model=False)
            for old, new in zip(data.topics, check_names(names, len(data.topics)), strict=True)
        ]
        pairs = zip(data.topics, topics, strict=True)
        now = {old.name: new.name for old, new in pairs if not old.theme}
        themes = [replace(row, theme=now.get(row.theme, row.theme)) for row in data.themes]
        data = replace(data, topics=topics, themes=themes)
    data = printable(data)
    for room in _ROOMS:
        view = View(data, room)
        page = render_page("report.html", data=data, view=view, opening=opening_of(view))
        if len(page.encode()) < _MOST_BYTES:
            break
    return page


def render_page(template: str, **values: object) -> str:
    """A whole page, with the styles and the scripts inside it."""
    script = _assets(_SCRIPTS)
    digest = Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    page = _environment().get_template(template)
    return page.render(style=_assets(_STYLES), script=script, script_hash=digest, **values)


def render_summary(data: ReportData) -> str:
    """A compact HTML fragment for a notebook, without scripts or global styles."""
    view = _brief(data)
    tables = [_ranking(view), _accuracy(view), _scores(view)]
    summary = _environment().get_template("summary.html")
    return summary.render(data=view.data, view=view, opening=opening_of(view), tables=tables)


def opening(data: ReportData) -> Opening:
    """The page's first screen, as plain data."""
    return opening_of(_brief(data))


def finding(data: ReportData) -> list[str]:
    """The sentences of that screen, as plain text."""
    return [sentence.text for sentence in opening(data).sentences]


def _brief(data: ReportData) -> View:
    """Without the excerpts, which are most of the data, and which only the page shows."""
    return View(printable(replace(data, topics=[replace(t, documents=[]) for t in data.topics])))


def printable(record: T) -> T:
    """A copy in which every text is safe to show."""
    return from_json(type(record), _printable(to_json(record)))


def _printable(value: Any) -> Any:
    """A copy of JSON values in which every text is safe to show."""
    if isinstance(value, dict):
        return {_printable(key): _printable(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_printable(entry) for entry in value]
    return _UNPRINTABLE.sub("", value) if isinstance(value, str) else value


class Printed(NamedTuple):
    """Cells of text. `numeric` are the positions of the columns to align to the right."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[int]
    legend: str

    @classmethod
    def of(cls, columns: dict[str, list[str]], words: set[str], legend: str) -> "Printed":
        """Columns that are blank throughout are left out. Those not in `words` are numeric."""
        kept = {name: cells for name, cells in columns.items() if any(cells)}
        rows = [list(row) for row in zip(*kept.values(), strict=True)]
        return cls(
            list(kept), rows, [n for n, name in enumerate(kept) if name not in words], legend
        )


def ranking_table(data: ReportData) -> Printed:
    """The first rows of what the job ranks: its drivers, its weakest labels or its themes."""
    return _ranking(_brief(data))


def accuracy_table(data: ReportData) -> Printed:
    """The coding's accuracy for the largest themes; no rows until it is measured."""
    return _accuracy(_brief(data))


def score_table(data: ReportData) -> Printed:
    """The page's held-out scores; no rows where there are none."""
    return _scores(_brief(data))


def _ranking(view: View) -> Printed:
    if view.routes:
        return _weakest(view)
    if (ranking := view.ranking) is None or not ranking.measured:
        return _sizes(view)
    rows = ranking.rows[:_ROWS_SHOWN]
    columns = {
        "rank": [str(row.rank) for row in rows],
        "theme": [shorten(row.name.theme, _NAME_LENGTH) + row.name.tail for row in rows],
        "sentiment": [row.sentiment for row in rows],
        "label": [shorten(row.outcome.name, _NAME_LENGTH) if row.outcome else "" for row in rows],
        "mentioned": [share_of_texts(row.mention_share) for row in rows],
        "effect": [ranking.effects.signed(row.effect) for row in rows],
        "impact": [ranking.impacts.signed(row.impact) for row in rows],
        "clear": ["yes" if row.clear else "no" for row in rows],
    }
    unit = "points of the label's chance" if ranking.by_label else view.measure.units
    legend = f"Effect: the difference with a mention, in {unit}. Impact: effect × mentioned."
    legend += _more("drivers.csv", len(ranking.rows[_ROWS_SHOWN:]) + ranking.table.n_left_out)
    return Printed.of(columns, {"theme", "sentiment", "label", "clear"}, legend)


def _more(place: str, n: int) -> str:
    return f" {place} has {count(n, 'more row')}." if n else ""


def _weakest(view: View) -> Printed:
    rows = view.listed_labels[:_ROWS_SHOWN]
    columns = {
        "label": [shorten(row.label.title, _NAME_LENGTH) for row in rows],
        "held out": [count(row.support) for row in rows],
        "found": [percent(row.recall) for row in rows],
        "precision": [percent(row.precision) for row in rows],
        "most often taken for": [
            "".join(shorten(label.title, _NAME_LENGTH) for label, _ in row.taken_for[:1])
            for row in rows
        ],
    }
    legend = "The weakest labels first." + _more("The report", len(view.labels[_ROWS_SHOWN:]))
    return Printed.of(columns, {"label", "most often taken for"}, legend)


def _sizes(view: View) -> Printed:
    nodes = sorted((node for node in view.tree if node.theme), key=lambda node: -node.share)
    rows, of_texts = nodes[:_ROWS_SHOWN], bool(view.data.themes)
    columns = {
        "rank": [str(rank) for rank, _ in enumerate(rows, 1)],
        "theme": [shorten(row.name.text, _NAME_LENGTH) for row in rows],
        "mentioned" if of_texts else "share": [share_of_texts(row.share) for row in rows],
    }
    legend = "" if of_texts else "Share: how much of the average text it takes."
    if view.has_sentiments:
        columns["praise"] = [share_of_texts(row.praise) for row in rows]
        columns["complaints"] = [share_of_texts(row.complaint) for row in rows]
        legend = "A dash is too few to count."
    legend += _more("themes.csv", len(nodes) - len(rows))
    return Printed.of(columns, {"theme"}, legend.strip())


def _accuracy(view: View) -> Printed:
    measured = [row for row in view.data.themes if row.f1 is not None]
    rows = sorted(measured, key=lambda row: -(row.share or 0))[:_ROWS_SHOWN]
    columns = {
        "theme": [shorten(row.theme, _NAME_LENGTH) for row in rows],
        "mentioned": [share_of_texts(row.share) for row in rows],
        "interval": [
            f"{share_of_texts(r.share_low)} to {share_of_texts(r.share_high)}" for r in rows
        ],
        "checked": [count(row.checked) for row in rows],
        "precision": [percent(row.precision) for row in rows],
        "recall": [percent(row.recall) for row in rows],
        "F1": [fixed(row.f1) for row in rows],
    }
    legend = f"Checked: how many of the {count(view.data.checks.n_random, 'random check')} have it."
    legend += _more("themes.csv", len(view.data.themes) - len(rows))
    return Printed.of(columns, {"theme"}, legend)


def _scores(view: View) -> Printed:
    if (scores := view.scores) is None:
        return Printed([], [], [], "")
    first = f"on {count(scores.model.n, 'held-out row')}"
    columns = {first: [title for title, _, _ in scores.rows]}
    for name in scores.names:
        columns[SCORES[name].noun] = [
            SCORES[name].written(r.values[name]) for _, r, _ in scores.rows
        ]
    return Printed.of(columns, {first}, "")


def _assets(names: Sequence[str]) -> Markup:
    folder = files("supertopics.report") / "templates"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def _columns(rows: list[object], *names: str) -> Sheet:
    """The rows of a sheet, from some attributes of each of `rows`."""
    getters = [make_attrgetter(_environment(), name) for name in names]
    cells = ([getter(row) for getter in getters] for row in rows)
    return [["|".join(map(str, c)) if isinstance(c, list) else c for c in row] for row in cells]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("supertopics.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    for name in (
        "fixed",
        "number",
        "percent",
        "share_of_texts",
        "shorten",
        "setting",
        "cell",
        "slug",
    ):
        environment.filters[name] = getattr(formats, name)
    environment.filters.update(counted=count, columns=_columns)
    helpers = (against_the_rival, area_points, base_of, coding_accuracy, share_base, Axis)
    environment.globals.update(
        {helper.__name__: helper for helper in (*helpers, formats.direction, formats.Units)},
        gap_in_words=gap,
        most_listed=MOST_LISTED,
        points=formats.Units(1, of_shares=True),
        rows_shown=_ROWS_SHOWN,
        score_kinds=SCORES,
    )
    return environment
