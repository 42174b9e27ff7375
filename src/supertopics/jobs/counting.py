"""Counts for all of a corpus's rows, with a vocabulary learnt from those that train."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.jobs.settings import WordOptions
from supertopics.text import Vectorizer
from supertopics.text.tokens.ngrams import Ngrams


def count_words(
    corpus: Corpus, trains: Array, options: WordOptions, sample: Array | None = None
) -> tuple[Vectorizer, Corpus]:
    """Of texts that stay on a cluster, only the rows of `sample` may be brought here."""
    vectorizer = Vectorizer(**vars(options))
    if corpus.texts is None:
        return vectorizer.fit([""]), corpus
    if corpus.stored and sample is not None:
        counts = corpus.texts.fit_and_count(vectorizer, trains, sample[trains[sample]])
        return vectorizer, replace(corpus, counts=counts)
    own, others = np.flatnonzero(trains), np.flatnonzero(~trains)
    parts = [
        vectorizer.fit_with_ngrams([corpus.texts[row] for row in own]),
        vectorizer.count_with_ngrams([corpus.texts[row] for row in others]),
    ]
    order = np.argsort(np.concatenate([own, others]))
    counts = sparse.vstack([counts for counts, _, _ in parts], format="csr")[order]
    ngrams = Ngrams.stack(ngrams for _, _, ngrams in parts).take(order)
    return vectorizer, replace(corpus, counts=counts, ngrams=ngrams)
