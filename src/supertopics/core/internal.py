"""Methods of public classes that the package's own folders call, and users are not promised."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


def internal(method: Method) -> Method:
    """Keep `method`, and its overrides, out of the promised public names."""
    method.__dict__["internal"] = True
    return method


def is_internal(kind: type, name: str) -> bool:
    return any(getattr(vars(parent).get(name), "internal", False) for parent in kind.__mro__)
