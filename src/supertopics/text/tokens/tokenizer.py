"""From cleaned text to words, with their places."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import regex

from supertopics.core.errors import import_extra
from supertopics.text.cleaning.characters import PARAGRAPH_BREAK, normalize

# Where a word starts and ends in the text, and the form under which it is counted.
Word = tuple[int, int, str]
# Stands for punctuation or an address among the words; no phrase crosses it.
BREAK = ""
# Between the words of a phrase.
JOINER = "_"

_LONGEST_WORD = 50
_CHUNK = re.compile(rf"\S+|{PARAGRAPH_BREAK}")
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{Nd}}]--[{_CJK}{_SOUTHEAST_ASIAN}]]"
_PART = rf"{_LETTER}[{_LETTER}\p{{M}}\u200c\u200d]*+"
_PIECE = regex.compile(
    rf"""(?V1x)
      (?! ^ (?i:www|mailto) [.,;:!?)"']*+ $ )  # By itself it is a word, as in `chunk_words`.
      (?P<address>
          (?i: (?:https?|ftp):// | www\. | mailto: ) [!-~]*+
        | [\w.+\-&&\p{{ASCII}}]{{1,64}}+ @ [a-zA-Z0-9\-]{{1,63}}+ \. [a-zA-Z0-9.\-]++
        | (?: [a-zA-Z0-9\-]{{1,63}}+ \. ){{1,4}} [a-z]{{2,6}}+ (?<= \.(?:com|org|net|gov|edu|io|ly
          |co|uk|de|fr|cn|be) ) / [!-~]*+
        | (?: [a-zA-Z0-9\-]{{1,63}}+ \. ){{1,4}} (?:com|org|gov|edu|co\.uk) \b )
    | (?P<initials> \p{{LC}} (?: \.\p{{LC}} (?!{_LETTER}) ){{1,8}}+ \.? )
    | (?P<word> {_PART} (?: ['’‘ʼ´`＇\-‐‑_&·״] {_PART} ){{0,20}}+ )
    | (?P<cjk> [{_CJK}]{{1,2000}}+ )
    | (?P<southeast_asian> [[{_SOUTHEAST_ASIAN}]&&[\p{{L}}\p{{M}}]]{{1,2000}}+ )
    """
)
_SAME_MARKS = str.maketrans(dict.fromkeys("’‘ʼ´`＇", "'") | dict.fromkeys("‐‑", "-"))
# Marks that writers may leave out: Arabic and Hebrew vowels, tatweel, joiners, emoji selectors.
_OPTIONAL_MARKS = re.compile(
    "[\u064b-\u065f\u0670\u0640\u0591-\u05bd\u05bf-\u05c7\u200d\ufe00-\ufe0f]"
)
_NOT_A_TERM = regex.compile(
    r"""(?x)
      [\P{L}x]*+                                    # numbers, and redactions such as xxxx1234
    | .* xxx .*
    | \d++ -? (?: st|nd|rd|th|'?s|m|mn|bn|p|am|pm|h|e|er|ème|eme|º|ª|o|a )   # 21st, 1990s, 5pm
    | [\p{LC}\p{Arabic}\p{Hebrew}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lm}]      # a lone letter
    """
)

_ENGLISH_ENDING = re.compile(r"'(?:s|re|ve|ll|d|m)$")
_ENGLISH_AUXILIARIES = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
_BARE_CONTRACTION = re.compile(
    r"(do|does|did|is|are|was|were|has|have|had|could|should|would|ca|wo|ai)nt|(can)not"
)
_ELISION = re.compile(
    r"(?:[cdjlmnst]|(?:lors|puis|jus|quoi|quel)?qu|(?:d[ae]|ne|su|a|que)ll|quest|un|anch|dov|com)'"
)
_FRENCH_PRONOUN = re.compile(r"(?:-t)?-(?:je|tu|ils?|elles?|on|nous|ce|moi|toi|les?|là|ci)$")
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HANGUL = regex.compile(r"\p{Hangul}")

_JAPANESE_GRAMMAR = frozenset({"助詞", "助動詞", "接続詞", "連体詞", "フィラー", "記号"})
_JAPANESE_DEPENDENT = frozenset({"非自立", "代名詞", "数"})
_JAPANESE_NEGATIONS = frozenset({"ない", "ぬ", "ん"})
# Longest first. Particles that also end many nouns (도, 로, 과, 의) need a longer stem.
_KOREAN_PARTICLES = (
    *("에서는", "에서도", "으로는", "에게서", "입니다", "에서", "에게", "으로", "까지", "부터"),
    *("보다", "처럼", "에는", "에도", "은", "는", "이", "가", "을", "를", "에", "의", "도", "로"),
    *("와", "과"),
)
_KOREAN_SHORT_STEM_PARTICLES = frozenset("은을를에")
_KOREAN_ONE_SYLLABLE_NOUNS = frozenset("맛방값질집돈물밥옷차책길앱폰")
_KOREAN_LOOKALIKES = frozenset({"마을", "가을", "노을", "고양이", "어린이", "만족도", "전문가"})
_per_thread = threading.local()


class Tokenizer:
    """Splits text into lower-case words by the spelling rules of `languages`, main one first.

    A chunk is a run of text between spaces. It is split without regard to its neighbours, so
    that each distinct chunk need be looked at only once.
    """

    def __init__(self, languages: Sequence[str]) -> None:
        self.languages = tuple(languages)
        spoken = set(languages)
        self._dotless_i = languages[0] in {"tr", "az"}
        self._apostrophe_starts_suffix = bool(spoken & {"tr", "az"})
        self._english = "en" in spoken
        self._elides = bool(spoken & {"fr", "it", "ca"})
        self._french = "fr" in spoken
        self._japanese = "ja" in spoken
        self._chinese = "zh" in spoken
        self._southeast_asian = bool(spoken & {"th", "lo", "km", "my"})

    def fold(self, word: str) -> str:
        """The spelling under which a word is counted. Not `casefold`, which rewrites ß."""
        if self._dotless_i:
            word = word.replace("I", "ı")
        if word.isascii():
            return word.lower().replace("`", "'")
        word = normalize("NFC", word.translate(_SAME_MARKS)).replace("İ", "i").lower()
        return _OPTIONAL_MARKS.sub("", word)

    def words(self, cleaned: str) -> list[Word]:
        """Every word and break of a cleaned text, in order."""
        return self.words_of_each([cleaned])[0]

    def words_of_each(self, texts: Iterable[str]) -> list[list[Word]]:
        """As `words` for many texts, splitting each distinct chunk once."""
        split = cache(self._placed_words)
        return [
            [
                (chunk.start() + start, chunk.start() + end, word)
                for chunk in _CHUNK.finditer(cleaned)
                for start, end, word in split(chunk[0])
            ]
            for cleaned in texts
        ]

    def chunk_words(self, chunk: str) -> tuple[str, ...]:
        """The words and breaks of one chunk: the same as `words` finds, but faster."""
        if core := _plain_core(chunk):
            word = self.fold(core)
            return (word,) if len(core) == len(chunk) else (word, BREAK)
        return tuple([word for _, _, word in self._split(chunk)])

    def _placed_words(self, chunk: str) -> tuple[Word, ...]:
        if _plain_core(chunk) == chunk:
            return ((0, len(chunk), self.fold(chunk)),)
        return tuple(self._split(chunk))

    def _split(self, chunk: str) -> Iterator[Word]:
        done = 0
        for piece in _PIECE.finditer(chunk):
            kind, (offset, stop) = piece.lastgroup, piece.span()
            if kind == "address":
                continue
            if offset > done:
                yield done, offset, BREAK
            for start, end, word in self._piece_words(kind, piece[0]):
                yield offset + start, offset + end, word
            done = stop
        if done < len(chunk):
            yield done, len(chunk), BREAK

    def _piece_words(self, kind: str, piece: str) -> Iterator[Word]:
        if kind == "word":
            return self._compound_words(piece.translate(_SAME_MARKS))
        if kind == "cjk":
            if self._japanese and (not self._chinese or KANA.search(piece)):
                return _japanese_words(piece)
            return _chinese_words(piece)
        if kind == "southeast_asian" and self._southeast_asian:
            return _southeast_asian_words(piece)
        return iter([(0, len(piece), self.fold(piece.rstrip(".")))])

    def _compound_words(self, compound: str) -> Iterator[Word]:
        """Long-term is two words, which may become a phrase; e-mail and covid-19 are one."""
        if "-" not in compound:
            yield from self._contracted_words(compound, 0)
            return
        if self._french:
            compound = _FRENCH_PRONOUN.sub("", compound)
        parts = compound.split("-")
        if any(len(part) < 3 or part.isdigit() for part in parts):
            parts = [compound]
        start = 0
        for part in parts:
            yield from self._contracted_words(part, start)
            start += len(part) + 1

    def _contracted_words(self, written: str, start: int) -> Iterator[Word]:
        end = start + len(written)
        word = self.fold(written)
        if "'" in word:
            if self._elides and (elided := _ELISION.match(word)):
                # The n' of "n'est pas" is a negation; the others are articles and pronouns.
                yield start, start + elided.end(), "ne" if elided[0] == "n'" else elided[0][0]
                start, word = start + elided.end(), word[elided.end() :]
            if word.endswith("n't"):
                if auxiliary := word[:-3]:
                    yield start, end - 3, _ENGLISH_AUXILIARIES.get(auxiliary, auxiliary)
                start, word = end - 3, "not"
            elif self._apostrophe_starts_suffix:
                word = word.partition("'")[0]
            else:
                word = _ENGLISH_ENDING.sub("", word)
        elif self._english and (bare := _BARE_CONTRACTION.fullmatch(word)):
            if not (self._french and word == "dont"):
                auxiliary = bare[1] or bare[2]
                yield start, start + len(auxiliary), _ENGLISH_AUXILIARIES.get(auxiliary, auxiliary)
                start, word = start + len(auxiliary), "not"
        elif not word.isascii() and _HANGUL.match(word, pos=len(word) - 1):
            word = _korean_stem(word)
        yield start, end, word


def _plain_core(chunk: str) -> str:
    """The chunk less its closing marks, if that is a word to which no rule applies; or else ""."""
    core = chunk.rstrip(".,;:!?)\"'")
    is_plain = core.isascii() and core.isalpha() and not core.lower().endswith(("nt", "not"))
    return core if is_plain else ""


def is_wordlike(word: str) -> bool:
    """False for numbers, redactions, lone letters and overlong strings."""
    if word.isalpha() and 1 < len(word) <= _LONGEST_WORD and "xx" not in word:
        return True
    return len(word) <= _LONGEST_WORD and not _NOT_A_TERM.fullmatch(word)


def _japanese_words(run: str) -> Iterator[Word]:
    """Content words in their dictionary form; particles and endings are left out."""
    end = 0
    for node in _japanese_tagger()(run):
        start, end = end, end + len(node.surface)
        part, kind, _, _, _, _, base, *_ = node.feature_raw.split(",")
        if part == "助動詞" and base in _JAPANESE_NEGATIONS:
            yield start, end, "ない"
        elif part in _JAPANESE_GRAMMAR or kind in _JAPANESE_DEPENDENT:
            continue
        elif (part, kind) != ("動詞", "接尾"):
            yield start, end, node.surface if base == "*" else base


def _japanese_tagger() -> Any:
    # A tagger reuses its nodes, so threads can't share one.
    if not hasattr(_per_thread, "tagger"):
        fugashi, ipadic = (
            import_extra(module, extra="japanese", needed_for="Splitting Japanese into words")
            for module in ("fugashi", "ipadic")
        )
        _per_thread.tagger = fugashi.GenericTagger(ipadic.MECAB_ARGS)
    return _per_thread.tagger


def _chinese_words(run: str) -> Iterator[Word]:
    """Words by Jieba's dictionary."""
    import rjieba  # It loads its dictionary on import.

    # Jieba's dictionary has "very bad" as one word, which would thin out the counts of "bad".
    return _placed(
        piece
        for word in rjieba.cut(run)
        for piece in (("很", word[1:]) if word[0] == "很" and word != "很" else (word,))
    )


def _placed(pieces: Iterable[str]) -> Iterator[Word]:
    end = 0
    for piece in pieces:
        start, end = end, end + len(piece)
        yield start, end, piece


def _southeast_asian_words(run: str) -> Iterator[Word]:
    """Thai, Lao, Khmer and Burmese, by ICU's dictionaries, which it picks by script."""
    return _placed(_icu_breakers().WordBreaker(run, "th"))


@cache
def _icu_breakers() -> Any:
    return import_extra(
        "icu4py.breakers", extra="thai", needed_for="Splitting Thai, Lao, Khmer or Burmese text"
    )


def _korean_stem(word: str) -> str:
    """The word without the particle that Korean writes onto it."""
    if word in _KOREAN_LOOKALIKES:
        return word
    for particle in _KOREAN_PARTICLES:
        if word.endswith(particle):
            stem = word.removesuffix(particle)
            if len(stem) > 1 or stem in _KOREAN_ONE_SYLLABLE_NOUNS:
                return stem
            if stem and (len(particle) > 1 or particle in _KOREAN_SHORT_STEM_PARTICLES):
                return stem
    return word
