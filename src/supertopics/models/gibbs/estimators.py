"""Supervised LDA as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import column_or_1d

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.core.state import SavedState, State
from supertopics.models.base import (
    NO_LABELS,
    require_target,
)
from supertopics.models.checks import check_length
from supertopics.models.gibbs.base import SLDA
from supertopics.models.gibbs.ensemble import Ensemble
from supertopics.models.gibbs.response import Correction, NumberResponse, Response
from supertopics.models.running.executor import Executor
from supertopics.models.words.classifier import WordClassifier
from supertopics.models.words.families import find_families


class SLDARegressor(RegressorMixin, SLDA):  # type: ignore[misc]
    """Supervised LDA for a number, by collapsed Gibbs sampling in independent chains and shards.

    Parameters
    ----------
    n_topics : K. Here and in the next three, None follows from the corpus's size
    n_sweeps : passes over the tokens in each chain
    n_chains : chains on each shard
    n_shards : parts into which the documents are divided
    combine : "simple" or "weighted" average of the predictions; "naive" is for comparison
    noise_variance : ρ, for a standardised target. Smaller is stronger supervision; None chooses
        it on training folds
    doc_topic_prior, topic_word_prior : α and β
    init : "target" starts like targets in like topics; "random" is the paper's start
    refit : fit the coefficients to shares inferred without the target, and calibrate on
        training folds. False keeps the sampler's own η, as the paper does
    inference : predict from "expected" counts, or from "sampled" ones as in Eq. 4
    exclusivity : how far `topic_word_` favours the words that a topic has to itself. 0 is Eq. 3,
        and `analyze` uses 1. It changes no share and no prediction
    codebook : each theme's description by its name, whose words seed a topic, or for a number a
        higher and a lower one. It needs `analyze`
    n_jobs : threads; None uses every core. It never changes the result
    scheduler : a Dask scheduler's address, or a client, to fit on
    checkpoint_dir : where finished shards are kept, so that a fit with the same seed resumes
    random_state : a seed

    Attributes
    ----------
    topic_word_ : (topics, words) the consensus topics
    topic_agreement_ : (topics,) from 0 to 1, across chains and shards; None with one chain
    coef_ : (topics,) the prediction for a document that lies wholly in one topic

    Examples
    --------
    >>> counts = [[4, 3, 0, 0], [0, 0, 3, 4]] * 20  # Columns: rude, cold, tasty, warm.
    >>> model = SLDARegressor(n_topics=2, random_state=0).fit(counts, [1, 5] * 20)
    >>> model.predict([[5, 2, 0, 0], [0, 0, 2, 5]]).round().tolist()
    [1.0, 5.0]
    """

    coef_: Array

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to word counts. None or NaN in `y` marks a document without a target.

        Validation keeps `groups` whole or, if they are datetime64, uses the latest rows.
        """
        counts = self._check_counts(X, fitting=True)
        require_target(self, y)
        numbers = _as_numbers(y)
        check_length("y", len(numbers), counts.shape[0])
        targets = numbers[:, None]
        unseen = self._fit(counts, targets, NumberResponse.of(targets), groups)
        if self._training is not None:
            blank = self._training[0].has_text & (counts.getnnz(axis=1) == 0)
            unseen = unseen.with_blanks(blank, ~np.isnan(numbers), np.zeros(1))
        self._validate(unseen, 0.0)
        return self

    def predict(self, X: Any) -> Array:
        """(documents,) in the target's units."""
        counts = self._check_counts(X)
        return self._output(self._ensemble.infer(counts, Executor(self.n_jobs))[1])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a target."""
        from sklearn.metrics import r2_score

        predictions, numbers = self.predict(X), _as_numbers(y)
        check_length("y", len(numbers), len(predictions))
        known = ~np.isnan(numbers)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(numbers[known], predictions[known], sample_weight=weights))

    def _finish(
        self, ensemble: Ensemble, label_topic: Array, response: Response, correction: Correction
    ) -> Ensemble:
        assert isinstance(response, NumberResponse)
        means = np.array(response.means)
        in_units = Correction(correction.slope * response.deviation, means)
        return replace(ensemble, prior_scores=means).corrected(in_units)

    def _sides(self, n_seeded: int, n_themes: int) -> list[str]:
        if n_seeded == n_themes:
            return []
        first_is_higher = self.coef_[:n_seeded:2] >= self.coef_[1:n_seeded:2]
        pairs = np.where(first_is_higher[:, None], ["higher", "lower"], ["lower", "higher"])
        return list(map(str, pairs.ravel()))

    def _adopt(self, ensemble: Ensemble, settings: dict[str, Any]) -> None:
        super()._adopt(ensemble, settings)
        self.coef_ = ensemble.coefficients()[:, 0]

    def import_state(self, state: SavedState) -> None:
        """What `export_state` wrote, once checked."""
        self._import_ensemble(state, 1)
        self._import_reading(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn measures R² on Gaussian features, which are not word counts.
        tags.regressor_tags.poor_score = True
        return tags


class SLDAClassifier(WordClassifier, SLDA):
    """Supervised LDA for one label or several per document, with calibrated probabilities.

    Each label is one response. The parameters are those of `SLDARegressor`, and one more.

    Parameters
    ----------
    parents : each label's parent, or its ancestors, nearest first. Siblings then share topics

    Attributes
    ----------
    classes_ : (labels,)
    topic_word_ : (topics, words) the consensus topics
    topic_agreement_ : (topics,) from 0 to 1, across chains and shards; None with one chain
    label_topic_ : (labels, topics) how each topic's training mass splits by label
    thresholds_ : (labels,) for several labels, the probability from which each applies

    Examples
    --------
    >>> counts = [[4, 3, 0, 0], [0, 0, 3, 4]] * 20  # Columns: refund, fee, parcel, courier.
    >>> model = SLDAClassifier(n_topics=2, random_state=0).fit(counts, ["billing", "post"] * 20)
    >>> model.predict([[0, 0, 1, 2]]).tolist()
    ['post']
    """

    # Pickles from 8e20d14 lack it.
    parents: Any = None

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        n_sweeps: int | None = None,
        n_chains: int | None = None,
        n_shards: int | None = None,
        combine: str = "simple",
        noise_variance: float | None = None,
        doc_topic_prior: float = 0.1,
        topic_word_prior: float = 0.05,
        init: str = "target",
        refit: bool = True,
        inference: str = "expected",
        exclusivity: float = 0.0,
        codebook: Mapping[str, str] | None = None,
        parents: Mapping[Any, Any] | None = None,
        n_jobs: int | None = None,
        scheduler: Any = None,
        checkpoint_dir: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_topics,
            n_sweeps=n_sweeps,
            n_chains=n_chains,
            n_shards=n_shards,
            combine=combine,
            noise_variance=noise_variance,
            doc_topic_prior=doc_topic_prior,
            topic_word_prior=topic_word_prior,
            init=init,
            refit=refit,
            inference=inference,
            exclusivity=exclusivity,
            codebook=codebook,
            n_jobs=n_jobs,
            scheduler=scheduler,
            checkpoint_dir=checkpoint_dir,
            random_state=random_state,
        )
        self.parents = parents

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to word counts and labels, lists of labels or an indicator matrix.

        None or NaN in `y` marks an unlabelled document. Validation keeps `groups` whole or, if
        they are datetime64, uses the latest rows.
        """
        from supertopics.models.gibbs.label_responses import ClassResponse, LabelSetResponse

        counts = self._check_counts(X, fitting=True)
        labels = self._check_labels(y, counts.shape[0])
        targets = labels.indicator.astype(np.float32)
        targets[~labels.labelled] = np.nan
        kind = LabelSetResponse if labels.multilabel else ClassResponse
        families = find_families(labels.classes, self.parents)
        out_of_fold = self._fit(counts, targets, kind.of(targets, families), groups)
        unseen = self._learn_ngrams(labels, families, out_of_fold, self._settings["seed"])
        self._validate(unseen, self._sureness(unseen.logits))
        return self

    def _finish(
        self, ensemble: Ensemble, label_topic: Array, response: Response, correction: Correction
    ) -> Ensemble:
        self.label_topic_ = label_topic
        if correction.thresholds is not None:
            self.thresholds_ = correction.thresholds
        return ensemble.corrected(correction)

    def _output(self, scores: Array) -> Array:
        return self._chances(scores)

    def export_state(self) -> State:
        """The labels too."""
        return super().export_state() | {"labels": self._export_labels()}

    def import_state(self, state: SavedState) -> None:
        """What `export_state` wrote, once checked."""
        labels = state.section("labels")
        self._import_ensemble(state, len(labels.value("classes", list)))
        self._import_labels(labels, len(self.topic_word_))
        self._import_reading(state)


def _as_numbers(y: Any) -> Array:
    values = column_or_1d(np.asarray(y), warn=True)
    try:
        numbers: Array = np.where(pd.isna(values), np.nan, values.astype(object)).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"y must hold numbers, with None or NaN for a missing one ({error}). "
            "For labels, use SLDAClassifier."
        ) from error
    if np.isinf(numbers).any():
        raise InputError("y contains infinity. Give finite numbers, or NaN for a missing one.")
    if np.isnan(numbers).all():
        raise InputError(NO_LABELS)
    return numbers
