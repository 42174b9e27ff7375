"""What a job has to say besides its results: what it decided, set aside or doubts."""

import string
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

from supertopics.core.terminal import counted, shown


class Severity(IntEnum):
    DETAIL = 0  # what was read or chosen, as expected
    NOTICE = 1  # something was guessed, left out or left blank
    CAUTION = 2  # a figure may mislead, and the user should act


@dataclass(frozen=True)
class Quote:
    """Words from the user's texts, which a note can do without.

    Its format is the phrase that goes with it, and after a bar any that stands in for it:
    `{cell:, such as %s}`, `{lines:such as %s|that many repeat}`.
    """

    text: str

    def __format__(self, phrase: str) -> str:
        quoting, _, instead = phrase.partition("|")
        return (quoting or "%s").replace("%s", self.text) if self.text else instead


@dataclass(frozen=True)
class Note:
    """`wording` is a format string over `values`, and never holds the user's own words.

    Beside Python's formats, `{column:shown}` gives 'Rating' and `{n:counted row}` gives 2 rows.
    """

    code: str
    severity: Severity
    wording: str
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return _Wording().vformat(self.wording, (), self.values)

    def without_quotes(self) -> "Note":
        quoted = {name: Quote("") for name, value in self.values.items() if type(value) is Quote}
        return replace(self, values={**self.values, **quoted})


class _Wording(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("counted "):
            return counted(value, format_spec.removeprefix("counted "))
        return shown(value) if format_spec == "shown" else format(value, format_spec)


def detail(code: str, wording: str, /, **values: Any) -> Note:
    return Note(code, Severity.DETAIL, wording, values)


def notice(code: str, wording: str, /, **values: Any) -> Note:
    return Note(code, Severity.NOTICE, wording, values)


def caution(code: str, wording: str, /, **values: Any) -> Note:
    return Note(code, Severity.CAUTION, wording, values)


_screen: ContextVar[Callable[[Note], Note]] = ContextVar("note_screen", default=lambda note: note)


@contextmanager
def screening(screen: Callable[[Note], Note]) -> Iterator[None]:
    """Inside this block, every note passes through `screen` before it is said or warned of."""
    token = _screen.set(screen)
    try:
        yield
    finally:
        _screen.reset(token)


def screened(note: Note) -> Note:
    return _screen.get()(note)
