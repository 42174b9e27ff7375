"""Which repeated lines of a corpus are boilerplate.

A line is if enough different texts repeat it, it stands at their start or end, and its wording
or its sheer frequency marks it. The plainer the mark, the fewer texts are needed. Lines that only
ever come with such a line, as the sentences of one notice do, go with it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from supertopics.text.boilerplate.lines import LINE, NAME, is_name_line, says_anything, templates
from supertopics.text.boilerplate.matching import Boilerplate, opening_of
from supertopics.text.boilerplate.signs import Sign, sign_of
from supertopics.text.hashing import hash_name
from supertopics.text.markup import mask_spans
from supertopics.text.tokenizer import Tokenizer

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


def find_boilerplate(texts: Sequence[str], tokenizer: Tokenizer) -> Boilerplate:
    """The boilerplate of distinct texts, whose markup is masked."""
    texts = [_ends(text) for text in texts]
    uses, own_lines = _repeated_lines(texts)
    found = {
        template
        for template, used in uses.items()
        if _is_boilerplate(used, _sign(template, uses, tokenizer), own_lines)
    }
    twins = {twin for template in found for twin in _twins(template, uses) if NAME not in twin}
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


def _boilerplate(found: set[str], uses: dict[str, _Uses], n_texts: int) -> Boilerplate:
    closing = {t for t in found if len(uses[t].trailing - uses[t].first) > len(uses[t].texts) / 2}
    return Boilerplate(
        frozenset(map(hash_name, found)),
        frozenset(map(hash_name, closing)),
        frozenset(opening_of(line) for template in found for line in uses[template].lines),
        share=len(set().union(*(uses[template].texts for template in found))) / n_texts,
        examples=_examples(found, uses),
    )


def _ends(text: str) -> str:
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]} {text[-_END_CHARACTERS:]}"


def _repeated_lines(texts: Sequence[str]) -> tuple[dict[str, _Uses], list[int]]:
    """The uses of each repeated template, and a hash of each text's other lines, or 0."""
    split = [[_Line(*m.span(), templates(m[0])) for m in LINE.finditer(text)] for text in texts]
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
        and not is_name_line(text[line.start : line.end])
    )


def _sign(template: str, uses: dict[str, _Uses], tokenizer: Tokenizer) -> Sign:
    """The sign in its wording, or else in its layout."""
    used, sign = uses[template], sign_of(template, tokenizer)
    nearly_all = _NEARLY_ALWAYS * len(used.texts)
    if sign == Sign.LABEL and len(used.introducing) < nearly_all:
        return Sign.NONE
    if sign == Sign.NONE and len(used.apart) >= nearly_all:
        return Sign.WEAK
    if NAME not in template:
        notice = (twin for twin in _twins(template, uses) if NAME not in twin)
        if sum(len(twin.split()) for twin in notice) >= _LONG_NOTICE:
            return max(sign, Sign.WEAK)
    return sign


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
    """0 for copies of one text, and for texts put together from stock sentences."""
    others = [own_lines[text] for text in used.texts if own_lines[text]]
    is_varied = len(set(others)) >= _NEEDED[Sign.WEAK][0] and len(others) >= len(used.texts) / 2
    return len(others) if is_varied else 0


def _twins(template: str, uses: dict[str, _Uses]) -> list[str]:
    """The templates that come with this one whenever either occurs, itself included."""
    n_texts = len(uses[template].texts)
    return [
        other
        for other, n_together in uses[template].beside.items()
        if n_together >= _NEARLY_ALWAYS * max(len(uses[other].texts), n_texts)
    ]


def _examples(found: set[str], uses: dict[str, _Uses]) -> tuple[str, ...]:
    """The commonest spelling of the commonest templates, less any name that few texts have."""
    ranked = sorted(found, key=lambda template: (-len(uses[template].texts), template))
    spellings = (uses[template].lines.most_common(1)[0] for template in ranked)
    shown = (
        line if n >= _FEWEST_REPEATS else templates(line)[1].replace(NAME, "…")
        for line, n in spellings
    )
    return tuple(dict.fromkeys(shown))[:_EXAMPLES]
