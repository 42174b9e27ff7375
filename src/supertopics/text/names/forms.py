"""Telling that two words are forms of one."""

from collections.abc import Callable, Sequence
from functools import cache

from supertopics.text.tokenizer import JOINER

Lemma = Callable[[str], str]

# simplemma's codes, where they are not ISO 639-1's.
_DICTIONARIES = {"no": "nb", "hr": "hbs", "sr": "hbs"}


def lemmatiser(languages: Sequence[str]) -> Lemma:
    """From a term to a key that its other forms share; the term itself without a dictionary."""
    import simplemma
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    codes = (_DICTIONARIES.get(language, language) for language in languages)
    known = tuple(code for code in codes if code in SUPPORTED_LANGUAGES)
    if not known:
        return str

    def of_word(word: str) -> str:
        # Words are counted in lower case, where German "Betten" would be taken for a verb.
        written = word.capitalize() if known[0] == "de" else word
        return simplemma.lemmatize(written, known, low_memory=True).lower() if word else word

    return cache(lambda term: JOINER.join(map(of_word, term.split(JOINER))))
