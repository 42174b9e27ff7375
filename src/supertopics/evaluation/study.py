"""The rows of one analysis and what a model said about them: the input of every evaluation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array, Counts
from supertopics.core.labels import Labels, Task


@dataclass(frozen=True)
class Predictions:
    """
    Attributes
    ----------
    shares : (rows, topics)
    output : (rows,) numbers or (rows, labels) probabilities; None if unsupervised
    chosen : (rows, labels) bool, the predicted labels; None for numbers
    """

    shares: Array
    output: Array | None = None
    chosen: Array | None = None


@dataclass(frozen=True)
class Study:
    """Every array has one entry per input row, unless it says otherwise.

    Attributes
    ----------
    task : None without a target
    counts : (rows, words)
    labels, numbers : the target; `numbers` is NaN where unlabelled. A label that only held-out
        rows have is among `labels.classes`, with probability 0 in `predictions`
    has_text : False where the text is blank; such a row is neither trained on nor scored
    trains : rows that the model was fitted on, labelled or not
    held_out : labelled rows that it never saw
    predictions : for all rows. `output` is None for an unsupervised model, even given a target
    from_topics : for the held-out rows only, what the topics alone say. None where
        `predictions` already comes from the topics alone
    groups : group names. With `times` too, the split is by time and groups only cluster errors
    times : datetime64, or plain numbers such as years
    controls : float columns (NaN for gaps) and categorical columns of text (None for gaps)
    """

    task: Task | None
    target_name: str
    counts: Counts
    labels: Labels | None
    numbers: Array | None
    has_text: Array
    trains: Array
    held_out: Array
    predictions: Predictions
    from_topics: Predictions | None = None
    groups: Array | None = None
    times: Array | None = None
    controls: pd.DataFrame | None = None
    seed: int = 0


def split_keys(times: Array | None, groups: Array | None) -> Array | None:
    """The `groups` of `fit` and of the splits: moments in order if there are times, else groups."""
    if times is None:
        return groups
    return np.asarray(pd.factorize(times, sort=True)[0].astype("datetime64[s]"))
