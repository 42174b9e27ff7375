import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from supertopics import ModelFileError
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.passages import LONGEST_BYTES, PASSAGE_RULES, split_passages
from supertopics.text.tokens.tokenizer import Tokenizer
from tests.text.corpora import learn_rules

seeded = settings(derandomize=True, deadline=None, max_examples=200)
PIECES = [
    *("food", "The", "Dr", "e.g", "3", "no", "but", "however", "and", "Although", "aber", "größer"),
    *("但是", "房间很小", "ไม่ดี", "नहीं", "😍", "👩‍👩‍👧", "x" * 450, "word " * 90, "好" * 150),
    *(" ", " ", " ", ", ", ". ", ".", "...", "!", "?", "; ", "\n", "\n\n", "\r\n", "，", "。", '"'),
    *(" - ", "•", ")", "\t"),
]
prose = some.lists(some.sampled_from(PIECES), max_size=40).map("".join)


def quoted(text, cleaner=None):
    found = split_passages([text], cleaner)
    return [text[start:end] for start, end in zip(found.start, found.end, strict=True)]


@pytest.mark.parametrize(
    "marked",
    [
        "[Lovely food], [but we waited an hour.]",
        "[Tasty] [but the service was slow]",
        "[Although the food was good], [service was slow.]",
        "[The soup was cold], [and the waiter never came.]",
        "[We had fish, chips, and peas.]",
        "[The food, however, was cold.]",
        "[We had nothing but trouble.]",
        "[Dr. J. Smith paid $3.50 at 5 p.m. for no. 7.] [Never again!]",
        "[it is dull .] [the end is worse .]",
        "[It was cold.][The tea too...] [why?]",
        '[He said "never."] [We left.]',
        "[Pros: quiet]\n[Cons: small]\r\n- [no lift]",
        "[This line of a long letter was wrapped by a mail program at\nSeventy letters.]",
        "[1. Open the app]\n[2. Press pay]",
        "[Great! 😍] [Would return.]",
        "[Das Essen am 3. Mai war z.B. gut], [aber der Service war langsam.] [Es war aber voll.]",
        "[Ein Haus des frühen 20. Jahrhunderts (teuer!) wurde verkauft.]",
        "[The Ministry of Trade and\nIndustry agreed.]",
        "[C'était bon], [mais trop cher.]",
        "[Quero mais comida agora]",
        "[Еда вкусная], [но ждали час.]",
        "[房间很干净]，[但是早餐太差。][不会再来！]",
        "[料理は美味しかったが]、[店員が遅い。]",
        "[खाना अच्छा था।] [सेवा धीमी थी।]",
        "[الطعام جيد] [لكن الخدمة بطيئة]",
        "[Fish &amp; chips were fine.]&nbsp;[Tea wasn't.]",
        '<p class="a. b">[Good <b>soup</b>.]</p><p>[Bad tea]<br>[No cake]</p><!-- Not. This. -->',
        "https://example.com/a.B?c=d [is down.] www.example.com",
    ],
)
def test_passages_are_sentences_and_clauses(marked):
    expected = [part.partition("]")[0] for part in marked.split("[")[1:]]
    assert quoted(marked.replace("[", "").replace("]", "")) == expected


def test_the_passage_is_cleaned_and_its_offsets_are_not():
    text = "<p>The caf&eacute; wasnâ€™t\nopen at <b>nine</b> o'clock, when we came to it.</p>"
    found = split_passages([text.replace("\n", "  ")])
    assert found.texts.tolist() == ["The café wasn’t open at nine o'clock, when we came to it."]
    assert (found.start[0], found.end[0]) == (3, len(text) - 3)


def test_boilerplate_is_no_passage():
    words = np.random.default_rng(0).choice(["soup", "tea", "cake", "rice", "fish", "jam"], (80, 6))
    own = [" ".join(row).capitalize() + "." for row in words]
    texts = [f"{text} Copyright Acme Publishing House, all rights reserved." for text in own]
    assert quoted(texts[0], learn_rules(texts, "en")) == [own[0]]


def test_tags_are_no_passages_under_the_first_rules():
    first = TextRules(Tokenizer(["en"]), version=1)
    assert quoted('<p title="No. Way">Good soup</p>', first) == ["Good soup"]


def test_texts_without_words_keep_their_rows():
    found = split_passages(["", " \n", "?!", "😍😍", "<br>", "https://example.com", "&amp;", "ok"])
    assert found.n_rows == 8
    assert found.row.tolist() == [3, 7]
    assert split_passages([]).n_rows == 0


@seeded
@given(prose)
def test_every_letter_is_in_exactly_one_bounded_passage(text):
    parts = quoted(text)
    assert [c for part in parts for c in part if c.isalnum()] == [c for c in text if c.isalnum()]
    assert all(part == part.strip() and len(part.encode()) <= LONGEST_BYTES for part in parts)


@seeded
@given(some.lists(some.one_of(prose, some.text(some.characters())), max_size=5), some.data())
def test_taking_rows_is_splitting_them_alone(texts, data):
    found = split_passages(texts)
    assert (found.start < found.end).all()
    assert (found.end[:-1] <= found.start[1:])[np.diff(found.row) == 0].all()
    rows = data.draw(some.lists(some.integers(0, len(texts) - 1))) if texts else []
    taken, alone = found.take(np.array(rows, int)), split_passages([texts[row] for row in rows])
    for name in ("indptr", "row", "start", "end", "texts"):
        assert getattr(taken, name).tolist() == getattr(alone, name).tolist()


@pytest.mark.parametrize("unit", ["word ", "x", "好", "กิ", "but ", "a, and ", "a.", "1. ", " - "])
def test_a_long_unpunctuated_text_is_covered_whole(unit):
    text = "start " + unit * 20_000 + " end"
    parts = quoted(text)
    assert sum(map(str.isalnum, "".join(parts))) == sum(map(str.isalnum, text))
    assert max(len(part.encode()) for part in parts) <= LONGEST_BYTES
    assert not any(part.startswith("ิ") for part in parts)


def test_rules_of_a_later_release_are_refused():
    with pytest.raises(ModelFileError, match="Upgrade"):
        split_passages(["a"], rules=PASSAGE_RULES + 1)
