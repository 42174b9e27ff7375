import errno
import itertools
import os
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

from supertopics.core import atomic
from supertopics.core.errors import InputError, SupertopicsError
from supertopics.tables import (
    finish_interrupted_commit,
    replacing_file,
    replacing_files,
    write_table,
)

OLD = {"a": "old", "c": "old", "mine": "the user's"}
NEW = {"a": "new", "b": "new", "c": "new", "mine": "the user's"}

# Kills itself before its nth operation on the file system. It loads the one module by its path,
# because importing the package, and so pandas, for every n would take too long.
WRITER = """
import os, runpy, signal, sys, types
module, folder, countdown = sys.argv[1], sys.argv[2], int(sys.argv[3])
sys.modules["supertopics"] = package = types.ModuleType("supertopics")
package.__path__ = [os.path.dirname(os.path.dirname(module))]
replacing_files = runpy.run_path(module)["replacing_files"]

def count(event, arguments):
    global countdown
    changes = event in ("os.rename", "os.remove", "os.rmdir", "os.link")
    if changes or (event == "open" and arguments[1] == "w"):
        countdown -= 1
        if countdown == 0:
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

sys.addaudithook(count)
with replacing_files(folder) as staging:
    for name in "abc":
        (staging / name).write_text("new")
"""


def fill(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def write_new(folder):
    with replacing_files(folder) as staging:
        fill(staging, dict.fromkeys("abc", "new"))


def test_a_kill_at_any_step_leaves_one_whole_set(tmp_path):
    outcomes = []
    for step in itertools.count(1):
        folder = fill(tmp_path / str(step), OLD)
        command = [sys.executable, "-c", WRITER, atomic.__file__, folder, str(step)]
        writer = subprocess.run(command, capture_output=True, text=True)
        assert not writer.stderr
        finish_interrupted_commit(folder)
        outcomes.append({name: text for name, text in contents(folder).items() if text})
        if writer.returncode == 0:
            break
        if outcomes[-1] == OLD:
            for draft in folder.glob(".*"):
                if not (draft / "claimed").exists():
                    os.utime(draft, (0, 0))  # Only age shows that an unclaimed draft is stale.
            write_new(folder)
            assert contents(folder) == NEW  # The dead writer's draft is swept.
    old = outcomes.count(OLD)
    assert outcomes == [OLD] * old + [NEW] * (len(outcomes) - old)
    assert 3 < old < len(outcomes) - 3


def fail_once(monkeypatch, owner, name, call, error):
    real, calls = getattr(owner, name), itertools.count(1)

    def failing(*arguments):
        if next(calls) == call:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)


@pytest.mark.parametrize("call", [1, 2, 3])
@pytest.mark.parametrize("step", [(Path, "write_text"), (os, "fsync"), (Path, "replace")])
def test_a_full_disk_leaves_the_earlier_results(tmp_path, monkeypatch, step, call):
    fill(tmp_path, OLD)
    fail_once(monkeypatch, *step, call, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(SupertopicsError, match=r"No space left.*Free some space"):
        write_new(tmp_path)
    assert contents(tmp_path) == OLD


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.json", "a.parquet", "a.xlsx"])
def test_a_write_that_the_system_cuts_short(tmp_path, name):
    resource = pytest.importorskip("resource")
    fill(tmp_path, {name: "old"})
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        with pytest.raises(SupertopicsError, match="Free some space"):
            write_table(pd.DataFrame({"n": range(3000)}), tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert contents(tmp_path) == {name: "old"}


def test_ctrl_c_during_the_commit_completes_it(tmp_path, monkeypatch):
    fill(tmp_path, OLD)
    fail_once(monkeypatch, Path, "replace", 2, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        write_new(tmp_path)
    assert contents(tmp_path) == NEW


def test_writers_take_turns_to_commit(tmp_path):
    other = threading.Thread(target=write_new, args=[fill(tmp_path, OLD)])

    def last_step(staging):
        other.start()
        other.join(0.5)
        assert other.is_alive()

    with replacing_files(tmp_path, last_step) as staging:
        fill(staging, dict.fromkeys("abc", "first"))
    other.join()
    assert contents(tmp_path) == NEW


def test_a_failure_leaves_no_new_folder(tmp_path):
    with pytest.raises(ZeroDivisionError), replacing_file(tmp_path / "x" / "y" / "a") as draft:
        draft.write_text(str(1 / 0))
    assert contents(tmp_path) == {}


def test_live_drafts_and_lookalikes_are_left_alone(tmp_path):
    lookalike = fill(tmp_path / ".supertopics-draft-notes", {"a": "mine"})
    os.utime(lookalike, (0, 0))
    with replacing_file(tmp_path / "slow") as draft:
        draft.write_text("slow")
        write_new(tmp_path)
    assert (tmp_path / "slow").read_text() == "slow"
    assert contents(lookalike) == {"a": "mine"}


def test_a_folder_in_the_way_stops_the_whole_set(tmp_path):
    (fill(tmp_path, OLD) / "b").mkdir()
    with pytest.raises(InputError, match="b is a folder"):
        write_new(tmp_path)
    assert contents(tmp_path) == OLD | {"b": False}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_private_file_stays_private(tmp_path):
    (fill(tmp_path, OLD) / "a").chmod(0o600)
    write_new(tmp_path)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("address", ["s3://bucket/out", Path("gs://bucket/out")])
def test_an_address_makes_no_local_folder(tmp_path, monkeypatch, address):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"Cannot write to .*:// address"):
        write_new(address)
    with pytest.raises(InputError, match=r"Cannot write to .*:// address"):
        write_table(pd.DataFrame({"n": [1]}), f"{address}/a.csv")
    assert contents(tmp_path) == {}


def test_an_error_names_the_destination_and_not_the_draft(tmp_path, monkeypatch):
    fail_once(monkeypatch, os, "fsync", 1, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(SupertopicsError) as caught, replacing_files(tmp_path) as staging:
        write_table(pd.DataFrame({"n": [1]}), staging / "a.csv")
    assert str(caught.value).startswith(f"Cannot write {tmp_path / 'a.csv'}: No space")
