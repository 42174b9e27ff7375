"""Labels from every word and pair of a text, on top of what a model makes of its vocabulary.

A vocabulary that keeps topics clean leaves out stop words and rare words, which is most of what a
one-line text has to go by. Training folds weigh each part, so one that does not help gets no say.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, scale_rows_to_unit
from supertopics.core.labels import Labels
from supertopics.core.splits import Fold
from supertopics.core.state import SavedState, State
from supertopics.models.calibration import calibrate
from supertopics.models.words.families import Families
from supertopics.models.words.linear import (
    LinearScores,
    family_machines,
    naive_bayes,
    support_vectors,
)
from supertopics.models.words.out_of_fold import OutOfFold
from supertopics.text.ngrams import Ngrams, Tfidf

# Pairs outnumber words and seldom recur, so with few labelled rows they drown the words unless
# those count for more.
_WORD_WEIGHT = 2
# scikit-learn's default. Where labels are too noisy for it, naive Bayes takes the weight.
_MARGIN_COST = 1.0
# These bound the time to fit and the model's size. The vocabulary's own model sees every row.
_MOST_TOKENS, _MOST_TERMS = 600_000, 100_000
# Bounds the texts that a fit on a cluster fetches, and is ample for 2,000 labels.
_MOST_ROWS = 100_000
# This many validation rows settle the few weights of the blend.
_ENOUGH_VALIDATION_ROWS = 1000


@dataclass(frozen=True)
class NgramModel:
    """logits = slope · the vocabulary's logits + scores(tfidf(text))."""

    tfidf: Tfidf
    scores: LinearScores
    slope: float

    def logits(self, ngrams: Ngrams, vocabulary_logits: Array) -> Array:
        """(rows, labels)."""
        features = self.tfidf.transform(ngrams).astype(np.float64)
        return self.slope * vocabulary_logits + self.scores(features)

    def contributions(self, ngrams: Ngrams, label: int) -> tuple[Array, Array]:
        """One text's columns, and what each adds to the logit of `label`."""
        features = self.tfidf.transform(ngrams)
        weights = self.scores.of_terms(features.indices, np.array([label]))[:, 0]
        return features.indices, features.data * weights

    def export_state(self) -> State:
        """Hashes and weights, and no term's spelling."""
        parts = {"tfidf": self.tfidf.export_state(), "scores": self.scores.export_state()}
        return vars(self) | parts

    @classmethod
    def from_state(cls, state: SavedState, n_labels: int) -> Self:
        """What `export_state` wrote, once checked."""
        tfidf = Tfidf.from_state(state.section("tfidf"))
        return cls(
            tfidf,
            LinearScores.from_state(state.section("scores"), tfidf.n_terms, n_labels),
            state.number("slope"),
        )


def fit_ngram_model(
    read: Callable[[Array], Ngrams],
    lengths: Array,
    labels: Labels,
    families: Families,
    vocabulary: OutOfFold,
    seed: int,
) -> tuple[NgramModel | None, OutOfFold]:
    """The model and its own logits on the folds. None if no fold can say what it is worth.

    Parameters
    ----------
    read : from rows to their words and pairs
    lengths : (rows,) tokens in the vocabulary
    vocabulary : what the model of the vocabulary said of rows that it had not seen
    """
    if not vocabulary.folds:
        return None, vocabulary
    vocabulary = vocabulary.first_folds(_ENOUGH_VALIDATION_ROWS)
    trains = _sample(lengths, labels, vocabulary.folds, seed)
    rows = np.union1d(trains, vocabulary.rows)
    ngrams, labels = read(rows), labels.take(rows)
    tfidf = _fit_tfidf(ngrams.take(np.searchsorted(rows, trains)))
    if not tfidf.n_terms:
        return None, vocabulary
    views = _Views(tfidf.transform(ngrams).astype(np.float64), labels, families, seed)
    folds = [
        (np.searchsorted(rows, np.intersect1d(train, trains)), np.searchsorted(rows, validate))
        for train, validate in vocabulary.folds
    ]
    with progress.task("Learning labels from every word and pair", len(folds) + 1) as advance:
        unseen = []
        for fold in folds:
            unseen.append(views.validate(fold))
            advance(1)
        final = views.fit(np.searchsorted(rows, trains))
    sources = np.concatenate([vocabulary.logits[None], np.concatenate(unseen, axis=1)])
    truth = labels.indicator[np.searchsorted(rows, vocabulary.rows)]
    blend = calibrate(
        sources, truth, multilabel=labels.multilabel, fit_offsets=vocabulary.representative
    )
    scores = LinearScores.blend(final, blend.slopes[1:])
    scores = replace(scores, intercepts=scores.intercepts + blend.offsets)
    model = NgramModel(tfidf, scores, float(blend.slopes[0]))
    return model, replace(vocabulary, logits=blend.logits(sources))


@dataclass(frozen=True)
class _Views:
    features: Counts
    labels: Labels
    families: Families
    seed: int

    def fit(self, rows: Array) -> list[LinearScores]:
        labelled = self.labels.labelled[rows]
        features, indicator = self.features[rows[labelled]], self.labels.indicator[rows[labelled]]
        views = [support_vectors(features, indicator, _MARGIN_COST, self.seed)]
        if not self.labels.multilabel:
            views.append(naive_bayes(features, indicator, self.features[rows[~labelled]]))
        if self.families:
            views.append(
                family_machines(features, indicator, self.families, _MARGIN_COST, self.seed)
            )
        return views

    def validate(self, fold: Fold) -> Array:
        # A new text's unknown terms don't count towards its length, so these rows' may not either.
        known = self.features[fold[0]].getnnz(axis=0) > 0
        features = scale_rows_to_unit(self.features[fold[1]].multiply(known).tocsr())
        return np.array([view(features) for view in self.fit(fold[0])])


def _fit_tfidf(ngrams: Ngrams) -> Tfidf:
    tfidf, keys = Tfidf.fit(ngrams, _MOST_TERMS), ngrams.by_key.indices
    words = tfidf.columns(np.unique(keys[keys & 1 == 0]))
    idf = tfidf.idf.copy()
    idf[words[words >= 0]] *= _WORD_WEIGHT
    return replace(tfidf, idf=idf)


def _sample(lengths: Array, labels: Labels, folds: Sequence[Fold], seed: int) -> Array:
    """The rows to learn from: labelled ones first, then those of the folds, each label in turn."""
    wanted, codes = np.zeros(len(lengths), dtype=bool), labels.codes
    wanted[np.concatenate([rows for fold in folds for rows in fold])] = True
    rows = np.random.default_rng(seed).permutation(len(lengths))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    _, firsts, sizes = np.unique(codes[rows], return_index=True, return_counts=True)
    place_in_label = (np.arange(len(rows)) - np.repeat(firsts, sizes)) / np.repeat(sizes, sizes)
    rows = rows[np.lexsort((place_in_label, ~wanted[rows], ~labels.labelled[rows]))][:_MOST_ROWS]
    tokens_before = np.cumsum(lengths[rows], dtype=np.float64) - lengths[rows]
    return np.sort(rows[tokens_before < _MOST_TOKENS])
