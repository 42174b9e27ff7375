"""Labels from words, by stacking: training folds weigh several linear base learners.

A support vector machine is best with many labels; naive Bayes also learns from unlabelled rows; a
ridge regression on word vectors is best with few; and with a hierarchy of labels, each group of
siblings has an SVM too. A learner that does not help gets no weight.

`WordModel` stacks them on a vocabulary's counts. A vocabulary that keeps topics clean leaves out
stop words and rare words, which is most of what a one-line text has to go by, so `NgramModel`
stacks them on every word and pair, together with what a model makes of its vocabulary.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, scale_rows_to_unit
from supertopics.core.labels import Labels
from supertopics.core.splits import Fold, scored_folds
from supertopics.core.state import Checked, Saved
from supertopics.models.label_hierarchy import Siblings
from supertopics.models.linear.calibration import Calibration, calibrate, choose_penalty
from supertopics.models.linear.learners import (
    LinearScores,
    bayes_log_odds,
    group_svms,
    naive_bayes,
    ridge_on_vectors,
    support_vectors,
)
from supertopics.text.tokens.ngrams import Ngrams, Tfidf

# The SVM's C, from what suits noisy labels to what suits clean ones.
_MARGIN_COSTS = (0.1, 0.4, 1.5)
# So many validation rows settle each model's few weights, so a large corpus needs fewer folds.
_ROWS_TO_STACK_WORDS, _ROWS_TO_STACK_NGRAMS = 3000, 1000
# Pairs outnumber words and seldom recur, so with few labelled rows they drown the words unless
# those count for more.
_WORD_WEIGHT = 2
# scikit-learn's default. Where labels are too noisy for it, naive Bayes takes the weight.
_MARGIN_COST = 1.0
# These bound the time to fit and the model's size. The vocabulary's own model sees every row.
_MOST_TOKENS, _MOST_TERMS = 600_000, 100_000
# Bounds the texts that a fit on a cluster fetches, and is ample for 2,000 labels.
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class OutOfFold:
    """What models said of labelled rows that they had not trained on, fold after fold.

    Attributes
    ----------
    logits : (validation rows, outputs)
    representative : whether the rows show how common each label is, as a few groups don't
    word_fits : sparse (validation rows, words), as `TopicLifts.word_fits` has them, or None
    """

    folds: Sequence[Fold]
    logits: Array
    representative: bool = True
    word_fits: Counts = None

    @property
    def rows(self) -> Array:
        """The validation rows, in the order of `logits`."""
        return validation_rows(self.folds)

    def among(self, rows: Array) -> "OutOfFold":
        """In terms of a larger table, of which the folds' own was these `rows`."""
        return replace(self, folds=[(rows[train], rows[unseen]) for train, unseen in self.folds])

    def first_folds(self, enough: int) -> "OutOfFold":
        """As few folds as have `enough` validation rows."""
        ends = np.cumsum([len(rows) for _, rows in self.folds])
        folds = self.folds[: int(np.searchsorted(ends, enough)) + 1]
        kept = slice(len(validation_rows(folds)))
        fits = None if self.word_fits is None else self.word_fits[kept]
        return replace(self, folds=folds, logits=self.logits[kept], word_fits=fits)

    def with_blanks(self, blank: Array, labelled: Array, prior: Array) -> "OutOfFold":
        """Deal out the `blank` rows, which have no word in the vocabulary, and so get the `prior`.

        A model of the vocabulary has no use for them, but they are the hardest of the new texts.
        """
        blanks = np.random.default_rng(0).permutation(np.flatnonzero(blank & labelled))
        if not len(blanks) or not self.folds:
            return self
        # Each fold validates on the same share of the blank rows as of the others.
        ends = np.cumsum([len(rows) for _, rows in self.folds])
        cuts = np.round(ends * len(blanks) / (labelled & ~blank).sum()).astype(int)
        dealt = np.split(blanks, cuts)[:-1]
        # The prior is put after the logits. `order` has each fold's own, then it for each blank.
        folds, order, place_of_prior = [], [], ends[-1]
        for (train, unseen), own, end in zip(self.folds, dealt, ends, strict=True):
            others = np.setdiff1d(np.flatnonzero(blank), own)
            folds.append((np.append(train, others), np.append(unseen, own)))
            order += [*range(end - len(unseen), end), *[place_of_prior] * len(own)]
        fits = self.word_fits
        if fits is not None:
            fits = sparse.vstack([fits, sparse.csr_matrix((1, fits.shape[1]))], "csr")[order]
        logits = np.vstack([self.logits, prior])[order]
        return replace(self, folds=folds, logits=logits, word_fits=fits)


def validation_rows(folds: Sequence[Fold]) -> Array:
    """Those of all the folds, one after another."""
    return np.concatenate([np.empty(0, dtype=int), *(rows for _, rows in folds)])


@dataclass(frozen=True)
class _Stack:
    """The base learners on one table of features, and the calibration that weighs them.

    With `word_vectors` the features are a vocabulary's, and few enough for dense weights.
    """

    features: Counts
    labels: Labels
    siblings: Siblings
    seed: int
    margin_cost: float = _MARGIN_COST
    word_vectors: Array | None = None

    def base_learners(self, rows: Array) -> Iterator[Any]:
        """Fitted to `rows`, one at a time for their size. Each gives scores from features."""
        known, unknown = rows[self.labels.labelled[rows]], rows[~self.labels.labelled[rows]]
        features, indicator = self.features[known], self.labels.indicator[known]
        unlabelled = self.features[unknown] if self.labels.link.exclusive else None
        yield support_vectors(features, indicator, self.margin_cost, self.seed)
        if self.word_vectors is not None:
            yield bayes_log_odds(features, indicator, unlabelled)
            yield ridge_on_vectors(features, indicator, self.word_vectors)
        elif unlabelled is not None:
            yield naive_bayes(features, indicator, unlabelled)
        if self.siblings:
            yield group_svms(features, indicator, self.siblings, self.margin_cost, self.seed)

    def tuned(self, fold: Fold) -> Self:
        """With the SVM's cost that does best on this fold."""

        def scores(cost: float) -> Array:
            svm = next(replace(self, margin_cost=cost).base_learners(fold[0]))
            return np.asarray(svm(self.features[fold[1]]))

        truth = self.labels.indicator[fold[1]]
        cost, _, _ = choose_penalty(_MARGIN_COSTS, scores, truth, self.labels.link)
        return replace(self, margin_cost=cost)

    def weigh(
        self, folds: Sequence[Fold], advance: progress.Advance, first: OutOfFold | None = None
    ) -> tuple[Calibration, Array]:
        """The learners' weights, after that of any `first` model, and the stack's own logits."""
        by_fold = []
        for train, validate in folds:
            features = self.features[validate]
            if self.word_vectors is None:
                # A new text's unknown terms don't count towards its length, so these may not.
                known = self.features[train].getnnz(axis=0) > 0
                features = scale_rows_to_unit(features.multiply(known).tocsr())
            by_fold.append(np.array([learner(features) for learner in self.base_learners(train)]))
            advance(1)
        truth = self.labels.indicator[validation_rows(folds)]
        # Without a fold, calibration gives the first learner all the weight.
        scores = np.concatenate(by_fold or [np.empty((1, *truth.shape))], axis=1)
        if first is not None:
            scores = np.concatenate([first.logits[None], scores])
        fit_offsets = first is None or first.representative
        weights = calibrate(scores, truth, self.labels.link, fit_offsets=fit_offsets)
        return weights, weights.logits(scores)


@dataclass(frozen=True)
class WordModel(Saved):
    """logits = tfidf(counts) @ weights + intercepts. It is LANTM's q(y|x)."""

    given_sizes = ("words", "labels")
    idf: Annotated[Array, Checked("words")]
    weights: Annotated[Array, Checked("words", "labels")]
    intercepts: Annotated[Array, Checked("labels")]

    def features(self, counts: Counts) -> Counts:
        """TF-IDF, in rows of unit length."""
        return _tfidf(counts, self.idf)

    def logits(self, counts: Counts) -> Array:
        """(documents, labels)."""
        return np.asarray(self.features(counts) @ self.weights + self.intercepts)


def fit_word_model(
    counts: Counts,
    labels: Labels,
    siblings: Siblings,
    word_vectors: Array,
    folds: list[Fold],
    seed: int,
) -> tuple[WordModel, OutOfFold]:
    """The model, and its logits for the rows of as many folds as it needs."""
    idf = smooth_idf(counts)
    vectors = word_vectors.astype(np.float64)
    stack = _Stack(_tfidf(counts, idf), labels, siblings, seed, _MARGIN_COSTS[1], vectors)
    folds = scored_folds(folds, labels.labelled, _ROWS_TO_STACK_WORDS)
    with progress.task("Learning labels from words", len(folds) + 2) as advance:
        stack = stack.tuned(folds[0]) if folds else stack
        advance(1)
        blend, logits = stack.weigh(folds, advance)
        weights, intercepts = np.zeros((counts.shape[1], len(labels.classes))), blend.offsets
        learners = stack.base_learners(np.arange(counts.shape[0]))
        for slope, learner in zip(blend.slopes, learners, strict=False):
            weights += slope * learner.of_terms(slice(None))
            intercepts = intercepts + slope * learner.intercepts
        advance(1)
    return WordModel(idf, weights, intercepts), OutOfFold(folds, logits)


def sublinear(counts: Array) -> Array:
    """1 + ln c, and c itself below 1."""
    return np.asarray(np.minimum(counts, 1) + np.log(np.maximum(counts, 1)))


def smooth_idf(counts: Counts) -> Array:
    return np.asarray(1 + np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0))))


def _tfidf(counts: Counts, idf: Array) -> Counts:
    features = counts.copy()
    features.data = sublinear(features.data) * idf[features.indices]
    return scale_rows_to_unit(features)


@dataclass(frozen=True)
class NgramModel(Saved):
    """logits = slope · the vocabulary's logits + scores(tfidf(text)). It spells no term."""

    given_sizes = ("labels",)
    tfidf: Tfidf
    scores: Annotated[LinearScores, Checked("tfidf.n_terms", "labels")]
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


def fit_ngram_model(
    read: Callable[[Array], Ngrams],
    lengths: Array,
    labels: Labels,
    siblings: Siblings,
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
    vocabulary = vocabulary.first_folds(_ROWS_TO_STACK_NGRAMS)
    trains = _sample(lengths, labels, vocabulary.folds, seed)
    rows = np.union1d(trains, vocabulary.rows)
    ngrams, labels = read(rows), labels.take(rows)
    tfidf = _fit_tfidf(ngrams.take(np.searchsorted(rows, trains)))
    if not tfidf.n_terms:
        return None, vocabulary
    stack = _Stack(tfidf.transform(ngrams).astype(np.float64), labels, siblings, seed)
    folds = [
        (np.searchsorted(rows, np.intersect1d(train, trains)), np.searchsorted(rows, validate))
        for train, validate in vocabulary.folds
    ]
    with progress.task("Learning labels from every word and pair", len(folds) + 1) as advance:
        blend, logits = stack.weigh(folds, advance, vocabulary)
        final = list(stack.base_learners(np.searchsorted(rows, trains)))
    scores = LinearScores.blend(final, blend.slopes[1:])
    scores = replace(scores, intercepts=scores.intercepts + blend.offsets)
    model = NgramModel(tfidf, scores, float(blend.slopes[0]))
    return model, replace(vocabulary, logits=logits)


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
