"""The slow work behind the app, on a folder whose texts stay encoded from one call to the next."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.codebook import Definition
from supertopics.core.errors import InputError
from supertopics.core.options import ReadOptions
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import assess_themes
from supertopics.jobs import correcting, files
from supertopics.jobs.analyze import fit_project
from supertopics.jobs.browsing import Snapshot
from supertopics.jobs.editing import spelt_as
from supertopics.jobs.exporting import original_table
from supertopics.jobs.folder import open_folder, patiently, without_quotes
from supertopics.jobs.indexing import Mentions, TextIndex
from supertopics.jobs.log import Step
from supertopics.jobs.predict import load_text_model
from supertopics.jobs.project import AtHand, Project
from supertopics.jobs.reshaping import Reshaping
from supertopics.jobs.results import Analysis
from supertopics.jobs.revising import with_pending_work, write_back
from supertopics.jobs.settings import Settings
from supertopics.models.registry import entry_of
from supertopics.tables import Table
from supertopics.tables.columns.roles import guess_roles
from supertopics.tables.sources import read_tables
from supertopics.tables.table import Request

# A little under the coder's threshold, since a reader passes over a stray text at no cost.
_NEAR, _MOST_FOUND, _MOST_BY_TOPICS = 0.3, 1000, 100
_N_SUGGESTIONS, _N_ROWS_TO_GUESS_BY = 12, 1000

# By row, the start and end of a passage.
Spans = dict[int, tuple[int, int]]


class NeedsDataError(InputError):
    """The folder keeps no texts."""


class FirstFormatError(NeedsDataError):
    """Nor anything else of the rows, so that only a new fit will do."""


def fit_folder(data: str, out: str | os.PathLike[str], options: dict[str, Any]) -> Project:
    """Fit a file into a folder, whose edits and checks go on. An interrupted fit resumes."""
    folder = files.check_folder(out, files.FIT_FILES, data)
    with ExitStack() as stack:
        if options.get("quotes", True):  # Unfinished work is as private as the texts.
            unfinished = stack.enter_context(files.checkpoints_in(folder, data, options))
            options = options | {"checkpoint_dir": unfinished}
            options["cache_dir"] = folder / files.EMBEDDINGS
        else:
            without_quotes(folder)  # What would stop the saving stops the fit first.
        analysis = Analysis(fit_project(data, Settings.of(**options), folder))
        analysis.save(folder)
    return analysis.as_saved()


def first_rows(data: Path, reading: ReadOptions, fit: Path | None) -> tuple[Table, dict[int, str]]:
    """And the columns' likely roles. A later wave's go by their names in the `fit`."""
    table = next(read_tables(data, Request(reading, batch_rows=_N_ROWS_TO_GUESS_BY)))
    if not len(table.frame):
        raise InputError(f"{table.source} has no rows of data.")
    guesses = guess_roles(table)
    if fit is None:
        return table, guesses
    model = load_text_model(fit)
    record = model.record()
    named = {"text": model.text_columns, "target": record.target_columns}
    named |= {"id": [model.id_column or ""], "weight": [record.weight_column or ""]}
    known = {n: role for n, name in enumerate(table.names) for role in named if name in named[role]}
    lacking = {role for role, names in named.items() if any(names)} - set(known.values())
    return table, {n: role for n, role in guesses.items() if role in lacking} | known


@dataclass(frozen=True)
class Redefinition:
    """A change in what is coded: a new theme, another description of one, or its `parts`."""

    theme: str
    is_new: bool = False
    description: str = ""
    examples: tuple[str, ...] = ()
    parent: str | None = None
    parts: Mapping[str, str] = field(default_factory=dict)

    def step(self, project: Project) -> Step:
        reshaping, names = Reshaping(project), [entry.name for entry in project.themes.tree()]
        if self.is_new == (spelt_as(self.theme, names) is not None):
            problem = "is a theme already" if self.is_new else "is no longer a theme"
            raise InputError(f"{self.theme!r} {problem}.")
        if self.parts:
            reshaping.split(self.theme, self.parts)
        else:
            reshaping.define(self.theme, self.description, self.examples, self.parent)
        if reshaping.is_empty():
            raise InputError(f"That is the description that {self.theme!r} has now.")
        return reshaping.step()


class Change(NamedTuple):
    """How many `texts` a theme would have, and those that would come and go, in random order."""

    definition: Definition
    texts: int
    came: Spans
    went: Spans


class Review:
    """Any thread may call it."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._fit, self._at_hand, self._reading = folder, "", AtHand(), Lock()
        self._latest: Project | None = None

    def refresh(self, data: Path | None, known: str) -> tuple[TextIndex | None, Snapshot]:
        """Bring the folder's files up to date. The index comes unless its `fit` is `known`."""

        def attempt() -> Project:
            opened = self._opened(data)
            assert opened.origin is not None
            if opened.origin.pending:
                self._read(opened)
            project, head = with_pending_work(opened), opened.origin.stamps.head
            if project is opened and head and head.n_steps == len(opened.log) and self._is_whole:
                return opened
            write_back(opened, opened.with_log(opened.log) if project is opened else project)
            return self._opened(data)

        project = patiently(self._folder, attempt)
        index = None if self._fit == known else TextIndex.of(project, self._fit)
        return index, _snapshot(project)

    def _opened(self, data: Path | None) -> Project:
        project = open_folder(self._folder)
        if project.coding is None and not (self._folder / files.PROJECT).exists():
            raise FirstFormatError(
                "This folder is from the first release, or has lost its project.sqlite, so it has "
                "no texts to read. Give its data file, for a new fit beside it."
            )
        if project.coding is None or project.model is None:
            raise InputError(f"{self._folder} lacks its model.zip. Put it back, or fit again.")
        self._is_whole = project.coding.digests is not None
        if not self._is_whole:
            project = self._with_data(project, data, "is from an earlier release, which kept")
        coding = project.coding
        assert coding and coding.corpus
        cuts = [(cut.by, cut.names, cut.codes) for cut in coding.rows.segmentations]
        outcomes, about = coding.rows.outcomes, project.findings.page.about
        parts = coding.digests, coding.corpus.ids, outcomes.values, cuts, about.settings, data
        if (fit := joblib.hash([repr(project.fitted), *parts])) != self._fit:
            if coding.corpus.texts is None:
                project = self._with_data(project, data, "was fitted so that it keeps")
            self._fit, self._at_hand = fit, replace(project.at_hand, data=data)
        self._latest = replace(project, at_hand=self._at_hand)
        return self._latest

    def _with_data(self, project: Project, data: Path | None, why: str) -> Project:
        if (data := data or project.source) is None or not data.exists():
            source = project.findings.page.about.source
            raise NeedsDataError(f"This folder {why} no texts. Give its data file, {source}.")
        try:
            return correcting.with_data(project, data)
        except InputError as error:
            raise NeedsDataError(str(error)) from error

    def _now(self, data: Path | None) -> Project:
        """With all that is saved, and its texts read."""
        opened = patiently(self._folder, lambda: self._opened(data))
        assert opened.origin is not None
        self._read(opened)
        project = replace(opened, log=(*opened.log, *opened.origin.pending))
        return project if project.teaching == opened.teaching else project.recoded()

    def _read(self, project: Project) -> None:
        with self._reading:
            if project.learner is not None:
                project.read()

    def verify(self, data: Path | None) -> None:
        """Say why that isn't the table that was fitted."""
        original_table(self._opened(data), data)

    def as_fitted(self, data: Path | None) -> tuple[Path, dict[str, str], dict[str, Any]]:
        """The file, its columns' roles by name, and the other options, to fit it again by."""
        project = self._opened(data)
        original_table(project, data)
        source = data or project.source
        assert project.model and source
        record, used = project.model.record(), project.findings.page.about.settings
        named = {**used, "target": record.target_columns}
        roles = {
            str(name): role
            for role in ("text", "target", "id", "weight", "group", "segment", "control", "time")
            for name in np.atleast_1d(named.get(role) or []).tolist()
        }
        options: dict[str, Any] = {
            "task": record.task,
            "model": entry_of(project.model.estimator).name,
        }
        options |= {name: used.get(name) for name in ("holdout", "seed")}
        options |= {"quotes": record.quotes, "better": record.better}
        if used.get("encoder") == used.get("sentiment_encoder"):  # The default is a pair.
            options["encoder"] = used.get("encoder")
        if coded := {t.subject: t for t in project.fitted if t.in_codebook}:
            rows = [(name, topic.description, topic.parent) for name, topic in coded.items()]
            options["codebook"] = pd.DataFrame(rows, columns=["theme", "description", "parent"])
        dialect = {name: own for name, own in vars(project.reading).items() if own is not None}
        return source, roles, {**record.reading, **dialect, **options}

    def warm(self, data: Path | None) -> None:
        """So that the first search or preview needn't wait for the texts to be read."""
        self._read(self._opened(data))

    def plan(self, data: Path | None, change: Redefinition) -> tuple[Themes, Step]:
        """The step, and the themes that it is for."""
        return (project := self._now(data)).themes, change.step(project)

    def preview(self, data: Path | None, change: Redefinition) -> list[Change]:
        """For the theme, or for each of its parts."""
        before = self._now(data)
        after = replace(before, log=(*before.log, change.step(before))).recoded()
        entries = {entry.name: entry for entry in after.themes.tree()}
        had, changes = _texts_of(before, change.theme), list[Change]()
        names = [spelt_as(name, list(entries)) or name for name in change.parts or [change.theme]]
        found = {name: _texts_of(after, name) for name in names}
        went = {row: span for row, span in had.items() if not any(row in f for f in found.values())}
        for name, has in found.items():
            came = {row: span for row, span in has.items() if change.parts or row not in had}
            changes.append(Change(entries[name], len(has), came, {} if changes else went))
        return changes

    def by_meaning(self, data: Path | None, query: str) -> Spans:
        """The nearest first. A model of word counts compares the texts' topics with the query's."""
        # No edit bears on it, so the folder needn't be opened again.
        self._read(project := self._latest or self._opened(data))
        coding, model = project.coding, project.model
        assert coding and coding.corpus and model and project.documents
        if (learner := project.learner) is not None and coding.passages is not None:
            scores = learner.closeness(project.read(), query)
            near = np.flatnonzero(scores > _NEAR)
            return _spans(project, near[np.argsort(-scores[near], kind="stable")[:_MOST_FOUND]])
        if not model.vectorizer.transform([query]).nnz:
            return {}
        wanted = np.sqrt(model.transform([query])[0])
        names = [f"topic_{k}" for k in range(len(wanted))]
        batches = (np.sqrt(t[names].to_numpy()) @ wanted for t in project.documents.batches())
        affinity = np.concatenate(list(batches))[coding.corpus.positions]
        return dict.fromkeys(np.argsort(-affinity)[:_MOST_BY_TOPICS].tolist(), (0, 0))

    def suggestions(self, data: Path | None) -> list[tuple[Definition, Spans]]:
        """Themes for the passages that have none."""
        project = self._now(data)
        if (learner := project.learner) is None:
            return []
        found = learner.suggest(project.read(), _N_SUGGESTIONS)
        return [(theme, _shuffled(project, _spans(project, own))) for theme, own in found]


@lru_cache(2)
def review_of(folder: Path) -> Review:
    return Review(folder)


def on_review(folder: Path, method: Any, *arguments: Any) -> Any:
    """What another process sends, to have a method of `Review` called here."""
    return method(review_of(folder), *arguments)


def _snapshot(project: Project) -> Snapshot:
    coding, standing, rows = project.coding, project.standing, project.checked.rows
    assert coding and coding.corpus and project.origin
    mentions = Mentions.of(standing)
    return Snapshot(
        project.origin.stamps,
        project.fitted,
        project.log,
        project.findings.page,
        standing.rows.answered,
        mentions,
        mentions.bits(coding.corpus, len(project.themes)),
        Mentions.of(coding, rows),
        dict(zip(rows.tolist(), project.checked.checks, strict=True)),
        correcting.most_doubtful(coding, coding.order).astype(np.int32),
        assess_themes(project.theme_data(), project.themes).segments,
        project.learner is not None,
    )


def _texts_of(project: Project, theme: str) -> Spans:
    topics = [n for n, t in enumerate(project.themes) if t.subject == theme and not t.dropped]
    mentions = Mentions.of(project.standing)
    own = np.isin(mentions.cells[:, 0], topics)
    pairs = zip(mentions.rows[own].tolist(), mentions.cells[own, 2:].tolist(), strict=True)
    return _shuffled(project, {row: (start, end) for row, (start, end) in pairs})


def _spans(project: Project, places: Array) -> Spans:
    """Each row's first among those of the coder's passages."""
    assert project.coding and project.coding.passages
    passages, spans = project.coding.passages, Spans()
    for place in places.tolist():
        span = int(passages.start[place]), int(passages.end[place])
        spans.setdefault(int(passages.row[place]), span)
    return spans


def _shuffled(project: Project, spans: Spans) -> Spans:
    assert project.coding is not None
    return {row: spans[row] for row in project.coding.order.tolist() if row in spans}
