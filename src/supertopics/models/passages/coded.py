"""From the coder's themes and the passages' sentiments to topics, and to a text's shares of them.

A topic is one theme with one sentiment, or a whole theme where there is room for no more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from supertopics.core.arrays import Array, Counts
from supertopics.core.codebook import Definition
from supertopics.core.predictions import NO_TOPIC, SENTIMENTS
from supertopics.core.state import Checked, Saved, SavedState
from supertopics.models.passages.coder import THRESHOLD, Coder
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.sentiment import NEUTRAL, NON_ANSWER, SUBJECT, Sentiments
from supertopics.models.passages.vectors import membership

# A subject that is taken for a verdict or a non-answer loses a mention, so doubt goes to the
# subject, and a passage that names a theme outright must be all but surely neither.
_LIKELY, _SURE, _OUTRIGHT = 0.65, 0.9, 0.6
# How far above or below the threshold a score makes a mention e times likelier.
_SCALE = 0.07
# A sentiment gets a topic from so many of its theme's mentions, and that share of them.
_LEAST_MENTIONS, _LEAST_SHARE = 4, 0.05
# Where topics are few, it takes more.
_LEAST_SHARE_OF_FEW = 0.2
WHOLE = 0


@dataclass(frozen=True)
class Coding:
    """What the coder and the heads make of some passages.

    Attributes
    ----------
    scores, mentions : (passages, themes)
    probabilities : (passages, 3) of praise, complaint and neutral
    sentiment : (passages,) places in `SENTIMENTS`
    answered : (texts,) False where there is no passage but non-answers
    """

    scores: Array
    mentions: Array
    probabilities: Array
    sentiment: Array
    answered: Array

    @classmethod
    def of(cls, passages: EmbeddedPassages, coder: Coder, heads: Sentiments) -> Self:
        scores, tones = coder.scores(passages), passages.tones().astype(np.float64)
        kinds, probabilities = heads.kind.probabilities(tones), heads.sentiment.probabilities(tones)
        doubt = np.where(scores.max(axis=1) > _OUTRIGHT, _SURE, _LIKELY)
        no_subject = 1 - kinds[:, SUBJECT] > doubt
        is_blank = no_subject & (kinds.argmax(axis=1) == NON_ANSWER)
        sentiment = 1 + np.where(is_blank, NEUTRAL, probabilities.argmax(axis=1))
        rows, n_rows = passages.spans.row, passages.spans.n_rows
        answered = np.bincount(rows, ~is_blank, n_rows) > 0
        mentions = (scores > THRESHOLD) & ~no_subject[:, None]
        return cls(scores, mentions, probabilities, sentiment, answered)

    def counts(self) -> Array:
        """(themes, sentiments) mentions, with a column for each of `SENTIMENTS`."""
        return np.asarray(membership(self.sentiment, len(SENTIMENTS)) @ self.mentions).T


@dataclass(frozen=True)
class Placement:
    """Where some passages lie among the topics.

    Attributes
    ----------
    memberships : (passages, topics) rows sum to 1, even without a mention
    weights : (passages,) each one's part in its text's shares; they sum to 1 in a text
    topic, probability : (passages,) the main topic or `NO_TOPIC`, and how likely that is
    typicality : (passages,) higher for a better example of it
    closeness : (passages,) the cosine with the nearest centre of the training passages
    sentiment, confidences : as `AssignedPassages` has them
    answered : (texts,)
    """

    memberships: Array
    weights: Array
    topic: Array
    probability: Array
    typicality: Array
    closeness: Array
    sentiment: Array | None = None
    confidences: Counts = None
    answered: Array | None = None


@dataclass(frozen=True)
class CodedTopics(Saved):
    """
    Attributes
    ----------
    theme_of_topic, sentiment : (topics,) places among the themes, and in `SENTIMENTS`. A theme's
        first topic also takes its mentions with a sentiment that has no topic
    prior : (topics,) the shares of a text without a passage
    direction : 1 if praise goes with a higher outcome, -1 if with a lower one, and else 0
    centres : (clusters, dimensions) of the training passages' meanings, to tell new subjects by
    """

    given_sizes = ("width", "tones")
    coder: Annotated[Coder, Checked("width")]
    heads: Annotated[Sentiments, Checked("tones")]
    theme_of_topic: Annotated[Array, Checked("topics", dtype=np.int64, low=0)]
    sentiment: Annotated[Array, Checked("topics", dtype=np.int64, low=0, high=NEUTRAL + 1)]
    prior: Annotated[Array, Checked("topics", low=0, high=1)]
    centres: Annotated[Array, Checked("clusters", "dimensions", dtype=np.float32)]
    direction: Annotated[int, Checked(low=-1, high=1)] = 0

    def __len__(self) -> int:
        return len(self.theme_of_topic)

    @property
    def definitions(self) -> Sequence[Definition]:
        return self.coder.definitions

    @property
    def signs(self) -> Array:
        """(topics,) 1 for a higher side, -1 for a lower one, and else 0."""
        return np.asarray(self.direction * np.array([0, 1, -1, 0])[self.sentiment])

    def check_state(self, state: SavedState) -> None:
        if set(self.theme_of_topic.tolist()) != set(range(len(self.definitions))):
            raise state.damaged("theme_of_topic", "doesn't match the definitions")

    def place(self, passages: EmbeddedPassages, tones: Array) -> Placement:
        coding, each = Coding.of(passages, self.coder, self.heads), np.arange(len(passages))
        logits = (coding.scores - THRESHOLD) / _SCALE
        # A verdict is spread over the topics of its sentiment, and so helps to predict.
        likelihoods = np.column_stack([np.ones(len(each)), coding.probabilities])
        memberships = softmax(
            logits[:, self.theme_of_topic] + np.log(likelihoods[:, self.sentiment] + 1e-12), axis=1
        )
        passage, theme = np.nonzero(coding.mentions)
        confidence, topic_of = 1 / (1 + np.exp(-logits)), self._topic_of()
        cells = confidence[passage, theme], (passage, topic_of[theme, coding.sentiment[passage]])
        best, is_coded = logits.argmax(axis=1), coding.mentions.any(axis=1)
        meanings = self.coder.usage.meanings(passages.subjects().astype(np.float64))
        return Placement(
            memberships,
            1 / passages.sizes[passages.spans.row],
            np.where(is_coded, topic_of[best, coding.sentiment], NO_TOPIC),
            np.where(is_coded, confidence[each, best], np.maximum(1 - confidence[each, best], 0.5)),
            coding.scores[each, best] * likelihoods[each, coding.sentiment],
            (meanings @ self.centres.T).max(axis=1),
            coding.sentiment.astype(np.int8),
            sparse.csr_matrix(cells, shape=memberships.shape),
            coding.answered,
        )

    def _topic_of(self) -> Array:
        """(themes, sentiments)"""
        first = np.unique(self.theme_of_topic, return_index=True)[1]
        table = np.repeat(first[:, None], len(SENTIMENTS), axis=1)
        table[self.theme_of_topic, self.sentiment] = np.arange(len(self))
        return table


def allot_topics(counts: Array, n_topics: int | None) -> tuple[Array, Array]:
    """Each topic's theme and sentiment, from `Coding.counts`.

    With `n_topics`, each theme gets one, and the rest go to the commonest of the other sentiments.
    """
    least = _LEAST_SHARE if n_topics is None else _LEAST_SHARE_OF_FEW
    fewest = min(_LEAST_MENTIONS, counts.max() / 4) or 1
    enough = counts >= np.maximum(least * counts.sum(axis=1, keepdims=True), fewest)
    sizes = needed = np.maximum(enough.sum(axis=1), 1)
    if n_topics is not None:
        # Praise and complaint say more of an outcome than neutral remarks do.
        counts, sizes = (
            counts * np.where(needed[:, None] > 1, [1, 1, 1, 0.3], 1),
            np.ones_like(needed),
        )
    ranked = 1 + np.argsort(-counts[:, 1:], axis=1, kind="stable")
    while sizes.sum() < (n_topics or 0) and (room := np.flatnonzero(sizes < 3)).size:
        sizes[room[counts[room, ranked[room, sizes[room]]].argmax()]] += 1
    theme = np.repeat(np.arange(len(counts)), sizes)
    sentiment = np.concatenate([own[:size] for own, size in zip(ranked, sizes, strict=True)])
    is_whole = (sizes == 1) & ((needed > 1) | ~counts.any(axis=1))
    return theme, np.where(is_whole[theme], WHOLE, sentiment)
