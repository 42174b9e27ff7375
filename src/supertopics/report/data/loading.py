"""Report data may come from a file, of this format or an earlier one, and may be damaged."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from jinja2 import UndefinedError

from supertopics.core.errors import InputError
from supertopics.report.data.first_format import from_first_format
from supertopics.report.data.plain import Data

FORMAT_VERSION = 2
_DAMAGED = "report_data.json is damaged ({}). Run supertopics fit again to make a new one."
# What XML and terminals can't take, and the overrides by which a text could reverse its neighbours.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Computed(dict[str, Any]):
    """Report data that was made in this process, and so has no file to blame."""


def current_report_data(data: Any) -> Data:
    """The same data in the current format."""
    version = data.get("version") if isinstance(data, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(_DAMAGED.format("it has no version"))
    if version > FORMAT_VERSION:
        raise InputError(
            f"report_data.json has format {version}, from a newer supertopics; this one reads "
            f"format {FORMAT_VERSION}. Upgrade supertopics to draw it."
        )
    if not data.get("topics"):
        raise InputError(_DAMAGED.format("it has no topics"))
    with blaming_the_file(data):
        return from_first_format(data) if version == 1 else copy(data)


@contextmanager
def blaming_the_file(data: Data) -> Iterator[None]:
    """What is missing from data that was read, or of the wrong kind, is the file's fault."""
    try:
        yield
    except InputError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        UndefinedError,
    ) as error:
        if isinstance(data, Computed):
            raise
        raise InputError(_DAMAGED.format(f"{type(error).__name__}: {error}")) from error


def printable(value: Any) -> Any:
    """A copy of JSON values in which every text is safe to show."""
    if isinstance(value, dict):
        return {printable(key): printable(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [printable(entry) for entry in value]
    return _UNPRINTABLE.sub("", value) if isinstance(value, str) else value
