"""What a fitted object keeps in a model file or a pickle, and the checks on what it gets back."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from pkgutil import resolve_name
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, ClassVar, Self, TypeVar, Union, get_args, get_origin

import numpy as np
from numpy.typing import DTypeLike

from supertopics.core.arrays import Array
from supertopics.core.errors import ModelFileError

# JSON values and numeric arrays, in dictionaries with string keys and in lists, to any depth.
State = dict[str, Any]
T = TypeVar("T")
# Each format adds optional entries and newer text rules, so the same code reads the earlier ones.
FORMAT_VERSION = 3
# The `low` of a number that must be above zero.
POSITIVE = float(np.nextafter(0, 1))
_FITTED = "$fitted"


class SavedState:
    """A `State` read from a file, which can be trusted only as far as it has been checked."""

    def __init__(self, entries: Mapping[str, Any], path: str = "") -> None:
        self._entries = entries
        self._path = path

    def has(self, name: str) -> bool:
        return self._entries.get(name) is not None

    def damaged(self, name: str, problem: str) -> ModelFileError:
        return ModelFileError(f"The model file is damaged: {self._path}{name} {problem}.")

    def value(self, name: str, kind: type[T] | tuple[type[T], ...]) -> T:
        if name not in self._entries:
            raise self.damaged(name, "is missing")
        value = self._entries[name]
        if not isinstance(value, kind):
            raise self.damaged(name, f"holds a {type(value).__name__}, which is the wrong type")
        return value

    def number(self, name: str, *, above: float = -np.inf) -> float:
        value = float(self.value(name, (int, float)))
        if not above < value < np.inf:
            raise self.damaged(name, f"is {value}, which is out of range")
        return value

    def strings(self, name: str, length: int | None = None) -> list[str]:
        values = self.value(name, list)
        if not all(isinstance(value, str) for value in values):
            raise self.damaged(name, "holds something other than text")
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
        array: Array = self.value(name, np.ndarray)
        if array.ndim != len(shape) or any(
            found == 0 if wanted is None else found != wanted
            for found, wanted in zip(array.shape, shape, strict=True)
        ):
            raise self.damaged(name, f"has shape {array.shape} instead of {tuple(shape)}")
        if not np.can_cast(array.dtype, dtype, "same_kind"):
            raise self.damaged(name, f"has type {array.dtype} instead of {np.dtype(dtype)}")
        if not (np.isfinite(array) & (array >= low) & (array <= high)).all():
            raise self.damaged(name, "holds values that are out of range")
        return np.array(array, dtype=dtype, order="C")

    def section(self, name: str) -> "SavedState":
        return SavedState(self.value(name, dict), f"{self._path}{name}/")

    def sections(self, name: str) -> list["SavedState"]:
        entries = self.value(name, list)
        if not all(isinstance(entry, dict) for entry in entries):
            raise self.damaged(name, "holds something other than records")
        return [SavedState(entry, f"{self._path}{name}/{i}/") for i, entry in enumerate(entries)]


def check_version(version: int, what: object) -> None:
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{what} was saved by a newer supertopics, in format version {version}, and this one "
            f"reads up to version {FORMAT_VERSION}. Upgrade supertopics to open it."
        )


class Checked:
    """What a field of a `Saved` dataclass must hold: `Annotated[Array, Checked("words", low=0)]`.

    Parameters
    ----------
    sizes : an array's shape, or the sizes that a part's `from_state` takes. Each is a number or a
        name. A name stands for the same size throughout; "a.b" is attribute b of the field a
    written_as : a narrower type that the array loses nothing by
    optional : older files lack the entry, and the field's default stands in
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


class Saved:
    """A dataclass that is saved field by field, under the fields' own names.

    A field is an array, a number, a bool, a string, a part that has `export_state` and
    `from_state`, or a sequence of strings or of parts. Any of them may admit None.
    """

    # The names of the sizes that `from_state` is given, in order.
    given_sizes: ClassVar[tuple[str, ...]] = ()

    def export_state(self) -> State:
        return {name: _exported(getattr(self, name), check) for name, _, check in _entries(self)}

    @classmethod
    def from_state(cls, state: SavedState, *given: int) -> Self:
        sizes, values = dict(zip(cls.given_sizes, given, strict=True)), dict[str, Any]()
        # Arrays come first, since they settle the sizes that the parts are given.
        for name, kinds, check in sorted(_entries(cls), key=lambda entry: Array not in entry[1]):
            if state.has(name) or not (NoneType in kinds or check.optional):
                values[name] = _imported(state, name, kinds[0], check, sizes, values)
            elif NoneType in kinds:
                values[name] = None
        saved = cls(**values)
        saved.check_state(state)
        return saved

    def check_state(self, state: SavedState) -> None:
        """Raise `state.damaged` if fields that are each in order don't go together."""


def _entries(dataclass: Any) -> list[tuple[str, tuple[Any, ...], Checked]]:
    """Each field's name, the types that it admits, and its check."""
    entries = []
    for field in fields(dataclass):
        annotated = get_origin(field.type) is Annotated
        kind, check = get_args(field.type) if annotated else (field.type, Checked())
        kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
        entries.append((field.name, kinds, check))
    return entries


def _exported(value: Any, check: Checked) -> Any:
    if isinstance(value, np.ndarray):
        return value if check.written_as is None else value.astype(check.written_as)
    if isinstance(value, list | tuple):
        return [_exported(part, check) for part in value]
    is_plain = value is None or isinstance(value, str | int | float | np.generic)
    return value if is_plain else value.export_state()


def _imported(
    state: SavedState, name: str, kind: Any, check: Checked, sizes: dict[str, int], earlier: State
) -> Any:
    def size_of(size: int | str) -> int | None:
        if isinstance(size, int):
            return size
        return attrgetter(size)(SimpleNamespace(**earlier)) if "." in size else sizes.get(size)

    if kind == Array:
        limits = {"low": check.low, "high": check.high}
        found = state.array(name, list(map(size_of, check.sizes)), check.dtype, **limits)
        for size, length in zip(check.sizes, found.shape, strict=True):
            if isinstance(size, str) and sizes.setdefault(size, length) != length:
                raise state.damaged(name, f"has shape {found.shape}, which is not square")
        return found
    if kind in (float, int):
        number = state.number(name) if kind is float else state.value(name, int)
        if not check.low <= number <= check.high:
            raise state.damaged(name, f"is {number}, which is out of range")
        return number
    if kind in (bool, str):
        return state.value(name, kind)
    if None in (given := list(map(size_of, check.sizes))):
        raise state.damaged(name, "lacks the entry that gives its size")
    if get_origin(kind) is None:
        return kind.from_state(state.section(name), *given)
    if (part := get_args(kind)[0]) is str:
        return state.strings(name)
    return [part.from_state(entry, *given) for entry in state.sections(name)]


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
