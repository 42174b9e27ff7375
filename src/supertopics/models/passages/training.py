"""The steps of a fit: draft a codebook, code the passages, and learn the target from them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.codebook import Definition
from supertopics.core.labels import Hierarchy, Labels
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.splits import Fold, is_time, scored_folds, training_folds
from supertopics.models.passages import drafting
from supertopics.models.passages.coded import CodedTopics, Coding, allot_topics, keep_topics
from supertopics.models.passages.coder import THRESHOLD, Coder
from supertopics.models.passages.concordance import Concordance, sample_passages
from supertopics.models.passages.fitted import FittedPassages, novelty_scores
from supertopics.models.passages.labels import LabelFit, LabelResponse, TopicVote, fit_label_scorer
from supertopics.models.passages.numbers import NumberResponse, Tone, fit_tone
from supertopics.models.passages.questions import read_leans
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.sentiment import COMPLAINT, PRAISE, SUBJECT, Sentiments
from supertopics.models.passages.vectors import membership
from supertopics.text.tokens.ngrams import Tfidf

Fit = TypeVar("Fit", Tone, LabelFit)
_FOLDS = 5
# The loss, as a part of the joined texts', from which terms are weighed by their question.
_CLEAR_GAIN = 0.97
# Between these numbers of labels, each is a subject in itself, and gets a theme.
_FEW_LABELS, _MOST_LABELS = 12, 300
# A label with fewer texts than this borrows up to so many from its theme in the codebook.
_ENOUGH_TEXTS, _MOST_BORROWED = 10, 100
# A topic's rates of the labels are drawn to the corpus's as if by so many passages.
_RATE_PRIOR = 0.5
# The spread of an ancestor's weights, as a part of that of a label's own.
_ANCESTOR_SCALE = 0.3
# More folds, since novelty falls as a label's examples grow. Few are used: so many texts place the
# most novel twentieth to within a point.
_NOVELTY_FOLDS, _ENOUGH_UNSEEN, _MOST_UNSEEN = 10, 500, 2_000


@dataclass(frozen=True)
class Training:
    """The training texts, each with a passage, and the settings.

    Attributes
    ----------
    groups, copies : (texts,) as for `training_folds`
    kept : each topic's theme and sentiment in an earlier fit, which stand in for a draft
    better : "high" or "low", the outcome's good end, if the user has said
    """

    passages: EmbeddedPassages
    groups: Array | None
    copies: Array
    stop_words: frozenset[str]
    codebook: Sequence[Definition]
    n_topics: int | None
    n_runs: int
    seed: int
    kept: Sequence[tuple[Definition, str]] = ()
    better: str | None = None

    def turns(self, known: Array, n_folds: int) -> list[Fold]:
        """Folds that validate on every text: periods take turns as groups do, if there are two."""
        groups = self.groups
        if groups is not None and is_time(groups):
            groups = np.searchsorted(np.sort(groups), groups) * n_folds // len(groups)
        if groups is not None and len(pd.unique(groups[known])) < 2:
            groups = None
        keys = {"groups": groups, "copies": self.copies, "labelled": known}
        return training_folds(len(known), n_folds, **keys, seed=self.seed)


@dataclass(frozen=True)
class Trained:
    """
    Attributes
    ----------
    shares : (texts, topics), of the training texts
    mentions : sparse (passages, topics), of the training passages
    non_answer : (passages,)
    agreement : (themes,) with other drafts
    unseen_novelty : of some of the texts, as if they were new
    saw_target : whether labels taught the coder
    penalty : of the linear model that predicts; None without a target
    thresholds : (labels,) for several labels to a text
    """

    model: FittedPassages
    shares: Array
    mentions: Counts
    non_answer: Array
    agreement: Array
    unseen_novelty: Array
    saw_target: bool
    penalty: float | None = None
    thresholds: Array | None = None

    @property
    def topics(self) -> CodedTopics:
        assert isinstance(self.model.topics, CodedTopics)
        return self.model.topics


def train_topics(
    training: Training,
    labels: Labels | None = None,
    parents: dict[Any, list[Any]] | None = None,
    outcome: Array | None = None,
) -> Trained:
    """Topics alone, which predict nothing. An ordered `outcome` gives their sentiments sides."""
    passages, given = training.passages, list(training.codebook)
    with progress.task("Drafting the themes"), progress.reporting_to(None):
        lexicon = passages.lexicon
        reader = lexicon.reader
        tones = partial(reader.tones, resources=lexicon.resources)
        heads = Sentiments.of(tones, reader.tone_key, reader.rules.tokenizer.languages[0])
        sample = passages.some(sample_passages(passages))
        # More of a number is taken to be better, but two classes come in no such order.
        better = {"high": 1, "low": -1, None: int(labels is None)}[training.better]
        heads = replace(heads, leans=read_leans(sample, heads, outcome, better))
        has_subject = heads.kind.probabilities(sample.tones())[:, SUBJECT]
        found = Concordance(sample, has_subject, training.stop_words)
        if labels is not None:
            given += _label_themes(training, found, labels, parents or {})
        drafted = drafting.draft(found, given, _room(training, len(sample), len(given)))
        if training.kept:
            names = {theme.name for theme in given}
            drafted = list(dict.fromkeys(d for d, _ in training.kept if d.name not in names))
        agreement = drafting.agreement(found, drafted, training.n_runs, training.seed)
    with progress.task("Coding the passages"):
        coder = Coder.of([*given, *drafted], len(given), found.usage, lexicon)
        coder = coder if labels is None else _taught_by_labels(coder, passages, labels)
        width = max(passages.vectors.shape[1], len(SENTIMENTS) * len(coder.definitions))
        codings = [Coding.of(batch, coder, heads) for batch, _ in passages.batches(width)]
        counts = np.sum([coding.counts() for coding in codings], axis=0)
        theme, sentiment = (
            keep_topics(training.kept, coder.definitions, counts)
            if training.kept
            else allot_topics(counts, training.n_topics)
        )
        clusters = _clusters(found, labels, training.seed)
        centres = _centres(found, clusters)
        topics = CodedTopics(coder, heads, theme, sentiment, np.zeros(len(theme)), centres)
        model = FittedPassages(topics, Tfidf.fit(passages.ngrams), None, None)
        by_text, mentions = [], []
        for (batch, _), coding in zip(passages.batches(width), codings, strict=True):
            placed = topics.place_coded(batch, coding)
            by_text.append(placed.shares(batch))
            mentions.append(placed.confidences)
    shares = np.vstack(by_text)
    probabilities = np.vstack([coding.probabilities for coding in codings])
    balance = passages.averaging() @ (probabilities[:, PRAISE] - probabilities[:, COMPLAINT])
    direction = 0 if outcome is None else _direction(balance, outcome)
    return Trained(
        replace(model, topics=replace(topics, prior=shares.mean(axis=0), direction=direction)),
        shares,
        sparse.vstack(mentions, "csr"),
        np.hstack([coding.non_answer for coding in codings]),
        np.append(np.ones(len(given)), agreement),
        _novelty_if_unseen(training, found, clusters),
        coder.correction is not None,
    )


def train_number(training: Training, y: Array) -> Trained:
    """NaN in `y` marks a text without a number."""
    trained, known = train_topics(training, outcome=y), ~np.isnan(y)
    with progress.task("Learning the target"):
        fit = partial(fit_tone, y=y, folds=training.turns(known, _FOLDS))
        tone, by_question = _by_question_if_better(fit, training.passages, trained.non_answer)
    tones = training.passages.averaging() @ tone.out_of_fold
    response = NumberResponse.fit(trained.shares[known], tones[known], y[known])
    model = replace(trained.model, tone=tone.scorer, response=response, by_question=by_question)
    return replace(trained, model=model, penalty=tone.penalty)


def train_labels(training: Training, labels: Labels, parents: dict[Any, list[Any]]) -> Trained:
    """Two classes are a lower and a higher outcome, so their sentiments have sides."""
    outcome = None
    if len(labels.classes) == 2 and labels.link.exclusive:
        outcome = np.where(labels.labelled, labels.indicator[:, 1], np.nan)
    trained = train_topics(training, labels, parents, outcome)
    known = np.flatnonzero(labels.labelled)
    folds = training_folds(
        len(known),
        _FOLDS,
        strata=labels.codes[known],
        groups=None if training.groups is None else training.groups[known],
        copies=training.copies[known],
        seed=training.seed,
    )
    borrowed, guessed = _borrowed(training, trained.topics.coder, labels)
    extra = len(known) + np.arange(len(borrowed))
    rows, truth = np.append(known, borrowed), np.vstack([labels.indicator[known], guessed])
    folds = [(np.append(train, extra), validate) for train, validate in folds]
    lineage = _lineage(labels.classes, parents)
    fit, by_question = _by_question_if_better(
        lambda every: fit_label_scorer(every.take(rows), truth, lineage, folds, labels.link),
        training.passages,
        trained.non_answer,
    )
    shares = trained.shares[rows]
    weights = shares * training.passages.sizes[rows, None]
    rates = (truth.T @ weights + _RATE_PRIOR * truth.mean(axis=0)[:, None]) / (
        weights.sum(axis=0) + _RATE_PRIOR
    )
    vote = TopicVote.fit(rates, shares, truth, labels.link)
    response = LabelResponse(fit.scorer, fit.baseline, vote)
    model = replace(trained.model, response=response, by_question=by_question)
    return replace(trained, model=model, penalty=fit.penalty, thresholds=fit.thresholds)


def draft_from_uncoded(
    topics: CodedTopics, passages: EmbeddedPassages, n: int
) -> list[tuple[Definition, Array]]:
    """Up to `n` themes for the passages that have a subject and no theme, with their places."""
    coder, heads, width = topics.coder, topics.heads, passages.vectors.shape[1]
    codings = (Coding.of(part, coder, heads) for part, _ in passages.batches(width))
    is_left = np.hstack([c.has_subject & ~c.mentions.any(axis=1) for c in codings])
    if not len(left := passages.some(places := np.flatnonzero(is_left))):
        return []
    # Among themselves alone, their commonest subject would pass for the whole corpus's.
    sampled = np.union1d(places[sample_passages(left)], sample_passages(passages))
    sample = passages.some(sampled)
    has_subject = heads.kind.probabilities(sample.tones())[:, SUBJECT]
    present = [theme for theme in coder.definitions if theme.name]
    with progress.reporting_to(None):
        found = Concordance(sample, has_subject, frozenset(coder.usage.stop_words))
        drafted = drafting.draft(found.among(is_left[sampled]), present, n)
    coder = coder.redefined([*coder.definitions, *drafted], passages.lexicon)
    mentions = np.vstack(
        [Coding.of(part, coder, heads).mentions for part, _ in left.batches(width)]
    )
    pairs = zip(drafted, mentions.T[len(topics.definitions) :], strict=True)
    suggested = [(theme, places[own]) for theme, own in pairs if own.any()]
    return sorted(suggested, key=lambda pair: -len(pair[1]))[:n]


def _room(training: Training, n_passages: int, n_given: int) -> int:
    """For drafted themes, of which most take two topics."""
    if training.n_topics is None:
        return drafting.default_n_themes(n_passages) // (2 if n_given else 1)
    return max(math.ceil(0.6 * training.n_topics) - n_given, int(training.n_topics > n_given))


def _direction(balance: Array, outcome: Array) -> int:
    """Which way praise goes with the outcome, or 0 if that isn't clear."""
    known = ~np.isnan(outcome)
    products = (balance[known] - balance[known].mean()) * (outcome[known] - outcome[known].mean())
    return int(np.sign(products.sum()) * (abs(products.sum()) > 2.5 * np.linalg.norm(products)))


def _by_question_if_better(
    fit: Callable[[EmbeddedPassages], Fit], passages: EmbeddedPassages, non_answer: Array
) -> tuple[Fit, bool]:
    """Only for a clear gain in validation, which a title and its body seldom give."""
    joined = fit(passages)
    if len(passages.reader.questions) < 2:
        return joined, False
    apart = fit(passages.by_question(non_answer))
    return (apart, True) if apart.loss < _CLEAR_GAIN * joined.loss else (joined, False)


def _label_name(label: Any) -> str:
    name = " ".join(str(label).replace("_", " ").replace("|", "/").split())
    return name[:1].upper() + name[1:] if any(map(str.isalpha, name)) else f"Label {name}"


def _themes_of_labels(themes: Sequence[Definition], labels: Labels) -> Array:
    """(labels,) the place of the theme that has each one's name, or -1."""
    places = {_label_name(theme.name).casefold(): place for place, theme in enumerate(themes)}
    return np.array([places.get(_label_name(name).casefold(), -1) for name in labels.classes])


def _label_themes(
    training: Training, found: Concordance, labels: Labels, parents: dict[Any, list[Any]]
) -> list[Definition]:
    n_labels = len(labels.classes)
    if training.codebook or not _FEW_LABELS < n_labels <= (training.n_topics or _MOST_LABELS):
        return []
    names = [_label_name(label) for label in labels.classes]
    above = [
        _label_name(line[0]) if (line := parents.get(label)) else "" for label in labels.classes
    ]
    named = [
        Definition(name, "", "" if parent in names else parent)
        for name, parent in zip(names, above, strict=True)
    ]
    themes = drafting.label_themes(found, sparse.csr_matrix(labels.indicator, dtype="f4"), named)
    return list({theme.name.casefold(): theme for theme in themes}.values())


def _taught_by_labels(coder: Coder, passages: EmbeddedPassages, labels: Labels) -> Coder:
    """A label is a check on the given theme of its name, as LANTM aligns topics with labels."""
    themes = _themes_of_labels(coder.definitions[: coder.n_given], labels)
    if not (named := themes >= 0).any():
        return coder
    rows = np.flatnonzero(labels.labelled)
    truth, known = np.zeros((2, len(rows), len(coder.definitions)), bool)
    truth[:, themes[named]], known[:, themes[named]] = labels.indicator[rows][:, named], True
    return coder.taught(passages.take(rows), truth, known)


def _borrowed(training: Training, coder: Coder, labels: Labels) -> tuple[Array, Array]:
    """Unlabelled texts that the codebook is surest of, for labels with few, and their indicator."""
    themes, rows = _themes_of_labels(training.codebook, labels), np.flatnonzero(~labels.labelled)
    if (themes < 0).any() or labels.indicator.sum(axis=0).min() >= _ENOUGH_TEXTS or not len(rows):
        return rows[:0], labels.indicator[:0]
    scores = np.vstack(
        [
            np.maximum.reduceat(coder.scores(batch)[:, themes], batch.spans.indptr[:-1])
            for batch, _ in training.passages.take(rows).batches(training.passages.vectors.shape[1])
        ]
    )
    guessed = (scores > THRESHOLD) & labels.link.decide(scores, THRESHOLD)
    rank = np.argsort(np.argsort(-scores * guessed, axis=0), axis=0)
    kept = (guessed & (rank < _MOST_BORROWED)).any(axis=1)
    return rows[kept], guessed[kept]


def _lineage(classes: Array, parents: dict[Any, list[Any]]) -> Counts:
    """Sparse (nodes, labels): how much of each node's weights a label takes."""
    levels = Hierarchy(classes, parents).levels if parents else []
    above = [_ANCESTOR_SCALE * membership(level.of_label, len(level.names)) for level in levels]
    return sparse.vstack([sparse.identity(len(classes)), *above], format="csr", dtype=np.float32)


def _clusters(found: Concordance, labels: Labels | None, seed: int) -> Array:
    """(passages,) by spherical k-means, which many labels start."""
    meanings = found.meanings
    n_clusters = max(int(np.sqrt(len(meanings))) // 2, 1)
    clusters = np.random.default_rng(seed).integers(n_clusters, size=len(meanings))
    if labels is not None and len(labels.classes) > n_clusters:
        known = labels.labelled[found.rows]
        return np.where(known, labels.indicator.argmax(axis=1)[found.rows], -1)
    for _ in range(10):
        clusters = (meanings @ _centres(found, clusters).T).argmax(axis=1)
    return clusters


def _centres(found: Concordance, clusters: Array) -> Array:
    """Of the clusters of several texts: a model file holds no text's own vector."""
    members = (np.flatnonzero(clusters == cluster) for cluster in range(clusters.max() + 1))
    centres = [found.context(found.firsts(own)) for own in members if found.is_crowd(own)]
    return np.array(centres or [np.zeros(found.lexicon.width)], np.float32)


def _novelty_if_unseen(training: Training, found: Concordance, clusters: Array) -> Array:
    """Of some training texts, with the centres and the words learnt without them."""
    passages, scores = training.passages, [np.empty(0)]
    every = passages.sizes > 0
    for train, validate in scored_folds(
        training.turns(every, _NOVELTY_FOLDS), every, _ENOUGH_UNSEEN
    ):
        centres = _centres(found, np.where(np.isin(found.rows, train), clusters, -1))
        unseen = passages.take(validate[:: len(validate) // _MOST_UNSEEN + 1])
        closeness = (found.usage.meanings(unseen.subjects()) @ centres.T).max(axis=1)
        known_words = Tfidf.fit(passages.ngrams.take(passages.spans.positions(train)))
        scores.append(novelty_scores(unseen, closeness, known_words))
    return np.concatenate(scores)
