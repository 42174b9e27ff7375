"""Which rows of a corpus are independent evidence, and which only repeat each other."""

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.splits import row_identities
from supertopics.evaluation.intervals import MIN_GROUPS, Units

# A text this short that comes up this often, such as "very good", is a stock phrase that many
# people write, and no copy.
_STOCK_WORDS, _STOCK_ROWS = 5, 20
# Copies that would chain this share of the rows into one unit are a form that all groups fill in.
_LARGEST_CHAIN = 1 / MIN_GROUPS


def independent_units(corpus: Corpus) -> Units:
    """Rows, but copies of a text are one unit; or groups, joined where they share a text."""
    if corpus.groups is None:
        return distinct_texts(corpus)
    groups = Units.of(len(corpus), corpus.groups)
    texts = _texts(corpus, corpus.counts.getnnz(axis=1) <= _STOCK_WORDS)
    # Each row links its group to its text, in a graph of the groups and then the texts.
    links = np.ones(len(corpus)), (groups.codes, groups.count + texts.codes)
    graph = sparse.csr_matrix(links, shape=(groups.count + texts.count,) * 2)
    joined = sparse.csgraph.connected_components(graph, directed=False)[1][groups.codes]
    if np.bincount(joined).max(initial=0) > _LARGEST_CHAIN * len(corpus):
        return groups
    return Units.of(len(corpus), joined)


def distinct_texts(corpus: Corpus) -> Units:
    """A unit for each text with its copies."""
    codes = _texts(corpus, np.zeros(len(corpus), dtype=bool)).codes
    is_short = corpus.counts.getnnz(axis=1) <= _STOCK_WORDS
    return _texts(corpus, is_short & (np.bincount(codes)[codes] > _STOCK_ROWS))


def _texts(corpus: Corpus, alone: Array) -> Units:
    """Rows that are `alone`, or blank, are each a unit of their own."""
    n_rows = len(corpus)
    copies = row_identities(corpus.counts) if corpus.copies is None else corpus.copies
    names = np.where(
        alone | ~corpus.has_text, -1 - np.arange(n_rows), Units.of(n_rows, copies).codes
    )
    texts = Units.of(n_rows, names, "distinct texts")
    return texts if texts.count < n_rows else Units.of(n_rows, None)
