import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from sklearn import metrics

from supertopics.core.errors import InputError
from supertopics.core.predictions import Predictions
from supertopics.core.targets import Classes, LabelSets, Numbers
from supertopics.evaluation import c_v, cluster_scores, entropy, npmi, polarity, topic_diversity
from supertopics.evaluation.topics.measures import topic_stability

WORDS = [f"w{column}" for column in range(30)]


@pytest.fixture(scope="module")
def corpus():
    """No word repeats in a text: gensim's window forgets a word as its first copy slides out."""
    rng = np.random.default_rng(0)
    topic_word = rng.dirichlet(np.full(30, 0.8), 3)
    texts = [
        list(rng.choice(WORDS, rng.integers(4, 18), replace=False, p=topic_word[row % 3]))
        for row in range(300)
    ]
    topics = [[WORDS[column] for column in np.argsort(-row)[:6]] for row in topic_word]
    return topic_word, topics, texts


def gensim_scores(topics, texts, measure, window):
    model = CoherenceModel(
        topics=topics,
        texts=texts,
        dictionary=Dictionary(texts),
        coherence=measure,
        window_size=window,
        processes=1,
    )
    return model.get_coherence_per_topic()


def test_npmi_agrees_with_gensim(corpus):
    topic_word, topics, texts = corpus
    counts = np.array([[3 * (word in text) for word in WORDS] for text in texts])
    expected = gensim_scores(topics, texts, "c_npmi", 1000)
    assert npmi(topic_word, counts, 6) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("window", [5, 110])
def test_c_v_agrees_with_gensim(corpus, window):
    _, topics, texts = corpus
    expected = gensim_scores(topics, texts, "c_v", window)
    assert c_v(topics, iter(texts), window) == pytest.approx(expected, abs=1e-6)


def test_c_v_counts_a_repeated_word_in_every_window_that_holds_it():
    text = list("aabacbbcab")
    windows = [text[start : start + 3] for start in range(len(text) - 2)]
    assert c_v([list("abc")], [text], 3) == pytest.approx(c_v([list("abc")], windows, 3))


def test_c_v_scores_an_absent_word_zero():
    texts = [["a", "b"], ["c"]]
    assert c_v([["a", "b", "zzz"]], texts) == pytest.approx(2 / 3)


def test_npmi_at_its_extremes():
    topic_word = np.array([[0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0], [0.5, 0, 0, 0.5]])
    counts = np.array([[1, 1, 0, 0], [0, 0, 1, 0]])
    assert npmi(topic_word, counts, 2) == pytest.approx([1, -1, -1])
    assert npmi(topic_word[:1], counts[:1], 2) == pytest.approx([1])


def test_diversity_counts_distinct_words():
    topic_word = np.array([[4, 3, 2, 1], [1, 4, 3, 2]]) / 10
    assert topic_diversity(topic_word, 2) == 0.75
    assert topic_diversity(topic_word) == 0.5


@pytest.mark.parametrize("method", ["top", "kmeans"])
def test_cluster_scores_skip_unlabelled_rows(method):
    shares = np.eye(2)[[0, 0, 0, 1, 1, 1]]
    scores = cluster_scores(shares, ["a", "a", "b", "b", "b", None], method=method)
    labels, clusters = [0, 0, 1, 1, 1], [0, 0, 0, 1, 1]
    assert scores == pytest.approx(
        {
            "purity": 0.8,
            "ari": metrics.adjusted_rand_score(labels, clusters),
            "nmi": metrics.normalized_mutual_info_score(labels, clusters),
        }
    )


def test_polarity_and_entropy():
    label_topic = np.array([[1.0, 0.5], [0.0, 0.5]])
    assert polarity(label_topic, np.array([0.5, 0.5])) == pytest.approx([0.5, 0])
    assert entropy(label_topic) == pytest.approx(np.log(2) / 2)


def test_stability_matches_topics_one_to_one():
    topics = np.eye(3)
    assert topic_stability(topics, [topics[::-1]]) == pytest.approx([1, 1, 1])
    assert topic_stability(topics, [topics, topics[[0, 0]]]) == pytest.approx([1, 0.5, 0.5])


@pytest.mark.parametrize(
    "call",
    [
        lambda: cluster_scores(np.eye(2), [0, 1], method="best"),
        lambda: cluster_scores(np.eye(2), [0]),
        lambda: npmi(np.eye(2), np.ones((3, 5))),
        lambda: c_v([["a"]], ["a whole text"]),
        lambda: c_v([["a"]], []),
        lambda: polarity(np.eye(2), np.ones(3)),
        lambda: topic_stability(np.eye(2), []),
    ],
)
def test_mistakes_are_input_errors(call):
    with pytest.raises(InputError):
        call()


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(1)
    shares = np.ones((80, 1))
    actual, guessed = rng.integers(4, size=80), rng.integers(3, size=80)
    chosen = np.eye(4, dtype=bool)[guessed]
    assert Classes.of(actual).scores(Predictions(shares, chosen, chosen)) == {
        "accuracy": pytest.approx(metrics.accuracy_score(actual, guessed)),
        "macro_f1": pytest.approx(metrics.f1_score(actual, guessed, average="macro")),
    }
    several = rng.random((80, 4)) < 0.3
    assert LabelSets.of(several).scores(Predictions(shares, chosen, chosen)) == {
        "micro_f1": pytest.approx(metrics.f1_score(several, chosen, average="micro")),
        "macro_f1": pytest.approx(metrics.f1_score(several, chosen, average="macro")),
    }
    numbers = 1e9 + rng.normal(size=80)
    predicted = numbers + rng.normal(size=80) / 2
    with_gap = np.append(np.nan, numbers[1:])
    assert Numbers.of(with_gap).scores(Predictions(shares, predicted)) == {
        "r2": pytest.approx(metrics.r2_score(numbers[1:], predicted[1:])),
        "rmse": pytest.approx(metrics.root_mean_squared_error(numbers[1:], predicted[1:])),
    }
