"""The report, the exports and later waves. Each waits until it has the user's latest step."""

import shutil
from functools import partial
from pathlib import Path
from urllib.parse import quote

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, HTMLResponse, Response

from supertopics.app.site import Draft, stem
from supertopics.app.visit import Visit
from supertopics.core.errors import InputError
from supertopics.jobs import files
from supertopics.jobs.exporting import ENDINGS, export_folder
from supertopics.jobs.tracking.series import KeptWave, adopt, list_waves, update_waves
from supertopics.models.storage import MODEL_FILE

_FILES = {
    files.REPORT: "The report",
    files.THEMES: "Each theme’s share and accuracy; also a codebook",
    files.DRIVERS: "The themes ranked by what they do to the outcome",
    files.GAPS: "Segments and periods compared",
    files.MENTIONS: "Each passage, with its theme and sentiment",
    files.DOCUMENTS: "Each text’s themes and prediction",
    files.SUSPECTS: "Outcomes that look wrong",
    MODEL_FILE: "The model, to score new texts with",
}
# A folder may be someone else's. Its pages run apart from the app, and can reach nothing.
_SANDBOX = {
    "Content-Security-Policy": (
        "sandbox allow-scripts allow-downloads allow-modals; default-src 'none'; "
        "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
        "form-action 'none'; base-uri 'none'"
    ),
    "Cross-Origin-Opener-Policy": "unsafe-none",
}


def deliver(visit: Visit) -> Response:
    folder = visit.workspace.folder
    tables = {name: about for name, about in _FILES.items() if (folder / name).exists()}
    return visit.fit_page("deliver", tables=tables, waves=list_waves(folder))


def _own(folder: Path, path: Path) -> Path:
    """A link that leads out of the folder is not followed."""
    if not (path.is_file() and path.resolve().is_relative_to(folder)):
        raise InputError(f"{folder} has no {path.name} of its own.")
    return path


def report(visit: Visit) -> Response:
    if (workspace := visit.workspace).catalogue is not None:
        workspace.refresh()
    return _page(_own(workspace.folder, workspace.folder / files.REPORT))


def _page(path: Path) -> Response:
    return HTMLResponse(path.read_bytes(), headers=_SANDBOX)


def download(visit: Visit) -> Response:
    workspace, name, cautions = visit.workspace, visit.query.get("file", ""), []
    if name not in (*_FILES, *ENDINGS):
        raise HTTPException(404)
    workspace.refresh()
    place = visit.site.scratch()
    with workspace.reading() as catalogue:
        title = _title(catalogue.snapshot.page.about.source)
    if name in _FILES:
        folder = workspace.folder
        if "number" in visit.query:
            folder, title = (kept := _wave(visit)).folder, _title(kept.name)
        # A copy, since the next step replaces the file while it is being sent.
        path = place / f"{title}-{name}"
        shutil.copy(_own(workspace.folder, folder / name), path)
    else:
        path = place / "files" / f"{title}-{'codebook' if name == '.qdc' else 'coded'}{name}"
        task = visit.site.worker().submit(
            export_folder, workspace.folder, str(path), workspace.data
        )
        if len(task.result()) > 1:
            path = Path(shutil.make_archive(str(place / path.stem), "zip", path.parent))
        cautions = task.cautions
    said, cleanup = {"X-Cautions": quote(" ".join(cautions))}, BackgroundTask(shutil.rmtree, place)
    return FileResponse(path, headers=said, filename=path.name, background=cleanup)


def _title(source: str) -> str:
    return "".join(c for c in stem(source) if c.isalnum() or c in " -_.") or "texts"


def take_wave(visit: Visit) -> Response:
    assert visit.upload is not None
    return visit.go(visit.site.draft(Draft(visit.upload, visit.workspace.folder, is_wave=True)))


def adopt_subject(visit: Visit) -> Response:
    site, workspace, name = visit.site, visit.workspace, visit.form.get("theme", "")
    workspace.refresh()
    here, call = (
        site.page_of(workspace.folder) + "deliver",
        partial(adopt, workspace.folder, [name], workspace.data),
    )
    return visit.go(site.start(f"Coding {name} in every wave", here, here, call))


def wave(visit: Visit) -> Response:
    return _page(_own(visit.workspace.folder, _wave(visit).page))


def _wave(visit: Visit) -> KeptWave:
    """Under the themes as they are now."""
    (workspace := visit.workspace).refresh()
    task = visit.site.worker().submit(update_waves, workspace.folder)
    waves: list[KeptWave] = task.result()
    if not 0 < (number := visit.number("number", len(waves))) <= len(waves):
        raise HTTPException(404)
    if not waves[number - 1].is_current:
        raise InputError(" ".join(task.cautions))
    return waves[number - 1]
