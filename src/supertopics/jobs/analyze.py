"""The main job: read, split, count, fit, score, evaluate."""

import os
from pathlib import Path
from typing import Any

from sklearn import config_context

from supertopics.core import progress
from supertopics.core.errors import collecting_warnings
from supertopics.jobs import record
from supertopics.jobs.choice import choose_estimator
from supertopics.jobs.counting import count_words
from supertopics.jobs.findings import evaluate
from supertopics.jobs.fit import Fit, keep_fit
from supertopics.jobs.fitting import fit_rows, measure_stability
from supertopics.jobs.holdout import hold_out
from supertopics.jobs.reading import open_corpus
from supertopics.jobs.remote.sample import draw_sample
from supertopics.jobs.remote.scoring import score_whole_corpus
from supertopics.jobs.results import Analysis
from supertopics.jobs.selection import settle_n_topics
from supertopics.jobs.settings import Settings, taking_options


@taking_options("fit")
def analyze(data: Any, **options: Any) -> Analysis:
    """Find the themes that go with a label or a number, and test them on held-out rows.

    A column is a name or else a 1-based position, and `text`, `target` and `control` may be lists
    of them. Where `data` is texts or counts, give one value per text in place of a column, and a
    DataFrame in place of several. `model` may be an estimator.

    Parameters
    ----------
    data : a path, a DataFrame, a list of texts, or counts (with `vocabulary=`). The report
        calls a DataFrame by its `attrs["source"]`, if it has one
    {options}
    """
    settings = Settings.of(**options)
    source = Path(data).expanduser().absolute() if isinstance(data, str | os.PathLike) else None
    with config_context(transform_output="default"):
        return evaluate(fit_model(data, settings), source)


def fit_model(data: Any, settings: Settings) -> Fit:
    """All that takes training. The steps are the same for rows here and rows on a cluster."""
    with collecting_warnings() as warnings, open_corpus(data, settings) as corpus:
        template, model_notes = choose_estimator(settings, corpus.target)
        split = hold_out(corpus, settings.holdout, settings.seed)
        shown = draw_sample(corpus, split, settings.seed)
        vectorizer, corpus = count_words(corpus, split.trains, settings.counting)

        read = record.count_rows(corpus, split)
        notes = [*record.opening_notes(corpus, read, vectorizer), *model_notes]
        progress.say("\n".join(notes))

        corpus = template.prepare(corpus, vectorizer)
        sample, sample_split = shown.of(corpus), split.take(shown.rows)
        notes += settle_n_topics(template, sample, sample_split.trains, settings)
        estimator = fit_rows(template, corpus, vectorizer, split.trains)
        whole = score_whole_corpus(estimator, corpus, split, shown, settings.fitting.scheduler)
        stability = measure_stability(
            estimator, sample, vectorizer, sample_split.trains, settings.seed
        )

    about = record.describe(corpus, read, notes + warnings, settings, vectorizer, estimator)
    return keep_fit(estimator, vectorizer, sample, sample_split, stability, about, settings, whole)
