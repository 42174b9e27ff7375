"""`report` and `name`: open a folder, add the user's edits or a language model's, and write it."""

import os
from contextlib import closing
from dataclasses import replace

import pandas as pd

from supertopics.core import progress
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import Note, caution, detail, notice
from supertopics.core.options import DETECT, ReadOptions, spell
from supertopics.core.terminal import listed
from supertopics.core.themes import Themes, Topic
from supertopics.jobs import files
from supertopics.jobs.editing import describe_edits, own_cells, own_columns, table_edits
from supertopics.jobs.folder import open_folder, write_folder
from supertopics.jobs.project import Project
from supertopics.jobs.tables import COLUMNS, with_names
from supertopics.tables import Table
from supertopics.text.naming.language_model import Brief, LanguageModel, Suggestion, suggest_names


def apply_edits(folder: str | os.PathLike[str], options: ReadOptions = DETECT) -> Project:
    """Apply the edits in a folder's topics.csv to its other files."""
    opened = open_folder(folder, options)
    themes, unread = table_edits(opened)
    project = _rewritten(opened, themes, {})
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
    return project


def name_folder(folder: str | os.PathLike[str], url: str, model: str) -> Project:
    """Rename the topics that the user hasn't named. The folder changes only once all are asked."""
    opened = open_folder(folder)
    themes, table = table_edits(opened).themes, opened.topics_file
    briefs = _briefs(opened, themes, table)
    with closing(LanguageModel(url, model)) as writer:
        if not briefs:
            wording = "Every topic has a name of your own, so nothing was sent."
            progress.say(detail("nothing_sent", wording))
            return opened.with_themes(themes)
        progress.say(_what_is_sent(list(briefs.values()), writer))
        suggestions = suggest_names(writer, briefs, themes)
    if unanswered := [number for number in briefs if number not in suggestions]:
        wording = "{model} gave no usable name for {n:counted topic}, whose names stay: {topics}."
        which = listed(unanswered, quoted=False)
        warn(caution("unnamed", wording, model=model, n=len(unanswered), topics=which))
    topics = (_named(topic, suggestions.get(n), themes) for n, topic in enumerate(themes))
    named = replace(themes, topics=tuple(topics))
    tables = {} if table is None else {files.TOPICS: with_names(_by_number(table), named)}
    return _rewritten(opened, named, tables)


def _rewritten(opened: Project, themes: Themes, tables: dict[str, pd.DataFrame]) -> Project:
    assert opened.origin is not None
    folder = opened.origin.folder
    if opened.coding is None and (folder / files.DRIVERS).exists():
        raise InputError(
            f"{folder / files.PROJECT} is missing, so the drivers can't be estimated again. Put it "
            "back, or run the fit again."
        )
    project = opened.with_themes(themes)
    write_folder(project, folder, tables, keep_topics=bool(table_edits(opened).unread))
    regroups = [group.topics for group in themes.groups()] != [(n,) for n in range(len(themes))]
    if opened.coding is None and regroups:
        wording = (
            "The model and the page have the new themes, but this folder is from an earlier "
            "release. Drivers, gaps and the themes in documents.csv need a new fit."
        )
        warn(caution("first_format", wording))
    return project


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
