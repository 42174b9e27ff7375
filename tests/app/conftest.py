"""One app for all the tests, on a port of its own, and small folders for it to open."""

import json
import shutil
import socket
import threading
import warnings
from contextlib import closing, suppress

import httpx
import pytest
import uvicorn

import supertopics as st
from supertopics.app.server import application
from supertopics.app.site import Site
from supertopics.core.errors import SupertopicsError
from supertopics.jobs.files import EMBEDDINGS
from tests.planted import tickets
from tests.reviews import reviews

MARKUP = '<img src=x onerror="document.title=1"><b id="planted">{{ 7*7 }}</b>'
REVIEWS = reviews(200, delivery=0.2)
REVIEWS.loc[0, "review"] = f"The soup was cold. {MARKUP}"
REVIEWS["note"] = [MARKUP, "write to ann@example.com", *[""] * 198]
REVIEWS["why"] = ["The waiter was rude.", "n/a"] * 100
BOOK = {"Food": "food, dishes, taste", "Staff": "waiter, staff, manners", "Price": "price, bill"}


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    home, listener = tmp_path_factory.mktemp("home"), socket.create_server(("127.0.0.1", 0))
    with closing(Site(listener.getsockname()[1], home / "projects", home / "recent.json")) as site:
        server = uvicorn.Server(uvicorn.Config(application(site), log_level="error", ws="none"))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        site.worker()  # It starts while the first fit runs.
        yield site
        server.should_exit = True
        thread.join()


def _fitted(place, rows, **options):
    rows.to_csv(place / "rows.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        return st.analyze(place / "rows.csv", id="id", refit=False, **options).save(place / "out")


@pytest.fixture(scope="session")
def fitted_reviews(site, tmp_path_factory):
    place = tmp_path_factory.mktemp("reviews")
    options = {"text": ["review", "why"], "target": "stars", "segment": "region", "codebook": BOOK}
    return _fitted(place, REVIEWS, **options, cache_dir=place / "out" / EMBEDDINGS)


@pytest.fixture(scope="session")
def fitted_tickets(site, tmp_path_factory):
    rows = tickets(200)
    rows.loc[:19, "kind"] = rows["kind"][:20].map({"billing": "shipping"}).fillna("billing")
    options = {"text": "text", "target": "kind", "model": "slda", "topics": 4}
    return _fitted(tmp_path_factory.mktemp("tickets"), rows, **options)


class Opened:
    """A folder in the app, with a client that sends what its pages would."""

    def __init__(self, site, folder):
        self.folder, self.workspace = folder, site.open(folder)
        self.address = site.origin + site.root + site.page_of(folder)
        self.client = httpx.Client(base_url=self.address, timeout=300, trust_env=False)
        with suppress(SupertopicsError):
            self.workspace.refresh()

    @property
    def catalogue(self):
        return self.workspace.catalogue

    def get(self, view, **fields):
        return self.client.get(view, params=fields, follow_redirects=True)

    def post(self, view, **fields):
        headers = {"X-Fit": self.catalogue.index.fit}
        return self.client.post(view, data=fields, headers=headers).json()

    def seen(self, *numbers):
        marks = (self.catalogue.marks(self.catalogue.index.numbered(n)) for n in numbers)
        return [
            json.dumps([*pair, self.catalogue.coded]) for pair in zip(numbers, marks, strict=True)
        ]

    def marks(self, row):
        return [(self.catalogue.name(topic), tone) for topic, tone in self.catalogue.marks(row)]


@pytest.fixture
def open_copy(site, tmp_path):
    opened = []

    def open_copy(folder):
        opened.append(Opened(site, shutil.copytree(folder, tmp_path / f"out{len(opened)}")))
        return opened[-1]

    yield open_copy
    for each in opened:
        each.workspace.close()
        each.client.close()


@pytest.fixture
def app(open_copy, fitted_reviews):
    return open_copy(fitted_reviews)


@pytest.fixture
def words(open_copy, fitted_tickets):
    return open_copy(fitted_tickets)
