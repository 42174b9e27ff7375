"""The base of a user's own decoder, with the install command if PyTorch is missing."""

from supertopics.core.errors import import_extra

import_extra("torch", extra="neural", needed_for="Decoder")

from supertopics.models.neural.decoders import Decoder as Decoder  # noqa: E402
