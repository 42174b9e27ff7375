"""What a model says about some rows, and about their passages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts, ragged_positions

# The first is that of every mention by a model that reads no sentiments, so that True is its bit.
SENTIMENTS = ("", "praise", "complaint", "neutral")


@dataclass(frozen=True)
class Predictions:
    """
    Attributes
    ----------
    shares : (rows, topics)
    output : (rows,) numbers or (rows, labels) probabilities; None if unsupervised
    chosen : (rows, labels) bool, the predicted labels; None for numbers
    mentions : (rows, topics) bool, whether a passage of the text mentions the topic. From a model
        that reads sentiments it is uint8, with the bit `1 << n` for a mention with `SENTIMENTS[n]`
    novelty_scores : (rows,) on any scale; higher for a text unlike the training texts
    answered : (rows,) False for a non-answer, such as "no comment"; None if the model can't tell
    """

    shares: Array
    output: Array | None = None
    chosen: Array | None = None
    mentions: Array | None = None
    novelty_scores: Array | None = None
    answered: Array | None = None

    def answers(self, has_text: Array) -> Array:
        """The rows that are the base of shares."""
        return has_text if self.answered is None else np.asarray(has_text & self.answered)

    def take(self, rows: Array | slice) -> "Predictions":
        parts: list[Any] = [None if part is None else part[rows] for part in vars(self).values()]
        return Predictions(*parts)

    @classmethod
    def concatenate(cls, batches: Sequence["Predictions"]) -> "Predictions":
        columns = zip(*(vars(batch).values() for batch in batches), strict=True)
        parts: list[Any] = [None if rows[0] is None else np.concatenate(rows) for rows in columns]
        return cls(*parts)

    @classmethod
    def without_topics(
        cls, n_rows: int, output: Array | None = None, chosen: Array | None = None
    ) -> "Predictions":
        return cls(np.empty((n_rows, 0)), output, chosen)


NO_TOPIC = -1


def columns_at(column_ends: Array | None, rows: Array, starts: Array) -> Array:
    """Which of a `Corpus`'s text columns holds each offset into a row's text."""
    if column_ends is None:
        return np.zeros(len(rows), dtype=int)
    return np.asarray((starts[:, None] >= column_ends[rows, :-1]).sum(axis=1))


def match_questions(fitted: Sequence[str], columns: Sequence[str]) -> Array:
    """(columns,) each one's place among the `fitted`, or -1: by name, and the rest in order."""
    found = np.array([fitted.index(name) if name in fitted else -1 for name in columns or [""]])
    if len(found) == len(fitted):
        found[found < 0] = np.setdiff1d(np.arange(len(fitted)), found)
    return found


@dataclass(frozen=True)
class AssignedPassages:
    """Every array has one entry per passage, in the order of the rows and then of the text.

    Attributes
    ----------
    row : the position of its text in the corpus
    start, end : offsets into the user's own text
    topic : the main one, or `NO_TOPIC` where it fits none
    probability : of that topic
    contribution : what it adds to the predicted number, or to the likeliest label's logit; NaN
        where the model predicts nothing
    typicality : higher for a passage that would make a better example of its topic. None stands
        for `probability`
    sentiment : places in `SENTIMENTS`; None if the model reads none. A topic's mentions have its
        own sentiment, and any for which its theme has no topic
    confidences : (passages, topics) sparse, from 0 to 1, an entry for each mention. None if a
        passage mentions its main topic and no other
    non_answer : True for "no comment" and its like; None if the model can't tell
    """

    row: Array
    start: Array
    end: Array
    topic: Array
    probability: Array
    contribution: Array
    typicality: Array | None = None
    sentiment: Array | None = None
    confidences: Counts = None
    non_answer: Array | None = None

    @classmethod
    def none(cls) -> "AssignedPassages":
        whole, real = np.empty(0, dtype=int), np.empty(0)
        return cls(whole, whole, whole, whole, real, real)

    @classmethod
    def concatenate(cls, parts: Sequence["AssignedPassages"]) -> "AssignedPassages":
        """Each keeps its `row`."""

        def joined(own: list[Any]) -> Any:
            if any(part is None for part in own):
                return None
            return sparse.vstack(own, "csr") if sparse.issparse(own[0]) else np.concatenate(own)

        return cls(
            **{name: joined([vars(part)[name] for part in parts]) for name in vars(parts[0])}
        )

    def take(self, rows: Array) -> "AssignedPassages":
        """Those of the texts at the positions `rows`, which `row` then counts from 0."""
        starts, ends = np.searchsorted(self.row, [rows, rows + 1])
        places = ragged_positions(starts, sizes := ends - starts)
        parts: dict[str, Any] = {n: p if p is None else p[places] for n, p in vars(self).items()}
        return AssignedPassages(**parts | {"row": np.repeat(np.arange(len(rows)), sizes)})

    def answered(self, column_ends: Array | None, n_rows: int) -> Array:
        """(rows, questions) False where a text column is blank or holds only a non-answer."""
        found = np.zeros((n_rows, 1 if column_ends is None else column_ends.shape[1]), bool)
        kept = slice(None) if self.non_answer is None else ~self.non_answer
        rows = self.row[kept]
        found[rows, columns_at(column_ends, rows, self.start[kept])] = True
        return found

    def sentiment_names(self) -> Array:
        """Blank from a model that reads none."""
        places = np.zeros(len(self.row), dtype=int) if self.sentiment is None else self.sentiment
        return np.asarray(np.array(SENTIMENTS, dtype=object)[places])

    def entries(self) -> tuple[Array, Array, Array]:
        """The passage, topic and confidence of each mention, by passage and then by topic."""
        if self.confidences is None:
            passages = np.flatnonzero(self.topic != NO_TOPIC)
            return passages, self.topic[passages], self.probability[passages]
        found = self.confidences.tocsr().sorted_indices().tocoo()
        return found.row.astype(int), found.col.astype(int), found.data

    def mentions(self, n_rows: int, n_topics: int) -> Array:
        """(rows, topics), as in `Predictions`."""
        passages, topics, _ = self.entries()
        bits = 1 if self.sentiment is None else 1 << self.sentiment[passages].astype(int)
        found = np.zeros((n_rows, n_topics), dtype=np.uint8)
        np.bitwise_or.at(found, (self.row[passages], topics), np.asarray(bits, dtype=np.uint8))
        return found.astype(bool) if self.sentiment is None else found
