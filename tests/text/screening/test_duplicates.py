import numpy as np
import pandas as pd
import pytest

from supertopics.text import find_duplicates, text_fingerprints
from supertopics.text.screening.duplicates import merge_signatures, rules_for_duplicates, sign_texts
from tests.text.corpora import WORDS, prose

TEXTS = prose(100, words=15)


def numbered(texts):
    return pd.factorize(find_duplicates(texts).clusters)[0].tolist()


def reworded(text, i):
    words = text.split()
    words[i % 25] = "other"
    return " ".join(words)


@pytest.mark.parametrize(
    "copy",
    [
        lambda text, i: f"Ticket {10_000 + i}. {text} Regards, {WORDS[i % 97].title()}",
        lambda text, i: f"RT @user{i}: {text} https://t.co/{WORDS[i % 97]}",
        lambda text, i: f"Fwd: see below\nFrom: A{i}\nTo: B{i}\n> {text.upper()}",
        lambda text, i: text.replace(" ", f" on {i % 28}/{i % 12} for ${i}.50 ", 1),
        reworded,
    ],
    ids=["template", "retweet", "forward", "numbers", "a word"],
)
def test_near_copies_make_one_cluster(copy):
    texts = [copy(text, 3 * row + n) for row, text in enumerate(TEXTS) for n in range(3)]
    assert numbered(texts) == np.repeat(range(100), 3).tolist()
    assert "300 of the 300 texts are near-copies of 100 originals" in str(
        find_duplicates(texts).notes()[0]
    )


def test_chinese_copies():
    rng = np.random.default_rng(0)
    texts = ["".join(map(chr, rng.integers(0x4E00, 0x5200, 60))) for _ in range(30)]
    assert (
        numbered(texts + [f"转发：{text[:30]}好{text[31:]}" for text in texts]) == [*range(30)] * 2
    )


def test_short_texts_that_resemble_each_other_are_not_copies():
    texts = [f"what is the routing number for my {word} account" for word in WORDS]
    texts += [f"what is {n} times 7" for n in range(30)] + ["great food", "great service", "👍", ""]
    copies = find_duplicates(texts)
    assert np.array_equal(copies.clusters, text_fingerprints(texts)) and not copies.notes()


def test_a_short_retweet_is_a_copy():
    assert numbered(["my parcel never came", "RT @ann: My parcel never came!", "no"]) == [0, 0, 1]


@pytest.mark.parametrize(
    "copy",
    [
        lambda text, name: f"Hi {name}, {text} thanks {name} #{name}",
        lambda text, name: f"so true {name} RT @{name}: {text}",
        lambda text, name: f"For {name} to see\n---- Forwarded message ----\n{text}",
    ],
)
def test_a_short_text_is_known_in_a_greeting_or_under_a_comment(copy):
    texts = [text[:-1] for text in prose(40, words=6, sentences=1)]
    copies = [
        copy(text, WORDS[3 * i + n].title()) for i, text in enumerate(texts) for n in range(3)
    ]
    assert numbered(copies) == np.repeat(range(40), 3).tolist()


def test_a_small_vocabulary_makes_no_copies():
    picks = np.random.default_rng(0).choice(WORDS[:10], (500, 8, 2))
    texts = [" and ".join(f"the {a} with {b}" for a, b in row) for row in picks]
    assert not find_duplicates(texts).n_near_duplicates


def test_a_long_shared_footer_makes_no_copies():
    footer = prose(1, words=20, sentences=4, seed=1)[0]
    assert numbered([f"{text}\n{footer}" for text in prose(100, words=6, sentences=1)]) == [
        *range(100)
    ]


def test_a_chain_of_resemblances_is_not_one_cluster():
    words = " ".join(TEXTS).replace(".", "").lower().split()
    assert len(set(numbered([" ".join(words[i : i + 40]) for i in range(0, 2000, 10)]))) > 40


def test_a_corpus_of_three_templates_can_still_be_split():
    copies = find_duplicates([f"{TEXTS[i % 3][:-1]} order {10_000 + i}" for i in range(90)])
    assert len(set(copies.clusters)) == 90 and "too few different texts" in str(copies.notes()[0])


@pytest.mark.parametrize("size", [1, 7, 500])
def test_blocks_give_what_the_whole_gives(size):
    texts = ["", *TEXTS[:40], "\ud800", *(reworded(text, 3) for text in TEXTS[:40]), ""]
    rules = rules_for_duplicates(texts)
    blocks = [sign_texts(texts[i : i + size], rules) for i in range(0, len(texts) + size, size)]
    assert np.array_equal(merge_signatures(blocks).clusters, find_duplicates(texts).clusters)
    assert merge_signatures(blocks).n_originals == 40
