"""Fill in the templates. They escape every value, and a page may load nothing."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.filters import make_attrgetter
from markupsafe import Markup

from supertopics.report import formats
from supertopics.report.charts import area_points
from supertopics.report.scores import SCORES
from supertopics.report.sentences.answer import in_plain_words
from supertopics.report.sentences.gaps import gap
from supertopics.report.sentences.verdicts import against_the_rival
from supertopics.report.view.cards import leading_effect, topics_sheet
from supertopics.report.view.landscape import trends_sheet

_STYLES = ("report.css", "cards.css", "charts.css")
_SCRIPTS = ("common.js", "sheets.js", "figures.js")
# A longer table is folded after this many rows.
_ROWS_SHOWN = 20


class _KeysFirst(Environment):
    """Jinja would take `row.clear` for the dictionary's method, which is always true."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def render_page(template: str, scripts: Sequence[str] = (), **values: object) -> str:
    """A whole page, with the styles, the common scripts and its own `scripts` inside it."""
    script = _assets([*_SCRIPTS, *scripts])
    digest = Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    return render(template, style=_assets(_STYLES), script=script, script_hash=digest, **values)


def render(template: str, **values: object) -> str:
    """Any template, as it is."""
    return _environment().get_template(template).render(**values)


def _assets(names: Sequence[str]) -> Markup:
    folder = files("supertopics.report") / "templates"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def _columns(rows: list[dict[str, Any]], *keys: str) -> list[list[Any]]:
    """The rows of a sheet, from some keys of each of `rows`."""
    getters = [make_attrgetter(_environment(), key) for key in keys]
    cells = ([getter(row) for getter in getters] for row in rows)
    return [["|".join(map(str, c)) if isinstance(c, list) else c for c in row] for row in cells]


@cache
def _environment() -> Environment:
    environment = _KeysFirst(
        loader=PackageLoader("supertopics.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    for name in ("fixed", "number", "percent", "share_of_texts", "shorten", "setting", "cell"):
        environment.filters[name] = getattr(formats, name)
    environment.filters.update(counted=formats.count, columns=_columns)
    helpers = (against_the_rival, area_points, in_plain_words, leading_effect)
    environment.globals.update({f.__name__: f for f in (*helpers, topics_sheet, trends_sheet)})
    environment.globals.update(
        gap_in_words=gap,
        points=formats.Units(1, of_shares=True),
        rows_shown=_ROWS_SHOWN,
        score_kinds=SCORES,
    )
    return environment
