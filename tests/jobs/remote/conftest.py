import pytest

from supertopics.jobs import sampling
from supertopics.tables import pieces
from tests.jobs.remote.folders import analyze, make_table, write_folder


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Uneven parts, of which the first is empty, in row groups that no piece follows."""
    place = tmp_path_factory.mktemp("data") / "tickets"
    return write_folder(make_table(), place, (0, 10, 30, 330), row_group_size=70)


@pytest.fixture(scope="package")
def client(folder):
    distributed = pytest.importorskip("distributed")
    analyze(folder, rehearsed=True)  # Fills Numba's cache for the workers.
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as workers,
        distributed.Client(workers, set_as_default=False) as connection,
    ):
        yield connection


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 200)


@pytest.fixture
def small_sample(monkeypatch):
    """The tables here then count as too large for the client."""
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", (150, 150))
