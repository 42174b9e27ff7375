"""Labels that look wrong, and pairs of labels that seem to mean the same.

The fitted model has learnt its training rows' mistakes, so it can't point at them. Each row is
judged instead by a linear model that saw neither it, nor its near-duplicates, nor its group.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus, Embedded
from supertopics.core.memory import make_room
from supertopics.core.splits import training_folds
from supertopics.core.targets import Target
from supertopics.evaluation.scores.baselines import tfidf_features
from supertopics.evaluation.scores.linear import ERROR_RATE, linear_models
from supertopics.evaluation.stats.clustered import (
    MIN_GROUPS,
    MIN_ROWS,
    distinct_texts,
    independent_clusters,
)
from supertopics.evaluation.stats.ridge import ridge_scores

# On 15,000 requests, five folds found no more wrong labels than three.
_N_FOLDS = 3
# Stronger than would predict best, so that the model learns less of the wrong labels.
_PENALTY = 2.0
# A fold trains on at most so many terms of texts times labels, which takes about a second.
_MAX_WORK = 200_000_000
# A row is listed if its text at least doubles the chance that its label is wrong.
_LEAST_SCORE = 2 * ERROR_RATE
# Two labels seem the same if a text of one is at least this likely to pass for the other,
# relative to its own; and if the model gets this far from chance in telling both from the rest.
_LEAST_OVERLAP, _LEAST_SKILL = 0.7, 0.3
_LEAST_ROWS = 10
_MAX_PAIRS = 20


@dataclass(frozen=True)
class SimilarLabels:
    """Two labels with `n` rows between them, whose `overlap` is 1 if no text tells them apart."""

    labels: tuple[Any, Any]
    overlap: float
    n: int


@dataclass(frozen=True)
class Suspects:
    """What a second opinion on the labels found.

    Attributes
    ----------
    table : `position` in the corpus, `target`, `suggested` and `score`, the likeliest first
    """

    table: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(
            {"position": np.zeros(0, int), "target": [], "suggested": [], "score": []}
        )
    )
    similar_labels: list[SimilarLabels] = field(default_factory=list)


def find_suspects(whole: Corpus, seed: int = 0) -> Suspects:
    """Judge each labelled row by its words and, if the corpus has them, its passages' meaning."""
    if whole.target is None or whole.labelled.sum() < MIN_ROWS:
        return Suspects()
    corpus, target = whole.take(whole.labelled), whole.target.take(whole.labelled)
    with progress.task("Looking for wrong labels"):
        sources = _out_of_fold(corpus, target, seed)
        # No fold can judge a label that only its own rows have.
        judged = np.flatnonzero(~(np.isnan(sources[0]) & (target.outcomes != 0)).any(axis=1))
        judged = judged[~np.isnan(sources[0, judged]).all(axis=1)]
        if len(judged) < MIN_ROWS:
            return Suspects()
        sources, target = sources[:, judged], target.take(judged)
        lowest = np.nanmin(sources, axis=(1, 2), keepdims=True)
        opinion = linear_models(target).second_opinion(np.where(np.isnan(sources), lowest, sources))
    rows = np.argsort(-opinion.doubt, kind="stable")[: np.sum(opinion.doubt >= _LEAST_SCORE)]
    table = pd.DataFrame(
        {
            "position": np.flatnonzero(whole.labelled)[judged[rows]],
            "target": target.values[rows],
            "suggested": opinion.suggested[rows],
            "score": opinion.doubt[rows],
        }
    )
    if opinion.probabilities is None:
        return Suspects(table)
    return Suspects(table, similar_labels(target, opinion.probabilities))


def similar_labels(target: Target, probabilities: Array) -> list[SimilarLabels]:
    """The pairs that out-of-fold predictions tell from other labels, but not from each other."""
    has = sparse.csr_matrix(target.outcomes, dtype=np.float32)
    both = (has.T @ has).toarray()
    sizes = both.diagonal()
    either = sizes[:, None] + sizes - both
    # passes[a, b] is the mean chance of b among the texts that have a.
    passes = has.T @ probabilities / np.maximum(sizes, 1)[:, None]
    own = np.maximum(passes.diagonal(), 1e-12)
    overlap = np.minimum(np.sqrt(passes * passes.T / np.outer(own, own)), 1)
    by_chance = either / len(probabilities)
    skill = (own[:, None] + passes - by_chance) / np.maximum(1 - by_chance, 1e-12)
    # Labels that often share a text, as wheat and grain do, are related and yet not the same.
    related = (both > 0.2 * np.minimum.outer(sizes, sizes)) & (both < 0.9 * either)
    alike = (overlap >= _LEAST_OVERLAP) & (np.minimum(skill, skill.T) >= _LEAST_SKILL) & ~related
    alike &= (np.minimum.outer(sizes, sizes) >= _LEAST_ROWS) & (by_chance < 0.9)
    pairs = sorted(np.argwhere(np.triu(alike, 1)).tolist(), key=lambda pair: -overlap[*pair])
    return [
        SimilarLabels(target.classes[pair].tolist(), float(overlap[*pair]), int(either[*pair]))
        for pair in pairs[:_MAX_PAIRS]
    ]


def _out_of_fold(corpus: Corpus, target: Target, seed: int) -> Array:
    """(sources, rows, outcomes): scores by the words and any embeddings; NaN if there is none."""
    words = tfidf_features(corpus, corpus.has_text)(corpus.has_text)
    is_embedded = isinstance(corpus.passages, Embedded)
    sources = np.full((1 + is_embedded, *target.outcomes.shape), np.nan, np.float32)
    most = int(_MAX_WORK / sources.shape[2] / max(words.nnz / len(corpus), 1))
    rng = np.random.default_rng(seed)
    clusters = independent_clusters(corpus)
    if clusters.count < MIN_GROUPS:
        clusters = distinct_texts(corpus)
    folds = training_folds(
        len(corpus), _N_FOLDS, strata=target.strata, copies=clusters.codes, seed=seed
    )
    for train, new in folds:
        make_room(len(corpus))
        rows = np.sort(rng.permutation(train)[:most])
        taught = target.take(rows).winsorised()
        scores = [ridge_scores(words[rows], taught.outcomes, words[new], _PENALTY)]
        if is_embedded:
            sides = (_embeddings(corpus.take(own)) for own in (rows, new))
            scores.append(linear_models(taught).dense_scores(*sides))
        sources[:, new] = [np.reshape(source, (len(new), -1)) for source in scores]
        if target.outcomes.dtype == bool:
            sources[0][np.ix_(new, ~taught.outcomes.any(axis=0))] = np.nan
    return sources


def _embeddings(corpus: Corpus) -> Array:
    assert isinstance(corpus.passages, Embedded)
    return np.asarray(
        sklearn.preprocessing.normalize(corpus.passages.text_embeddings(), copy=False)
    )
