"""`compare`: several models and numbers of topics on the same folds, and one recommended."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from supertopics.core import progress
from supertopics.core.arrays import Array, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, collecting_warnings
from supertopics.core.notes import Note, detail
from supertopics.core.options import spell
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Fold
from supertopics.evaluation.topics.measures import npmi, topic_diversity, topic_stability
from supertopics.jobs import files, record
from supertopics.jobs.choice import are_short, choose_estimator, default_models
from supertopics.jobs.fitting import count_words, fit_rows, sample_rows, teachable_folds
from supertopics.jobs.reading import read_data, screen_texts
from supertopics.jobs.settings import Settings, taking_options
from supertopics.models.base import TopicModel, default_n_topics
from supertopics.models.checks import check_topics, check_whole_number
from supertopics.models.predictions import in_the_targets_terms, predict_from_topics, predict_rows
from supertopics.models.registry import entry_of
from supertopics.tables import replacing_files, write_table
from supertopics.text import Vectorizer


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
        # Matplotlib is slow to import, and a fit has no use for it.
        from supertopics.report.figures import comparison as comparison_figure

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
    with record.private_notes(quotes=True):
        corpus = read_data(data, settings)
        corpus = screen_texts(corpus, keep_boilerplate=settings.counting.keep_boilerplate)
        progress.say(*corpus.notes, record.task_note(corpus))
    names = [models] if isinstance(models, str | TopicModel) else models
    names = names or _default_names(corpus, settings)
    templates = [
        choose_estimator(replace(settings, model=name), corpus).estimator for name in names
    ]
    if len({type(template) for template in templates}) < len(templates):
        raise InputError("Each kind of model may be listed once, since the table goes by its name.")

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
    if are_short(corpus):  # What `fit` would choose is among them.
        entries = [
            *(e for e in default_models(settings, corpus.target, short=True) if e not in entries),
            *entries,
        ]
    return [entry.name for entry in [e for e in entries if not e.obstacle()] or entries] or ["auto"]


_QUICK_ROWS = 3000
_TOPIC_COUNTS = (3, 4, 6, 8, 11, 15, 20, 28, 38, 50, 70, 100)


def candidate_topic_counts(corpus: Corpus, n_rows: int) -> list[int]:
    """From one topic a label up to half as many again as the default, in steps of about 4/3."""
    n_labels = len(corpus.classes)
    default = default_n_topics(n_rows, n_labels)
    counts = [k for k in _TOPIC_COUNTS if n_labels <= k <= max(1.5 * default, 15)]
    return counts or [default]


def shared_folds(corpus: Corpus, rows: Array, n_folds: int, seed: int) -> list[Fold]:
    """Positions in the corpus."""
    folds = teachable_folds(corpus, rows, n_folds, seed)
    if not folds:
        raise InputError(
            "There are too few distinct texts, groups or times to compare fits on. "
            "Choose the model and the number of topics yourself."
        )
    return folds


def try_candidates(
    templates: Sequence[TopicModel],
    topic_counts: Sequence[int],
    corpus: Corpus,
    folds: list[Fold],
    settings: Settings,
) -> pd.DataFrame:
    """One row for each model and number of topics, with the recommended one marked."""
    trials: list[dict[str, Any]] = []
    total = len(folds) * len(templates) * len(topic_counts)
    with progress.task("Comparing", total) as advance:
        for number, fold in enumerate(folds):
            with progress.reporting_to(None), collecting_warnings(silent=True):
                trains = np.isin(np.arange(len(corpus)), fold[0])
                vectorizer, counted = count_words(corpus, trains, settings.counting)
                for template in templates:
                    trial = _Trial(template.prepare(counted, vectorizer), vectorizer, fold)
                    for k in topic_counts:
                        trials.append(trial.run(template, k, settings.seed, refit=number == 0))
                        advance(1)
    by_candidate = pd.DataFrame(trials).groupby(["model", "n_topics"], sort=False)
    table = by_candidate.mean().reset_index()
    table.insert(3, "score_error", by_candidate["score"].sem().to_numpy())
    table["recommended"] = table.index == _recommend(table, sum(len(fold[1]) for fold in folds))
    return table


def choose_n_topics(
    template: TopicModel, corpus: Corpus, trains: Array, settings: Settings
) -> tuple[int, Note]:
    """The quick form: one fold of a sample of the training rows. Returns a note too."""
    rows = sample_rows(corpus, np.flatnonzero(trains), _QUICK_ROWS, settings.seed)
    candidates = candidate_topic_counts(corpus, int(trains.sum()))
    folds = shared_folds(corpus, rows, 4, settings.seed)[:1]
    table = try_candidates([template], candidates, corpus, folds, settings)
    chosen = int(table.loc[table["recommended"], "n_topics"].item())
    tried = ", ".join(map(str, candidates))
    wording = "{chosen} topics were chosen from {tried}, on {n:,} training rows."
    return chosen, detail("topics_chosen", wording, chosen=chosen, tried=tried, n=len(rows))


def settle_n_topics(
    template: TopicModel, corpus: Corpus, trains: Array, settings: Settings
) -> list[Note]:
    """Under `topics="auto"`, give `template` the chosen number and say so. Returns the notes."""
    if settings.fitting.topics != "auto":
        return []
    n_topics, note = choose_n_topics(template, corpus, trains, settings)
    template.set_params(n_topics=n_topics)
    progress.say(note)
    return [note]


class _Trial:
    """One fold, counted with the vocabulary of its own training rows."""

    def __init__(self, corpus: Corpus, vectorizer: Vectorizer, fold: Fold) -> None:
        self.corpus, self.vectorizer = corpus, vectorizer
        self.train, self.validate = fold

    def run(self, template: TopicModel, n_topics: int, seed: int, *, refit: bool) -> dict[str, Any]:
        started = time.perf_counter()
        estimator = self._fit(template, n_topics, seed)
        seconds, stability = time.perf_counter() - started, np.nan
        topic_word = estimator.topic_word_
        if refit:
            second = self._fit(template, n_topics, seed + 1)
            stability = topic_stability(topic_word, [second.topic_word_]).mean()
        unseen = self.corpus.take(self.validate)
        predictions = predict_rows(estimator, unseen)
        return {
            "model": entry_of(estimator).name,
            "n_topics": n_topics,
            "score": self._score(estimator, predictions),
            "topics_alone": self._score(
                estimator, predict_from_topics(estimator, unseen) or predictions
            ),
            "coherence": npmi(
                topic_word, self.corpus.counts[np.union1d(self.train, self.validate)]
            ).mean(),
            "diversity": topic_diversity(topic_word),
            "stability": stability,
            "seconds": seconds,
        }

    def _fit(self, template: TopicModel, n_topics: int, seed: int) -> TopicModel:
        settings: dict[str, Any] = {"n_topics": n_topics, "random_state": seed}
        if "checkpoint_dir" in template.get_params(deep=False):
            settings["checkpoint_dir"] = None
        return fit_rows(template, self.corpus, self.vectorizer, self.train, **settings)

    def _score(self, estimator: TopicModel, predictions: Predictions) -> float:
        if self.corpus.target is None or predictions.output is None:
            return np.nan
        said = in_the_targets_terms(self.corpus, estimator, predictions)
        target, weights = self.corpus.target.take(self.validate), self.corpus.weights
        statistics = target.statistics(said).weighted(weights_of(weights, self.validate))
        return statistics.overall()[target.score_names[0]]


def _recommend(table: pd.DataFrame, n_validated: int) -> int:
    """Of the fits that predict about as well as the best, the one with the best topics.

    Too few topics blend themes, which lowers coherence. Too many split them at random, which
    lowers diversity and stability. So their product peaks near the number that the texts hold.
    """
    quality = table["coherence"].clip(lower=0.01) * table["diversity"] * table["stability"]
    skill = (table["score"] + table["topics_alone"]) / 2
    if skill.notna().any():
        noise = np.fmax(table["score_error"][skill.idxmax()], 0.5 / np.sqrt(n_validated))
        quality = quality.where(skill >= skill.max() - noise)
    return int(quality.idxmax())
