"""Edits of the themes, their preview, and the history of all steps."""

from collections.abc import Mapping
from itertools import islice

from starlette.datastructures import QueryParams
from starlette.responses import Response

from supertopics.app.texts import Card, cards
from supertopics.app.visit import Visit, done, link
from supertopics.core.errors import InputError
from supertopics.core.themes import tidy_name
from supertopics.jobs.browsing import Catalogue, Query
from supertopics.jobs.editing import spelt_as, unknown
from supertopics.jobs.log import Step, undone
from supertopics.jobs.reshaping import Reshaping
from supertopics.jobs.reviewing import Redefinition, Review, Spans

_N_PREVIEWED, _N_SUGGESTED, _N_STEPS = 20, 4, 100


def themes(visit: Visit) -> Response:
    with visit.workspace.reading() as catalogue:
        found, name = catalogue.select(Query()), visit.query.get("theme", "")
        # An undoing may have taken its name away.
        branch = next((own for own in found.tree if own.entry.name == name), None)
        return visit.fit_page("themes", found=found, branch=branch)


def reshape(visit: Visit) -> Response:
    form = visit.form
    do, theme = form.get("do", ""), form.get("theme", "")
    name, other = tidy_name(form.get("name", theme)), form.get("other", "")

    def step(catalogue: Catalogue) -> Step | None:
        def change(reshaping: Reshaping) -> None:
            if do == "restore":
                if theme not in catalogue.dropped():
                    raise unknown("dropped theme", theme, catalogue.dropped())
                reshaping.define(theme)
            elif do == "drop":
                reshaping.drop(theme)
            elif do == "merge":
                if other not in catalogue.entries:
                    raise InputError("Choose a theme to merge it into.")
                reshaping.rename(theme, other)
            else:
                if spelt_as(name, list(catalogue.entries)) not in (None, theme):
                    raise InputError(f"{name!r} is a theme already. To join the two, merge them.")
                reshaping.rename(theme, name)
                if form.get("parent", "") != form.get("was_under", ""):
                    reshaping.nest(name, form.get("parent", ""))

        return catalogue.reshaping(change)

    shown = {"drop": "", "merge": other}.get(do, name)
    return done(visit.workspace.act(step), link("themes", theme=shown))


def _redefinition(fields: QueryParams) -> Redefinition:
    named = zip(map(tidy_name, fields.getlist("part")), fields.getlist("about"), strict=False)
    parts = [(name, about.strip()) for name, about in named if name or about.strip()]
    if "part" in fields and len(dict(parts)) < max(len(parts), 2):
        raise InputError("Give two or more parts, each with a name of its own.")
    return Redefinition(
        tidy_name(fields.get("theme", "")),
        "new" in fields,
        " ".join(fields.get("description", "").split()),
        tuple(line for line in fields.get("examples", "").splitlines() if line.strip()),
        fields.get("parent") or None,
        dict(parts),
    )


def _some(catalogue: Catalogue, spans: Spans, n: int) -> list[Card]:
    return cards(catalogue, islice(spans, n), spans=spans)


def preview(visit: Visit) -> Response:
    change, n = _redefinition(visit.query), visit.number("size", _N_PREVIEWED)
    changes = visit.workspace.ask(Review.preview, change).result()
    with visit.workspace.reading() as catalogue:
        shown = [(c, _some(catalogue, c.came, n), _some(catalogue, c.went, n)) for c in changes]
        return visit.fit_page("preview", change=change, shown=shown, size=n)


def redefine(visit: Visit) -> Response:
    change = _redefinition(visit.form)
    planned_for, planned = visit.workspace.ask(Review.plan, change).result()

    def step(catalogue: Catalogue) -> Step:
        if catalogue.themes != planned_for:
            raise InputError("The themes have just been edited elsewhere. Try again.")
        return planned  # type: ignore[no-any-return]

    saved, name = visit.workspace.act(step), next(iter(change.parts), change.theme)
    with visit.workspace.reading() as catalogue:
        return done(saved, link("texts", theme=spelt_as(name, list(catalogue.entries))))


def suggestions(visit: Visit) -> Response:
    found = visit.workspace.ask(Review.suggestions).result()
    with visit.workspace.reading() as catalogue:
        groups = [(theme, len(own), _some(catalogue, own, _N_SUGGESTED)) for theme, own in found]
        return visit.fit_page("suggestions", groups=groups, found=catalogue.select(Query()))


def history(visit: Visit) -> Response:
    with visit.workspace.reading() as catalogue:
        log, page = catalogue.log, max(visit.number("page", 1), 1)
        places = range(len(log))[::-1][(page - 1) * _N_STEPS : page * _N_STEPS]
        steps: Mapping[int, Step] = {place: log[place] for place in places}
        return visit.fit_page("history", steps=steps, gone=undone(log), page=page)


def undo(visit: Visit) -> Response:
    """A page names the step, so that a tab that is behind undoes no other."""
    return done(visit.workspace.act(lambda catalogue: catalogue.undoing(visit.number("step"))))
