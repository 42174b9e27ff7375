"""What users saved, and the names in the user docs, keep working. Never edit the expected side."""

import json
import shutil

import pandas as pd
import pytest

import supertopics as st
from supertopics.jobs.revising import apply_edits
from tests.compatibility import freeze


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
@pytest.mark.parametrize("name", freeze.kinds())
def test_a_saved_model_predicts_what_it_did(name):
    expected = pd.DataFrame(json.loads((freeze.MODELS / f"{name}.json").read_text()))
    found = pd.DataFrame(freeze.answers(st.load(freeze.MODELS / f"{name}.zip")))
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-5)


def test_a_saved_folder_is_drawn_again(tmp_path):
    folder = shutil.copytree(freeze.FOLDER, tmp_path / "folder")
    apply_edits(folder)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(name in page for name in pd.read_csv(folder / "topics.csv")["name"])


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
def test_the_documented_surface_is_the_promised_one():
    promised, present = set(freeze.SURFACE.read_text().splitlines()), freeze.surface()
    assert promised - present == set(), "a promised name is gone from the code or the docs"
    assert present - promised == set(), (
        "leave these undocumented, or run tests.compatibility.freeze"
    )
