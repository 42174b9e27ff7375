"""The sentences that tell a user what the Vectorizer chose."""

from collections.abc import Mapping, Sequence

from supertopics.core.options import spell
from supertopics.text.boilerplate import Boilerplate
from supertopics.text.languages import LANGUAGE_NAMES
from supertopics.text.vocabulary import Vocabulary

NO_STOP_LIST = " There is no stop list for it, so consider giving your own."
_EXAMPLES = 5
_QUOTED_CHARACTERS = 80


def given(language: str) -> str:
    """The language, where the user named it."""
    return f"Language: {LANGUAGE_NAMES[language]}, as given."


def detected(shares: Mapping[str, float]) -> str:
    """The languages that were detected, by their shares of the texts."""
    if not shares:
        return "Language: English is assumed, as the texts show no clear sign of any."
    if len(shares) == 1:
        return f"Language: {LANGUAGE_NAMES[next(iter(shares))]}, detected from the texts."
    mix = ", ".join(f"{LANGUAGE_NAMES[code]} ({share:.0%})" for code, share in shares.items())
    return f"Languages: {mix}, detected from the texts."


def given_vocabulary(terms: Sequence[str]) -> str:
    """The size of a vocabulary that the user gave."""
    return f"Vocabulary: {_counted(len(terms), 'term')}, as given."


def learnt_vocabulary(vocabulary: Vocabulary) -> list[str]:
    """The size of the chosen vocabulary, and what was too common for it."""
    sizes = {"word": len(vocabulary.terms) - vocabulary.n_phrases, "phrase": vocabulary.n_phrases}
    size = " and ".join(_counted(number, noun) for noun, number in sizes.items() if number)
    floor = vocabulary.min_documents
    sentences = [f"Vocabulary: {size}" + (f", from {floor:,} or more texts." if floor > 1 else ".")]
    if common := vocabulary.too_common:
        more = f" and {len(common) - _EXAMPLES:,} more" if len(common) > _EXAMPLES else ""
        sentences.append(f"Left out as too common: {', '.join(common[:_EXAMPLES])}{more}.")
    return sentences


def set_aside(boilerplate: Boilerplate | None, *, quotes: bool) -> list[str]:
    """What was taken for boilerplate, if anything, and how to keep it."""
    if boilerplate is None or not boilerplate.hashes:
        return []
    shown = [f"“{_shortened(line)}”" for line in boilerplate.examples if quotes]
    return [
        f"Boilerplate was set aside in {max(boilerplate.share, 0.01):.0%} of the texts: "
        + (f"lines such as {', '.join(shown)}" if shown else "lines that many of them repeat")
        + f". To keep it, give {spell('keep_boilerplate', True)}."
    ]


def _shortened(line: str) -> str:
    return line if len(line) <= _QUOTED_CHARACTERS else f"{line[:_QUOTED_CHARACTERS]}…"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
