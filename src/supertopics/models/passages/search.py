"""One run: start with too many components, and merge the most alike between steps of EM."""

import numpy as np
import sklearn

from supertopics.core.arrays import Array
from supertopics.models.passages.mixture import FREE, Sample, ScoreStatistics, refine
from supertopics.models.passages.vectors import blocks, lengths, membership, unit

# A run starts with three times its components, from two rounds of spare seeds of at most so many.
_MOST_SPARE = 30
# The second round falls among this part of the passages.
_WORST_SERVED = 0.1
# The part of the components that is merged away between two rounds of EM.
_MERGED_AT_ONCE = 0.15
# Among more, so few pairs choose each other that EM would run for hundreds of rounds. Those that
# are left then choose again.
_MANY_COMPONENTS = 500
_STEPS_BETWEEN_MERGES, _LAST_STEPS = 3, 8
# At 1 the cost of a merge is Ward's, which swallows any small theme however distinct. At 0 size
# doesn't count, and outliers take up the themes.
_SIZE_POWER = 0.25


def search(sample: Sample, n_free: int, seed: int, *, by_label: bool) -> ScoreStatistics:
    """The pinned components and `n_free` others. `by_label` starts one at each label."""
    n_pinned = len(sample.anchors)
    tally = _start(sample, n_free, np.random.default_rng(seed), by_label)
    while (surplus := len(tally) - n_pinned - n_free) > 0:
        tally = refine(sample, tally, _STEPS_BETWEEN_MERGES)
        n_merges = min(surplus, max(round(_MERGED_AT_ONCE * len(tally)), 1))
        tally = _merge(tally, n_pinned, n_merges, by_label)
    return refine(sample, tally, _LAST_STEPS)


def _start(
    sample: Sample, n_free: int, rng: np.random.Generator, by_label: bool
) -> ScoreStatistics:
    n_pinned, n_labels = len(sample.anchors), sample.labels.shape[1] if by_label else 0
    n_seeds = max(n_free - n_labels, 0)
    n_spare = min(n_seeds, _MOST_SPARE)
    free = sample.pinned == FREE
    points = sample.points[free] if free.any() else sample.points
    centres = _seeds(points, n_seeds + n_spare, rng)
    if by_label:
        centres = np.vstack([unit(sample.labels.T @ sample.points), centres])
    if n_spare:
        # Seeds fall where passages are many, so a rare subject is left among the worst served.
        centres = unit(membership(_nearest(points, centres), len(centres)) @ points)
        served = np.einsum("pd,pd->p", points, centres[_nearest(points, centres)])
        worst = np.argsort(served, kind="stable")[: int(np.ceil(_WORST_SERVED * len(points)))]
        centres = np.vstack([centres, _seeds(points[worst], n_spare, rng)])
    components = np.where(free, n_pinned + _nearest(sample.points, centres), sample.pinned)
    return ScoreStatistics.of_assignment(sample, components, n_pinned + len(centres))


def _seeds(points: Array, n_seeds: int, rng: np.random.Generator) -> Array:
    if not n_seeds:
        return points[:0]
    # With fewer passages than seeds, some are used twice, and their components stay empty.
    pool = unit(np.resize(points, (max(len(points), n_seeds), points.shape[1])))
    return np.asarray(
        sklearn.cluster.kmeans_plusplus(pool, n_seeds, random_state=int(rng.integers(2**31)))[0]
    )


def _nearest(points: Array, centres: Array) -> Array:
    parts = blocks(len(points), len(centres))
    return np.concatenate([(points[part] @ centres.T).argmax(axis=1) for part in parts])


def _merge(tally: ScoreStatistics, n_pinned: int, n_merges: int, by_label: bool) -> ScoreStatistics:
    """Join up to `n_merges` pairs of free components that are each other's cheapest partner."""
    costs = merge_costs(likeness(tally, by_label=by_label), lengths(tally.sums), _SIZE_POWER)
    costs = costs[n_pinned:, n_pinned:]
    np.fill_diagonal(costs, np.inf)
    groups, n_left = np.arange(len(tally)), n_merges
    while True:
        partner, own = costs.argmin(axis=1), np.arange(len(costs))
        firsts = np.flatnonzero((partner[partner] == own) & (own < partner))
        firsts = firsts[np.argsort(costs[firsts, partner[firsts]], kind="stable")[:n_left]]
        groups[n_pinned + partner[firsts]] = n_pinned + firsts
        n_left -= len(firsts)
        if len(tally) <= _MANY_COMPONENTS or not n_left or not len(firsts):
            break
        taken = np.concatenate([firsts, partner[firsts]])
        costs[taken] = costs[:, taken] = np.inf
    groups = np.unique(groups, return_inverse=True)[1]
    return tally.combined(membership(groups, groups.max() + 1))


def merge_costs(alike: Array, sizes: Array, power: float) -> Array:
    """(components, components) lower for a pair that is alike, and for one that is small."""
    sizes = sizes.astype(np.float64) + 1e-9
    costs = (np.outer(sizes, sizes) / np.add.outer(sizes, sizes)) ** power * (1 - alike)
    # Exactly symmetric, so that the cheapest pair always choose each other.
    return np.asarray(np.minimum(costs, costs.T))


def likeness(tally: ScoreStatistics, *, by_label: bool) -> Array:
    """(components, components) the centres' cosines, `by_label` times their labels' overlap."""
    cosines = unit(tally.sums) @ unit(tally.sums).T
    if not by_label:
        return np.asarray(cosines)
    roots = unit(np.sqrt(tally.by_label))
    return np.asarray(np.minimum(cosines, cosines * (roots @ roots.T)))
