"""A vectorizer and an estimator together: raw texts in, predictions out."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, warn
from supertopics.core.internal import internal
from supertopics.core.predictions import Predictions
from supertopics.models.base import TopicModel
from supertopics.models.explanation import Explanation, explain
from supertopics.models.fit_record import FitRecord
from supertopics.models.predictions import documents_table, predict_rows, predicted_values
from supertopics.tables import ReadOptions, read_corpus
from supertopics.text import Vectorizer
from supertopics.text.inputs import as_texts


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
        self._record = FitRecord()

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
        return self.table_of(*self._score(texts))

    def explain(self, text: str, label: Any = None) -> Explanation:
        """The topics and words behind the prediction for `text`, or behind one `label`."""
        if not isinstance(text, str):
            raise InputError(f"explain takes one text; got a {type(text).__name__}.")
        vocabulary = self.vectorizer.get_feature_names_out()
        corpus = self.read(Corpus([text]))
        return explain(self.estimator, corpus, vocabulary, self.topic_names, label)

    @internal
    def record(self) -> FitRecord:
        return self._record

    @internal
    def with_record(self, record: FitRecord) -> Self:
        model = copy(self)
        vars(model).update(_record=record, topic_names=list(self.topic_names))
        return model

    @internal
    def read(self, corpus: Corpus, coverage: Coverage | None = None) -> Corpus:
        """The rows, ready for the estimator.

        It warns of unknown words, unless the caller keeps the `coverage` of many batches.
        """
        counts, unknown = self.vectorizer.count_with_coverage(corpus.texts)
        tally = coverage or Coverage()
        tally.add(counts, unknown)
        if coverage is None:
            tally.warn_if_poor()
        return self.estimator.prepare(replace(corpus, counts=counts), self.vectorizer)

    @internal
    def table_of(self, corpus: Corpus, predictions: Predictions) -> pd.DataFrame:
        """The columns of documents.csv, less `split` and `target`."""
        return documents_table(self.estimator, corpus, predictions)

    def _corpus_of(self, texts: Any) -> Corpus:
        """A DataFrame of several columns is read as `fit` read its table."""
        if isinstance(texts, str | os.PathLike):
            raise InputError(
                "Give a list of texts or a DataFrame, not a single string. For one text, pass "
                "[text]. For a file, read it with pandas, or run `supertopics predict`."
            )
        if not (isinstance(texts, pd.DataFrame) and self.text_columns and texts.shape[1] > 1):
            return Corpus(as_texts(texts))
        if texts.empty:
            return Corpus([])
        options = ReadOptions(text_files=self._record.reading.get("text_files"))
        return read_corpus(
            texts, text=self.text_columns, id=self.id_column, id_optional=True, options=options
        )

    def _score(self, texts: Any) -> tuple[Corpus, Predictions]:
        given = self._corpus_of(texts)
        # Estimators need a row, so a blank one shows the shapes of the answer to none.
        corpus = self.read(given if len(given) else Corpus([""]))
        predictions, rows = predict_rows(self.estimator, corpus), np.arange(len(given))
        return (corpus, predictions) if len(given) else (corpus.take(rows), predictions.take(rows))

    def _predictions(self, texts: Any, *, needs: str) -> Predictions:
        if not hasattr(self.estimator, needs):
            raise InputError(
                f"{type(self.estimator).__name__} has no {needs}. For its topic shares, use "
                "transform or predict_table."
            )
        return self._score(texts)[1]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_reading" in state:  # A pickle made with 8e20d14.
            state["_record"] = FitRecord(state.pop("_reading"))
        vars(self).update(state)

    def __repr__(self) -> str:
        n_topics, n_words = self.estimator.topic_word_.shape
        return f"<TextModel: {type(self.estimator).__name__}, {n_topics} topics, {n_words} words>"
