"""Everything that can be said for and against one fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.splits import Split, row_identities
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import LabelTarget, Target
from supertopics.evaluation import controls, prevalence
from supertopics.evaluation.baselines import tfidf_baseline, trivial_baseline
from supertopics.evaluation.coherence import npmi, topic_diversity
from supertopics.evaluation.effects import Effects, estimate_effects, no_effects
from supertopics.evaluation.intervals import Units, difference, scores_with_intervals
from supertopics.evaluation.ownership import Ownership, find_owners, with_the_targets_labels
from supertopics.evaluation.scored import ScoredCorpus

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
    summary : the topics, with a row for each of the target's labels
    coherence : (topics,) NPMI
    to_label_next : positions of unlabelled rows, the most useful first
    effect_notes, share_notes : the parts of `metrics["notes"]` on effects and on label shares
    """

    metrics: dict[str, Any]
    effects: pd.DataFrame
    summary: TopicSummary
    ownership: Ownership
    coherence: Array
    to_label_next: Array
    effect_notes: list[str]
    share_notes: list[str]


def assess(scored: ScoredCorpus, summary: TopicSummary) -> Evidence:
    """Score the model beside its baselines, and estimate effects, on the held-out rows."""
    corpus, target = scored.corpus, scored.corpus.target
    coherence, quality = _topic_quality(scored, summary)
    metrics: dict[str, Any] = dict.fromkeys(
        ["holdout", "topics_alone", "baselines", "differences", "controls", "label_shares"]
    )
    metrics["topic_quality"] = quality
    effects = Effects(no_effects(with_labels=len(corpus.classes) > 0), [])
    score_notes: list[str] = []
    notes: list[str] = []
    to_label = np.zeros(0, dtype=int)
    if target is not None and scored.split.held_out.any():
        units = independent_units(corpus.take(scored.split.held_out))
        effects = _effects(scored, target, units)
        if scored.supervised:
            metrics |= _scores(scored, target, units)
            score_notes = _score_notes(corpus, metrics)
    if target is not None and scored.predictions.output is not None:
        candidates = corpus.has_text & ~target.labelled & (corpus.counts.getnnz(axis=1) > 0)
        to_label = prevalence.to_label_next(target, scored.predictions, candidates, _N_TO_LABEL)
        metrics["label_shares"], notes = estimate_label_shares(
            corpus, scored.split, scored.predictions.output
        )
    metrics["notes"] = score_notes + effects.notes + notes
    summary = with_the_targets_labels(summary, scored)
    ownership = find_owners(summary)
    return Evidence(
        metrics, effects.table, summary, ownership, coherence, to_label, effects.notes, notes
    )


def independent_units(corpus: Corpus) -> Units:
    """Groups if given. Otherwise rows, but copies of one text are no more evidence than it is."""
    if corpus.groups is not None:
        return Units.of(len(corpus), corpus.groups)
    is_long = corpus.counts.getnnz(axis=1) >= _COPY_WORDS
    names = np.where(is_long, row_identities(corpus.counts), -1.0 - np.arange(len(corpus)))
    texts = Units.of(len(corpus), names, "distinct texts")
    return texts if texts.count < len(corpus) else Units.of(len(corpus), None)


def estimate_label_shares(
    corpus: Corpus, split: Split, probabilities: Array
) -> tuple[list[dict[str, Any]] | None, list[str]]:
    """Each label's share of a partly labelled corpus, where that can be told, and notes."""
    target, unlabelled = corpus.target, corpus.has_text & ~corpus.labelled
    if not isinstance(target, LabelTarget) or not unlabelled.any():
        return None, []
    withheld = "The labels' shares of the whole corpus are not estimated: "
    if corpus.split_keys is not None:
        return None, [withheld + "rows held out by time or by group are not a random sample."]
    if not split.held_out.any():
        return None, [withheld + "that takes held-out labels to measure the model's errors."]
    rows = {"held_out": split.held_out, "unlabelled": unlabelled}
    notes = []
    if not prevalence.looks_random(probabilities, **rows):
        notes.append(
            "The labelled texts differ from the unlabelled ones by more than a random sample "
            "would. Do not rely on the labels' estimated shares of the whole corpus."
        )
    return prevalence.label_shares(target.labels, probabilities, **rows), notes


def _topic_quality(scored: ScoredCorpus, summary: TopicSummary) -> tuple[Array, dict[str, Any]]:
    corpus, held_out = scored.corpus, scored.split.held_out
    n_entries = corpus.counts.getnnz(axis=1)[held_out].sum()
    enough = max(_COHERENCE_ENTRIES, _COHERENCE_WORDS_PER_TEXT * held_out.sum())
    measured_on, rows = ("holdout", held_out) if n_entries >= enough else ("all", corpus.has_text)
    coherence = npmi(summary.topic_word, corpus.counts[rows])
    quality = {
        "npmi": float(coherence.mean()),
        "diversity": topic_diversity(summary.topic_word),
        "measured_on": measured_on,
        "n_documents": int(rows.sum()),
    }
    return coherence, quality


def _effects(scored: ScoredCorpus, target: Target, units: Units) -> Effects:
    given, held_out = scored.corpus.controls, scored.split.held_out
    design, notes = None, []
    if given is not None and given.shape[1]:
        design = controls.design_matrix(given, held_out)[held_out].toarray()
        notes = [
            f"The control {name!r} has more than {controls.MAX_LEVELS} values. The rarer ones "
            "were pooled, so it is only partly held equal."
            for name in controls.pooled_controls(given, held_out)
        ]
    effects = estimate_effects(
        scored.topics_alone().shares,
        target.outcomes[held_out],
        units,
        labels=target.classes.tolist() or None,
        controls=design,
    )
    return Effects(effects.table, effects.notes + notes)


def _scores(scored: ScoredCorpus, target: Target, units: Units) -> dict[str, Any]:
    corpus, held_out = scored.corpus, scored.split.held_out
    trains = scored.split.trains & target.labelled
    taught, actual, groups = target.take(trains), target.take(held_out), corpus.split_keys
    tfidf = tfidf_baseline(
        corpus.counts[trains],
        taught,
        corpus.counts[held_out],
        groups=None if groups is None else groups[trains],
        seed=scored.seed,
    )
    model = actual.tally(scored.predictions.take(held_out))
    rivals = {
        "trivial": actual.tally(trivial_baseline(taught, len(units.codes))),
        "tfidf": actual.tally(tfidf),
    }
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
    if corpus.controls is not None and corpus.controls.shape[1]:
        assert scored.predictions.output is not None
        scores["controls"] = controls.text_beyond_controls(
            corpus.controls,
            target,
            scored.predictions.output,
            trains=trains,
            held_out=held_out,
            units=units,
            seed=scored.seed,
        )
    return scores


def _score_notes(corpus: Corpus, metrics: dict[str, Any]) -> list[str]:
    if corpus.controls is None or not corpus.controls.shape[1] or metrics["controls"]:
        return []
    return ["What the text adds to the controls is not measured: too few rows were held out."]
