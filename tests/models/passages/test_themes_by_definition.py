"""Drafted and given themes mean what they say, with the real encoders."""

from functools import partial

import numpy as np
import pytest

from supertopics.core.predictions import SENTIMENTS
from supertopics.models.passages import PassageClassifier, PassageTopics, concordance
from supertopics.models.passages.reading import Resources
from supertopics.models.passages.sentiment import Sentiments, read_table
from supertopics.text.encoders import MULTILINGUAL_ENCODER
from tests.models.passages.test_passage_estimators import prepared

SAID = {
    "Parking": ["The car park was full", "Parking is easy", "I found a parking space at once"],
    "Cleanliness": ["It was filthy inside", "Everything is spotless", "So dirty", "Very clean"],
    "Noise": ["It is far too loud", "Nice and quiet", "The noise kept me awake", "So noisy"],
    "Price": ["It is too expensive", "A fair price", "Prices are high", "Cheap for what it is"],
    "Kayaks": ["My kayak leaked", "The kayaks are new", "We hired a kayak", "Lovely kayaks"],
}
FILLER = ["Never again", "Five stars", "We will be back", "Highly recommended", "We will return"]
NON_ANSWERS = ["n/a", "No comment", "Did not answer", "Nothing to add."]


def answers(n=300, seed=0):
    rng = np.random.default_rng(seed)
    texts = [
        ". ".join(
            [rng.choice(SAID[name]) for name in rng.choice(list(SAID), 2, replace=False)]
            + [rng.choice(FILLER)] * (rng.random() < 0.5)
        )
        for _ in range(n)
    ]
    return texts + NON_ANSWERS * 15


def coded(model, texts):
    """Each text's mentions, as (theme, sentiment)."""
    found = [set() for _ in texts]
    passages = model.assign_passages(prepared(model, texts))
    for passage, topic in zip(*passages.confidences.nonzero(), strict=True):
        name = model.definitions_[model.topic_subjects_[topic]].name
        found[passages.row[passage]].add((name, SENTIMENTS[passages.sentiment[passage]]))
    return found


def names(model):
    return {theme.name for theme in model.definitions_}


@pytest.fixture(scope="module")
def drafted(cache):
    return PassageTopics(cache_dir=cache, random_state=0).fit(answers())


def test_the_subjects_are_found_and_named_and_no_verdict_is_one(drafted):
    assert {name.rstrip("s") for name in names(drafted)} == {name.rstrip("s") for name in SAID}


def test_a_passage_has_no_theme_one_or_several_each_with_its_sentiment(drafted):
    texts = ["Wonderfully quiet and spotless.", "The showers were so dirty.", "Never again!"]
    texts += ["I wish it were less expensive.", "Vaccines reduce viral transmission."]
    assert coded(drafted, texts) == [
        {("Noise", "praise"), ("Cleanliness", "praise")},
        {("Cleanliness", "complaint")},
        set(),
        {("Price", "complaint")},
        set(),
    ]
    verdicts = drafted.assign_passages(prepared(drafted, ["Never again!", "Loved it, five stars!"]))
    assert [SENTIMENTS[code] for code in verdicts.sentiment] == ["complaint", "praise"]


def test_only_a_whole_text_is_a_non_answer(drafted):
    texts = ["N/A", "no comments", "Not sure. The car park was full.", "Parking", "Terrible"]
    said = drafted.infer(prepared(drafted, texts))
    assert said.answered.tolist() == [False, False, True, True, True]
    assert not said.mentions[:2].any()


def test_the_seed_the_order_and_one_long_text_change_no_theme(drafted, cache):
    essay = " ".join(f"Its {n}th glacier and the moraine are melting." for n in range(400))
    other = PassageTopics(cache_dir=cache, random_state=7).fit([essay, *answers()[::-1]])
    assert names(other) == names(drafted)


def test_the_drafted_codebook_codes_alike_when_it_is_given(drafted, cache):
    codebook = {theme.name: theme.description for theme in drafted.definitions_}
    again = PassageTopics(codebook=codebook, cache_dir=cache, random_state=0).fit(answers())
    assert coded(again, answers(40, 1)) == coded(drafted, answers(40, 1))


def test_the_description_decides_and_not_the_name(cache):
    codebook = {
        "Q4": "the bill and the prices",
        "Noise": "parking and the car park",
        "Parking": "how loud or quiet it is, but not the kayaks",
        "Transport": "buses and trains",
    }
    model = PassageTopics(codebook=codebook, cache_dir=cache, random_state=0).fit(answers())
    found = coded(model, ["Prices are high", "Parking is easy", "So noisy", "My kayak leaked"])
    found = [{name for name, _ in mentions} & set(codebook) for mentions in found]
    assert found == [{"Q4"}, {"Noise"}, {"Parking"}, set()]
    assert model.unsupported_codes_ == ["Transport"]


def test_another_language_gets_the_multilingual_encoder_and_names_of_its_own(cache):
    rng = np.random.default_rng(0)
    subjects = ["Das Frühstück", "Der Parkplatz", "Das Personal", "Die Dusche"]
    said = ["war wirklich ausgezeichnet", "war leider eine Katastrophe", "hat uns sehr gefallen"]
    texts = [f"{rng.choice(subjects)} {rng.choice(said)}." for _ in range(150)]
    model = PassageTopics(cache_dir=cache, random_state=0).fit(texts)
    assert model.fitted_settings()["encoder"] == MULTILINGUAL_ENCODER
    assert coded(model, ["Das Frühstück war furchtbar."]) == [{("Frühstück", "complaint")}]


def test_the_thesaurus_has_distinct_names_that_a_table_can_hold():
    entries = read_table("subjects.tsv")
    every = [entry["theme"] for entry in entries] + list({entry["parent"] for entry in entries})
    assert len({name.casefold() for name in every}) == len(every)
    assert not any(set("|:,") & set(name) for name in every)


def test_the_heads_that_come_ready_are_those_that_the_examples_teach(drafted):
    passages = prepared(drafted, answers(50)).passages
    encode = partial(passages.reader.tones, resources=Resources())
    ready = Sentiments.of(pytest.fail, passages.reader.tone_key, "en")
    taught = Sentiments.teach(encode)
    for ours, theirs in ((ready.sentiment, taught.sentiment), (ready.kind, taught.kind)):
        found, expected = (head.probabilities(passages.tones()) for head in (ours, theirs))
        np.testing.assert_allclose(found, expected, atol=0.05)


def test_an_answer_that_many_repeat_neither_joins_the_other_subjects_nor_escapes_the_sample(
    cache, monkeypatch
):
    monkeypatch.setattr(concordance, "_MOST_PASSAGES", 700)
    rng = np.random.default_rng(0)
    subjects = ["pool", "breakfast", "parking", "wifi", "towels", "waiter", "music", "view"]
    said = ["great", "terrible", "lovely", "awful", "fine", "poor", "superb", "dreadful"]
    texts = [f"The {rng.choice(subjects)} was {rng.choice(said)}" for _ in range(900)]
    model = PassageTopics(cache_dir=cache, random_state=0).fit(texts + ["Too expensive"] * 600)
    found = coded(model, [*(f"The {subject} was fine" for subject in subjects), "Too expensive"])
    assert all(found) and len({name for mentions in found for name, _ in mentions}) == 9


def test_no_saved_vector_is_a_single_texts(cache):
    texts = [*(phrase for own in SAID.values() for phrase in own), *["My tuba is dented"] * 30]
    labels = [*range(14), *[None] * (len(texts) - 14)]
    model = PassageClassifier(cache_dir=cache, random_state=0).fit(texts, labels)
    topics = model._model.topics
    usage = topics.coder.usage
    own = usage.meanings(prepared(model, texts).passages.subjects())
    assert (np.vstack([topics.centres, usage.contexts]) @ own.T).max() < 0.98


def test_a_plain_judgement_outweighs_its_subject_unless_it_is_turned(drafted):
    texts = ["The toilets were spotless", "The monthly fee is cheap", "The toilets were not clean"]
    texts += ["They kept us waiting ages for a table."]
    said = drafted.assign_passages(prepared(drafted, texts)).sentiment
    assert [SENTIMENTS[code] for code in said] == ["praise", "praise", "complaint", "complaint"]


def test_never_so_stresses_a_judgement_and_does_not_turn_it(drafted):
    texts = ["I have never been so disappointed.", "I have never been treated so rudely."]
    texts += ["We have never had such friendly service.", "I have never been disappointed here."]
    said = drafted.assign_passages(prepared(drafted, texts)).sentiment
    assert [SENTIMENTS[code] for code in said] == ["complaint", "complaint", "praise", "praise"]


def test_no_vague_word_joins_a_theme_of_which_the_same_things_are_said(cache, monkeypatch):
    def companies(found, proposals):
        together = [bool({"drink", "hours", "kayak"} & set(p.words)) for p in proposals]
        return np.array(together, float)[:, None]

    monkeypatch.setattr(concordance.Concordance, "companies", companies)
    frames = ["We waited for {}", "It took {}", "They forgot us for {}", "We asked about {}"]
    things = ["a drink", "a refill", "the beverage", "two hours", "three hours", "a kayak"]
    texts = [frame.format(thing) + end for frame in frames for thing in things for end in ".!"]
    model = PassageTopics(cache_dir=cache, random_state=0).fit(texts + answers(40)[:40])
    (line,) = (theme.description for theme in model.definitions_ if "drink" in theme.description)
    assert "kayak" in line and "hours" not in line


def test_a_given_theme_takes_the_corpus_words_for_it_and_none_is_drafted_beside_it(cache):
    price = ["The price is too high", "It is overpriced", "It costs far too much"]
    things = [*price, *SAID["Parking"], *SAID["Noise"]]
    texts = [f"{thing} {end}" for thing in things for end in ("", "now", "today", "I think")] * 3
    book = {"Q4": "the price and value for money"}
    model = PassageTopics(codebook=book, cache_dir=cache, random_state=0).fit(texts)
    assert coded(model, price) == [{("Q4", "complaint")}] * 3


def test_the_corpus_own_subject_is_not_one_that_few_texts_raise(cache):
    debts = ["This debt is not mine", "I do not owe the debt", "A debt collector rang my bank"]
    accounts = ["The bank closed my account", "A fee was put on my account", "My account is frozen"]
    texts = [f"{text} {end}" for text in debts + accounts * 3 for end in ("", "again", "today")]
    assert "Debt" in names(PassageTopics(cache_dir=cache, random_state=0).fit(texts * 3))
