"""`supertopics app`: the jobs of the commands, served to a browser on this machine."""

import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import typer
import uvicorn

from supertopics.app.server import application
from supertopics.app.site import Site
from supertopics.core.errors import InputError


def serve(
    path: str | Path | None, port: int, *, browser: bool, show: Callable[[str], None]
) -> None:
    """Until Ctrl-C, which first brings each open folder's files up to date."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on port {port}: {error}. Choose another --port."
        ) from error
    # Or a page's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    recents = Path(typer.get_app_dir("supertopics")) / "recent.json"
    site = Site(listener.getsockname()[1], Path.home() / "supertopics-projects", recents)
    # A closed terminal stops it as Ctrl-C does, so that no upload is left behind.
    for each in signal.Signals:
        if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) != signal.SIG_IGN:
            signal.signal(each, signal.default_int_handler)
    with listener, closing(site):
        page = "" if path is None else site.enter(Path(path).expanduser())
        show(f"supertopics is at {site.origin}{site.root}{page}")
        show("Only this machine can reach it. Your work is saved as you go. Ctrl-C stops it.")
        if browser:
            threading.Thread(target=webbrowser.open, args=[site.ticket(page)], daemon=True).start()
        config = uvicorn.Config(
            application(site),
            log_level="error",
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        site.finish(show)
