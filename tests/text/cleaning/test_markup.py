"""What programs wrote into a text, or did to it, is undone."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supertopics.text import placeholder_rows
from supertopics.text.cleaning.characters import mend_in_place
from supertopics.text.cleaning.personal import COVER
from tests.text.corpora import learn_rules, prose

RULES = learn_rules([f"{text}\nRegards, Ann" for text in prose(30)], "en")


def read(text):
    return " ".join(RULES.clean(text).split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @quill_88: late @acme.bsky.social again @115712", "late again"),
        ("write to ann@example.com, 3 @ 5 each", "write to •••@•••••••••••, 3 @ 5 each"),
        ("01/Feb/21 9:15 AM;5a1b2c;[~accountid:7c7c] It broke", "It broke"),
        ("h2. Steps\n{code:java}run{code} {color:#ff5630}red{color}", "Steps run red"),
        ("see !shot 1.png|width=640! and ![](a.png) [^log.txt]", "see and"),
        ("Wow! The logo.png is gone! Why", "Wow! The logo.png is gone! Why"),
        ("[b]bold[/b] [the bill](https://example.org/x) [cid:image001.png@01D]", "bold [the bill]"),
        ("<@U024BE7LH> ask <PERSON> today", "ask today"),
        ("one_x000D_\ntwo_x000D_three", "one two three"),
        (
            "Fwd: RE: help\n-----Original Message-----\nFrom: Ann\nSent: Monday\nSubject: tea\nhot",
            "help tea hot",
        ),
        ("yes\nOn Mon, 3 May 2021, Ann <a@b.org> wrote:\n> why", "yes"),
        ("Date: the worst I have had\nTo be fair", "Date: the worst I have had To be fair"),
    ],
)
def test_markup_is_set_aside(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "damaged",
    [
        "don’t café".encode().decode("cp1252"),
        "don’t café".encode().decode("latin-1"),
        "don’t café".encode().decode("mac-roman"),
        "don’t café".encode().decode("cp1252").encode().decode("cp1252"),
        "don’t café".encode("cp1252").decode("latin-1"),
        r"don\u2019t caf\u00e9",
        r"don\xe2\x80\x99t caf\xc3\xa9",
        "don<U+2019>t caf<U+00E9>",
        "don=E2=80=99t ca=\nf=C3=A9",
        "don&acirc;&#128;&#153;t caf&Atilde;&copy;",
        "don\ufffdt café",
        "don?t café",
        "donâ??t café",
        "donâ€t café",
    ],
)
def test_damaged_text_reads_as_the_clean_text(damaged):
    assert read(damaged).replace("’", "'") == "don't café"


def test_misread_cyrillic_is_mended():
    assert read("Всё хорошо".encode().decode("cp1251")) == "Всё хорошо"


@pytest.mark.parametrize("text", ["ação à São João", "„Größe“ – Ärger", "Всё «Рим»", "a=E1 x=20"])
def test_sound_text_is_left_alone(text):
    assert read(text) == text


def test_a_line_break_of_a_workbook_parts_no_paragraphs():
    assert "\n\n" not in RULES.clean("one_x000D_\ntwo")


def test_placeholders_are_told_from_answers():
    absent = ["[No abstract available]", "N/A", "[deleted]", "Abstract not available.", "(none)"]
    answers = ["None", "No comment", "[A title in translation]", "No abstract thinking", ""]
    found = placeholder_rows([*absent, *["[Kein Text]"] * 3, *answers])
    assert found.tolist() == [True] * 8 + [False] * 5
    assert not any(map(RULES.clean, absent))


PIECES = ["<b>", "<p>", "@ab", "\\n", "\\ud83d", "_x000D_", "\n", " ", "Regards, Bo", "[", "]", "."]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_masking_only_overwrites_the_mended_text(text):
    masked = RULES.mask(text)
    pairs = zip(text, mend_in_place(text), masked, strict=True)
    assert all(new in (mended, COVER) or new.isspace() for _, mended, new in pairs)
    RULES.mend(masked)


@pytest.mark.parametrize(
    "unit",
    [
        "!a",
        "{code:",
        "[~",
        "](/",
        "@",
        "-",
        "From: a\n",
        "Regards, ",
        "\\u00",
        "Ã",
        "On 1",
        *("Ã© ", "•", "www.", "\n", "> a\n\nb\n", "(Original) a ", "a\n\n", "On 1 a wrote: "),
        *("From: a Sent: ", "Ab ", "a"),
    ],
)
def test_no_cell_takes_quadratic_time(unit):
    cell = f"{unit * (60_000 // len(unit))} wrote: x.png"
    start = time.process_time()
    learn_rules([cell], "en")
    RULES.clean(cell)
    assert time.process_time() - start < 3
