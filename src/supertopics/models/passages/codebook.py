"""The user's own themes: which passages their descriptions claim."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.models.passages.mixture import FREE

# A passage is claimed by a theme with whose name or line it has this cosine.
_CLAIM = 0.42
# A theme that claims fewer passages, or a smaller part of them, may have met them by chance. It
# is unsupported, and stays at its description.
_FEWEST_CLAIMED, _LEAST_SHARE = 5, 0.001
# A description weighs as much as so many passages.
DESCRIPTION_WEIGHT = 10.0


def check_codebook(codebook: Any) -> dict[str, str]:
    """Each theme's name, and the line that stands for it."""
    if codebook is None:
        return {}
    if not isinstance(codebook, Mapping) or not all(
        isinstance(name, str) and isinstance(description, str | None)
        for name, description in codebook.items()
    ):
        raise InputError(
            f"{spell('codebook')} must map each theme's name to its description, as in "
            f"{{'Service': 'the staff, and how they treat guests'}}; got {codebook!r}."
        )
    if not all(name.strip() for name in codebook):
        raise InputError(f"A theme of {spell('codebook')} has a blank name. Name it, or remove it.")
    return {name: f"{name}: {said}" if said else name for name, said in codebook.items()}


def claim_passages(points: Array, lines: Array, names: Array) -> Array:
    """(passages,) the theme that claims each, or `FREE`. They seed its component.

    The bare name counts too: "Service: how the staff treat guests" is far from "slow service".
    """
    best = np.maximum(points @ lines.T, points @ names.T)
    cosines = np.column_stack([np.full(len(points), _CLAIM), best])
    claims = cosines.argmax(axis=1)
    fewest = max(_FEWEST_CLAIMED, _LEAST_SHARE * len(points))
    return np.where(np.bincount(claims)[claims] < fewest, FREE, claims - 1)
