"""Texts kept one to a file: in a subfolder per label, or named by a table's column."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pandas as pd

from supertopics.core.errors import InputError, MissingExtraError
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables.formats.byte_streams import Stream
from supertopics.tables.formats.documents import DOCUMENT_ENDINGS, DocumentReader
from supertopics.tables.table import Column, Request, Table, row_numbers

FOLDER_COLUMNS = ("text", "label", "file")
_ABOUT = re.compile(r"(?i)read[ _-]?me([\W_].*)?|(licen[cs]e|copying|citation)(\.\w+)?|_success")
_SPLITS = frozenset({"train", "training", "test", "testing", "dev", "val", "valid", "validation"})


def is_about_the_data(name: str) -> bool:
    """A README, a licence or the like."""
    return _ABOUT.fullmatch(PurePosixPath(name).name) is not None


def is_document(stream: Stream) -> bool:
    """Mail and news archives name their messages with a number, or with no ending at all."""
    return stream.ending in DOCUMENT_ENDINGS or not re.fullmatch(r"\.[a-z]\w{0,7}", stream.ending)


def read_document_folder(
    members: Mapping[str, Stream], source: str, request: Request
) -> Iterator[Table]:
    """A row for each document, labelled by its subfolder."""
    documents = [n for n, s in members.items() if is_document(s) and not is_about_the_data(n)]
    documents = documents or list(members)  # One that was given by itself, under any name.
    depth = _shared_depth(documents)
    paths = [unicodedata.normalize("NFC", name).split("/")[depth:] for name in documents]
    notes = []
    if aside := sorted(members.keys() - set(documents)):
        names = listed(PurePosixPath(name).name for name in aside)
        notes.append(f"Set aside {counted(len(aside), 'file')} other than documents: {names}.")
    labels = _labels(paths, notes)
    plain = all(members[name].ending not in (".pdf", ".docx") for name in documents)
    description = counted(len(documents), "text file" if plain else "document")
    reader, failures = DocumentReader(request.options.encoding), dict[str, Exception]()
    for batch in request.batches(range(len(documents))):
        rows = []
        for i in batch:
            text = _text_or_blank(reader, members[documents[i]], "/".join(paths[i]), failures)
            rows.append([text, labels[i], "/".join(paths[i])])
        frame = pd.DataFrame(rows, row_numbers(len(batch), batch[0] + 1), FOLDER_COLUMNS, object)
        later = reader.notes() + _failure_notes(failures, len(documents))
        yield Table(frame, source, "documents", description, notes + later)


def _text_or_blank(
    reader: DocumentReader, stream: Stream, name: str, failures: dict[str, Exception]
) -> str:
    try:
        return reader.text(replace(stream, name=name))
    except (InputError, MissingExtraError) as error:
        failures[name] = error
        return ""


def _failure_notes(failures: dict[str, Exception], n_files: int) -> list[str]:
    """Some files may be unreadable. It is an error if all are, or if most need an extra."""
    errors = list(failures.values())
    unequipped = [error for error in errors if isinstance(error, MissingExtraError)]
    if errors and (len(errors) == n_files or 2 * len(unequipped) > n_files):
        raise (unequipped or errors)[0]
    count = f"Could not read {counted(len(errors), 'file')}, left without text: {listed(failures)}."
    return [f"{count} {errors[0]}"] if errors else []


def _shared_depth(names: list[str]) -> int:
    """How many folders wrap all the files, as when a folder is zipped whole."""
    parents = [name.split("/")[:-1] for name in names]
    shared = [len(set(level)) == 1 for level in zip(*parents, strict=False)]
    return [*shared, False].index(False)


def _labels(paths: list[list[str]], notes: list[str]) -> list[str | None]:
    tops = {path[0].lower() for path in paths if len(path) > 1}
    level = int(tops <= _SPLITS and any(len(path) > 2 for path in paths))
    if level:
        notes.append(f"Read {listed(sorted(tops))} together; the folders inside give the labels.")
    labels = [path[level] if len(path) > level + 1 else None for path in paths]
    loose = ["/".join(path) for path, label in zip(paths, labels, strict=True) if label is None]
    if 0 < len(loose) < len(paths):
        notes.append(f"Files outside the class folders are unlabelled: {listed(loose)}.")
    return labels


def finder_in_folder(folder: Path, options: ReadOptions) -> Callable[[str], Stream | None]:
    """A table from someone else reaches beyond its own folder only under --text-files."""

    def find(name: str) -> Stream | None:
        for base in (folder, Path.cwd()) if options.text_files else (folder,):
            path = base / name.replace("\\", "/")
            try:
                if not path.is_file():
                    continue
            except OSError:
                continue
            if not options.text_files and not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"The table names the file {shown(name)}, outside its own folder. Give "
                    f"{spell('text_files', True)} to read such files."
                )
            return Stream.of_file(path)
        return None

    return find


def names_files(column: Column, options: ReadOptions) -> bool:
    """Whether the column holds the names of files rather than texts."""
    if options.text_files is not None:
        return options.text_files
    cells = [cell.strip() for cell in column.cells[:1000] if isinstance(cell, str) and cell.strip()]
    named = sum(
        len(cell) < 300 and cell.lower().endswith(DOCUMENT_ENDINGS) and "://" not in cell
        for cell in cells
    )
    return named > 0.8 * len(cells)


def read_named_files(
    column: Column, table: Table, options: ReadOptions, notes: list[str]
) -> list[str]:
    """The text of the file that each cell names."""
    names = column.spellings()
    streams = {}
    for name in filter(None, dict.fromkeys(names)):
        stream = table.find_file(name) if table.find_file else None
        if stream is None:
            raise InputError(
                f"The column {shown(column.name)} names files, but {column.cite(name)} is not "
                f"there. Paths start from the folder of {table.source}. If the column holds the "
                f"texts themselves, give {spell('text_files', False)}."
            )
        streams[name] = stream
    reader, failures = DocumentReader(options.encoding), dict[str, Exception]()
    texts = {name: _text_or_blank(reader, s, name, failures) for name, s in streams.items()}
    notes += reader.notes() + _failure_notes(failures, len(streams))
    notes.append(f"Read the texts from the files that the column {shown(column.name)} names.")
    return [texts.get(name, "") for name in names]
