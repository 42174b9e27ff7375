"""The main job: read, split, count, fit, score, evaluate."""

import os
from pathlib import Path
from typing import Any

from sklearn import config_context

from supertopics.core import progress
from supertopics.core.errors import collecting_warnings
from supertopics.evaluation.themes.segments import uncompared
from supertopics.jobs import record
from supertopics.jobs.choice import choose_estimator, short_text_advice
from supertopics.jobs.counting import count_words
from supertopics.jobs.findings import evaluate
from supertopics.jobs.fit import Fit, keep_fit, text_model
from supertopics.jobs.fitting import fit_rows
from supertopics.jobs.holdout import hold_out
from supertopics.jobs.reading import open_corpus
from supertopics.jobs.remote.sample import draw_sample
from supertopics.jobs.remote.scoring import score_whole_corpus
from supertopics.jobs.results import Analysis
from supertopics.jobs.screening import screen_texts, warn_of_leakage
from supertopics.jobs.second_fit import SecondFit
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
    with config_context(transform_output="default"), collecting_warnings() as warnings:
        return evaluate(fit_model(data, settings), warnings, source)


def fit_model(data: Any, settings: Settings) -> Fit:
    """All that takes training. The steps are the same for rows here and rows on a cluster."""
    with open_corpus(data, settings) as corpus:
        corpus = screen_texts(corpus, keep_boilerplate=settings.counting.keep_boilerplate)
        template, model_notes = choose_estimator(settings, corpus)
        split = hold_out(corpus, settings.holdout, settings.seed)
        shown = draw_sample(corpus, split, settings.seed)
        vectorizer, corpus = count_words(corpus, split.trains, settings.counting, shown.rows)

        read = record.count_rows(corpus, split)
        notes = [*record.opening_notes(corpus, read, vectorizer, settings.quotes), *model_notes]
        advice = [*uncompared(corpus), *short_text_advice(settings, template, corpus)]
        progress.say("\n".join([*notes, *advice]))

        sample = template.prepare(shown.of(corpus, vectorizer), vectorizer)
        sample_split = split.take(shown.rows)
        warn_of_leakage(sample, sample_split.trains, vectorizer.rules(), quotes=settings.quotes)
        notes += settle_n_topics(template, sample, sample_split.trains, settings)
        estimator = fit_rows(
            template, corpus if corpus.stored else sample, vectorizer, split.trains
        )
        model = text_model(estimator, vectorizer, corpus, split, settings)
        whole = score_whole_corpus(model, corpus, split, shown, settings.fitting.scheduler)
        about = record.describe(corpus, read, notes, settings, vectorizer, estimator)
        second = SecondFit(model, corpus, split.trains, settings)
        return keep_fit(second, sample, sample_split, about, settings, whole)
