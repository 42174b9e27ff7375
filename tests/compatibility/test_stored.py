"""Every kind of released pickle and passage model opens, and scores as it did."""

import json
import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import supertopics as st
from supertopics.jobs.revising import apply_edits
from tests.compatibility import stored
from tests.compatibility.text_rules import SETS, passage_answers

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
STORED = {file.parent: json.loads(file.read_text()) for file in sorted(SETS.glob("*/stored.json"))}
MODELS = {name: own for own in STORED.values() for name in own["answers"]}
each_release = pytest.mark.parametrize("release", STORED, ids=lambda folder: folder.name)


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_reads_and_predicts_what_it_did(name):
    model = stored.opened(SETS / name)
    if SETS / name in stored.passage_files():
        with stored.replaying(MODELS[name]["vectors"]):
            found = passage_answers(model)
    else:
        if name.endswith(".zip"):
            model.estimator.set_params(encoder=stored.HashingEncoder())
        found = passage_answers(model)
    stored.assert_same_tables(found, MODELS[name]["answers"][name])


@pytest.mark.parametrize("file", stored.passage_files(), ids=stored.key_of)
def test_a_passage_model_finds_the_encoders_that_it_was_fitted_with(file):
    with stored.recording() as vectors:
        passage_answers(stored.opened(file))
    frozen = MODELS[stored.key_of(file)]["vectors"]
    assert vectors.keys() == frozen.keys()
    assert min(np.dot(vectors[text], frozen[text]) for text in vectors) > 0.98


@each_release
def test_unfitted_estimators_keep_their_parameters(release):
    found = joblib.load(release / "unfitted.joblib")
    for old, (new, _) in zip(found, stored.estimators().values(), strict=True):
        assert type(old) is type(new)
        assert clone(old).get_params()["codebook"] == new.codebook


def renamed_copy(frozen, tmp_path):
    folder = shutil.copytree(frozen, tmp_path / "folder")
    topics = pd.read_csv(folder / "topics.csv")
    topics.loc[0, "name"] = "Queues"
    topics.to_csv(folder / "topics.csv", index=False)
    apply_edits(folder)
    assert "Queues" in (folder / "report.html").read_text(encoding="utf-8")
    assert st.load(folder).topic_names == topics["name"].tolist()
    return folder


@each_release
def test_a_passage_folder_is_drawn_again_with_its_edits(release, tmp_path):
    folder = renamed_copy(release / "passage-folder", tmp_path)
    before, after = (pd.read_csv(f / "drivers.csv") for f in (release / "passage-folder", folder))
    numbers = before.select_dtypes("number")
    pd.testing.assert_frame_equal(after[numbers.columns], numbers, atol=1e-3)


@pytest.mark.parametrize("name", [release.name for release in STORED if release.name != "da470a5"])
def test_a_users_themes_and_checks_are_kept(name, tmp_path):
    frozen = SETS / name / "checked-folder"
    folders = frozen, renamed_copy(frozen, tmp_path)
    before, after = (pd.read_csv(f / "documents.csv").query("checked == 1") for f in folders)
    assert len(before) == 30
    pd.testing.assert_frame_equal(after[["id", "themes"]], before[["id", "themes"]])
    before, after = (pd.read_csv(f / "themes.csv")[["theme", "description"]] for f in folders)
    assert "Prices" in before["theme"].tolist()
    pd.testing.assert_frame_equal(after, before)
