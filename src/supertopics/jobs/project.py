"""The project: a fit's rows, passages and themes, the user's edits, and what was found.

A fit makes one, every other job takes one and returns another, and an output folder keeps it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, Self

import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import AssignedPassages
from supertopics.core.state import Saved
from supertopics.core.summary import TopicSummary
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import Rows, ThemeData, assess_themes
from supertopics.jobs.tables import Documents, drivers_table
from supertopics.jobs.text_model import TextModel
from supertopics.models.columns import mentions_table
from supertopics.report import ReportData, regrouped
from supertopics.tables import Table


@dataclass(frozen=True)
class Edit(Saved):
    """One entry of the log. Its fields besides `topic` are those of the `Topic` that it sets."""

    topic: int

    def applied_to(self, themes: Themes) -> Themes:
        changes = {name: value for name, value in vars(self).items() if name != "topic"}
        return themes.with_topic(self.topic, **changes)


@dataclass(frozen=True)
class Suggest(Edit):
    """A language model's name and description."""

    suggested_name: str
    description: str


@dataclass(frozen=True)
class Rename(Edit):
    name: str


@dataclass(frozen=True)
class Move(Edit):
    """Into a theme, which merges it with any other topics there."""

    theme: str


@dataclass(frozen=True)
class Drop(Edit):
    """Out of the themes, or back in."""

    dropped: bool


# By the names that project.sqlite knows them by.
EDITS: dict[str, type[Edit]] = {"suggest": Suggest, "rename": Rename, "move": Move, "drop": Drop}


def edits_between(before: Themes, after: Themes) -> list[Edit]:
    def state(kind: type[Edit], themes: Themes, number: int) -> Edit:
        return kind(number, *(getattr(themes.topics[number], f.name) for f in fields(kind)[1:]))

    return [
        edit
        for number in range(len(after))
        for kind in EDITS.values()
        if (edit := state(kind, after, number)) != state(kind, before, number)
    ]


@dataclass(frozen=True)
class Coding:
    """The rows that were evaluated, and what they mention: all, or a sample of a cluster's.

    Attributes
    ----------
    rows : their outcomes, clusters, segments and controls
    mentions : (rows, topics), as in `Predictions`
    stability, examples : (topics,)
    corpus : their ids, their places in the input and, with quotes, their masked texts
    passages : None for ready counts. A folder of format 2 has neither these nor the `corpus`
    """

    rows: Rows
    mentions: Array
    stability: Array | None
    examples: Sequence[str]
    corpus: Corpus | None = None
    passages: AssignedPassages | None = None

    def theme_data(self) -> ThemeData:
        return ThemeData(self.rows, self.mentions, self.stability)


@dataclass(frozen=True)
class Findings:
    """What follows from the themes. A folder may lack its metrics; its tables aren't read back.

    Attributes
    ----------
    page : all that the report is drawn from
    """

    page: ReportData
    metrics: dict[str, Any] | None
    drivers: pd.DataFrame | None = None
    gaps: pd.DataFrame | None = None
    shares: pd.DataFrame | None = None


@dataclass(frozen=True)
class FitTables:
    """What a fit finds once and for all. The tables have every topic, under no name yet.

    Attributes
    ----------
    source : the input's path, which saving must not replace
    """

    summary: TopicSummary
    topics: pd.DataFrame
    effects: pd.DataFrame
    suspects: pd.DataFrame
    source: Path | None


@dataclass(frozen=True)
class Origin:
    """The folder that a project was opened from, as it was then.

    Attributes
    ----------
    topics : topics.csv as the user left it, or None if it is gone
    stamps : of the files that were read, to tell whether another program has replaced them since
    digests : of the tables as they were last written, by file name
    """

    folder: Path
    topics: Table | None
    stamps: list[object]
    digests: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Project:
    """
    Attributes
    ----------
    fitted : the themes as the fit gave them. `themes` is these with the `log` replayed
    model : None if it was taken out of the folder
    coding, documents : None in a folder of format 1
    fit, origin : the first if it was fitted in this process, the second if it was opened
    """

    fitted: Themes
    log: tuple[Edit, ...]
    model: TextModel | None
    coding: Coding | None
    documents: Documents | None
    findings: Findings
    fit: FitTables | None = None
    origin: Origin | None = None

    @cached_property
    def themes(self) -> Themes:
        return reduce(lambda themes, edit: edit.applied_to(themes), self.log, self.fitted)

    @property
    def topics_file(self) -> Table | None:
        """topics.csv as the user left it in the folder that was opened."""
        return None if self.origin is None else self.origin.topics

    def mentions_table(self) -> pd.DataFrame | None:
        """mentions.csv, which has no rows for ready counts."""
        if self.coding is None or self.coding.corpus is None:
            return None
        passages = self.coding.passages or AssignedPassages.none()
        return mentions_table(self.themes, self.coding.corpus, passages)

    def edited(self, edits: Iterable[Edit]) -> Self:
        """With these in the log, and the drivers and gaps estimated again. No model is trained."""
        project = replace(self, log=(*self.log, *edits))
        themes, model, metrics = project.themes, self.model, self.findings.metrics
        found = None if self.coding is None else assess_themes(self.coding.theme_data(), themes)
        if model is not None:
            record = replace(model.record(), themes=themes)
            model = model.with_record(record if found is None else replace(record, wave=found.wave))
        findings = Findings(regrouped(self.findings.page, themes, found), metrics)
        if found is not None and self.coding is not None:
            tables = (
                drivers_table(found.drivers, self.coding.examples, self.coding.mentions),
                found.gaps.table,
            )
            findings = Findings(
                findings.page, metrics and found.updated(metrics), *tables, found.shares
            )
        return replace(project, model=model, findings=findings)

    def with_themes(self, themes: Themes) -> Self:
        """Edited in whatever way leads to these."""
        return self.edited(edits_between(self.themes, themes))
