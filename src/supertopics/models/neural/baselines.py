"""The models that the LANTM paper compares with, on the same training loop."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, softmax

from supertopics.core.arrays import Array, Counts
from supertopics.core.predictions import Predictions
from supertopics.core.state import SavedState, State
from supertopics.models.base import Contributions
from supertopics.models.linear.calibration import Calibration, calibrate
from supertopics.models.neural.base import (
    NeuralClassifier,
    NeuralTopicModel,
    calibration_rows,
    inner_folds,
    rows_with_words,
    training_rows,
)
from supertopics.models.running.executor import one_blas_thread

Layers = tuple[Array, Array, Array, Array]
_PUBLISHED_DROPOUT = 0.2
_LAYER_NAMES = ("hidden_weights", "hidden_bias", "output_weights", "output_bias")


class _Unsupervised(NeuralTopicModel):
    _DECODER: ClassVar[str]

    @one_blas_thread()
    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to counts (documents, words). `y` is ignored."""
        self._check_parameters()
        counts = self._check_counts(X, fitting=True)
        rows, groups = rows_with_words(counts, groups)
        counts = counts[rows]
        seeds = self._seed_words(counts)
        settings = self._hyperparameters(counts, self._DECODER, seeds.columns)
        if self.recipe == "paper" and self._DECODER == "etm":
            settings = replace(settings, recipe=replace(settings.recipe, encoder="etm"))
        corpus = training_rows(counts, settings, inner_folds(counts, None, groups, settings.seed))
        self._train(counts, settings, corpus, self._starting_vectors(counts, settings.seed))
        self._name_seeded_topics(seeds)
        return self


class ETM(_Unsupervised):
    """The Embedded Topic Model (Dieng et al. 2020). The parameters are as in `LANTM`.

    Examples
    --------
    >>> counts = [row for n in range(1, 21) for row in ([n, 9, 0, 0], [0, 0, 9, n])]
    >>> model = ETM(n_topics=2, max_epochs=20, random_state=0).fit(counts)
    >>> sorted(model.transform(counts[-2:]).argmax(axis=1).tolist())
    [0, 1]
    """

    _DECODER = "etm"


class ECRTM(_Unsupervised):
    """Embedding Clustering Regularization (Wu et al. 2023). The parameters are as in `LANTM`.

    Examples
    --------
    >>> counts = [row for n in range(1, 21) for row in ([n, 9, 0, 0], [0, 0, 9, n])]
    >>> model = ECRTM(n_topics=2, max_epochs=20, random_state=0).fit(counts)
    >>> sorted(model.transform(counts[-2:]).argmax(axis=1).tolist())
    [0, 1]
    """

    _DECODER = "ecrtm"


class ProdLDA(_Unsupervised):
    """Product-of-experts LDA (Srivastava and Sutton 2017). The parameters are as in `LANTM`.

    Examples
    --------
    >>> counts = [row for n in range(1, 21) for row in ([n, 9, 0, 0], [0, 0, 9, n])]
    >>> model = ProdLDA(n_topics=2, max_epochs=20, random_state=0).fit(counts)
    >>> sorted(model.transform(counts[-2:]).argmax(axis=1).tolist())
    [0, 1]
    """

    _DECODER = "prodlda"


class SCHOLAR(NeuralClassifier):
    """ProdLDA over background frequencies, with a classifier on the topic shares.

    The parameters are as in `LANTM`. `label_topic_` is each topic's training mass split by label.

    Examples
    --------
    >>> counts = [[4, 3, 0, 0], [0, 0, 3, 4]] * 20  # Columns: refund, fee, parcel, courier.
    >>> model = SCHOLAR(n_topics=2, random_state=0).fit(counts, ["billing", "post"] * 20)
    >>> model.predict([[0, 0, 1, 2]]).tolist()
    ['post']
    """

    @one_blas_thread()
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to counts (documents, words) and labels, where None or NaN is unlabelled."""
        counts, labels, with_words, groups = self._check_training_data(X, y, groups)
        labels, seeds = labels.take(with_words), self._seed_words(counts)
        settings = replace(
            self._hyperparameters(counts, "prodlda", seeds.columns, len(labels.classes)),
            classifier=True,
        )
        if self.recipe == "paper":
            own = replace(
                settings.recipe, encoder="scholar", fading_norm=True, dropout=_PUBLISHED_DROPOUT
            )
            settings = replace(settings, recipe=own)
        folds = inner_folds(counts, labels, groups, settings.seed)
        corpus = training_rows(counts, settings, folds, labels)
        trained = self._train(
            counts, settings, corpus, self._starting_vectors(counts, settings.seed)
        )
        self._name_seeded_topics(seeds)
        masses = labels.indicator.T @ trained.final.shares + 1e-12
        self.label_topic_ = masses / masses.sum(axis=0)

        rows, unseen = calibration_rows(corpus, settings.seed)
        snapshot = (trained.before_validation if unseen else None) or trained.final
        assert snapshot.classifier is not None and trained.final.classifier is not None
        self._layers = trained.final.classifier
        shares = softmax(snapshot.network.encode(counts[rows]), axis=1)
        logits, truth = _logits(shares, snapshot.classifier)[None], labels.indicator[rows]
        self._calibration = calibrate(logits, truth, labels.link)
        probabilities = self._calibration.probabilities(logits)
        self._keep_thresholds(labels.link.thresholds(probabilities, truth))
        return self

    def _infer_rows(self, counts: Counts) -> Predictions:
        shares = super()._infer_rows(counts).shares
        return Predictions(
            shares, self._calibration.probabilities(_logits(shares, self._layers)[None])
        )

    def _contributions(self, counts: Counts, output: int) -> Contributions:
        """Integrated gradients from the mean shares, which for one hidden layer are exact."""
        baseline, topics = self._prior_logit(output), np.zeros(len(self.topic_word_))
        if counts.nnz:
            hidden_weights, hidden_bias, output_weights, _ = self._layers
            start, end = self._network.mean_shares, self._infer(counts).shares[0]
            before, after = start @ hidden_weights + hidden_bias, end @ hidden_weights + hidden_bias
            rise = np.logaddexp(0, after) - np.logaddexp(0, before)
            slopes = np.divide(rise, after - before, out=expit(before), where=after != before)
            topics = (end - start) * (hidden_weights @ (slopes * output_weights[:, output]))
            topics *= self._calibration.slopes[0]
            baseline = self._calibration.logits(_logits(start[None], self._layers)[None])[0, output]
        word_topics = self._word_topics(counts)
        return Contributions(baseline, topics, counts.indices, word_topics, np.zeros(counts.nnz))

    def export_state(self) -> State:
        own = dict(zip(_LAYER_NAMES, self._layers, strict=True))
        return super().export_state() | own | {"calibration": self._calibration.export_state()}

    def import_state(self, state: SavedState) -> None:
        super().import_state(state)
        n_labels, n_topics = self.label_topic_.shape
        self._layers = (
            state.array("hidden_weights", (n_topics, n_topics)),
            state.array("hidden_bias", (n_topics,)),
            state.array("output_weights", (n_topics, n_labels)),
            state.array("output_bias", (n_labels,)),
        )
        self._calibration = Calibration.from_state(state.section("calibration"), 1, n_labels)


def _logits(shares: Array, layers: Layers) -> Array:
    hidden_weights, hidden_bias, output_weights, output_bias = layers
    hidden = np.logaddexp(0, shares @ hidden_weights + hidden_bias)
    return np.asarray(hidden @ output_weights + output_bias)
