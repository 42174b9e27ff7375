"""Rating scales whose points are words: value labels, captions, and answers such as "Agree"."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby, product
from typing import Any

import numpy as np

from supertopics.core.notes import Note, Quote, detail, notice
from supertopics.core.options import ReadOptions
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import GAP_WORDS, cell_text, folded
from supertopics.tables.columns.scale_words import is_no_answer, strengths
from supertopics.tables.table import Column

# The number that each answer stands for, or None where it is off the scale.
Points = dict[str, float | None]

_CODE, _BETWEEN = r"[-+−]?\d{1,3}", r"\s*[-–—:=.)\]]\s*|\s+"
# One letter is no caption, as in "10-K", unless it is a Chinese character or emoji.
_CAPTION = r"(?:[^\W\d]{2}|[\u2600-\u27bf\u4e00-\u9fff\U0001f300-\U0001faff])\D*?"
_CAPTIONED = (
    re.compile(rf"(?P<code>{_CODE})\s*[(\[](?P<caption>{_CAPTION})[)\]]"),
    re.compile(rf"[(\[]?(?P<code>{_CODE})(?:{_BETWEEN})(?P<caption>{_CAPTION})"),
    re.compile(rf"(?P<caption>{_CAPTION})\s*[(\[](?P<code>{_CODE})[)\]]"),
    re.compile(rf"(?P<caption>{_CAPTION})(?:{_BETWEEN})(?P<code>{_CODE})"),
)
# A scale from 0 to 10, with a few codes, typos and second spellings.
_MOST_ANSWERS = 40
_FULL_SCALES = ((1, 5), (1, 7), (1, 10), (0, 10))
# With few steps, these are ordered, but are what classifiers are usually asked to tell apart.
_USUAL_CLASSES = re.compile(
    r"\b(positi|n[eé]gati|high|low|hoch|niedrig|alt[oa]|faible|hoog)|[高低]", re.IGNORECASE
)
# Unlike "Don't know", these are the middle of a two-sided scale that has no other.
_UNSURE = re.compile(
    r"(?:not |un)(?:sure|certain)|unsicher|incertain|no estoy segur[oa]|不确定|说不清",
    re.IGNORECASE,
)


class ValueLabel(str):
    """The label of a value in SPSS or Stata, with its `code` and all of its variable's `labels`."""

    code: float
    labels: Mapping[float, str]

    @classmethod
    def of(cls, code: float, labels: Mapping[float, str]) -> "ValueLabel":
        """The cell for one of the labelled codes."""
        cell = cls(labels[code])
        cell.code, cell.labels = float(code), labels
        return cell


@dataclass(frozen=True)
class Scale:
    """A column in which words stand for numbers.

    Attributes
    ----------
    column : with those numbers in the words' place, and blanks for answers that are off the scale
    off_scale : how often each of those answers was given
    ordered : whether the words themselves show that they are a scale, and no list of categories
    among_numbers : whether other cells hold plain numbers
    """

    column: Column
    points: Points
    off_scale: Counter[str]
    ordered: bool
    among_numbers: bool

    @property
    def worded_points(self) -> list[float]:
        """The numbers whose words read as a rating."""
        return [n for word in strengths(self.points) if (n := self.points[word]) is not None]

    def notes(self) -> list[Note]:
        """The order, and what was left out."""
        name, notes = self.column.name, []
        words = [(n, word) for word, n in self.points.items() if n is not None]
        if order := [
            f"{shown(w)} = {n:g}" for n, w in sorted(words) if answer_key(w) != cell_text(n)
        ]:
            wording = "Read {column:shown} as a scale: {points}."
            points = listed(order, 11, quoted=False)
            notes.append(detail("scale", wording, column=name, points=points))
        if self.off_scale:
            notes.append(
                notice(
                    "off_scale",
                    "{column:shown} {answers:is %s|has an answer} in {n:counted row}, which is off "
                    "the scale. Took that as no answer.",
                    column=name,
                    answers=Quote(listed(self.off_scale)),
                    n=self.off_scale.total(),
                )
            )
        return notes


def read_scale(column: Column, options: ReadOptions, *, asked: bool) -> Scale | None:
    """A target's scale. What `options.scale` says of an answer stands. `asked`: for a number."""
    keep = "none" in map(answer_key, options.missing or ())
    given = {word: n for word, n in (options.scale or {}).items() if n is not None or not keep}
    found = numbered_scale(column, keep=keep) or _worded_scale(column, given, asked)
    if not given:
        return found
    by_key, spellings = {answer_key(word): n for word, n in given.items()}, column.spellings()
    points = {
        text: by_key[answer_key(text)] for text in set(spellings) if answer_key(text) in by_key
    }
    cells = (found.column if found else column).cells
    points = (found.points if found else {}) | points
    return _scale(replace(column, cells=cells), spellings, points, ordered=True)


def numbered_scale(column: Column, *, keep: bool = False) -> Scale | None:
    """Value labels, or captions as in "5 - Excellent". `keep` takes every code as a point."""
    spellings = column.spellings()
    cells = dict(zip(spellings, column.cells, strict=True))
    labels = next((c.labels for c in cells.values() if isinstance(c, ValueLabel)), None)
    if labels is not None:
        bare = {float(c) for c in cells.values() if isinstance(c, int | float) and c == c}
        codes = {text: c.code for text, c in cells.items() if isinstance(c, ValueLabel)}
        column = replace(column, cells=[getattr(cell, "code", cell) for cell in column.cells])
    else:
        bare = _whole_numbers(cells) if len(cells) <= _MOST_ANSWERS else set()
        codes, labels = _captions(cells, bare) if len(cells) <= _MOST_ANSWERS else ({}, {})
    if not codes:
        return None
    off = set() if keep else _off_scale(labels, bare - set(labels))
    # Several codes under one label are told apart only by their numbers.
    uses = Counter(labels.values())
    points: Points = {
        text: None if code in off else code
        for text, code in codes.items()
        if uses[text] < 2 or code in off
    }
    captions = [labels[code] for code in sorted(labels) if code not in off]
    ordered = _in_order(captions) and not _usual_classes(captions)
    return _scale(column, spellings, points, ordered=ordered, among_numbers=bool(bare))


def answer_key(value: object) -> str:
    """Equal for -1, "-1.0" and "−1", and for words in any case."""
    text = folded(cell_text(value)).replace("−", "-")
    try:
        return cell_text(float(text)) or text
    except ValueError:
        return text


def answer_keys(cell: Any) -> set[str]:
    """The cell's own key, and that of the code which it labels or captions."""
    found = isinstance(cell, str) and _caption_match(cell.strip())
    return {answer_key(cell), answer_key(getattr(cell, "code", found["code"] if found else cell))}


def _whole_numbers(texts: Collection[str]) -> set[float]:
    return {float(k) for k in map(answer_key, texts) if re.fullmatch(r"-?\d+", k)}


def _captions(
    texts: Collection[str], bare: set[float]
) -> tuple[dict[str, float], dict[float, str]]:
    """Each captioned text's code, and each code's caption. Nothing, unless they form a scale."""
    codes: dict[str, float] = {}
    labels: dict[float, str] = {}
    for text in texts:
        if found := _caption_match(text):
            code, caption = float(answer_key(found["code"])), found["caption"].strip()
            if code in bare and text == f"{found['code']} {caption}" and not strengths([caption]):
                continue  # "3 days" among hours.
            if folded(labels.setdefault(code, caption)) != folded(caption):
                return {}, {}
            codes[text] = code
    # One word beside many numbers is a unit, as in "4 stars".
    distinct = len({folded(caption) for caption in labels.values()}) == len(labels)
    answers = [code for code in {*bare, *labels} if not _is_code_like(code)]
    return (codes, labels) if distinct and all(abs(n) <= 12 for n in answers) else ({}, {})


def _caption_match(text: str) -> re.Match[str] | None:
    forms = _CAPTIONED if len(text) <= 200 else ()
    return next(filter(None, (form.fullmatch(text) for form in forms)), None)


def _is_code_like(value: float) -> bool:
    """Negative, the last single digits, or such as 77, 88, 98 and 999."""
    return value < 0 or re.fullmatch(r"[6-9]|66+|77+|88+|9+\d", cell_text(value)) is not None


def _off_scale(labels: Mapping[float, str], bare: set[float]) -> set[float]:
    """The labelled codes that are no points of the scale.

    The layout of the codes shows most of them in any language. Words add to that, and protect a
    label that reads as a point, or that has a figure in it, as "10 or more" does.
    """
    off = {code for code, label in labels.items() if is_no_answer(label)}
    rest = {code: label for code, label in labels.items() if code not in off}
    points = sorted({*bare, *rest})
    if len(points) < 3:
        return off
    low, high = _ends(points, rest, bare)
    readable = strengths(rest.values())
    if len(rated := sorted(code for code in rest if rest[code] in readable)) >= 3:
        # Nothing lies beyond "always", or beyond the mirror image of the other end.
        first, last = readable[rest[rated[0]]], readable[rest[rated[-1]]]
        closed = first == -last and abs(last) >= 3
        low = rated[0] if closed or abs(first) >= 4 else low
        high = rated[-1] if closed or abs(last) >= 4 else high
    for code, label in rest.items():
        # "9 Refused" only repeats its code.
        figures = [
            n for n in re.findall(r"-?\d+", label) if int(n) != code or not _is_code_like(code)
        ]
        if not (low <= code <= high or label in readable or figures):
            off.add(code)
    # An answer in the middle of the codes, such as "Not sure", is the scale's midpoint.
    kept = [point for point in points if point not in off]
    return {code for code in off if not (kept and code == (kept[0] + kept[-1]) / 2)}


def _ends(
    points: list[float], labels: Mapping[float, str], bare: set[float]
) -> tuple[float, float]:
    """The lowest and highest code that is an answer."""
    if bare and (len(bare) > 11 or np.ptp(list(bare)) > 10 * len(bare) or min(bare) > 10):
        # Among amounts, a label marks a code unless it is next to them, or says that 0 is nothing.
        return min(*bare, 0) if min(bare) >= 0 else min(bare) - 1, max(bare) + 1
    runs = [[p for _, p in run] for _, run in groupby(enumerate(points), lambda e: e[1] - e[0])]
    run = max(runs, key=lambda run: (0 in run or 1 in run, len(run)))
    if len(run) < 2 or not all(_is_code_like(p) for p in labels if p not in run):
        # Steps such as 0, 25, 50, or points that nobody chose.
        answers = [p for p in points if p in bare or not _is_code_like(p) or -p in points]
        top = max(answers, default=points[-1])
        return min(answers, default=points[0]), max(2 * top, 10) if top < 50 else top + 1
    if run[0] < 0 and -run[0] < run[-1] - 1:
        run = [point for point in run if point >= 0]
    if between := [point for point in run if point in bare]:
        low, high = between[0], between[-1]
        inner = (max(low - 1, run[0]), min(high + 1, run[-1]))
        if (low, high) in _FULL_SCALES and inner != (0, 6) and inner not in _FULL_SCALES:
            return low, high
        if len(between) > 1 and inner[0] in (0, 1, -inner[1]):
            return inner
        return points[0] if points[0] >= 0 else run[0], run[-1]
    words = [labels[point] for point in run]
    for first, last in sorted(product((0, 1), (0, 1, 2, 3)), key=sum):
        inside = words[first : len(run) - last]
        starts = first == 0 or run[0] == 0
        apart = all(_similarity(a, b) < 0.6 for a in set(words) - set(inside) for b in inside)
        if starts and apart and _mirrored(inside):
            return run[first], run[-1 - last]
    return run[0], run[-1]


def _similarity(first: str, second: str) -> float:
    return SequenceMatcher(None, folded(first), folded(second)).ratio()


def _mirrored(labels: list[str]) -> bool:
    """Whether they pair off from both ends, as those from "very unlikely" to "very likely" do."""
    half = len(labels) // 2
    if half < 2 or any(re.search(r"\d", label) for label in labels):
        return False
    return all(_similarity(labels[i], labels[-1 - i]) >= 0.65 for i in range(half))


def _in_order(labels: list[str]) -> bool:
    """Whether the labels rise or fall as words, or else have the build of a two-sided scale."""
    read = strengths(labels) if len(labels) <= 11 else {}
    steps = np.diff([read[label] for label in labels if label in read])
    if len(read) >= max(3, len(labels) - 1):
        return bool((steps > 0).all() or (steps < 0).all())
    # Names with a common stem, such as "North region" and "South region", are all equally alike.
    return (
        len(labels) in (4, 5, 6, 7)
        and _mirrored(labels)
        and _similarity(labels[0], labels[-1]) > _similarity(labels[0], labels[-2]) + 0.1
        and _similarity(labels[1], labels[-2]) > _similarity(labels[1], labels[-1]) + 0.1
    )


def _usual_classes(answers: Collection[str]) -> bool:
    return len(answers) < 5 and any(map(_USUAL_CLASSES.search, answers))


def _scale(
    column: Column,
    spellings: list[str],
    points: Points,
    *,
    ordered: bool,
    among_numbers: bool = False,
) -> Scale:
    cells = [points.get(text, cell) for text, cell in zip(spellings, column.cells, strict=True)]
    off = Counter(text for text in spellings if points.get(text, 0) is None)
    return Scale(replace(column, cells=cells), points, off, ordered, among_numbers)


def _worded_scale(column: Column, given: Mapping[str, Any], asked: bool) -> Scale | None:
    spellings = column.spellings()
    counts = Counter(text for text in spellings if text)
    if len(counts) > _MOST_ANSWERS:
        return None
    bare = _whole_numbers(counts)
    words = [t for t in counts if not _whole_numbers([t]) and folded(t) not in GAP_WORDS]
    known = {word: n for word, n in given.items() if n is not None and not _whole_numbers([word])}
    read = strengths([*words, *known])
    levels = sorted(set(read.values()))
    if anchors := {read[word]: n for word, n in known.items() if word in read}:
        numbers = _among_known(levels, anchors)
    elif bare:
        numbers = _around_numbers(levels, bare)
    elif len(levels) >= 3 and not known and _one_wording(read):
        if len(levels) >= 4 and 0 not in levels and levels == [-x for x in reversed(levels)]:
            read |= dict.fromkeys(filter(_UNSURE.fullmatch, words), 0.0)
            levels = sorted(set(read.values()))
        numbers = _ranks(levels)
    else:
        return None
    points: Points = {word: numbers[read[word]] for word in words if read.get(word) in numbers}
    off = [word for word in words if word not in points and is_no_answer(word)]
    others = [word for word in words if word not in points and word not in off]
    if not (points or off):
        return None
    if not (bare or anchors):
        common = [word for word in others if counts[word] > max(1, 0.01 * counts.total())]
        # A scale with both sides and its midpoint has no room for another answer.
        whole = len(levels) >= 5 and 0 in levels and levels == [-x for x in reversed(levels)]
        if len(common) > 2 * whole or 3 * sum(counts[word] for word in others) > counts.total():
            return None
        if len(others) > len(points) or (not asked and _usual_classes(points)):
            return None
        off += common
    points |= dict.fromkeys(off)
    return _scale(column, spellings, points, ordered=not bare, among_numbers=bool(bare))


def _among_known(levels: list[float], known: Mapping[float, float]) -> dict[float, float]:
    """New answers go evenly between their known neighbours, or a step beyond the last."""
    places = [place for place, level in enumerate(levels) if level in known]
    numbers = [known[levels[place]] for place in places]
    step = 1 if numbers[-1] >= numbers[0] else -1
    return {
        level: float(np.interp(i, places, numbers) + step * (i - np.clip(i, places[0], places[-1])))
        for i, level in enumerate(levels)
    }


def _around_numbers(levels: list[float], bare: set[float]) -> dict[float, float]:
    """Some forms export the ends and the midpoint as their captions alone: Poor, 2, 3, 4, Good."""
    low, high = min(bare) - 1, max(bare) + 1
    numbers = {level: low if level < 0 else high if level else (low + high) / 2 for level in levels}
    fits = low in (0, 1) and high in (5, 7, 10) and len(set(numbers.values())) == len(levels)
    return numbers if fits and bare.isdisjoint(numbers.values()) else {}


def _one_wording(read: Mapping[str, float]) -> bool:
    """Two different answers of one strength, such as "Fair" and "Average", have no known order."""
    first: dict[float, str] = {}
    return all(_similarity(first.setdefault(level, w), w) > 0.8 for w, level in read.items())


def _ranks(levels: list[float]) -> dict[float, float]:
    """From 1. A two-sided scale keeps the place of one answer that nobody gave."""
    both_sides = sorted({*levels, *(-level for level in levels)})
    two_sided = both_sides[-1] <= 4 and (0 in levels or -2 in levels)
    places = both_sides if two_sided and len(both_sides) == len(levels) + 1 > 4 else levels
    return {level: places.index(level) + 1.0 for level in levels}
