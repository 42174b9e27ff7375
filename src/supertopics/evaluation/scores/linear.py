"""Linear models of a target: the TF-IDF baseline's, the controls', and the judge of wrong labels.

There is one for each family of targets, so that a new kind of target needs none of its own.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import scipy
import sklearn
from scipy.special import expit, log_expit, log_softmax, logit, softmax
from sklearn.exceptions import ConvergenceWarning

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import decode_labels
from supertopics.core.targets import LabelTarget, Target

Kind = TypeVar("Kind", bound=Target)
# Probabilities are kept this far from 0 and 1, so that their logits are finite.
_SUREST = 1e-4
# A label, or its absence, looks wrong only if the text gives it less of a chance than this.
_DISPUTED = 0.2
# A few weights are well told by this many rows times labels.
_CALIBRATION_CELLS = 500_000
# Standardised scores seldom need a weight above 10.
_WEIGHT_VARIANCE = 25
# A number within this many typical errors of its prediction doesn't look wrong.
_LEAST_ERROR = 2
# Enough for the covariance to be invertible with fewer rows than dimensions.
_SHRINKAGE = 0.3
# Of a ridge regression's residual, beside the targets. It is enough to rank the penalties.
_TOLERANCE = 1e-3
# Suppose that one target in twenty is wrong, and is then drawn like any other row's. Bayes' rule
# gives the chance that a row's is, from how much likelier it is by chance than by its text.
ERROR_RATE = 0.05


@dataclass(frozen=True)
class Opinion:
    """What the texts say of the rows' targets.

    Attributes
    ----------
    suggested : (rows,) in the form of the target's values
    doubt : (rows,) the chance that the row's target is wrong; 0 where nothing else is suggested
    probabilities : (rows, labels) probabilities; None for numbers
    """

    suggested: Array
    doubt: Array
    probabilities: Array | None = None


def chance_of_error(log_by_chance: Array, log_by_text: Array) -> Array:
    """From the log likelihoods of the given target. It is `ERROR_RATE` if the text says nothing."""
    return np.asarray(expit(logit(ERROR_RATE) + log_by_chance - log_by_text), dtype=float)


class LinearModels(ABC, Generic[Kind]):
    """Each method fits a model to the rows of `target`.

    Attributes
    ----------
    penalties, cuts : those that a baseline tries. The first is the default, and wins a tie
    """

    penalties: ClassVar[tuple[float, ...]]
    cuts: ClassVar[tuple[float, ...]] = (0.0,)

    def __init__(self, target: Kind) -> None:
        self.target, self.outcomes = target, target.outcomes

    @abstractmethod
    def linear_scores(self, features: Counts, new: Counts, penalty: float, seed: int) -> Array:
        """Fit a linear model to these rows' `features`, and score the `new` ones."""

    def scores_by_penalty(
        self, features: Counts, new: Counts, seed: int
    ) -> Callable[[float], Array]:
        """`linear_scores`, for a search among the penalties."""
        return partial(self.linear_scores, features, new, seed=seed)

    def dense_scores(self, embeddings: Array, new: Array) -> Array:
        """As `linear_scores`, but quick on embeddings of length 1, which it may overwrite."""
        ridge = sklearn.linear_model.Ridge(copy_X=False)
        ridge.fit(embeddings, self.outcomes.astype(embeddings.dtype))
        return np.asarray(ridge.predict(new))

    @abstractmethod
    def second_opinion(self, sources: Array) -> Opinion:
        """Judge each row by its out-of-fold (sources, rows, outputs) scores, which are finite."""

    @abstractmethod
    def control_sources(self, design: Counts, new: Counts, from_text: Array) -> Array:
        """(sources, new rows[, labels]): what the controls predict, and last what the text does."""

    @abstractmethod
    def join(self, sources: Array, new: Array) -> Array:
        """Weigh these rows' `control_sources` to fit them, and score the `new` sources."""


class _Regressions(LinearModels[Target]):
    penalties = (1.0, 0.3, 3.0, 0.1, 10.0, 0.02, 100.0)

    def linear_scores(self, features: Counts, new: Counts, penalty: float, seed: int) -> Array:
        ridge = sklearn.linear_model.Ridge(alpha=penalty, solver="lsqr").fit(
            features, self.target.values
        )
        return np.asarray(ridge.predict(new))

    def scores_by_penalty(
        self, features: Counts, new: Counts, seed: int
    ) -> Callable[[float], Array]:
        """Every penalty's dual solution lies in one Krylov space, which grows as far as needed."""
        mean, by_term = self.target.values.mean(), features.T
        wanted = (self.target.values - mean).astype(float)
        basis, images = np.empty((2, 0, len(wanted)))

        def scores(penalty: float) -> Array:
            nonlocal basis, images
            while True:
                gram = basis @ images.T + penalty * np.eye(len(basis))
                steps = np.linalg.solve(gram, basis @ wanted)
                residual = wanted - steps @ images - penalty * (dual := steps @ basis)
                size = np.linalg.norm(residual)
                if size <= _TOLERANCE * np.linalg.norm(wanted) or len(basis) == len(wanted):
                    weights = by_term @ dual.astype(features.dtype)
                    return np.asarray(new @ weights - (features @ weights).mean() + mean)
                image = features @ (by_term @ (residual / size).astype(features.dtype))
                basis = np.vstack([basis, residual / size])
                images = np.vstack([images, image - image.mean()])

        return scores

    def second_opinion(self, sources: Array) -> Opinion:
        """Errors are taken to be normal, and so are the values themselves."""
        values, scores = self.target.winsorised().values, sources[:, :, 0].T.astype(float)
        line = sklearn.linear_model.LinearRegression(positive=True).fit(scores, values)
        said = line.predict(scores).clip(*self.target.bounds() or (-np.inf, np.inf))
        errors = values - said
        if not errors.any():
            return Opinion(said, np.zeros(len(values)))
        doubt = chance_of_error(
            scipy.stats.norm.logpdf(values, values.mean(), values.std() or 1.0),
            scipy.stats.norm.logpdf(errors, scale=np.sqrt(np.mean(errors**2))),
        )
        doubt[errors**2 < _LEAST_ERROR**2 * np.mean(errors**2)] = 0
        return Opinion(said, np.where(values == self.target.values, doubt, 1.0))

    def control_sources(self, design: Counts, new: Counts, from_text: Array) -> Array:
        ridge = sklearn.linear_model.Ridge(solver="lsqr", tol=1e-8).fit(design, self.target.values)
        return np.stack([ridge.predict(new), from_text])

    def join(self, sources: Array, new: Array) -> Array:
        return np.asarray(
            sklearn.linear_model.LinearRegression()
            .fit(sources.T, self.target.values)
            .predict(new.T)
        )


class _Classifiers(LinearModels[LabelTarget]):
    penalties = (1.0, 0.3, 4.0, 20.0)

    def linear_scores(self, features: Counts, new: Counts, penalty: float, seed: int) -> Array:
        # The tolerance is near liblinear's own; scikit-learn's is slower and predicts no better.
        svm = sklearn.svm.LinearSVC(
            C=1 / penalty, dual=True, tol=0.05, max_iter=200, random_state=seed % 2**32
        )
        scores = np.tile(np.where(self.outcomes.all(axis=0), np.inf, -np.inf), (new.shape[0], 1))
        # It needs float64, and would copy the indices as well.
        cells = features.data.astype(float, copy=False), features.indices, features.indptr
        features = scipy.sparse.csr_matrix(cells, features.shape)
        for columns, target in self._problems():
            with _without_solver_warnings():
                margins = svm.fit(features, target).decision_function(new)
            both = margins if margins.ndim == 2 else np.outer(margins, [-1, 1])
            scores[:, columns] = both[:, -len(columns) :]
        return scores

    def second_opinion(self, sources: Array) -> Opinion:
        # The scores become probabilities by a weighted sum with the labels' own rates.
        rates = self.outcomes.mean(axis=0).clip(_SUREST, 1 - _SUREST)
        prior = np.broadcast_to(self._logits(rates).astype(np.float32), sources.shape[1:])
        terms = [*(source / (source.std() or 1) for source in sources), prior]
        every = -(-self.outcomes.size // _CALIBRATION_CELLS)
        rows = np.random.default_rng(0).permutation(len(prior))[::every]
        *weights, intercept = self._calibrated(rows, np.array([t[rows] for t in terms]), rates)
        logits = sum((weight * t for weight, t in zip(weights, terms, strict=True)), intercept)
        probabilities, chosen = self._probabilities(logits), self.target.decide(logits).chosen
        assert chosen is not None

        # A row is as doubtful as its most doubtful label, but only if others are suggested.
        by_chance, by_text = self._likelihoods(self.outcomes, rates, probabilities)
        doubts = chance_of_error(np.log(by_chance), np.log(np.maximum(by_text, 1e-30)))
        doubts[by_text >= _DISPUTED] = 0
        differs = (chosen != self.outcomes).any(axis=1)
        suggested = decode_labels(chosen, self.target.classes, self.target.labels.form)
        return Opinion(suggested, doubts.max(axis=1) * differs, probabilities)

    def _calibrated(self, rows: Array, terms: Array, rates: Array) -> Array:
        """Weights of the `terms`, and an intercept, that allow for some labels being wrong."""
        has = self.outcomes[rows]

        def loss_and_gradient(weights: Array) -> tuple[float, Array]:
            probabilities = self._probabilities(np.tensordot(weights[:-1], terms, 1) + weights[-1])
            by_chance, by_text = self._likelihoods(has, rates, probabilities)
            either = ERROR_RATE * by_chance + (1 - ERROR_RATE) * by_text
            errors = (probabilities - has) * ((1 - ERROR_RATE) * by_text / either)
            gradient = np.append(np.tensordot(terms, errors, 2), errors.sum())
            # A wide normal prior keeps the weights finite where the labels separate perfectly.
            pull = (weights - start) / _WEIGHT_VARIANCE
            return pull @ (weights - start) / 2 - np.log(either).sum(), gradient + pull

        start = np.eye(len(terms) + 1)[-2]
        found = scipy.optimize.minimize(
            loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-4
        )
        return np.asarray(found.x, dtype=np.float32)

    def control_sources(self, design: Counts, new: Counts, from_text: Array) -> Array:
        rates = np.tile(self.outcomes.mean(axis=0), (new.shape[0], 1))
        probabilities = rates.copy()
        for columns, target in self._problems():
            with _without_solver_warnings():
                fitted = sklearn.linear_model.LogisticRegression(max_iter=200).fit(design, target)
            probabilities[:, columns] = fitted.predict_proba(new)[:, -len(columns) :]
        # The rates stand in for an intercept per label. Cross-fitted, those would lean against the
        # very labels that were left out, and put weak controls below chance.
        return self._logits(np.stack([probabilities, rates, from_text]).clip(_SUREST, 1 - _SUREST))

    def join(self, sources: Array, new: Array) -> Array:
        n_sources, n_rows, _ = sources.shape
        start = np.eye(1, n_sources + 1)[0]

        def joined(parameters: Array, scores: Array) -> Array:
            return np.asarray(np.tensordot(parameters[:-1], scores, 1) + parameters[-1])

        def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            loss, probabilities = self._loss_and_probabilities(joined(parameters, sources))
            errors = probabilities - self.outcomes
            gradient = np.append(np.tensordot(sources, errors, 2), errors.sum())
            # A unit normal prior around the controls' own prediction steadies a small sample.
            pull = parameters - start
            return (loss + pull @ pull / 2) / n_rows, (gradient + pull) / n_rows

        solver = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": 40}}
        best = scipy.optimize.minimize(loss_and_gradient, start, **solver).x
        return joined(best, new) - self._best_cut(joined(best, sources))

    def _contested(self) -> Array:
        """The labels that some of these rows have and some lack."""
        return np.flatnonzero(self.outcomes.any(axis=0) & ~self.outcomes.all(axis=0))

    def _best_cut(self, logits: Array) -> float:
        return 0.0

    @abstractmethod
    def _problems(self) -> Iterator[tuple[Array, Array]]:
        """For each classifier that is needed: the labels that it decides, and its target."""

    @abstractmethod
    def _probabilities(self, logits: Array) -> Array: ...

    @abstractmethod
    def _likelihoods(self, has: Array, rates: Array, probabilities: Array) -> tuple[Array, Array]:
        """(rows, decisions) each: how likely what a row `has` is by chance, and by its text."""

    @abstractmethod
    def _logits(self, probabilities: Array) -> Array: ...

    @abstractmethod
    def _loss_and_probabilities(self, logits: Array) -> tuple[float, Array]: ...


class _OneLabel(_Classifiers):
    def _problems(self) -> Iterator[tuple[Array, Array]]:
        if len(contested := self._contested()):
            yield contested, self.outcomes.argmax(axis=1)

    def dense_scores(self, embeddings: Array, new: Array) -> Array:
        """Linear discriminants: among many classes, least squares lets some mask the others."""
        centres = self.outcomes.T @ embeddings / np.maximum(self.outcomes.sum(axis=0), 1)[:, None]
        within = embeddings
        within -= centres.astype(within.dtype)[self.outcomes.argmax(axis=1)]
        covariance = sklearn.covariance.shrunk_covariance(
            within.T @ within / len(within), _SHRINKAGE
        )
        directions = np.linalg.lstsq(covariance, centres.T)[0]
        scores = new @ directions.astype(new.dtype) - (centres * directions.T).sum(axis=1) / 2
        return np.asarray(scores - scores.mean(axis=1, keepdims=True))

    def _probabilities(self, logits: Array) -> Array:
        return np.asarray(softmax(logits, axis=1))

    def _likelihoods(self, has: Array, rates: Array, probabilities: Array) -> tuple[Array, Array]:
        given = has.argmax(axis=1)[:, None]
        return rates[given], np.take_along_axis(probabilities, given, axis=1)

    def _logits(self, probabilities: Array) -> Array:
        return np.asarray(np.log(probabilities))

    def _loss_and_probabilities(self, logits: Array) -> tuple[float, Array]:
        return -log_softmax(logits, axis=1)[self.outcomes].sum(), softmax(logits, axis=1)


class _SeveralLabels(_Classifiers):
    cuts = (0.0, -0.15, -0.3, -0.5)

    def _best_cut(self, logits: Array) -> float:
        """The cut-off with the best micro-F1. At one half, weak controls would choose no label."""
        cuts, actual = logit(np.linspace(0.5, 0.05, 10)), self.outcomes
        merits = [
            (actual & (logits > cut)).sum() / (actual.sum() + (logits > cut).sum() + 1)
            for cut in cuts
        ]
        return float(cuts[np.argmax(merits)])

    def _problems(self) -> Iterator[tuple[Array, Array]]:
        for label in self._contested():
            yield np.array([label]), self.outcomes[:, label]

    def _probabilities(self, logits: Array) -> Array:
        return np.asarray(expit(logits))

    def _likelihoods(self, has: Array, rates: Array, probabilities: Array) -> tuple[Array, Array]:
        return np.where(has, rates, 1 - rates), np.where(has, probabilities, 1 - probabilities)

    def _logits(self, probabilities: Array) -> Array:
        return np.asarray(logit(probabilities))

    def _loss_and_probabilities(self, logits: Array) -> tuple[float, Array]:
        return -log_expit(np.where(self.outcomes, logits, -logits)).sum(), expit(logits)


def linear_models(target: Target) -> LinearModels[Any]:
    """Those of the target's family, for its rows."""
    families: dict[str, type[LinearModels[Any]]] = {
        "number": _Regressions,
        "class": _OneLabel,
        "multilabel": _SeveralLabels,
    }
    return families[target.family](target)


@contextmanager
def _without_solver_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield
