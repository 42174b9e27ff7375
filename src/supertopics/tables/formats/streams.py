"""Bytes that can be read more than once, their encoding, and the files of a folder or a zip."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import chardet
from chardet import EncodingEra as Era

from supertopics.core.errors import InputError
from supertopics.core.notes import Note, notice
from supertopics.core.options import spell
from supertopics.tables.limits import unpacked_limit

_CHUNK_BYTES = 2**20
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\x00",): lzma.open,
}

# The first accent may come late in a file, and chardet passes over ASCII at 100 MB a second.
_SAMPLE_BYTES = 32 * 2**20

_SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "icon\r", "__pycache__"})
_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1


@dataclass(frozen=True)
class Stream:
    """A name, a size in bytes, and a way to open them afresh."""

    name: str
    size: int
    opener: Callable[[], AbstractContextManager[IO[bytes]]]

    @classmethod
    def of_file(cls, path: Path) -> "Stream":
        with _explaining_read_errors(path.name):
            if not path.is_file():  # A pipe can be read only once.
                return cls.of_bytes(path.name, path.read_bytes())
            return cls(path.name, path.stat().st_size, lambda: path.open("rb"))

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Stream":
        return cls(name, len(data), lambda: io.BytesIO(data))

    @cached_property
    def ending(self) -> str:
        """The ending that names the format: ".csv" for "Data.CSV.gz"."""
        name = PurePosixPath(self.name.lower())
        return (name.with_suffix("") if name.suffix in (".gz", ".bz2", ".xz") else name).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A fault in reading becomes an error that names the stream."""
        with _explaining_read_errors(self.name), self.opener() as file:
            yield file

    def read(self, size: int = -1) -> bytes:
        with self.open() as file:
            return file.read(size)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk


def decompressed(stream: Stream) -> Stream:
    """What a gzip, bzip2 or xz stream holds, known by its first bytes; any other as it is."""
    start = stream.read(10)
    decompress = next((d for magic, d in _DECOMPRESSORS.items() if start.startswith(magic)), None)
    if decompress is None:
        return stream

    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with stream.open() as packed, decompress(packed) as file:
            yield file

    # These formats state no size that can be trusted, so it is measured before anything is kept.
    size = 0
    for chunk in Stream(stream.name, 0, opener).chunks():
        size += len(chunk)
        check_unpacked_size(stream, size)
    return Stream(stream.name, size, opener)


def check_unpacked_size(archive: Stream, size: int) -> None:
    """Refuse an archive that holds far more than its own size."""
    limit = unpacked_limit(archive.size)
    if size > limit:
        raise InputError(
            f"{archive.name} unpacks to more than {limit // 2**20:,} MB, the limit for an archive "
            "of its size. If you trust it, unpack it yourself and give what it holds."
        )


@contextmanager
def _explaining_read_errors(name: str) -> Iterator[None]:
    """Turn the errors of files and archives into one that says which is at fault."""
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from error
        raise InputError(
            f"{name} is damaged or cut short ({error}). Download or export it again."
        ) from error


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

    def notes(self) -> list[Note]:
        """A note if the encoding was guessed."""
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


def guess_note(what: str, encoding: str, option: str = "encoding") -> Note:
    """Says what was guessed, and names the option that overrides it."""
    wording = "Read {what} as {encoding}. If letters look wrong, give {option}."
    return notice("encoding_guessed", wording, what=what, encoding=encoding, option=spell(option))


def read_lines(path: str | os.PathLike[str], encoding: str | None = None) -> list[str]:
    """The lines of a text file such as a word list, without their line ends."""
    file = TextFile.of(Stream.of_file(Path(path).expanduser()), encoding)
    return [line.rstrip("\r\n") for line in file.lines()]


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
    if sample.isascii():
        return False
    runs = islice(re.finditer(r"[^\0-\x7f]{1,8}", sample.decode(errors="replace")), 10_000)
    broken = ["\ufffd" in run[0] for run in runs]
    return sample.startswith(codecs.BOM_UTF8) or 0 < 2 * sum(broken) <= len(broken)


def folder_members(folder: Path) -> dict[str, Stream]:
    """Each file that is not hidden, under its path from `folder`."""

    def refuse(error: OSError) -> None:
        with _explaining_read_errors(str(error.filename)):
            raise error

    members, visited = [], set()
    for parent, subfolders, files in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(Path(parent).resolve())
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not _is_hidden(name) and Path(parent, name).resolve() not in visited
        )
        for path in (Path(parent, name) for name in files if not _is_hidden(name)):
            # A broken link is reported by name; a pipe or socket would block for ever.
            if path.is_file() or not path.exists():
                members.append((path.relative_to(folder).as_posix(), Stream.of_file(path)))
    return _in_order(members)


def zip_members(stream: Stream, encoding: str | None, notes: list[Note]) -> dict[str, Stream]:
    """Each file that is not hidden. `encoding` is that of names which the zip leaves undeclared."""
    data = io.BytesIO(stream.read())
    try:
        with _explaining_read_errors(stream.name):
            archive = zipfile.ZipFile(data)
    except (NotImplementedError, UnicodeError) as error:
        raise _unreadable(stream.name) from error
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    check_unpacked_size(stream, sum(entry.file_size for entry in entries))
    members = []
    for entry, name in zip(entries, _entry_names(entries, stream, encoding, notes), strict=True):
        path = PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")).lstrip("/"))
        if not any(map(_is_hidden, path.parts)):
            opener = partial(_open_entry, archive, entry, stream.name)
            members.append((path.as_posix(), Stream(path.name, entry.file_size, opener)))
    if len(dict(members)) < len(members):
        raise InputError(f"{stream.name} holds several files under one name. Pack it again.")
    return _in_order(members)


def _is_hidden(name: str) -> bool:
    if name == ".hoodie":  # Hudi's log, which shows that the files beside it are no plain table.
        return False
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def _in_order(members: Iterable[tuple[str, Stream]]) -> dict[str, Stream]:
    def natural(member: tuple[str, Stream]) -> tuple[list[str], str]:
        name = unicodedata.normalize("NFC", member[0])
        return re.sub(r"\d+", lambda digits: digits[0].zfill(30), name).split("/"), name

    return dict(sorted(members, key=natural))


def _unreadable(name: str) -> InputError:
    return InputError(f"{name} is damaged, or packed in an unusual way. Unpack it first.")


def _entry_names(
    entries: list[zipfile.ZipInfo], archive: Stream, encoding: str | None, notes: list[Note]
) -> list[str]:
    """Windows writes names in its own code page, and macOS in UTF-8, without saying so."""
    raw = {e: e.orig_filename.encode("cp437") for e in entries if not e.flag_bits & _UTF8_FLAG}
    subject = f"the file names in {archive.name}"
    listing = Stream.of_bytes(subject, b"\n".join(raw.values()))
    file = TextFile.of(listing, encoding, "zip_encoding")
    notes += file.notes()
    return [raw[e].decode(file.encoding, "replace") if e in raw else e.filename for e in entries]


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise InputError(f"{name} has a password. Unpack it, and give the folder.")
    try:
        return archive.open(entry)
    except (NotImplementedError, ValueError) as error:
        raise _unreadable(name) from error
