"""Outputs that appear whole or not at all.

Files are written in a hidden draft folder beside their destination. Renaming its `staging`
subfolder to `ready` is the commit: before that the earlier results stand, and after it the new
ones do, because whoever comes next finishes moving them into place. The writer holds a lock on
the draft, which the system releases when it dies, so a stale draft can be told from a live one.
Writers to one folder take turns to commit, so that their sets of files never mix.
"""

import errno
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock

from supertopics.core.errors import InputError, SupertopicsError

_HIDDEN_PREFIX = ".supertopics-"
_DRAFT_PREFIX = f"{_HIDDEN_PREFIX}draft-"
_DRAFT_NAME = re.compile(re.escape(_DRAFT_PREFIX) + "[0-9a-f]{16}")
_DRAFT_IN_A_PATH = re.compile(_DRAFT_NAME.pattern + r"[/\\](?:staging|ready)[/\\]?")
# Path turns s3://bucket into s3:/bucket. One letter before the colon is a drive.
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]+:[/\\]")
# A draft that was never locked is either being made right now, or its writer died at that moment.
_UNCLAIMED_SECONDS = 3600

_committed: ContextVar[list[Path] | None] = ContextVar("committed", default=None)
_turn: ContextVar[Path | None] = ContextVar("turn", default=None)


@contextmanager
def replacing_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft path of the same name, which replaces `path` if the block succeeds."""
    path = local_path(path)
    with explaining_write_errors(path):
        destination = path.resolve()  # Write through a link rather than replace it.
        with _draft_in(destination.parent) as draft:
            staged = draft / "staging" / destination.name
            yield staged
            _prepare(staged, destination)
            with _noting(path, unless_left=staged):
                staged.replace(destination)
            _flush_folder(destination.parent)


@contextmanager
def replacing_files(
    folder: str | os.PathLike[str], last_step: Callable[[Path], object] | None = None
) -> Iterator[Path]:
    """Yield a staging folder, whose files replace their namesakes if the block succeeds.

    `last_step` is given the staging folder just before the commit. No other writer commits in
    between, so what it finds in `folder` is what will be replaced.
    """
    folder = local_path(folder)
    with explaining_write_errors(folder), _draft_in(folder) as draft:
        staging = draft / "staging"
        yield staging
        for staged in _files(staging):
            _flush(staged)  # Others wait during the turn, and this is the slow part.
        _await_turn(draft)
        if last_step is not None:
            last_step(staging)
        for staged in _files(staging):
            _prepare(staged, folder / staged.relative_to(staging))
            _keep_earlier(folder / staged.relative_to(staging), draft)
        _flush_folder(staging)
        with _noting(folder, unless_left=staging):
            _commit(draft)


@contextmanager
def taking_turn(folder: Path) -> Iterator[None]:
    """No one else commits to the folder during the block."""
    with explaining_write_errors(folder), _draft_in(folder) as draft:
        _await_turn(draft)
        token = _turn.set(folder.resolve())
        try:
            yield
        finally:
            _turn.reset(token)


@contextmanager
def noting_commits() -> Iterator[list[Path]]:
    """Collect the outputs that this block replaces, so that an interrupted command can tell."""
    paths: list[Path] = []
    token = _committed.set(paths)
    try:
        yield paths
    finally:
        _committed.reset(token)


def local_path(path: str | os.PathLike[str]) -> Path:
    """Refuse an address such as s3://bucket/out, which would make a local folder "s3:"."""
    if found := _ADDRESS.match(os.fspath(path)):
        raise InputError(
            f"Cannot write to {found[0][:-1]}// addresses. Give a path on this machine or on a "
            "mounted drive, and copy the results from there."
        )
    return Path(path)


def finish_interrupted_commit(folder: str | os.PathLike[str]) -> None:
    """Complete a set of outputs whose writer was killed while it moved them into `folder`."""
    with explaining_write_errors(Path(folder)):
        for draft in _drafts(Path(folder)):
            if (draft / "ready").is_dir() and _is_abandoned(draft):
                _move_into_place(draft)
                shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def explaining_write_errors(path: Path) -> Iterator[None]:
    """Turn an OSError into an error that names `path` and the mend."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = _DRAFT_IN_A_PATH.sub("", f"Cannot write {path}: {error.strerror or error}.")
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            # Not an InputError, since neither the call nor the data is at fault.
            mend = "Free some space on the disk, or choose another place."
            raise SupertopicsError(f"{cause} {mend}") from error
        mend = "Choose another place."
        if isinstance(error, PermissionError):
            mend = "Close any program that has it open, or choose a place where you may write."
        raise InputError(f"{cause} {mend}") from error


def check_replaceable(destination: Path) -> None:
    """Raise the OSError that writing `destination` would meet, without touching anything."""
    if local_path(destination).is_dir():
        raise IsADirectoryError(errno.EISDIR, f"{destination.name} is a folder")
    if destination.exists():
        if not destination.is_file():
            raise OSError(errno.EINVAL, f"{destination.name} is not an ordinary file")
        if sys.platform == "win32":  # There, a file that a spreadsheet has open cannot be replaced.
            destination.open("r+b").close()
    parent = next(parent for parent in destination.absolute().parents if parent.exists())
    if not parent.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, f"{parent.name} is a file, not a folder")
    if not os.access(parent, os.W_OK | os.X_OK):
        raise PermissionError(errno.EACCES, f"no permission to write in {parent}")


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    draft = folder / f"{_DRAFT_PREFIX}{secrets.token_hex(8)}"
    lock = FileLock(draft / "lock")
    check_replaceable(draft)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    finish_interrupted_commit(folder)
    for stale in filter(_is_abandoned, _drafts(folder)):
        shutil.rmtree(stale, ignore_errors=True)
    try:
        (draft / "staging").mkdir(parents=True)
        with suppress(OSError):  # Some network drives have no locks.
            lock.acquire()
            (draft / "claimed").touch()
        yield draft
    finally:
        lock.release()
        if not (draft / "ready").exists():
            shutil.rmtree(draft, ignore_errors=True)
        for path in created:
            with suppress(OSError):  # Succeeds only where a failure left it empty.
                path.rmdir()


def _await_turn(draft: Path) -> None:
    """Raise a flag, and go on only if no other live writer has one up. It goes with the draft."""
    flag = draft / "turn"
    while (draft / "claimed").exists() and _turn.get() != draft.parent.resolve():
        flag.touch()
        others = (other for other in _drafts(draft.parent) if other != draft)
        if not any((other / "turn").exists() and not _is_abandoned(other) for other in others):
            break
        flag.unlink()
        time.sleep(secrets.randbelow(100) / 1000)
    finish_interrupted_commit(draft.parent)


@contextmanager
def _noting(output: Path, *, unless_left: Path) -> Iterator[None]:
    """The disk says whether the commit took place, since Ctrl-C may come on either side of it."""
    try:
        yield
    finally:
        paths = _committed.get()
        is_interim = any(part.startswith(_HIDDEN_PREFIX) for part in output.parts)
        if paths is not None and not is_interim and not unless_left.exists():
            paths.append(output)


def _drafts(folder: Path) -> list[Path]:
    found = folder.glob(_DRAFT_PREFIX + "*") if folder.is_dir() else ()
    return sorted(p for p in found if _DRAFT_NAME.fullmatch(p.name) and not p.is_symlink())


def _is_abandoned(draft: Path) -> bool:
    with suppress(OSError):  # Among them the timeout, which says that the writer lives.
        if not (draft / "claimed").exists():
            age = time.time() - draft.stat().st_mtime
            return (draft / "ready").is_dir() or age > _UNCLAIMED_SECONDS
        with FileLock(draft / "lock", blocking=False):
            return True
    return False


def _prepare(staged: Path, destination: Path) -> None:
    """Do everything that can fail before the commit, so that only renames follow it."""
    check_replaceable(destination)
    _flush(staged)
    if destination.exists():
        with suppress(OSError):  # Results that the user made private stay private.
            shutil.copymode(destination, staged)


def _keep_earlier(destination: Path, draft: Path) -> None:
    """A second name allows an undo, and spares the commit the time of freeing a large file."""
    if destination.exists():
        kept = draft / "earlier" / destination.relative_to(draft.parent)
        kept.parent.mkdir(parents=True, exist_ok=True)
        try:
            kept.hardlink_to(destination)
        except (OSError, NotImplementedError):
            shutil.copy2(destination, kept)


def _commit(draft: Path) -> None:
    staging, ready = draft / "staging", draft / "ready"
    names = [path.relative_to(staging) for path in _files(staging)]
    try:
        staging.rename(ready)
        _flush_folder(draft)
        _move_into_place(draft)
    except KeyboardInterrupt:
        _move_into_place(draft)
        raise
    except OSError:
        # Each step of the undo leaves a commit that can still be finished.
        if ready.is_dir():
            for name in (name for name in names if not (ready / name).exists()):
                (draft.parent / name).rename(ready / name)
                if (draft / "earlier" / name).exists():
                    (draft / "earlier" / name).rename(draft.parent / name)
            ready.rename(staging)
        raise


def _move_into_place(draft: Path) -> None:
    ready = draft / "ready"
    if not ready.is_dir() or ready.is_symlink():
        return
    for staged in _files(ready):
        destination = draft.parent / staged.relative_to(ready)
        destination.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(destination)
    _flush_folder(draft.parent)
    shutil.rmtree(ready, ignore_errors=True)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())  # A full disk may not show before this.


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network drives cannot do this.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
