"""The themes that several runs agree on."""

import numpy as np
import scipy
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.models.passages.mixture import Mixture, Sample, ScoreStatistics
from supertopics.models.passages.vectors import membership

# Two runs' components are one theme if their sets of passages have about this cosine or more.
_SAME_THEME = 0.65


def pool_runs(sample: Sample, runs: list[ScoreStatistics]) -> ScoreStatistics:
    """Cluster the runs' components by their passages, and average the best supported clusters."""
    n_pinned, n_components = len(sample.anchors), len(runs[0])
    own_place = np.tile(np.arange(n_components), len(runs))
    free = own_place >= n_pinned
    groups = np.where(free, -1, own_place)
    if free.any():
        nearest = [Mixture.estimate(run, sample.anchors).nearest(sample.points) for run in runs]
        members = sparse.vstack([_members(n, n_components) for n in nearest], format="csr")[free]
        chosen = _best_supported((members @ members.T).toarray(), n_components - n_pinned)
        groups[free] = np.where(chosen < 0, -1, chosen + n_pinned)
    stacked = ScoreStatistics(
        *map(np.concatenate, zip(*(vars(run).values() for run in runs), strict=True))
    )
    weights = 1 / np.bincount(groups + 1)[groups + 1]
    return stacked.combined(membership(groups, n_components, weights.astype(np.float32)))


def agreement(themes: Array, runs: list[Array], n_themes: int) -> Array:
    """(themes,) the mean, over the runs, of the overlap with the run's likest theme.

    `themes`, and each of `runs`, has every passage's theme or -1.
    """
    members = _members(themes, n_themes)
    overlaps = [(members @ _members(run, n_themes).T).toarray().max(axis=1) for run in runs]
    return np.asarray(np.mean(overlaps, axis=0, dtype=np.float64).clip(0, 1))


def _members(groups: Array, n_groups: int) -> Counts:
    """Sparse (groups, passages) with rows of length 1, whose products are cosines."""
    return membership(groups, n_groups, np.bincount(groups + 1)[groups + 1] ** -0.5)


def _best_supported(overlaps: Array, n_wanted: int) -> Array:
    """Each component's cluster, numbered from the largest; -1 beyond the first `n_wanted`."""
    n = len(overlaps)
    if n == n_wanted:
        return np.arange(n)
    tree = scipy.cluster.hierarchy.linkage(
        scipy.spatial.distance.squareform((1 - overlaps).clip(0), checks=False), "average"
    )
    n_joins = min(int((tree[:, 2] <= 1 - _SAME_THEME).sum()), n - n_wanted)
    children, joined = tree[:n_joins, :2].astype(int).ravel(), n + np.arange(n_joins).repeat(2)
    edges = sparse.coo_matrix((np.ones(len(joined)), (children, joined)), (n + n_joins,) * 2)
    clusters = sparse.csgraph.connected_components(edges, directed=False)[1][:n]
    ranks = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters]
    return np.where(ranks < n_wanted, ranks, -1)
