"""Which topics belong to which label."""

from dataclasses import dataclass, replace

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import LabelTarget
from supertopics.evaluation.scored import ScoredCorpus

# A topic is a label's own if the label has this much of it, and if that is this much of the way
# from the label's share of all topics to the whole.
_OWN_WEIGHT, _OWN_EXCESS = 0.5, 0.3
_LEANING_EXCESS = 0.05


@dataclass(frozen=True)
class Ownership:
    """
    Attributes
    ----------
    owners : for each topic, its label's position among the target's classes, or None
    topics : for each label, its own topics, the largest first, or else those that lean to it
    """

    owners: list[int | None]
    topics: list[list[int]]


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


def find_owners(summary: TopicSummary) -> Ownership:
    """`summary` has the target's labels."""
    weights = summary.label_topic
    if weights is None:
        return Ownership([None] * len(summary.topic_word), [])
    usual = weights @ summary.shares if summary.label_shares is None else summary.label_shares
    excess = (weights - usual[:, None]) / np.maximum(1 - usual[:, None], 1e-12)
    owns = (weights >= _OWN_WEIGHT) & (excess >= _OWN_EXCESS)
    owners = [int(row) if owns[row, topic] else None for topic, row in enumerate(weights.argmax(0))]
    topics = []
    for row in range(len(weights)):
        by_mass = np.argsort(-weights[row] * summary.shares, kind="stable").tolist()
        leaning = np.argsort(-excess[row], kind="stable")[:2].tolist()
        own = [topic for topic in by_mass if owners[topic] == row]
        topics.append(own or [topic for topic in leaning if excess[row, topic] >= _LEANING_EXCESS])
    return Ownership(owners, topics)
