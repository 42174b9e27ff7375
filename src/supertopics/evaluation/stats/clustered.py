"""Standard errors where rows come in clusters: a group's texts, or the copies of one text.

Each textbook error fails on one side. The ordinary one makes a finding of a single extreme case,
and the robust one of a rare case that happens never to occur. So effects, drivers and gaps compute
both, and the larger stands.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtr

from supertopics.core.arrays import Array, Counts, effective_size, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.notes import Note, notice
from supertopics.core.options import spell
from supertopics.core.splits import row_identities

MIN_ROWS, MIN_GROUPS = 20, 8
ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Clusters:
    """How some rows were sampled: their independent clusters, and any survey weights."""

    codes: Array
    noun: str = "rows"
    weights: Array | None = None

    @classmethod
    def of(
        cls, n_rows: int, groups: Array | None, noun: str = "groups", weights: Array | None = None
    ) -> "Clusters":
        """Without `groups`, each row is a cluster. `noun` is what messages call them."""
        if groups is None:
            return cls(np.arange(n_rows), weights=weights)
        return cls(pd.factorize(groups, use_na_sentinel=False)[0], noun, weights)

    def take(self, rows: Array) -> "Clusters":
        """The clusters among some of the rows."""
        codes = pd.factorize(self.codes[rows])[0]
        is_ungrouped = self.noun != "groups" and len(codes) == codes.max(initial=-1) + 1
        return Clusters(
            codes, "rows" if is_ungrouped else self.noun, weights_of(self.weights, rows)
        )

    @property
    def effective(self) -> float:
        """The effective base, which allows for the weights and not for the clusters."""
        return float(len(self.codes)) if self.weights is None else effective_size(self.weights)

    @property
    def roots(self) -> Array:
        """(rows, 1) the factors on the rows that turn least squares into weighted least squares."""
        weights = np.ones(len(self.codes)) if self.weights is None else self.weights
        return np.asarray(np.sqrt(weights * len(weights) / weights.sum())[:, None])

    @property
    def count(self) -> int:
        """The number of clusters."""
        return int(self.codes.max(initial=-1)) + 1

    def sums(self, values: Array | Counts) -> Any:
        """From one entry per row to one per cluster."""
        return values if self.count == len(self.codes) else self._membership @ values

    @cached_property
    def _membership(self) -> Counts:
        return one_hot(self.codes).T.tocsr()

    def shortage(self) -> Note | None:
        """Why these rows can carry no interval, if so."""
        if len(self.codes) < MIN_ROWS:
            least, noun, n, mend = MIN_ROWS, "rows", len(self.codes), "Label more rows"
        elif self.count < MIN_GROUPS:
            least, noun, n, mend = MIN_GROUPS, self.noun, self.count, "Add more"
        else:
            return None
        return notice(
            "too_few_for_intervals",
            f"Intervals are left blank: they need {least} held-out {noun}, and there "
            f"{'is' if n == 1 else 'are'} only {{n}}. {mend}, or raise {spell('holdout')}.",
            n=n,
        )


def one_hot(codes: Array) -> Counts:
    """(rows, codes) sparse."""
    return sparse.csr_matrix((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


# A text this short that comes up this often, such as "very good", is a stock phrase that many
# people write, and no copy.
_STOCK_WORDS, _STOCK_ROWS = 5, 20
# Copies that would chain this share of the rows together are a form that all groups fill in.
_LARGEST_CHAIN = 1 / MIN_GROUPS


def independent_clusters(corpus: Corpus) -> Clusters:
    """Rows, but copies of a text are one cluster; or groups, joined where they share a text."""
    if corpus.groups is None:
        return distinct_texts(corpus)
    groups = Clusters.of(len(corpus), corpus.groups, weights=corpus.weights)
    texts = _texts(corpus, corpus.counts.getnnz(axis=1) <= _STOCK_WORDS)
    # Each row links its group to its text, in a graph of the groups and then the texts.
    links = np.ones(len(corpus)), (groups.codes, groups.count + texts.codes)
    graph = sparse.csr_matrix(links, shape=(groups.count + texts.count,) * 2)
    joined = sparse.csgraph.connected_components(graph, directed=False)[1][groups.codes]
    if np.bincount(joined).max(initial=0) > _LARGEST_CHAIN * len(corpus):
        return groups
    return Clusters.of(len(corpus), joined, weights=corpus.weights)


def distinct_texts(corpus: Corpus) -> Clusters:
    """A cluster for each text with its copies."""
    codes = _texts(corpus, np.zeros(len(corpus), dtype=bool)).codes
    is_short = corpus.counts.getnnz(axis=1) <= _STOCK_WORDS
    return _texts(corpus, is_short & (np.bincount(codes)[codes] > _STOCK_ROWS))


def _texts(corpus: Corpus, alone: Array) -> Clusters:
    """Rows that are `alone`, or blank, are each a cluster of their own."""
    n_rows = len(corpus)
    copies = row_identities(corpus.counts) if corpus.copies is None else corpus.copies
    names = np.where(
        alone | ~corpus.has_text, -1 - np.arange(n_rows), Clusters.of(n_rows, copies).codes
    )
    texts = Clusters.of(n_rows, names, "distinct texts")
    texts = texts if texts.count < n_rows else Clusters.of(n_rows, None)
    return replace(texts, weights=corpus.weights)


class ClusteredErrors:
    """The errors of least-squares estimates, with the work that all outcomes share done once.

    Under survey weights the robust ones are design-based. The span is then of the rows times
    their `roots`, while the weights and residuals are those of the rows as they are.

    Parameters
    ----------
    terms : for some rows, the (estimates, rows) weights, which turn an outcome into the estimates,
        and the (rows, terms) span: orthonormal columns that span the fitted model

    Attributes
    ----------
    spread : (estimates, 1) each estimate's variance for independent rows of variance 1
    n_effective : (estimates, 1) how many equal clusters would carry as much of its weight
    typical_cluster : (estimates, 1) the variance that one cluster of cases adds
    freedom : (2, estimates, 1) the degrees of freedom of the ordinary error and the robust one
    """

    def __init__(self, terms: Callable[[Array], tuple[Array, Array]], clusters: Clusters) -> None:
        self._clusters, self._terms = clusters, terms
        self._n_pairs = (np.bincount(clusters.codes) ** 2).sum() - len(clusters.codes)
        sums: Array | int = 0
        for _, own, weights, span in self._blocks():
            # By cluster and estimate: the sum of the squared weights, and the square of their sum.
            squares, totals = own.sums(weights.T**2), own.sums(weights.T) ** 2
            larger, n_terms = np.maximum(totals, squares), span.shape[1]
            parts = squares, totals, larger, larger**2, squares**2
            sums = sums + np.array([part.sum(axis=0)[:, None] for part in parts])
        self.spread, totals, larger, larger_squared, squares_squared = np.asarray(sums)
        self._residual_freedom = len(clusters.codes) - n_terms
        self._pair_weight = np.maximum(totals - self.spread, 0)
        self.typical_cluster = larger_squared / larger
        # A theme that few clusters mention rests on those few, however many rows there are.
        self.n_effective = self.spread**2 / squares_squared
        most = np.full_like(self.spread, min(self._residual_freedom, clusters.count - 1))
        self.freedom = np.array([most, np.minimum(self.n_effective, most)])

    def _blocks(self) -> Iterator[tuple[Array, Clusters, Array, Array]]:
        """Whole clusters, few enough for their terms to be held."""
        codes = self._clusters.codes
        order, ends = np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()
        for rows in np.split(order, ends[:-1][np.diff(ends // ROWS_AT_ONCE) > 0]):
            yield rows, Clusters.of(len(rows), codes[rows]), *self._terms(rows)

    def variances(self, residuals: Array) -> tuple[Array, Array]:
        """The ordinary and the robust ones, each (estimates, outcomes). The latter are HC2."""
        robust = np.zeros((len(self.spread), residuals.shape[1]))
        for rows, own, weights, span in self._blocks():
            # Rows that are clusters of their own, as most are, need no sparse matrix.
            alone = np.bincount(own.codes)[own.codes] == 1
            leverage = (span[alone] ** 2).sum(axis=1)
            lone_weights = weights[:, alone] ** 2 / np.maximum(1 - leverage, 1e-6)
            robust += lone_weights @ residuals[rows[alone]] ** 2
            codes = np.unique(own.codes[~alone], return_inverse=True)[1]
            grouped, span = residuals[rows[~alone]], span[~alone]
            for estimate, row in enumerate(weights[:, ~alone] if len(codes) else ()):
                robust[estimate] += ((_group_weights(row, span, codes) @ grouped) ** 2).sum(axis=0)
        by_row = (residuals**2).sum(axis=0)
        by_cluster = (self._clusters.sums(residuals) ** 2).sum(axis=0) if self._n_pairs else by_row
        variance, covariance = pooled(by_row, by_cluster, self._residual_freedom, self._n_pairs)
        return self.spread * variance + self._pair_weight * covariance, robust


def _group_weights(weights: Array, span: Array, codes: Array) -> Counts:
    """(groups, rows) sparse: sums each group's weighted residuals, enlarged for its leverage."""
    sums = one_hot(codes).T.multiply(weights).tocsr()
    spread = np.maximum(np.bincount(codes, weights**2), 1e-300)
    leverage = ((sums @ span) ** 2).sum(axis=1) / spread
    return sums.multiply(np.maximum(1 - leverage, 1e-6)[:, None] ** -0.5).tocsr()


def pooled(by_row: Array, by_cluster: Array, freedom: float, n_pairs: float) -> tuple[Array, Array]:
    """One variance for all rows, and one covariance for all pairs in a cluster (Moulton 1986).

    `by_row` sums the squared residuals, and `by_cluster` the squares of the clusters' totals.
    """
    variance = by_row / freedom
    return variance, np.clip((by_cluster - by_row) / max(n_pairs, 1), 0, variance)


def p_value(estimate: Array, error: Array, freedom: Any) -> Array:
    """Two-sided, under Student's t."""
    return np.asarray(2 * stdtr(freedom, -np.abs(estimate) / np.maximum(error, 1e-150)))
