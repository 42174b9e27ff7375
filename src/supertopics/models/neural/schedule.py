"""When the learning rate falls, and when training stops."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from supertopics.models.neural.recipe import Recipe

# As in the published runs.
_EPOCHS_TO_HALVE = 100
# The validation loss has levelled off once it gains less than this share of itself.
_LEAST_GAIN = 1e-3
# A progress bar is a third full at this epoch, since the rate is held for a few to a dozen.
_USUAL_HOLD = 4


@dataclass
class Schedule(ABC):
    """How far training has come. `caution` scales the rate, and halves at a non-finite loss."""

    epoch: int = 0
    caution: float = 1.0

    @property
    def holding(self) -> bool:
        """Whether the validation rows are still kept from training."""
        return False

    def finished(self, recipe: Recipe) -> bool:
        """Whether the last epoch has run."""
        return self.epoch >= recipe.max_epochs

    def share_done(self, recipe: Recipe) -> float:
        """For a progress bar."""
        return self.epoch / recipe.max_epochs

    def rate(self, recipe: Recipe, share_of_epoch: float) -> float:
        """Adam's learning rate at this point of the current epoch."""
        return recipe.learning_rate * self.caution * self._decay(share_of_epoch)

    def end_epoch(self, recipe: Recipe, validation_loss: float | None, n_steps: int) -> None:
        """Take note of an epoch of `n_steps` steps."""
        self.epoch += 1

    @abstractmethod
    def _decay(self, share_of_epoch: float) -> float: ...


class StepDecay(Schedule):
    """The paper's: a fixed number of epochs, with the rate halved after every hundred."""

    def _decay(self, share_of_epoch: float) -> float:
        return 0.5 ** (self.epoch // _EPOCHS_TO_HALVE)


@dataclass
class HoldThenCool(Schedule):
    """Hold the rate until the validation loss levels off, then take in the validation rows.

    The rate then cools along a cosine, for at least half as long again.
    """

    cooling_from: int = 0
    last_epoch: int | None = None
    best_loss: float = math.inf
    best_epoch: int = 0

    @property
    def holding(self) -> bool:
        """Until cooling starts."""
        return self.last_epoch is None

    def finished(self, recipe: Recipe) -> bool:
        """Once cooling is over."""
        return self.last_epoch is not None and self.epoch >= self.last_epoch

    def share_done(self, recipe: Recipe) -> float:
        """Until cooling starts the end is unknown, and this is a guess."""
        if self.last_epoch is None:
            return 2 / 3 * self.epoch / (self.epoch + _USUAL_HOLD)
        return self.epoch / self.last_epoch

    def end_epoch(self, recipe: Recipe, validation_loss: float | None, n_steps: int) -> None:
        """Decide, after an epoch at the full rate, whether to start cooling."""
        self.epoch += 1
        if not self.holding:
            return
        if validation_loss is not None and validation_loss < self.best_loss * (1 - _LEAST_GAIN):
            self.best_loss, self.best_epoch = validation_loss, self.epoch
        levelled = (self.epoch - self.best_epoch) * n_steps >= recipe.patience_steps
        if levelled or self.epoch >= recipe.max_epochs * 2 // 3:
            cooling = max(self.epoch // 2, math.ceil(recipe.cooling_steps / n_steps))
            self.cooling_from = self.epoch
            self.last_epoch = min(self.epoch + cooling, recipe.max_epochs)

    def _decay(self, share_of_epoch: float) -> float:
        if self.last_epoch is None:
            return 1.0
        elapsed = self.epoch + share_of_epoch - self.cooling_from
        return (1 + math.cos(math.pi * elapsed / (self.last_epoch - self.cooling_from))) / 2


def new_schedule(recipe: Recipe) -> Schedule:
    """The recipe's schedule, before its first epoch."""
    return HoldThenCool() if recipe.early_stopping else StepDecay()
