"""Sentence encoders: finding one, checking it, and running it on many passages."""

from supertopics.text.encoders.embedding import embed
from supertopics.text.encoders.encoder import (
    DEFAULT_ENCODER,
    MULTILINGUAL_ENCODER,
    Encoder,
    open_encoder,
    open_tone_encoder,
    restore_encoder,
)

__all__ = [
    "DEFAULT_ENCODER",
    "MULTILINGUAL_ENCODER",
    "Encoder",
    "embed",
    "open_encoder",
    "open_tone_encoder",
    "restore_encoder",
]
