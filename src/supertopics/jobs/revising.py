"""The commands that change a folder: open it, add a step to its log, and write it.

Each first takes in what the app has saved, and then the user's edits of topics.csv and themes.csv.
"""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import Note, caution, detail, notice
from supertopics.core.options import DETECT, ReadOptions, spell
from supertopics.core.terminal import listed
from supertopics.core.themes import Themes, Topic
from supertopics.jobs import correcting, files
from supertopics.jobs.codebook import FIGURES
from supertopics.jobs.editing import describe_edits, own_cells, own_columns, table_edits
from supertopics.jobs.folder import open_folder, patiently, write_folder
from supertopics.jobs.log import replay, rewordings
from supertopics.jobs.project import Project
from supertopics.jobs.reshaping import Reshaping
from supertopics.jobs.tables import COLUMNS, in_step, with_names
from supertopics.tables import Table, check_writable, write_table
from supertopics.tables.cells import folded
from supertopics.text.naming.language_model import Brief, LanguageModel, Suggestion, suggest_names


def revise(
    folder: str | os.PathLike[str],
    change: Callable[[Project], Project],
    data: Any = None,
    options: ReadOptions = DETECT,
) -> Project:
    """`data` is the table that was fitted, and `options` say how the folder's were saved."""

    def attempt() -> Project:
        opened = open_folder(folder, options)
        if data is not None:
            opened = correcting.with_data(opened, data)
        project = change(with_pending_work(opened))
        write_back(opened, project := opened.with_log(opened.log) if project is opened else project)
        return project

    return patiently(Path(folder).expanduser(), attempt)


def current(folder: str | os.PathLike[str], data: Any = None) -> Project:
    """With all the user's work taken in. The folder doesn't change."""
    place = Path(folder).expanduser()
    project = patiently(place, lambda: open_folder(place))
    return with_pending_work(project if data is None else correcting.with_data(project, data))


def correct_folder(
    folder: str | os.PathLike[str], sheet: Any, data: Any = None, options: ReadOptions = DETECT
) -> Project:
    """Take the sheet's rows as checked. `options` say how it was saved."""
    table = correcting.as_table(sheet, options)
    return revise(folder, lambda project: correcting.with_corrections(project, table), data)


def write_sample(
    folder: str | os.PathLike[str], out: str, n_rows: int, data: Any = None, *, doubtful: bool
) -> int:
    """Returns how many texts the sheet has. The folder doesn't change."""
    check_writable(out)
    project = correcting.with_data(current(folder, data), None)
    sheet, path = correcting.sample(project, n_rows, doubtful=doubtful), Path(out).expanduser()
    if not len(sheet):
        raise InputError("Every text is checked already.")
    if out != "-" and path.exists() and not _is_spent(project, path):
        raise InputError(
            f"--out {out} may hold work of yours, which would be lost. Take it in with "
            "`supertopics correct`, delete it, or choose another file."
        )
    write_table(sheet, out)
    return len(sheet)


def _is_spent(project: Project, path: Path) -> bool:
    header = "".join(rf"{name}\|" for name in correcting.SHEET)
    try:
        return files.is_empty(path) or (
            files.holds_only(path, header)
            and correcting.holds_no_work(project, correcting.as_table(path))
        )
    except InputError:
        return False


def apply_edits(
    folder: str | os.PathLike[str], options: ReadOptions = DETECT, data: Any = None
) -> Project:
    """Apply the edits in a folder's topics.csv and themes.csv to its other files."""
    return revise(folder, lambda project: project, data, options)


def with_pending_work(opened: Project) -> Project:
    assert opened.origin is not None
    pending, reshaping = opened.origin.pending, Reshaping(opened)
    reshaping.set_topics(table_edits(opened).themes)
    if opened.origin.themes is not None:
        reshaping.follow(opened.origin.themes, opened.themes.tree())
    # The tables were edited as they were written, so a theme that they add goes after the app's.
    first, step = len(opened.themes), reshaping.step()
    shift = len(replay(opened.fitted, (*opened.log, *pending))) - first
    edits = tuple(edit.renumbered(lambda n: n + shift * (n >= first)) for edit in step.edits)
    steps = (*pending, *[replace(step, edits=edits)] * bool(edits))
    return opened.with_log((*opened.log, *steps)) if steps else opened


def _say_what_was_read(opened: Project, project: Project) -> None:
    assert opened.origin is not None
    themes, unread = table_edits(opened)
    if unread:
        cells = [f"{column} of topic {listed(ns, quoted=False)}" for column, ns in unread.items()]
        wording = (
            "Only name and theme are read from topics.csv, so your other changes stay in that "
            "file and reach no other: {cells}."
        )
        warn(caution("unread_edits", wording, cells="; ".join(cells)))
    table = opened.topics_file
    if table is not None and (edits := describe_edits(opened.themes, themes)):
        progress.say(
            detail("read_edits", "Read topics.csv ({how}).", how=table.description), *edits
        )
        if not all((topic.name + topic.theme).isascii() for topic in themes):
            wording = "If a name looks wrong, run this again with {option}."
            progress.say(notice("encoding", wording, option=spell("encoding")))
    for step in project.log[len(opened.log) + len(opened.origin.pending) :]:
        if step.summary != "Edited topics":
            progress.say(detail("step", "{summary}.", summary=step.summary))


def name_folder(folder: str | os.PathLike[str], url: str, model: str) -> Project:
    """Rename the topics that the user hasn't named. The folder changes only once all are asked."""
    opened = open_folder(folder)
    edited = with_pending_work(opened)
    themes, briefs = edited.themes, _briefs(edited, edited.themes, opened.topics_file)
    with closing(LanguageModel(url, model)) as writer:
        if not briefs:
            wording = "Every topic has a name of your own, so nothing was sent."
            progress.say(detail("nothing_sent", wording))
            return edited
        progress.say(_what_is_sent(list(briefs.values()), writer))
        suggestions = suggest_names(writer, briefs, themes)
    if unanswered := [number for number in briefs if number not in suggestions]:
        wording = "{model} gave no usable name for {n:counted topic}, whose names stay: {topics}."
        which = listed(unanswered, quoted=False)
        warn(caution("unnamed", wording, model=model, n=len(unanswered), topics=which))
    topics = (_named(topic, suggestions.get(n), themes) for n, topic in enumerate(themes))
    named = replace(themes, topics=tuple(topics))
    for number, definition in rewordings(edited.log).items():
        named = named.with_topic(number, description=definition.description)
    project = edited.with_themes(named)
    write_back(opened, project)
    return project


def write_back(opened: Project, project: Project) -> None:
    """topics.csv is the user's, and is rewritten only where it would otherwise be out of date."""
    assert opened.origin is not None
    folder, table, tree = opened.origin.folder, opened.origin.topics, opened.origin.themes
    themes, before, after = project.themes, opened.findings.page, project.findings.page
    if opened.coding is None and (folder / files.DRIVERS).exists():
        raise InputError(
            f"{folder / files.PROJECT} is missing, so the drivers can't be estimated again. Put it "
            "back, or run the fit again."
        )
    asked, tables = table_edits(opened), {}
    rows = [
        [(t.name, t.theme, t.dropped, t.suggested_name) for t in own]
        for own in (asked.themes, themes)
    ]
    examples = [[row.get("example") for row in page.topics_table] for page in (before, after)]
    is_described = (
        table is not None and own_columns(table, "description") and asked.themes != themes
    )
    if table is not None and (rows[0] != rows[1] or examples[0] != examples[1] or is_described):
        tables[files.TOPICS] = with_names(in_step(_by_number(table), before, after), themes)
    is_read = tree is not None and {*map(folded, tree.names)} <= {
        "theme",
        "parent",
        "description",
        *FIGURES,
    }
    write_folder(
        project, folder, tables, keep_topics=bool(asked.unread), read=[files.THEMES] * is_read
    )
    _say_what_was_read(opened, project)
    regroups = [group.topics for group in themes.groups()] != [(n,) for n in range(len(themes))]
    if opened.coding is None and regroups:
        wording = (
            "The model and the page have the new themes, but this folder is from an earlier "
            "release. Drivers, gaps and the themes in documents.csv need a new fit."
        )
        warn(caution("first_format", wording))


def _by_number(table: Table) -> pd.DataFrame:
    numbers = pd.to_numeric(pd.Series(own_cells(table, "topic")), errors="coerce").to_numpy()
    spelt = {table.names[place]: name for name in COLUMNS for place in own_columns(table, name)}
    numbered = table.frame.rename(columns=spelt).assign(topic=numbers)
    return numbered.dropna(subset="topic").astype({"topic": int})


def _briefs(project: Project, themes: Themes, table: Table | None) -> dict[int, Brief]:
    """The examples are those of topics.csv, where the user can blank what must not be sent."""
    examples: dict[str, str] = {}
    if table is not None and own_columns(table, "example"):
        numbers, texts = (own_cells(table, name) for name in ("topic", "example"))
        examples = {n.removesuffix(".0"): text for n, text in zip(numbers, texts, strict=True)}
    shown = project.findings.page.topics
    return {
        number: Brief(shown[number].words, examples.get(str(number), ""), topic.side)
        for number, topic in enumerate(themes)
        if topic.named_by != "user" and not topic.dropped
    }


def _what_is_sent(briefs: list[Brief], writer: LanguageModel) -> Note:
    quotes = any(brief.example for brief in briefs)
    wording = (
        "Sending to {model} at {address}, for each of {n:counted topic}: its top words"
        + (", its side" if any(brief.side for brief in briefs) else "")
        + (" and its example, which quotes one of your texts." if quotes else ". No text is sent.")
    )
    return notice("sent", wording, model=writer.model, address=writer.address, n=len(briefs))


def _named(topic: Topic, suggestion: Suggestion | None, themes: Themes) -> Topic:
    if suggestion is None:
        return topic
    # Other topics may have been merged into this one by its name.
    is_merged = any(other is not topic and other.subject == topic.subject for other in themes)
    return replace(
        topic,
        name=suggestion.name,
        theme=topic.subject if is_merged else topic.theme,
        suggested_name=suggestion.name,
        description=suggestion.description,
    )
