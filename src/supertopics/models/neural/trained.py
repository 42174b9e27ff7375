"""What training hands back, which needs no PyTorch."""

from dataclasses import dataclass

from supertopics.core.arrays import Array
from supertopics.models.neural.fitted import FittedNetwork


@dataclass(frozen=True)
class Snapshot:
    """A network at one moment of its training.

    Attributes
    ----------
    log_topic_word : (topics, words), as the decoder has them
    shares : (documents, topics) of the rows trained on, at the posterior mean given their labels
    classifier : SCHOLAR's hidden weights and bias, then its output weights and bias
    """

    network: FittedNetwork
    log_topic_word: Array
    shares: Array
    topic_vectors: Array
    label_topic: Array | None
    label_vectors: Array | None
    classifier: tuple[Array, Array, Array, Array] | None


@dataclass(frozen=True)
class Trained:
    """`before_validation` is the network just before it first saw the validation rows."""

    final: Snapshot
    before_validation: Snapshot | None
    history: list[dict[str, float]]
