import pickle
import sqlite3
import stat
from contextlib import closing

import numpy as np
import pytest

from supertopics import SupertopicsWarning
from supertopics.text.encoders import embed, embedding, open_encoder

TEXTS = [f"The {dish} was {how}." for dish in ("soup", "tea", "rice") for how in ("cold", "superb")]
TEXTS += ["How do I reset my password?", "I can't log in to my account", "😍", "", "\ud800"]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(embedding, "_CHUNK_TEXTS", 3)


class Counting:
    """Runs the chunks last first, through pickles as a cluster would, and can be interrupted."""

    def __init__(self, stop_after=None):
        self.texts, self.stop_after = [], stop_after

    def __call__(self, encode, chunks):
        for index in reversed(range(len(chunks))):
            if len(self.texts) == self.stop_after:
                raise KeyboardInterrupt
            self.texts += chunks[index]
            yield index, pickle.loads(pickle.dumps(encode))(chunks[index])


def test_texts_of_like_meaning_are_near(encoder):
    vectors = embed(encoder, TEXTS)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    assert np.argsort(vectors @ vectors[6])[-2] == 7
    assert embed(encoder, []).shape == (0, 384)


def test_a_vector_depends_on_nothing_but_its_text(encoder, tmp_path):
    alone = np.vstack([embed(encoder, [text]) for text in TEXTS])
    cached = {"cache_dir": tmp_path}
    for options in ({"n_jobs": 1}, {"n_jobs": 3}, {"run": Counting()}, cached, cached):
        np.testing.assert_array_equal(embed(encoder, TEXTS * 2, **options), np.tile(alone, (2, 1)))


def test_the_end_of_a_long_text_counts(encoder):
    opening = "The soup was cold. " * 60
    texts = [opening + "Reset my password. " * 120, opening + "The hotel has a pool. " * 120]
    likeness = embed(encoder, texts) @ embed(encoder, ["password", "swimming pool"]).T
    assert likeness[0, 0] > likeness[1, 0] + 0.2
    assert likeness[1, 1] > likeness[0, 1] + 0.2


def test_an_interrupted_run_resumes(encoder, tmp_path):
    first, second, third = Counting(stop_after=5), Counting(), Counting()
    with pytest.raises(KeyboardInterrupt):
        embed(encoder, TEXTS, cache_dir=tmp_path, run=first)
    embed(encoder, TEXTS * 2, cache_dir=tmp_path, run=second)
    embed(encoder, [*TEXTS, "new"], cache_dir=tmp_path, run=third)
    assert sorted(first.texts + second.texts) == sorted(TEXTS)
    assert third.texts == ["new"]


def test_the_cache_is_private_and_for_one_encoder(encoder, model_folder, tmp_path):
    other = open_encoder(model_folder({"1_Pooling/config.json": {"pooling_mode": "cls"}}))
    embed(encoder, TEXTS, cache_dir=tmp_path / "cache")
    [kept] = (tmp_path / "cache").iterdir()
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    assert b"soup" not in kept.read_bytes()
    cached = embed(other, TEXTS, cache_dir=tmp_path / "cache")
    np.testing.assert_array_equal(cached, embed(other, TEXTS))


@pytest.mark.parametrize(
    "change",
    [
        "zeroblob(length(vector))",
        "substr(vector, 5)",
        "(SELECT vector FROM vectors WHERE rowid = 2)",
        "CAST(x'ff' AS TEXT)",
        "NULL",
    ],
)
def test_a_changed_vector_is_encoded_again_once(encoder, tmp_path, change):
    expected, run = embed(encoder, TEXTS, cache_dir=tmp_path), Counting()
    with closing(sqlite3.connect(next(tmp_path.iterdir()))) as database, database:
        database.execute(f"UPDATE vectors SET vector = {change} WHERE rowid = 1")
    for _ in range(2):
        np.testing.assert_array_equal(embed(encoder, TEXTS, cache_dir=tmp_path, run=run), expected)
    assert len(run.texts) == 1


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
def test_no_changed_byte_changes_a_result(encoder, tmp_path):
    expected = embed(encoder, TEXTS[:3], cache_dir=tmp_path)
    content = np.fromfile(file := next(tmp_path.iterdir()), np.uint8)
    used = np.flatnonzero(content)
    # The header and the schema come first, and the index last.
    for place in [*used[:200:4], *used[200::150], *used[-80::4]]:
        np.where(np.arange(len(content)) == place, ~content, content).tofile(file)
        np.testing.assert_array_equal(embed(encoder, TEXTS[:3], cache_dir=tmp_path), expected)


def test_a_damaged_cache_is_begun_afresh(encoder, tmp_path):
    expected, run = embed(encoder, TEXTS, cache_dir=tmp_path), Counting()
    next(tmp_path.iterdir()).write_bytes(b"not a database" * 100)
    for _ in range(2):
        np.testing.assert_array_equal(embed(encoder, TEXTS, cache_dir=tmp_path, run=run), expected)
    assert len(run.texts) == len(TEXTS)


def test_a_cache_that_cannot_be_written_costs_only_time(encoder, tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(SupertopicsWarning, match="can't be used") as caught:
        found = embed(encoder, TEXTS, cache_dir=tmp_path / "file")
    np.testing.assert_array_equal(found, embed(encoder, TEXTS))
    assert len(caught) == 1


def test_progress_reaches_its_total(encoder, progress_seen):
    steps, totals = progress_seen
    embed(encoder, TEXTS)
    assert len(steps) == 4
    assert [sum(steps)] == totals
