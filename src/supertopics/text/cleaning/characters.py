"""Characters as the writer typed them: without tags, escapes or the damage of other programs.

Case and punctuation stay, so the result can be quoted. Damage makes a text longer, and mending
fills the room that it frees with `PADDING`, so that offsets into the user's own text hold.
"""

import html
import quopri
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import ftfy
import regex
from ftfy.chardata import CHARMAP_ENCODINGS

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
_ZERO_WIDTH = re.compile("[\u200b-\u200d]")
# Ligatures, Arabic presentation forms, full-width letters, half-width kana and styled letters.
_VARIANT_LETTERS = re.compile(
    "[\ufb00-\ufdf9\ufe70-\ufefc\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f"
    "\U0001d400-\U0001d7ff]+"
)
_PILED_MARKS = regex.compile(r"(\p{M}{30})\p{M}+")

PADDING = "\u2060"  # It doesn't show, and `clean` drops it.
_UNPADDED = re.compile(f"[^{PADDING}]+")
# No library can tell what a lost character was, but in these places it was an apostrophe.
_LOST_APOSTROPHE = re.compile(
    r"(?<=[A-Za-z])\ufffd{1,3}(?=(?:t|s|re|ve|ll)\b)|(?<=n)\?{1,3}(?=t\b)"
)
_CUT_APOSTROPHE = re.compile(r"(?<=[A-Za-z])â(?:€|\?\?)(?=(?:t|s|re|ve|ll|d|m)\b)")
# What no misreading changes. A space or a question mark may stand for a lost byte.
_SOUND = re.compile(r"([!->@-~\n]+)")
_MOST_MISREADINGS = 3
# Version 2 of the text rules gave ftfy only the texts that hold one of these pairs.
_MISREAD_IN_VERSION_2 = re.compile(
    r"[\x80-\x9f\xc2-\xf4ĂĹ√¬‚вРС]"
    r"(?:(?<=[\x80-\x9f])|(?<=Ã) |(?<=[\xc2-\xf4ĂĹ])[^\x00-\x7f\xc0-\xff]|(?<=[√¬‚])[^\x00-\x7f]"
    r"|(?<=[вРС])[^\x00-\x7fА-яЁё»])"
)


def clean(text: str) -> str:
    """The rules of version 1, on which later ones build. Saved models need them unchanged."""
    if "&" in text:
        text = _ENTITY.sub(_for_entity, text)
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


def _for_entity(entity: re.Match[str]) -> str:
    return html.unescape(entity[0].replace("&amp;", "&"))


def decode_in_place(text: str) -> str:
    """`text` at the same length, with the characters that `clean` makes of it."""
    if "&" in text:
        text = _substituted(_ENTITY, _for_entity, text)
    if text.isascii():
        return text
    text = _VARIANT_LETTERS.sub(lambda run: "".join(normalize("NFKC", c)[0] for c in run[0]), text)
    return _ZERO_WIDTH.sub(PADDING, _INVISIBLE.sub(PADDING, text))


def _space_for_tag(tag: re.Match[str]) -> str:
    return " " if tag[1].lower() in INLINE_TAGS else PARAGRAPH_BREAK


def mend_in_place(text: str) -> str:
    """`text` at the same length, without escapes (`\\u00e9`) or mojibake such as "donâ€™t"."""
    for sign, pattern, mended in _ESCAPES:
        if sign in text:
            text = between_padding(partial(_substituted, pattern, mended), text)
    if not text.isascii():
        text = between_padding(_read_again, text)
    if "\ufffd" in text or ("?" in text and "?t" in text) or "â" in text:
        for lost in (_CUT_APOSTROPHE, _LOST_APOSTROPHE):
            text = between_padding(partial(_substituted, lost, lambda _: "'"), text)
    return text


def mend_as_version_2(text: str) -> str:
    """As saved models of that version mend a text, after they have masked it."""
    for sign, pattern, mended in _ESCAPES:
        if sign in text:
            text = pattern.sub(mended, text)
    if not text.isascii() and _MISREAD_IN_VERSION_2.search(text):
        text = ftfy.fix_encoding(text)
    return _LOST_APOSTROPHE.sub("'", text) if "\ufffd" in text or "?t" in text else text


def between_padding(rewrite: Callable[[str], str], text: str) -> str:
    """Apply `rewrite`, which keeps a text's length, as if the padding weren't there."""
    if PADDING not in text:
        return rewrite(text)
    rewritten, done = rewrite(text.replace(PADDING, "")), 0

    def next_run(run: re.Match[str]) -> str:
        nonlocal done
        done += len(run[0])
        return rewritten[done - len(run[0]) : done]

    return _UNPADDED.sub(next_run, text)


def _unescaped(escape: re.Match[str]) -> str:
    # JSON spells an emoji as two surrogates. Escaped bytes come out as mojibake, mended next.
    characters = escape[0].encode().decode("unicode_escape")
    return characters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unquoted(escapes: re.Match[str]) -> str:
    return quopri.decodestring(escapes[0].encode()).decode(errors="replace")


# Python's, JSON's and R's escapes, and those of quoted-printable mail. Each pattern is tried only
# on a text that holds the character before it.
_ESCAPES: tuple[tuple[str, re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    (
        "\\",
        re.compile(
            r"(?a)\\(?:u|U0000)(?i:d[89ab][0-9a-f]{2})\\(?:u|U0000)(?i:d[c-f][0-9a-f]{2})"
            r"|\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5}|\\x[0-9a-fA-F]{2}"
        ),
        _unescaped,
    ),
    ("<", re.compile(r"<U\+([0-9A-F]{4,8})>"), lambda code: html.unescape(f"&#x{code[1]};")),
    ("=", re.compile(r"=(?<=\w=)\r?\n(?=[a-z ])"), lambda _: ""),
    ("=", re.compile(r"=[C-F][0-9A-F](?:=[89AB][0-9A-F]){1,3}|=20(?=\r?\n)"), _unquoted),
    (
        "&",
        re.compile(r"&(?:Acirc|Atilde|acirc|#19[45]|#226);(?:&#?\w{2,8};){1,2}"),
        lambda entities: html.unescape(entities[0]),
    ),
)


def _substituted(
    pattern: re.Pattern[str], mended: Callable[[re.Match[str]], str], text: str
) -> str:
    return pattern.sub(lambda found: mended(found).ljust(len(found[0]), PADDING), text)


def _read_again(text: str) -> str:
    mended = ftfy.fix_encoding(text)
    if mended == text:
        return text
    runs = zip(_SOUND.split(text), _SOUND.split(mended), strict=True)
    return "".join(old if old == new else "".join(_aligned(old, new)) for old, new in runs)


def _aligned(damaged: str, mended: str) -> Iterator[str]:
    """Each mended character, padded to the width of what it was misread as."""
    damaged, done = damaged.replace("\xa0", " "), 0
    for n_left, character in zip(range(len(mended) - 1, -1, -1), mended, strict=True):
        widths = (
            len(wrong) for wrong in _misreadings(character) if damaged.startswith(wrong, done)
        )
        width = next(widths, len(character.encode(errors="replace")))
        width = min(width, len(damaged) - done - n_left)
        done += width
        yield character.ljust(width, PADDING)
    yield PADDING * (len(damaged) - done)


@lru_cache(maxsize=8192)
def _misreadings(character: str) -> list[str]:
    """Longest first, and ending with the character itself."""
    found = {character}
    for encoding in CHARMAP_ENCODINGS:
        misread = character
        for _ in range(_MOST_MISREADINGS):
            misread = misread.encode(errors="replace").decode(encoding, "replace")
            found.add(misread)
    return sorted({wrong.replace("\xa0", " ") for wrong in found}, key=len, reverse=True)
