"""The output folder: which files are ours, writing them together, and reading them back."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import joblib

from supertopics.core.atomic import check_replaceable, explaining_write_errors
from supertopics.core.errors import InputError, warn
from supertopics.models.storage import MODEL_FILE, load, save
from supertopics.models.text_model import TextModel
from supertopics.report import render_report
from supertopics.tables import finish_interrupted_commit, read_table, replacing_files
from supertopics.tables.cells import cell_text

METRICS, REPORT, REPORT_DATA = "metrics.json", "report.html", "report_data.json"
DOCUMENTS, TOPICS, EFFECTS = "documents.csv", "topics.csv", "effects.csv"
# In each set, the first file shows who wrote the others.
FIT_FILES = (METRICS, REPORT_DATA, MODEL_FILE, REPORT, DOCUMENTS, TOPICS, EFFECTS)
COMPARE_FILES = ("comparison.json", "comparison.csv", "comparison.png")
CHECKPOINTS, EMBEDDINGS = ".supertopics-checkpoints", ".supertopics-embeddings"
_CHECKPOINT_NAME = re.compile(r"[0-9a-f]{32}(\.npz|\.[0-9a-f]{32}\.part)")


def check_folder(path: str | os.PathLike[str], files: tuple[str, ...], source: Any = None) -> Path:
    """Refuse a folder where writing `files` would fail, or would replace somebody else's file."""
    folder = Path(path).expanduser()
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
                f"The input {source} would be replaced by an output. Choose another --out."
            )
    if present and not any(_names_us(folder / name) for name in present if name.endswith(".json")):
        raise InputError(
            f"{folder} holds a {present[0]} that no earlier run there wrote, and it would be "
            "replaced. Move it, or choose another --out."
        )
    return folder


def write_json(path: Path, content: dict[str, Any], *, indent: int | None = 2) -> None:
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def redraw_report(path: str | os.PathLike[str]) -> Path:
    """Draw report.html again, with the names in topics.csv, which model.zip then carries too."""
    folder = Path(path).expanduser()
    if folder.is_dir():
        finish_interrupted_commit(folder)
    try:
        data = json.loads((folder / REPORT_DATA).read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(
            f"Cannot read {folder / REPORT_DATA}: {error.strerror}. Give the folder that "
            "`supertopics fit` wrote."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{folder / REPORT_DATA} is damaged ({error}). Run the fit again."
        ) from error
    render_report(data)  # This checks the data, before anything is taken from it.
    names = [topic["name"] for topic in data["topics"]]
    model = load(folder) if (folder / MODEL_FILE).exists() else None
    named = isinstance(model, TextModel) and len(model.topic_names) == len(names)
    if model is not None and named:
        names = model.topic_names
    edited = _edited_names(folder / TOPICS, names)
    with replacing_files(folder) as staging:
        write_text(staging / REPORT, render_report(data, edited))
        if model is not None and named and edited != names:
            model.topic_names = edited
            save(model, staging / MODEL_FILE)
    return folder / REPORT


def keep_edited_names(folder: Path, staging: Path, names: list[str]) -> None:
    """Copy an earlier topics.csv aside, if someone edited names in it that would be lost."""
    try:
        earlier = json.loads((folder / REPORT_DATA).read_text(encoding="utf-8"))
        automatic = [topic["name"] for topic in earlier["topics"]]
        edited = not set(_edited_names(folder / TOPICS, automatic)) <= {*automatic, *names}
    except (OSError, ValueError, KeyError, TypeError):
        edited = (folder / TOPICS).is_file()
    if edited:
        copies = (f"topics.earlier{f'-{n}' if n > 1 else ''}.csv" for n in count(1))
        copy = next(name for name in copies if not (folder / name).exists())
        shutil.copyfile(folder / TOPICS, staging / copy)
        warn(f"The earlier {TOPICS} had been edited, so it is kept as {copy}.")


@contextmanager
def checkpoints_in(folder: Path, data: str, options: Mapping[str, Any]) -> Iterator[Path]:
    """A place for checkpoints, which stay if the work is interrupted and go once it is saved.

    Each fit has its own, so that it never clears away those of another.
    """
    deciding = {name: value for name, value in options.items() if name not in ("jobs", "scheduler")}
    place = folder / CHECKPOINTS / joblib.hash([os.path.realpath(data), deciding])
    made = [parent for parent in (place, *place.parents) if not parent.exists()]
    try:
        yield place
        _discard(file for file in place.glob("*") if _CHECKPOINT_NAME.fullmatch(file.name))
    finally:
        for empty in dict.fromkeys([place, place.parent, *made]):
            with suppress(OSError):
                empty.rmdir()


def _discard(files: Iterable[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()


def _names_us(path: Path) -> bool:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        return "supertopics" in content.get("about", content)["versions"]
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return False


def _edited_names(path: Path, names: list[str]) -> list[str]:
    """Matched by topic number, so the rows may be sorted or dropped. A blank changes nothing."""
    if not path.exists():
        return names
    table = read_table(path)
    if table.find("topic") is None or table.find("name") is None:
        raise InputError(f"{path} must keep its columns 'topic' and 'name'. {table.overview()}")
    numbers, cells = table.column("topic").cells, table.column("name").cells
    edited = list(names)
    for number, name in zip(map(cell_text, numbers), map(cell_text, cells), strict=True):
        if not name.strip():
            continue
        if not number.strip().isdecimal() or int(number) >= len(names):
            raise InputError(
                f"{path} names the topic {number!r}, but the topics are 0 to {len(names) - 1}."
            )
        edited[int(number)] = name.strip()
    return edited
