"""Everything that can be said for and against one fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.labels import Labels
from supertopics.core.summary import TopicSummary
from supertopics.evaluation import controls, prevalence
from supertopics.evaluation.baselines import tfidf_baseline, trivial_baseline
from supertopics.evaluation.coherence import npmi, topic_diversity
from supertopics.evaluation.effects import Effects, estimate_effects, no_effects
from supertopics.evaluation.intervals import Units, difference, scores_with_intervals
from supertopics.evaluation.scores import Truth, is_labelled, take_predictions, take_truth, tally
from supertopics.evaluation.study import Predictions, Study, split_keys

# In fewer or shorter texts, even words that belong together seldom meet, and score -1.
_COHERENCE_ENTRIES = 200_000
_COHERENCE_WORDS_PER_TEXT = 30
_N_TO_LABEL = 20
# Shorter texts, such as "very good", are equal by chance and not because one was copied.
_COPY_WORDS = 6


@dataclass(frozen=True)
class Evidence:
    """
    Attributes
    ----------
    metrics : for metrics.json. An entry that does not apply is None
    effects : the rows of effects.csv
    coherence : (topics,) NPMI
    to_label_next : positions of unlabelled rows, the most useful first
    effect_notes, share_notes : the parts of `metrics["notes"]` on effects and on label shares
    """

    metrics: dict[str, Any]
    effects: pd.DataFrame
    coherence: Array
    to_label_next: Array
    effect_notes: list[str]
    share_notes: list[str]


def assess(study: Study, summary: TopicSummary) -> Evidence:
    """Score the model beside its baselines, and estimate effects, on the held-out rows."""
    coherence, quality = _topic_quality(study, summary)
    metrics: dict[str, Any] = dict.fromkeys(
        ["holdout", "topics_alone", "baselines", "differences", "controls", "label_shares"]
    )
    metrics["topic_quality"] = quality
    effects = Effects(no_effects(with_labels=study.labels is not None), [])
    score_notes: list[str] = []
    notes: list[str] = []
    to_label = np.zeros(0, dtype=int)
    truth = study.labels or study.numbers
    if truth is not None and study.held_out.any():
        units = _held_out_units(study)
        effects = _effects(study, truth, units)
        if study.predictions.output is not None:
            metrics |= _scores(study, truth, units)
            score_notes = _score_notes(study, metrics)
    if truth is not None and study.predictions.output is not None:
        unlabelled = study.has_text & ~is_labelled(truth)
        to_label = prevalence.to_label_next(
            study.predictions,
            candidates=unlabelled & (np.diff(study.counts.indptr) > 0),
            labelled=is_labelled(truth),
            multilabel=study.task == "multilabel",
            limit=_N_TO_LABEL,
        )
        if isinstance(truth, Labels) and unlabelled.any():
            metrics["label_shares"], notes = _label_shares(study, truth, unlabelled)
    metrics["notes"] = score_notes + effects.notes + notes
    return Evidence(metrics, effects.table, coherence, to_label, effects.notes, notes)


def _topic_quality(study: Study, summary: TopicSummary) -> tuple[Array, dict[str, Any]]:
    n_entries = np.diff(study.counts.indptr)[study.held_out].sum()
    enough = max(_COHERENCE_ENTRIES, _COHERENCE_WORDS_PER_TEXT * study.held_out.sum())
    measured_on, rows = (
        ("holdout", study.held_out) if n_entries >= enough else ("all", study.has_text)
    )
    coherence = npmi(summary.topic_word, study.counts[rows])
    return coherence, {
        "npmi": float(coherence.mean()),
        "diversity": topic_diversity(summary.topic_word),
        "measured_on": measured_on,
        "n_documents": int(rows.sum()),
    }


def _held_out_units(study: Study) -> Units:
    """Groups if given. Otherwise rows, but copies of one text are no more evidence than it is."""
    n_rows = int(study.held_out.sum())
    if study.groups is not None:
        return Units.of(n_rows, study.groups[study.held_out])
    counts = study.counts[study.held_out].sorted_indices()
    first_copy: dict[bytes, int] = {}
    originals = np.arange(n_rows)
    for row in np.flatnonzero(np.diff(counts.indptr) >= _COPY_WORDS):
        entries = slice(*counts.indptr[row : row + 2])
        words = counts.indices[entries].tobytes() + counts.data[entries].tobytes()
        originals[row] = first_copy.setdefault(words, int(row))
    has_copies = (originals != np.arange(n_rows)).any()
    return Units.of(n_rows, originals if has_copies else None, "distinct texts")


def topics_alone(study: Study) -> Predictions:
    """What the topics say about the held-out rows; effects are estimated from its shares."""
    return study.from_topics or take_predictions(study.predictions, study.held_out)


def _effects(study: Study, truth: Truth, units: Units) -> Effects:
    design, notes = None, []
    if study.controls is not None and study.controls.shape[1]:
        design = controls.design_matrix(study.controls, study.held_out)[study.held_out].toarray()
        notes = [
            f"The control {name!r} has more than {controls.MAX_LEVELS} values. The rarer ones "
            "were pooled, so it is only partly held equal."
            for name in controls.pooled_controls(study.controls, study.held_out)
        ]
    actual = take_truth(truth, study.held_out)
    effects = estimate_effects(
        topics_alone(study).shares,
        actual.indicator if isinstance(actual, Labels) else actual,
        units,
        labels=actual.classes.tolist() if isinstance(actual, Labels) else None,
        controls=design,
    )
    return Effects(effects.table, effects.notes + notes)


def _scores(study: Study, truth: Truth, units: Units) -> dict[str, Any]:
    trains = study.trains & is_labelled(truth)
    taught, actual = take_truth(truth, trains), take_truth(truth, study.held_out)
    groups = split_keys(study.times, study.groups)
    tfidf = tfidf_baseline(
        study.counts[trains],
        taught,
        study.counts[study.held_out],
        groups=None if groups is None else groups[trains],
        seed=study.seed,
    )
    model = tally(actual, take_predictions(study.predictions, study.held_out))
    rivals = {
        "trivial": tally(actual, trivial_baseline(taught, len(units.codes))),
        "tfidf": tally(actual, tfidf),
    }
    scores: dict[str, Any] = {
        "holdout": scores_with_intervals(model, units),
        "baselines": {name: scores_with_intervals(rival, units) for name, rival in rivals.items()},
        "differences": {
            f"model_over_{name}": difference(model, rival, units) for name, rival in rivals.items()
        },
    }
    if isinstance(truth, Labels):
        alone = tally(actual, topics_alone(study))
        scores["topics_alone"] = scores_with_intervals(alone, units)
        scores["differences"]["topics_over_trivial"] = difference(alone, rivals["trivial"], units)
    if study.controls is not None and study.controls.shape[1]:
        assert study.predictions.output is not None
        scores["controls"] = controls.text_beyond_controls(
            study.controls,
            truth,
            study.predictions.output,
            trains=trains,
            held_out=study.held_out,
            units=units,
            seed=study.seed,
        )
    return scores


def _score_notes(study: Study, metrics: dict[str, Any]) -> list[str]:
    if study.controls is None or not study.controls.shape[1] or metrics["controls"]:
        return []
    return ["What the text adds to the controls is not measured: too few rows were held out."]


def _label_shares(
    study: Study, labels: Labels, unlabelled: Array
) -> tuple[list[dict[str, Any]] | None, list[str]]:
    withheld = "The labels' shares of the whole corpus are not estimated: "
    if study.times is not None or study.groups is not None:
        return None, [withheld + "rows held out by time or by group are not a random sample."]
    if not study.held_out.any():
        return None, [withheld + "that takes held-out labels to measure the model's errors."]
    probabilities = study.predictions.output
    assert probabilities is not None
    with_text = Labels(
        labels.classes, labels.indicator, labels.labelled & study.has_text, labels.form
    )
    rows = {"held_out": study.held_out, "unlabelled": unlabelled}
    notes = []
    if not prevalence.looks_random(probabilities, **rows):
        notes.append(
            "The labelled texts differ from the unlabelled ones by more than a random sample "
            "would. Do not rely on the labels' estimated shares of the whole corpus."
        )
    return prevalence.label_shares(with_text, probabilities, **rows), notes
