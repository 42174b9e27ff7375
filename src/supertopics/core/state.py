"""One codec for dataclasses: to JSON values or to saved state, and back with every type checked.

`to_json` and `from_json` are for findings and edits. `Saved` is for what a fitted object keeps in a
model file or a pickle, where arrays stay arrays, and their shapes and ranges are checked too.
"""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields, is_dataclass
from enum import Enum
from functools import cache
from operator import attrgetter
from pkgutil import resolve_name
from types import NoneType, SimpleNamespace, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numpy.typing import DTypeLike

from supertopics.core.arrays import Array
from supertopics.core.errors import ModelFileError
from supertopics.core.notes import Note

# JSON values and numeric arrays, in dictionaries with string keys and in lists, to any depth.
State = dict[str, Any]
T = TypeVar("T")
# Each format adds optional entries and newer text rules, so the same code reads the earlier ones.
FORMAT_VERSION = 3
# The `low` of a number that must be above zero.
POSITIVE = float(np.nextafter(0, 1))
# The `metadata` of a field whose own entries are stored beside the other fields, and of one that
# its class stores by hand.
FLATTENED, BY_HAND = {"key": None}, {"key": ""}
_FITTED = "$fitted"


class MismatchError(TypeError):
    """A value is missing, or of the wrong type. Only who read it knows whose fault that is."""


def stored_as(key: str) -> dict[str, str]:
    """The `metadata` of a field that is stored under another name."""
    return {"key": key}


class Checked:
    """What a field of a `Saved` dataclass must hold: `Annotated[Array, Checked("words", low=0)]`.

    Parameters
    ----------
    sizes : an array's shape, or the sizes that a part's `from_state` takes. Each is a number or a
        name. A name stands for the same size throughout; "a.b" is attribute b of the field a
    written_as : a narrower type that the array loses nothing by
    optional : the entry may be absent. The field's default stands in, or else an empty array
    """

    def __init__(
        self,
        *sizes: int | str,
        dtype: DTypeLike = np.float64,
        written_as: DTypeLike | None = None,
        low: float = -np.inf,
        high: float = np.inf,
        optional: bool = False,
    ) -> None:
        self.sizes, self.dtype, self.written_as = sizes, dtype, written_as
        self.low, self.high, self.optional = low, high, optional


def to_json(value: Any, digits: int | None = None) -> Any:
    """Without NumPy's types, with None for NaN, and with numbers cut to so many `digits`."""
    return _encoded(value, digits, None)


def from_json(kind: type[T], value: Any, where: str = "") -> T:
    """An instance of `kind`. Entries that it has no field for are passed over."""
    decoded: T = _decoded(kind, value, where, None, ())
    return decoded


class Saved:
    """A dataclass that is saved field by field. A field may be a part with its own `from_state`."""

    # The names of the sizes that `from_state` is given, in order.
    given_sizes: ClassVar[tuple[str, ...]] = ()

    def export_state(self) -> State:
        return _entries_of(self, None, saving=True)

    @classmethod
    def from_state(cls, state: "SavedState", *given: int) -> Self:
        sizes = dict(zip(cls.given_sizes, given, strict=True))
        with _blaming_the_file():
            saved: Self = _record(cls, state.entries, state.path, sizes)
        saved.check_state(state)
        return saved

    def check_state(self, state: "SavedState") -> None:
        """Raise `state.damaged` if fields that are each in order don't go together."""


@dataclass(frozen=True)
class SavedState:
    """A `State` read from a file, which can be trusted only as far as it has been checked."""

    entries: Mapping[str, Any]
    path: str = ""

    def has(self, name: str) -> bool:
        return self.entries.get(name) is not None

    def damaged(self, name: str, problem: str) -> ModelFileError:
        return ModelFileError(f"The model file is damaged: {self.path}/{name} {problem}.")

    def value(self, name: str, kind: type[T] | tuple[type[T], ...]) -> T:
        if name not in self.entries:
            raise self.damaged(name, "is missing")
        if not isinstance(value := self.entries[name], kind):
            raise self.damaged(name, _unexpected(value))
        return value

    def number(self, name: str, *, above: float = -np.inf) -> float:
        return float(self._read(name, float, Checked(low=np.nextafter(above, np.inf))))

    def strings(self, name: str, length: int | None = None) -> list[str]:
        values: list[str] = self._read(name, list[str], Checked())
        if length is not None and len(values) != length:
            raise self.damaged(name, f"has {len(values)} entries instead of {length}")
        return values

    def array(
        self,
        name: str,
        shape: Sequence[int | None],
        dtype: DTypeLike = np.float64,
        *,
        low: float = -np.inf,
        high: float = np.inf,
    ) -> Array:
        """A finite, contiguous array of `shape`, where None admits any positive length."""
        array: Array = self._read(name, Array, Checked(dtype=dtype, low=low, high=high), shape)
        return array

    def section(self, name: str) -> "SavedState":
        return SavedState(self.value(name, dict), f"{self.path}/{name}")

    def sections(self, name: str) -> list["SavedState"]:
        parts = enumerate(self._read(name, list[dict[str, Any]], Checked()))
        return [SavedState(entries, f"{self.path}/{name}/{n}") for n, entries in parts]

    def _read(self, name: str, kind: Any, check: Checked, sizes: Sequence[Any] = ()) -> Any:
        with _blaming_the_file():
            return _decoded(kind, self.value(name, object), f"{self.path}/{name}", check, sizes)


def check_version(version: int, what: object) -> None:
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{what} was saved by a newer supertopics, in format version {version}, and this one "
            f"reads up to version {FORMAT_VERSION}. Upgrade supertopics to open it."
        )


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except MismatchError as error:
        raise ModelFileError(f"The model file is damaged: {error}.") from error


@dataclass(frozen=True)
class _Field:
    name: str
    key: str | None
    kind: Any
    check: Checked
    has_default: bool
    admits_none: bool
    is_array: bool


@cache
def _layout(kind: Any) -> list[_Field]:
    types, layout = get_type_hints(kind, include_extras=True), []
    for field in fields(kind):
        own, key = types[field.name], field.metadata.get("key", field.name)
        own, check = get_args(own) if get_origin(own) is Annotated else (own, Checked())
        kinds = get_args(own) if get_origin(own) in (Union, UnionType) else (own,)
        has_default = field.default is not MISSING or field.default_factory is not MISSING
        traits = has_default, NoneType in kinds, Array in kinds
        layout += [] if key == "" else [_Field(field.name, key, own, check, *traits)]
    return layout


def _encoded(value: Any, digits: int | None, check: Checked | None) -> Any:
    """For saved state if there is a `check`, and else as JSON."""
    if check and isinstance(value, np.ndarray):
        if check.optional and not value.size:
            return None
        return value if check.written_as is None else value.astype(check.written_as)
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
        return [_encoded(entry, digits, check) for entry in value]
    if isinstance(value, Mapping):
        return {str(key): _encoded(entry, digits, check) for key, entry in value.items()}
    if check:
        return value if isinstance(value, str) else value.export_state()
    if is_dataclass(value) and not isinstance(value, Note):
        return _entries_of(value, digits, saving=False)
    # A lone surrogate, from a badly decoded file, could not be written as UTF-8.
    return str(value).encode("utf-8", "replace").decode("utf-8")


def _entries_of(record: Any, digits: int | None, *, saving: bool) -> State:
    entries: State = {}
    for field in _layout(record.__class__):
        entry = _encoded(getattr(record, field.name), digits, field.check if saving else None)
        entries |= (entry or {}) if field.key is None else {field.key: entry}
    return entries


def _decoded(kind: Any, value: Any, where: str, check: Checked | None, sizes: Sequence[Any]) -> Any:
    """From saved state if there is a `check`, whose `sizes` are None where not yet known."""
    if kind is type(value) or (kind is float and type(value) is int):
        if not check or kind not in (int, float):
            return value
        if not (check.low <= value <= check.high and abs(value) < 1e308):
            raise MismatchError(f"{where} is {value}, which is out of range")
        return kind(value)
    if kind is Any:
        return value
    if check and isinstance(value, np.ndarray) and kind == Array:
        return _array(value, where, check, sizes)
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        # Of several kinds, only the first may be more than a plain value.
        is_other = type(value) in parts[1:]
        return value if is_other else _decoded(parts[0], value, where, check, sizes)
    if isinstance(value, list) and (
        origin in (list, Sequence) or (origin is tuple and len(parts) == len(value))
    ):
        pairs = enumerate(zip(parts if origin is tuple else parts * len(value), value, strict=True))
        own = [_decoded(part, entry, f"{where}/{n}", check, sizes) for n, (part, entry) in pairs]
        return tuple(own) if origin is tuple else own
    if isinstance(value, dict) and origin in (dict, Mapping):
        return {k: _decoded(parts[1], v, f"{where}/{k}", check, sizes) for k, v in value.items()}
    if isinstance(value, dict) and check and hasattr(kind, "from_state"):
        if None in sizes:
            raise MismatchError(f"{where} lacks the entry that gives its size")
        return kind.from_state(SavedState(value, where), *sizes)
    if isinstance(value, dict) and is_dataclass(kind):
        return _record(kind, value, where, None)
    if isinstance(value, str) and value.upper() in getattr(kind, "__members__", ()):
        return kind[value.upper()]
    raise MismatchError(f"{where or 'it'} {_unexpected(value)}")


def _unexpected(value: Any) -> str:
    return "is null" if value is None else f"is an unexpected {type(value).__name__}"


def _array(array: Array, where: str, check: Checked, shape: Sequence[int | None]) -> Array:
    if array.ndim != len(shape) or any(
        found == 0 if wanted is None else found != wanted
        for found, wanted in zip(array.shape, shape, strict=True)
    ):
        raise MismatchError(f"{where} has shape {array.shape} instead of {tuple(shape)}")
    if not np.can_cast(array.dtype, check.dtype, "same_kind"):
        raise MismatchError(f"{where} has type {array.dtype} instead of {np.dtype(check.dtype)}")
    if not (np.isfinite(array) & (array >= check.low) & (array <= check.high)).all():
        raise MismatchError(f"{where} holds values that are out of range")
    return np.array(array, dtype=check.dtype, order="C")


def _record(kind: Any, entries: Mapping[str, Any], where: str, sizes: dict[str, int] | None) -> Any:
    """From saved state if there are `sizes`. There, only an optional entry may be left out."""
    values: State = {}
    value: Any
    layout = _layout(kind)
    # Arrays come first, since they settle the sizes that the parts are given.
    for field in layout if sizes is None else sorted(layout, key=lambda own: not own.is_array):
        if field.key is None:
            keys = {other.key for other in layout}
            place, value = where, {key: own for key, own in entries.items() if key not in keys}
        else:
            place, value = f"{where}/{field.key}", entries.get(field.key, MISSING)
        if sizes is not None and (value is MISSING or value is None):
            if field.admits_none:
                values[field.name] = None
                continue
            if field.check.optional:
                values |= {} if field.has_default else {field.name: np.zeros(0, field.check.dtype)}
                continue
        if value is MISSING:
            if sizes is not None or not field.has_default:
                raise MismatchError(f"{place} is missing")
        elif sizes is None:
            values[field.name] = _decoded(field.kind, value, place, None, ())
        else:
            values[field.name] = _sized(field, value, place, sizes, values)
    return kind(**values)


def _sized(field: _Field, value: Any, where: str, sizes: dict[str, int], earlier: State) -> Any:
    """A field of saved state. An array adds to the `sizes` that are known."""

    def size_of(size: int | str) -> int | None:
        if isinstance(size, int):
            return size
        return attrgetter(size)(SimpleNamespace(**earlier)) if "." in size else sizes.get(size)

    found = _decoded(field.kind, value, where, field.check, list(map(size_of, field.check.sizes)))
    for size, length in zip(field.check.sizes, found.shape, strict=True) if field.is_array else ():
        if isinstance(size, str) and sizes.setdefault(size, length) != length:
            raise MismatchError(f"{where} has shape {found.shape}, which is not square")
    return found


class PickledAsState:
    """Pickles a fitted object as its public name and its `State`, so that it names no module.

    Whatever `import_state` doesn't set is pickled as it is: the parameters, and the attributes of
    a user's subclass.
    """

    def _is_fitted(self) -> bool:
        raise NotImplementedError

    def __reduce_ex__(self: Any, protocol: Any) -> tuple[Any, ...]:
        attributes = dict(self.__getstate__())
        if self._is_fitted():
            fitted, rebuilt = _as_read(self.export_state()), copy.copy(self)
            before = dict(vars(rebuilt))
            rebuilt.import_state(SavedState(fitted))
            restored = {name for name, old in before.items() if vars(rebuilt)[name] is not old}
            attributes = {name: attributes[name] for name in attributes if name not in restored}
            attributes[_FITTED] = FORMAT_VERSION, fitted
        kind, package = type(self), resolve_name("supertopics")
        is_public = kind.__name__ in package.__all__ and getattr(package, kind.__name__) is kind
        return object.__new__, (_PublicClass(kind.__name__) if is_public else kind,), attributes

    def __setstate__(self: Any, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        if _FITTED in attributes:
            version, fitted = vars(self).pop(_FITTED)
            check_version(version, "This pickle")
            self.import_state(SavedState(fitted))

    def __copy__(self: Any) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__())
        return twin


class _PublicClass:
    """Unpickles as `supertopics.NAME`, where the class itself would name its module."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (f"supertopics:{self.name}",)


def _as_read(value: Any) -> Any:
    """A state in the types that it comes back in from a model file."""
    if isinstance(value, dict):
        return {name: _as_read(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_as_read(entry) for entry in value]
    if isinstance(value, np.ndarray) and value.dtype.kind not in "biuf":
        return value.tolist()
    return value.item() if isinstance(value, np.generic) else value
