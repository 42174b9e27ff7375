"""95% intervals for scores and their differences, by leaving out one group at a time.

The jackknife with Student's t keeps its coverage down to few groups, where a bootstrap does not.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.options import spell
from supertopics.core.splits import row_identities
from supertopics.core.targets.base import ScoreStatistics

MIN_ROWS = 20
_Z = NormalDist().inv_cdf(0.975)
MIN_GROUPS = 8
# More units than this are dealt into this many blocks, which bounds the work.
_MAX_BLOCKS = 1000


@dataclass(frozen=True)
class Clusters:
    """The independent units among some rows: their groups, or else the rows themselves."""

    codes: Array
    noun: str = "rows"

    @classmethod
    def of(cls, n_rows: int, groups: Array | None, noun: str = "groups") -> "Clusters":
        """`noun` is what messages call the `groups`."""
        if groups is None:
            return cls(np.arange(n_rows))
        return cls(pd.factorize(groups, use_na_sentinel=False)[0], noun)

    def take(self, rows: Array) -> "Clusters":
        """The units among some of the rows."""
        codes = pd.factorize(self.codes[rows])[0]
        is_ungrouped = self.noun != "groups" and len(codes) == codes.max(initial=-1) + 1
        return Clusters(codes, "rows" if is_ungrouped else self.noun)

    @property
    def count(self) -> int:
        """The number of units."""
        return int(self.codes.max(initial=-1)) + 1

    def sums(self, values: Array) -> Array:
        """From one entry per row to one per unit."""
        return values if self.count == len(self.codes) else np.asarray(self._membership @ values)

    @cached_property
    def _membership(self) -> Counts:
        return one_hot(self.codes).T.tocsr()

    def shortage(self) -> str | None:
        """Why these rows can carry no interval, if so."""
        if len(self.codes) < MIN_ROWS:
            return (
                f"Intervals are left blank: they need {MIN_ROWS} held-out rows, and there are "
                f"only {len(self.codes)}. Label more rows, or raise {spell('holdout')}."
            )
        if self.count < MIN_GROUPS:
            return (
                f"Intervals are left blank: they need {MIN_GROUPS} held-out {self.noun}, and there "
                f"{'is' if self.count == 1 else 'are'} only {self.count}. Add more, or raise "
                f"{spell('holdout')}."
            )
        return None


def one_hot(codes: Array) -> Counts:
    """(rows, codes) sparse."""
    return sparse.csr_matrix((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def scores_with_intervals(tally: ScoreStatistics, units: Clusters) -> dict[str, Any]:
    """The scores by name, `n`, and `intervals`: [low, high] by name, or None with too few rows."""
    scores, n_rows = tally.overall(), len(units.codes)
    intervals = None
    if units.shortage() is None:
        intervals = {
            name: _interval(name, scores[name], replicates, n_rows)
            for name, replicates in _leave_one_out(tally, units).items()
        }
    return {**scores, "n": n_rows, "intervals": intervals}


def difference(first: ScoreStatistics, second: ScoreStatistics, units: Clusters) -> dict[str, Any]:
    """How far `first` leads `second` in the main score, on the same rows."""
    name, score = next(iter(first.overall().items()))
    lead = score - second.overall()[name]
    low = high = None
    if units.shortage() is None:
        margin = _margin(_leave_one_out(first, units)[name] - _leave_one_out(second, units)[name])
        low, high = lead - margin, lead + margin
    return {"score": name, "estimate": lead, "low": low, "high": high}


def share_interval(share: float, margin: float, n_rows: float) -> list[float]:
    """Wilson's interval at the sample size that `margin` implies, but at most `n_rows`.

    Unlike share ± margin it stays within 0 and 1, and keeps a width at either end.
    """
    size = n_rows
    if margin > 0 and 0 < share < 1:
        size = min(n_rows, share * (1 - share) * (_Z / margin) ** 2)
    low, high = wilson_interval(share, size)
    return [float(np.clip(low, 0, share)), float(np.clip(high, share, 1))]


def wilson_interval(share: Any, size: Any) -> tuple[Any, Any]:
    """At 95%, for an effective size that need not be whole."""
    pull = _Z**2 / size
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - margin) / (1 + pull), (share + pull / 2 + margin) / (1 + pull)


def _leave_one_out(tally: ScoreStatistics, units: Clusters) -> dict[str, Array]:
    sums = (one_hot(units.codes % _MAX_BLOCKS).T @ tally.terms).toarray()
    return tally.scores(sums.sum(axis=0) - sums)


def _margin(replicates: Array, *, heavy_tails: bool = False) -> float:
    n, variance = len(replicates), replicates.var()
    freedom = n - 1.0
    if heavy_tails and variance > 0:
        # Satterthwaite: a variance that rests on a few large errors is itself in doubt.
        kurtosis = np.mean(((replicates - replicates.mean()) / np.sqrt(variance)) ** 4)
        freedom = 2 * n / (max(kurtosis - 3, 0) + 2 * n / (n - 1))
    return float(scipy.stats.t.ppf(0.975, freedom) * np.sqrt((n - 1) * variance))


def _interval(name: str, score: float, replicates: Array, n_rows: int) -> list[float]:
    if name == "rmse":
        return _positive_interval(score, replicates)
    if name == "r2":
        low, high = _positive_interval(1 - score, 1 - replicates)
        return [1 - high, 1 - low]
    margin = _margin(replicates)
    # Micro-F1 counts several labels a row, so it can be surer than a share of the rows.
    return share_interval(score, margin, n_rows if name == "accuracy" or not margin else np.inf)


def _positive_interval(value: float, replicates: Array) -> list[float]:
    """On the log scale, where a mean of squared errors is far less skewed."""
    if value <= 0:
        return [0.0, 0.0]
    logs = np.log(np.maximum(replicates, 1e-6 * value))
    factor = np.exp(min(_margin(logs, heavy_tails=True), 20))
    return [float(value / factor), float(value * factor)]


# A text this short that comes up this often, such as "very good", is a stock phrase that many
# people write, and no copy.
_STOCK_WORDS, _STOCK_ROWS = 5, 20
# Copies that would chain this share of the rows into one unit are a form that all groups fill in.
_LARGEST_CHAIN = 1 / MIN_GROUPS


def independent_clusters(corpus: Corpus) -> Clusters:
    """Rows, but copies of a text are one unit; or groups, joined where they share a text."""
    if corpus.groups is None:
        return distinct_texts(corpus)
    groups = Clusters.of(len(corpus), corpus.groups)
    texts = _texts(corpus, corpus.counts.getnnz(axis=1) <= _STOCK_WORDS)
    # Each row links its group to its text, in a graph of the groups and then the texts.
    links = np.ones(len(corpus)), (groups.codes, groups.count + texts.codes)
    graph = sparse.csr_matrix(links, shape=(groups.count + texts.count,) * 2)
    joined = sparse.csgraph.connected_components(graph, directed=False)[1][groups.codes]
    if np.bincount(joined).max(initial=0) > _LARGEST_CHAIN * len(corpus):
        return groups
    return Clusters.of(len(corpus), joined)


def distinct_texts(corpus: Corpus) -> Clusters:
    """A unit for each text with its copies."""
    codes = _texts(corpus, np.zeros(len(corpus), dtype=bool)).codes
    is_short = corpus.counts.getnnz(axis=1) <= _STOCK_WORDS
    return _texts(corpus, is_short & (np.bincount(codes)[codes] > _STOCK_ROWS))


def _texts(corpus: Corpus, alone: Array) -> Clusters:
    """Rows that are `alone`, or blank, are each a unit of their own."""
    n_rows = len(corpus)
    copies = row_identities(corpus.counts) if corpus.copies is None else corpus.copies
    names = np.where(
        alone | ~corpus.has_text, -1 - np.arange(n_rows), Clusters.of(n_rows, copies).codes
    )
    texts = Clusters.of(n_rows, names, "distinct texts")
    return texts if texts.count < n_rows else Clusters.of(n_rows, None)
