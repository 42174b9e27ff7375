from dataclasses import replace

import numpy as np
import pytest

from supertopics import TopicSummary, Vectorizer
from supertopics.core.predictions import NO_TOPIC, AssignedPassages
from supertopics.text.naming import describe_topics, name_topics, shown_words, suggest_merges

REVIEWS = [
    ["Slow service", "The service was very slow", "Such slow service today", "Rude, slow waiter"],
    ["Friendly service", "The service was friendly", "We had friendly service", "A kind waiter"],
    ["We will not come back", "I would not come back again", "Not for us", "Never again"],
    ["The wine list is long", "A fine wine list", "Ask for the wine list", "Wines by the glass"],
]


def describe(topics, language="en", *, copies=4, assigned=True, **options):
    """For a model that puts each text of `topics[k]` in topic k."""
    topic = np.repeat(np.arange(len(topics)), [copies * len(texts) for texts in topics])
    texts = [text + "!" * copy for texts in topics for text in texts for copy in range(copies)]
    vectorizer = Vectorizer(language=language, min_df=1, max_df=1.0, keep_boilerplate=True)
    weights = np.asarray(vectorizer.fit_transform(texts).T @ np.eye(len(topics))[topic]).T + 1e-6
    summary = TopicSummary(
        list(vectorizer.vocabulary_),
        weights / weights.sum(axis=1, keepdims=True),
        np.bincount(topic, minlength=len(topics)) / len(topic),
        [],
    )

    def assign(rows):
        ends, ones = np.array([len(texts[row]) for row in rows]), np.ones(len(rows))
        chosen = topic[rows] if assigned else np.full(len(rows), NO_TOPIC)
        return AssignedPassages(np.arange(len(rows)), 0 * ends, ends, chosen, ones, ones)

    found = describe_topics(summary, vectorizer, texts, np.arange(len(texts)), assign, **options)
    return found, replace(summary, word_lists=found.word_lists)


def words_of(summary):
    return [[summary.vocabulary[c] for c in columns] for columns in shown_words(summary, 15)]


def drawn(subjects, everywhere=(), n_texts=60):
    random = np.random.default_rng(0)
    return [
        [" ".join(random.choice([*words.split(), *everywhere], 8)) for _ in range(n_texts)]
        for words in subjects
    ]


def test_names_are_phrases_of_the_texts_and_keep_their_negation():
    found, _ = describe(REVIEWS)
    assert found.names == ["slow service", "friendly service", "not come back", "wine list"]
    assert found.themes == [""] * 4
    assert all(e.rstrip("!") in texts for e, texts in zip(found.examples, REVIEWS, strict=True))


def test_a_word_may_share_its_lemma_with_a_negation():
    found, _ = describe([["Only 3 nos came", "Got 6 nos, no bill"], *REVIEWS])
    assert all(found.names)


def test_a_theme_is_named_by_what_its_sides_share():
    found, _ = describe(REVIEWS, subjects=[0, 0, 1, 2])
    assert found.themes == ["service", "service", "", ""]
    assert found.names[:2] == ["slow service", "friendly service"]


def test_a_codebook_keeps_its_names_and_no_topic_takes_them():
    found, _ = describe(REVIEWS, subjects=[0, 0, 1, 2], codes=["Staff", "Staff", "Wine List", ""])
    assert found.themes == ["Staff", "Staff", "Wine List", ""]
    assert found.names[2] == "Wine List"
    assert found.names[3].casefold() != "wine list"


def test_without_quotes_names_hold_only_listed_words():
    found, summary = describe(REVIEWS, quotes=False, subjects=[0, 0, 1, 2])
    assert found.examples == [""] * 4
    assert found.themes[:2] == ["service"] * 2
    for name, words in zip(found.names, words_of(summary), strict=True):
        assert {part.replace(" ", "_") for part in name.split(", ")} <= set(words)


def test_one_writers_phrase_is_no_name():
    found, _ = describe([["Jane Doe overcharged me"], ["Lost parcel today"]], copies=1)
    assert "jane doe" not in found.names[0].casefold()


@pytest.mark.parametrize("assigned", [True, False])
def test_names_differ_even_for_equal_or_empty_topics(assigned):
    found, _ = describe([REVIEWS[0]] * 7 + [[]], assigned=assigned)
    assert len({name.casefold() for name in found.names if name}) == 8


@pytest.mark.parametrize(
    ("language", "topics", "names"),
    [
        (
            "de",
            [
                ["Es war eine lange Wartezeit", "Eine lange Wartezeit", "Zu lange Wartezeit"],
                ["Sehr saubere Zimmer", "Saubere Zimmer und mehr", "Wir hatten saubere Zimmer"],
            ],
            ["lange Wartezeit", "saubere Zimmer"],
        ),
        (
            "zh",
            [
                ["交通方便", "这里交通方便", "交通很方便"],
                ["早餐难吃", "早餐难吃极了", "那个早餐难吃"],
            ],
            ["交通方便", "早餐难吃"],
        ),
    ],
)
def test_other_languages_are_named_as_written(language, topics, names):
    assert describe(topics, language)[0].names == names


@pytest.mark.parametrize(
    ("language", "subjects", "sizes"),
    [
        ("en", ["bed beds city cities mouse mice", "care card cards new news"], [3, 4]),
        ("de", ["bett betten haus häuser", "rechnung rechnungen preis"], [2, 2]),
        ("es", ["cama camas habitación habitaciones", "precio precios"], [2, 1]),
    ],
)
def test_a_list_has_one_form_of_a_word(language, subjects, sizes):
    _, summary = describe(drawn(subjects), language, copies=1)
    assert [len(words) for words in words_of(summary)] == sizes


def test_words_common_to_all_topics_stay_out_in_any_language():
    subjects = ["akun sandi kode", "harga saldo tagihan", "sinyal wifi koneksi"] * 2
    found, summary = describe(drawn(subjects, ["gw", "udh", "gk"]), "id", copies=1)
    for subject, name, words in zip(subjects, found.names, words_of(summary), strict=True):
        assert set(words) == set(subject.split())
        assert set(name.replace(",", "").split()) <= set(words)
    assert not {"gw", "udh"} & set(" ".join(name_topics(replace(summary, word_lists=None))).split())


def test_twins_are_suggested_unless_their_outcomes_differ():
    subjects = ["bed pillow towel room", "fee refund invoice", "bed pillow towel window", "wifi tv"]
    _, summary = describe(drawn(subjects), copies=1)
    assert suggest_merges(summary) == [(0, 2)]
    assert suggest_merges(summary, ["higher", "", "lower", ""]) == []
    assert suggest_merges(replace(summary, coefficients=np.array([1.0, 3, 5, 3]))) == []
    assert suggest_merges(replace(summary, label_topic=np.eye(2)[[0, 0, 1, 1]].T)) == []
