"""A new wave in batches, read as the fit read its corpus, with the outcome if it has one."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, collecting_warnings
from supertopics.core.options import spell
from supertopics.core.targets import Classes, LabelSets, Numbers
from supertopics.core.terminal import counted, listed
from supertopics.jobs.columns import column_keys
from supertopics.jobs.predict import read_new_rows, remembered_reading
from supertopics.jobs.settings import Settings
from supertopics.models.base import TopicClassifier
from supertopics.models.coverage import Coverage
from supertopics.models.reference import output_labels
from supertopics.models.text_model import TextModel
from supertopics.tables import TargetCells, as_pandas
from supertopics.text.inputs import as_texts


class WaveReader:
    """What it learns about the input is complete once `batches` has run out.

    Attributes
    ----------
    source : the file's base name, or words such as "a DataFrame"
    """

    def __init__(self, model: TextModel, data: Any, settings: Settings) -> None:
        self._model, self._data, self._settings = model, as_pandas(data), settings
        self._asked = column_keys(settings)["target"]
        self._cells = TargetCells(self._asked or model.record().target_columns)
        self._task = model.record().task or _task_of(model)
        self._coverage = Coverage()
        self._notes: list[str] = []
        self._target_notes: dict[str, None] = {}
        self._target_name: str | None = None
        self._other_labels: set[str] = set()
        self.source = "a list"

    @property
    def has_target(self) -> bool:
        """Whether the outcome's columns have been found."""
        return self._cells.found

    def batches(self) -> Iterator[Corpus]:
        """The rows, ready for the estimator."""
        data, settings = self._data, self._settings
        if not isinstance(data, str | os.PathLike | pd.DataFrame):
            index = data.index if isinstance(data, pd.Series) else None
            data = pd.DataFrame({"text": as_texts(data)}, index=index)
            data.attrs["source"], settings = self.source, replace(settings, text=["text"])
        for batch in read_new_rows(self._model, data, settings, self._coverage, self._cells):
            self.source, self._notes = batch.source, batch.notes
            if self._asked and not self._cells.found:
                raise InputError(
                    f"{batch.source} has no column {listed(self._asked)}. Name the outcome's "
                    f"column with {spell('target')}, or leave that out if the wave has none."
                )
            yield self._with_target(batch) if self._cells.found else batch

    def about(self, doubts: list[str]) -> dict[str, Any]:
        """The part of metrics.json that says what was read. `doubts` were raised on the way."""
        notes = [*self._notes, *self._target_notes, *doubts, *self._coverage.notes()]
        if self._cells.keys and not self._cells.found:
            notes.append(
                f"The wave has no column {listed(self._cells.keys)}, so its outcome is unknown. "
                f"If it has another name, give {spell('target')}."
            )
        if self._other_labels:
            notes.append(
                f"The model doesn't know {counted(len(self._other_labels), 'label')} of this "
                f"wave, and can't predict {listed(sorted(self._other_labels))}."
            )
        with collecting_warnings(silent=True) as cautions:
            if self._model.record().reference is None:  # which would judge the words better
                self._coverage.warn_if_poor()
        named = {"source": self.source, "task": self._task, "target": self._target_name}
        return named | {"notes": notes, "cautions": cautions}

    def _with_target(self, batch: Corpus) -> Corpus:
        notes: list[str] = []
        options = remembered_reading(self._model, self._settings)
        known: set[str] = set()
        if is_classifier := isinstance(self._model.estimator, TopicClassifier):
            known = set(map(str, output_labels(self._model.estimator)))
        if (target := self._cells.parse_latest(self._task, options, notes, known)) is None:
            return batch
        # Later batches would repeat these notes with other counts.
        if self._target_name is None:
            self._target_name, self._target_notes = target.name, dict.fromkeys(notes)
        if is_classifier:
            self._other_labels |= set(map(str, target.classes.tolist())) - known
        return replace(batch, target=target)


def _task_of(model: TextModel) -> str:
    """For a model that didn't record it."""
    if not isinstance(model.estimator, TopicClassifier):
        return Numbers.task
    return (LabelSets if model.estimator.is_multilabel() else Classes).task
