"""The tables of topics, drivers and documents, under any themes."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.splits import Split
from supertopics.core.summary import TopicSummary
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import Evidence
from supertopics.evaluation.themes.drivers import Drivers
from supertopics.jobs.fitting import split_column
from supertopics.models.columns import THEMES, codebook_themes, identifying_columns, theme_columns
from supertopics.report import ReportData
from supertopics.tables.cells import unescape_formula
from supertopics.text.naming import topics_table

# All that any fit writes. Any other column is the user's own.
COLUMNS = (
    *("topic", "name", "words", "share", "label", "label_weight", "coefficient"),
    *("theme", "side", "example", "parent", "description", "named_by", "sentiment"),
)


def fitted_topics(
    summary: TopicSummary,
    evidence: Evidence,
    themes: Themes,
    examples: Sequence[str],
    parents: Mapping[Any, Sequence[Any]] | None,
) -> pd.DataFrame:
    """A row for every topic, with the columns that no edit changes filled in."""
    table = topics_table(summary, [""] * len(examples)).assign(theme="", side="", example=examples)
    labels, weights = evidence.summary.labels, evidence.summary.label_topic
    # A topic that is no more common with any label than without it has none.
    closest = list(enumerate(evidence.ownership.closest))
    names = pd.Series([None if row is None else labels[row] for _, row in closest])
    if "label" in table and weights is not None:
        table["label"] = names
        table["label_weight"] = [np.nan if row is None else weights[row, k] for k, row in closest]
    if parents is not None:
        table["parent"] = names.map(
            {str(label): line[0] for label, line in parents.items() if line}
        )
    return table.assign(sentiment=[topic.sentiment for topic in themes])


def with_names(table: pd.DataFrame, themes: Themes) -> pd.DataFrame:
    """With the themes' names in the rows of `table`. Those of dropped topics go."""
    topics = [themes.topics[number] for number in table["topic"]]
    names = ["name", "theme", "side"]
    if any(topic.suggested_name for topic in themes):
        names += ["description", "named_by"]
    columns = {name: [getattr(topic, name) for topic in topics] for name in [*names, "sentiment"]}
    if "named_by" in columns.keys() - set(table):  # The released columns go first.
        table = table.drop(columns="sentiment", errors="ignore")
    return table.assign(**columns)[[not topic.dropped for topic in topics]]


def in_step(table: pd.DataFrame, before: ReportData, after: ReportData) -> pd.DataFrame:
    """A topics.csv with a row for every topic of `after`, and the examples that changed there."""
    written = {row["topic"]: row for row in after.topics_table}
    listed = set(table["topic"])
    if missing := [
        written.get(n, {"topic": n}) for n in range(len(after.topics)) if n not in listed
    ]:
        rows = pd.DataFrame(missing).reindex(columns=table.columns).dropna(axis=1, how="all")
        first = max(table.index, default=-1) + 1 if table.index.dtype.kind == "i" else len(table)
        table = pd.concat([table, rows.set_axis(range(first, first + len(rows)))])
    for old, new in zip(before.topics_table, after.topics_table, strict=False):
        if "example" in table and old.get("example") != new.get("example"):
            # A cell that the user has blanked stays so.
            is_shown = (table["example"].fillna("") != "") | (not old["example"])
            cells = (
                table["example"]
                .astype(object)
                .mask(is_shown & (table["topic"] == new["topic"]), new["example"])
            )
            table = table.assign(example=cells)
    return table


def with_topic_names(table: pd.DataFrame, themes: Themes) -> pd.DataFrame:
    """A table by topic, such as the effects, with each topic's `name`."""
    names = themes.names
    return table.assign(name=[names[number] for number in pd.to_numeric(table["topic"])])


_ROWS_AT_ONCE, _BYTES_IN_MEMORY = 20_000, 16_000_000
_NUMBERS = ("row", "topic_", "probability_")


def drivers_table(drivers: Drivers, examples: Sequence[str], mentions: Array) -> pd.DataFrame:
    """drivers.csv. Merged topics have the example of the one that is mentioned most."""
    sizes = np.count_nonzero(mentions, axis=0)
    leading = [max(map(int, cell.split("|")), key=sizes.item) for cell in drivers.table["topics"]]
    return drivers.table.assign(example=[examples[topic] for topic in leading], clear=drivers.clear)


def with_split_and_target(table: pd.DataFrame, corpus: Corpus, split: Split) -> pd.DataFrame:
    """Turn a table of predictions into that of documents.csv, in place."""
    place = table.columns.get_loc("prediction")
    table.insert(place, "target", corpus.target and corpus.target.values)
    table.insert(place, "split", split_column(corpus, split))
    table["checked"] = 0
    return table


class WaitingTables:
    """Batches of documents.csv, until they are written or asked for. They hold no text.

    Beyond some 50,000 rows they wait on disk, in a file that has no name and goes with them.
    """

    def __init__(self, tables: Iterable[pd.DataFrame] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._starts: dict[int, int] = {}
        weakref.finalize(self, self._file.close)
        for table in tables:
            self.add(table)

    def add(self, table: pd.DataFrame, place: int | None = None) -> None:
        """After the others, unless it has a `place` among them."""
        self._starts[len(self._starts) if place is None else place] = self._file.seek(
            0, os.SEEK_END
        )
        pickle.dump(table, self._file)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for _, start in sorted(self._starts.items()):
            self._file.seek(start)
            yield pickle.load(self._file)

    def __reduce__(self) -> tuple[Any, ...]:
        return WaitingTables, (list(self),)


@dataclass(frozen=True)
class Documents:
    """The rows of documents.csv, wherever they are: in memory, in a folder, or on a cluster.

    Attributes
    ----------
    batches : gives them in tables, under whatever themes they were made with
    mentions : (rows, topics). On a cluster it is filled in as the batches are scored
    routed : without a target, the rows whose `prediction` is a codebook's theme
    shares : (rows, topics) in place of the batches' own, once the rows have been recoded
    checks : the rows that are checked, in order, and the mentions that they have instead
    """

    batches: Callable[[], Iterable[pd.DataFrame]]
    mentions: Array
    routed: Array | None = None
    shares: Array | None = None
    checks: tuple[Array, Array] | None = None

    def under(self, themes: Themes) -> Generator[pd.DataFrame, None, None]:
        for table in self.batches():
            yield self.rethemed(table, themes)

    def table(self, themes: Themes) -> pd.DataFrame:
        return pd.concat(self.under(themes))

    def rethemed(self, table: pd.DataFrame, themes: Themes) -> pd.DataFrame:
        """Some of the rows, in any order, with the theme columns made again."""
        rows, names = table["row"].to_numpy() - 1, [f"topic_{k}" for k in range(len(themes))]
        if self.shares is not None:
            table = table.assign(top_topic=self.shares[rows].argmax(axis=1))
            first, end = table.columns.get_loc(names[0]), table.columns.get_loc(THEMES)
            recoded = pd.DataFrame(self.shares[rows], table.index, names)
            between = table.iloc[:, first:end].drop(columns=names, errors="ignore")
            table = pd.concat(
                [table.iloc[:, :first], recoded, between, table.iloc[:, end:]], axis=1
            )
        shares, mentions = table[names].to_numpy(), self.mentions[rows].astype(np.uint8)
        checked = np.isin(rows, () if self.checks is None else self.checks[0])
        if self.checks is not None:
            mentions[checked] = self.checks[1][np.searchsorted(self.checks[0], rows[checked])]
        if "checked" in table or checked.any():
            table = table.assign(checked=checked.astype(int))
        if self.routed is not None:
            allowed = np.where(checked[:, None], (shares + 1e-12) * (mentions > 0), shares)
            routed = codebook_themes(themes, allowed, self.routed[rows] | checked)
            table = table.assign(prediction=routed)
        columns = theme_columns(themes, shares, mentions)
        place = table.columns.get_loc(THEMES)
        earlier = takewhile(lambda name: name.startswith("theme_"), table.columns[place + 1 :])
        left, right = table.iloc[:, :place], table.iloc[:, place + 1 + len(list(earlier)) :]
        return pd.concat([left, pd.DataFrame(columns).set_axis(table.index), right], axis=1)


def read_documents(path: Path) -> Iterator[pd.DataFrame]:
    header = pd.read_csv(path, nrows=0).columns
    texts = [name for name in header if not name.startswith(_NUMBERS)]
    # Everything else is copied as it is written, so that no label is taken for a number.
    options = {"dtype": dict.fromkeys(texts, str), "na_filter": False}
    with pd.read_csv(path, chunksize=_ROWS_AT_ONCE, **options) as batches:
        for table in batches:
            table[texts] = table[texts].map(unescape_formula)
            yield table


def suspects_table(found: pd.DataFrame, corpus: Corpus, *, quotes: bool) -> pd.DataFrame:
    """suspects.csv. Its `text` is blank without `quotes`, and for ready counts."""
    rows = found["position"].to_numpy(dtype=int)
    known = pd.DataFrame(identifying_columns(corpus, rows))
    table = pd.concat([known, found.drop(columns="position").reset_index(drop=True)], axis=1)
    texts = corpus.texts if quotes else None
    table["text"] = pd.Series([texts[row] if texts else "" for row in rows.tolist()], dtype=object)
    return table if corpus.index is None else table.set_axis(corpus.index[rows])
