"""A request as a view sees it, and the answers that a view can give."""

import json
import operator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, JSONResponse, Response

from supertopics.app.site import Site
from supertopics.app.workspace import Workspace
from supertopics.core.errors import InputError
from supertopics.evaluation.themes.checks import MIN_CHECKS
from supertopics.jobs.log import Step, last_redoable, last_undoable
from supertopics.report import formats

UPLOAD_LIMIT = 1_000_000_000


@dataclass(frozen=True)
class Visit:
    """
    Attributes
    ----------
    key : of the fit, the draft or the job in the address
    query, form : the fields in the address, and those that were posted
    shown : the rows whose cards the page already has, if it is only being brought up to date
    upload : where the file that was sent has been put, in a folder of its own
    """

    site: Site
    key: str
    query: QueryParams
    form: QueryParams
    shown: list[int] | None = None
    upload: Path | None = None

    @property
    def workspace(self) -> Workspace:
        if (workspace := self.site.workspace(self.key)) is None:
            raise HTTPException(404)
        return workspace

    def number(self, name: str, default: int = 0) -> int:
        typed = self.form.get(name) or self.query.get(name) or str(default)
        if not (typed.isascii() and typed.isdecimal() and len(typed) < 12):
            raise InputError(f"{name} must be a whole number; got {typed!r}.")
        return int(typed)

    def but(self, **changes: object) -> str:
        """This address with other fields, from its first page. A blank takes a field away."""
        return link("", **dict(self.query) | {"page": ""} | changes) or "?"

    def asking(self, **changes: str) -> "Visit":
        return replace(self, query=QueryParams(dict(self.query) | changes))

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        html = _templates().get_template(f"{template}.html").render(visit=self, **values)
        return HTMLResponse(html.encode(errors="replace"), status)

    def fit_page(self, template: str, **values: Any) -> Response:
        """One with the bar of an open folder."""
        with (workspace := self.workspace).reading() as catalogue:
            log, data = catalogue.log, catalogue.snapshot.page
            steps: dict[str, Any] = {"undo": last_undoable(log), "redo": last_redoable(log)}
            return self.page(
                template, workspace=workspace, catalogue=catalogue, data=data, **steps, **values
            )

    def go(self, page: str) -> Response:
        """To a page below the site's root."""
        return JSONResponse({"go": self.site.root + page})


def done(step: Step | None, go: str | None = None) -> Response:
    return JSONResponse({"said": "Nothing to change" if step is None else step.summary, "go": go})


def link(view: str, /, **fields: object) -> str:
    query = urlencode({name: value for name, value in fields.items() if value not in ("", None)})
    return f"{view}?{query}" if query else view


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("supertopics.app"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    for name in ("count", "percent", "share_of_texts", "fixed", "shorten"):
        environment.filters[name] = getattr(formats, name)
    environment.filters |= {"json": json.dumps, "merged": operator.or_}
    environment.globals |= {"link": link, "upload_limit": UPLOAD_LIMIT, "least_checks": MIN_CHECKS}
    return environment
