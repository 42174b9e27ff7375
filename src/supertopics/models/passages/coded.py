"""From the coder's themes and the passages' sentiments to topics, and to a text's shares of them.

A topic is one theme with one sentiment, or a whole theme where there is room for no more.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from supertopics.core.arrays import Array, Counts
from supertopics.core.codebook import Definition
from supertopics.core.predictions import NO_TOPIC, SENTIMENTS
from supertopics.core.state import Checked, Saved, SavedState
from supertopics.models.base import Lesson
from supertopics.models.passages.coder import BY_CHECKS, THRESHOLD, Coder, fit_correction
from supertopics.models.passages.linear import LinearScorer
from supertopics.models.passages.reading import EmbeddedPassages, Lexicon
from supertopics.models.passages.sentiment import NEUTRAL, NON_ANSWER, PRAISE, SUBJECT, Sentiments
from supertopics.models.passages.vectors import membership
from supertopics.text.cleaning.non_answers import non_answers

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
# Weights learnt from fewer distinct texts would come close to one text's own vector.
_FEWEST_CHECKS = 8


@dataclass(frozen=True)
class Coding:
    """What the coder and the heads make of some passages.

    Attributes
    ----------
    scores, mentions : (passages, themes)
    probabilities : (passages, 3) of praise, complaint and neutral
    sentiment : (passages,) places in `SENTIMENTS`
    has_subject, non_answer : (passages,) a verdict is neither
    """

    scores: Array
    mentions: Array
    probabilities: Array
    sentiment: Array
    has_subject: Array
    non_answer: Array

    @classmethod
    def of(
        cls,
        passages: EmbeddedPassages,
        coder: Coder,
        heads: Sentiments,
        scores: Array | None = None,
    ) -> Self:
        """Any `scores` stand in for the coder's."""
        scores = coder.scores(passages) if scores is None else scores
        tones = passages.tones().astype(np.float64)
        kinds = heads.kind.probabilities(tones)
        probabilities = heads.read(tones, passages.spans.texts)
        doubt = np.where(scores.max(axis=1) > _OUTRIGHT, _SURE, _LIKELY)
        no_subject = 1 - kinds[:, SUBJECT] > doubt
        is_blank = no_subject & (kinds.argmax(axis=1) == NON_ANSWER)
        is_blank |= non_answers(passages.spans.texts, passages.answers())
        no_subject |= is_blank
        if heads.leans is not None:
            questions = np.where(is_blank | passages.declined(), -1, passages.questions)
            probabilities = heads.leans.applied(probabilities, passages.spans.texts, questions)
        likeliest = probabilities.argmax(axis=1)
        # Plain descriptions lean to praise, so praise must be likelier than not.
        is_faint = (likeliest == PRAISE) & (probabilities[:, PRAISE] < 0.5)
        sentiment = 1 + np.where(is_blank | is_faint, NEUTRAL, likeliest)
        mentions = (scores > THRESHOLD) & ~no_subject[:, None]
        return cls(scores, mentions, probabilities, sentiment, ~no_subject, is_blank)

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
    sentiment, confidences, non_answer : as `AssignedPassages` has them
    """

    memberships: Array
    weights: Array
    topic: Array
    probability: Array
    typicality: Array
    closeness: Array
    sentiment: Array | None = None
    confidences: Counts = None
    non_answer: Array | None = None

    def shares(self, passages: EmbeddedPassages) -> Array:
        """(texts, topics) zeros for a text without a passage."""
        by_text = membership(passages.spans.row, passages.spans.n_rows, self.weights)
        return np.asarray(by_text @ self.memberships)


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
        if self.centres.shape[1] != self.coder.meanings.shape[1]:
            raise state.damaged("centres", "aren't as wide as the definitions' vectors")

    def place(self, passages: EmbeddedPassages, tones: Array) -> Placement:
        return self.place_coded(passages, Coding.of(passages, self.coder, self.heads))

    def place_coded(self, passages: EmbeddedPassages, coding: Coding) -> Placement:
        each = np.arange(len(passages))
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
            _weights(passages, coding.non_answer),
            np.where(is_coded, topic_of[best, coding.sentiment], NO_TOPIC),
            np.where(is_coded, confidence[each, best], np.maximum(1 - confidence[each, best], 0.5)),
            coding.scores[each, best] * likelihoods[each, coding.sentiment],
            (meanings @ self.centres.T).max(axis=1),
            coding.sentiment.astype(np.int8),
            sparse.csr_matrix(cells, shape=memberships.shape),
            coding.non_answer,
        )

    def redefined(self, lesson: Lesson, lexicon: Lexicon) -> Self:
        """With its definitions. New topics go after these."""
        definitions, themes, sentiments = (
            [*self.definitions],
            [*self.theme_of_topic],
            [*self.sentiment],
        )
        for definition, own in lesson.added:
            themes += [len(definitions)] * len(own)
            sentiments += map(SENTIMENTS.index, own)
            definitions.append(definition)
        for topic, definition in lesson.reworded.items():
            if definitions[themes[topic]].name:
                definitions[themes[topic]] = definition
        return replace(
            self,
            coder=self.coder.redefined(definitions, lexicon),
            theme_of_topic=np.array(themes),
            sentiment=np.array(sentiments),
            prior=np.pad(self.prior, (0, len(themes) - len(self))),
        )

    def taught(self, checked: EmbeddedPassages, lesson: Lesson) -> tuple[Self, Array, Array]:
        """By the checks, whose passages these are. Also `Taught.unseen` and `Taught.scores`."""
        unseen = np.zeros((len(lesson.rows), len(self)), np.uint8)
        if not len(checked):
            return self, unseen, np.zeros((0, len(self)))
        spans, start = checked.spans, self.coder.scores(checked)
        known = lesson.known @ np.eye(len(self.definitions), dtype=bool)[self.theme_of_topic]
        truth = np.zeros_like(known)
        for row, topics in lesson.marks:
            # Of themes that are merged, the likeliest is taught, and nothing is known of the rest.
            themes, own = self.theme_of_topic[list(topics)], slice(*spans.indptr[row : row + 2])
            likeliest = themes[start[own, themes].max(axis=0, initial=-np.inf).argmax()]
            known[row, themes], truth[row, likeliest] = False, True
        known |= truth

        def correction(chosen: Array) -> LinearScorer | None:
            rows = np.flatnonzero(chosen & (checked.sizes > 0))
            part, firsts = checked.take(rows), spans.indptr[rows]
            if len(set(spans.texts[firsts])) < _FEWEST_CHECKS:
                return None
            own = start[spans.positions(rows)]
            return fit_correction(part, own, truth[rows], known[rows], BY_CHECKS)

        scores = start.copy()
        for fold in np.unique(lesson.folds):
            if (learnt := correction(lesson.folds != fold)) is not None:
                rows = np.flatnonzero(lesson.folds == fold)
                scores[spans.positions(rows)] += learnt.scores(checked.take(rows))
        coding = Coding.of(checked, self.coder, self.heads, scores)
        passage, theme = np.nonzero(coding.mentions)
        sentiment = coding.sentiment[passage]
        cells = spans.row[passage], self._topic_of()[theme, sentiment]
        np.bitwise_or.at(unseen, cells, (1 << sentiment).astype(np.uint8))
        learnt = correction(np.ones(len(truth), bool))
        taught = replace(self, coder=replace(self.coder, from_checks=learnt))
        return taught, unseen, start[:, self.theme_of_topic]

    def _topic_of(self) -> Array:
        """(themes, sentiments)"""
        first = np.unique(self.theme_of_topic, return_index=True)[1]
        table = np.repeat(first[:, None], len(SENTIMENTS), axis=1)
        table[self.theme_of_topic, self.sentiment] = np.arange(len(self))
        return table


def _weights(passages: EmbeddedPassages, non_answer: Array) -> Array:
    """Equal within a text, but "n/a" counts as a blank cell does if another has an answer."""
    answers, rows = passages.answers(), passages.spans.row
    counts = (np.bincount(answers, ~non_answer) > 0)[answers]
    counts |= (np.bincount(rows, counts) == 0)[rows]
    return np.asarray(counts / np.bincount(rows, counts)[rows])


def keep_topics(
    kept: Sequence[tuple[Definition, str]], themes: Sequence[Definition], counts: Array
) -> tuple[Array, Array]:
    """As `allot_topics`, where the `kept` come first, and then those of any other themes."""
    places = {theme.name: place for place, theme in enumerate(themes)}
    own = np.array([(places[theme.name], SENTIMENTS.index(tone)) for theme, tone in kept])
    others = np.column_stack(allot_topics(counts, None))
    theme, sentiment = np.vstack([own, others[~np.isin(others[:, 0], own[:, 0])]]).T
    return theme, sentiment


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
