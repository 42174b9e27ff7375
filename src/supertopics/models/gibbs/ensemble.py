"""The fitted model: chains whose predictions are averaged and whose topics are matched.

Scoring a few documents loads no compiler: NumPy is done before Numba could even be imported.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
import scipy
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import Checked, Saved, SavedState, State
from supertopics.evaluation.topics.measures import topic_stability
from supertopics.models.base import Contributions
from supertopics.models.exclusivity import lean_to_exclusive
from supertopics.models.gibbs.count_tables import (
    LANES,
    WORK_PER_CALL,
    Rows,
    Tokens,
    as_shares,
    blocks_for,
    spans,
    table,
    whole_counts,
)
from supertopics.models.gibbs.response import Correction, Response
from supertopics.models.running.checkpoints import Arrays
from supertopics.models.running.executor import Executor, Job, Monitor

# Sweeps of a new document: with the topics fixed, its own chain mixes within a few.
N_BURN_IN, N_SAMPLES = 10, 20

# Inference visits an entry in each of its rounds, so a batch holds fewer than a sweep's call. A
# thousand long documents then make several, for as many threads.
_WORK_PER_BATCH = WORK_PER_CALL / 16
# With fewer topics than this, an entry costs about as much as with this many.
_FEWEST_TOPICS_TIMED = 64
# Bounds a batch's (documents, topics) arrays where documents are short.
_MOST_BATCH_ROWS = 8192
# Beyond these, the weights of Eq. 1 leave float32's range.
LEAST_PRIOR, MOST_PRIOR = 1e-6, 1e6

# The matches settle within a few passes. This only bounds ties that keep swapping.
_MAX_PASSES = 10

# More rounds no longer change a prediction's error.
N_ROUNDS = 12
# Distinct words of documents × topics, up to which NumPy takes less time than loading Numba.
_MOST_PLAIN_WORK = 2**19


class Batch:
    """Documents to score, numbered over their own words so that a small batch costs little."""

    def __init__(self, counts: Counts) -> None:
        self.original = counts
        present = np.bincount(counts.indices, minlength=counts.shape[1]) > 0
        self.vocabulary = np.flatnonzero(present)
        self.counts = sparse.csr_matrix(
            (counts.data, (np.cumsum(present) - 1)[counts.indices], counts.indptr),
            shape=(counts.shape[0], len(self.vocabulary)),
        )
        self.rows = Rows.of(self.counts)

    @cached_property
    def tokens(self) -> Tokens:
        """The documents spelt out, which only sampling needs."""
        return Tokens.of(self.counts)

    def streams(self, seed: int) -> Array:
        """A random stream for each document, which follows from its words and not its place."""
        n_words = self.original.shape[1]
        codes = np.random.default_rng(seed).integers(2**64, size=n_words, dtype=np.uint64)
        return np.asarray(whole_counts(self.original).astype(np.uint64) @ codes)


@dataclass(frozen=True)
class Member:
    """One chain on one shard.

    Attributes
    ----------
    word_topic : sparse (words, topics) N_kw, summed over `n_states` states of the chain
    coefficients : (topics, outputs) the scores of a document wholly in one topic
    """

    word_topic: Counts
    n_states: int
    coefficients: Array

    @cached_property
    def topic_sizes(self) -> Array:
        """(topics,) N_k."""
        return np.asarray(self.word_topic.sum(axis=0, dtype=np.float64)).ravel()

    def topic_counts(
        self, batch: Batch, alpha: float, beta: float, seed: int | None, *, by_word: bool = False
    ) -> Array:
        """Eq. 4: tokens per topic, up to a factor. Sampled from `seed`, or expected without one.

        There is a row per document or, `by_word`, per word of a batch of one document.
        """
        n_words, n_topics = self.word_topic.shape
        blocks, alphas = blocks_for(n_topics), table(1, n_topics, alpha)
        smoothing = np.float32(beta * self.n_states)
        usage = table(len(batch.vocabulary), n_topics, self.word_topic[batch.vocabulary].toarray())
        inverse_sizes = table(1, n_topics, 1 / (self.topic_sizes + n_words * smoothing))
        model = (usage, inverse_sizes, alphas, smoothing)
        if seed is None:
            by_document, mixtures = expect(batch.rows, *model)
            if by_word:
                words = (usage + smoothing) * mixtures
                words *= batch.rows.counts[:, None] / words.sum(axis=1, keepdims=True)
        else:
            from supertopics.models.gibbs import kernels

            by_document = table(batch.counts.shape[0], n_topics)
            words = table(len(usage) if by_word else 0, n_topics)
            tokens = (batch.tokens.starts, batch.tokens.words, batch.streams(seed))
            lengths = (N_BURN_IN, N_SAMPLES)
            kernels.sample(blocks, n_topics, *tokens, *model, *lengths, by_document, words)
        return (words if by_word else by_document)[:, :n_topics].astype(np.float64)

    def export_state(self) -> State:
        """The sparse counts in the narrowest types that hold them."""
        return {
            "topics_per_word": _narrow(np.diff(self.word_topic.indptr)),
            "topics": _narrow(self.word_topic.indices),
            "counts": _narrow(self.word_topic.data),
            "n_states": np.array([self.n_states]),
            "coefficients": self.coefficients,
        }

    @classmethod
    def from_state(cls, state: SavedState, n_words: int, n_topics: int, n_outputs: int) -> "Member":
        per_word = state.array("topics_per_word", (n_words,), np.int64, low=0, high=n_topics)
        shape = (int(per_word.sum()),)
        topics = state.array("topics", shape, np.int32, low=0, high=n_topics - 1)
        counts = state.array("counts", shape, np.int64, low=0, high=2**48)
        starts = np.concatenate([[0], np.cumsum(per_word)])
        return cls(
            sparse.csr_matrix((counts, topics, starts), shape=(n_words, n_topics)),
            int(state.array("n_states", (1,), np.int64, low=1, high=1000)[0]),
            state.array("coefficients", (n_topics, n_outputs)),
        )


def _narrow(values: Array) -> Array:
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))


@dataclass(frozen=True)
class Ensemble(Saved):
    """Every chain on every shard, with the pairing of their topics.

    Attributes
    ----------
    weights : (members,) sum to 1
    matching : (members, topics) the member's own topic that belongs to each consensus topic
    agreement : (topics,) or None with one member
    prior_shares, prior_scores : (topics,) and (outputs,) what an empty document gets
    sampling_seed : None to predict from expected counts
    """

    given_sizes = ("words", "outputs")
    members: Annotated[Sequence[Member], Checked("words", "topics", "outputs")]
    weights: Annotated[Array, Checked("members", low=0, high=1)]
    matching: Annotated[Array, Checked("members", "topics", dtype=np.int64)]
    agreement: Annotated[Array | None, Checked("topics", low=0, high=1)]
    prior_shares: Annotated[Array, Checked("topics", low=0, high=1)]
    prior_scores: Annotated[Array, Checked("outputs")]
    alpha: Annotated[float, Checked(low=LEAST_PRIOR, high=MOST_PRIOR)]
    beta: Annotated[float, Checked(low=LEAST_PRIOR, high=MOST_PRIOR)]
    sampling_seed: Annotated[int | None, Checked(low=0)]

    def topic_word(self, exclusivity: float = 0.0) -> Array:
        """Eq. 3 on the matched topics' pooled counts, if `exclusivity` is 0."""
        pooled: Counts = sum(
            member.word_topic[:, order] * (weight / member.n_states)
            for member, weight, order in self._parts()
        )
        return lean_to_exclusive(
            np.ascontiguousarray(pooled.T.toarray(), float) + self.beta, exclusivity
        )

    def stability(self, exclusivity: float) -> Array | None:
        """(topics,) how well half the members find the other half's topics; None with one.

        Unlike `agreement`, which is between single members, it compares two consensus fits.
        """
        if len(self.members) < 2:
            return None
        halves = [self._of(slice(first, None, 2)) for first in (0, 1)]
        found = [
            topic_stability(
                own.topic_word(exclusivity), [other.rematched().topic_word(exclusivity)]
            )
            for own, other in (halves, halves[::-1])
        ]
        return np.asarray(np.mean(found, axis=0))

    def rematched(self) -> "Ensemble":
        """With the members' topics paired afresh, so that it owes nothing to any other member."""
        return replace(self, matching=match_topics([m.word_topic for m in self.members])[0])

    def coefficients(self) -> Array:
        """(topics, outputs): the matched topics' mean."""
        parts = [weight * member.coefficients[order] for member, weight, order in self._parts()]
        return np.asarray(np.sum(parts, axis=0))

    def infer(self, counts: Counts, executor: Executor) -> tuple[Array, Array]:
        """Consensus shares (documents, topics), and Eq. 6's scores (documents, outputs)."""
        jobs = [
            Job("scoring", self._infer_batch, (counts[span],), len(self.members))
            for span in self._spans(counts)
        ]
        results = executor.map(jobs, "Scoring documents")
        return np.vstack([r["shares"] for r in results]), np.vstack([r["scores"] for r in results])

    def contributions(self, counts: Counts, output: int) -> Contributions:
        """Each topic adds its share times how far its coefficient lies from the prior's score."""
        baseline = float(self.prior_scores[output])
        topics = np.zeros(len(self.prior_shares))
        word_topics = np.zeros((counts.nnz, len(topics)))
        count = partial(self._topic_counts, batch=Batch(counts))
        for member, weight, order in self._parts() if counts.nnz else ():
            shares = as_shares(count(member))[0]
            topics += weight * (shares * (member.coefficients[:, output] - baseline))[order]
            word_topics += weight * as_shares(count(member, by_word=True))[:, order]
        word_topics *= counts.data[:, None]
        return Contributions(baseline, topics, counts.indices, word_topics, np.zeros(counts.nnz))

    def errors(
        self, counts: Counts, targets: Array, response: Response, monitor: Monitor
    ) -> Arrays:
        """Each member's summed `errors` on labelled documents that have words."""
        errors = np.zeros(len(self.members))
        for span in self._spans(counts):
            batch = Batch(counts[span])
            for number, member in enumerate(self.members):
                # Expected counts, however the model predicts: sampling is what made Eq. 8 slow.
                shares = as_shares(member.topic_counts(batch, self.alpha, self.beta, None))
                errors[number] += response.errors(shares @ member.coefficients, targets[span]).sum()
                monitor(0)
        return {"errors": errors}

    def corrected(self, correction: Correction) -> "Ensemble":
        """Shares sum to 1, so correcting the coefficients corrects every score."""
        members = [replace(m, coefficients=correction(m.coefficients)) for m in self.members]
        return replace(self, members=members)

    def check_state(self, state: SavedState) -> None:
        if len(self.members) != len(self.weights):
            raise state.damaged("members", f"are not {len(self.weights)}, as the weights are")
        if self.agreement is None and len(self.members) > 1:
            raise state.damaged("agreement", "is missing")
        for name, values in (("weights", self.weights), ("prior_shares", self.prior_shares)):
            if abs(values.sum() - 1) > 1e-6:
                raise state.damaged(name, "does not sum to 1")
        if (np.sort(self.matching, axis=1) != np.arange(len(self.prior_shares))).any():
            raise state.damaged("matching", "does not pair the topics one to one")

    def _of(self, members: slice) -> "Ensemble":
        weights = self.weights[members] / self.weights[members].sum()
        chosen = {"members": self.members[members], "matching": self.matching[members]}
        return replace(self, weights=weights, **chosen)  # type: ignore[arg-type]

    def _parts(self) -> Iterator[tuple[Member, float, Array]]:
        return zip(self.members, self.weights, self.matching, strict=True)

    def _spans(self, counts: Counts) -> Iterator[slice]:
        entries = _WORK_PER_BATCH / max(len(self.prior_shares), _FEWEST_TOPICS_TIMED)
        return spans(counts.indptr, entries, _MOST_BATCH_ROWS)

    def _topic_counts(self, member: Member, batch: Batch, by_word: bool = False) -> Array:
        return member.topic_counts(
            batch, self.alpha, self.beta, self.sampling_seed, by_word=by_word
        )

    def _infer_batch(self, counts: Counts, monitor: Monitor) -> Arrays:
        batch = Batch(counts)
        empty = counts.getnnz(axis=1)[:, None] == 0
        shares, scores = empty * self.prior_shares, empty * self.prior_scores
        for member, weight, order in self._parts():
            own = weight * as_shares(self._topic_counts(member, batch))
            shares += own[:, order]
            scores += own @ member.coefficients
            monitor(1)
        return {"shares": shares, "scores": scores}


def match_topics(word_topics: Sequence[Counts], n_seeded: int = 0) -> tuple[Array, Array | None]:
    """Pair topics one to one, by the overlap Σ_w √(φ_w φ'_w) of their words.

    Each member in turn is matched to the sum of the others, which can only raise the total
    overlap, until no match changes.

    Parameters
    ----------
    word_topics : each member's sparse (words, topics) counts
    n_seeded : so many first topics mean the same in every member, and keep their places

    Returns
    -------
    matching : (members, topics) the member's own topic that belongs to each consensus topic
    agreement : (topics,) the mean overlap of two members, from 0 to 1; None for one member
    """
    n_members, n_topics = len(word_topics), word_topics[0].shape[1]
    matching = np.tile(np.arange(n_topics), (n_members, 1))
    if n_members == 1:
        return matching, None
    roots = [_root_probabilities(counts) for counts in word_topics]
    summed = roots[0].toarray()
    for turn in range(_MAX_PASSES):
        before = matching.copy()
        for member in range(0 if turn else 1, n_members):
            own = roots[member].toarray()
            if turn:
                summed -= own[matching[member]]
            overlaps = (roots[member] @ summed.T).T
            # No other match can make up for this much.
            overlaps[range(n_seeded), range(n_seeded)] += n_members * n_topics
            matching[member] = scipy.optimize.linear_sum_assignment(overlaps, maximize=True)[1]
            summed += own[matching[member]]
        if turn and (matching == before).all():
            break
    with_itself = sum(
        root.getnnz(axis=1)[order] > 0 for root, order in zip(roots, matching, strict=True)
    )
    agreement = ((summed**2).sum(axis=1) - with_itself) / (n_members * (n_members - 1))
    return matching, agreement.clip(0, 1)


def _root_probabilities(word_topic: Counts) -> Counts:
    counts = word_topic.T.tocsr().astype(np.float64)
    sizes = np.maximum(counts @ np.ones(counts.shape[1]), 1)
    counts.data = np.sqrt(counts.data / np.repeat(sizes, np.diff(counts.indptr)))
    return counts


def expect(
    rows: Rows, usage: Array, inverse_sizes: Array, alphas: Array, beta: Any
) -> tuple[Array, Array]:
    """`kernels.expect`'s `expected` and `mixtures`. Both ways give the same bits."""
    loaded = f"{__package__}.kernels" in sys.modules
    small = len(rows.words) * usage.shape[1] <= _MOST_PLAIN_WORK
    way = in_numpy if small and not loaded else compiled
    return way(rows, usage, inverse_sizes, alphas, beta)


def compiled(
    rows: Rows, usage: Array, inverse_sizes: Array, alphas: Array, beta: Any
) -> tuple[Array, Array]:
    """One document after another."""
    from supertopics.models.gibbs import kernels

    expected, mixtures = np.empty((2, len(rows.starts) - 1, usage.shape[1]), np.float32)
    blocks, documents = blocks_for(usage.shape[1]), (rows.starts, rows.words, rows.counts)
    model = (usage, inverse_sizes, alphas, beta)
    kernels.expect(blocks, *documents, *model, N_ROUNDS, expected, mixtures)
    return expected, mixtures


def in_numpy(
    rows: Rows, usage: Array, inverse_sizes: Array, alphas: Array, beta: Any
) -> tuple[Array, Array]:
    """All documents at once, with the kernel's float32 operations in the kernel's order."""
    n_entries, lengths = len(rows.words), np.diff(rows.starts)
    by_document = sparse.csr_matrix(
        (np.ones(n_entries, np.float32), np.arange(n_entries), rows.starts),
        shape=(len(lengths), n_entries),
    )
    usage = usage[rows.words] + beta
    expected = np.zeros((len(lengths), usage.shape[1]), np.float32)
    for _ in range(N_ROUNDS):
        mixtures = (expected + alphas) * inverse_sizes
        totals = _total(usage * np.repeat(mixtures, lengths, axis=0))
        expected = (by_document @ (usage * (rows.counts[:, None] / totals))) * mixtures
    return expected, mixtures


def _total(weights: Array) -> Array:
    """(entries, 1): `vectors.total`, which adds up halves of the blocks, and then of the lanes."""
    sums = _lane_totals(weights)
    while half := sums.shape[1] // 2:
        sums = sums[:, :half] + sums[:, half:]
    return sums


def _lane_totals(weights: Array) -> Array:
    half = weights.shape[1] // LANES // 2 * LANES
    return _lane_totals(weights[:, :half]) + _lane_totals(weights[:, half:]) if half else weights
