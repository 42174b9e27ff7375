"""A button's caption that was scraped with a text, as in "Very goodREAD MORE".

It is told by its seam: many texts end in it with no space before it, or after an ellipsis, and
few have it in any other way.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set

import regex

from supertopics.text.cleaning.boilerplate import Sign, sign_of
from supertopics.text.tokens.hashing import hash_name
from supertopics.text.tokens.tokenizer import Tokenizer

# Of the text, or of one of its columns.
_END = regex.compile(r"(?<=\S)(?=[^\S\n]*+(?:\n[^\S\n]*+\n|\n?\Z))")
_LONGEST = 32
_CAPTION = regex.compile(
    r"[(\[]?\p{L}[\p{L}\p{M}'’]*+(?: [\p{L}\p{M}'’]++){0,3}+(?:\.{3}|[ …>»›→)\]])*+"
)
# Writers leave the faint seams too, so those count only for what nearly all texts end in.
_SEAM = regex.compile(
    r"""(?x) (?P<plain> (?<=[^\s\p{Lu}'’/\#@(\[_“‘"-]) (?=[(\[]?\p{Lu})
                      | (?<=(?:\.\.\.|…)\ ?) (?=[(\[\p{L}]) )
    | (?P<faint> (?<=[.!?。！？]) (?=\p{L}) | (?<=\w\ ) (?=\p{Lu}) )"""
)
_MOST_COLUMNS = 8
_FEWEST_TEXTS, _LEAST_SHARE = 5, 0.01
_MOST = 0.6
_FEWEST_IN_ALL, _NEARLY_ALL = 20, 0.9
# A shorter caption, such as "more", may be the writer's word or the end of one.
_UNMISTAKABLE = 8


def find_captions(texts: Sequence[str], tokenizer: Tokenizer) -> frozenset[tuple[int, str]]:
    """The length and the hash of each caption of these distinct texts."""
    seamed: Counter[str] = Counter()
    after: defaultdict[str, set[str]] = defaultdict(set)
    for text in texts:
        found = set()
        for end in _column_ends(text)[-_MOST_COLUMNS:]:
            for seam in _SEAM.finditer(text, max(end - _LONGEST, 1), end):
                if _CAPTION.fullmatch(text, start := seam.start(), end):
                    after[text[start:end]].add(text[max(start - 9, 0) : start].rstrip(".… ")[-3:])
                    if seam.lastgroup == "plain":
                        found.add(text[start:end])
        seamed.update(found)

    def is_caption(caption: str) -> bool:
        # The end of a name such as "YouTube" always follows the same letters.
        if len(after[caption]) < _FEWEST_TEXTS:
            return False
        if sign_of(caption.lower(), tokenizer) == Sign.VOICE:
            return False
        if seamed[caption] >= max(_FEWEST_TEXTS, _LEAST_SHARE * len(texts)):
            whole = regex.compile(regex.escape(caption) + r"(?!\p{L})")
            uses = sum(bool(whole.search(text)) for text in texts)
            if seamed[caption] >= _MOST * uses:
                return True
        n_ending = sum(text.rstrip().endswith(caption) for text in texts)
        return n_ending >= max(_FEWEST_IN_ALL, _NEARLY_ALL * len(texts))

    return frozenset((len(caption), hash_name(caption)) for caption in filter(is_caption, after))


def caption_spans(text: str, captions: Set[tuple[int, str]]) -> Iterator[tuple[int, int]]:
    """Where `text` holds one of `captions`, from left to right."""
    if not captions:
        return
    lengths, done = sorted({length for length, _ in captions}, reverse=True), 0
    for end in _column_ends(text):
        for start in (end - length for length in lengths if end - length >= done):
            caption = text[start:end]
            if (len(caption), hash_name(caption)) in captions and (
                len(caption) >= _UNMISTAKABLE or not _may_be_the_writers(text, start)
            ):
                yield start, end
                break
        done = end


def _may_be_the_writers(text: str, start: int) -> bool:
    """As in "I wanted more" and "not anymore"."""
    before = text[max(start - 2, 0) : start]
    is_in_sentence = before.rstrip(" ")[-1:].isalpha()
    return is_in_sentence and (before.endswith(" ") or text[start].islower())


def _column_ends(text: str) -> list[int]:
    if "\n" not in text:
        return [len(text.rstrip())]
    return [found.start() for found in _END.finditer(text)]
