"""One label for each text."""

from collections.abc import Iterator

import numpy as np
import sklearn
from scipy.special import log_softmax, softmax

from supertopics.core.arrays import Array
from supertopics.core.predictions import Predictions
from supertopics.core.targets.labelled import LabelTarget

# Enough for the covariance to be invertible with fewer rows than dimensions.
_SHRINKAGE = 0.3


class Classes(LabelTarget):
    """`values` holds labels."""

    task = "class"
    family = "class"
    description = "one label per text"
    trivial_guess = "guessing the commonest label"
    score_names = ("accuracy", "macro_f1")

    def can_teach(self, rows: Array) -> bool:
        return bool(self.outcomes[rows].any(axis=0).sum() >= 2)

    def decide(self, scores: Array) -> Predictions:
        best = scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
        return Predictions.without_topics(len(scores), chosen=best)

    def sureness(self, predictions: Predictions, rows: Array) -> tuple[Array, Array]:
        """The closest calls between two labels teach the most."""
        assert predictions.output is not None
        chances = predictions.output[rows]
        best_two = np.sort(chances, axis=1)[:, -2:]
        return chances.argmax(axis=1), best_two[:, -1] - best_two[:, 0]

    def _problems(self) -> Iterator[tuple[Array, Array]]:
        if len(contested := self._contested()):
            yield contested, self.outcomes.argmax(axis=1)

    def dense_scores(self, embeddings: Array, new: Array) -> Array:
        """Linear discriminants: among many classes, least squares lets some mask the others."""
        centres = self.outcomes.T @ embeddings / np.maximum(self.outcomes.sum(axis=0), 1)[:, None]
        within = embeddings - centres[self.outcomes.argmax(axis=1)]
        covariance = sklearn.covariance.shrunk_covariance(
            within.T @ within / len(within), _SHRINKAGE
        )
        directions = np.linalg.lstsq(covariance, centres.T)[0]
        scores = new @ directions - (centres * directions.T).sum(axis=1) / 2
        return np.asarray(scores - scores.mean(axis=1, keepdims=True))

    def _chances(self, logits: Array) -> Array:
        return np.asarray(softmax(logits, axis=1))

    def _likelihoods(self, has: Array, rates: Array, chances: Array) -> tuple[Array, Array]:
        given = has.argmax(axis=1)[:, None]
        return rates[given], np.take_along_axis(chances, given, axis=1)

    def _logits(self, chances: Array) -> Array:
        return np.asarray(np.log(chances))

    def _loss_and_chances(self, logits: Array) -> tuple[float, Array]:
        return -log_softmax(logits, axis=1)[self.outcomes].sum(), softmax(logits, axis=1)
