"""The addresses, and who may reach them."""

import secrets
import shutil
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from supertopics.app import delivering, findings, shaping, starting, texts
from supertopics.app.site import Site
from supertopics.app.visit import UPLOAD_LIMIT, Visit
from supertopics.core.atomic import explaining_write_errors
from supertopics.core.errors import InputError, SupertopicsError
from supertopics.core.options import spelling_flags

View = Callable[[Visit], Response]

_OUTSIDE: dict[str, View] = {
    "GET ": starting.start,
    "PUT data": starting.take_data,
    "GET setup/{key}/": starting.setup,
    "PUT setup/{key}/codebook": starting.take_codebook,
    "POST setup/{key}/codebook": starting.take_codebook,
    "POST setup/{key}/": starting.begin,
    "GET job/{key}/": starting.job,
    "GET job/{key}/status": starting.job_status,
    "POST job/{key}/cancel": starting.cancel,
    "GET fit/{key}/status": starting.status,
    "PUT fit/{key}/data": starting.give_data,
    "GET fit/{key}/report": delivering.report,
}
# Below fit/KEY/, once the folder is open.
_INSIDE: dict[str, View] = {
    "GET ": findings.overview,
    "GET compare": findings.compare,
    "GET labels": findings.labels,
    "GET texts": texts.texts,
    "GET check": texts.check,
    "POST check": texts.correct,
    "POST relabel": texts.relabel,
    "GET themes": shaping.themes,
    "POST themes": shaping.reshape,
    "GET preview": shaping.preview,
    "POST preview": shaping.redefine,
    "GET suggestions": shaping.suggestions,
    "GET history": shaping.history,
    "POST history": shaping.undo,
    "POST refit": starting.refit,
    "GET deliver": delivering.deliver,
    "GET download": delivering.download,
    "PUT wave": delivering.take_wave,
    "POST wave": delivering.adopt_subject,
    "GET wave": delivering.wave,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
        "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_FORM_LIMIT = 2_000_000


def application(site: Site) -> ASGIApp:
    routes = [_route(site, address, view) for address, view in _OUTSIDE.items()]
    routes += [
        _route(site, address.replace(" ", " fit/{key}/"), view, is_inside=True)
        for address, view in _INSIDE.items()
    ]
    static = Mount(f"{site.root}static", StaticFiles(directory=Path(__file__).with_name("static")))
    return _guarded(site, Starlette(routes=[*routes, static]))


def _guarded(site: Site, inner: ASGIApp) -> ASGIApp:
    """A page elsewhere can send requests here, even under a name of its own for this machine."""
    hosts = (f"127.0.0.1:{site.port}", f"localhost:{site.port}")

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    own.setdefault(name, value)
            await send(message)

        headers, path, answer = Headers(scope=scope), scope["path"], inner
        own = f"http://{headers.get('host')}"
        if headers.get("host") not in hosts or headers.get("origin", own) != own:
            answer = PlainTextResponse("This app answers only its own pages.", 403)
        elif path in site.tickets:
            answer = RedirectResponse(site.tickets.pop(path), 303)
        elif not secrets.compare_digest(ascii(path[: len(site.root)]), ascii(site.root)):
            answer = PlainTextResponse("Open the address that `supertopics app` printed.", 403)
        await answer(scope, receive, send_with_headers)

    return guard


def _route(site: Site, address: str, view: View, *, is_inside: bool = False) -> Route:
    method, _, path = address.partition(" ")

    def answer(visit: Visit, fit: str | None) -> Response:
        if is_inside and (catalogue := visit.workspace.catalogue) is None:
            return starting.opening(visit)
        if is_inside and method != "GET" and catalogue and fit != catalogue.index.fit:
            raise InputError("The folder has changed since this page was drawn. Reload it.")
        with spelling_flags():
            return view(visit)

    async def endpoint(request: Request) -> Response:
        key, shown = request.path_params.get("key", ""), request.headers.get("x-rows")
        rows = None if shown is None else [int(n) for n in shown.split(",") if n.isdecimal()]
        visit = Visit(site, key, request.query_params, QueryParams(), rows)
        try:
            if method == "POST":
                body = b"".join([part async for part in _limited(request, _FORM_LIMIT)])
                visit = replace(visit, form=QueryParams(body))
            elif method == "PUT":
                visit = replace(visit, upload=await _received(request, site))
            return await run_in_threadpool(answer, visit, request.headers.get("x-fit"))
        except (SupertopicsError, HTTPException, ClientDisconnect) as error:
            is_ours = isinstance(error, SupertopicsError)
            cause, status = (str(error), 400) if is_ours else ("There is no such page.", 404)
            if method != "GET" or "application/json" in request.headers.get("accept", ""):
                return JSONResponse({"error": cause.encode(errors="replace").decode()}, status)
            return visit.page("problem", status, cause=cause, is_inside=is_inside and is_ours)

    return Route(site.root + path, endpoint, methods=[method])


async def _limited(request: Request, limit: int) -> AsyncIterator[bytes]:
    stated, size = int(request.headers.get("content-length", 0)), 0
    async for part in request.stream():
        if max(stated, size := size + len(part)) > limit:
            raise InputError(
                f"That is larger than the limit of {limit // 10**6:,} MB. For a large file, run "
                "`supertopics app FILE`, which reads it where it is."
            )
        yield part


async def _received(request: Request, site: Site) -> Path:
    """Alone in a folder, since a table may name the files beside it as its texts."""
    name = PureWindowsPath(request.query_params.get("name", "")).name
    name = "".join(c for c in name if c.isprintable() and c not in ':*?"<>|').lstrip(". ")
    path = site.scratch() / (name.encode()[-200:].decode(errors="ignore") or "data")
    try:
        with explaining_write_errors(path), path.open("wb") as file:
            async for part in _limited(request, UPLOAD_LIMIT):
                file.write(part)
    except BaseException:
        shutil.rmtree(path.parent)
        raise
    return path
