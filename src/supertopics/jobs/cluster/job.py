"""The main job on a cluster: the steps of `analysis`, with the texts left to the workers."""

from typing import Any

import numpy as np

from supertopics.core import progress
from supertopics.core.terminal import counted
from supertopics.jobs import record
from supertopics.jobs.choice import choose_estimator
from supertopics.jobs.cluster.counting import CountedRows, learn_vocabulary
from supertopics.jobs.cluster.documents import StreamedAnalysis, UnscoredRows
from supertopics.jobs.cluster.measures import measure_all_rows
from supertopics.jobs.cluster.sample import Excerpt, draw_excerpt
from supertopics.jobs.cluster.survey import Folder, take_survey
from supertopics.jobs.cluster.training import fit_on_workers
from supertopics.jobs.findings import Fit, draw_findings
from supertopics.jobs.fitting import measure_stability
from supertopics.jobs.results import Analysis
from supertopics.jobs.selection import settle_n_topics
from supertopics.jobs.settings import Settings
from supertopics.models.running.workers import open_workers
from supertopics.text import Vectorizer

# What a sample stands in for: entries of the metrics, then other outputs.
_FROM_THE_SAMPLE = [
    *("baselines", "differences", "controls", "topic_quality"),
    *("effects.csv", "share in topics.csv", "report.html"),
]


def analyze_folder(folder: Folder, settings: Settings, warnings: list[str]) -> Analysis:
    checkpoint_dir = settings.checkpoint_dir or getattr(settings.model, "checkpoint_dir", None)
    with open_workers(settings.scheduler, folder.path, settings.jobs, checkpoint_dir) as workers:
        survey = take_survey(folder, settings, workers)
        dataset, pieces = survey.dataset, survey.pieces
        template, model_notes = choose_estimator(settings, dataset.task)
        split = dataset.split(settings.holdout, settings.seed)
        training_rows = np.flatnonzero(split.trains)
        excerpt = draw_excerpt(survey, split, settings.seed, workers)
        vectorizer = learn_vocabulary(_prepare(excerpt, settings), pieces, training_rows, workers)
        rows = CountedRows.of(vectorizer, pieces, workers)

        corpus, read = dataset.corpus, record.count_rows(dataset, split)
        notes = [*record.opening_notes(corpus, read, vectorizer), *model_notes]
        progress.say("\n".join(notes))

        notes += settle_n_topics(template, excerpt.dataset, excerpt.split.trains, settings)
        estimator = fit_on_workers(template, dataset, rows, training_rows)
        counts = rows.fetch(excerpt.rows).astype(np.int32)
        is_sample = len(excerpt.rows) < read["rows"]
        measures = measure_all_rows(estimator, dataset, rows, split.held_out) if is_sample else {}

    stability = measure_stability(
        estimator, excerpt.dataset, vectorizer, counts, excerpt.split.trains, settings.seed
    )
    if is_sample:
        notes.append(_sample_note(excerpt, read["rows"], measures.get("holdout")))
        progress.say(notes[-1])
    about = record.describe(corpus, read, notes + warnings, settings, vectorizer, estimator)
    findings = draw_findings(
        Fit(excerpt.dataset, excerpt.split, vectorizer, counts, estimator, stability),
        about | ({"sampled_from": read["rows"]} if is_sample else {}),
        settings,
        row_numbers=(excerpt.rows + 1).tolist(),
        label_shares=measures.get("label_shares"),
    )
    if not is_sample:
        return findings
    _report_all_held_out_rows(findings.metrics, excerpt, measures.get("holdout"))
    assert corpus.target is not None
    columns = (corpus.ids, record.split_column(dataset, split), corpus.target.values)
    return StreamedAnalysis(findings, UnscoredRows(settings.scheduler, pieces, *columns))


def _prepare(excerpt: Excerpt, settings: Settings) -> Vectorizer:
    texts = excerpt.dataset.corpus.texts
    training = [texts[row] for row in np.flatnonzero(excerpt.split.trains)]
    return Vectorizer(**settings.counting).prepare(training)


def _sample_note(excerpt: Excerpt, n_rows: int, holdout: dict[str, Any] | None) -> str:
    note = (
        "The report, the effects, the baselines and the topics' shares come from a sample of "
        f"{len(excerpt.rows):,} of the {n_rows:,} rows."
    )
    if holdout is None:
        return note
    name, score = next(iter(holdout.items()))
    return (
        f"{note} The baselines train on the sample only, which favours the model. On all "
        f"{counted(holdout['n'], 'held-out row')}, the model's {name} is {score:.3f}."
    )


def _report_all_held_out_rows(
    metrics: dict[str, Any], excerpt: Excerpt, holdout: dict[str, Any] | None
) -> None:
    """The page keeps the sample's scores, which its baselines and differences belong with."""
    metrics["sample"] = {
        "rows": len(excerpt.rows),
        "used_for": _FROM_THE_SAMPLE,
        "holdout": metrics["holdout"],
    }
    metrics["holdout"] = holdout
    # sLDA predicts from its topics and nothing else.
    metrics["topics_alone"] = metrics["topics_alone"] and holdout
