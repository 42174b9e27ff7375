"""Which words of a new wave are in far more of its texts than they were in the fitted corpus."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.stats import binom

from supertopics.core.arrays import Array, Counts
from supertopics.text.rules import TextRules
from supertopics.text.streams import read_streams
from supertopics.text.word_spread import WordSpread

# Fewer texts make no subject, and a name in so few might be somebody's.
_FEWEST_TEXTS = 5
# Over all the words together, an unchanged wave shows a rise at most this often.
_FALSE_ALARMS = 0.02
# A word must be this many times as common as before. It is tested against the lower figure,
# as words drift a little between any two samples, which a large wave would otherwise detect.
_LEAST_RISE, _TESTED_RISE = 3, 1.25
# A word that is only likely to have risen can't start a subject, but may join one.
_LIKELY = 0.01
# An earlier release kept only its vocabulary. A word outside it that is now in this share of the
# texts would all but surely have entered it, had it been as common then.
_UNKNOWN_SHARE, _FEWEST_UNKNOWN = 0.03, 10


@dataclass(frozen=True)
class WaveWords:
    """Which texts hold which words.

    Attributes
    ----------
    occurs : (texts, words) bool, stored by column
    is_content : (words,) neither a stop word nor a number
    """

    words: list[str]
    occurs: Counts
    is_content: Array

    @classmethod
    def of(cls, texts: Sequence[str], rules: TextRules, stop_words: Set[str]) -> Self:
        """From at least one raw text."""
        columns: dict[str, int] = {}
        content: set[str] = set()
        rows, places, done = [], [], 0
        for stream in read_streams(texts, rules, stop_words):
            numbers = np.array([columns.setdefault(word, len(columns)) for word in stream.words])
            content.update(np.array(stream.words, dtype=object)[stream.is_content])
            rows.append(stream.rows()[stream.tokens > 0] + done)
            places.append(numbers[stream.tokens[stream.tokens > 0]].astype(np.int32))
            done += len(stream.lengths)
        entries = np.concatenate(rows), np.concatenate(places)
        occurs = sparse.csc_matrix((np.ones(len(entries[0]), bool), entries), (done, len(columns)))
        return cls(list(columns), occurs, np.array([word in content for word in columns]))

    @property
    def n_texts(self) -> Array:
        """How many texts hold each word."""
        return np.asarray(np.diff(self.occurs.indptr))


class Rises(NamedTuple):
    """By word of a `WaveWords`."""

    before: Array  # the share of the earlier texts that held it; NaN if that isn't known
    excess: Array  # the share of the new texts that hold it, beyond what was to be expected
    sure: Array
    likely: Array


def rises_against(wave: WaveWords, earlier: WordSpread) -> Rises:
    """Exact tests of whether a word's texts fall to the new wave more than its size explains."""
    n_new, now = wave.occurs.shape[0], wave.n_texts
    then = earlier.text_counts(wave.words)
    # Longer texts hold every word more often. Shorter ones are given no such allowance.
    size = n_new * max(wave.occurs.nnz / n_new / earlier.words_per_text, 1)
    expected = then / earlier.n_texts * size
    tested = wave.is_content & (now >= _FEWEST_TEXTS)
    chance = _TESTED_RISE * size / (_TESTED_RISE * size + earlier.n_texts)
    p_values = np.ones(len(now))
    p_values[tested] = binom.sf(now[tested] - 1, (now + then)[tested], chance)
    has_risen = now >= _LEAST_RISE * expected
    return Rises(
        then / earlier.n_texts,
        (now - expected) / n_new,
        sure=has_risen & (p_values * max(tested.sum(), 1) < _FALSE_ALARMS),
        likely=has_risen & (p_values < _LIKELY),
    )


def rises_beyond(wave: WaveWords, known: Set[str]) -> Rises:
    """Where only a vocabulary was kept: the common words that it lacks."""
    now, share = wave.n_texts, wave.n_texts / wave.occurs.shape[0]
    likely = wave.is_content & (now >= _FEWEST_TEXTS) & [word not in known for word in wave.words]
    sure = likely & (share >= _UNKNOWN_SHARE) & (now >= _FEWEST_UNKNOWN)
    return Rises(np.full(len(now), np.nan), share, sure, likely & (share >= _UNKNOWN_SHARE / 3))


def unseen_share(wave: WaveWords, earlier: WordSpread) -> float:
    """Of the texts' distinct words, the share that the earlier corpus didn't have."""
    unseen = wave.n_texts[earlier.text_counts(wave.words) == 0].sum()
    return float(unseen / max(wave.occurs.nnz, 1))
