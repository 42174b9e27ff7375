"""The steps of a fit, for a number, for labels and for no target."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.labels import Labels
from supertopics.core.splits import Fold, is_time, training_folds
from supertopics.models.passages.discovery import Discovery, Guidance, Plan, discover
from supertopics.models.passages.fitted import FittedPassages
from supertopics.models.passages.label_prior import LabelPrior
from supertopics.models.passages.label_response import LabelResponse, TopicVote
from supertopics.models.passages.label_scorer import fit_label_scorer
from supertopics.models.passages.number_response import NumberResponse
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.strangeness import strangeness_if_unseen
from supertopics.models.passages.tone import Tone, fit_tone
from supertopics.models.passages.vectors import membership
from supertopics.text.tokens.ngrams import Tfidf

_FOLDS = 5
# More folds, since strangeness falls as a label's examples grow, and few are used.
_STRANGENESS_FOLDS = 10
# A topic's rates of the labels are drawn to the corpus's as if by so many passages.
_RATE_PRIOR = 0.5


@dataclass(frozen=True)
class Training:
    """The training texts, each with a passage, and the settings.

    Attributes
    ----------
    groups, copies : (texts,) as for `training_folds`
    """

    passages: EmbeddedPassages
    groups: Array | None
    copies: Array
    guidance: Guidance
    plan: Plan


@dataclass(frozen=True)
class Trained:
    """
    Attributes
    ----------
    topic : (passages,) of the training passages, with sides from out-of-fold tones
    shares, mentions : (texts, topics) likewise
    novelty_scores : of some of the texts, as if they were new
    penalty : of the linear model that predicts; None without a target
    thresholds : (labels,) for several labels to a text
    """

    model: FittedPassages
    discovery: Discovery
    topic: Array
    shares: Array
    mentions: Array
    novelty_scores: Array
    penalty: float | None = None
    thresholds: Array | None = None


def train_topics(training: Training, tone: Tone | None = None) -> Trained:
    """Topics alone, which predict nothing."""
    passages, guidance = training.passages, training.guidance
    found = discover(passages, guidance, training.plan)
    topics, batches = found.topics, []
    tones = np.zeros(len(passages)) if tone is None else tone.out_of_fold
    for batch, part in passages.batches(topics.width):
        placed = topics.place(batch, tones[part])
        shares = topics.shares(batch, placed).astype(np.float32)
        batches.append((placed.topic, shares, topics.mentions(batch, placed)))
    topic, shares, mentions = map(np.concatenate, zip(*batches, strict=True))
    scorer = None if tone is None else tone.scorer
    model = FittedPassages(topics, Tfidf.fit(passages.ngrams), scorer, None)
    folds = _turns(training, np.ones(len(shares), bool), _STRANGENESS_FOLDS)
    unseen = strangeness_if_unseen(passages, guidance, topics, training.plan, folds)
    return Trained(model, found, topic, shares, mentions, unseen)


def train_number(training: Training, y: Array) -> Trained:
    """NaN in `y` marks a text without a number."""
    training, tone = _with_tone(training, y)
    trained, known = train_topics(training, tone), ~np.isnan(y)
    tones = training.passages.averaging() @ tone.out_of_fold
    response = NumberResponse.fit(trained.shares[known].astype(np.float64), tones[known], y[known])
    return replace(trained, model=replace(trained.model, response=response), penalty=tone.penalty)


def train_labels(training: Training, labels: Labels, prior: LabelPrior) -> Trained:
    """Two classes are a lower and a higher outcome, so their themes can have sides."""
    passages, multilabel, tone = training.passages, labels.multilabel, None
    indicator = sparse.csr_matrix(labels.indicator, dtype=np.float32)
    if len(labels.classes) == 2 and not multilabel:
        outcome = np.where(labels.labelled, labels.indicator[:, 1], np.nan)
        training, tone = _with_tone(training, outcome)
    of_passages = sklearn.preprocessing.normalize(indicator, "l1")[passages.spans.row]
    guidance = replace(training.guidance, labels=of_passages, prior=prior)
    trained = train_topics(replace(training, guidance=guidance), tone)
    known = np.flatnonzero(labels.labelled)
    truth, folds = labels.indicator[known], _label_folds(training, labels, known)
    fit = fit_label_scorer(
        passages.take(known), truth, prior.lineage(), folds, multilabel=multilabel
    )
    rates = _label_rates(trained, passages, labels)
    vote = TopicVote.fit(rates, trained.shares[known], truth, multilabel=multilabel)
    model = replace(trained.model, response=LabelResponse(fit.scorer, fit.baseline, vote))
    return replace(trained, model=model, penalty=fit.penalty, thresholds=fit.thresholds)


def _with_tone(training: Training, outcome: Array) -> tuple[Training, Tone]:
    with progress.task("Learning the passages' tones"):
        tone = fit_tone(training.passages, outcome, _turns(training, ~np.isnan(outcome), _FOLDS))
    guidance = replace(training.guidance, outcome=outcome, tones=tone.out_of_fold)
    return replace(training, guidance=guidance), tone


def _turns(training: Training, known: Array, n_folds: int) -> list[Fold]:
    """Folds that validate on every text: periods take turns as groups do, if there are two."""
    groups, copies, seed = training.groups, training.copies, training.plan.seed
    if groups is not None and is_time(groups):
        groups = np.searchsorted(np.sort(groups), groups) * n_folds // len(groups)
    if groups is not None and len(pd.unique(groups[known])) < 2:
        groups = None
    return training_folds(
        len(known), n_folds, groups=groups, copies=copies, labelled=known, seed=seed
    )


def _label_folds(training: Training, labels: Labels, known: Array) -> list[Fold]:
    return training_folds(
        len(known),
        _FOLDS,
        strata=labels.codes[known],
        groups=None if training.groups is None else training.groups[known],
        copies=training.copies[known],
        seed=training.plan.seed,
    )


def _label_rates(trained: Trained, passages: EmbeddedPassages, labels: Labels) -> Array:
    """(labels, topics) the part of each topic's labelled passages whose text has each label."""
    rows = passages.spans.row
    topic = np.where(labels.labelled[rows], trained.topic, -1)
    by_text = membership(topic, trained.shares.shape[1]) @ membership(rows, len(labels.labelled)).T
    counts = (by_text @ sparse.csr_matrix(labels.indicator, dtype=np.float64)).toarray()
    overall = labels.indicator[labels.labelled].mean(axis=0)
    sizes = np.asarray(by_text.sum(axis=1), dtype=np.float64)
    return np.asarray((counts + _RATE_PRIOR * overall) / (sizes + _RATE_PRIOR)).T
