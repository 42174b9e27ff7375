"""The user's own themes: which passages their descriptions claim."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.cluster import kmeans_plusplus

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.models.passages.mixture import FREE
from supertopics.models.passages.vectors import blocks, membership, unit

# A passage is claimed by a description with which it, or the centre of its neighbourhood, has
# this cosine. Unrelated subjects reach about 0.3.
_CLAIM = 0.45
# A theme that claims fewer passages is unsupported, and stays at its description.
_FEWEST_CLAIMED = 5
# Neighbourhoods are the cells of several rough clusterings, each finer than the themes are.
_CLUSTERINGS, _CELLS, _LLOYD_STEPS = 5, 50, 6
_SAMPLE = 10_000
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


def claim_passages(points: Array, descriptions: Array, rng: np.random.Generator) -> Array:
    """(passages,) the description that claims each, or `FREE`.

    The neighbourhood brings in "the lamb was tough" for "food", which it hardly resembles itself.
    """
    own = points @ descriptions.T
    around = np.mean([_around(points, descriptions, rng) for _ in range(_CLUSTERINGS)], axis=0)
    likeness = np.maximum(own, around)
    claims = np.where(likeness.max(axis=1) >= _CLAIM, likeness.argmax(axis=1), FREE)
    too_few = np.bincount(claims + 1)[claims + 1] < _FEWEST_CLAIMED
    return np.where(too_few, FREE, claims)


def _around(points: Array, descriptions: Array, rng: np.random.Generator) -> Array:
    """(passages, descriptions) the cosine with the centre of the passage's cell."""
    sample = points[rng.permutation(len(points))[:_SAMPLE]]
    n_cells = min(_CELLS, len(sample))
    centres = unit(kmeans_plusplus(sample, n_cells, random_state=int(rng.integers(2**31)))[0])
    for _ in range(_LLOYD_STEPS):
        centres = unit(membership((sample @ centres.T).argmax(axis=1), n_cells) @ sample)
    cells = [(points[part] @ centres.T).argmax(axis=1) for part in blocks(len(points), n_cells)]
    return np.asarray((centres @ descriptions.T)[np.concatenate(cells)])
