"""A second opinion on each row's target, from a model that did not see the row.

Suppose that one target in twenty is wrong, and is then drawn like any other row's. Bayes' rule
gives the chance that a row's is, from how much likelier it is by chance than by its text.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from supertopics.core.arrays import Array

ERROR_RATE = 0.05


@dataclass(frozen=True)
class Opinion:
    """What the texts say of the rows' targets.

    Attributes
    ----------
    suggested : (rows,) in the form of the target's values
    doubt : (rows,) the chance that the row's target is wrong; 0 where nothing else is suggested
    chances : (rows, labels) probabilities; None for numbers
    """

    suggested: Array
    doubt: Array
    chances: Array | None = None


def chance_of_error(log_by_chance: Array, log_by_text: Array) -> Array:
    """From the log likelihoods of the given target. It is `ERROR_RATE` if the text says nothing."""
    return np.asarray(expit(logit(ERROR_RATE) + log_by_chance - log_by_text), dtype=float)
