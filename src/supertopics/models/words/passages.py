"""Texts as passages of counted words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.text import Vectorizer
from supertopics.text.passages import split_passages

# Only so many texts' passages are held as strings at a time.
_TEXTS_AT_ONCE = 2000


@dataclass(frozen=True)
class CountedPassages:
    """Passages in the order of their texts, and within a text in reading order.

    Attributes
    ----------
    sizes : (texts,) how many passages each has
    unknown : (texts,) its words that are neither in the vocabulary nor stop words
    spans : (passages, 2) offsets into the user's own text
    counts : (passages, words)
    vectorizer : which counted them
    """

    sizes: Array
    unknown: Array
    spans: Array
    counts: Counts
    vectorizer: Vectorizer

    @classmethod
    def of(cls, texts: Sequence[str], vectorizer: Vectorizer) -> Self:
        """Split the texts, and count each passage's words."""
        sizes, unknown, spans, counts = [], [], [], []
        with progress.task("Finding sentences and clauses", len(texts)) as advance:
            for start in range(0, max(len(texts), 1), _TEXTS_AT_ONCE):
                found = split_passages(texts[start : start + _TEXTS_AT_ONCE], vectorizer.rules())
                with progress.reporting_to(None):
                    known, others = vectorizer.count_cleaned(found.texts.tolist())
                sizes.append(np.diff(found.indptr))
                unknown.append(np.bincount(found.row.astype(int), others, found.n_rows))
                spans.append(np.column_stack([found.start, found.end]).astype(np.int64))
                counts.append(known.astype(np.float32))
                advance(found.n_rows)
        flat = map(np.concatenate, (sizes, unknown, spans))
        return cls(next(flat), next(flat), next(flat), sparse.vstack(counts, "csr"), vectorizer)

    @property
    def rows(self) -> Array:
        """(passages,) the text of each."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def take(self, rows: Array) -> "CountedPassages":
        """The passages of those texts."""
        sizes, ends = self.sizes[rows], np.cumsum(self.sizes)[rows]
        kept = np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        taken = {"spans": self.spans[kept], "counts": self.counts[kept]}
        return replace(self, sizes=sizes, unknown=self.unknown[rows], **taken)
