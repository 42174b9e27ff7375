"""What is to be predicted, and whether that is a class, a number or several labels."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core import targets
from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, warn
from supertopics.core.labels import object_array
from supertopics.core.notes import Note, Quote, caution, notice
from supertopics.core.options import ReadOptions, spell
from supertopics.core.targets import KINDS, Target
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import GAP_WORDS, cell_text, folded, is_missing, tidy
from supertopics.tables.columns.label_sets import (
    LabelLists,
    holds_lists,
    label_separator,
    labels_of_columns,
    separator_hint,
    split_labels,
    typed_labels,
)
from supertopics.tables.columns.no_answer import (
    as_instructed,
    suspect_codes,
    warn_of_blank_zeros,
    without_codes,
    without_nulls,
)
from supertopics.tables.columns.numbers import Numbers, parse_numbers
from supertopics.tables.columns.scales import Points, Scale, ValueLabel, answer_key, read_scale
from supertopics.tables.columns.tasks import MAX_CODES, Shape, Verdict, judge
from supertopics.tables.formats.arrow import as_pandas
from supertopics.tables.table import Column, ColumnKey, Table, columns_of_values

_ASKED = "it was asked for"
_MARKS = ("0", "1", "True", "False", "")


@dataclass(frozen=True)
class _Reading:
    """A fit has `texts`, which may be empty; a later wave has the model's `known` labels.

    `asked` is the kind that a column of numbers is read for.
    """

    options: ReadOptions
    notes: list[Note]
    texts: Sequence[str] | None = None
    known: Collection[str] | None = None
    asked: type[Target] = targets.Numbers

    def labels(self, column: Column) -> Column:
        return without_nulls(column, self.options, self.notes, self.known)


def target_columns_of(values: Any, name: str) -> list[Column]:
    """One column, or several where `values` is a matrix."""
    values = values.toarray() if sparse.issparse(values) else as_pandas(values)
    if isinstance(values, list | tuple) and _is_indicator(values):
        values = np.array(values, dtype=object)
    if getattr(values, "ndim", 1) == 2 and values.shape[1] > 1:
        return columns_of_values(values, name)
    return [Column.of_values(values, name)]


def parse_target(
    columns: Sequence[Column],
    task: str,
    options: ReadOptions,
    notes: list[Note],
    texts: Sequence[str] | None = None,
) -> Target:
    """Read the columns as the task that is asked for, or under "auto" as the likeliest.

    The rows' `texts` help to tell a code for no answer from the last point of a scale.
    """
    target = _parse(columns, task, _Reading(options, notes, texts=texts or ()))
    target.check_for_fit()
    if task == "auto":
        notes += [note for kind in KINDS.values() for note in kind.suggestions(target)]
    return target


@dataclass
class TargetCells:
    """The target of new data that comes in batches. It holds only the first and the latest.

    Attributes
    ----------
    found : whether the data has the columns
    """

    keys: Sequence[ColumnKey]
    found: bool = False
    _batches: list[list[Column]] = field(default_factory=list)

    def add(self, table: Table) -> None:
        columns = [Column("", [None] * len(table.frame), table.frame.index)] * len(self.keys)
        if self.keys and all(map(table.find, self.keys)):
            self.found, columns = True, [table.target_column(key) for key in self.keys]
        self._batches[1:] = [columns]

    def parse_latest(
        self, task: str, options: ReadOptions, notes: list[Note], known: Collection[str] = ()
    ) -> Target | None:
        """None if its cells are absent or blank. One label in all rows is no fault here.

        The model's `known` labels are never taken for gaps.
        """
        latest = self._batches[-1]
        if all(is_missing(cell) for column in latest for cell in column.cells):
            return None
        columns, rows = self.with_first()
        return _parse(columns, task, _Reading(options, notes, known=known)).take(rows)

    def with_first(self) -> tuple[list[Column], Array]:
        """The latest batch after the first, and its rows: a short one keeps the decimal mark."""
        columns = [
            replace(
                parts[-1],
                cells=[cell for part in parts for cell in part.cells],
                places=parts[0].places.append([part.places for part in parts[1:]]),
            )
            for parts in zip(*self._batches, strict=True)
        ]
        return columns, np.arange(len(columns[0].cells))[-len(self._batches[-1][0].cells) :]


def _parse(columns: Sequence[Column], task: str, reading: _Reading) -> Target:
    options, notes = reading.options, reading.notes
    if task != "auto" and task not in KINDS:
        option, tasks = spell("task").rstrip("="), listed(["auto", *KINDS])
        raise InputError(f"{option} must be one of {tasks}, not {shown(task)}.")
    if task in KINDS and (kind := KINDS[task]).family != task:
        scale = _named_values(columns[0], kind) | (options.scale or {})
        options = replace(options, scale=scale or None)
        read = _parse(columns, kind.family, replace(reading, options=options, asked=kind))
        return kind.from_family(read, columns[0].place)
    columns = [as_instructed(column, options, notes) for column in columns]
    if len(columns) == 1:
        return _from_column(columns[0], task, reading)
    if task not in ("auto", "multilabel"):
        asked = spell("task", reading.asked.task if task == "number" else task)
        raise InputError(f"{asked} takes one target column, not {len(columns)}.")
    name = listed((column.name for column in columns), quoted=False)
    lists = labels_of_columns(
        [reading.labels(column) for column in columns], options.label_separator
    )
    return _several_labels(name, lists, f"it has {len(columns)} columns", notes)


def _named_values(column: Column, kind: type[Target]) -> Points:
    """The scale of a column that has the kind's own names for its values, such as "Promoters"."""
    names = {name + s: value for value, name in kind.value_names.items() for s in ("", "s")}
    return {} if names.keys().isdisjoint(map(answer_key, set(column.spellings()))) else {**names}


def _from_column(column: Column, task: str, reading: _Reading) -> Target:
    options, notes = reading.options, reading.notes
    if options.scale and reading.known is None:
        _require_on_scale(column, options.scale)
    if task == "number":
        return _asked_number(column, reading)
    as_read, about_nulls = column, list[Note]()
    column = replace(reading, notes=about_nulls).labels(column)
    separator = label_separator(column, options.label_separator, asked=task == "multilabel")
    lists = split_labels(column, separator)
    several = any(labels is not None and len(labels) != 1 for labels in lists)
    if task == "auto" and not several and not holds_lists(column):
        written = [labels[0] if labels else "" for labels in lists]
        found = _by_content(as_read, written, reading)
        if isinstance(found, Target):
            return found
        notes += about_nulls
        return _classes(column, written, found, reading)
    notes += about_nulls
    if task == "multilabel":
        return _several_labels(column.name, lists, _ASKED, notes)
    if task == "auto" and holds_lists(column):
        return _several_labels(column.name, lists, "its cells hold lists of labels", notes)
    if task == "auto":
        notes.append(
            notice(
                "split_labels",
                "Split {column:shown} at {separator:shown}. {option} keeps cells whole.",
                column=column.name,
                separator=separator,
                option=spell("task", "class"),
            )
        )
        return _several_labels(column.name, lists, "some cells hold several labels", notes)
    if several:
        for row, (cell, labels) in enumerate(zip(column.cells, lists, strict=True)):
            if labels is not None and len(labels) != 1 and not isinstance(cell, str):
                raise InputError(
                    f"{spell('task', 'class')} needs one label per row, but {column.place(row)} of "
                    f"{shown(column.name)} has {len(labels)}. Give {spell('task', 'multilabel')}."
                )
        lists = [
            None if x is None else [cell_text(c)] for c, x in zip(column.cells, lists, strict=True)
        ]
    written = [labels[0] if labels else "" for labels in lists]
    return _classes(column, written, _ASKED, reading)


def _require_on_scale(column: Column, scale: Points) -> None:
    answers = [text for text in dict.fromkeys(column.spellings()) if text]
    if answers and set(map(answer_key, answers)).isdisjoint(map(answer_key, scale)):
        raise InputError(
            f"{shown(column.name)} has none of the answers in {spell('scale')}. Spell them as "
            f"it does: {listed(answers, 11)}."
        )


def _asked_number(column: Column, reading: _Reading) -> Target:
    scale = read_scale(column, reading.options, asked=True)
    numbers = parse_numbers(scale.column if scale else column, reading.options.decimal, units=True)
    if numbers.strays.total() > numbers.count:
        raise InputError(
            f"{spell('task', reading.asked.task)} needs numbers, but {shown(column.name)} mostly "
            f"holds words such as {column.cite(next(iter(numbers.strays)))}. If they are a scale, "
            f"give them in order to {spell('scale')}; if not, give {spell('task', 'class')}."
        )
    return _number(column, numbers, scale, _ASKED, reading)


def _by_content(column: Column, written: list[str], reading: _Reading) -> Target | str:
    """The target if it is a number, and otherwise why it is classes."""
    options, notes = reading.options, reading.notes
    distinct = {folded(text) for text in set(written)} - {""}
    if len(distinct - GAP_WORDS) == 2 and len(distinct) == 2 and not options.scale:
        return "it has two values"
    padded = {text for text in distinct if re.fullmatch(r"0\d+", text)}
    # One "05" among hundreds of ratings is a typo.
    typos = sum(text in padded for text in written) <= min(3, 0.02 * len(written))
    if len(padded) > 0.05 * len(distinct) and not typos:
        return "its values are codes with leading zeros"
    labelled = any(isinstance(cell, ValueLabel) for cell in column.cells)
    named_amount = labelled and Shape.of(np.empty(0), column.name).named_amount
    scale = read_scale(column, options, asked=False)
    if scale and not (scale.ordered or scale.among_numbers or named_amount):
        scale = None
    numbers = parse_numbers(scale.column if scale else column, options.decimal)
    n_values = len(np.unique(numbers.values[np.isfinite(numbers.values)]))
    if scale and scale.ordered and numbers.count > numbers.strays.total():
        return _number(column, numbers, scale, "its answers are the points of a scale", reading)
    if numbers.count and numbers.has_few_strays:
        verdict = _verdict(numbers, column.name, options)
        if verdict.doubtful and not (scale and verdict.is_amount):
            _warn_of_doubt(column.name, verdict)
        if verdict.is_amount:
            return _number(column, numbers, scale, verdict.reason, reading)
        if not numbers.strays:
            return verdict.reason
        wording = "Kept {words:%s|the words} as classes beside the numbers."
        notes.append(notice("words_among_codes", wording, words=Quote(listed(numbers.strays))))
    elif n_values > MAX_CODES and numbers.count > numbers.strays.total():
        raise InputError(
            f"{shown(column.name)} holds {numbers.count:,} numbers and {numbers.strays.total():,} "
            f"other values, such as {column.cite(next(iter(numbers.strays)))}. Give "
            f"{spell('task', 'number')} to leave those rows unlabelled, or "
            f"{spell('task', 'class')} to make every value a class."
        )
    elif labelled:
        notes.append(
            notice(
                "value_labels_as_classes",
                "Took the value labels of {column:shown} as classes. If they are points on a "
                "scale, give {option}.",
                column=column.name,
                option=spell("task", "number"),
            )
        )
    return "its values are names"


def _verdict(numbers: Numbers, name: str, options: ReadOptions) -> Verdict:
    """Codes for no answer would hide the shape of the other values."""
    shape = Shape.of(numbers.values, name)
    if len(shape.values) <= 2:
        return Verdict(False, "it has two values")
    if numbers.measured:
        return Verdict(True, "its values are amounts")
    codes, plain = suspect_codes(numbers.values, name)
    answers = shape.without(codes)
    verdict = judge(answers if plain and len(answers.values) > 2 else shape)
    if len(codes) and not verdict.is_amount and not options.missing and len(answers.values) <= 10:
        named = ",".join(map(cell_text, codes))
        warn(
            caution(
                "code_as_class",
                "In {column:shown}, {codes} counts as a class like the others. If it means no "
                "answer, give {option}.",
                column=name,
                codes=named,
                option=spell("missing", named),
            )
        )
    return verdict


def _warn_of_doubt(name: str, verdict: Verdict) -> None:
    taken, other, task = "classes", "points on a scale or counts", "number"
    if verdict.is_amount:
        taken, other, task = "a number", "codes for categories", "class"
    warn(
        caution(
            "doubtful_task",
            "Took {column:shown} as {taken}, because {reason}. If its values are {other}, the "
            "results will mislead: give {option}.",
            column=name,
            taken=taken,
            reason=verdict.reason,
            other=other,
            option=spell("task", task),
        )
    )


def _number(
    column: Column, numbers: Numbers, scale: Scale | None, reason: str, reading: _Reading
) -> Target:
    options, notes, values = reading.options, reading.notes, numbers.values
    notes += scale.notes() if scale else []
    notes += numbers.notes + numbers.stray_notes(column, "unlabelled")
    if not numbers.measured:
        sure = [*(scale.worded_points if scale else ()), *reading.asked.answers]
        values = without_codes(values, column.name, options, notes, reading.texts, sure)
    warn_of_blank_zeros(column, values)
    points: Points = {}
    seen = Shape.of(numbers.values, column.name)
    if seen.whole and len(seen.values) <= MAX_CODES:
        points = {cell_text(n): float(n) if n in values else None for n in seen.values}
    points |= (scale.points if scale else {}) | (options.scale or {})
    return targets.Numbers(column.name, reason, values, scale=points if len(points) > 1 else None)


def _classes(column: Column, written: list[str], reason: str, reading: _Reading) -> Target:
    notes, asked, for_training = reading.notes, reason == _ASKED, reading.known is None
    distinct = {text: folded(text) for text in dict.fromkeys(written) if text}
    gaps = [text for text, key in distinct.items() if key in GAP_WORDS]
    others = set(distinct.values()) - GAP_WORDS
    coded = all(re.fullmatch(r"[-+]?[\d.,]+|true|false", key) for key in others)
    keep = "none" in map(folded, reading.options.missing or ())
    if gaps and coded and len(others) > 1 and not keep:
        # Among codes "NA" is a gap, but one who asks for classes may well mean "None".
        gaps = [text for text in gaps if not asked or distinct[text] != "none"]
        written = ["" if text in gaps else text for text in written]
        if gaps:
            wording = "Took {gaps} in {column:shown} as unlabelled."
            notes.append(notice("gaps_among_codes", wording, gaps=listed(gaps), column=column.name))
    elif gaps:
        wording = "Kept {gaps} as a class. {option} can leave it out."
        notes.append(notice("gaps_as_class", wording, gaps=listed(gaps), option=spell("missing")))
    filled = [text for text in written if text]
    count = len(set(distinct.values()))
    # An id is seldom blank, whereas a few rows may be labelled with one example of each class.
    is_filled = len(filled) >= max(10, len(written) / 2)
    if for_training and is_filled and count > 0.85 * len(filled):
        raise InputError(
            f"{shown(column.name)} has {count:,} different values in {len(filled):,} rows, such as "
            f"{shown(filled[0])}, so it is probably an id or free text and not a target. Give "
            f"{spell('target')} a column of categories or numbers; an id goes to {spell('id')}."
        )
    labels = typed_labels(filled, column.name, notes)
    notes += separator_hint({tidy(text) for text in labels})
    return targets.Classes.of(object_array([labels.get(t) for t in written]), column.name, reason)


def _several_labels(name: str, lists: LabelLists, reason: str, notes: list[Note]) -> Target:
    labels = typed_labels((text for row in lists for text in row or ()), name, notes)
    rows = [None if row is None else sorted({labels[text] for text in row}) for row in lists]
    return targets.LabelSets.of(object_array(rows), name, reason)


def _is_indicator(rows: Sequence[Any]) -> bool:
    return (
        all(isinstance(row, list | tuple | np.ndarray) for row in rows)
        and len({len(row) for row in rows}) == 1
        and all(not isinstance(x, str) and cell_text(x) in _MARKS for row in rows for x in row)
    )
