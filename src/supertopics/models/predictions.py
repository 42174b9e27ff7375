"""What any estimator says about some rows, as plain arrays and as the documents table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import decode_labels
from supertopics.evaluation.study import Predictions
from supertopics.models.base import Inference, TopicClassifier, TopicModel

# Checking counts copies them, so a large corpus is scored a part at a time.
_ROWS_AT_ONCE = 50_000


def predict_rows(estimator: TopicModel, counts: Counts) -> Predictions:
    parts = [
        _decided(
            estimator, estimator._infer(estimator._check_counts(counts[row : row + _ROWS_AT_ONCE]))
        )
        for row in range(0, counts.shape[0], _ROWS_AT_ONCE)
    ]
    if not parts:
        blank = predict_rows(estimator, type(counts)((1, counts.shape[1])))
        return Predictions(*(None if part is None else part[:0] for part in vars(blank).values()))  # type: ignore[arg-type]
    columns: list[Any] = list(zip(*(vars(part).values() for part in parts), strict=True))
    return Predictions(*(None if rows[0] is None else np.concatenate(rows) for rows in columns))  # type: ignore[arg-type]


def predict_from_topics(estimator: TopicModel, counts: Counts) -> Predictions | None:
    """What the topics alone say, or None where that is what `predict_rows` gives."""
    if counts.shape[0] == 0:
        return None
    inference = estimator._infer_from_topics(estimator._check_counts(counts))
    return None if inference is None else _decided(estimator, inference)


def in_terms_of(classes: Array, estimator: TopicModel, predictions: Predictions) -> Predictions:
    """With a column for each of `classes`, of which the estimator may have seen only some."""
    if not isinstance(estimator, TopicClassifier) or len(classes) == len(estimator.classes_):
        return predictions
    assert predictions.output is not None and predictions.chosen is not None
    spread = np.eye(len(classes), dtype=bool)[pd.Index(classes).get_indexer(estimator.classes_)]
    return Predictions(predictions.shares, predictions.output @ spread, predictions.chosen @ spread)


def predicted_values(estimator: TopicModel, predictions: Predictions) -> Array | None:
    """Numbers, labels or lists of labels."""
    if not isinstance(estimator, TopicClassifier) or predictions.chosen is None:
        return predictions.output
    single = estimator._label_form == "single"
    return decode_labels(predictions.chosen, estimator.classes_, "single" if single else "lists")


def documents_table(
    estimator: TopicModel,
    counts: Counts,
    predictions: Predictions,
    ids: Sequence[str] | None = None,
) -> pd.DataFrame:
    """The columns of documents.csv, less `split` and `target`."""
    columns: dict[str, Any] = {"row": np.arange(1, counts.shape[0] + 1)}
    if ids is not None:
        columns["id"] = ids
    values = predicted_values(estimator, predictions)
    columns["prediction"] = np.full(counts.shape[0], None) if values is None else values
    if isinstance(estimator, TopicClassifier):
        chances, chosen = predictions.output, predictions.chosen
        assert chances is not None and chosen is not None
        # With several labels, a row is as sure as its least sure yes or no.
        single = estimator._label_form == "single"
        sureness = np.where(chosen, chances, 1.0 if single else 1 - chances)
        columns["confidence"] = sureness.min(axis=1, initial=1.0)
        for label, column in zip(estimator.classes_.tolist(), chances.T, strict=True):
            columns[f"probability_{label}"] = column
    columns["n_words"] = np.asarray(counts.sum(axis=1)).ravel().round().astype(int)
    columns["top_topic"] = predictions.shares.argmax(axis=1)
    topics = pd.DataFrame(predictions.shares, columns=estimator.get_feature_names_out(), copy=False)
    return pd.concat([pd.DataFrame(columns), topics], axis=1)


def _decided(estimator: TopicModel, inference: Inference) -> Predictions:
    chosen = inference.chosen
    if chosen is None and isinstance(estimator, TopicClassifier) and inference.output is not None:
        chosen = estimator.decide(inference.output)
    return Predictions(inference.shares, inference.output, chosen)
