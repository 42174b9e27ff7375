"""How much of some new texts a model's vocabulary knows."""

from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import warn
from supertopics.core.terminal import counted


@dataclass
class Coverage:
    """A running count, over one batch or many. Blank texts are left out."""

    known_words: int = 0
    unknown_words: int = 0
    texts: int = 0
    texts_without_known_words: int = 0

    def add(self, counts: Counts, unknown: Array, has_text: Array) -> None:
        known = np.asarray(counts.sum(axis=1)).ravel()
        self.known_words += int(known.sum())
        self.unknown_words += int(unknown.sum())
        self.texts += int(has_text.sum())
        self.texts_without_known_words += int(((known == 0) & has_text).sum())

    def notes(self) -> list[str]:
        return no_known_word_notes(self.texts_without_known_words, self.texts)

    def warn_if_poor(self) -> None:
        blank = self.texts_without_known_words
        if self.unknown_words and (self.unknown_words > self.known_words or blank > self.texts / 4):
            share = self.unknown_words / (self.known_words + self.unknown_words)
            none = f", and {blank:,} of {self.texts:,} have no known word" if blank else ""
            warn(
                f"{share:.0%} of the words in these texts are unknown to the model{none}. They may "
                "be in another language or on another subject, so don't trust the predictions."
            )


def no_known_word_notes(n_without: int, n_texts: int) -> list[str]:
    if not n_without:
        return []
    return [
        f"{n_without:,} of {counted(n_texts, 'text')} {'has' if n_without == 1 else 'have'} no "
        "known word (n_words is 0), so word counts say nothing about "
        f"{'it' if n_without == 1 else 'them'}."
    ]
