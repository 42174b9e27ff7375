"""The public face of a `Project`: its tables, which the user may change before saving."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.errors import warn
from supertopics.core.internal import internal
from supertopics.core.notes import Severity, caution
from supertopics.core.summary import TopicSummary
from supertopics.core.terminal import listed, plain_table, printable
from supertopics.jobs import correcting, files
from supertopics.jobs.editing import edited_by_mapping, edited_by_table
from supertopics.jobs.exporting import export
from supertopics.jobs.folder import folder_stamps, patiently, write_folder
from supertopics.jobs.project import Project
from supertopics.jobs.refitting import carried_over
from supertopics.jobs.reshaping import Reshaping
from supertopics.jobs.tables import in_step, with_names, with_topic_names
from supertopics.jobs.text_model import TextModel
from supertopics.jobs.tracking.series import update_waves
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
        of those names. `save` applies edits of `topics` and `themes` as `report` does of the files
    history : a row for each edit or batch of checks, for `undo`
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
    history: pd.DataFrame = field(init=False)

    def __post_init__(self) -> None:
        project, findings, fit = self._project, self._project.findings, self._project.fit
        assert project.model is not None and findings.metrics is not None and fit is not None
        self.model, self.metrics, self.summary = project.model, findings.metrics, fit.summary
        self.drivers, self.gaps, self.suspects = findings.drivers, findings.gaps, fit.suspects
        assert findings.shares is not None
        self.themes, self.history = findings.shares.copy(), correcting.history(project)
        self.topics = with_names(fit.topics, project.themes)
        self.effects = with_topic_names(fit.effects, project.themes)

    def __getattr__(self, name: str) -> pd.DataFrame:
        """A table that grows with the corpus is made when it is first asked for."""
        if name == "mentions":
            self.mentions = self._project.mentions_table()
        elif name == "documents" and self._project.documents is not None:
            self.documents = self._project.checked_documents().table(self._project.themes)
        else:
            raise AttributeError(f"'Analysis' object has no attribute {name!r}")
        return vars(self)[name]

    def sample(self, rows: int = 200, *, doubtful: bool = False) -> pd.DataFrame:
        """The next unchecked texts, in a fixed random order: `row`, `id`, `text` and `themes`.

        `doubtful` gives those that would teach most, which measure no accuracy.
        """
        return correcting.sample(self._settled(), rows, doubtful=doubtful)

    def with_corrections(self, sheet: Any) -> "Analysis":
        """A new analysis in which each row of `sheet`, a DataFrame or a file, is checked.

        A row is found by `id`, or else `row`. Its `themes` are joined by "|", and
        "Waiting:complaint" also sets a sentiment. The passage model learns, and recodes the rest.
        """
        return self._under(correcting.with_corrections(self._settled(), correcting.as_table(sheet)))

    def with_definition(
        self,
        theme: str,
        description: str | None = None,
        *,
        examples: Sequence[str] = (),
        parent: str | None = None,
        sentiments: Sequence[str] = (),
    ) -> "Analysis":
        """A new analysis in which a theme is added, or reworded, or moved under a `parent`.

        The telling words of any `examples` are added to its description. The texts are recoded.
        A new theme is split by these `sentiments`, or else by those that the texts have of it.
        """
        reshaping = Reshaping(self._settled())
        reshaping.define(theme, description, examples, parent, sentiments)
        return self._under(reshaping.project())

    def with_themes(self, themes: Mapping[Any, str | Mapping[str, str] | None]) -> "Analysis":
        """A new analysis in which themes are renamed, merged, split or left out.

        `themes` maps topic numbers to themes: `{3: "Waiting", 7: "Waiting", 12: None}` reports two
        topics as one and leaves a third out. "" undoes either. A theme's name stands for all its
        topics, and may be mapped to its parts: `{"Food": {"Taste": "bland", "Portions": "size"}}`.
        Predictions don't change.
        """
        reshaping, by_name = Reshaping(self._settled()), dict[str, Any]()
        by_number: Any = themes
        if isinstance(themes, Mapping):
            by_name = {key: new for key, new in themes.items() if isinstance(key, str)}
            by_number = {key: new for key, new in themes.items() if key not in by_name}
        reshaping.set_topics(edited_by_mapping(reshaping.themes, by_number))
        for name, new in by_name.items():
            if new is None:
                reshaping.drop(name)
            elif isinstance(new, Mapping):
                reshaping.split(name, new)
        others = {n: new for n, new in by_name.items() if not isinstance(new, Mapping | None)}
        reshaping.rename_all(others)
        return self._under(reshaping.project())

    def undo(self, step: int | None = None, *, rows: Iterable[int] = ()) -> "Analysis":
        """A new analysis without that step of `history`, or the last, or those rows' checks."""
        return self._under(correcting.undo(self._settled(), step, rows))

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the model, the report and the tables into `folder`, all or none, and return it.

        Edits and checks that the folder holds are carried over into what is written.
        """
        assert self._project.fit is not None
        place = files.check_folder(folder, files.FIT_FILES, self._project.fit.source)
        self._saved = self._write(place)
        update_waves(place)
        return place

    def export(self, path: str | os.PathLike[str], data: Any = None) -> list[Path]:
        """Write your table with a 0/1 column per theme, or the codebook, and return the files.

        `path` ends in .xlsx, which also has the drivers and crosstabs, .sav, .csv or .qdc. Give
        `data`, the table that was fitted, if it has moved or this analysis has been pickled.
        """
        return export(self._settled(), path, data)

    @internal
    def as_saved(self) -> Project:
        """With the work that `save` found in its folder."""
        return self._saved

    def _write(self, folder: Path) -> Project:
        if (project := self._settled()).log != self._project.log:
            self._adopt(project)

        def attempt() -> Project:
            stamps = folder_stamps(folder)
            carried, notes = carried_over(self.project(), folder)
            whole = self._under(carried) if notes else self
            held = {
                file: vars(whole)[name] for name, file in _TABLES.items() if name in vars(whole)
            }
            write_folder(whole.project(), folder, held, stamps=stamps)
            for note in notes:
                (warn if note.severity == Severity.CAUTION else progress.say)(note)
            return whole.project()

        return patiently(folder, attempt)

    @internal
    def project(self) -> Project:
        findings = replace(self._project.findings, metrics=self.metrics)
        return replace(self._project, model=self.model, findings=findings)

    def _settled(self) -> Project:
        """With the edits in `themes` and `topics`, and else those in the model's names."""
        project, drawn = self.project(), self._project.themes
        edited, reshaping = edited_by_table(drawn, read_table(self.topics)), Reshaping(project)
        names = zip(drawn.names, edited.names, self.model.themes().names, strict=True)
        reshaping.set_topics(
            edited.renamed([own if new == old else new for old, new, own in names])
        )
        if not self.themes.equals(project.findings.shares):
            reshaping.follow(read_table(self.themes), drawn.tree())
        return project if reshaping.is_empty() else reshaping.project()

    def _under(self, project: Project) -> "Analysis":
        """What the user has done to the tables of this analysis is carried over."""
        assert project.fit is not None
        themes, pages = project.themes, (self._project.findings.page, project.findings.page)
        fit = replace(project.fit, topics=in_step(project.fit.topics, *pages))
        edited = Analysis(replace(project, fit=fit))
        edited.effects, edited.suspects = with_topic_names(self.effects, themes), self.suspects
        if "documents" in vars(self) and self._project.documents is not None:
            edited.documents = self.documents
            # The user may have cut the table down to columns that no theme is made from.
            with suppress(KeyError):
                edited.documents = project.checked_documents().rethemed(self.documents, themes)
        return edited

    def _adopt(self, project: Project) -> None:
        """Apply edits in place. The user may hold the model and the topics, so those stay."""
        themes, rowless = (
            project.themes,
            edited_by_table(self._project.themes, read_table(self.topics)),
        )
        pairs = enumerate(zip(self._project.themes, rowless, strict=True))
        if gone := [number for number, (old, new) in pairs if new.dropped > old.dropped]:
            wording = "Topics without a row are left out of the themes: {topics}."
            warn(caution("dropped", wording, topics=listed(gone, quoted=False)))
        edited, model, topics = self._under(project), self.model, self.topics
        model.topic_names[:] = themes.names
        vars(model).update(vars(edited.model), topic_names=model.topic_names)
        pages = self._project.findings.page, project.findings.page
        named = with_names(in_step(topics, *pages), themes)
        if named.index.equals(topics.index):
            topics[named.columns] = named
        else:
            topics = named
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
