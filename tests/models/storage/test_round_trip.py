import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import supertopics as st
from supertopics.models.neural.decoders import ETMDecoder
from tests.planted import planted_counts, tickets

COUNTS, LABELS, _ = planted_counts(90)
QUICK = {"max_epochs": 2, "random_state": 0}
MODELS = {
    "lantm": (st.LANTM(4, **QUICK), np.array([10, 2, 7])[LABELS]),
    "paper": (st.LANTM.from_paper("ecrtm", n_topics=4, **QUICK), LABELS == 1),
    "several": (st.LANTM(4, **QUICK), [["a", "b"][:label] for label in LABELS]),
    "scholar": (st.SCHOLAR(4, **QUICK), np.array(["x", "NA", "é"])[LABELS]),
    "etm": (st.ETM(4, word_vectors=np.eye(120)[:, :9] + 0.1, **QUICK), None),
    "regressor": (st.SLDARegressor(4, n_sweeps=5, n_shards=2, random_state=0), LABELS * 1.5),
    "classifier": (st.SLDAClassifier(4, n_sweeps=5, random_state=0), LABELS),
}
# A new process, in which importing PyTorch fails.
RELOAD = """
import json, pathlib, sys

class NoTorch:
    def find_spec(self, name, *rest):
        if name.partition(".")[0] == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoTorch())
import numpy as np, supertopics as st

folder = pathlib.Path(sys.argv[1])
counts, answers = np.load(folder / "counts.npy"), {}
for path in folder.glob("*.zip"):
    model = st.load(path)
    methods = [name for name in ("transform", "predict", "predict_proba") if hasattr(model, name)]
    answers[path.stem] = {name: getattr(model, name)(counts).tolist() for name in methods}
print(json.dumps(answers))
"""


def test_every_kind_predicts_the_same_in_a_new_process_without_pytorch(tmp_path):
    np.save(tmp_path / "counts.npy", COUNTS.toarray())
    for name, (model, y) in MODELS.items():
        st.save(model.fit(COUNTS, y), tmp_path / f"{name}.zip")
        loaded = st.load(tmp_path / f"{name}.zip")
        np.testing.assert_equal(loaded.get_params(), model.get_params())
        st.save(loaded, tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == (tmp_path / f"{name}.zip").read_bytes()
    printed = subprocess.run(
        [sys.executable, "-c", RELOAD, tmp_path], capture_output=True, text=True
    )
    assert printed.returncode == 0, printed.stderr
    answers = json.loads(printed.stdout)
    assert answers.keys() == MODELS.keys()
    for name, by_method in answers.items():
        for method, answer in by_method.items():
            assert answer == getattr(MODELS[name][0], method)(COUNTS).tolist(), (name, method)


def test_a_text_model_keeps_its_names_and_holds_no_text(tmp_path):
    table = tickets(60)
    table.loc[0, "text"] += " A sentence about Zebulon."
    vectorizer = st.Vectorizer(extra_stop_words={"team"}, min_df=2).fit(table["text"])
    estimator = st.LANTM(3, **QUICK).fit(vectorizer.transform(table["text"]), table["kind"])
    model = st.TextModel(
        vectorizer, estimator, topic_names=["=a", "两", "c"], text_columns=["text"]
    )
    st.save(model, tmp_path)
    loaded = st.load(tmp_path)
    assert loaded.topic_names == ["=a", "两", "c"]
    pd.testing.assert_frame_equal(loaded.predict_table(table), model.predict_table(table["text"]))
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        assert b"zebulon" not in archive.read("model.json").lower()
    st.save(vectorizer, tmp_path / "words.zip")
    assert st.load(tmp_path / "words.zip").vocabulary_ == vectorizer.vocabulary_


def test_a_decoder_of_your_own_is_handed_back(tmp_path):
    class Mine(ETMDecoder):
        pass

    model = st.LANTM(3, decoder=Mine, **QUICK).fit(COUNTS, LABELS)
    st.save(model, tmp_path)
    np.testing.assert_array_equal(st.load(tmp_path).transform(COUNTS), model.transform(COUNTS))
    refitted = st.load(tmp_path, decoder=Mine).fit(COUNTS, LABELS)
    np.testing.assert_array_equal(refitted.topic_word_, model.topic_word_)


@pytest.mark.parametrize(("thing", "message"), [(st.LANTM(), "not fitted"), ({}, "got a dict")])
def test_what_cannot_be_saved(tmp_path, thing, message):
    with pytest.raises(st.InputError, match=message):
        st.save(thing, tmp_path / "model.zip")
    assert not list(tmp_path.iterdir())


def test_a_label_with_a_single_parent_keeps_it(tmp_path):
    model = st.LANTM(3, parents={0: "low", 1: "low", 2: 9}, **QUICK).fit(COUNTS, LABELS)
    st.save(model, tmp_path)
    assert st.load(tmp_path).parents == {0: ["low"], 1: ["low"], 2: [9]}
