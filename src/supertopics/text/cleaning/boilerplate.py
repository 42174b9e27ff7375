"""Lines that many texts repeat and that their writers didn't write, found from the corpus.

A line here is a sentence, a line of the text, or a label such as "Verified |" or "[Sponsored]".
Its template is what it shares with its variants. Saved models hold hashes of templates, so a
change to either needs a new version of the text rules.

Repetition alone can't tell boilerplate: a third of the reviews may end with "They didn't help."
A line is boilerplate if enough different texts repeat it, it stands at their start or end, and its
wording or its sheer frequency marks it. The plainer the sign, the fewer texts are needed. Lines
that only ever come with such a line, as the sentences of one notice do, go with it.
"""

import enum
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self

import regex

from supertopics.core.state import SavedState, State
from supertopics.text.cleaning.markup import mask_spans
from supertopics.text.tokens.hashing import hash_name
from supertopics.text.tokens.stop_words import judgement_words
from supertopics.text.tokens.tokenizer import Tokenizer

_STOPS = ".!?:"
_FULL_WIDTH_STOPS = "。！？："
_LINE = re.compile(
    rf"""(?x) \[ [^\[\]\n]{{1,100}}+ \]
    | \S (?: [^{_STOPS}{_FULL_WIDTH_STOPS}|\n\[©–—-]++ | [{_STOPS}](?=\S) | (?<=\S)[–—-]
           | [–—-](?=\S) | (?<=Copyright\s)© )*+
      [{_STOPS}{_FULL_WIDTH_STOPS}|–—-]?
    """
)
_LINE_END = rf"[\n|\]{_FULL_WIDTH_STOPS}{_STOPS}–—-]"
# Matches where a line may begin, without reading the text from its start.
LINE_START = regex.compile(
    rf"(?<=(?:^|[\n|\]{_FULL_WIDTH_STOPS}]|[{_STOPS}]\s|\s[–—-]\s)\s{{0,200}})|(?=[©\[])"
)

_NUMBER = re.compile(r"\d+(?:[.,:/-]\d+)*")
_NAME_WORD = r"\p{Lu}[\p{L}\p{M}'’-]*+"
_NAME = regex.compile(rf"(?<=\s){_NAME_WORD}(?:[ ,&.]++{_NAME_WORD})*+")
_ADDRESS = re.compile(r"(?<!\S)(?:https?://|www\.|[^\s@]{1,64}@)\S+")
_COPYRIGHT = re.compile(r"(?i)(?:copyright\b\W*)?(?:©|\(c\) ?\d{4})|copyright\W+\d{4}")
_PROSE_WORD = regex.compile(r"(?<![\w'’@./])(?:\p{Ll}{4,}+|\p{Lo}{2,}+)(?![@/]|\.\w)")
_ABBREVIATED = regex.compile(r"\b(?:\p{Lu}|Ltd|Inc|Co|Corp|GmbH|LLC|AG|Dr|Jr)\.\s*$")
# Not a number, a unit after one, a path, or a name such as "web-12".
_OWN_WORD = regex.compile(
    r"(?<![\w/\\@-]|\d ?)\p{L}[\p{L}\p{M}]*+(?![\w.-]{0,30}\d|[/\\_@])|\p{So}|\p{Lo}"
)
# Names and job titles run to about this many words.
_LONGEST_NAME_LINE = 8
_ANY_NAME = "N"  # Templates are otherwise in lower case.
_ANY_COPYRIGHT = "©"

# A signature: name, title, firm, address and ways to get in touch.
_MOST_SIGNATURE_LINES = 10
_SPACE = re.compile(r"\s*+")
# Enough to pass over most other lines, and too little to spell anything. A name may follow ©.
_OPENING = re.compile(r"©|[^\d\s]{1,4}")
_ANY_NUMBER = "0"
_LONGEST_LINE = 1_000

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
# "Always", with room for texts that were cut short, or quote one another.
_NEARLY_ALWAYS = 0.8
# A line of the writer's own has at least this many characters, unlike a name or a number.
_SHORTEST_OWN_LINE = 15
# Of a long text only the two ends are searched.
_END_CHARACTERS = 1_200
# Lines that always come together and have this many words are a notice, whatever they say.
_LONG_NOTICE = 25
# A date or a name may still follow a closing line.
_NEAR_THE_END = 0.9
_PARTINGS = ("\n", "|", " -", "–", "—")
_EXAMPLES = 3


class Sign(enum.IntEnum):
    """How plainly a line's wording marks it as boilerplate."""

    VAGUE = -1  # names and little else, like every heading in title case
    VOICE = 0  # it judges, negates or speaks of its writer
    NONE = 1
    WEAK = 2  # long, unpunctuated or a reference number
    LABEL = 3  # it introduces the text, with a bar, a colon or a dash
    PLAIN = 4  # a notice's formula, or in brackets


# (texts, share of the texts) that must hold a line with each sign.
_NEEDED = {
    Sign.PLAIN: (4, 0.002),
    Sign.LABEL: (10, 0.03),
    Sign.WEAK: (10, 0.03),
    # More than any one answer to a question of two sides gets.
    Sign.NONE: (20, 0.6),
    Sign.VOICE: (20, 0.9),
}
_FEWEST_REPEATS = _NEEDED[Sign.PLAIN][0]


@dataclass(frozen=True)
class Boilerplate:
    """Hashes of the templates to set aside.

    Attributes
    ----------
    hashes : of all the templates
    closing : of those that end a text, and take the signature below them along
    openings : the first few characters of such lines, by which they are looked for
    share : of the training texts that held any
    examples : the commonest lines, for the user to check. They are never saved or copied.
    captions : the length and hash of each button's caption
    markers : hashes of a translator's notes
    """

    hashes: frozenset[str] = frozenset()
    closing: frozenset[str] = frozenset()
    openings: frozenset[str] = frozenset()
    share: float = 0.0
    examples: tuple[str, ...] = field(default=(), compare=False)
    captions: frozenset[tuple[int, str]] = frozenset()
    markers: frozenset[str] = frozenset()

    def __getstate__(self) -> dict[str, Any]:
        # The examples spell people's signatures.
        return vars(self) | {"examples": ()}

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where `text` holds boilerplate, from left to right."""
        done = 0
        for start in self._starts(text):
            if start < done or not LINE_START.match(text, start):
                continue
            line = _LINE.match(text, start, start + _LONGEST_LINE)
            if line and not self.hashes.isdisjoint(hashes := _hashes(line[0].rstrip())):
                done = line.end()
                if not self.closing.isdisjoint(hashes):
                    done = self._end_of_signature(text, done)
                yield start, done

    def export_state(self) -> State:
        """What a model file keeps, which spells no line."""
        sets = {"hashes": self.hashes, "closing": self.closing, "openings": self.openings}
        captions = [f"{length}:{key}" for length, key in self.captions]
        every = {**sets, "captions": captions, "markers": self.markers}
        return {name: sorted(values) for name, values in every.items()} | {"share": self.share}

    @classmethod
    def from_state(cls, state: SavedState) -> Self:
        hashes, closing, openings = (
            frozenset(state.strings(name)) for name in ("hashes", "closing", "openings")
        )
        captions, markers = (
            frozenset(state.strings(name) if state.has(name) else ())
            for name in ("captions", "markers")
        )
        if "" in openings:
            raise state.damaged("openings", "holds an empty entry")
        parts = [caption.partition(":") for caption in captions]
        if not all(length.isdecimal() for length, _, _ in parts):
            raise state.damaged("captions", "holds an entry without a length")
        sized = frozenset((int(length), key) for length, _, key in parts)
        return cls(hashes, closing, openings, state.number("share"), (), sized, markers)

    def _starts(self, text: str) -> list[int]:
        """Where an opening stands at what may be a line's start: `LINE_START` is slow."""
        after_mark, own_line = _patterns(self.openings)
        starts = [found.end() - 1 for found in after_mark.finditer("\n" + text)]
        if "[" in text or "©" in text:
            return sorted({*starts, *(found.start() for found in own_line.finditer(text))})
        return starts

    def _end_of_signature(self, text: str, end: int) -> int:
        for _ in range(_MOST_SIGNATURE_LINES):
            start = _SPACE.match(text, end).end()  # type: ignore[union-attr]
            line = _LINE.match(text, start, start + _LONGEST_LINE)
            # What follows a blank line may be another column, such as a title or keywords.
            if not line or text.count("\n", end, start) > 1 or not _is_name_line(line[0]):
                break
            end = line.end()
        return end


def find_boilerplate(texts: Sequence[str], tokenizer: Tokenizer) -> Boilerplate:
    """The boilerplate of distinct texts, whose markup is masked."""
    texts = [_ends(text) for text in texts]
    uses, own_lines = _repeated_lines(texts)
    found = {
        template
        for template, used in uses.items()
        if _is_boilerplate(used, _sign(template, uses, tokenizer), own_lines)
    }
    twins = {twin for template in found for twin in _twins(template, uses) if _ANY_NAME not in twin}
    found |= {twin for twin in twins if _n_with_own_lines(uses[twin], own_lines)}
    if not found:
        return Boilerplate()
    # Where such lines are all that their texts say, as in a machine's alerts, they are the matter.
    at_first = _boilerplate(found, uses, len(texts))
    emptied = {
        number
        for number in set().union(*(uses[template].texts for template in found))
        if not says_anything(mask_spans(texts[number], at_first.spans(texts[number])))
    }
    found = {t for t in found if len(uses[t].texts & emptied) < _NEARLY_ALWAYS * len(uses[t].texts)}
    return _boilerplate(found, uses, len(texts))


@lru_cache(maxsize=4096)
def _hashes(line: str) -> tuple[str, ...]:
    return tuple(map(hash_name, set(templates(line))))


@lru_cache(maxsize=16)
def _patterns(openings: frozenset[str]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For an opening after a mark that may end a line, and for one that needs no such mark."""
    spelt = (r"\d" if start == _ANY_NUMBER else re.escape(start) for start in sorted(openings))
    opening = f"(?={'|'.join(spelt) or '(?!)'})"
    return re.compile(rf"{_LINE_END}\s{{0,201}}+{opening}"), re.compile(rf"(?=[©\[]){opening}")


@lru_cache(maxsize=4096)
def _is_name_line(line: str) -> bool:
    """Whether it holds only names, titles and addresses, as the lines of a signature do."""
    words = line.split()
    if len(words) > _LONGEST_NAME_LINE or _PROSE_WORD.search(line):
        return False
    # Shouting, and a sentence such as "Awful." or "It is bad.", have no long lower-case word.
    if line.isupper() and len(words) > 2:
        return False
    return not line.rstrip().endswith(("!", "?", ".")) or bool(_ABBREVIATED.search(line))


def _ends(text: str) -> str:
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]} {text[-_END_CHARACTERS:]}"


def templates(line: str) -> tuple[str, str]:
    """The line without its numbers and addresses, and the same without its names either."""
    if "@" in line or "/" in line or "www." in line:
        line = _ADDRESS.sub("@", line)
    line = " ".join(_NUMBER.sub("0", line).split())
    if _COPYRIGHT.match(line):
        return line.lower(), _ANY_COPYRIGHT
    named = line if line[1:].islower() else _NAME.sub("\0", line)
    nameless = named.lower().replace("\0", _ANY_NAME)
    return line.lower(), nameless


class _Line(NamedTuple):
    start: int
    end: int
    templates: tuple[str, str]


@dataclass
class _Uses:
    """Where one template occurs. Each set holds texts' numbers."""

    texts: set[int] = field(default_factory=set)
    leading: set[int] = field(default_factory=set)  # only repeated lines and names precede it
    trailing: set[int] = field(default_factory=set)
    first: set[int] = field(default_factory=set)  # nothing at all precedes it
    apart: set[int] = field(default_factory=set)  # it follows a break or a bar, with no full stop
    introducing: set[int] = field(default_factory=set)  # prose follows it, not a list's other items
    beside: Counter[str] = field(default_factory=Counter)  # templates in the same run of lines
    lines: Counter[str] = field(default_factory=Counter)

    def add_run(self, number: int, together: set[str], *, leads: bool, trails: bool) -> None:
        self.texts.add(number)
        self.beside.update(together)
        if leads:
            self.leading.add(number)
        if trails:
            self.trailing.add(number)

    def add_line(self, number: int, text: str, line: _Line) -> None:
        spelling, rest = " ".join(text[line.start : line.end].split()), text[line.end :]
        self.lines[spelling] += 1
        before = text[: line.start].rstrip(" \t")
        if not before:
            self.first.add(number)
        if spelling[-1].isalnum() and (before.endswith(_PARTINGS) or spelling[0] in "|-–—"):
            self.apart.add(number)
        if len(rest) >= _SHORTEST_OWN_LINE and "|" not in rest.partition("\n")[0]:
            self.introducing.add(number)


def _repeated_lines(texts: Sequence[str]) -> tuple[dict[str, _Uses], list[int]]:
    """The uses of each repeated template, and a hash of each text's other lines, or 0."""
    split = [[_Line(*m.span(), templates(m[0])) for m in _LINE.finditer(text)] for text in texts]
    repeats = Counter(t for lines in split for t in {t for line in lines for t in line.templates})
    repeated = {template for template, n_texts in repeats.items() if n_texts >= _FEWEST_REPEATS}
    uses: defaultdict[str, _Uses] = defaultdict(_Uses)
    own_lines = [0] * len(texts)
    for number, (text, lines) in enumerate(zip(texts, split, strict=True)):
        if all(repeated.isdisjoint(line.templates) for line in lines):
            continue
        own = [i for i, line in enumerate(lines) if _is_own(text, line, repeated)]
        own_lines[number] = hash(tuple(lines[i].templates[0] for i in own)) if own else 0
        for before, after in pairwise([-1, *own, len(lines)]):
            if run := lines[before + 1 : after]:
                # A blank line may part two columns, each with a start and an end of its own.
                leads = before < 0 or "\n\n" in text[lines[before].end : run[-1].end]
                trails = after == len(lines) or "\n\n" in text[run[0].start : lines[after].start]
                trails |= run[-1].end >= _NEAR_THE_END * len(text)
                together = {t for line in run for t in line.templates} & repeated
                for template in together:
                    uses[template].add_run(number, together, leads=leads, trails=trails)
                for line in run:
                    for template in together.intersection(line.templates):
                        uses[template].add_line(number, text, line)
    return uses, own_lines


def _is_own(text: str, line: _Line, repeated: set[str]) -> bool:
    return (
        repeated.isdisjoint(line.templates)
        and line.end - line.start >= _SHORTEST_OWN_LINE
        and not _is_name_line(text[line.start : line.end])
    )


def _is_boilerplate(used: _Uses, sign: Sign, own_lines: list[int]) -> bool:
    n_texts = len(used.texts)
    at_an_end = max(len(used.leading), len(used.trailing)) / n_texts
    if sign == Sign.VAGUE or (sign != Sign.PLAIN and at_an_end < _NEARLY_ALWAYS):
        return False
    if sign < Sign.LABEL:
        n_texts = _n_with_own_lines(used, own_lines)
    fewest, share = _NEEDED[sign]
    return n_texts >= max(fewest, share * len(own_lines))


def _n_with_own_lines(used: _Uses, own_lines: list[int]) -> int:
    """How many of its texts also say something of their own; 0 if those hardly vary."""
    others = [own_lines[text] for text in used.texts if own_lines[text]]
    is_varied = len(set(others)) >= _NEEDED[Sign.WEAK][0] and len(others) >= len(used.texts) / 2
    return len(others) if is_varied else 0


def _sign(template: str, uses: dict[str, _Uses], tokenizer: Tokenizer) -> Sign:
    """The sign in its wording, or else in its layout."""
    used, sign = uses[template], sign_of(template, tokenizer)
    nearly_all = _NEARLY_ALWAYS * len(used.texts)
    if sign == Sign.LABEL and len(used.introducing) < nearly_all:
        return Sign.NONE
    if sign == Sign.NONE and len(used.apart) >= nearly_all:
        return Sign.WEAK
    if _ANY_NAME not in template:
        notice = (twin for twin in _twins(template, uses) if _ANY_NAME not in twin)
        if sum(len(twin.split()) for twin in notice) >= _LONG_NOTICE:
            return max(sign, Sign.WEAK)
    return sign


def _twins(template: str, uses: dict[str, _Uses]) -> list[str]:
    """The templates that come with this one whenever either occurs, itself included."""
    n_texts = len(uses[template].texts)
    return [
        other
        for other, n_together in uses[template].beside.items()
        if n_together >= _NEARLY_ALWAYS * max(len(uses[other].texts), n_texts)
    ]


def _boilerplate(found: set[str], uses: dict[str, _Uses], n_texts: int) -> Boilerplate:
    closing = {t for t in found if len(uses[t].trailing - uses[t].first) > len(uses[t].texts) / 2}
    return Boilerplate(
        frozenset(map(hash_name, found)),
        frozenset(map(hash_name, closing)),
        frozenset(_opening_of(line) for template in found for line in uses[template].lines),
        share=len(set().union(*(uses[template].texts for template in found))) / n_texts,
        examples=_examples(found, uses),
    )


def _opening_of(line: str) -> str:
    """The characters by which `Boilerplate` looks for this line and its variants."""
    found = _OPENING.match(line)
    return found[0] if found else _ANY_NUMBER


def _examples(found: set[str], uses: dict[str, _Uses]) -> tuple[str, ...]:
    """The commonest spelling of the commonest templates, less any name that few texts have."""
    ranked = sorted(found, key=lambda template: (-len(uses[template].texts), template))
    spellings = (uses[template].lines.most_common(1)[0] for template in ranked)
    shown = (
        line if n >= _FEWEST_REPEATS else templates(line)[1].replace(_ANY_NAME, "…")
        for line, n in spellings
    )
    return tuple(dict.fromkeys(shown))[:_EXAMPLES]


def says_anything(text: str) -> bool:
    """Whether it holds a word or an emoji, and more than numbers, ids and addresses."""
    return bool(_OWN_WORD.search(_ADDRESS.sub("", text) if "/" in text else text))


def sign_of(template: str, tokenizer: Tokenizer) -> Sign:
    """The strongest sign in a line's template."""
    if _FORMULA.search(template) and not _MERE_THANKS.fullmatch(template):
        return Sign.PLAIN
    words = [word for _, _, word in tokenizer.words(template.replace(_ANY_NAME, " ")) if word]
    if (
        _ANY_NAME in template
        and len(_WORD.findall(template.replace(_ANY_NAME, " "))) < _FEWEST_BESIDE_NAMES
    ):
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
