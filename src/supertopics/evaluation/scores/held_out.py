"""A supervised model's scores on the held-out rows, beside those of its baselines."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.labels import Hierarchy, Labels, Level
from supertopics.core.notes import Note, notice
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.state import stored_as
from supertopics.core.targets import LabelTarget, Target
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores.baselines import tfidf_baseline, tfidf_features, trivial_baseline
from supertopics.evaluation.scores.controls import BeyondControls, text_beyond_controls
from supertopics.evaluation.stats.clustered import MIN_ROWS, Clusters
from supertopics.evaluation.stats.intervals import Lead, Scores

_SHARES_DEFERRED = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)
_N_CONFUSIONS = 10


@dataclass(frozen=True)
class Baselines:
    """The scores of a constant guess, and of a linear model of the words."""

    trivial: Scores
    tfidf: Scores


@dataclass(frozen=True)
class Leads:
    """The last is None where the topics alone are not scored."""

    model_over_trivial: Lead
    model_over_tfidf: Lead
    topics_over_trivial: Lead | None = None


@dataclass(frozen=True)
class Deferral:
    """The main `score` on the `n` rows left once the `share` below `threshold` goes to a person."""

    share: float
    threshold: float
    n: int
    score: str
    estimate: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class LevelScores(Scores):
    """With each label counted as its ancestor, `level` steps up the hierarchy."""

    level: int
    n_parents: int = field(metadata=stored_as("n_families"))


@dataclass(frozen=True)
class ErrorsByParent:
    """Wrong rows whose labels' parents are right, and those whose parents are wrong too."""

    within: int
    across: int


@dataclass(frozen=True)
class Confusion:
    """`n` rows of one label got another, which is `within` the same parent or not."""

    actual: Any
    predicted: Any
    n: int
    within: bool


@dataclass(frozen=True)
class HierarchyScores:
    """`levels` has the nearest first, and `confusions` the commonest."""

    levels: list[LevelScores]
    errors: ErrorsByParent
    confusions: list[Confusion]


@dataclass(frozen=True)
class HeldOut:
    """What does not apply is None. With nothing held out, or nothing predicted, all of it is."""

    holdout: Scores | None = None
    topics_alone: Scores | None = None
    baselines: Baselines | None = None
    differences: Leads | None = None
    controls: BeyondControls | None = None
    selective: list[Deferral] | None = field(default=None, metadata=stored_as("handover"))
    hierarchy: HierarchyScores | None = None


def held_out_scores(
    scored: ScoredCorpus, target: Target, clusters: Clusters, by_tfidf: Predictions | None = None
) -> tuple[HeldOut, list[Note]]:
    """`clusters` are the held-out rows', and `by_tfidf` is `predict_by_tfidf`'s, if it is known."""
    corpus, held_out = scored.corpus, scored.split.held_out
    actual, said = target.take(held_out), scored.predictions.take(held_out)
    trains = scored.split.trains & target.labelled
    weights = weights_of(corpus.weights, trains)
    guessed = trivial_baseline(target.take(trains), int(held_out.sum()), weights)
    by_tfidf = by_tfidf or predict_by_tfidf(corpus, target, scored.split, scored.seed)
    model, trivial, tfidf = map(actual.statistics, (said, guessed, by_tfidf))
    alone = selective = hierarchy = None
    if scored.from_topics is not None or len(target.classes):
        alone = actual.statistics(scored.topics_alone())
    if isinstance(actual, LabelTarget) and said.chosen is not None:
        selective = selective_prediction(actual, said, clusters)
        if corpus.parents:
            tree = Hierarchy(actual.classes, corpus.parents)
            hierarchy = score_levels(tree, actual, said.chosen, clusters)
    controls, notes = _beyond_controls(scored, target.winsorised(), clusters)
    leads = Leads(
        Lead.of(model, trivial, clusters),
        Lead.of(model, tfidf, clusters),
        Lead.of(alone, trivial, clusters) if alone else None,
    )
    scores = HeldOut(
        Scores.of(model, clusters),
        Scores.of(alone, clusters) if alone else None,
        Baselines(Scores.of(trivial, clusters), Scores.of(tfidf, clusters)),
        leads,
        controls,
        selective,
        hierarchy,
    )
    return scores, notes


def predict_by_tfidf(corpus: Corpus, target: Target, split: Split, seed: int) -> Predictions:
    """What the TF-IDF baseline says of the held-out rows."""
    trains, groups = split.trains & target.labelled, corpus.split_keys
    features = tfidf_features(corpus, trains)
    return tfidf_baseline(
        features(trains),
        target.take(trains),
        features(split.held_out),
        groups=None if groups is None else groups[trains],
        copies=None if corpus.copies is None else corpus.copies[trains],
        seed=seed,
    )


def _beyond_controls(
    scored: ScoredCorpus, target: Target, clusters: Clusters
) -> tuple[BeyondControls | None, list[Note]]:
    controls, output = scored.corpus.controls, scored.predictions.output
    if controls is None or not controls.shape[1] or output is None:
        return None, []
    gain = text_beyond_controls(
        controls,
        target,
        output,
        trains=scored.split.trains & target.labelled,
        held_out=scored.split.held_out,
        clusters=clusters,
        seed=scored.seed,
    )
    note = "What the text adds to the controls is not measured: too few rows were held out."
    return gain, [] if gain else [notice("controls_not_measured", note)]


def selective_prediction(
    actual: LabelTarget, predictions: Predictions, clusters: Clusters
) -> list[Deferral] | None:
    """Texts of equal confidence stay together, so `share` is what a threshold really defers."""
    confidence, name = actual.confidence(predictions), actual.score_names[0]
    rows = []
    for threshold in np.unique(np.quantile(confidence, _SHARES_DEFERRED, method="higher")).tolist():
        kept = confidence >= threshold
        if kept.sum() < MIN_ROWS:
            break
        rest = Scores.of(actual.take(kept).statistics(predictions.take(kept)), clusters.take(kept))
        share = float(1 - np.average(kept, weights=clusters.weights))
        rows.append(Deferral(share, threshold, rest.n, name, rest.values[name], *rest.bounds(name)))
    return rows or None


def score_levels(
    hierarchy: Hierarchy, actual: LabelTarget, chosen: Array, clusters: Clusters
) -> HierarchyScores:
    """The scores at each level above the labels, and where the mistakes go."""
    levels = []
    for level, parents in enumerate(hierarchy.levels, start=1):
        labels = Labels(
            parents.names, parents.contain(actual.outcomes), actual.labelled, actual.labels.form
        )
        said = Predictions.without_topics(len(chosen), chosen=parents.contain(chosen))
        scores = Scores.of(replace(actual, labels=labels).statistics(said), clusters)
        levels.append(LevelScores(**vars(scores), level=level, n_parents=len(parents.names)))
    parents = hierarchy.levels[0]
    wrong = (chosen != actual.outcomes).any(axis=1)
    across = (parents.contain(chosen) != parents.contain(actual.outcomes)).any(axis=1)
    errors = ErrorsByParent(int((wrong & ~across).sum()), int(across.sum()))
    return HierarchyScores(levels, errors, _confusions(parents, actual, chosen))


def _confusions(parents: Level, actual: LabelTarget, chosen: Array) -> list[Confusion]:
    missed, extra = (
        sparse.csr_matrix(labels, dtype=np.int64)
        for labels in (actual.outcomes & ~chosen, chosen & ~actual.outcomes)
    )
    pairs, names = (missed.T @ extra).tocoo(), actual.classes.tolist()
    within = parents.of_label[pairs.row] == parents.of_label[pairs.col]
    order = np.lexsort([pairs.col, pairs.row, -pairs.data])
    return [
        Confusion(names[pairs.row[pair]], names[pairs.col[pair]], int(pairs.data[pair]), kind)
        for kind in (True, False)
        for pair in order[within[order] == kind][:_N_CONFUSIONS]
    ]
