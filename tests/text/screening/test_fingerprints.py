import hashlib

import numpy as np
import pytest

from supertopics.text import text_fingerprints


@pytest.mark.parametrize(
    "spellings",
    [
        ["Don't go!", "don’t  go", "DONT\nGO…", "Ｄｏｎｔ\xa0go"],
        ["Café", "cafe\u0301", "«CAFÉ»"],
        ["Straße", "STRASSE"],
        ["İyi ışık", "iyi IŞIK"],
        ["房间很好。", "房间，很好"],
        [None, "", " ", float("nan")],
    ],
)
def test_spellings_of_one_text_agree(spellings):
    assert len(set(text_fingerprints(spellings))) == 1


def test_different_texts_differ():
    texts = ["good soup", "soup good", "room 1", "room 2", "côte", "cote", "कम", "काम", "👍", "👎"]
    assert len(set(text_fingerprints(texts))) == len(texts)


def test_the_value_depends_on_nothing_but_the_text():
    fingerprints = text_fingerprints(["Cold soup."])
    digest = hashlib.blake2b(b"coldsoup", digest_size=8).digest()
    assert fingerprints.dtype == np.uint64
    assert fingerprints.tolist() == [int.from_bytes(digest, "little")]
