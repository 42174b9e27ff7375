"""What programs write into a text, overwritten with white space so that offsets hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from supertopics.core.arrays import Array
from supertopics.text.cleaning.characters import (
    COLOUR_CODE,
    HIDDEN_MARKUP,
    INLINE_TAGS,
    PARAGRAPH_BREAK,
    TAG,
)

# Every scan is bounded or stops at the next opener.
_ESCAPED_BREAK = re.compile(r"\\r\\n|\\[nrt]")
# How workbooks spell control characters. Before a real line break it adds no second one.
_WORKBOOK_ESCAPE = re.compile(r"_x00[01][0-9A-Fa-f]_(\r?\n|_x000[Aa]_)?")
_BRACED = re.compile(
    r"\{(?:color|code|noformat|quote|panel|anchor|expand|status)(?::[^{}\n]{0,200})?\}"
    r"|\{\{ ?\w+(?:\.\w+)+ ?\}\}"  # a field that a mail template didn't fill
)
_BRACKETED = re.compile(
    r"\[(?:[~^]|cid:|image:|attachment:|file:)[^\[\]\n]{1,200}\]"
    r"|\[/?(?:b|i|u|url|img|quote|code|color|size|font|list|spoiler)(?:=[^\[\]\n]{1,200})?\]",
    re.IGNORECASE,
)
_LINK_TARGET = re.compile(r"(?<=\])\((?:https?:|/|#)[^()\s]{0,2000}\)")
_IMAGE = re.compile(
    r"!(?:\[[^\[\]\n]{0,200}\]\([^()\s]{1,2000}\)"
    r"|[^\s!|][^!|\n]{0,200}?\.(?i:png|jpe?g|gif|bmp|svg|webp)(?:\|[^!\n]{0,200})?!)"
)
_CHAT_MENTION = re.compile(r"<[@#!][!&]?\w{1,40}(?:\|[^<>\n]{0,80})?>")
# <UNK>, <PERSON> and the like stand for a word, and don't end the sentence.
_ANONYMISED = re.compile(r"<(?!DIV|TABLE)[A-Z][A-Z_\d]{2,}>")
_HEADING = re.compile(r"^(?:h[1-6]|bq)\. ", re.MULTILINE)
# Jira exports each comment as "time;author;text".
_COMMENT_STAMP = re.compile(
    r"^\d{1,4}[/.-]\w{1,4}[/.-]\d{2,4} \d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?;[^;\n]{0,100};",
    re.MULTILINE,
)
_FORWARD_RULE = re.compile(
    r"-(?<!--)-{1,39} ?(?:original|forwarded|ursprüngliche|weitergeleitete) "
    r"(?:message|nachricht) ?-{2,40}"
    r"|##- [^#\n]{1,100} -##",
    re.IGNORECASE,
)
_MAIL_FIELD = r"(?:From|Sent|Date|To|Cc|Bcc|Reply-To|Von|Gesendet|An): [^\n]{0,500}+\n"
# One such line may be the writer's; a mail program writes several. The subject is kept.
_MAIL_HEADER = re.compile(
    rf"^(?:[> ]{{0,8}}{_MAIL_FIELD}){{2,10}}(?:[> ]{{0,8}}(?:Subject|Betreff):)?"
    r"|^[> ]{0,8}(?:To|Cc|From): [^\n@]{0,100}@[^\n]{0,500}+$",
    re.MULTILINE,
)
_REPLY_LINE = re.compile(r"^[> ]{0,8}On (?=[^\n]{0,40}\d)[^\n]{5,200} wrote:", re.MULTILINE)
# Without a time or an address, and with more on its line, that may be the writer's own story.
_SURE_REPLY_LINE = re.compile(
    r"^[> ]{0,8}On (?=[^\n]{0,40}\d)(?:(?=[^\n]{0,200}?(?:\d:\d\d|@))|(?=[^\n]{0,200}:\s*?$))"
    r"[^\n]{5,200} wrote:",
    re.MULTILINE,
)
_REPLY_PREFIX = re.compile(r"(?:(?:re|fwd?|aw|wg) ?: *){1,10}", re.IGNORECASE)
_HANDLE = re.compile(
    r"@(?<![A-Za-z0-9_.+@/-]@)(?:[A-Za-z_]\w{1,29}+(?:[.-]\w{1,30}+){0,3}|\d{5,30}+):?", re.ASCII
)
_RETWEET = re.compile(r"RT(?<!\wRT)(?= @\w)")

# Each pattern is tried only on a text that holds the cheaply found string beside it.
_SPACES = (("{", _BRACED), ("!", _IMAGE), ("](", _LINK_TARGET), ("[", _BRACKETED))
_HEADING_MARKS = ("h1. ", "h2. ", "h3. ", "h4. ", "h5. ", "h6. ", "bq. ")

_LONGEST_PLACEHOLDER = 60
# People don't answer in brackets, let alone several of them in the same words.
_FEWEST_REPEATS = 3
_IN_BRACKETS = re.compile(r"\[[^\[\]]+\]|<[^<>]+>|\{[^{}]+\}")
_FIELD = (
    r"(?:abstract|text|description|comments?|content|summary|title|body|subject|message|review)"
)
_ABSENT = r"(?:available|provided|given|found|supplied|entered)"
# "None", "nothing" and "no comment" are left out: people give them as answers.
_SAYS_ABSENT = re.compile(
    rf"""(?ix) [\[(<*-]* \s* (?:
          no \s {_FIELD} \s (?:is\s|was\s)? {_ABSENT} | no \s abstract
        | {_FIELD} \s (?:is\s)? (?: not \s {_ABSENT} | unavailable )
        | \#?n/a | null | nan
      ) [\s.]* [\])>*-]* \.?
    | [\[(<] \s* (?:
          no \s (?:{_FIELD}|answer|response) | not \s (?:{_ABSENT}|answered|applicable)
        | (?:\w+\s)? (?:deleted|removed|redacted|omitted) (?:\sby\s\w+)?
        | none | blank | empty | missing | na
      ) [\s.]* [\])>]
    """
)


def mask_markup(text: str) -> str:
    """All markup, as versions 1 and 2 of the text rules find it."""
    return mask_headers(mask_formatting(text), _REPLY_LINE)


def mask_formatting(text: str) -> str:
    """HTML, the markup of helpdesks and forums, and escaped line breaks."""
    if "\\" in text:
        text = _ESCAPED_BREAK.sub(lambda escape: "\n".ljust(len(escape[0])), text)
    if "_" in text and "_x00" in text:
        text = _WORKBOOK_ESCAPE.sub(lambda escape: "\n".rjust(len(escape[0])), text)
    if "\x1b" in text:
        text = COLOUR_CODE.sub(_spaces, text)
    if "<" in text:
        text = TAG.sub(_for_tag, HIDDEN_MARKUP.sub(_spaces, _CHAT_MENTION.sub(_spaces, text)))
    for sign, pattern in _SPACES:
        if sign[0] in text and sign in text:  # One character is found far faster than two.
            text = pattern.sub(_spaces, text)
    return text


def mask_headers(text: str, reply_line: re.Pattern[str] = _SURE_REPLY_LINE) -> str:
    """The headers of mail and comments, and the marks of headings."""
    if ":" in text or "#" in text or "--" in text:
        text = _mask_mail(text, reply_line)
    if text.startswith(_HEADING_MARKS) or ("\n" in text and ("\nh" in text or "\nbq" in text)):
        text = _HEADING.sub(_spaces, text)
    return text


def mask_handles(text: str) -> str:
    """Account names, such as @acme_help, and the "RT" before one."""
    return _HANDLE.sub(_spaces, _RETWEET.sub(_spaces, text)) if "@" in text else text


def mask_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """`text` with a paragraph break over each of the ordered spans."""
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], _break(end - start)]
        done = end
    return "".join([*parts, text[done:]]) if parts else text


def _mask_mail(text: str, reply_line: re.Pattern[str]) -> str:
    if ";" in text and ("\n" in text or text[0].isdecimal()):
        text = _COMMENT_STAMP.sub(_breaks, text)
    for sign in ("--", "##-"):
        if sign in text:
            text = _FORWARD_RULE.sub(_breaks, text)
    if ("\n" in text or "@" in text) and ": " in text:
        text = _MAIL_HEADER.sub(_breaks, text)
    if " wrote:" in text:
        text = reply_line.sub(_breaks, text)
    prefix = _REPLY_PREFIX.match(text)
    return _spaces(prefix) + text[prefix.end() :] if prefix else text


def _break(length: int) -> str:
    return PARAGRAPH_BREAK[:length].ljust(length)


def _breaks(found: re.Match[str]) -> str:
    return _break(len(found[0]))


def _spaces(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _for_tag(tag: re.Match[str]) -> str:
    is_inline = tag[1].lower() in INLINE_TAGS or _ANONYMISED.fullmatch(tag[0])
    return _spaces(tag) if is_inline else _break(len(tag[0]))


def is_placeholder(text: str) -> bool:
    """Whether the whole of `text` says, in English, that there is none."""
    return len(text) <= _LONGEST_PLACEHOLDER and _SAYS_ABSENT.fullmatch(text.strip()) is not None


def placeholder_rows(texts: Sequence[str]) -> Array:
    """Which texts say that there is none, or are a bracketed note that several rows repeat."""
    repeats = Counter(text for text in texts if len(text) <= _LONGEST_PLACEHOLDER)
    found = {
        text
        for text, n in repeats.items()
        if is_placeholder(text) or (n >= _FEWEST_REPEATS and _IN_BRACKETS.fullmatch(text.strip()))
    }
    return np.array([text in found for text in texts], dtype=bool)
