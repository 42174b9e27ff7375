import bz2
import datetime as dt
import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from supertopics.core.errors import InputError
from supertopics.tables import (
    ReadOptions,
    corpus_from_values,
    limits,
    parquet_parts,
    read_corpus,
    read_corpus_batches,
)

RECORDS = [
    {"id": "007", "text": "Cold, late\nand dear", "code": 10, "size": 0.1, "day": "2024-01-31"},
    {"id": "008", "text": None, "code": 2, "size": None, "day": "2024-02-01"},
    {"id": "009", "text": "Très bon", "code": None, "size": 2.5, "day": "2024-02-02"},
    {"id": "010", "text": "Fine", "code": 7, "size": 3.0, "day": "2024-02-03"},
]
FRAME = pd.DataFrame(RECORDS)
TEXTS = [record["text"] or "" for record in RECORDS]
CSV = FRAME.to_csv(index=False).encode()
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


SHEET = [["Survey"], [], list(FRAME)] + [
    [*list(record.values())[:-1], dt.date.fromisoformat(record["day"])] for record in RECORDS
]
FILES = {
    "a.csv": CSV,
    "a.CSV.gz": gzip.compress(CSV),
    "a.csv.bz2": bz2.compress(CSV),
    "csv_misnamed.xlsx": CSV,
    "a.zip": zipped({"d/a.csv": CSV, "__MACOSX/d/._a.csv": b"\0", "README": "", "notes.txt": ""}),
    "a.xlsx": workbook(About=[["A survey"]], Data=SHEET),
    "a.jsonl": LINES,
    "lines_without_ending": LINES,
    "a.json": json.dumps(RECORDS, indent=1).encode(),
    "wrapped.json": json.dumps({"meta": {"n": 4}, "result": {"data": RECORDS}}).encode(),
    "nested.json": json.dumps([{"review": record} for record in RECORDS]).encode(),
    "columns.json": FRAME.to_json().encode(),
    "split.json": FRAME.to_json(orient="split").encode(),
    "lists.json": json.dumps(FRAME.to_dict("list")).encode(),
    "a.parquet": FRAME.astype({"size": "float32", "day": "datetime64[ns]"}).to_parquet(),
    "indexed.parquet": FRAME.set_index("id").to_parquet(),
}


def assert_is_the_sample(source):
    corpus = read_corpus(
        source, text=["text"], target=["code"], id="id", time="day", controls=["size"], task="class"
    )
    assert corpus.texts == TEXTS
    assert corpus.ids == ["007", "008", "009", "010"]
    assert repr(corpus.target.values.tolist()) == "[10, 2, None, 7]"
    np.testing.assert_array_equal(corpus.controls.iloc[:, 0], [0.1, np.nan, 2.5, 3])
    np.testing.assert_array_equal(corpus.times, np.array(FRAME["day"], dtype="datetime64[D]"))
    return corpus


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_corpus(saved, name):
    assert assert_is_the_sample(saved(FILES[name], name)).source == name


@pytest.mark.parametrize(
    "source",
    [RECORDS, FRAME.set_axis([5, 5, 1, 0]), FRAME.set_index("id"), FRAME.convert_dtypes()],
)
def test_objects_in_memory(source):
    assert_is_the_sample(source)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(LINES))))
    assert assert_is_the_sample("-").source == "standard input"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.xlsx"])
def test_batches_add_up_to_the_whole(saved, name):
    path = saved(FILES[name], name)
    batches = list(read_corpus_batches(path, text=["text"], id="x", id_optional=True, batch_rows=2))
    assert [batch.texts for batch in batches] == [TEXTS[:2], TEXTS[2:]]
    assert batches[-1].notes == read_corpus(path, text=["text"], id="x", id_optional=True).notes
    assert "no id column 'x'" in str(batches[-1].notes[-1])


def test_bare_texts_need_no_column():
    for source in (["a", None, "b"], pd.Series(["a", np.nan, "b"], index=[3, 2, 1])):
        assert read_corpus(source).texts == ["a", "", "b"]


def test_several_text_columns_are_joined():
    records = [{"title": "A", "body": "b"}, {"title": " ", "body": "c"}]
    assert read_corpus(records, text=["title", "body"]).texts == ["A\n\nb", "c"]


def test_big_integer_ids_keep_every_digit(saved):
    ids = pd.array([2**62 + 1, None], dtype="Int64")
    frame = pd.DataFrame({"id": ids, "text": ["a", "b"]})
    for content in (
        frame.to_parquet(),
        frame.to_csv(index=False),
        json.dumps(frame.to_dict("records")),
    ):
        assert read_corpus(saved(content, "data"), text=["text"], id="id").ids == [str(ids[0]), ""]


PAGES = [
    {"page": 1, "message": "ok", "result": {"data": []}},
    {"page": 2, "id": "p2", "tags": [{"name": "x"}] * 5, "result": {"data": RECORDS[:3]}},
    {"page": 3, "id": "p3", "result": {"data": RECORDS[3:]}},
    {"error": "slow down"},
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(PAGES, indent=1),
        json.dumps({"pages": PAGES}),
        "\n".join(map(json.dumps, PAGES)),
        "".join(json.dumps(page, indent=1) for page in PAGES),
    ],
)
def test_the_pages_of_an_api(saved, content):
    path = saved(content, "a.json")
    assert "Found no 'result.data' in" in str(assert_is_the_sample(path).notes[1])
    assert read_corpus(path, text="text", group="page").groups.tolist() == ["2", "2", "2", "3"]


def test_records_with_replies_are_not_pages():
    tickets = [{"text": text, "replies": [{"id": 1, "text": "Sorry"}] * 2} for text in "ab"]
    assert read_corpus(tickets, text="text").texts == ["a", "b"]
    assert read_corpus(tickets, text=1).texts == ["a", "b"]


def test_half_an_emoji_is_replaced(saved):
    path = saved(json.dumps(["cut \ud83d", "whole 🙂 \\ud83d"]), "a.json")
    assert read_corpus(path).texts == ["cut \ufffd", "whole 🙂 \\ud83d"]


def test_sheets(saved):
    path = saved(workbook(Old=[["text"], ["old"]], New=[["text"], ["a"], ["b"]]), "a.xlsx")
    assert "--sheet" in str(read_corpus(path).notes[0])
    assert read_corpus(path, options=ReadOptions(sheet="old")).texts == ["old"]
    with pytest.raises(InputError, match="'Old', 'New'"):
        read_corpus(path, options=ReadOptions(sheet="Newer"))


def test_a_far_off_cell_is_refused_but_far_off_formatting_is_not(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active["A1"], book.active["A2"] = "text", "fine"
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert read_corpus(path).texts == ["fine"]
    book.active["XFD1048576"] = "stray"
    book.save(path)
    with pytest.raises(InputError, match="stray cells"):
        read_corpus(path)


def test_a_folder_of_parquet_parts(saved, tmp_path):
    for name in ("label=b/part-10", "label=b/part-2", "label=a%2F/part-1", "_tmp/part-0"):
        saved(pd.DataFrame({"text": [name]}).to_parquet(), f"{name}.parquet")
    saved("", "_SUCCESS")
    assert [part.stem for part in parquet_parts(tmp_path)] == ["part-1", "part-2", "part-10"]
    corpus = read_corpus(tmp_path, text=["text"], target=["label"])
    assert corpus.target.values.tolist() == ["a/", "b", "b"]


DOCUMENTS = {
    "news/README.TXT": b"About",
    "news/.DS_Store": b"\0",
    "news/sport/10.txt": "The café asks £5 – a fair price".encode("cp1252"),
    "news/sport/2.txt": "Goal!\r\n".encode("utf-16"),
    "news/sport/logo.png": b"\x89PNG",
    "news/tech/1001": b"",
}


def test_a_folder_and_its_zip_agree(saved, tmp_path):
    for name, content in DOCUMENTS.items():
        saved(content, name)
    archive = saved(zipped(DOCUMENTS | {"__MACOSX/news/tech/._1001": b"\0"}), "news.zip")
    for source in (tmp_path / "news", archive):
        corpus = read_corpus(source, default_target=True)
        assert corpus.texts == ["Goal!\n", "The café asks £5 – a fair price", ""]
        assert corpus.ids == ["sport/2.txt", "sport/10.txt", "tech/1001"]
        assert corpus.target.values.tolist() == ["sport", "sport", "tech"]
        assert "'README.TXT', 'logo.png'" in str(corpus.notes[0])
        assert read_corpus(source).target is None


def test_train_and_test_folders_are_not_labels(saved):
    files = {f"{split}/{label}/1.txt": "x" for split in ("test", "train") for label in "ab"}
    corpus = read_corpus(saved(zipped(files), "a.zip"), default_target=True)
    assert corpus.target.values.tolist() == ["a", "b", "a", "b"]


def test_a_column_that_names_files(saved):
    files = {"t.csv": "file,label\nd/1.txt,a\nd\\2.txt,b\n", "d/1.txt": "One", "d/2.txt": "Two"}
    table, _, second = (saved(content, name) for name, content in files.items())
    for source in (table, saved(zipped(files), "a.zip")):
        assert read_corpus(source, text=["file"], target=["label"]).texts == ["One", "Two"]
    literal = read_corpus(table, text=["file"], options=ReadOptions(text_files=False))
    assert literal.texts[0] == "d/1.txt"
    second.unlink()
    with pytest.raises(InputError, match=r"2.txt' \(line 3\) is not there"):
        read_corpus(table, text=["file"])


def test_files_outside_the_tables_folder_are_read_only_on_request(saved):
    saved("Private", "notes.txt")
    table = saved("file\n../notes.txt\n", "sub/t.csv")
    with pytest.raises(InputError, match="--text-files"):
        read_corpus(table)
    assert read_corpus(table, options=ReadOptions(text_files=True)).texts == ["Private"]


BAD_FILES = {
    "empty.csv": (b"", "is empty"),
    "header.csv": (b"text,label\n", "no rows"),
    "cut.csv.gz": (gzip.compress(CSV)[:-12], "damaged or cut short"),
    "cut.xlsx": (FILES["a.xlsx"][:-50], "damaged or cut short"),
    "cut.parquet": (FILES["a.parquet"][:-50], "damaged"),
    "cut.jsonl": (LINES[:-9], "line 4 is not valid JSON"),
    "deep.json": (b"[" * 100_000, "nested deeper"),
    "deep.jsonl": (b'{"text":' + b"[" * 200 + b"]" * 200 + b"}", "nested deeper"),
    "paper.csv": (b"%PDF-1.7", "is a PDF"),
    "noise.csv": (bytes(range(256)) * 9, "is not text"),
    "two.zip": (zipped({"a.csv": CSV, "b.csv": CSV}), "several tables"),
    "typo.csv": (b"texts,n\na,1\n", "Did you mean 'texts'"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_are_explained(saved, name):
    content, message = BAD_FILES[name]
    with pytest.raises(InputError, match=message):
        read_corpus(saved(content, name), text=["text"])


def test_bad_calls_are_explained(saved):
    path = saved(CSV)
    with pytest.raises(InputError, match=r"Did you mean 'data\.csv'"):
        read_corpus(path.with_name("date.csv"))
    with pytest.raises(InputError, match=r"probably --text 'text'.*1: 'id', 2: 'text'"):
        read_corpus(path)
    with pytest.raises(InputError, match="both --target and --text"):
        read_corpus(path, text=["text"], target=[2])


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a.csv": data})])
def test_an_archive_that_unpacks_too_far_is_refused(saved, monkeypatch, pack):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read_corpus(saved(pack(b"a" * 2**21), "packed"))


def test_values_are_matched_by_position():
    corpus = corpus_from_values(
        pd.Series(["a", None, "c"], index=[2, 1, 0]),
        target=pd.Series(["x", "y", None], name="kind"),
        id=np.array([12.0, 13.0, np.nan]),
        group=["Acme", "ACME ", None],
        time=[2001, 2002, 2003],
        controls=pd.DataFrame(
            {"zip": ["01", "02", None], "n": ["1", "NA", "2,5"]}, index=[7, 8, 9]
        ),
    )
    assert (corpus.texts, corpus.ids) == (["a", "", "c"], ["12", "13", ""])
    assert (corpus.target.name, corpus.target.values.tolist()) == ("kind", ["x", "y", None])
    assert corpus.groups.tolist() == ["Acme", "Acme", "(blank)"]
    assert corpus.times.tolist() == [2001, 2002, 2003]
    assert corpus.controls["zip"].tolist() == ["01", "02", None]
    np.testing.assert_array_equal(corpus.controls["n"], [1, np.nan, 2.5])
    with pytest.raises(InputError, match="2 texts, but group has 1 value"):
        corpus_from_values(["a", "b"], group=["g"])
