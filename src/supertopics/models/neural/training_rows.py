"""The training rows as the networks see them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts

# A label with fewer documents than this can't fill a topic with anything but their quirks.
_DOCUMENTS_FOR_A_TOPIC = 5


@dataclass(frozen=True)
class TrainingRows:
    """Counts and labels, and which rows validate.

    Attributes
    ----------
    counts : (documents, words), damped if the recipe says so, with no empty row
    label_weights : (documents, labels): 0 and 1 where labelled, else q(y|x). No columns if the
        model is unsupervised
    validation : (documents,) bool, rows kept from training until the loss on them levels off
    """

    counts: Counts
    label_weights: Array
    labelled: Array
    multilabel: bool
    validation: Array

    def log_frequencies(self) -> Array:
        """(words,), centred on zero."""
        logs = np.log1p(np.asarray(self.counts.sum(axis=0)).ravel())
        return np.asarray(logs - logs.mean())

    def draw_labels(self, rows: Array, rng: np.random.Generator) -> Array:
        """Known labels as they are, and latent ones drawn from q(y|x)."""
        weights: Array = self.label_weights[rows]
        if self.labelled[rows].all() or weights.size == 0:
            return weights
        if self.multilabel:
            return np.asarray(rng.random(weights.shape) < weights, dtype=float)
        reached = weights.cumsum(axis=1) > rng.random((len(rows), 1))
        return np.asarray(
            reached.argmax(axis=1)[:, None] == np.arange(weights.shape[1]), dtype=float
        )

    def pseudo_documents(self) -> Array:
        """Eq. 10 over the rows that train from the start, (labels, words)."""
        weights = sparse.csr_matrix(self.label_weights).multiply(~self.validation[:, None])
        totals = (weights.T @ self.counts).toarray()
        mean_length = self.counts.sum() / self.counts.shape[0]
        return np.asarray(
            totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-9) * mean_length
        )

    def label_masses(self, n_topics: int, *, floored: bool) -> Array:
        """Eq. 8; if `floored`, with a whole topic for each label, as far as the topics go."""
        sizes = self.label_weights.sum(axis=0, dtype=float) + 1e-3
        masses: Array = sizes / sizes.sum()
        deserving = sizes >= _DOCUMENTS_FOR_A_TOPIC
        if not floored or not deserving.any():
            return masses
        floor = min(1 / n_topics, masses[deserving].sum() / deserving.sum())
        raised = np.zeros_like(deserving)
        while (low := deserving & ~raised & (masses < floor * (1 - 1e-9))).any():
            raised |= low
            rest = (1 - floor * raised.sum()) / sizes[~raised].sum()
            masses = np.where(raised, floor, sizes * rest)
        return masses
