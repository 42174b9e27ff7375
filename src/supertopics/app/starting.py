"""From a file to an open folder: the start page, the columns, and the wait."""

import shutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, get_origin

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from supertopics.app.site import Draft, Job
from supertopics.app.visit import Visit
from supertopics.core.atomic import explaining_write_errors
from supertopics.core.errors import InputError, SupertopicsError
from supertopics.core.options import ReadOptions, options_of, spell
from supertopics.core.targets import KINDS
from supertopics.jobs import files
from supertopics.jobs.reviewing import (
    FirstFormatError,
    NeedsDataError,
    Review,
    first_rows,
    fit_folder,
)
from supertopics.jobs.settings import OPTIONS, Settings
from supertopics.jobs.tracking.series import add_wave
from supertopics.models.registry import MODELS
from supertopics.tables.cells import cell_text
from supertopics.tables.columns.roles import guess_task

# What a column can be, by the option that takes it.
_ROLES = {
    "text": "Text",
    "target": "Outcome",
    "segment": "Segment",
    "time": "Date",
    "weight": "Weight",
    "id": "Id",
    "group": "Keep together",
    "control": "Control",
    "parent": "Label’s parent",
}
# None of these names a file or a server, so that a page can't make the app read one.
_READING = [name for name in options_of(ReadOptions) if name != "text_files"]
_MORE = ["task", "better", "model", "topics", "language", "holdout", "seed", *_READING]
_CHOICES = {"better": ["high", "low"], "model": [*MODELS], "date_order": ["dmy", "mdy", "ymd"]}
_N_ROWS_SHOWN = 6


class Column(NamedTuple):
    """`key` is what an option knows it by."""

    key: str
    name: str
    role: str
    cells: list[str]


def start(visit: Visit) -> Response:
    return visit.page("start", recent=visit.site.recent())


def take_data(visit: Visit) -> Response:
    """It is kept beside the results, since exports need its other columns."""
    assert visit.upload is not None
    place = visit.site.new_project(visit.upload.name)
    with explaining_write_errors(place):
        data = place / visit.upload.name
        shutil.move(visit.upload, data)
    return visit.go(visit.site.draft(Draft(data, place / f"{place.name}-themes", is_spare=True)))


def _draft(visit: Visit) -> Draft:
    if visit.key not in visit.site.drafts:
        raise HTTPException(404)
    return visit.site.drafts[visit.key]


def _command(draft: Draft) -> str:
    return "track" if draft.is_wave else "fit"


def _options(draft: Draft) -> dict[str, Any]:
    """Those that were typed, as the command would parse them."""
    options = {}
    for name in _MORE:
        declared = OPTIONS[name]
        if typed := "".join(draft.chosen.get(name, ())).strip(" "):
            try:
                value = declared.typed(typed)
            except ValueError:
                kind = "a whole number" if declared.typed is int else "a number"
                raise InputError(f"{spell(name)} must be {kind}; got {typed!r}.") from None
            options[name] = declared.parse(spell(name), value) if declared.parse else value
    return options


def setup(visit: Visit) -> Response:
    draft, columns, problem, description = _draft(visit), [], "", ""
    task = "".join(draft.chosen.get("task", ()))
    roles = {
        name: title for name, title in _ROLES.items() if _command(draft) in OPTIONS[name].commands
    }
    try:
        reading = Settings.of(**_options(draft)).reading
        table, guesses = first_rows(draft.data, reading, draft.folder if draft.is_wave else None)
        description = table.description
        if draft.roles is not None:
            guesses = {n: role for name, role in draft.roles.items() for n in table.find(name)}
        for place, name in enumerate(table.names):
            key = name if table.find(name) == [place] else str(place + 1)
            role = "".join(draft.chosen.get(f"column:{key}", [guesses.get(place, "")]))
            if role == "target" and not draft.chosen:
                task = guess_task(table, place)
            cells = [*map(cell_text, table.frame.iloc[:_N_ROWS_SHOWN, place])]
            columns.append(Column(key, name, role if role in roles else "", cells))
    except SupertopicsError as error:
        problem = str(error)
    is_fitted = (draft.folder / files.REPORT_DATA).exists() and not draft.is_wave
    more = [name for name in _MORE[1:] if _command(draft) in OPTIONS[name].commands]
    ranks = {name: rank for rank, name in enumerate([*roles, ""])}
    return visit.page(
        "setup",
        draft=draft,
        columns=sorted(columns, key=lambda column: ranks[column.role]),
        roles=roles,
        tasks={name: kind.description for name, kind in KINDS.items()},
        task=task,
        more={spell(name): (name, OPTIONS[name], _CHOICES.get(name, ())) for name in more},
        description=description,
        problem=problem,
        fitted=is_fitted and visit.site.page_of(draft.folder),
    )


def refit(visit: Visit) -> Response:
    """The columns of an open folder's file, as they were fitted."""
    workspace = visit.workspace
    data, roles, options = workspace.ask(Review.as_fitted).result()

    def typed(value: Any) -> str:
        if isinstance(value, Mapping):
            return "|".join(f"{name}={own:g}" for name, own in value.items() if own is not None)
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    given = {name: value for name, value in options.items() if value is not None}
    chosen = {name: [typed(given.pop(name))] for name in _MORE if name in given}
    draft = Draft(data, workspace.folder, chosen=chosen, roles=roles, kept=given)
    return visit.go(visit.site.draft(draft))


def take_codebook(visit: Visit) -> Response:
    """Without a file, it goes."""
    _draft(visit).codebook = visit.upload
    return JSONResponse({})


def begin(visit: Visit) -> Response:
    site, draft, here = visit.site, _draft(visit), f"setup/{visit.key}/"
    draft.chosen = {name: visit.form.getlist(name) for name in visit.form}
    if "reread" in visit.form:
        return visit.go(here)
    options = _options(draft)
    for role, title in _ROLES.items():
        named = (field for field, chosen in draft.chosen.items() if chosen == [role])
        keys = [field.removeprefix("column:") for field in named if field.startswith("column:")]
        is_list = get_origin(OPTIONS[role].typed) is list
        if len(keys) > 1 and not is_list:
            raise InputError(f"Only one column can be the {title}; you have chosen {len(keys)}.")
        options |= {role: keys if is_list else keys[0]} if keys else {}
    if "text" not in options:
        raise InputError("Choose Text for the column that holds the texts.")
    if options.get("model", "auto") not in ("auto", "passages"):
        draft.kept.pop("encoder", None)
    Settings.for_command(_command(draft), options)
    if draft.is_wave:
        site.open(draft.folder).refresh()
        name = visit.form.get("name", "").strip() or None
        call: Callable[[], object] = partial(
            add_wave, draft.folder, str(draft.data), name, **options
        )
        title, view = f"Adding {draft.data.name}", "deliver#waves"
    else:
        options = (
            draft.kept | options | ({"codebook": str(draft.codebook)} if draft.codebook else {})
        )
        draft.is_spare = False
        call = partial(fit_folder, str(draft.data), draft.folder, options)
        title, view = f"Finding the themes in {draft.data.name}", ""
    return visit.go(site.start(title, site.page_of(draft.folder) + view, here, call))


def _job(visit: Visit) -> Job:
    if visit.key not in visit.site.jobs:
        raise HTTPException(404)
    return visit.site.jobs[visit.key]


def job(visit: Visit) -> Response:
    return visit.page("job", job=_job(visit))


def job_status(visit: Visit) -> Response:
    task = (own := _job(visit)).task
    if task.done() and not task.exception():
        return visit.go(own.onward)
    return JSONResponse({"version": repr([task.done(), task.steps, task.fraction, task.notes])})


def cancel(visit: Visit) -> Response:
    (own := _job(visit)).worker.stop()
    return visit.go(own.back)


def opening(visit: Visit) -> Response:
    """In place of any page of a folder, until it is open."""
    workspace = visit.workspace
    asks = isinstance(workspace.problem, NeedsDataError)
    return visit.page("opening", workspace=workspace, asks=asks)


def status(visit: Visit) -> Response:
    workspace = visit.workspace
    catalogue, task = workspace.catalogue, workspace.task
    fit = "" if catalogue is None else catalogue.index.fit
    waiting = [task.steps, task.fraction] if catalogue is None else task.done()
    return JSONResponse({"version": repr([workspace.version, waiting]), "fit": fit})


def give_data(visit: Visit) -> Response:
    assert visit.upload is not None
    if isinstance(visit.workspace.problem, FirstFormatError):
        return take_data(visit)
    visit.workspace.give(visit.upload)
    return JSONResponse({"go": ""})
