"""Tables of text, for a terminal or a `str`."""

import io
import math
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from supertopics.core.terminal import printable


def plain_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int]) -> str:
    """Aligned columns, with those at `right` holding numbers."""
    lines = io.StringIO()
    Console(file=lines, width=200, force_terminal=False, force_jupyter=False).print(
        rich_table(header, rows, right)
    )
    return "\n".join(line.rstrip() for line in lines.getvalue().splitlines())


def rich_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int]) -> Table:
    """Its cells are never taken as markup."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column, title in enumerate(header):
        numeric = column in right
        table.add_column(
            Text(printable(title)), justify="right" if numeric else "left", no_wrap=numeric
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def figure(value: float, sign: str = "") -> str:
    """To three decimals or so; blank for NaN."""
    if math.isnan(value):
        return ""
    if 0 < abs(value) < 0.0005:
        return f"{value:{sign}.1e}"
    return f"{value + 0.0:{sign}.{3 if abs(value) < 100 else 1}f}"
