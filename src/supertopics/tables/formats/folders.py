"""The files in a folder or a zip, under the same names and in the same order for both."""

import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from supertopics.core.errors import InputError
from supertopics.tables.formats.byte_streams import (
    Stream,
    check_unpacked_size,
    explaining_read_errors,
)
from supertopics.tables.formats.charsets import TextFile

_SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "icon\r", "__pycache__"})
_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1


def folder_members(folder: Path) -> dict[str, Stream]:
    """Each file that is not hidden, under its path from `folder`."""

    def refuse(error: OSError) -> None:
        with explaining_read_errors(str(error.filename)):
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


def zip_members(stream: Stream, encoding: str | None, notes: list[str]) -> dict[str, Stream]:
    """The same for a zip. `encoding` is that of the names which the zip leaves undeclared."""
    data = io.BytesIO(stream.read())
    try:
        with explaining_read_errors(stream.name):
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


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise InputError(f"{name} has a password. Unpack it, and give the folder.")
    try:
        return archive.open(entry)
    except (NotImplementedError, ValueError) as error:
        raise _unreadable(name) from error


def _unreadable(name: str) -> InputError:
    return InputError(f"{name} is damaged, or packed in an unusual way. Unpack it first.")


def _entry_names(
    entries: list[zipfile.ZipInfo], archive: Stream, encoding: str | None, notes: list[str]
) -> list[str]:
    """Windows writes names in its own code page, and macOS in UTF-8, without saying so."""
    raw = {e: e.orig_filename.encode("cp437") for e in entries if not e.flag_bits & _UTF8_FLAG}
    subject = f"the file names in {archive.name}"
    listing = Stream.of_bytes(subject, b"\n".join(raw.values()))
    file = TextFile.of(listing, encoding, "zip_encoding")
    notes += file.notes()
    return [raw[e].decode(file.encoding, "replace") if e in raw else e.filename for e in entries]


def _is_hidden(name: str) -> bool:
    if name == ".hoodie":  # Hudi's log, which shows that the files beside it are no plain table.
        return False
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def _in_order(members: Iterable[tuple[str, Stream]]) -> dict[str, Stream]:
    def natural(member: tuple[str, Stream]) -> tuple[list[str], str]:
        name = unicodedata.normalize("NFC", member[0])
        return re.sub(r"\d+", lambda digits: digits[0].zfill(30), name).split("/"), name

    return dict(sorted(members, key=natural))
