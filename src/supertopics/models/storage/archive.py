"""A `State` as a zip file, described in docs/reference/model-file.md."""

import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, ModelFileError
from supertopics.core.state import FORMAT_VERSION, State, check_version

FORMAT = "supertopics"
MAX_UNPACKED_BYTES = 4 * 2**30
_MAX_JSON_BYTES = 2**27
_MAX_MEMBERS = 100_000
# Real weights hardly compress, so a large file that shrinks this much is not a model.
_MAX_RATIO, _RATIO_APPLIES_FROM = 200, 2**27
_RECORD, _DIGEST, _ARRAY = "model.json", "sha256.txt", "$array"
# What the standard library and NumPy raise on bytes that are not what they claim to be.
_CORRUPTION = (
    zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, OSError,
    NotImplementedError, RuntimeError, OverflowError, SyntaxError,
)  # fmt: skip


def write_archive(file: IO[bytes], state: State) -> None:
    """The same state always gives the same bytes."""
    arrays: dict[str, Array] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise InputError(f"A {type(value).__name__} can't be saved in a model file.")
        if value.dtype.kind not in "biuf":
            return value.tolist()
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = value
        return {_ARRAY: name}

    record = {"format": FORMAT, "version": FORMAT_VERSION} | state
    members = {_RECORD: json.dumps(record, default=plain, indent=1).encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        npy.write_array(buffer, np.asarray(array, order="C"), version=(1, 0), allow_pickle=False)
        members[name] = buffer.getvalue()
    members[_DIGEST] = _digest(members).encode()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_archive(path: Path) -> State:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    with file:
        return parse_archive(file, os.fstat(file.fileno()).st_size, path)


def parse_archive(file: IO[bytes], size: int, path: Path) -> State:
    """From an open file of `size` bytes, which errors call by `path`."""
    try:
        with zipfile.ZipFile(file) as archive:
            return _read(archive, size, path)
    except ModelFileError:
        raise
    except _CORRUPTION as error:
        raise ModelFileError(
            f"{path} is damaged, or is not a supertopics model ({error}). "
            "Give the model.zip that `fit` wrote, or its folder. If this is it, copy it again."
        ) from error


def _read(archive: zipfile.ZipFile, size: int, path: Path) -> State:
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    unpacked = sum(entry.file_size for entry in entries)
    if (
        len(entries) > _MAX_MEMBERS
        or archive.getinfo(_RECORD).file_size > _MAX_JSON_BYTES
        or unpacked > MAX_UNPACKED_BYTES
        or unpacked > max(_RATIO_APPLIES_FROM, _MAX_RATIO * size)
    ):
        raise ModelFileError(
            f"{path} is too large to be a model: it would unpack to {unpacked:,} bytes in "
            f"{len(entries):,} files."
        )
    if any(
        entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries
    ):
        raise ValueError("it uses an unknown compression")
    record = json.loads(_unpack(archive, archive.getinfo(_RECORD)))
    _check_version(record, path)
    members = {entry.filename: _unpack(archive, entry) for entry in entries}
    if members.pop(_DIGEST).decode().strip() != _digest(members):
        raise ModelFileError(f"{path} is damaged: it was altered after it was saved.")

    def with_arrays(entry: dict[str, Any]) -> Any:
        return _parse_array(members.pop(entry[_ARRAY])) if _ARRAY in entry else entry

    state: State = json.loads(members[_RECORD], object_hook=with_arrays)
    return state


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """No more than the size it declares, whatever its stream holds."""
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _check_version(record: Any, path: Path) -> None:
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f"{_RECORD} does not name the format")
    version = record.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"its version is {version!r}")
    check_version(version, path)


def _digest(members: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(name.encode() + hashlib.sha256(members[name]).digest())
    return digest.hexdigest()


def _parse_array(content: bytes) -> Array:
    """The header is checked against the bytes that are there before anything is allocated."""
    stream = io.BytesIO(content)
    if npy.read_magic(stream) != (1, 0):
        raise ValueError("an array is not in version 1.0 of the .npy format")
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or fortran_order:
        raise ValueError(f"an array is not of plain numbers, but of type {dtype}")
    if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError(f"an array does not hold the shape {shape} that it declares")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape)
