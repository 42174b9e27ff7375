"""Names and examples for a model's topics, from the passages that it assigns.

A topic's likeliest words make a poor name, as they hold verdicts ("great"), verbs ("felt") and
halves of phrases. The passages show which of them are subjects: those that stand by themselves
where a noun does, as in "the decor was". A name is as many of these as it takes to cover the topic.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.predictions import NO_TOPIC, AssignedPassages
from supertopics.core.summary import TopicSummary
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.naming.words import (
    CANDIDATE_WORDS,
    NAME_WORDS,
    Lemma,
    choose_words,
    common_to_all,
    lemmatiser,
    name_by_words,
    name_key,
    readable,
    without_repeats,
)
from supertopics.text.tokens.stop_words import common_words, judgement_words
from supertopics.text.tokens.tokenizer import BREAK, JOINER, Tokenizer, Word
from supertopics.text.vectorizer import Vectorizer

# Enough for a word in one passage of fifty to recur, and small beside any fit.
_PASSAGES_PER_TOPIC = 300
_MOST_PASSAGES = 15_000
_MOST_CHARACTERS = 1_200_000
_FEWEST_ROWS = 100
# With fewer passages, a topic's rate of a word is mostly chance.
_FEWEST_PASSAGES = 10

# Keeps a word that no other topic uses from counting without bound.
_RARE_RATE = 0.01
# A term is surely a noun if this share of its uses stand as one, and none below the least.
_NOUN_SHARE, _LEAST_NOUN_SHARE = 0.15, 0.04
# What is no noun names only a topic that has none.
_LAST_RESORT = 1e-6
# A word with this share of its uses after "very" and the like is a judgement.
_QUALITY_SHARE = 0.15
# A phrase says more than a word, and a proper name is seldom more than a corner of its topic.
_PHRASE_FACTOR, _PROPER_FACTOR = 1.5, 0.5
# A name grows until this share of the topic's passages have one of its terms.
_COVERED = 0.5
# A term that weighs less than this, beside the name's first, only blurs it.
_LEAST_WEIGHT = 0.2
# For a topic that mostly judges, if its subjects are in less than this share of its passages.
_GENERAL, _SELDOM = "general remarks", 0.2
_LONGEST_ACRONYM = 5

# The words before a noun. In any other language, only the known judgements are ruled out.
_BEFORE_NOUNS = {
    "de": "der die das den dem ein eine einen einem einer im am zum zur vom beim",
    "en": "the a an my our your their its of for with in on no",
    "es": "el la los las un una del al mi su sus de con en",
    "fr": "le la les l un une des du au aux mon ma mes notre de d en",
    "it": "il lo la i gli le l un una del della dei delle al alla nel nella di",
    "nl": "de het een mijn onze van met voor",
    "pt": "o a os as um uma do da dos das no na meu minha de com",
}
# The words before a quality, as in "very slow".
_BEFORE_QUALITIES = {
    "de": "sehr zu so ziemlich total extrem",
    "en": "very so too quite pretty really extremely is was are were",
    "es": "muy tan demasiado bastante es era",
    "fr": "très trop si assez est était",
    "it": "molto troppo così è era",
    "nl": "heel erg zeer te",
    "pt": "muito tão é era",
}
_BEFORE_VERBS = {"en": "to i we you they he she will would can could not"}
# Words that would suit any topic, or that only judge.
_VAGUE = {
    "de": """jahr jahre jahren prozent zeit tag tage woche anfang ende teil fall frage mal uhr
        menschen dinge""",
    "en": """time times day days week weeks month months year years today tonight people person bit
        little kind sort part point fact reason case matter number end place experience one
        result results means order purpose object objects subject period present past back
        right use need needs effect
        disappointment waste favorite favourite pleasure shame joke must gem stars recommend
        recommended love loved""",
}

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


@dataclass(frozen=True)
class TopicDescriptions:
    """One entry for each topic.

    Attributes
    ----------
    names : no two alike
    themes : blank unless the topic comes from a codebook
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
    codes: Sequence[str] | Array | None = None,
) -> TopicDescriptions:
    """Name each topic by the subjects among its words, spelt as written if `quotes` allows.

    `assign` is called once, with a sample of `rows`. `codes` are the names that a codebook gave.
    """
    rules, n_topics = vectorizer.rules(), len(summary.topic_word)
    lemma = lemmatiser(rules.tokenizer.languages)
    sample = _draw_sample(texts, rows, assign, rules, n_topics)
    has = (vectorizer.count_cleaned(sample.texts)[0] > 0).tocsr()
    rates = sample.rates(has)
    if sample.judged.sum() > 1:
        common = common_to_all(rates, sample.judged)
    else:
        common = common_to_all(summary.topic_word)
    word_lists = choose_words(summary, common, lemma)
    salience = _salience(rates, sample.sizes)
    listed = {c: summary.vocabulary[c] for columns in word_lists for c in columns[:CANDIDATE_WORDS]}
    usage = _read_usage(listed, sample, rules.tokenizer)
    if not quotes:
        usage = {c: use._replace(spelling=readable(listed[c])) for c, use in usage.items()}

    themes = [""] * n_topics if codes is None else list(map(str, codes))
    names, taken = list(themes), set(map(name_key, filter(None, themes)))
    # The largest topics choose first, so theirs are the plainest names.
    for topic in np.argsort(-summary.shares, kind="stable").tolist():
        if not themes[topic] or themes.count(themes[topic]) > 1:
            terms = {column: usage[column] for column in word_lists[topic][:CANDIDATE_WORDS]}
            own = has[sample.topic == topic]
            names[topic] = _name(summary, topic, terms, salience[topic], own, lemma, taken)
    examples = _choose_examples(sample, has, salience) if quotes else [""] * n_topics
    return TopicDescriptions(names, themes, examples, word_lists)


@dataclass(frozen=True)
class _PassageSample:
    """Some of each topic's passages.

    Attributes
    ----------
    texts : cleaned
    words : each one's words and breaks, with their places
    typicality : from 0 to 1, by rank within the topic
    """

    texts: list[str]
    topic: Array
    words: list[list[Word]]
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
    cleaned = [" ".join(rules.mend(masked[row][start:end]).split()) for row, start, end in spans]
    return _PassageSample(
        texts=cleaned,
        topic=assigned.topic[kept].astype(int),
        words=rules.tokenizer.words_of_each(cleaned),
        typicality=np.concatenate([_ranks(score[group]) for group in groups]),
        n_topics=n_topics,
    )


def _within_budget(texts: Sequence[str], rows: Array) -> Array:
    rows = rows[: 2 * _MOST_PASSAGES]
    fits = np.cumsum([len(texts[row]) for row in rows]) <= _MOST_CHARACTERS
    return np.sort(rows[: max(int(fits.sum()), _FEWEST_ROWS)])


def _ranks(scores: Array) -> Array:
    return np.searchsorted(np.sort(scores), scores, side="right") / max(len(scores), 1)


def _salience(rates: Array, sizes: Array) -> Array:
    """(topics, words): a word's rate times the logarithm of its lift, but not below 0."""
    elsewhere = np.maximum(sizes.sum() - sizes[:, None], 1)
    others = (sizes @ rates - sizes[:, None] * rates) / elsewhere
    return np.asarray(rates * np.log((rates + _RARE_RATE) / (others + _RARE_RATE)).clip(0))


class _Usage(NamedTuple):
    """`worth` is a term's fitness for a name, and 0 for a judgement or a vague word."""

    spelling: str
    worth: float
    judges: bool


def _read_usage(
    terms: dict[int, str], sample: _PassageSample, tokenizer: Tokenizer
) -> dict[int, _Usage]:
    """What the words beside each of `terms`, by column, show of it."""
    languages = tokenizer.languages
    nouns, qualities, verbs, vague = (
        {tokenizer.fold(word) for code in languages for word in table.get(code, "").split()}
        for table in (_BEFORE_NOUNS, _BEFORE_QUALITIES, _BEFORE_VERBS, _VAGUE)
    )
    judging = set(map(tokenizer.fold, judgement_words(languages))) | _qualities(sample, qualities)
    small = {BREAK} | {tokenizer.fold(word) for code in languages for word in common_words(code)}
    uses = _find_uses(terms, sample)
    framed = {c: sum(a in nouns and b in small for a, _, b in found) for c, found in uses.items()}
    # Terse answers have no articles, and so don't tell their nouns.
    nouns_show = sum(framed.values()) > _LEAST_NOUN_SHARE * sum(map(len, uses.values()))
    usage = {}
    for column, term in terms.items():
        # An opening word has a capital whatever it is, and a long one in capitals only shouts.
        written = Counter(form for word, form, _ in uses[column] if word != BREAK)
        spelling = max(written, key=written.__getitem__, default=readable(term))
        if spelling.isupper() and len(spelling) > _LONGEST_ACRONYM:
            spelling = readable(term)
        n_verbs = sum(word in verbs for word, *_ in uses[column])
        share = (framed[column] - n_verbs / 2) / (len(uses[column]) + 1) if nouns_show else 1
        worth = float(np.interp(share, [_LEAST_NOUN_SHARE, _NOUN_SHARE], [_LAST_RESORT, 1]))
        worth *= _PHRASE_FACTOR if JOINER in term else 1
        worth *= _PROPER_FACTOR if spelling != spelling.lower() else 1
        judges = not judging.isdisjoint(term.split(JOINER))
        usage[column] = _Usage(spelling, 0 if judges or term in vague else worth, judges)
    return usage


def _qualities(sample: _PassageSample, graders: set[str]) -> set[str]:
    """The words that often follow one such as "very"."""
    words = [word for found in sample.words for *_, word in [*found, (0, 0, BREAK)]]
    uses, graded = Counter(words), Counter(b for a, b in pairwise(words) if a in graders)
    return {word for word, n in graded.items() if n > _QUALITY_SHARE * (uses[word] + 1)}


def _find_uses(
    terms: dict[int, str], sample: _PassageSample
) -> dict[int, list[tuple[str, str, str]]]:
    """For each use of each term: the word before it, how it is written, and the word after.

    A capital keeps the word after from passing for a small one, as in "Capital One".
    """
    starting = defaultdict(list)
    for column, term in terms.items():
        starting[term.split(JOINER)[0]].append((column, term.split(JOINER)))
    uses: dict[int, list[tuple[str, str, str]]] = {column: [] for column in terms}
    for text, found in zip(sample.texts, sample.words, strict=True):
        words = [BREAK, *(word for *_, word in found), BREAK]
        for at, word in enumerate(words[1:-1], 1):
            for column, parts in starting.get(word, ()):
                if words[at : (end := at + len(parts))] == parts:
                    written = text[found[at - 1][0] : found[end - 2][1]]
                    after = text[slice(*found[end - 1][:2])] if words[end] != BREAK else BREAK
                    after = after if len(after) > 1 and after.istitle() else words[end]
                    uses[column].append((words[at - 1], written, after))
    return uses


def _name(
    summary: TopicSummary,
    topic: int,
    terms: dict[int, _Usage],
    salience: Array,
    has: Counts,
    lemma: Lemma,
    taken: set[frozenset[str]],
) -> str:
    """From the topic's leading `terms`, given which words each of its passages `has`."""
    columns = list(terms)
    likely = summary.topic_word[topic, columns]
    # The corpus's own subject is likely in many topics, so little of it is this one's.
    own = likely / summary.topic_word[:, columns].sum(axis=0)
    weights = np.sqrt((salience[columns] + 1e-9) * likely * own) * [t.worth for t in terms.values()]
    weight = dict(zip(columns, weights.tolist(), strict=True))
    subjects = sorted(filter(weight.get, columns), key=lambda column: -weight[column])
    ranked = without_repeats(subjects or columns, summary.vocabulary, lemma)
    words = [terms[column].spelling for column in ranked]
    strong = [c for c in ranked[:NAME_WORDS] if weight[c] >= _LEAST_WEIGHT * weights.max()]
    n_covered = np.logical_or.accumulate(has[:, strong].toarray(), axis=1).sum(axis=0)
    lean = likely @ [t.judges - min(t.worth, 1) for t in terms.values()]
    if lean > 0 and (not subjects or n_covered[-1] < _SELDOM * has.shape[0]):
        hint = ", ".join(words[: min(len(strong), 2)]) if subjects else ""
        return name_by_words([f"{_GENERAL}: {hint}" if hint else _GENERAL], taken)
    n_needed = int((n_covered <= _COVERED * has.shape[0]).sum()) + 1
    return name_by_words(words, taken, min(n_needed, len(strong)))


def _choose_examples(sample: _PassageSample, has: Counts, salience: Array) -> list[str]:
    """For each topic, a short passage that the model finds typical and that has its words."""
    best = [(-1.0, "")] * sample.n_topics
    for passage, (text, topic) in enumerate(zip(sample.texts, sample.topic.tolist(), strict=True)):
        terms = has.indices[has.indptr[passage] : has.indptr[passage + 1]]
        # Roots, so that several of the topic's words beat its first word alone.
        own = np.sqrt(salience[topic, terms]).sum() / np.sqrt(len(terms) + 1) + 1e-3
        n_words = max(sum(word != BREAK for *_, word in sample.words[passage]), 1)
        length = np.exp(-0.5 * (np.log(n_words / _IDEAL_WORDS) / _LENGTH_SPREAD) ** 2)
        score = own * length * sample.typicality[passage]
        if _UNFIT.search(text):
            score *= _UNFIT_FACTOR
        if score > best[topic][0]:
            best[topic] = score, text
    return [_without_link(text) for _, text in best]


def _without_link(text: str) -> str:
    link = _OPENING_LINK.match(text)
    return (text[link.end() :] or text) if link else text
