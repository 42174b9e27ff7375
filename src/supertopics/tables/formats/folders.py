"""The files in a folder or a zip, under the same names and in the same order for both."""

import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from supertopics.core.errors import InputError
from supertopics.tables.formats.byte_streams import (
    Stream,
    check_unpacked_size,
    explaining_read_errors,
)

_SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "icon\r", "__pycache__"})
_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1


def folder_members(folder: Path) -> dict[str, Stream]:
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


def zip_members(stream: Stream) -> dict[str, Stream]:
    data = io.BytesIO(stream.read())
    try:
        with explaining_read_errors(stream.name):
            archive = zipfile.ZipFile(data)
    except (NotImplementedError, UnicodeError) as error:
        raise _unreadable(stream.name) from error
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    check_unpacked_size(stream, sum(entry.file_size for entry in entries))
    members = []
    for entry in entries:
        path = PurePosixPath(_entry_name(entry))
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


def _entry_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so.
            name = name.encode("cp437").decode("utf-8")
    return unicodedata.normalize("NFC", name.replace("\\", "/")).lstrip("/")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def _in_order(members: Iterable[tuple[str, Stream]]) -> dict[str, Stream]:
    def natural(member: tuple[str, Stream]) -> tuple[list[str], str]:
        name = unicodedata.normalize("NFC", member[0])
        return re.sub(r"\d+", lambda digits: digits[0].zfill(30), name).split("/"), name

    return dict(sorted(members, key=natural))
