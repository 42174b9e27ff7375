"""What a fitted object hands to `storage`, and the checks on what it gets back."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from supertopics.core.arrays import Array
from supertopics.core.errors import ModelFileError

# JSON values and numeric arrays, in dictionaries with string keys and in lists, to any depth.
State = dict[str, Any]
T = TypeVar("T")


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
