"""Try several models and numbers of topics on the same folds, and recommend one."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, collecting_warnings
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Fold
from supertopics.evaluation.topics.measures import npmi, topic_diversity, topic_stability
from supertopics.jobs.counting import count_words
from supertopics.jobs.fitting import fit_rows, sample_rows, teachable_folds
from supertopics.jobs.settings import Settings
from supertopics.models.base import TopicModel, default_n_topics
from supertopics.models.predictions import in_the_targets_terms, predict_from_topics, predict_rows
from supertopics.models.registry import entry_of
from supertopics.text import Vectorizer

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
) -> tuple[int, str]:
    """The quick form: one fold of a sample of the training rows. Returns a note too."""
    rows = sample_rows(corpus, np.flatnonzero(trains), _QUICK_ROWS, settings.seed)
    candidates = candidate_topic_counts(corpus, int(trains.sum()))
    folds = shared_folds(corpus, rows, 4, settings.seed)[:1]
    table = try_candidates([template], candidates, corpus, folds, settings)
    chosen = int(table.loc[table["recommended"], "n_topics"].item())
    tried = ", ".join(map(str, candidates))
    return chosen, f"{chosen} topics were chosen from {tried}, on {len(rows):,} training rows."


def settle_n_topics(
    template: TopicModel, corpus: Corpus, trains: Array, settings: Settings
) -> list[str]:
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
        return self.corpus.target.take(self.validate).main_score(said)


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
