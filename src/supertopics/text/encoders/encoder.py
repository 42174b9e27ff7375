"""What every encoder offers, and how one is opened or restored."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.core.state import SavedState, State
from supertopics.text.encoders.custom import CustomEncoder
from supertopics.text.encoders.published import PublishedEncoder

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"


class Encoder(Protocol):
    """Small enough to pickle and send to a worker, which loads the weights itself."""

    @property
    def name(self) -> str:
        """The hub name, the folder, or the class of a user's object."""

    @property
    def cache_key(self) -> str | None:
        """Equal for encoders that give equal vectors; None if that can't be known."""

    @property
    def thread_safe(self) -> bool:
        """Whether calls of `encode` gain from running side by side."""

    def load(self) -> None:
        """Get ready to encode, or raise `InputError`."""

    def encode(self, texts: Sequence[str]) -> Array:
        """A float32 unit vector for each of one or more texts, whatever the others are."""

    def check_language(self, texts: Sequence[str]) -> None:
        """Warn if the encoder wasn't made for the texts' language."""

    def export_state(self) -> State:
        """What identifies the encoder, for `restore_encoder`; never its weights."""


def open_encoder(source: Any = None) -> Encoder:
    """The encoder at a hub name or in a folder, or around an object with `encode`."""
    if isinstance(source, PublishedEncoder | CustomEncoder):
        return source
    if source is None or isinstance(source, str | os.PathLike):
        return PublishedEncoder.open(DEFAULT_ENCODER if source is None else source)
    if callable(getattr(source, "encode", None)) and not isinstance(source, type):
        return CustomEncoder.open(source)
    raise InputError(
        f"{spell('encoder')} takes a hub name, a folder, or an object whose `encode` turns a list "
        f"of texts into an array; got {source!r}."
    )


def restore_encoder(state: SavedState, source: Any = None) -> Encoder:
    """The encoder that a model was fitted with, which is found and checked when first used.

    `source` says where it is now, if not where it was. A user's object must be given again.
    """
    if state.has("probe"):
        return CustomEncoder.restore(state, source)
    return PublishedEncoder.restore(
        state, source if isinstance(source, str | os.PathLike) else None
    )
