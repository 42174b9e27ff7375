"""From texts to their sentences and clauses, with offsets into the user's own text."""

from supertopics.text.passages.container import Passages
from supertopics.text.passages.splitting import PASSAGE_RULES, split_passages

__all__ = ["PASSAGE_RULES", "Passages", "split_passages"]
