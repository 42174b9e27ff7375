import json
import pickle
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from supertopics.core import progress
from supertopics.core.errors import InputError, ModelFileError
from supertopics.core.state import SavedState
from supertopics.text import TermStatistics, Vectorizer
from supertopics.text.tokens import streams

EXPRESSIONS = [
    *("my credit card", "it isn't worth", "Bank of America", "the New York Times", "red. Apple"),
    *("credit", "card", "worth"),
]


@pytest.fixture(scope="module")
def texts():
    random = np.random.default_rng(0)
    words = [f"word{i}" for i in range(150)]
    return [
        " ".join(
            [*random.choice(words, 8), *random.choice(EXPRESSIONS, 1), *random.choice(words, 2)]
        )
        for _ in range(300)
    ]


@pytest.fixture(scope="module")
def fitted(texts):
    return english().fit(texts)


def english(**options):
    return Vectorizer(language="en", **options)


def counted(vectorizer, text):
    row = vectorizer.transform([text])
    return dict(zip(vectorizer.get_feature_names_out()[row.indices], row.data, strict=True))


def test_plain_words_are_counted_as_scikit_learn_counts_them(texts):
    plain = [text.replace("isn't", "is") for text in texts]
    ours, theirs = english(stop_words=None, phrases="none", min_df=1), CountVectorizer()
    counts = ours.fit_transform(plain)
    assert counts.format == "csr"
    assert (counts != theirs.fit_transform(plain)).nnz == 0
    assert ours.vocabulary_ == theirs.vocabulary_


def test_only_real_collocations_become_phrases(fitted):
    phrases = {term for term in fitted.vocabulary_ if "_" in term}
    assert phrases == {"credit_card", "not_worth", "bank_of_america", "new_york"}


def test_a_phrase_replaces_its_words_and_stops_at_punctuation(fitted):
    assert counted(fitted, "Credit\ncard") == {"credit_card": 1}
    for gap in (". ", ", ", "\n\n", "<p>", " 12 ", " the "):
        assert counted(fitted, f"credit{gap}card") == {"credit": 1, "card": 1}
    assert fitted.transform(["credit", "card"])[:, fitted.vocabulary_["credit_card"]].nnz == 0


def test_no_column_is_empty(fitted, texts):
    assert fitted.transform(texts).getnnz(axis=0).min() > 0


def test_a_phrase_can_be_a_stop_word(texts):
    vectorizer = english(extra_stop_words=["credit_card"]).fit(texts)
    counts, unknown = vectorizer.count_with_coverage(["credit card", "card"])
    assert counts.getnnz(axis=1).tolist() == [0, 1]
    assert not unknown.any()


def test_words_found_only_in_a_stop_phrase_get_no_column():
    vectorizer = english(extra_stop_words=["best regards"]).fit(["Best soup. Best regards"])
    assert list(vectorizer.vocabulary_) == ["best", "soup"]


def test_adjective_noun_phrases_are_all_that_is_counted():
    pytest.importorskip("textblob")
    texts = ["Strong demand met higher costs, and sales grew quickly."] * 3 + ["A weak dollar."]
    vectorizer = english(phrases="adjective-noun", min_df=0.5).fit(texts)
    assert list(vectorizer.vocabulary_) == ["higher_costs", "strong_demand"]
    assert counted(vectorizer, "strong demand, strong. Demand") == {"strong_demand": 1}


@pytest.mark.parametrize("n_parts", [1, 2, 7])
def test_any_partition_gives_the_same_vocabulary(texts, fitted, n_parts):
    prepared = pickle.dumps(english().prepare(texts[:20]))
    parts = [pickle.loads(prepared).gather(texts[i::n_parts]) for i in range(n_parts)]
    parts = pickle.loads(pickle.dumps([*parts, pickle.loads(prepared).gather([])]))
    merged, whole = TermStatistics.merge(reversed(parts)), fitted.gather(texts)
    assert merged.words == whole.words
    np.testing.assert_array_equal(merged.singles, whole.singles)
    np.testing.assert_array_equal(merged.pairs, whole.pairs)
    assert pickle.loads(prepared).fit_statistics(merged).vocabulary_ == fitted.vocabulary_


def test_batches_change_nothing_and_report_progress(texts, fitted, monkeypatch):
    expected, steps = fitted.transform(texts), []

    @contextmanager
    def listener(description, total):
        yield steps.append

    monkeypatch.setattr(streams, "_BATCH_CHARACTERS", 2_000)
    with progress.reporting_to(listener):
        assert (english().fit_transform(texts) != expected).nnz == 0
    assert len(steps) > 5
    assert sum(steps) == len(texts)


@pytest.mark.parametrize(
    "container",
    [
        iter,
        lambda rows: np.array(rows, dtype=object),
        lambda rows: pd.Series(rows, index=[9, 3, 3, 1], dtype="string"),
        lambda rows: pd.DataFrame({"text": rows}),
    ],
)
def test_rows_stay_aligned_in_any_container(container):
    counts = english().fit_transform(container(["soup soup", None, float("nan"), "bread"]))
    assert counts.toarray().tolist() == [[0, 2], [0, 0], [0, 0], [1, 0]]


def test_no_texts_give_no_rows(fitted):
    assert fitted.transform([]).shape == (0, len(fitted.vocabulary_))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_df": 7}, "often seven soup"),
        ({"min_df": 0.07}, "often seven soup"),
        ({"min_df": 0.071}, "often soup"),
        ({"max_df": 7}, "rare seven"),
        ({"max_df": 0.9}, "often rare seven"),
        ({"max_words": 2}, "often soup"),
    ],
)
def test_bounds(options, expected):
    texts = [
        "soup " + "often " * (i < 90) + "seven " * (i < 7) + "rare" * (i < 2) for i in range(100)
    ]
    vectorizer = english(phrases="none", stop_words=None, **options).fit(texts)
    assert " ".join(vectorizer.vocabulary_) == expected


def test_by_default_boilerplate_goes_but_a_big_class_keeps_its_marker(texts):
    marked = [f"footer. not. {text}. {'happy' * (i % 10 > 0)}" for i, text in enumerate(texts)]
    vectorizer = english().fit(marked)
    assert {"footer", "not", "happy"} & set(vectorizer.vocabulary_) == {"not", "happy"}
    assert "footer" in str(vectorizer.notes()[-1])
    assert vectorizer.count_with_coverage(["footer"])[1].tolist() == [0]


def test_long_texts_lose_words_that_most_of_them_have():
    random, words = np.random.default_rng(0), [f"word{i}" for i in range(500)]
    texts = [" ".join(random.choice(words, 100)) + ". film. not" * (i > 10) for i in range(100)]
    assert {"film", "not"} & set(english().fit(texts).vocabulary_) == {"not"}


def test_a_few_short_texts_keep_their_words():
    vectorizer = english().fit(["cold soup", "warm bread", "stale bread", "rude waiter"])
    assert len(vectorizer.vocabulary_) == 7


def test_ties_do_not_depend_on_the_order_of_rows():
    for rows in (["pear", "apple", "plum"], ["plum", "pear", "apple"]):
        assert list(english(max_words=2).fit(rows).vocabulary_) == ["apple", "pear"]


def test_a_given_vocabulary_is_counted_as_it_stands():
    terms = ["the", "Zoo", "1990", "new_york", "New York Times", "don't", "unseen"]
    vectorizer = Vectorizer(vocabulary=terms).fit(["", None])
    assert vectorizer.get_feature_names_out().tolist() == terms
    counts = vectorizer.transform(["The zoo in New York, 1990. Don’t tell the New York Times"])
    assert counts.toarray().tolist() == [[2, 1, 1, 1, 1, 1, 0]]


def test_coverage_counts_unknown_content_words(fitted):
    counts, unknown = fitted.count_with_coverage(["the zebra, 12 zebras and a credit card", None])
    assert counts.sum() == 1
    assert unknown.tolist() == [2, 0]


def test_saved_state_counts_alike_without_the_packaged_lists(fitted, texts):
    restored = Vectorizer(stop_words=None)
    restored.import_state(SavedState(json.loads(json.dumps(fitted.export_state()))))
    counts, unknown = restored.count_with_coverage([*texts, "the zebra"])
    assert (counts[:-1] != fitted.transform(texts)).nnz == 0
    assert unknown[-1] == 1
    assert restored.language_ == "en"
    assert list(map(str, restored.notes())) == list(map(str, fitted.notes()))


@pytest.mark.parametrize(
    "damage", [{"tokenizer": 99}, {"languages": []}, {"vocabulary": ["a", "a"]}, {"stop_words": 1}]
)
def test_damaged_state_is_refused(fitted, damage):
    with pytest.raises(ModelFileError, match=next(iter(damage))):
        Vectorizer().import_state(SavedState(fitted.export_state() | damage))


def test_works_in_a_grid_search_and_a_pickle(texts):
    labels = ["credit card" in text for text in texts]
    search = GridSearchCV(
        make_pipeline(english(), MultinomialNB()), {"vectorizer__max_words": [1, 200]}, cv=2
    ).fit(texts, labels)
    assert search.best_params_ == {"vectorizer__max_words": 200}
    assert pickle.loads(pickle.dumps(search)).predict(["credit card", "bank"]).tolist() == [1, 0]


def test_transform_needs_a_fit():
    with pytest.raises(NotFittedError):
        Vectorizer().transform(["soup"])


@pytest.mark.parametrize(
    ("options", "texts", "message"),
    [
        ({}, "cold soup", "single string"),
        ({}, pd.DataFrame({"a": ["x"], "b": ["y"]}), r"shape \(1, 2\)"),
        ({}, [b"soup"], "Decode"),
        ({}, 3, "must be a list"),
        ({}, [], "no usable text"),
        ({}, [None, " ", "<br>"], "no usable text"),
        ({}, ["the 12 XXXX"], "only stop words"),
        ({"min_df": 5}, ["soup"], "Lower min_df"),
        ({"min_df": 1.5}, ["soup"], "min_df=1.5"),
        ({"max_df": "half"}, ["soup"], "max_df='half'"),
        ({"min_df": 0.5, "max_df": 0.1}, ["soup"], "above max_df"),
        ({"max_words": 0}, ["soup"], "max_words=0"),
        ({"phrases": True}, ["soup"], "phrases=True"),
        ({"stop_words": "english"}, ["soup"], "stop_words='english'"),
        ({"extra_stop_words": [1]}, ["soup"], "extra_stop_words holds 1"),
        ({"vocabulary": ["a", "a"]}, ["soup"], "distinct"),
        ({"vocabulary": []}, ["soup"], "vocabulary is empty"),
        ({"phrases": "adjective-noun", "language": "de"}, ["Suppe"], "is for English"),
    ],
)
def test_bad_input_is_explained(options, texts, message):
    with pytest.raises(InputError, match=message):
        Vectorizer(**{"language": "en", **options}).fit(texts)


def test_counts_stay_sparse_when_pandas_output_is_asked_for():
    texts = ["cold soup", "warm soup"]
    with sklearn.config_context(transform_output="pandas"):
        assert english().fit_transform(texts).nnz == 4
        assert english().set_output(transform="pandas").fit(texts).transform(texts).nnz == 4
