"""Repeated lines that aren't the writer's are set aside, and those that are stay."""

import copy
import pickle
import zipfile

import numpy as np
import pytest

import supertopics as st
from supertopics.text.cleaning.boilerplate import LINE_START, Boilerplate
from tests.text.corpora import WORDS, learn_rules, prose

TEXTS = prose(200)
NOTICE = (
    "The views in this note are ours alone. We take no blame for them. They are not advice. "
    "Nobody may rely on any part of it for any purpose."
)


def name(i):
    return WORDS[i % len(WORDS)].title()


def decorated(decorate, every):
    return [decorate(text, i) if i % every == 0 else text for i, text in enumerate(TEXTS)]


@pytest.mark.parametrize(
    ("decorate", "every"),
    [
        (lambda text, i: f"{text} © {1990 + i} {name(i)} Press Ltd. All rights reserved.", 20),
        (lambda text, i: f"{text} Copyright © {1990 + i} by the {name(i)} Society.", 20),
        (lambda text, i: f"{text} © 2020 {name(i)} & Sons, Inc. Published by {name(i)} B.V.", 9),
        (lambda text, i: f"{text} Regards, {name(i)}", 10),
        (lambda text, i: f"Hi {name(i)},\n{text}\n\nBest regards,\n{name(i)} Lee\nHead of Tea", 5),
        (lambda text, i: f"{text} Sent from my iPhone", 10),
        (lambda text, i: f"{text} {NOTICE}", 5),
        (lambda text, i: f"{text} [This review was collected as part of a promotion.]", 20),
        (lambda text, i: f"{'Not Confirmed' if i % 4 else '✅ Stay Confirmed'} | {text}", 2),
        (lambda text, i: f"Verified purchase: {text}", 5),
        (lambda text, i: f"Ticket {10_000 + i}. {text}", 5),
        (lambda text, i: f"{text} - Larkfield Gazette", 5),
        (lambda text, i: f"{text}\n Larkwire", 2),
        (lambda text, i: f"{text} Tell a friend about the survey.", 1),
        (lambda text, i: f"{text} © 2021 北门出版社 版权所有", 10),
    ],
)
def test_boilerplate_is_set_aside_also_in_new_texts(decorate, every):
    texts = decorated(decorate, every)
    rules = learn_rules(texts, "en")
    assert [rules.clean(text) for text in texts] == TEXTS
    assert rules.clean(decorate("A new text is here.", 7 * every)) == "A new text is here."


@pytest.mark.parametrize(
    "sentence",
    [
        "The food was great.",
        "They didn't help.",
        "The parcel arrived two weeks late.",
        "We waited for more than forty minutes before anybody came to take the order.",
        "I want to unsubscribe.",
        "They do not reply.",
        "Thanks.",
    ],
)
@pytest.mark.parametrize("form", ["{text} {sentence}", "{sentence} {text}"])
def test_a_frequent_real_sentence_stays(sentence, form):
    texts = decorated(lambda text, _: form.format(text=text, sentence=sentence), 2)
    assert not learn_rules(texts, "en").boilerplate.hashes


def stock_sentences():
    stock = prose(12, words=14, sentences=1)
    rng = np.random.default_rng(0)
    return [f"{rng.choice(stock[:4])} {' '.join(rng.choice(stock[4:], 2))}" for _ in range(200)]


@pytest.mark.parametrize(
    "texts",
    [
        [f"can you tell me how to {word}" for word in WORDS],
        [f"The {name(i)} {name(3 * i)}\n\n{text}" for i, text in enumerate(TEXTS)],
        [f"slow service | high prices | {word}" for word in WORDS],
        [f"{text} Call {word} about it." for text in prose(30, words=15) for word in WORDS[:5]],
        stock_sentences(),
    ],
    ids=["common opening", "titles", "lists", "copies", "stock sentences"],
)
def test_what_merely_repeats_stays(texts):
    rules = learn_rules(texts, "en")
    assert all(rules.clean(text).startswith(text[:150]) for text in texts)


def test_a_notice_is_found_between_two_columns():
    texts = [f"{text} © 2020 Northgate.\n\n{name(i)} Soil" for i, text in enumerate(TEXTS)]
    assert learn_rules(texts, "en").clean(texts[0]).split() == [
        *TEXTS[0].split(),
        name(0),
        "Soil",
    ]


def test_it_is_reported_and_can_be_kept():
    texts = decorated(lambda text, _: f"@quillfox {text} © 2021 Northgate Press.", 2)
    vectorizer = st.Vectorizer(language="en", phrases="none").fit(texts)
    assert not {"northgate", "quillfox"} & set(vectorizer.vocabulary_)
    assert "in 50% of the texts" in str(vectorizer.notes()[-1])
    assert "keep_boilerplate=True" in str(vectorizer.notes()[-1])
    assert "Northgate" in str(vectorizer.notes()[-1])
    assert "Northgate" not in str(vectorizer.notes()[-1].without_quotes())
    vectorizer.set_params(keep_boilerplate=True).fit(texts)
    assert {"northgate", "quillfox"} <= set(vectorizer.vocabulary_)


def test_a_saved_vectorizer_sets_aside_the_same_and_spells_none_of_it(tmp_path):
    texts = decorated(lambda text, i: f"{text} © 2021 Northgate {name(i)}.", 2)
    vectorizer = st.Vectorizer(language="en").fit(texts)
    st.save(vectorizer, tmp_path / "v.zip")
    for kept in (st.load(tmp_path / "v.zip"), pickle.loads(pickle.dumps(vectorizer))):
        assert (kept.transform(texts) != vectorizer.transform(TEXTS)).nnz == 0
    with zipfile.ZipFile(tmp_path / "v.zip") as archive:
        assert not any(b"northgate" in archive.read(n).lower() for n in archive.namelist())


def test_a_pickle_or_a_copy_holds_no_signature():
    texts = decorated(lambda text, _: f"{text}\n\nBest regards, Wilhelmina Okonkwo", 2)
    vectorizer = st.Vectorizer(language="en").fit(texts)
    assert "Okonkwo" in str(vectorizer.notes()[-1])
    assert b"okonkwo" not in pickle.dumps(vectorizer).lower()
    assert "Okonkwo" not in str(copy.deepcopy(vectorizer).notes()[-1])


def test_no_part_of_one_writers_name_is_kept():
    texts = decorated(lambda text, i: f"{text} ©{'Northgate' if i else 'Zyx'} Press", 2)
    assert b"Zyx" not in pickle.dumps(st.Vectorizer(language="en").fit(texts))


def test_alerts_are_the_matter_of_their_texts():
    alerts = [f"job Run_{n} stopped in planner at: 11/{n}/2024 07:17" for n in range(1, 31)]
    sent = [f"sent by: watcher@example.org\n\n{text}" for text in alerts + TEXTS[:100]]
    rules = learn_rules(sent, "en")
    assert [rules.clean(text) for text in sent] == alerts + TEXTS[:100]
    assert rules.boilerplate.examples == ("sent by:",)


def test_boilerplate_is_never_a_whole_text():
    rules = learn_rules(decorated(lambda text, _: f"{text} {NOTICE}", 2), "en")
    assert rules.clean(f"{TEXTS[1]} {NOTICE}") == TEXTS[1]
    assert rules.clean(NOTICE) == NOTICE
    assert rules.clean(f"ok. {NOTICE}") == "ok."


@pytest.mark.parametrize(
    ("caption", "every"),
    [
        *[(text, 1) for text in ("READ MORE", "More", "read more", " Weiterlesen", "展开全文")],
        *[(text, 9) for text in ("Weiterlesen", "…See more", "... more", "… Lire la suite »")],
        *[(text, 9) for text in ("(Show more)", "Ещё", "Mehr")],
    ],
)
def test_a_buttons_caption_is_set_aside(caption, every, tmp_path):
    own = [text if i % 2 else text[:-1] for i, text in enumerate(TEXTS)]
    texts = [text + caption * (i % every == 0) for i, text in enumerate(own)]
    st.save(st.Vectorizer(language="en").fit(texts), tmp_path / "v.zip")
    rules = st.load(tmp_path / "v.zip").rules()
    assert [rules.clean(text).rstrip(".…") for text in texts] == [text[:-1] for text in TEXTS]
    columns = rules.clean(f"Good{caption}\n\nTitle").split()
    assert [column.rstrip(".…") for column in columns] == ["Good", "Title"]
    for said in ("I wanted more", "not anymore", "Give me More"):
        assert rules.clean(said) == said


@pytest.mark.parametrize(
    "end",
    [
        lambda i: " on YouTube",
        lambda i: " at shop.com" if i % 3 else "",
        lambda i: ("...thanks" if i % 8 == 0 else " thanks") * (i % 2 == 0),
        lambda i: ".Not good" * (i % 5 == 0),
    ],
    ids=["a name", "a site", "also with a space", "a verdict"],
)
def test_a_writers_last_words_are_no_caption(end):
    texts = [text[:-1] + end(i) * (i % 5 != 1) for i, text in enumerate(TEXTS)]
    rules = learn_rules(texts, "en")
    assert [rules.clean(text) for text in texts] == texts


def test_the_quick_search_misses_no_opening_at_the_start_of_a_line():
    rng = np.random.default_rng(0)
    pieces = ["it", "It", "[ad]", "©", "7", " ", "  ", "\n", ".", ":", " - ", "|", "]", "。", "x"]
    boilerplate = Boilerplate(openings=frozenset({"it", "[ad]", "©", "0"}))
    for _ in range(500):
        text = "".join(rng.choice(pieces, 12))
        places = (n for n in range(len(text)) if text.startswith(("it", "[ad]", "©", "7"), n))
        expected = [place for place in places if LINE_START.match(text, place)]
        assert [n for n in boilerplate._starts(text) if LINE_START.match(text, n)] == expected
