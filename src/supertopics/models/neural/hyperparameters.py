"""What an estimator asks of the training code, which needs no PyTorch."""

from dataclasses import dataclass
from typing import Any

from supertopics.core.arrays import Array
from supertopics.models.neural.recipe import Recipe
from supertopics.models.words.codebook import Seeds
from supertopics.models.words.families import Families


@dataclass(frozen=True)
class PriorSettings:
    """Where λ comes from: `given`, or learned `free`ly, or else transport of `masses`.

    The labels in each of `families` share their topics.
    """

    masses: Array
    solver: str
    free: bool = False
    given: Array | None = None
    families: Families = ()


@dataclass(frozen=True)
class Hyperparameters:
    """All that decides a training run besides its rows and word vectors.

    Attributes
    ----------
    decoder : a name in `DECODERS`, or a subclass of `Decoder`
    typical_length : see `fitted.damp`
    prior : for LANTM
    classifier : for SCHOLAR
    seed_words : those of the first topics, from a codebook
    """

    n_topics: int
    decoder: Any
    recipe: Recipe
    typical_length: float | None
    device: Any
    seed: int
    prior: PriorSettings | None = None
    classifier: bool = False
    seed_words: Seeds = ()
