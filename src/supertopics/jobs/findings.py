"""From a fitted model to the tables, the metrics and the report's data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.splits import Split
from supertopics.evaluation.assessment import assess
from supertopics.evaluation.study import Predictions, Study
from supertopics.jobs.dataset import Dataset
from supertopics.jobs.fitting import summarise
from supertopics.jobs.record import split_column
from supertopics.jobs.results import Analysis
from supertopics.jobs.settings import Settings
from supertopics.models.base import LOCAL_PARAMETERS, TopicModel
from supertopics.models.predictions import (
    documents_table,
    in_terms_of,
    predict_from_topics,
    predict_rows,
)
from supertopics.models.text_model import TextModel
from supertopics.report import build_report_data
from supertopics.tables import Corpus
from supertopics.text import Vectorizer
from supertopics.text.naming import name_topics, topics_table


@dataclass(frozen=True)
class Fit:
    """`counts` has all the dataset's rows, and `stability` one value per topic."""

    dataset: Dataset
    split: Split
    vectorizer: Vectorizer
    counts: Counts
    estimator: TopicModel
    stability: Array | None


def draw_findings(
    fit: Fit,
    about: dict[str, Any],
    settings: Settings,
    row_numbers: Sequence[int] | None = None,
    label_shares: list[dict[str, Any]] | None = None,
) -> Analysis:
    """Where the dataset is a sample, `row_numbers` and `label_shares` are the whole input's."""
    dataset, estimator, corpus = fit.dataset, fit.estimator, fit.dataset.corpus
    predictions = predict_rows(estimator, fit.counts)
    with_words = predictions.shares[fit.counts.getnnz(axis=1) > 0]
    summary = summarise(estimator, fit.vectorizer, with_words, fit.stability)
    del with_words
    study = _study(fit, predictions, settings.seed)
    names = name_topics(summary)
    with progress.task("Evaluating"):
        evidence = assess(study, summary)
        if label_shares is not None:
            evidence.metrics["label_shares"] = label_shares
        report_data = build_report_data(
            study,
            summary,
            evidence,
            names=names,
            texts=corpus.texts if settings.quotes and dataset.ready_counts is None else None,
            ids=corpus.ids,
            annotate=fit.vectorizer.annotate,
            about=about,
            row_numbers=row_numbers,
        )
    documents = documents_table(estimator, fit.counts, predictions, corpus.ids)
    targets = None if corpus.target is None else corpus.target.values
    add_split_and_target(documents, split_column(dataset, fit.split), targets)

    metrics = {"task": dataset.task, "model": about["model"], **evidence.metrics, **about}
    metrics["notes"] = about["notes"] + evidence.metrics["notes"]
    if fit.stability is not None:
        metrics["topic_quality"] = metrics["topic_quality"] | {
            "stability": float(np.mean(fit.stability))
        }
    estimator.set_params(**dict.fromkeys(set(LOCAL_PARAMETERS) & set(estimator.get_params(False))))
    model = TextModel(
        fit.vectorizer,
        estimator,
        topic_names=names,
        text_columns=corpus.text_columns,
        id_column=corpus.id_column,
    )
    model._reading = {"header": 0} if _has_no_header(corpus) else {}
    if settings.reading.text_files is not None:
        model._reading["text_files"] = settings.reading.text_files
    topics = topics_table(summary, names)
    return Analysis(model, topics, documents, evidence.effects, metrics, summary, report_data)


def add_split_and_target(table: pd.DataFrame, splits: Array, targets: Array | None) -> pd.DataFrame:
    """Turn a table of predictions into that of documents.csv, in place."""
    place = table.columns.get_loc("prediction")
    table.insert(place, "target", targets)
    table.insert(place, "split", splits)
    return table


def _has_no_header(corpus: Corpus) -> bool:
    return corpus.description.endswith("no header")


def _study(fit: Fit, predictions: Predictions, seed: int) -> Study:
    dataset, corpus = fit.dataset, fit.dataset.corpus
    from_topics = predict_from_topics(fit.estimator, fit.counts[fit.split.held_out])
    if dataset.labels is not None:
        classes = dataset.labels.classes
        predictions = in_terms_of(classes, fit.estimator, predictions)
        from_topics = from_topics and in_terms_of(classes, fit.estimator, from_topics)
    name = "" if corpus.target is None else corpus.target.name
    return Study(
        task=dataset.task,
        # Without a header, a column's name is its position.
        target_name=f"column {name}" if name.isdecimal() and _has_no_header(corpus) else name,
        counts=fit.counts,
        labels=dataset.labels,
        numbers=dataset.numbers,
        has_text=dataset.has_text,
        trains=fit.split.trains,
        held_out=fit.split.held_out,
        predictions=predictions,
        from_topics=from_topics,
        groups=corpus.groups,
        times=corpus.times,
        controls=corpus.controls,
        seed=seed,
    )
