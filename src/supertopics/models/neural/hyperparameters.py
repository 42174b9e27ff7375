"""What an estimator asks of the training code, which needs no PyTorch."""

from dataclasses import dataclass
from typing import Any

from supertopics.core.arrays import Array
from supertopics.models.neural.recipe import Recipe


@dataclass(frozen=True)
class PriorSettings:
    """Where λ comes from: `given`, or learned `free`ly, or else transport of `masses`."""

    masses: Array
    solver: str
    free: bool = False
    given: Array | None = None


@dataclass(frozen=True)
class Hyperparameters:
    """All that decides a training run besides its rows and word vectors.

    Attributes
    ----------
    decoder : a name in `DECODERS`, or a subclass of `Decoder`
    typical_length : see `fitted.damp`
    prior : for LANTM
    classifier : for SCHOLAR
    """

    n_topics: int
    decoder: Any
    recipe: Recipe
    typical_length: float | None
    device: Any
    seed: int
    prior: PriorSettings | None = None
    classifier: bool = False
