"""A fit in parallel: the plan, the shards, the chain on each, and one model from them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.splits import row_identities
from supertopics.core.state import SavedState
from supertopics.models.base import default_n_topics
from supertopics.models.gibbs import kernels
from supertopics.models.gibbs.chain import Chain
from supertopics.models.gibbs.count_tables import (
    WORK_PER_CALL,
    Rows,
    as_shares,
    bounds,
    document_lengths,
    spans,
    table,
)
from supertopics.models.gibbs.ensemble import N_ROUNDS, Ensemble, Member, match_topics
from supertopics.models.gibbs.response import Response, is_labelled
from supertopics.models.linear.ridge import ridge
from supertopics.models.running.checkpoints import Arrays, fingerprint
from supertopics.models.running.executor import Job, Monitor
from supertopics.models.words.codebook import Seeds, with_room_for

# A target pulls on a token with strength 1 / (ρ N), so ρ times the mean length is what carries
# over from one corpus to the next. Validation starts from this value.
NOISE_PER_LENGTH = 3.0
# Token draws that a default fit may spend, over all of its chains.
_BUDGET = 9e8
# Eq. 2 and the rest of a document's upkeep cost about as much as this many draws.
_DOCUMENT_COST = 20
# From a start by target, predictions have settled by the first. Beyond the second, more chains
# make topics stable at less cost than more sweeps do.
_FEWEST_SWEEPS, _MOST_SWEEPS = 40, 50
# Averaging more gains little, and every chain adds to the model's size and its time to score.
_MOST_CHAINS = 10
# Labels bring topics, and a draw costs as many. Beyond this many, chains are fewer and shorter.
_MOST_TOPICS_AT_FULL_EFFORT = 100
# Beyond as many the priors' totals stay put, or they would outweigh a topic's and a text's words.
_ALPHA, _BETA = 0.1, 0.05
# Smaller shards cost accuracy, so a corpus is divided only into parts of at least this size.
_SHARD_TOKENS, _SHARD_LABELS = 3e6, 10_000

# σ, for standardised responses.
COEFFICIENT_VARIANCE = 1.0
# Topics are averaged over up to this many states, two sweeps apart, as far as memory allows.
_MOST_STATES = 8
_MOST_REMEMBERED_TOKENS = 64e6


@dataclass(frozen=True)
class CorpusSize:
    """Of the documents that are not empty. Every field adds up over the parts of a corpus."""

    n_documents: int
    n_tokens: float
    n_labelled: int
    n_labelled_tokens: float

    @classmethod
    def of(cls, counts: Counts, targets: Array) -> "CorpusSize":
        lengths = document_lengths(counts)
        labelled = lengths[is_labelled(targets)]
        return cls(
            int((lengths > 0).sum()),
            float(lengths.sum()),
            int((labelled > 0).sum()),
            float(labelled.sum()),
        )

    def labelled_part(self) -> "CorpusSize":
        """The size of the corpus without its unlabelled documents."""
        return replace(self, n_documents=self.n_labelled, n_tokens=self.n_labelled_tokens)


@dataclass(frozen=True)
class Plan:
    """All that decides a fit besides its rows. Most fields are the estimators' parameters.

    `seed_words` are those of the first topics, from a codebook.
    """

    n_topics: int
    n_sweeps: int
    n_chains: int
    n_shards: int
    combine: str
    doc_topic_prior: float
    topic_word_prior: float
    noise_variance: float
    init: str
    refit: bool
    inference: str
    use_unlabelled: bool
    seed: int
    seed_words: Seeds = ()


def make_plan(
    parameters: Mapping[str, Any], size: CorpusSize, response: Response, seed: int
) -> Plan:
    """Small corpora get several full chains, and large ones a chain per shard.

    `parameters` are the estimator's, and may also hold each theme's `seed_words`.
    """
    if size.n_labelled == 0:
        raise InputError("Every document that has a target is empty: there is no usable text.")
    work = size.n_tokens + _DOCUMENT_COST * size.n_documents
    n_shards = min(parameters["n_shards"] or _default_shards(work, size), size.n_labelled)
    themes = parameters.get("seed_words", ())
    sided = tuple(words for words in themes for _ in range(response.n_sides))
    n_topics = with_room_for(sided, default_n_topics(size.n_documents, response.n_labels))
    n_topics = int(parameters["n_topics"] or n_topics)
    n_sweeps, n_members = _share_budget(_BUDGET / work, min(n_topics, response.n_labels))
    dilution = min(_MOST_TOPICS_AT_FULL_EFFORT / max(min(n_topics, response.n_labels), 1), 1)
    noise_variance = NOISE_PER_LENGTH * size.n_labelled / size.n_labelled_tokens
    return Plan(
        n_topics=n_topics,
        n_sweeps=int(parameters["n_sweeps"] or n_sweeps),
        n_chains=int(parameters["n_chains"] or math.ceil(n_members / n_shards)),
        n_shards=int(n_shards),
        combine=parameters["combine"],
        doc_topic_prior=float(parameters["doc_topic_prior"] or _ALPHA * dilution),
        topic_word_prior=float(parameters["topic_word_prior"] or _BETA * dilution),
        noise_variance=float(parameters["noise_variance"] or noise_variance),
        init=parameters["init"],
        refit=bool(parameters["refit"]),
        inference=parameters["inference"],
        use_unlabelled=size.n_labelled < size.n_documents,
        seed=seed,
        seed_words=sided if len(sided) <= n_topics else themes,
    )


def _default_shards(work: float, size: CorpusSize) -> int:
    """One, or an even number, which keeps most machines' cores busy to the end."""
    n_full = int(min(work / _SHARD_TOKENS, size.n_labelled / _SHARD_LABELS))
    return max(n_full - n_full % 2, 1)


def _share_budget(total_sweeps: float, n_topics: int) -> tuple[int, int]:
    """Sweeps in tens, and an even number of members: more members come before longer chains."""
    n_sweeps = 10 * round(total_sweeps / _MOST_CHAINS / 10)
    n_sweeps = min(max(n_sweeps, _FEWEST_SWEEPS), _MOST_SWEEPS)
    n_members = 2 * round(total_sweeps / n_sweeps / 2)
    n_members = min(max(n_members, 2), _MOST_CHAINS)
    if n_topics > _MOST_TOPICS_AT_FULL_EFFORT:
        return _FEWEST_SWEEPS, max(
            2 * round(n_members * _MOST_TOPICS_AT_FULL_EFFORT / n_topics / 2), 2
        )
    return n_sweeps, n_members


def deal_shards(counts: Counts, targets: Array, response: Response, plan: Plan) -> list[Array]:
    """Each shard's rows, dealt at random so that all get their part of every label."""
    usable = (counts.getnnz(axis=1) > 0) & (is_labelled(targets) | plan.use_unlabelled)
    rows = np.random.default_rng(plan.seed).permutation(np.flatnonzero(usable))
    rows = rows[np.argsort(-response.strata(targets)[rows], kind="stable")]
    n_shards = min(plan.n_shards, len(rows))
    return [np.sort(rows[shard::n_shards]) for shard in range(n_shards)]


def shard_jobs(counts: Counts, targets: Array, response: Response, plan: Plan) -> list[Job]:
    """A job per shard and chain, shard by shard."""
    jobs = []
    for shard, rows in enumerate(deal_shards(counts, targets, response, plan)):
        part, own = counts[rows], targets[rows]
        # A chain is the same however many others there are, so more can be added later.
        settings = [repr(response), asdict(replace(plan, n_chains=1)), part.shape]
        content = fingerprint(settings, row_identities(part), own)
        jobs += [
            Job(
                name=f"shard {shard}, chain {chain}",
                function=fit_shard,
                arguments=(part, own, response, plan, shard, chain),
                steps=plan.n_sweeps,
                key=fingerprint([content, shard, chain]),
            )
            for chain in range(plan.n_chains)
        ]
    return jobs


def fit_shard(
    counts: Counts,
    targets: Array,
    response: Response,
    plan: Plan,
    shard: int,
    chain_number: int,
    monitor: Monitor = lambda steps: None,
) -> Arrays:
    """Run one chain. The result follows from the arguments alone, and holds nothing per row.

    It is a `Member`'s state, with each topic's summed share of the documents (`mass`) and that
    share by label (`label_mass`). The naive combination also gets Eq. 2's sums (`gram`, `cross`).
    """

    def check() -> None:
        monitor(0)

    if not plan.use_unlabelled and not is_labelled(targets).all():
        counts, targets = counts[is_labelled(targets)], targets[is_labelled(targets)]
    chain = Chain(
        counts,
        response.encode(targets),
        plan.n_topics,
        alpha=plan.doc_topic_prior,
        beta=plan.topic_word_prior,
        noise_variance=plan.noise_variance,
        coefficient_variance=COEFFICIENT_VARIANCE,
        rng=np.random.default_rng([plan.seed, shard, chain_number]),
    )
    by_target = response.starting_topics(plan.n_topics, plan.seed_words)
    preferences = by_target if plan.init == "target" else None
    chain.start(preferences, check, plan.seed_words, response.starts_clumped)
    affordable = _MOST_REMEMBERED_TOKENS // max(len(chain.topics), 1)
    n_states = int(np.clip(min(plan.n_sweeps // 5, affordable), 1, _MOST_STATES))
    history = np.empty((n_states, len(chain.topics)), dtype=chain.topics.dtype)
    summed = table(counts.shape[1], plan.n_topics)
    chain.regress()
    for remaining in reversed(range(plan.n_sweeps)):
        chain.sweep(check)
        chain.regress()
        if remaining % 2 == 0 and remaining // 2 < n_states:
            history[remaining // 2] = chain.topics
            summed += chain.word_topic
        monitor(1)

    known = targets[chain.order[: chain.n_labelled]]
    word_topic = sparse.csr_matrix(summed[:, : plan.n_topics]).astype(np.int64)
    coefficients = response.scores_of(chain.eta)
    if plan.refit:
        left_out = _left_out_shares(chain, history, summed, monitor)
        coefficients = response.fit_readout(left_out, known, check)
    result = Member(word_topic, n_states, coefficients).export_state()
    if plan.combine == "naive":
        result["gram"], result["cross"] = chain.moments()
    return result | {
        "mass": chain.summed_shares(np.ones((len(chain.order), 1)))[0],
        "label_mass": chain.summed_shares(response.label_parts(known)),
    }


def _left_out_shares(chain: Chain, history: Array, summed: Array, monitor: Monitor) -> Array:
    """The labelled documents' shares as if they were new: no target, and not part of the topics."""
    rows, starts = Rows.of(chain.counts), chain.tokens.starts[: chain.n_labelled + 1]
    sizes = summed.sum(axis=0, dtype=np.float64, keepdims=True).astype(np.float32)
    expected = table(chain.n_labelled, chain.n_topics)
    for span in spans(starts, WORK_PER_CALL / chain.alphas.size / 4):
        monitor(0)
        kernels.expect_left_out(
            chain.blocks,
            bounds(starts, span),
            chain.tokens.words,
            history,
            bounds(rows.starts, span),
            rows.words,
            rows.counts,
            summed,
            sizes,
            chain.alphas,
            np.float32(chain.beta * len(history)),
            N_ROUNDS,
            expected[span],
        )
    return as_shares(expected[:, : chain.n_topics].astype(np.float64))


def assemble(results: Sequence[Arrays], response: Response, plan: Plan) -> tuple[Ensemble, Array]:
    """The simple average of `fit_shard`'s results, which come shard by shard.

    Also returns (labels, topics): how each consensus topic's training mass splits by label.
    """
    shape = (len(results[0]["topics_per_word"]), plan.n_topics, len(response.means))
    results = [result for result in results if result["mass"].any()]  # An empty shard has no model.
    members = [Member.from_state(SavedState(result), *shape) for result in results]
    if plan.combine == "naive":
        chains = [slice(chain, None, plan.n_chains) for chain in range(plan.n_chains)]
        sums = ("gram", "cross", "mass", "label_mass")
        results = [
            {name: np.sum([r[name] for r in results[c]], 0) for name in sums} for c in chains
        ]
        members = [
            _pool(members[c], r, response, plan) for c, r in zip(chains, results, strict=True)
        ]
    matching, agreement = match_topics([m.word_topic for m in members], len(plan.seed_words))

    def matched(name: str) -> Array:
        parts = [result[name][..., order] for result, order in zip(results, matching, strict=True)]
        return np.asarray(np.sum(parts, axis=0))

    ensemble = Ensemble(
        members,
        np.full(len(members), 1 / len(members)),
        matching,
        agreement,
        matched("mass") / matched("mass").sum(),
        response.prior_scores,
        plan.doc_topic_prior,
        plan.topic_word_prior,
        plan.seed if plan.inference == "sampled" else None,
    )
    return ensemble, as_shares(matched("label_mass").T + 1e-9).T


def _pool(members: Sequence[Member], sums: Arrays, response: Response, plan: Plan) -> Member:
    """The naive combination: topic k with topic k, as if one chain had drawn them all."""
    eta = ridge(sums["gram"], sums["cross"], plan.noise_variance / COEFFICIENT_VARIANCE)
    word_topic = sum(member.word_topic for member in members)
    return Member(word_topic, members[0].n_states, response.scores_of(eta))
