"""Which topics go with the target: one regression per topic and label, on held-out rows.

Topic shares are skewed and labels may be rare, and then each textbook error fails on one side.
The ordinary one makes a finding of a single rare label that meets a large share. The robust one
makes a finding of a rare label that happens never to meet one. So both are computed, and the
larger p-value stands. The wider interval stands too, but for labels only on the side that needs
it. benchmarks/intervals.py measures the result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from supertopics.core.arrays import Array
from supertopics.core.notes import Note, notice
from supertopics.evaluation.stats.clustered import MIN_ROWS, ClusteredErrors, Clusters, p_value
from supertopics.evaluation.stats.regression import (
    MIN_CASES,
    beyond,
    has_enough_cases,
    holm,
    orthonormal_basis,
)

# An estimate is the change in the target for this much more of a topic.
STEP = 0.1


@dataclass(frozen=True)
class Effects:
    """The rows of effects.csv, and sentences on why any of its cells are blank."""

    table: pd.DataFrame
    notes: list[Note]


def no_effects(*, with_labels: bool) -> pd.DataFrame:
    """effects.csv without rows."""
    kinds = {"topic": int, **({"label": object} if with_labels else {})}
    kinds |= dict.fromkeys(["estimate", "low", "high", "p_adjusted"], float)
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})


def estimate_effects(
    shares: Array,
    target: Array,
    clusters: Clusters,
    *,
    labels: Sequence[object] | None = None,
    controls: Array | None = None,
) -> Effects:
    """Regress the target on each topic's share, against all other topics pooled.

    Parameters
    ----------
    shares : (rows, topics)
    target : (rows,) numbers, or with `labels` a (rows, labels) indicator
    controls : (rows, columns) to hold equal, without a constant
    """
    outcomes = np.asarray(target, dtype=float).reshape(len(shares), -1)
    roots = clusters.roots
    basis = orthonormal_basis(roots, controls)
    topics, residual_outcomes = beyond(shares, basis, roots), beyond(outcomes, basis, roots)
    varies = np.asarray(topics.any(axis=0))
    shortage = clusters.shortage() or _control_shortage(basis)
    testable = np.asarray(residual_outcomes.any(axis=0) & (shortage is None))
    notes = [shortage] if shortage else [*_flat_notes(varies, testable, labels is None)]
    if labels is not None and shortage is None:
        common = has_enough_cases(outcomes, clusters)
        testable &= common
        notes += _rare_notes(int((~common).sum()), clusters)

    slopes, below, above, p_values = np.full((4, shares.shape[1], outcomes.shape[1]), np.nan)
    for topic in np.flatnonzero(varies):
        share = topics[:, topic]
        spread = share @ share
        slopes[topic] = share @ residual_outcomes / spread
        if not testable.any():
            continue
        tested = slopes[topic, testable]
        residuals = (residual_outcomes[:, testable] - np.outer(share, tested)) / roots
        span = np.column_stack([basis, share / np.sqrt(spread)])
        weights = share * roots.T / spread
        clustered = ClusteredErrors(partial(_of_rows, weights, span), clusters)
        errors, freedom = (
            np.sqrt(np.vstack(clustered.variances(residuals))),
            clustered.freedom[:, 0],
        )
        quantiles = stdtrit(freedom, 0.975)
        margins = np.tile((quantiles * errors).max(axis=0), (2, 1))
        if labels is not None:
            lever = share * roots[:, 0] / spread, share / roots[:, 0]
            needed = _binary_margins(*lever, outcomes[:, testable], residuals, errors, quantiles)
            margins = np.minimum(margins, needed)
        below[topic, testable], above[topic, testable] = margins
        p_values[topic, testable] = p_value(tested, errors, freedom).max(axis=0)

    slopes[:, ~residual_outcomes.any(axis=0)] = np.nan
    table = pd.DataFrame({"topic": np.repeat(np.arange(len(slopes)), outcomes.shape[1])})
    if labels is not None:
        table["label"] = list(labels) * len(slopes)
    table["estimate"] = STEP * slopes.ravel()
    table["low"] = STEP * (slopes - below).ravel()
    table["high"] = STEP * (slopes + above).ravel()
    table["p_adjusted"] = holm(p_values.ravel())
    return Effects(table, notes)


def _binary_margins(
    weights: Array,
    share: Array,
    indicator: Array,
    residuals: Array,
    errors: Array,
    quantiles: Array,
) -> Array:
    """(below and above, outcomes): the robust margin, and more where the variance would grow.

    A label's variance p(1 - p) moves with the slope. As in Wilson's interval, a slope is judged
    by the variance that it would itself bring, here to first order. `weights` turn an outcome into
    its slope on the centred `share`.
    """
    (ordinary, robust), quantile = errors, quantiles[1]
    ungrouped = (residuals**2).mean(axis=0) * (weights @ weights)
    design_effect = ordinary**2 / np.maximum(ungrouped, 1e-300)
    growth = design_effect * ((weights**2 * share) @ (1 - 2 * (indicator - residuals)))
    shifts = quantile**2 / 2 * np.maximum([-growth, growth], 0)
    return np.asarray(shifts + np.hypot(shifts, quantile * robust))


def _control_shortage(basis: Array) -> Note | None:
    n_rows, n_terms = basis.shape
    if n_rows - n_terms >= MIN_ROWS // 2:
        return None
    return notice(
        "too_many_controls",
        "Effects have no intervals: the controls take {n_terms} terms, too many for {n_rows} "
        "held-out rows. Use fewer controls, or controls with fewer values.",
        n_terms=n_terms - 1,
        n_rows=n_rows,
    )


def _flat_notes(topic_varies: Array, outcome_varies: Array, is_number: bool) -> Iterator[Note]:
    if flat := np.flatnonzero(~topic_varies).tolist():
        yield notice(
            "constant_topics",
            "No effect is given for {which}, whose share does not vary among comparable "
            "held-out rows.",
            which=f"topic {flat[0]}" if len(flat) == 1 else f"{len(flat)} topics",
        )
    if not outcome_varies.any():
        yield notice(
            "constant_target",
            "Effects are not tested: the {what} not vary among comparable held-out rows.",
            what="target does" if is_number else "labels do",
        )


def _rare_notes(n_rare: int, clusters: Clusters) -> Iterator[Note]:
    if n_rare:
        yield notice(
            "rare_labels",
            f"Effects on {{n}} {'label' if n_rare == 1 else 'labels'} have no interval: that takes "
            f"at least {MIN_CASES} held-out {clusters.noun} with the label, "
            f"and {MIN_CASES} without.",
            n=n_rare,
        )


def _of_rows(weights: Array, span: Array, rows: Array) -> tuple[Array, Array]:
    return weights[:, rows], span[rows]
