"""Finished jobs' results, kept on disk under a fingerprint of all that they depend on."""

import hashlib
import json
import os
import uuid
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import caution
from supertopics.core.version import __version__

Arrays = dict[str, Array]


def fingerprint(settings: Any, *arrays: Array) -> str:
    """Of JSON-able settings, numeric arrays and this release."""
    layout = [(array.dtype.str, array.shape) for array in arrays]
    digest = hashlib.sha256(json.dumps([__version__, settings, layout], sort_keys=True).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]


class Checkpoints:
    """A folder with one .npz file per result. Without a folder, nothing is kept."""

    def __init__(self, folder: Any = None) -> None:
        if folder is not None and not isinstance(folder, str | os.PathLike):
            raise InputError(f"checkpoint_dir must be a folder's path, or None; got {folder!r}.")
        self._folder = None if folder is None else Path(folder).expanduser()
        try:
            if self._folder is not None:
                self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"checkpoint_dir must be a folder that can be written; got {str(folder)!r} "
                f"({error.strerror})."
            ) from error

    def read(self, key: str | None) -> Arrays | None:
        """None if the result is missing or damaged, so that it is computed again."""
        if self._folder is None or key is None:
            return None
        try:
            path = self._folder / f"{key}.npz"
            with path.open("rb") as file, np.load(file, allow_pickle=False) as kept:
                return dict(kept)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None

    def write(self, key: str | None, result: Arrays) -> None:
        """The file appears whole or not at all. A full disk does not cost the fit."""
        if self._folder is None or key is None:
            return
        draft = self._folder / f"{key}.{uuid.uuid4().hex}.part"
        try:
            with draft.open("wb") as file:
                np.savez(file, **result)  # type: ignore[arg-type]
            draft.replace(self._folder / f"{key}.npz")
        except OSError as error:
            wording = "A finished shard could not be kept in {folder} ({cause})."
            warn(caution("no_checkpoint", wording, folder=self._folder, cause=error.strerror))
        finally:
            draft.unlink(missing_ok=True)
