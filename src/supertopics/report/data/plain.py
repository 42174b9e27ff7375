"""Values as a JSON file can hold them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Data = dict[str, Any]


def plain(value: Any) -> Any:
    """JSON values: no NumPy types, None for NaN, and no more digits than a page can use."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, float):
        return float(f"{value:.10g}") if np.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    # A lone surrogate, from a badly decoded file, could not be written as UTF-8.
    return str(value).encode("utf-8", "replace").decode("utf-8")
