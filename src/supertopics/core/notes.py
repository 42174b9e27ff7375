"""What a job has to say besides its results: what it decided, set aside or doubts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any


class Severity(IntEnum):
    DETAIL = 0  # what was read or chosen, as expected
    NOTICE = 1  # something was guessed, left out or left blank
    CAUTION = 2  # a figure may mislead, and the user should act


@dataclass(frozen=True)
class Quote:
    """Words from the user's texts, which a note can do without.

    Its format is the phrase that goes with it: `{cell:, such as %s}`.
    """

    text: str

    def __format__(self, phrase: str) -> str:
        return (phrase or "%s") % self.text if self.text else ""


@dataclass(frozen=True)
class Note:
    """`wording` is a format string over `values`, and never holds the user's own words."""

    code: str
    severity: Severity
    wording: str
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return self.wording.format_map(self.values)

    def without_quotes(self) -> "Note":
        quoted = {name: Quote("") for name, value in self.values.items() if type(value) is Quote}
        return replace(self, values={**self.values, **quoted})


def detail(code: str, wording: str, /, **values: Any) -> Note:
    return Note(code, Severity.DETAIL, wording, values)


def notice(code: str, wording: str, /, **values: Any) -> Note:
    return Note(code, Severity.NOTICE, wording, values)


def caution(code: str, wording: str, /, **values: Any) -> Note:
    return Note(code, Severity.CAUTION, wording, values)
