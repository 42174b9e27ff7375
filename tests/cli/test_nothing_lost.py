"""Real processes that are killed, interrupted, or run out of room while `fit` works."""

import shutil
import signal
import subprocess
import sys

import pytest

import supertopics as st
from tests.planted import tickets

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
PREAMBLE = (
    "import os, resource, signal, supertopics.cli as cli, supertopics.jobs.results as results\n"
    "from supertopics.jobs import folder\n"
)
MISHAPS = {
    "killed while writing": (
        "folder.render_report = lambda *_: os.kill(os.getpid(), signal.SIGKILL)",
        -signal.SIGKILL,
        "Writing",
    ),
    # Beyond this size a write fails as it does on a full disk.
    "no room": (
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "save = results.Analysis.save\n"
        "def cramped(*arguments):\n"
        "    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
        "    save(*arguments)\n"
        "results.Analysis.save = cramped",
        1,
        "Free some space",
    ),
    "Ctrl-C while writing": (
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "folder.render_report = lambda *_: signal.raise_signal(signal.SIGINT)",
        130,
        "Interrupted",
    ),
}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The results lie beside the input."""
    folder = tmp_path_factory.mktemp("fitted")
    tickets(120).to_csv(folder / "tickets.csv", index=False)
    options = {"text": "text", "target": "hours", "model": "slda", "topics": 2}
    return st.analyze(folder / "tickets.csv", **options).save(folder)


@pytest.mark.parametrize(("mishap", "code", "message"), MISHAPS.values(), ids=list(MISHAPS))
def test_earlier_results_and_the_users_files_stay(run, fitted, tmp_path, mishap, code, message):
    shutil.copytree(fitted, tmp_path, dirs_exist_ok=True)
    fit = ["fit", tmp_path / "tickets.csv", "--text", "text", "--target", "hours"]
    fit += ["--model", "slda", "--out", tmp_path]

    def files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    earlier = files()
    command = [sys.executable, "-c", f"{PREAMBLE}{mishap}\ncli.main()", *fit, "--topics", "3"]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert (
        failed.returncode == code and message in failed.stderr and "Traceback" not in failed.stderr
    )
    assert files() == earlier
    assert list((tmp_path / ".supertopics-checkpoints").iterdir()), "finished work is kept"

    assert run(*fit, "--topics", "3").code == 0
    assert {path.name for path in tmp_path.iterdir()} == set(earlier), "no draft is left"
    assert files()["tickets.csv"] == earlier["tickets.csv"]
    assert files()["model.zip"] != earlier["model.zip"]
