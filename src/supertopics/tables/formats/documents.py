"""The text of one document: a PDF, a Word file or plain text."""

import io
import re
import zipfile
from contextlib import closing
from dataclasses import dataclass, field

from supertopics.core.errors import InputError, import_extra
from supertopics.core.terminal import counted, listed
from supertopics.tables import limits
from supertopics.tables.formats.byte_streams import Stream, check_unpacked_size, decompressed
from supertopics.tables.formats.charsets import TextFile, guess_note

PLAIN_ENDINGS = (".txt", ".text", ".md", ".rst", ".html", ".htm", ".eml")
DOCUMENT_ENDINGS = (*PLAIN_ENDINGS, ".pdf", ".docx")
# Paragraphs wherever they stand, as in tables. A text box is stored twice, once as a fallback.
_WORD_PARTS = (
    "(.//w:p | .//w:r/w:t | .//w:r/w:tab | .//w:r/w:br | .//w:r/w:noBreakHyphen)"
    "[not(ancestor::*[local-name() = 'Fallback' or local-name() = 'moveFrom'])]"
)
_WORD_MARKS = {"p": "\n", "br": "\n", "tab": "\t", "noBreakHyphen": "-"}


@dataclass
class DocumentReader:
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
        _check_size(stream, limits.MAX_CELL_CHARACTERS)
        file = TextFile.of(stream, self.encoding)
        if file.guessed:
            self.guesses.setdefault(file.encoding, []).append(stream.name)
        return "".join(file.lines())

    def notes(self) -> list[str]:
        """The encodings that were guessed, and the scans."""
        notes = [
            guess_note(f"{counted(len(names), 'file')}, such as {names[0]},", encoding)
            for encoding, names in self.guesses.items()
        ]
        if self.scans:
            notes.append(
                f"Found no text in {counted(len(self.scans), 'PDF')}: {listed(self.scans)}. A scan "
                "needs text recognition (OCR) first."
            )
        return notes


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
