"""Texts longer than a model reads at once are covered by windows, never cut off."""

from collections.abc import Callable, Sequence

import numpy as np

from supertopics.core.arrays import Array
from supertopics.text.passages.clauses import natural_cut

Window = tuple[str, list[int]]


def encode_whole(
    texts: Sequence[str],
    tokenize: Callable[[str], list[int]],
    max_tokens: int,
    encode: Callable[[list[Window]], Array],
) -> Array:
    """Each text's unit vector: the mean of its windows' vectors, weighted by their tokens."""
    covered = [_windows(text, tokenize, max_tokens) for text in texts]
    windows = [window for text in covered for window in text]
    weights = np.array([[len(tokens)] for _, tokens in windows], dtype=np.float32)
    firsts = np.cumsum([0, *map(len, covered)])[:-1]
    return unit_rows(np.add.reduceat(unit_rows(encode(windows)) * weights, firsts))


def unit_rows(vectors: Array) -> Array:
    """Rows of length 1, in float32; a row of zeros stays as it is."""
    vectors = np.asarray(vectors, dtype=np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: Array = vectors / np.where(lengths > 0, lengths, np.float32(1))
    return scaled


def _windows(text: str, tokenize: Callable[[str], list[int]], max_tokens: int) -> list[Window]:
    tokens = tokenize(text)
    if len(tokens) <= max_tokens or len(text) < 2:
        return [(text, tokens)]
    cut = natural_cut(text, len(text) // 3, len(text) // 2)
    return _windows(text[:cut], tokenize, max_tokens) + _windows(text[cut:], tokenize, max_tokens)
