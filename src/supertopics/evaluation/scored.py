"""A corpus with what a model said about it: the input of every evaluation."""

from dataclasses import dataclass, field

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.splits import Split


@dataclass(frozen=True)
class ScoredCorpus:
    """The rows, their split, and the predictions for them.

    Attributes
    ----------
    corpus : in memory, with its counts
    predictions : for all rows, with a column for each of the target's classes. `output` is None
        for an unsupervised model, even given a target
    from_topics : for the held-out rows only, what the topics alone say. None where
        `predictions` already comes from the topics alone
    passages : of all rows; None for ready counts
    blind_to_target : whether no target had a part in any text's mentions
    """

    corpus: Corpus
    split: Split
    predictions: Predictions
    from_topics: Predictions | None = None
    passages: AssignedPassages | None = field(default=None, repr=False)
    seed: int = 0
    blind_to_target: bool = False

    @property
    def supervised(self) -> bool:
        """Whether the model was fitted to the target, and predicts it."""
        return self.predictions.output is not None

    @property
    def mentions(self) -> Array:
        """As in `Predictions`. If the model names none, each text mentions its largest topic."""
        if self.predictions.mentions is not None:
            return self.predictions.mentions
        shares = self.predictions.shares
        largest = shares.argmax(axis=1)[:, None] == np.arange(shares.shape[1])
        return np.asarray(largest & (self.corpus.n_words > 0)[:, None])

    def mean_shares(self) -> Array:
        """(topics,) over the answers that have a known word."""
        shares, weights = self.predictions.shares, self.corpus.weights
        rows = self.predictions.answers(self.corpus.n_words > 0)
        if weights is None:
            return np.asarray(shares.mean(axis=0, where=rows[:, None]))
        return np.asarray((weights * rows) @ shares / (weights @ rows))

    def topics_alone(self) -> Predictions:
        """What the topics say about the held-out rows; effects are estimated from its shares."""
        return self.from_topics or self.predictions.take(self.split.held_out)
