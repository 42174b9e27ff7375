"""Target leakage: words and templates that give the target away, and so inflate the scores."""

import numbers
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from supertopics.core.notes import Note, Quote, caution
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.tokens.ngrams import Tfidf, count_ngrams
from supertopics.text.tokens.stop_words import default_stop_words

# So many rows and characters tell these shares closely enough, whatever the corpus's size.
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS, _END_CHARACTERS = 2_000, 500_000, 300
_FEWEST_TEXTS = 15
# A wording must be right this often, and be in this share of the texts. Writers do give their
# rating in words now and then, and a topic's name is a natural word in a text about it.
_WORDING_RIGHT, _NUMBER_COVERS, _LABEL_COVERS = 0.9, 0.03, 0.15
# A term singles out a class if they all but coincide. One large class is enough; among small
# ones, such as "translate" among 150 intents, some always do.
_COINCIDES, _LARGE_CLASS, _MOST_ROWS = 0.97, 0.15, 0.7
_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[^\w\s]")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_STARS = re.compile("[★⭐]+")
_SLOT = "…"

Name = tuple[str, ...]


class _Leak(NamedTuple):
    finding: str
    wording: Quote


def find_leakage(texts: Sequence[str], targets: Sequence[Any], rules: TextRules) -> list[Note]:
    """A warning if the texts give their targets away, and otherwise none.

    `targets` has a number, a label or a list of labels for each text; pass labelled rows only.
    """
    rows = np.random.default_rng(0).permutation(len(texts))[:_SAMPLE_TEXTS]
    ends = [_ends(texts[row]) for row in rows]
    ends = ends[: np.searchsorted(np.cumsum([len(text) for text in ends]), _SAMPLE_CHARACTERS)]
    names = [_names(targets[row]) for row in rows[: len(ends)]]
    has_boilerplate = rules.boilerplate and rules.boilerplate.hashes
    if found := _leak(ends, names, rules):
        code = "target_leakage"
        wording = (
            "The texts seem to give the target away: {finding}{wording: (“%s”)}. The scores and "
            "topics may show that and little else. If new texts won't have it, take it out and "
            "fit again."
        )
    elif has_boilerplate and (found := _leak(ends, names, replace(rules, boilerplate=None))):
        code = "leakage_in_boilerplate"
        wording = (
            "The texts' boilerplate gives the target away: {finding}{wording: (“%s”)}. It was set "
            "aside, so the model doesn't read it."
        )
    else:
        return []
    return [caution(code, wording, **found._asdict())]


def _ends(text: str) -> str:
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]}\n\n{text[-_END_CHARACTERS:]}"


def _names(target: Any) -> frozenset[Name]:
    values = target if isinstance(target, list | tuple | set | np.ndarray) else [target]
    spelt = (f"{v:g}" if isinstance(v, numbers.Real) else str(v) for v in values)
    return frozenset(filter(None, map(_tokens, spelt)))


def _tokens(text: str) -> Name:
    text = _STARS.sub(lambda stars: f" {len(stars[0])} ★ ", text.lower().replace("\ufe0f", ""))
    return tuple([_DIGITS.get(token) or token.removesuffix(".0") for token in _TOKEN.findall(text)])


def _leak(texts: list[str], names: list[frozenset[Name]], rules: TextRules) -> _Leak | None:
    cleaned, stop_words = list(map(rules.clean, texts)), default_stop_words(rules.tokenizer)
    return _wording(cleaned, names, stop_words) or _term(texts, cleaned, names, rules)


def _wording(texts: list[str], names: list[frozenset[Name]], stop_words: set[str]) -> _Leak | None:
    """The commonest fixed wording that holds the row's own target, such as "… stars"."""
    by_first_token = defaultdict(list)
    for name in sorted(frozenset().union(*names)):
        by_first_token[name[0]].append(name)
    n_filled: Counter[Name] = Counter()
    right: defaultdict[Name, Counter[Name]] = defaultdict(Counter)
    for text, own in zip(texts, names, strict=True):
        for wording, name in dict(_wordings(_tokens(text), by_first_token)).items():
            n_filled[wording] += 1
            if name in own:
                right[wording][name] += 1
    for wording in sorted(right, key=lambda w: (-right[w].total(), -len("".join(w)), w)):
        (name, n_commonest), n_right = right[wording].most_common(1)[0], right[wording].total()
        is_number = name[0][0].isdigit()
        covers = _NUMBER_COVERS if is_number else _LABEL_COVERS
        if (
            n_right >= max(_FEWEST_TEXTS, covers * len(texts), _WORDING_RIGHT * n_filled[wording])
            and n_commonest <= _WORDING_RIGHT * n_right  # it is a slot, and not one set phrase
            and (is_number or not _is_ordinary(wording, stop_words))
        ):
            example = " ".join(" ".join(name) if t == _SLOT else t for t in wording).strip()
            share = n_right / len(texts)
            return _Leak(f"{share:.0%} of them state their own, in a fixed wording", Quote(example))
    return None


def _is_ordinary(wording: Name, stop_words: set[str]) -> bool:
    """Whether any noun would stand there, as in "and the …", unlike a label set by itself."""
    stands_alone = wording[1] == _SLOT and stop_words.isdisjoint(wording)
    return not stands_alone and set(wording) - {_SLOT, "", ".", ","} <= stop_words


def _wordings(tokens: Name, by_first_token: dict[str, list[Name]]) -> Iterator[tuple[Name, Name]]:
    """(the tokens round it, the name) wherever a value of the target is spelt."""
    padded = ("", "", *tokens, "", "")
    for start, token in enumerate(tokens, 2):
        for name in by_first_token.get(token, ()):
            end = start + len(name)
            if padded[start:end] == name:
                before, after = padded[start - 2 : start], padded[end : end + 2]
                yield (*before, _SLOT), name
                yield (_SLOT, *after), name
                yield (before[1], _SLOT, after[0]), name
                if token[0].isdigit():
                    yield (_SLOT, after[0].removesuffix("s")), name


def _term(
    texts: list[str], cleaned: list[str], names: list[frozenset[Name]], rules: TextRules
) -> _Leak | None:
    """A word or pair that the texts of one class have, and no others."""
    sizes = Counter(name for own in names for name in own)
    classes = sorted(
        n for n, size in sizes.items() if _FEWEST_TEXTS <= size <= len(texts) - _FEWEST_TEXTS
    )
    if not classes:
        return None
    ngrams = count_ngrams(cleaned, rules, cleaned=True)
    tfidf = Tfidf.fit(ngrams)
    has_term = (tfidf.transform(ngrams) > 0).astype(np.float32)
    in_class = np.array([[name in own for own in names] for name in classes])
    both = (sparse.csr_matrix(in_class, dtype=np.float32) @ has_term).tocoo()
    either = np.maximum(in_class.sum(axis=1)[both.row], has_term.getnnz(axis=0)[both.col])
    coincide = both.data >= _COINCIDES * either
    found, columns = both.row[coincide], both.col[coincide]
    shares = in_class[found].mean(axis=1)
    if not len(found) or (
        shares.max() < _LARGE_CLASS and in_class[found].any(axis=0).mean() < _MOST_ROWS
    ):
        return None
    largest = found[shares.argmax()]
    holders = [texts[row] for row in np.flatnonzero(in_class[largest])[:_FEWEST_TEXTS]]
    terms = tfidf.terms(holders, rules)
    term = max((terms[column] for column in columns[found == largest]), key=len)
    label = " ".join(classes[largest])
    return _Leak(
        f"nearly every text of “{label}”, and hardly any other, holds one term", Quote(term)
    )
