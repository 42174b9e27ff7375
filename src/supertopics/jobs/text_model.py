"""A vectorizer and an estimator together: raw texts in, predictions out; saved and loaded."""

import os
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, ModelFileError, warn
from supertopics.core.internal import internal
from supertopics.core.notes import caution
from supertopics.core.predictions import Predictions, match_questions
from supertopics.core.state import PickledAsState, SavedState, State
from supertopics.core.terminal import listed
from supertopics.core.themes import Themes
from supertopics.core.version import __version__
from supertopics.jobs.reading import end_quoted_mail
from supertopics.jobs.settings import Settings
from supertopics.models.base import Assessed, TopicClassifier, TopicModel
from supertopics.models.columns import documents_table, mentions_table, passages_table
from supertopics.models.explanation import Explanation, explain
from supertopics.models.fit_record import FitRecord, saved_reading
from supertopics.models.predictions import (
    Coverage,
    assign_passages,
    predict_from_topics,
    predict_rows,
    predicted_values,
)
from supertopics.models.registry import entry_of
from supertopics.models.storage import MODEL_FILE
from supertopics.models.storage.archive import read_archive, write_archive
from supertopics.models.storage.objects import export_part, import_estimator, import_vectorizer
from supertopics.tables import (
    ReadOptions,
    as_pandas,
    finish_interrupted_commit,
    read_corpus,
    replacing_file,
)
from supertopics.text import Vectorizer
from supertopics.text.inputs import as_texts

if TYPE_CHECKING:
    from supertopics.jobs.tracking.track import Tracking


class TextModel(PickledAsState):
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
        self._record = FitRecord(themes=Themes.of_names(self.topic_names))

    def predict(self, texts: Any) -> Array:
        """One number, label or list of labels for each text, or for each row of a DataFrame.

        With a codebook and no target, it is the codebook's theme that has the largest share.
        """
        is_supervised = isinstance(self.estimator, TopicClassifier | RegressorMixin)
        if not is_supervised and any(topic.in_codebook for topic in self.themes()):
            return np.asarray(self.predict_table(texts)["prediction"], dtype=object)
        if not is_supervised:
            raise self._lacks("predict")
        values = predicted_values(self.estimator, self._score(texts)[1])
        assert values is not None
        return values

    def predict_proba(self, texts: Any) -> Array:
        """(texts, labels), in the order of `estimator.classes_`."""
        if not isinstance(self.estimator, TopicClassifier):
            raise self._lacks("predict_proba")
        return np.asarray(self._score(texts)[1].output)

    def transform(self, texts: Any) -> Array:
        """Topic shares, (texts, topics)."""
        return self._score(texts)[1].shares

    def predict_table(self, texts: Any) -> pd.DataFrame:
        """The columns of documents.csv, less `split` and `target`."""
        return self.table_of(*self._score(texts))

    def predict_passages(self, texts: Any) -> pd.DataFrame:
        """A row for each sentence or clause: its offsets, theme, sentiment and contribution."""
        return self.passages_of(self.read(self._corpus_of(texts)))

    def explain(self, text: Any, label: Any = None) -> Explanation:
        """The topics and words behind the prediction for `text`, or behind one `label`.

        For several text columns, `text` is a dict of their answers, a table's row, or a list.
        """
        vocabulary, corpus = self.vectorizer.get_feature_names_out(), self.read(self._row_of(text))
        return explain(self.estimator, self.record(), corpus, vocabulary, label)

    def track(self, data: Any, *later: Any, **options: Any) -> "Tracking":
        """Code a new wave with this model's themes, and set it beside the fitted corpus.

        `data` is a path, a data frame or a list of texts. The options are those of the command
        `track`: by default, the text, target and id columns are those of the fit. With `later`
        waves, the result is the last one's, and its `trend` has them all.
        """
        # Imported here, so that scoring starts without the report and its libraries.
        from supertopics.jobs.tracking.track import track_waves

        return track_waves(self, [data, *later], Settings.for_command("track", options))

    @internal
    def record(self) -> FitRecord:
        return replace(self._record, themes=self.themes())

    @internal
    def themes(self) -> Themes:
        if len(self.topic_names) != len(self.estimator.topic_word_):
            n_topics, n_names = len(self.estimator.topic_word_), len(self.topic_names)
            raise InputError(f"There are {n_topics} topics, but {n_names} names.")
        assert self._record.themes is not None
        return self._record.themes.renamed(self.topic_names)

    @internal
    def with_record(self, record: FitRecord) -> Self:
        """A copy, which keeps its themes unless `record` has some."""
        model, themes = copy(self), record.themes or self.themes()
        vars(model).update(_record=replace(record, themes=themes), topic_names=themes.names)
        return model

    @internal
    def read(self, corpus: Corpus, coverage: Coverage | None = None) -> Corpus:
        """The rows, ready for the estimator.

        It warns of unknown words, unless the caller keeps the `coverage` of many batches.
        """
        asked = list(self.estimator.offers().questions)
        if asked and corpus.has_text.any() and min(match_questions(asked, corpus.text_columns)) < 0:
            wording = (
                "This model reads an answer by its question, and can't tell which these texts "
                "answer. Give a text for each of its columns: {columns}."
            )
            warn(caution("no_question", wording, columns=listed(asked)))
        rules = self.vectorizer.rules()
        if rules.version >= 3 and rules.boilerplate is not None:  # Those set quoted mail aside.
            corpus = end_quoted_mail(corpus)
        counts, unknown, ngrams = self.vectorizer.count_with_ngrams(corpus.texts)
        tally = coverage or Coverage()
        if entry_of(self.estimator).counts_words:
            tally.add(counts, unknown, corpus.has_text)
        if coverage is None:
            tally.warn_if_poor()
        corpus = replace(corpus, counts=counts, ngrams=ngrams)
        return self.estimator.prepare(corpus, self.vectorizer) if len(corpus) else corpus

    @internal
    def infer(self, corpus: Corpus) -> Predictions:
        """For rows that were `read`."""
        if not len(corpus):
            # Estimators need a row, so a blank one shows the shapes of the answer to none.
            return self.infer(self.read(Corpus([""]))).take(slice(0))
        return self._in_bounds(predict_rows(self.estimator, corpus))

    @internal
    def infer_and_test(
        self, corpus: Corpus, tested: Array
    ) -> tuple[Predictions, Predictions | None]:
        """Also what the topics alone say of the `tested` rows, if the model uses more than them."""
        said, alone = self.infer(corpus), predict_from_topics(self.estimator, corpus.take(tested))
        return said, alone and self._in_bounds(alone)

    @internal
    def assess(self, corpus: Corpus, tested: Array) -> Assessed:
        """With the passages of all the rows."""
        if (found := self.estimator.assess(corpus, tested)) is None:
            said, alone = self.infer_and_test(corpus, tested)
            return Assessed(said, alone, self.estimator.assign_passages(corpus))
        said, alone, passages = found
        return Assessed(self._in_bounds(said), alone and self._in_bounds(alone), passages)

    @internal
    def table_of(self, corpus: Corpus, predictions: Predictions) -> pd.DataFrame:
        """The columns of documents.csv, less `split` and `target`."""
        return documents_table(self.estimator, self.record(), corpus, predictions)

    @internal
    def passages_of(self, corpus: Corpus) -> pd.DataFrame:
        """The columns of `predict --passages`."""
        passages = assign_passages(self.estimator, self._record.bounds, corpus)
        return passages_table(self.themes(), corpus, passages)

    @internal
    def mentions_of(self, corpus: Corpus) -> pd.DataFrame:
        """The columns of mentions.csv."""
        return mentions_table(self.themes(), corpus, assign_passages(self.estimator, None, corpus))

    @internal
    def export_state(self) -> State:
        """The record. The vectorizer and the estimator keep their own."""
        return self.record().export_state()

    @internal
    def import_state(self, state: SavedState) -> None:
        self._record = FitRecord.from_state(state, len(self.topic_names))

    def _is_fitted(self) -> bool:
        return True

    def _in_bounds(self, said: Predictions) -> Predictions:
        return said if self._record.bounds is None else self._record.bounds.keep(said)

    def _corpus_of(self, texts: Any) -> Corpus:
        """A DataFrame of several columns is read as `fit` read its table."""
        if isinstance(texts, str | os.PathLike):
            raise InputError(
                "Give a list of texts or a DataFrame, not a single string. For one text, pass "
                "[text]. For a file, read it with pandas, or run `supertopics predict`."
            )
        texts = as_pandas(texts)
        is_pandas = isinstance(texts, pd.Series | pd.DataFrame)
        if not (isinstance(texts, pd.DataFrame) and self.text_columns and texts.shape[1] > 1):
            names = [str(name) for name in pd.DataFrame(texts).columns] if is_pandas else []
            index = texts.index if is_pandas else None
            return Corpus(as_texts(texts), index=index, text_columns=names)
        if texts.empty:
            return Corpus([])
        options = ReadOptions(text_files=self._record.reading.get("text_files"))
        return read_corpus(
            texts, text=self.text_columns, id=self.id_column, id_optional=True, options=options
        )

    def _row_of(self, text: Any) -> Corpus:
        if isinstance(text, str):
            return Corpus([text])
        columns, is_listed = self.text_columns, isinstance(text, list | tuple)
        if len(columns) < 2 or not (is_listed or isinstance(text, Mapping | pd.Series)):
            raise InputError(f"explain takes one text; got a {type(text).__name__}.")
        if len(text) != len(columns) if is_listed else set(columns).isdisjoint(text.keys()):
            raise InputError(f"explain takes an answer for each of {listed(columns)}.")
        cells = list(text) if is_listed else [text.get(name) for name in columns]
        row = self._corpus_of(pd.DataFrame([cells], columns=columns, dtype=object))
        return replace(row, index=None)

    def _score(self, texts: Any) -> tuple[Corpus, Predictions]:
        corpus = self.read(self._corpus_of(texts))
        return corpus, self.infer(corpus)

    def _lacks(self, method: str) -> InputError:
        return InputError(
            f"{type(self.estimator).__name__} has no {method}. For its topic shares, use "
            "transform or predict_table."
        )

    def __repr__(self) -> str:
        n_topics, n_words = self.estimator.topic_word_.shape
        return f"<TextModel: {type(self.estimator).__name__}, {n_topics} topics, {n_words} words>"


def save(model: TextModel | TopicModel | Vectorizer, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to `path`, whole or not at all; to model.zip if `path` is a folder."""
    state: State = {"saved_by": __version__}
    if isinstance(model, TextModel):
        state |= {
            "vectorizer": export_part(model.vectorizer),
            "estimator": export_part(model.estimator),
            "topic_names": [str(name) for name in model.topic_names],
            "text_columns": model.text_columns,
            "id_column": model.id_column,
            **model.export_state(),
        }
    else:
        state["vectorizer" if isinstance(model, Vectorizer) else "estimator"] = export_part(model)
    with replacing_file(_model_file(path)) as draft, draft.open("wb") as file:
        write_archive(file, state)


def load(path: str | os.PathLike[str], *, decoder: Any = None) -> Any:
    """Read what `save` wrote, from a model.zip or the folder that holds one.

    A model with a decoder of your own predicts without it. To fit it again, hand the class back
    as `decoder`.
    """
    file = _model_file(path)
    if file.parent.is_dir():
        finish_interrupted_commit(file.parent)
    state = SavedState(read_archive(file))
    try:
        return _import(state, decoder)
    except ModelFileError:
        raise
    except InputError as error:  # Such as a vocabulary and topics that don't go together.
        raise ModelFileError(f"The model file is damaged: {error}") from error


def _model_file(path: str | os.PathLike[str]) -> Path:
    place = Path(path).expanduser()
    return place / MODEL_FILE if place.is_dir() else place


def _import(state: SavedState, decoder: Any) -> TextModel | TopicModel | Vectorizer:
    if not state.has("estimator"):
        return import_vectorizer(state.section("vectorizer"))
    estimator = import_estimator(state.section("estimator"), decoder)
    if not state.has("vectorizer"):
        return estimator
    model = TextModel(
        import_vectorizer(state.section("vectorizer")),
        estimator,
        topic_names=state.strings("topic_names"),
        text_columns=state.strings("text_columns"),
        id_column=state.value("id_column", str) if state.has("id_column") else None,
    )
    if not state.has("topics"):  # Format 1 kept nothing of the fit but how its columns were read.
        return model.with_record(FitRecord(saved_reading(state)))
    model.import_state(state)
    return model
