"""A topic's words: those that are shown, the name that they make, and topics that share them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import count

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.summary import TopicSummary, top_words
from supertopics.text.tokens.tokenizer import JOINER

Lemma = Callable[[str], str]

# simplemma's codes, where they are not ISO 639-1's.
_DICTIONARIES = {"no": "nb", "hr": "hbs", "sr": "hbs"}

_LIST_WORDS = 50
# A word is common to all topics if three in four use it at least this often, relative to the mean.
_COMMON_RATE = 0.45
# Twin topics share out such words by chance, so this is enough if the middle topic is average.
_UNEVEN_RATE = 0.2
_AVERAGE_RATES = (0.7, 1.25)
# It still belongs to a topic that uses it this much more often than the mean.
_OWN_RATE = 3
# Sievert and Shirley's relevance, with λ = 1 - this.
_LIFT_WEIGHT = 0.8
# Below this share of a topic's first word, a word is only the prior's smoothing.
_FAINTEST = 1e-3

CANDIDATE_WORDS = 20
NAME_WORDS = 3
_NAMING_LIFT_WEIGHT = 0.4
# What fits beside a chart's bar.
_LONGEST_NAME = 36

_TABLE_WORDS = 15

_COMPARED_WORDS = 20
# About half of the weight of their first words is on the same words.
_LEAST_SIMILARITY = 0.55
# In standard deviations of the topics' coefficients. Further apart, a merge would hide an effect.
_WIDEST_GAP = 0.75


def topics_table(summary: TopicSummary, names: Sequence[str] | None = None) -> pd.DataFrame:
    """The rows of topics.csv."""
    n_topics = len(summary.topic_word)
    table = pd.DataFrame(
        {
            "topic": np.arange(n_topics),
            "name": name_topics(summary) if names is None else check_names(names, n_topics),
            "words": [
                " ".join(summary.vocabulary[column] for column in columns)
                for columns in shown_words(summary, _TABLE_WORDS)
            ],
            "share": summary.shares,
        }
    )
    if summary.label_topic is not None:
        table["label"] = [summary.labels[row] for row in summary.label_topic.argmax(axis=0)]
        table["label_weight"] = summary.label_topic.max(axis=0)
    if summary.coefficients is not None:
        table["coefficient"] = summary.coefficients
    return table


def check_names(names: Sequence[str], n_topics: int) -> list[str]:
    """A user's names, one for each topic, each on one line."""
    if isinstance(names, str) or len(names) != n_topics:
        given = 1 if isinstance(names, str) else len(names)
        raise InputError(f"There are {n_topics} topics, but {given} names. Give one for each.")
    return ["" if pd.isna(name) else " ".join(str(name).split()) for name in names]


def readable(term: str) -> str:
    """A term with spaces between the words of a phrase."""
    return term.replace(JOINER, " ").strip() or term


def shown_words(summary: TopicSummary, n_words: int) -> list[list[int]]:
    """Up to `n_words` vocabulary columns for each topic, the most frequent first."""
    lists = summary.word_lists
    if lists is None:
        lists = choose_words(summary, common_to_all(summary.topic_word), str)
    return [columns[:n_words] for columns in lists]


def distinctive_words(summary: TopicSummary, n_words: int) -> list[list[int]]:
    """As `shown_words`, but in favour of those that other topics lack."""
    return [
        _by_relevance(summary, topic, columns, _LIFT_WEIGHT)[:n_words]
        for topic, columns in enumerate(shown_words(summary, _LIST_WORDS))
    ]


def choose_words(summary: TopicSummary, common: Array, lemma: Lemma) -> list[list[int]]:
    """Each topic's likeliest words but those `common` to all, in one form each."""
    lists = []
    for topic, ranked in enumerate(top_words(summary.topic_word, 3 * _LIST_WORDS)):
        weights = summary.topic_word[topic, ranked]
        used = ranked[weights >= _FAINTEST * weights[0]]
        telling = used[~common[topic, used]]
        # A topic with nothing of its own is still shown by something.
        lists.append(_one_form_each(telling if len(telling) else used, summary.vocabulary, lemma))
    return lists


def common_to_all(rates: Array, judged: Array | None = None) -> Array:
    """(topics, words) bool: where a word says nothing about a topic, as nearly all use it alike.

    `rates` is how often each topic uses each word, and is reliable for the topics `judged`.
    """
    reliable = rates if judged is None else rates[judged]
    if len(reliable) < 2:
        return np.zeros(rates.shape, dtype=bool)
    mean = reliable.mean(axis=0)
    low, middle = np.quantile(reliable, [0.25, 0.5], axis=0, method="lower") / (mean + 1e-300)
    is_average = (_AVERAGE_RATES[0] < middle) & (middle < _AVERAGE_RATES[1])
    widespread = low > np.where(is_average, _UNEVEN_RATE, _COMMON_RATE)
    is_own = (rates >= _OWN_RATE * mean) & (True if judged is None else judged[:, None])
    common: Array = widespread & ~is_own
    return common


def lemmatiser(languages: Sequence[str]) -> Lemma:
    """From a term to a key that its other forms share; the term itself without a dictionary."""
    return _lemmatiser(tuple(languages))


@cache
def _lemmatiser(languages: tuple[str, ...]) -> Lemma:
    import simplemma
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    codes = (_DICTIONARIES.get(language, language) for language in languages)
    known = tuple(code for code in codes if code in SUPPORTED_LANGUAGES)
    if not known:
        return str

    def of_word(word: str) -> str:
        # Words are counted in lower case, where German "Betten" would be taken for a verb.
        written = word.capitalize() if known[0] == "de" else word
        return simplemma.lemmatize(written, known, low_memory=True).lower() if word else word

    return lru_cache(2**16)(lambda term: JOINER.join(map(of_word, term.split(JOINER))))


def _one_form_each(columns: Array, vocabulary: Sequence[str], lemma: Lemma) -> list[int]:
    firsts: dict[str, int] = {}
    for column in columns.tolist():
        firsts.setdefault(lemma(vocabulary[column]), column)
        if len(firsts) == _LIST_WORDS:
            break
    return list(firsts.values())


def _by_relevance(
    summary: TopicSummary, topic: int, columns: list[int], lift_weight: float
) -> list[int]:
    """`columns` by their probability in the topic over a power of that in the corpus."""
    # An unused topic still counts a little, or its words would have no overall frequency.
    overall = (summary.shares + 1e-3) @ summary.topic_word[:, columns]
    relevance = summary.topic_word[topic, columns] / np.maximum(overall, 1e-300) ** lift_weight
    return [columns[place] for place in np.argsort(-relevance, kind="stable")]


def name_topics(summary: TopicSummary) -> list[str]:
    """A few words that are both frequent in each topic and particular to it; no two alike."""
    taken: set[frozenset[str]] = set()
    names = []
    for topic, columns in enumerate(shown_words(summary, CANDIDATE_WORDS)):
        ranked = _by_relevance(summary, topic, columns, _NAMING_LIFT_WEIGHT)
        kept = without_repeats(ranked, summary.vocabulary, str)
        names.append(name_by_words([readable(summary.vocabulary[c]) for c in kept], taken))
    return names


def without_repeats(columns: Iterable[int], vocabulary: Sequence[str], lemma: Lemma) -> list[int]:
    """Without a term that repeats an earlier one, as "car loan" does "loans"."""
    kept, seen = [], set[str]()
    for column in columns:
        lemmas = readable(lemma(vocabulary[column])).split()
        if seen.isdisjoint(lemmas):
            kept.append(column)
            seen.update(lemmas)
    return kept


def name_by_words(words: list[str], taken: set[frozenset[str]], n_words: int = NAME_WORDS) -> str:
    """The first name from `words` that is not `taken`, to which it is added."""
    name = next(name for name in _variants(words, n_words) if name_key(name) not in taken)
    taken.add(name_key(name))
    return name


def name_key(name: str) -> frozenset[str]:
    """Equal for names that differ only in case, commas or the order of their words."""
    return frozenset(name.casefold().replace(",", " ").split())


def _variants(words: list[str], n_words: int) -> Iterator[str]:
    chosen = words[:n_words]
    if len(", ".join(chosen)) > _LONGEST_NAME:
        chosen = chosen[:2]
    yield ", ".join(chosen)
    for word in words[len(chosen) :][:NAME_WORDS]:
        yield ", ".join([*(chosen[:-1] or chosen), word])
    for copy in count(2):
        yield f"{', '.join(chosen)} ({copy})"


def suggest_merges(
    summary: TopicSummary, sides: Sequence[str] | None = None
) -> list[tuple[int, int]]:
    """Pairs of near twins, the most alike first, with each topic beside its nearest only.

    Topics that go with different outcomes are never twins, however alike their words are.
    """
    similarity = _similarity(summary) * _same_outcome(summary, sides)
    np.fill_diagonal(similarity, 0)
    pairs = {
        (min(topic, twin), max(topic, twin))
        for topic, twin in enumerate(similarity.argmax(axis=1).tolist())
        if similarity[topic, twin] >= _LEAST_SIMILARITY
    }
    return sorted(pairs, key=lambda pair: (-similarity[pair], pair))


def _similarity(summary: TopicSummary) -> Array:
    """Bhattacharyya's coefficient of the shown words, so that common words don't make twins."""
    roots = np.zeros(summary.topic_word.shape)
    for topic, columns in enumerate(shown_words(summary, _COMPARED_WORDS)):
        weights = summary.topic_word[topic, columns]
        roots[topic, columns] = np.sqrt(weights / weights.sum())
    return roots @ roots.T


def _same_outcome(summary: TopicSummary, sides: Sequence[str] | None) -> Array:
    same = np.ones((len(summary.topic_word),) * 2, dtype=bool)
    if sides is not None:
        higher, lower = (np.array(sides) == side for side in ("higher", "lower"))
        same &= ~(np.outer(higher, lower) | np.outer(lower, higher))
    if summary.label_topic is not None:
        owners = summary.label_topic.argmax(axis=0)
        same &= owners[:, None] == owners
    if (coefficients := summary.coefficients) is not None and coefficients.ndim == 1:
        same &= np.abs(coefficients[:, None] - coefficients) <= _WIDEST_GAP * coefficients.std()
    return same
