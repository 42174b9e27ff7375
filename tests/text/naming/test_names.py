import re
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


def test_a_name_is_a_subject_and_never_a_verdict():
    found, _ = describe(REVIEWS)
    assert found.names[2:] == ["general remarks", "wine list"]
    assert {name.split(", ")[0] for name in found.names[:2]} == {"service"}
    assert not {"slow", "friendly"} & set(re.findall(r"\w+", " ".join(found.names)))
    assert found.themes == [""] * 4
    assert all(e.rstrip("!") in texts for e, texts in zip(found.examples, REVIEWS, strict=True))


def test_a_name_is_no_verb_and_no_part_of_a_longer_phrase():
    states = [
        f"{start} the people of the United States {end}"
        for start, end in [("We thank", "again"), ("For", "as a whole"), ("To", "and to you")]
    ]
    felt = ["I felt the mattress was hard", "We felt the mattress", "It felt odd", "Felt so odd"]
    names = describe([states, felt, REVIEWS[3]])[0].names
    assert "United States" in names[0] or "United" not in names[0]
    assert names[1].split(", ")[0] == "mattress"
    assert "felt" not in names[1]


def test_a_broad_topic_takes_several_words_and_a_narrow_one_few():
    frames = ["The {} is here", "We spoke of the {}", "I saw a {}"]
    topics = [["gold", "silver", "currency", "bond"], ["tariff"]]
    texts = [[frame.format(noun) for frame in frames for noun in nouns] for nouns in topics]
    broad, narrow = describe(texts)[0].names
    assert len(set(broad.split(", ")) & set(topics[0])) == 3
    assert narrow == "tariff"


def test_the_corpus_own_subject_is_no_name():
    nouns = ["pool", "bed", "lift", "breakfast"]
    texts = [[f"The {noun} of the hotel", f"A hotel with a {noun}", "The hotel"] for noun in nouns]
    assert describe(texts)[0].names == nouns


def test_terse_answers_are_named_without_their_judgements():
    texts = [["Poor parking", "Parking bad", "Worst parking"], ["Good coffee", "Coffee great"]]
    assert describe(texts)[0].names == ["parking", "coffee"]


def test_a_codebook_keeps_its_names_and_no_topic_takes_them():
    found, _ = describe(REVIEWS, codes=["Staff", "Staff", "Wine List", ""])
    assert found.themes == ["Staff", "Staff", "Wine List", ""]
    assert found.names[2] == "Wine List"
    assert found.names[3].casefold() != "wine list"


def test_without_quotes_names_hold_only_listed_words():
    found, summary = describe([*REVIEWS[:2], REVIEWS[3]], quotes=False)
    assert found.examples == [""] * 3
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
                ["Die Wartezeit war sehr lang", "Wegen der Wartezeit", "Eine Wartezeit, zu lang"],
                ["Das Zimmer war sehr sauber", "Im Zimmer ist es so sauber", "Ein Zimmer für uns"],
            ],
            ["Wartezeit", "Zimmer"],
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
