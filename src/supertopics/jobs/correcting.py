"""Texts out to be checked, the sheet back in, and the undoing of any step."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import caution
from supertopics.core.options import DETECT, ReadOptions, spell
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.terminal import counted, shown
from supertopics.evaluation.themes.drivers import merge_topics
from supertopics.jobs.coding import Coding, digests_of
from supertopics.jobs.editing import own_cells, own_columns, spelt_as, unknown
from supertopics.jobs.log import Check, Checks, digest, last_undoable, undoing, undone
from supertopics.jobs.predict import remembered_reading
from supertopics.jobs.project import AtHand, Project
from supertopics.jobs.reading import end_quoted_mail
from supertopics.jobs.settings import Settings
from supertopics.legacy.folders import with_passages
from supertopics.models.checks import check_whole_number
from supertopics.tables import Table, as_pandas, read_corpus
from supertopics.tables.cells import folded
from supertopics.tables.columns.scales import answer_key
from supertopics.tables.sources import read_tables
from supertopics.tables.table import Request
from supertopics.text.cleaning.personal import mask_personal

SHEET = ["row", "id", "text", "themes"]
Marks = list[tuple[int, str]]
# A text that a spreadsheet or a reader has touched is still this like its own.
_ALIKE = 0.8


def with_data(project: Project, data: Any) -> Project:
    """With the texts of the table that was fitted at hand, if it is given."""
    if (coding := project.coding) is None or (model := project.model) is None:
        raise InputError(
            "This folder lacks its model.zip or its project.sqlite, or is of the first release. "
            "Run the fit again."
        )
    if data is None:
        if coding.corpus is None:
            project.texts()
        return project
    reading = remembered_reading(model, replace(Settings.of(), reading=project.reading))
    columns: dict[str, Any] = {"text": model.text_columns, "id": model.id_column}
    corpus = read_corpus(data, **columns, id_optional=True, options=reading)
    if model.vectorizer.rules().boilerplate is not None:
        corpus = end_quoted_mail(corpus)
    corpus = replace(corpus, texts=[mask_personal(text) for text in corpus.given_texts])
    rows = np.arange(len(coding.mentions)) if coding.corpus is None else coding.corpus.positions
    assert project.documents is not None
    if len(corpus) == len(project.documents.mentions):
        corpus = corpus.take(rows)
        project = replace(project, at_hand=AtHand(corpus))
        if coding.digests is None and (found := with_passages(model, coding, corpus)):
            # That key is how a later fit knows the folder's themes.csv for its own.
            metrics = project.findings.metrics and {"uncoded": None} | project.findings.metrics
            return replace(
                project, coding=found, findings=replace(project.findings, metrics=metrics)
            )
        if coding.digests is not None and np.array_equal(coding.digests, digests_of(corpus)):
            return project
    raise InputError(
        f"{corpus.source} doesn't have the rows that were fitted, in their order. Give "
        f"{spell('data')} that very file, {shown(model.record().source)}, or fit this one."
    )


def sample(project: Project, n_rows: int, *, doubtful: bool = False) -> pd.DataFrame:
    """The next unchecked answers, with the themes that they have now."""
    check_whole_number("rows", n_rows)
    corpus, coding = project.texts(), project.coding
    assert coding is not None
    rows = coding.order[~np.isin(coding.order, project.checked.rows)]
    rows = most_doubtful(coding, rows) if doubtful else rows
    rows, names = rows[:n_rows], _theme_names(project)
    cells = [
        (
            corpus.positions[row] + 1,
            coding.keys[row].id,
            corpus.given_texts[row],
            "|".join(names[place] for place in own),
        )
        for row, own in zip(rows.tolist(), _coded(project, rows), strict=True)
    ]
    return pd.DataFrame(cells, columns=SHEET)


def most_doubtful(coding: Coding, rows: Array) -> Array:
    """By the least sure decision on any passage. A copy teaches nothing more, and is left out."""
    assert coding.digests is not None
    doubt = np.zeros(len(coding.mentions))
    if (passages := coding.passages) is not None:
        places, _, confidences = passages.entries()
        np.maximum.at(doubt, passages.row, 1 - passages.probability)
        np.maximum.at(doubt, passages.row[places], 1 - confidences)
    rows = rows[np.argsort(-doubt[rows], kind="stable")]
    return np.asarray(rows[np.sort(np.unique(coding.digests[rows], return_index=True)[1])])


def _theme_names(project: Project) -> list[str]:
    return [group.theme for group in project.themes.groups(by_side=False)]


def _coded(project: Project, rows: Array) -> list[list[int]]:
    """Each row's themes, as places in `_theme_names`."""
    found = merge_topics(project.themes.groups(by_side=False), project.standing.mentions[rows])
    return [np.flatnonzero(own).tolist() for own in found]


def with_corrections(project: Project, sheet: Table) -> Project:
    """Each row of the sheet is checked. One that already is, just so, is passed over."""
    news = _news(project, _read_sheet(with_data(project, None), sheet))
    return project.edited(_as_edits(project, news), f"Checked {counted(len(news), 'text')}")


def holds_no_work(project: Project, sheet: Table) -> bool:
    """Whether it says nothing that the project doesn't: it is untouched, or has been taken in."""
    news = _news(project, _read_sheet(project, sheet))
    coded = _coded(project, np.array(list(news), dtype=int))
    return all(
        marks == [(n, "") for n in own] for marks, own in zip(news.values(), coded, strict=True)
    )


def _news(project: Project, checks: dict[int, Marks]) -> dict[int, Marks]:
    themes = tuple(frozenset(group.topics) for group in project.themes.groups(by_side=False))
    earlier = dict(zip(project.checked.rows.tolist(), project.checked.checks, strict=True))
    # A sheet that names no theme added since is an old one, and has not judged that theme.
    named = {themes[n] for marks in checks.values() for n, _ in marks}
    return {
        row: marks
        for row, marks in checks.items()
        if row not in earlier
        or earlier[row].marks != tuple((themes[n], tone) for n, tone in marks)
        or not named.issubset(earlier[row].themes)
    }


def _as_edits(project: Project, checks: dict[int, Any]) -> list[Checks]:
    assert project.coding is not None
    themes = [list(group.topics) for group in project.themes.groups(by_side=False)]
    texts = [Check(project.coding.keys[row], marks) for row, marks in sorted(checks.items())]
    return [Checks(themes, texts)] * bool(texts)


def _read_sheet(project: Project, table: Table) -> dict[int, Marks]:
    """By row, the places of its themes, and their sentiments."""
    cells = {
        name: own_cells(table, name) if own_columns(table, name) else [""] * len(table.frame)
        for name in SHEET
    }
    if not own_columns(table, "themes") or not any(own_columns(table, n) for n in ("id", "row")):
        raise InputError(
            f"{table.source} needs the column 'themes', and 'id' or 'row'. {table.overview()}"
        )
    finder, column, names = _Finder(project), table.column("themes"), _theme_names(project)
    checks: dict[int, Marks] = {}
    for line, (number, id, text, themes) in enumerate(zip(*cells.values(), strict=True)):
        if number or id or text or themes:
            try:
                row, marks = finder.find(number, id, text), _marks(themes, names, project)
                if checks.setdefault(row, marks) != marks:
                    raise InputError("An earlier line gives that text other themes. Delete one.")
            except InputError as error:
                raise InputError(f"{table.source}, {column.place(line)}: {error}") from None
    if not checks:
        raise InputError(f"{table.source} has no rows to take as checked.")
    if finder.n_strangers > max(len(checks) / 2, 1):
        raise InputError(
            f"In {table.source}, {finder.n_strangers} of the texts are not those of their ids. Is "
            "it from other data? If you changed the texts, delete that column."
        )
    return checks


def as_table(sheet: Any, options: ReadOptions = DETECT) -> Table:

    (table,) = read_tables(as_pandas(sheet), Request(options, ["themes"]))
    return table


def _marks(cell: str, names: list[str], project: Project) -> Marks:
    marks = set()
    for part in filter(None, map(str.strip, re.split(r"[|\n]", cell))):
        name, (before, colon, after) = spelt_as(part, names), part.rpartition(":")
        tone = ""
        if name is None and colon and (name := spelt_as(before, names)):
            tone = folded(after)
        if tone not in SENTIMENTS:
            raise unknown("sentiment", after.strip(), SENTIMENTS[1:])
        if name is None:
            part = before if colon and folded(after) in SENTIMENTS else part
            tree = project.themes.tree()
            parent = spelt_as(part, [entry.parent for entry in tree if entry.parent])
            if own := [entry.name for entry in tree if entry.parent == parent]:
                raise InputError(f"{parent!r} is a parent. Name a theme under it, as {own[0]!r}.")
            raise unknown("theme", part, names)
        marks.add((names.index(name), tone))
    return sorted(marks)


class _Finder:
    """The row that a line means: by its id, or else its number, unless its text differs."""

    def __init__(self, project: Project) -> None:
        assert project.coding is not None and project.coding.corpus is not None
        corpus, self._keys = project.coding.corpus, project.coding.keys
        self._texts = corpus.texts or (project.at_hand.texts and project.at_hand.texts.texts)
        self._numbers = {str(place + 1): row for row, place in enumerate(corpus.positions.tolist())}
        self._ids, self._digests = (
            defaultdict[str, list[int]](list),
            defaultdict[int, list[int]](list),
        )
        self._has_ids, self._found, self.n_strangers = corpus.ids is not None, set[int](), 0
        for row, key in enumerate(self._keys):
            self._ids[_loosely(key.id)].append(row)
            self._digests[key.digest].append(row)

    def find(self, number: str, id: str, text: str) -> int:
        row = self._numbers.get(answer_key(re.sub(r"[.,'’\s](?=\d{3}\b)", "", number)))
        row = self._by_id(id, row) if id and self._has_ids else self._by_number(number, row, text)
        self._found.add(row)
        self.n_strangers += not self._could_be(mask_personal(text), row)
        return row

    def _could_be(self, text: str, row: int) -> bool:
        if not text or digest(text) == self._keys[row].digest:
            return True
        return bool(self._texts and _is_alike(text, self._texts[row]))

    def _by_id(self, id: str, numbered: int | None) -> int:
        rows = self._ids.get(_loosely(id), [])
        rows = [row for row in rows if self._keys[row].id == id] or rows
        if numbered is not None and (
            numbered in rows or (not rows and _is_rounded(id, self._keys[numbered].id))
        ):
            return numbered
        if len(rows) > 1:
            raise InputError(f"{len(rows)} rows have the id {shown(id)}. Give its 'row' too.")
        if not rows:
            raise unknown("row with the id", id, [key.id for key in self._keys])
        return rows[0]

    def _by_number(self, number: str, row: int | None, text: str) -> int:
        text = mask_personal(text)
        same = self._digests.get(digest(text), []) if text else []
        if same:  # The sheet may be from before a refit, in which the rows moved.
            free = [other for other in same if other not in self._found] or same
            return row if row is not None and row in free else free[0]
        if row is None:
            if not number:
                raise InputError("It has no 'row', and no 'id' of the fit's. Put one back.")
            if not number.isdecimal():
                raise InputError(f"{shown(number)} is not the number of a row.")
            nearest = min(self._numbers, key=lambda other: abs(int(other) - int(number)))
            raise InputError(f"There is no row {number}. The nearest is {nearest}.")
        if not self._could_be(text, row):
            raise InputError(
                f"Its text is not that of row {number}, nor of any other. If it is no longer in "
                "the data, delete the line. If you changed the text, blank it."
            )
        return row


def _loosely(id: str) -> str:
    """A spreadsheet takes 007 for 7."""
    return re.sub(r"^0+(?=\d+$)", "", folded(id))


def _is_rounded(cell: str, id: str) -> bool:
    """As a spreadsheet shows a long number, such as 1.23457E+15."""
    try:
        is_long = len(id) > 11 and (not cell.isdecimal() or len(id) > 15)
        return is_long and abs(float(cell.replace(",", ".")) / float(id) - 1) < 0.01
    except (ValueError, ZeroDivisionError):
        return False


def _is_alike(cell: str, text: str) -> bool:
    """By the start, and by the letters that every encoding keeps."""
    own, other = [re.sub(r"[^a-z0-9]", "", each[:2000].lower())[:200] for each in (cell, text)]
    return difflib.SequenceMatcher(None, own, other, autojunk=False).ratio() >= _ALIKE


def history(project: Project) -> pd.DataFrame:
    """A row for each step of the log."""
    gone = undone(project.log)
    steps = [(place + 1, step.summary, place in gone) for place, step in enumerate(project.log)]
    return pd.DataFrame(steps, columns=["step", "what", "undone"])


def undo(project: Project, step: int | None = None, rows: Iterable[int] = ()) -> Project:
    """The checks of those `rows`, or that step of the `history`, or else the last that stands."""
    log, gone = project.log, undone(project.log)
    if rows := list(rows):
        if step is not None:
            raise InputError("Give a step or rows to undo, and not both.")
        return _unchecked(project, rows)
    if step is None:
        if (last := last_undoable(log)) is None:
            raise InputError("There is no edit or check to undo.")
        step = last + 1
    if not isinstance(step, Integral) or not 1 <= step <= len(log):
        raise InputError(f"There is no step {step}: the history has {counted(len(log), 'step')}.")
    if step - 1 in gone:
        raise InputError(f"Step {step} is undone already. To redo it, undo the step that undid it.")
    return project.with_log((*log, undoing(log, int(step) - 1)))


def _unchecked(project: Project, numbers: Sequence[int]) -> Project:
    rows, corpus = project.checked.rows, None if project.coding is None else project.coding.corpus
    places = (
        {} if corpus is None else dict(zip(corpus.positions[rows] + 1, rows.tolist(), strict=True))
    )
    if wrong := [number for number in numbers if number not in places]:
        raise InputError(f"Row {wrong[0]} isn't checked, so there is nothing to undo.")
    checks = dict.fromkeys(places[number] for number in numbers)
    assert project.coding is not None and corpus is not None
    drawn = project.coding.random_among(rows)
    if (gone := np.isin(drawn, list(checks))).any() and (n := int((~gone[gone.argmax() :]).sum())):
        wording = "Until row {row} is checked again, {n} of the later checks measure nothing."
        row = int(corpus.positions[drawn[gone.argmax()]]) + 1
        warn(caution("broken_sample", wording, row=row, n=n))
    return project.edited(_as_edits(project, checks), f"Unchecked {counted(len(checks), 'text')}")
