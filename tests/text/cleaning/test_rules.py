"""Damage and covered details change nothing else in how a text is read."""

import json
from dataclasses import replace

import ftfy.bad_codecs  # noqa: F401  (registers Windows' own reading of its unassigned bytes)
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from supertopics.text.cleaning.personal import mask_personal
from supertopics.text.passages import split_passages
from tests.text.corpora import learn_rules, prose

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
RULES = learn_rules([f"{text} © 2020 Northgate." for text in prose(30)], "en")
SENTENCES = [
    "J’avais réservé une table, mais elle était déjà prise.",
    "They don’t answer – and the café isn’t open…",
    "Schöne Grüße für 5 € 😍",
    "Еда вкусная, но ждали час.",
    "房间很干净，但是早餐太差。不会再来！",
    "Voilà la façade à refaire.",
]


def misread(*encodings):
    def damage(text):
        for encoding in encodings:
            text = text.encode().decode(encoding)
        return text

    return damage


DAMAGES = {
    "Windows": misread("sloppy-windows-1252"),
    "Latin-1": misread("latin-1"),
    "twice": misread("sloppy-windows-1252", "sloppy-windows-1252"),
    "Mac": misread("mac-roman"),
    "DOS": misread("cp437"),
    "JSON": lambda text: json.dumps(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_corpus_gives_the_same_passages_at_exact_offsets(damage):
    texts = [
        f"{SENTENCES[i % 6]} {own} {SENTENCES[i // 6 % 6]} {SENTENCES[0]} {own} © 2020 Société."
        for i, own in enumerate(prose(72, sentences=1))
    ]
    damaged = list(map(damage, texts))
    rules, learnt = learn_rules(texts, "fr"), learn_rules(damaged, "fr")
    assert learnt.boilerplate == rules.boilerplate
    assert list(map(learnt.clean, damaged)) == list(map(rules.clean, texts))
    clean, found = split_passages(texts, rules), split_passages(damaged, learnt)
    assert found.texts.tolist() == clean.texts.tolist()
    for n, row in enumerate(found.row):
        written = texts[row][clean.start[n] : clean.end[n]]
        assert damaged[row][found.start[n] : found.end[n]] == damage(written)


PIECES = [
    *("Ã©", "Ã", " ", "\xa0", "â€™", "â€?", "Ãƒ", "é", "\x92", "t", "n", "?", "\ufffd", "Ð²", "À€"),
    *("\\ud83d", "\\ude0d", "\\xc3", "\\xa9", "=C3=A9", "=\n", "<U+00E9>", "&Atilde;&copy;"),
]


@seeded
@given(some.lists(some.sampled_from(PIECES), max_size=10).map("".join))
def test_mending_keeps_the_length(text):
    assert len(RULES.mask(text)) == len(text)


def test_a_text_that_is_damaged_in_part_keeps_its_offsets():
    text = "Très bon, déjà vu. Le café était trÃ¨s chaud. DÃ©jÃ\xa0 parti."
    found = split_passages([text])
    assert found.texts.tolist()[1:] == ["Le café était très chaud.", "Déjà parti."]
    assert (found.start[2], found.end[2]) == (text.index("DÃ"), len(text))


@pytest.mark.parametrize("rules", [RULES, replace(RULES, boilerplate=None)], ids=["", "kept"])
def test_a_covered_detail_is_quoted_and_is_no_word_or_break(rules):
    text = "ann@example.org is mine. Ring me on 020 7946 0958 after six, or on 07700 900123"
    covered, found = mask_personal(text), split_passages([text], rules)
    assert found.texts.tolist() == [covered[:24], covered[25:]]
    assert (found.start.tolist(), found.end.tolist()) == ([0, 25], [24, len(text)])
    words = [word for *_, word in rules.tokenizer.words(rules.clean(text)) if word]
    assert " ".join(words) == "is mine ring me on after six or on"


DETAILS = ["a@example.org", "020 7946 0958", "josÃ©@example.org", "https://example.org/", "• "]


@seeded
@given(some.lists(some.sampled_from([*DETAILS, "From: ", "\n", " ", "tea", ". "])).map("".join))
def test_covering_a_text_beforehand_changes_nothing(text):
    assert RULES.mask(mask_personal(text)) == RULES.mask(text)


def test_the_second_version_reads_as_it_did():
    second = replace(RULES, version=2)
    text = "Ask a@example.org •• now\n> quoted"
    assert second.clean(text) == text
    assert split_passages([text], second).texts.tolist() == ["Ask a@example.org", "now", "quoted"]
    assert second.clean("© 2021 Larkfield.") == ""
