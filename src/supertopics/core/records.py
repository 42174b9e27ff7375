"""Dataclasses as JSON values and back, with every type checked on the way in."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from supertopics.core.notes import Note

T = TypeVar("T")
# The `metadata` of a dictionary field whose entries are stored beside the other fields.
FLATTENED = {"key": None}


class MismatchError(TypeError):
    """A value is missing, or of the wrong type. Only who read it knows whose fault that is."""


def stored_as(key: str) -> dict[str, str]:
    """The `metadata` of a field that is stored under another name."""
    return {"key": key}


def to_json(value: Any, digits: int | None = None) -> Any:
    """Without NumPy's types, with None for NaN, and with numbers cut to so many `digits`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return value if digits is None else float(f"{value:.{digits}g}")
    if isinstance(value, Enum):
        return value.name.lower()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, list | tuple):
        return [to_json(entry, digits) for entry in value]
    if isinstance(value, Mapping):
        return {str(key): to_json(entry, digits) for key, entry in value.items()}
    if is_dataclass(value) and not isinstance(value, Note):
        entries: dict[str, Any] = {}
        for field in fields(value):
            key, entry = _key(field), to_json(getattr(value, field.name), digits)
            entries |= entry if key is None else {key: entry}
        return entries
    # A lone surrogate, from a badly decoded file, could not be written as UTF-8.
    return str(value).encode("utf-8", "replace").decode("utf-8")


def from_json(kind: type[T], value: Any, where: str = "") -> T:
    """An instance of `kind`. Entries that it has no field for are passed over."""
    decoded: T = _decoded(kind, value, where)
    return decoded


def _decoded(kind: Any, value: Any, where: str) -> Any:
    if kind is Any or kind is type(value) or (kind is float and type(value) is int):
        return value
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        # Of several kinds, only the first may be more than a plain value.
        return value if type(value) in parts else _decoded(parts[0], value, where)
    if isinstance(value, list) and (
        origin is list or (origin is tuple and len(parts) == len(value))
    ):
        pairs = enumerate(zip(parts * len(value) if origin is list else parts, value, strict=True))
        return origin(_decoded(part, entry, f"{where}/{n}") for n, (part, entry) in pairs)
    if isinstance(value, dict) and origin is dict:
        return {key: _decoded(parts[1], entry, f"{where}/{key}") for key, entry in value.items()}
    if isinstance(value, dict) and is_dataclass(kind):
        return _record(kind, value, where)
    if isinstance(value, str) and value.upper() in getattr(kind, "__members__", ()):
        return kind[value.upper()]
    found = "null" if type(value) is NoneType else f"an unexpected {type(value).__name__}"
    raise MismatchError(f"{where or 'it'} is {found}")


def _record(kind: Any, entries: dict[str, Any], where: str) -> Any:
    values, layout = {}, _layout(kind)
    for key, (field, part) in layout.items():
        if key is None:
            others = {name: entry for name, entry in entries.items() if name not in layout}
            values[field.name] = _decoded(part, others, where)
        elif key in entries:
            values[field.name] = _decoded(part, entries[key], f"{where}/{key}")
        elif field.default is MISSING and field.default_factory is MISSING:
            raise MismatchError(f"{where}/{key} is missing")
    return kind(**values)


@cache
def _layout(kind: Any) -> dict[str | None, tuple[Field[Any], Any]]:
    types = get_type_hints(kind)
    return {_key(field): (field, types[field.name]) for field in fields(kind)}


def _key(field: Field[Any]) -> str | None:
    key: str | None = field.metadata.get("key", field.name)
    return key
