"""Cutting a folder into pieces, which together read as the folder does."""

import pandas as pd
import pytest

from supertopics.core.errors import InputError
from supertopics.jobs.remote.rows import find_folder
from supertopics.jobs.settings import Settings
from supertopics.tables import pieces, read_corpus
from supertopics.tables.pieces import cut_into_pieces
from tests.jobs.remote.folders import make_table, write_folder


@pytest.mark.parametrize("limit", [7, 64, 200, 1000])
def test_pieces_are_bounded_and_hold_every_row_in_order(folder, monkeypatch, limit):
    monkeypatch.setattr(pieces, "PIECE_ROWS", limit)
    monkeypatch.setattr(pieces, "_BATCH_ROWS", 32)
    cut, whole = cut_into_pieces(folder, ["text"]), read_corpus(folder, text=["text"]).texts
    assert [text for piece in cut for text in piece.texts()] == whole
    assert all(piece.texts() == whole[piece.rows] for piece in cut)
    assert max(piece.rows.stop - piece.rows.start for piece in cut) <= limit
    assert len(cut) <= 2 * len(whole) / limit + 1


def test_long_texts_make_shorter_pieces(folder, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 5000)
    assert len(cut_into_pieces(folder, ["text"])) > 8


def test_nested_fields_and_partition_folders_are_columns(tmp_path):
    for label in ("bad", "good"):
        table = pd.DataFrame({"review": [{"title": label, "body": "soup"}]})
        write_folder(table, tmp_path / f"label={label}")
    found = find_folder(tmp_path, Settings(text=["title", 2], target="Label"))
    (piece,) = cut_into_pieces(tmp_path, found.columns["text"])
    assert piece.texts() == read_corpus(tmp_path, text=["title", 2]).texts
    assert pd.concat(piece.frames(found.columns["target"]))["label"].tolist() == ["bad", "good"]


def test_parts_of_different_tables_are_refused(tmp_path):
    write_folder(make_table(), tmp_path)
    make_table().drop(columns="shop").to_parquet(tmp_path / "part-1.parquet")
    with pytest.raises(InputError, match=r"part-1\.parquet and part-0\.parquet differ .*shop"):
        cut_into_pieces(tmp_path, ["text"])


def test_other_data_is_left_to_the_client(folder, tmp_path):
    make_table().to_csv(tmp_path / "tickets.csv")
    named = write_folder(pd.DataFrame({"text": ["a.txt", "b.txt"]}), tmp_path / "_named")
    for data in (tmp_path, named, folder / "part-1.parquet", tmp_path / "absent", make_table()):
        assert find_folder(data, Settings(text="text")) is None


def test_a_wrong_column_and_an_empty_table_are_found_before_any_worker_is_asked(folder, tmp_path):
    with pytest.raises(InputError, match=r"no column 'scor' for target=\. Did you mean 'score'"):
        find_folder(folder, Settings(text="text", target="scor"))
    with pytest.raises(InputError, match="has no rows of data"):
        find_folder(write_folder(make_table()[:0], tmp_path), Settings(text="text"))
