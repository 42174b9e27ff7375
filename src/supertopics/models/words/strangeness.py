"""How unlike the training texts a text's words are."""

from collections.abc import Callable

import numpy as np

from supertopics.core.arrays import Array, Counts, in_memory
from supertopics.core.corpus import Corpus
from supertopics.models.words.out_of_fold import OutOfFold
from supertopics.models.words.passages import CountedPassages
from supertopics.text import Vectorizer

# What an unknown word counts against a text, in the units of a known word's log lift.
_UNKNOWN_COST = 2.0
# A short text's mean is taken as if it had this many more ordinary words, since a few say little.
_PRIOR_WORDS = 2
# In a larger corpus, too few tokens are of words that only just made it into the vocabulary.
_MOST_ROWS_WITH_MARGINAL_WORDS = 20_000
# The default vocabulary asks for no more texts than this of a word, in a corpus of that size.
_MOST_MARGINAL_TEXTS = 5


def misfit(fit: Array, n_known: Array, n_unknown: Array | int) -> Array:
    """Per word: the cost of the unknown ones, less the known ones' `fit` to the text's topics."""
    return np.asarray((_UNKNOWN_COST * n_unknown - fit) / (n_known + n_unknown + _PRIOR_WORDS))


def validation_strangeness(
    corpus: Corpus,
    vectorizer: Vectorizer,
    unseen: OutOfFold,
    sureness: Array | float,
    final_fits: Callable[[Counts], Counts],
) -> Array:
    """That of the validation rows, in rising order, as if the vocabulary had not seen them either.

    The folds' models may by chance fit better than the final one, whose `final_fits` are as
    `unseen.word_fits`. New texts are no less strange to it than its own, so those are a floor.
    """
    rows, order = np.unique(unseen.rows, return_inverse=True)
    sample = corpus.take(rows)
    counts, unknown = in_memory(sample.counts)[order], np.zeros(len(order))
    stays = np.ones(counts.shape[1])
    if corpus.texts is not None:
        passages = sample.passages or CountedPassages.of(in_memory(sample.texts), vectorizer)
        unknown = passages.unknown[order]
        if vectorizer.vocabulary is None and len(corpus) <= _MOST_ROWS_WITH_MARGINAL_WORDS:
            n_texts = in_memory(corpus.counts).getnnz(axis=0)
            # In a tiny vocabulary even the rarest word may be far above the threshold.
            stays = (n_texts > min(n_texts.min(), _MOST_MARGINAL_TEXTS)).astype(float)
    n_known, n_unknown = counts @ stays, unknown + counts @ (1 - stays)
    by_model = [
        np.sort(misfit(fits @ stays, n_known, n_unknown) - sureness)
        for fits in (unseen.word_fits, final_fits(counts.astype(np.float64)))
    ]
    return np.asarray(np.max(by_model, axis=0))
