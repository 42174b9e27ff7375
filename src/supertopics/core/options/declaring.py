"""How an option is declared, and how a message spells it for a command or for Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from typing import Any

_as_flags: ContextVar[bool] = ContextVar("options_as_flags", default=False)
_NO_VALUE: Any = object()


@dataclass(frozen=True)
class Option:
    """One row of the table of options.

    Attributes
    ----------
    help : for `--help` and for the docstrings
    metavar : what stands for the value in `--help`
    typed : the flag's type, such as `int` or `list[str]`; None if it is for Python alone
    commands : those that have the flag
    check : takes the option as it is spelt and its value, and raises `InputError`
    parse : from what was typed after the flag to the value that Python takes
    parameter : the estimator's, if its name is not the option's
    """

    help: str
    metavar: str | None = None
    typed: Any = str
    commands: tuple[str, ...] = ("fit", "compare")
    check: Callable[[str, Any], None] | None = None
    parse: Callable[[str, Any], Any] | None = None
    default: Any = None
    parameter: str | None = None


def option(help: str, metavar: str | None = None, **details: Any) -> Any:
    """A dataclass field that is also a flag, and an argument of `analyze`."""
    declared = Option(help, metavar, **details)
    return field(default=declared.default, metadata={"option": declared})


def options_of(group: Any) -> dict[str, Option]:
    return {f.name: f.metadata["option"] for f in fields(group) if "option" in f.metadata}


def spell(name: str, value: Any = _NO_VALUE) -> str:
    """`--date-order dmy` in a command, and `date_order='dmy'` in Python.

    Call it where the message is made, since a module's constant can't know who is calling.
    """
    if not _as_flags.get():
        return f"{name}=" if value is _NO_VALUE else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is _NO_VALUE or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    plain = not isinstance(value, str) or value.replace("-", "").replace("_", "").isalnum()
    return f"--{flag} {value if plain else repr(value)}"


@contextmanager
def spelling_flags() -> Iterator[None]:
    """Inside this block, messages speak of flags."""
    token = _as_flags.set(True)
    try:
        yield
    finally:
        _as_flags.reset(token)
