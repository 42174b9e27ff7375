"""The languages by name and code, and telling which ones a corpus is in."""

import difflib
import functools
import heapq
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import regex

from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.text.cleaning.characters import PADDING, clean, mend_in_place
from supertopics.text.cleaning.markup import mask_formatting, mask_spans
from supertopics.text.cleaning.quoting import find_markers, quoted_mail, translators_additions
from supertopics.text.tokens.stop_words import common_words
from supertopics.text.tokens.tokenizer import KANA

_TABLE = """
    af:Afrikaans am:Amharic ar:Arabic az:Azerbaijani be:Belarusian bg:Bulgarian bn:Bengali
    ca:Catalan cs:Czech cy:Welsh da:Danish de:German el:Greek en:English es:Spanish et:Estonian
    eu:Basque fa:Persian fi:Finnish fr:French ga:Irish gl:Galician gu:Gujarati ha:Hausa he:Hebrew
    hi:Hindi hr:Croatian hu:Hungarian hy:Armenian id:Indonesian is:Icelandic it:Italian
    ja:Japanese ka:Georgian kk:Kazakh km:Khmer kn:Kannada ko:Korean lo:Lao lt:Lithuanian
    lv:Latvian mk:Macedonian ml:Malayalam mn:Mongolian mr:Marathi ms:Malay my:Burmese ne:Nepali
    nl:Dutch no:Norwegian pa:Punjabi pl:Polish pt:Portuguese ro:Romanian ru:Russian si:Sinhala
    sk:Slovak sl:Slovenian so:Somali sq:Albanian sr:Serbian sv:Swedish sw:Swahili ta:Tamil
    te:Telugu th:Thai tl:Tagalog tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese yo:Yoruba
    zh:Chinese zu:Zulu
"""
LANGUAGE_NAMES = {entry[:2]: entry[3:] for entry in _TABLE.split()}
_CODES = {name.lower(): code for code, name in LANGUAGE_NAMES.items()} | {
    "farsi": "fa",
    "filipino": "tl",
    "mandarin": "zh",
    "nb": "no",
}

_SAMPLE_TEXTS, _MANY_TEXTS = 300, 20_000
_SAMPLE_CHARACTERS = 300
_POOLED_CHARACTERS = 3_000
_READ_CHARACTERS = 20_000  # of which nearly all may be markup
_LEAST_SHARE = 0.1
# Running text is a third or more function words; lists of names and codes have next to none.
_LEAST_FUNCTION_WORD_SHARE = 0.1
# "None", "n/a" and "idk" pass for many languages. In UTF-8, which evens out the scripts.
_FEWEST_BYTES, _FEWEST_WORDS = 12, 3
_PLAIN_ENGLISH_SHARE, _MOSTLY = 0.3, 0.8
# Other function words, such as "is", "was" and "in", are Dutch or German too.
_ONLY_ENGLISH = frozenset({"the", "and", "this", "that", "with", "you", "they"})
_UNLIKELY = 0.01
_SURE = 0.95
_WORD = regex.compile(r"\b\p{L}{2,}+\b")
_LATIN = regex.compile(r"\p{Latin}")
_OTHER_LETTER = regex.compile(r"[^\P{L}\p{Latin}]")


def language_code(language: object) -> str:
    """The ISO 639-1 code for a name, a code or a locale such as pt-BR."""
    name = re.split("[-_]", language.strip().lower())[0] if isinstance(language, str) else ""
    if name in LANGUAGE_NAMES or name in _CODES:
        return _CODES.get(name, name)
    close = difflib.get_close_matches(name, _CODES, n=1)
    raise InputError(
        f"{spell('language', language)} is not known. "
        + (f"Did you mean {close[0]!r}? " if close else "")
        + f"Give 'auto', an English name such as 'German', or one of: {', '.join(LANGUAGE_NAMES)}."
    )


def detect_languages(texts: Sequence[str]) -> dict[str, float]:
    """Each language of a tenth or more of the texts, with its share, largest first.

    Empty if the texts give no good evidence of any.
    """
    sample = _sample(texts)
    if not sample:
        return {}
    if _is_all_english(sample):
        return {"en": 1.0}  # which saves the half second that the model takes to load
    votes = defaultdict(list)
    for text in sample:
        votes[_classify(text)[0]].append(text)
    # One short text is easily taken for a neighbouring language; many together are not.
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for voters in votes.values():
        groups[_classify(_pooled(voters))[0]] += voters
    credible = {
        code: len(group)
        for code, group in groups.items()
        if _is_credible(code, group, agreement=len(votes.get(code, ())) / len(sample))
    }
    if len(texts) >= _MANY_TEXTS:
        _identifier.cache_clear()  # Their fit needs its 100 MB more than another needs its speed.
    total = sum(credible.values())
    ranked = sorted(credible, key=lambda code: (-credible[code], code))
    if total < len(sample) / 4:
        return {}
    return {
        code: credible[code] / total
        for code in ranked
        if code == ranked[0] or credible[code] >= max(_LEAST_SHARE * len(sample), 3)
    }


def in_other_language(text: str, other: str) -> bool:
    """Whether `text` is plainly not in the language of `other`."""
    code, probability = _classify(other[:_POOLED_CHARACTERS])
    probabilities = dict(_identifier().rank(text[:_POOLED_CHARACTERS].lower()))
    return bool(probabilities[code] < _UNLIKELY * probability)


def _sample(texts: Sequence[str]) -> list[str]:
    # Chosen by hash, so that the order of the rows doesn't matter.
    chosen = heapq.nsmallest(
        _SAMPLE_TEXTS,
        (text for text in texts if text and not text.isspace()),
        key=lambda text: (zlib.crc32(text[-_SAMPLE_CHARACTERS:].encode(errors="ignore")), text),
    )
    read = [
        mask_formatting(mend_in_place(text[:_READ_CHARACTERS]).replace(PADDING, ""))
        for text in chosen
    ]
    read = [mask_spans(text, quoted_mail(text)).strip() or text for text in read]
    markers = find_markers(read)
    read = [mask_spans(t, translators_additions(t, markers, in_other_language)) for t in read]
    openings = (clean(text).split(maxsplit=100)[:100] for text in read)
    prose = (
        " ".join(chunk for chunk in chunks if not re.search(r"^(?:http|www\.)|XX|@", chunk))
        for chunks in openings
    )
    sample = [text[:_SAMPLE_CHARACTERS] for text in prose if any(map(str.isalpha, text))]
    # Where nearly all are short, as keywords are, they are all that there is to go on.
    telling = list(filter(_is_long_enough, sample))
    return telling if len(telling) >= _LEAST_SHARE * len(sample) else sample


def _is_long_enough(text: str) -> bool:
    words = set(_WORD.findall(text.lower()))
    has_words = len(words) >= _FEWEST_WORDS or _OTHER_LETTER.search(text) is not None
    return has_words and len("".join(words).encode()) >= _FEWEST_BYTES


def _is_all_english(sample: list[str]) -> bool:
    """Whether most texts are plainly English, and too few lack its signs to be of another."""
    english, n_signed, n_plain = common_words("en"), 0, 0
    for text in sample:
        words = _WORD.findall(text.lower())
        if not _ONLY_ENGLISH.isdisjoint(words) and not _OTHER_LETTER.search(text):
            n_signed += 1
            n_plain += sum(word in english for word in words) >= _PLAIN_ENGLISH_SHARE * len(words)
    return n_signed > (1 - _LEAST_SHARE) * len(sample) and n_plain > _MOSTLY * len(sample)


def _pooled(texts: list[str]) -> str:
    return " ".join(texts)[:_POOLED_CHARACTERS]


def _classify(text: str) -> tuple[str, float]:
    code, probability = _identifier().classify(text.lower())
    # Japanese without kana is rare, and would ask readers of Chinese for an extra.
    return "zh" if code == "ja" and not KANA.search(text) else code, probability


def _is_credible(code: str, texts: list[str], agreement: float) -> bool:
    """Whether there is more to go on than the model's guess, which it makes even for codes."""
    pooled = _pooled(texts)
    if len(_OTHER_LETTER.findall(pooled)) > len(_LATIN.findall(pooled)) / 3:
        return True
    words = _WORD.findall(pooled.lower())
    found = [word for word in words if word in common_words(code)]
    if len(set(found)) > 1 and len(found) >= _LEAST_FUNCTION_WORD_SHARE * len(words):
        return True
    # Keywords and headings have no function words, but many that agree are evidence too.
    return agreement >= 0.5 and len(set(words)) >= 20 and _classify(pooled)[1] >= _SURE


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    # Our own instance: restricting the package's shared one would change it for everybody.
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(list(LANGUAGE_NAMES))
    return identifier
