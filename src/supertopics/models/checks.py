"""Checks of parameters, whose errors give the name, the value received and what is allowed."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from supertopics.core.errors import InputError
from supertopics.core.options import spell

MAX_TOPICS = 1024


def check_length(name: str, length: int, n_documents: int) -> None:
    if length != n_documents:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {n_documents} documents, "
            f"but {name} has {length} entries."
        )


def check_whole_number(name: str, value: Any, *, low: int = 1, or_none: bool = False) -> None:
    if value is None and or_none:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        allowed = f"a whole number of at least {low}" + (", or None" if or_none else "")
        raise InputError(f"{name} must be {allowed}; got {value!r}.")


def check_topics(name: str, value: Any) -> None:
    check_whole_number(name, value, or_none=True)
    if value is not None and value > MAX_TOPICS:
        raise InputError(f"{name} must be at most {MAX_TOPICS}; got {value}.")


def check_positive(name: str, value: Any, *, or_zero: bool = False, or_none: bool = False) -> None:
    if value is None and or_none:
        return
    if not isinstance(value, Real) or not (0 < float(value) < math.inf or (or_zero and value == 0)):
        allowed = "a number of at least 0" if or_zero else "a number above 0"
        raise InputError(
            f"{name} must be {allowed}{', or None' if or_none else ''}; got {value!r}."
        )


def check_choice(name: str, value: Any, allowed: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}.")


def check_codebook(codebook: Any) -> dict[str, str]:
    """Each theme's description, which may be blank, by its name."""
    if codebook is None:
        return {}
    if not isinstance(codebook, Mapping) or not all(
        isinstance(name, str) and isinstance(description, str | None)
        for name, description in codebook.items()
    ):
        raise InputError(
            f"{spell('codebook')} must be a dict from each theme's name to its description, as in "
            f"{{'Service': 'the staff, and how they treat guests'}}; got {codebook!r}."
        )
    if not all(name.strip() for name in codebook):
        raise InputError(f"A theme of {spell('codebook')} has a blank name. Name it, or remove it.")
    if len({name.strip().casefold() for name in codebook}) < len(codebook):
        raise InputError(
            f"Two themes of {spell('codebook')} have one name, but for letter case. Join the two "
            "descriptions, or rename one."
        )
    return {name: description or "" for name, description in codebook.items()}
