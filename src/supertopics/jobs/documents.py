"""The table of documents.csv, held in memory or made in batches when it is wanted."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core.corpus import Corpus
from supertopics.core.splits import Split
from supertopics.jobs.holdout import split_column
from supertopics.models.text_model import TextModel
from supertopics.tables import write_table, write_table_batches


class DocumentBatches(ABC):
    """Rows that are scored only when they are written or asked for."""

    @abstractmethod
    def tables(self, model: TextModel) -> Generator[pd.DataFrame, None, None]:
        """In input order."""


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
