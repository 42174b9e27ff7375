"""Where a command keeps its unfinished work."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import joblib

from supertopics.core import progress
from supertopics.jobs.folder import EMBEDDINGS

CHECKPOINTS = ".supertopics-checkpoints"
_CHECKPOINT_NAME = re.compile(r"[0-9a-f]{32}(\.npz|\.[0-9a-f]{32}\.part)")
# These change where the work runs, and not what comes of it.
_PLACING = ("jobs", "scheduler")


@contextmanager
def checkpoints_in(folder: Path, data: str, options: Mapping[str, Any]) -> Iterator[Path]:
    """A place for checkpoints, which stay if the work is interrupted and go once it is saved.

    Each fit has its own, so that it never clears away those of another.
    """
    deciding = sorted((name, str(value)) for name, value in options.items() if name not in _PLACING)
    place = folder / CHECKPOINTS / joblib.hash(repr([os.path.realpath(data), deciding]))
    made = [parent for parent in place.parents if not parent.exists()]
    try:
        yield place
        for file in place.glob("*"):
            if _CHECKPOINT_NAME.fullmatch(file.name):
                with suppress(OSError):
                    file.unlink()
    except KeyboardInterrupt:
        if any(place.glob("*.npz")):
            progress.say("The same command will resume from the checkpoints of this fit.")
        raise
    finally:
        for empty in dict.fromkeys([place, place.parent, *made]):
            with suppress(OSError):
                empty.rmdir()


def remove_unfinished_work(folder: Path) -> None:
    """The embeddings and the checkpoints of every fit, from which texts could be guessed."""
    for place in (folder / EMBEDDINGS, folder / CHECKPOINTS):
        if place.is_symlink():
            place.unlink()
        elif place.exists():
            shutil.rmtree(place)
