"""A vectorizer and an estimator together: raw texts in, predictions out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError, warn
from supertopics.evaluation.study import Predictions
from supertopics.models.base import TopicModel
from supertopics.models.explanation import Explanation, explain
from supertopics.models.predictions import documents_table, predict_rows, predicted_values
from supertopics.tables import ReadOptions, read_corpus
from supertopics.text import Vectorizer


@dataclass
class Coverage:
    """A running count of how much of some new texts the vocabulary knows."""

    known_words: int = 0
    unknown_words: int = 0
    texts: int = 0
    texts_without_known_words: int = 0

    def add(self, counts: Counts, unknown: Array) -> None:
        known = np.asarray(counts.sum(axis=1)).ravel()
        self.known_words += int(known.sum())
        self.unknown_words += int(unknown.sum())
        self.texts += int((known + unknown > 0).sum())
        self.texts_without_known_words += int(((known == 0) & (unknown > 0)).sum())

    def warn_if_poor(self) -> None:
        if self.unknown_words > self.known_words or self.texts_without_known_words > self.texts / 4:
            share = self.unknown_words / (self.known_words + self.unknown_words)
            blank = self.texts_without_known_words
            none = f", and {blank:,} of {self.texts:,} have no known word" if blank else ""
            warn(
                f"{share:.0%} of the words in these texts are unknown to the model{none}. They may "
                "be in another language or on another subject, so don't trust the predictions."
            )


class TextModel:
    """A fitted `Vectorizer`, and an estimator fitted on its counts.

    Attributes
    ----------
    vectorizer, estimator : as given
    topic_names : (topics,) by default each topic's first three words
    text_columns, id_column : where `supertopics predict` looks in a table
    """

    def __init__(
        self,
        vectorizer: Vectorizer,
        estimator: TopicModel,
        *,
        topic_names: Sequence[str] | None = None,
        text_columns: Sequence[str] = (),
        id_column: str | None = None,
    ) -> None:
        check_is_fitted(estimator, "topic_word_")
        vocabulary, topic_word = vectorizer.get_feature_names_out(), estimator.topic_word_
        if len(vocabulary) != topic_word.shape[1]:
            raise InputError(
                f"The vectorizer has {len(vocabulary)} words, but the estimator was fitted on "
                f"{topic_word.shape[1]}."
            )
        if topic_names is None:
            topic_names = [", ".join(vocabulary[np.argsort(-row)[:3]]) for row in topic_word]
        if len(topic_names) != len(topic_word):
            raise InputError(f"There are {len(topic_word)} topics, but {len(topic_names)} names.")
        self.vectorizer, self.estimator = vectorizer, estimator
        self.topic_names = list(topic_names)
        self.text_columns, self.id_column = list(text_columns), id_column
        # The reading options without which those columns would mean something else.
        self._reading: dict[str, Any] = {}

    def predict(self, texts: Any) -> Array:
        """One number, label or list of labels for each text, or for each row of a DataFrame."""
        values = predicted_values(self.estimator, self._predictions(texts, needs="predict"))
        assert values is not None
        return values

    def predict_proba(self, texts: Any) -> Array:
        """(texts, labels), in the order of `estimator.classes_`."""
        return np.asarray(self._predictions(texts, needs="predict_proba").output)

    def transform(self, texts: Any) -> Array:
        """Topic shares, (texts, topics)."""
        return self._predictions(texts, needs="transform").shares

    def predict_table(self, texts: Any) -> pd.DataFrame:
        """The columns of documents.csv, less `split` and `target`."""
        texts, ids = self._texts_and_ids(texts)
        return self._table(self._count(texts), ids)

    def explain(self, text: str, label: Any = None) -> Explanation:
        """The topics and words behind the prediction for `text`, or behind one `label`."""
        if not isinstance(text, str):
            raise InputError(f"explain takes one text; got a {type(text).__name__}.")
        vocabulary = self.vectorizer.get_feature_names_out()
        return explain(self.estimator, self._count([text]), vocabulary, self.topic_names, label)

    def _table(self, counts: Counts, ids: Sequence[str] | None = None) -> pd.DataFrame:
        return documents_table(self.estimator, counts, predict_rows(self.estimator, counts), ids)

    def _count(self, texts: Any, coverage: Coverage | None = None) -> Counts:
        """Warns of unknown words, unless the caller keeps the `coverage` of many batches."""
        counts, unknown = self.vectorizer.count_with_coverage(texts)
        tally = coverage or Coverage()
        tally.add(counts, unknown)
        if coverage is None:
            tally.warn_if_poor()
        return counts

    def _texts_and_ids(self, texts: Any) -> tuple[Any, Sequence[str] | None]:
        """A DataFrame of several columns is read as `fit` read its table."""
        if isinstance(texts, str | os.PathLike):
            raise InputError(
                "Give a list of texts or a DataFrame, not a single string. For one text, pass "
                "[text]. For a file, read it with pandas, or run `supertopics predict`."
            )
        if not (isinstance(texts, pd.DataFrame) and self.text_columns and texts.shape[1] > 1):
            return texts, None
        if texts.empty:
            return [], None
        options = ReadOptions(text_files=self._reading.get("text_files"))
        corpus = read_corpus(
            texts, text=self.text_columns, id=self.id_column, id_optional=True, options=options
        )
        return corpus.texts, corpus.ids

    def _predictions(self, texts: Any, *, needs: str) -> Predictions:
        if not hasattr(self.estimator, needs):
            raise InputError(
                f"{type(self.estimator).__name__} has no {needs}. For its topic shares, use "
                "transform or predict_table."
            )
        return predict_rows(self.estimator, self._count(self._texts_and_ids(texts)[0]))

    def __repr__(self) -> str:
        n_topics, n_words = self.estimator.topic_word_.shape
        return f"<TextModel: {type(self.estimator).__name__}, {n_topics} topics, {n_words} words>"
