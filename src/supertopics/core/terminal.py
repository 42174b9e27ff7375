"""Users' text made safe for a terminal, and quoted briefly in messages."""

import re
from collections.abc import Iterable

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


def listed(values: Iterable[object], most: int = 5, *, quoted: bool = True) -> str:
    items = list(values)
    head = ", ".join(shown(item) if quoted else str(item) for item in items[:most])
    return head if len(items) <= most else f"{head} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
