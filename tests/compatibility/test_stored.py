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
RELEASE = SETS / "da470a5"
STORED = json.loads((RELEASE / "stored.json").read_text())


@pytest.mark.parametrize("name", STORED["answers"])
def test_a_stored_model_reads_and_predicts_what_it_did(name):
    model = stored.opened(SETS / name)
    if SETS / name in stored.passage_files():
        with stored.replaying(STORED["vectors"]):
            found = passage_answers(model)
    else:
        if name.endswith(".zip"):
            model.estimator.set_params(encoder=stored.HashingEncoder())
        found = passage_answers(model)
    stored.assert_same_tables(found, STORED["answers"][name])


@pytest.mark.parametrize("file", stored.passage_files(), ids=stored.key_of)
def test_a_passage_model_finds_the_encoder_that_it_was_fitted_with(file):
    with stored.recording() as vectors:
        passage_answers(stored.opened(file))
    assert vectors.keys() == STORED["vectors"].keys()
    assert min(np.dot(vectors[text], STORED["vectors"][text]) for text in vectors) > 0.98


def test_unfitted_estimators_keep_their_parameters():
    found = joblib.load(RELEASE / "unfitted.joblib")
    for old, (new, _) in zip(found, stored.estimators().values(), strict=True):
        assert type(old) is type(new)
        assert clone(old).get_params()["codebook"] == new.codebook


def test_a_passage_folder_is_drawn_again_with_its_edits(tmp_path):
    folder = shutil.copytree(RELEASE / "passage-folder", tmp_path / "folder")
    topics = pd.read_csv(folder / "topics.csv")
    topics.loc[0, "name"] = "Queues"
    topics.to_csv(folder / "topics.csv", index=False)
    apply_edits(folder)
    assert "Queues" in (folder / "report.html").read_text(encoding="utf-8")
    assert st.load(folder).topic_names == topics["name"].tolist()
    before, after = (pd.read_csv(f / "drivers.csv") for f in (RELEASE / "passage-folder", folder))
    numbers = before.select_dtypes("number")
    pd.testing.assert_frame_equal(after[numbers.columns], numbers, atol=1e-3)
