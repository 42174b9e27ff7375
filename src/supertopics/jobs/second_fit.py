"""The same model fitted again, for the topics' stability and for the scale of novelty."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, collecting_warnings, warn
from supertopics.core.options import spell
from supertopics.evaluation.drift import Novelty
from supertopics.evaluation.topics.measures import topic_stability
from supertopics.jobs.counting import count_words
from supertopics.jobs.fitting import fit_rows, sample_rows, teachable_folds
from supertopics.jobs.settings import Settings
from supertopics.models.base import TopicModel
from supertopics.models.predictions import predict_rows
from supertopics.models.text_model import TextModel

# A fit on this many rows finds the same topics as one on more would.
_MOST_ROWS = 20_000
# Fewer can't show where the strangest twentieth begins.
_FEWEST_UNSEEN_ROWS = 20
# Leaving out more than a fifth would make ordinary texts look stranger than they are.
_FEWEST_FOLDS, _MOST_FOLDS = 5, 10


class _Refit(NamedTuple):
    topic_word: Array  # over the first fit's words
    novelty_scores: Array | None  # of the rows that it left out


@dataclass(frozen=True)
class SecondFit:
    """It has another seed, leaves some training rows out, and is fitted only if it is needed."""

    model: TextModel
    corpus: Corpus
    trains: Array
    settings: Settings

    def stability(self) -> Array | None:
        """Each topic's agreement across the first fit's own runs, or else with this fit."""
        first = self.model.estimator
        for own_measure in ("validation_stability_", "topic_agreement_"):
            if (stability := getattr(first, own_measure, None)) is not None:
                return np.asarray(stability)
        if not self.settings.refit:
            warn(
                f"With {spell('refit', False)}, the themes' stability is untested: another seed "
                "may not find them."
            )
            return None
        return topic_stability(first.topic_word_, [self._refit.topic_word])

    def novelty(self) -> Novelty | None:
        """From training texts as a model finds them that has not seen them."""
        novelty_scores = getattr(self.model.estimator, "validation_strangeness_", None)
        if novelty_scores is None and self.settings.refit and len(self._rows[1]):
            novelty_scores = self._refit.novelty_scores
        return None if novelty_scores is None else Novelty.calibrate(novelty_scores)

    @cached_property
    def _rows(self) -> tuple[Array, Array]:
        """Those that it trains on, and those that it leaves out."""
        seed = self.settings.seed
        rows = sample_rows(self.corpus, np.flatnonzero(self.trains), _MOST_ROWS, seed)
        n_folds = min(len(rows) // _FEWEST_UNSEEN_ROWS, _MOST_FOLDS)
        if n_folds >= _FEWEST_FOLDS:
            for fold in teachable_folds(self.corpus, rows, n_folds, seed, score_all=True):
                return fold
        return rows, rows[:0]

    @cached_property
    def _refit(self) -> _Refit:
        with progress.task("Refitting with another seed"), collecting_warnings(silent=True):
            try:
                return self._fit(*self._rows)
            except InputError:
                # A label or a word that the options insist on was only in the rows left out.
                return self._fit(np.flatnonzero(self.trains), self._rows[1][:0])

    def _fit(self, taught: Array, unseen: Array) -> _Refit:
        first, own_seed = self.model.estimator, self.model.estimator.random_state
        seed = (own_seed if isinstance(own_seed, Integral) else self.settings.seed) + 1
        corpus = self.corpus.take(np.concatenate([taught, unseen])).in_memory()
        trains = np.arange(len(corpus)) < len(taught)
        # With the first fit's vocabulary, the unseen rows would have too few unknown words.
        vectorizer, corpus = count_words(corpus, trains, self.settings.counting)
        corpus = first.prepare(corpus, vectorizer)
        parameters = {"n_topics": len(first.topic_word_), "random_state": seed}
        second: TopicModel = fit_rows(first, corpus, vectorizer, trains, **parameters)
        topics = pd.DataFrame(second.topic_word_, columns=vectorizer.get_feature_names_out())
        topics = topics.reindex(columns=self.model.vectorizer.get_feature_names_out(), fill_value=0)
        said = predict_rows(second, corpus.take(~trains)) if len(unseen) else None
        return _Refit(topics.to_numpy(), None if said is None else said.novelty_scores)
