"""Users' text made safe for a terminal, quoted briefly in messages, and set in tables."""

import io
import math
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq

from rich.console import Console
from rich.table import Table
from rich.text import Text

# Controls other than tab and line feed, bidirectional overrides, and lone surrogates. The
# joiners U+200C and U+200D stay, because Persian, Hindi and emoji need them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Spell out what a terminal would obey, so that an escape character shows as `\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def shown(value: object, width: int = 50) -> str:
    """A value as a message quotes it: on one line, and cut short."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def shown_apart(values: Sequence[object], width: int = 50) -> list[str]:
    """Each as `shown` quotes it, but those that would be cut alike show where they differ."""
    texts = [str(value) for value in values]

    def alike(spell: dict[str, str], text: str) -> list[str]:
        return [other for other in spell if other != text and spell[other] == spell[text]]

    cut = {text: shown(text, width) for text in texts}
    apart = dict(cut)
    for text in cut:
        if others := alike(cut, text):
            shared = max(sum(takewhile(bool, map(eq, text, other))) for other in others)
            start = max(text.rfind(" ", 0, shared) + 1, shared - width // 4)
            apart[text] = shown(f"{text[: width // 2]}…{text[start:]}", width + 10)
    return [repr(text) if alike(apart, text) else apart[text] for text in texts]


def listed(values: Iterable[object], most: int = 5, *, quoted: bool = True) -> str:
    items = list(values)
    head = ", ".join(shown_apart(items[:most]) if quoted else map(str, items[:most]))
    return head if len(items) <= most else f"{head} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float, sign: str = "") -> str:
    """A number to three decimals or so; blank for NaN."""
    if math.isnan(value):
        return ""
    if 0 < abs(value) < 0.0005:
        return f"{value:{sign}.1e}"
    return f"{value + 0.0:{sign}.{3 if abs(value) < 100 else 1}f}"


def plain_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int]) -> str:
    """Aligned columns, with those at `right` holding numbers."""
    lines = io.StringIO()
    Console(file=lines, width=200, force_terminal=False, force_jupyter=False).print(
        rich_table(header, rows, right)
    )
    return "\n".join(line.rstrip() for line in lines.getvalue().splitlines())


def rich_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[int]) -> Table:
    """A table for rich to print, whose cells are never taken as markup."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column, title in enumerate(header):
        numeric = column in right
        table.add_column(
            Text(printable(title)), justify="right" if numeric else "left", no_wrap=numeric
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
