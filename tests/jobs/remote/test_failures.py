"""Lost workers, interruptions, and files or schedulers that aren't as they should be."""

import os
import socket
import uuid
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import supertopics as st
from supertopics.core import progress
from supertopics.core.errors import InputError, TrainingError
from supertopics.jobs import batches, sampling
from supertopics.jobs.fitting import SecondFit
from supertopics.jobs.remote import rows as remote_rows
from supertopics.models.gibbs import shards
from supertopics.models.running import cluster
from tests.jobs.remote.folders import WORDS, analyze, make_table, write_folder
from tests.reviews import reviews


def before_each_shard(monkeypatch, action):
    """`action(shard)` runs on the worker."""

    def fit_shard(*arguments):
        from supertopics.models.gibbs.shards import fit_shard

        action(arguments[4])
        return fit_shard(*arguments)

    monkeypatch.setattr(shards, "fit_shard", fit_shard)


def test_a_failed_shard_stops_the_fit(client, folder, monkeypatch):
    before_each_shard(monkeypatch, lambda shard: 1 / (shard - 1))
    with pytest.raises(TrainingError, match=r"shard 1, chain 0 failed .*ZeroDivisionError"):
        analyze(folder, scheduler=client)


def test_a_rerun_fits_only_shards_that_are_missing_or_changed(
    client, folder, tmp_path, monkeypatch
):
    options = {"scheduler": client, "checkpoint_dir": tmp_path / "kept", "vocabulary": list(WORDS)}

    # Without folds of its own, the model would be fitted again for novelty, on other shards.
    monkeypatch.setattr(SecondFit, "novelty", lambda self: None)

    def interrupt_once_a_shard_is_kept(steps):
        if any((tmp_path / "kept").glob("*.npz")):
            raise KeyboardInterrupt

    def shards_fitted(name, table, cuts=()):
        before_each_shard(monkeypatch, lambda shard: (tmp_path / f"{name} {shard}").touch())
        analyze(write_folder(table, tmp_path / name, cuts), **options)
        return len(list(tmp_path.glob(f"{name} *")))

    with (
        progress.reporting_to(lambda *task: nullcontext(interrupt_once_a_shard_is_kept)),
        pytest.raises(KeyboardInterrupt),
    ):
        analyze(folder, **options)
    table = make_table()
    assert shards_fitted("recut", table, (77,)) == 2
    table.loc[34, "text"] += " balez"  # Unlabelled and not repeated, so the split stays.
    assert shards_fitted("edited", table) == 1


def test_counts_are_made_once_however_many_shards(client, folder, tmp_path, monkeypatch):
    def count(vectorizer, piece):
        from supertopics.jobs.remote.rows import _count

        (tmp_path / f"{piece.rows.start} {uuid.uuid4()}").touch()
        return _count(vectorizer, piece)

    monkeypatch.setattr(remote_rows, "_count", count)
    analyze(folder, scheduler=client, shards=5, combine="weighted")
    starts = [path.name.split()[0] for path in tmp_path.iterdir()]
    assert len(starts) == len(set(starts)) == 3


@pytest.mark.parametrize("damage", ["footer", "page"])
def test_a_damaged_part_is_named(client, tmp_path, damage):
    part = write_folder(make_table(), tmp_path, (100, 200)) / "part-1.parquet"
    content = bytearray(part.read_bytes())
    page = pq.read_metadata(part).row_group(0).column(1).data_page_offset
    start = page if damage == "page" else len(content) - 20
    content[start : start + 20] = b"\xff" * 20
    part.write_bytes(content)
    with pytest.raises(InputError, match=r"part-1\.parquet is damaged"):
        analyze(tmp_path, scheduler=client)


def test_files_that_change_before_saving_leave_no_output(client, tmp_path, small_sample):
    table = make_table()
    result = analyze(write_folder(table, tmp_path / "data"), scheduler=client)
    write_folder(table[::-1], tmp_path / "data")
    with pytest.raises(InputError, match=r"part-0\.parquet are not those that were first read"):
        result.save(tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that is per process")
def test_a_folder_that_workers_cannot_see_is_explained(client, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    with pytest.raises(InputError, match=r"The worker tcp://127\S+ cannot see /proc/self/cwd/"):
        analyze(f"/proc/self/cwd/{folder.name}", scheduler=client)


def test_workers_of_another_release_are_refused(client, folder, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "99.0")
    with pytest.raises(InputError, match=f"needs supertopics 99.0, but .* {st.__version__}"):
        analyze(folder, scheduler=client)


def test_an_unreachable_scheduler_is_explained(folder, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            analyze(folder, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_killing_a_worker_that_holds_counts_changes_nothing(client, folder, tmp_path, monkeypatch):
    wanted, marker = analyze(folder), tmp_path / "killed"

    def die_once(shard):
        from distributed import get_worker

        holds_counts = any(key.startswith("count-") for key in get_worker().data)
        if holds_counts and not marker.exists():
            marker.touch()
            os._exit(1)

    before_each_shard(monkeypatch, die_once)
    found = analyze(folder, scheduler=client)
    assert marker.exists()
    pd.testing.assert_frame_equal(found.documents, wanted.documents, check_exact=True)


def test_passages_are_coded_as_here_though_a_worker_dies(client, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "ENCODED_ROWS", (60, 60))
    monkeypatch.setattr(sampling, "WHOLE_ROWS", 60)
    monkeypatch.setattr(batches, "BATCH_ROWS", 40)
    options = {"text": "review", "target": "stars", "model": "passages", "topics": 4}
    wanted, marker = st.analyze(reviews(150), **options), tmp_path / "killed"

    def die_once(*arguments):
        if not marker.exists():
            marker.touch()
            os._exit(1)
        from supertopics.jobs.batches import _code  # The worker's own.

        return _code(*arguments)

    monkeypatch.setattr(batches, "_code", die_once)
    found = st.analyze(reviews(150), **options, scheduler=client)
    assert marker.exists()
    pd.testing.assert_frame_equal(found.documents, wanted.documents, atol=1e-9)
    pd.testing.assert_frame_equal(found.mentions, wanted.mentions, atol=1e-9)
