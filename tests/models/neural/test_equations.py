"""Every fast path against a plain, slow transcription of the paper's equations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import batch_norm, softplus

from supertopics.core.labels import SOFTMAX
from supertopics.models.neural.decoders import AnchoredETMDecoder
from supertopics.models.neural.fitted import expected_shares
from supertopics.models.neural.initialization import build_network
from supertopics.models.neural.lantm import LabelLikelihood
from supertopics.models.neural.network import (
    Batch,
    overlap,
    plain_reconstruction_loss,
    reconstruction_loss,
)
from supertopics.models.neural.recipe import (
    Hyperparameters,
    PriorSettings,
    TrainingRows,
    published_recipe,
    tuned_recipe,
)
from supertopics.models.neural.trainer import Adam, take_snapshot
from supertopics.models.neural.transport import Transport
from tests.planted import planted_counts

N, K, C = 24, 5, 3
COUNTS, LABELS, _ = planted_counts(N, 3, C, length=15, words_per_topic=6)
COUNTS = COUNTS.astype(float)
X, V = torch.tensor(COUNTS.toarray()), COUNTS.shape[1]
CORPUS = TrainingRows(COUNTS, np.eye(C)[LABELS], np.ones(N, bool), SOFTMAX, np.zeros(N, bool))
NOISE = torch.tensor(np.random.default_rng(1).normal(size=(N, K)))


def lantm(decoder):
    prior = PriorSettings(CORPUS.label_masses(K, floored=False), "sinkhorn")
    settings = Hyperparameters(K, decoder, published_recipe(decoder), None, "cpu", 0, prior)
    network = build_network(settings, CORPUS, 0.15 * np.random.default_rng(0).normal(size=(V, 8)))
    with torch.no_grad():
        for name, weights in network.named_parameters():
            if "bias" in name:
                weights += torch.linspace(-0.3, 0.3, len(weights))
            if name.endswith(("topic_vectors", "label_vectors")):
                weights *= 0.3
    for module in network.modules():
        if isinstance(module, Transport):
            module.masses = module.masses.double() / module.masses.double().sum()
            module.tolerance = 1e-12
    return settings, network.double()


def plain_plan(cost, rows):
    """Algorithm 1, differentiated step by step."""
    kernel, u = torch.exp(-20 * cost), torch.ones_like(rows) / len(rows)
    for _ in range(1500):
        v = (1 / cost.shape[1]) / (kernel.T @ u)
        u = rows / (kernel @ v)
    return u[:, None] * kernel * v


def normalised(values):
    return batch_norm(values, None, None, training=True)


def plain_parts(network, decoder):
    encoder, labels = network.encoder, network.prior.indicators.label_vectors
    hidden = softplus(encoder.hidden(softplus(X @ encoder.weights + encoder.word_bias)))
    mean, log_variance = (normalised(encoder.heads(hidden)) + encoder.head_bias).chunk(2, dim=1)
    penalty = 0
    if decoder == "prodlda":
        beta = network.decoder.beta
        rows = beta - beta.mean(dim=0)
        cost = softplus(-labels @ (rows / rows.norm(dim=1, keepdim=True)).T)
    else:
        topics, words = network.decoder.topic_vectors, network.decoder.word_vectors
        beta, cost = topics @ words.T, softplus(-labels @ topics.T)
    if decoder == "ecrtm":
        distances = ((topics[:, None] - words) ** 2).sum(dim=2)
        beta = torch.softmax(-distances / 0.2, dim=0)
        penalty = (plain_plan(distances, torch.full((K,), 1 / K).double()) * distances).sum()
        cost = ((labels[:, None] - topics) ** 2).sum(dim=2)
    plan = plain_plan(cost, network.prior.indicators.transport.masses)
    return mean, (log_variance / 2).exp(), beta, penalty, cost, plan


def plain_loss(network, decoder, recipe):
    mean, deviation, beta, penalty, cost, plan = plain_parts(network, decoder)
    indicators = K * plan
    shift = indicators[LABELS].log()
    prior = Normal(shift, (1 - 2 / K + 1 / K) ** 0.5)  # Eq. 5, with α = 1
    divergence = kl_divergence(Normal(mean + shift, deviation), prior).sum(dim=1)
    weights = indicators[LABELS] * (mean + deviation * NOISE).exp()  # Eq. 6
    theta = weights / weights.sum(dim=1, keepdim=True)
    words = torch.log_softmax(normalised(theta @ beta) + network.word_bias, dim=1)
    semantic = 0
    for label in range(C):
        total = X[label == LABELS].sum(dim=0)
        pseudo_document = total / total.sum() * X.sum() / N  # Eq. 10
        mixed = beta.T @ (indicators[label] / indicators[label].sum())
        log_words = mixed.log() if decoder == "ecrtm" else torch.log_softmax(mixed, dim=0)
        semantic -= pseudo_document @ log_words / C  # Eq. 11
    return (
        (divergence - (X * words).sum(dim=1)).mean()
        + recipe.transport_weight * (plan * cost).sum()
        + recipe.pseudo_document_weight * semantic
        + recipe.penalty_weight * penalty
    )


@pytest.mark.parametrize("decoder", ["etm", "ecrtm", "prodlda"])
def test_eq_13_and_its_gradient(decoder):
    settings, network = lantm(decoder)
    batch = Batch(COUNTS, X)
    fast = network(batch, torch.tensor(CORPUS.label_weights), torch.ones(N), NOISE).total(
        settings.recipe
    )
    slow = plain_loss(network, decoder, settings.recipe)
    assert fast.item() == pytest.approx(slow.item(), rel=1e-6)
    weights = list(network.parameters())
    for ours, plain in zip(
        *(torch.autograd.grad(loss, weights) for loss in (fast, slow)), strict=True
    ):
        np.testing.assert_allclose(ours, plain, atol=1e-4 * plain.abs().max().item() + 1e-9)


def test_scholars_reconstruction_without_batch_norm():
    beta = torch.tensor(np.random.default_rng(0).normal(size=(K, V)), requires_grad=True)
    logits, bias = NOISE.clone().requires_grad_(), torch.linspace(-1, 1, V).double()
    fast = plain_reconstruction_loss(logits.softmax(dim=1), beta, bias, Batch(COUNTS, X))
    slow = -(X * torch.log_softmax(logits.softmax(dim=1) @ beta + bias, dim=1)).sum() / N
    results = ([loss.detach(), *torch.autograd.grad(loss, [logits, beta])] for loss in (fast, slow))
    for ours, plain in zip(*results, strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-9)


@pytest.mark.parametrize("encoder", ["etm", "scholar"])
def test_the_baselines_own_encoders_as_plain_arrays(encoder):
    recipe = replace(published_recipe("etm"), encoder=encoder)
    settings = Hyperparameters(K, "etm", recipe, None, "cpu", 0)
    network = build_network(settings, CORPUS, np.random.default_rng(0).normal(size=(V, 8))).double()
    torch.nn.init.normal_(network.encoder.head_bias)
    fitted = take_snapshot(network, settings, CORPUS, np.arange(N)).network
    means = network.encoder(Batch(COUNTS, X))[0].detach()
    np.testing.assert_allclose(fitted.encode(COUNTS), means, atol=1e-9)
    assert np.allclose(fitted.encode(3 * COUNTS), means) == (encoder == "etm")


def test_eq_8_is_the_labels_shares():
    masses = CORPUS.label_masses(K, floored=False)
    np.testing.assert_allclose(masses, np.bincount(LABELS) / N, atol=1e-4)


def test_the_precision_of_training_stays_close_to_float64():
    rng = np.random.default_rng(0)
    values = [rng.dirichlet([1] * K, N), rng.normal(size=(K, V)), rng.normal(size=V)]
    results = []
    for dtype in (torch.float32, torch.float64):
        inputs = [torch.tensor(value, dtype=dtype, requires_grad=True) for value in values]
        loss = reconstruction_loss(*inputs, Batch(COUNTS, inputs[0]))
        results.append([loss.detach(), *torch.autograd.grad(loss, inputs)])
    for narrow, exact in zip(*results, strict=True):
        assert (narrow - exact).norm() < 0.02 * exact.norm()


@pytest.mark.parametrize("decoder", ["etm", "ecrtm"])
def test_eq_14_and_the_shares_from_plain_arrays(decoder):
    settings, network = lantm(decoder)
    snapshot = take_snapshot(network, settings, CORPUS, np.arange(N))
    noise = torch.tensor(np.random.default_rng(settings.seed).standard_normal((N, K)))
    with torch.no_grad():
        mean, deviation, beta, _, _, plan = plain_parts(network, decoder)
        seen = torch.softmax(mean + deviation * noise + plan[LABELS].log(), dim=1) @ beta
        thetas = [torch.softmax(mean + plan[label].log(), dim=1) for label in range(C)]
        logits = [batch_norm(t @ beta, seen.mean(0), seen.var(0, correction=0)) for t in thetas]
        fits = [(X * torch.log_softmax(row + network.word_bias, 1)).sum(1) for row in logits]
    fits = torch.stack(fits, dim=1).numpy()

    means = snapshot.network.encode(COUNTS)
    scores = LabelLikelihood(snapshot.network, snapshot.label_topic).scores(COUNTS, means)
    np.testing.assert_allclose(scores * 15**0.5, fits - fits.max(axis=1, keepdims=True), atol=1e-3)
    probabilities = np.random.default_rng(0).dirichlet([1] * C, N)
    averaged = sum(probabilities[:, [label]] * thetas[label].numpy() for label in range(C))
    np.testing.assert_allclose(
        expected_shares(means, snapshot.label_topic, probabilities), averaged, atol=1e-6
    )


def test_overlap_is_zero_for_distinct_topics_and_not_for_twins():
    distinct = torch.eye(4).repeat_interleave(5, dim=1).double()
    distinct = torch.cat([distinct, torch.zeros(4, 80)], dim=1)
    assert overlap(distinct) == 0
    assert overlap(distinct[[0, 0, 1, 2]]).item() == pytest.approx(2 * 0.6**2 / 4)


def test_anchored_offsets_are_words_moved_along_their_topics():
    rng = np.random.default_rng(0)
    topics = torch.tensor(np.linalg.qr(rng.normal(size=(8, K)))[0].T * rng.uniform(1, 3, (K, 1)))
    words, upstream = torch.tensor(rng.normal(size=(V, 8))), torch.tensor(rng.normal(size=(K, V)))
    decoder = AnchoredETMDecoder(topics, words).double()
    torch.nn.init.normal_(decoder.offsets, std=0.01)
    moved = words + 10 * decoder.offsets.T @ torch.nn.functional.normalize(topics)
    plain = ((topics @ moved.T) * upstream).sum() + 7 * (moved - words).square().sum() / V
    (decoder()[0] * upstream).sum().backward()
    decoder.add_anchor_gradient(words, 7)
    np.testing.assert_allclose(decoder.eval()()[0].detach(), (topics @ moved.T).detach(), atol=1e-9)
    np.testing.assert_allclose(decoder.offsets.grad, torch.autograd.grad(plain, decoder.offsets)[0])


def test_the_tuned_network_as_plain_arrays_and_with_counted_words():
    prior = PriorSettings(CORPUS.label_masses(K, floored=False), "newton")
    settings = Hyperparameters(K, "etm", tuned_recipe("etm", N), None, "cpu", 0, prior)
    network = build_network(settings, CORPUS, np.random.default_rng(0).normal(size=(V, 8)))
    snapshot = take_snapshot(network.double().eval(), settings, CORPUS, np.arange(N))
    fitted = snapshot.network.weighing_counts(0.3)
    means = network.encoder(Batch(COUNTS, X))[0].detach()
    np.testing.assert_allclose(fitted.encode(COUNTS), means, atol=1e-9)

    totals = snapshot.shares.T @ X.numpy()
    overall = totals.sum(axis=0) + (token := np.median(COUNTS.data))
    totals += 0.3 * token * (1 + overall / overall.mean()) / 2
    shares = np.random.default_rng(0).dirichlet([1] * K, (N, C))
    decoded = log_softmax(shares @ fitted.word_logits + fitted.word_bias, axis=2)
    counted = shares @ np.log(totals / totals.sum(axis=1, keepdims=True))
    plain = np.einsum("dcv,dv->dc", 0.7 * decoded + 0.3 * counted, X)
    np.testing.assert_allclose(fitted.log_likelihoods(COUNTS, shares), plain, atol=1e-4)

    # Topics with no word in common, whose mixture would underflow in float32.
    apart = replace(fitted.weighing_counts(0), word_logits=300 * np.eye(K, V))
    decoded = log_softmax(shares @ apart.word_logits + apart.word_bias, axis=2)
    plain = np.einsum("dcv,dv->dc", decoded, X)
    np.testing.assert_allclose(apart.log_likelihoods(COUNTS, shares), plain, atol=1e-3)


def test_adam_is_pytorchs():
    ours, theirs = (torch.nn.Parameter(NOISE.clone()) for _ in range(2))
    adam, plain = Adam([ours, torch.nn.Parameter(X)]), torch.optim.Adam([theirs], lr=0.1)
    for _ in range(3):
        plain.zero_grad()
        (ours.sin().sum() + theirs.sin().sum()).backward()
        adam.step(0.1)
        plain.step()
    np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-9)
