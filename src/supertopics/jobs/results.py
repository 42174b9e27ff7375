"""The result of an analysis."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.errors import warn
from supertopics.core.internal import internal
from supertopics.core.summary import TopicSummary
from supertopics.core.terminal import listed, plain_table, printable
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import ThemeData
from supertopics.jobs import folder as files
from supertopics.jobs.documents import (
    DocumentBatches,
    DocumentsField,
    held_documents,
    rethemed,
    write_documents,
)
from supertopics.jobs.editing import edited_by_mapping, edited_by_table
from supertopics.jobs.fit_data import FitData
from supertopics.jobs.outputs import ThemedOutputs
from supertopics.jobs.saved_run import replacing_fit
from supertopics.jobs.topics import with_names, with_topic_names
from supertopics.models.text_model import TextModel
from supertopics.report import finding, ranking_table, render_summary
from supertopics.tables import read_table, write_table


@dataclass(frozen=True)
class Kept:
    """What an analysis needs besides its public tables, to be saved or to have its themes edited.

    Attributes
    ----------
    themes : those that the tables were made with
    all_topics : topics.csv with the rows of dropped topics too
    batches : the whole corpus, where `theme_data` has only a sample
    source : the input's path, which saving must not replace
    """

    themes: Themes
    report_data: dict[str, Any]
    theme_data: ThemeData
    all_topics: pd.DataFrame
    batches: DocumentBatches | None
    source: Path | None

    def mentions(self) -> Array:
        return self.theme_data.mentions if self.batches is None else self.batches.mentions()


@dataclass(repr=False, eq=False)
class Analysis:
    """What `analyze` returns.

    Attributes
    ----------
    model : the model that was evaluated, ready for raw texts
    topics, documents, effects, drivers, gaps, suspects : the tables of the files of those names.
        `save` applies edits of `topics` as the command `report` applies those of topics.csv
    metrics : the content of metrics.json
    summary : the topics as plain arrays, for `supertopics.plots`
    """

    model: TextModel
    topics: pd.DataFrame
    documents: pd.DataFrame
    effects: pd.DataFrame
    metrics: dict[str, Any]
    summary: TopicSummary
    drivers: pd.DataFrame
    gaps: pd.DataFrame
    suspects: pd.DataFrame
    _kept: Kept = field(repr=False)

    def with_themes(self, themes: Mapping[int, str | None]) -> "Analysis":
        """A new analysis in which some topics are merged or left out, without training.

        `themes` maps topic numbers to themes: `{3: "Waiting", 7: "Waiting", 12: None}` reports two
        topics as one and leaves a third out. "" undoes either. Predictions don't change.
        """
        edited = edited_by_mapping(self._edited_themes(), themes)
        return self._regrouped(edited, self._kept.all_topics)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the model, the report and the tables into `folder`, all or none, and return it."""
        place = files.check_folder(folder, files.FIT_FILES, self._kept.source)
        if (themes := self._edited_themes()) != self._kept.themes:
            self._adopt(themes)
        with replacing_fit(place, themes, quotes=self.model.record().quotes) as staging:
            write_documents(held_documents(self), self.model, staging / files.DOCUMENTS)
            write_table(self.topics, staging / files.TOPICS)
            write_table(self.effects, staging / files.EFFECTS)
            write_table(self.suspects, staging / files.SUSPECTS)
            self.outputs().write(staging)
            fit_data = FitData(self._kept.theme_data, self._kept.mentions(), themes)
            fit_data.write(staging, self._kept.report_data)
        return place

    @internal
    def outputs(self) -> ThemedOutputs:
        data = self._kept.report_data
        return ThemedOutputs(data, self.model, self.metrics, self.drivers, self.gaps)

    def _edited_themes(self) -> Themes:
        """With the edits in `topics`, and else those in the model's names."""
        drawn = self._kept.themes
        edited = edited_by_table(drawn, read_table(self.topics))
        names = zip(drawn.names, edited.names, self.model.themes().names, strict=True)
        return edited.renamed([own if new == old else new for old, new, own in names])

    def _adopt(self, themes: Themes) -> None:
        """Apply edits in place. The user may hold the model and the topics, so those stay."""
        pairs = enumerate(zip(self._kept.themes, themes, strict=True))
        if gone := [number for number, (old, new) in pairs if new.dropped > old.dropped]:
            warn(f"Topics without a row are left out of the themes: {listed(gone, quoted=False)}.")
        edited = self._regrouped(themes, self.topics)
        self.model.topic_names[:] = themes.names
        vars(self.model).update(vars(edited.model), topic_names=self.model.topic_names)
        self.topics[edited.topics.columns] = edited.topics
        vars(self).update(vars(edited), model=self.model, topics=self.topics)

    def _regrouped(self, themes: Themes, topics: pd.DataFrame) -> "Analysis":
        kept, documents = self._kept, held_documents(self)
        outputs = self.outputs().regrouped(themes, kept.theme_data)
        if not isinstance(documents, DocumentBatches):
            # The user may have cut the table down to columns that no theme is made from.
            with suppress(KeyError):
                documents = rethemed(documents, themes, kept.mentions())
        assert outputs.model is not None and outputs.metrics is not None
        return Analysis(
            model=outputs.model,
            topics=with_names(topics, themes),
            documents=documents,
            effects=with_topic_names(self.effects, themes),
            metrics=outputs.metrics,
            summary=self.summary,
            drivers=outputs.drivers,
            gaps=outputs.gaps,
            suspects=self.suspects,
            _kept=replace(kept, themes=themes, report_data=outputs.report_data),
        )

    def _repr_html_(self) -> str:
        return render_summary(self._kept.report_data)

    def __str__(self) -> str:
        ranking = ranking_table(self._kept.report_data)
        parts = ["\n".join(finding(self._kept.report_data)), plain_table(*ranking[:3]), ranking[3]]
        return printable("\n\n".join(part for part in parts if part))

    def __repr__(self) -> str:
        size = f"{self.metrics['read']['rows']:,} documents, {len(self.topics)} topics"
        return f"<Analysis: {self.metrics['model']}, {size}>"


# In the class's body, the dataclass would take this for the field's default.
Analysis.documents = DocumentsField()
