"""What the rows mention: as the coder has it, and with the user's checks laid over that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import NO_TOPIC, SENTIMENTS, AssignedPassages
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import Checks, Rows, ThemeData
from supertopics.jobs.log import Checked, Key, Log, checked_texts, digest, lot, row_keys
from supertopics.report.data import ReportData
from supertopics.report.quotes import Clean, Quoter, as_example, best_passage, draw_excerpts


@dataclass(frozen=True)
class Coding:
    """The rows that were evaluated, and what they mention: all, or a sample of a cluster's.

    Attributes
    ----------
    rows : their outcomes, clusters, segments and controls
    mentions : (rows, topics), as in `Predictions`
    stability, examples : (topics,)
    corpus : their ids, their places in the input and, with quotes, their masked texts
    passages : None for ready counts. A folder of format 2 has neither these nor the `corpus`
    digests : (rows,) of the texts
    unseen, scores : of the checked rows, as in `Taught`; None if the model learns nothing
    """

    rows: Rows
    mentions: Array
    stability: Array | None
    examples: Sequence[str]
    corpus: Corpus | None = None
    passages: AssignedPassages | None = None
    digests: Array | None = None
    unseen: Array | None = None
    scores: Array | None = None

    @cached_property
    def keys(self) -> list[Key]:
        if self.corpus is None or self.digests is None:
            return []
        return row_keys(self.corpus.ids, self.digests.tolist())

    @cached_property
    def order(self) -> Array:
        """The answers, in their fixed random order."""
        order = np.argsort(np.array([lot(key) for key in self.keys], dtype=np.int64), kind="stable")
        return np.asarray(order[self.rows.answered[order]])

    def random_among(self, checked: Array) -> Array:
        """Those rows that are an unbroken start of the `order`: past a gap, someone has chosen."""
        return np.asarray(self.order[np.logical_and.accumulate(np.isin(self.order, checked))])


def digests_of(corpus: Corpus) -> Array:
    texts = corpus.texts
    if texts is None:  # Ready counts are known by their entries.
        texts = [f"{row.indices.tolist()} {row.data.tolist()}" for row in corpus.counts]
    return np.array([digest(text) for text in texts], dtype=np.int64)


@dataclass(frozen=True)
class CheckedRows:
    """The checks of a log whose texts are among the rows, in the rows' order."""

    rows: Array
    checks: tuple[Checked, ...]

    @classmethod
    def of(cls, log: Log, coding: Coding | None) -> Self:
        found = checked_texts(log)
        keys = coding.keys if found and coding is not None else []
        rows = [row for row, key in enumerate(keys) if key in found]
        return cls(np.array(rows, dtype=int), tuple(found[keys[row]] for row in rows))

    def known(self, n_topics: int) -> Array:
        """(checks, topics) those that the user could have chosen."""
        mask = cache(lambda themes: np.isin(range(n_topics), [t for own in themes for t in own]))
        return np.array([mask(check.themes) for check in self.checks], bool).reshape(-1, n_topics)

    def judged(self, themes: Themes) -> Array:
        """(checks, topics) those of `known` whose themes have not been taken apart since."""

        @cache
        def mask(chosen_from: tuple[frozenset[int], ...]) -> Array:
            subjects = [None if topic.dropped else topic.subject for topic in themes]
            whole = (own for own in chosen_from if len({subjects[t] for t in own} - {None}) < 2)
            return np.isin(range(len(themes)), [topic for own in whole for topic in own])

        return np.array([mask(check.themes) for check in self.checks]).reshape(-1, len(themes))


def with_checks(coding: Coding, checked: CheckedRows, themes: Themes, open_topics: Array) -> Coding:
    """A checked text has the user's themes, at its passages that fit them best.

    The coder decides only on those `open_topics` that came after the check.
    """
    if not len(rows := checked.rows):
        return coding
    passages = _overruled(coding, checked, themes, open_topics)
    mentions = coding.mentions.astype(np.uint8)
    mentions[rows] = passages.take(rows).mentions(len(rows), len(themes))
    answered, tested = coding.rows.answered.copy(), coding.rows.tested_mentions
    answered[rows] |= mentions[rows].any(axis=1)
    if tested is not None:
        is_checked = np.isin(np.flatnonzero(coding.rows.tested), rows)[:, None]
        tested = np.where(is_checked, mentions[coding.rows.tested], tested)
    base = replace(coding.rows, answered=answered, tested_mentions=tested)
    return replace(coding, rows=base, mentions=mentions, passages=passages)


def theme_data(coding: Coding, standing: Coding, checked: CheckedRows, themes: Themes) -> ThemeData:
    """From the coder's `coding`, and that `with_checks`."""
    data = ThemeData(standing.rows, standing.mentions, standing.stability)
    if not len(rows := checked.rows):
        return data
    is_checked, is_random = np.zeros((2, len(coding.mentions)), bool)
    is_checked[rows] = True
    is_random[coding.random_among(rows)] = True
    unseen = coding.mentions[rows] if coding.unseen is None else coding.unseen
    judged = np.ones(standing.mentions.shape, bool)
    judged[rows] = checked.judged(themes)
    coded = unseen[is_random[rows]].astype(np.uint8)
    return replace(data, checks=Checks(is_checked, is_random, coded, judged))


def _overruled(
    coding: Coding, checked: CheckedRows, themes: Themes, open_topics: Array
) -> AssignedPassages:
    """A passage to which the user gives two sentiments is listed twice."""
    assert coding.corpus is not None
    old, n_topics = coding.passages or AssignedPassages.none(), len(themes)
    passage, topic, confidence = old.entries()
    confidences = sparse.csr_matrix((confidence, (passage, topic)), (len(old.row), n_topics))
    tones = np.zeros(len(old.row), int) if old.sentiment is None else old.sentiment
    unanswered = np.zeros(len(old.row), bool) if old.non_answer is None else old.non_answer
    is_open = ~checked.known(n_topics) & open_topics
    records, cells, n_scored = [], [], 0
    for row, check, undecided in zip(checked.rows.tolist(), checked.checks, is_open, strict=True):
        own = slice(*np.searchsorted(old.row, [row, row + 1]))
        columns = old.start, old.end, old.contribution, unanswered
        spans = [*zip(*(column[own] for column in columns), strict=True)]
        coded, said = confidences[own].toarray(), tones[own].tolist()
        fits = (old.end[own] - old.start[own])[:, None] + np.zeros(n_topics)
        if coding.scores is not None:
            fits, n_scored = coding.scores[n_scored:][: len(spans)], n_scored + len(spans)
        if not spans:
            length = 0 if coding.corpus.texts is None else len(coding.corpus.texts[row])
            spans, said, coded = [(0, length, np.nan, False)], [0], np.zeros((1, n_topics))
            fits = coded
        found: dict[tuple[int, int], Array] = {}
        for place, kept in enumerate(coded * undecided):
            if kept.any():
                found[place, said[place]] = kept
        for place, tone, chosen in _marked(check, coded, said, fits, themes):
            found.setdefault((place, tone), np.zeros(n_topics))[chosen] = 1
        for place in set(range(len(spans))) - {place for place, _ in found}:
            found[place, said[place]] = np.zeros(n_topics)
        for place, tone in sorted(found):
            records.append((row, *spans[place], tone))
            cells.append(sparse.csr_matrix(found[place, tone]))
    rows, start, end, contribution, non_answer, given = map(np.array, zip(*records, strict=True))
    new = sparse.vstack(cells, format="csr")
    surest = new.max(axis=1).toarray().ravel()
    main = np.where(surest > 0, np.asarray(new.argmax(axis=1)).ravel(), NO_TOPIC)
    others = ~np.isin(old.row, checked.rows)
    order = np.argsort(np.append(old.row[others], rows), kind="stable")

    def joined(before: Array, after: Array) -> Array:
        return np.asarray(np.append(before[others], after)[order])

    return AssignedPassages(
        joined(old.row, rows),
        joined(old.start, start),
        joined(old.end, end),
        joined(old.topic, main),
        joined(old.probability, np.where(surest > 0, surest, 1)),
        joined(old.contribution, contribution),
        sentiment=joined(tones, given),
        confidences=sparse.vstack([confidences[others], new], format="csr")[order],
        non_answer=joined(unanswered, non_answer & (surest == 0)),
    )


def _marked(
    check: Checked, coded: Array, said: list[int], fits: Array, themes: Themes
) -> Iterator[tuple[int, int, int]]:
    """The passage, sentiment and topic of each mention that one text has by its check."""
    for own in dict.fromkeys(own for own, _ in check.marks):
        topics = sorted(own)
        topics = [topic for topic in topics if not themes.topics[topic].dropped] or topics
        wanted = {SENTIMENTS.index(tone) for marked, tone in check.marks if marked == own and tone}
        cells = np.argwhere(coded[:, topics]).tolist()
        cells = cells or [[*divmod(int(fits[:, topics].argmax()), len(topics))]]
        for tone in wanted or [None]:
            agreeing = [cell for cell in cells if said[cell[0]] == tone]
            spare = [cell for cell in cells if said[cell[0]] not in wanted]
            for place, column in agreeing or spare or cells[:1]:
                given = said[place] if tone is None else tone
                yield int(place), given, _topic_with(given, topics[column], topics, themes)


def _topic_with(tone: int, topic: int, topics: list[int], themes: Themes) -> int:
    """The one of its fitted theme that holds mentions with this sentiment."""
    if not themes.topics[topic].sentiment:
        return topic
    subject = themes.topics[topic].fitted_subject
    own = [n for n in topics if themes.topics[n].fitted_subject == subject]
    return next((n for n in own if themes.topics[n].sentiment == SENTIMENTS[tone]), own[0])


def requoted(
    page: ReportData, before: Coding, after: Coding, themes: Themes, clean: Clean
) -> tuple[ReportData, list[str]]:
    """The page with its excerpts drawn again, and new examples for those that lost their theme."""
    corpus = after.corpus
    assert corpus is not None
    quoter, outcomes, texts = Quoter(corpus, clean), after.rows.outcomes, corpus.texts or ()
    drawn = draw_excerpts(quoter, after.mentions, after.passages, outcomes, themes)
    topics, table, examples = list(page.topics), list(page.topics_table), list(after.examples)
    for k, topic in enumerate(themes):
        bits = 1 << SENTIMENTS.index(topic.sentiment) if topic.sentiment else 255
        had = k < before.mentions.shape[1] and before.mentions[:, k].astype(np.uint8) & bits > 0
        lost = np.flatnonzero(had & (after.mentions[:, k].astype(np.uint8) & bits == 0)).tolist()
        words = _letters(examples[k])
        if not words or (texts and any(words in _letters(texts[row]) for row in lost)):
            examples[k] = best_passage(drawn[k], topic.sentiment)
        topics[k] = replace(topics[k], documents=drawn[k], example=as_example(examples[k]))
        if table:
            table[k] = table[k] | {"example": examples[k]}
    return replace(page, topics=topics, topics_table=table), examples


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text)
