"""TF-IDF as a competent person would build it: of every word and pair in the raw text."""

import numpy as np
import sklearn

from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.text.ngrams import MAX_TERMS, Tfidf

# A linear model has a weight for each term and label: this many of them take 160 MB.
_MAX_WEIGHTS = 20_000_000


def tfidf_features(corpus: Corpus, trains: Array) -> Counts:
    """Of all rows, with the terms and weights of the `trains` rows. Ready counts have no pairs."""
    if corpus.ngrams is None:
        weighting = sklearn.feature_extraction.text.TfidfTransformer(sublinear_tf=True).fit(
            corpus.counts[trains]
        )
        return weighting.transform(corpus.counts)
    max_terms = min(MAX_TERMS, _MAX_WEIGHTS // max(len(corpus.classes), 1))
    terms = Tfidf.fit(corpus.ngrams.take(np.flatnonzero(trains)), max_terms)
    return terms.transform(corpus.ngrams)
