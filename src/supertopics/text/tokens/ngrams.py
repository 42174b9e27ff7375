"""TF-IDF of every word and pair of neighbouring words, for prediction and for the baseline.

Counting learns nothing, so it is done once for all rows; a `Tfidf` is then fitted on any of them.
A term is known only by a hash, so neither a vocabulary nor a model file need spell it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, scale_rows_to_unit
from supertopics.core.state import POSITIVE, Checked, Saved, SavedState
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.tokens.hashing import hash_pairs, hash_words
from supertopics.text.tokens.streams import WordStream, read_streams
from supertopics.text.tokens.tokenizer import BREAK

# A key fits an int32 column index. Its lowest bit is 1 for a pair.
_KEY_BITS = 30
_LAST_KEY = (1 << _KEY_BITS) - 1
# Holds every term of about 15,000 one-line texts four times over, at 1 MB of weights an output.
MAX_TERMS = 250_000
# A term of one text only keeps so few bits that one unseen term in 64 to 128 passes for such a
# term. That is too seldom to hurt a prediction, and too often to spell a text by guessing pairs.
_SPARE_BITS = 6

_ENTRIES_AT_ONCE, _BULKY_ENTRIES = 2**20, 2**24

# A group weighs about as much as a short row's terms together, so an unknown word moves it little.
_GROUP_COUNT = np.float32(400)

# 400 kB of a model file. The words beyond are so rare that any subject would outnumber them.
_MOST_WORDS = 50_000


@dataclass(frozen=True)
class Ngrams:
    """How often each text holds each word and pair: the `rows` of `table`, or all of them."""

    table: Counts
    rows: Array | None = None

    @property
    def by_key(self) -> Counts:
        """It has a column for every possible key, so never transpose it or sum over its rows."""
        return self.table if self.rows is None else self.table[self.rows]

    def __len__(self) -> int:
        return int(self.table.shape[0] if self.rows is None else len(self.rows))

    def take(self, rows: Array | slice) -> "Ngrams":
        """Most of a table's rows are not copied: it is the largest thing that a fit holds."""
        chosen = (np.arange(len(self)) if self.rows is None else self.rows)[rows]
        are_most = 2 * len(chosen) > self.table.shape[0]
        return Ngrams(self.table, chosen) if are_most else Ngrams(self.table[chosen])

    def blocks(self) -> Iterator[Counts]:
        """`by_key`, a run of rows at a time."""
        step = max(_ENTRIES_AT_ONCE * self.table.shape[0] // max(self.table.nnz, 1), 1)
        for start in range(0, max(len(self), 1), step):
            yield self.take(slice(start, start + step)).by_key

    def words(self) -> "Ngrams":
        """The same rows without their pairs."""

        def of_block(counts: Counts) -> Ngrams:
            is_word = counts.indices & 1 == 0
            starts = np.concatenate([[0], np.cumsum(is_word)])[counts.indptr]
            parts = counts.data[is_word], counts.indices[is_word], starts
            return Ngrams(sparse.csr_matrix(parts, shape=counts.shape))

        return Ngrams.stack(map(of_block, self.blocks()))

    def by_group(self, groups: Array, worded: Array) -> "Ngrams":
        """With each term, and the row itself, once more under a key of the row's group, if not -1.

        A linear model then has shared weights, and each group's departures from them. Only the
        `worded` rows keep their terms.
        """
        cells, each = self.by_key.tocoo(), np.flatnonzero(groups >= 0)
        shared = np.flatnonzero(worded[cells.row])
        own = shared[groups[cells.row[shared]] >= 0]
        rows, keys = np.append(cells.row[own], each), np.append(cells.col[own], 0 * each)
        mixed = hash_pairs(groups[rows].astype(np.uint64) + 1, keys.astype(np.uint64))
        # They pass for pairs, so that what counts a text's words is not misled.
        keys = (mixed >> np.uint64(64 - _KEY_BITS)).astype(np.int32) | 1
        counts = np.hstack([cells.data[shared], cells.data[own], np.full(len(each), _GROUP_COUNT)])
        places = np.append(cells.row[shared], rows), np.append(cells.col[shared], keys)
        return Ngrams(sparse.csr_matrix((counts, places), shape=cells.shape))

    @classmethod
    def stack(cls, blocks: Iterable["Ngrams"]) -> Self:
        """The rows of all the blocks, one block after another."""
        none = sparse.csr_matrix((0, 1 << _KEY_BITS), dtype=np.uint8)
        return cls(sparse.vstack([none, *(block.by_key for block in blocks)], format="csr"))

    @classmethod
    def of_stream(cls, stream: WordStream) -> Self:
        """The counts of texts that are already split into words."""
        keys = _keys(hash_words(stream.words)[stream.tokens], stream.tokens > 0)
        uses = (stream.rows().astype(np.int64)[:, None] << _KEY_BITS | keys)[keys >= 0]
        uses, counts = np.unique(uses, return_counts=True)
        starts = np.searchsorted(uses, np.arange(len(stream.lengths) + 1) << _KEY_BITS)
        return cls(
            sparse.csr_matrix(
                (
                    counts.astype(np.min_scalar_type(counts.max(initial=0))),
                    uses & _LAST_KEY,
                    starts,
                ),
                shape=(len(stream.lengths), 1 << _KEY_BITS),
            )
        )


def count_ngrams(texts: Sequence[str], rules: TextRules, *, cleaned: bool = False) -> Ngrams:
    """Every word and pair, stop words and numbers included. Texts are raw unless `cleaned`."""
    streams = read_streams(texts, rules, frozenset(), cleaned=cleaned)
    return Ngrams.stack(map(Ngrams.of_stream, streams))


def is_bulky(ngrams: object) -> bool:
    """Whether they are better counted again than kept through a fit."""
    return isinstance(ngrams, Ngrams) and ngrams.table.nnz > _BULKY_ENTRIES


@dataclass(frozen=True)
class UncountedNgrams:
    """Stands in for `Ngrams` that would take too much room, and counts when it is asked."""

    texts: Sequence[str]
    rules: TextRules

    @property
    def by_key(self) -> Counts:
        with progress.reporting_to(None):
            return count_ngrams(self.texts, self.rules).by_key

    def take(self, rows: Array | slice) -> "UncountedNgrams":
        chosen = np.arange(len(self.texts))[rows].tolist()
        return UncountedNgrams([self.texts[row] for row in chosen], self.rules)


def locate_ngrams(text: str, rules: TextRules) -> tuple[str, Array, Array]:
    """The cleaned text, and for each use of a term its (start, end) there and its key."""
    cleaned = rules.clean(text)
    found = [*rules.tokenizer.words(cleaned), (len(cleaned), len(cleaned), BREAK)]
    starts, ends, words = map(np.array, zip(*found, strict=True))
    keys = _keys(hash_words(words.tolist()), words != BREAK)
    pair_starts = np.where(np.roll(words, 1) != BREAK, np.roll(starts, 1), starts)
    pair_ends = np.where(words != BREAK, ends, np.roll(ends, 1))
    spans = np.array([[starts, pair_starts], [ends, pair_ends]]).transpose(2, 1, 0)
    return cleaned, spans[keys >= 0], keys[keys >= 0]


def _keys(hashes: Array, is_word: Array) -> Array:
    """(tokens, 2): the key of each word, and of the pair that ends at it; -1 for none.

    A word also pairs with the break beside it, since how a sentence opens says much about it.
    The last token is a break, and so serves as the one before the first.
    """
    both = np.stack([hashes, hash_pairs(np.roll(hashes, 1), hashes)], axis=1)
    keys = (both >> np.uint64(65 - _KEY_BITS)).astype(np.int32) << 1 | np.arange(2, dtype=np.int32)
    return np.where(np.stack([is_word, is_word | np.roll(is_word, 1)], axis=1), keys, -1)


def _commonest_keys(ngrams: Ngrams, most: int) -> tuple[Array, Array]:
    """The keys that are in most texts, in order, and in how many each is."""
    uses = np.concatenate([block.indices for block in ngrams.blocks()])
    uses.sort()
    keys, n_texts = uses[:0], np.zeros(0, np.int64)
    for part in np.split(uses, np.searchsorted(uses, uses[_ENTRIES_AT_ONCE::_ENTRIES_AT_ONCE])):
        starts = np.flatnonzero(np.diff(part, prepend=-1))
        keys = np.append(keys, part[starts])
        n_texts = np.append(n_texts, np.diff(starts, append=len(part)))
        if len(keys) > most:
            # Of terms in equally many texts, words come before pairs, and then the hash decides.
            kept = np.sort(np.argsort((keys & 1) - 2 * n_texts, kind="stable")[:most])
            keys, n_texts = keys[kept], n_texts[kept]
    return keys, n_texts


@dataclass(frozen=True, eq=False)
class Tfidf(Saved):
    """A column for each term of the training texts: (1 + ln count) × idf, in rows of length 1.

    Attributes
    ----------
    keys : of the terms in several texts, which take the first columns
    rare_keys : the highest `rare_bits` of the keys of the terms in one text
    """

    keys: Annotated[Array, Checked("keys", dtype=np.int32, low=0, high=_LAST_KEY, optional=True)]
    rare_keys: Annotated[
        Array, Checked("rare", dtype=np.int32, low=0, high=_LAST_KEY, optional=True)
    ]
    rare_bits: Annotated[int, Checked(low=1, high=_KEY_BITS)]
    idf: Annotated[Array, Checked("terms", dtype=np.float32, low=1, optional=True)]

    @classmethod
    def fit(cls, ngrams: Ngrams, max_terms: int = MAX_TERMS) -> Self:
        """Keep every term or, if there are over `max_terms`, those in most texts."""
        keys, n_texts = _commonest_keys(ngrams, max_terms)
        rare = n_texts == 1
        rare_bits = min(int(rare.sum()).bit_length() + _SPARE_BITS, _KEY_BITS)
        rare_keys = keys[rare] >> _KEY_BITS - rare_bits
        rare_keys = rare_keys[np.diff(rare_keys, prepend=-1) > 0]
        n_texts = np.concatenate([n_texts[~rare], np.ones(len(rare_keys))])
        idf = 1 + np.log((1 + len(ngrams)) / (1 + n_texts))
        return cls(keys[~rare], rare_keys, rare_bits, idf.astype(np.float32))

    @property
    def n_terms(self) -> int:
        return len(self.idf)

    def text_counts(self, n_texts: int) -> Array:
        """How many of the `n_texts` that it was fitted on hold each term."""
        counts: Array = np.rint((1 + n_texts) / np.exp(self.idf.astype(float) - 1) - 1)
        return counts

    def transform(self, ngrams: Ngrams) -> Counts:
        """Float32 weights of shape (texts, terms). A text with no known term is a row of zeros."""
        if ngrams.table.nnz <= _ENTRIES_AT_ONCE:
            return self._weights(ngrams.by_key)
        # Stacking the blocks would hold them twice, whereas room that stays unused costs nothing.
        data, columns = (np.empty(ngrams.table.nnz, kind) for kind in (np.float32, np.int32))
        ends = [np.zeros(1, np.int64)]
        for block in map(self._weights, ngrams.blocks()):
            filled = slice(start := ends[-1][-1], start + block.nnz)
            data[filled], columns[filled] = block.data, block.indices
            ends.append(start + block.indptr[1:].astype(np.int64))
        for array in (data, columns):
            array.resize(filled.stop, refcheck=False)
        return sparse.csr_matrix((data, columns, np.concatenate(ends)), (len(ngrams), self.n_terms))

    def _weights(self, counts: Counts) -> Counts:
        columns = self.columns(counts.indices)
        known = columns >= 0
        columns = columns[known]
        starts = np.concatenate([[0], np.cumsum(known)])[counts.indptr]
        weights = sparse.csr_matrix(
            (
                (1 + np.log(counts.data[known], dtype=np.float32)) * self.idf[columns],
                columns,
                starts,
            ),
            shape=(counts.shape[0], self.n_terms),
        )
        weights.sum_duplicates()
        return scale_rows_to_unit(weights)

    def unknown_share(self, ngrams: Ngrams) -> Array:
        """The share of each text's words that have no column; 1 for a text with no word."""
        counts = ngrams.by_key
        rows = np.repeat(np.arange(len(ngrams)), np.diff(counts.indptr))
        uses = np.where(counts.indices & 1, 0, counts.data)
        known = np.bincount(rows, uses * (self.columns(counts.indices) >= 0), len(ngrams))
        share: Array = 1 - known / np.maximum(np.bincount(rows, uses, len(ngrams)), 1)
        return share

    def columns(self, keys: Array) -> Array:
        """The column of each key, or -1."""
        common, rare = self._indexes
        columns: Array = common.get_indexer(keys).astype(np.int32)
        missed = np.flatnonzero(columns < 0)
        places = rare.get_indexer(keys[missed] >> _KEY_BITS - self.rare_bits)
        columns[missed] = np.where(places < 0, -1, places + len(self.keys))
        return columns

    def terms(self, texts: Iterable[str], rules: TextRules) -> list[str]:
        """Each column's term as `texts` first spell it, in lower case; "" if they lack it."""
        terms = [""] * self.n_terms
        for text in texts:
            cleaned, spans, keys = locate_ngrams(text, rules)
            for (start, end), column in zip(spans, self.columns(keys), strict=True):
                if column >= 0 and not terms[column]:
                    terms[column] = cleaned[start:end].lower()
        return terms

    def check_state(self, state: SavedState) -> None:
        for name, keys in (("keys", self.keys), ("rare_keys", self.rare_keys)):
            if (np.diff(keys) <= 0).any():
                raise state.damaged(name, "is out of order")
        if len(self.keys) + len(self.rare_keys) != self.n_terms:
            raise state.damaged("idf", "doesn't match the keys")

    @cached_property
    def _indexes(self) -> tuple[pd.Index, pd.Index]:
        return pd.Index(self.keys), pd.Index(self.rare_keys)


@dataclass(frozen=True)
class WordSpread(Saved):
    """How many texts of a corpus held each word, to compare a later wave with. It spells none.

    Attributes
    ----------
    n_texts : one of each cluster of near-duplicates
    words_per_text : distinct words, on average
    unseen_share : of a new text's distinct words, the share expected to be unknown to `words`
    """

    words: Tfidf
    n_texts: Annotated[int, Checked(low=1)]
    words_per_text: Annotated[float, Checked(low=POSITIVE)]
    unseen_share: float

    @classmethod
    def of(cls, ngrams: Ngrams, held_out: Array) -> Self:
        """From the counts of at least one text, and a mask of those that were held out."""
        uses = ngrams.words()
        words, n_uses = Tfidf.fit(uses, _MOST_WORDS), max(uses.by_key.nnz, 1)
        # Good and Turing: a word is as likely to be new as a use is to be its word's only one.
        n_repeated = words.text_counts(len(uses))[: len(words.keys)].sum()
        unseen = 1 - n_repeated / n_uses
        # That is too low where texts come in groups, which are held out whole.
        if len(later := uses.take(held_out).by_key.indices):
            earlier = Tfidf.fit(uses.take(~held_out), _MOST_WORDS)
            unseen = max(unseen, (earlier.columns(later) < 0).mean())
        return cls(words, len(uses), n_uses / len(uses), float(unseen))

    def text_counts(self, words: Sequence[str]) -> Array:
        """How many texts held each of `words`; 0 for none, or next to none."""
        counts: Array = np.append(self.words.text_counts(self.n_texts), 0)
        return counts[self.words.columns(_word_keys(words))]


def _word_keys(words: Sequence[str]) -> Array:
    """The key of each word, as the tokenizer spells it."""
    return _keys(hash_words(words), np.ones(len(words), dtype=bool))[:, 0]
