"""Texts as lines, and the templates that a line shares with its variants.

A line here is a sentence, a line of the text, or a label such as "Verified |" or "[Sponsored]".
Saved models hold hashes of templates, so a change here needs a new version of the text rules.
"""

import re
from functools import lru_cache

import regex

_STOPS = ".!?:"
_FULL_WIDTH_STOPS = "。！？："
LINE = re.compile(
    rf"""(?x) \[ [^\[\]\n]{{1,100}}+ \]
    | \S (?: [^{_STOPS}{_FULL_WIDTH_STOPS}|\n\[©–—-]++ | [{_STOPS}](?=\S) | (?<=\S)[–—-]
           | [–—-](?=\S) | (?<=Copyright\s)© )*+
      [{_STOPS}{_FULL_WIDTH_STOPS}|–—-]?
    """
)
LINE_END = rf"[\n|\]{_FULL_WIDTH_STOPS}{_STOPS}–—-]"
# Matches where a line may begin, without reading the text from its start.
LINE_START = regex.compile(
    rf"(?<=(?:^|[\n|\]{_FULL_WIDTH_STOPS}]|[{_STOPS}]\s|\s[–—-]\s)\s{{0,200}})|(?=[©\[])"
)

_NUMBER = re.compile(r"\d+(?:[.,:/-]\d+)*")
_NAME_WORD = r"\p{Lu}[\p{L}\p{M}'’-]*+"
_NAME = regex.compile(rf"(?<=\s){_NAME_WORD}(?:[ ,&.]++{_NAME_WORD})*+")
_ADDRESS = re.compile(r"(?<!\S)(?:https?://|www\.|[^\s@]{1,64}@)\S+")
_COPYRIGHT = re.compile(r"(?i)(?:copyright\b\W*)?(?:©|\(c\) ?\d{4})|copyright\W+\d{4}")
_PROSE_WORD = regex.compile(r"(?<![\w'’@./])(?:\p{Ll}{4,}+|\p{Lo}{2,}+)(?![@/]|\.\w)")
_ABBREVIATED = regex.compile(r"\b(?:\p{Lu}|Ltd|Inc|Co|Corp|GmbH|LLC|AG|Dr|Jr)\.\s*$")
# Not a number, a unit after one, a path, or a name such as "web-12".
_OWN_WORD = regex.compile(
    r"(?<![\w/\\@-]|\d ?)\p{L}[\p{L}\p{M}]*+(?![\w.-]{0,30}\d|[/\\_@])|\p{So}|\p{Lo}"
)
# Names and job titles run to about this many words.
_LONGEST_NAME_LINE = 8
NAME = "N"  # Templates are otherwise in lower case.
COPYRIGHT = "©"


def templates(line: str) -> tuple[str, str]:
    """The line without its numbers and addresses, and the same without its names either."""
    if "@" in line or "/" in line or "www." in line:
        line = _ADDRESS.sub("@", line)
    line = " ".join(_NUMBER.sub("0", line).split())
    if _COPYRIGHT.match(line):
        return line.lower(), COPYRIGHT
    named = line if line[1:].islower() else _NAME.sub("\0", line)
    nameless = named.lower().replace("\0", NAME)
    return line.lower(), nameless


def says_anything(text: str) -> bool:
    """Whether it holds a word or an emoji, and more than numbers, ids and addresses."""
    return bool(_OWN_WORD.search(_ADDRESS.sub("", text) if "/" in text else text))


@lru_cache(maxsize=4096)
def is_name_line(line: str) -> bool:
    """Whether it holds only names, titles and addresses, as the lines of a signature do."""
    words = line.split()
    if len(words) > _LONGEST_NAME_LINE or _PROSE_WORD.search(line):
        return False
    # Shouting, and a sentence such as "Awful." or "It is bad.", have no long lower-case word.
    if line.isupper() and len(words) > 2:
        return False
    return not line.rstrip().endswith(("!", "?", ".")) or bool(_ABBREVIATED.search(line))
