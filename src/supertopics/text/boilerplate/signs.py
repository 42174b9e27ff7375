"""Whether a repeated line reads like a program's or like a person's.

Repetition alone can't tell: a third of the reviews may end with "They didn't help."
"""

import enum
import re
from collections.abc import Sequence

from supertopics.text.boilerplate.lines import NAME
from supertopics.text.stop_words import judgement_words
from supertopics.text.tokenizer import Tokenizer

# The wording of notices, greetings and sign-offs in general. It names no publisher or site.
_FORMULA = re.compile(
    r"""(?x) ©|^copyright\ (?:N|0|by)|protected\ by\ copyright|rights\ ?reserved|^disclaimer\b
    | ^(?:to|click\ .{0,30})\ unsubscribe|^unsubscribe(?:\ here)?\W*$
    | \bunder\ (?:\w+\ ){0,6}licen[cs]e|creative\ commons|open\ access\ article|^published\ by\b
    | intended\ (?:recipient|solely|only)|(?:e-?mail|message|attachments?)\b.{0,60}\bconfidential
    | received\ this\ .{0,30}in\ error|environment\ before\ printing
    | ^(?:please\ )?do\ not\ reply\ to\ this|^this\ .{0,30}automatically\ generated
    | ^(?:sent|posted|submitted)\ (?:from|via|using)\ (?:my\ |.*N).{0,30}$
    | ^get\ \w+\ for\ (?:ios|android|N)$
    | ^thanks?\ (?:you\ )?for\ contacting|^(?:read|learn)\ more\W*$|^click\ here
    | ^(?:(?:with\ )?(?:best|kind|kindest|warm|many)\ )?(?:regards|wishes|thanks|cheers)\W*N?\W*$
    | ^(?:yours\ )?(?:sincerely|faithfully|truly)\W*N?\W*$|^(?:best|thank\ you),\ ?N?\W*$|^--$
    | ^(?:dear|hi|hello|hey)(?:\ \w+){0,3}[,:]$
    | rechte\ vorbehalten|droits\ réservés|derechos\ reservados|版权所有|^(?:envoyé|enviado)\ de
    | gesendet\W*$|(?:freundlichen|viele|beste)\ (?:grü|N)|^cordialement|^(?:un\ )?saludos?\b
    """
)
# Thanks are a sign-off on a line of their own or before a name, and otherwise a sentence.
_MERE_THANKS = re.compile(r"(?:many )?(?:thanks|cheers)[.!]*")
_FIRST_PERSON = (
    "i me my we us our ich mir mich mein meine wir uns je j mon ma nous yo mi eu meu io ik mijn "
    "я мне мы 我 我们 私"
)
_REFERENCE = re.compile(r"\W*(?:\w+\W+){1,2}[a-z]{0,5}-?0\W*")
_WORD = re.compile(r"[^\W\d]+")
# Nobody's sentence of this many words is word for word another's.
_LONG_SENTENCE = 12
_LONGEST_LABEL = 6
_FEWEST_BESIDE_NAMES = 3


class Sign(enum.IntEnum):
    """How plainly a line's wording marks it as boilerplate."""

    VAGUE = -1  # names and little else, like every heading in title case
    VOICE = 0  # it judges, negates or speaks of its writer
    NONE = 1
    WEAK = 2  # long, unpunctuated or a reference number
    LABEL = 3  # it introduces the text, with a bar, a colon or a dash
    PLAIN = 4  # a notice's formula, or in brackets


def sign_of(template: str, tokenizer: Tokenizer) -> Sign:
    """The strongest sign in a line's template."""
    if _FORMULA.search(template) and not _MERE_THANKS.fullmatch(template):
        return Sign.PLAIN
    words = [word for _, _, word in tokenizer.words(template.replace(NAME, " ")) if word]
    if NAME in template and len(_WORD.findall(template.replace(NAME, " "))) < _FEWEST_BESIDE_NAMES:
        return Sign.VAGUE
    if template[0] + template[-1] == "[]":
        return Sign.PLAIN
    if template.endswith("|") and len(words) <= _LONGEST_LABEL:
        return Sign.LABEL
    if _has_voice(words, tokenizer.languages):
        return Sign.VOICE
    if template.endswith((":", "：", " -", "–", "—")) and 1 < len(words) <= _LONGEST_LABEL:
        return Sign.LABEL
    if len(words) >= _LONG_SENTENCE or _REFERENCE.fullmatch(template):
        return Sign.WEAK
    return Sign.NONE


def _has_voice(words: Sequence[str], languages: Sequence[str]) -> bool:
    return not {*_FIRST_PERSON.split(), *judgement_words(languages)}.isdisjoint(words)
