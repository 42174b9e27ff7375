"""Stopping, resuming and failing, on threads and on Dask workers in other processes."""

import _thread
import asyncio
import os
import pickle
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.base import clone
from threadpoolctl import threadpool_info

from supertopics.core import progress
from supertopics.core.errors import InputError, TrainingError
from supertopics.models.gibbs import SLDAClassifier, SLDARegressor, shards
from supertopics.models.running import cluster
from supertopics.models.running.executor import Job
from tests.models.gibbs.planted import assert_same_model, plant

CORPUS = plant()
SHARDED = {"n_topics": 5, "n_sweeps": 20, "n_chains": 1, "n_shards": 6, "random_state": 0}
UNTUNED = SHARDED | {"noise_variance": 0.3, "refit": False}


def fit(**settings):
    return SLDARegressor(**UNTUNED | settings).fit(CORPUS.counts, CORPUS.numbers)


def on_first_progress(action):
    @contextmanager
    def listener(description, total):
        yield lambda steps: steps and once.acquire(blocking=False) and action()

    once = threading.Lock()
    return progress.reporting_to(listener)


@pytest.fixture
def fitted_shards(monkeypatch):
    """The shards that were really fitted, and not read from a checkpoint."""
    fitted, fit_shard = [], shards.fit_shard
    monkeypatch.setattr(shards, "fit_shard", lambda *a: fitted.append(a[4]) or fit_shard(*a))
    return fitted


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_that_would_never_end(n_jobs):
    before = threadpool_info()
    with on_first_progress(_thread.interrupt_main), pytest.raises(KeyboardInterrupt):
        fit(n_sweeps=10**9, n_jobs=n_jobs)
    for thread in threading.enumerate():
        if thread.name.startswith("supertopics"):
            thread.join(60)
            assert not thread.is_alive()
    assert threadpool_info() == before


def test_a_rerun_fits_only_what_is_missing_damaged_or_changed(tmp_path, fitted_shards):
    first = fit(checkpoint_dir=tmp_path)
    lost, damaged, *_ = sorted(tmp_path.iterdir())
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:200])
    fitted_shards.clear()
    assert_same_model(fit(checkpoint_dir=tmp_path), first, CORPUS.counts)
    assert len(fitted_shards) == 2

    fitted_shards.clear()
    fit(checkpoint_dir=tmp_path, topic_word_prior=0.2)
    assert len(fitted_shards) == 6

    fitted_shards.clear()
    edited = CORPUS.counts.copy()
    edited.data[0] += 1
    SLDARegressor(**UNTUNED, checkpoint_dir=tmp_path).fit(edited, CORPUS.numbers)
    assert len(fitted_shards) == 1


def test_a_shard_that_fails_on_a_thread_fails_the_fit(monkeypatch):
    fit_shard = shards.fit_shard
    monkeypatch.setattr(shards, "fit_shard", lambda *a: 1 / 0 if a[4] == 3 else fit_shard(*a))
    with pytest.raises(ZeroDivisionError):
        fit(n_jobs=2)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    fit()  # Fills Numba's cache for the workers.
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as workers,
        distributed.Client(workers, set_as_default=False) as connection,
    ):
        yield connection


def test_a_cluster_gives_the_same_model_as_threads(client):
    settings = SHARDED | {"n_shards": 2, "combine": "weighted", "noise_variance": 0.1}
    here = SLDAClassifier(**settings).fit(CORPUS.counts, CORPUS.classes)
    there = SLDAClassifier(**settings, scheduler=client.scheduler.address)
    assert_same_model(there.fit(CORPUS.counts, CORPUS.classes), here, CORPUS.counts)


def test_a_client_survives_cloning_and_its_address_pickling(client):
    model = SLDARegressor(scheduler=client)
    assert clone(model).scheduler is client
    assert pickle.loads(pickle.dumps(model)).scheduler == client.scheduler.address
    assert model.scheduler is client


def test_ctrl_c_frees_the_workers(client):
    with cluster.open_executor(scheduler=client) as executor:

        def endless(monitor):
            while True:
                monitor(0)

        jobs = [Job("endless", endless, ()), Job("quick", lambda monitor: {}, ())]
        with on_first_progress(_thread.interrupt_main), pytest.raises(KeyboardInterrupt):
            executor.map(jobs, "Waiting")
    for worker in client.nthreads():
        assert client.submit(os.getpid, workers=worker, pure=False).result(60) != os.getpid()


def test_shards_kept_from_a_cluster_are_resumed_on_threads(client, tmp_path, request):
    first = fit(scheduler=client, checkpoint_dir=tmp_path)
    fitted_shards = request.getfixturevalue("fitted_shards")
    assert_same_model(fit(checkpoint_dir=tmp_path), first, CORPUS.counts)
    assert fitted_shards == []


def test_a_shard_that_keeps_failing_on_the_cluster_is_named(client):
    jobs = [Job(f"shard {n}", lambda n, monitor: {"x": np.array(1 / n)}, (n,)) for n in (1, 0, 2)]
    with (
        cluster.open_executor(scheduler=client) as executor,
        pytest.raises(TrainingError, match=r"shard 0 .*ZeroDivisionError"),
    ):
        executor.map(jobs, "Failing")


def test_killing_a_worker_mid_fit_changes_nothing(client, tmp_path, monkeypatch):
    wanted, marker = fit(), tmp_path / "killed"

    def die_once(*arguments):
        def monitor(steps):
            if steps and arguments[4] == 4 and not marker.exists():
                marker.touch()
                os._exit(1)

        from supertopics.models.gibbs.shards import fit_shard

        return fit_shard(*arguments[:-1], monitor)

    monkeypatch.setattr(shards, "fit_shard", die_once)
    assert_same_model(fit(scheduler=client), wanted, CORPUS.counts)
    assert marker.exists()


def test_an_unreachable_scheduler_is_explained(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at .*{address}"):
            fit(scheduler=address)


def test_a_result_may_take_long_to_download(client, monkeypatch):
    gather, waits = client.gather, []

    async def slow_gather(*arguments, **options):
        result = await gather(*arguments, **options)
        waits.append(await asyncio.sleep(10 * cluster.POLL_SECONDS))
        return result

    monkeypatch.setattr(client, "gather", slow_gather)
    with cluster.open_executor(scheduler=client) as executor:
        (result,) = executor.map([Job("slow", lambda monitor: {"x": np.array(7)}, ())], "Waiting")
    assert result["x"] == 7 and len(waits) == 1, "it is downloaded once"


def test_a_worker_of_another_release_that_joins_late_is_refused(client, monkeypatch):
    with cluster.open_executor(scheduler=client) as executor:
        monkeypatch.setattr(cluster, "__version__", "99.0")
        with pytest.raises(InputError, match=r"Every worker needs supertopics 99\.0"):
            executor.map([Job("any", lambda monitor: {}, ())], "Waiting")


@pytest.mark.skipif(not shutil.which("openssl"), reason="a certificate must be made")
def test_a_tls_scheduler_is_reached_with_the_certificates_in_dasks_settings(tmp_path):
    dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")
    key, cert = str(tmp_path / "key.pem"), str(tmp_path / "cert.pem")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run([*request, "-keyout", key, "-out", cert], check=True, capture_output=True)
    roles = {role: {"key": key, "cert": cert} for role in ("client", "scheduler", "worker")}
    tls = {"distributed.comm.tls.ca-file": cert} | {
        f"distributed.comm.tls.{role}": files for role, files in roles.items()
    }
    with dask.config.set(tls):
        security = distributed.Security(require_encryption=True)
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "n_workers": 1}
    with distributed.LocalCluster(protocol="tls://", security=security, **local) as workers:
        with pytest.raises(InputError, match=r"needs certificates.*distributed\.comm\.tls"):
            fit(scheduler=workers.scheduler_address)
        with dask.config.set(tls):
            assert_same_model(fit(scheduler=workers.scheduler_address), fit(), CORPUS.counts)
        missing = tls | {"distributed.comm.tls.ca-file": str(tmp_path / "none.pem")}
        with dask.config.set(missing), pytest.raises(InputError, match="can't be used"):
            fit(scheduler=workers.scheduler_address)


def test_a_checkpoint_folder_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    fit(checkpoint_dir="~/kept")
    assert list((tmp_path / "home" / "kept").glob("*.npz")) and not (tmp_path / "~").exists()
