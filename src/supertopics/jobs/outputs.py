"""The outputs that follow from the themes, and how they are made again after an edit."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import ThemeData, assess_themes
from supertopics.jobs import folder as files
from supertopics.models.storage import MODEL_FILE, save
from supertopics.models.text_model import TextModel
from supertopics.report import regroup_report_data, render_report
from supertopics.tables import write_table


@dataclass(frozen=True)
class ThemedOutputs:
    """A folder may lack its model or metrics, and one of format 1 has no drivers or gaps."""

    report_data: dict[str, Any]
    model: TextModel | None = None
    metrics: dict[str, Any] | None = None
    drivers: pd.DataFrame | None = None
    gaps: pd.DataFrame | None = None

    def regrouped(self, themes: Themes, data: ThemeData | None) -> "ThemedOutputs":
        """With the drivers and gaps estimated again from `data`. No model is trained."""
        found = None if data is None else assess_themes(data, themes)
        model = self.model
        if model is not None:
            record = replace(model.record(), themes=themes)
            model = model.with_record(record if found is None else replace(record, wave=found.wave))
        report_data = regroup_report_data(self.report_data, themes, found)
        if found is None:
            return ThemedOutputs(report_data, model)
        metrics = self.metrics and found.updated(self.metrics)
        return ThemedOutputs(report_data, model, metrics, found.drivers.table, found.gaps.table)

    def write(self, folder: Path) -> None:
        if self.model is not None:
            save(self.model, folder / MODEL_FILE)
        if self.metrics is not None:
            files.write_json(folder / files.METRICS, self.metrics)
        for name, table in ((files.DRIVERS, self.drivers), (files.GAPS, self.gaps)):
            if table is not None:
                write_table(table, folder / name)
        files.write_json(folder / files.REPORT_DATA, self.report_data, indent=None)
        files.write_text(folder / files.REPORT, render_report(self.report_data))
