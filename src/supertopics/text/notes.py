"""The sentences that tell a user what the Vectorizer chose."""

from collections.abc import Mapping, Sequence

from supertopics.text.languages import LANGUAGE_NAMES
from supertopics.text.vocabulary import Vocabulary

NO_STOP_LIST = " There is no stop list for it, so consider giving your own."
_EXAMPLES = 5


def given(language: str) -> str:
    return f"Language: {LANGUAGE_NAMES[language]}, as given."


def detected(shares: Mapping[str, float]) -> str:
    if not shares:
        return "Language: English is assumed, as the texts show no clear sign of any."
    if len(shares) == 1:
        return f"Language: {LANGUAGE_NAMES[next(iter(shares))]}, detected from the texts."
    mix = ", ".join(f"{LANGUAGE_NAMES[code]} ({share:.0%})" for code, share in shares.items())
    return f"Languages: {mix}, detected from the texts."


def given_vocabulary(terms: Sequence[str]) -> str:
    return f"Vocabulary: {_counted(len(terms), 'term')}, as given."


def learnt_vocabulary(vocabulary: Vocabulary) -> list[str]:
    sizes = {"word": len(vocabulary.terms) - vocabulary.n_phrases, "phrase": vocabulary.n_phrases}
    size = " and ".join(_counted(number, noun) for noun, number in sizes.items() if number)
    floor = vocabulary.min_documents
    sentences = [f"Vocabulary: {size}" + (f", from {floor:,} or more texts." if floor > 1 else ".")]
    if common := vocabulary.too_common:
        more = f" and {len(common) - _EXAMPLES:,} more" if len(common) > _EXAMPLES else ""
        sentences.append(f"Left out as too common: {', '.join(common[:_EXAMPLES])}{more}.")
    return sentences


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
