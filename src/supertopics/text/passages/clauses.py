"""Where a sentence turns to another point, and how an overlong one is cut."""

import re
from collections.abc import Iterator
from math import ceil

import regex

# One list serves every language, so that a text is split alike in any corpus. Words that mean
# something else in another language, or that can stand inside a clause, count only after a comma.
_CONTRASTS = """
    but although whereas except sondern obwohl wohingegen pero aunque sino però porém embora
    maar hoewel tetapi tapi namun fakat ancak mutta nhưng но однако хотя але αλλά لكن ولكن אבל
    लेकिन 하지만 그러나 그런데
"""
_CONTRASTS_AFTER_COMMA = """
    yet though aber jedoch doch allerdings leider nur dafür mais cependant pourtant mas contudo ma
    tuttavia men ale lecz dar ama а
"""
_ADDITIONS = "and while plus also und et y e en och og и"
_CONCESSIONS = "although though while whilst despite obwohl aunque embora sebbene hoewel хотя"


def _any_of(words: str) -> str:
    return "(?:" + "|".join(words.split()) + ")"


# Each turn is a cut just after the character that the match starts with.
_TURN = re.compile(
    rf"""[\s,，、](?:
        (?P<contrast> (?:{_any_of(_CONTRASTS)} | (?<=,\s){_any_of(_CONTRASTS_AFTER_COMMA)})(?=[\s,])
                    | 但|不过|不過|可是|然而|就是|只是|可惜|しかし|でも|ただ
                    | (?<=[すたいる]が、)|(?<=けど、)|(?<=지만\s) )
      | (?P<aside> however\b )
      | (?P<addition> (?<=,\s){_any_of(_ADDITIONS)}(?=\s) | (?<=\s[-–—]\s) | (?<=\s--\s)
                    | (?<=，) | (?<=[\u4e00-\u9fff][,\s])(?=[\u4e00-\u9fff]) ) )""",
    re.IGNORECASE | re.VERBOSE,
)
# The fewest words before and after each kind of turn. They keep "fish, chips, and peas" and
# "the food, however, was cold" whole.
_LEAST_WORDS = {"contrast": (1, 2), "aside": (4, 3), "addition": (3, 3)}
_NO_CONTRAST = re.compile(r"\b(?:nothing|anything|everything|all|help|choice|last)\s\Z", re.I)
_CONCESSION = re.compile(rf"\s*+(?:even\s)?{_any_of(_CONCESSIONS)}\s[^,]{{8,200}}+,(?=\s)", re.I)
# Chinese and Japanese words are about two characters long.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\u3040-\u9fff][^\s\u3040-\u9fff]*+")
# In UTF-8, which evens out the scripts: about 70 English words, or 130 Chinese characters.
LONGEST_BYTES = 400
_GRAPHEME_END = regex.compile(r"(?r)(?<![\u200d])(?=[^\p{M}\u200d])")


def clauses(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Spans that follow each other and cover the sentence `text[start:end]`."""
    if (opening := _CONCESSION.match(text, start, end)) and _has_words(text, opening.end(), end, 2):
        yield from _bounded(text, start, opening.end())
        start = opening.end()
    for turn in _TURN.finditer(text, start, end):
        cut = turn.start() + 1
        before, after = _LEAST_WORDS[turn.lastgroup or ""]
        if (
            _has_words(text, max(start, cut - LONGEST_BYTES), cut, before)
            and _has_words(text, cut, min(end, cut + LONGEST_BYTES), after)
            and not _is_idiom(text, turn)
        ):
            yield from _bounded(text, start, cut)
            start = cut
    yield from _bounded(text, start, end)


def _is_idiom(text: str, turn: re.Match[str]) -> bool:
    """As "nothing but" and "everything except" are."""
    cut = turn.start() + 1
    return bool(_NO_CONTRAST.search(text, max(cut - len("everything  "), 0), cut))


def _has_words(text: str, start: int, end: int, least: int) -> bool:
    words = _WORD.finditer(text, start, end)
    return all(next(words, None) for _ in range(least))


def _bounded(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The span in pieces of about equal size, none longer than `LONGEST_BYTES`."""
    while True:
        head = text[start : min(end, start + LONGEST_BYTES + 1)].encode(errors="replace")
        if len(head) <= LONGEST_BYTES:
            yield start, end
            return
        fitting = len(head[:LONGEST_BYTES].decode(errors="ignore"))
        even = ceil((end - start) / ceil((end - start) / fitting))
        cut = natural_cut(text, start + even // 2, start + even)
        yield start, cut
        start = cut


def natural_cut(text: str, earliest: int, latest: int) -> int:
    """The last place up to `latest` after a comma, else after a space, else between letters."""
    for marks in ((", ", "，", "、"), (" ", "\n")):
        if (found := max(text.rfind(mark, earliest, latest) for mark in marks)) >= 0:
            return found + 1
    between = _GRAPHEME_END.search(text, earliest + 1, latest + 1)
    return int(between.start()) if between else latest
