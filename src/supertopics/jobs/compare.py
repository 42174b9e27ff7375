"""`compare`: several models and numbers of topics side by side."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from supertopics.core import progress
from supertopics.core.errors import InputError
from supertopics.jobs import folder as files
from supertopics.jobs import record
from supertopics.jobs.choice import UNSUPERVISED, automatic_model, choose_estimator
from supertopics.jobs.dataset import Dataset, read_dataset
from supertopics.jobs.selection import candidate_topic_counts, shared_folds, try_candidates
from supertopics.jobs.settings import Settings
from supertopics.models.base import TopicModel
from supertopics.models.checks import check_topics, check_whole_number
from supertopics.report.plots.models import comparison as comparison_figure
from supertopics.tables import replacing_files, write_table

_SCORE_NAMES = {"class": "accuracy", "number": "r2", "multilabel": "micro_f1", None: None}
_ONLY_FOR_FIT = ("model", "holdout", "control", "quotes", "checkpoint_dir", "id")


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` returns.

    Attributes
    ----------
    table : `model`, `n_topics`, `score` with its `score_error` over the folds, the score of the
        `topics_alone`, `coherence`, `diversity`, `stability`, `seconds` a fit, and `recommended`
    model, n_topics : the recommended fit
    score_name : "accuracy", "r2" or "micro_f1"; None without a target
    """

    table: pd.DataFrame
    model: str
    n_topics: int
    score_name: str | None

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write comparison.csv, .json and .png into `folder`, all or none, and return it."""
        place = files.check_folder(folder, files.COMPARE_FILES)
        summary, table, figure = files.COMPARE_FILES
        content = {
            "recommended": {"model": self.model, "n_topics": self.n_topics},
            "score": self.score_name,
            "fits": json.loads(self.table.to_json(orient="records")),
            "versions": record.versions(),
        }
        with replacing_files(place) as staging:
            files.write_json(staging / summary, content)
            write_table(self.table, staging / table)
            comparison_figure(self.table).savefig(staging / figure, dpi=150)
        return place


def compare(
    data: Any,
    *,
    models: Sequence[Any] | str | None = None,
    topics: Sequence[int] | int | None = None,
    folds: int = 3,
    **options: Any,
) -> Comparison:
    """Fit each model with each number of topics on the same folds, and recommend one.

    Parameters
    ----------
    data : as for `analyze`
    models : names or estimators; by default LANTM and sLDA for labels, sLDA for a number, and the
        unsupervised models without a target
    topics : the numbers of topics to try; by default a range that follows from the corpus
    folds : they keep groups whole, or validate on later rows
    **options : those of `analyze` that concern reading, counting and fitting
    """
    if misplaced := [name for name in _ONLY_FOR_FIT if name in options]:
        hint = " Use models=[...]." if misplaced[0] == "model" else ""
        raise InputError(f"compare has no option {misplaced[0]!r}.{hint}")
    settings = Settings.of(**options)
    check_whole_number("--folds", folds, low=2)
    topic_counts = [] if topics is None else np.ravel(np.array(topics, dtype=object)).tolist()
    for n_topics in topic_counts:
        check_topics("--topics", n_topics)
    dataset = read_dataset(data, settings)
    names = [models] if isinstance(models, str | TopicModel) else models
    names = names or _default_models(dataset, settings)
    templates = [choose_estimator(replace(settings, model=name), dataset.task)[0] for name in names]
    if len({type(template) for template in templates}) < len(templates):
        raise InputError("Each kind of model may be listed once, since the table goes by its name.")
    progress.say("\n".join([*dataset.corpus.notes, record.task_note(dataset.corpus)]))

    rows = np.flatnonzero(dataset.has_text)
    topic_counts = sorted(set(topic_counts)) or candidate_topic_counts(dataset, len(rows))
    cuts = shared_folds(dataset, rows, folds, settings.seed)
    with config_context(transform_output="default"):
        table = try_candidates(templates, topic_counts, dataset, cuts, settings)
    best = table[table["recommended"]].iloc[0]
    return Comparison(table, best["model"], int(best["n_topics"]), _SCORE_NAMES[dataset.task])


def _default_models(dataset: Dataset, settings: Settings) -> Sequence[str]:
    if dataset.task is None:
        return UNSUPERVISED
    return list(dict.fromkeys([automatic_model(settings, dataset.task), "slda"]))
