"""Checks on the Vectorizer's parameters."""

import numbers
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from supertopics.core.errors import InputError
from supertopics.core.options import spell

PHRASE_MODES = ("auto", "none", "adjective-noun")


def check_settings(*, phrases: Any, max_words: Any, min_df: Any, max_df: Any) -> None:
    """Refuse a value that is out of range or of the wrong type."""
    if not (isinstance(phrases, str) and phrases in PHRASE_MODES):
        raise InputError(f"{spell('phrases', phrases)} must be 'auto', 'none' or 'adjective-noun'.")
    if max_words is not None and not (_is_whole(max_words) and max_words >= 1):
        raise InputError(f"{spell('max_words', max_words)} must be a whole number of 1 or more.")
    for name, bound in (("min_df", min_df), ("max_df", max_df)):
        is_share = isinstance(bound, numbers.Real) and not isinstance(bound, bool)
        if bound is not None and not (
            bound >= 1 if _is_whole(bound) else is_share and 0 <= bound <= 1
        ):
            raise InputError(
                f"{spell(name, bound)} must be a whole number of documents (1 or more), or a "
                "share of them (0.0 to 1.0)."
            )
    if None not in (min_df, max_df) and _is_whole(min_df) == _is_whole(max_df) and min_df > max_df:
        raise InputError(f"{spell('min_df', min_df)} must not be above {spell('max_df', max_df)}.")


def word_list(name: str, words: Any, allowed: str = "a list of words or None") -> list[str]:
    """The parameter `name` as a list of strings; empty for None."""
    if words is None:
        return []
    # An iterator would be used up by the first fit.
    if isinstance(words, str | bytes | Iterator) or not isinstance(words, Iterable):
        raise InputError(f"{name}={words!r} must be {allowed}.")
    for word in words:
        if not isinstance(word, str):
            raise InputError(f"{name} holds {word!r}, but must hold only strings.")
    return [str(word) for word in words]


def fixed_terms(vocabulary: Any) -> list[str]:
    """The terms of a given vocabulary, in column order."""
    terms = word_list("vocabulary", vocabulary, "a list of terms or None")
    if isinstance(vocabulary, Mapping):
        if set(vocabulary.values()) != set(range(len(terms))):
            raise InputError(f"vocabulary must map its terms to the columns 0 to {len(terms) - 1}.")
        terms.sort(key=vocabulary.__getitem__)
    elif isinstance(vocabulary, Set):
        terms.sort()
    if not terms:
        raise InputError("vocabulary is empty. List some terms, or pass None to learn them.")
    term, times = Counter(terms).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"vocabulary holds {term!r} {times} times, but each term must be distinct."
        )
    return terms


def _is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)
