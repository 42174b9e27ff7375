"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import ParseError, iterparse

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from supertopics.core.errors import InputError
from supertopics.core.notes import Note, notice
from supertopics.core.options import spell
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import cell_text, folded
from supertopics.tables.formats.grids import Grid, Row
from supertopics.tables.formats.streams import Stream
from supertopics.tables.table import Request, Table

# The top left and bottom right corners, each as a 0-based row and column.
Merge = tuple[tuple[int, int], tuple[int, int]]
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(
    stream: Stream, members: Mapping[str, Stream], request: Request
) -> Iterator[Table]:
    """Read the sheet that was named, or else the likeliest. `members` are its files, if a zip."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheet, notes = _choose_sheet(workbook, request, stream.name)
    except CalamineError as error:
        raise InputError(
            f"{stream.name} cannot be opened as a workbook ({error}). If it has a password or is "
            "damaged, save it again as XLSX or CSV. Delete any stray cells far from the table."
        ) from error
    grid = Grid(
        stream.name, "workbook", f"workbook, sheet {shown(sheet.name)}", request, notes=notes
    )
    merges = sheet.merged_cell_ranges or ()
    if "content.xml" in members:
        merges = _opendocument_merges(members["content.xml"], sheet.name, stream.name)
    left_edge = sheet.start[1] if sheet.start else 0
    return grid.tables(_with_merged_cells(_rows(sheet, stream.name), merges, left_edge))


def _choose_sheet(
    workbook: CalamineWorkbook, request: Request, name: str
) -> tuple[Any, list[Note]]:
    listing = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if request.options.sheet is not None:
        titles = [sheet.name for sheet in listing]
        return workbook.get_sheet_by_name(_named(titles, str(request.options.sheet), name)), []
    visible = [sheet for sheet in listing if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(sheet.name) for sheet in visible or listing]
    sheets = [sheet for sheet in sheets if sheet.start is not None]
    if not sheets:
        raise InputError(f"{name} is empty.")

    def rank(sheet: Any) -> tuple[int, int]:
        top = _rows(sheet, name, 50)
        found = [len(request.names & {folded(cell_text(c)) for c in row.cells}) for row in top]
        # A cover sheet or a code book may mention the columns too, but it is shorter.
        return max(found), 0 if max(found) > 1 else sheet.height

    chosen = max(sheets, key=rank) if len(sheets) > 1 else sheets[0]
    others = [sheet.name for sheet in sheets if sheet is not chosen]
    note = notice(
        "sheet_chosen",
        "Read the sheet {sheet:shown} and not {others}. {option} picks another.",
        sheet=chosen.name,
        others=listed(others),
        option=spell("sheet"),
    )
    return chosen, [note] if others else []


def _named(titles: list[str], wanted: str, name: str) -> str:
    for title in titles:
        if folded(title) == folded(wanted):
            return title
    if wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
        return titles[int(wanted) - 1]
    raise InputError(f"{name} has no sheet {shown(wanted)}. Its sheets are {listed(titles, 30)}.")


def _rows(sheet: Any, name: str, count: int | None = None) -> Iterator[Row]:
    if sheet.start is None:
        return
    # The reader starts at the sheet's first row, but at its first column that is in use.
    rows = sheet.iter_rows()
    for number in range(1, min(sheet.end[0] + 1, sheet.start[0] + (count or sheet.height)) + 1):
        try:
            cells = next(rows)
        except BaseException as error:  # A panic of the reader's Rust is no Exception.
            if type(error).__name__ not in ("PanicException", "OverflowError"):
                raise
            raise InputError(
                f"{name}: row {number} of the sheet {shown(sheet.name)} has a number that is "
                "formatted as a date or time but is out of its range. Format it as a number."
            ) from None
        yield Row(number, [None if cell == "" else cell for cell in cells], number)


def _with_merged_cells(
    rows: Iterator[Row], merges: Iterable[Merge], left_edge: int
) -> Iterator[Row]:
    """A cell merged down a column shows its value beside each row, but only the first stores it.

    The rows' first cell lies in the column `left_edge`.
    """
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


def _opendocument_merges(content: Stream, sheet: str, source: str) -> Iterator[Merge]:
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
