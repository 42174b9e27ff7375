"""Counts for all of a corpus's rows, with a vocabulary learnt from those that train."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.jobs.remote.texts import RemoteTexts
from supertopics.jobs.settings import WordOptions
from supertopics.text import Vectorizer


def count_words(corpus: Corpus, trains: Array, options: WordOptions) -> tuple[Vectorizer, Corpus]:
    vectorizer = Vectorizer(**vars(options))
    if corpus.texts is None:
        return vectorizer.fit([""]), corpus
    if isinstance(corpus.texts, RemoteTexts):
        counts = corpus.texts.fit_and_count(vectorizer, trains)
    else:
        counts = _fit_and_count(corpus.texts, vectorizer, trains)
    return vectorizer, replace(corpus, counts=counts)


def _fit_and_count(texts: list[str], vectorizer: Vectorizer, trains: Array) -> Counts:
    own, others = np.flatnonzero(trains), np.flatnonzero(~trains)
    learnt = vectorizer.fit_transform([texts[row] for row in own])
    if not len(others):
        return learnt
    stacked = sparse.vstack([learnt, vectorizer.transform([texts[row] for row in others])], "csr")
    return stacked[np.argsort(np.concatenate([own, others]))]
