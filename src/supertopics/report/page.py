"""From report data to the page, the notebook's summary and the terminal's lines.

The templates escape every value, and a page may load nothing.
"""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.filters import make_attrgetter
from markupsafe import Markup

from supertopics.core.records import from_json, to_json
from supertopics.report import formats
from supertopics.report.charts import Sheet, area_points
from supertopics.report.data import ReportData
from supertopics.report.drivers import N_LEADING, Ranking, direction
from supertopics.report.formats import SCORES, count, fixed, percent, share_of_texts, shorten
from supertopics.report.old_formats import drawn
from supertopics.report.sentences import (
    Opening,
    against_the_rival,
    coding_accuracy,
    gap,
    in_plain_words,
)
from supertopics.report.subjects import SENTIMENT_WORDS, part_column
from supertopics.report.view import View
from supertopics.report.wave import TrackedWave, WaveView
from supertopics.text.naming import check_names

_STYLES = ("report.css", "cards.css", "charts.css")
_SCRIPTS = ("common.js", "sheets.js", "figures.js")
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
    view, opening = _drawn(data)
    return _page("report.html", ["cards.js", "editing.js"], view, opening)


def render_summary(data: ReportData) -> str:
    """A compact HTML fragment for a notebook, without scripts or global styles."""
    view, opening = _drawn(data)
    return _render(
        "summary.html", view, opening, tables=[_ranking(view), _accuracy(view), _scores(view)]
    )


def finding(data: ReportData) -> list[str]:
    """The sentences of the page's first screen, as plain text."""
    return [sentence.text for sentence in _drawn(data)[1].sentences]


def render_tracking(metrics: Mapping[str, Any]) -> str:
    """The self-contained page of a tracked wave, from the content of its metrics.json."""
    view = WaveView(from_json(TrackedWave, _printable(to_json(metrics))))
    return _page("tracking.html", [], view, view.opening())


def tracking_finding(metrics: Mapping[str, Any]) -> list[str]:
    """The sentences of that page's first screen, as plain text."""
    view = WaveView(from_json(TrackedWave, _printable(to_json(metrics))))
    return [sentence.text for sentence in view.opening().sentences]


def _drawn(data: ReportData) -> tuple[View, Opening]:
    return drawn(from_json(type(data), _printable(to_json(data))))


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
    """The first rows of the page's ranking or, without one, the largest themes."""
    return _ranking(_drawn(data)[0])


def accuracy_table(data: ReportData) -> Printed:
    """The coding's accuracy for the largest themes; no rows until it is measured."""
    return _accuracy(_drawn(data)[0])


def score_table(data: ReportData) -> Printed:
    """The page's held-out scores; no rows where there are none."""
    return _scores(_drawn(data)[0])


def _ranking(view: View) -> Printed:
    if (ranking := view.ranking) is None:
        themes = sorted(view.themes, key=lambda theme: -theme.share)[:_ROWS_SHOWN]
        columns = {
            "theme": [shorten(theme.name, _NAME_LENGTH) for theme in themes],
            "share": [percent(theme.share, 1) for theme in themes],
        }
        return Printed.of(columns, {"theme"}, "share: how much of the average text it takes")
    if ranking.by_size:
        return _sizes(ranking)
    rows, legend = ranking.rows[:_ROWS_SHOWN], []
    part = part_column(row.name for row in rows)
    columns = {
        "rank": [str(row.rank) for row in rows],
        "theme": [shorten(row.name.theme, _NAME_LENGTH) for row in rows],
        part: [row.name.part for row in rows],
        "name": [shorten(row.name.side_name, _NAME_LENGTH) for row in rows],
        "label": [shorten(row.outcome.name, _NAME_LENGTH) if row.outcome else "" for row in rows],
        "mentioned": [share_of_texts(row.mention_share) for row in rows],
    }
    if ranking.measured:
        columns["effect"] = [ranking.effects.signed(row.effect) for row in rows]
        columns["impact"] = [ranking.impacts.signed(row.impact) for row in rows]
        columns["clear"] = ["yes" if row.clear else "no" for row in rows]
        what = "points of the label's chance" if ranking.by_label else view.data.target
        legend.append(
            f"Effect: the difference in {what} with a mention. Impact: effect × mentioned."
        )
    if n_more := len(ranking.rows) - len(rows) + ranking.table.n_left_out:
        legend.append(f"drivers.csv has {count(n_more, 'more row')}.")
    return Printed.of(columns, {"theme", part, "name", "label", "clear"}, " ".join(legend))


def _sizes(ranking: Ranking) -> Printed:
    rows, n_more = ranking.by_size[:_ROWS_SHOWN], len(ranking.by_size[_ROWS_SHOWN:])
    columns = {
        "rank": [str(row.rank) for row in rows],
        "theme": [shorten(row.name.theme, _NAME_LENGTH) for row in rows],
        "mentioned": [share_of_texts(row.share) for row in rows],
        "praise": [share_of_texts(row.praise) for row in rows],
        "complaints": [share_of_texts(row.complaint) for row in rows],
    }
    more = f" themes.csv has {count(n_more, 'more theme')}." if n_more else ""
    return Printed.of(
        columns, {"theme"}, "Shares are of all answers; a dash is too few to count." + more
    )


def _accuracy(view: View) -> Printed:
    rows = [row for row in view.by_share if row.f1 is not None][:_ROWS_SHOWN]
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
    if n_more := len(view.tree) - len(rows):
        legend += f" themes.csv has {count(n_more, 'more row')}."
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


def _page(template: str, scripts: list[str], view: View | WaveView, opening: Opening) -> str:
    """A whole page, with the styles, the common scripts and its own `scripts` inside it."""
    script = _assets([*_SCRIPTS, *scripts])
    digest = Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    return _render(
        template, view, opening, style=_assets(_STYLES), script=script, script_hash=digest
    )


def _render(template: str, view: View | WaveView, opening: Opening, **values: object) -> str:
    found = _environment().get_template(template)
    return found.render(data=view.data, view=view, opening=opening, **values)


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
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    for name in ("fixed", "number", "percent", "share_of_texts", "shorten", "setting", "cell"):
        environment.filters[name] = getattr(formats, name)
    environment.filters.update(counted=count, columns=_columns)
    helpers = (against_the_rival, area_points, coding_accuracy, direction, in_plain_words)
    environment.globals.update(
        {helper.__name__: helper for helper in helpers},
        gap_in_words=gap,
        n_leading=N_LEADING,
        points=formats.Units(1, of_shares=True),
        rows_shown=_ROWS_SHOWN,
        score_kinds=SCORES,
        sentiment_words=SENTIMENT_WORDS,
    )
    return environment
