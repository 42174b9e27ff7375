"""Arrow's rows, from a file of a dataset or from another library's data frame, to tables."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from supertopics.tables.table import Format, Request, Table, joined_frames, row_numbers

_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class ArrowRows:
    """A fragment of a dataset, with nested fields as columns of their own.

    Attributes
    ----------
    fields : each column's expression, or its values if pandas kept it as a range
    """

    fragment: Any
    schema: Any
    fields: dict[str, Any]

    @classmethod
    def of(cls, fragment: Any, schema: Any) -> "ArrowRows":
        """Find the columns, among them a named index that pandas stored only as metadata."""
        fields = dict(_flat_fields(schema))
        for index in (schema.pandas_metadata or {}).get("index_columns", ()):
            if isinstance(index, dict) and isinstance(index.get("name"), str):
                fields.setdefault(
                    index["name"], range(index["start"], index["stop"], index["step"])
                )
        return cls(fragment, schema, fields)

    def frames(
        self, names: Collection[str], batch_rows: int | None, row_groups: Any = None, first: int = 0
    ) -> Iterator[pd.DataFrame]:
        """These columns, with little read ahead. `first` is the row at which `row_groups` start."""
        ranges = {n: self.fields[n] for n in names if isinstance(self.fields[n], range)}
        some = self.fragment.subset(row_group_ids=row_groups) if row_groups else self.fragment
        for batch in some.to_batches(
            schema=self.schema,
            columns={n: ds.scalar(0) if n in ranges else self.fields[n] for n in names},
            batch_size=batch_rows or _BATCH_ROWS,
            batch_readahead=1,
            fragment_scan_options=ds.ParquetFragmentScanOptions(
                use_buffered_stream=True, pre_buffer=False
            ),
            use_threads=False,
        ):
            rows, first = slice(first, first + len(batch)), first + len(batch)
            if len(batch):
                yield _as_frame(batch).assign(**{n: values[rows] for n, values in ranges.items()})


def tables_of_parts(
    parts: Iterable[Callable[[list[str], int | None], Iterator[pd.DataFrame]]],
    names: list[str],
    source: str,
    format: Format,
    description: str,
    request: Request,
) -> Iterator[Table]:
    """Read the columns that the request needs. The others are there, but blank.

    Each of `parts` gives its frames for some columns and a batch's size.
    """
    empty = Table(pd.DataFrame(columns=names), source, format, description)
    needed = sorted(empty.needed(request)) or names[:1]
    frames: Iterable[pd.DataFrame] = (
        frame for part in parts for frame in part(needed, request.batch_rows)
    )
    if request.batch_rows is None:
        frames = [joined_frames(whole)] if (whole := list(frames)) else []
    first = 1
    for frame in frames:
        blank = pd.arrays.ArrowExtensionArray(pa.nulls(len(frame)))  # It takes no memory.
        columns = {name: frame[name].array if name in frame else blank for name in names}
        rows = pd.DataFrame(columns, row_numbers(len(frame), first), copy=False)
        yield Table(rows, source, format, description)
        first += len(frame)
    if first == 1:
        yield empty


def as_pandas(values: Any) -> Any:
    """A data frame or series of Polars, Arrow and the like as pandas'; anything else as it is."""
    if isinstance(values, pd.DataFrame | pd.Series):
        return values
    name = getattr(values, "name", None)
    if hasattr(values, "collect") and hasattr(values, "collect_schema"):  # A lazy frame.
        values = values.collect()
    rows = values.to_arrow() if hasattr(values, "to_arrow") else values
    if isinstance(rows, pa.Array | pa.ChunkedArray):
        return _as_frame(pa.table({"": rows}))[""].rename(name or None)
    if not hasattr(rows, "__arrow_c_stream__"):
        return values
    rows = pa.table(rows)
    while any(pa.types.is_struct(column.type) for column in rows.schema):
        rows = rows.flatten()
    return _as_frame(rows)


def _as_frame(rows: Any) -> pd.DataFrame:
    """Long integers stay exact beside gaps, and a date may lie beyond Python's years."""
    frame = rows.to_pandas(ignore_metadata=True, integer_object_nulls=True, date_as_object=False)
    for field in rows.schema:
        if getattr(field.type, "extension_name", None) == "arrow.uuid":
            frame[field.name] = pd.Series(rows[field.name].to_pylist(), dtype=object)
    return frame


def _flat_fields(fields: Collection[Any], *path: str) -> Iterator[tuple[str, Any]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _flat_fields(field.type, *path, field.name)
        elif field.name != "__index_level_0__":
            yield ".".join((*path, field.name)), ds.field((*path, field.name))
