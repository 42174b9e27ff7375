"""An output folder's files: which are ours, whether they may be written, and unfinished work."""

import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import joblib

from supertopics.core import progress
from supertopics.core.atomic import check_replaceable, explaining_write_errors, local_path
from supertopics.core.errors import InputError
from supertopics.core.notes import detail
from supertopics.core.options import ReadOptions
from supertopics.core.predictions import SENTIMENTS
from supertopics.evaluation.themes import gaps
from supertopics.models.storage import MODEL_FILE
from supertopics.models.storage.archive import read_archive
from supertopics.tables import finish_interrupted_commit
from supertopics.tables.formats.streams import Stream, decompressed
from supertopics.tables.sources import read_tables
from supertopics.tables.table import Request

METRICS, REPORT, REPORT_DATA = "metrics.json", "report.html", "report_data.json"
DOCUMENTS, TOPICS, EFFECTS = "documents.csv", "topics.csv", "effects.csv"
DRIVERS, GAPS, SUSPECTS, PROJECT = "drivers.csv", "gaps.csv", "suspects.csv", "project.sqlite"
THEMES, MENTIONS, NEW_TOPICS = "themes.csv", "mentions.csv", "new_topics.csv"
TREND = "trend.csv"
EMBEDDINGS = ".supertopics-embeddings"
_FORMAT_1 = (METRICS, REPORT_DATA, MODEL_FILE, REPORT, DOCUMENTS, TOPICS, EFFECTS)
# A folder of format 2 gets its project.sqlite from the first `report`.
_FORMAT_2 = (*_FORMAT_1, DRIVERS, GAPS, SUSPECTS, PROJECT)
FIT_FILES = (*_FORMAT_2, THEMES, MENTIONS)
COMPARE_FILES = ("comparison.json", "comparison.csv", "comparison.png")


def check_folder(path: str | os.PathLike[str], files: tuple[str, ...], source: Any = None) -> Path:
    """Refuse a folder where writing `files` would fail, or would replace somebody else's file."""
    folder = local_path(path).expanduser()
    with explaining_write_errors(folder):
        for name in files:
            check_replaceable(folder / name)
        if folder.is_dir():
            finish_interrupted_commit(folder)
    present = [name for name in files if (folder / name).exists()]
    is_input = isinstance(source, str | os.PathLike) and Path(source).expanduser().exists()
    for name in present:
        if is_input and (folder / name).samefile(Path(source).expanduser()):
            raise InputError(
                f"The input {source} would be replaced by an output. Choose another folder."
            )
    if MODEL_FILE in files and (folder / NEW_TOPICS).exists():
        raise InputError(
            f"{folder} holds a tracked wave, which would be lost. Choose another folder."
        )
    if foreign := [name for name in present if name not in _written_earlier(folder, present)]:
        raise InputError(
            f"{folder} holds a {foreign[0]} that no earlier run there wrote, and it would be "
            "replaced. Move it, or choose another folder."
        )
    # A fit keeps a copy of what the user changed. The other commands leave it in its place.
    for name in () if MODEL_FILE in files else present:
        if name.endswith(".csv") and not has_header(folder / name, _own_header(name)):
            raise InputError(
                f"{folder / name} doesn't have the columns that it was written with, so your "
                "changes would be lost. Move it, or choose another folder."
            )
    return folder


def has_header(path: Path, pattern: str) -> bool:
    """Whether it is a table whose column names, with a bar after each, match `pattern`."""
    try:
        return all(
            re.fullmatch(pattern, "".join(f"{name.replace('|', '/')}|" for name in table.names))
            for table in read_tables(path, Request(ReadOptions(), batch_rows=20_000))
        )
    except InputError:
        return False


def is_empty(path: Path) -> bool:
    try:
        return not path.stat().st_size or decompressed(Stream.of_file(path)).read(4) in (
            b"",
            b"[]\n",
        )
    except (InputError, OSError):
        return False


def holds_only(path: Path, pattern: str) -> bool:
    """Whether it `has_header`, and no other sheet."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as book:
                if sum(bool(re.fullmatch(r"xl/\w+sheets/[^/]+", n)) for n in book.namelist()) != 1:
                    return False
        return has_header(path, pattern)
    except (OSError, zipfile.BadZipFile):
        return False


def predictions_header(between: str = "") -> str:
    """A pattern for the columns that any model of any release gives a text."""
    return (
        rf"row\|(id\|)?{between}prediction\|(confidence\|(probability_[^|]*\|)+)?n_words\|"
        r"top_topic\|(topic_\d+\|)+(themes\|(theme_[^|]*\|)*novelty\|)?"
        r"(parent_prediction\|parent_confidence\|)?"
    )


def write_json(path: Path, content: dict[str, Any], *, indent: int | None = 2) -> None:
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def _own_header(name: str) -> str:
    """A pattern for a table of `track` or of `compare`."""
    if name == DOCUMENTS:
        return predictions_header(r"(target\|)?")
    scores = ["score", "score_error", "topics_alone", "coherence", "diversity", "stability"]
    trend = ["wave", "texts", "theme", "side", "sentiment", "label", "share", "mean", "low", "high"]
    columns = {
        GAPS: gaps.COLUMNS,
        NEW_TOPICS: ["name", "words", "share", "example", "description", *SENTIMENTS[1:]],
        TREND: [*trend, "change", "p_adjusted"],
    }.get(name, ["model", "n_topics", *scores, "seconds", "recommended"])
    return rf"(({'|'.join(columns)})\|)+"


def _written_earlier(folder: Path, present: list[str]) -> Sequence[str]:
    """Those of the files that an earlier run wrote, as its JSON files show."""
    for name in present:
        if name.endswith(".json"):
            with suppress(
                OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError
            ):
                content = json.loads((folder / name).read_text(encoding="utf-8"))
                about = content.get("about", content)
                if "supertopics" in about["versions"]:
                    # Beside an earlier format, a later one's file is the user's own.
                    is_a_fits = name in _FORMAT_1 and "new_topics" not in content
                    if not is_a_fits or "uncoded" in content or about.get("uncoded"):
                        return present
                    is_later = "cautions" in about or content.get("drivers")
                    return _FORMAT_2 if is_later else _FORMAT_1
    return ()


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
            wording = "The same command will resume from the checkpoints of this fit."
            progress.say(detail("resumable", wording))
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


def remove_superseded(path: Path) -> None:
    """An earlier release's archive, now that project.sqlite has what it held."""
    with suppress(InputError, OSError):
        read_archive(path)  # Somebody else's file of that name stays.
        path.unlink()
