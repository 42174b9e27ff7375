"""Which topics belong to which label."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import LabelTarget
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.stats.clustered import MIN_ROWS, distinct_texts

# A topic is a label's own if the label has this much of it, and if that is this much of the way
# from the label's share of all topics to the whole.
_OWN_WEIGHT, _OWN_EXCESS = 0.5, 0.3
_LEANING_EXCESS = 0.05
# A topic is more common under a label if its share there is this many times that elsewhere, and
# higher by this many standard errors, which chance gives once in a hundred.
_LEAST_RATIO, _LEAST_Z = 1.25, 2.33
# A label with fewer held-out rows than this is judged by all its rows.
_LEAST_HELD_OUT = 3


@dataclass(frozen=True)
class Ownership:
    """The ties between topics and labels that the rows bear out.

    Attributes
    ----------
    owners : for each topic, its label's position among the target's classes, or None
    topics : for each label, its own topics, the largest first, or else those that lean to it
    closest : for each topic, its heaviest label among those where it is more common, or None
    """

    owners: list[int | None]
    topics: list[list[int]]
    closest: list[int | None]


def with_the_targets_labels(summary: TopicSummary, scored: ScoredCorpus) -> TopicSummary:
    """One row of λ for each of the target's labels.

    Labels that only held-out rows have get zeros. An unsupervised model has no λ, so each
    topic's training mass is split by label.
    """
    target, trains = scored.corpus.target, scored.split.trains
    if not isinstance(target, LabelTarget):
        return replace(summary, labels=[], label_topic=None, label_vectors=None)
    names = [str(label) for label in target.classes.tolist()]
    if summary.label_topic is None:
        mass = target.outcomes[trains].T @ scored.predictions.shares[trains]
        weights = mass / np.maximum(mass.sum(axis=0), 1e-300)
        sizes = mass.sum(axis=1) / max(mass.sum(), 1e-300)
        return replace(summary, labels=names, label_topic=weights, label_shares=sizes)
    known = target.classes[np.isin(names, summary.labels)]

    def spread(rows: Array | None) -> Array | None:
        return None if rows is None else target.spread(rows.T, known).T

    return replace(
        summary,
        labels=names,
        label_topic=spread(summary.label_topic),
        label_shares=spread(summary.label_shares),
        label_vectors=spread(summary.label_vectors),
    )


def find_owners(summary: TopicSummary, scored: ScoredCorpus) -> Ownership:
    """`summary` has the target's labels.

    λ alone won't do: it deals every topic to some label, and more of them to a big one.
    """
    weights, nobody = summary.label_topic, [None] * len(summary.topic_word)
    if weights is None:
        return Ownership([*nobody], [], [*nobody])
    usual = weights @ summary.shares if summary.label_shares is None else summary.label_shares
    excess = (weights - usual[:, None]) / np.maximum(1 - usual[:, None], 1e-12)
    common = _more_common(scored)
    owns = (weights >= _OWN_WEIGHT) & (excess >= _OWN_EXCESS) & common
    leans = (excess >= _LEANING_EXCESS) & common
    owners, topics = _heaviest(weights, owns), []
    for row in range(len(weights)):
        by_mass = np.argsort(-weights[row] * summary.shares, kind="stable").tolist()
        by_excess = np.argsort(-excess[row], kind="stable")
        own = [topic for topic in by_mass if owners[topic] == row]
        topics.append(own or by_excess[leans[row, by_excess]][:2].tolist())
    return Ownership(owners, topics, _heaviest(weights, common))


def _heaviest(weights: Array, eligible: Array) -> list[int | None]:
    rows = np.where(eligible, weights, -1).argmax(axis=0)
    return [int(row) if eligible[row, topic] else None for topic, row in enumerate(rows)]


def _more_common(scored: ScoredCorpus) -> Array:
    """(labels, topics) bool. Topics were fitted to the training labels, so held-out rows decide."""
    corpus, held_out = scored.corpus, scored.split.held_out
    assert corpus.target is not None
    common = _stands_out(corpus, corpus.labelled, scored.predictions.shares[corpus.labelled])
    if scored.supervised and held_out.sum() >= MIN_ROWS:
        testable = corpus.target.outcomes[held_out].sum(axis=0) >= _LEAST_HELD_OUT
        common[testable] &= _stands_out(corpus, held_out, scored.topics_alone().shares)[testable]
    return common


def _stands_out(corpus: Corpus, rows: Array, shares: Array) -> Array:
    """(labels, topics) bool, among the `rows` whose `shares` these are."""
    assert corpus.target is not None
    has = sparse.csr_matrix(corpus.target.outcomes[rows].T, dtype=shares.dtype)
    n_with, sums = has.getnnz(axis=1)[:, None], has @ shares
    sizes = np.maximum([n_with, len(shares) - n_with], 1e-9)
    there, elsewhere = np.array([sums, shares.sum(axis=0) - sums]) / sizes
    copies_each = len(shares) / max(distinct_texts(corpus).take(rows).count, 1)
    error = shares.std(axis=0) * np.sqrt(copies_each * (1 / sizes).sum(axis=0))
    return np.asarray((there > _LEAST_RATIO * elsewhere) & (there - elsewhere > _LEAST_Z * error))
