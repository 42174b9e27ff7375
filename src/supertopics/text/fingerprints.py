"""Hashes that tell repeated texts."""

import re
from typing import Any

import regex

from supertopics.core.arrays import Array
from supertopics.text.cleaning import normalize
from supertopics.text.hashing import hash_bytes
from supertopics.text.inputs import as_texts

_ASCII_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
# Not \p{C}: it holds the unassigned code points, which differ between Unicode versions.
_OTHER_SEPARATORS = regex.compile(r"(?V1)[[\p{P}\p{Z}\p{Cc}\p{Cf}\p{Cs}]--\p{ASCII}]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def text_fingerprints(texts: Any) -> Array:
    """A uint64 per text, blind to case, normal form, punctuation and white space.

    It is the same in every process and on every machine.
    """
    return hash_bytes(map(_letters, as_texts(texts)))


def _letters(text: str) -> bytes:
    if not text.isascii():
        text = normalize("NFKC", normalize("NFKC", text.replace("´", "'")).casefold())
        # Finding the runs first is three times as fast on a text that is mostly ASCII.
        text = _NOT_ASCII.sub(lambda run: _OTHER_SEPARATORS.sub("", run[0]), text)
        # Turkish has four letters i, which case folding doesn't pair up.
        text = text.replace("i\u0307", "i").replace("ı", "i")
    return text.encode().lower().translate(None, _ASCII_SEPARATORS)
