"""Which topic each passage is about, and how novel a text is, for the models of word counts.

A passage is either about no topic, and draws its words from the corpus at large, or about one
topic, and draws most of them from that. The text's shares are the topics' prior. Nothing here
sees a target.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, in_memory, ragged_positions
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import NO_TOPIC, columns_at
from supertopics.models.linear.stacking import OutOfFold
from supertopics.text import Vectorizer
from supertopics.text.cleaning.non_answers import non_answers
from supertopics.text.passages import split_passages

# Only so many texts' passages are held as strings at a time.
_TEXTS_AT_ONCE = 2000

# Of the words in a passage about a topic, the share that comes from the topic.
_ON_TOPIC = 0.7
# A word is taken to be at least this likely in every topic, times 1 / V. Otherwise one that was
# seen three times, by chance all in one topic, would count as much as the topic's first word.
_SMOOTHING = 0.1
# Before its words are read, the odds that a passage is about no topic: about one in four is filler.
_ODDS_OF_NONE = 0.3
# Neighbouring topics divide a passage's probability, so one half would leave most passages out.
_LEAST_PROBABILITY = 1 / 3
# Without passages to go by, a topic is mentioned if it has half the words of a clause of ten,
# or of a shorter text, and at least a tenth of the text.
_LEAST_WORDS, _SHARE_RANGE = 5, (0.1, 0.5)
# Bounds the (passages, topics) arrays at 16 MB.
_ENTRIES_AT_ONCE = 2**22

# What an unknown word counts against a text, in the units of a known word's log lift.
_UNKNOWN_COST = 2.0
# A short text's mean is taken as if it had this many more ordinary words, since a few say little.
_PRIOR_WORDS = 2
# In a larger corpus, too few tokens are of words that only just made it into the vocabulary.
_MOST_ROWS_WITH_MARGINAL_WORDS = 20_000
# The default vocabulary asks for no more texts than this of a word, in a corpus of that size.
_MOST_MARGINAL_TEXTS = 5


@dataclass(frozen=True)
class CountedPassages:
    """Passages in the order of their texts, and within a text in reading order.

    Attributes
    ----------
    sizes : (texts,) how many passages each has
    unknown : (texts,) its words that are neither in the vocabulary nor stop words
    spans : (passages, 2) offsets into the user's own text
    table, places : where the passages' `counts` are, so that taking rows copies none
    non_answer : (passages,) None under the text rules of earlier releases
    vectorizer : which counted them
    """

    sizes: Array
    unknown: Array
    spans: Array
    table: Counts
    places: Array
    non_answer: Array | None
    vectorizer: Vectorizer

    @classmethod
    def of(cls, corpus: Corpus, vectorizer: Vectorizer) -> Self:
        """Split the texts, and count each passage's words."""
        texts, n_columns = corpus.given_texts, len(corpus.text_columns) or 1
        sizes, unknown, spans, counts, stock = [], [], [], [], []
        with progress.task("Finding sentences and clauses", len(texts)) as advance:
            for start in range(0, max(len(texts), 1), _TEXTS_AT_ONCE):
                found = split_passages(texts[start : start + _TEXTS_AT_ONCE], vectorizer.rules())
                with progress.reporting_to(None):
                    known, others = vectorizer.count_cleaned(found.texts.tolist())
                sizes.append(np.diff(found.indptr))
                unknown.append(np.bincount(found.row.astype(int), others, found.n_rows))
                spans.append(np.column_stack([found.start, found.end]).astype(np.int64))
                counts.append(known.astype(np.min_scalar_type(known.data.max(initial=0))))
                rows = start + found.row.astype(int)
                cells = found.row * n_columns + columns_at(corpus.column_ends, rows, found.start)
                stock.append(non_answers(found.texts, cells.astype(int)))
                advance(found.n_rows)
        per_text = np.concatenate(sizes), np.concatenate(unknown)
        non_answer = np.concatenate(stock) if vectorizer.rules().version >= 3 else None
        table = sparse.vstack(counts, "csr")
        places = np.arange(table.shape[0])
        return cls(*per_text, np.concatenate(spans), table, places, non_answer, vectorizer)

    @cached_property
    def counts(self) -> Counts:
        """(passages, words), in the narrowest type that holds them."""
        return self.table[self.places]

    @property
    def rows(self) -> Array:
        """(passages,) the text of each."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def answered(self) -> Array | None:
        """(texts,) False for those that have passages, and only non-answers."""
        if self.non_answer is None:
            return None
        return np.asarray(
            np.bincount(self.rows, self.non_answer, len(self.sizes)) < self.sizes.clip(1)
        )

    def take(self, rows: Array) -> "CountedPassages":
        sizes, ends = self.sizes[rows], np.cumsum(self.sizes)[rows]
        kept = ragged_positions(ends - sizes, sizes)
        non_answer = None if self.non_answer is None else self.non_answer[kept]
        parts = self.spans[kept], self.table, self.places[kept], non_answer, self.vectorizer
        return CountedPassages(sizes, self.unknown[rows], *parts)


class TopicLifts:
    """How much likelier each word is in a passage about each topic than in one about none."""

    def __init__(self, topic_word: Array) -> None:
        self.topic_word = topic_word

    @cached_property
    def logs(self) -> Array:
        """(words, topics)."""
        smoothed = self.topic_word + _SMOOTHING / self.topic_word.shape[1]
        lifts = 1 - _ON_TOPIC + _ON_TOPIC * smoothed / smoothed.mean(axis=0)
        return np.ascontiguousarray(np.log(lifts).T, dtype=np.float32)

    def assign(self, counts: Counts, rows: Array, shares: Array) -> tuple[Array, Array]:
        """Each passage's topic or `NO_TOPIC`, and the probability of its likeliest topic.

        `counts` are the passages', `shares` the texts', and `rows` says which is in which.
        """
        topics, probabilities = np.empty(len(rows), dtype=int), np.empty(len(rows))
        step = max(_ENTRIES_AT_ONCE // shares.shape[1], 1)
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            lifts = counts[block].astype(np.float32) @ self.logs
            logits = lifts + np.log(shares[rows[block]].astype(np.float32) + 1e-30)
            best, peaks = logits.argmax(axis=1), logits.max(axis=1)
            log_totals = np.log(np.exp(logits - peaks[:, None]).sum(axis=1, dtype=np.float64))
            posterior = np.exp(-np.logaddexp(log_totals, np.log(_ODDS_OF_NONE) - peaks))
            # The text's shares alone don't do: the passage's own words must speak for the topic.
            fits = (posterior >= _LEAST_PROBABILITY) & (lifts[np.arange(len(best)), best] > 0)
            topics[block], probabilities[block] = np.where(fits, best, NO_TOPIC), posterior
        return topics, probabilities

    def word_fits(self, counts: Counts, shares: Array) -> Counts:
        """Sparse (texts, words): the terms of `fit_of`'s sums."""
        fits = counts.astype(np.float64)
        for row, (start, end) in enumerate(pairwise(fits.indptr)):
            fits.data[start:end] *= self.logs[fits.indices[start:end]] @ shares[row]
        return fits

    def fit_of(self, counts: Counts, shares: Array) -> Array:
        """(texts,) the log lift of each text's words in its own topics, summed over its words."""
        return np.asarray(np.einsum("dk,dk->d", counts @ self.logs, shares))


def mentions_from_shares(shares: Array, lengths: Array) -> Array:
    """(texts, topics) bool, for ready counts, which have no passages."""
    least = np.clip(_LEAST_WORDS / np.maximum(lengths, 1), *_SHARE_RANGE)
    return np.asarray((shares >= least[:, None]) & (lengths > 0)[:, None])


def misfit(fit: Array, n_known: Array, n_unknown: Array | int) -> Array:
    """Per word: the cost of the unknown ones, less the known ones' `fit` to the text's topics."""
    return np.asarray((_UNKNOWN_COST * n_unknown - fit) / (n_known + n_unknown + _PRIOR_WORDS))


def validation_strangeness(
    corpus: Corpus,
    vectorizer: Vectorizer,
    unseen: OutOfFold,
    margins: Array | float,
    final_fits: Callable[[Counts], Counts],
) -> Array:
    """The validation rows' novelty scores, in rising order, as if the vocabulary had not seen them.

    The folds' models may by chance fit better than the final one, whose `final_fits` are as
    `unseen.word_fits`. New texts are no less novel to it than its own, so those are a floor.
    """
    rows, order = np.unique(unseen.rows, return_inverse=True)
    sample = corpus.take(rows)
    counts, unknown = in_memory(sample.counts)[order], np.zeros(len(order))
    stays = np.ones(counts.shape[1])
    if corpus.texts is not None:
        passages = sample.passages or CountedPassages.of(sample.in_memory(), vectorizer)
        assert isinstance(passages, CountedPassages)
        unknown = passages.unknown[order]
        if vectorizer.vocabulary is None and len(corpus) <= _MOST_ROWS_WITH_MARGINAL_WORDS:
            n_texts = in_memory(corpus.counts).getnnz(axis=0)
            # In a tiny vocabulary even the rarest word may be far above the threshold.
            stays = (n_texts > min(n_texts.min(), _MOST_MARGINAL_TEXTS)).astype(float)
    n_known, n_unknown = counts @ stays, unknown + counts @ (1 - stays)
    by_model = [
        np.sort(misfit(fits @ stays, n_known, n_unknown) - margins)
        for fits in (unseen.word_fits, final_fits(counts.astype(np.float64)))
    ]
    return np.asarray(np.max(by_model, axis=0))
