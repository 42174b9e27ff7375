"""Names for the array types that the modules pass to each other."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A scipy.sparse CSR matrix of documents × words. SciPy ships no type information.
Counts: TypeAlias = Any
