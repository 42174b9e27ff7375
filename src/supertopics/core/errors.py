"""The errors and warnings that a user can act on."""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from types import ModuleType
from typing import Any

from supertopics.core.notes import Note, Severity, screened


class SupertopicsError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(SupertopicsError, ValueError):
    """A mistake in the call or the data. The message names the cause and the mend."""


class ModelFileError(InputError):
    """A saved model is damaged, too large, or from a newer release."""


class MissingExtraError(SupertopicsError, ImportError):
    """An optional dependency is needed. The message gives the install command."""


class TrainingError(SupertopicsError, RuntimeError):
    """A fit could not be completed."""


class SupertopicsWarning(UserWarning):
    """The work went on, but the user should know something about it."""


_collected: ContextVar[tuple[list[Note], bool] | None] = ContextVar("warnings", default=None)


def warn(note: Note) -> None:
    """Whatever is warned of is kept as a caution."""
    kept, silent = _collected.get() or ([], False)
    note = screened(replace(note, severity=Severity.CAUTION))
    kept.append(note)
    if not silent:
        warnings.warn(str(note), SupertopicsWarning, stacklevel=3)


@contextmanager
def collecting_warnings(*, silent: bool = False) -> Iterator[list[Note]]:
    """Keep our own warnings for the record; if `silent`, they are not also raised."""
    kept: list[Any] = []
    token = _collected.set((kept, silent))
    try:
        yield kept
    finally:
        _collected.reset(token)


def install_command(extra: str) -> str:
    # The project is installed from its source folder, so its name alone would not find it.
    return f'pip install ".[{extra}]" in the supertopics source folder'


def import_extra(module: str, *, extra: str, needed_for: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{needed_for} needs the package {module.partition('.')[0]!r}, which could not be "
            f"imported ({error}). Install it with: {install_command(extra)}"
        ) from error
