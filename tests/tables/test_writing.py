import io
import time

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supertopics.core.errors import InputError
from supertopics.tables import (
    check_writable,
    printable,
    read_corpus,
    read_table,
    write_table,
    write_table_batches,
)

ENDINGS = [".csv", ".tsv", ".csv.gz", ".jsonl", ".json", ".parquet", ".xlsx"]
FRAME = pd.DataFrame(
    {
        "id": ["007", "-1", "+2.5", "x"],
        "=text": ["=1+1", "'=kept", 'a, "b"\nc é', "<r>&</r>"],
        "labels": [["a", "b|c"], ["-x", "a"], [], None],
        "share": [0.123456789, np.nan, 1e-300, 123456789.125],
    }
)


@pytest.mark.parametrize("ending", ENDINGS)
def test_round_trip_whole_and_in_batches(tmp_path, ending):
    whole, pieces = tmp_path / f"a{ending}", tmp_path / f"b{ending}"
    write_table(FRAME, whole)
    write_table_batches((FRAME[:1], FRAME[1:]), pieces)
    for path in (whole, pieces):
        corpus = read_corpus(path, text=["=text"], target=["labels"], id="id", controls=["share"])
        assert corpus.texts == FRAME["=text"].tolist()
        assert corpus.ids == FRAME["id"].tolist()
        assert corpus.target.values.tolist() == FRAME["labels"].tolist()
        np.testing.assert_allclose(corpus.controls["share"], FRAME["share"], rtol=1e-7)
    assert sorted(tmp_path.iterdir()) == [whole, pieces]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_rerun_gives_the_same_bytes(tmp_path, monkeypatch, ending):
    write_table(FRAME, tmp_path / f"a{ending}")
    tomorrow = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    write_table(FRAME, tmp_path / f"b{ending}")
    assert (tmp_path / f"a{ending}").read_bytes() == (tmp_path / f"b{ending}").read_bytes()


def test_formulas_stay_text(tmp_path):
    write_table(FRAME, tmp_path / "a.csv")
    seen = pd.read_csv(tmp_path / "a.csv", dtype=str)
    assert list(seen) == ["id", "'=text", "labels", "share"]
    assert seen.iloc[1].tolist()[:3] == ["-1", "''=kept", "'-x|a"]
    assert seen.iloc[0, 1] == "'=1+1"
    write_table(FRAME, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {cell.data_type for cell in sheet["B"]} == {"s"}


@pytest.mark.parametrize("ending", ENDINGS)
def test_long_integers_keep_every_digit(tmp_path, ending):
    write_table(pd.DataFrame({"id": [2**62 + 1, 7], "text": ["a", "b"]}), tmp_path / f"a{ending}")
    assert read_corpus(tmp_path / f"a{ending}", text="text", id="id").ids == [str(2**62 + 1), "7"]


def test_probabilities_still_sum_to_one(capsysbinary):
    write_table(pd.DataFrame(np.random.default_rng(0).dirichlet([0.1] * 60, 200)), "-")
    seen = pd.read_csv(io.BytesIO(capsysbinary.readouterr().out))
    np.testing.assert_allclose(seen.sum(axis=1), np.ones(200), atol=1e-7)


def test_only_the_cells_that_need_quotes_get_them(capsysbinary):
    write_table(pd.DataFrame({"label": ["ship", "a, b", None], "n": [0.5, 2, None]}), "-")
    assert capsysbinary.readouterr().out == b'label,n\nship,0.5\n"a, b",2\n,\n'


@pytest.mark.parametrize("ending", [".csv", ".tsv"])
def test_excel_can_tell_that_a_file_is_utf_8(tmp_path, ending):
    write_table(pd.DataFrame({"name": ["Café"]}), tmp_path / f"a{ending}")
    assert (tmp_path / f"a{ending}").read_bytes() == "name\nCafé\n".encode("utf-8-sig")


def test_a_lone_empty_cell_keeps_its_row(tmp_path):
    write_table(pd.DataFrame({"text": ["a", None, "b"]}), tmp_path / "a.csv")
    assert read_corpus(tmp_path / "a.csv").texts == ["a", "", "b"]


CELLS = st.text("ab1 ,;|\t\n\"'=+-@\\é", min_size=1).filter(str.strip)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(CELLS, min_size=1, max_size=6), st.sampled_from([".csv", ".tsv"]))
def test_any_text_survives_a_flat_file(tmp_path_factory, names, ending):
    path = tmp_path_factory.getbasetemp() / f"topics{ending}"
    write_table(pd.DataFrame({"topic": range(len(names)), "name": names}), path)
    assert read_table(path).frame["name"].tolist() == names


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.doc", r"Use \.csv"), ("folder.csv", "is a folder"), ("file/a.csv", "not a folder")],
)
def test_impossible_outputs_are_refused_early(tmp_path, name, message):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        check_writable(tmp_path / name)


def test_a_cell_too_long_for_a_sheet_is_not_cut(tmp_path):
    with pytest.raises(InputError, match="32,767 characters"):
        write_table(pd.DataFrame({"text": ["x" * 40_000]}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_printable_disarms_controls_and_keeps_scripts():
    assert printable("\x1b[2Ja\rb\u202ec\x9b") == r"\x1b[2Ja\rb\u202ec\x9b"
    assert printable("می\u200cخواهم\t👩\u200d🔬\n") == "می\u200cخواهم\t👩\u200d🔬\n"
