"""The tree of labels, from columns that give each row's broader categories."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from supertopics.core.errors import InputError
from supertopics.core.options import ReadOptions, spell
from supertopics.core.targets import Target
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables.cells import cell_text, folded
from supertopics.tables.columns.label_sets import label_separator, split_labels, typed_labels
from supertopics.tables.table import Column


def parse_parents(
    target: Target | None, labels: Sequence[Column], levels: Sequence[Column], options: ReadOptions
) -> dict[Any, list[Any]] | None:
    """Each label's ancestors, nearest first. Rows without a label need none."""
    if not levels:
        return None
    if target is None or not len(target.classes):
        raise InputError(
            f"{spell('parent')} gives the broader category of each label, so it needs a target "
            f"of labels. If the target's numbers are codes, give {spell('task', 'class')}."
        )
    rows = list(_labels_by_row(target, labels, options))
    ancestors = [_parents_by_row(level, rows, options) for level in levels]
    tree: dict[Any, list[Any]] = {}
    # By level, since a category may share its name with a label in another family.
    seen: dict[tuple[int, Any], dict[Any, int]] = {}
    for row, own in enumerate(rows):
        for line in zip(own, *(level[row] for level in ancestors), strict=True):
            tree.setdefault(line[0], list(line[1:]))
            for depth, (child, parent) in enumerate(pairwise(line)):
                seen.setdefault((depth, child), {}).setdefault(parent, row)
    _require_one_parent(seen, levels)
    _require_no_cycle(seen, levels[0])
    return tree


def _labels_by_row(
    target: Target, columns: Sequence[Column], options: ReadOptions
) -> Iterator[list[Any]]:
    """Several labels in a cell keep their written order, which their parents follow."""
    written = split_labels(columns[0], label_separator(columns[0], options.label_separator))
    for value, texts in zip(target.values, written, strict=True):
        if isinstance(value, list):
            order = {folded(text): place for place, text in enumerate(texts or ())}
            yield sorted(value, key=lambda label: order.get(folded(cell_text(label)), len(order)))
        else:
            yield [] if value is None else [value]


def _parents_by_row(level: Column, rows: list[list[Any]], options: ReadOptions) -> list[list[Any]]:
    """A parent for each of a row's labels. One parent may serve them all."""
    cells = [[text] if text else [] for text in level.spellings()]
    if any(len(own) > 1 for own in rows):
        separator = label_separator(level, options.label_separator, asked=True)
        cells = [texts or [] for texts in split_labels(level, separator)]
    if blank := [row for row, own in enumerate(rows) if own and not cells[row]]:
        raise InputError(
            f"{shown(level.name)} is blank in {counted(len(blank), 'labelled row')}: "
            f"{listed(map(level.place, blank), quoted=False)}. Give every label its parent."
        )
    if odd := [row for row, own in enumerate(rows) if own and len(cells[row]) not in (1, len(own))]:
        raise InputError(
            f"{shown(level.name)} must hold one parent, or one for each label in their order, but "
            f"does not in {listed(map(level.place, odd), quoted=False)}."
        )
    cells = [
        texts * len(own) if len(texts) == 1 else texts[: len(own)]
        for texts, own in zip(cells, rows, strict=True)
    ]
    names = typed_labels((text for texts in cells for text in texts), level.name, [])
    return [[names[text] for text in texts] for texts in cells]


def _require_one_parent(
    seen: dict[tuple[int, Any], dict[Any, int]], levels: Sequence[Column]
) -> None:
    for (depth, child), parents in seen.items():
        if len(parents) > 1:
            level = levels[depth]
            places = (f"{shown(parent)} ({level.place(row)})" for parent, row in parents.items())
            raise InputError(
                f"{shown(child)} has {len(parents)} parents in {shown(level.name)}: "
                f"{listed(places, quoted=False)}. Give it one, or a different name under each."
            )


def _require_no_cycle(seen: dict[tuple[int, Any], dict[Any, int]], level: Column) -> None:
    above: dict[str, dict[str, str]] = {}
    for (_, child), parents in seen.items():
        for parent, row in parents.items():
            step = f"{shown(child)} is under {shown(parent)} ({level.place(row)})"
            above.setdefault(folded(cell_text(child)), {})[folded(cell_text(parent))] = step
    try:
        TopologicalSorter(above).prepare()
    except CycleError as error:
        steps = (above[child][parent] for parent, child in pairwise(error.args[1]))
        raise InputError(
            f"The parents form a cycle: {listed(steps, quoted=False)}. No label can lie under "
            "itself, so correct or rename one of them."
        ) from None
