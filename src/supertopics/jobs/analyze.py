"""The main job: read, split, count, fit, evaluate, summarise."""

import os
from pathlib import Path
from typing import Any

from sklearn import config_context

from supertopics.core import progress
from supertopics.core.errors import collecting_warnings
from supertopics.jobs import record
from supertopics.jobs.choice import choose_estimator
from supertopics.jobs.dataset import read_dataset
from supertopics.jobs.findings import Fit, draw_findings
from supertopics.jobs.fitting import fit_rows, measure_stability
from supertopics.jobs.results import Analysis
from supertopics.jobs.selection import settle_n_topics
from supertopics.jobs.settings import Settings


def analyze(
    data: Any,
    *,
    text: Any = None,
    target: Any = None,
    task: str = "auto",
    model: Any = "auto",
    topics: int | str | None = None,
    id: Any = None,
    holdout: float = 0.2,
    group: Any = None,
    time: Any = None,
    control: Any = None,
    shards: int | None = None,
    combine: str = "simple",
    jobs: int | None = None,
    scheduler: Any = None,
    language: str = "auto",
    seed: int = 0,
    quotes: bool = True,
    word_vectors: Any = None,
    checkpoint_dir: Any = None,
    **options: Any,
) -> Analysis:
    """Find the topics that go with a label or a number, and test them on held-out rows.

    Parameters
    ----------
    data : a path, a DataFrame, a list of texts, or counts (with `vocabulary=`). The report
        calls a DataFrame by its `attrs["source"]`, if it has one
    text, target, control : a column or several, each by name or else 1-based position. Where
        `data` is texts or counts, `target`, `id`, `group` and `time` are one value per text, and
        `control` is a DataFrame
    task : "auto", "class", "number" or "multilabel"
    model : "auto", "lantm", "slda", "scholar", "etm", "ecrtm", "prodlda", or an estimator
    topics : how many. None follows from the corpus's size; "auto" tries several
    id : a column to carry to the outputs
    holdout : the share of labelled rows kept for evaluation
    group, time : hold out whole groups, or the latest rows
    shards, combine, jobs, scheduler : parallel sLDA, here or on a Dask cluster, whose workers
        read a folder of Parquet files themselves
    language : a name or code; "auto" detects it
    seed : the same seed gives the same result
    quotes : False leaves the documents' text out of the report
    word_vectors : a GloVe or word2vec text file, for the neural models
    checkpoint_dir : a folder from which an interrupted fit resumes
    **options : the parameters of `Vectorizer`, and how to read a file: `encoding`, `delimiter`,
        `quote`, `header`, `sheet`, `decimal`, `date_order`, `label_separator`, `text_files`
    """
    named = {name: value for name, value in locals().items() if name not in ("data", "options")}
    settings = Settings.of(**named, **options)
    with collecting_warnings() as warnings, config_context(transform_output="default"):
        analysis = _analyze(data, settings, warnings)
    if isinstance(data, str | os.PathLike):
        analysis._source = Path(data).expanduser().absolute()
    return analysis


def _analyze(data: Any, settings: Settings, warnings: list[str]) -> Analysis:
    if settings.scheduler is not None:
        from supertopics.jobs.cluster import analyze_folder, find_folder

        if (folder := find_folder(data, settings)) is not None:
            return analyze_folder(folder, settings, warnings)
    dataset = read_dataset(data, settings)
    template, model_notes = choose_estimator(settings, dataset.task)
    split = dataset.split(settings.holdout, settings.seed)
    vectorizer, counts = dataset.count(split.trains, settings)

    corpus, read = dataset.corpus, record.count_rows(dataset, split)
    notes = [*record.opening_notes(corpus, read, vectorizer), *model_notes]
    progress.say("\n".join(notes))

    notes += settle_n_topics(template, dataset, split.trains, settings)
    estimator = fit_rows(template, dataset, vectorizer, counts, split.trains)
    stability = measure_stability(
        estimator, dataset, vectorizer, counts, split.trains, settings.seed
    )

    about = record.describe(corpus, read, notes + warnings, settings, vectorizer, estimator)
    return draw_findings(
        Fit(dataset, split, vectorizer, counts, estimator, stability), about, settings
    )
