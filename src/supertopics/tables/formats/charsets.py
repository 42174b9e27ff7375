"""Bytes to text, in the encoding that the user names or chardet detects."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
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
                before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
                number += max(before.count(b"\n"), before.count(b"\r")) + 1
                raise InputError(
                    f"Line {number:,} of {self.stream.name} is not valid {self.encoding}: it has a "
                    "stray byte, or text in another encoding. Retype that character and save the "
                    f"file as UTF-8, or give the whole file's real {spell(self.option)}."
                ) from error


def _detect(stream: Stream) -> Any:
    eras = Era.MODERN_WEB | Era.LEGACY_ISO | Era.LEGACY_MAC | Era.DOS
    sample = stream.read(min(stream.size, _SAMPLE_BYTES))
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, encoding_era=eras)
    legacy = found["encoding"] and not found["encoding"].lower().startswith(("utf", "ascii"))
    return {"encoding": "utf-8"} if legacy and _is_damaged_utf8(sample) else found


def _is_damaged_utf8(sample: bytes) -> bool:
    """chardet rules UTF-8 out at one stray byte, and then names whatever decodes the rest.

    In other encodings, few runs of accented or foreign letters are valid UTF-8 by chance.
    """
    runs = islice(re.finditer(r"[^\0-\x7f]{1,8}", sample.decode(errors="replace")), 10_000)
    broken = ["\ufffd" in run[0] for run in runs]
    return sample.startswith(codecs.BOM_UTF8) or 0 < 2 * sum(broken) <= len(broken)


def guess_note(subject: str, encoding: str, option: str = "encoding") -> str:
    """Says what was guessed, and names the option that overrides it."""
    return f"Read {subject} as {encoding}. If letters look wrong, give {spell(option)}."


def read_lines(path: str | os.PathLike[str], encoding: str | None = None) -> list[str]:
    """The lines of a text file such as a word list, without their line ends."""
    file = TextFile.of(Stream.of_file(Path(path).expanduser()), encoding)
    return [line.rstrip("\r\n") for line in file.lines()]
