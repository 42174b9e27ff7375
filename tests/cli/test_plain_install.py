"""A word model needs neither PyTorch nor the network."""

import json
import os
import subprocess
import sys

from tests.reviews import reviews

WITHOUT_EITHER = """
import socket, sys

class NoTorch:
    def find_spec(self, name, *rest):
        if name == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoTorch())
socket.socket.connect = socket.getaddrinfo = None
from supertopics.cli import main
main()
"""


def test_fit_and_predict_work_offline_without_pytorch(tmp_path):
    table = reviews(300)
    table.assign(happy=table["stars"] > 3).to_csv(tmp_path / "reviews.csv", index=False)

    def command(line):
        arguments = [sys.executable, "-c", WITHOUT_EITHER, *line.split()]
        return subprocess.run(
            arguments,
            cwd=tmp_path,
            env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "no encoders")},
            capture_output=True,
            text=True,
        )

    line = "fit reviews.csv --text review --target happy --segment region --out out"
    auto = command(line)
    assert auto.returncode == 2 and "encoder" in auto.stderr.partition("Error:")[2], auto.stderr
    assert not (tmp_path / "out").exists(), "without its encoder, auto takes no other model"
    fit = command(f"{line} --model slda")
    assert fit.returncode == 0, fit.stderr
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text(encoding="utf-8"))
    assert metrics["holdout"]["accuracy"] > metrics["baselines"]["trivial"]["accuracy"] + 0.1
    assert len(command("predict out reviews.csv --out -").stdout.splitlines()) == 301
