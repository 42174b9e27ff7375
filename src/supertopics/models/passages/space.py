"""The space in which passages are near each other when they have one subject."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import Checked, Saved
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.vectors import blocks, unit

# Beyond about so many principal directions lies the wording of a passage, not its subject.
_FEWEST_DIRECTIONS = 48


@dataclass(frozen=True)
class SubjectSpace(Saved):
    """A passage's point is unit((embedding - centre) @ metric) @ basis.

    Points are not scaled again after the projection, so a passage on a subject that the corpus
    lacks stays near the origin, and far from every theme. The basis is orthonormal.
    """

    centre: Annotated[Array, Checked("dimensions", dtype=np.float32)]
    metric: Annotated[Array, Checked("dimensions", "dimensions", dtype=np.float32)]
    basis: Annotated[Array, Checked("dimensions", "directions", dtype=np.float32)]

    @classmethod
    def fit(cls, embeddings: Array, metric: Array, n_topics: int, described: Array) -> Self:
        """From a sample of passages. The embeddings in `described` lie wholly in the space."""
        centre, metric = embeddings.mean(axis=0), metric.astype(np.float32)
        directions = unit((embeddings - centre) @ metric)
        axes = np.linalg.eigh((directions.T @ directions).astype(np.float64))[1][:, ::-1]
        kept = axes[:, : max(_FEWEST_DIRECTIONS, 2 * n_topics)]
        basis = np.linalg.qr(np.hstack([kept, ((described - centre) @ metric).T]))[0]
        return cls(centre, metric, basis.astype(np.float32))

    def points(self, embeddings: Array) -> Array:
        """(passages, directions), in the precision of `embeddings`."""
        return np.asarray(unit((embeddings - self.centre) @ self.metric) @ self.basis)

    def all_points(self, passages: EmbeddedPassages) -> Array:
        """In float32, a block at a time."""
        points = np.empty((len(passages), self.basis.shape[1]), np.float32)
        for part in blocks(len(passages), len(self.centre)):
            points[part] = self.points(passages.embeddings(part))
        return points


def without_tone(embeddings: Array, tones: Array) -> Array:
    """The metric that is blind to the direction of tone, which would sort by praise and blame."""
    direction = unit((tones - tones.mean()) @ embeddings)
    return np.asarray(np.eye(len(direction)) - np.outer(direction, direction))


def within_labels(embeddings: Array, labels: Counts, n_topics: int) -> Array:
    """The metric that discounts the directions in which passages of one label differ.

    Those are also the directions in which a label's topics differ from each other, so the more
    topics there are to a label, the less they are discounted. `labels` is (passages, labels).
    """
    sizes = np.asarray(labels.sum(axis=0)).ravel()
    means = (labels.T @ embeddings) / np.maximum(sizes, 1e-6)[:, None]
    residuals = (embeddings - labels @ means)[labels.getnnz(axis=1) > 0]
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(np.float64))
    if variances.sum() < 1e-6:
        return np.eye(len(axes))
    shrinkage = max(n_topics / labels.shape[1], 1) ** 2
    return np.asarray(axes / np.sqrt(variances.clip(0) / variances.mean() + shrinkage))
