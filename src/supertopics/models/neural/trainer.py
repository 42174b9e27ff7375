"""The one training loop (Algorithm 2), with its optimiser, its checkpoints and its result."""

import hashlib
import json
import marshal
import math
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from inspect import isfunction
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_
from torch.optim.adam import adam

from supertopics.core import notes, progress
from supertopics.core.arrays import Array
from supertopics.core.atomic import replacing_file
from supertopics.core.errors import SupertopicsError, TrainingError, warn
from supertopics.core.version import __version__
from supertopics.models.neural.fitted import (
    BATCH_NORM_EPSILON,
    FittedNetwork,
    Snapshot,
    Trained,
    counted_logits,
)
from supertopics.models.neural.initialization import build_network
from supertopics.models.neural.network import Batch, Losses, Network, RectifiedEncoder
from supertopics.models.neural.recipe import (
    HoldThenCool,
    Hyperparameters,
    Schedule,
    StepDecay,
    TrainingRows,
)
from supertopics.models.neural.supervision import TransportIndicators, prior_logits

# A loss that is still not finite at an eighth of the rate has another cause.
_RECOVERIES = 3
# The clock decides only how much work an interruption can cost, never the result.
SECONDS_BETWEEN_CHECKPOINTS = 10.0

# PyTorch's defaults, which the published runs kept.
_ADAM_SETTINGS = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}

# Batch norm can give a very long document a ln Σ of 14, and the encoder a gradient 10,000 times
# its usual length. Adam would remember that, and all but stop the encoder for thousands of steps.
# Only the baselines' own encoders are spared that: LANTM's published alignment needs a slow one.
_LONGEST_GRADIENT = 300.0
# Over this share of the epochs, a step's chance of using SCHOLAR's batch norm falls to zero.
_FADING = 0.75

# Batch × topics × words. From here a step takes a good part of a second, and is worth sharing out.
_LARGE_STEP = 2**30

_lock = threading.Lock()
# The caller's number of threads, once for each fit in progress.
_callers_threads: list[int] = []

# Bounds the encoder's hidden layers.
_ROWS_AT_ONCE = 2000


class _NonFiniteLoss(Exception):
    pass


class _OutOfMemory(TrainingError, MemoryError):
    pass


def train(
    settings: Hyperparameters,
    corpus: TrainingRows,
    word_vectors: Array,
    checkpoint_dir: Path | None,
) -> Trained:
    """Train a network from `word_vectors`, or resume its checkpoint in `checkpoint_dir`."""
    path = None
    if checkpoint_dir is not None:
        path = checkpoint_path(checkpoint_dir, settings, corpus, word_vectors)
    try:
        # The caller may have switched gradients off, as code that only scores models often does.
        with torch.enable_grad(), training_threads(settings, len(word_vectors)):
            return Trainer(settings, corpus, word_vectors).run(path)
    except RuntimeError as error:
        # PyTorch has a class for a GPU's memory only. Its CPU allocator signs its message.
        if not isinstance(error, torch.OutOfMemoryError) and "CPUAllocator" not in str(error):
            raise
        raise _OutOfMemory(
            f"PyTorch ran out of memory with {settings.n_topics:,} topics and "
            f"{corpus.counts.shape[1]:,} words. Ask for fewer of either, or use sLDA, which needs "
            "less."
        ) from error


@dataclass
class Checkpoint:
    """`tensors` holds the weights and the optimiser's moments, under flat names."""

    tensors: dict[str, Tensor]
    schedule: Schedule
    history: list[dict[str, float]]

    def write(self, path: Path) -> None:
        """Write whole or not at all. A full disk does not cost the fit."""
        record = json.dumps({"schedule": asdict(self.schedule), "history": self.history})
        arrays: dict[str, Any] = {name: value.cpu().numpy() for name, value in self.tensors.items()}
        try:
            with replacing_file(path) as draft, draft.open("wb") as file:
                np.savez(file, record=np.array(record), **arrays)
        except SupertopicsError as error:
            wording = "Training goes on without a checkpoint. {cause}"
            warn(notes.caution("no_checkpoint", wording, cause=str(error)))

    @classmethod
    def read(cls, path: Path, like: Schedule) -> "Checkpoint | None":
        """None if there is none to use. Its schedule is of the kind of `like`."""
        if not path.exists():
            return None
        try:
            with np.load(path, allow_pickle=False) as saved:
                record = json.loads(str(saved["record"]))
                tensors = {name: torch.tensor(saved[name]) for name in saved if name != "record"}
            return cls(tensors, replace(like, **record["schedule"]), record["history"])
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            wording = "The checkpoint {name} can't be read ({cause}), so training starts afresh."
            warn(notes.caution("bad_checkpoint", wording, name=path.name, cause=str(error)))
            return None


class Trainer:
    """A network with its optimiser and schedule."""

    def __init__(
        self, settings: Hyperparameters, corpus: TrainingRows, word_vectors: Array
    ) -> None:
        self.settings, self.corpus, self.recipe = settings, corpus, settings.recipe
        self.network = build_network(settings, corpus, word_vectors)
        self.network.word_bias.requires_grad_(not self.recipe.fading_norm)
        self.optimizer = Adam(self.network.parameters())
        self.anchors = self.network.word_bias.new_tensor(word_vectors)
        self.schedule: Schedule = HoldThenCool() if self.recipe.early_stopping else StepDecay()
        self.history: list[dict[str, float]] = []
        self.before_validation: dict[str, Tensor] = {}

    def run(self, path: Path | None = None) -> Trained:
        """Run the epochs that are left, keeping a checkpoint at `path`."""
        if path is not None and (resumed := Checkpoint.read(path, self.schedule)) is not None:
            self._restore(resumed)
            wording = "Training resumes from its checkpoint after epoch {epoch}."
            progress.say(notes.detail("resumed", wording, epoch=self.schedule.epoch))
        _keep_freed_memory()
        last_good, written = self._checkpoint(), time.monotonic()
        with progress.task("Training topics", 1.0) as advance:
            shown = 0.0
            while not self.schedule.finished(self.recipe):
                try:
                    self._epoch()
                except _NonFiniteLoss as error:
                    self._recover(last_good, str(error))
                    continue
                last_good = self._checkpoint()
                due = time.monotonic() - written >= SECONDS_BETWEEN_CHECKPOINTS
                if path is not None and (due or self.schedule.finished(self.recipe)):
                    last_good.write(path)
                    written = time.monotonic()
                done = max(shown, self.schedule.share_done(self.recipe))
                advance(done - shown)
                shown = done
        return self._results()

    def _epoch(self) -> None:
        schedule, validation = self.schedule, self.corpus.validation
        holding = schedule.holding
        # Seeded by the epoch, so that a resumed run draws what an unbroken one would.
        rng = np.random.default_rng([self.settings.seed, schedule.epoch])
        batches = self._batches(rng.permutation(np.flatnonzero(~(validation & holding))))
        totals: Counter[str] = Counter()
        self.network.train()
        for step, rows in enumerate(batches):
            totals.update(self._step(rows, rng, schedule.rate(self.recipe, step / len(batches))))
        self.network.eval()
        if not all(weights.detach().sum().isfinite() for weights in self.network.parameters()):
            raise _NonFiniteLoss("a weight")
        record = {name: total / len(batches) for name, total in totals.items()}
        indicators = self.network.prior and self.network.prior.indicators
        if isinstance(schedule, StepDecay) and isinstance(indicators, TransportIndicators):
            # For the paper's Figure 5.
            record["sinkhorn_steps"] = indicators.cold_sinkhorn_steps(self.network.decoder)
        if holding and validation.any():
            record["validation"] = self._validation_loss()
        self.history.append(record)
        schedule.end_epoch(self.recipe, record.get("validation"), len(batches))
        if holding and not schedule.holding and validation.any():
            self.before_validation = _copied(self.network.state_dict())

    def _batches(self, rows: Array) -> list[Array]:
        """Of nearly equal size, because batch statistics of a short last batch would be noise."""
        return np.array_split(rows, math.ceil(len(rows) / self.recipe.batch_size))

    def _losses(self, rows: Array, rng: np.random.Generator) -> Losses:
        like = self.network.word_bias
        noise = rng.standard_normal((len(rows), self.settings.n_topics), dtype=np.float32)
        kept, dropout = None, self.recipe.dropout
        if dropout and self.network.training:
            shape = (len(rows), len(self.network.encoder.word_bias))
            kept = like.new_tensor(rng.random(shape) >= dropout) / (1 - dropout)
        losses: Losses = self.network(
            Batch(self.corpus.counts[rows], like),
            like.new_tensor(self.corpus.draw_labels(rows, rng)),
            like.new_tensor(self.corpus.labelled[rows]),
            like.new_tensor(noise),
            kept,
            not self.recipe.fading_norm
            or rng.random() * _FADING >= self.schedule.share_done(self.recipe),
        )
        return losses

    def _step(self, rows: Array, rng: np.random.Generator, rate: float) -> dict[str, float]:
        losses = self._losses(rows, rng)
        values = losses.values()
        for name, value in values.items():
            if not math.isfinite(value):
                raise _NonFiniteLoss(f"the loss's {name.replace('_', ' ')} term")
        losses.total(self.recipe).backward()
        if self.recipe.encoder in ("scholar", "etm"):
            clip_grad_norm_(self.network.encoder.parameters(), _LONGEST_GRADIENT)
        if self.recipe.anchor_weight:
            self.network.decoder.add_anchor_gradient(self.anchors, self.recipe.anchor_weight)
        self.optimizer.step(rate)
        return values

    @torch.no_grad()
    def _validation_loss(self) -> float:
        """Eq. 3, with the same noise every time."""
        rng = np.random.default_rng(self.settings.seed)
        batches = self._batches(rng.permutation(np.flatnonzero(self.corpus.validation)))
        losses = [self._losses(rows, rng) for rows in batches]
        return float(np.mean([float(loss.reconstruction + loss.divergence) for loss in losses]))

    def _recover(self, last_good: Checkpoint, culprit: str) -> None:
        epoch, caution = self.schedule.epoch + 1, self.schedule.caution / 2
        if caution < 0.5**_RECOVERIES:
            raise TrainingError(
                f"Training met a non-finite loss: {culprit} was not finite in epoch {epoch}, even "
                f"after {_RECOVERIES} retries at lower learning rates, so no model was kept. Look "
                "for extreme counts or word vectors, or a faulty decoder of your own."
            )
        wording = "In epoch {epoch}, {part} was not finite. It is repeated at half the rate."
        warn(notes.caution("not_finite", wording, epoch=epoch, part=culprit))
        self._restore(last_good)
        self.schedule.caution = caution

    def _checkpoint(self) -> Checkpoint:
        tensors = {f"network:{name}": value for name, value in self.network.state_dict().items()}
        tensors |= {f"early:{name}": value for name, value in self.before_validation.items()}
        tensors |= {f"adam:{name}": value for name, value in self.optimizer.state_dict().items()}
        return Checkpoint(_copied(tensors), replace(self.schedule), list(self.history))

    def _restore(self, checkpoint: Checkpoint) -> None:
        parts: dict[str, dict[str, Tensor]] = {"network": {}, "early": {}, "adam": {}}
        for key, value in _copied(checkpoint.tensors).items():
            part, _, name = key.partition(":")
            parts[part][name] = value
        self.network.load_state_dict(parts["network"])
        self.optimizer.load_state_dict(parts["adam"])
        self.before_validation = parts["early"]
        self.schedule, self.history = replace(checkpoint.schedule), list(checkpoint.history)

    def _results(self) -> Trained:
        self.network.eval()
        rows = np.arange(len(self.corpus.validation))
        final, early = take_snapshot(self.network, self.settings, self.corpus, rows), None
        if self.before_validation:
            self.network.load_state_dict(self.before_validation)
            early = take_snapshot(
                self.network, self.settings, self.corpus, rows[~self.corpus.validation]
            )
        return Trained(final, early, self.history)


def _keep_freed_memory() -> None:
    """Free one large block, from which glibc learns not to hand smaller ones back to the system.

    Otherwise each step's arrays are new pages, and faulting them in can take a third of its time.
    """
    np.empty(30_000_000, dtype=np.uint8)


def _copied(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: value.detach().clone() for name, value in tensors.items()}


class Adam:
    """PyTorch's step without `torch.optim.Optimizer`, whose first use imports its whole compiler.

    That takes longer than a small fit. `state` has each parameter's two moments and its steps.
    """

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.parameters = list(parameters)
        self.state = [
            (torch.zeros_like(weights), torch.zeros_like(weights), weights.new_zeros(()))
            for weights in self.parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Move the parameters that have a gradient, and drop it."""
        moving = [
            (weights, weights.grad, *state)
            for weights, state in zip(self.parameters, self.state, strict=True)
            if weights.grad is not None
        ]
        parameters, gradients, means, squares, steps = map(list, zip(*moving, strict=True))
        options = _ADAM_SETTINGS | {"lr": rate, "fused": True, "amsgrad": False, "maximize": False}
        adam(parameters, gradients, means, squares, [], steps, **options)  # type: ignore[arg-type]
        for weights in parameters:
            weights.grad = None

    def state_dict(self) -> dict[str, Tensor]:
        """The state itself, not a copy, under flat names."""
        return {
            f"{index}:{part}": value
            for index, state in enumerate(self.state)
            for part, value in enumerate(state)
        }

    def load_state_dict(self, saved: dict[str, Tensor]) -> None:
        for name, value in self.state_dict().items():
            value.copy_(saved[name])


def checkpoint_path(
    folder: Path, settings: Hyperparameters, corpus: TrainingRows, vectors: Array
) -> Path:
    """Named after the data and the settings, so that no other fit resumes from it."""
    prior = settings.prior
    decoder = (
        settings.decoder if isinstance(settings.decoder, str) else _definition(settings.decoder)
    )
    facts = [__version__, settings.n_topics, decoder, settings.recipe, settings.seed]
    facts += [settings.classifier, prior and (prior.solver, prior.free, prior.siblings)]
    facts += [settings.seed_words, corpus.counts.shape]
    digest = hashlib.sha256(repr(facts).encode())
    counts, given = corpus.counts, None if prior is None else prior.given
    arrays = [counts.indptr, counts.indices, counts.data, corpus.label_weights, corpus.validation]
    for array in [*arrays, vectors, np.empty(0) if given is None else given]:
        digest.update(array.tobytes())
    return folder / f"{digest.hexdigest()[:32]}.npz"


def _definition(kind: type) -> list[Any]:
    """A class's code and constants, so that editing a decoder starts its fit afresh."""
    return [
        (name, marshal.dumps(member.__code__, 2) if isfunction(member) else member)
        for parent in getattr(kind, "__mro__", ())
        if not parent.__module__.startswith(("torch", "builtins"))
        for name, member in vars(parent).items()
        if isfunction(member) or isinstance(member, int | float | str)
    ]


@contextmanager
def training_threads(settings: Hyperparameters, n_words: int) -> Iterator[None]:
    """One thread unless the model is large. The caller gets its own number back afterwards.

    Idle threads spin between a step's hundreds of operations. When another program wants a core
    too, each waits for a thread that is not running, and a fit takes minutes in place of seconds.
    """
    with _lock:
        # A new thread inherits the last setting, which may be that of another fit.
        own = torch.get_num_threads()
        before = _callers_threads[0] if _callers_threads else own
        _callers_threads.append(before)
        large = settings.recipe.batch_size * settings.n_topics * n_words >= _LARGE_STEP
        torch.set_num_threads(before if large else 1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_callers_threads.pop())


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
    if settings.recipe.fading_norm:
        word_logits = _array(beta)
    means = _array(heads[:, : settings.n_topics])
    centre, scale = np.zeros(settings.n_topics), _array(encoder.head_scales()[: settings.n_topics])
    if not (rectified := isinstance(encoder, RectifiedEncoder)):
        centre, scale = means.mean(axis=0), scale / np.sqrt(means.var(axis=0) + BATCH_NORM_EPSILON)
    counted = settings.recipe.counted_words and network.prior is not None
    fitted = FittedNetwork(
        _array(encoder.word_weights()),
        _array(encoder.word_bias),
        None if encoder.hidden is None else _array(encoder.hidden.weight.T),
        None if encoder.hidden is None else _array(encoder.hidden.bias),
        _array(encoder.heads.weight[: settings.n_topics].T) * scale,
        _array(encoder.head_bias[: settings.n_topics]) - centre * scale,
        word_logits,
        _array(network.word_bias),
        shares.mean(axis=0) / shares.mean(axis=0).sum(),
        settings.typical_length,
        counted_logits(corpus.counts[rows], shares) if counted else None,
        rectified=rectified,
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
