"""The settings of a fit: what the user asked for, with the gaps filled from the corpus's size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.models.base import default_n_topics
from supertopics.models.checks import check_choice, check_positive, check_topics, check_whole_number
from supertopics.models.gibbs.count_tables import document_lengths
from supertopics.models.gibbs.response import Response, is_labelled
from supertopics.models.words.codebook import Seeds, with_room_for

# A target pulls on a token with strength 1 / (ρ N), so ρ times the mean length is what carries
# over from one corpus to the next. Validation starts from this value.
NOISE_PER_LENGTH = 3.0
# Token draws that a default fit may spend, over all of its chains.
_BUDGET = 9e8
# Eq. 2 and the rest of a document's upkeep cost about as much as this many draws.
_DOCUMENT_COST = 20
# From a start by target, predictions have settled by the first. Topics grow more coherent and
# stable up to the second.
_FEWEST_SWEEPS, _MOST_SWEEPS = 40, 100
# Averaging more gains little, and every chain adds to the model's size and its time to score.
_MOST_CHAINS = 8
# Labels bring topics, and a draw costs as many. Beyond this many, chains are fewer and shorter.
_MOST_TOPICS_AT_FULL_EFFORT = 100
# Smaller shards cost accuracy, so a corpus is divided only into parts of at least this size.
_SHARD_TOKENS, _SHARD_LABELS = 3e6, 10_000
# Beyond this, the weights of Eq. 1 leave float32's range.
PRIOR_RANGE = (1e-6, 1e6)


@dataclass(frozen=True)
class CorpusSize:
    """Of the documents that are not empty. Every field adds up over the parts of a corpus."""

    n_documents: int
    n_tokens: float
    n_labelled: int
    n_labelled_tokens: float

    @classmethod
    def of(cls, counts: Counts, targets: Array) -> "CorpusSize":
        """Measure the documents in `counts`."""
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


def check_parameters(parameters: Mapping[str, Any]) -> None:
    """Refuse an estimator's parameters unless each is of its kind and in its range."""
    check_topics("n_topics", parameters["n_topics"])
    for name in ("n_sweeps", "n_chains", "n_shards"):
        check_whole_number(name, parameters[name], or_none=True)
    for name in ("doc_topic_prior", "topic_word_prior", "noise_variance"):
        value = parameters[name]
        check_positive(name, value, or_none=name == "noise_variance")
        if value is not None and not PRIOR_RANGE[0] <= value <= PRIOR_RANGE[1]:
            raise InputError(f"{name} must lie between 1e-6 and 1e6; got {value!r}.")
    check_positive("exclusivity", parameters["exclusivity"], or_zero=True)
    check_choice("combine", parameters["combine"], ("simple", "weighted", "naive"))
    check_choice("init", parameters["init"], ("target", "random"))
    check_choice("inference", parameters["inference"], ("expected", "sampled"))
    if not isinstance(parameters["refit"], bool | np.bool_):
        raise InputError(f"refit must be True or False; got {parameters['refit']!r}.")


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
    noise_variance = NOISE_PER_LENGTH * size.n_labelled / size.n_labelled_tokens
    return Plan(
        n_topics=n_topics,
        n_sweeps=int(parameters["n_sweeps"] or n_sweeps),
        n_chains=int(parameters["n_chains"] or math.ceil(n_members / n_shards)),
        n_shards=int(n_shards),
        combine=parameters["combine"],
        doc_topic_prior=float(parameters["doc_topic_prior"]),
        topic_word_prior=float(parameters["topic_word_prior"]),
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
