"""Other libraries' data frames, Parquet as engines write it, and tables with a log."""

import uuid
from decimal import Decimal

import deltalake
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from supertopics.core.errors import InputError
from supertopics.tables import corpus_from_values, parquet_parts, read_corpus, read_corpus_batches
from supertopics.tables.pieces import cut_into_pieces

TEXTS = ["Cold soup", "Warm bread", "Late again"]
ROWS = pa.table(
    {
        "id": [2**62 + 1, None, 3],
        "review": [{"text": text} for text in TEXTS],
        "tags": [["a", "b"], ["a"], None],
        "kind": ["x", "y", "x"],
    }
)


@pytest.mark.parametrize(
    "frame", [ROWS, ROWS.to_batches()[0], pl.DataFrame(ROWS), pl.DataFrame(ROWS).lazy()]
)
def test_arrow_and_polars_frames(frame):
    corpus = read_corpus(frame, text="text", target="tags", id="id")
    assert (corpus.texts, corpus.ids) == (TEXTS, [str(2**62 + 1), "", "3"])
    assert corpus.target.values.tolist() == [["a", "b"], ["a"], None]


@pytest.mark.parametrize("series", [pl.Series, pa.array, lambda cells: pa.chunked_array([cells])])
def test_arrow_and_polars_series(series):
    corpus = corpus_from_values(series(TEXTS), target=series(ROWS["tags"].to_pylist()))
    assert corpus.texts == read_corpus(series(TEXTS)).texts == TEXTS
    assert corpus.target.values.tolist() == [["a", "b"], ["a"], None]


KEYS = [uuid.UUID(int=2**127 + n) for n in range(3)]


@pytest.mark.parametrize(
    ("ids", "written"),
    [
        (pa.array([key.bytes for key in KEYS], pa.binary(16)), [key.hex for key in KEYS]),
        (pa.array([key.bytes for key in KEYS], pa.uuid()), list(map(str, KEYS))),
        (pa.array([b"a1", b"a2", b"a3"]), ["a1", "a2", "a3"]),
        (pa.array([Decimal(10**31 + n) for n in range(3)]), [str(10**31 + n) for n in range(3)]),
    ],
)
def test_ids_join_back_to_the_source(tmp_path, ids, written):
    pq.write_table(pa.table({"id": ids, "text": TEXTS}), tmp_path / "a.parquet")
    assert read_corpus(tmp_path / "a.parquet", text="text", id="id").ids == written


def test_an_id_that_pandas_kept_as_a_range(tmp_path):
    frame = pd.DataFrame({"text": TEXTS}, pd.RangeIndex(10, 16, 2, name="id"))
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    batches = read_corpus_batches(tmp_path, text="text", id="id", batch_rows=1)
    assert [id for batch in batches for id in batch.ids] == ["10", "12", "14"]
    assert cut_into_pieces(tmp_path, ["text"])[0].frames(["id"])[0]["id"].tolist() == [10, 12, 14]


def test_a_column_that_nobody_asked_for_is_not_read(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"other": ["a", "b", "c"], "text": TEXTS}), path)
    data = path.read_bytes()
    path.write_bytes(data[:4] + b"\xff" * 20 + data[24:])
    assert read_corpus(path, text=2).texts == TEXTS
    with pytest.raises(InputError, match=r"a\.parquet is damaged"):
        read_corpus(path, text="other")


def test_a_date_beyond_pythons_years(tmp_path):
    never = pa.array([2**31 - 1] * 3, pa.date32())
    pq.write_table(pa.table({"text": TEXTS, "valid_to": never}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="probably --text 'text'"):
        read_corpus(tmp_path / "a.parquet")


def test_parts_without_an_ending(tmp_path):
    for number, text in enumerate(TEXTS):
        pq.write_table(pa.table({"text": [text]}), tmp_path / f"00000{number}_0")
    assert read_corpus(tmp_path, text="text").texts == TEXTS
    assert len(parquet_parts(tmp_path)) == 3


def test_a_delta_table_has_only_its_current_rows(tmp_path):
    rows = pa.table({"text": [*TEXTS, "Gone"], "kind": ["x", "y", "x", "y"], "n": range(4)})
    deltalake.write_deltalake(tmp_path, rows, partition_by=["kind"])
    deltalake.DeltaTable(tmp_path).delete("n = 3")
    corpus = read_corpus(tmp_path, text="text", target="kind")
    assert corpus.texts == ["Cold soup", "Late again", "Warm bread"]
    assert corpus.target.values.tolist() == ["x", "x", "y"]
    assert parquet_parts(tmp_path) == parquet_parts(tmp_path / "kind=y") == []
    with pytest.raises(InputError, match=r"Delta .* folder that has _delta_log"):
        read_corpus(tmp_path / "kind=y", text="text")
    min((tmp_path / "_delta_log").glob("*.json")).write_text("{")
    with pytest.raises(InputError, match=f"Delta table {tmp_path.name} is damaged"):
        read_corpus(tmp_path, text="text")


@pytest.mark.parametrize(
    ("log", "kind"),
    [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")],
)
def test_other_logged_tables_are_refused_by_name(saved, tmp_path, log, kind):
    saved("{}", log)
    saved(pd.DataFrame({"text": TEXTS}).to_parquet(), "data/part-0.parquet")
    for folder in (tmp_path, tmp_path / "data"):
        assert parquet_parts(folder) == []
        with pytest.raises(InputError, match=kind):
            read_corpus(folder, text="text")
