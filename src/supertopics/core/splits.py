"""Which rows train and which are held out, for the evaluation and inside a fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array, Counts, StoredCounts
from supertopics.core.errors import InputError
from supertopics.core.options import spell

Fold = tuple[Array, Array]


@dataclass(frozen=True)
class Split:
    """Masks over the rows. A row in neither is set aside, because it would leak."""

    trains: Array
    held_out: Array

    def take(self, rows: Array) -> "Split":
        """The split of these rows."""
        return Split(self.trains[rows], self.held_out[rows])


def split_rows(
    labelled: Array,
    text_ids: Array,
    share: float,
    *,
    strata: Array | None = None,
    groups: Array | None = None,
    seed: int = 0,
) -> Split:
    """Hold out about `share` of the labelled rows.

    Rows with equal `text_ids` never straddle the split. `groups` that are datetime64 hold out
    the latest rows, and other `groups` are held out whole.
    """
    if share == 0:
        return Split(np.ones_like(labelled), np.zeros_like(labelled))
    if groups is not None and is_time(groups):
        beyond = _latest(groups, labelled, share)
    else:
        clusters = pd.factorize(text_ids if groups is None else groups, use_na_sentinel=False)[0]
        counted = labelled if groups is not None else _without_refrains(clusters, labelled, share)
        ranks = _cluster_ranks(clusters, counted, strata if groups is None else None, seed)
        beyond = ranks[clusters] >= 1 - share
        if groups is not None:
            beyond = _leave_a_group_on_each_side(beyond, ranks[clusters], labelled)
    held_out = beyond & labelled
    return Split(~beyond & ~np.isin(text_ids, text_ids[held_out]), held_out)


def training_folds(
    n_rows: int,
    n_folds: int,
    *,
    strata: Array | None = None,
    groups: Array | None = None,
    copies: Array | None = None,
    labelled: Array | None = None,
    seed: int = 0,
) -> list[Fold]:
    """Up to `n_folds` pairs of (training rows, validation rows), cut the way a holdout is.

    Under datetime64 `groups` each fold trains on the past and validates on the next period, and
    the first fold is the latest. Rows with equal `copies` are never on both sides, and each side
    has a `labelled` row. With too few rows or groups there are fewer folds, or none.
    """
    known = np.ones(n_rows, bool) if labelled is None else labelled
    if groups is not None and is_time(groups):
        # Periods hold equally many labelled rows; rows after the last of those are in none.
        periods = np.searchsorted(np.sort(groups[known]), groups) * (n_folds + 1) // known.sum()
        masks = [(periods < period, periods == period) for period in range(n_folds, 0, -1)]
    else:
        by_group = groups is not None
        names = groups if by_group else np.arange(n_rows) if copies is None else copies
        clusters = pd.factorize(names, use_na_sentinel=False)[0]
        ranks = _cluster_ranks(clusters, np.ones(n_rows, bool), None if by_group else strata, seed)
        fold_of_row = np.floor(ranks[clusters] * n_folds)
        masks = [(fold_of_row != fold, fold_of_row == fold) for fold in range(n_folds)]
    if copies is not None and groups is not None:
        masks = [
            (train & ~np.isin(copies, copies[validate]), validate) for train, validate in masks
        ]
    return [
        (np.flatnonzero(train), np.flatnonzero(validate))
        for train, validate in masks
        if (train & known).any() and (validate & known).any()
    ]


def scored_folds(folds: list[Fold], labelled: Array, enough: float = np.inf) -> list[Fold]:
    """Validating on labelled rows only, and no more folds than give `enough` of those."""
    kept: list[Fold] = []
    for train, validate in folds:
        if sum(len(rows) for _, rows in kept) < enough:
            kept.append((train, validate[labelled[validate]]))
    return kept


def row_identities(counts: Counts) -> Array:
    """Numbers that are equal for rows with equal counts, and almost surely for no others."""
    if isinstance(counts, StoredCounts):
        return counts.identities
    return np.asarray(counts @ np.random.default_rng(0).random(counts.shape[1]))


def is_time(groups: Array) -> bool:
    """Whether these are moments, to be split in order, and not names."""
    return groups.dtype.kind == "M"


def _cluster_ranks(clusters: Array, counted: Array, strata: Array | None, seed: int) -> Array:
    """Shuffle the clusters, and place each in [0, 1) by the share of its stratum's rows before it.

    The only cluster of a stratum gets -1, so that it always trains.
    """
    rng = np.random.default_rng(seed)
    sizes = np.bincount(clusters, weights=counted)
    cluster_strata = np.zeros(len(sizes), dtype=int)
    if strata is not None:
        cluster_strata[clusters[counted]] = strata[counted]
    ranks = np.full(len(sizes), -1.0)
    for stratum in np.unique(cluster_strata[sizes > 0]):
        members = rng.permutation(np.flatnonzero((cluster_strata == stratum) & (sizes > 0)))
        if len(members) > 1:
            ends = np.cumsum(sizes[members])
            ranks[members] = (ends - sizes[members] / 2) / ends[-1]
            # One cluster of every stratum trains, however large the held-out share.
            ranks[members[0]] = 0.0
    return ranks


def _without_refrains(copies: Array, labelled: Array, share: float) -> Array:
    """A text so often repeated that its one prediction would decide the score always trains."""
    sizes = np.bincount(copies, weights=labelled)[copies]
    others = labelled & (sizes <= max(share * labelled.sum() / 2, 10))
    return others if others.sum() > labelled.sum() / 2 else labelled


def _leave_a_group_on_each_side(beyond: Array, ranks: Array, labelled: Array) -> Array:
    if ranks[labelled].max() < 0:
        raise InputError(
            "All labelled rows are in one group, so no group can be held out. "
            f"Choose another {spell('group')} column, or leave it out."
        )
    if beyond[labelled].any():
        return beyond
    # The group that the shuffle put last is a large one, so the smallest stands in for it.
    places, sizes = np.unique(ranks[labelled], return_counts=True)
    return np.asarray(ranks == places[sizes.argmin()])


def _latest(times: Array, labelled: Array, share: float) -> Array:
    """The rows from the cut-off on; rows with one time stay on one side."""
    moments, sizes = np.unique(times[labelled], return_counts=True)
    if len(moments) < 2:
        raise InputError(
            "All labelled rows have the same time, so no later rows can be held out. "
            f"Choose another {spell('time')} column, or leave it out."
        )
    share_from = 1 - np.cumsum(sizes)[:-1] / sizes.sum()
    return np.asarray(times >= moments[1 + np.abs(share_from - share).argmin()])
