import numpy as np
import pytest

import supertopics as st
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import NO_TOPIC
from supertopics.models.words.mentions import mentions_from_shares
from tests.models.words.reading import QUICK, fit_texts, read, top_words
from tests.planted import text_about, tickets

TABLE = tickets()
MIXED = "The invoice and the refund were wrong, but the courier brought my parcel. Zzz qqq."


@pytest.fixture(scope="module", params=["number", "labels", "none"])
def model(request):
    estimator, column = {
        "number": (st.SLDARegressor(3, **QUICK), TABLE["hours"]),
        "labels": (st.LANTM(3, max_epochs=8, random_state=0), TABLE["kind"]),
        "none": (st.ETM(3, max_epochs=8, random_state=0), None),
    }[request.param]
    return fit_texts(estimator, TABLE["text"], column)


def topic_of(model, word):
    return model.estimator.topic_word_[:, model.vectorizer.vocabulary_[word]].argmax()


def test_each_clause_gets_its_own_topic_and_an_unknown_one_gets_none():
    model = fit_texts(st.SLDARegressor(3, **QUICK), TABLE["text"], TABLE["hours"])
    corpus = read(model, ["", MIXED])
    found = model.estimator.assign_passages(corpus)
    assert found.row.tolist() == [1, 1, 1]
    assert MIXED[found.start[1] : found.end[1]] == "but the courier brought my parcel."
    billing, shipping = topic_of(model, "invoice"), topic_of(model, "parcel")
    assert found.topic.tolist() == [billing, shipping, NO_TOPIC]
    assert "crash" not in top_words(model, billing) | top_words(model, shipping)
    # Billing takes two hours and shipping five, where the mean is above five.
    assert found.contribution[0] < found.contribution[1]
    blank, whole = model.estimator.infer(corpus).output
    assert found.contribution.sum() == pytest.approx(whole - blank)


def test_mentions_are_the_passages_topics_in_any_batch(model):
    texts = [MIXED, "", "crash, bug and login", "🙂", *TABLE["text"][:20]]
    corpus, estimator = read(model, texts), model.estimator
    together = estimator.infer(corpus)
    assigned = estimator.assign_passages(corpus).mentions(*together.mentions.shape)
    np.testing.assert_array_equal(together.mentions, assigned)
    assert np.flatnonzero(together.mentions[2]).tolist() == [topic_of(model, "crash")]
    assert not together.mentions[[1, 3]].any()
    for row in range(5):
        for alone in (read(model, [texts[row]]), corpus.take(np.array([row]))):
            said = estimator.infer(alone)
            np.testing.assert_array_equal(said.mentions[0], together.mentions[row])
            assert said.novelty_scores[0] == pytest.approx(together.novelty_scores[row], abs=1e-5)


def test_unknown_words_and_words_of_no_topic_make_a_text_strange(model, tmp_path):
    usual = list(tickets(30, seed=1)["text"])
    odd = ["volcano lava eruption magma crater ash", "customer week email team phone today"]
    corpus = read(model, [*usual, *odd, usual[0] + " volcano lava eruption magma crater ash"])
    novelty_scores = model.estimator.infer(corpus).novelty_scores
    assert novelty_scores[30:32].min() > novelty_scores[:30].max()
    assert novelty_scores[32] > novelty_scores[0]
    st.save(model, tmp_path / "model.zip")
    again = st.load(tmp_path / "model.zip").estimator.infer(corpus).novelty_scores
    np.testing.assert_allclose(again, novelty_scores, atol=1e-5)


def test_ready_counts_mention_their_large_topics(model):
    counts = model.vectorizer.transform(["crash, bug, login", ""])
    corpus = model.estimator.prepare(Corpus(None, counts=counts), model.vectorizer)
    mentions = model.estimator.infer(corpus).mentions
    assert np.argwhere(mentions).tolist() == [[0, topic_of(model, "crash")]]
    assert model.estimator.assign_passages(corpus) is None


def test_a_long_text_needs_a_smaller_share_than_a_short_one():
    mentions = mentions_from_shares(np.tile([0.65, 0.3, 0.05], (2, 1)), np.array([6, 300]))
    assert mentions.tolist() == [[True, False, False], [True, True, False]]


def test_the_folds_say_how_strange_an_ordinary_new_text_is():
    rng = np.random.default_rng(0)
    names = [f"{a}{b}{c}ton" for a in "bcdfgh" for b in "aeiou" for c in "klmnprstvz"]
    kinds = rng.choice(["billing", "shipping", "software"], 1500)
    # Most names are just too rare for the vocabulary, or only just in it.
    texts = [f"{text_about([kind], rng, 4)} {rng.choice(names)}" for kind in kinds]
    model = fit_texts(st.SLDARegressor(4, **QUICK), texts[:600], list(map(len, kinds[:600])))
    new = model.estimator.infer(read(model, texts[600:])).novelty_scores
    assert 0.01 < (new > np.quantile(model.estimator.validation_strangeness_, 0.95)).mean() < 0.09


def test_planted_topics_are_stable_and_spare_ones_are_not():
    planted, spare = (
        fit_texts(st.SLDARegressor(n_topics, **QUICK), TABLE["text"], TABLE["hours"]).estimator
        for n_topics in (3, 20)
    )
    assert planted.validation_stability_.min() > 0.9 > np.median(spare.validation_stability_)
