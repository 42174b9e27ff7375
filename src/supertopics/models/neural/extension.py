"""The base of a user's own decoder, with the install command if PyTorch is missing."""

from supertopics.models.neural.pytorch import require_pytorch

require_pytorch("Defining a Decoder")

from supertopics.models.neural.decoders import Decoder as Decoder  # noqa: E402
