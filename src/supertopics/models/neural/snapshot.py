"""Turn a network into plain arrays."""

import numpy as np
import torch
from torch import Tensor

from supertopics.core.arrays import Array
from supertopics.core.errors import TrainingError
from supertopics.models.neural.batches import Batch
from supertopics.models.neural.fitted import BATCH_NORM_EPSILON, FittedNetwork
from supertopics.models.neural.hyperparameters import Hyperparameters
from supertopics.models.neural.network import Network
from supertopics.models.neural.supervision import TransportIndicators, prior_logits
from supertopics.models.neural.topic_words import counted_logits
from supertopics.models.neural.trained import Snapshot
from supertopics.models.neural.training_rows import TrainingRows

# Bounds the encoder's hidden layers.
_ROWS_AT_ONCE = 2000


@torch.no_grad()
def take_snapshot(
    network: Network, settings: Hyperparameters, corpus: TrainingRows, rows: Array
) -> Snapshot:
    """Both batch norms are fixed at their exact statistics over `rows`, not at running averages."""
    encoder, decoder, like = network.encoder, network.decoder, network.word_bias
    rng = np.random.default_rng(settings.seed)
    chunks = np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE))
    heads = torch.cat([encoder.unnormalised(Batch(corpus.counts[part], like)) for part in chunks])
    logits, log_variance = encoder.normalise(heads)
    label_topic = label_vectors = None
    if network.prior is not None:
        label_topic = network.prior.shared(network.prior.indicators(decoder)[0])
        logits = logits + prior_logits(like.new_tensor(corpus.draw_labels(rows, rng)), label_topic)
        if isinstance(network.prior.indicators, TransportIndicators):
            label_vectors = _array(network.prior.indicators.label_vectors)
    noise = like.new_tensor(rng.standard_normal(tuple(logits.shape)))
    drawn = _array(torch.softmax(logits + noise * (log_variance / 2).exp(), dim=1))
    shares = _array(torch.softmax(logits, dim=1))

    beta, _ = decoder()
    centred = drawn - drawn.mean(axis=0)
    variance = (_array(beta) * ((centred.T @ centred / len(rows)) @ _array(beta))).sum(axis=0)
    word_logits = _array(beta) / np.sqrt(np.maximum(variance, 0) + BATCH_NORM_EPSILON)
    word_logits -= drawn.mean(axis=0) @ word_logits
    means = _array(heads[:, : settings.n_topics])
    scale = _array(encoder.head_scales()[: settings.n_topics])
    scale /= np.sqrt(means.var(axis=0) + BATCH_NORM_EPSILON)
    counted = settings.recipe.counted_words and network.prior is not None
    fitted = FittedNetwork(
        _array(encoder.word_weights()),
        _array(encoder.word_bias),
        None if encoder.hidden is None else _array(encoder.hidden.weight.T),
        None if encoder.hidden is None else _array(encoder.hidden.bias),
        _array(encoder.heads.weight[: settings.n_topics].T) * scale,
        _array(encoder.head_bias[: settings.n_topics]) - means.mean(axis=0) * scale,
        word_logits,
        _array(network.word_bias),
        shares.mean(axis=0) / shares.mean(axis=0).sum(),
        settings.typical_length,
        counted_logits(corpus.counts[rows], shares) if counted else None,
    )
    classifier = None
    if (layers := network.classifier) is not None:
        classifier = (
            _array(layers.hidden.weight.T) * layers.input_scale,
            _array(layers.hidden.bias),
            _array(layers.output.weight.T),
            _array(layers.output.bias),
        )
    return Snapshot(
        fitted,
        _array(decoder.log_words(beta)),
        shares,
        _array(decoder.topic_positions()),
        None if label_topic is None else _array(label_topic),
        label_vectors,
        classifier,
    )


def _array(values: Tensor) -> Array:
    array = np.ascontiguousarray(values.detach().cpu().numpy(), dtype=np.float64)
    if not np.isfinite(array).all():
        raise TrainingError("Training ended with non-finite weights, so no model was kept.")
    return array
