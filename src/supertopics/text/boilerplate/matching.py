"""Finding known boilerplate in any text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

from supertopics.core.state import SavedState, State
from supertopics.text.boilerplate.lines import LINE, LINE_END, LINE_START, is_name_line, templates
from supertopics.text.hashing import hash_name

# A signature: name, title, firm, address and ways to get in touch.
_MOST_SIGNATURE_LINES = 10
_SPACE = re.compile(r"\s*+")
# Enough to pass over most other lines, and too little to spell anything. A name may follow ©.
_OPENING = re.compile(r"©|[^\d\s]{1,4}")
_ANY_NUMBER = "0"
_LONGEST_LINE = 1_000


@dataclass(frozen=True)
class Boilerplate:
    """Hashes of the templates to set aside.

    Attributes
    ----------
    hashes : of all the templates
    closing : of those that end a text, and take the signature below them along
    openings : the first few characters of such lines, by which they are looked for
    share : of the training texts that held any
    examples : the commonest lines, for the user to check. They are never saved or copied.
    captions : the length and hash of each button's caption
    markers : hashes of a translator's notes
    """

    hashes: frozenset[str] = frozenset()
    closing: frozenset[str] = frozenset()
    openings: frozenset[str] = frozenset()
    share: float = 0.0
    examples: tuple[str, ...] = field(default=(), compare=False)
    captions: frozenset[tuple[int, str]] = frozenset()
    markers: frozenset[str] = frozenset()

    def __getstate__(self) -> dict[str, Any]:
        # The examples spell people's signatures.
        return vars(self) | {"examples": ()}

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where `text` holds boilerplate, from left to right."""
        done = 0
        for start in self._starts(text):
            if start < done or not LINE_START.match(text, start):
                continue
            line = LINE.match(text, start, start + _LONGEST_LINE)
            if line and not self.hashes.isdisjoint(hashes := _hashes(line[0].rstrip())):
                done = line.end()
                if not self.closing.isdisjoint(hashes):
                    done = self._end_of_signature(text, done)
                yield start, done

    def export_state(self) -> State:
        """What a model file keeps, which spells no line."""
        sets = {"hashes": self.hashes, "closing": self.closing, "openings": self.openings}
        captions = [f"{length}:{key}" for length, key in self.captions]
        every = {**sets, "captions": captions, "markers": self.markers}
        return {name: sorted(values) for name, values in every.items()} | {"share": self.share}

    @classmethod
    def from_state(cls, state: SavedState) -> Self:
        """What `export_state` wrote."""
        hashes, closing, openings = (
            frozenset(state.strings(name)) for name in ("hashes", "closing", "openings")
        )
        captions, markers = (
            frozenset(state.strings(name) if state.has(name) else ())
            for name in ("captions", "markers")
        )
        if "" in openings:
            raise state.damaged("openings", "holds an empty entry")
        parts = [caption.partition(":") for caption in captions]
        if not all(length.isdecimal() for length, _, _ in parts):
            raise state.damaged("captions", "holds an entry without a length")
        sized = frozenset((int(length), key) for length, _, key in parts)
        return cls(hashes, closing, openings, state.number("share"), (), sized, markers)

    def _starts(self, text: str) -> list[int]:
        """Where an opening stands at what may be a line's start: `LINE_START` is slow."""
        after_mark, own_line = _patterns(self.openings)
        starts = [found.end() - 1 for found in after_mark.finditer("\n" + text)]
        if "[" in text or "©" in text:
            return sorted({*starts, *(found.start() for found in own_line.finditer(text))})
        return starts

    def _end_of_signature(self, text: str, end: int) -> int:
        for _ in range(_MOST_SIGNATURE_LINES):
            start = _SPACE.match(text, end).end()  # type: ignore[union-attr]
            line = LINE.match(text, start, start + _LONGEST_LINE)
            # What follows a blank line may be another column, such as a title or keywords.
            if not line or text.count("\n", end, start) > 1 or not is_name_line(line[0]):
                break
            end = line.end()
        return end


def opening_of(line: str) -> str:
    """The characters by which `Boilerplate` looks for this line and its variants."""
    found = _OPENING.match(line)
    return found[0] if found else _ANY_NUMBER


@lru_cache(maxsize=16)
def _patterns(openings: frozenset[str]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For an opening after a mark that may end a line, and for one that needs no such mark."""
    spelt = (r"\d" if start == _ANY_NUMBER else re.escape(start) for start in sorted(openings))
    opening = f"(?={'|'.join(spelt) or '(?!)'})"
    return re.compile(rf"{LINE_END}\s{{0,201}}+{opening}"), re.compile(rf"(?=[©\[]){opening}")


@lru_cache(maxsize=4096)
def _hashes(line: str) -> tuple[str, ...]:
    return tuple(map(hash_name, set(templates(line))))
