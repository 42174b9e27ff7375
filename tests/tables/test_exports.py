"""What survey tools, helpdesks and databases write around and into their tables."""

import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supertopics.core import terminal
from supertopics.core.errors import InputError
from supertopics.tables import (
    corpus_from_values,
    read_corpus,
    read_corpus_batches,
)
from tests.tables.values import target_from_values

TEXTS = [f"The parcel came {days} days late" for days in range(6)]
LABELS = ["bad", "good"] * 3
HEADER = "CaseId,Q1,Q2\n"
BODY = "".join(f"{n},{TEXTS[n]},{LABELS[n]}\n" for n in range(6))


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "Case ID,What happened?,How was it?\n" + BODY,
        HEADER + "------,--,--\n" + BODY,
        HEADER + BODY + "\n(6 rows affected)\n\nCompletion time: 10:00\n",
        HEADER + BODY + "\n\nCases by type\nConfidential\nAcme Ltd\n",
        HEADER + BODY + "Total,,\n,,\nApplied filters: none,,\n",
    ],
)
def test_second_headers_and_footers_are_set_aside(saved, content):
    corpus = read_corpus(saved(content), text="Q1", target="Q2")
    assert (corpus.texts, corpus.target.values.tolist()) == (TEXTS, LABELS)
    assert "Set aside" in str(corpus.notes[0])


def test_rows_that_only_look_like_a_header_or_footer_stay(saved):
    content = HEADER + "new,Where is it?,\n" + BODY + "Total,,\n" + BODY + "\n7\n"
    assert len(read_corpus(saved(content), text="Q1").texts) == 15


def test_ids_that_were_guarded_from_a_spreadsheet(saved):
    path = saved('id,text\n="007",Cold soup\n="008",Warm bread\n')
    assert read_corpus(path, text="text", id="id").ids == ["007", "008"]


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["B2"], workbook.active["C2"] = "label", "text"
    for text, label in zip(TEXTS, ["bad", None, None, "good", None, None], strict=True):
        workbook.active.append([None, label, text])
    workbook.active.merge_cells("B3:B5")
    workbook.active.merge_cells("B6:B7")
    workbook.save(tmp_path / "data.xlsx")
    target = read_corpus(tmp_path / "data.xlsx", text="text", target="label").target
    assert target.values.tolist() == ["bad"] * 3 + ["good"] * 2 + [None]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["0 - Not likely", "5", "Very likely (10)"], [0, 5, 10]),
        (["1 star", "2 stars", "4.5 out of 5 stars", "3/5"], [1, 2, 4.5, 3]),
        (["0:30:00", "26:15:00", "1 day, 2:00:00"], [0.5, 26.25, 26]),
        (["1 - Billing", "2 - Login", "3 - Other"], ["1 - Billing", "2 - Login", "3 - Other"]),
        (["10-K", "10-QSB", "425"], ["10-K", "10-QSB", "425"]),
        (["a", "b", "\\N"], ["a", "b", None]),
        (["[a, b]", "[b]", "[]"], [["a", "b"], ["b"], []]),
        (['{a,"b, c"}', "{}", ""], [["a", "b, c"], [], None]),
        (["[a, b]", "[c]", "d"], ["[a, b]", "[c]", "d"]),
        ([[{"id": 1, "name": "bug"}], []], [["bug"], []]),
    ],
)
def test_targets_as_tools_spell_them(written, meant):
    assert target_from_values(written, name="score")[0].values.tolist() == meant


@pytest.mark.parametrize(
    ("values", "note"), [([1, 2, 5, -99], "no answer"), (["a,b,", "a,", "b,"], "--label-separator")]
)
def test_a_likely_misreading_is_pointed_out(values, note):
    assert note in target_from_values(values, name="score")[1][-1]


def test_columns_of_ticks_are_not_taken_for_two_labels(saved):
    def read(yes, no):
        content = f"text,a,b\nCold soup,{yes},{no}\nWarm bread,{no},{yes}\n"
        return read_corpus(saved(content), text="text", target=["a", "b"]).target.values.tolist()

    assert read("Selected", "Not selected") == read("WAHR", "FALSCH") == [["a"], ["b"]]
    with pytest.raises(InputError, match="as 1 and 0"):
        read("kyllä", "ei")


def test_groups_merged_by_case_are_noted():
    assert "only in case" in str(corpus_from_values(["x", "y"], group=["aB3", "Ab3"]).notes[0])


def test_an_empty_parquet_part_is_passed_over_in_batches(tmp_path):
    for part, texts in enumerate([[], ["first", "second"], [], ["third"]]):
        pd.DataFrame({"text": texts}, dtype="string").to_parquet(tmp_path / f"part-{part}.parquet")
    batches = read_corpus_batches(tmp_path, text=["text"])
    assert [text for batch in batches for text in batch.texts] == ["first", "second", "third"]


SPREAD = (
    "Id,Why?,Which team?,,,Rate us,\n"
    ",Open-Ended Response,Billing,Login,Other (please specify),Speed,Price\n"
    "1,Cold soup,Billing,,,Good,Bad\n2,Warm bread,{},Login,,Bad,Bad\n"
    "3,Late again,,,Sales,Good,Good\n4,No reply,Billing,,Legal,Bad,Good\n"
)


def test_an_answer_spread_over_columns(saved):
    def target(content, name):
        return read_corpus(saved(content), text="Why?", target=name).target.values.tolist()

    assert target(SPREAD.format(""), "Which team?") == ["Billing", "Login", None, "Billing"]
    assert target(SPREAD.format("Billing"), "Which team?")[:2] == [
        ["Billing"],
        ["Billing", "Login"],
    ]
    assert target(SPREAD.format(""), "Rate us - Price") == ["Bad", "Bad", "Good", "Good"]
    with pytest.raises(InputError, match="positions 6, 7"):
        target(SPREAD.format(""), "Rate us")


@pytest.mark.parametrize("kinds", [("Open-Ended Response", "Response"), ("", "Antwort")])
@pytest.mark.parametrize("text", ["Why?", 4, "How likely are you to return? - Why?"])
def test_a_caption_finds_its_column_and_the_question_keeps_its_name(saved, kinds, text):
    head = ",Which shop?,How likely are you to return?,\n,{},{},Why?\n".format(*kinds)
    body = "".join(f",North,{n + 0.5},{TEXTS[n]}\n" for n in range(6))
    corpus = read_corpus(saved(head + body), text=text, target=3, segments="Which shop?")
    assert corpus.texts == TEXTS
    assert corpus.target.name.startswith("How likely are you to return?")
    if kinds[1] == "Response":
        by_start = read_corpus(saved(head + body), text=text, target="How likely")
        assert by_start.target.name == "How likely are you to return?"


ASKED = "Thinking about your last three visits to the centre, what did you "
LONG = f'"{ASKED}like most","{ASKED}dislike most? Say:\n- when\n- where",Review ID\n' + "".join(
    f"Nothing at all,{TEXTS[n]},{LABELS[n]}\n" for n in range(6)
)


@pytest.mark.parametrize("end", ["dislike most?", "DIS", "disl…", "dislike most? Say: - when"])
def test_a_unique_start_of_a_header_is_enough(saved, end):
    assert read_corpus(saved(LONG), text=ASKED + end).texts == TEXTS


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("Thinking", r"positions 1, 2 \(1: '.*…like most', 2: '.*…dislike most"),
        (ASKED + "dislike lest?", r"lest\?' for --text. Did you mean '.*most.*', at position 2"),
        ("review", r"Did you mean 'Review ID', at position 3\? .*1: '.*…like most', 2: '.*…dis"),
    ],
)
def test_errors_give_positions_and_tell_long_names_apart(saved, key, message):
    with pytest.raises(InputError, match=message):
        read_corpus(saved(LONG), text=key)


@settings(derandomize=True, database=None)
@given(st.lists(st.lists(st.sampled_from(["a" * 30, " ", "b"])).map("".join), unique=True))
def test_no_two_names_are_cut_alike(names):
    assert len(set(terminal.shown_apart(names))) == len(names)


def test_jiras_repeated_columns(saved):
    path = saved(
        "Labels,Labels,Comment,Comment,Hours,Hours\n"
        "ui,bug,01/Feb/21 9:15 AM;5a1b2c;It fails; see log,02/Feb/21 4:00 PM;77:ab-1;Mended,1,2\n"
        "bug,,2021-02-03 10:00;jsmith;Slow,,3,4\n"
    )
    corpus = read_corpus(path, text="Comment", target="Labels")
    assert corpus.texts == ["It fails; see log\n\nMended", "Slow"]
    assert (corpus.text_columns, corpus.target.values.tolist()) == (
        ["Comment"],
        [["bug", "ui"], ["bug"]],
    )
    with pytest.raises(InputError, match="positions 5, 6"):
        read_corpus(path, text="Comment", target="Hours")


def test_merged_cells_of_an_opendocument_sheet(tmp_path):
    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    labels = [
        cell("label"),
        cell("bad", 'table:number-rows-spanned="2"'),
        "<table:covered-table-cell/>",
        cell("good"),
    ]
    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = "".join(
        f"<table:table-row>{gap}{label}{cell(text)}</table:table-row>"
        for label, text in zip(labels, ["text", *TEXTS], strict=False)
    )
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"'
        for n in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="S">'
            f'<table:table-row table:number-rows-repeated="3">{gap}</table:table-row>{rows}'
            "</table:table></office:document-content>",
        )
    target = read_corpus(tmp_path / "a.ods", text="text", target="label").target
    assert target.values.tolist() == ["bad", "bad", "good"]


@pytest.mark.parametrize(("value", "form"), [(-1e12, "yyyy-mm-dd"), (1e15, "[h]:mm:ss")])
def test_a_number_beyond_any_date_is_named_by_row(tmp_path, value, form):
    workbook = openpyxl.Workbook()
    for row in (["text", "day"], ["Cold soup", 1], ["Warm bread", value]):
        workbook.active.append(row)
    workbook.active["B3"].number_format = form
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"a\.xlsx: row 3 .* out of its range"):
        read_corpus(tmp_path / "a.xlsx", text="text")
