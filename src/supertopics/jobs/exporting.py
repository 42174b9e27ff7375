"""Files for others: the user's own table with a 0/1 column per theme, and the codebook."""

import hashlib
import os
import re
import shutil
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.atomic import check_replaceable, explaining_write_errors, local_path
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, collecting_warnings, warn
from supertopics.core.notes import caution
from supertopics.core.options import ReadOptions, spell
from supertopics.core.targets import KINDS
from supertopics.core.terminal import listed, shown
from supertopics.core.themes import Group, Themes
from supertopics.evaluation.themes.crosstabs import crosstabs, indicators
from supertopics.evaluation.themes.evidence import Outcomes, ThemeData
from supertopics.evaluation.themes.questions import by_question
from supertopics.jobs import correcting, files
from supertopics.jobs.folder import open_folder, patiently
from supertopics.jobs.predict import remembered_reading
from supertopics.jobs.project import Project
from supertopics.jobs.revising import with_pending_work
from supertopics.jobs.settings import Settings
from supertopics.report.formats import shorten_apart
from supertopics.report.workbook import Delivery, write_workbook
from supertopics.tables import Table, as_pandas, read_corpus, replacing_file, write_table
from supertopics.tables.cells import cell_text, folded, is_missing, nulls_among
from supertopics.tables.columns.numbers import parse_numbers
from supertopics.tables.columns.roles import CORRECTED
from supertopics.tables.formats import statistics_files as spss
from supertopics.tables.formats.documents import names_files
from supertopics.tables.formats.qdc import qdc_bytes
from supertopics.tables.sources import read_tables
from supertopics.tables.table import Column, Request, table_of_frame
from supertopics.tables.writing import flat_cell
from supertopics.text.cleaning.personal import mask_personal

ENDINGS = (".xlsx", ".sav", ".csv", ".qdc")
_SYNTAX = ".sps"
_ANSWERED, _CHECKED = "answered", "checked"
# Of a cell: characters in a workbook, and bytes in SPSS.
_LONGEST = 32_767
_QUESTION_LENGTH = 40
_NUMBER = r"-?(0|[1-9]\d{0,14}|(0|[1-9]\d*)?%s\d+([eE][-+]\d\d)?)"
_QUESTION_CODE = re.compile(r"[^\s\d]*\d\S*")
_PERSONAL = re.compile(
    r"(?i)(\w+ )?((tele|cell|mobile )?phone|tel|mobile|fax|telefon|iban|(card|account)(?= ?n))"
    r"( ?(number|nummer|num|nr|no))?"
)
# Three words, or as much of a script without spaces.
_PROSE = re.compile(r"(?s)[^\W\d_]{2}.*? [^\W\d_]{2}.*? [^\W\d_]{2}|[\u0e00-\ud7af]{6}")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")


def export(project: Project, path: str | os.PathLike[str], data: Any = None) -> list[Path]:
    """Write the format that the ending names, and return the files: a .sav has its syntax too."""
    return _export(project, path, data, lambda project: project)


def export_folder(folder: str | os.PathLike[str], path: str, data: Any = None) -> list[Path]:
    """With the edits that the folder has yet to take in. The folder doesn't change."""
    place = Path(folder).expanduser()
    return _export(patiently(place, lambda: open_folder(place)), path, data, with_pending_work)


def _export(
    project: Project, out: str | os.PathLike[str], data: Any, settled: Callable[[Project], Project]
) -> list[Path]:
    path = local_path(out).expanduser()
    if (ending := path.suffix.lower()) not in ENDINGS:
        raise InputError(
            f"The ending of {shown(path.name)} names no export. Use .xlsx, .sav or .csv for the "
            "coded data, or .qdc for the codebook."
        )
    paths = [path, path.with_suffix(_SYNTAX)] if ending == ".sav" else [path]
    for each in paths:
        _check_nothing_is_lost(each, inputs=[data, project.source])
    if ending == ".qdc":
        project = project if data is None else _with_table(project, data)[0]
        _write_qdc(settled(project).themes, path)
        return paths
    project, table = _with_table(project, data)
    project = settled(project)
    coded = _Coded.of(project.assessed() if project.findings.drivers is None else project, table)
    with progress.task("Writing"):
        {".xlsx": _write_xlsx, ".sav": _write_sav, ".csv": _write_csv}[ending](coded, path)
    return paths


def original_table(project: Project, data: Any = None) -> pd.DataFrame:
    """The table that was fitted, unmasked, with unique names and a row per row of documents.csv."""
    table = _with_table(project, data)[1]
    return table.frame.set_axis(_apart(table.names), axis=1).reset_index(drop=True)


def _with_table(project: Project, data: Any) -> tuple[Project, Table]:
    """The project then has the texts at hand, and what a folder of format 2 lacks."""
    if project.coding is None or (model := project.model) is None:
        raise InputError(
            "This folder lacks its model.zip or its project.sqlite, or is of the first release. "
            "Run the fit again."
        )
    if not model.text_columns:
        project = correcting.with_data(project, data)
        return project, _table_of_values(project)
    name, source = shown(model.record().source), project.source
    if data is None:
        data = project.at_hand.data if source is None else source if source.exists() else None
    if data is None:
        moved = "" if source is None or source.name == "-" else f", which has left {source.parent}"
        raise InputError(
            f"This needs the table that was fitted, {name}{moved}. Give it to {spell('data')}."
        )
    # By these the fit found the sheet and the header.
    keys = [*model.text_columns, *model.record().target_columns, *filter(None, [model.id_column])]
    with progress.task("Reading"):
        (table,) = read_tables(as_pandas(data), Request(_reading(project), keys))
    if lacking := [column for column in model.text_columns if not table.find(column)]:
        raise InputError(
            f"{table.source} has no column {shown(lacking[0])}, so it is not the table that was "
            f"fitted. Give {name} to {spell('data')}."
        )
    with progress.reporting_to(None):
        project = correcting.with_data(project, table)
    if changed := _changed_columns(project, table):
        raise InputError(
            f"{listed(changed)} of {table.source} has changed since the fit, so the data would "
            f"contradict the figures. Fit again, or give the earlier file to {spell('data')}."
        )
    return project, table


def _changed_columns(project: Project, table: Table) -> list[str]:
    """The outcome's or the weight's, if the table has them and they no longer read as they did."""
    assert project.model and project.coding and project.coding.corpus
    record, rows, changed = project.model.record(), project.coding.rows, list[str]()
    places, outcomes, text = (
        project.coding.corpus.positions,
        rows.outcomes,
        project.model.text_columns,
    )

    def read(**columns: Any) -> Corpus | None:
        with suppress(InputError), collecting_warnings(silent=True), progress.reporting_to(None):
            return read_corpus(table, text=text, **columns, options=_reading(project)).take(places)
        return None

    if (names := [*record.target_columns]) and record.task and all(map(table.find, names)):
        corpus = read(target=names, task=record.task)
        now = Outcomes.of(corpus or project.coding.corpus)
        # A label that only rows without a text have was no class of the fit.
        values = pd.DataFrame(now.values, columns=now.labels).reindex(columns=outcomes.labels)
        is_same = now.labelled & (values.to_numpy() == outcomes.values).all(axis=1)
        changed += names * (not is_same[outcomes.labelled].all())
    if (name := record.weight_column) and rows.weights is not None and table.find(name):
        weights = corpus.weights if (corpus := read(weight=name)) else None
        changed += [name] * (weights is None or not np.allclose(weights, rows.weights))
    return changed


def _reading(project: Project) -> ReadOptions:
    assert project.model is not None
    return remembered_reading(project.model, replace(Settings.of(), reading=project.reading))


def _table_of_values(project: Project) -> Table:
    """Where the fit was given lists or counts and no table, what it keeps of them."""
    assert project.coding is not None
    corpus, rows = project.coding.corpus, project.coding.rows
    outcomes = rows.outcomes
    target = outcomes.values[:, 0].tolist()
    if outcomes.values.dtype == bool:
        names = np.array(outcomes.labels, dtype=object)
        target = ["|".join(map(cell_text, names[own])) for own in outcomes.values]
    columns = {
        "row": range(1, len(target) + 1),
        "id": corpus and corpus.ids,
        "text": corpus and corpus.texts,
        "target": pd.Series(target).where(outcomes.labelled) if outcomes.labelled.any() else None,
        "weight": rows.weights,
    }
    cuts = [cut for cut in rows.segmentations if cut.names]
    groups = [pd.Series(np.array([*cut.names, None])[cut.codes], name=cut.by) for cut in cuts]
    own = [pd.Series(cells, name=name) for name, cells in columns.items() if cells is not None]
    return table_of_frame(pd.concat([*own, *groups], axis=1), "the texts", "in memory")


# The columns.


@dataclass(frozen=True, eq=False)
class _Code:
    """A column that is 1 or 0, or blank outside its base. A `family` is a multiple-response set."""

    name: str
    values: pd.Series
    family: str = ""


@dataclass(frozen=True)
class _Coded:
    """
    Attributes
    ----------
    texts : the places of the `table`'s columns that hold the texts
    labels : the outcome with the user's corrections, if there are any
    questions : each one's own mentions and base, if there are several
    """

    project: Project
    table: Table
    texts: list[int]
    labels: list[pd.Series]
    codes: list[_Code]
    questions: dict[str, ThemeData]

    @classmethod
    def of(cls, project: Project, table: Table) -> "_Coded":
        assert project.model is not None
        frame = table.frame.reset_index(drop=True)
        texts = [place for name in project.model.text_columns for place in table.find(name)]
        has_text = ~frame.iloc[:, texts].map(is_missing).all(axis=1).to_numpy(bool)
        if table.format != "documents":
            columns = {place: Column.of_values(frame.iloc[:, place], "") for place in texts}
            texts = [place for place in texts if not names_files(columns[place], _reading(project))]
        coding, labels = project.standing, []
        assert coding.corpus is not None
        if checks := project.label_checks:
            fitted = zip(coding.corpus.positions.tolist(), project.written_outcomes(), strict=True)
            name = f"{project.findings.page.target} {CORRECTED}"
            labels = [pd.Series(dict(fitted) | checks, frame.index, dtype=object, name=name)]
        questions = by_question(coding.corpus, coding.passages, coding.rows, len(project.themes))
        codes = list(_codes(project, has_text, questions))
        return cls(project, replace(table, frame=frame), texts, labels, codes, questions)

    def own(self, frame: pd.DataFrame | None = None, *, typed: bool) -> dict[int, pd.Series]:
        """The user's columns by place, masked. Without quotes, the texts are left out."""
        assert self.project.model is not None
        frame, own, masked = (
            self.table.frame if frame is None else frame,
            dict[int, pd.Series](),
            [],
        )
        ids = self.table.find(self.project.model.id_column or "")
        for place, (name, cells) in enumerate(frame.items()):
            if place in self.texts:
                own |= {place: cells.map(_masked)} if self.project.findings.page.quoted else {}
                continue
            if (safe := _without_details(cells)) is not None:
                # Masked ids would all be alike, and join to nothing.
                cells = cells if place in ids else safe
                masked.append((name, place in ids))
            own[place] = _typed(cells, self.table, self.project.reading) if typed else cells
        _warn_of_details(masked)
        return own

    def frame(self, own: Iterable[pd.Series]) -> pd.DataFrame:
        columns = [*own, *self.labels, *(code.values.rename(code.name) for code in self.codes)]
        names = _apart([str(column.name) for column in columns])
        return pd.DataFrame(dict(zip(names, columns, strict=True)))


def _typed(cells: pd.Series, table: Table, options: ReadOptions) -> pd.Series:
    """Numbers and dates as such, where nothing is lost: 007, a long id and "1,2" stay text."""
    kind = pd.api.types.infer_dtype(cells)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        numbers = cells.astype(object).where(cells.notna(), np.nan).astype(float)
        is_long = (numbers.abs() >= 1e15) & np.isfinite(numbers)
        return cells.astype(object).map(cell_text) if is_long.any() else numbers
    with suppress(ValueError):
        if kind in ("date", "datetime") and not any(getattr(c, "tzinfo", None) for c in cells):
            return pd.to_datetime(cells)
        if kind != "string" or table.format != "csv":
            return cells
        spelt = set(cells.dropna().str.strip()) - {""}
        spelt, semicolons = spelt - nulls_among(spelt), table.delimiter == ";"
        number = re.compile(_NUMBER % ("[.,]" if semicolons or options.decimal == "," else r"\."))
        if spelt and all(map(number.fullmatch, spelt)):
            column = replace(Column.of_values(cells, ""), among_semicolons=semicolons)
            if not (found := parse_numbers(column, options.decimal)).strays:
                return pd.Series(found.values, name=cells.name)
        if spelt and all(map(_MOMENT.fullmatch, spelt)):
            known = cells.str.strip().where(cells.str.strip().isin(spelt))
            return pd.to_datetime(known, format="ISO8601")
    return cells


def _labels(table: Table) -> list[str]:
    """Each column's wording: its variable's label, or the caption of a code such as Q5."""
    is_labelled = table.format == "statistics"
    pairs = zip_longest(table.names, table.aliases if is_labelled else table.captions)
    return [
        own if own and (is_labelled or _QUESTION_CODE.fullmatch(name)) else name
        for name, own in pairs
    ]


def _masked(cell: Any) -> Any:
    text = cell_text(cell)
    return cell if (masked := mask_personal(text)) == text else masked


def _without_details(cells: pd.Series) -> pd.Series | None:
    """None if it has no personal details. A bare number is one only if its column says so."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", str(cells.name)).strip()
    is_named = bool(_PERSONAL.fullmatch(spaced))
    is_text = cells.dtype.kind == "O" or pd.api.types.is_string_dtype(cells)
    if not (is_text or is_named):
        return None
    values = cells.astype(object).tolist()
    texts = [cell for cell in values if isinstance(cell, str) and cell]
    is_prose = sum(bool(_PROSE.search(text[:200])) for text in texts) > len(texts) / 5
    safe = [
        _masked(cell) if is_named or (isinstance(cell, str) and (is_prose or "@" in cell)) else cell
        for cell in values
    ]
    if not any(changed := [new is not old for new, old in zip(safe, values, strict=True)]):
        return None
    return pd.Series(safe, cells.index, object, cells.name) if is_text else cells.mask(changed)


def _warn_of_details(columns: list[tuple[str, bool]]) -> None:
    """Each has its name, and whether it is the id."""
    for is_id, wording in [
        (False, "Masked the personal details in {columns}."),
        (True, "The ids in {columns} look like personal details, and are not masked."),
    ]:
        if names := [name for name, own in columns if own == is_id]:
            warn(caution("personal_ids" if is_id else "masked", wording, columns=listed(names)))


def _codes(project: Project, has_text: Array, questions: dict[str, ThemeData]) -> Iterator[_Code]:
    """Whether each row is an answer, what it mentions, and whether the user has checked that."""
    data, themes, corpus = project.theme_data(), project.themes, project.standing.corpus
    assert project.documents is not None and corpus is not None
    answered, checked = has_text.copy(), np.zeros_like(has_text)
    answered[corpus.positions] = data.rows.answered
    checked[corpus.positions[project.checked.rows]] = True
    if len(corpus) < len(has_text):  # Of a cluster's rows, only a sample has its passages kept.
        if project.origin is None:
            deque(project.documents.batches(), maxlen=0)
        mentions = project.documents.mentions.astype(np.uint8)
        mentions[corpus.positions] = data.mentions
        data, questions = replace(data, mentions=mentions, checks=None), {}
    parents = {entry.parent for entry in themes.tree()}

    def column(values: Array, base: Array) -> pd.Series:
        return pd.Series(pd.arrays.IntegerArray(values.astype(np.int8), ~base))

    def family(group: Group) -> str:
        if not group.theme:
            return ""
        return group.sentiment or group.side or ("nets" if group.theme in parents else "themes")

    yield _Code(_ANSWERED, column(answered, np.ones_like(answered)))
    groups, values = indicators(data, themes)
    for group, own in zip(groups, values.T, strict=True):
        part = group.sentiment or group.side
        name = ": ".join(filter(None, [group.theme or "Any theme", part]))
        yield _Code(name, column(own, answered), family(group))
    short = shorten_apart([" ".join(name.split()) for name in questions], _QUESTION_LENGTH)
    for question, asked in zip(short, questions.values(), strict=True):
        groups, values = indicators(asked, themes)
        for group, own in zip(groups, values.T, strict=True):
            if (kind := family(group)) in ("themes", "nets"):
                cells = column(own, asked.rows.answered)
                yield _Code(f"{group.theme} [{question}]", cells, f"{kind} [{question}]")
    yield _Code(_CHECKED, column(checked, np.ones_like(checked)))


def _apart(names: Sequence[str]) -> list[str]:
    """The second of a name is "Price (2)"."""
    taken, apart = set[str](), []
    for name in names:
        numbered = chain([name], (f"{name} ({n})" for n in count(2)))
        apart.append(next(each for each in numbered if folded(each) not in taken))
        taken.add(folded(apart[-1]))
    return apart


def _cut_short(cells: pd.Series, encoding: str, unit: int) -> pd.Series:
    """Excel counts a cell's length in UTF-16's units, and SPSS in bytes."""
    if cells.dtype.kind != "O":
        return cells
    cells = cells.astype(object).copy()
    texts = ((row, cell_text(flat_cell(cell))) for row, cell in enumerate(cells.tolist()))
    encoded = ((row, text.encode(encoding)) for row, text in texts if len(text) > _LONGEST // 4)
    if long := {row: text for row, text in encoded if len(text) > _LONGEST * unit}:
        wording = "Cut {n:counted cell} of {column:shown} to the format's limit. A .csv has none."
        warn(caution("cut", wording, column=cells.name, n=len(long)))
    for row, text in long.items():
        cells.iloc[row] = text[: _LONGEST * unit].decode(encoding, "ignore")
    return cells


# The formats.


def _write_qdc(themes: Themes, path: Path) -> None:
    with replacing_file(path) as draft:
        draft.write_bytes(qdc_bytes(themes.tree()) + f"<!-- {_BLANK} -->\n".encode())
        _seal(draft)


def _write_csv(coded: _Coded, path: Path) -> None:
    """A CSV file has no room for a seal, so one that differs may have been edited."""
    with replacing_file(path) as draft:
        # As objects, numbers keep every digit.
        own = (cells.astype(object) for cells in coded.own(typed=False).values())
        write_table(coded.frame(own), draft)
        if path.exists() and not files.is_empty(path) and path.read_bytes() != draft.read_bytes():
            numbers = chain([""], (f"-{n}" for n in count(2)))
            copies = (path.with_stem(f"{path.stem}.earlier{number}") for number in numbers)
            copy = next(copy for copy in copies if not copy.exists())
            shutil.copy(path, copy)
            wording = "The earlier {name} may hold edits of yours, so it is kept as {copy}."
            warn(caution("kept_aside", wording, name=path.name, copy=copy.name))


def _write_xlsx(coded: _Coded, path: Path) -> None:
    project, findings = coded.project, coded.project.findings
    assert project.model is not None
    task, parts = project.model.record().task, {"": project.theme_data()} | coded.questions
    values = [] if task is None else list(KINDS[task].value_names)
    delivery = Delivery(
        coded.frame(_cut_short(own, "utf-16-le", 2) for own in coded.own(typed=True).values()),
        len(coded.codes),
        findings.shares,
        findings.drivers,
        {name: crosstabs(data, project.themes, values) for name, data in parts.items()},
        dict(zip(coded.table.names, _labels(coded.table), strict=True)),
        findings.page,
        task,
    )
    with replacing_file(path) as draft:
        with draft.open("wb") as file:
            write_workbook(delivery, file)
        with zipfile.ZipFile(draft, "a") as archive:
            archive.comment = _BLANK.encode()
        _seal(draft)


def _own_dataset(coded: _Coded, taken: set[str]) -> tuple[spss.Dataset, dict[int, spss.Variable]]:
    """The variables are by their places. Those of an SPSS file are kept as they are stored."""
    if isinstance(table := coded.table, spss.SpssTable):
        dataset = table.dataset()
        stored = pd.DataFrame({variable.name: variable.values for variable in dataset.variables})
        own = coded.own(stored, typed=False)
        taken |= {table.names[place].casefold() for place in own}
        return dataset, {n: replace(dataset.variables[n], values=own[n]) for n in own}
    variables, labels = {}, _labels(table)
    for place, cells in coded.own(typed=True).items():
        name = spss.variable_name(table.names[place], taken)
        variables[place] = spss.Variable.of(name, cells, labels[place])
    return spss.Dataset([]), variables


def _write_sav(coded: _Coded, path: Path) -> None:
    dataset, own = _own_dataset(coded, taken := set[str]())
    sets = [each for each in dataset.sets if {name.casefold() for name in each.variables} <= taken]
    weight = coded.project.findings.page.findings.weight
    weights = [own[place] for place in coded.table.find(weight or "") if place in own]
    variables = [
        replace(variable, values=_cut_short(variable.values.rename(variable.name), "utf-8", 1))
        for variable in own.values()
    ]
    for cells in coded.labels:
        variables.append(spss.Variable.of(spss.variable_name(cells.name, taken), cells, cells.name))
    families: dict[str, list[str]] = {}
    for code in coded.codes:
        name, values = spss.variable_name(code.name, taken), code.values.astype(float)
        is_flag = code in (coded.codes[0], coded.codes[-1])
        captions = {0: "No", 1: "Yes"} if is_flag else {0: "Not mentioned", 1: "Mentioned"}
        variables.append(spss.Variable(name, values, code.name, captions, "F1.0", "nominal"))
        families.setdefault(code.family, []).append(name)
    sets += [spss.ResponseSet(n, n[0].upper() + n[1:], names) for n, names in families.items() if n]
    lines = [
        "* Encoding: UTF-8.",
        "* Open the .sav file of this name, and run all of this.",
        *spss.set_syntax(sets),
        *(f"WEIGHT BY {each.name}." for each in weights if each.values.dtype.kind == "f"),
        f"* {_BLANK}.\n",
    ]
    notes = [*(note for note in dataset.notes if not _SEAL.match(note.encode())), _BLANK]
    with replacing_file(path) as draft, replacing_file(path.with_suffix(_SYNTAX)) as syntax:
        spss.write_sav(replace(dataset, variables=variables, notes=notes), draft)
        files.write_text(syntax, "\n".join(lines))
        _seal(draft)
        _seal(syntax)


# An export holds a digest of itself, which tells whether replacing it would lose anyone's work.

_SEAL = re.compile(rb"supertopics export [0-9a-f]{32}")
_BLANK = f"supertopics export {'0' * 32}"


def _sealed(content: bytes) -> bytes:
    blank = _SEAL.sub(_BLANK.encode(), content, count=1)
    seal = _BLANK.replace("0" * 32, hashlib.sha256(blank).hexdigest()[:32])
    return blank.replace(_BLANK.encode(), seal.encode(), 1)


def _seal(draft: Path) -> None:
    draft.write_bytes(_sealed(draft.read_bytes()))


def _check_nothing_is_lost(path: Path, inputs: Sequence[Any]) -> None:
    with explaining_write_errors(path):
        check_replaceable(path)
        if not path.exists():
            return
        for given in (Path(n).expanduser() for n in inputs if isinstance(n, str | os.PathLike)):
            if given.exists() and path.samefile(given):
                raise InputError(f"{path} is the input, which would be lost. Choose another file.")
        if not (content := path.read_bytes()):
            return
    if path.suffix.lower() == ".csv":
        number = r"( \(\d+\))?"
        is_ours = files.has_header(path, rf"(?s).*{_ANSWERED}{number}\|.+\|{_CHECKED}{number}\|")
    else:
        is_ours = bool(_SEAL.search(content)) and _sealed(content) == content
    if not is_ours:
        raise InputError(
            f"{path} is no earlier export, or has been changed since, and would be lost. Choose "
            "another file, or delete that one."
        )
