"""A codebook's lines as seed words: the terms of the vocabulary that each theme starts from."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Counts, in_memory
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import caution
from supertopics.core.options import spell
from supertopics.core.terminal import listed
from supertopics.models.checks import MAX_TOPICS, check_codebook
from supertopics.text import Vectorizer
from supertopics.text.naming.words import lemmatiser
from supertopics.text.tokens.stop_words import JUDGEMENTS, NEGATIONS
from supertopics.text.tokens.tokenizer import JOINER

# Fewer texts than this can't fill a topic with anything but their quirks.
_TEXTS_FOR_A_THEME = 5
# Words of one theme meet in a text at least this many times as often as chance would have it.
_LEAST_LIFT = 2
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
    codebook = check_codebook(codebook)
    stride = -(-counts.shape[0] // _MOST_ROWS)
    lexicon = _Lexicon(vectorizer, in_memory(counts[np.arange(0, counts.shape[0], stride)]))
    names = {name: lexicon.words(name) for name in codebook}
    # "Good" in a description would draw in the praise of everything.
    lines = {
        name: names[name] | (lexicon.words(text) - lexicon.judgements or lexicon.words(text))
        for name, text in codebook.items()
    }
    in_lines = Counter(word for line in lines.values() for word in line)
    in_names = Counter(word for name in names.values() for word in name)
    seeds = {}
    for name, line in lines.items():
        # A word that several lines use, such as "quality", tells none of them from the others.
        own = {w for w in line if in_lines[w] == 1 or (w in names[name] and in_names[w] == 1)}
        if lexicon.supports(names[name], own := own or names[name]):
            seeds[name] = lexicon.columns(own)
    unsupported = tuple(name for name in codebook if name not in seeds)
    if unsupported:
        wording = (
            "Too few texts use the codebook's words for {themes}, so no topic stands for that. "
            "If the texts do speak of it, describe it in their own words."
        )
        warn(caution("unsupported_codes", wording, themes=listed(unsupported, 20)))
    return SeedWords(tuple(seeds), tuple(seeds.values()), unsupported)


class _Lexicon:
    """The vocabulary's terms by the words in them, whatever their form."""

    def __init__(self, vectorizer: Vectorizer, counts: Counts) -> None:
        self.vectorizer, self.rules, self.counts = vectorizer, vectorizer.rules(), counts.tocsc()
        languages = self.rules.tokenizer.languages
        self.lemma = lemmatiser(languages)
        lists = [words.get(code, "") for words in (JUDGEMENTS, NEGATIONS) for code in languages]
        self.judgements = set(map(self.lemma, " ".join(lists).split()))
        self.terms: dict[str, set[int]] = {}
        for term, column in vectorizer.vocabulary_.items():
            for word in self.lemma(term).split(JOINER):
                self.terms.setdefault(word, set()).add(column)

    def words(self, text: str) -> set[str]:
        """The lemmas of all but the stop words, whether or not the vocabulary has them."""
        words = [word for _, _, word in self.rules.tokenizer.words(self.rules.clean(text)) if word]
        known, unknown = self.vectorizer.count_with_coverage(words)
        return {self.lemma(words[n]) for n in np.flatnonzero(known.getnnz(axis=1) + unknown)}

    def columns(self, words: set[str]) -> tuple[int, ...]:
        return tuple(sorted({column for word in words for column in self.terms.get(word, ())}))

    def supports(self, name: set[str], words: set[str]) -> bool:
        """Whether texts use a theme's whole name, most of its words, or two of them together.

        One common word of a description, such as "place", is no sign of its theme.
        """
        uses = {w: self.counts[:, self.columns({w})].getnnz(axis=1) > 0 for w in name | words}
        known = np.array([uses[word] for word in words if uses[word].any()], dtype=float)
        if not len(known) or known.any(axis=0).sum() < _TEXTS_FOR_A_THEME:
            return False
        named = np.all([uses[word] for word in name], axis=0).sum() >= _TEXTS_FOR_A_THEME
        together = np.triu(known @ known.T, 1)
        by_chance = np.outer(known.sum(axis=1), known.mean(axis=1))
        linked = together >= np.maximum(_LEAST_LIFT * by_chance, _TEXTS_FOR_A_THEME)
        return bool(named or 2 * len(known) > len(words) or linked.any())
