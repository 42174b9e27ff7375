"""A cell merged down a column shows its value beside each row, but only the first stores it."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import ParseError, iterparse

from supertopics.core.errors import InputError
from supertopics.tables.formats.byte_streams import Stream
from supertopics.tables.formats.headers import Row

# The top left and bottom right corners, each as a 0-based row and column.
Merge = tuple[tuple[int, int], tuple[int, int]]
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def with_merged_cells(
    rows: Iterator[Row], merges: Iterable[Merge], left_edge: int
) -> Iterator[Row]:
    """The rows as they are seen. Their first cell lies in the column `left_edge`."""
    ends: dict[int, dict[int, int]] = {}
    for (top, left), (bottom, right) in merges:
        if left == right:
            ends.setdefault(top + 1, {})[left - left_edge] = bottom + 1
    running: dict[int, tuple[int, object]] = {}
    for row in rows:
        running = {column: run for column, run in running.items() if run[0] >= row.line}
        # Beside an otherwise empty row, the merge is just a tall cell.
        if any(cell is not None for cell in row.cells):
            for column, (_, value) in running.items():
                row.cells[column] = value
        for column, end in ends.get(row.line, {}).items():
            if 0 <= column < len(row.cells):
                running[column] = end, row.cells[column]
        yield row


def opendocument_merges(content: Stream, sheet: str, source: str) -> Iterator[Merge]:
    """From an ODS file's content.xml, since calamine gives them only for Excel's formats."""
    if b"rows-spanned" not in content.read():
        return
    row, inside = 0, False
    try:
        with content.open() as file:
            for event, element in iterparse(file, ("start", "end")):
                if event == "start" and element.tag == f"{_TABLE}table":
                    inside = element.get(f"{_TABLE}name") == sheet
                elif event == "end" and element.tag == f"{_TABLE}table-row":
                    column = 0
                    for cell in element if inside else ():
                        down, across, times = (
                            int(cell.get(f"{_TABLE}number-{count}", 1))
                            for count in ("rows-spanned", "columns-spanned", "columns-repeated")
                        )
                        if down > 1:
                            yield (row, column), (row + down - 1, column + across - 1)
                        column += times
                    row += int(element.get(f"{_TABLE}number-rows-repeated", 1)) if inside else 0
                    element.clear()
    except (ParseError, ValueError) as error:
        raise InputError(f"{source} is damaged ({error}). Save it again.") from error
