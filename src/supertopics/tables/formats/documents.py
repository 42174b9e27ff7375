"""Texts kept one to a file, in a subfolder per label or named by a table's column: plain text,
e-mail, PDF and Word.
"""

import email.policy
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from supertopics.core.errors import InputError, MissingExtraError, import_extra
from supertopics.core.notes import Note, detail, notice
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import counted, listed, shown
from supertopics.tables import limits
from supertopics.tables.formats.streams import (
    Stream,
    TextFile,
    check_unpacked_size,
    decompressed,
    guess_note,
)
from supertopics.tables.table import Column, Request, Table, row_numbers

DOCUMENT_ENDINGS = (".txt", ".text", ".md", ".rst", ".html", ".htm", ".eml", ".pdf", ".docx")
# Paragraphs wherever they stand, as in tables. A text box is stored twice, once as a fallback.
_WORD_PARTS = (
    "(.//w:p | .//w:r/w:t | .//w:r/w:tab | .//w:r/w:br | .//w:r/w:noBreakHyphen)"
    "[not(ancestor::*[local-name() = 'Fallback' or local-name() = 'moveFrom'])]"
)
_WORD_MARKS = {"p": "\n", "br": "\n", "tab": "\t", "noBreakHyphen": "-"}
# Mail programs store messages without an ending too.
_MIME_HEADERS = re.compile(rb"(?i)(?:(?:[\w-]+:|[ \t]|From ).*\n)*?MIME-Version:")
_UNSEEN_TAGS = frozenset({"script", "style", "title"})
_BLOCK_TAGS = re.compile(r"p|br|div|li|t[rdh]|h[1-6r]|pre|blockquote")
FOLDER_COLUMNS = ("text", "label", "file")
_ABOUT = re.compile(r"(?i)read[ _-]?me([\W_].*)?|(licen[cs]e|copying|citation)(\.\w+)?|_success")
_SPLITS = frozenset({"train", "training", "test", "testing", "dev", "val", "valid", "validation"})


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
        wording = "Set aside {n:counted file} other than documents: {files}."
        notes.append(notice("other_files", wording, n=len(aside), files=names))
    labels = _labels(paths, notes)
    plain = all(members[name].ending not in (".pdf", ".docx", ".eml") for name in documents)
    description = counted(len(documents), "text file" if plain else "document")
    reader, failures = _DocumentReader(request.options.encoding), dict[str, Exception]()
    for batch in request.batches(range(len(documents))):
        rows = []
        for i in batch:
            text = _text_or_blank(reader, members[documents[i]], "/".join(paths[i]), failures)
            rows.append([text, labels[i], "/".join(paths[i])])
        frame = pd.DataFrame(rows, row_numbers(len(batch), batch[0] + 1), FOLDER_COLUMNS, object)
        later = reader.notes() + _failure_notes(failures, len(documents))
        yield Table(frame, source, "documents", description, notes + later)


def is_document(stream: Stream) -> bool:
    """Mail and news archives name their messages with a number, or with no ending at all."""
    return stream.ending in DOCUMENT_ENDINGS or not re.fullmatch(r"\.[a-z]\w{0,7}", stream.ending)


def is_about_the_data(name: str) -> bool:
    """A README, a licence or the like."""
    return _ABOUT.fullmatch(PurePosixPath(name).name) is not None


def mailbox_members(stream: Stream) -> dict[str, Stream]:
    """The messages of an mbox file, as if it were a folder. `mailbox` opens only paths."""
    limits.check_file_size(stream.name, stream.size)
    _, *messages = re.split(rb"(?m)^From \S+ .*\d:\d\d.*\n", stream.read())
    if not messages:
        raise InputError(f"{stream.name} holds no messages. Export the mailbox again.")
    unescaped = (re.sub(rb"(?m)^>(?=>*From )", b"", message) for message in messages)
    return {f"{n}.eml": Stream.of_bytes(f"{n}.eml", m) for n, m in enumerate(unescaped, 1)}


def _shared_depth(names: list[str]) -> int:
    """How many folders wrap all the files, as when a folder is zipped whole."""
    parents = [name.split("/")[:-1] for name in names]
    shared = [len(set(level)) == 1 for level in zip(*parents, strict=False)]
    return [*shared, False].index(False)


def _labels(paths: list[list[str]], notes: list[Note]) -> list[str | None]:
    tops = {path[0].lower() for path in paths if len(path) > 1}
    level = int(tops <= _SPLITS and any(len(path) > 2 for path in paths))
    if level:
        wording = "Read {folders} together; the folders inside give the labels."
        notes.append(notice("split_folders", wording, folders=listed(sorted(tops))))
    labels = [path[level] if len(path) > level + 1 else None for path in paths]
    loose = ["/".join(path) for path, label in zip(paths, labels, strict=True) if label is None]
    if 0 < len(loose) < len(paths):
        wording = "Files outside the class folders are unlabelled: {files}."
        notes.append(notice("unlabelled_files", wording, files=listed(loose)))
    return labels


@dataclass
class _DocumentReader:
    """Reads documents one by one, and keeps what has to be said about them together."""

    encoding: str | None
    guesses: dict[str, list[str]] = field(default_factory=dict)
    scans: list[str] = field(default_factory=list)

    def text(self, packed: Stream) -> str:
        """The document's text. Its first bytes tell its format, or else its ending."""
        stream = decompressed(_in_memory(packed))
        _check_size(stream, limits.MAX_DOCUMENT_BYTES)
        start = stream.read(5)
        if start == b"%PDF-" or stream.ending == ".pdf":
            text = _pdf_text(stream)
            self.scans += [] if text else [stream.name]
            return text
        if start.startswith(b"PK\x03\x04") or stream.ending == ".docx":
            return _word_text(stream)
        unnamed = stream.ending not in DOCUMENT_ENDINGS
        if stream.ending == ".eml" or (unnamed and _MIME_HEADERS.match(stream.read(2**16))):
            return self._mail_text(stream)
        return self._plain_text(stream)

    def _mail_text(self, stream: Stream) -> str:
        """The subject and the body, without the other headers or the attachments."""
        data = stream.read().removeprefix(b"\xef\xbb\xbf").lstrip()
        try:
            message = email.message_from_bytes(data, policy=email.policy.default)
            subject = str(message["subject"] or "")
            bodies = [message.get_body((kind,)) for kind in ("plain", "html")]
        except MemoryError:
            raise
        except Exception as error:  # The parser lets all sorts out on broken headers.
            raise InputError(f"{stream.name} is a damaged e-mail. Save it again.") from error
        # Some senders leave the plain version empty.
        texts = (self._body_text(body, stream.name) for body in bodies if body is not None)
        return "\n\n".join(filter(None, [subject.strip(), next(filter(None, texts), "")]))

    def _body_text(self, part: Any, name: str) -> str:
        data, text = part.get_payload(decode=True), None
        with suppress(LookupError, ValueError):  # The declared charset may be unknown or wrong.
            text = data.decode(part.get_content_charset("ascii"))
        if text is None:
            text = self._plain_text(Stream.of_bytes(name, data))
        return (_HtmlText.of(text) if part.get_content_subtype() == "html" else text).strip()

    def _plain_text(self, stream: Stream) -> str:
        _check_size(stream, limits.MAX_CELL_CHARACTERS)
        file = TextFile.of(stream, self.encoding)
        if file.guessed:
            self.guesses.setdefault(file.encoding, []).append(stream.name)
        return "".join(file.lines())

    def notes(self) -> list[Note]:
        """The encodings that were guessed, and the scans."""
        notes = [
            guess_note(f"{counted(len(names), 'file')}, such as {names[0]},", encoding)
            for encoding, names in self.guesses.items()
        ]
        if self.scans:
            wording = (
                "Found no text in {n:counted PDF}: {files}. A scan needs text recognition (OCR) "
                "first."
            )
            notes.append(
                notice("scanned_pdfs", wording, n=len(self.scans), files=listed(self.scans))
            )
        return notes


def _text_or_blank(
    reader: _DocumentReader, stream: Stream, name: str, failures: dict[str, Exception]
) -> str:
    try:
        return reader.text(replace(stream, name=name))
    except (InputError, MissingExtraError) as error:
        failures[name] = error
        return ""


def _in_memory(stream: Stream) -> Stream:
    _check_size(stream, limits.MAX_DOCUMENT_BYTES)
    return Stream.of_bytes(stream.name, stream.read())


def _check_size(stream: Stream, limit: int) -> None:
    if stream.size > limit:
        raise InputError(
            f"{stream.name} is larger than the limit of {limit // 10**6:,} MB for one document. "
            "Split it, or leave it out."
        )


def _pdf_text(stream: Stream) -> str:
    pdfium = import_extra("pypdfium2", extra="formats", needed_for=f"Reading {stream.name}")
    pages = []
    try:
        with closing(pdfium.PdfDocument(stream.read())) as pdf:
            if len(pdf) > limits.MAX_PDF_PAGES:
                raise InputError(
                    f"{stream.name} has more than the limit of {limits.MAX_PDF_PAGES:,} pages. "
                    "Split it, or leave it out."
                )
            for page in pdf:
                with closing(page):
                    pages.append(page.get_textpage().get_text_range())
    except pdfium.PdfiumError as error:
        fault = "has a password" if "password" in str(error).lower() else "is empty or damaged"
        raise InputError(f"{stream.name} is a PDF that {fault}. Save it again.") from error
    # PDFium marks a hyphen that splits a word. Inside a sentence, a line's end is only layout.
    text = re.sub("[\x02\ufffe]|\r", "", "\n".join(pages))
    return re.sub(r"(?<![.!?:。！？\s]) *\n", " ", text).strip()


def _word_text(stream: Stream) -> str:
    docx = import_extra("docx", extra="formats", needed_for=f"Reading {stream.name}")
    try:
        with zipfile.ZipFile(io.BytesIO(stream.read())) as archive:
            check_unpacked_size(stream, sum(entry.file_size for entry in archive.infolist()))
        parts = docx.Document(io.BytesIO(stream.read())).element.body.xpath(_WORD_PARTS)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Its zip and XML libraries each raise errors of their own.
        raise InputError(
            f"{stream.name} is a Word file that is empty or damaged, or has a password. Save it "
            "again as .docx, without one."
        ) from error
    return "".join(_WORD_MARKS.get(p.tag.rpartition("}")[2]) or p.text or "" for p in parts).strip()


class _HtmlText(HTMLParser):
    """What a reader sees of a message in HTML. Quoted lines start with ">", as in plain mail."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[int, list[str]]] = [(0, [])]
        self.unseen = False

    @classmethod
    def of(cls, html: str) -> str:
        parser = cls()
        parser.feed(re.sub(r"<!\[[^>]*>", "", html))  # Outlook's <![endif]> can trip the parser.
        parser.close()
        lines = ((depth, " ".join("".join(parts).split())) for depth, parts in parser.lines)
        return "\n".join("> " * depth + line for depth, line in lines if line)

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self._cross(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._cross(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self.unseen:
            self.lines[-1][1].append(data)

    def _cross(self, tag: str, step: int) -> None:
        self.unseen = tag in _UNSEEN_TAGS and step > 0
        if _BLOCK_TAGS.fullmatch(tag):
            self.lines.append((max(0, self.lines[-1][0] + step * (tag == "blockquote")), []))


def _failure_notes(failures: dict[str, Exception], n_files: int) -> list[Note]:
    """Some files may be unreadable. It is an error if all are, or if most need an extra."""
    errors = list(failures.values())
    unequipped = [error for error in errors if isinstance(error, MissingExtraError)]
    if not errors:
        return []
    if len(errors) == n_files or 2 * len(unequipped) > n_files:
        raise (unequipped or errors)[0]
    wording = "Could not read {n:counted file}, left without text: {files}. {cause}"
    files, cause = listed(failures), str(errors[0])
    return [notice("unreadable_files", wording, n=len(errors), files=files, cause=cause)]


def read_named_files(
    column: Column, table: Table, options: ReadOptions, notes: list[Note]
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
    reader, failures = _DocumentReader(options.encoding), dict[str, Exception]()
    texts = {name: _text_or_blank(reader, s, name, failures) for name, s in streams.items()}
    notes += reader.notes() + _failure_notes(failures, len(streams))
    wording = "Read the texts from the files that the column {column:shown} names."
    notes.append(detail("texts_in_files", wording, column=column.name))
    return [texts.get(name, "") for name in names]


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
