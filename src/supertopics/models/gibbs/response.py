"""A number, a class or a set of labels, as the Gaussian responses that the sampler sees."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, log_softmax, logit

from supertopics.core.arrays import Array
from supertopics.core.labels import Task

# Two classes then lie as far apart as the targets -1 and +1.
_LABEL_SCALE = 2**0.5
# Of a labelled document's tokens, the share that starts in the topics set aside for its target.
_GUIDED = 0.8
# The share of the topics that no label starts with, left for what all documents talk about.
_SHARED_TOPICS = 0.2


@dataclass(frozen=True)
class Response:
    """What a shard must know about the targets of the whole corpus.

    *Targets* are (documents, outputs): the number, or a 0/1 column per label, with NaN in the
    rows that have none. *Scores* have that shape too: the standardised number, or logits.

    Attributes
    ----------
    means : the mean target, or each label's frequency
    deviation : a number's standard deviation
    """

    task: Task
    means: tuple[float, ...]
    deviation: float = 1.0

    @classmethod
    def of(cls, task: Task, targets: Array) -> "Response":
        known = targets[is_labelled(targets)]
        if task != "number":
            return cls(task, tuple(known.mean(axis=0, dtype=np.float64).tolist()))
        if known.min() == known.max():
            return cls(task, (float(known.min()),), 0.0)
        size = np.abs(known).max()  # Keeps the squares in range, whatever the units.
        return cls(task, (float((known / size).mean() * size),), float((known / size).std() * size))

    @property
    def prior_scores(self) -> Array:
        """The scores of a document about which nothing is known."""
        if self.task == "number":
            return np.zeros(1)
        frequencies = np.clip(self.means, 1e-6, 1 - 1e-6)
        return np.asarray(np.log(frequencies) if self.task == "class" else logit(frequencies))

    def encode(self, targets: Array) -> Array:
        """Centred responses. Rounding makes them equal whatever units a number came in."""
        centred = targets - np.array(self.means, dtype=targets.dtype)
        if self.task == "number":
            return np.asarray(np.round(centred / (self.deviation or 1.0), 4), dtype=np.float32)
        return np.asarray(centred * _LABEL_SCALE, dtype=np.float32)

    def scores_of(self, responses: Array) -> Array:
        """For labels, the logit's tangent at one half."""
        if self.task == "number":
            return responses
        return np.asarray(4 * (responses / _LABEL_SCALE + self.means - 0.5))

    def losses(self, scores: Array, targets: Array) -> Array:
        """Each document's squared error or log loss."""
        if self.task == "number":
            return np.asarray(((scores - self.encode(targets)) ** 2).sum(axis=1))
        if self.task == "class":
            return np.asarray(-(targets * log_softmax(scores, axis=1)).sum(axis=1))
        return np.asarray(-log_expit(np.where(targets > 0, scores, -scores)).sum(axis=1))

    def errors(self, scores: Array, targets: Array) -> Array:
        """What Eq. 8 weighs by: each document's squared error, or its share of wrong decisions."""
        if self.task == "number":
            return self.losses(scores, targets)
        if self.task == "class":
            return np.asarray(scores.argmax(axis=1) != targets.argmax(axis=1), dtype=float)
        return np.asarray(((scores > 0) != (targets > 0)).mean(axis=1))

    def strata(self, targets: Array) -> Array:
        """A number per document, 0 without a target: its rarest label, or its number's band."""
        if self.task == "number":
            codes = np.digitize(self.encode(targets)[:, 0], [-0.5, 0.5])
        else:
            codes = ((targets > 0) * (2 - np.array(self.means))).argmax(axis=1)
        return np.where(is_labelled(targets), codes + 1, 0)

    def starting_topics(self, n_topics: int) -> Callable[[Array], Array]:
        """A function from responses to weights for the documents' first topics."""
        centres = np.linspace(-2, 2, n_topics)
        allotment = self._allot(n_topics)

        def preferences(responses: Array) -> Array:
            if self.task == "number":
                own = np.exp(-2 * (responses.clip(-2, 2) - centres) ** 2)
            else:
                present: Array = responses > 0
                own = np.where(
                    present.any(axis=1, keepdims=True), present @ allotment[:-1], allotment[-1]
                )
            own = own / np.maximum(own.sum(axis=1, keepdims=True), 1e-30)
            return np.asarray(_GUIDED * own + (1 - _GUIDED) / n_topics)

        return preferences

    def _allot(self, n_topics: int) -> Array:
        """(labels + 1, topics): a topic for each label and more for common ones, then the rest."""
        n_labels = len(self.means)
        frequencies = np.abs(self.means)
        allotment = np.zeros((n_labels + 1, n_topics))
        allotment[np.argsort(-frequencies, kind="stable"), np.arange(n_labels) % n_topics] = 1
        for topic in range(n_labels, round(n_topics * (1 - _SHARED_TOPICS))):
            claims = np.sqrt(frequencies) / (allotment[:-1].sum(axis=1) + 0.5)
            allotment[claims.argmax(), topic] = 1
        allotment[-1] = ~allotment.any(axis=0)
        return np.asarray(allotment / np.maximum(allotment.sum(axis=1, keepdims=True), 1))


def is_labelled(targets: Array) -> Array:
    return np.asarray(~np.isnan(targets[:, 0]))
