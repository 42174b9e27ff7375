"""What a corpus shows of its words: where each occurs, how coherently, and what kind it is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.codebook import Definition
from supertopics.models.passages.coder import IN_GENERAL, Usage, is_form_of
from supertopics.models.passages.reading import EmbeddedPassages, Words
from supertopics.models.passages.sentiment import Head, read_table
from supertopics.models.passages.vectors import unit
from supertopics.text.naming.words import lemmatiser

_MOST_PASSAGES, _PASSAGES_A_TEXT = 20_000, 25
_COMMON_SHARE, _CROWD = 0.02, 3
# A description is filled up to so many words from the thesaurus, and cut at so many.
_FULL_LINE, _MOST_WORDS = 12, 18
# The mean resultant length of a word's passages. "Time" turns up anywhere, and stays below.
COHERENT = 0.33
_DOUBLED = re.compile(r"(.{2,}(.))\2(?:ed|ing)")
_MID_SENTENCE = re.compile(r"(?<=[\w,] )[^\W\d_]+")


def union(places: Iterable[Array]) -> Array:
    """Of sorted arrays of passages."""
    parts = list(places)
    if len(parts) == 1:
        return parts[0]
    return np.flatnonzero(np.bincount(np.concatenate([np.empty(0, int), *parts])))


@dataclass
class Proposal:
    """
    Attributes
    ----------
    words : for each, the passages that have it
    listed : whether it is an entry of the thesaurus
    attested : whether several of that entry's words bear each other out
    spare : its words that the corpus lacks
    n_foreign : the passages of the siblings that it has taken in
    """

    name: str
    words: dict[str, Array]
    parent: str = ""
    listed: bool = False
    attested: bool = False
    spare: Sequence[str] = ()
    n_foreign: int = 0

    @property
    def passages(self) -> Array:
        return union(self.words.values())

    def absorb(self, other: "Proposal") -> None:
        """Take in another subject, under a name that covers both once its own no longer fits."""
        self.n_foreign += len(other.passages) * (other.listed and other.parent == self.parent)
        self.words |= other.words
        if self.n_foreign > 0.25 * len(self.passages):
            self.name = self.parent + IN_GENERAL

    def lies_in(self, other: "Proposal") -> bool:
        """Whether it only comes along with that one, as "order" does in "waiting to order"."""
        return bool(np.isin(self.passages, other.passages, assume_unique=True).mean() > 0.7)

    def commonest(self) -> list[str]:
        return sorted(self.words, key=lambda word: (-len(self.words[word]), word))

    def definition(self) -> Definition:
        words = [
            *self.commonest()[:_MOST_WORDS],
            *self.spare[: max(_FULL_LINE - len(self.words), 0)],
        ]
        return Definition(self.name, ", ".join(words), self.parent)


@dataclass
class Concordance:
    """Where each word and pair of a sample of passages occurs, and what that says of it.

    Attributes
    ----------
    has_subject : (passages,) the probability that each is neither a verdict nor a non-answer
    places : by every form of a word, or of a pair, the passages that have it
    terms : the commonest spelling of each word of substance, and of each such pair that recurs
    """

    passages: EmbeddedPassages
    has_subject: Array
    stop_words: frozenset[str]
    places: dict[str, Array] = field(init=False)
    terms: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.lexicon, self.rows = self.passages.lexicon, self.passages.spans.row
        self.languages = self.passages.reader.rules.tokenizer.languages
        self.n_texts = len(np.unique(self.rows))
        words = self.words = self.passages.words(self.stop_words)
        self._index(words)
        vectors, subjects = self.lexicon.vectors(self.terms), self.passages.subjects()
        centres = subjects.mean(axis=0), self.lexicon.vectors(words.distinct or ["."]).mean(axis=0)
        self.usage = Usage(*centres, sorted(self.stop_words), [], [])
        self.meanings, self.senses = self.usage.meanings(subjects), self.usage.senses(vectors)
        self.sizes = np.array([self.size(self.places[term]) for term in self.terms], dtype=int)
        self.coherence = np.array([self.coherence_of(self.places[term]) for term in self.terms])
        self.nounness = self._nounness(vectors)
        self.own_subject = self._own_subject(vectors)
        self.usage = self._usage()

    def _index(self, words: Words) -> None:
        lemma, found = lemmatiser(self.languages), defaultdict(list)
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        content = set(words.distinct)

        @cache
        def forms(word: str) -> tuple[str, ...]:
            """The last is its key."""
            doubled = _DOUBLED.fullmatch(word)
            spelt = word, doubled[1] if doubled else word, lemma(word)
            return tuple(
                dict.fromkeys(form for form in spelt if form == word or form not in self.stop_words)
            )

        for passage, tokens in enumerate(words.tokens):
            pairs = [pair for pair in pairwise(tokens) if all(pair)]
            keys = {form for word in tokens if word for form in forms(word)}
            keys |= {f"{a} {b}" for one, two in pairs for a in forms(one) for b in forms(two)}
            for key in keys:
                found[key].append(passage)
            for run in [(word,) for word in tokens] + pairs:
                if content.issuperset(run):
                    spellings[" ".join(forms(word)[-1] for word in run)][" ".join(run)] += 1
        listed = (word for entry in self.thesaurus for word in entry.words)
        self.places = {word: np.array(found[word]) for word in listed if len(found[word]) > 1}
        least, self.terms = max(min(3, self.n_texts // 20), len(self.rows) // 2000, 1), []
        for key, spelt in sorted(spellings.items()):
            n, rarest = len(found[key]), min(len(found[part]) for part in key.split())
            if n >= least and (" " not in key or n >= max(2 * least, 6, 0.15 * rarest)):
                self.terms.append(term := min(spelt, key=lambda s: (-spelt[s], s)))
                self.places[term] = np.array(found[key])
        self.terms = list(dict.fromkeys(self.terms))

    def among(self, kept: Array) -> "Concordance":
        """As if there were only the passages of this mask. What is known of each word stays."""
        part = copy(self)
        places = ((word, passages[kept[passages]]) for word, passages in self.places.items())
        part.places = {word: passages for word, passages in places if len(passages)}
        part.n_texts = self.size(np.flatnonzero(kept))
        return part

    @cached_property
    def thesaurus(self) -> list[Proposal]:
        """Its entries, without passages. It is of no use in other languages."""
        entries = read_table("subjects.tsv") if self.languages[0] == "en" else []
        none, spell = np.empty(0, int), self.lexicon.spelling
        return [
            Proposal(
                row["theme"], {spell(w): none for w in row["words"].split(",")}, row["parent"], True
            )
            for row in entries
        ]

    def size(self, passages: Array) -> int:
        """In texts, so that no long one counts for much."""
        return int(np.count_nonzero(np.diff(self.rows[passages], prepend=-1)))

    def coherence_of(self, passages: Array) -> float:
        """Their mean resultant length, without each passage's likeness to itself."""
        total, n = self.meanings[passages].sum(axis=0), len(passages)
        return float(np.sqrt(max(total @ total - n, 0) / max(n * (n - 1), 1)))

    def context(self, passages: Array) -> Array:
        return unit(self.meanings[passages].sum(axis=0))

    def is_about_something(self, passages: Array) -> bool:
        """Not so for "return" where people write that they will."""
        return bool(self.has_subject[passages].mean() > 0.6)

    def profile(self, proposal: Proposal) -> Array:
        """A unit vector, half of its words and half of their passages."""
        weights = np.sqrt([len(passages) for passages in proposal.words.values()])
        senses = self.usage.senses(self.lexicon.vectors(list(proposal.words)))
        return unit(np.concatenate([unit(weights @ senses), self.context(proposal.passages)]))

    def companies(self, proposals: Sequence[Proposal]) -> Array:
        """(proposals, words) what else is said in each one's passages, at a length of up to 1."""
        incidence, distinct = self.words.incidence, self.words.distinct
        rates = incidence[self.is_first].getnnz(axis=0) / self.is_first.sum()
        excess = np.zeros((len(proposals), len(distinct)), np.float32)
        for row, proposal in zip(excess, proposals, strict=True):
            passages = self.firsts(proposal.passages)
            observed = np.bincount(incidence[passages].indices, minlength=len(distinct))
            expected = rates * len(passages)
            # Capped, or one shared word would be enough.
            row[:] = ((observed - expected - 1) / np.sqrt(expected + 1)).clip(0, 1.5)
            own = {part for word in proposal.words for part in word.split()}
            for place in np.flatnonzero(row):
                row[place] *= not any(is_form_of(distinct[place], word) for word in own)
        # What is said of most subjects, as "was great" is, joins none.
        excess *= (excess > 0).sum(axis=0) <= max(len(proposals) / 3, 3)
        return np.asarray(excess / np.sqrt(np.square(excess).sum(axis=1, keepdims=True) + 4))

    @cached_property
    def is_first(self) -> Array:
        """(passages,) False for those that repeat an earlier one."""
        return np.asarray(~pd.Series(self.passages.spans.texts).duplicated())

    def firsts(self, passages: Array) -> Array:
        return np.asarray(passages[self.is_first[passages]])

    def is_crowd(self, passages: Array) -> bool:
        """Whether their mean vector may be saved: it is no one text's own."""
        return self.size(self.firsts(passages)) >= _CROWD

    @cached_property
    def word_kinds(self) -> Head:
        """Tells the names of things, first, from judgements, vague nouns, other words and names."""
        kinds = [row["words"].split() for row in read_table("word_kinds.tsv")]
        vectors = self.lexicon.vectors([word for kind in kinds for word in kind])
        return Head.fit(vectors, np.repeat(range(len(kinds)), [len(k) for k in kinds]), 20.0)

    @cached_property
    def written(self) -> dict[str, str]:
        """The words that are mostly written with capitals within a sentence, as they are."""
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for text in self.passages.spans.texts:
            for word in [] if text.isupper() or text.istitle() else _MID_SENTENCE.findall(text):
                spellings[word.lower()][word] += 1
        return {
            word: min(set(spelt) - {word}, key=lambda s: (-spelt[s], s))
            for word, spelt in spellings.items()
            if spelt[word] < 0.6 * (spelt.total() - 1)
        }

    def _nounness(self, vectors: Array) -> Array:
        """The kinds were taught in English, so another language's nouns get the doubt."""
        nounness = self.word_kinds.probabilities(vectors)[:, 0]
        if self.languages[0] == "de":  # It writes them with a capital.
            nounness = np.maximum(nounness, [term in self.written for term in self.terms])
        return nounness if self.languages[0] == "en" else np.sqrt(nounness)

    def is_synonym(self, word: str, other: str) -> bool:
        """Loosely, as "costs" is of "price"."""
        one, two = self.usage.senses(self.lexicon.vectors([word, other]))
        return bool(one @ two > 0.5)

    def is_noun(self, word: str) -> bool:
        return bool(self.word_kinds.probabilities(self.lexicon.vectors([word]))[0, 0] > 0.6)

    def is_vague(self, word: str) -> bool:
        return bool(self.word_kinds.probabilities(self.lexicon.vectors([word])).argmax() == 2)

    def is_proper_name(self, term: str) -> bool:
        written = [self.written[word] for word in term.split() if word in self.written]
        return "de" not in self.languages and any(not word.isupper() for word in written)

    def title(self, term: str) -> str:
        name = " ".join(self.written.get(word, word) for word in term.split())
        return name[:1].upper() + name[1:]

    def _own_subject(self, vectors: Array) -> list[str]:
        """The noun that the whole corpus is about, with its synonyms: "hotel", "inn", "motel"."""
        nearness = vectors @ self.usage.centre
        nearness = (
            (nearness - nearness.mean()) / (nearness.std() or 1) if len(vectors) else nearness
        )
        broad = _broad_words() if self.languages[0] == "en" else []
        single = np.array([" " not in term and term not in broad for term in self.terms], bool)
        could_be = single & (nearness > 2.5) & (self.sizes > 0.1 * self.n_texts)
        nouns = single & (self.nounness > 0.6)
        # Debt is one subject among others, where twice as many texts speak of accounts.
        could_be &= nouns & (self.coherence < 0.5)
        could_be &= self.sizes > 0.5 * self.sizes[nouns].max(initial=0)
        if not could_be.any():
            return self._ubiquitous(nouns) if self.languages[0] != "en" else []
        alike = self.senses @ self.senses[np.argmax(could_be * nearness)]
        return [
            self.terms[term] for term in np.flatnonzero(single & (alike > 0.55) & (nearness > 2))
        ]

    def _ubiquitous(self, nouns: Array) -> list[str]:
        """Under the multilingual encoder no word stands out as central, so counts must tell."""
        if (sizes := self.sizes * nouns).max(initial=0) <= max(0.5 * self.n_texts, 50):
            return []
        term = self.terms[sizes.argmax()]
        return [] if any(self.is_synonym(term, word) for word in _broad_words()) else [term]

    def _usage(self) -> Usage:
        shares = np.array([len(self.places[term]) for term in self.terms]) / len(self.rows)
        enough = self.sizes >= 20
        common = [
            t
            for t, is_so in zip(self.terms, enough & (shares > _COMMON_SHARE), strict=True)
            if is_so
        ]
        anywhere = enough & (shares > _COMMON_SHARE / 4) & (self.coherence < COHERENT - 0.03)
        background = [self.terms[term] for term in np.flatnonzero(anywhere)]
        lemma = lemmatiser(self.languages)
        common = sorted({*common, *map(lemma, common)})
        return replace(self.usage, common=common, background=[*self.own_subject, *background])


def _broad_words() -> list[str]:
    """Each is a theme, however much of a corpus it takes, as food does of a restaurant's."""
    table = read_table("subjects.tsv")
    return [row["words"].split(",")[0] for row in table if row["theme"].endswith(IN_GENERAL)]


def sample_passages(passages: EmbeddedPassages) -> Array:
    """Enough to draft from, whatever the rows' order, and not many of any one text."""
    spans = passages.spans
    # With its number, or the repeats of one answer would all be in or all be out.
    texts = pd.DataFrame({"text": spans.texts})
    numbered = texts.assign(repeat=texts.groupby("text").cumcount())
    order = np.argsort(pd.util.hash_pandas_object(numbered, index=False).to_numpy())
    by_text = order[np.argsort(spans.row[order], kind="stable")]
    allowed = np.zeros(len(passages), bool)
    allowed[by_text] = np.arange(len(passages)) - spans.indptr[spans.row] < _PASSAGES_A_TEXT
    return np.sort(order[allowed[order]][:_MOST_PASSAGES])
