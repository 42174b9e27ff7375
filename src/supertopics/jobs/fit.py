"""A kept fit: all that it takes to evaluate and draw a model again without training."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.summary import TopicSummary
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.jobs.remote.scoring import WholeCorpus
from supertopics.jobs.settings import Settings
from supertopics.models.base import LOCAL_PARAMETERS, TopicModel
from supertopics.models.fit_record import FitRecord
from supertopics.models.predictions import (
    in_the_targets_terms,
    predict_from_topics,
    predict_rows,
)
from supertopics.models.text_model import TextModel
from supertopics.text import Vectorizer
from supertopics.text.naming import name_topics


@dataclass(frozen=True)
class Fit:
    """
    Attributes
    ----------
    scored : the rows that are evaluated: all, or a sample of a corpus on a cluster
    predictions : for those rows, over the model's own labels
    about : the part of metrics.json that is not a measurement
    quotes : whether the outputs may quote the texts
    whole : the rest of the corpus, where `scored` is a sample
    """

    model: TextModel
    summary: TopicSummary
    scored: ScoredCorpus
    predictions: Predictions
    about: dict[str, Any]
    quotes: bool
    whole: WholeCorpus | None = None


def keep_fit(
    estimator: TopicModel,
    vectorizer: Vectorizer,
    corpus: Corpus,
    split: Split,
    stability: Array,
    about: dict[str, Any],
    settings: Settings,
    whole: WholeCorpus | None,
) -> Fit:
    """Score the rows, describe and name the topics, and make the model ready for raw texts."""
    said = predict_rows(estimator, corpus)
    alone = predict_from_topics(estimator, corpus.take(split.held_out))
    scored = ScoredCorpus(
        corpus,
        split,
        in_the_targets_terms(corpus, estimator, said),
        alone and in_the_targets_terms(corpus, estimator, alone),
        seed=settings.seed,
    )
    shares = said.shares.mean(axis=0, where=(corpus.n_words > 0)[:, None])
    summary = _summarise(estimator, vectorizer, shares, stability)
    estimator.set_params(**dict.fromkeys(set(LOCAL_PARAMETERS) & set(estimator.get_params(False))))
    model = TextModel(
        vectorizer,
        estimator,
        topic_names=name_topics(summary),
        text_columns=corpus.text_columns,
        id_column=corpus.id_column,
    ).with_record(FitRecord(_remembered_reading(corpus, settings)))
    return Fit(model, summary, scored, said, about, settings.quotes, whole)


def _remembered_reading(corpus: Corpus, settings: Settings) -> dict[str, Any]:
    reading = {
        "header": None if corpus.has_header else 0,
        "text_files": settings.reading.text_files,
    }
    return {name: value for name, value in reading.items() if value is not None}


def _summarise(
    estimator: TopicModel, vectorizer: Vectorizer, shares: Array, stability: Array
) -> TopicSummary:
    classes = getattr(estimator, "classes_", np.empty(0))
    return TopicSummary(
        vocabulary=list(vectorizer.vocabulary_),
        topic_word=estimator.topic_word_,
        shares=shares,
        labels=[str(label) for label in classes.tolist()],
        label_topic=getattr(estimator, "label_topic_", None),
        label_shares=getattr(estimator, "label_shares_", None),
        coefficients=getattr(estimator, "coef_", None),
        stability=stability,
        topic_vectors=getattr(estimator, "topic_vectors_", None),
        label_vectors=getattr(estimator, "label_vectors_", None),
    )
