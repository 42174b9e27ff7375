"""From raw texts to passages with their embeddings and words."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.core.state import SavedState, State
from supertopics.models.passages.vectors import CELLS_AT_ONCE, membership
from supertopics.models.running.checkpoints import Arrays
from supertopics.models.running.cluster import ClusterExecutor, open_cluster
from supertopics.models.running.executor import Executor, Job, Monitor
from supertopics.text import Vectorizer
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.encoders import Encoder, embed, restore_encoder
from supertopics.text.encoders.embedding import Encode
from supertopics.text.passages import PASSAGE_RULES, Passages, split_passages
from supertopics.text.tokens.ngrams import Ngrams, count_ngrams


@dataclass(frozen=True)
class Resources:
    """Where the encoding runs and is kept. None of it changes a result."""

    n_jobs: int | None = None
    scheduler: Any = None
    cache_dir: Any = None


@dataclass(frozen=True)
class Reader:
    """All that decides a text's passages and their vectors, which a model keeps for good."""

    encoder: Encoder
    rules: TextRules
    passage_rules: int = PASSAGE_RULES

    def read(
        self, texts: Sequence[str], vectorizer: Vectorizer | None, resources: Resources
    ) -> "EmbeddedPassages":
        """Split and encode. Words are counted only if there is a `vectorizer`."""
        spans = split_passages(texts, self.rules, self.passage_rules)
        strings = spans.texts.tolist()
        counts = unknown = None
        if vectorizer is None:
            ngrams = count_ngrams(strings, self.rules)
        else:
            counts, unknown, ngrams = vectorizer.count_with_ngrams(strings)
        self.encoder.check_language(texts)
        vectors = self.encode(strings, resources)
        places = np.arange(len(spans))
        return EmbeddedPassages(self, spans, vectors, places, ngrams, counts, unknown)

    def encode(self, texts: Sequence[str], resources: Resources) -> Array:
        """(texts, dimensions) unit vectors."""
        with ExitStack() as stack:
            run = None
            if resources.scheduler is not None:
                run = partial(_on_cluster, stack.enter_context(open_cluster(resources.scheduler)))
            n_jobs = Executor(resources.n_jobs).n_threads
            return embed(self.encoder, texts, cache_dir=resources.cache_dir, n_jobs=n_jobs, run=run)

    def export_state(self) -> State:
        """The encoder's identity, and the versions of the rules."""
        return {
            "encoder": self.encoder.export_state(),
            "rules": self.rules.export_state(),
            "passage_rules": self.passage_rules,
        }

    @classmethod
    def from_state(cls, state: SavedState, source: Any) -> Self:
        """`source` says where the encoder is now. It is not looked for until it is used."""
        return cls(
            restore_encoder(state.section("encoder"), source),
            TextRules.from_state(state.section("rules")),
            state.value("passage_rules", int),
        )


@dataclass(frozen=True, eq=False)
class EmbeddedPassages:
    """The passages of some texts. Parts of a corpus share one array of vectors, to save memory.

    Attributes
    ----------
    vectors, places : a passage's embedding is `vectors[places[passage]]`
    ngrams : every word and pair of each passage
    counts : (passages, words) sparse, in a `Vectorizer`'s columns; None without one
    unknown : (passages,) the words that it neither counts nor stops
    """

    reader: Reader
    spans: Passages
    vectors: Array
    places: Array
    ngrams: Ngrams
    counts: Counts
    unknown: Array | None

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: Array | slice) -> Self:
        """The passages of those texts."""
        kept = self.spans.positions(rows)
        return replace(
            self,
            spans=self.spans.take(rows),
            places=self.places[kept],
            ngrams=self.ngrams.take(kept),
            counts=None if self.counts is None else self.counts[kept],
            unknown=None if self.unknown is None else self.unknown[kept],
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
