"""Names and examples for a model's topics, from the phrases in the passages that it assigns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.predictions import NO_TOPIC, AssignedPassages
from supertopics.core.summary import TopicSummary
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.naming.words import (
    LONGEST_NAME,
    Lemma,
    choose_words,
    common_to_all,
    lemmatiser,
    name_by_words,
    name_key,
    naming_words,
)
from supertopics.text.tokens.stop_words import common_words, judgement_words, negations
from supertopics.text.tokens.tokenizer import BREAK, JOINER, Tokenizer, Word
from supertopics.text.vectorizer import Vectorizer

# Enough for a phrase in one passage of fifty to recur, and small beside any fit.
_PASSAGES_PER_TOPIC = 300
_MOST_PASSAGES = 15_000
_MOST_CHARACTERS = 1_200_000
_FEWEST_ROWS = 100
# With fewer passages, a topic's rate of a word is mostly chance.
_FEWEST_PASSAGES = 10

# Only words in several passages are looked up in the dictionary; the others can't be in a name.
_FEWEST_USES = 2
# Keeps a word that no other topic uses from counting without bound.
_RARE_RATE = 0.01

# How much being said often counts, beside being made of the topic's own words.
_SUPPORT_POWER = 0.3
# By the number of terms: one word seldom says enough, and three seldom say more than two.
_LENGTH_FACTORS = {1: 0.35, 2: 1.0, 3: 0.85}
_MOST_TERMS = max(_LENGTH_FACTORS)
# Terms that weigh less than this, beside the topic's best word, miss what it is about.
_LEAST_WEIGHT = 0.4
# A term that adds next to nothing costs a phrase up to 40% of its score.
_IDLE_TERM = 0.03
_EVENNESS_POWER = 0.15
# One word names a topic only if this share of its passages have it.
_LONE_WORD_RATE = 0.3
# A theme's name has two words only if they are a set phrase, as "noise level" is.
_SET_PHRASE_SHARE = 0.25
# A word this much rarer than its partner narrows the subject to a corner: "restaurant week".
# Praise and blame have many synonyms, so each of those may be rare.
_CORNER_SHARE = 0.17
# For a phrase with none of the topic's leading words, which is likely to be one story's.
_NARROW_FACTOR = 0.5
# For a side's phrase with no word that it uses `_ONE_SIDED` times as often as the other side.
_NEUTRAL_FACTOR = 0.3
_ONE_SIDED = 3

_MOST_WORDS = 4
_LONGEST_ACRONYM = 5
# A name is kept in the model file, so it must be something that several writers said.
_FEWEST_SOURCES = 3
# "Not" reverses the words this far after it: "would not want to go back".
_NEGATION_REACH = 3
# If another word does nearly as well for a theme, either alone would mislead.
_TIE = 0.75
# For a phrase that is always part of a longer one, as "year student" is.
_FRAGMENT_FACTOR = 0.3
# For each small word inside a phrase.
_SMALL_WORD_FACTOR = 0.85
# A wording with one more small word is chosen only if it is this many times as common.
_SMALL_WORD_COST = 4

# A line of a table, and long enough to say something.
_IDEAL_WORDS = 7
# The spread of log lengths: a passage of half or twice the ideal keeps 60% of its score.
_LENGTH_SPREAD = 0.7
_OPENING_LINK = re.compile(
    r"(?:but|and|however|although|plus|also|yet|aber|und)\b[\s,]*|但是?", re.I
)
# Addresses, account numbers and redactions are private or unreadable.
_UNFIT = re.compile(r"@|\d[\d -]{5}|XX|\[…\]|://")
_UNFIT_FACTOR = 0.1

# A phrase far worse than a topic's best, which another topic took, says less than its words do.
_WEAKEST_SHARE = 0.2
# The words that a reader sees beside the name.
_LEADING_WORDS = 8


@dataclass(frozen=True)
class TopicDescriptions:
    """One entry for each topic.

    Attributes
    ----------
    names : no two alike
    themes : blank unless the topic is a side of a theme, or comes from a codebook
    examples : blank if nothing may be quoted, or no passage is the topic's
    word_lists : vocabulary columns, for `TopicSummary`
    """

    names: list[str]
    themes: list[str]
    examples: list[str]
    word_lists: list[list[int]]


def describe_topics(
    summary: TopicSummary,
    vectorizer: Vectorizer,
    texts: Sequence[str],
    rows: Array,
    assign: Callable[[Array], AssignedPassages],
    *,
    quotes: bool = True,
    subjects: Sequence[int] | Array | None = None,
    codes: Sequence[str] | Array | None = None,
) -> TopicDescriptions:
    """Name each topic by a phrase of its passages or, without `quotes`, by its words.

    `assign` is called once, with a sample of `rows`. Topics with equal `subjects` are the sides
    of one theme, and `codes` are the names that a codebook gave.
    """
    rules, n_topics = vectorizer.rules(), len(summary.topic_word)
    lemma = lemmatiser(rules.tokenizer.languages)
    sample = _draw_sample(texts, rows, assign, rules, n_topics)
    if sample.judged.sum() > 1:
        common = common_to_all(
            sample.rates(vectorizer.count_cleaned(sample.texts)[0]), sample.judged
        )
    else:
        common = common_to_all(summary.topic_word)
    word_lists = choose_words(summary, common, lemma)
    words = naming_words(replace(summary, word_lists=word_lists), lemma)
    salience = _measure_salience(sample, rules.tokenizer, summary.vocabulary, lemma)
    namer = _Namer(sample, salience, words, quotes)
    names, themes = namer.name_all(
        np.arange(n_topics) if subjects is None else np.asarray(subjects),
        [""] * n_topics if codes is None else list(map(str, codes)),
    )
    examples = _choose_examples(sample, salience) if quotes else [""] * n_topics
    return TopicDescriptions(names, themes, examples, word_lists)


@dataclass(frozen=True)
class _PassageSample:
    """Some of each topic's passages.

    Attributes
    ----------
    texts : cleaned
    source : equal for passages of one text, or of its duplicates
    typicality : from 0 to 1, by rank within the topic
    """

    texts: list[str]
    topic: Array
    source: Array
    typicality: Array
    n_topics: int

    @property
    def sizes(self) -> Array:
        """How many passages each topic has."""
        return np.bincount(self.topic, minlength=self.n_topics)

    @property
    def judged(self) -> Array:
        """The topics that have enough passages for their rates to be compared."""
        return self.sizes >= _FEWEST_PASSAGES

    def rates(self, counts: Counts) -> Array:
        """(topics, words): the share of each topic's passages that hold each word."""
        places = (self.topic, np.arange(len(self.topic)))
        weights = 1 / self.sizes[self.topic]
        means = sparse.csr_matrix((weights, places), shape=(self.n_topics, len(self.topic)))
        return np.asarray((means @ (counts > 0)).toarray())


def _draw_sample(
    texts: Sequence[str],
    rows: Array,
    assign: Callable[[Array], AssignedPassages],
    rules: TextRules,
    n_topics: int,
) -> _PassageSample:
    """A bounded sample of the passages of `rows`, which is the same in every run."""
    random = np.random.default_rng(0)
    chosen = _within_budget(texts, random.permutation(rows))
    assigned = assign(chosen)
    score = assigned.probability if assigned.typicality is None else assigned.typicality
    shuffled = random.permutation(np.flatnonzero(assigned.topic != NO_TOPIC))
    most = min(_PASSAGES_PER_TOPIC, max(_MOST_PASSAGES // n_topics, _FEWEST_PASSAGES))
    groups = [shuffled[assigned.topic[shuffled] == topic][:most] for topic in range(n_topics)]
    kept = np.concatenate(groups)
    masked = {row: rules.mask(texts[chosen[row]]) for row in set(assigned.row[kept].tolist())}
    spans = zip(assigned.row[kept], assigned.start[kept], assigned.end[kept], strict=True)
    sources: dict[str, int] = {}
    return _PassageSample(
        texts=[" ".join(rules.mend(masked[row][start:end]).split()) for row, start, end in spans],
        topic=assigned.topic[kept].astype(int),
        source=np.array([sources.setdefault(masked[row], row) for row in assigned.row[kept]]),
        typicality=np.concatenate([_ranks(score[group]) for group in groups]),
        n_topics=n_topics,
    )


def _within_budget(texts: Sequence[str], rows: Array) -> Array:
    rows = rows[: 2 * _MOST_PASSAGES]
    fits = np.cumsum([len(texts[row]) for row in rows]) <= _MOST_CHARACTERS
    return np.sort(rows[: max(int(fits.sum()), _FEWEST_ROWS)])


def _ranks(scores: Array) -> Array:
    return np.searchsorted(np.sort(scores), scores, side="right") / max(len(scores), 1)


@dataclass(frozen=True)
class _Salience:
    """How particular each word of the sample is to each topic.

    Attributes
    ----------
    words : each passage's words and breaks, with their places
    columns : from each word that may be in a name to its lemma's column
    rates : (topics, lemmas) the share of passages with the lemma
    scores : (topics, lemmas) its rate times the logarithm of its lift, but not below 0
    common : (topics, lemmas) whether it is common to all topics
    negations : these may be in a name, although they are common
    judgements : words that praise, blame or negate
    small_words : function words, which may join the others
    spellings : each word with the capitals that it usually has inside a sentence
    """

    words: list[list[Word]]
    columns: dict[str, int]
    rates: Array
    scores: Array
    common: Array
    negations: frozenset[str]
    judgements: frozenset[str]
    small_words: frozenset[str]
    spellings: dict[str, str]

    def terms(self, words: Iterable[str]) -> set[int]:
        """The columns of the lemmas of `words`, for those that have one."""
        return {self.columns[word] for word in words if word in self.columns}


def _measure_salience(
    sample: _PassageSample, tokenizer: Tokenizer, vocabulary: Iterable[str], lemma: Lemma
) -> _Salience:
    """Of the words in the vocabulary and at the ends of its phrases, so never of stop words."""
    known = {term.split(JOINER)[end] for term in vocabulary for end in (0, -1)}
    words = tokenizer.words_of_each(sample.texts)
    used = [(row, word) for row, found in enumerate(words) for *_, word in found if word in known]
    distinct, uses = np.unique([word for _, word in used], return_counts=True)
    negating = frozenset(map(tokenizer.fold, negations(tokenizer.languages)))
    # A negation shares its column only with others, though "nos" has the lemma "no".
    lemmas: dict[tuple[str, bool], int] = {}
    columns = {
        word: lemmas.setdefault(
            (lemma(word) if n >= _FEWEST_USES else word, word in negating), len(lemmas)
        )
        for word, n in zip(distinct.tolist(), uses, strict=True)
    }
    places = ([row for row, _ in used], [columns[word] for _, word in used])
    rates = sample.rates(sparse.csr_matrix((np.ones(len(used)), places), (len(words), len(lemmas))))
    others = (sample.sizes @ rates - sample.sizes[:, None] * rates) / np.maximum(
        len(words) - sample.sizes[:, None], 1
    )
    scores = rates * np.maximum(np.log((rates + _RARE_RATE) / (others + _RARE_RATE)), 0)
    scores[:, [columns[word] for word in negating if word in columns]] = 0
    small = {tokenizer.fold(word) for code in tokenizer.languages for word in common_words(code)}
    common = common_to_all(rates, sample.judged)
    judging = frozenset(map(tokenizer.fold, judgement_words(tokenizer.languages)))
    joining, spellings = frozenset(small - judging), _spellings(sample, words)
    return _Salience(words, columns, rates, scores, common, negating, judging, joining, spellings)


def _spellings(sample: _PassageSample, words: list[list[Word]]) -> dict[str, str]:
    written = Counter(
        (word, text[start:end])
        for text, found in zip(sample.texts, words, strict=True)
        if not text.isupper()
        for start, end, word in found[1:]
    )
    return {word: form for (word, form), _ in written.most_common()[::-1] if form.lower() == word}


class _Candidate(NamedTuple):
    """A possible name. `terms` are its lemmas' columns, which its other wordings share."""

    text: str
    terms: frozenset[int]
    score: float


class _Namer:
    """Hands out names, so that no two topics or themes get the same one."""

    def __init__(
        self, sample: _PassageSample, salience: _Salience, words: list[list[str]], quotes: bool
    ) -> None:
        self._sample, self._salience, self._words, self._quotes = sample, salience, words, quotes
        self._taken: set[frozenset[str]] = set()
        self._taken_terms: set[frozenset[int]] = set()
        self._sides: list[tuple[int, ...]] = []

    def name_all(self, subjects: Array, codes: list[str]) -> tuple[list[str], list[str]]:
        """The topics' names and themes. A codebook chooses first, then themes, then topics."""
        self._taken |= set(map(name_key, codes))
        sides = self._sides = [tuple(np.flatnonzero(subjects == s).tolist()) for s in subjects]
        split = sorted({group for group in sides if len(group) > 1 and not codes[group[0]]})
        theme_of = dict(zip(split, self._name(split), strict=True))
        uncoded = [(t,) for t, code in enumerate(codes) if not code or codes.count(code) > 1]
        name_of = dict(zip(uncoded, self._name(uncoded), strict=True))
        return (
            [name_of.get((topic,), code) for topic, code in enumerate(codes)],
            [code or theme_of.get(group, "") for code, group in zip(codes, sides, strict=True)],
        )

    def _name(self, groups: Sequence[tuple[int, ...]]) -> list[str]:
        """A phrase that several would like goes to the one that it suits best."""
        offers = []
        for place, group in enumerate(groups):
            ranked = self._phrases(group)
            offers += [(p, place) for p in ranked if p.score >= _WEAKEST_SHARE * ranked[0].score]
        names: dict[int, str] = {}
        for phrase, place in sorted(offers, key=lambda offer: -offer[0].score):
            free = (
                name_key(phrase.text) not in self._taken and phrase.terms not in self._taken_terms
            )
            if free and place not in names:
                names[place] = phrase.text
                self._taken.add(name_key(phrase.text))
                self._taken_terms.add(phrase.terms)
        return [names.get(place) or self._by_words(group) for place, group in enumerate(groups)]

    def _phrases(self, group: tuple[int, ...]) -> list[_Candidate]:
        if not self._quotes:
            return []
        listed = [word for topic in group for word in self._words[topic][:_LEADING_WORDS]]
        opposed = [topic for topic in self._sides[group[0]] if topic not in group]
        return _rank_phrases(self._sample, self._salience, list(group), listed, opposed)

    def _by_words(self, group: tuple[int, ...]) -> str:
        spelt = self._salience.spellings if self._quotes else {}
        lists = [
            [
                " ".join(spelt.get(word, word) for word in term.split())
                for term in self._words[topic]
            ]
            for topic in group
        ]
        if len(lists) == 1:
            return name_by_words(lists[0], self._taken, n_words=2 if self._quotes else 3)
        singles = [" ".join(terms).split() for terms in lists]
        shared = sorted(
            set.intersection(*map(set, singles)) - self._salience.judgements,
            key=lambda word: (sum(words.index(word) for words in singles), word),
        )
        if shared:
            return name_by_words(shared, self._taken, n_words=1)
        return name_by_words([words[0] for words in lists], self._taken)


def _rank_phrases(
    sample: _PassageSample,
    salience: _Salience,
    topics: list[int],
    listed: Sequence[str],
    opposed: list[int],
) -> list[_Candidate]:
    """Names for one topic, or for the theme of several, best first.

    `listed` are the words that a reader sees beside the name, and `opposed` are the other sides
    of a topic's theme.
    """
    barred = _barred_terms(salience, topics, listed)
    members = np.flatnonzero(np.isin(sample.topic, topics)).tolist()
    found: defaultdict[frozenset[int], list[_Use]] = defaultdict(list)
    for passage in members:
        for first, last, terms in _runs(salience.words[passage], salience, barred):
            found[terms].append(_Use(passage, first, last))
    weigh, ranked = _PhraseScorer(salience, topics, listed, opposed), []
    for terms, uses in found.items():
        n_sources = len({sample.source[use.passage] for use in uses})
        if n_sources < _FEWEST_SOURCES or not (score := weigh(terms, n_sources / len(members))):
            continue
        text, small_words = _best_wording(uses, len(terms), sample, salience)
        whole = np.mean([_stands_free(use, salience) for use in uses])
        score *= _SMALL_WORD_FACTOR**small_words * np.interp(whole, [0, 1], [_FRAGMENT_FACTOR, 1])
        if len(text) <= LONGEST_NAME:
            ranked.append(_Candidate(text, terms, score))
    ranked.sort(key=lambda phrase: (-phrase.score, phrase.text))
    return _with_tie(ranked) if len(topics) > 1 else ranked


def _barred_terms(salience: _Salience, topics: list[int], listed: Sequence[str]) -> list[bool]:
    """For each lemma, whether it must stay out of this name."""
    barred = np.asarray(salience.common[topics].all(axis=0))
    # Among complaints about credit, "credit" says nothing and "credit card" does.
    in_phrases = (word for term in listed if " " in term for word in term.split())
    barred[list(salience.terms([*in_phrases, *salience.negations]))] = False
    if len(topics) > 1:
        rates = salience.rates[topics]
        barred |= rates.max(axis=0) > _ONE_SIDED * rates.min(axis=0)
        barred[list(salience.terms(salience.judgements))] = True
    return list(barred)


class _Use(NamedTuple):
    passage: int
    first: int
    last: int


def _runs(
    words: list[Word], salience: _Salience, barred: list[bool]
) -> Iterator[tuple[int, int, frozenset[int]]]:
    """The first and last place, and the terms, of each run of words that could be a name."""
    for first in _openings(words, salience):
        terms: list[int] = []
        for last, (_, _, word) in enumerate(words[first : first + _MOST_WORDS], first):
            term, negates = salience.columns.get(word), word in salience.negations
            if term is None:
                if word not in salience.small_words:
                    break
                continue
            if barred[term] or term in terms or len(terms) == _MOST_TERMS:
                break
            terms.append(term)
            if not negates:
                yield first, last, frozenset(terms)


def _openings(words: list[Word], salience: _Salience) -> Iterator[int]:
    """Where a name could start: never just after a negation, which it would lose."""
    negated_until = -1
    for place, (_, _, word) in enumerate(words):
        if word == BREAK:
            negated_until = -1
        elif word in salience.negations:
            negated_until = place + _NEGATION_REACH
        elif place <= negated_until:
            continue
        if word in salience.columns:
            yield place


class _PhraseScorer:
    """Weighs a set of terms as a name, given the share of passages that have them together."""

    def __init__(
        self, salience: _Salience, topics: list[int], listed: Sequence[str], opposed: list[int]
    ) -> None:
        self._is_theme = len(topics) > 1
        # What every side of a theme says is its subject; what only one says is its verdict.
        self._scores = salience.scores[topics].min(axis=0)
        self._rates = salience.rates[topics].mean(axis=0)
        self._one_sided = self._rates > _ONE_SIDED * salience.rates[opposed].max(0, initial=0)
        self._least = 0 if self._is_theme else _LEAST_WEIGHT * self._scores.max(initial=0)
        self._negations = salience.terms(salience.negations)
        self._judgements = salience.terms(salience.judgements)
        self._listed = salience.terms(" ".join(listed).split())

    def __call__(self, terms: frozenset[int], support: float) -> float:
        columns = sorted(terms - self._negations)
        scores, rates = self._scores[columns], self._rates[columns]
        if terms & self._negations:  # The word is the topic's only as far as the topic negates it.
            scores = scores * np.minimum(support / rates, 1)
        if self._is_theme:
            too_rare = support < _SET_PHRASE_SHARE * rates.max()
        else:
            too_rare = len(terms) == 1 and rates[0] < _LONE_WORD_RATE
            plain = self._rates[sorted(terms - self._judgements)]
            too_rare |= plain.min(initial=1) < _CORNER_SHARE * rates.max()
        if too_rare or scores.sum() <= self._least:
            return 0
        return float(
            scores.sum()
            * support**_SUPPORT_POWER
            * max(scores.min() / scores.max(), _IDLE_TERM) ** _EVENNESS_POWER
            * (1 if self._is_theme else _LENGTH_FACTORS[len(terms)])
            * (1 if terms & self._listed else _NARROW_FACTOR)
            * (1 if self._one_sided[list(terms)].any() else _NEUTRAL_FACTOR)
        )


def _best_wording(
    uses: list[_Use], n_terms: int, sample: _PassageSample, salience: _Salience
) -> tuple[str, int]:
    """The usual way to write a phrase, and the number of small words in that."""
    wordings = Counter(
        (
            _wording(sample.texts[at], salience.words[at], first, last, salience),
            last + 1 - first - n_terms,
        )
        for at, first, last in uses
    )
    alike = Counter(text.casefold() for text, _ in wordings.elements())

    def merit(wording: tuple[str, int]) -> tuple[float, int, str]:
        text, small_words = wording
        # One writer's wording is used only if no other is shared.
        shared = alike[text.casefold()] - 0.9
        return shared / _SMALL_WORD_COST**small_words, wordings[wording], text

    return max(wordings, key=merit)


def _wording(text: str, words: list[Word], first: int, last: int, salience: _Salience) -> str:
    """As it was written, but without capitals that only shout or start the passage."""
    start, end = words[first][0], words[last][1]
    if first and words[first][2] == "not" and words[first - 1][1] == start:
        start = words[first - 1][0]  # The whole of "wasn't".
    written = text[start:end]
    if written.isupper() and len(written) > _LONGEST_ACRONYM:
        return written.lower()
    opening, rest = text[start : words[first][1]], text[words[first][1] : end]
    if start > words[0][0] or not opening.istitle() or rest != rest.lower():
        return written
    return salience.spellings.get(opening.lower(), opening.replace("İ", "i").lower()) + rest


def _stands_free(use: _Use, salience: _Salience) -> bool:
    """For one word only what precedes it counts, which favours "food" over "tasted"."""
    words = salience.words[use.passage]
    beside = words[max(use.first - 1, 0) : use.first]
    if use.last > use.first:
        beside += words[use.last + 1 : use.last + 2]
    return not any(word in salience.columns or word[:1].isdigit() for *_, word in beside)


def _with_tie(ranked: list[_Candidate]) -> list[_Candidate]:
    if len(ranked) < 2 or ranked[1].score < _TIE * ranked[0].score:
        return ranked
    first, second = ranked[:2]
    both = _Candidate(f"{first.text}, {second.text}", first.terms | second.terms, first.score)
    return [both, *ranked] if len(first.terms) == len(second.terms) == 1 else ranked


def _choose_examples(sample: _PassageSample, salience: _Salience) -> list[str]:
    """For each topic, a short passage that the model finds typical and that has its words."""
    best = [(-1.0, "")] * sample.n_topics
    for passage, (text, topic) in enumerate(zip(sample.texts, sample.topic.tolist(), strict=True)):
        words = [word for *_, word in salience.words[passage] if word]
        terms = sorted(salience.terms(words))
        # Roots, so that several of the topic's words beat its first word alone.
        own = np.sqrt(salience.scores[topic, terms]).sum() / np.sqrt(len(terms) + 1) + 1e-3
        length = np.exp(-0.5 * (np.log(max(len(words), 1) / _IDEAL_WORDS) / _LENGTH_SPREAD) ** 2)
        score = own * length * sample.typicality[passage]
        if _UNFIT.search(text):
            score *= _UNFIT_FACTOR
        if score > best[topic][0]:
            best[topic] = score, text
    return [_without_link(text) for _, text in best]


def _without_link(text: str) -> str:
    link = _OPENING_LINK.match(text)
    return (text[link.end() :] or text) if link else text
