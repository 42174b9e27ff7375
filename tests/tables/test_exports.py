"""What survey tools, helpdesks and databases write around and into their tables."""

import openpyxl
import pandas as pd
import pytest

from supertopics.core.errors import InputError
from supertopics.tables import (
    corpus_from_values,
    read_corpus,
    read_corpus_batches,
    target_from_values,
)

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
    assert "Set aside" in corpus.notes[0]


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
    assert "only in case" in corpus_from_values(["x", "y"], group=["aB3", "Ab3"]).notes[0]


def test_an_empty_parquet_part_is_passed_over_in_batches(tmp_path):
    for part, texts in enumerate([[], ["first", "second"], [], ["third"]]):
        pd.DataFrame({"text": texts}, dtype="string").to_parquet(tmp_path / f"part-{part}.parquet")
    batches = read_corpus_batches(tmp_path, text=["text"])
    assert [text for batch in batches for text in batch.texts] == ["first", "second", "third"]
