"""Bytes to text, in the encoding that the user names or chardet detects."""

import codecs
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet
from chardet import EncodingEra as Era

from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.tables.formats.byte_streams import Stream

# The first accent may come late in a file, and chardet passes over ASCII at 100 MB a second.
_SAMPLE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class TextFile:
    """Bytes with their encoding. `guessed` says that it is a detected one other than Unicode,
    and `option` is what overrides it.
    """

    stream: Stream
    encoding: str
    guessed: bool
    option: str

    @classmethod
    def of(cls, stream: Stream, encoding: str | None, option: str = "encoding") -> "TextFile":
        """Detect the encoding unless it is given."""
        found = {"encoding": encoding} if encoding else _detect(stream)
        if not found["encoding"]:
            raise InputError(
                f"{stream.name} is not text, nor a table in a known format ({found['mime_type']}). "
                f"Save it as CSV, XLSX, JSON or Parquet; if it is text, give its {spell(option)}."
            )
        name = codecs.lookup(found["encoding"]).name.upper().removesuffix("-SIG")
        name = name.replace("ASCII", "UTF-8")
        return cls(stream, name, guessed=not (encoding or name.startswith("UTF")), option=option)

    def notes(self) -> list[str]:
        """The guess, if it is one."""
        return [guess_note(self.stream.name, self.encoding, self.option)] if self.guessed else []

    def lines(self) -> Iterator[str]:
        """The lines with their own line ends, and without byte-order marks."""
        number = 0
        with self.stream.open() as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
            try:
                for line in text:
                    number += 1
                    yield line.removeprefix("\ufeff")
            except UnicodeError as error:
                before = getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
                raise InputError(
                    f"Line {number + before + 1:,} of {self.stream.name} is not valid "
                    f"{self.encoding}. Give its real {spell('encoding')}, or save it as UTF-8."
                ) from error


def _detect(stream: Stream) -> Any:
    eras = Era.MODERN_WEB | Era.LEGACY_ISO | Era.LEGACY_MAC | Era.DOS
    sample = stream.read(min(stream.size, _SAMPLE_BYTES))
    return chardet.detect(sample, max_bytes=_SAMPLE_BYTES, encoding_era=eras)


def guess_note(subject: str, encoding: str, option: str = "encoding") -> str:
    """Says what was guessed, and names the option that overrides it."""
    return f"Read {subject} as {encoding}. If letters look wrong, give {spell(option)}."


def read_lines(path: str | os.PathLike[str], encoding: str | None = None) -> list[str]:
    """The lines of a text file such as a word list, without their line ends."""
    file = TextFile.of(Stream.of_file(Path(path).expanduser()), encoding)
    return [line.rstrip("\r\n") for line in file.lines()]
