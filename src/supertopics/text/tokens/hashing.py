"""Hashes of words that are the same in every process and release, as model files hold them."""

import hashlib
from collections.abc import Iterable

import numpy as np

from supertopics.core.arrays import Array

# Any large odd number mixes; this one, 2^64 over the golden ratio, is the usual choice.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def hash_bytes(items: Iterable[bytes]) -> Array:
    """A uint64 for each item."""
    digests = b"".join([hashlib.blake2b(item, digest_size=8).digest() for item in items])
    return np.frombuffer(digests, dtype="<u8").astype(np.uint64)


def hash_words(words: Iterable[str]) -> Array:
    """A uint64 for each word."""
    return hash_bytes(word.encode(errors="replace") for word in words)


def hash_pairs(first: Array, second: Array) -> Array:
    """A hash of each `first` followed by its `second`, which differs if they are swapped."""
    mixed = first * _MIXER + second
    pairs: Array = (mixed ^ mixed >> np.uint64(32)) * _MIXER
    return pairs


def hash_name(text: str) -> str:
    """A hash that JSON can hold, to stand in a model file for a text that mustn't."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
