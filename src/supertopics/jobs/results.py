"""The public face of a `Project`: its tables, which the user may change before saving."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core.errors import warn
from supertopics.core.internal import internal
from supertopics.core.notes import caution
from supertopics.core.summary import TopicSummary
from supertopics.core.terminal import listed, plain_table, printable
from supertopics.core.themes import Themes
from supertopics.jobs import files
from supertopics.jobs.editing import edited_by_mapping, edited_by_table
from supertopics.jobs.folder import write_folder
from supertopics.jobs.project import Project
from supertopics.jobs.tables import with_names, with_topic_names
from supertopics.jobs.text_model import TextModel
from supertopics.report import finding, ranking_table, render_summary
from supertopics.tables import read_table

# The attribute that holds each file's table.
_TABLES = {
    "documents": files.DOCUMENTS,
    "topics": files.TOPICS,
    "effects": files.EFFECTS,
    "drivers": files.DRIVERS,
    "gaps": files.GAPS,
    "suspects": files.SUSPECTS,
    "themes": files.THEMES,
    "mentions": files.MENTIONS,
}


@dataclass(repr=False, eq=False)
class Analysis:
    """What `analyze` returns.

    Attributes
    ----------
    model : the model that was evaluated, ready for raw texts
    themes, mentions, topics, documents, effects, drivers, gaps, suspects : the tables of the files
        of those names. `save` applies edits of `topics` as `report` applies those of topics.csv
    metrics : the content of metrics.json
    summary : the topics as plain arrays, for `supertopics.plots`
    """

    _project: Project
    model: TextModel = field(init=False)
    topics: pd.DataFrame = field(init=False)
    documents: pd.DataFrame = field(init=False)
    effects: pd.DataFrame = field(init=False)
    metrics: dict[str, Any] = field(init=False)
    summary: TopicSummary = field(init=False)
    drivers: pd.DataFrame = field(init=False)
    gaps: pd.DataFrame = field(init=False)
    suspects: pd.DataFrame = field(init=False)
    themes: pd.DataFrame = field(init=False)
    mentions: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        project, findings, fit = self._project, self._project.findings, self._project.fit
        assert project.model is not None and findings.metrics is not None and fit is not None
        self.model, self.metrics, self.summary = project.model, findings.metrics, fit.summary
        self.drivers, self.gaps, self.suspects = findings.drivers, findings.gaps, fit.suspects
        self.themes = findings.shares
        self.topics = with_names(fit.topics, project.themes)
        self.effects = with_topic_names(fit.effects, project.themes)

    def __getattr__(self, name: str) -> pd.DataFrame:
        """A table that grows with the corpus is made when it is first asked for."""
        if name == "mentions":
            self.mentions = self._project.mentions_table()
        elif name == "documents" and self._project.documents is not None:
            self.documents = self._project.documents.table(self._project.themes)
        else:
            raise AttributeError(f"'Analysis' object has no attribute {name!r}")
        return vars(self)[name]

    def with_themes(self, themes: Mapping[int, str | None]) -> "Analysis":
        """A new analysis in which some topics are merged or left out, without training.

        `themes` maps topic numbers to themes: `{3: "Waiting", 7: "Waiting", 12: None}` reports two
        topics as one and leaves a third out. "" undoes either. Predictions don't change.
        """
        return self._under(edited_by_mapping(self._edited_themes(), themes))

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the model, the report and the tables into `folder`, all or none, and return it."""
        assert self._project.fit is not None
        place = files.check_folder(folder, files.FIT_FILES, self._project.fit.source)
        if (themes := self._edited_themes()) != self._project.themes:
            self._adopt(themes)
        held = {file: vars(self)[name] for name, file in _TABLES.items() if name in vars(self)}
        write_folder(self.project(), place, held)
        return place

    @internal
    def project(self) -> Project:
        findings = replace(self._project.findings, metrics=self.metrics)
        return replace(self._project, model=self.model, findings=findings)

    def _edited_themes(self) -> Themes:
        """With the edits in `topics`, and else those in the model's names."""
        drawn = self._project.themes
        edited = edited_by_table(drawn, read_table(self.topics))
        names = zip(drawn.names, edited.names, self.model.themes().names, strict=True)
        return edited.renamed([own if new == old else new for old, new, own in names])

    def _under(self, themes: Themes) -> "Analysis":
        """What the user has done to the tables of this analysis is carried over."""
        edited = Analysis(self.project().with_themes(themes))
        edited.effects, edited.suspects = with_topic_names(self.effects, themes), self.suspects
        if "documents" in vars(self) and self._project.documents is not None:
            edited.documents = self.documents
            # The user may have cut the table down to columns that no theme is made from.
            with suppress(KeyError):
                edited.documents = self._project.documents.rethemed(self.documents, themes)
        return edited

    def _adopt(self, themes: Themes) -> None:
        """Apply edits in place. The user may hold the model and the topics, so those stay."""
        pairs = enumerate(zip(self._project.themes, themes, strict=True))
        if gone := [number for number, (old, new) in pairs if new.dropped > old.dropped]:
            wording = "Topics without a row are left out of the themes: {topics}."
            warn(caution("dropped", wording, topics=listed(gone, quoted=False)))
        edited, model, topics = self._under(themes), self.model, self.topics
        model.topic_names[:] = themes.names
        vars(model).update(vars(edited.model), topic_names=model.topic_names)
        named = with_names(topics, themes)
        topics[named.columns] = named
        self.__dict__ = vars(edited) | {"model": model, "topics": topics}

    def _repr_html_(self) -> str:
        return render_summary(self._project.findings.page)

    def __str__(self) -> str:
        page = self._project.findings.page
        ranking = ranking_table(page)
        parts = ["\n".join(finding(page)), plain_table(*ranking[:3]), ranking[3]]
        return printable("\n\n".join(part for part in parts if part))

    def __repr__(self) -> str:
        size = f"{self.metrics['read']['rows']:,} documents, {len(self.topics)} topics"
        return f"<Analysis: {self.metrics['model']}, {size}>"
