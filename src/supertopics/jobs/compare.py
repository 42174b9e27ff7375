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
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.jobs import folder as files
from supertopics.jobs import record
from supertopics.jobs.choice import choose_estimator, default_models
from supertopics.jobs.reading import read_data
from supertopics.jobs.screening import screen_texts
from supertopics.jobs.selection import candidate_topic_counts, shared_folds, try_candidates
from supertopics.jobs.settings import Settings, taking_options
from supertopics.models.base import TopicModel
from supertopics.models.checks import check_topics, check_whole_number
from supertopics.report.plots.models import comparison as comparison_figure
from supertopics.tables import replacing_files, write_table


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


@taking_options("compare")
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
    {options}
    """
    if "model" in options:
        raise InputError("compare has no option 'model'. Use models=[...].")
    settings = Settings.for_command("compare", options)
    check_whole_number(spell("folds"), folds, low=2)
    topic_counts = [] if topics is None else np.ravel(np.array(topics, dtype=object)).tolist()
    for n_topics in topic_counts:
        check_topics(spell("topics"), n_topics)
    corpus = read_data(data, settings)
    corpus = screen_texts(corpus, keep_boilerplate=settings.counting.keep_boilerplate)
    names = [models] if isinstance(models, str | TopicModel) else models
    names = names or _default_names(corpus, settings)
    templates = [choose_estimator(replace(settings, model=name), corpus)[0] for name in names]
    if len({type(template) for template in templates}) < len(templates):
        raise InputError("Each kind of model may be listed once, since the table goes by its name.")
    progress.say("\n".join([*corpus.notes, record.task_note(corpus)]))

    rows = np.flatnonzero(corpus.has_text)
    topic_counts = sorted(set(topic_counts)) or candidate_topic_counts(corpus, len(rows))
    cuts = shared_folds(corpus, rows, folds, settings.seed)
    with config_context(transform_output="default"):
        table = try_candidates(templates, topic_counts, corpus, cuts, settings)
    best = table[table["recommended"]].iloc[0]
    score_name = None if corpus.target is None else corpus.target.score_names[0]
    return Comparison(table, best["model"], int(best["n_topics"]), score_name)


def _default_names(corpus: Corpus, settings: Settings) -> list[str]:
    """Those that are installed or, if none is, those whose error says what to install."""
    entries = default_models(settings, corpus.target)
    return [entry.name for entry in [e for e in entries if not e.obstacle()] or entries] or ["auto"]
