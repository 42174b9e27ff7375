"""An output folder: opened as a `Project`, and written from one, all or none."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.atomic import taking_turn
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import Note, caution
from supertopics.core.options import DETECT, ReadOptions, spell
from supertopics.core.themes import Themes
from supertopics.jobs import files
from supertopics.jobs.database import (
    Database,
    Head,
    Source,
    append_steps,
    read_database,
    read_head,
    read_steps,
    write_database,
)
from supertopics.jobs.editing import own_columns, table_edits
from supertopics.jobs.log import Step, edits_between
from supertopics.jobs.project import Findings, Origin, Project, Stamps
from supertopics.jobs.tables import COLUMNS, Documents, read_documents, with_topic_names
from supertopics.jobs.text_model import TextModel, load, save
from supertopics.legacy import folders as old_folders
from supertopics.models.storage import MODEL_FILE
from supertopics.report import ReportData, read_report, render_report
from supertopics.tables import (
    finish_interrupted_commit,
    read_table,
    replacing_files,
    write_table,
    write_table_batches,
)

# The tables whose edits no command reads.
_DERIVED = (
    files.DOCUMENTS,
    files.EFFECTS,
    files.DRIVERS,
    files.GAPS,
    files.SUSPECTS,
    files.THEMES,
    files.MENTIONS,
)
# The column in which a table quotes the texts.
_QUOTING = {"topics": "example", "drivers": "example", "mentions": "text", "suspects": "text"}
# What comes of a table that the user has moved or reshaped.
_RESHAPED = (ValueError, LookupError, TypeError, FileNotFoundError)


class FolderChangedError(InputError):
    """Another command wrote the folder in the meantime."""


def open_folder(path: str | os.PathLike[str], options: ReadOptions = DETECT) -> Project:
    """Refuse a folder whose files are not all of one fit. `options` are for edited tables."""
    folder = Path(path).expanduser()
    if folder.is_dir():
        finish_interrupted_commit(folder)
    stamps, saved = folder_stamps(folder), _read_json(folder / files.REPORT_DATA)
    page = read_report(saved)
    kept, model = _read_kept(folder, saved, page), _read_model(folder)
    if model is not None and len(model.topic_names) != len(page.topics):
        raise _of_another_fit(folder / MODEL_FILE)
    metrics = _read_json(folder / files.METRICS) if (folder / files.METRICS).exists() else None
    topics = (
        read_table(folder / files.TOPICS, options) if (folder / files.TOPICS).exists() else None
    )
    digests = kept.digests if kept else {}
    is_edited = files.THEMES in _changed_tables(folder, digests, [files.THEMES])
    tree = read_table(folder / files.THEMES, options) if is_edited else None
    findings, origin = Findings(page, metrics), Origin(folder, topics, stamps, digests, tree)
    if kept is None:
        names = [topic.name for topic in page.topics]
        themes = old_folders.themes_without_data(names, model, saved["version"])
        project = Project(
            *old_folders.with_a_log(themes), model, None, None, findings, origin=origin
        )
    else:
        batches = partial(read_documents, folder / files.DOCUMENTS)
        documents = Documents(batches, kept.all_mentions, kept.coding.rows.routed())
        applied, source = len(kept.log) - kept.n_pending, kept.source
        if source.path is not None and not source.path.exists():  # They may have moved together.
            source = replace(source, path=folder.absolute().parent / source.path.name)
        origin = replace(origin, pending=kept.log[applied:], source=source)
        parts = kept.fitted, kept.log[:applied], model, kept.coding, documents, findings
        project = Project(*parts, origin=origin, orphans=kept.orphans)
    if model is not None and not _is_of_the_fit(model, project):
        raise _of_another_fit(folder / MODEL_FILE)
    # The model may have been given other names in Python, and saved here again.
    if model is not None and kept and (renamed := edits_between(project.themes, model.themes())):
        step = Step("Renamed topics", tuple(renamed))
        if origin.pending:
            return replace(project, origin=replace(origin, pending=(*origin.pending, step)))
        return replace(project, log=(*kept.log, step))
    return project


def save_step(folder: Path, head: Head, step: Step) -> None:
    """At once, and in a time that the corpus doesn't affect. The next command takes it in."""
    with taking_turn(folder):
        if read_head(folder / files.PROJECT) != head:
            raise FolderChangedError(f"A fit or an edit has just changed {folder}. Try again.")
        append_steps(folder / files.PROJECT, (step,), head.n_steps)


def read_page(folder: Path) -> ReportData:
    return read_report(_read_json(folder / files.REPORT_DATA))


def patiently(folder: Path, attempt: Callable[[], Project]) -> Project:
    """If another writer gets in first, start again from what it wrote, and make the rest wait."""
    stamps = folder_stamps(folder)
    try:
        return attempt()
    except InputError as error:
        # Files that are read while they are replaced may seem to be of two fits.
        if not isinstance(error, FolderChangedError) and folder_stamps(folder) == stamps:
            raise
    with taking_turn(folder):
        return attempt()


def write_folder(
    project: Project,
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    *,
    keep_topics: bool = False,
    read: Collection[str] = (),
    stamps: Stamps | None = None,
) -> None:
    """Write all that follows from the project, and these `tables` as they are, by file name.

    A table that the user has edited is first copied aside, unless all its edits were `read`, and
    topics.csv too if `keep_topics`.
    Nothing is said to have happened until it has. The folder must still have the `stamps`.
    """
    origin, warnings = project.origin, list[Note]()

    def last_step(staging: Path) -> None:
        then, now = stamps if origin is None else origin.stamps, folder_stamps(folder)
        head = Head.of(project.fitted, project.log)
        if origin and now.head and origin.stamps == (now.files, head):
            # This adds no step, so those that the app has saved meanwhile can follow as they are.
            later = read_steps(folder / files.PROJECT, head.n_steps)
            append_steps(staging / files.PROJECT, later, head.n_steps)
        elif then not in (None, now):
            raise FolderChangedError(
                f"A fit or an edit changed {folder} while this command worked, so it wrote "
                "nothing. Run it again."
            )
        if origin is None:
            edited = _edited_in_an_earlier_fit(folder, staging, project)
        else:
            edited = _changed_tables(folder, origin.digests) + [files.TOPICS] * keep_topics
            # A folder of format 2 had none of ours.
            own = (name for name in (files.THEMES, files.MENTIONS) if name not in origin.digests)
            edited += [name for name in own if (folder / name).exists()]
        warnings.extend(_keep(folder, staging, [name for name in edited if name not in read]))
        if origin is None and project.model is not None and not project.model.record().quotes:
            for name, table in (without_quotes(folder) | without_quotes(staging)).items():
                write_table(table, staging / name)
            files.remove_unfinished_work(folder)
            for damaged in folder.glob("project.earlier*.sqlite"):
                damaged.unlink()

    with progress.task("Writing"), replacing_files(folder, last_step) as staging:
        for name, table in (_tables(project) | dict(tables)).items():
            write_table(table, staging / name)
        if _has_mentions(project) and files.MENTIONS not in tables:
            write_table_batches(project.mentions_tables(), staging / files.MENTIONS)
        if project.documents is not None and files.DOCUMENTS not in tables:
            warnings += _write_documents(project, staging)
        _write_results(project, staging)
        # Hashed before the turn, during which the app can't save.
        _changed_tables(folder, origin.digests if origin else {})
    if project.coding is not None:
        files.remove_superseded(folder / old_folders.FIT_DATA)
    for warning in warnings:
        warn(warning)


def without_quotes(folder: Path) -> dict[str, pd.DataFrame]:
    """The copies of edited tables that quote texts, as they would be without."""
    tables = {}
    for path in folder.glob("*.earlier*.csv"):
        stem = re.sub(r"\.earlier(-\d+)?\.csv$", "", path.name)
        if stem not in _QUOTING:
            continue
        try:
            table = read_table(path)
        except InputError as error:
            raise InputError(
                f"An earlier {stem}.csv may quote texts, and they can't be taken out for "
                f"{spell('quotes', False)}. Move it out of the output folder. {error}"
            ) from error
        if (
            table.frame.iloc[:, (places := own_columns(table, _QUOTING[stem]))]
            .notna()
            .any(axis=None)
        ):
            tables[path.name] = table.frame.astype(object)
            tables[path.name].iloc[:, places] = None
    return tables


# Reading.


def _read_kept(folder: Path, saved: Mapping[str, Any], page: ReportData) -> Database | None:
    kept: Database | None
    if (path := folder / files.PROJECT).exists():
        kept = read_database(path)
        kept = kept if kept.fit == _fit_digest(saved) else None
    elif (path := folder / old_folders.FIT_DATA).exists():
        kept = old_folders.read_fit_data(path, page)
    else:
        return None
    if kept is None:
        raise _of_another_fit(path)
    return kept


def _read_model(folder: Path) -> TextModel | None:
    model = load(folder) if (folder / MODEL_FILE).exists() else None
    return model if isinstance(model, TextModel) else None


def _is_of_the_fit(model: TextModel, project: Project) -> bool:
    """Whether it has the project's topics, and counted the same mentions of them."""
    page = project.findings.page
    if project.coding is None or (wave := model.record().wave) is None:
        top_words = [topic.words for topic in page.topics]
        return old_folders.has_these_words(model, top_words, page.about.settings.get("words"))
    if [t.fitted_name for t in project.themes] != [t.fitted_name for t in model.themes()]:
        return False
    return project.theme_data().gave(wave)


def _of_another_fit(path: Path) -> InputError:
    return InputError(
        f"{path} is from another fit than the {files.REPORT_DATA} beside it, so their topics "
        "don't match. Put this fit's own file back, or run the fit again."
    )


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give the folder that `supertopics fit` wrote."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). Run the fit again.") from error


def folder_stamps(folder: Path) -> Stamps:
    names = (files.REPORT_DATA, MODEL_FILE, files.TOPICS, files.THEMES)
    return Stamps([_stamp(folder / name) for name in names], read_head(folder / files.PROJECT))


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


# Writing.


def _has_mentions(project: Project) -> bool:
    return project.coding is not None and project.coding.corpus is not None


def _tables(project: Project) -> dict[str, pd.DataFrame]:
    findings = project.findings
    tables = {files.DRIVERS: findings.drivers, files.GAPS: findings.gaps}
    # A folder of format 2 has no mentions to list, and a themes.csv in it is the user's own.
    tables |= {files.THEMES: findings.shares} if _has_mentions(project) else {}
    return {name: table for name, table in tables.items() if table is not None}


def _write_documents(project: Project, staging: Path) -> list[Note]:
    """In a folder that was opened, the effects too. One that the user has reshaped stays."""
    tolerated = () if project.origin is None else _RESHAPED
    with (
        suppress(*tolerated),
        closing(project.checked_documents().under(project.themes)) as batches,
    ):
        write_table_batches(batches, staging / files.DOCUMENTS)
    if project.origin is None:
        return []
    documents, effects = (project.origin.folder / name for name in (files.DOCUMENTS, files.EFFECTS))
    with suppress(*tolerated):
        write_table(
            with_topic_names(read_table(effects).frame, project.themes), staging / effects.name
        )
    wording = "{path} is no longer as the fit wrote it, so it keeps its earlier themes."
    return [
        caution("reshaped", wording, path=path)
        for path in (documents, effects)
        if path.exists() and not (staging / path.name).exists()
    ]


def _write_results(project: Project, staging: Path) -> None:
    """After the tables, whose digests the database keeps."""
    page, metrics = project.findings.page, project.findings.metrics
    if project.model is not None:
        save(project.model, staging / MODEL_FILE)
    if metrics is not None:
        files.write_json(staging / files.METRICS, metrics)
    files.write_json(staging / files.REPORT_DATA, saved := page.to_json(), indent=None)
    files.write_text(staging / files.REPORT, render_report(page))
    if project.coding is None or project.documents is None:
        return
    digests = {} if project.origin is None else dict(project.origin.digests)
    digests |= {name: _digest(staging / name) for name in _DERIVED if (staging / name).exists()}
    parts = project.fitted, project.log, project.coding, project.documents.mentions
    kept = Database(
        *parts,
        _fit_digest(saved),
        digests,
        project.orphans,
        source=Source(project.source, project.reading),
    )
    write_database(staging / files.PROJECT, kept)


def _fit_digest(saved: Mapping[str, Any]) -> str:
    lasting = json.dumps([saved.get("about"), saved.get("topics_table")], sort_keys=True)
    return hashlib.sha256(lasting.encode()).hexdigest()


def _digest(path: Path) -> str:
    return _digest_as_of(path, _stamp(path), path.stat().st_ctime_ns)


@lru_cache(len(_DERIVED))
def _digest_as_of(path: Path, *stamp: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


# Keeping what the user has edited.


def _changed_tables(
    folder: Path, digests: Mapping[str, str], names: Iterable[str] = _DERIVED
) -> list[str]:
    present = [name for name in names if name in digests and (folder / name).is_file()]
    return [name for name in present if _digest(folder / name) != digests[name]]


def _edited_in_an_earlier_fit(folder: Path, staging: Path, project: Project) -> list[str]:
    edited = [files.TOPICS] * _would_lose_edits(folder, staging, project.themes)
    try:
        return edited + _changed_tables(folder, read_database(folder / files.PROJECT).digests)
    except InputError:  # Something may yet be saved of a damaged one, but it holds the texts.
        may_stay = project.model is not None and project.model.record().quotes
        return edited + [files.PROJECT] * (may_stay and (folder / files.PROJECT).exists())


def _would_lose_edits(folder: Path, staging: Path, themes: Themes) -> bool:
    """Whether the earlier topics.csv has edits or columns that the new one lacks, or may have."""
    old, new = folder / files.TOPICS, staging / files.TOPICS
    if not old.is_file() or old.read_bytes() == new.read_bytes():
        return False
    try:
        earlier = table_edits(open_folder(folder))
        # Numbers mean nothing from one fit to the next, so only the edits themselves are compared.
        return bool(
            _users_own(earlier.themes) - _users_own(themes)
            or earlier.unread
            or set(read_table(old).names) - {*COLUMNS, *read_table(new).names}
        )
    except InputError:
        return True


def _users_own(themes: Themes) -> set[tuple[str, str, bool]]:
    pairs = (((t.name, t.theme, t.dropped), (t.fitted_name, t.fitted_theme, False)) for t in themes)
    return {now for now, fitted in pairs if now != fitted}


def _keep(folder: Path, staging: Path, edited: Iterable[str]) -> list[Note]:
    """Stage a copy of each `edited` table that is about to be replaced, and word that."""
    warnings = []
    for name in (name for name in edited if (staging / name).exists()):
        stem, ending = name.split(".")
        copies = (f"{stem}.earlier{f'-{n}' if n > 1 else ''}.{ending}" for n in count(1))
        copy = next(copy for copy in copies if not (folder / copy).exists())
        shutil.copy(folder / name, staging / copy)
        wording = "The earlier {name} may hold edits of yours, so it is kept as {copy}."
        warnings.append(caution("kept_aside", wording, name=name, copy=copy))
    return warnings
