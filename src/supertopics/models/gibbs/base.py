"""What the sLDA estimators share. Only a fit imports the sampler, which takes long to load."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, StoredCounts
from supertopics.core.errors import warn
from supertopics.core.predictions import Predictions
from supertopics.core.state import SavedState, State
from supertopics.models.base import (
    Contributions,
    check_groups,
)
from supertopics.models.gibbs.ensemble import Ensemble
from supertopics.models.gibbs.plan import check_parameters
from supertopics.models.gibbs.response import Correction, Response
from supertopics.models.mentions import TopicLifts
from supertopics.models.running.executor import Executor, one_blas_thread
from supertopics.models.words.base import WordTopicModel
from supertopics.models.words.out_of_fold import OutOfFold
from supertopics.models.words.strangeness import validation_strangeness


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
        doc_topic_prior: float = 0.1,
        topic_word_prior: float = 0.05,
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
        from supertopics.models.gibbs.fitting import fit_ensemble

        parameters, seed = self._checked_parameters(), self._draw_seed()
        seeds = self._seed_words(counts)
        parameters["seed_words"] = seeds.columns
        plan, ensemble, label_topic, correction, out_of_fold = fit_ensemble(
            parameters, counts, targets, check_groups(groups, len(targets)), response, seed
        )
        settings = asdict(plan) | {"exclusivity": float(self.exclusivity)}
        del settings["seed_words"]
        self._adopt(self._finish(ensemble, label_topic, response, correction), settings)
        self._name_seeded_topics(seeds, self._sides(len(plan.seed_words), len(seeds.names)))
        return out_of_fold

    def _check_counts(self, X: Any, *, fitting: bool = False) -> Counts:
        if fitting and isinstance(X, StoredCounts):
            self.n_features_in_ = X.shape[1]
            return X
        return super()._check_counts(X, fitting=fitting)

    def _checked_parameters(self) -> dict[str, Any]:
        parameters: dict[str, Any] = self.get_params(deep=False)
        check_parameters(parameters)
        if self.combine == "naive":
            warn(
                'combine="naive" pools unrelated topics and predicts poorly. It is here for '
                'comparison only: use "simple" or "weighted".'
            )
        return parameters

    @abstractmethod
    def _finish(
        self, ensemble: Ensemble, label_topic: Array, response: Response, correction: Correction
    ) -> Ensemble:
        """Keep what this kind of target needs, and give the scores their final scale."""

    def _sides(self, n_seeded: int, n_themes: int) -> list[str]:
        return []

    def _validate(self, unseen: OutOfFold, sureness: Array | float) -> None:
        """Spare a job its second fit: how stable topics are, and how strange new texts."""
        for name in ("validation_stability_", "validation_strangeness_"):
            self.__dict__.pop(name, None)
        if self._training is None:
            return
        with one_blas_thread():
            self.validation_stability_ = self._ensemble.stability(self.exclusivity)
        if unseen.folds:
            self.validation_strangeness_ = validation_strangeness(
                *self._training, unseen, sureness, self._word_fits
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
        """What a model file keeps."""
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
