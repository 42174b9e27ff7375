"""Lines that many texts repeat and that their writers didn't write, found from the corpus."""

from supertopics.text.boilerplate.finding import find_boilerplate
from supertopics.text.boilerplate.matching import Boilerplate

__all__ = ["Boilerplate", "find_boilerplate"]
