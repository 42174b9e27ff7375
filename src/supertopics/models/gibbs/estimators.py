"""Supervised LDA as scikit-learn estimators. Only a fit imports the sampler, which loads slowly."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils.validation import column_or_1d

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, StoredCounts
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import caution
from supertopics.core.predictions import Predictions
from supertopics.core.state import SavedState, State
from supertopics.models.base import NO_LABELS, Contributions, check_groups, require_target
from supertopics.models.checks import (
    check_choice,
    check_length,
    check_positive,
    check_topics,
    check_whole_number,
)
from supertopics.models.gibbs.ensemble import LEAST_PRIOR, MOST_PRIOR, Ensemble
from supertopics.models.gibbs.response import (
    Correction,
    LabelResponse,
    NumberResponse,
    Response,
)
from supertopics.models.label_hierarchy import sibling_groups
from supertopics.models.linear.stacking import OutOfFold
from supertopics.models.running.executor import Executor, one_blas_thread
from supertopics.models.words.base import WordTopicModel
from supertopics.models.words.classifier import WordClassifier
from supertopics.models.words.mentions import TopicLifts, validation_strangeness
from supertopics.models.words.questions import WordRegressor


class SLDA(WordTopicModel):
    """The parameters and the steps of a fit, which numbers and labels share."""

    topic_agreement_: Array | None
    _ensemble: Ensemble
    _settings: dict[str, Any]

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        n_sweeps: int | None = None,
        n_chains: int | None = None,
        n_shards: int | None = None,
        combine: str = "simple",
        noise_variance: float | None = None,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        init: str = "target",
        refit: bool = True,
        inference: str = "expected",
        exclusivity: float = 0.0,
        codebook: Mapping[str, str] | None = None,
        n_jobs: int | None = None,
        scheduler: Any = None,
        checkpoint_dir: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_topics = n_topics
        self.n_sweeps = n_sweeps
        self.n_chains = n_chains
        self.n_shards = n_shards
        self.combine = combine
        self.noise_variance = noise_variance
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.init = init
        self.refit = refit
        self.inference = inference
        self.exclusivity = exclusivity
        self.codebook = codebook
        self.n_jobs = n_jobs
        self.scheduler = scheduler
        self.checkpoint_dir = checkpoint_dir
        self.random_state = random_state

    def _fit(self, counts: Counts, targets: Array, response: Response, groups: Any) -> OutOfFold:
        """Become the fitted model. `n_features_in_`, and any labels, are already set."""
        from supertopics.models.gibbs.shards import CorpusSize, assemble, shard_jobs
        from supertopics.models.gibbs.validation import Sample, cross_validate
        from supertopics.models.gibbs.weighing import weigh_members
        from supertopics.models.running.cluster import open_executor
        from supertopics.models.running.remote_counts import RemoteCounts

        parameters, seed = self._checked_parameters(), self._draw_seed()
        seeds = self._seed_words(counts)
        parameters["seed_words"] = seeds.columns
        sample = Sample(counts, targets, check_groups(groups, len(targets)))
        size = CorpusSize.of(counts, targets)
        scheduler = counts.executor.client if isinstance(counts, RemoteCounts) else self.scheduler
        with (
            one_blas_thread(),
            open_executor(self.n_jobs, scheduler, self.checkpoint_dir) as executor,
        ):
            plan, correction, out_of_fold = cross_validate(
                parameters, size, response, sample, seed, executor
            )
            results = executor.map(shard_jobs(counts, targets, response, plan), "Sampling topics")
            ensemble, label_topic = assemble(results, response, plan)
            if plan.combine == "weighted":
                ensemble = weigh_members(ensemble, counts, targets, response, executor)
        settings = asdict(plan) | {"exclusivity": float(self.exclusivity)}
        del settings["seed_words"]
        self._adopt(self._finish(ensemble, label_topic, response, correction), settings)
        self._name_seeded_topics(seeds, self._sides(len(plan.seed_words), len(seeds.names)))
        return out_of_fold

    def _check_counts(self, X: Any, *, fitting: bool = False) -> Counts:
        # A job's own counts are sound, and as integers a large corpus's take a third less room.
        is_counted = self._training is not None and sparse.issparse(X) and X.dtype == np.int32
        if fitting and (isinstance(X, StoredCounts) or (is_counted and X.nnz)):
            self.n_features_in_ = X.shape[1]
            return X
        return super()._check_counts(X, fitting=fitting)

    def _checked_parameters(self) -> dict[str, Any]:
        parameters: dict[str, Any] = self.get_params(deep=False)
        _check_parameters(parameters)
        if self.combine == "naive":
            wording = (
                'combine="naive" pools unrelated topics and predicts poorly. It is here for '
                'comparison only: use "simple" or "weighted".'
            )
            warn(caution("naive_combination", wording))
        return parameters

    @abstractmethod
    def _finish(
        self, ensemble: Ensemble, label_topic: Array, response: Response, correction: Correction
    ) -> Ensemble:
        """Keep what this kind of target needs, and give the scores their final scale."""

    def _sides(self, n_seeded: int, n_themes: int) -> list[str]:
        return []

    def _validate(self, unseen: OutOfFold, margins: Array | float) -> None:
        """Spare a job its second fit: how stable topics are, and how strange new texts."""
        for name in ("validation_stability_", "validation_strangeness_"):
            self.__dict__.pop(name, None)
        if self._training is None:
            return
        with one_blas_thread():
            self.validation_stability_ = self._ensemble.stability(self.exclusivity)
        if unseen.folds:
            self.validation_strangeness_ = validation_strangeness(
                *self._training, unseen, margins, self._word_fits
            )

    def _word_fits(self, counts: Counts) -> Counts:
        with progress.reporting_to(None):
            shares = self._infer(counts.sorted_indices()).shares
        return TopicLifts(self.topic_word_).word_fits(counts, shares)

    def _adopt(self, ensemble: Ensemble, settings: dict[str, Any]) -> None:
        self._ensemble, self._settings = ensemble, settings
        self.topic_word_ = ensemble.topic_word(settings["exclusivity"])
        self.topic_agreement_ = ensemble.agreement

    def _infer(self, counts: Counts) -> Predictions:
        shares, scores = self._ensemble.infer(counts, Executor(self.n_jobs))
        return Predictions(shares, self._output(scores))

    def _output(self, scores: Array) -> Array:
        return scores[:, 0]

    def _contributions(self, counts: Counts, output: int) -> Contributions:
        return self._ensemble.contributions(counts, output)

    def export_state(self) -> State:
        own = {"ensemble": self._ensemble.export_state(), "settings": self._settings}
        return own | self._export_reading()

    def _import_ensemble(self, state: SavedState, n_outputs: int) -> None:
        ensemble = Ensemble.from_state(state.section("ensemble"), self.n_features_in_, n_outputs)
        state.section("settings").number("exclusivity", above=-1)
        self._adopt(ensemble, state.value("settings", dict))

    def __getstate__(self) -> dict[str, Any]:
        """A client can't be copied or pickled, so its address stands in."""
        state = dict(super().__getstate__())
        connection = getattr(self.scheduler, "scheduler", self.scheduler)
        return state | {"scheduler": getattr(connection, "address", connection)}

    def __sklearn_clone__(self) -> Self:
        """A clone shares the client."""
        clone: Self = super(SLDA, copy.copy(self)).__sklearn_clone__()
        clone.scheduler = self.scheduler
        return clone


class SLDARegressor(RegressorMixin, WordRegressor, SLDA):  # type: ignore[misc]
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
    doc_topic_prior, topic_word_prior : α and β. None is 0.1 and 0.05, and less beyond 100 labels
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
        targets, self._question_words = numbers[:, None], None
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
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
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
        counts = self._check_counts(X, fitting=True)
        labels = self._check_labels(y, counts.shape[0])
        targets = labels.indicator.astype(np.float32)
        targets[~labels.labelled] = np.nan
        siblings = sibling_groups(labels.classes, self.parents)
        out_of_fold = self._fit(
            counts, targets, LabelResponse.of(targets, labels.link, siblings), groups
        )
        unseen = self._learn_ngrams(labels, siblings, out_of_fold, self._settings["seed"])
        self._validate(unseen, self._margins(unseen.logits))
        return self

    def _finish(
        self, ensemble: Ensemble, label_topic: Array, response: Response, correction: Correction
    ) -> Ensemble:
        self.label_topic_ = label_topic
        self._keep_thresholds(correction.thresholds)
        return ensemble.corrected(correction)

    def _output(self, scores: Array) -> Array:
        return self.link().probabilities(scores)

    def export_state(self) -> State:
        return super().export_state() | {"labels": self._export_labels()}

    def import_state(self, state: SavedState) -> None:
        labels = state.section("labels")
        self._import_ensemble(state, len(labels.value("classes", list)))
        self._import_labels(labels, len(self.topic_word_))
        self._import_reading(state)


def _check_parameters(parameters: Mapping[str, Any]) -> None:
    """Refuse an estimator's parameters unless each is of its kind and in its range."""
    check_topics("n_topics", parameters["n_topics"])
    for name in ("n_sweeps", "n_chains", "n_shards"):
        check_whole_number(name, parameters[name], or_none=True)
    for name in ("doc_topic_prior", "topic_word_prior", "noise_variance"):
        value = parameters[name]
        check_positive(name, value, or_none=True)
        if value is not None and not LEAST_PRIOR <= value <= MOST_PRIOR:
            raise InputError(f"{name} must lie between 1e-6 and 1e6; got {value!r}.")
    check_positive("exclusivity", parameters["exclusivity"], or_zero=True)
    check_choice("combine", parameters["combine"], ("simple", "weighted", "naive"))
    check_choice("init", parameters["init"], ("target", "random"))
    check_choice("inference", parameters["inference"], ("expected", "sampled"))
    if not isinstance(parameters["refit"], bool | np.bool_):
        raise InputError(f"refit must be True or False; got {parameters['refit']!r}.")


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
