"""To be deleted, once its importers name core/state.py."""

from supertopics.core.state import FLATTENED, MismatchError, from_json, stored_as, to_json

__all__ = ["FLATTENED", "MismatchError", "from_json", "stored_as", "to_json"]
