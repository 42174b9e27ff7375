"""Texts as hashed runs of words, for telling copies.

This is cruder than the tokenizer and much faster, because no Python runs per word.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from supertopics.core.arrays import Array
from supertopics.text.hashing import hash_pairs

# Each character becomes a byte: 0 parts words, the digits come next, and letters share the rest.
_LAST_DIGIT, _LAST_LETTER = 10, 127
_BYTES_PER_KEY = 8
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_ADDRESS = re.compile(r"(?:https?://|www\.|[@#])\S+")
_NAME = r"[ ,\n]{1,4}(?:[A-Z][\w.-]{0,20} ?){1,3}"
_GREETING = re.compile(rf"(?i:hi|hello|hey|dear){_NAME}[,:!\n]")
_SIGN_OFF = re.compile(rf"(?:[Rr]egards|[Tt]hanks|[Cc]heers|[Ss]incerely|[Bb]est,){_NAME}")
_SIGN_OFF_CHARACTERS = 50
# A pair is common from this share of the texts, and from more texts than a few copies make.
_COMMON_SHARE, _FEWEST_COMMON = 0.02, 6
_LONGEST_RUN = 6  # words, which unrelated texts seldom share even in a vocabulary of ten
# In a text of this many words, a number is a blank that was filled in.
_FORM_WORDS = 10
# A ticket's or an order's number has at least this many characters, and a count has fewer.
_SHORTEST_ID = 4
# Where more of its words are numbers, as in a table, they are what a text has to say.
_MOST_NUMBERS = 1 / 3


class Shingles(NamedTuple):
    """The pair of words that ends at each word, text after text.

    A pair that is common in the corpus takes in the pair before it, and so on. Pairs survive edits
    better than longer runs do, but unrelated texts share the common ones by chance.
    """

    hashes: Array
    starts: Array  # (texts + 1,) positions in `hashes`
    n_words: Array  # (texts,) where a character of an unspaced script is half a word
    is_whole: Array  # per hash: False where the text's start cut it short


def common_pairs(texts: Sequence[str]) -> Array:
    """The hashes of the pairs that many of these distinct, cleaned texts hold."""
    pairs = shingle(texts, np.zeros(0, dtype=np.uint64))
    rows = np.repeat(np.arange(len(texts)), np.diff(pairs.starts))
    n_texts = (
        pd.DataFrame({"row": rows, "pair": pairs.hashes}).drop_duplicates()["pair"].value_counts()
    )
    return np.sort(n_texts.index[n_texts >= max(_FEWEST_COMMON, _COMMON_SHARE * len(texts))])


def shingle(texts: Sequence[str], common: Array) -> Shingles:
    """The runs of cleaned texts, less what varies between copies: ids, addresses and the like."""
    texts = [_without_names(text) for text in texts]
    joined = " ".join(["", *texts, " " * _BYTES_PER_KEY]).encode("utf-32-le", "replace")
    # Beyond the first plane there are mostly emoji, and its last code point is no letter either.
    codes = _character_codes(np.minimum(np.frombuffer(joined, "<u4"), 0xFFFF))
    starts, lengths = _words(codes)
    first_words = np.searchsorted(starts, np.cumsum([1, *(len(text) + 1 for text in texts)]))
    sizes = np.diff(first_words)

    first_codes = codes[starts]
    is_number = (first_codes <= _LAST_DIGIT) | (codes[starts + lengths - 1] <= _LAST_DIGIT)
    n_numbers = _sums(is_number, first_words)
    n_words = sizes - n_numbers - _sums(first_codes > _LAST_LETTER, first_words) // 2
    is_form = (n_words >= _FORM_WORDS) & (n_numbers <= _MOST_NUMBERS * sizes)
    kept = ~is_number | ((lengths < _SHORTEST_ID) & ~np.repeat(is_form, sizes))

    keys = _word_keys(codes, starts[kept], lengths[kept])
    offsets = np.concatenate([[0], np.cumsum(_sums(kept, first_words))])
    places = np.arange(len(keys)) - np.repeat(offsets[:-1], np.diff(offsets))
    pairs = hash_pairs(np.roll(keys, 1) * (places >= 1), keys)
    is_common = pd.Index(common).get_indexer(pairs) >= 0
    runs, is_whole, ends = pairs.copy(), places >= 1, np.flatnonzero(is_common)
    for back in range(2, _LONGEST_RUN, 2):
        is_whole[ends] = places[ends] > back
        ends = ends[places[ends] >= back]
        runs[ends] = hash_pairs(pairs[ends - back], runs[ends])
        ends = ends[is_common[ends - back]]
    return Shingles(runs, offsets, n_words, is_whole)


def _without_names(text: str) -> str:
    """Without links, hashtags, and the names in a greeting and a sign-off."""
    if "@" in text or "#" in text or "/" in text or "www." in text:
        text = _ADDRESS.sub(" ", text)
    if sign_off := _SIGN_OFF.search(text, max(len(text) - _SIGN_OFF_CHARACTERS, 0)):
        text = f"{text[: sign_off.start()]} {text[sign_off.end() :]}"
    greeting = _GREETING.match(text)
    return text[greeting.end() :] if greeting else text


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


def _character_codes(points: Array) -> Array:
    codes = np.zeros(1 << 16, dtype=np.uint8)
    codes[points] = 1
    used = np.flatnonzero(codes)
    codes[used] = [_code(chr(point)) for point in used]
    return codes.take(points)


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
