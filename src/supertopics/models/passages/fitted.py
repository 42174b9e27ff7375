"""A fitted passage model, and all that it says about new texts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.predictions import NO_TOPIC, AssignedPassages, Predictions
from supertopics.legacy.mixture import MixtureTopics
from supertopics.models.base import Contributions
from supertopics.models.passages.coded import CodedTopics, Placement
from supertopics.models.passages.labels import LabelResponse
from supertopics.models.passages.linear import LinearScorer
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
    revised : the topics under the user's edits and checks. They code, and `topics` predict
    by_question : whether `tone` and `response` weigh a term by the question that it answers
    """

    topics: CodedTopics | MixtureTopics
    known_words: Tfidf
    tone: LinearScorer | None
    response: Response | None
    revised: CodedTopics | None = None
    by_question: bool = False

    def assess(
        self, passages: EmbeddedPassages, column: int | None = None, *, predicts: bool = True
    ) -> tuple[Predictions, AssignedPassages]:
        """What it says of the texts and of their passages, in one pass.

        Contributions are to the number, to the label at `column`, or to the likeliest.
        """
        said, assigned = [], []
        for batch in self._batches(passages, predicts=predicts):
            said.append(self._predictions(batch))
            assigned.append(_assigned(batch, self._contrasted(batch, column)))
        found = replace(AssignedPassages.concatenate(assigned), row=passages.spans.row)
        return Predictions.concatenate(said), found

    @property
    def shown(self) -> CodedTopics | MixtureTopics:
        return self.topics if self.revised is None else self.revised

    def infer(self, passages: EmbeddedPassages) -> Predictions:
        """Shares, outputs, mentions and strangeness."""
        return Predictions.concatenate([self._predictions(b) for b in self._batches(passages)])

    def contributions(self, passages: EmbeddedPassages, words: Array, column: int) -> Contributions:
        """For one text, with these distinct `words`. An uncoded passage is spread out."""
        (batch,) = self._batches(passages)
        assert self.response is not None and batch.parts is not None
        topic = batch.placed.topic[:, None]
        owners = np.where(
            topic == NO_TOPIC, batch.placed.memberships, topic == np.arange(len(self.shown))
        )
        return Contributions(
            float(self.response.baseline[column]),
            batch.parts[:, column] @ owners,
            words,
            passages.counts[:, words].T @ owners,
            np.zeros(len(words)),
        )

    def _batches(self, passages: EmbeddedPassages, *, predicts: bool = True) -> Iterator[_Batch]:
        n_outputs = 1 if self.response is None else len(self.response.baseline)
        for batch, _ in passages.batches(
            max(len(self.shown), n_outputs, passages.vectors.shape[1])
        ):
            tones = np.zeros(len(batch))
            if not predicts or self.response is None:
                yield _Batch(batch, self.shown.place(batch, tones), None, None)
                continue
            asked, fitted = batch, None
            if self.by_question:  # Such topics, unlike a mixture, have no use for the tones.
                fitted = self.topics.place(batch, tones)
                asked = batch.by_question(np.asarray(fitted.non_answer))
            if self.tone is not None:
                tones = self.tone.scores(asked)[:, 0]
            fitted = fitted or self.topics.place(batch, tones)
            placed = fitted if self.revised is None else self.revised.place(batch, tones)
            parts = self.response.parts(asked, fitted, tones)
            scores = membership(batch.spans.row, batch.spans.n_rows) @ parts
            scores += self.response.baseline
            yield _Batch(batch, placed, parts, scores)

    def _predictions(self, batch: _Batch) -> Predictions:
        output = None
        if self.response is not None and batch.scores is not None:
            output = self.response.output(batch.scores)
        passages, placed = batch.passages, batch.placed
        spans, shares = passages.spans, placed.shares(passages)
        shares[passages.sizes == 0] = self.shown.prior
        answered = None
        if placed.non_answer is not None:
            answered = np.bincount(spans.row, ~placed.non_answer, spans.n_rows) > 0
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
        return Predictions(shares, output, None, mentions, novelty, answered)

    def _contrasted(self, batch: _Batch, column: int | None) -> Array:
        if self.response is None or batch.scores is None or batch.parts is None:
            return np.full(len(batch.passages), np.nan)
        contrasts = self.response.contrasts(batch.scores, column)[batch.passages.spans.row]
        return np.asarray((batch.parts * contrasts).sum(axis=1))


def _assigned(batch: _Batch, contribution: Array) -> AssignedPassages:
    spans, placed = batch.passages.spans, batch.placed
    return AssignedPassages(
        spans.row,
        spans.start,
        spans.end,
        placed.topic,
        placed.probability,
        contribution,
        placed.probability * placed.typicality,
        placed.sentiment,
        placed.confidences,
        placed.non_answer,
    )


def novelty_scores(passages: EmbeddedPassages, closeness: Array, known_words: Tfidf) -> Array:
    """(texts,) how far their passages lie from any centre, and how many words are new."""
    distances = 1 - closeness + _UNKNOWN_WORDS * known_words.unknown_share(passages.ngrams)
    # A blank text is as novel as one at right angles to every centre.
    return np.where(passages.sizes > 0, passages.averaging() @ distances, 1.0)
