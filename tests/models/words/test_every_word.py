import copy

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logit
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import supertopics as st
from supertopics.core.state import SavedState
from supertopics.models.linear.learners import naive_bayes, support_vectors
from supertopics.models.linear.stacking import NgramModel, OutOfFold
from tests.models.words.reading import QUICK, fit_texts, read
from tests.planted import THEMES, planted_counts

# Only stop words tell the first two apart, and the last has nothing else.
FORMS = {
    "ask": "where is my {}",
    "tell": "here is your {}",
    "fault": "broken {}",
    "greet": "how are you",
}


def requests(n, seed):
    rng = np.random.default_rng(seed)
    labels, things = rng.choice(list(FORMS), n), THEMES["shipping"].split()
    return [FORMS[label].format(rng.choice(things)) for label in labels], labels


@pytest.fixture(scope="module", params=["lantm", "slda"])
def model(request):
    kinds = {
        "lantm": st.LANTM(4, max_epochs=3, random_state=0),
        "slda": st.SLDAClassifier(4, **QUICK),
    }
    return fit_texts(kinds[request.param], *requests(300, 0))


def test_stop_words_predict_while_the_topics_stay_clean(model):
    texts, labels = requests(100, 1)
    assert (model.predict(texts) == labels).all()
    assert not {"where", "my", "you"} & set(model.vectorizer.vocabulary_)
    assert 0.35 < model.estimator.score(model.vectorizer.transform(texts), labels) < 0.8
    alone = model.estimator.infer_from_topics(read(model, texts))
    assert (model.estimator.classes_[alone.output.argmax(axis=1)] == labels).mean() < 0.9


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
@pytest.mark.parametrize("text", ["Where is my parcel? Where!", "how are you", "zzz", ""])
def test_the_explanation_adds_up(model, text):
    for label, chance in zip(model.estimator.classes_, model.predict_proba([text])[0], strict=True):
        explanation = model.explain(text, label)
        parts = explanation.topics["contribution"].sum() + explanation.words["direct"].sum()
        assert explanation.baseline + parts == pytest.approx(logit(chance), abs=1e-4)


def test_the_explanation_spells_the_words_outside_the_vocabulary(model):
    words = model.explain("Where is my parcel? Where!", "ask").words.set_index("word")
    assert words.loc["where", ["count", "topic"]].tolist() == [2, -1]
    assert words.loc[["where", "is my"], "direct"].min() > 0
    assert words.index.is_unique and words.loc["parcel", "topic"] >= 0


def test_a_text_scores_the_same_alone_and_after_a_reload(model, tmp_path):
    texts = [*requests(10, 2)[0], ""]
    st.save(model, tmp_path / "model.zip")
    loaded = st.load(tmp_path / "model.zip").estimator
    together = model.estimator.infer(read(model, texts))
    for row, text in enumerate(texts):
        alone = loaded.infer(read(model, [text]))
        np.testing.assert_allclose(alone.output[0], together.output[row], atol=1e-5)
        np.testing.assert_allclose(alone.shares[0], together.shares[row], atol=1e-5)


def test_a_later_fit_to_counts_forgets_the_texts(model):
    texts, labels = requests(60, 3)
    counts = model.vectorizer.transform(texts)
    estimator = copy.deepcopy(model.estimator).fit(counts, labels)
    np.testing.assert_array_equal(
        estimator.infer(read(model, texts)).output, estimator.predict_proba(counts)
    )


def test_damaged_weights_are_refused(model):
    state = copy.deepcopy(model.estimator.export_state()["ngram_model"])
    state["scores"]["weights"]["columns"][0] = 10_000
    with pytest.raises(st.ModelFileError, match="columns"):
        NgramModel.from_state(SavedState(state), 4)


@pytest.mark.parametrize("n_labels", [5, 60])
def test_the_machines_are_as_good_as_those_that_see_every_row(n_labels):
    counts, labels, _ = planted_counts(2400, n_labels, n_labels, length=5, words_per_topic=10)
    features, indicator = normalize(counts.astype(float)), np.eye(n_labels, dtype=bool)[labels]
    indicator[labels == 0] = False  # A label may have no row in a fold.
    ours = support_vectors(features[:1200], indicator[:1200], 1.0, 0)(features[1200:])
    known, seen = labels[1200:] > 0, labels[:1200] > 0
    peer = LinearSVC().fit(features[:1200][seen], labels[:1200][seen])
    accuracy = (ours.argmax(axis=1) == labels[1200:])[known].mean()
    assert accuracy > peer.score(features[1200:][known], labels[1200:][known]) - 0.015
    assert (ours[:, 0] < -1).all()


def test_naive_bayes_is_the_textbooks_where_words_are_equally_common():
    counts = sparse.csr_matrix([[3.0, 1, 0], [1, 0, 4], [0, 3, 0]])
    ours = naive_bayes(counts, np.eye(3, dtype=bool))(counts)
    peer = MultinomialNB(alpha=0.1, fit_prior=False).fit(counts, range(3))
    np.testing.assert_allclose(np.diff(ours), np.diff(peer.predict_log_proba(counts)))


def test_blank_rows_are_dealt_to_the_folds_with_the_prior():
    folds = [(np.array([2, 3]), np.array([0, 1])), (np.array([0, 1]), np.array([2, 3]))]
    blank = np.arange(6) >= 4
    dealt = OutOfFold(folds, np.arange(4.0)[:, None]).with_blanks(blank, np.ones(6, bool), [-1])
    assert dealt.logits[:, 0].tolist() == np.where(blank[dealt.rows], -1, dealt.rows).tolist()
    assert all(sorted([*train, *unseen]) == list(range(6)) for train, unseen in dealt.folds)
    assert dealt.first_folds(3).logits[:, 0].tolist() == [0, 1, -1]


def test_a_fit_that_saves_memory_finds_the_same(monkeypatch):
    texts, labels = requests(300, 0)
    texts = [
        f"{text}. Order {THEMES['shipping'].split()[n % 7]} {n}" for n, text in enumerate(texts)
    ]
    labels[::20] = "ask"

    def fit():
        return st.analyze(texts, target=labels, model=st.SLDAClassifier(4, **QUICK), language="en")

    plain = fit()
    monkeypatch.setattr("supertopics.text.tokens.ngrams._BULKY_ENTRIES", 0)
    monkeypatch.setattr("supertopics.models.words.base._TEXTS_AT_ONCE", 70)
    monkeypatch.setattr("supertopics.core.memory._FEWEST_ROWS", 0)
    thrifty = fit()
    assert thrifty.metrics["baselines"] == plain.metrics["baselines"]
    for name in ("documents", "mentions", "suspects"):
        assert len(getattr(plain, name)) and getattr(thrifty, name).equals(getattr(plain, name))
