"""A saved model goes on reading text by the rules that it was fitted with."""

import json
import shutil

import joblib
import pandas as pd
import pytest

import supertopics as st
from supertopics.jobs.revising import apply_edits
from tests.compatibility import text_rules

pytestmark = pytest.mark.filterwarnings(
    "ignore::supertopics.SupertopicsWarning",
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
)


@pytest.fixture(params=sorted(text_rules.SETS.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


def expected_of(release, name):
    return json.loads((release / "expected.json").read_text(encoding="utf-8"))[name]


def assert_answers(model, expected, renamed=("", "")):
    found, table = text_rules.answers(model), pd.DataFrame(expected["table"])
    assert found["terms"] == expected["terms"]
    said = pd.DataFrame(found["table"])
    if "themes" in table:
        table["themes"] = table["themes"].str.replace(*renamed)
        # A rank among close values magnifies their rounding.
        pd.testing.assert_series_equal(said.pop("novelty"), table.pop("novelty"), atol=0.02)
    pd.testing.assert_frame_equal(said[table.columns], table, atol=1e-5)


@pytest.mark.parametrize("task", text_rules.models())
def test_a_model_counts_and_predicts_what_it_did(release, task, tmp_path):
    model = st.load(release / f"{task}.zip")
    assert_answers(model, expected_of(release, f"{task}.zip"))
    st.save(model, tmp_path)
    assert_answers(st.load(tmp_path), expected_of(release, f"{task}.zip"))


@pytest.mark.parametrize("task", ["class", "number", "multilabel"])
def test_a_pickled_pipeline_counts_and_predicts_what_it_did(release, task):
    found = text_rules.pipeline_answers(joblib.load(release / f"{task}.joblib"))
    expected = expected_of(release, f"{task}.joblib")
    assert found["terms"] == expected["terms"]
    wanted = expected["predictions"]
    assert found["predictions"] == (pytest.approx(wanted, abs=1e-5) if task == "number" else wanted)


def test_a_pickled_text_model_predicts_what_it_did(release):
    assert_answers(joblib.load(release / "text_model.joblib"), expected_of(release, "number.zip"))


def test_a_folder_is_drawn_again_and_its_model_keeps_its_rules(release, tmp_path):
    folder = shutil.copytree(release / "folder", tmp_path / "folder")
    topics = pd.read_csv(folder / "topics.csv")
    renamed = topics.loc[0, "name"], "Crème 面条 खाना"
    topics.loc[0, "name"] = renamed[1]
    topics.to_csv(folder / "topics.csv", index=False)
    apply_edits(folder)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(name in page for name in topics["name"])
    assert st.load(folder).topic_names == topics["name"].tolist()
    assert_answers(st.load(folder), expected_of(release, "number.zip"), renamed)
