"""Render report data. Templates escape every value, and the page may load nothing."""

import base64
import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, UndefinedError
from markupsafe import Markup

from supertopics.core.errors import InputError
from supertopics.report import formats
from supertopics.report.charts import area_points
from supertopics.report.data import FORMAT_VERSION
from supertopics.report.sentences import Data, opening
from supertopics.report.view import View
from supertopics.text.naming import check_names

# Control characters, and the overrides with which one text could reverse its neighbours.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render_report(data: Data, names: Sequence[str] | None = None) -> str:
    """The self-contained page. `names` replace the topics' names; a blank one changes nothing."""
    with _checked(data):
        if names is not None:
            pairs = zip(data["topics"], check_names(names, len(data["topics"])), strict=True)
            data = data | {"topics": [old | {"name": new or old["name"]} for old, new in pairs]}
        script = _asset("report.js")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        style = Markup("").join(_asset(name) for name in ("report.css", "charts.css"))
        return _render("report.html", data, style=style, script=script, script_hash=Markup(digest))


def render_summary(data: Data) -> str:
    """A compact HTML fragment for a notebook, without scripts or global styles."""
    with _checked(data):
        return _render("summary.html", data)


def finding(data: Data) -> list[str]:
    """The page's opening sentences, as plain text."""
    with _checked(data):
        return [_UNPRINTABLE.sub("", sentence.html.striptags()) for sentence in opening(data)]


@contextmanager
def _checked(data: Any) -> Iterator[None]:
    """The data may come from a file, so whatever is missing or of the wrong kind is its fault."""
    damaged = "report_data.json is damaged ({}). Run supertopics fit again to make a new one."
    version = data.get("version") if isinstance(data, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(damaged.format("it has no version"))
    if version > FORMAT_VERSION:
        raise InputError(
            f"report_data.json has format {version}, from a newer supertopics; this one reads "
            f"format {FORMAT_VERSION}. Upgrade supertopics to draw it."
        )
    try:
        yield
    except InputError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        UndefinedError,
    ) as error:
        raise InputError(damaged.format(f"{type(error).__name__}: {error}")) from error


def _render(template: str, data: Data, **extra: object) -> str:
    page = _environment().get_template(template)
    html = page.render(data=data, view=View(data), sentences=opening(data), **extra)
    return _UNPRINTABLE.sub("", html)


def _asset(name: str) -> Markup:
    return Markup((files("supertopics.report") / "templates" / name).read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("supertopics.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in (
        "fixed",
        "number",
        "percent",
        "score",
        "lead",
        "shorten",
        "in_a_sentence",
        "setting",
    ):
        environment.filters[name] = getattr(formats, name)
    environment.filters["counted"] = formats.count
    environment.globals.update(area_points=area_points, score_names=formats.SCORE_NAMES)
    return environment
