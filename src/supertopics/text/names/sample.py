"""The passages from which topics are named, as words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.passages import NO_TOPIC, AssignedPassages
from supertopics.text.rules import TextRules

# Enough for a phrase in one passage of fifty to recur, and small beside any fit.
_PASSAGES_PER_TOPIC = 300
_MOST_PASSAGES = 15_000
_MOST_CHARACTERS = 1_200_000
_FEWEST_ROWS = 100
# With fewer passages, a topic's rate of a word is mostly chance.
_FEWEST_PASSAGES = 10


@dataclass(frozen=True)
class Sample:
    """Some of each topic's passages.

    Attributes
    ----------
    texts : cleaned
    source : equal for passages of one text, or of its copies
    typicality : from 0 to 1, by rank within the topic
    """

    texts: list[str]
    topic: Array
    source: Array
    typicality: Array
    n_topics: int

    @property
    def sizes(self) -> Array:
        """The passages of each topic."""
        return np.bincount(self.topic, minlength=self.n_topics)

    @property
    def judged(self) -> Array:
        """The topics that have enough passages for their rates to be compared."""
        return self.sizes >= _FEWEST_PASSAGES

    def rates(self, counts: Counts) -> Array:
        """(topics, words): the share of each topic's passages that hold each word."""
        places = (self.topic, np.arange(len(self.topic)))
        weights = 1 / self.sizes[self.topic]
        means = sparse.csr_matrix((weights, places), shape=(self.n_topics, len(self.topic)))
        return np.asarray((means @ (counts > 0)).toarray())


def draw_sample(
    texts: Sequence[str],
    rows: Array,
    assign: Callable[[Array], AssignedPassages],
    rules: TextRules,
    n_topics: int,
) -> Sample:
    """A bounded sample of the passages of `rows`, which is the same in every run."""
    random = np.random.default_rng(0)
    chosen = _within_budget(texts, random.permutation(rows))
    assigned = assign(chosen)
    score = assigned.probability if assigned.typicality is None else assigned.typicality
    shuffled = random.permutation(np.flatnonzero(assigned.topic != NO_TOPIC))
    most = min(_PASSAGES_PER_TOPIC, max(_MOST_PASSAGES // n_topics, _FEWEST_PASSAGES))
    groups = [shuffled[assigned.topic[shuffled] == topic][:most] for topic in range(n_topics)]
    kept = np.concatenate(groups)
    masked = {row: rules.mask(texts[chosen[row]]) for row in set(assigned.row[kept].tolist())}
    spans = zip(assigned.row[kept], assigned.start[kept], assigned.end[kept], strict=True)
    sources: dict[str, int] = {}
    return Sample(
        texts=[" ".join(rules.mend(masked[row][start:end]).split()) for row, start, end in spans],
        topic=assigned.topic[kept].astype(int),
        source=np.array([sources.setdefault(masked[row], row) for row in assigned.row[kept]]),
        typicality=np.concatenate([_ranks(score[group]) for group in groups]),
        n_topics=n_topics,
    )


def _within_budget(texts: Sequence[str], rows: Array) -> Array:
    rows = rows[: 2 * _MOST_PASSAGES]
    fits = np.cumsum([len(texts[row]) for row in rows]) <= _MOST_CHARACTERS
    return np.sort(rows[: max(int(fits.sum()), _FEWEST_ROWS)])


def _ranks(scores: Array) -> Array:
    return np.searchsorted(np.sort(scores), scores, side="right") / max(len(scores), 1)
