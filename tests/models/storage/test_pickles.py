"""A pickle holds what a model file does, and names nothing that may move."""

import copy
import enum
import io
import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone

import supertopics as st
from supertopics.core import state
from supertopics.legacy import pickles
from supertopics.models.neural.decoders import ETMDecoder
from tests.compatibility import stored
from tests.compatibility.text_rules import SETS, passage_answers
from tests.planted import planted_counts

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
COUNTS, LABELS, _ = planted_counts(60)
PICKLES = sorted((SETS / "da470a5" / "pickles").iterdir())


class Mine(ETMDecoder):
    pass


class Noted(st.LANTM):
    def fit(self, X, y):
        self.note_ = "seen"
        return super().fit(X, y)


class Team(enum.IntEnum):
    BILLING, POST, SOFTWARE = range(3)


def modules_named(thing):
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(thing))).load()
    return {module for module in modules if module.startswith("supertopics.")}


@pytest.mark.parametrize(
    "file", [f for f in PICKLES if "topics" not in f.stem], ids=lambda f: f.stem
)
def test_a_pickle_scores_the_same_and_names_no_module(file, tmp_path):
    model = joblib.load(file)
    joblib.dump(model, tmp_path / "again")
    for twin in (joblib.load(tmp_path / "again", mmap_mode="r"), copy.deepcopy(model)):
        assert passage_answers(twin) == passage_answers(model)
        assert vars(twin.estimator).keys() >= vars(model.estimator).keys()
    assert modules_named(model.estimator) == modules_named(clone(model.estimator)) == set()
    assert modules_named(model) == modules_named(model.vectorizer)


def test_a_subclass_keeps_its_decoder_its_labels_and_its_own_attributes():
    teams = [Team(label) for label in LABELS]
    model = Noted(3, decoder=Mine, max_epochs=2, random_state=0).fit(COUNTS, teams)
    twin = pickle.loads(pickle.dumps(model.set_output(transform="pandas")))
    assert (type(twin), twin.decoder, twin.note_) == (Noted, Mine, "seen")
    assert twin.transform(COUNTS).equals(model.transform(COUNTS))
    assert twin.predict(COUNTS)[0] is model.predict(COUNTS)[0]
    np.testing.assert_array_equal(twin.fit(COUNTS, teams).topic_word_, model.topic_word_)


def test_a_pickle_from_a_newer_release_is_refused(monkeypatch):
    estimator = stored.opened(PICKLES[0]).estimator
    with monkeypatch.context() as later:
        later.setattr(state, "FORMAT_VERSION", 99)
        content = pickle.dumps(estimator)
    with pytest.raises(st.ModelFileError, match="newer supertopics"):
        pickle.loads(content)


@pytest.mark.parametrize("old", pickles.MOVED)
def test_each_old_name_opens(old):
    module, name = f"supertopics.{old}".rsplit(".", 1)
    assert isinstance(pickle.loads(f"c{module}\n{name}\n.".encode()), type)
