"""The output folder: which files are ours, and whether they may be written."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from supertopics.core.atomic import check_replaceable, explaining_write_errors, local_path
from supertopics.core.errors import InputError
from supertopics.models.storage import MODEL_FILE
from supertopics.tables import finish_interrupted_commit

METRICS, REPORT, REPORT_DATA = "metrics.json", "report.html", "report_data.json"
DOCUMENTS, TOPICS, EFFECTS = "documents.csv", "topics.csv", "effects.csv"
DRIVERS, GAPS, SUSPECTS, FIT_DATA = "drivers.csv", "gaps.csv", "suspects.csv", "fit_data.zip"
NEW_TOPICS = "new_topics.csv"
EMBEDDINGS = ".supertopics-embeddings"
_FORMAT_1 = (METRICS, REPORT_DATA, MODEL_FILE, REPORT, DOCUMENTS, TOPICS, EFFECTS)
FIT_FILES = (*_FORMAT_1, DRIVERS, GAPS, SUSPECTS, FIT_DATA)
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
    return folder


def write_json(path: Path, content: dict[str, Any], *, indent: int | None = 2) -> None:
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")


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
                    # Format 1 had no cautions, and a drivers.csv beside it is the user's own.
                    return _FORMAT_1 if name in _FORMAT_1 and "cautions" not in about else present
    return ()
