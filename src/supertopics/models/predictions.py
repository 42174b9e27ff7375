"""What any estimator says about some rows, as plain arrays and as the documents table."""

from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.labels import LabelForm, decode_labels
from supertopics.core.predictions import Predictions
from supertopics.models.base import TopicClassifier, TopicModel

# Checking counts copies them, so a large corpus is scored a part at a time.
_ROWS_AT_ONCE = 50_000


def predict_rows(estimator: TopicModel, corpus: Corpus) -> Predictions:
    if len(corpus) <= _ROWS_AT_ONCE:
        return estimator.infer(corpus)
    batches = np.split(np.arange(len(corpus)), range(_ROWS_AT_ONCE, len(corpus), _ROWS_AT_ONCE))
    return Predictions.concatenate([estimator.infer(corpus.take(rows)) for rows in batches])


def in_the_targets_terms(corpus: Corpus, estimator: TopicModel, said: Predictions) -> Predictions:
    """With a column for each of the corpus's labels, of which training may have had only some."""
    if corpus.target is None or not isinstance(estimator, TopicClassifier):
        return said
    return corpus.target.aligned(said, estimator.classes_)


def predict_from_topics(estimator: TopicModel, corpus: Corpus) -> Predictions | None:
    """What the topics alone say, or None where that is what `predict_rows` gives."""
    return estimator.infer_from_topics(corpus) if len(corpus) else None


def predicted_values(estimator: TopicModel, predictions: Predictions) -> Array | None:
    """Numbers, labels or lists of labels."""
    if not isinstance(estimator, TopicClassifier) or predictions.chosen is None:
        return predictions.output
    form: LabelForm = "lists" if estimator.is_multilabel() else "single"
    return decode_labels(predictions.chosen, estimator.classes_, form)


def documents_table(estimator: TopicModel, corpus: Corpus, said: Predictions) -> pd.DataFrame:
    """The columns of documents.csv, less `split` and `target`."""
    columns: dict[str, Any] = {"row": corpus.positions + 1}
    if corpus.ids is not None:
        columns["id"] = corpus.ids
    values = predicted_values(estimator, said)
    columns["prediction"] = np.full(len(corpus), None) if values is None else values
    if isinstance(estimator, TopicClassifier):
        chances, chosen = said.output, said.chosen
        assert chances is not None and chosen is not None
        # With several labels, a row is as sure as its least sure yes or no.
        sureness = np.where(chosen, chances, 1 - chances if estimator.is_multilabel() else 1.0)
        columns["confidence"] = sureness.min(axis=1, initial=1.0)
        for label, column in zip(estimator.classes_.tolist(), chances.T, strict=True):
            columns[f"probability_{label}"] = column
    columns["n_words"] = corpus.n_words.round().astype(int)
    columns["top_topic"] = said.shares.argmax(axis=1)
    topics = pd.DataFrame(said.shares, columns=estimator.get_feature_names_out(), copy=False)
    return pd.concat([pd.DataFrame(columns), topics], axis=1)
