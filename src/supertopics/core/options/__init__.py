"""The table of options, from which the flags, `analyze`'s arguments and the messages derive."""

from supertopics.core.options.declaring import spell, spelling_flags
from supertopics.core.options.reading import ReadOptions

__all__ = ["ReadOptions", "spell", "spelling_flags"]
