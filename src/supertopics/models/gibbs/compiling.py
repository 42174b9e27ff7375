"""How the sampler's functions are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core import caching

# Numba's own types know neither all of `njit`'s options nor its caches.
_njit: Any = numba.njit
_FunctionCache: Any = caching.FunctionCache
# Kernels call code from all of these, but Numba notices changes to a kernel's own file only.
_SHARED_SOURCES = ("vectors.py", "kernels.py", "sweep_inputs.py")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and cache wherever a cache can be written."""
    function.__qualname__ += "_" + _shared_digest()
    compiled = _njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder can be written.
        compiled._cache = _OptionalCache(function)  # noqa: SLF001 - Numba has no public hook.
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A step of a kernel, which costs no call. It may not allocate, so it counts no references."""
    return _njit(forceinline=True, error_model="numpy", _nrt=False)(function)


class _OptionalCache(_FunctionCache):  # type: ignore[misc]
    """A cache that is full, read-only or cut short costs a compilation, and not the fit."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (OSError, EOFError, UnpicklingError):
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(*arguments)


@cache
def _shared_digest() -> str:
    digest = hashlib.sha256()
    for name in _SHARED_SOURCES:
        with suppress(OSError):  # Installed without its sources, which then can't change.
            digest.update(Path(__file__).with_name(name).read_bytes())
    return digest.hexdigest()[:8]
