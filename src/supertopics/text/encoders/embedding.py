"""Encoding many texts: each distinct one once, in chunks, with progress and a cache."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.errors import warn
from supertopics.core.notes import caution
from supertopics.text.encoders.encoder import Encoder

Encode = Callable[[Sequence[str]], Array]
# Yields (i, encode(chunks[i])) for every i, in any order, wherever it runs them.
Run = Callable[[Encode, list[list[str]]], Iterable[tuple[int, Array]]]

# About a second's work: what an interruption loses, and how often progress moves.
_CHUNK_TEXTS = 256
# Copies are filled in this many at a time, so that no second array of full size is made.
_COPY_ROWS = 8192
# Another process holds the lock only while it writes one chunk.
_WAIT_SECONDS = 60
# Many vectors to a page, so that little of each page is left empty.
_PAGE_BYTES = 32768
_HASH_BYTES = 16
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def embed(
    encoder: Encoder,
    texts: Sequence[str] | Array,
    *,
    cache_dir: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    run: Run | None = None,
) -> Array:
    """The texts' unit vectors, as (texts, width) float32. No option changes the result.

    `n_jobs` counts threads, where None and -1 mean every core. `run` replaces them, to encode
    elsewhere.
    """
    vectors = np.empty((len(texts), width_of(encoder)), dtype=np.float32)
    first_rows: dict[str, int] = {}
    original = np.array([first_rows.setdefault(text, row) for row, text in enumerate(texts)], int)
    distinct = list(first_rows)
    cache = EmbeddingCache(cache_dir, encoder.cache_key)
    for index, vector in cache.read(distinct):
        vectors[first_rows.pop(distinct[index])] = vector
    # Texts of like length batch well.
    waiting = sorted(first_rows, key=len)
    chunks = [waiting[at : at + _CHUNK_TEXTS] for at in range(0, len(waiting), _CHUNK_TEXTS)]
    run = run or partial(_on_threads, n_jobs=(n_jobs or -1) if encoder.thread_safe else 1)
    if chunks:
        with progress.task("Encoding passages", sum(map(len, waiting))) as advance:
            for index, encoded in run(encoder.encode, chunks):
                cache.write(chunks[index], encoded)
                vectors[[first_rows[text] for text in chunks[index]]] = encoded
                advance(sum(map(len, chunks[index])))
    copies = np.flatnonzero(original != np.arange(len(texts)))
    for rows in np.split(copies, range(_COPY_ROWS, len(copies), _COPY_ROWS)):
        vectors[rows] = vectors[original[rows]]
    return vectors


def width_of(encoder: Encoder) -> int:
    """Of its vectors. It is loaded, or says why it can't be."""
    encoder.load()
    return int(encoder.encode(["."]).shape[1])


def _on_threads(
    encode: Encode, chunks: list[list[str]], n_jobs: int
) -> Iterator[tuple[int, Array]]:
    threads = Parallel(
        n_jobs if len(chunks) > 1 else 1, backend="threading", return_as="generator", batch_size=1
    )
    return enumerate(threads(delayed(encode)(chunk) for chunk in chunks))


class EmbeddingCache:
    """One SQLite file for each encoder. A write is kept whole or not at all.

    The cache only saves time. A vector that fails its checksum is encoded again, a damaged file
    is begun afresh, and after any other fault the work goes on without it.
    """

    def __init__(self, folder: str | os.PathLike[str] | None, encoder_key: str | None) -> None:
        self._encoder_key = encoder_key or ""
        usable = folder is not None and encoder_key is not None
        self._path = Path(folder or "", f"{self._encoder_key[:32]}.sqlite") if usable else None

    def read(self, texts: Sequence[str]) -> Iterator[tuple[int, Array]]:
        """The position and vector of each text that is kept."""
        if self._path is None or not self._path.exists():
            return
        with self._tolerating_faults(), self._connection(self._path) as database:
            for index, text in enumerate(texts):
                key = _key(text)
                query = "SELECT CAST(vector AS BLOB) FROM vectors WHERE key = ?"
                [kept] = database.execute(query, [key]).fetchone() or [None]
                if kept and kept == self._sealed(key, kept[:-_HASH_BYTES]):
                    yield index, np.frombuffer(kept[:-_HASH_BYTES], "<f4")

    def write(self, texts: Sequence[str], vectors: Array) -> None:
        """Keep the texts' vectors."""
        if self._path is None:
            return
        keys = [_key(text) for text in texts]
        rows = [
            (key, self._sealed(key, vector.tobytes()))
            for key, vector in zip(keys, vectors.astype("<f4"), strict=True)
        ]
        with self._tolerating_faults(), self._connection(self._path) as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def _sealed(self, key: bytes, vector: bytes) -> bytes:
        """With a checksum that also tells another text's or encoder's vector."""
        return vector + _hash(self._encoder_key.encode() + key + vector)

    @staticmethod
    @contextmanager
    def _connection(path: Path) -> Iterator[sqlite3.Connection]:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Texts can be guessed from their vectors, so only the owner may read them.
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database, database:
            database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
            )
            yield database

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        # SQLite's complaint may quote damaged bytes, which Python then fails to decode.
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            # The low byte is the kind of fault.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if self._path and code in _DAMAGE and not isinstance(error, OSError):
                with suppress(OSError):
                    self._path.unlink()
                    return
            wording = (
                "The cache of embeddings {path} can't be used ({cause}), so passages are encoded "
                "without it."
            )
            warn(caution("no_cache", wording, path=str(self._path), cause=str(error)))
            self._path = None


def _key(text: str) -> bytes:
    return _hash(text.encode(errors="surrogatepass"))


def _hash(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=_HASH_BYTES).digest()
