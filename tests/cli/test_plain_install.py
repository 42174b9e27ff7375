"""A word model needs neither PyTorch nor the network."""

import json
import os
import subprocess
import sys

import pandas as pd

from tests.reviews import reviews

WITHOUT_EITHER = """
import os, socket, sys

class NoTorch:
    def find_spec(self, name, *rest):
        if name == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoTorch())
socket.socket.connect = socket.getaddrinfo = None
from supertopics.cli import main

def command(line):
    sys.argv[1:] = line.split()
    try:
        main()
    except SystemExit as leaving:
        return leaving.code

line = "fit reviews.csv --text review --target happy --segment region --out out"
assert command(line) == 2 and not os.path.exists("out"), "auto takes no other model"
assert command(f"{line} --model slda") == 0
assert command("predict out reviews.csv --out scores.csv") == 0
assert command("export out --out coded.xlsx") == 0
"""


def test_fit_predict_and_export_work_offline_without_pytorch(tmp_path):
    table = reviews(300)
    table.assign(happy=table["stars"] > 3).to_csv(tmp_path / "reviews.csv", index=False)
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_EITHER],
        cwd=tmp_path,
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "no encoders")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "encoder" in done.stderr.partition("Error:")[2].splitlines()[0]
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text(encoding="utf-8"))
    assert metrics["holdout"]["accuracy"] > metrics["baselines"]["trivial"]["accuracy"] + 0.1
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 300
