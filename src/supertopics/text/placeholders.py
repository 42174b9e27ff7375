"""Cells that say that there is no text, such as "[No abstract available]"."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from supertopics.core.arrays import Array

_LONGEST = 60
# People don't answer in brackets, let alone several of them in the same words.
_FEWEST_REPEATS = 3
_IN_BRACKETS = re.compile(r"\[[^\[\]]+\]|<[^<>]+>|\{[^{}]+\}")
_FIELD = (
    r"(?:abstract|text|description|comments?|content|summary|title|body|subject|message|review)"
)
_ABSENT = r"(?:available|provided|given|found|supplied|entered)"
# "None", "nothing" and "no comment" are left out: people give them as answers.
_SAYS_ABSENT = re.compile(
    rf"""(?ix) [\[(<*-]* \s* (?:
          no \s {_FIELD} \s (?:is\s|was\s)? {_ABSENT} | no \s abstract
        | {_FIELD} \s (?:is\s)? (?: not \s {_ABSENT} | unavailable )
        | \#?n/a | null | nan
      ) [\s.]* [\])>*-]* \.?
    | [\[(<] \s* (?:
          no \s (?:{_FIELD}|answer|response) | not \s (?:{_ABSENT}|answered|applicable)
        | (?:\w+\s)? (?:deleted|removed|redacted|omitted) (?:\sby\s\w+)?
        | none | blank | empty | missing | na
      ) [\s.]* [\])>]
    """
)


def is_placeholder(text: str) -> bool:
    """Whether the whole of `text` says, in English, that there is none."""
    return len(text) <= _LONGEST and _SAYS_ABSENT.fullmatch(text.strip()) is not None


def placeholder_rows(texts: Sequence[str]) -> Array:
    """Which texts say that there is none, or are a bracketed note that several rows repeat."""
    repeats = Counter(text for text in texts if len(text) <= _LONGEST)
    found = {
        text
        for text, n in repeats.items()
        if is_placeholder(text) or (n >= _FEWEST_REPEATS and _IN_BRACKETS.fullmatch(text.strip()))
    }
    return np.array([text in found for text in texts], dtype=bool)
