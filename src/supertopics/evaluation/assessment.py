"""Everything that can be said for and against one fitted model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array, effective_size, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.errors import warn
from supertopics.core.notes import Note, detail, notice
from supertopics.core.options import spell
from supertopics.core.predictions import SENTIMENTS, Predictions
from supertopics.core.splits import Split
from supertopics.core.state import stored_as, to_json
from supertopics.core.summary import TopicSummary
from supertopics.core.targets.base import Outliers
from supertopics.core.targets.numbers import outliers
from supertopics.core.themes import Themes
from supertopics.evaluation.labels.prevalence import LabelShare, corpus_shares, to_label_next
from supertopics.evaluation.labels.suspects import SimilarLabels, Suspects, find_suspects
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.scores import controls
from supertopics.evaluation.scores.held_out import HeldOut, held_out_scores, predict_by_tfidf
from supertopics.evaluation.stats.clustered import independent_clusters
from supertopics.evaluation.themes.drivers import Drivers
from supertopics.evaluation.themes.evidence import ThemeData, ThemeEvidence, assess_themes
from supertopics.evaluation.themes.gaps import Gaps
from supertopics.evaluation.themes.segments import uncompared
from supertopics.evaluation.topics.effects import Effects, estimate_effects, no_effects
from supertopics.evaluation.topics.measures import npmi, topic_diversity
from supertopics.evaluation.topics.ownership import Ownership, find_owners, with_the_targets_labels

# In fewer or shorter texts, even words that belong together seldom meet, and score -1.
_COHERENCE_ENTRIES = 200_000
_COHERENCE_WORDS_PER_TEXT = 30
_N_TO_LABEL = 20
# Sentiments tell the good end if they go with the target this closely, and by so many errors.
_LEAST_CORRELATION, _LEAST_ERRORS = 0.2, 3


@dataclass(frozen=True)
class TopicQuality:
    """Mean coherence, counted in `n_documents` of the "holdout" or of "all", and diversity."""

    npmi: float
    diversity: float
    measured_on: str
    n_documents: int


@dataclass(frozen=True, kw_only=True)
class Findings(HeldOut):
    """The measurements that no edit of the themes changes, as metrics.json has them.

    Attributes
    ----------
    better : the good end of the target, "high" or "low"; of two labels the second is the high one
    weight, n_held_out_effective : the column of survey weights, and the scores' base under them
    """

    label_shares: list[LabelShare] | None
    topic_quality: TopicQuality
    similar_labels: list[SimilarLabels] = field(default_factory=list)
    outliers: list[Outliers] = field(default_factory=list, metadata=stored_as("wild_values"))
    better: str | None = None
    weight: str | None = None
    n_held_out_effective: float | None = None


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


@dataclass(frozen=True)
class LinearEvidence:
    """What needs no topic model, and so can be found before one takes up memory."""

    by_tfidf: Predictions | None
    suspects: Suspects

    @classmethod
    def of(cls, corpus: Corpus, split: Split, seed: int) -> "LinearEvidence":
        target = corpus.target if split.held_out.any() else None
        by_tfidf = None if target is None else predict_by_tfidf(corpus, target, split, seed)
        return cls(by_tfidf, find_suspects(corpus, seed))


def assess(
    scored: ScoredCorpus,
    summary: TopicSummary,
    themes: Themes | None = None,
    linear: LinearEvidence | None = None,
    whole: Corpus | None = None,
) -> Evidence:
    """Score the model beside its baselines, and estimate effects, drivers and gaps.

    Without `themes`, each topic is a theme of its own. If the rows are a sample, the doubts about
    columns are those of the `whole`.
    """
    corpus = scored.corpus
    coherence, quality = _topic_quality(scored, summary)
    scores, effects = _on_held_out_rows(scored, linear.by_tfidf if linear else None)
    to_label, label_shares, share_notes = _on_unlabelled_rows(scored)
    suspects = linear.suspects if linear else find_suspects(corpus, scored.seed)
    better, better_notes = better_end(scored)
    progress.say(*better_notes)
    held_out_weights = weights_of(corpus.weights, scored.split.held_out)
    data = ThemeData.of(scored, summary.stability)
    themed = assess_themes(
        data, themes or Themes.of_names([f"topic {k}" for k in range(len(coherence))])
    )
    findings = Findings(
        **vars(scores),
        label_shares=label_shares,
        topic_quality=quality,
        similar_labels=suspects.similar_labels,
        outliers=_outliers(whole or corpus),
        better=better,
        weight=corpus.weight_column,
        n_held_out_effective=None if held_out_weights is None else effective_size(held_out_weights),
    )
    cautions = [found.note() for found in findings.outliers]
    cautions += uncompared(whole or corpus)
    for caution in cautions:
        warn(caution)
    summary = with_the_targets_labels(summary, scored)
    return Evidence(
        findings,
        cautions + better_notes + effects.notes + share_notes,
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


def _on_held_out_rows(
    scored: ScoredCorpus, by_tfidf: Predictions | None
) -> tuple[HeldOut, Effects]:
    """The scores, and the effects with the notes on both."""
    corpus, target, held_out = scored.corpus, scored.corpus.target, scored.split.held_out
    if target is None or not held_out.any():
        return HeldOut(), Effects(no_effects(with_labels=len(corpus.classes) > 0), [])
    clusters = independent_clusters(corpus).take(held_out)
    scores, notes = (
        held_out_scores(scored, target, clusters, by_tfidf)
        if scored.supervised
        else (HeldOut(), [])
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


def better_end(scored: ScoredCorpus) -> tuple[str | None, list[Note]]:
    """The good end of the target: as it was given, or else the one that praise goes with."""
    target = scored.corpus.target
    if target is None or (ranking := target.winsorised().ranking) is None:
        return None, []
    praised = _praised_end(scored, ranking)
    if (end := target.better or praised) is None:
        return None, []
    other = "low" if end == "high" else "high"
    values = {"name": target.name, "end": target.end(end), "option": spell("better", other)}
    wording, kind = "In {name!r}, {end} is taken as good", detail
    if target.better is None:
        wording += ", since praise goes with it. If not, give {option}"
    elif praised == other:
        wording += ", though complaints go with it. Check how the target is coded"
        kind = notice
    return end, [kind("better", wording + ".", **values)]


def _praised_end(scored: ScoredCorpus, ranking: Array) -> str | None:
    corpus, passages = scored.corpus, scored.passages
    if passages is None or passages.sentiment is None:
        return None
    signs = np.array([(tone == "praise") - (tone == "complaint") for tone in SENTIMENTS])
    balance = np.bincount(passages.row, signs[passages.sentiment], len(corpus))
    rows = scored.predictions.answers(corpus.labelled)
    tones, outcomes = np.sign(balance[rows]), ranking[rows]
    if not rows.any() or not np.ptp(tones) or not np.ptp(outcomes):
        return None
    correlation = np.corrcoef(tones, outcomes)[0, 1]
    if abs(correlation) < max(_LEAST_CORRELATION, _LEAST_ERRORS / np.sqrt(rows.sum())):
        return None
    return "high" if correlation > 0 else "low"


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
