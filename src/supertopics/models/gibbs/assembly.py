"""From the results of the shards' jobs to one model."""

from collections.abc import Sequence

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.state import SavedState
from supertopics.models.gibbs.ensemble import Ensemble
from supertopics.models.gibbs.matching import match_topics
from supertopics.models.gibbs.member import Member, as_shares
from supertopics.models.gibbs.plan import Plan
from supertopics.models.gibbs.response import Response, ridge
from supertopics.models.gibbs.shards import COEFFICIENT_VARIANCE
from supertopics.models.running.checkpoints import Arrays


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
