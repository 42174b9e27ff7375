from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from supertopics.core.corpus import Corpus
from supertopics.core.labels import object_array
from supertopics.core.targets import Classes, LabelSets, Numbers
from supertopics.evaluation.labels.suspects import find_suspects
from supertopics.evaluation.stats.ridge import ridge_scores

N_ROWS = 600
KINDS = np.arange(N_ROWS) % 6
NAMES = np.array(list("abcdef"), dtype=object)
WRONG = np.arange(5, N_ROWS, 23)
GIVEN = np.where(np.isin(np.arange(N_ROWS), WRONG), (KINDS + 3) % 6, KINDS)


def corpus_of(target, kinds=KINDS, **columns):
    """Each kind of text has ten words of its own, and all share thirty."""
    own = np.kron(np.eye(6), np.full(10, 0.5))[kinds]
    counts = np.random.default_rng(0).poisson(np.hstack([own, np.full((len(kinds), 30), 0.2)]))
    return Corpus(None, target, counts=sparse.csr_matrix(counts), **columns)


def as_lists(codes):
    return object_array([[NAMES[code], *(["odd"] * (code % 2))] for code in codes])


@pytest.mark.parametrize(
    ("kind", "values"),
    [(Classes, NAMES.take), (LabelSets, as_lists), (Numbers, lambda codes: codes + 1.0)],
)
def test_wrong_labels_come_first_with_the_right_one_suggested(kind, values):
    table = find_suspects(corpus_of(kind.of(values(GIVEN)))).table
    assert table["score"].is_monotonic_decreasing
    assert len(table) < 2 * len(WRONG)
    first = table.head(len(WRONG))
    first = first[first["position"].isin(WRONG)]
    assert len(first) >= 0.85 * len(WRONG)
    rows = first["position"].to_numpy()
    assert first["target"].tolist() == values(GIVEN[rows]).tolist()
    right = values(KINDS[rows]).tolist()
    assert first["suggested"].tolist() == (
        pytest.approx(right, abs=1.2) if kind is Numbers else right
    )


def test_positions_count_the_unlabelled_rows_and_a_lone_label_is_not_judged():
    labels = NAMES[GIVEN]
    labels[:100], labels[100] = None, "lone"
    positions = set(find_suspects(corpus_of(Classes.of(labels))).table["position"])
    assert set(WRONG[WRONG > 100]) <= positions
    assert min(positions) > 100


def test_copies_of_a_wrong_row_do_not_vouch_for_each_other():
    rows = np.append(np.arange(N_ROWS), [WRONG[0]] * 15)
    corpus = corpus_of(Classes.of(NAMES[GIVEN]), copies=np.arange(N_ROWS))
    particular = sparse.csr_matrix(np.outer(np.arange(N_ROWS) == WRONG[0], np.ones(40)))
    corpus = replace(corpus, counts=sparse.hstack([corpus.counts * 9, particular], format="csr"))
    assert N_ROWS in set(find_suspects(corpus.take(rows)).table["position"])
    apart = replace(corpus.take(rows), copies=np.arange(len(rows)))
    assert N_ROWS not in set(find_suspects(apart).table["position"])


@pytest.mark.parametrize("kind", [Classes, Numbers])
def test_a_text_that_says_nothing_accuses_nobody(kind):
    values = np.random.default_rng(1).choice([1.0, 2, 3], N_ROWS, p=[0.8, 0.17, 0.03])
    suspects = find_suspects(corpus_of(kind.of(values)))
    assert suspects.table.empty
    assert suspects.similar_labels == []


def test_a_wild_number_is_the_first_suspect():
    values = KINDS + 1.0
    values[7] = 960
    assert find_suspects(corpus_of(Numbers.of(values))).table["position"][0] == 7


@dataclass
class Embedded:
    vectors: np.ndarray

    def take(self, rows):
        return Embedded(self.vectors[rows])

    def text_embeddings(self):
        return self.vectors


@pytest.mark.parametrize(("kind", "values"), [(Classes, NAMES.take), (LabelSets, as_lists)])
def test_embeddings_find_what_words_cannot(kind, values):
    vectors = np.eye(6, 20)[KINDS] + np.random.default_rng(0).normal(0, 0.1, (N_ROWS, 20))
    corpus = corpus_of(kind.of(values(GIVEN)), 0 * KINDS, passages=Embedded(vectors))
    found = set(find_suspects(corpus).table["position"])
    assert found <= set(WRONG)
    assert len(found) >= 0.9 * len(WRONG)


def test_two_names_for_one_kind_of_text_are_a_similar_pair():
    labels = np.where((KINDS == 0) & (np.arange(N_ROWS) % 5 < 2), "also a", NAMES[KINDS])
    (pair,) = find_suspects(corpus_of(Classes.of(labels))).similar_labels
    assert (pair.labels, pair.n) == (["a", "also a"], 100)
    assert find_suspects(corpus_of(LabelSets.of(as_lists(KINDS)))).similar_labels == []


def test_the_quick_ridge_is_close_to_scikit_learns():
    features = sparse.random(300, 400, 0.01, format="csr", random_state=0)
    outcomes = np.random.default_rng(0).normal(size=(200, 3))
    outcomes -= outcomes.mean(axis=0)
    exact = Ridge(2.0, fit_intercept=False).fit(features[:200].toarray(), outcomes)
    ours = ridge_scores(features[:200], outcomes, features[200:], 2.0)
    assert ours == pytest.approx(exact.predict(features[200:]), abs=1e-3)


def test_embeddings_serve_a_number_too():
    corpus = corpus_of(Numbers.of(GIVEN + 1.0), 0 * KINDS, passages=Embedded(np.eye(6)[KINDS]))
    assert set(find_suspects(corpus).table["position"]) == set(WRONG)
