"""An output folder read back, and written again under edited themes."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.errors import InputError, warn
from supertopics.core.options import ReadOptions, spell
from supertopics.core.terminal import listed
from supertopics.core.themes import Themes
from supertopics.jobs import folder as files
from supertopics.jobs.checkpoints import remove_unfinished_work
from supertopics.jobs.documents import rewrite_documents
from supertopics.jobs.editing import CUT_SHORT, describe_edits, edited_by_table, unread_edits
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
from supertopics.text.naming import readable

_EARLIER_TOPICS = re.compile(r"topics\.earlier(-\d+)?\.csv")


@dataclass(frozen=True)
class SavedRun:
    """
    Attributes
    ----------
    drawn : the themes of the folder's outputs
    data : None in a folder of format 1
    table : topics.csv as the user left it, or None if it is gone
    stamps : of the files that were read, to tell whether another program has replaced them since
    """

    folder: Path
    outputs: ThemedOutputs
    drawn: Themes
    data: FitData | None
    table: Table | None
    stamps: list[object]

    @classmethod
    def open(cls, path: str | os.PathLike[str], options: ReadOptions | None = None) -> "SavedRun":
        """Refuse a folder whose files are not all of one fit."""
        folder = Path(path).expanduser()
        if folder.is_dir():
            finish_interrupted_commit(folder)
        stamps = _stamps(folder)
        saved = _read_json(folder / files.REPORT_DATA)
        data = current_report_data(saved)
        drawn = Themes.of_names([topic["name"] for topic in data["topics"]])
        fit_data = FitData.read(folder) if (folder / files.FIT_DATA).exists() else None
        if fit_data is not None and not fit_data.is_of_report(data):
            raise _of_another_fit(folder / files.FIT_DATA)
        model = load(folder) if (folder / MODEL_FILE).exists() else None
        if not isinstance(model, TextModel):
            model, drawn = None, drawn if fit_data is None else fit_data.drawn
        elif not _is_of_the_fit(model, data, fit_data):
            raise _of_another_fit(folder / MODEL_FILE)
        elif saved["version"] == 1:
            # Then the page's data had the fit's own names, and the model the user's.
            drawn = drawn.renamed(model.topic_names)
        else:
            drawn = model.themes()
        metrics = _read_json(folder / files.METRICS) if (folder / files.METRICS).exists() else None
        topics = folder / files.TOPICS
        table = read_table(topics, options or ReadOptions()) if topics.exists() else None
        return cls(folder, ThemedOutputs(data, model, metrics), drawn, fit_data, table, stamps)

    @property
    def themes(self) -> Themes:
        """With the edits in topics.csv, which must be of this fit."""
        if self.table is None:
            return self.drawn
        themes = edited_by_table(self.drawn, self.table)
        self.unread_edits()
        return themes

    def unread_edits(self) -> dict[str, list[int]]:
        """By column of topics.csv, the topics whose cells were changed to no effect."""
        if self.table is None:
            return {}
        data = self.outputs.report_data
        fitted = data["topics_table"] or [
            {"words": " ".join(topic["words"]) + CUT_SHORT, "share": topic["share"]}
            for topic in data["topics"]
        ]
        pairs = zip(fitted, self.drawn, strict=True)
        rows = [row | {"side": t.side, "description": t.description} for row, t in pairs]
        return unread_edits(self.table, rows)

    def write(self, themes: Themes, *, topics_too: bool = False) -> ThemedOutputs:
        """Make all that follows from the themes again, and replace it all or none."""
        data, unread = self.data, self.unread_edits()
        # Nothing is said to have happened until it has.
        warnings = [] if data is not None else self._check_regrouping_without_data(themes)
        if unread and not topics_too:
            cells = [f"{c} of topic {listed(ns, quoted=False)}" for c, ns in unread.items()]
            warnings.append(
                f"Only name and theme are read from {files.TOPICS}, so your other changes stay in "
                f"that file and reach no other: {'; '.join(cells)}."
            )
        outputs = self.outputs.regrouped(themes, None if data is None else data.themes)

        def last_step(staging: Path) -> None:
            if _stamps(self.folder) != self.stamps:
                raise InputError(
                    f"A fit or an edit changed {self.folder} while this command worked, so it "
                    "wrote nothing. Run it again."
                )
            edited = [] if data is None else data.changed_tables(self.folder)
            warnings.extend(_keep(self.folder, staging, edited + [files.TOPICS] * bool(unread)))

        with progress.task("Writing"), replacing_files(self.folder, last_step) as staging:
            outputs.write(staging)
            if data is not None:
                warnings += self._rewrite_tables(staging, themes, data)
                replace(data, drawn=themes).write(staging, outputs.report_data)
            if topics_too and self.table is not None:
                write_table(with_names(self._topics_by_number(), themes), staging / files.TOPICS)
        for warning in warnings:
            warn(warning)
        return outputs

    def _rewrite_tables(self, staging: Path, themes: Themes, data: FitData) -> list[str]:
        """A table that the user has moved or reshaped is theirs, and stays as it is."""
        documents, effects = self.folder / files.DOCUMENTS, self.folder / files.EFFECTS
        reshaped = (ValueError, LookupError, TypeError, FileNotFoundError)
        with suppress(*reshaped):
            rewrite_documents(documents, staging, themes, data.mentions)
        with suppress(*reshaped):
            table = with_topic_names(read_table(effects).frame, themes)
            write_table(table, staging / files.EFFECTS)
        return [
            f"{path} is no longer as the fit wrote it, so it keeps its earlier themes."
            for path in (documents, effects)
            if path.exists() and not (staging / path.name).exists()
        ]

    def _topics_by_number(self) -> pd.DataFrame:
        assert self.table is not None
        numbers = pd.to_numeric(pd.Series(self.table.column("topic").spellings()), errors="coerce")
        spelt = {self.table.column(name).name: name for name in COLUMNS if self.table.find(name)}
        table = self.table.frame.rename(columns=spelt)
        return table.assign(topic=numbers).dropna(subset="topic").astype({"topic": int})

    def _check_regrouping_without_data(self, themes: Themes) -> list[str]:
        if (self.folder / files.DRIVERS).exists():
            raise InputError(
                f"{self.folder / files.FIT_DATA} is missing, so the drivers can't be estimated "
                "again. Put it back, or run the fit again."
            )
        if [group.topics for group in themes.groups()] == [(n,) for n in range(len(themes))]:
            return []
        return [
            "The model and the page have the new themes, but this folder is from an earlier "
            "release. Drivers, gaps and the themes in documents.csv need a new fit."
        ]


def apply_edits(path: str | os.PathLike[str], options: ReadOptions | None = None) -> ThemedOutputs:
    """Apply the edits in a folder's topics.csv to its other files."""
    run = SavedRun.open(path, options)
    themes = run.themes
    outputs = run.write(themes)
    if run.table is not None and (edits := describe_edits(run.drawn, themes)):
        progress.say("\n".join([f"Read {files.TOPICS} ({run.table.description}).", *edits]))
        if not all((topic.name + topic.theme).isascii() for topic in themes):
            progress.say(f"If a name looks wrong, run this again with {spell('encoding')}.")
    return outputs


@contextmanager
def replacing_fit(folder: Path, themes: Themes, *, quotes: bool) -> Iterator[Path]:
    """Yield a staging folder for a new fit's files. What the user edited in the last is kept.

    Without `quotes`, all that earlier fits left of the texts goes.
    """
    warnings: list[str] = []

    def last_step(staging: Path) -> None:
        edited = [files.TOPICS] * _would_lose_edits(folder, staging, themes)
        with suppress(InputError):  # There is no earlier fit, or nothing to compare its files with.
            edited += FitData.read(folder).changed_tables(folder)
        warnings.extend(_keep(folder, staging, edited))
        if not quotes:
            for name, table in (without_examples(folder) | without_examples(staging)).items():
                write_table(table, staging / name)
            remove_unfinished_work(folder)

    with progress.task("Writing"), replacing_files(folder, last_step) as staging:
        yield staging
    for warning in warnings:
        warn(warning)


def without_examples(folder: Path) -> dict[str, pd.DataFrame]:
    """The kept copies of topics.csv that quote texts, as they would be without."""
    tables = {}
    for path in folder.glob("topics.earlier*"):
        if not _EARLIER_TOPICS.fullmatch(path.name):
            continue
        try:
            table = read_table(path)
        except InputError as error:
            raise InputError(
                f"An earlier topics.csv may quote texts, and its examples can't be taken out for "
                f"{spell('quotes', False)}. Move it out of the output folder. {error}"
            ) from error
        if table.frame.iloc[:, (places := table.find("example"))].notna().any(axis=None):
            tables[path.name] = table.frame.astype(object)
            tables[path.name].iloc[:, places] = None
    return tables


def _would_lose_edits(folder: Path, staging: Path, themes: Themes) -> bool:
    """Whether the earlier topics.csv has edits or columns that the new one lacks, or may have."""
    old, new = folder / files.TOPICS, staging / files.TOPICS
    if not old.is_file() or old.read_bytes() == new.read_bytes():
        return False
    try:
        earlier = SavedRun.open(folder)
        assert earlier.table is not None
        # Numbers mean nothing from one fit to the next, so only the edits themselves are compared.
        return bool(
            _edits(earlier.themes) - _edits(themes)
            or earlier.unread_edits()
            or set(earlier.table.names) - {*COLUMNS, *read_table(new).names}
        )
    except InputError:
        return True


def _keep(folder: Path, staging: Path, edited: list[str]) -> list[str]:
    """Stage a copy of each `edited` table that is about to be replaced, and word that."""
    warnings = []
    for name in (name for name in edited if (staging / name).exists()):
        copies = (f"{Path(name).stem}.earlier{f'-{n}' if n > 1 else ''}.csv" for n in count(1))
        copy = next(copy for copy in copies if not (folder / copy).exists())
        shutil.copy(folder / name, staging / copy)
        warnings.append(f"The earlier {name} may hold edits of yours, so it is kept as {copy}.")
    return warnings


def _is_of_the_fit(model: TextModel, data: Mapping[str, Any], fit_data: FitData | None) -> bool:
    if len(model.topic_names) != len(data["topics"]):
        return False
    if fit_data is not None and model.record().wave is not None:
        return fit_data.is_of_model(model)
    # Only words are left to go by: no topic's should be much likelier in another.
    words = [readable(word) for word in model.vectorizer.get_feature_names_out()]
    listed_in = np.array([np.isin(words, topic["words"][:5]) for topic in data["topics"]])
    probabilities = model.estimator.topic_word_ @ listed_in.T
    is_alike = (2 * probabilities.diagonal() >= probabilities.max(axis=0)).all()
    return bool(is_alike) and len(words) == data["about"]["settings"]["words"]


def _of_another_fit(path: Path) -> InputError:
    return InputError(
        f"{path} is from another fit than the {files.REPORT_DATA} beside it, so their topics "
        "don't match. Put this fit's own file back, or run the fit again."
    )


def _stamps(folder: Path) -> list[object]:
    stamps: list[object] = []
    for name in (files.REPORT_DATA, files.FIT_DATA, MODEL_FILE, files.TOPICS):
        with suppress(OSError):
            status = (folder / name).stat()
            stamps.append((name, status.st_ino, status.st_size, status.st_mtime_ns))
    return stamps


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
