"""An output folder read back, and written again under edited themes."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.errors import InputError, warn
from supertopics.core.options import ReadOptions, spell
from supertopics.core.themes import Themes
from supertopics.jobs import folder as files
from supertopics.jobs.documents import rewrite_documents
from supertopics.jobs.editing import describe_edits, edited_by_table
from supertopics.jobs.fit_data import FitData
from supertopics.jobs.outputs import ThemedOutputs
from supertopics.jobs.topics import COLUMNS, with_names, with_topic_names
from supertopics.models.storage import MODEL_FILE, load
from supertopics.models.text_model import TextModel
from supertopics.report import current_report_data
from supertopics.tables import (
    Table,
    finish_interrupted_commit,
    read_table,
    replacing_files,
    write_table,
)


@dataclass(frozen=True)
class SavedRun:
    """
    Attributes
    ----------
    drawn : the themes of the folder's outputs
    data : None in a folder of format 1
    table : topics.csv as the user left it, or None if it is gone
    """

    folder: Path
    outputs: ThemedOutputs
    drawn: Themes
    data: FitData | None
    table: Table | None

    @classmethod
    def open(cls, path: str | os.PathLike[str], options: ReadOptions | None = None) -> "SavedRun":
        folder = Path(path).expanduser()
        if folder.is_dir():
            finish_interrupted_commit(folder)
        saved = _read_json(folder / files.REPORT_DATA)
        data = current_report_data(saved)
        drawn = Themes.of_names([topic["name"] for topic in data["topics"]])
        kept = folder / files.FIT_DATA
        fit_data = FitData.read(kept, len(drawn)) if kept.exists() else None
        model = load(folder) if (folder / MODEL_FILE).exists() else None
        if not isinstance(model, TextModel) or len(model.topic_names) != len(drawn):
            model, drawn = None, drawn if fit_data is None else fit_data.drawn
        elif saved["version"] == 1:
            # Then the page's data had the fit's own names, and the model the user's.
            drawn = drawn.renamed(model.topic_names)
        else:
            drawn = model.themes()
        metrics = _read_json(folder / files.METRICS) if (folder / files.METRICS).exists() else None
        topics = folder / files.TOPICS
        table = read_table(topics, options or ReadOptions()) if topics.exists() else None
        return cls(folder, ThemedOutputs(data, model, metrics), drawn, fit_data, table)

    @property
    def themes(self) -> Themes:
        """With the edits in topics.csv."""
        return self.drawn if self.table is None else edited_by_table(self.drawn, self.table)

    def write(self, themes: Themes, *, topics_too: bool = False) -> ThemedOutputs:
        """Make all that follows from the themes again, and replace it all or none."""
        if (data := self.data) is None:
            self._check_regrouping_without_data(themes)
        outputs = self.outputs.regrouped(themes, None if data is None else data.themes)
        with progress.task("Writing"), replacing_files(self.folder) as staging:
            outputs.write(staging)
            if data is not None:
                replace(data, drawn=themes).write(staging / files.FIT_DATA)
                self._rewrite_tables(staging, themes, data)
            if topics_too and self.table is not None:
                write_table(with_names(self._topics_by_number(), themes), staging / files.TOPICS)
        return outputs

    def _rewrite_tables(self, staging: Path, themes: Themes, data: FitData) -> None:
        documents, effects = self.folder / files.DOCUMENTS, self.folder / files.EFFECTS
        with _unless_changed(documents):
            rewrite_documents(documents, staging, themes, data.mentions)
        with _unless_changed(effects):
            table = with_topic_names(read_table(effects).frame, themes)
            write_table(table, staging / files.EFFECTS)

    def _topics_by_number(self) -> pd.DataFrame:
        assert self.table is not None
        numbers = pd.to_numeric(pd.Series(self.table.column("topic").spellings()), errors="coerce")
        table = self.table.frame.rename(columns={self.table.column("topic").name: "topic"})
        return table.assign(topic=numbers).dropna(subset="topic").astype({"topic": int})

    def _check_regrouping_without_data(self, themes: Themes) -> None:
        if (self.folder / files.DRIVERS).exists():
            raise InputError(
                f"{self.folder / files.FIT_DATA} is missing, so the drivers can't be estimated "
                "again. Put it back, or run the fit again."
            )
        if [group.topics for group in themes.groups()] != [(n,) for n in range(len(themes))]:
            warn(
                "The model and the page have the new themes, but this folder is from an earlier "
                "release. Drivers, gaps and the themes in documents.csv need a new fit."
            )


def apply_edits(path: str | os.PathLike[str], options: ReadOptions | None = None) -> ThemedOutputs:
    """Apply the edits in a folder's topics.csv to its other files."""
    run = SavedRun.open(path, options)
    themes = run.themes
    if run.table is not None and (edits := describe_edits(run.drawn, themes)):
        progress.say("\n".join([f"Read {files.TOPICS} ({run.table.description}).", *edits]))
        if not all((topic.name + topic.theme).isascii() for topic in themes):
            progress.say(f"If a name looks wrong, run this again with {spell('encoding')}.")
    return run.write(themes)


def keep_edited_topics(folder: Path, staging: Path, themes: Themes, table: pd.DataFrame) -> None:
    """Copy an earlier topics.csv aside, if writing `table` would lose its edits or columns."""
    if not (folder / files.TOPICS).is_file():
        return
    try:
        earlier = SavedRun.open(folder)
        assert earlier.table is not None
        # Numbers mean nothing from one fit to the next, so only the edits themselves are compared.
        lost: object = _edits(earlier.themes) - _edits(themes) or set(earlier.table.names) - {
            *COLUMNS,
            *table,
        }
    except InputError:
        lost = True
    if lost:
        copies = (f"topics.earlier{f'-{n}' if n > 1 else ''}.csv" for n in count(1))
        copy = next(name for name in copies if not (folder / name).exists())
        shutil.copyfile(folder / files.TOPICS, staging / copy)
        warn(f"The earlier {files.TOPICS} had been edited, so it is kept as {copy}.")


@contextmanager
def _unless_changed(path: Path) -> Iterator[None]:
    """A table that the user has moved or reshaped is theirs, and stays as it is."""
    try:
        yield
    except (ValueError, LookupError, TypeError, FileNotFoundError):
        if path.exists():
            warn(f"{path} is no longer as the fit wrote it, so it keeps its earlier themes.")


def _edits(themes: Themes) -> set[tuple[Any, ...]]:
    return {
        (topic.name, topic.theme, topic.dropped)
        for topic in themes
        if topic != replace(topic, name=topic.fitted_name, theme=topic.fitted_theme, dropped=False)
    }


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give the folder that `supertopics fit` wrote."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). Run the fit again.") from error
