import gzip
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import supertopics as st
from supertopics.text.tokens import word_vectors
from supertopics.text.tokens.word_vectors import (
    complete_word_vectors,
    corpus_word_vectors,
    read_word_vectors,
)
from tests.planted import planted_counts

COUNTS, LABELS, _ = planted_counts()
TOPIC_OF_WORD = np.arange(120) // 20


def nearest_is_of_the_same_topic(vectors):
    likeness = vectors @ vectors.T - 2 * np.eye(len(vectors))
    return (TOPIC_OF_WORD[likeness.argmax(axis=1)] == TOPIC_OF_WORD).mean()


def test_vectors_are_the_svd_of_smoothed_positive_pmi():
    occurs = (COUNTS > 0).toarray().astype(float)
    together = occurs.T @ occurs
    np.fill_diagonal(together, 0)
    contexts = together.sum(axis=0) ** 0.75
    ratio = together / together.sum(axis=1, keepdims=True) / (contexts / contexts.sum())
    left, strengths, _ = np.linalg.svd(np.log(np.maximum(ratio, 1)))
    plain = left * strengths**0.5
    plain /= np.linalg.norm(plain, axis=1, keepdims=True)
    vectors = corpus_word_vectors(COUNTS)
    np.testing.assert_allclose(vectors @ vectors.T, plain @ plain.T, atol=0.01)


def test_words_beyond_the_contexts_are_placed_too(monkeypatch):
    monkeypatch.setattr(word_vectors, "_CONTEXTS", (70, 70))
    monkeypatch.setattr(word_vectors, "_BLOCK", 16)
    assert nearest_is_of_the_same_topic(corpus_word_vectors(COUNTS, dimensions=10)) > 0.95


def test_fifty_thousand_words_need_no_square_array(monkeypatch):
    monkeypatch.setattr(word_vectors, "_CONTEXTS", (500, 500))
    counts = sparse.random(
        500, 50_000, density=0.002, format="csr", random_state=np.random.default_rng(0)
    )
    tracemalloc.start()
    vectors = corpus_word_vectors(counts, dimensions=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000**2 / 20
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("header", ["", "4 2\n"])
@pytest.mark.parametrize("name", ["vectors.txt", "vectors.txt.gz"])
def test_glove_and_word2vec_files(tmp_path, header, name):
    content = f"{header}Card 9 9\r\ncard 1 0\ncredit 0 1 \n. . . 5 5\n\ncafé 2 -1e-1\n".encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    vectors = read_word_vectors(tmp_path / name, ["card", "credit_card", "café", "absent"])
    np.testing.assert_allclose(vectors, [[1, 0], [0.5, 0.5], [2, -0.1], [0, 0]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\ncard 1\n", "Line 2"),
        ("card x y\n", "Line 1"),
        ("b 1 2\n", "None of"),
        (None, "Could not"),
    ],
)
def test_bad_files_are_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "v.txt").write_text(content)
    with pytest.raises(st.InputError, match=message):
        read_word_vectors(tmp_path / "v.txt", ["card"])


def test_missing_words_are_filled_in_from_the_corpus():
    given = np.eye(6)[TOPIC_OF_WORD] * (np.arange(120) % 5 > 0)[:, None]
    np.testing.assert_array_equal(
        complete_word_vectors(given, COUNTS).argmax(axis=1), TOPIC_OF_WORD
    )


def test_a_file_and_an_array_give_the_same_fit(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(120, 8)).round(3)
    words = [f"w{i}" for i in range(120)]
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True)]
    (tmp_path / "v.txt").write_text("\n".join(lines))
    fits = [
        st.ETM(3, max_epochs=1, random_state=0, word_vectors=given, vocabulary=words).fit(COUNTS)
        for given in (vectors, tmp_path / "v.txt")
    ]
    assert fits[0].topic_vectors_.shape == (3, 8)
    np.testing.assert_array_equal(fits[0].topic_word_, fits[1].topic_word_)


@pytest.mark.parametrize("space", ["\xa0", "\u2009", "\u3000", "\x85", "\x1c"])
def test_tokens_may_hold_unicode_spaces(tmp_path, space):
    lines = [f"{space} 7 7", f"card{space}1 8 8", f"a{space}b 9 9", "card 1 0", "fee 0 1"]
    (tmp_path / "v.txt").write_text("\n".join(lines), encoding="utf-8")
    assert read_word_vectors(tmp_path / "v.txt", ["card", "fee"]).tolist() == [[1, 0], [0, 1]]


def test_vectors_that_share_hardly_a_word_are_refused(tmp_path):
    (tmp_path / "v.txt").write_text("w1 1 0\nhaus 0 1\n")
    with pytest.raises(st.InputError, match="Only 1 of the vocabulary's 50 words"):
        read_word_vectors(tmp_path / "v.txt", [f"w{i}" for i in range(50)])


@pytest.mark.parametrize("damage", [lambda b: b[:40], lambda b: b[:12] + b"\xff" * 9 + b[21:]])
def test_a_damaged_archive_is_named(tmp_path, damage):
    whole = gzip.compress("".join(f"w{i} {i} 1\n" for i in range(500)).encode())
    (tmp_path / "v.gz").write_bytes(damage(whole))
    with pytest.raises(st.InputError, match=r"Could not read the word vectors in .*v\.gz"):
        read_word_vectors(tmp_path / "v.gz", ["w1"])
