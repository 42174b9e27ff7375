"""The rules by which a fitted model reads a text, which it keeps for good."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from supertopics.core.state import SavedState, State
from supertopics.text.cleaning import clean
from supertopics.text.languages import LANGUAGE_NAMES, detect_languages, language_code
from supertopics.text.tokenizer import TOKENIZER_VERSION, Tokenizer


@dataclass(frozen=True)
class TextRules:
    """How to clean a text and split it into words."""

    tokenizer: Tokenizer

    @classmethod
    def learn(cls, texts: Sequence[str], language: str = "auto") -> Self:
        """The rules for these training texts, where there is no `Vectorizer` to ask."""
        if language != "auto":
            return cls(Tokenizer([language_code(language)]))
        return cls(Tokenizer(list(detect_languages(texts)) or ["en"]))

    def mask(self, text: str) -> str:
        """`text` at the same length, with white space over whatever is set aside."""
        return text

    def mend(self, text: str) -> str:
        """A masked text, or a part of one, without markup and damage. Offsets move."""
        return clean(text)

    def clean(self, text: str) -> str:
        """The writer's own words, with their case and punctuation."""
        return self.mend(self.mask(text))

    def export_state(self) -> State:
        """What a model file keeps of the rules."""
        return {"tokenizer": TOKENIZER_VERSION, "languages": list(self.tokenizer.languages)}

    @classmethod
    def from_state(cls, state: SavedState) -> Self:
        """The rules that `export_state` wrote, in this release or an earlier one."""
        if state.value("tokenizer", int) != TOKENIZER_VERSION:
            raise state.damaged("tokenizer", "is of a version that this release doesn't have")
        languages = state.strings("languages")
        if not languages or not set(languages) <= set(LANGUAGE_NAMES):
            raise state.damaged("languages", "doesn't name known languages")
        return cls(Tokenizer(languages))
