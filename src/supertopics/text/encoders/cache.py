"""Embeddings kept in a folder, by the encoder and by the text's content."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import warn

# Another process holds the lock only while it writes one chunk.
_WAIT_SECONDS = 60
# Many vectors to a page, so that little of each page is left empty.
_PAGE_BYTES = 32768


class EmbeddingCache:
    """One SQLite file for each encoder. A write is kept whole or not at all.

    The cache only saves time, so a fault in it is a warning and the work goes on without it.
    """

    def __init__(self, folder: str | os.PathLike[str] | None, encoder_key: str | None) -> None:
        usable = folder is not None and encoder_key is not None
        self._path = Path(folder or "", f"{(encoder_key or '')[:32]}.sqlite") if usable else None

    def read(self, texts: Sequence[str]) -> Iterator[tuple[int, Array]]:
        """The position and vector of each text that is kept."""
        if self._path is None or not self._path.exists():
            return
        with self._tolerating_faults(), self._connection(self._path) as database:
            for index, text in enumerate(texts):
                query = database.execute("SELECT vector FROM vectors WHERE key = ?", [_key(text)])
                if found := query.fetchone():
                    yield index, np.frombuffer(found[0], "<f4")

    def write(self, texts: Sequence[str], vectors: Array) -> None:
        """Keep the texts' vectors."""
        if self._path is None:
            return
        rows = zip(map(_key, texts), map(np.ndarray.tobytes, vectors.astype("<f4")), strict=True)
        with self._tolerating_faults(), self._connection(self._path) as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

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
        except (OSError, sqlite3.Error) as error:
            warn(
                f"The cache of embeddings {self._path} can't be used ({error}), so passages are "
                "encoded without it. If it is damaged, delete it."
            )
            self._path = None


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
