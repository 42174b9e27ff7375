"""One run: start with too many components, and merge the most alike between steps of EM."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from supertopics.core.arrays import Array
from supertopics.models.passages.mixture import FREE, Sample, Tally, refine
from supertopics.models.passages.vectors import blocks, lengths, membership, unit

# A run starts with three times its themes, so that a rare subject is likely to be among them,
# but with no more than this many to spare.
_MOST_SPARE = 60
# The part of the components that is merged away between two rounds of EM.
_MERGED_AT_ONCE = 0.15
_STEPS_BETWEEN_MERGES, _LAST_STEPS = 3, 8
# At 1 the cost of a merge is Ward's, which swallows any small theme however distinct. At 0 size
# doesn't count, and outliers take up the themes.
_SIZE_POWER = 0.25


def search(sample: Sample, n_free: int, seed: int, *, by_label: bool) -> Tally:
    """The pinned components and `n_free` others. `by_label` starts one at each label."""
    n_pinned = len(sample.anchors)
    tally = _start(sample, n_free, seed, by_label)
    while (surplus := len(tally) - n_pinned - n_free) > 0:
        tally = refine(sample, tally, _STEPS_BETWEEN_MERGES)
        n_merges = min(surplus, max(round(_MERGED_AT_ONCE * len(tally)), 1))
        tally = _merge(tally, n_pinned, n_merges, by_label)
    return refine(sample, tally, _LAST_STEPS)


def _start(sample: Sample, n_free: int, seed: int, by_label: bool) -> Tally:
    n_pinned, n_labels = len(sample.anchors), sample.labels.shape[1] if by_label else 0
    n_seeds = max(n_free - n_labels, 0)
    n_seeds += min(2 * n_seeds, _MOST_SPARE)
    free = np.flatnonzero(sample.pinned == FREE)
    centres = [unit(sample.labels.T @ sample.points)] if n_labels and n_free else []
    if n_seeds:
        # With fewer passages than seeds, some are used twice, and their components stay empty.
        pool = free if len(free) >= n_seeds else np.resize(np.arange(len(sample)), n_seeds)
        seeds = kmeans_plusplus(sample.points[pool], n_seeds, random_state=seed)[0]
        centres.append(unit(seeds))
    components = sample.pinned.copy()
    if centres:
        stacked = np.vstack(centres)
        for part in blocks(len(free), len(stacked)):
            nearest = (sample.points[free[part]] @ stacked.T).argmax(axis=1)
            components[free[part]] = n_pinned + nearest
    return Tally.of_assignment(sample, components, n_pinned + sum(map(len, centres)))


def _merge(tally: Tally, n_pinned: int, n_merges: int, by_label: bool) -> Tally:
    """Join up to `n_merges` pairs of free components that are each other's cheapest partner."""
    costs = merge_costs(likeness(tally, by_label=by_label), lengths(tally.sums), _SIZE_POWER)
    costs = costs[n_pinned:, n_pinned:]
    np.fill_diagonal(costs, np.inf)
    partner, own = costs.argmin(axis=1), np.arange(len(costs))
    firsts = np.flatnonzero((partner[partner] == own) & (own < partner))
    firsts = firsts[np.argsort(costs[firsts, partner[firsts]], kind="stable")[:n_merges]]
    groups = np.arange(len(tally))
    groups[n_pinned + partner[firsts]] = n_pinned + firsts
    groups = np.unique(groups, return_inverse=True)[1]
    return tally.combined(membership(groups, groups.max() + 1))


def merge_costs(alike: Array, sizes: Array, power: float) -> Array:
    """(components, components) lower for a pair that is alike, and for one that is small."""
    sizes = sizes.astype(np.float64) + 1e-9
    costs = (np.outer(sizes, sizes) / np.add.outer(sizes, sizes)) ** power * (1 - alike)
    # Exactly symmetric, so that the cheapest pair always choose each other.
    return np.asarray(np.minimum(costs, costs.T))


def likeness(tally: Tally, *, by_label: bool) -> Array:
    """(components, components) the centres' cosines, `by_label` times their labels' overlap."""
    cosines = unit(tally.sums) @ unit(tally.sums).T
    if not by_label:
        return np.asarray(cosines)
    roots = unit(np.sqrt(tally.by_label))
    return np.asarray(np.minimum(cosines, cosines * (roots @ roots.T)))
