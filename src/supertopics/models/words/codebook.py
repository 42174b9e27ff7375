"""A codebook's lines as seed words: the terms of the vocabulary that each theme starts from."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array, Counts, in_memory
from supertopics.core.errors import InputError, warn
from supertopics.core.options import spell
from supertopics.core.terminal import listed
from supertopics.models.checks import MAX_TOPICS
from supertopics.text import Vectorizer
from supertopics.text.names.forms import lemmatiser
from supertopics.text.tokenizer import JOINER

# Fewer texts than this can't fill a topic with anything but their quirks.
_TEXTS_FOR_A_THEME = 5
# A line of which the corpus knows this share of the words is about the corpus, even if its words
# are alternatives that never meet in one text.
_KNOWN_SHARE = 0.75
# A theme that so many texts don't show is too rare for a topic.
_MOST_ROWS = 20_000

# The columns of each seeded topic's seed words.
Seeds = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class SeedWords:
    """The supported themes' `names` and `columns`, and the names of the others."""

    names: tuple[str, ...] = ()
    columns: Seeds = ()
    unsupported: tuple[str, ...] = ()

    def check_room(self, n_topics: int | None) -> None:
        """Refuse a number of topics that leaves a theme without one."""
        if (n_topics or MAX_TOPICS) < len(self.names):
            raise InputError(
                f"The codebook has {len(self.names):,} themes, so {n_topics or MAX_TOPICS:,} "
                f"topics are too few. Ask for more with {spell('topics')}, or shorten it."
            )


def with_room_for(seeds: Seeds, n_topics: int) -> int:
    """A default number of topics, raised until half of it is left to discover other themes."""
    return min(max(n_topics, len(seeds) + n_topics // 2), MAX_TOPICS)


def find_seed_words(codebook: Any, vectorizer: Vectorizer, counts: Counts) -> SeedWords:
    """Look each line's words up in the vocabulary, in any form and within phrases."""
    if not isinstance(codebook, Mapping) or not all(
        isinstance(text, str) for line in codebook.items() for text in line
    ):
        raise InputError("codebook must be a dict from each theme's name to its description.")
    stride = -(-counts.shape[0] // _MOST_ROWS)
    lexicon = _Lexicon(vectorizer, in_memory(counts[np.arange(0, counts.shape[0], stride)]))
    names = {name: lexicon.words(name) for name in codebook}
    lines = {name: names[name] | lexicon.words(text) for name, text in codebook.items()}
    in_lines = Counter(word for line in lines.values() for word in line)
    in_names = Counter(word for name in names.values() for word in name)
    seeds = {}
    for name, line in lines.items():
        # A word that several lines use, such as "quality", tells none of them from the others.
        own = {w for w in line if in_lines[w] == 1 or (w in names[name] and in_names[w] == 1)}
        own = own or names[name]
        n_unknown = lexicon.n_unknown(f"{name}. {codebook[name]}")
        whole_name = set() if lexicon.n_unknown(name) else names[name]
        if lexicon.supports(whole_name, own, len(line) / max(len(line) + n_unknown, 1)):
            seeds[name] = lexicon.columns(own)
    unsupported = tuple(name for name in codebook if name not in seeds)
    if unsupported:
        warn(
            f"Too few texts use the codebook's words for {listed(unsupported, 20)}, so no topic "
            "stands for that. If the texts do speak of it, describe it in their own words."
        )
    return SeedWords(tuple(seeds), tuple(seeds.values()), unsupported)


class _Lexicon:
    """The vocabulary's terms by the words in them, whatever their form."""

    def __init__(self, vectorizer: Vectorizer, counts: Counts) -> None:
        self.vectorizer, self.rules, self.counts = vectorizer, vectorizer.rules(), counts.tocsc()
        self.lemma = lemmatiser(self.rules.tokenizer.languages)
        self.terms: defaultdict[str, set[int]] = defaultdict(set)
        self.on_their_own = set()
        for term, column in vectorizer.vocabulary_.items():
            for word in (words := self.lemma(term).split(JOINER)):
                self.terms[word].add(column)
            if len(words) == 1:
                self.on_their_own.add(words[0])
        self.spellings = list(vectorizer.vocabulary_)

    def words(self, text: str) -> set[str]:
        """Those that the vocabulary knows. A phrase counts as one, if its words are not known."""
        found = {self.lemma(word) for word in self._content_words(text)} & self.on_their_own
        for column in self.vectorizer.transform([text]).indices:
            if not found & set((phrase := self.lemma(self.spellings[column])).split(JOINER)):
                self.terms[phrase].add(int(column))
                found.add(phrase)
        return found

    def n_unknown(self, text: str) -> int:
        return sum(self.lemma(word) not in self.terms for word in self._content_words(text))

    def columns(self, words: set[str]) -> tuple[int, ...]:
        return tuple(sorted(set().union(*(self.terms[word] for word in words))))

    def supports(self, name: set[str], words: set[str], known_share: float) -> bool:
        """One common word of a description, such as "place", is no sign of its theme."""
        enough = 1 if known_share >= _KNOWN_SHARE else 2
        about = self._n_present(words) >= enough
        if name:
            about |= self._n_present(name) == len(name)
        return bool(about.sum() >= _TEXTS_FOR_A_THEME)

    def _n_present(self, words: set[str]) -> Array:
        present = np.zeros(self.counts.shape[0], dtype=int)
        for word in words:
            present += self.counts[:, self.columns({word})].getnnz(axis=1) > 0
        return present

    def _content_words(self, text: str) -> list[str]:
        words = [word for _, _, word in self.rules.tokenizer.words(self.rules.clean(text)) if word]
        known, unknown = self.vectorizer.count_with_coverage(words)
        return np.array(words, dtype=object)[known.getnnz(axis=1) + unknown > 0].tolist()  # type: ignore[no-any-return]
