"""The default stop lists: packaged ones, less the words that carry meaning, plus fillers."""

import functools
from collections.abc import Iterable, Mapping

import sklearn
import stopwordsiso

from supertopics.text.cleaning import clean
from supertopics.text.tokenizer import BREAK, JOINER, Tokenizer
from supertopics.text.word_lists import CONTENT_WORDS, FILLERS, JUDGEMENTS, NEGATIONS

_BARE_ALEF = str.maketrans("أإآ", "ااا")


def default_stop_words(tokenizer: Tokenizer) -> set[str]:
    """The stop words of the tokenizer's languages, spelt as it spells them."""
    languages = tokenizer.languages
    listed = {word for language in languages for word in common_words(language)}
    kept = judgement_words(languages) | _words(CONTENT_WORDS, languages)
    return set(map(tokenizer.fold, listed)) - set(map(tokenizer.fold, kept))


def own_stop_words(entries: Iterable[str], tokenizer: Tokenizer) -> set[str]:
    """A user's list. An entry of several words, such as "best regards", stops that phrase."""
    stopped = set()
    for entry in map(clean, entries):
        words = [word for _, _, word in tokenizer.words(entry.replace(JOINER, " ")) if word]
        stopped |= {tokenizer.fold(entry), JOINER.join(words)}
    return stopped - {BREAK}


@functools.cache
def common_words(language: str) -> frozenset[str]:
    """A language's function words, before trimming; empty where no list is known."""
    # The English list of stopwords-iso has 1,300 entries, "computer" and "research" among them.
    if language == "en":
        packaged = sklearn.feature_extraction.text.ENGLISH_STOP_WORDS
    else:
        packaged = stopwordsiso.stopwords(language)
    words = set(packaged) | _words(FILLERS, [language])
    if language == "ar":
        # The hamza is often left out, and "and" is written onto the next word.
        words |= {word.translate(_BARE_ALEF) for word in words}
        words |= {"و" + word for word in _words(FILLERS, [language])}
    return frozenset(words)


def negations(languages: Iterable[str]) -> set[str]:
    """Words that turn the sense of the word beside them."""
    return _words(NEGATIONS, languages)


def judgement_words(languages: Iterable[str]) -> set[str]:
    """Words that praise, blame or negate, which no default may drop."""
    languages = list(languages)
    return negations(languages) | _words(JUDGEMENTS, languages)


def _words(table: Mapping[str, str], languages: Iterable[str]) -> set[str]:
    return {word for language in languages for word in table.get(language, "").split()}
