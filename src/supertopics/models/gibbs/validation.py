"""Cross-validate on a bounded sample, to choose a fit's supervision and calibrate its scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, in_memory
from supertopics.core.splits import Fold, row_identities, scored_folds, training_folds
from supertopics.models.gibbs.count_tables import document_lengths, whole_counts
from supertopics.models.gibbs.ensemble import Ensemble
from supertopics.models.gibbs.response import Correction, Response, is_labelled
from supertopics.models.gibbs.shards import CorpusSize, Plan, assemble, make_plan, shard_jobs
from supertopics.models.linear.stacking import OutOfFold
from supertopics.models.running.executor import Executor
from supertopics.models.words.mentions import TopicLifts

# These keep validation to a small part of a large fit, yet leave enough rows to judge by.
_SAMPLE_TOKENS = 1e6
_SAMPLE_ROWS = (2_000, 20_000)
# A fold's model then trains on most of the rows, and so resembles the final one.
_N_FOLDS = 5
# Enough to settle a slope and to tell three strengths of supervision apart.
_ENOUGH_VALIDATION_ROWS = 750
# Members and sweeps of the ensembles that rank the plans, on one fold and on several. Several
# average out a chain's noise, and would otherwise cost as much as the fit itself.
_TRIAL_EFFORT, _THRIFTY_TRIAL_EFFORT = (2, 20), (1, 10)
# Those of the one that calibrates. Shorter chains' topics misjudge how strange a new text is.
_CALIBRATION_EFFORT = (4, 20)
# The planned noise variance comes first: it is kept unless another is clearly better.
_NOISE_FACTORS = (1, 5, 1 / 5)


@dataclass(frozen=True)
class Sample:
    """Training rows drawn at random; `sample_sizes` says how many are of use."""

    counts: Counts
    targets: Array
    groups: Array | None = None

    def take(self, rows: Array) -> "Sample":
        """Those rows, in memory."""
        groups = None if self.groups is None else self.groups[rows]
        return Sample(in_memory(self.counts[rows]), self.targets[rows], groups)


def sample_sizes(size: CorpusSize) -> tuple[int, int]:
    """How many labelled and unlabelled rows validation uses. Labelled ones get at least half."""
    n_rows = int(np.clip(_SAMPLE_TOKENS * size.n_documents / size.n_tokens, *_SAMPLE_ROWS))
    n_unlabelled = size.n_documents - size.n_labelled
    n_labelled = min(size.n_labelled, max(n_rows // 2, n_rows - n_unlabelled))
    return n_labelled, min(n_unlabelled, n_rows - n_labelled)


def cross_validate(
    parameters: Mapping[str, Any],
    size: CorpusSize,
    response: Response,
    sample: Sample,
    seed: int,
    executor: Executor,
) -> tuple[Plan, Correction, OutOfFold]:
    """Settle the plan, and find the correction for its scores, on training folds of `sample`.

    The folds' corrected scores come too, if the coefficients are refitted.
    """
    plans = _candidates(parameters, size, response, seed)
    uncorrected = response.no_correction(), OutOfFold([], np.empty((0, len(response.means))))
    if not parameters["refit"] and parameters["noise_variance"] is not None:
        return plans[0], *uncorrected
    trials = _Trials(sample, size, response, seed, executor)
    if not trials.folds:
        return plans[0], *uncorrected
    targets = np.vstack([trials.sample.targets[rows] for _, rows in trials.folds])

    def correction(scores: Array) -> Correction:
        if not parameters["refit"]:
            return response.no_correction()
        # A few groups or one period say little about how common the labels are.
        return response.fit_correction(scores, targets, fit_offsets=sample.groups is None)

    plan = plans[0]
    if len(plans) > 1:
        effort = _TRIAL_EFFORT if len(trials.folds) == 1 else _THRIFTY_TRIAL_EFFORT
        tried = trials.fit(plans, *effort, "Trying how strongly the target should guide topics")
        by_plan = (trials.infer(ensembles)[1] for ensembles in tried)
        losses = np.array([response.losses(correction(s)(s), targets) for s in by_plan])
        plan = plans[_clearly_best(losses)]
    if not plan.refit:
        return plan, *uncorrected
    (ensembles,) = trials.fit(
        [plan], *_CALIBRATION_EFFORT, "Checking predictions on training folds"
    )
    shares, scores = trials.infer(ensembles)
    correct, fits = (
        correction(scores),
        trials.word_fits(ensembles, shares, parameters["exclusivity"]),
    )
    out_of_fold = OutOfFold(trials.folds, correct(scores), sample.groups is None, fits)
    return plan, correct, out_of_fold.among(trials.rows)


def _candidates(
    parameters: Mapping[str, Any], size: CorpusSize, response: Response, seed: int
) -> list[Plan]:
    """Each strength of supervision, and the fit that drops any unlabelled rows."""
    factors = _NOISE_FACTORS if parameters["noise_variance"] is None else (1,)

    def strengths(plan: Plan) -> list[Plan]:
        return [replace(plan, noise_variance=plan.noise_variance * factor) for factor in factors]

    whole = make_plan(parameters, size, response, seed)
    if not whole.use_unlabelled:
        return strengths(whole)
    labelled_only = make_plan(parameters, size.labelled_part(), response, seed)
    # Where labels are few, the strength matters little and trials on all rows cost the most.
    if 2 * size.n_labelled < size.n_documents:
        return [whole, *strengths(labelled_only)]
    return [*strengths(whole), labelled_only]


def _clearly_best(losses: Array) -> int:
    """The row with the least mean loss, if it beats the first by more than a standard error."""
    gains = losses[0] - losses
    margins = gains.mean(axis=1) - gains.std(axis=1) / math.sqrt(gains.shape[1])
    return int(np.where(margins > 0, gains.mean(axis=1), 0).argmax())


class _Trials:
    """A sample cut into folds, on which plans are tried at a smaller scale."""

    def __init__(
        self, sample: Sample, size: CorpusSize, response: Response, seed: int, executor: Executor
    ) -> None:
        self.size, self.response, self.executor = size, response, executor
        rng = np.random.default_rng(seed)
        rows = rng.permutation(np.flatnonzero(sample.counts.getnnz(axis=1)))
        known = is_labelled(sample.targets)[rows]
        n_labelled, n_unlabelled = sample_sizes(size)
        self.rows = np.r_[rows[known][:n_labelled], rows[~known][:n_unlabelled]]
        sample = sample.take(self.rows)
        # Very long documents are thinned, which leaves more rows to judge by than fewer would.
        self.kept_share = min(1.0, 1.5 * _SAMPLE_TOKENS / document_lengths(sample.counts).sum())
        if self.kept_share < 1:
            thin = whole_counts(sample.counts).copy()
            whole = thin.data.clip(max=2**53).astype(np.int64)
            thin.data = rng.binomial(whole, self.kept_share).astype(np.float64)
            thin.eliminate_zeros()
            left = np.flatnonzero(thin.getnnz(axis=1))
            sample, self.rows = replace(sample, counts=thin).take(left), self.rows[left]
        self.sample = sample
        self.folds = self._folds(seed)
        self._finished: dict[str | None, dict[str, Array]] = {}

    def fit(
        self, plans: Sequence[Plan], n_members: int, n_sweeps: int, description: str
    ) -> list[list[Ensemble]]:
        """For each plan, a model of each fold's training rows."""
        trials = []
        for plan in plans:
            for train, _ in self.folds:
                rows = self.sample.take(train)
                small = self._scaled_down(plan, rows, n_members, n_sweeps)
                jobs = shard_jobs(rows.counts, rows.targets, self.response, small)
                trials.append((small, jobs))
        new = [job for _, jobs in trials for job in jobs if job.key not in self._finished]
        results = self.executor.map(new, description)
        self._finished.update(zip((job.key for job in new), results, strict=True))
        by_fold = (
            assemble([self._finished[job.key] for job in jobs], self.response, small)[0]
            for small, jobs in trials
        )
        return [list(islice(by_fold, len(self.folds))) for _ in plans]

    def infer(self, ensembles: Sequence[Ensemble]) -> tuple[Array, Array]:
        """The shares and scores of the validation rows, each by its own fold's model."""
        with progress.reporting_to(None):
            found = [
                ensemble.infer(self.sample.counts[rows], self.executor.local())
                for ensemble, (_, rows) in zip(ensembles, self.folds, strict=True)
            ]
        return np.vstack([shares for shares, _ in found]), np.vstack([s for _, s in found])

    def word_fits(self, ensembles: Sequence[Ensemble], shares: Array, exclusivity: float) -> Counts:
        """How well the validation rows' words, as they were before thinning, fit their topics."""
        fits, done = [], 0
        for ensemble, (_, rows) in zip(ensembles, self.folds, strict=True):
            lifts = TopicLifts(ensemble.topic_word(exclusivity))
            fits.append(lifts.word_fits(self.sample.counts[rows], shares[done : done + len(rows)]))
            done += len(rows)
        return sparse.vstack(fits, format="csr") / self.kept_share

    def _scaled_down(self, plan: Plan, rows: Sample, n_members: int, n_sweeps: int) -> Plan:
        """Shards as large as the real ones, if the sample allows, but fewer members and sweeps."""
        n_labelled = int(is_labelled(rows.targets).sum())
        n_shards = max(1, round(plan.n_shards * n_labelled / self.size.n_labelled))
        n_members = min(n_members, plan.n_chains * plan.n_shards)
        return replace(
            plan,
            n_sweeps=min(plan.n_sweeps, n_sweeps),
            n_shards=n_shards,
            n_chains=math.ceil(n_members / n_shards),
            noise_variance=plan.noise_variance / self.kept_share,
        )

    def _folds(self, seed: int) -> list[Fold]:
        """As few folds as give enough labelled rows to validate on."""
        targets, groups = self.sample.targets, self.sample.groups
        known, strata = is_labelled(targets), self.response.strata(targets)
        copies = row_identities(self.sample.counts)
        folds = training_folds(
            len(known),
            _N_FOLDS,
            strata=strata,
            groups=groups,
            copies=copies,
            labelled=known,
            seed=seed,
        )
        return scored_folds(folds, known, _ENOUGH_VALIDATION_ROWS)
