"""A mixture of von Mises-Fisher distributions over passages, and its EM."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from supertopics.core.arrays import Array, Counts
from supertopics.core.state import SavedState, State
from supertopics.models.passages.label_prior import LabelPrior
from supertopics.models.passages.vectors import blocks, lengths, membership, normalise_logs, unit

# An embedding's coordinates are far from independent, so its likelihood counts as that of a point
# in this many dimensions, whatever the encoder's width.
_FREEDOM = 48
# A theme's tightness is drawn this part of the way to that of all themes. With none of this, a
# stock phrase and the rest of its subject part ways; with all, a rare complaint gets no theme.
_POOLING = 0.25
# It is also drawn there as if by so many passages, since a handful always look tight.
_PRIOR_PASSAGES = 20
# Copies of one sentence would otherwise have infinite concentration.
_TIGHTEST = 0.85
# The background's weight, as a part of an average theme's.
_BACKGROUND = 0.5
# However tight the components, a passage with this cosine to a typical one is not background.
_ON_THE_SUBJECT = 0.35
FREE = -1


@dataclass(frozen=True)
class Sample:
    """The passages that a mixture is fitted to.

    Attributes
    ----------
    points : (passages, directions)
    pinned : (passages,) the component that a passage is held to, or `FREE`. Such a component
        learns from no other passage, or it would drift to a subject that has none of its own
    labels : (passages, labels) sparse; a row sums to 1, or to 0 if its text has no label
    anchors : (pinned components, directions) what is added to the sum of each one's passages
    """

    points: Array
    pinned: Array
    anchors: Array
    labels: Counts = None
    prior: LabelPrior | None = None

    def __len__(self) -> int:
        return len(self.points)

    @property
    def filler(self) -> Array:
        """The pinned component without an anchor, if there is one."""
        return np.flatnonzero(~self.anchors.any(axis=1))

    def take(self, passages: Array) -> "Sample":
        """Those passages."""
        labels = None if self.labels is None else self.labels[passages]
        return Sample(
            self.points[passages], self.pinned[passages], self.anchors, labels, self.prior
        )


@dataclass(frozen=True)
class ScoreStatistics:
    """The sufficient statistics of a mixture. The pinned components come first.

    Attributes
    ----------
    sums : (components, directions) of the passages' points
    sizes : (components,) expected passages
    by_label : (components, labels) expected passages; no columns without labels
    """

    sums: Array
    sizes: Array
    by_label: Array

    def __len__(self) -> int:
        return len(self.sizes)

    @classmethod
    def of_assignment(cls, sample: Sample, components: Array, n_components: int) -> Self:
        """With each passage wholly in one component, or in none for -1."""
        members = membership(components, n_components)
        no_labels = np.zeros((n_components, 0), np.float32)
        by_label = no_labels if sample.labels is None else (members @ sample.labels).toarray()
        return cls(members @ sample.points, np.asarray(members.sum(axis=1)).ravel(), by_label)

    def combined(self, weights: Counts) -> "ScoreStatistics":
        """New components that are the sums of these under (new, old) `weights`."""
        return ScoreStatistics(weights @ self.sums, weights @ self.sizes, weights @ self.by_label)


@dataclass(frozen=True)
class Mixture:
    """
    Attributes
    ----------
    centres : (components, directions) unit vectors
    tightness : (components,) the mean cosine of a component's passages to its centre
    weights : (components,) they sum to 1; the background comes on top
    """

    centres: Array
    tightness: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)

    @classmethod
    def estimate(cls, tally: ScoreStatistics, anchors: Array) -> Self:
        """The M step."""
        sums = tally.sums.astype(np.float64)
        sums[: len(anchors)] += anchors
        centres = unit(sums)
        resultants, sizes = np.einsum("kd,kd->k", tally.sums, centres), tally.sizes
        common = resultants.sum() / max(sizes.sum(), 1e-9)
        own = (resultants + _PRIOR_PASSAGES * common) / (sizes + _PRIOR_PASSAGES)
        tightness = np.clip(own + _POOLING * (common - own), 0, _TIGHTEST)
        return cls(centres, tightness, (sizes + 1.0) / (sizes + 1.0).sum(dtype=np.float64))

    def log_densities(self, points: Array) -> Array:
        """(components, passages) over that of the uniform background."""
        concentrations, offsets = self._natural_parameters()
        logs = (self.centres * concentrations[:, None]).astype(points.dtype) @ points.T
        logs += offsets[:, None].astype(points.dtype)
        return np.asarray(logs)

    def _natural_parameters(self) -> tuple[Array, Array]:
        """The concentration and log normaliser, as they are in the limit of many dimensions."""
        spread = 1 - self.tightness**2
        concentrations = _FREEDOM * self.tightness / spread
        return concentrations, -_FREEDOM / 2 * np.log(spread) - concentrations * self.tightness

    def log_joint(self, points: Array, priors: Array | None = None) -> Array:
        """(components + 1, passages), the background last. `priors` replace the weights."""
        logs = np.empty((len(self) + 1, len(points)), points.dtype)
        logs[:-1] = self.log_densities(points)
        logs[:-1] += np.log(self.weights[:, None] if priors is None else priors).astype(logs.dtype)
        concentrations, offsets = self._natural_parameters()
        at_the_edge = np.median(offsets + concentrations * _ON_THE_SUBJECT)
        logs[-1] = np.log(_BACKGROUND / len(self)) + min(at_the_edge, 0)
        return logs

    def nearest(self, points: Array) -> Array:
        """(passages,) the likeliest component of each, or -1 for the background."""
        parts = blocks(len(points), len(self))
        best = np.concatenate([self.log_joint(points[part]).argmax(axis=0) for part in parts])
        return np.where(best == len(self), -1, best)

    def export_state(self) -> State:
        """Its three arrays."""
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: SavedState, n_directions: int) -> Self:
        """What `export_state` wrote."""
        centres = state.array("centres", (None, n_directions), low=-1.001, high=1.001)
        tightness = state.array("tightness", [len(centres)], low=0, high=0.999)
        return cls(centres, tightness, state.array("weights", [len(centres)], low=1e-300, high=1))


def expect(sample: Sample, tally: ScoreStatistics) -> ScoreStatistics:
    """One step of EM. A label shifts its text's prior over the components, as in LANTM."""
    mixture = Mixture.estimate(tally, sample.anchors)
    shifts = sample.prior and sample.prior.shifts(tally.by_label, mixture.weights)
    sums, sizes, by_label = (np.zeros(part.shape, np.float32) for part in vars(tally).values())
    for part in blocks(len(sample), len(mixture)):
        points, pinned = sample.points[part], sample.pinned[part]
        priors = None
        if shifts is not None:
            priors = (sample.labels[part] @ shifts + mixture.weights.astype(np.float32)).T
            np.maximum(priors, np.finfo(np.float32).tiny, out=priors)
        posterior = mixture.log_joint(points, priors)
        normalise_logs(posterior, axis=0)
        held = np.flatnonzero(pinned != FREE)
        posterior[:, held] = posterior[: len(sample.anchors)] = 0
        posterior[pinned[held], held] = 1
        sums += posterior[:-1] @ points
        sizes += posterior[:-1].sum(axis=1)
        if shifts is not None:
            by_label += posterior[:-1] @ sample.labels[part]
    return ScoreStatistics(sums, sizes, by_label)


def refine(sample: Sample, tally: ScoreStatistics, n_steps: int) -> ScoreStatistics:
    """Up to `n_steps` of EM, stopping once a thousandth or less of the passages move."""
    for _ in range(n_steps):
        before, tally = tally, expect(sample, tally)
        if lengths(tally.sums - before.sums).sum() <= 1e-3 * len(sample):
            break
    return tally
