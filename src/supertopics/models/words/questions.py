"""What a word adds to a number under each question, where the joined counts can't tell.

"Staff" is one word to a topic, whether it was liked or disliked. So a ridge regression on each
question's own counts takes up what the topics leave of the target.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import AssignedPassages, Predictions, columns_at, match_questions
from supertopics.core.splits import training_folds
from supertopics.core.state import Checked, Saved, SavedState, State
from supertopics.models.base import Contributions
from supertopics.models.linear.ridge import solve_ridges
from supertopics.models.words.base import WordTopicModel
from supertopics.models.words.mentions import CountedPassages
from supertopics.text import Vectorizer

_FOLDS, _PENALTY = 5, 1.0
# The error in validation, as a part of that without the questions, from which they are used.
_CLEAR_GAIN = 0.9


@dataclass(frozen=True)
class QuestionWords(Saved):
    """`weights` is (questions, words), on counts that are divided by the root of the text's."""

    given_sizes = ("words",)
    questions: Sequence[str]
    weights: Annotated[Array, Checked("questions", "words", dtype=np.float32)]
    intercept: float

    @classmethod
    def fit(cls, corpus: Corpus, residuals: Array) -> Self | None:
        """NaN marks a row without a target. None unless the questions plainly help."""
        known, questions = ~np.isnan(residuals), corpus.text_columns
        keys = {"groups": corpus.split_keys, "copies": corpus.copies, "labelled": known}
        if not (folds := training_folds(len(corpus), _FOLDS, **keys, seed=0)):
            return None
        each, y = np.arange(len(corpus)), np.where(known, residuals, 0)
        trains = np.column_stack([*(known & np.isin(each, train) for train, _ in folds), known])
        tests = np.column_stack([known & np.isin(each, rows) for _, rows in folds])

        def solved(terms: Counts) -> tuple[float, Array, Array]:
            none, penalties = np.empty((len(y), 0), np.float32), np.full(len(folds) + 1, _PENALTY)
            weights, intercepts = solve_ridges(none, terms, y, trains, penalties)
            errors = (terms @ weights + intercepts - y[:, None])[:, :-1]
            return float(np.square(errors[tests]).sum()), weights[:, -1], intercepts[-1]

        rows, asked, counts = _terms(corpus, questions)
        by_row = sparse.identity(len(y), format="csc")[:, rows].tocsr()
        apart = [by_row.multiply(asked == place) @ counts for place in range(len(questions))]
        error, weights, intercept = solved(sparse.hstack(apart, "csr", np.float32))
        joined = solved((by_row @ counts).astype(np.float32))[0]
        if error >= _CLEAR_GAIN * min(joined, np.square(y) @ tests.sum(axis=1)):
            return None
        return cls(list(questions), weights.reshape(len(questions), -1), float(intercept))

    def parts(self, corpus: Corpus) -> Counts:
        """Sparse (passages, words) what each adds. One that answers no question adds nothing."""
        _, asked, counts = _terms(corpus, self.questions)
        cells = counts.tocoo()
        cells.data *= self.weights[asked[cells.row], cells.col] * (asked[cells.row] >= 0)
        return cells

    def by_passage(self, corpus: Corpus) -> Array:
        return np.asarray(self.parts(corpus).sum(axis=1)).ravel()

    def check_state(self, state: SavedState) -> None:
        if len(self.questions) != len(self.weights):
            raise state.damaged("questions", "don't match their weights")


def _terms(corpus: Corpus, questions: Sequence[str]) -> tuple[Array, Array, Counts]:
    """Each passage's row, its place among the `questions` or -1, and its scaled counts."""
    passages = corpus.passages_as(CountedPassages)
    rows = passages.rows
    columns = columns_at(corpus.column_ends, rows, passages.spans[:, 0])
    counts = passages.counts.multiply(corpus.n_words[rows, None].clip(1) ** -0.5).tocsr()
    return rows, match_questions(questions, corpus.text_columns)[columns], counts


class WordRegressor(WordTopicModel):
    """`predict` takes counts, and so knows no question."""

    _question_words: QuestionWords | None = None

    @property
    def questions_(self) -> dict[str, str]:
        """The text columns, if the model tells them apart. It reads no sentiment in them."""
        words = self._question_words
        return dict.fromkeys(words.questions if words else (), "neutral")

    def fit_corpus(self, corpus: Corpus, vectorizer: Vectorizer) -> Self:
        """The topics first, and then the questions' words."""
        super().fit_corpus(corpus, vectorizer).fit_questions(corpus)
        return self

    def fit_questions(self, corpus: Corpus) -> None:
        """From what the topics leave of the target."""
        if corpus.column_ends is not None and corpus.passages and corpus.target is not None:
            residuals = corpus.target.values - self._predict(corpus.counts).output
            self._question_words = QuestionWords.fit(corpus, residuals)

    def infer_from_topics(self, corpus: Corpus) -> Predictions | None:
        """Without the questions' words."""
        return None if self._question_words is None else self._predict(corpus.counts)

    def contributions(self, corpus: Corpus, output: int) -> Contributions:
        """What a word adds under its question is its direct part."""
        parts = super().contributions(corpus, output)
        if (words := self._question_words) is None or corpus.passages is None:
            return parts
        direct = np.asarray(words.parts(corpus).sum(axis=0)).ravel()[parts.words]
        return replace(parts, baseline=parts.baseline + words.intercept, direct=direct)

    def assign_passages(self, corpus: Corpus, output: int | None = None) -> AssignedPassages | None:
        """Each has its own words' part."""
        assigned = super().assign_passages(corpus, output)
        if assigned is None or (words := self._question_words) is None:
            return assigned
        return replace(assigned, contribution=assigned.contribution + words.by_passage(corpus))

    def infer(self, corpus: Corpus) -> Predictions:
        """With what the questions' words add."""
        said = super().infer(corpus)
        if (words := self._question_words) is None or corpus.passages is None:
            return said
        rows = corpus.passages_as(CountedPassages).rows
        added = np.bincount(rows, words.by_passage(corpus), len(corpus)) + words.intercept
        return replace(said, output=np.asarray(said.output) + added)

    def _export_reading(self) -> State:
        words = self._question_words
        return super()._export_reading() | {"question_words": words and words.export_state()}

    def _import_reading(self, state: SavedState) -> None:
        super()._import_reading(state)
        if state.has("question_words"):
            section = state.section("question_words")
            self._question_words = QuestionWords.from_state(section, self.n_features_in_)
