"""A fitted passage model, and all that it says about new texts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.predictions import NO_TOPIC, AssignedPassages, Predictions
from supertopics.models.base import Contributions
from supertopics.models.passages.label_response import LabelResponse
from supertopics.models.passages.linear import LinearScorer
from supertopics.models.passages.number_response import NumberResponse
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.strangeness import novelty_scores
from supertopics.models.passages.topics import Placement, Topics
from supertopics.models.passages.vectors import membership
from supertopics.text.tokens.ngrams import Tfidf

Response = NumberResponse | LabelResponse


@dataclass(frozen=True)
class _Batch:
    """`parts` is (passages, outputs), and `scores` is (texts, outputs); None without a target."""

    passages: EmbeddedPassages
    placed: Placement
    parts: Array | None
    scores: Array | None


@dataclass(frozen=True)
class FittedPassages:
    """
    Attributes
    ----------
    known_words : hashes of the training texts' words, to tell new ones by
    tone : None where the outcome has no higher and lower
    response : None without a target
    """

    topics: Topics
    known_words: Tfidf
    tone: LinearScorer | None
    response: Response | None

    def infer(self, passages: EmbeddedPassages) -> Predictions:
        """Shares, outputs, mentions and strangeness."""
        return Predictions.concatenate([self._predictions(b) for b in self._batches(passages)])

    def assign(self, passages: EmbeddedPassages, column: int | None) -> AssignedPassages:
        """Contributions are to the number, to the label at `column`, or to the likeliest."""
        batches = [
            (b.placed.topic, b.placed.probability, self._contrasted(b, column), b.placed.typicality)
            for b in self._batches(passages)
        ]
        topic, probability, contribution, typicality = map(
            np.concatenate, zip(*batches, strict=True)
        )
        spans, typicality = passages.spans, probability * typicality
        return AssignedPassages(
            spans.row, spans.start, spans.end, topic, probability, contribution, typicality
        )

    def contributions(self, passages: EmbeddedPassages, words: Array, column: int) -> Contributions:
        """For one text, with these distinct `words`. Filler is spread as in its shares."""
        (batch,) = self._batches(passages)
        assert self.response is not None and batch.parts is not None
        topic = batch.placed.topic[:, None]
        owners = np.where(
            topic == NO_TOPIC, batch.placed.memberships, topic == np.arange(len(self.topics))
        )
        return Contributions(
            float(self.response.baseline[column]),
            batch.parts[:, column] @ owners,
            words,
            passages.counts[:, words].T @ owners,
            np.zeros(len(words)),
        )

    def _batches(self, passages: EmbeddedPassages) -> Iterator[_Batch]:
        n_outputs = 1 if self.response is None else len(self.response.baseline)
        for batch, _ in passages.batches(max(self.topics.width, n_outputs)):
            tones = np.zeros(len(batch)) if self.tone is None else self.tone.scores(batch)[:, 0]
            placed, parts, scores = self.topics.place(batch, tones), None, None
            if self.response is not None:
                parts = self.response.parts(batch, placed, tones)
                scores = membership(batch.spans.row, batch.spans.n_rows) @ parts
                scores += self.response.baseline
            yield _Batch(batch, placed, parts, scores)

    def _predictions(self, batch: _Batch) -> Predictions:
        output = None
        if self.response is not None and batch.scores is not None:
            output = self.response.output(batch.scores)
        return Predictions(
            self.topics.shares(batch.passages, batch.placed),
            output,
            mentions=self.topics.mentions(batch.passages, batch.placed),
            novelty_scores=novelty_scores(batch.passages, batch.placed.closeness, self.known_words),
        )

    def _contrasted(self, batch: _Batch, column: int | None) -> Array:
        if self.response is None or batch.scores is None or batch.parts is None:
            return np.full(len(batch.passages), np.nan)
        contrasts = self.response.contrasts(batch.scores, column)[batch.passages.spans.row]
        return np.asarray((batch.parts * contrasts).sum(axis=1))
