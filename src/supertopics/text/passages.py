"""From texts to their sentences and clauses, with offsets into the user's own text."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from math import ceil
from typing import Any

import numpy as np
import regex

from supertopics.core.arrays import Array, ragged_positions
from supertopics.core.errors import ModelFileError
from supertopics.text.cleaning.characters import PADDING
from supertopics.text.cleaning.markup import mask_markup
from supertopics.text.cleaning.personal import COVER
from supertopics.text.cleaning.rules import COVERED, TextRules
from supertopics.text.tokens.tokenizer import Tokenizer

# Saved with a model. Raise it, and keep the old rules, when a change would move a boundary.
PASSAGE_RULES = 1

_LINK = re.compile(r"(?:https?://|ftp://|www\.|mailto:)[!#-&(-;=?-~]*(?<![.,;:!?)\]])", re.I)
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_LEADING = re.compile(r"(?:[\s,，、;:•*>\u200b\ufeff]|[-–—](?!\d))*+")

# Stops that need no space after them: Chinese and Japanese, Indic, Arabic, Urdu, Armenian,
# Ethiopic, Myanmar and Khmer.
_WIDE_STOPS = "。！？；｡।॥؟؛۔։።။។"
_CLOSERS = "\"'’”»)\\]」』）】"
_EMOJI_RANGES = "\u2600-\u27bf\u2b50\u200d\ufe0f\U0001f1e6-\U0001faff"
_LINE_ENDS = "\n\r\x0b\x0c\x85\u2028\u2029"
_CANDIDATE = re.compile(
    rf"[.!?;…•{_WIDE_STOPS}{_LINE_ENDS}]"
    rf"(?:(?<=\s)\s*+|[.!?…{_WIDE_STOPS}]*+(?:[{_CLOSERS}]|&(?:quot|[rl]dquo|#34|#39);)*+"
    rf"(?: ?[{_EMOJI_RANGES}]++)*+)"
)
_LINE_END = re.compile(rf"\r\n|[{_LINE_ENDS}]")
_ABBREVIATIONS = """
    mr mrs ms dr prof st sr jr mt messrs rev sen gov lt col capt sgt vs cf approx appt acct dept
    inc corp ltd bros ave blvd rd sq fig vol pp jan feb aug sep sept oct nov dec
    bzw ca evtl ggf inkl zzgl vgl sog nr str mio mrd tel hr fr bspw mme mlle sra srta dra ud sig
    dhr mevr bijv ул г руб
"""
_LONGEST_ABBREVIATION = max(map(len, _ABBREVIATIONS.split()))
_ABBREVIATED = re.compile(
    # Also an initial, and the last letter of "e.g.", "p.m." or "z. B.".
    rf"(?<![\w'’/])(?=\S++\Z)"
    rf"(?:(?i:{'|'.join(_ABBREVIATIONS.split())})|[A-HJ-ZÀ-ÞА-Яezdu]|(?<=\.)[^\W\d])\Z"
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


def _might_start(words: str) -> str:
    """Passes any of the words that begin in ASCII, and few others, by three letters."""
    starts = [word[:3] for word in words.split() if word[0].isascii()]
    return "".join(f"[{''.join(sorted(set(letters)))}]" for letters in zip(*starts, strict=True))


# Each turn is a cut just after the character that the match starts with. The first two lines only
# spare most spaces the long lists.
_TURN = re.compile(
    rf"""[\s,，、]
    (?: (?={_might_start(_CONTRASTS + " however")}|[^\x00-\x7f])
      | (?<![\x00-+.-\x7f][\s,]) ) (?:
        (?P<contrast> (?:{_any_of(_CONTRASTS)} | (?<=,\s){_any_of(_CONTRASTS_AFTER_COMMA)})(?=[\s,])
                    | 但|不过|不過|可是|然而|就是|只是|可惜|しかし|でも|ただ
                    | (?<=[すたいる]が、)|(?<=けど、)|(?<=지만\s) )
      | (?P<aside> however\b )
      | (?P<addition> (?<=,\s){_any_of(_ADDITIONS)}(?=\s) | (?<=\s[-–—]\s) | (?<=\s--\s)
                    | (?<=，) | (?<=[\u4e00-\u9fff][,\s])(?=[\u4e00-\u9fff]) ) )""",
    re.IGNORECASE | re.VERBOSE,
)
_CONCESSION = re.compile(rf"\s*+(?:even\s)?{_any_of(_CONCESSIONS)}\s[^,]{{8,200}}+,(?=\s)", re.I)
# The fewest words before and after each kind of turn. They keep "fish, chips, and peas" and
# "the food, however, was cold" whole.
_LEAST_WORDS = {"contrast": (1, 2), "aside": (4, 3), "addition": (3, 3)}
_NO_CONTRAST = re.compile(r"\b(?:nothing|anything|everything|all|help|choice|last)\s\Z", re.I)
# Chinese and Japanese words are about two characters long.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\u3040-\u9fff][^\s\u3040-\u9fff]*+")
# In UTF-8, which evens out the scripts: about 70 English words, or 130 Chinese characters.
LONGEST_BYTES = 400
_GRAPHEME_END = regex.compile(r"(?r)(?<![\u200d])(?=[^\p{M}\u200d])")


@dataclass(frozen=True, eq=False)
class Passages:
    """Passages in the order of their rows, and within a row in reading order.

    Attributes
    ----------
    indptr : (rows + 1,) row r has the passages `indptr[r]:indptr[r + 1]`, which may be none
    start, end : (passages,) offsets into the text as the user gave it, in characters
    texts : (passages,) the cleaned strings
    """

    indptr: Array
    start: Array
    end: Array
    texts: Array

    def __len__(self) -> int:
        return len(self.start)

    @property
    def n_rows(self) -> int:
        """The number of texts, including those without a passage."""
        return len(self.indptr) - 1

    @cached_property
    def row(self) -> Array:
        """The row of each passage."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.indptr))

    def positions(self, rows: Any) -> Array:
        """Where the passages of `rows` (numbers, a mask or a slice) are in the flat arrays."""
        return ragged_positions(self.indptr[:-1][rows], np.diff(self.indptr)[rows])

    def take(self, rows: Any) -> "Passages":
        """The passages of `rows`, which are numbered again from 0."""
        kept = self.positions(rows)
        indptr = np.concatenate([[0], np.cumsum(np.diff(self.indptr)[rows])])
        return Passages(indptr, self.start[kept], self.end[kept], self.texts[kept])


def split_passages(
    texts: Iterable[str], cleaner: TextRules | None = None, rules: int = PASSAGE_RULES
) -> Passages:
    """Split each text into sentences, and those into clauses at "but" and the like.

    Every letter and digit outside markup, links and what `cleaner` sets aside is in exactly one
    passage. A text is split without regard to the others, in time linear in its length.

    >>> split_passages(["Lovely food, but we waited an hour."]).texts.tolist()
    ['Lovely food', 'but we waited an hour.']
    """
    if rules != PASSAGE_RULES:
        raise ModelFileError(
            f"The model splits passages by version {rules} of the rules, and this release has "
            f"version {PASSAGE_RULES}. Upgrade supertopics."
        )
    cleaner = cleaner or TextRules(Tokenizer(["en"]))
    indptr, starts, ends, cleaned = array("q", [0]), array("q"), array("q"), []
    for text in texts:
        prose, layout, places = _read(text, cleaner)
        for start, end in _spans(layout):
            passage = " ".join(cleaner.mend(prose[start:end]).split())
            if _LETTER_OR_DIGIT.search(passage) or _EMOJI.search(passage):
                starts.append(places[start])
                ends.append(places[end])
                cleaned.append(passage)
        indptr.append(len(cleaned))
    return Passages(np.array(indptr), np.array(starts), np.array(ends), np.array(cleaned, object))


def _read(text: str, cleaner: TextRules) -> tuple[str, str, Sequence[int]]:
    """The prose, the same as it is split, and where each character and its end are in `text`."""
    # The first release's rules leave tags in place, to remove them later.
    masked = mask_markup(text) if cleaner.version == 1 else cleaner.mask(text)
    places: Sequence[int] = range(len(text) + 1)
    if cleaner.version < 3:
        prose = _prose(masked)
        return prose, prose, places
    if PADDING in masked:
        places = [place for place, character in enumerate(masked + " ") if character != PADDING]
    prose = _prose(masked.replace(PADDING, ""))
    if COVER not in prose:
        return prose, prose, places
    # A covered detail is no row of bullets.
    return prose, COVERED.sub(lambda run: "#" * len(run[0]), prose), places


def _prose(text: str) -> str:
    if "&" in text:
        text = text.replace("&nbsp;", " " * len("&nbsp;"))
    if "://" in text or "www." in text or "WWW." in text or "mailto:" in text:
        return _LINK.sub(lambda link: " " * len(link[0]), text)
    return text


def _spans(text: str) -> list[tuple[int, int]]:
    """Emoji join the passage before them, and stand alone only in a text without words."""
    spans: list[tuple[int, int]] = []
    wordless = []
    for start, end in _trimmed_clauses(text):
        if _LETTER_OR_DIGIT.search(text, start, end):
            spans.append((start, end))
        elif _EMOJI.search(text, start, end):
            if spans and _fits(text, spans[-1][0], end):
                spans[-1] = spans[-1][0], end
            else:
                wordless.append((start, end))
    return spans or wordless


def _trimmed_clauses(text: str) -> Iterator[tuple[int, int]]:
    surely_fits = LONGEST_BYTES if text.isascii() else LONGEST_BYTES // 4
    for sentence in sentences(text):
        for first, last in pairwise(_cuts(text, *sentence)):
            pieces = [(first, last)] if last - first <= surely_fits else _bounded(text, first, last)
            for start, end in pieces:
                leading = _LEADING.match(text, start, end)
                start = leading.end() if leading else start
                yield start, start + len(text[start:end].rstrip().rstrip(",，、•–—- ").rstrip())


def _fits(text: str, start: int, end: int) -> bool:
    short = end - start <= LONGEST_BYTES
    return short and len(text[start:end].encode(errors="replace")) <= LONGEST_BYTES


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
    return not _ABBREVIATED.search(text, max(at - _LONGEST_ABBREVIATION, 0), at)


def _joins_sentences(before: str, stops: str, following: str) -> bool:
    """Whether stops without a space stand between sentences, as in "cold.The" but not "3.5"."""
    if _is_ideograph(before) or _is_ideograph(following[0]):
        return True
    if stops.startswith(("..", "…", "!")):
        return following[0].isalpha()
    return before.isalpha() and following.istitle() and following.isalpha()


def _is_ideograph(character: str) -> bool:
    return "\u3040" <= character <= "\u9fff"


def _cuts(text: str, start: int, end: int) -> list[int]:
    """The edges of the clauses of the sentence `text[start:end]`, its own included."""
    cuts = [start]
    if (opening := _CONCESSION.match(text, start, end)) and _has_words(text, opening.end(), end, 2):
        cuts.append(opening.end())
    for turn in _TURN.finditer(text, cuts[-1], end):
        cut = turn.start() + 1
        before, after = _LEAST_WORDS[turn.lastgroup or ""]
        if (
            _has_words(text, max(cuts[-1], cut - LONGEST_BYTES), cut, before)
            and _has_words(text, cut, min(end, cut + LONGEST_BYTES), after)
            and not _is_idiom(text, turn)
        ):
            cuts.append(cut)
    return [*cuts, end]


def natural_cut(text: str, earliest: int, latest: int) -> int:
    """The last place up to `latest` after a comma, else after a space, else between letters."""
    for marks in ((", ", "，", "、"), (" ", "\n")):
        if (found := max(text.rfind(mark, earliest, latest) for mark in marks)) >= 0:
            return found + 1
    between = _GRAPHEME_END.search(text, earliest + 1, latest + 1)
    return int(between.start()) if between else latest


def _has_words(text: str, start: int, end: int, least: int) -> bool:
    return next(islice(_WORD.finditer(text, start, end), least - 1, None), None) is not None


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


def _is_idiom(text: str, turn: re.Match[str]) -> bool:
    """As "nothing but" and "everything except" are."""
    cut = turn.start() + 1
    return bool(_NO_CONTRAST.search(text, max(cut - len("everything  "), 0), cut))
