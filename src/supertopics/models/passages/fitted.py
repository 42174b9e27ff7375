"""A fitted passage model, and all that it says about new texts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.passages import NO_TOPIC, AssignedPassages
from supertopics.core.predictions import Predictions
from supertopics.models.base import Contributions
from supertopics.models.passages.label_response import LabelResponse
from supertopics.models.passages.linear import LinearScorer
from supertopics.models.passages.number_response import NumberResponse
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.topics import Placement, Topics
from supertopics.models.passages.vectors import membership

Response = NumberResponse | LabelResponse
# A text of nothing but unknown words is stranger by this much, on the scale of cosines.
_UNKNOWN_WORDS = 0.1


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
    tone : None where the outcome has no higher and lower
    response : None without a target
    """

    topics: Topics
    tone: LinearScorer | None
    response: Response | None

    def infer(self, passages: EmbeddedPassages) -> Predictions:
        """Shares, outputs, mentions and strangeness."""
        return Predictions.concatenate([self._predictions(b) for b in self._batches(passages)])

    def assign(self, passages: EmbeddedPassages, column: int | None) -> AssignedPassages:
        """Contributions are to the number, to the label at `column`, or to the likeliest."""
        batches = [
            (b.placed.topic, b.placed.probability, self._contrasted(b, column), b.placed.closeness)
            for b in self._batches(passages)
        ]
        topic, probability, contribution, closeness = map(
            np.concatenate, zip(*batches, strict=True)
        )
        spans, typicality = passages.spans, probability * closeness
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
            strangeness=self._strangeness(batch),
        )

    def _strangeness(self, batch: _Batch) -> Array:
        """How far a text's passages lie from their themes, and how many of its words are new."""
        distances = 1 - batch.placed.closeness
        scorer = self.response.scorer if isinstance(self.response, LabelResponse) else self.tone
        if scorer is not None:
            distances += _UNKNOWN_WORDS * scorer.tfidf.unknown_share(batch.passages.ngrams)
        # A blank text is as strange as one at right angles to every theme.
        return np.where(batch.passages.sizes > 0, batch.passages.averaging() @ distances, 1.0)

    def _contrasted(self, batch: _Batch, column: int | None) -> Array:
        if self.response is None or batch.scores is None or batch.parts is None:
            return np.full(len(batch.passages), np.nan)
        contrasts = self.response.contrasts(batch.scores, column)[batch.passages.spans.row]
        return np.asarray((batch.parts * contrasts).sum(axis=1))
