"""A fitted passage model, and all that it says about new texts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.predictions import NO_TOPIC, AssignedPassages, Predictions
from supertopics.models.base import Contributions
from supertopics.models.passages.coded import CodedTopics, Placement
from supertopics.models.passages.labels import LabelResponse
from supertopics.models.passages.linear import LinearScorer
from supertopics.models.passages.mixture import MixtureTopics
from supertopics.models.passages.numbers import NumberResponse
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.vectors import membership
from supertopics.text.tokens.ngrams import Tfidf

# A text of nothing but unknown words is more novel by this much, on the scale of cosines.
_UNKNOWN_WORDS = 0.1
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
    tone : what each passage alone says of a number; None for labels
    response : None without a target
    """

    topics: CodedTopics | MixtureTopics
    known_words: Tfidf
    tone: LinearScorer | None
    response: Response | None

    def infer(self, passages: EmbeddedPassages) -> Predictions:
        """Shares, outputs, mentions and strangeness."""
        return Predictions.concatenate([self._predictions(b) for b in self._batches(passages)])

    def assign(self, passages: EmbeddedPassages, column: int | None) -> AssignedPassages:
        """Contributions are to the number, to the label at `column`, or to the likeliest."""
        batches = [(b.placed, self._contrasted(b, column)) for b in self._batches(passages)]
        topic, probability, typicality = (
            np.concatenate([getattr(placed, name) for placed, _ in batches])
            for name in ("topic", "probability", "typicality")
        )
        spans, contribution = passages.spans, np.concatenate([part for _, part in batches])
        assigned = AssignedPassages(
            spans.row,
            spans.start,
            spans.end,
            topic,
            probability,
            contribution,
            probability * typicality,
        )
        if batches[0][0].sentiment is None:
            return assigned
        return replace(
            assigned,
            sentiment=np.hstack([np.asarray(placed.sentiment) for placed, _ in batches]),
            confidences=sparse.vstack([placed.confidences for placed, _ in batches], format="csr"),
        )

    def contributions(self, passages: EmbeddedPassages, words: Array, column: int) -> Contributions:
        """For one text, with these distinct `words`. An uncoded passage is spread out."""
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
        for batch, _ in passages.batches(
            max(len(self.topics), n_outputs, passages.vectors.shape[1])
        ):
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
        passages, placed = batch.passages, batch.placed
        spans = passages.spans
        shares = membership(spans.row, spans.n_rows, placed.weights) @ placed.memberships
        shares[passages.sizes == 0] = self.topics.prior
        if placed.sentiment is None:
            mentions, coded = np.zeros(shares.shape, bool), placed.topic != NO_TOPIC
            mentions[spans.row[coded], placed.topic[coded]] = True
        else:
            mentions, (passage, topic) = (
                np.zeros(shares.shape, np.uint8),
                placed.confidences.nonzero(),
            )
            bits = (1 << placed.sentiment[passage]).astype(np.uint8)
            np.bitwise_or.at(mentions, (spans.row[passage], topic), bits)
        novelty = novelty_scores(passages, placed.closeness, self.known_words)
        return Predictions(shares, output, None, mentions, novelty, placed.answered)

    def _contrasted(self, batch: _Batch, column: int | None) -> Array:
        if self.response is None or batch.scores is None or batch.parts is None:
            return np.full(len(batch.passages), np.nan)
        contrasts = self.response.contrasts(batch.scores, column)[batch.passages.spans.row]
        return np.asarray((batch.parts * contrasts).sum(axis=1))


def novelty_scores(passages: EmbeddedPassages, closeness: Array, known_words: Tfidf) -> Array:
    """(texts,) how far their passages lie from any centre, and how many words are new."""
    distances = 1 - closeness + _UNKNOWN_WORDS * known_words.unknown_share(passages.ngrams)
    # A blank text is as novel as one at right angles to every centre.
    return np.where(passages.sizes > 0, passages.averaging() @ distances, 1.0)
