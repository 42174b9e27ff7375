"""Everything that can be said for and against one fitted model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import warn
from supertopics.core.notes import Note
from supertopics.core.records import stored_as, to_json
from supertopics.core.summary import TopicSummary
from supertopics.core.targets.base import Outliers
from supertopics.core.targets.numbers import outliers
from supertopics.core.themes import Themes
from supertopics.evaluation.labels.prevalence import LabelShare, corpus_shares, to_label_next
from supertopics.evaluation.labels.suspects import SimilarLabels, find_suspects
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores import controls
from supertopics.evaluation.scores.held_out import HeldOut, held_out_scores
from supertopics.evaluation.stats.clustered import independent_clusters
from supertopics.evaluation.themes.drivers import Drivers
from supertopics.evaluation.themes.evidence import ThemeData, ThemeEvidence, assess_themes
from supertopics.evaluation.themes.gaps import Gaps
from supertopics.evaluation.topics.effects import Effects, estimate_effects, no_effects
from supertopics.evaluation.topics.measures import npmi, topic_diversity
from supertopics.evaluation.topics.ownership import Ownership, find_owners, with_the_targets_labels

# In fewer or shorter texts, even words that belong together seldom meet, and score -1.
_COHERENCE_ENTRIES = 200_000
_COHERENCE_WORDS_PER_TEXT = 30
_N_TO_LABEL = 20


@dataclass(frozen=True)
class TopicQuality:
    """Mean coherence, counted in `n_documents` of the "holdout" or of "all", and diversity."""

    npmi: float
    diversity: float
    measured_on: str
    n_documents: int


@dataclass(frozen=True, kw_only=True)
class Findings(HeldOut):
    """The measurements that no edit of the themes changes, as metrics.json has them."""

    label_shares: list[LabelShare] | None
    topic_quality: TopicQuality
    similar_labels: list[SimilarLabels] = field(default_factory=list)
    outliers: list[Outliers] = field(default_factory=list, metadata=stored_as("wild_values"))


@dataclass(frozen=True)
class Evidence:
    """The measurements and tables of one fit.

    Attributes
    ----------
    notes : on the `findings` and the `effects`. `share_notes` are those on the labels' shares
    effects : the rows of effects.csv
    summary : the topics, with a row for each of the target's labels
    coherence : (topics,) NPMI
    to_label_next : positions of unlabelled rows, the most useful first
    suspects : `position`, `target`, `suggested` and `score` of the rows whose label looks wrong
    theme_data : from which `assess_themes` gives `themed` again, for edited themes
    """

    findings: Findings
    notes: list[Note]
    effects: pd.DataFrame
    summary: TopicSummary
    ownership: Ownership
    coherence: Array
    to_label_next: Array
    share_notes: list[Note]
    suspects: pd.DataFrame
    theme_data: ThemeData
    themed: ThemeEvidence

    @property
    def drivers(self) -> Drivers:
        """Under the themes that were assessed."""
        return self.themed.drivers

    @property
    def gaps(self) -> Gaps:
        """Under the themes that were assessed."""
        return self.themed.gaps

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """For metrics.json. An entry that does not apply is None."""
        own = to_json(self.findings) | {"notes": to_json(self.notes)}
        return dict(to_json(self.themed.updated(own)))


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
    findings = Findings(
        **vars(scores),
        label_shares=label_shares,
        topic_quality=quality,
        similar_labels=suspects.similar_labels,
        outliers=_outliers(corpus),
    )
    cautions = [found.note() for found in findings.outliers]
    cautions += [note for cut in data.rows.segmentations if not cut.names for note in cut.notes]
    for caution in cautions:
        warn(caution)
    summary = with_the_targets_labels(summary, scored)
    return Evidence(
        findings,
        cautions + effects.notes + share_notes,
        effects.table,
        summary,
        find_owners(summary, scored),
        coherence,
        to_label,
        share_notes,
        suspects.table,
        data,
        themed,
    )


def _on_held_out_rows(scored: ScoredCorpus) -> tuple[HeldOut, Effects]:
    """The scores, and the effects with the notes on both."""
    corpus, target, held_out = scored.corpus, scored.corpus.target, scored.split.held_out
    if target is None or not held_out.any():
        return HeldOut(), Effects(no_effects(with_labels=len(corpus.classes) > 0), [])
    clusters = independent_clusters(corpus).take(held_out)
    scores, notes = (
        held_out_scores(scored, target, clusters) if scored.supervised else (HeldOut(), [])
    )
    design, pooled = None, []
    if corpus.controls is not None and corpus.controls.shape[1]:
        design = controls.design_matrix(corpus.controls, held_out)[held_out].toarray()
        pooled = controls.pooling_notes(corpus.controls, held_out)
    effects = estimate_effects(
        scored.topics_alone().shares,
        target.winsorised().outcomes[held_out],
        clusters,
        labels=target.classes.tolist() or None,
        controls=design,
    )
    return scores, Effects(effects.table, notes + effects.notes + pooled)


def _on_unlabelled_rows(scored: ScoredCorpus) -> tuple[Array, list[LabelShare] | None, list[Note]]:
    """The rows to label next; the labels' shares of the whole corpus, and notes on those."""
    corpus, target = scored.corpus, scored.corpus.target
    if target is None or scored.predictions.output is None:
        return np.zeros(0, dtype=int), None, []
    candidates = corpus.has_text & ~target.labelled & (corpus.counts.getnnz(axis=1) > 0)
    to_label = to_label_next(target, scored.predictions, candidates, _N_TO_LABEL)
    return to_label, *corpus_shares(corpus, scored.split, scored.predictions.output)


def _outliers(corpus: Corpus) -> list[Outliers]:
    if corpus.target is None:
        return []
    in_controls = [] if corpus.controls is None else outliers(corpus.controls)
    return corpus.target.outliers() + in_controls


def _topic_quality(scored: ScoredCorpus, summary: TopicSummary) -> tuple[Array, TopicQuality]:
    corpus, held_out = scored.corpus, scored.split.held_out
    n_entries = corpus.counts.getnnz(axis=1)[held_out].sum()
    enough = max(_COHERENCE_ENTRIES, _COHERENCE_WORDS_PER_TEXT * held_out.sum())
    measured_on, rows = ("holdout", held_out) if n_entries >= enough else ("all", corpus.has_text)
    coherence = npmi(summary.topic_word, corpus.counts[rows])
    diversity = topic_diversity(summary.topic_word)
    return coherence, TopicQuality(float(coherence.mean()), diversity, measured_on, int(rows.sum()))
