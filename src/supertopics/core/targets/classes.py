"""One label for each text."""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_softmax, softmax

from supertopics.core.arrays import Array
from supertopics.core.predictions import Predictions
from supertopics.core.targets.labelled import LabelTarget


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

    def _logits(self, chances: Array) -> Array:
        return np.asarray(np.log(chances))

    def _loss_and_chances(self, logits: Array) -> tuple[float, Array]:
        return -log_softmax(logits, axis=1)[self.outcomes].sum(), softmax(logits, axis=1)
