"""Where sentences end."""

import re
from collections.abc import Iterator

# Stops that need no space after them: Chinese and Japanese, Indic, Arabic, Urdu, Armenian,
# Ethiopic, Myanmar and Khmer.
_WIDE_STOPS = "。！？；｡।॥؟؛۔։።။។"
_CLOSERS = "\"'’”»)\\]」』）】"
_EMOJI = "\u2600-\u27bf\u2b50\u200d\ufe0f\U0001f1e6-\U0001faff"
_LINE_ENDS = "\n\r\x0b\x0c\x85\u2028\u2029"
_CANDIDATE = re.compile(
    rf"[.!?;…•{_WIDE_STOPS}{_LINE_ENDS}]"
    rf"(?:(?<=\s)\s*+|[.!?…{_WIDE_STOPS}]*+(?:[{_CLOSERS}]|&(?:quot|[rl]dquo|#34|#39);)*+"
    rf"(?: ?[{_EMOJI}]++)*+)"
)
_LINE_END = re.compile(rf"\r\n|[{_LINE_ENDS}]")
_ABBREVIATIONS = """
    mr mrs ms dr prof st sr jr mt messrs rev sen gov lt col capt sgt vs cf approx appt acct dept
    inc corp ltd bros ave blvd rd sq fig vol pp jan feb aug sep sept oct nov dec
    bzw ca evtl ggf inkl zzgl vgl sog nr str mio mrd tel hr fr bspw mme mlle sra srta dra ud sig
    dhr mevr bijv ул г руб
"""
_ABBREVIATED = re.compile(
    # Also an initial, and the last letter of "e.g.", "p.m." or "z. B.".
    rf"(?<![\w'’/])(?:(?i:{'|'.join(_ABBREVIATIONS.split())})|[A-HJ-ZÀ-ÞА-Яezdu]|(?<=\.)[^\W\d])\Z"
)
_NUMBERED = re.compile(r"\s\d{1,4}\b")
_ORDINAL = re.compile(r"(?i:\b(?:am|im|vom|zum|zur|beim|de[mnrs]|die|das|ab|bis|seit) \d{1,3})\Z")
_AFTER_ORDINAL = re.compile(
    r"\s(?:Jahrhunderts?|Jänner|Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember)\b"
)
_UNFINISHED = re.compile(r" (?:and|or|of|the|und)\Z")
_ITEM_NUMBER = re.compile(r"\s*+\d{1,2}")
_ENTITY = re.compile(r"&(?:amp;)*#?\w{1,32}\Z")
# Enough to see the longest abbreviation, ordinal or entity before a stop.
_LOOK_BACK = 16
# Mail and PDFs wrap their lines at more than this; headings and list items are mostly shorter.
_WRAPPED_LINE = 55


def sentences(text: str) -> Iterator[tuple[int, int]]:
    """Spans that follow each other and cover `text`."""
    start = line_start = 0
    for mark in _CANDIDATE.finditer(text):
        if mark[0][0] in _LINE_ENDS:
            ends = _ends_block(text, mark, line_length=mark.start() - line_start)
            line_start = mark.end()
        else:
            ends = _ends_sentence(text, mark, start)
        if ends:
            yield start, mark.end()
            start = mark.end()
    if start < len(text):
        yield start, len(text)


def _ends_block(text: str, gap: re.Match[str], line_length: int) -> bool:
    """A blank line always does; a single break does unless it only wraps a line."""
    if len(_LINE_END.findall(gap[0])) > 1:
        return True
    following = text[gap.end() : gap.end() + 1]
    if _UNFINISHED.search(text, max(gap.start() - _LOOK_BACK, 0), gap.start()):
        return False
    if line_length >= _WRAPPED_LINE:
        return following in ("-", "*", "–")
    return not (following.islower() and line_length >= _WRAPPED_LINE // 2)


def _ends_sentence(text: str, mark: re.Match[str], start: int) -> bool:
    at, after = mark.span()
    stop, following = text[at], text[after : after + 2]
    if stop in _WIDE_STOPS or stop == "•" or not following:
        return True
    look_from = max(at - _LOOK_BACK, 0)
    if stop == ";" and _ENTITY.search(text, look_from, at):
        return False
    if not following[0].isspace() and not _joins_sentences(text[at - 1 : at], mark[0], following):
        return False
    if mark[0].endswith(")") and following[1:].islower():
        return False
    if stop != "." or mark[0].startswith(".."):
        return True
    if text[at - 1 : at].isdigit():
        numbers_an_item = at - start <= _LOOK_BACK and _ITEM_NUMBER.fullmatch(text, start, at)
        is_ordinal = _ORDINAL.search(text, look_from, at) or _AFTER_ORDINAL.match(text, after)
        return not (numbers_an_item or is_ordinal)
    if text[max(at - 3, 0) : at].lower() in ("no", " no") and _NUMBERED.match(text, after):
        return False
    return not _ABBREVIATED.search(text, look_from, at)


def _joins_sentences(before: str, stops: str, following: str) -> bool:
    """Whether stops without a space stand between sentences, as in "cold.The" but not "3.5"."""
    if _is_ideograph(before) or _is_ideograph(following[0]):
        return True
    if stops.startswith(("..", "…", "!")):
        return following[0].isalpha()
    return before.isalpha() and following.istitle() and following.isalpha()


def _is_ideograph(character: str) -> bool:
    return "\u3040" <= character <= "\u9fff"
