"""Everything that can be said for and against one fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import warn
from supertopics.core.splits import Split
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import LabelTarget, Target
from supertopics.core.targets.numbers import outlier_note, outliers
from supertopics.core.themes import Themes
from supertopics.evaluation.labels import prevalence
from supertopics.evaluation.labels.suspects import find_suspects
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores import controls
from supertopics.evaluation.scores.held_out import SCORES, held_out_scores
from supertopics.evaluation.stats.intervals import Clusters, independent_clusters
from supertopics.evaluation.themes.drivers import Drivers
from supertopics.evaluation.themes.evidence import ThemeData, assess_themes
from supertopics.evaluation.themes.gaps import Gaps, Wave
from supertopics.evaluation.topics.effects import Effects, estimate_effects, no_effects
from supertopics.evaluation.topics.measures import npmi, topic_diversity
from supertopics.evaluation.topics.ownership import Ownership, find_owners, with_the_targets_labels

# In fewer or shorter texts, even words that belong together seldom meet, and score -1.
_COHERENCE_ENTRIES = 200_000
_COHERENCE_WORDS_PER_TEXT = 30
_N_TO_LABEL = 20


@dataclass(frozen=True)
class Evidence:
    """The measurements and tables of one fit.

    Attributes
    ----------
    metrics : for metrics.json. An entry that does not apply is None
    effects : the rows of effects.csv
    summary : the topics, with a row for each of the target's labels
    coherence : (topics,) NPMI
    to_label_next : positions of unlabelled rows, the most useful first
    effect_notes, share_notes : the parts of `metrics["notes"]` on effects and on label shares
    suspects : `position`, `target`, `suggested` and `score` of the rows whose label looks wrong
    theme_data : from which `assess_themes` gives `drivers`, `gaps` and `wave` for edited themes
    """

    metrics: dict[str, Any]
    effects: pd.DataFrame
    summary: TopicSummary
    ownership: Ownership
    coherence: Array
    to_label_next: Array
    effect_notes: list[str]
    share_notes: list[str]
    suspects: pd.DataFrame
    theme_data: ThemeData
    drivers: Drivers
    gaps: Gaps
    wave: Wave


def assess(scored: ScoredCorpus, summary: TopicSummary, themes: Themes | None = None) -> Evidence:
    """Score the model beside its baselines, and estimate effects, drivers and gaps.

    Without `themes`, each topic is a theme of its own.
    """
    corpus = scored.corpus
    coherence, quality = _topic_quality(scored, summary)
    scores, effects = _on_held_out_rows(scored)
    to_label, label_shares, share_notes = _on_unlabelled_rows(scored)
    suspects = find_suspects(corpus, scored.seed)
    data = ThemeData.of(scored, summary.stability)
    themed = assess_themes(
        data, themes or Themes.of_names([f"topic {k}" for k in range(len(coherence))])
    )
    wild = _outliers(corpus)
    cautions = [outlier_note(found) for found in wild]
    cautions += [note for cut in data.segmentations if not cut.names for note in cut.notes]
    for caution in cautions:
        warn(caution)
    metrics = scores | {
        "label_shares": label_shares,
        "topic_quality": quality,
        "similar_labels": suspects.similar_labels,
        "wild_values": wild,
        "notes": cautions + scores["notes"] + effects.notes + share_notes,
    }
    summary = with_the_targets_labels(summary, scored)
    return Evidence(
        themed.updated(metrics),
        effects.table,
        summary,
        find_owners(summary, scored),
        coherence,
        to_label,
        effects.notes,
        share_notes,
        suspects.table,
        data,
        **vars(themed),
    )


def _on_held_out_rows(scored: ScoredCorpus) -> tuple[dict[str, Any], Effects]:
    corpus, target = scored.corpus, scored.corpus.target
    scores: dict[str, Any] = dict.fromkeys(SCORES) | {"notes": []}
    if target is None or not scored.split.held_out.any():
        return scores, Effects(no_effects(with_labels=len(corpus.classes) > 0), [])
    units = independent_clusters(corpus).take(scored.split.held_out)
    if scored.supervised:
        scores |= held_out_scores(scored, target, units)
    return scores, _effects(scored, target.winsorised(), units)


def _on_unlabelled_rows(
    scored: ScoredCorpus,
) -> tuple[Array, list[dict[str, Any]] | None, list[str]]:
    """The rows to label next; the labels' shares of the whole corpus, and notes on those."""
    corpus, target = scored.corpus, scored.corpus.target
    if target is None or scored.predictions.output is None:
        return np.zeros(0, dtype=int), None, []
    candidates = corpus.has_text & ~target.labelled & (corpus.counts.getnnz(axis=1) > 0)
    to_label = prevalence.to_label_next(target, scored.predictions, candidates, _N_TO_LABEL)
    return to_label, *estimate_label_shares(corpus, scored.split, scored.predictions.output)


def _outliers(corpus: Corpus) -> list[dict[str, Any]]:
    if corpus.target is None:
        return []
    in_controls = [] if corpus.controls is None else outliers(corpus.controls)
    return corpus.target.outliers() + in_controls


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


def _effects(scored: ScoredCorpus, target: Target, units: Clusters) -> Effects:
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
