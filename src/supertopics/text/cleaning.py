"""Markup and encoding quirks out; case and punctuation stay, so the result can be quoted."""

import html
import re
import unicodedata

import regex

PARAGRAPH_BREAK = "\n\n"

# Every scan stops at the next opener or is bounded, so no cell can make one quadratic.
HIDDEN_MARKUP = re.compile(
    r"<(script|style)\b(?:[^<]++|<(?!/?(?:script|style)\b))*+</\1\s*+>"
    r"|<!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->"
    r"|<(?:!doctype|\?xml|!\[if|!\[endif)[^<>]*+>",
    re.IGNORECASE,
)
# Anything after the name must include an attribute's "=", which "a <b and c> d" lacks.
TAG = re.compile(r"</?([a-zA-Z][\w:-]*+)(?:\s*+/?|(?:\s++[\w:-]++){1,3}+\s*+=[^<>]*+)>")
INLINE_TAGS = frozenset({"a", "b", "em", "font", "i", "mark", "small", "span", "strong", "u"})
_ENTITY = re.compile(r"&(?:amp;){0,3}#?\w{1,32};")
_ESCAPED_SPACE = re.compile(r"\\r\\n|\\[nrt]")
_ESCAPED_QUOTE = re.compile(r"""\\(?=['"])""")
_REDACTION = re.compile(
    r"\[[\w -]{0,30}?(?:redacted|removed|deleted|withheld|inaudible)[\w :-]{0,30}\]", re.IGNORECASE
)
COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,40}[mK]")
_BLANK_LINES = re.compile(r"\n[^\S\n]*+\n\s*+")
# Soft hyphens, direction marks and the like, which sit inside words without showing.
_INVISIBLE = re.compile("[\xad\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")
# Ligatures, Arabic presentation forms, full-width letters, half-width kana and styled letters.
_VARIANT_LETTERS = re.compile(
    "[\ufb00-\ufdf9\ufe70-\ufefc\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f"
    "\U0001d400-\U0001d7ff]+"
)
_PILED_MARKS = regex.compile(r"(\p{M}{30})\p{M}+")


def clean(text: str) -> str:
    """The rules of version 1, on which later ones build. Saved models need them unchanged."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0].replace("&amp;", "&")), text)
    if "<" in text:
        text = TAG.sub(_space_for_tag, HIDDEN_MARKUP.sub(" ", text))
    if "\\" in text:
        text = _ESCAPED_SPACE.sub("\n", _ESCAPED_QUOTE.sub("", text))
    if "[" in text:
        text = _REDACTION.sub("[…]", COLOUR_CODE.sub("", text))
    if not text.isascii():
        text = _INVISIBLE.sub("", text).replace("\u200b", " ")
        text = normalize("NFC", _VARIANT_LETTERS.sub(lambda run: normalize("NFKC", run[0]), text))
    if "\n" in text:
        text = _BLANK_LINES.sub(PARAGRAPH_BREAK, text)
    return text.strip()


def normalize(form: "unicodedata._NormalizationForm", text: str) -> str:
    """`unicodedata.normalize`, which alone takes quadratic time on a pile of combining marks."""
    if unicodedata.is_normalized(form, text):
        return text
    return unicodedata.normalize(form, _PILED_MARKS.sub(r"\1", text))


def _space_for_tag(tag: re.Match[str]) -> str:
    return " " if tag[1].lower() in INLINE_TAGS else PARAGRAPH_BREAK
