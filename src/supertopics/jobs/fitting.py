"""Fit an estimator to some rows of a corpus, and see how far its topics depend on the seed."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import collecting_warnings
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Fold, Split, scored_folds, training_folds
from supertopics.evaluation.alignment import topic_stability
from supertopics.models.base import TopicModel
from supertopics.models.predictions import predict_rows
from supertopics.text import Vectorizer

# A second fit on this many rows finds the same topics as one on more would.
_MOST_ROWS = 20_000
# Fewer can't show where the strangest twentieth begins.
_FEWEST_UNSEEN_ROWS = 20
_ROWS_OF_EVERY_LABEL = 5


def fit_rows(
    template: TopicModel, corpus: Corpus, vectorizer: Vectorizer, rows: Array, **parameters: Any
) -> TopicModel:
    """A fitted clone of `template`."""
    estimator: TopicModel = clone(template).set_params(**parameters)
    return estimator.fit_corpus(corpus.take(rows), vectorizer)


@dataclass(frozen=True)
class SecondFit:
    """The same model with another seed, which is fitted only if something needs it."""

    first: TopicModel
    corpus: Corpus
    vectorizer: Vectorizer
    split: Split
    seed: int

    def stability(self) -> Array:
        """Each topic's agreement across the first fit's own runs, or else with this fit."""
        if (agreement := getattr(self.first, "topic_agreement_", None)) is not None:
            return np.asarray(agreement)
        return topic_stability(self.first.topic_word_, [self._fitted.topic_word_])

    def unseen_strangeness(self, said: Predictions) -> Array | None:
        """Of ordinary texts that a model has not seen. `said` is the first fit's, for all rows."""
        if said.strangeness is None:
            return None
        if self._rows[1] is None:
            return said.strangeness[self._unseen]
        return predict_rows(self._fitted, self.corpus.take(self._rows[1])).strangeness

    @property
    def _unseen(self) -> Array:
        return np.asarray(self.corpus.has_text & ~self.split.trains)

    @cached_property
    def _rows(self) -> Fold | tuple[Array, None]:
        """Those that it trains on and, if the first fit left too few unseen, those it leaves."""
        rows = sample_rows(self.corpus, np.flatnonzero(self.split.trains), _MOST_ROWS, self.seed)
        if self._unseen.sum() >= _FEWEST_UNSEEN_ROWS or len(rows) < 5 * _FEWEST_UNSEEN_ROWS:
            return rows, None
        n_folds = int(np.clip(len(rows) // _FEWEST_UNSEEN_ROWS, 5, 10))
        folds = teachable_folds(self.corpus, rows, n_folds, self.seed, score_all=True)
        return folds[0] if folds else (rows, None)

    @cached_property
    def _fitted(self) -> TopicModel:
        own_seed = self.first.random_state
        other_seed = (own_seed if isinstance(own_seed, Integral) else self.seed) + 1
        settings = {"n_topics": len(self.first.topic_word_), "random_state": other_seed}
        with progress.task("Refitting with another seed"), collecting_warnings(silent=True):
            return fit_rows(self.first, self.corpus, self.vectorizer, self._rows[0], **settings)


def teachable_folds(
    corpus: Corpus, rows: Array, n_folds: int, seed: int, *, score_all: bool = False
) -> list[Fold]:
    """Folds of `rows` on which a model can be fitted. As with a holdout, no text is on both sides.

    Unless `score_all`, they validate on labelled rows only.
    """
    part = corpus.take(rows)
    known = np.ones(len(rows), dtype=bool) if part.target is None else part.labelled
    keys = {"strata": part.strata, "groups": part.split_keys, "copies": part.copies}
    cuts = training_folds(len(rows), n_folds, **keys, labelled=known, seed=seed)
    return [
        (rows[train], rows[validate])
        for train, validate in (cuts if score_all else scored_folds(cuts, known))
        if part.target is None or part.target.can_teach(train)
    ]


def sample_rows(corpus: Corpus, rows: Array, limit: int, seed: int) -> Array:
    """About `limit` of `rows`, labelled ones first, and with a few rows of every label."""
    if len(rows) <= limit:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    kept = [shuffled[np.argsort(~corpus.labelled[shuffled], kind="stable")][:limit]]
    if corpus.target is not None and len(corpus.classes):
        by_label = corpus.target.outcomes[shuffled].T
        kept += [shuffled[applies][:_ROWS_OF_EVERY_LABEL] for applies in by_label]
    return np.unique(np.concatenate(kept))
