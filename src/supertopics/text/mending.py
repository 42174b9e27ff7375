"""Characters that another program escaped or misread, put back as the writer typed them."""

import html
import quopri
import re

# Python's, JSON's and R's escapes, and those of quoted-printable mail.
_CODE_POINTS = re.compile(
    r"(?:\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5}|\\x[0-9a-fA-F]{2})++",
)
_R_CODE_POINT = re.compile(r"<U\+([0-9A-F]{4,8})>")
_QUOTED_BYTES = re.compile(r"=[C-F][0-9A-F](?:=[89AB][0-9A-F]){1,3}|=20(?=\r?\n)")
_SOFT_LINE_BREAK = re.compile(r"=(?<=\w=)\r?\n(?=[a-z ])")
_DAMAGED_ENTITIES = re.compile(r"&(?:Acirc|Atilde|acirc|#19[45]|#226);(?:&#?\w{2,8};){1,2}")
# ftfy takes longer than reading the words does, so it sees only texts with a pair of characters
# that UTF-8 gives when it is misread as a Western, Mac or Cyrillic code page.
_MISREAD = re.compile(
    r"[\x80-\x9f\xc2-\xf4ĂĹ√¬‚вРС]"
    r"(?:(?<=[\x80-\x9f])|(?<=Ã) |(?<=[\xc2-\xf4ĂĹ])[^\x00-\x7f\xc0-\xff]|(?<=[√¬‚])[^\x00-\x7f]"
    r"|(?<=[вРС])[^\x00-\x7fА-яЁё»])"
)
# No library can tell what a lost character was, but in these places it was an apostrophe.
_LOST_APOSTROPHE = re.compile(
    r"(?<=[A-Za-z])\ufffd{1,3}(?=(?:t|s|re|ve|ll)\b)|(?<=n)\?{1,3}(?=t\b)"
)


def mend_characters(text: str) -> str:
    """Decode escapes such as `\\u00e9`, and undo mojibake such as "donâ€™t"."""
    if "\\" in text:
        text = _CODE_POINTS.sub(_unescaped, text)
    if "<" in text:
        text = _R_CODE_POINT.sub(lambda code: html.unescape(f"&#x{code[1]};"), text)
    if "=" in text:
        text = _QUOTED_BYTES.sub(_unquoted, _SOFT_LINE_BREAK.sub("", text))
    if "&" in text:
        text = _DAMAGED_ENTITIES.sub(lambda entities: html.unescape(entities[0]), text)
    if not text.isascii() and _MISREAD.search(text):
        import ftfy  # It takes a tenth of a second to import, and most corpora never need it.

        text = ftfy.fix_encoding(text)
    if "\ufffd" in text or ("?" in text and "?t" in text):
        text = _LOST_APOSTROPHE.sub("'", text)
    return text


def _unescaped(escapes: re.Match[str]) -> str:
    # JSON spells an emoji as two surrogates. Escaped bytes come out as mojibake, mended next.
    characters = escapes[0].encode().decode("unicode_escape")
    return characters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unquoted(escapes: re.Match[str]) -> str:
    return quopri.decodestring(escapes[0].encode()).decode(errors="replace")
