"""A supervised model's scores on the held-out rows, beside those of its baselines."""

from typing import Any

from supertopics.core.hierarchy import Hierarchy
from supertopics.core.predictions import Predictions
from supertopics.core.targets import LabelTarget, Target
from supertopics.evaluation.baselines import tfidf_baseline, trivial_baseline
from supertopics.evaluation.controls import text_beyond_controls
from supertopics.evaluation.features import tfidf_features
from supertopics.evaluation.handover import handover
from supertopics.evaluation.intervals import Units, difference, scores_with_intervals
from supertopics.evaluation.levels import score_levels
from supertopics.evaluation.scored import ScoredCorpus

SCORES = (
    "holdout",
    "topics_alone",
    "baselines",
    "differences",
    "controls",
    "handover",
    "hierarchy",
)


def held_out_scores(scored: ScoredCorpus, target: Target, units: Units) -> dict[str, Any]:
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
    return scores | _beyond_controls(scored, target.capped(), units)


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


def _beyond_controls(scored: ScoredCorpus, target: Target, units: Units) -> dict[str, Any]:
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
