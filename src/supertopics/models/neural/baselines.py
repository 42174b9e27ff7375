"""The unsupervised models that the LANTM paper compares with, on the same training loop."""

from typing import Any, ClassVar, Self

from supertopics.models.neural.base import (
    NeuralTopicModel,
    inner_folds,
    rows_with_words,
    training_corpus,
)


class _Unsupervised(NeuralTopicModel):
    _DECODER: ClassVar[str]

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to counts (documents, words). `y` is ignored."""
        self._check_parameters()
        counts = self._check_counts(X, fitting=True)
        rows, groups = rows_with_words(counts, groups)
        counts = counts[rows]
        design = self._design(counts, self._DECODER)
        corpus = training_corpus(counts, design, inner_folds(counts, None, groups, design.seed))
        self._train(counts, design, corpus, self._starting_vectors(counts, design.seed))
        return self


class ETM(_Unsupervised):
    """The Embedded Topic Model (Dieng et al. 2020). The parameters are as in `LANTM`."""

    _DECODER = "etm"


class ECRTM(_Unsupervised):
    """Embedding Clustering Regularization (Wu et al. 2023). The parameters are as in `LANTM`."""

    _DECODER = "ecrtm"


class ProdLDA(_Unsupervised):
    """Product-of-experts LDA (Srivastava and Sutton 2017). The parameters are as in `LANTM`."""

    _DECODER = "prodlda"
