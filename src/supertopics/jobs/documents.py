"""The table of documents.csv, held in memory or made in batches when it is wanted."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.splits import Split
from supertopics.core.themes import Themes
from supertopics.jobs.holdout import split_column
from supertopics.models.columns import THEMES, theme_columns
from supertopics.models.text_model import TextModel
from supertopics.tables import write_table, write_table_batches
from supertopics.tables.cells import unescape_formula

_ROWS_AT_ONCE = 20_000
_NUMBERS = ("row", "topic_", "probability_")


class DocumentBatches(ABC):
    """Rows that are scored only when they are written or asked for."""

    @abstractmethod
    def tables(self, model: TextModel) -> Generator[pd.DataFrame, None, None]:
        """In input order."""

    @abstractmethod
    def mentions(self) -> Array:
        """(rows, topics) bool, once `tables` has been gone through."""


class DocumentsField:
    """A dataclass field that may be given `DocumentBatches`, and reads as a DataFrame."""

    def __get__(self, analysis: Any, owner: type | None = None) -> pd.DataFrame:
        if analysis is None:
            return self
        if isinstance(held := held_documents(analysis), DocumentBatches):
            with closing(held.tables(analysis.model)) as tables:
                analysis.documents = pd.concat(tables, ignore_index=True)
        return held_documents(analysis)

    def __set__(self, analysis: Any, documents: pd.DataFrame | DocumentBatches) -> None:
        vars(analysis)["documents"] = documents


def held_documents(analysis: Any) -> pd.DataFrame | DocumentBatches:
    """An analysis's documents as they are, without scoring any."""
    return vars(analysis)["documents"]


def write_documents(
    documents: pd.DataFrame | DocumentBatches, model: TextModel, path: Path
) -> None:
    if isinstance(documents, DocumentBatches):
        with closing(documents.tables(model)) as tables:
            write_table_batches(tables, path)
    else:
        write_table(documents, path)


def with_split_and_target(table: pd.DataFrame, corpus: Corpus, split: Split) -> pd.DataFrame:
    """Turn a table of predictions into that of documents.csv, in place."""
    place = table.columns.get_loc("prediction")
    table.insert(place, "target", corpus.target and corpus.target.values)
    table.insert(place, "split", split_column(corpus, split))
    return table


def rethemed(table: pd.DataFrame, themes: Themes, mentions: Array) -> pd.DataFrame:
    """Rows of documents.csv, in any order, with the theme columns made again."""
    shares = table[[f"topic_{topic}" for topic in range(len(themes))]].to_numpy()
    columns = theme_columns(themes, shares, mentions[table["row"].to_numpy() - 1])
    place = table.columns.get_loc(THEMES)
    earlier = takewhile(lambda name: name.startswith("theme_"), table.columns[place + 1 :])
    left, right = table.iloc[:, :place], table.iloc[:, place + 1 + len(list(earlier)) :]
    return pd.concat([left, pd.DataFrame(columns).set_axis(table.index), right], axis=1)


def rewrite_documents(path: Path, staging: Path, themes: Themes, mentions: Array) -> None:
    """Write a saved documents.csv into `staging` with new theme columns, a batch at a time."""

    def tables() -> Iterator[pd.DataFrame]:
        header = pd.read_csv(path, nrows=0).columns
        texts = [name for name in header if not name.startswith(_NUMBERS)]
        # Everything else is copied as it is written, so that no label is taken for a number.
        options = {"dtype": dict.fromkeys(texts, str), "na_filter": False}
        with pd.read_csv(path, chunksize=_ROWS_AT_ONCE, **options) as batches:
            for table in batches:
                table[texts] = table[texts].map(unescape_formula)
                yield rethemed(table, themes, mentions)

    write_table_batches(tables(), staging / path.name)
