"""The main job: read, split, count, fit, score, evaluate."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.codebook import Definition
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, collecting_warnings
from supertopics.core.notes import Note
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.splits import Split
from supertopics.core.summary import TopicSummary
from supertopics.core.themes import Themes, Topic
from supertopics.evaluation.assessment import Evidence, LinearEvidence, assess
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.themes.evidence import ThemeData
from supertopics.evaluation.themes.segments import uncompared
from supertopics.jobs import record
from supertopics.jobs.batches import Unsampled
from supertopics.jobs.choice import choose_estimator, intended_model
from supertopics.jobs.coding import Coding, digests_of
from supertopics.jobs.compare import settle_n_topics
from supertopics.jobs.fitting import (
    SecondFit,
    count_words,
    fit_rows,
    hold_out,
    warn_of_a_dominant_text,
)
from supertopics.jobs.project import AtHand, Findings, FitTables, Project
from supertopics.jobs.reading import read_data, screen_texts, warn_of_leakage, with_better
from supertopics.jobs.refitting import keep_topics
from supertopics.jobs.remote.rows import fetch_sample, find_folder, take_survey
from supertopics.jobs.remote.scoring import WholeCorpus, score_whole_corpus
from supertopics.jobs.results import Analysis
from supertopics.jobs.sampling import Sampling, draw_sample
from supertopics.jobs.settings import Settings, taking_options
from supertopics.jobs.tables import (
    Documents,
    drivers_table,
    fitted_topics,
    suspects_table,
    with_split_and_target,
)
from supertopics.jobs.text_model import TextModel
from supertopics.models.base import LOCAL_PARAMETERS, Offers, Teachable, TopicModel, question_notes
from supertopics.models.fit_record import FitRecord, Reference
from supertopics.models.predictions import Bounds, in_the_targets_terms
from supertopics.models.running.cluster import open_cluster
from supertopics.report import build_report
from supertopics.tables.columns.scale_words import is_no_answer
from supertopics.text import Vectorizer
from supertopics.text.naming import describe_topics
from supertopics.text.tokens.ngrams import UncountedNgrams, is_bulky

# They say what cells mean. How a file was saved is detected afresh.
_REMEMBERED = ("text_files", "label_separator", "missing", "fill_blanks")
_CODE = re.compile(r"-?\d{1,5}")


@taking_options("fit")
def analyze(data: Any, **options: Any) -> Analysis:
    """Find the themes that go with a label or a number, and test them on held-out rows.

    A column is a name or else a 1-based position, and `text`, `target` and `control` may be lists
    of them. Where `data` is texts or counts, give one value per text in place of a column, and a
    DataFrame in place of several. `model` may be an estimator.

    Parameters
    ----------
    data : a path, a DataFrame, a list of texts, or counts (with `vocabulary=`). The report
        calls a DataFrame by its `attrs["source"]`, if it has one
    {options}
    """
    settings = Settings.of(**options)
    return Analysis(fit_project(data, settings))


def fit_project(data: Any, settings: Settings, folder: Path | None = None) -> Project:
    """The steps are the same for rows here and on a cluster. Of very many, a sample is evaluated.

    It keeps the themes that the user has worked on in the `folder` that it is to be saved in.
    """
    with (
        config_context(transform_output="default"),
        record.private_notes(quotes=settings.quotes),
        collecting_warnings() as warnings,
        open_corpus(data, settings) as corpus,
    ):
        corpus = screen_texts(corpus, keep_boilerplate=settings.counting.keep_boilerplate)
        corpus = with_better(corpus, settings.better)
        template, codebook, notes = choose_estimator(settings, corpus)
        if isinstance(template, Teachable):
            template.keep_better(corpus.target and corpus.target.better)
        split = hold_out(corpus, settings.holdout, settings.seed)
        shown = draw_sample(corpus, split, settings.seed, encodes=isinstance(template, Teachable))
        is_beyond = len(shown) < len(corpus) and not corpus.stored
        rest = Unsampled(corpus, split, shown) if is_beyond else None
        plan = _Plan(template, codebook, notes, corpus, split, shown, rest)
        project = _project(_fit(plan, settings, folder), rest, warnings, settings, data)
    return project if rest is None else rest.counted_in(project)


@dataclass(frozen=True)
class _Plan:
    """Only the rows that are `shown` are evaluated. Any `rest` is not learnt from either."""

    template: TopicModel
    codebook: list[Definition]
    notes: list[Note]
    corpus: Corpus
    split: Split
    shown: Array
    rest: Unsampled | None


@dataclass(frozen=True)
class _Fit:
    """`said` is over the model's own labels, and `whole` is a corpus that stays on a cluster."""

    model: TextModel
    scored: ScoredCorpus
    said: Predictions
    account: record.Record
    summary: TopicSummary
    examples: list[str]
    evidence: Evidence
    whole: WholeCorpus | None


def _fit(plan: _Plan, settings: Settings, folder: Path | None) -> _Fit:
    """Count the words, fit, score, name and evaluate."""
    template, corpus, split, shown = plan.template, plan.corpus, plan.split, plan.shown
    read, sample_split = record.count_rows(corpus, split), split.take(shown)
    if plan.rest is not None:
        corpus, split = corpus.take(shown), sample_split
    vectorizer, corpus = count_words(corpus, split.trains, settings.counting, shown)
    notes = [*record.opening_notes(corpus, read, vectorizer), *plan.notes]
    progress.say(*notes, *uncompared(plan.corpus))

    linear = None
    if not isinstance(template, Teachable) and is_bulky(corpus.ngrams):
        linear = LinearEvidence.of(corpus, split, settings.seed)
        corpus = replace(corpus, ngrams=UncountedNgrams(corpus.given_texts, vectorizer.rules()))
    sample = template.prepare(fetch_sample(corpus, shown, vectorizer), vectorizer)
    warn_of_leakage(sample, sample_split.trains, vectorizer.rules())
    notes += settle_n_topics(template, sample, sample_split.trains, settings)
    if folder is not None:
        notes += keep_topics(template, plan.corpus, folder)
    estimator = fit_rows(template, corpus if corpus.stored else sample, vectorizer, split.trains)
    if corpus.stored:  # Only the sample has passages.
        estimator.fit_questions(sample.take(sample_split.trains))
    progress.say(*(leanings := question_notes(estimator.offers())))
    model = _text_model(estimator, vectorizer, corpus, split, settings)
    whole = score_whole_corpus(model, corpus, split, shown, settings.fitting.scheduler)
    scored, said = _score(model, sample, sample_split, settings.seed)
    non_answers = sample.positions[~said.answers(sample.has_text)]
    warn_of_a_dominant_text(corpus, split.held_out, non_answers)
    account = record.describe(corpus, read, notes + leanings, settings, vectorizer, estimator)

    second = SecondFit(model, corpus, split.trains, settings)
    summary = _summarise(model, scored, second.stability())
    summary, themes, examples = _name_topics(model, summary, scored, plan.codebook)
    reference = Reference.of(estimator, sample, sample_split, said)
    model = model.with_record(
        replace(model.record(), themes=themes, reference=reference, novelty=second.novelty())
    )
    estimator.set_params(**dict.fromkeys(set(LOCAL_PARAMETERS) & set(estimator.get_params(False))))
    with progress.task("Evaluating"):
        evidence = assess(scored, summary, themes, linear, whole=plan.corpus if plan.rest else None)
    evidence = replace(evidence, notes=record.kept_notes(evidence.notes))
    if plan.rest is not None:  # The sample's vectors make room for the others' passages.
        scored = replace(scored, corpus=replace(sample, passages=None, ngrams=None))
    return _Fit(model, scored, said, account, summary, examples, evidence, whole)


def _project(
    fit: _Fit, rest: Unsampled | None, warnings: Sequence[Note], settings: Settings, data: Any
) -> Project:
    """With every row's coding, and the findings."""
    model, scored, evidence, whole = fit.model, fit.scored, fit.evidence, fit.whole
    coded, theme_data, sampling = scored, evidence.theme_data, whole.sampling if whole else None
    if rest is None:
        documents = whole.documents(model) if whole else _documents(model, scored, fit.said)
    else:
        coded, documents, sampling, model = rest.coded(model, scored, fit.said, settings)
        theme_data = ThemeData.of(coded, fit.summary.stability)
    themes, sample = model.themes(), scored.corpus
    topics = fitted_topics(fit.summary, evidence, themes, fit.examples, sample.parents)
    account = fit.account.with_coding(coded).with_cautions(warnings)
    findings = _findings(model, scored, evidence, account, topics, sampling)
    tracked = replace(model.record(), wave=evidence.themed.wave, better=evidence.findings.better)
    source = Path(data).expanduser().absolute() if isinstance(data, str | os.PathLike) else None
    suspects = suspects_table(evidence.suspects, sample, quotes=settings.quotes)
    is_read = isinstance(model.estimator, Teachable) and rest is None
    return Project(
        themes,
        (),
        model.with_record(tracked),
        _coding(coded, theme_data, fit.examples, settings.quotes),
        replace(documents, routed=None if whole else theme_data.rows.routed()),
        findings,
        FitTables(fit.summary, topics, evidence.effects, suspects, source, settings.reading),
        at_hand=AtHand(
            None if settings.quotes else coded.corpus, sample if is_read else None, data
        ),
    )


@contextmanager
def open_corpus(data: Any, settings: Settings) -> Iterator[Corpus]:
    """Given a scheduler, a folder of Parquet files stays on the workers. All else is read here."""
    fitting = settings.fitting
    may_stay = fitting.scheduler is not None and intended_model(settings).reads_on_workers
    if not may_stay or (folder := find_folder(data, settings)) is None:
        yield read_data(data, settings)
        return
    with open_cluster(fitting.scheduler, fitting.jobs) as executor:
        yield take_survey(folder, settings, executor)


def _text_model(
    estimator: TopicModel, vectorizer: Vectorizer, corpus: Corpus, split: Split, settings: Settings
) -> TextModel:
    """The fitted pair, ready for raw texts like the corpus's."""
    taught = split.trains & corpus.labelled
    ends = None if corpus.target is None else corpus.target.take(taught).bounds()
    record = FitRecord(
        _remembered_reading(corpus, settings),
        bounds=None if ends is None else Bounds(*ends),
        parents=corpus.parents,
        source=corpus.source,
        target_columns=corpus.target_columns,
        task=None if corpus.target is None else corpus.target.task,
        quotes=settings.quotes,
        weight_column=corpus.weight_column,
    )
    columns: dict[str, Any] = {"text_columns": corpus.text_columns, "id_column": corpus.id_column}
    return TextModel(vectorizer, estimator, **columns).with_record(record)


def _remembered_reading(corpus: Corpus, settings: Settings) -> dict[str, Any]:
    reading = {name: getattr(settings.reading, name) for name in _REMEMBERED}
    reading["header"] = None if corpus.has_header else 0
    scale = (corpus.target and corpus.target.scale) or {}
    # An answer that is off the scale may be someone's text, in a row whose cells shifted.
    scale = {a: n for a, n in scale.items() if n is not None or _may_be_kept(a, settings)}
    reading["scale"] = scale if len(scale) > 1 else None
    return {name: value for name, value in reading.items() if value is not None}


def _may_be_kept(answer: str, settings: Settings) -> bool:
    """A code such as 99 and, with quotes, a stock answer. A later wave knows those by itself."""
    return bool(_CODE.fullmatch(answer)) or (settings.quotes and is_no_answer(answer))


def _score(
    model: TextModel, corpus: Corpus, split: Split, seed: int
) -> tuple[ScoredCorpus, Predictions]:
    """The second is over the model's own labels, of which the corpus may have more."""
    estimator = model.estimator
    said, alone, passages = model.assess(corpus, split.held_out)
    scored = ScoredCorpus(
        corpus,
        split,
        in_the_targets_terms(corpus, estimator, said),
        alone and in_the_targets_terms(corpus, estimator, alone),
        passages,
        seed=seed,
        blind_to_target=estimator.offers().blind_to_target,
    )
    if not said.answers(corpus.has_text).any():
        raise InputError(
            f"There is no usable text: every row of {corpus.source} is blank or a non-answer, "
            'such as "no comment".'
        )
    return scored, said


def _summarise(model: TextModel, scored: ScoredCorpus, stability: Array | None) -> TopicSummary:
    offers = model.estimator.offers()
    return TopicSummary(
        vocabulary=list(model.vectorizer.vocabulary_),
        topic_word=model.estimator.topic_word_,
        shares=scored.mean_shares(),
        labels=[] if offers.classes is None else [str(label) for label in offers.classes.tolist()],
        label_topic=offers.label_topic,
        label_shares=offers.label_shares,
        coefficients=offers.coef,
        stability=stability,
        topic_vectors=offers.topic_vectors,
        label_vectors=offers.label_vectors,
    )


def _name_topics(
    model: TextModel, summary: TopicSummary, scored: ScoredCorpus, codebook: list[Definition]
) -> tuple[TopicSummary, Themes, list[str]]:
    """The summary with its word lists, the themes, and the examples."""
    texts, offers = scored.corpus.texts, model.estimator.offers()
    codes = list(offers.topic_codes)
    if offers.definitions is not None:
        subjects = range(len(codes)) if offers.topic_subjects is None else offers.topic_subjects
        codes = [offers.definitions[subject].name for subject in subjects]
    found = describe_topics(
        summary,
        model.vectorizer,
        texts or [""] * len(scored.corpus),
        np.flatnonzero(scored.split.trains),
        (scored.passages or AssignedPassages.none()).take,
        quotes=model.record().quotes and texts is not None,
        codes=codes,
    )
    themes = _themes(offers, found.names, found.themes, codebook)
    return replace(summary, word_lists=found.word_lists), themes, found.examples


def _themes(
    offers: Offers, names: list[str], subjects: list[str], codebook: list[Definition]
) -> Themes:
    """A model's own definitions overrule `names` and `subjects`, and the user's overrule those."""
    given, topics = {entry.name: entry for entry in codebook}, []
    numbers = list(range(len(names)) if offers.topic_subjects is None else offers.topic_subjects)
    sentiments = [""] * len(names) if offers.topic_sentiments is None else offers.topic_sentiments
    for topic, (name, theme, number) in enumerate(zip(names, subjects, numbers, strict=True)):
        side, sentiment = str(offers.topic_sides[topic]), str(sentiments[topic])
        own = Definition(str(offers.topic_codes[topic]))
        if offers.definitions is not None:
            own, is_split = offers.definitions[number], numbers.count(number) > 1
            name = f"{own.name}: {sentiment or side}" if is_split else own.name
            theme = own.name if is_split or own.name in given else ""
        entry = given.get(own.name, own)
        about = {
            "description": entry.description or own.description,
            "parent": entry.parent or own.parent,
        }
        topics.append(
            Topic.fitted(name, theme, side, coded=own.name in given, sentiment=sentiment, **about)
        )
    fitted = {topic.subject for topic in topics}
    return Themes(tuple(topics), tuple(entry for entry in codebook if entry.name not in fitted))


def _findings(
    model: TextModel,
    scored: ScoredCorpus,
    evidence: Evidence,
    account: record.Record,
    topics: pd.DataFrame,
    sampling: Sampling | None,
) -> Findings:
    if sampling is not None:
        progress.say(note := sampling.note())
        sizes = {"learnt_from": sampling.n_sampled} if sampling.is_coded else {}
        account = account.with_about([note], **sizes or {"sampled_from": sampling.n_rows})
        shares = sampling.measures.get("label_shares")
        evidence = replace(evidence, findings=replace(evidence.findings, label_shares=shares))
    page = build_report(
        scored,
        evidence,
        themes=model.themes(),
        quotes=model.record().quotes,
        clean=model.vectorizer.rules().clean,
        about=account.about,
        notes=account.notes,
        cautions=account.cautions,
        topics=topics,
    )
    metrics = account.metrics(model.record().task, evidence)
    metrics = metrics if sampling is None else sampling.with_its_scores(metrics)
    drivers = drivers_table(evidence.drivers, topics["example"].tolist(), scored.mentions)
    return Findings(page, metrics, drivers, evidence.gaps.table, evidence.themed.shares)


def _coding(scored: ScoredCorpus, data: ThemeData, examples: list[str], quotes: bool) -> Coding:
    corpus = scored.corpus
    kept = Corpus(
        corpus.texts if quotes else None,
        ids=corpus.ids,
        index=corpus.index,
        has_text=corpus.has_text,
        positions=corpus.positions,
        column_ends=corpus.column_ends,
        text_columns=corpus.text_columns,
    )
    parts = examples, kept, scored.passages, digests_of(corpus)
    return Coding(data.rows, data.mentions, data.stability, *parts)


def _documents(model: TextModel, scored: ScoredCorpus, said: Predictions) -> Documents:
    table = with_split_and_target(model.table_of(scored.corpus, said), scored.corpus, scored.split)
    return Documents(partial(list, [table]), scored.mentions)
