"""From raw texts to passages with their embeddings and words."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.memory import make_room
from supertopics.core.predictions import columns_at, match_questions
from supertopics.core.state import SavedState, State
from supertopics.models.passages.vectors import CELLS_AT_ONCE, membership
from supertopics.models.running.checkpoints import Arrays
from supertopics.models.running.cluster import ClusterExecutor, open_cluster
from supertopics.models.running.executor import Executor, Job, Monitor
from supertopics.text import Vectorizer
from supertopics.text.cleaning.non_answers import opens_as_non_answer
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.encoders import (
    DEFAULT_ENCODER,
    MULTILINGUAL_ENCODER,
    Encoder,
    embed,
    open_encoder,
    open_tone_encoder,
    restore_encoder,
)
from supertopics.text.encoders.embedding import Encode, width_of
from supertopics.text.passages import PASSAGE_RULES, Passages, split_passages
from supertopics.text.tokens.ngrams import Ngrams, count_ngrams
from supertopics.text.tokens.tokenizer import BREAK, is_wordlike

# The tone encoder's vectors vary about half as much as the other's, and predict no less.
_TONE_SCALE = 2
# A gigabyte. More, as when a large folder is recoded, are kept on disk.
_CELLS_IN_MEMORY = 250_000_000
_PASSAGES_AT_ONCE = 20_000


@dataclass(frozen=True)
class Resources:
    """Where the encoding runs and is kept. None of it changes a result."""

    n_jobs: int | None = None
    scheduler: Any = None
    cache_dir: Any = None

    def encode(self, encoder: Encoder, texts: Sequence[str]) -> Array:
        """(texts, dimensions) unit vectors."""
        with ExitStack() as stack:
            run = None
            if self.scheduler is not None:
                run = partial(_on_cluster, stack.enter_context(open_cluster(self.scheduler)))
            n_jobs = Executor(self.n_jobs).n_threads
            return embed(encoder, texts, cache_dir=self.cache_dir, n_jobs=n_jobs, run=run)


@dataclass(frozen=True)
class Reader:
    """All that decides a text's passages and their vectors, which a model keeps for good.

    `tone_encoder` reads sentiments, where `encoder` is better at subjects alone. `questions`
    are the names of the fit's text columns.
    """

    encoder: Encoder
    rules: TextRules
    passage_rules: int = PASSAGE_RULES
    tone_encoder: Encoder | None = None
    questions: Sequence[str] = ()

    @classmethod
    def open(cls, source: Any, rules: TextRules) -> Self:
        """With the encoder that is named, or else those for the texts' languages."""
        if source is not None or rules.tokenizer.languages != ("en",):
            return cls(open_encoder(MULTILINGUAL_ENCODER if source is None else source), rules)
        return cls(open_encoder(DEFAULT_ENCODER), rules, tone_encoder=open_tone_encoder())

    def read(
        self, corpus: Corpus, vectorizer: Vectorizer | None, resources: Resources
    ) -> "EmbeddedPassages":
        """Split and encode. Words are counted only if there is a `vectorizer`."""
        spans = split_passages(corpus.given_texts, self.rules, self.passage_rules)
        columns = columns_at(corpus.column_ends, spans.row, spans.start)
        asked = match_questions(self.questions, corpus.text_columns)[columns]
        strings, counts = spans.texts.tolist(), None
        if vectorizer is None:
            ngrams = count_ngrams(strings, self.rules)
        else:
            counts, _, ngrams = vectorizer.count_with_ngrams(strings)
        places, distinct = pd.factorize(spans.texts)
        vectors, width = self._embed(distinct.tolist(), resources)
        lexicon = Lexicon(self, resources, width)
        return EmbeddedPassages(lexicon, spans, vectors, places, ngrams, counts, asked)

    def _embed(self, strings: list[str], resources: Resources) -> tuple[Array, int]:
        """Both encoders' vectors side by side, and the width of the first's."""
        make_room(len(strings))
        width = width_of(self.encoder)
        shape = len(strings), width + (width_of(self.tone_encoder) if self.tone_encoder else 0)
        if shape[0] * shape[1] <= _CELLS_IN_MEMORY:
            vectors = np.empty(shape, np.float32)
        else:  # The file has no name, and goes with the array.
            with tempfile.TemporaryFile() as file:
                vectors = np.asarray(np.memmap(file, np.float32, "w+", shape=shape))
        for first in range(0, len(strings), _PASSAGES_AT_ONCE):
            own = slice(first, first + _PASSAGES_AT_ONCE)
            vectors[own, :width] = resources.encode(self.encoder, strings[own])
            if self.tone_encoder is not None:
                vectors[own, width:] = self.tones(strings[own], resources)
        return vectors, width

    @property
    def tone_key(self) -> str | None:
        """Equal for readers whose `tones` are."""
        key = (self.tone_encoder or self.encoder).cache_key
        return key and key + "-scaled" * (self.tone_encoder is not None)

    def tones(self, texts: Sequence[str], resources: Resources) -> Array:
        """The vectors that sentiments are read from."""
        if self.tone_encoder is None:
            return resources.encode(self.encoder, texts)
        return _TONE_SCALE * resources.encode(self.tone_encoder, texts)

    def export_state(self) -> State:
        """The encoders' identities, and the versions of the rules."""
        return {
            "encoder": self.encoder.export_state(),
            "rules": self.rules.export_state(),
            "passage_rules": self.passage_rules,
            "tone_encoder": self.tone_encoder and self.tone_encoder.export_state(),
            "questions": list(self.questions),
        }

    @classmethod
    def from_state(cls, state: SavedState, source: Any) -> Self:
        """`source` says where the encoder is now. It is not looked for until it is used."""
        return cls(
            restore_encoder(state.section("encoder"), source),
            TextRules.from_state(state.section("rules")),
            state.value("passage_rules", int),
            restore_encoder(state.section("tone_encoder")) if state.has("tone_encoder") else None,
            state.strings("questions") if state.has("questions") else (),
        )


class Lexicon:
    """The vectors of words, phrases and definitions, each encoded alone and only once."""

    def __init__(self, reader: Reader, resources: Resources, width: int) -> None:
        self.reader, self.resources, self.width = reader, resources, width
        self._known: dict[str, Array] = {}
        self._chunk_words = cache(reader.rules.tokenizer.chunk_words)

    def vectors(self, strings: Sequence[str]) -> Array:
        if new := [string for string in dict.fromkeys(strings) if string not in self._known]:
            with progress.reporting_to(None):
                encoded = replace(self.resources, scheduler=None).encode(self.reader.encoder, new)
            self._known.update(zip(new, encoded, strict=True))
        found = [self._known[string] for string in strings]
        return np.array(found, np.float32).reshape(len(strings), self.width)

    def words(self, text: str) -> list[str]:
        """In lower case, with "" for punctuation."""
        return [word for chunk in text.split() for word in self._chunk_words(chunk)]

    def spelling(self, phrase: str) -> str:
        """As the words of a passage are spelt."""
        return " ".join(filter(None, self.words(phrase)))


@dataclass(frozen=True)
class Words:
    """
    Attributes
    ----------
    tokens : each passage's words, with "" for punctuation
    distinct, incidence : the words of substance, and sparse (passages, words) which has which
    """

    tokens: list[list[str]]
    distinct: list[str]
    incidence: Counts

    @classmethod
    def of(cls, tokens: list[list[str]], stop_words: frozenset[str]) -> Self:
        every = {word for own in tokens for word in own} - stop_words - {BREAK}
        columns = {word: n for n, word in enumerate(sorted(filter(is_wordlike, every)))}
        rows = [[columns[word] for word in own if word in columns] for own in tokens]
        indices, starts = [n for row in rows for n in row], np.cumsum([0, *map(len, rows)])
        cells = np.ones(len(indices), bool), indices, starts
        return cls(tokens, list(columns), sparse.csr_matrix(cells, (len(rows), len(columns))))

    def holding(self, pattern: re.Pattern[str]) -> Array:
        """The passages in which it matches, with a space before and after each word."""
        text, ends = self._joined
        return np.searchsorted(ends, [found.start() for found in pattern.finditer(text)], "right")

    @cached_property
    def _joined(self) -> tuple[str, Array]:
        lines = [f" {' '.join(own)} \n" for own in self.tokens]
        return "".join(lines), np.cumsum([len(line) for line in lines])


@dataclass(frozen=True, eq=False)
class EmbeddedPassages:
    """The passages of some texts. Parts of a corpus share one array of vectors, to save memory.

    Attributes
    ----------
    vectors, places : a passage's embedding is `vectors[places[passage]]`: its subject's vector,
        and then its tone's if that has an encoder of its own
    ngrams : every word and pair of each passage
    counts : (passages, words) sparse, in a `Vectorizer`'s columns; None without one
    questions : (passages,) places among the reader's questions; -1 for none of them
    """

    lexicon: Lexicon
    spans: Passages
    vectors: Array
    places: Array
    ngrams: Ngrams
    counts: Counts
    questions: Array

    def __len__(self) -> int:
        return len(self.places)

    @property
    def reader(self) -> Reader:
        return self.lexicon.reader

    def take(self, rows: Array | slice) -> Self:
        """The passages of those texts."""
        return self._part(self.spans.take(rows), self.spans.positions(rows))

    def some(self, kept: Array) -> Self:
        """Those passages, in order, of the same texts."""
        spans = self.spans
        indptr = np.searchsorted(kept, spans.indptr)
        return self._part(
            Passages(indptr, spans.start[kept], spans.end[kept], spans.texts[kept]), kept
        )

    def _part(self, spans: Passages, kept: Array) -> Self:
        return replace(
            self,
            spans=spans,
            places=self.places[kept],
            ngrams=self.ngrams.take(kept),
            questions=self.questions[kept],
            counts=None if self.counts is None else self.counts[kept],
        )

    def batches(self, width: int) -> Iterator[tuple[Self, slice]]:
        """Whole texts, few enough for an array of `width` columns, and their passages' places."""
        indptr, step = self.spans.indptr, max(CELLS_AT_ONCE // width, 1)
        # A text counts as one passage more, so that blank texts fill a batch too.
        batch_of_row = (indptr[:-1] + np.arange(self.spans.n_rows)) // step
        cuts = [0, *(np.flatnonzero(np.diff(batch_of_row)) + 1), self.spans.n_rows]
        for first, last in pairwise(cuts):
            yield self.take(slice(first, last)), slice(indptr[first], indptr[last])

    def embeddings(self, passages: Array | slice = slice(None)) -> Array:
        """(passages, dimensions) a copy."""
        return np.asarray(self.vectors[self.places[passages]])

    def subjects(self) -> Array:
        """(passages, dimensions) the vectors that themes are told by."""
        return np.asarray(self.vectors[self.places, : self.lexicon.width])

    def tones(self) -> Array:
        """(passages, dimensions) those that sentiments are read from."""
        return np.asarray(self.vectors[self.places, self.lexicon.width % self.vectors.shape[1] :])

    def by_question(self, non_answer: Array) -> Self:
        """With each term once more as its question's own, so that it can weigh otherwise there.

        One non-answer is as good as another, so they have a term for their question and no more.
        """
        declined = non_answer | self.declined()
        kinds = np.where(self.questions < 0, -1, 2 * self.questions + declined)
        return replace(self, ngrams=self.ngrams.by_group(kinds, ~non_answer))

    def answers(self) -> Array:
        """(passages,) numbers that rise with each text, and with each question within it."""
        rows, questions = np.diff(self.spans.row, prepend=-1), np.diff(self.questions, prepend=0)
        return np.asarray(np.cumsum((rows != 0) | (questions != 0)) - 1)

    def declined(self) -> Array:
        """(passages,) those of an answer that opens as a non-answer: "Nothing, it was lovely"."""
        answers = self.answers()
        openings = self.spans.texts[np.unique(answers, return_index=True)[1]]
        return np.array([opens_as_non_answer(text) for text in openings], bool)[answers]

    def words(self, stop_words: frozenset[str]) -> Words:
        return Words.of([self.lexicon.words(text) for text in self.spans.texts], stop_words)

    @property
    def sizes(self) -> Array:
        """(texts,) how many passages each has."""
        return np.diff(self.spans.indptr)

    def averaging(self) -> Counts:
        """Sparse (texts, passages), whose product with an array is its mean in each text."""
        weights = (1 / self.sizes[self.spans.row]).astype(np.float32)
        return membership(self.spans.row, self.spans.n_rows, weights)

    def text_embeddings(self) -> Array:
        """(texts, dimensions) the mean of each text's passages; zeros if it has none."""
        means = self.averaging()
        parts = (means.data, self.places[means.indices], means.indptr)
        return np.asarray(type(means)(parts, (means.shape[0], len(self.vectors))) @ self.vectors)


def _on_cluster(
    cluster: ClusterExecutor, encode: Encode, chunks: list[list[str]]
) -> Iterator[tuple[int, Array]]:
    shared = cluster.share(encode)
    jobs = [Job("encoding passages", _encode_chunk, (shared, chunk)) for chunk in chunks]
    results = cluster.stream(jobs, "Encoding passages")
    for index in range(len(jobs)):
        with progress.reporting_to(None):  # `embed` reports this work itself
            result = next(results)
        yield index, result["vectors"]


def _encode_chunk(encode: Encode, texts: list[str], monitor: Monitor) -> Arrays:
    return {"vectors": encode(texts)}
