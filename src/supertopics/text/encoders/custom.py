"""An encoder that the user brings as an object with `encode`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.state import SavedState, State
from supertopics.text.encoders.windows import unit_rows

# An object has no files to hash, so it is known by what it makes of these.
_PROBES = ["Lovely food, but we waited an hour.", "How do I reset the password of my account?"]
# Above the noise of int8 weights on another processor, and far below that of another model.
_PROBE_DISTANCE = 0.15


@dataclass(eq=False)
class CustomEncoder:
    """The user's object, with its answers checked and scaled to unit length."""

    name: str
    source: Any
    probe: Array
    checked: bool = False
    cache_key = None
    thread_safe = False

    @classmethod
    def open(cls, source: Any) -> "CustomEncoder":
        """Around `source`, which is tried at once."""
        return cls(type(source).__name__, source, _vectors(source, _PROBES), checked=True)

    @classmethod
    def restore(cls, state: SavedState, source: Any) -> "CustomEncoder":
        """From `export_state`; `source` may be None until something is to be encoded."""
        probe = state.array("probe", (len(_PROBES), None), np.float32)
        return cls(state.value("name", str), source, probe)

    def export_state(self) -> State:
        """The class's name, and its vectors for two fixed sentences."""
        return {"name": self.name, "probe": self.probe}

    def load(self) -> None:
        """Check that the object is there, and is the one that the model was fitted with."""
        if self.checked:
            return
        if isinstance(self.source, str) or not hasattr(self.source, "encode"):
            raise InputError(
                f"The model was fitted with a Python object as its encoder ({self.name}), which a "
                "model file can't hold. Give that object to the loaded estimator with "
                "set_params(encoder=...), or fit with a hub name or a folder."
            )
        found = _vectors(self.source, _PROBES)
        if found.shape != self.probe.shape or (
            np.linalg.norm(found - self.probe, axis=1).max() > _PROBE_DISTANCE
        ):
            raise InputError(
                f"This {type(self.source).__name__} gives other vectors than the {self.name} that "
                "the model was fitted with. Give the original encoder, or fit again."
            )
        self.checked = True

    def encode(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text."""
        self.load()
        return _vectors(self.source, texts)

    def check_language(self, texts: Sequence[str]) -> None:
        """An object doesn't say which languages it knows, so there is never a warning."""


def _vectors(source: Any, texts: Sequence[str]) -> Array:
    answer = source.encode(list(texts))
    called = f"{type(source).__name__}.encode"
    try:
        vectors = np.asarray(answer.toarray() if hasattr(answer, "toarray") else answer, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{called} must return an array of numbers ({error}).") from error
    if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
        raise InputError(
            f"{called} must return one vector for each text, but gave shape {vectors.shape} for "
            f"{len(texts)} texts."
        )
    if not np.isfinite(vectors).all():
        raise InputError(f"{called} returned values that are not finite.")
    return unit_rows(vectors)
