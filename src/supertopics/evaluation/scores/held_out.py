"""A supervised model's scores on the held-out rows, beside those of its baselines."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.labels import Hierarchy, Labels, Level
from supertopics.core.predictions import Predictions
from supertopics.core.targets import LabelTarget, Target
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores.baselines import tfidf_baseline, tfidf_features, trivial_baseline
from supertopics.evaluation.scores.controls import text_beyond_controls
from supertopics.evaluation.stats.intervals import (
    MIN_ROWS,
    Clusters,
    difference,
    scores_with_intervals,
)

SCORES = (
    "holdout",
    "topics_alone",
    "baselines",
    "differences",
    "controls",
    "handover",
    "hierarchy",
)


def held_out_scores(scored: ScoredCorpus, target: Target, units: Clusters) -> dict[str, Any]:
    """Those of `SCORES` that apply, and any `notes`. `units` are the held-out rows'."""
    corpus, held_out = scored.corpus, scored.split.held_out
    actual, said = target.take(held_out), scored.predictions.take(held_out)
    model = actual.tally(said)
    rivals = {name: actual.tally(rival) for name, rival in _baselines(scored, target).items()}
    scores: dict[str, Any] = {
        "holdout": scores_with_intervals(model, units),
        "baselines": {name: scores_with_intervals(rival, units) for name, rival in rivals.items()},
        "differences": {
            f"model_over_{name}": difference(model, rival, units) for name, rival in rivals.items()
        },
    }
    if scored.from_topics is not None or len(target.classes):
        alone = actual.tally(scored.topics_alone())
        scores["topics_alone"] = scores_with_intervals(alone, units)
        scores["differences"]["topics_over_trivial"] = difference(alone, rivals["trivial"], units)
    if isinstance(actual, LabelTarget) and said.chosen is not None:
        scores["handover"] = handover(actual, said, units)
        if corpus.parents:
            tree = Hierarchy(actual.classes, corpus.parents)
            scores["hierarchy"] = score_levels(tree, actual, said.chosen, units)
    return scores | _beyond_controls(scored, target.winsorised(), units)


def _baselines(scored: ScoredCorpus, target: Target) -> dict[str, Predictions]:
    corpus, held_out = scored.corpus, scored.split.held_out
    trains = scored.split.trains & target.labelled
    taught, groups = target.take(trains), corpus.split_keys
    features = tfidf_features(corpus, trains)
    return {
        "trivial": trivial_baseline(taught, int(held_out.sum())),
        "tfidf": tfidf_baseline(
            features[trains],
            taught,
            features[held_out],
            groups=None if groups is None else groups[trains],
            copies=None if corpus.copies is None else corpus.copies[trains],
            seed=scored.seed,
        ),
    }


def _beyond_controls(scored: ScoredCorpus, target: Target, units: Clusters) -> dict[str, Any]:
    controls, output = scored.corpus.controls, scored.predictions.output
    if controls is None or not controls.shape[1] or output is None:
        return {}
    gain = text_beyond_controls(
        controls,
        target,
        output,
        trains=scored.split.trains & target.labelled,
        held_out=scored.split.held_out,
        units=units,
        seed=scored.seed,
    )
    note = "What the text adds to the controls is not measured: too few rows were held out."
    return {"controls": gain, "notes": [] if gain else [note]}


_SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)


def handover(
    actual: LabelTarget, predictions: Predictions, units: Clusters
) -> list[dict[str, Any]] | None:
    """For each share handed over: the confidence that it falls below, and the rest's main score.

    Texts of equal confidence stay together, so `share` is what the threshold really hands over.
    """
    confidence, name = actual.confidence(predictions), actual.score_names[0]
    rows = []
    for threshold in np.unique(np.quantile(confidence, _SHARES, method="higher")):
        kept = confidence >= threshold
        if kept.sum() < MIN_ROWS:
            break
        tally = actual.take(kept).tally(predictions.take(kept))
        scores = scores_with_intervals(tally, units.take(kept))
        low, high = scores["intervals"][name] if scores["intervals"] else (None, None)
        rows.append(
            {
                "share": float(1 - kept.mean()),
                "threshold": float(threshold),
                "n": scores["n"],
                "score": name,
                "estimate": scores[name],
                "low": low,
                "high": high,
            }
        )
    return rows or None


_N_CONFUSIONS = 10


def score_levels(
    hierarchy: Hierarchy, actual: LabelTarget, chosen: Array, units: Clusters
) -> dict[str, Any]:
    """`levels`, nearest first; the `errors` within and across families; the worst `confusions`."""
    levels = []
    for level, families in enumerate(hierarchy.levels, start=1):
        labels = Labels(
            families.names, families.contain(actual.outcomes), actual.labelled, actual.labels.form
        )
        said = Predictions.without_topics(len(chosen), chosen=families.contain(chosen))
        scores = scores_with_intervals(replace(actual, labels=labels).tally(said), units)
        levels.append({"level": level, "n_families": len(families.names), **scores})
    return {"levels": levels, **_mistakes(hierarchy.levels[0], actual, chosen)}


def _mistakes(families: Level, actual: LabelTarget, chosen: Array) -> dict[str, Any]:
    """A row's mistake is within the family if the families are right though the labels are not."""
    wrong = (chosen != actual.outcomes).any(axis=1)
    across = (families.contain(chosen) != families.contain(actual.outcomes)).any(axis=1)
    missed, extra = (
        sparse.csr_matrix(labels, dtype=np.int64)
        for labels in (actual.outcomes & ~chosen, chosen & ~actual.outcomes)
    )
    pairs, names = (missed.T @ extra).tocoo(), actual.classes.tolist()
    within = families.of_label[pairs.row] == families.of_label[pairs.col]
    order = np.lexsort([pairs.col, pairs.row, -pairs.data])
    worst = [
        pair for kind in (True, False) for pair in order[within[order] == kind][:_N_CONFUSIONS]
    ]
    return {
        "errors": {"within": int((wrong & ~across).sum()), "across": int(across.sum())},
        "confusions": [
            {
                "actual": names[pairs.row[pair]],
                "predicted": names[pairs.col[pair]],
                "n": int(pairs.data[pair]),
                "within": bool(within[pair]),
            }
            for pair in worst
        ],
    }
