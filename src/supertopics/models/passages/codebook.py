"""The user's own themes: which passages their descriptions claim."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.models.passages.mixture import FREE
from supertopics.models.passages.reading import EmbeddedPassages, Resources
from supertopics.models.passages.vectors import blocks

# The corpus supports a theme if so many passages, and at least this part of them all, have this
# likeness to its line or to its name. Subjects that a corpus lacks reach about 0.3 by chance.
_FEWEST, _LEAST_SHARE, _SUPPORT = 5, 0.001, 0.4
# A theme claims the passages that come this near to the likeness of those few.
_CORE = 0.8
# Likeness is the cosine, rescaled so that these have 0: some encoders give any two texts 0.7.
_UNRELATED = [
    *("the orbit of a comet", "medieval tapestry", "volcanic rock", "irregular Latin verbs"),
    *("prime numbers", "migrating geese", "a violin sonata", "Roman aqueducts"),
]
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


def describe(
    codebook: dict[str, str], passages: EmbeddedPassages, resources: Resources
) -> tuple[Array, Array]:
    """The embeddings of the themes' lines, and the theme that claims each passage, or `FREE`.

    The bare name claims too: "Service: how the staff treat guests" is far from "slow service".
    """
    if not (n_codes := len(codebook)):
        return np.empty((0, passages.vectors.shape[1]), np.float32), np.full(len(passages), FREE)
    probes = passages.reader.encode([*codebook.values(), *codebook, *_UNRELATED], resources)
    parts = blocks(len(passages), probes.shape[1])
    cosines = np.vstack([passages.embeddings(part) @ probes.T for part in parts])
    chance = min(float(cosines[:, 2 * n_codes :].mean()), 0.99)
    likeness = (cosines[:, : 2 * n_codes] - chance) / (1 - chance)
    few = min(max(_FEWEST, round(_LEAST_SHARE * len(passages))), len(passages))
    level = np.partition(likeness, -few, axis=0)[-few]
    likeness[(likeness < _CORE * level) | (level < _SUPPORT)] = 0
    return probes[:n_codes], np.where(likeness.any(axis=1), likeness.argmax(axis=1) % n_codes, FREE)
