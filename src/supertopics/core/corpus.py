"""The one container of rows, from the reader to the report."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeVar, runtime_checkable

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array, Counts, Stored, StoredCounts
from supertopics.core.notes import Note
from supertopics.core.predictions import columns_at
from supertopics.core.targets import Target

T = TypeVar("T")
_PER_ROW = (
    *("texts", "target", "ids", "groups", "times", "controls", "segments", "index"),
    *("has_text", "copies", "counts", "ngrams", "passages", "positions", "column_ends", "weights"),
)


class PerRow(Protocol):
    """Anything that is kept for each row of a corpus."""

    def take(self, rows: Array) -> "PerRow": ...


class TermCounts(Protocol):
    """How often each text holds each word and pair, with a column for every possible key."""

    @property
    def by_key(self) -> Counts: ...

    def take(self, rows: Array | slice) -> "TermCounts": ...


@runtime_checkable
class Embedded(Protocol):
    """Passages that have been through a sentence encoder."""

    def text_embeddings(self) -> Array:
        """(rows, dimensions)."""


class StoredTexts(Stored, Sequence[str]):
    """Texts that stay on a cluster's workers. Indexing brings them all here."""

    n_characters: int

    def __getitem__(self, place: Any) -> Any:
        return self.fetch()[place]

    @abstractmethod
    def map_blocks(
        self, function: Callable[..., Any], argument: Any, description: str
    ) -> list[Any]:
        """`function(texts, argument)` for each piece of the whole table, in order."""

    @abstractmethod
    def fit_and_count(self, vectorizer: Any, trains: Array, sample: Array) -> StoredCounts:
        """Fit to the rows that train, and count all. The `sample` rows settle the text rules."""


@dataclass(frozen=True)
class Corpus:
    """Rows in input order. `texts` and `counts` may be `Stored` on a cluster's workers.

    Attributes
    ----------
    texts : "" where blank; several columns are joined by a blank line. None for ready counts
    groups : objects of str
    times : datetime64, or float64 for plain numbers
    controls : float columns with NaN gaps, or object columns of str with None gaps
    segments : columns of group names
    index : of the user's DataFrame
    has_text : False where the text is blank; such a row is neither trained on nor scored
    copies : equal for texts that repeat each other
    counts : (rows, words) sparse
    ngrams : every word and pair of the texts
    passages : what a model's `prepare` adds, such as embeddings, in a type of its own
    positions : each row's place in the input
    column_ends : (rows, text columns) where each ends in the joined text; None for only one
    weights : how many people each row stands for, on any scale; None if all count alike
    parents : each label's ancestors, nearest first
    text_columns, target_columns, id_column, time_column, weight_column : names that can be passed
        back as options
    source : the file's base name, or words such as "a DataFrame"
    description : the format and dialect, for the user to read
    notes : what the reader decided or set aside, and why
    """

    texts: Sequence[str] | None
    target: Target | None = None
    ids: list[str] | None = None
    groups: Array | None = None
    times: Array | None = None
    controls: pd.DataFrame | None = None
    segments: pd.DataFrame | None = None
    index: pd.Index | None = None
    has_text: Array = field(default_factory=lambda: np.empty(0, dtype=bool))
    copies: Array | None = None
    counts: Counts = None
    ngrams: TermCounts | None = None
    passages: PerRow | None = None
    positions: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    column_ends: Array | None = None
    weights: Array | None = None

    parents: Mapping[Any, Sequence[Any]] | None = None
    text_columns: list[str] = field(default_factory=list)
    target_columns: list[str] = field(default_factory=list)
    id_column: str | None = None
    time_column: str = "time"
    weight_column: str | None = None
    source: str = "a list"
    description: str = "in memory"
    has_header: bool = True
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not len(self.has_text):
            filled = self.counts.getnnz(axis=1) if self.texts is None else map(len, self.texts)
            object.__setattr__(self, "has_text", np.fromiter(filled, dtype=int) > 0)
        if not len(self.positions):
            object.__setattr__(self, "positions", np.arange(len(self.has_text)))

    def __len__(self) -> int:
        return len(self.has_text)

    def take(self, rows: Array) -> Self:
        """The rows at these positions, or where this mask is true."""
        if rows.dtype == bool and rows.all():
            return self
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, **{name: _take(getattr(self, name), places) for name in _PER_ROW})

    def in_memory(self) -> Self:
        stored = {name: part for name, part in vars(self).items() if isinstance(part, Stored)}
        return replace(self, **{name: part.fetch() for name, part in stored.items()})

    def questions(self, rows: Array, starts: Array) -> Array:
        """The name of the text column that holds each offset into a row's text."""
        names = np.array(self.text_columns or [""], dtype=object)
        return np.asarray(names[columns_at(self.column_ends, rows, starts)])

    def passages_as(self, kind: type[T]) -> T:
        """`passages`, for the model that prepared them."""
        assert isinstance(self.passages, kind)
        return self.passages

    @property
    def given_texts(self) -> Sequence[str]:
        """`texts`, for a step that ready counts never reach."""
        assert self.texts is not None
        return self.texts

    @property
    def stored(self) -> bool:
        """Whether the rows stay on a cluster's workers."""
        return isinstance(self.texts, Stored)

    @property
    def labelled(self) -> Array:
        """Rows with both a text and a target."""
        if self.target is None:
            return np.zeros_like(self.has_text)
        return np.asarray(self.has_text & self.target.labelled)

    @property
    def testable(self) -> Array:
        """The labelled rows, but for those of weight 0, which count in no figure."""
        return self.labelled if self.weights is None else self.labelled & (self.weights > 0)

    @property
    def classes(self) -> Array:
        return np.empty(0) if self.target is None else self.target.classes

    @property
    def strata(self) -> Array | None:
        return None if self.target is None else self.target.strata

    @property
    def split_keys(self) -> Array | None:
        """The `groups` of `fit` and of the splits: moments in order, or else the groups."""
        if self.times is None:
            return self.groups
        return np.asarray(pd.factorize(self.times, sort=True)[0].astype("datetime64[s]"))

    @property
    def n_words(self) -> Array:
        """The known words of each text."""
        if self.counts.dtype == np.int32:  # `sum` would copy them all into a wider type.
            return np.asarray(self.counts @ np.ones(self.counts.shape[1], np.int32), np.int64)
        return np.asarray(self.counts.sum(axis=1)).ravel()


def _take(column: Any, rows: Array) -> Any:
    if column is None:
        return None
    if isinstance(column, list):
        return [column[row] for row in rows]
    if isinstance(column, pd.DataFrame):
        return column.take(rows).reset_index(drop=True)
    return column[rows] if hasattr(column, "shape") else column.take(rows)
