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
from supertopics.report.data import ReportData, TypicalText
from supertopics.report.formats import shorten
from supertopics.report.quotes import Annotate, Quoter

_N_QUOTES, _QUOTE_LENGTH, _EXAMPLE_LENGTH = 4, 260, 150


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
    is_open = ~checked.known(n_topics) & open_topics
    records, cells, n_scored = [], [], 0
    for row, check, undecided in zip(checked.rows.tolist(), checked.checks, is_open, strict=True):
        own = slice(*np.searchsorted(old.row, [row, row + 1]))
        spans = [*zip(old.start[own], old.end[own], old.contribution[own], strict=True)]
        coded, said = confidences[own].toarray(), tones[own].tolist()
        fits = (old.end[own] - old.start[own])[:, None] + np.zeros(n_topics)
        if coding.scores is not None:
            fits, n_scored = coding.scores[n_scored:][: len(spans)], n_scored + len(spans)
        if not spans:
            length = 0 if coding.corpus.texts is None else len(coding.corpus.texts[row])
            spans, said, coded = [(0, length, np.nan)], [0], np.zeros((1, n_topics))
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
    rows, start, end, contribution, given = map(np.array, zip(*records, strict=True))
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
    page: ReportData, before: Coding, after: Coding, themes: Themes, annotate: Annotate
) -> tuple[ReportData, list[str]]:
    """The page and the examples, with others in place of texts that have lost their theme."""
    corpus, passages = after.corpus, after.passages
    assert corpus is not None
    topics, table, examples = list(page.topics), list(page.topics_table), list(after.examples)
    if passages is None:
        return page, examples
    quoter = Quoter(corpus.texts, corpus.ids, annotate, corpus.positions + 1, _QUOTE_LENGTH)
    passage, topic_of, confidence = passages.entries()
    lengths, tones = passages.end - passages.start, passages.sentiment_names()
    # Sure, and neither a fragment nor too long to show.
    merit = (
        confidence * np.minimum(lengths / 40, _EXAMPLE_LENGTH / (lengths + 1)).clip(0, 1)[passage]
    )
    for k, topic in enumerate(themes):
        bits = 1 << SENTIMENTS.index(topic.sentiment) if topic.sentiment else 255
        has = after.mentions[:, k].astype(np.uint8) & bits > 0
        is_new = k >= before.mentions.shape[1]
        lost = ~has & (is_new or before.mentions[:, k].astype(np.uint8) & bits > 0)
        gone = set((corpus.positions[lost] + 1).tolist())
        kept = [document for document in topics[k].documents if document.row not in gone]
        words, texts = _letters(examples[k]), corpus.texts or ()
        is_stale = bool(words and texts) and any(
            words in _letters(texts[row]) for row in np.flatnonzero(lost).tolist()
        )
        if kept and len(kept) == len(topics[k].documents) and not is_stale:
            continue
        own = np.flatnonzero(
            (topic_of == k) & (tones[passage] == topic.sentiment if topic.sentiment else True)
        )
        best, seen = passage[own[np.argsort(-merit[own], kind="stable")]], set[int]()
        for place in best[: 10 * _N_QUOTES].tolist():
            row, span = int(passages.row[place]), (passages.start[place], passages.end[place])
            if corpus.texts is not None and not seen and (is_stale or not words):
                examples[k], is_stale = annotate(corpus.texts[row][slice(*span)])[0].strip(), False
            document = quoter.passages(row, span, np.array([span]))
            is_fresh = after.keys[row].digest not in seen and all(
                d.row != document.row for d in kept
            )
            if is_fresh and len(kept) < _N_QUOTES:
                share = (passages.row[best] == row).sum() / (passages.row == row).sum()
                kept.append(
                    TypicalText(**vars(document), share=share, outcome=_outcome(after, row))
                )
            seen.add(after.keys[row].digest)
        examples[k] = "" if is_stale else examples[k]
        topics[k] = replace(
            topics[k], documents=kept, example=shorten(examples[k], _EXAMPLE_LENGTH)
        )
        if table:
            table[k] = table[k] | {"example": examples[k]}
    return replace(page, topics=topics, topics_table=table), examples


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text)


def _outcome(coding: Coding, row: int) -> object:
    outcomes = coding.rows.outcomes
    if not outcomes.labelled[row]:
        return None
    if outcomes.values.dtype != bool:
        return outcomes.values[row, 0]
    labels = [outcomes.labels[n] for n in np.flatnonzero(outcomes.values[row])]
    return labels[0] if len(labels) == 1 else labels
