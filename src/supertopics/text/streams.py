"""Batches of texts as arrays of word numbers, on which all counting is done."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.text.rules import TextRules
from supertopics.text.tokenizer import BREAK, Tokenizer, is_wordlike

_BATCH_CHARACTERS = 4_000_000
_REMEMBERED_CHUNKS = 300_000
# Longer chunks, such as Chinese sentences, seldom come twice.
_LONGEST_REMEMBERED_CHUNK = 30


@dataclass(frozen=True)
class WordStream:
    """Consecutive texts, each followed by a break."""

    words: list[str]  # sorted, so BREAK is number 0
    is_content: Array  # per word: neither a stop word, nor a number or the like
    tokens: Array  # positions in `words`
    lengths: Array  # tokens per text

    def rows(self) -> Array:
        """The text that each token belongs to."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    def without(self, stop_words: Set[str]) -> "WordStream":
        """The same texts, where these are no content words either."""
        return replace(self, is_content=self.is_content & [w not in stop_words for w in self.words])


def read_streams(
    texts: Sequence[str], rules: TextRules, stop_words: Set[str], *, cleaned: bool = False
) -> Iterator[WordStream]:
    """Texts as streams, a few megabytes of them at a time. They are raw unless `cleaned`."""
    remembered: dict[str, tuple[str, ...]] = {}
    with progress.task("Reading words", len(texts)) as advance:
        for batch in batches(texts):
            if len(remembered) > _REMEMBERED_CHUNKS:
                remembered.clear()
            texts_read = batch if cleaned else map(rules.clean, batch)
            yield _read_batch(texts_read, rules.tokenizer, stop_words, remembered)
            advance(len(batch))


def stream_of_words(words: Sequence[str], stop_words: Set[str]) -> WordStream:
    """The stream of one text that is already split."""
    numbers = _numbering()
    tokens = np.array([numbers[word] for word in (*words, BREAK)])
    return _sorted_stream(numbers, tokens, np.array([len(tokens)]), stop_words)


def batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Consecutive texts, a few megabytes at a time."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _read_batch(
    texts: Iterable[str],
    tokenizer: Tokenizer,
    stop_words: Set[str],
    remembered: dict[str, tuple[str, ...]],
) -> WordStream:
    # Python touches each chunk once to number it, and splits only the distinct ones.
    chunk_numbers = _numbering()
    chunks, last_chunks = array("i"), []
    for text in texts:
        chunks.extend(map(chunk_numbers.__getitem__, tokenizer.chunks(text)))
        last_chunks.append(len(chunks))
        chunks.append(chunk_numbers["."])

    word_numbers = _numbering()
    chunk_words, chunk_sizes = array("i"), array("i")
    for chunk in chunk_numbers:
        words = remembered.get(chunk)
        if words is None:
            words = tokenizer.chunk_words(chunk)
            if len(chunk) <= _LONGEST_REMEMBERED_CHUNK:
                remembered[chunk] = words
        chunk_words.extend(map(word_numbers.__getitem__, words))
        chunk_sizes.append(len(words))

    sizes = np.asarray(chunk_sizes)[chunks]
    ends = np.cumsum(sizes)
    shifts = np.repeat(np.cumsum(chunk_sizes)[chunks] - ends, sizes)
    tokens = np.asarray(chunk_words)[np.arange(len(shifts)) + shifts]
    return _sorted_stream(word_numbers, tokens, np.diff(ends[last_chunks], prepend=0), stop_words)


def _numbering() -> defaultdict[str, int]:
    return defaultdict(itertools.count().__next__)


def _sorted_stream(
    numbers: dict[str, int], tokens: Array, lengths: Array, stop_words: Set[str]
) -> WordStream:
    words = sorted(numbers)
    places = np.empty(len(words), dtype=np.min_scalar_type(len(words)))
    places[[numbers[word] for word in words]] = np.arange(len(words))
    is_content = np.array([word not in stop_words and is_wordlike(word) for word in words])
    return WordStream(words, is_content, places[tokens], lengths)
