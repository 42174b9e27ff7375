"""Dividing rows into shards, and the job that runs one chain on one shard."""

from dataclasses import asdict, replace

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.splits import row_identities
from supertopics.models.gibbs import kernels
from supertopics.models.gibbs.chain import Chain
from supertopics.models.gibbs.count_tables import WORK_PER_CALL, Rows, bounds, spans, table
from supertopics.models.gibbs.expectation import N_ROUNDS
from supertopics.models.gibbs.member import Member, as_shares
from supertopics.models.gibbs.plan import Plan
from supertopics.models.gibbs.response import Response, is_labelled
from supertopics.models.running.checkpoints import Arrays, fingerprint
from supertopics.models.running.executor import Job, Monitor

# σ, for standardised responses.
COEFFICIENT_VARIANCE = 1.0
# Topics are averaged over up to this many states, two sweeps apart, as far as memory allows.
_MOST_STATES = 8
_MOST_REMEMBERED_TOKENS = 64e6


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

    It is a `Member`'s state, with Eq. 2's sums (`gram`, `cross`), each topic's summed share of
    the documents (`mass`) and, for labels, that share by label (`label_mass`).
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
        gram, cross = chain.regress()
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
    return Member(word_topic, n_states, coefficients).export_state() | {
        "gram": gram,
        "cross": cross,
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
