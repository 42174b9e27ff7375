"""How many texts of a corpus hold each word, which a later wave's words are judged against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.state import SavedState, State
from supertopics.text.ngrams import Ngrams, Tfidf, word_keys

# 400 kB of a model file. The words beyond are so rare that any subject would outnumber them.
_MOST_WORDS = 50_000


@dataclass(frozen=True)
class WordSpread:
    """It spells no word: see `Tfidf`.

    Attributes
    ----------
    n_texts : one of each cluster of copies
    words_per_text : distinct words, on average
    unseen_share : of a new text's distinct words, the share expected to be unknown to `words`
    """

    words: Tfidf
    n_texts: int
    words_per_text: float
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
        return counts[self.words.columns(word_keys(words))]

    def export_state(self) -> State:
        """For model.zip."""
        return vars(self) | {"words": self.words.export_state()}

    @classmethod
    def from_state(cls, state: SavedState) -> Self:
        """What `export_state` wrote."""
        return cls(
            Tfidf.from_state(state.section("words")),
            int(state.number("n_texts", above=0)),
            state.number("words_per_text", above=0),
            state.number("unseen_share"),
        )
