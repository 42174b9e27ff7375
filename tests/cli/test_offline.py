"""With its encoder on this machine, a fit asks the network for nothing and leaves no trace."""

import os
import socketserver
import subprocess
import sys
import threading

import pytest
from huggingface_hub import constants

from supertopics.text.encoders import open_encoder
from tests.reviews import reviews

FIT = ["fit", "reviews.csv", "--text", "review", "--target", "stars", "--model", "passages"]
# The worker starts first, so it inherits nothing from this package.
ON_A_WORKER = """
from distributed import Client
if __name__ == "__main__":
    with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        from supertopics.models.passages import PassageTopics
        PassageTopics(2, scheduler=client).fit(["Cold soup.", "No parking.", "Hot tea."] * 4)
"""


class Refusing(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.asked.append(self.rfile.readline())
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\n\r\n")


@pytest.fixture
def run_watched(tmp_path):
    """Runs Python behind a proxy that refuses all. Gives the requests, and the files in HOME."""
    open_encoder()
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusing)
    proxy.asked = []
    threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
    (home := tmp_path / "home").mkdir()
    # Nothing else is passed on: libraries keep quiet when they see a CI system's variables.
    kept = ("PATH", "PYTHONPATH", "SYSTEMROOT", "OMP_NUM_THREADS")
    variables = {name: os.environ[name] for name in kept if name in os.environ}
    variables |= {"HOME": str(home), "HF_HUB_CACHE": constants.HF_HUB_CACHE}
    variables |= {"MPLCONFIGDIR": str(tmp_path / "fonts")}
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        variables[name] = variables[name.upper()] = f"http://127.0.0.1:{proxy.server_address[1]}"

    def run(*arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return proxy.asked, [path for path in home.rglob("*") if path.is_file()]

    yield run
    proxy.shutdown()
    proxy.server_close()


def test_a_fit_asks_for_nothing_and_leaves_nothing(run_watched, tmp_path):
    reviews(60).to_csv(tmp_path / "reviews.csv", index=False)
    assert run_watched("-m", "supertopics", *FIT, "--out", "out") == ([], [])


def test_nor_does_a_worker(run_watched, tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "program.py").write_text(ON_A_WORKER)
    assert run_watched("program.py") == ([], [])
