"""Bytes that can be read more than once: a file, standard input, or what an archive holds."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from supertopics.core.errors import InputError
from supertopics.tables.limits import unpacked_limit

_CHUNK_BYTES = 2**20
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\x00",): lzma.open,
}


@dataclass(frozen=True)
class Stream:
    """A name, a size in bytes, and a way to open them afresh."""

    name: str
    size: int
    opener: Callable[[], AbstractContextManager[IO[bytes]]]

    @classmethod
    def of_file(cls, path: Path) -> "Stream":
        """From a file or a pipe."""
        with explaining_read_errors(path.name):
            if not path.is_file():  # A pipe can be read only once.
                return cls.of_bytes(path.name, path.read_bytes())
            return cls(path.name, path.stat().st_size, lambda: path.open("rb"))

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Stream":
        """From memory."""
        return cls(name, len(data), lambda: io.BytesIO(data))

    @cached_property
    def ending(self) -> str:
        """The ending that names the format: ".csv" for "Data.CSV.gz"."""
        name = PurePosixPath(self.name.lower())
        return (name.with_suffix("") if name.suffix in (".gz", ".bz2", ".xz") else name).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A fault in reading becomes an error that names the stream."""
        with explaining_read_errors(self.name), self.opener() as file:
            yield file

    def read(self, size: int = -1) -> bytes:
        """The first bytes, or all."""
        with self.open() as file:
            return file.read(size)

    def chunks(self) -> Iterator[bytes]:
        """All bytes, a megabyte at a time."""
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
def explaining_read_errors(name: str) -> Iterator[None]:
    """Turn the errors of files and archives into one that says which is at fault."""
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from error
        raise InputError(
            f"{name} is damaged or cut short ({error}). Download or export it again."
        ) from error
