import itertools
import pickle
import re

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import supertopics as st
from supertopics.core.errors import ModelFileError
from supertopics.core.state import SavedState
from supertopics.text.tokens.ngrams import Ngrams, Tfidf, count_ngrams, locate_ngrams
from tests.text.corpora import learn_rules

RULES = learn_rules([], "en")


def made_up(n, seed=0, n_words=30):
    rng = np.random.default_rng(seed)
    words = ["the", "of", "a", *(f"w{i}" for i in range(n_words))]
    return [" ".join(rng.choice(words, rng.integers(1, 12))) for _ in range(n)]


def words_and_pairs(text):
    words = ["", *text.split(), ""]
    return text.split() + [f"{a} {b}" for a, b in itertools.pairwise(words)]


def test_the_weights_are_scikit_learns():
    texts = made_up(100) * 2  # so that no term is rare, and none shares a column
    ngrams = count_ngrams(texts, RULES)
    ours = Tfidf.fit(ngrams).transform(ngrams)
    theirs = TfidfVectorizer(analyzer=words_and_pairs, sublinear_tf=True).fit_transform(texts)
    assert ours.shape == theirs.shape
    assert np.allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_a_text_is_weighed_alike_alone_in_a_batch_and_after_a_reload():
    texts = [*made_up(60), "", "🙂"]
    ngrams = count_ngrams(texts, RULES)
    tfidf = Tfidf.fit(ngrams.take(np.arange(40)))
    loaded = Tfidf.from_state(SavedState(tfidf.export_state()))
    alone = Ngrams.stack(count_ngrams([text], RULES) for text in texts)
    assert (tfidf.transform(ngrams) != loaded.transform(alone)).nnz == 0
    assert tfidf.transform(ngrams)[-2:].nnz == 0


def test_a_term_of_one_text_counts_but_is_not_spelt_in_the_state():
    tfidf = Tfidf.fit(count_ngrams([*made_up(50), "ask Zebulon"], RULES))
    asked = count_ngrams(["Zebulon", "Zebulon Quixote Quixote Quixote", ""], RULES)
    assert tfidf.unknown_share(asked).tolist() == [0, 0.75, 1]
    assert not re.search(b"(?i)zebulon", pickle.dumps(tfidf.export_state()))
    guesses = count_ngrams([f"guess{i}" for i in range(5000)], RULES)
    assert 0.002 < (tfidf.unknown_share(guesses) == 0).mean() < 0.03


def test_the_commonest_terms_are_kept_within_the_bound():
    texts = [f"the soup {word}" for word in made_up(200, n_words=500)]
    tfidf = Tfidf.fit(count_ngrams(texts, RULES), max_terms=4)
    assert set(tfidf.terms(texts, RULES)) == {"the", "soup", "the soup"} and tfidf.n_terms == 4


def test_terms_are_found_where_they_stand():
    rules, text = learn_rules([], "zh"), "<p>服务很差, not good"
    cleaned, spans, keys = locate_ngrams(text, rules)
    assert {"服务", "很差", "not good", "good"} <= {cleaned[start:end] for start, end in spans}
    assert set(keys) == set(count_ngrams([text], rules).by_key.indices)


def test_one_reading_gives_counts_and_ngrams():
    texts = [f"always {text}" for text in made_up(150)]
    vectorizer = st.Vectorizer(language="en", phrases="none")
    counts, unknown, ngrams = vectorizer.fit_with_ngrams(texts)
    assert np.array_equal(unknown, vectorizer.count_with_ngrams(texts)[1])
    assert (counts != vectorizer.transform(texts)).nnz == 0
    assert np.array_equal(ngrams.by_key.indices, count_ngrams(texts, RULES).by_key.indices)


def test_texts_without_words_give_no_columns():
    ngrams = count_ngrams(["", "..."], RULES)
    tfidf = Tfidf.from_state(SavedState(Tfidf.fit(ngrams).export_state()))
    assert tfidf.transform(count_ngrams(["soup"], RULES)).shape == (1, 0)
    assert len(count_ngrams([], RULES)) == 0


def test_a_damaged_state_is_refused():
    state = Tfidf.fit(count_ngrams(made_up(50), RULES)).export_state()
    with pytest.raises(ModelFileError, match="keys is out of order"):
        Tfidf.from_state(SavedState(state | {"keys": state["keys"][::-1]}))


@pytest.mark.parametrize("max_terms", [40, 10_000])
def test_blocks_and_shared_rows_change_no_weight(monkeypatch, max_terms):
    texts, rows = made_up(150), np.arange(149, 20, -1)
    copied = count_ngrams([texts[row] for row in rows], RULES)
    expected = Tfidf.fit(copied, max_terms).transform(copied)
    monkeypatch.setattr("supertopics.text.tokens.ngrams._ENTRIES_AT_ONCE", 50)
    shared = count_ngrams(texts, RULES).take(rows)
    assert (Tfidf.fit(shared, max_terms).transform(shared) != expected).nnz == 0
    assert (shared.take(slice(3)).by_key != copied.take(slice(3)).by_key).nnz == 0
