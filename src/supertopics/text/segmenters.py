"""Word boundaries in the scripts that don't mark them with spaces."""

import functools
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from supertopics.core.errors import import_extra

# Where a word starts and ends in the text, and the form under which it is counted.
Word = tuple[int, int, str]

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


def chinese_words(run: str) -> Iterator[Word]:
    """Words by Jieba's dictionary."""
    import rjieba  # It loads its dictionary on import.

    # Jieba's dictionary has "very bad" as one word, which would thin out the counts of "bad".
    return _placed(
        piece
        for word in rjieba.cut(run)
        for piece in (("很", word[1:]) if word[0] == "很" and word != "很" else (word,))
    )


def japanese_words(run: str) -> Iterator[Word]:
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


def southeast_asian_words(run: str) -> Iterator[Word]:
    """Thai, Lao, Khmer and Burmese, by ICU's dictionaries, which it picks by script."""
    return _placed(_icu_breakers().WordBreaker(run, "th"))


def korean_stem(word: str) -> str:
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


def _placed(pieces: Iterable[str]) -> Iterator[Word]:
    end = 0
    for piece in pieces:
        start, end = end, end + len(piece)
        yield start, end, piece


def _japanese_tagger() -> Any:
    # A tagger reuses its nodes, so threads can't share one.
    if not hasattr(_per_thread, "tagger"):
        fugashi, ipadic = (
            import_extra(module, extra="japanese", needed_for="Splitting Japanese into words")
            for module in ("fugashi", "ipadic")
        )
        _per_thread.tagger = fugashi.GenericTagger(ipadic.MECAB_ARGS)
    return _per_thread.tagger


@functools.cache
def _icu_breakers() -> Any:
    return import_extra(
        "icu4py.breakers", extra="thai", needed_for="Splitting Thai, Lao, Khmer or Burmese text"
    )
