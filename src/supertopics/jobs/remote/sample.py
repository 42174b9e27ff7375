"""The rows that this machine holds and evaluates: all, or a sample of a corpus on a cluster."""

from dataclasses import dataclass, replace

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.splits import Split
from supertopics.jobs.fitting import sample_rows
from supertopics.jobs.remote.texts import RemoteTexts
from supertopics.text import Vectorizer
from supertopics.text.tokens.ngrams import count_ngrams

# The fewest and the most rows drawn evenly. In between, the texts' length decides.
SAMPLE_ROWS = (2_000, 50_000)
_SAMPLE_CHARACTERS = 50e6


@dataclass(frozen=True)
class Sample:
    """`rows` are sorted places in the whole corpus."""

    rows: Array

    def of(self, corpus: Corpus, vectorizer: Vectorizer) -> Corpus:
        """These rows of a counted corpus, in memory."""
        if not isinstance(corpus.texts, RemoteTexts):
            return corpus
        held = corpus.take(self.rows).in_memory()
        ngrams = count_ngrams(held.texts, vectorizer.rules())
        return replace(held, counts=held.counts.astype(np.int32), ngrams=ngrams)


def draw_sample(corpus: Corpus, split: Split, seed: int) -> Sample:
    if not isinstance(corpus.texts, RemoteTexts):
        return Sample(np.arange(len(corpus)))
    affordable = _SAMPLE_CHARACTERS * len(corpus) / corpus.texts.n_characters
    return Sample(_choose_rows(corpus, split, int(np.clip(affordable, *SAMPLE_ROWS)), seed))


def _choose_rows(corpus: Corpus, split: Split, limit: int, seed: int) -> Array:
    if len(corpus) <= limit:
        return np.arange(len(corpus))
    rows = np.random.default_rng(seed).choice(len(corpus), limit, replace=False)
    # Where labels are scarce or one is rare, an even sample has too few to test anything on.
    for part in (split.held_out, split.trains & corpus.labelled):
        lacking = max(limit // 5 - int(part[rows].sum()), 0)
        others = np.setdiff1d(np.flatnonzero(part), rows, assume_unique=True)
        rows = np.union1d(rows, sample_rows(corpus, others, lacking, seed))
    return np.asarray(rows)
