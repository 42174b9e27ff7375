"""Word distributions that favour the words a topic has to itself."""

import numpy as np

from supertopics.core.arrays import Array

# Pseudo-counts that keep a word seen a handful of times from looking exclusive.
_SHRINKAGE = 4.0


def lean_to_exclusive(counts: Array, power: float) -> Array:
    """Rows ∝ n_kv (n_kv / n_v)^power, from positive counts (topics, words)."""
    if not power:
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))
    logs = np.log(counts)
    logs += power * (logs - np.log(counts.sum(axis=0) + _SHRINKAGE))
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
