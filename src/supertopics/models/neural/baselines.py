"""The unsupervised models that the LANTM paper compares with, on the same training loop."""

from typing import Any, ClassVar, Self

from supertopics.models.neural.base import (
    NeuralTopicModel,
    inner_folds,
    rows_with_words,
    training_rows,
)
from supertopics.models.running.executor import one_blas_thread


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
