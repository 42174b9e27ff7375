"""Code a new wave with a model's themes, and set it beside the corpus that it was fitted on."""

import json
import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from supertopics.core import progress
from supertopics.core.errors import InputError, collecting_warnings, warn
from supertopics.core.internal import internal
from supertopics.core.notes import Note, caution, notice
from supertopics.core.options import spell
from supertopics.core.targets import KINDS
from supertopics.core.themes import Group
from supertopics.evaluation import drift
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.stats.totals import mean_difference
from supertopics.evaluation.themes.drivers import group_columns
from supertopics.evaluation.themes.gaps import COLUMNS, Gaps
from supertopics.jobs import files
from supertopics.jobs.record import non_answer_notes, private_notes, versions, worded
from supertopics.jobs.settings import Settings
from supertopics.jobs.text_model import TextModel
from supertopics.jobs.tracking.subjects import NewSubjects, new_subjects, without_spillover
from supertopics.jobs.tracking.wave import WaveReader, WaveSums
from supertopics.models.fit_record import FitRecord
from supertopics.models.registry import entry_of
from supertopics.models.storage import MODEL_FILE
from supertopics.report import render_tracking, tracking_finding
from supertopics.tables import replacing_files, write_table, write_table_batches

TRACK_FILES = (files.METRICS, files.REPORT, files.DOCUMENTS, files.GAPS, files.NEW_TOPICS)
# About 50,000 rows. More wait on disk, in a file that has no name and goes with the result.
_BYTES_IN_MEMORY = 16_000_000


def check_track_folder(path: str | os.PathLike[str], source: Any = None) -> Path:
    """Refuse what `fit` would, and a fit's own folder, whose report and tables would be lost."""
    if any((Path(path).expanduser() / name).exists() for name in (MODEL_FILE, files.REPORT_DATA)):
        raise InputError(
            f"{path} holds the results of a fit, and those of the new wave would replace them. "
            "Choose another folder."
        )
    return files.check_folder(path, TRACK_FILES, source)


class CodedBatches:
    """The tables of documents.csv, kept until they are written or asked for. They hold no text."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._n_tables = 0
        weakref.finalize(self, self._file.close)

    def add(self, table: pd.DataFrame) -> None:
        """Keep the next batch."""
        pickle.dump(table, self._file)
        self._n_tables += 1

    def __iter__(self) -> Iterator[pd.DataFrame]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._n_tables))


@dataclass(repr=False, eq=False)
class Tracking:
    """What `TextModel.track` returns.

    Attributes
    ----------
    gaps, new_topics : the tables of gaps.csv and new_topics.csv
    metrics : the content of metrics.json. Its `trusted` is False if its `cautions` has any
    """

    gaps: pd.DataFrame
    new_topics: pd.DataFrame
    metrics: dict[str, Any]
    _batches: CodedBatches
    # The input's path, which `save` must not replace.
    _source: Path | None = None

    @cached_property
    def documents(self) -> pd.DataFrame:
        """The table of documents.csv. `save` writes it without holding it whole."""
        return pd.concat(self._batches)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report and the tables into `folder`, all or none, and return it."""
        place = check_track_folder(folder, self._source)
        with progress.task("Writing"), replacing_files(place) as staging:
            write_table_batches(iter(self._batches), staging / files.DOCUMENTS)
            write_table(self.gaps, staging / files.GAPS)
            write_table(self.new_topics, staging / files.NEW_TOPICS)
            files.write_json(staging / files.METRICS, self.metrics)
            files.write_text(staging / files.REPORT, render_tracking(self.metrics))
        return place

    @internal
    def finding(self) -> list[str]:
        """The report's opening sentences."""
        return tracking_finding(self.metrics)

    def __str__(self) -> str:
        return "\n".join(self.finding())

    def __repr__(self) -> str:
        n_rows, n_new = self.metrics["read"]["rows"], len(self.new_topics)
        return f"<Tracking: {n_rows:,} documents, {n_new} new or rising subjects>"


def track(model: TextModel, data: Any, settings: Settings) -> Tracking:
    """One pass over `data`: a path, a data frame or a list of texts."""
    quotes = settings.quotes and model.record().quotes
    with private_notes(quotes=quotes):
        return _track(model, data, settings, quotes)


def _track(model: TextModel, data: Any, settings: Settings, quotes: bool) -> Tracking:
    reader, sums, documents = WaveReader(model, data, settings), WaveSums(model), CodedBatches()
    with config_context(transform_output="default"), collecting_warnings(silent=True) as doubts:
        for table in _code(model, reader, sums):
            documents.add(table)
    if not sums.n_answers:
        raise InputError(
            f"There is no usable text: every row of {reader.source} is blank or a non-answer."
        )

    with progress.task("Looking for new subjects"), progress.reporting_to(None):
        subjects = new_subjects(model, sums.texts.columns[0].tolist(), quotes=quotes)
    gaps = compare_waves(model.record(), sums, reader.source)
    spilt: list[Note] = []
    if (earlier := model.record().wave) is not None and subjects.found:
        mentions = sums.texts.columns[1][subjects.rows]
        gaps, spilt = without_spillover(gaps, earlier, mentions, subjects.found)
    metrics = tracking_metrics(model, sums, gaps, subjects, reader.about(doubts))
    # They qualify the themes, and by themselves say nothing against the predictions.
    metrics["notes" if metrics["trusted"] else "cautions"] += worded(spilt)
    if cautions := metrics["cautions"]:
        wording = "Don't rely on this model's predictions for this wave. {why}"
        warn(caution("untrusted", wording, why=cautions[0]))
    source = Path(data).expanduser().absolute() if isinstance(data, str | os.PathLike) else None
    return Tracking(gaps.table, _new_topics(subjects), metrics, documents, source)


def _code(model: TextModel, reader: WaveReader, sums: WaveSums) -> Iterator[pd.DataFrame]:
    """Each batch's part of documents.csv, while `sums` counts it."""
    with progress.task("Coding rows") as advance, progress.reporting_to(None):
        has_target = None
        for batch in reader.batches():
            said = model.infer(batch)
            sums.add(batch, said)
            table = model.table_of(batch, said)
            # All batches must have the same columns, so the first decides.
            if has_target := reader.has_target if has_target is None else has_target:
                values = batch.target and batch.target.values
                table.insert(table.columns.get_loc("prediction"), "target", values)
            yield table
            advance(len(batch))


def _new_topics(subjects: NewSubjects) -> pd.DataFrame:
    table = pd.DataFrame(subjects.records, columns=["name", "words", "share", "example"])
    return table.assign(words=[" ".join(words) for words in table["words"]])


_NO_CHANGE = dict.fromkeys(["share_against", "change", "low", "high", "p_adjusted", "clear"])


def compare_waves(record: FitRecord, sums: WaveSums, source: str) -> Gaps:
    """The changes in the themes and the outcome; empty if the model kept no totals."""
    if record.wave is None or sums.totals is None:
        return Gaps(pd.DataFrame(columns=COLUMNS), pd.DataFrame(), [])
    return record.wave.compare(
        sums.totals, by="wave", segment=source, against=_against(record, source)
    )


def tracking_metrics(
    model: TextModel,
    sums: WaveSums,
    gaps: Gaps,
    subjects: NewSubjects,
    about: dict[str, Any],
) -> dict[str, Any]:
    """`about` has the wave's `source`, `task`, `target`, `notes` and the `cautions` so far."""
    record = model.record()
    before = record.reference.errors if record.reference else None
    cautions = (
        subjects.cautions + about["cautions"] + drift.novelty_caution(sums.n_odd, sums.n_texts)
    )
    score, n_non_answers = None, sums.n_texts - sums.n_answers
    if sums.tested:
        errors = drift.Errors.of(about["task"], drift.Tested(*sums.tested.columns))
        leaning = drift.bias_caution(errors, before, sums.labels)
        cautions = leaning + drift.error_caution(errors, before) + cautions
        name = KINDS[about["task"]].score_names[0]
        score = {"name": name, "value": errors.score, "before": before and before.score}
    metrics = about | {
        "against": _against(record, about["source"]),
        "model": entry_of(model.estimator).name,
        "read": {
            "rows": sums.n_rows,
            "with_text": sums.n_texts,
            "non_answers": n_non_answers,
            "labelled": sums.n_labelled,
            "fitted_texts": record.wave and record.wave.totals.mentions.n,
        },
        "trusted": not cautions,
        "cautions": worded(cautions),
        "notes": worded(
            [
                *about["notes"],
                *non_answer_notes(n_non_answers, sums.n_texts),
                *gaps.notes,
                *_limits(record),
            ]
        ),
        "new_topics": subjects.records,
        "themes": _themes(record, sums, gaps),
        "gaps": gaps.table.to_dict("records"),
        "comparisons": gaps.comparisons.to_dict("records"),
        "predictions": _predictions(record, sums),
        "score": score,
        "versions": versions(model.estimator),
    }
    return _plain(metrics)


def _against(record: FitRecord, source: str) -> str:
    return record.source if record.source not in ("", source) else "the fitted corpus"


def _limits(record: FitRecord) -> list[Note]:
    if record.wave is not None and record.reference is not None:
        return []
    wording = (
        "This model keeps no totals of the corpus that it was fitted on, as those of earlier "
        "releases don't. The wave is coded, and searched for words that the model lacks, and "
        "with {option} its predictions are tested. To see what rose and fell, what moved the "
        "outcome, and subjects made of known words, fit the model again."
    )
    return [notice("no_totals", wording, option=spell("target"))]


def _themes(record: FitRecord, sums: WaveSums, gaps: Gaps) -> list[dict[str, Any]]:
    """Those that clearly changed come first, by the size of the change."""
    if record.wave is None or sums.totals is None:
        shares = zip(sums.groups, sums.mentions / sums.n_answers, strict=True)
        found = [group._asdict() | {"share": share} | _NO_CHANGE for group, share in shares]
        return sorted(found, key=lambda theme: -theme["share"])
    now, before = sums.totals.mentions, record.wave.totals.mentions
    change = mean_difference(now, before, binary=True)
    tested = gaps.table.groupby("topics")["p_adjusted"].first()
    p_values = tested.reindex(group_columns(record.wave.groups)["topics"]).to_numpy(dtype=float)
    table = pd.DataFrame(record.wave.groups, columns=Group._fields).assign(
        share=now.mean,
        share_against=before.mean,
        change=change.estimate,
        low=change.estimate - change.margin,
        high=change.estimate + change.margin,
        p_adjusted=p_values,
        clear=p_values < FINDING_LEVEL,
    )
    return list(
        table.iloc[np.lexsort([-table["change"].abs(), ~table["clear"]])].to_dict("records")
    )


def _predictions(record: FitRecord, sums: WaveSums) -> list[dict[str, Any]]:
    if sums.predicted is None:
        return []
    table = pd.DataFrame({"label": sums.labels, "predicted": sums.predicted / sums.n_texts})
    before = record.reference and record.reference.predicted
    actual = sums.actual / sums.n_labelled if sums.n_labelled else None
    return list(table.assign(predicted_before=before, actual=actual).to_dict("records"))


def _plain(metrics: dict[str, Any]) -> dict[str, Any]:
    """As JSON reads it back, with None for NaN."""
    written = json.dumps(metrics, default=lambda value: value.tolist())
    plain: dict[str, Any] = json.loads(written, parse_constant=lambda _: None)
    return plain
