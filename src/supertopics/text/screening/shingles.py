"""Texts as shingles, which are hashed runs of words, for finding near-duplicates.

A shingle ends at every word, and is a pair of words. Pairs survive edits better than longer runs
do, but unrelated texts share the common ones by chance, so a common pair takes in the pair before
it, and so on. Splitting is cruder than the tokenizer's, and much faster: no Python runs per word.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex
from numpy.lib.stride_tricks import sliding_window_view

from supertopics.core.arrays import Array
from supertopics.text.tokens.hashing import hash_pairs

# Each character becomes a byte: 0 parts words, then come the digits, the letters, and last the
# characters of unspaced scripts.
_LAST_DIGIT, _LAST_LETTER = 10, 127
_HASHED_CHARACTERS = 8  # of a word, which fill one uint64
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_ADDRESS = re.compile(r"(?:https?://|www\.|[@#])\S+")
_NAME = r"[ ,\n]{1,4}(?:[A-Z][\w.-]{0,20} ?){1,3}"
_GREETING = re.compile(rf"(?i:hi|hello|hey|dear){_NAME}[,:!\n]")
_SIGN_OFF = re.compile(rf"(?:[Rr]egards|[Tt]hanks|[Cc]heers|[Ss]incerely|[Bb]est,){_NAME}")
_SIGN_OFF_CHARACTERS = 50
# A pair is common from this share of the texts, and from more texts than a few duplicates make.
_COMMON_SHARE, _FEWEST_COMMON = 0.02, 6
_LONGEST_RUN = 6  # words, which unrelated texts seldom share even in a vocabulary of ten
# In a text of this many words, a number is a blank that was filled in.
_FORM_WORDS = 10
# A ticket's or an order's number has at least this many characters, and a count has fewer.
_SHORTEST_ID = 4
# Where more of its words are numbers, as in a table, they are what a text has to say.
_MOST_NUMBERS = 1 / 3


class Shingles(NamedTuple):
    """The shingles of several texts, text after text."""

    hashes: Array
    starts: Array  # (texts + 1,) positions in `hashes`
    n_words: Array  # (texts,) without numbers; a character of an unspaced script is half a word
    is_whole: Array  # per hash: False where the text's start cut it short


def shingle(texts: Sequence[str], common: Array) -> Shingles:
    """The shingles of cleaned texts. `common` is from `common_pairs`."""
    words, starts, n_words = _hashed_words(texts)
    n_before = np.arange(len(words)) - np.repeat(starts[:-1], np.diff(starts))  # in its own text
    pairs = hash_pairs(np.where(n_before > 0, np.roll(words, 1), 0), words)
    is_common = pd.Index(common).get_indexer(pairs) >= 0

    hashes, is_whole = pairs.copy(), n_before > 0
    growing = np.flatnonzero(is_common)  # the last words of shingles that are still too common
    for length in range(2, _LONGEST_RUN, 2):
        is_whole[growing] = n_before[growing] > length
        growing = growing[n_before[growing] >= length]
        earlier_pair = growing - length
        hashes[growing] = hash_pairs(pairs[earlier_pair], hashes[growing])
        growing = growing[is_common[earlier_pair]]
    return Shingles(hashes, starts, n_words, is_whole)


def common_pairs(texts: Sequence[str]) -> Array:
    """The hashes of the pairs that many of these distinct, cleaned texts hold."""
    pairs = shingle(texts, np.zeros(0, dtype=np.uint64))
    rows = np.repeat(np.arange(len(texts)), np.diff(pairs.starts))
    n_texts = (
        pd.DataFrame({"row": rows, "pair": pairs.hashes}).drop_duplicates()["pair"].value_counts()
    )
    return np.sort(n_texts.index[n_texts >= max(_FEWEST_COMMON, _COMMON_SHARE * len(texts))])


def _hashed_words(texts: Sequence[str]) -> tuple[Array, Array, Array]:
    """The words' hashes, less those that vary between duplicates; and `starts` and `n_words`."""
    texts = [_without_names(text) for text in texts]
    codes = _character_codes(" ".join(["", *texts, " " * _HASHED_CHARACTERS]))
    starts, lengths = _word_spans(codes)
    text_starts = np.cumsum([1, *(len(text) + 1 for text in texts)])
    first_words = np.searchsorted(starts, text_starts)

    def count_by_text(is_counted: Array) -> Array:
        return np.diff(np.searchsorted(np.flatnonzero(is_counted), first_words))

    first_codes, last_codes = codes[starts], codes[starts + lengths - 1]
    is_number = (first_codes <= _LAST_DIGIT) | (last_codes <= _LAST_DIGIT)
    n_all, n_numbers = np.diff(first_words), count_by_text(is_number)
    n_words = n_all - n_numbers - count_by_text(first_codes > _LAST_LETTER) // 2
    is_form = (n_words >= _FORM_WORDS) & (n_numbers <= _MOST_NUMBERS * n_all)
    is_filled_in = is_number & ((lengths >= _SHORTEST_ID) | np.repeat(is_form, n_all))

    kept = ~is_filled_in
    hashes = _hash_spans(codes, starts[kept], lengths[kept])
    return hashes, np.append(0, np.cumsum(count_by_text(kept))), n_words


def _without_names(text: str) -> str:
    """Without links, hashtags, and the names in a greeting and a sign-off."""
    if "@" in text or "#" in text or "/" in text or "www." in text:
        text = _ADDRESS.sub(" ", text)
    if sign_off := _SIGN_OFF.search(text, max(len(text) - _SIGN_OFF_CHARACTERS, 0)):
        text = f"{text[: sign_off.start()]} {text[sign_off.end() :]}"
    greeting = _GREETING.match(text)
    return text[greeting.end() :] if greeting else text


def _character_codes(text: str) -> Array:
    if text.isascii():
        return np.frombuffer(text.encode().translate(_ASCII_CODES), np.uint8)
    # Beyond the first plane there are mostly emoji, and its last code point is no letter either.
    points = np.minimum(np.frombuffer(text.encode("utf-32-le", "replace"), "<u4"), 0xFFFF)
    table = np.zeros(1 << 16, dtype=np.uint8)
    table[points] = 1
    used = np.flatnonzero(table)
    table[used] = [_code(chr(point)) for point in used]
    return np.asarray(table.take(points))


@functools.cache
def _code(character: str) -> int:
    kind = unicodedata.category(character)
    if kind == "Nd":
        return 1 + unicodedata.digit(character)
    if kind[0] not in "LM":
        return 0
    if kind == "Lo" and _UNSPACED.match(character):
        return _LAST_LETTER + 1 + ord(character) % _LAST_LETTER
    return _LAST_DIGIT + 1 + ord(character.lower()[0]) % (_LAST_LETTER - _LAST_DIGIT)


_ASCII_CODES = bytes(_code(chr(point)) for point in range(128)).ljust(256)


def _word_spans(codes: Array) -> tuple[Array, Array]:
    """Each word's start and length. A character of an unspaced script is a word by itself."""
    is_letter, is_single = codes > 0, codes > _LAST_LETTER
    joins = is_letter & ~is_single
    parted = ~(joins[1:] & joins[:-1])
    starts = np.flatnonzero(parted & is_letter[1:]) + 1
    return starts, np.flatnonzero(parted & is_letter[:-1]) + 1 - starts


def _hash_spans(codes: Array, starts: Array, lengths: Array) -> Array:
    """A word is known by its length and its first characters, read as one number."""
    heads = sliding_window_view(codes, _HASHED_CHARACTERS).view("<u8")[starts, 0]
    # Shifting up and down again clears the bytes beyond a short word's end.
    spare_bits = (8 * np.maximum(_HASHED_CHARACTERS - lengths, 0)).astype(np.uint64)
    return hash_pairs(lengths.astype(np.uint64), heads << spare_bits >> spare_bits)
