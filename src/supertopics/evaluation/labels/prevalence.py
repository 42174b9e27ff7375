"""What partly labelled data says about all of it, and which rows to label next."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.labels import Labels
from supertopics.core.notes import Note, caution, notice
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets import LabelTarget, Target
from supertopics.evaluation.stats.intervals import share_interval
from supertopics.evaluation.stats.prediction_powered import Moments, share_of_unlabelled


@dataclass(frozen=True)
class LabelShare:
    """A label's share of all texts, with its 95% interval, and of the `labelled` ones."""

    label: Any
    estimate: float
    low: float
    high: float
    labelled: float


def corpus_shares(
    corpus: Corpus, split: Split, probabilities: Array
) -> tuple[list[LabelShare] | None, list[Note]]:
    """Each label's share of a partly labelled corpus, where that can be told, and notes."""
    target, unlabelled = corpus.target, corpus.has_text & ~corpus.labelled
    if corpus.weights is not None:
        unlabelled &= corpus.weights > 0
    if not isinstance(target, LabelTarget) or not unlabelled.any():
        return None, []
    if corpus.split_keys is not None or not split.held_out.any():
        why = "that takes held-out labels to measure the model's errors"
        if corpus.split_keys is not None:
            why = "rows held out by time or by group are not a random sample"
        wording = f"The labels' shares of the whole corpus are not estimated: {why}."
        return None, [notice("no_label_shares", wording)]
    rows = {"held_out": split.held_out, "unlabelled": unlabelled}
    biased = caution(
        "labels_not_random",
        "The labelled texts differ from the unlabelled ones by more than a random sample "
        "would. Do not rely on the labels' estimated shares of the whole corpus.",
    )
    notes = [] if looks_random(probabilities, **rows) else [biased]
    labels = replace(target.labels, labelled=corpus.labelled)
    return label_shares(labels, probabilities, **rows, weights=corpus.weights), notes


def label_shares(
    labels: Labels,
    probabilities: Array,
    *,
    held_out: Array,
    unlabelled: Array,
    weights: Array | None = None,
) -> list[LabelShare]:
    """Each label's share of the labelled and `unlabelled` rows together, with a 95% interval.

    The labelled rows must be a random sample.
    """
    weights = np.ones(len(unlabelled)) if weights is None else weights
    part = weights[unlabelled].sum() / weights[unlabelled | labels.labelled].sum()
    rows = []
    for column, label in enumerate(labels.classes.tolist()):
        has_label, said = labels.indicator[:, column], probabilities[:, column]
        known, _, n_labelled = Moments.of(has_label[labels.labelled], weights[labels.labelled])
        positives, negatives, others = (
            Moments.of(said[some], weights[some])
            for some in (held_out & has_label, held_out & ~has_label, unlabelled)
        )
        share, margin = share_of_unlabelled(
            known, n_labelled, positives=positives, negatives=negatives, unlabelled=others
        )
        bounds = share_interval(share, margin, np.inf if 0 < share < 1 and margin else n_labelled)
        estimate, low, high = (known + part * (value - known) for value in (share, *bounds))
        rows.append(LabelShare(label, estimate, low, high, known))
    return rows


def looks_random(probabilities: Array, *, held_out: Array, unlabelled: Array) -> bool:
    """Whether the classifier sees about the same mix of labels in both sets of rows."""
    first, second = probabilities[held_out], probabilities[unlabelled]
    spread = np.concatenate([first, second]).std(axis=0)
    errors = spread * np.sqrt(1 / len(first) + 1 / len(second))
    gaps = np.abs(first.mean(axis=0) - second.mean(axis=0))
    # Half a row's worth of slack, since a rare label comes in whole rows.
    return bool(np.all(gaps <= scipy.stats.norm.isf(0.005 / len(gaps)) * errors + 0.5 / len(first)))


def to_label_next(target: Target, predictions: Predictions, candidates: Array, limit: int) -> Array:
    """The `candidates` that a label would teach the model most, best first."""
    rows = np.flatnonzero(candidates)
    # Equal texts get equal shares, and labelling one of them is enough.
    rows = rows[np.sort(np.unique(predictions.shares[rows], axis=0, return_index=True)[1])]
    if len(rows) == 0 or predictions.output is None:
        return rows[:0]
    kinds, sureness = target.sureness(predictions, rows)
    order = np.argsort(sureness, kind="stable")[: 20 * limit]
    turns = np.zeros(len(order))
    for kind in np.unique(kinds[order]):
        turns[kinds[order] == kind] = np.arange(np.count_nonzero(kinds[order] == kind))
    return np.asarray(rows[order[np.argsort(turns, kind="stable")[:limit]]])
