"""The words and names by which topics are shown."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.summary import TopicSummary, top_words

_TABLE_WORDS = 15
_NAME_WORDS = 3
_NAME_LENGTH = 36


def topics_table(summary: TopicSummary, names: Sequence[str] | None = None) -> pd.DataFrame:
    """The rows of topics.csv."""
    n_topics = len(summary.topic_word)
    table = pd.DataFrame(
        {
            "topic": np.arange(n_topics),
            "name": name_topics(summary) if names is None else check_names(names, n_topics),
            "words": [
                " ".join(summary.vocabulary[column] for column in columns)
                for columns in top_words(summary.topic_word, _TABLE_WORDS)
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


def name_topics(summary: TopicSummary) -> list[str]:
    """A few words that are both frequent in each topic and particular to it; no two alike."""
    names = []
    taken: Counter[frozenset[str]] = Counter()
    generic = generic_words(summary)
    for relevant in relevant_words(summary, among=20, lift_weight=0.4):
        columns = sorted(relevant, key=lambda column: column in generic)
        words = _without_echoes([readable(summary.vocabulary[column]) for column in columns])
        chosen = words[:_NAME_WORDS]
        if len(", ".join(chosen)) > _NAME_LENGTH:
            chosen = chosen[:2]
        variants = [chosen, *([*chosen[:-1], word] for word in words[len(chosen) :][:3])]
        chosen = min(variants, key=lambda variant: taken[frozenset(variant)])
        taken[frozenset(chosen)] += 1
        copy = taken[frozenset(chosen)]
        names.append(", ".join(chosen) + (f" ({copy})" if copy > 1 else ""))
    return names


def generic_words(summary: TopicSummary) -> set[int]:
    """Columns among the top words of so many topics that they say little about any one."""
    columns, n_topics = np.unique(top_words(summary.topic_word, 10), return_counts=True)
    return set(columns[n_topics > max(3, len(summary.topic_word) / 5)].tolist())


def relevant_words(summary: TopicSummary, *, among: int, lift_weight: float) -> Array:
    """Each topic's `among` top words, reordered in favour of those that other topics lack.

    This is Sievert and Shirley's relevance, with λ = 1 - `lift_weight`.
    """
    columns = top_words(summary.topic_word, among)
    inside = np.take_along_axis(summary.topic_word, columns, axis=1)
    # An unused topic still counts a little, or its words would have no overall frequency.
    overall = ((summary.shares + 1e-3) @ summary.topic_word)[columns]
    relevance = inside / np.maximum(overall, 1e-300) ** lift_weight
    return np.take_along_axis(columns, np.argsort(-relevance, axis=1, kind="stable"), axis=1)


def readable(term: str) -> str:
    return term.replace("_", " ").strip() or term


def check_names(names: Sequence[str], n_topics: int) -> list[str]:
    if isinstance(names, str) or len(names) != n_topics:
        given = 1 if isinstance(names, str) else len(names)
        raise InputError(f"There are {n_topics} topics, but {given} names. Give one for each.")
    return ["" if pd.isna(name) else " ".join(str(name).split()) for name in names]


def _without_echoes(terms: list[str]) -> list[str]:
    """Drop a term that repeats a word of an earlier one, as "loans" or "car loan" after "loan"."""
    kept: list[str] = []
    for term in terms:
        earlier = [word for other in kept for word in other.split()]
        if not any(_echoes(word, other) for word in term.split() for other in earlier):
            kept.append(term)
    return kept


def _echoes(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    if long in (short, short + "s", short[:-1] + "ies") or (
        len(short) > 6 and short[:6] == long[:6]
    ):
        return True
    return len(short) >= 4 and len(long) - len(short) <= 3 and long.startswith(short.rstrip("e"))
