"""Tables whose log says which of their Parquet files count: Delta, Iceberg and Hudi."""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from pyarrow import fs

from supertopics.core.errors import InputError, import_extra
from supertopics.tables.formats.arrow import ArrowRows, tables_of_parts
from supertopics.tables.table import Request, Table

_LOGS = {
    "Delta": re.compile(r"(?:^|/)_delta_log/"),
    "Iceberg": re.compile(r"(?:^|/)metadata/[^/]*\.metadata\.json(\.gz)?$"),
    "Hudi": re.compile(r"(?:^|/)\.hoodie/"),
}


def logged_table(names: Collection[str]) -> str | None:
    """The kind of table whose log is among these files."""
    return next((kind for kind, log in _LOGS.items() if any(map(log.search, names))), None)


def logged_table_around(folder: Path) -> str | None:
    """The same for a table of which `folder` is a partition, or the folder of data."""
    chain = (folder.resolve(), *folder.resolve().parents)
    inner = list(takewhile(lambda path: "=" in path.name or path.name == "data", chain))
    logs = ("_delta_log/*", "metadata/*.metadata.json*", ".hoodie/*")
    found = (p for path in inner for log in logs for p in path.parent.glob(log))
    return logged_table(["/".join(path.parts[-2:]) for path in found])


def refusal(source: str, kind: str) -> InputError:
    """Why the Parquet files of such a table are not simply read."""
    mend = "Give the unpacked folder that has _delta_log in it."
    return InputError(
        f"{source} holds files of a table in the {kind} format, among which are deleted rows and "
        f"old versions. {mend if kind == 'Delta' else 'Export the table to plain Parquet first.'}"
    )


def read_delta(folder: Path, request: Request) -> Iterator[Table]:
    """The latest version. DataFusion would read deletion vectors too, but in no fixed order."""
    name = folder.resolve().name
    deltalake = import_extra("deltalake", extra="formats", needed_for=f"The Delta table {name}")
    try:
        table = deltalake.DeltaTable(str(folder.resolve()))
        files = fs.SubTreeFileSystem(str(folder.resolve()), fs.LocalFileSystem())
        dataset: Any = table.to_pyarrow_dataset(filesystem=files)
        fragments = sorted(dataset.get_fragments(), key=lambda fragment: fragment.path)
        parts = [ArrowRows.of(fragment, dataset.schema).frames for fragment in fragments]
        names = list(ArrowRows.of(None, dataset.schema).fields)
        description = f"Delta table, version {table.version()}"
        yield from tables_of_parts(parts, names, name, "delta", description, request)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # deltalake raises a bare one for a damaged log.
        cause = re.split(r"\. | but ", str(error).strip())[0]  # The rest is advice for its callers.
        raise InputError(
            f"The Delta table {name} is damaged, or uses a feature that cannot be read "
            f"({cause}). Export it to plain Parquet."
        ) from error
