"""A kept fit: all that it takes to evaluate and draw a model again without training."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.splits import Split
from supertopics.core.summary import TopicSummary
from supertopics.core.themes import Themes, Topic
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.jobs.remote.scoring import WholeCorpus
from supertopics.jobs.second_fit import SecondFit
from supertopics.jobs.settings import Settings
from supertopics.models.base import LOCAL_PARAMETERS, TopicModel
from supertopics.models.bounds import Bounds
from supertopics.models.fit_record import FitRecord
from supertopics.models.predictions import in_the_targets_terms
from supertopics.models.reference import Reference
from supertopics.models.text_model import TextModel
from supertopics.text import Vectorizer
from supertopics.text.naming import describe_topics

# They say what cells mean. How a file was saved is detected afresh.
_REMEMBERED = ("text_files", "label_separator", "missing", "fill_blanks")


@dataclass(frozen=True)
class Fit:
    """
    Attributes
    ----------
    examples : a short, typical passage for each topic
    scored : the rows that are evaluated: all, or a sample of a corpus on a cluster
    predictions : for those rows, over the model's own labels
    about : the part of metrics.json that is not a measurement
    quotes : whether the outputs may quote the texts
    whole : the rest of the corpus, where `scored` is a sample
    """

    model: TextModel
    summary: TopicSummary
    examples: list[str]
    scored: ScoredCorpus
    predictions: Predictions
    about: dict[str, Any]
    quotes: bool
    whole: WholeCorpus | None = None


def text_model(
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
    )
    columns: dict[str, Any] = {"text_columns": corpus.text_columns, "id_column": corpus.id_column}
    return TextModel(vectorizer, estimator, **columns).with_record(record)


def keep_fit(
    second: SecondFit,
    corpus: Corpus,
    split: Split,
    about: dict[str, Any],
    settings: Settings,
    whole: WholeCorpus | None,
) -> Fit:
    """Score the rows, describe and name the topics, and calibrate novelty."""
    model, estimator = second.model, second.model.estimator
    said, alone = model.infer(corpus), model.infer_from_topics(corpus.take(split.held_out))
    scored = ScoredCorpus(
        corpus,
        split,
        in_the_targets_terms(corpus, estimator, said),
        alone and in_the_targets_terms(corpus, estimator, alone),
        estimator.assign_passages(corpus),
        seed=settings.seed,
        # A model fitted on a cluster's rows has more training rows than this sample of them.
        out_of_fold_mentions=None if whole else getattr(estimator, "out_of_fold_mentions_", None),
    )
    shares = said.shares.mean(axis=0, where=(corpus.n_words > 0)[:, None])
    summary = _summarise(estimator, model.vectorizer, shares, second.stability())
    summary, themes, examples = _name_topics(model, summary, scored, settings.quotes)
    record = replace(
        model.record(),
        themes=themes,
        reference=Reference.of(estimator, corpus, split, said),
        novelty=second.novelty(),
    )
    estimator.set_params(**dict.fromkeys(set(LOCAL_PARAMETERS) & set(estimator.get_params(False))))
    return Fit(
        model.with_record(record), summary, examples, scored, said, about, settings.quotes, whole
    )


def _name_topics(
    model: TextModel, summary: TopicSummary, scored: ScoredCorpus, quotes: bool
) -> tuple[TopicSummary, Themes, list[str]]:
    """The summary with its word lists, the themes, and the examples."""
    texts, blanks = scored.corpus.texts, [""] * len(summary.topic_word)
    codes = list(getattr(model.estimator, "topic_codes_", blanks))
    found = describe_topics(
        summary,
        model.vectorizer,
        texts or [""] * len(scored.corpus),
        np.flatnonzero(scored.split.trains),
        (scored.passages or AssignedPassages.none()).take,
        quotes=quotes and texts is not None,
        subjects=getattr(model.estimator, "topic_subjects_", None),
        codes=codes,
    )
    sides = getattr(model.estimator, "topic_sides_", blanks)
    topics = (
        Topic.fitted(name, theme, str(side), coded=bool(code))
        for name, theme, side, code in zip(found.names, found.themes, sides, codes, strict=True)
    )
    return replace(summary, word_lists=found.word_lists), Themes(tuple(topics)), found.examples


def _remembered_reading(corpus: Corpus, settings: Settings) -> dict[str, Any]:
    reading = {name: getattr(settings.reading, name) for name in _REMEMBERED}
    reading["header"] = None if corpus.has_header else 0
    reading["scale"] = None if corpus.target is None else corpus.target.scale
    return {name: value for name, value in reading.items() if value is not None}


def _summarise(
    estimator: TopicModel, vectorizer: Vectorizer, shares: Array, stability: Array | None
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
