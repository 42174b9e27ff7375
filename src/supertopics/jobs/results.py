"""The result of an analysis."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core import progress
from supertopics.core.internal import internal
from supertopics.core.summary import TopicSummary
from supertopics.jobs import folder as files
from supertopics.jobs.documents import DocumentsField, held_documents, write_documents
from supertopics.models.storage import MODEL_FILE, save
from supertopics.models.text_model import TextModel
from supertopics.report import finding, render_report, render_summary
from supertopics.tables import replacing_files, write_table


@dataclass(repr=False, eq=False)
class Analysis:
    """What `analyze` returns.

    Attributes
    ----------
    model : the model that was evaluated, ready for raw texts
    topics, documents, effects : the tables of topics.csv, documents.csv and effects.csv. Names
        edited in `topics` are used by `save`
    metrics : the content of metrics.json
    summary : the topics as plain arrays, for `supertopics.plots`
    """

    model: TextModel
    topics: pd.DataFrame
    documents: pd.DataFrame
    effects: pd.DataFrame
    metrics: dict[str, Any]
    summary: TopicSummary
    _report_data: dict[str, Any] = field(repr=False)
    # The input's path, which `save` must not replace.
    _source: Path | None = None

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the model, the report and the tables into `folder`, all or none, and return it."""
        place = files.check_folder(folder, files.FIT_FILES, self._source)
        for topic, name in zip(self.topics["topic"], self.topics["name"], strict=True):
            automatic = self._report_data["topics"][topic]["name"]
            if isinstance(name, str) and name.strip() and name != automatic:
                self.model.topic_names[topic] = name
        with progress.task("Writing"), replacing_files(place) as staging:
            files.keep_edited_names(place, staging, self.model.topic_names)
            save(self.model, staging / MODEL_FILE)
            write_documents(held_documents(self), self.model, staging / files.DOCUMENTS)
            write_table(self.topics, staging / files.TOPICS)
            write_table(self.effects, staging / files.EFFECTS)
            files.write_json(staging / files.METRICS, self.metrics)
            files.write_json(staging / files.REPORT_DATA, self._report_data, indent=None)
            page = render_report(self._report_data, self.model.topic_names)
            files.write_text(staging / files.REPORT, page)
        return place

    @internal
    def finding(self) -> list[str]:
        """The report's opening sentences."""
        return finding(self._report_data)

    def _repr_html_(self) -> str:
        return render_summary(self._report_data)

    def __repr__(self) -> str:
        size = f"{self.metrics['read']['rows']:,} documents, {len(self.topics)} topics"
        return f"<Analysis: {self.metrics['model']}, {size}>"


# In the class's body, the dataclass would take this for the field's default.
Analysis.documents = DocumentsField()
