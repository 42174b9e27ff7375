"""The fitted model: members whose predictions are averaged and whose topics are matched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import SavedState, State
from supertopics.evaluation.alignment import topic_stability
from supertopics.models.base import Contributions
from supertopics.models.exclusivity import lean_to_exclusive
from supertopics.models.gibbs.count_tables import WORK_PER_CALL, spans
from supertopics.models.gibbs.member import Batch, Member, as_shares
from supertopics.models.gibbs.plan import PRIOR_RANGE
from supertopics.models.gibbs.response import Correction, Response
from supertopics.models.running.checkpoints import Arrays
from supertopics.models.running.executor import Executor, Job, Monitor

# Inference visits an entry in each of its rounds, so a batch holds fewer than a sweep's call.
_WORK_PER_BATCH = WORK_PER_CALL / 4
# With fewer topics than this, an entry costs about as much as with this many.
_FEWEST_TOPICS_TIMED = 64
# Bounds a batch's (documents, topics) arrays where documents are short.
_MOST_BATCH_ROWS = 8192


@dataclass(frozen=True)
class Ensemble:
    """Every chain on every shard, with the pairing of their topics.

    Attributes
    ----------
    weights : (members,) sum to 1
    matching : (members, topics) the member's own topic that belongs to each consensus topic
    agreement : (topics,) or None with one member
    prior_shares, prior_scores : (topics,) and (outputs,) what an empty document gets
    sampling_seed : None to predict from expected counts
    """

    members: Sequence[Member]
    weights: Array
    matching: Array
    agreement: Array | None
    prior_shares: Array
    prior_scores: Array
    alpha: float
    beta: float
    sampling_seed: int | None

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
        from supertopics.models.gibbs.matching import match_topics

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

    def export_state(self) -> State:
        """What a model file keeps."""
        return vars(self) | {"members": [member.export_state() for member in self.members]}

    @classmethod
    def from_state(cls, state: SavedState, n_words: int, n_outputs: int) -> "Ensemble":
        """What `export_state` wrote, once checked."""
        weights = state.array("weights", (None,), low=0, high=1)
        prior_shares = state.array("prior_shares", (None,), low=0, high=1)
        n_topics, sections = len(prior_shares), state.sections("members")
        if len(sections) != len(weights):
            raise state.damaged("members", f"has {len(sections)} entries instead of {len(weights)}")
        for name, values in (("weights", weights), ("prior_shares", prior_shares)):
            if abs(values.sum() - 1) > 1e-6:
                raise state.damaged(name, "does not sum to 1")
        matching = state.array("matching", (len(weights), n_topics), np.int64)
        if (np.sort(matching, axis=1) != np.arange(n_topics)).any():
            raise state.damaged("matching", "does not pair the topics one to one")
        for name in ("alpha", "beta"):
            if not PRIOR_RANGE[0] <= state.number(name) <= PRIOR_RANGE[1]:
                raise state.damaged(name, "is out of range")
        seed = state.value("sampling_seed", int) if state.has("sampling_seed") else None
        if (seed or 0) < 0:
            raise state.damaged("sampling_seed", "is negative")
        return cls(
            [Member.from_state(section, n_words, n_topics, n_outputs) for section in sections],
            weights,
            matching,
            state.array("agreement", (n_topics,), low=0, high=1) if len(weights) > 1 else None,
            prior_shares,
            state.array("prior_scores", (n_outputs,)),
            state.number("alpha"),
            state.number("beta"),
            seed,
        )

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
