"""Personal details in a text, covered at the same length so that offsets stay true.

Numbers are known by their shape, and not by a checksum or a numbering plan: a mistyped card number
is as private as a right one, and a text seldom says which country its phone number is from. So any
seven digits in a row are covered, unless they read as a date, an amount or a range.
"""

import re
from collections.abc import Iterator

from supertopics.text.cleaning.characters import PADDING, between_padding, decode_in_place
from supertopics.text.cleaning.markup import mask_formatting

COVER = "•"

_FEWEST_DIGITS = 7
_GAP = r"[ \u00a0\u2009\u202f./\u2010-\u2015-]"
# Scripts that are written without spaces would draw the whole sentence into the address.
_LETTER = r"a-z\d_\u00c0-\u052f"
_EMAIL = re.compile(
    rf"(?:(?<![{_LETTER}])[{_LETTER}][{_LETTER}.%+'-]{{0,63}}+"
    r"|[\u0530-\u0dff]{1,64}+|[\u0e00-\u1fff\u3040-\ud7af]{1,4})"
    # After a space the sign may be a handle's, or mean "at", so the domain must look like one.
    r"(?:@|＠| ?[\[(]at[\])] ?"
    r"| ?@ ?(?=[\w.-]{1,100}\.(?-i:com|org|net|edu|gov|info|[a-z]{2})\b))"
    rf"(?:[{_LETTER}-]{{1,63}}+(?:\.| ?[\[(]dot[\])] ?)){{1,8}}[a-z\u0430-\u044f]{{2,24}}",
    re.IGNORECASE,
)
_SPELT_AT = re.compile(r"\)(?<=[aA][tT].)"), re.compile(r"\](?<=[aA][tT].)")
_IBAN = re.compile(
    r"(?<![A-Za-z\d])[A-Z]{2}\d\d[ -]?[A-Z\d]{4}(?:[ -]?(?=[A-Z]{0,3}\d)[A-Z\d]{1,4}){2,7}",
    re.IGNORECASE | re.ASCII,
)
_DIGITS = re.compile(rf"(?:\((?=\+?\d{{1,5}}\)))?\+?\d++(?:(?:\)?{_GAP}?\(?| ?[-\n] ?|  )\d++)*+")
# No card begins as a year does, so other marks may stand between its groups.
_CARD = re.compile(r"(?<!\d)[3-6]\d{3}(?:[,;_*|·] ?\d{4}){3}(?!\d)")
# Shorter numbers count where the words before them say what they are.
_NAMED = re.compile(
    r"(?:\b(?:account|acct|acc|a/c|card|iban|sort code|routing|pin|cvv|cvc|phone|tel|policy"
    r"|(?:customer|member|membership|client)(?= ?(?:n|id|#))|konto|kunden(?=n)|compte|cuenta"
    r"|conta|conto|rekening|счет|счёт)\.? ?"
    r"(?:(?:number|nummer|num[eé]ro|número|num|nr|no|n[°º]|id)\b\.? ?)?(?:(?:is|was|ist|est|es) )?"
    r"[:#= ]{0,3}(?P<whole>[A-Z]{0,4}-?\d(?:-?\d){4,30}+)"
    r"|(?:\bending(?: in| with)?:? |\blast (?:four|4)(?: digits)?(?: are| is)?:? |[x*]{4}[ -]?)"
    r"(?P<end>(?!19|20)\d{4})"
    r"|\b(?:pin|cvv2?|cvc)(?: (?:code|number|is))*[:#= ]{1,3}(?P<code>\d{3,4}))(?![\d%]|[.,]\d)",
    re.IGNORECASE,
)
_DAY, _MONTH, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:0?\d|1[0-2])", r"(?:1[5-9]|20)\d\d"
_DATE = rf"(?:{_YEAR}[./-]{_MONTH}[./-]{_DAY}|{_DAY}[./-]{_DAY}[./-](?:{_YEAR}|\d\d))"
_CURRENCY = r"(?:[$€£¥₹₩₽]|\b(?:USD|EUR|GBP|CHF|Rp|Rs|kr|zł|(?i:euro|dollar|pound)s?)\b\.?)"
_AMOUNT = r"\d{1,3}(?:[ .\u00a0\u202f]\d{3}){1,3}|[1-9]\d{0,8}"
_HARMLESS = re.compile(
    rf"""(?x) (?<!\d)(?<!\d[./-])(?<![+(])
    (?: {_DATE}(?:-{_DATE})?
      | (?<!\d\ )(?<!\)\ ) (?:
            (?:{_DAY}\ )? {_YEAR}(?:(?:[ /\u2013-]|\ -\ ){_YEAR}){{0,9}}+
          | [1-9]\d{{0,4}}0(?:[\u2013-]|\ -\ )[1-9]\d{{0,4}}00     # a range of round numbers
          | [1-9]\d{{0,2}}(?:[ .]?\d{{3}})?[ .]?000                # a round number
          | \d(?:[ /-]\d){{2,7}}                                   # scores, or steps
        ) (?!\ \d)
      | (?!\d{{3}}\.\d{{4}}(?:\d{{3}})?\b|0\d)
        \d{{1,6}}\.\d++(?:[/\u2013-]\d{{1,6}}\.\d++|/\d{{1,4}})?
      | \d{{1,3}}(?:,\d{{3}}){{1,6}}+(?:\.\d++)? | \d\d?:\d\d(?::\d\d)?
      | (?<!\d\ )(?:{_AMOUNT})(?=(?:,\d\d)?\ ?{_CURRENCY}(?!\ ?\d))
    ) (?![./-]?\d)
    | {_CURRENCY}\ ?(?:{_AMOUNT})(?!\d) | (?:\\U|<U\+)[\dA-Fa-f]{{8}}"""
)
# The patterns above are slow, so they see only these stretches and the words beside them.
_STRETCH = re.compile(r"\d(?:\D{0,3}+\d){3,}+")
_ASCII_STRETCH = re.compile(_STRETCH.pattern.replace(r"\d", "[0-9]"))  # Four times as fast.
_FAR, _NEAR = 40, 10
_SIGN = re.compile(r"[\d@＠&\])]")  # Most short texts have none, and so no detail.
_SPACING = re.compile(rf"\s(?:[\s{PADDING}]++|(?<![ \n]))")
_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n")
_PADDED_COVER = re.compile(f"{COVER}{PADDING}*+")


def mask_personal(text: str) -> str:
    """`text` with `COVER` over e-mail addresses, and phone, card and account numbers."""
    while _SIGN.search(text):
        # Both count: decoding can make a detail of its parts, and a tag can hold one.
        masked, seen = text, _as_seen(text)
        if seen != text and (covered := between_padding(_covered, seen)) != seen:
            characters = list(text)
            for found in _PADDED_COVER.finditer(covered):
                if seen[found.start()] != COVER:
                    characters[found.start() : found.end()] = COVER * len(found[0])
            masked = "".join(characters)
        masked = _covered(masked)
        if text in (masked, seen):
            return masked
        text = masked
    return text


def _as_seen(text: str) -> str:
    """As a quotation shows it, padded to the same length. Paragraphs stay apart."""

    def collapsed(run: re.Match[str]) -> str:
        written = text[run.start() : run.end()]
        is_inline_markup = not run[0].strip(" ") and written.split() == [written]
        gap = "\n\n" if _BLANK_LINE.search(written) else "" if is_inline_markup else " "
        return gap.ljust(len(written), PADDING)

    seen = decode_in_place(text)
    if "%" in seen:
        seen = seen.replace("%40", "@".ljust(3, PADDING))
    seen = between_padding(mask_formatting, seen)
    # The space is the only white space that is printable, and padding isn't.
    return seen if seen.isprintable() and "  " not in seen else _SPACING.sub(collapsed, seen)


def _covered(text: str) -> str:
    if "@" in text or "＠" in text or _SPELT_AT[0].search(text) or _SPELT_AT[1].search(text):
        # The sign stays, so that a reader, and the rules for quoted mail, see what stood there.
        text = _EMAIL.sub(lambda address: re.sub("[^@]", COVER, address[0]), text)
    stretch = _ASCII_STRETCH if text.isascii() else _STRETCH
    while spans := [span for found in stretch.finditer(text) for span in _private(found)]:
        characters = list(text)
        for start, end in spans:
            characters[start:end] = COVER * (end - start)
        text = "".join(characters)
    return text


def _private(stretch: re.Match[str]) -> Iterator[tuple[int, int]]:
    text, start, end = stretch.string, max(stretch.start() - _NEAR, 0), stretch.end() + _NEAR
    for found in _NAMED.finditer(text, max(start - _FAR, 0), end):
        yield found.span(found.lastgroup or 0)
    if _is_long(stretch):
        yield from (found.span() for found in _IBAN.finditer(text, start, end) if _is_long(found))
        yield from (found.span() for found in _CARD.finditer(text, start, end))
        rest = _HARMLESS.sub(lambda found: "_" * len(found[0]), text[start:end])
        for found in filter(_is_long, _DIGITS.finditer(rest)):
            yield start + found.start(), start + found.end()


def _is_long(found: re.Match[str]) -> bool:
    return sum(map(str.isdecimal, found[0])) >= _FEWEST_DIGITS
