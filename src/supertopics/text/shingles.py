"""Texts as hashed runs of words, for telling copies.

This is cruder than the tokenizer and much faster, because no Python runs per word.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from supertopics.core.arrays import Array
from supertopics.text.hashing import hash_pairs

# Each character becomes a byte: 0 parts words, the digits come next, and letters share the rest.
_LAST_DIGIT, _LAST_LETTER = 10, 127
_BYTES_PER_KEY = 8
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_ADDRESS = re.compile(r"(?:https?://|www\.|@)\S+")
# A ticket's or an order's number has at least this many characters, and a count has fewer.
_SHORTEST_ID = 4
# Where more of its words are numbers, as in a table, they are what a text has to say.
_MOST_NUMBERS = 1 / 3


class Shingles(NamedTuple):
    """The run of four words that ends at each word, text after text.

    Unlike pairs, such runs are seldom shared by chance, even where the vocabulary is small.
    """

    hashes: Array
    starts: Array  # (texts + 1,) positions in `hashes`
    n_words: Array  # (texts,) where a character of an unspaced script is half a word
    is_whole: Array  # per run: whether it has all four words


def shingle(texts: Sequence[str], *, long_text: int) -> Shingles:
    """The runs of cleaned texts, less addresses and ids, and less all numbers in a long text."""
    texts = [_ADDRESS.sub(" ", t) if "://" in t or "@" in t or "www." in t else t for t in texts]
    joined = " ".join(["", *texts, " " * _BYTES_PER_KEY]).encode("utf-32-le", "replace")
    # Beyond the first plane there are mostly emoji, and its last code point is no letter either.
    codes = _character_codes().take(np.frombuffer(joined, "<u4"), mode="clip")
    starts, lengths = _words(codes)
    first_words = np.searchsorted(starts, np.cumsum([1, *(len(text) + 1 for text in texts)]))
    sizes = np.diff(first_words)

    first_codes = codes[starts]
    is_number = (first_codes <= _LAST_DIGIT) | (codes[starts + lengths - 1] <= _LAST_DIGIT)
    n_numbers = _sums(is_number, first_words)
    n_words = sizes - n_numbers - _sums(first_codes > _LAST_LETTER, first_words) // 2
    is_form = (n_words >= long_text) & (n_numbers <= _MOST_NUMBERS * sizes)
    kept = ~is_number | ((lengths < _SHORTEST_ID) & ~np.repeat(is_form, sizes))

    keys = _word_keys(codes, starts[kept], lengths[kept])
    offsets = np.concatenate([[0], np.cumsum(_sums(kept, first_words))])
    places = np.arange(len(keys)) - np.repeat(offsets[:-1], np.diff(offsets))
    pairs = hash_pairs(np.roll(keys, 1) * (places >= 1), keys)
    fours = hash_pairs(np.roll(pairs, 2) * (places >= 2), pairs)
    return Shingles(fours, offsets, n_words, is_whole=places >= 3)


def _words(codes: Array) -> tuple[Array, Array]:
    """Each word's start and length. A character of an unspaced script is a word by itself."""
    is_letter, is_single = codes > 0, codes > _LAST_LETTER
    joins = is_letter & ~is_single
    parted = ~(joins[1:] & joins[:-1])
    starts = np.flatnonzero(parted & is_letter[1:]) + 1
    return starts, np.flatnonzero(parted & is_letter[:-1]) + 1 - starts


def _word_keys(codes: Array, starts: Array, lengths: Array) -> Array:
    """A word's first eight codes, read as one number, and its length."""
    eights = np.ndarray(len(codes) - _BYTES_PER_KEY + 1, "<u8", codes, strides=(1,))
    beyond = (8 * np.maximum(_BYTES_PER_KEY - lengths, 0)).astype(np.uint64)
    return hash_pairs(lengths.astype(np.uint64), eights[starts] << beyond >> beyond)


def _sums(flags: Array, starts: Array) -> Array:
    return np.diff(np.searchsorted(np.flatnonzero(flags), starts))


@functools.cache
def _character_codes() -> Array:
    return np.array([_code(chr(point)) for point in range(1 << 16)], dtype=np.uint8)


def _code(character: str) -> int:
    kind = unicodedata.category(character)
    if kind == "Nd":
        return 1 + unicodedata.digit(character)
    if kind[0] not in "LM":
        return 0
    if kind == "Lo" and _UNSPACED.match(character):
        return _LAST_LETTER + 1 + ord(character) % _LAST_LETTER
    return _LAST_DIGIT + 1 + ord(character.lower()[0]) % (_LAST_LETTER - _LAST_DIGIT)
