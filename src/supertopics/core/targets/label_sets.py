"""Any number of labels for each text."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, log_expit, logit

from supertopics.core.arrays import Array
from supertopics.core.predictions import Predictions
from supertopics.core.targets.labelled import LabelTarget


class LabelSets(LabelTarget):
    """`values` holds sorted lists of labels."""

    task = "multilabel"
    family = "multilabel"
    description = "several labels per text"
    trivial_guess = "guessing the commonest labels"
    score_names = ("micro_f1", "macro_f1")
    cuts = (0.0, -0.15, -0.3, -0.5)

    def can_teach(self, rows: Array) -> bool:
        return bool(self.outcomes[rows].any())

    def decide(self, scores: Array) -> Predictions:
        return Predictions.without_topics(len(scores), chosen=scores > 0)

    def sureness(self, predictions: Predictions, rows: Array) -> tuple[Array, Array]:
        """The closest calls between yes and no teach the most."""
        assert predictions.output is not None
        margins = np.abs(predictions.output[rows] - 0.5)
        return margins.argmin(axis=1), margins.min(axis=1)

    def _n_guessed(self, sizes: Array) -> int:
        """The fixed set with the best micro-F1."""
        guesses = len(self.outcomes) * np.arange(1, len(sizes) + 1)
        return 1 + int((sizes.cumsum() / (guesses + sizes.sum())).argmax())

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

    def _chances(self, logits: Array) -> Array:
        return np.asarray(expit(logits))

    def _likelihoods(self, has: Array, rates: Array, chances: Array) -> tuple[Array, Array]:
        return np.where(has, rates, 1 - rates), np.where(has, chances, 1 - chances)

    def _logits(self, chances: Array) -> Array:
        return np.asarray(logit(chances))

    def _loss_and_chances(self, logits: Array) -> tuple[float, Array]:
        return -log_expit(np.where(self.outcomes, logits, -logits)).sum(), expit(logits)
