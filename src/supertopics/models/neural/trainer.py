"""The one training loop (Algorithm 2)."""

import math
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.errors import TrainingError, warn
from supertopics.models.neural.adam import Adam
from supertopics.models.neural.assembly import build_network
from supertopics.models.neural.batches import Batch
from supertopics.models.neural.encoder import HIDDEN_UNITS
from supertopics.models.neural.hyperparameters import Hyperparameters
from supertopics.models.neural.network import Losses
from supertopics.models.neural.schedule import StepDecay, new_schedule
from supertopics.models.neural.snapshot import take_snapshot
from supertopics.models.neural.supervision import TransportIndicators
from supertopics.models.neural.threads import training_threads
from supertopics.models.neural.trained import Trained
from supertopics.models.neural.training_rows import TrainingRows
from supertopics.models.neural.training_state import Checkpoint, checkpoint_path

# A loss that is still not finite at an eighth of the rate has another cause.
_RECOVERIES = 3
# The clock decides only how much work an interruption can cost, never the result.
SECONDS_BETWEEN_CHECKPOINTS = 10.0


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


class Trainer:
    """A network with its optimiser and schedule."""

    def __init__(
        self, settings: Hyperparameters, corpus: TrainingRows, word_vectors: Array
    ) -> None:
        self.settings, self.corpus, self.recipe = settings, corpus, settings.recipe
        self.network = build_network(settings, corpus, word_vectors)
        self.optimizer = Adam(self.network.parameters())
        self.anchors = self.network.word_bias.new_tensor(word_vectors)
        self.schedule = new_schedule(self.recipe)
        self.history: list[dict[str, float]] = []
        self.before_validation: dict[str, Tensor] = {}

    def run(self, path: Path | None = None) -> Trained:
        """Run the epochs that are left, keeping a checkpoint at `path`."""
        if path is not None and (resumed := Checkpoint.read(path, self.schedule)) is not None:
            self._restore(resumed)
            progress.say(f"Training resumes from its checkpoint after epoch {self.schedule.epoch}.")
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
            kept = like.new_tensor(rng.random((len(rows), HIDDEN_UNITS)) >= dropout) / (1 - dropout)
        losses: Losses = self.network(
            Batch(self.corpus.counts[rows], like),
            like.new_tensor(self.corpus.draw_labels(rows, rng)),
            like.new_tensor(self.corpus.labelled[rows]),
            like.new_tensor(noise),
            kept,
        )
        return losses

    def _step(self, rows: Array, rng: np.random.Generator, rate: float) -> dict[str, float]:
        losses = self._losses(rows, rng)
        values = losses.values()
        for name, value in values.items():
            if not math.isfinite(value):
                raise _NonFiniteLoss(f"the loss's {name.replace('_', ' ')} term")
        losses.total(self.recipe).backward()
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
        warn(f"In epoch {epoch}, {culprit} was not finite. It is repeated at half the rate.")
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
