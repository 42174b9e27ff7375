"""When the learning rate falls, and when training stops."""

import math
from dataclasses import dataclass

from supertopics.models.neural.recipe import Recipe

# The validation loss has levelled off once this many steps gain less than this share of it.
_PATIENCE_STEPS = 100
_LEAST_GAIN = 1e-3
_FEWEST_COOLING_STEPS = 400


@dataclass
class Schedule:
    """The published recipe halves the rate every 100 epochs, for a fixed number of epochs.

    The tuned one holds the rate until the validation loss levels off. It then takes in the
    validation rows and cools along a cosine, for half as long again or at least 400 steps.
    """

    epoch: int = 0
    cooling_from: int | None = None
    last_epoch: int | None = None
    best_loss: float = math.inf
    best_epoch: int = 0
    # Halved after each non-finite loss.
    caution: float = 1.0

    def finished(self, recipe: Recipe) -> bool:
        return self.epoch >= (recipe.max_epochs if self.last_epoch is None else self.last_epoch)

    def share_done(self, recipe: Recipe) -> float:
        """For a progress bar. Until cooling starts the end is unknown, and this is a guess."""
        if recipe.published or self.last_epoch is not None:
            return self.epoch / (self.last_epoch or recipe.max_epochs)
        return 2 / 3 * self.epoch / (self.epoch + 4)

    def rate(self, recipe: Recipe, share_of_epoch: float) -> float:
        factor = 0.5 ** (self.epoch // 100) if recipe.published else 1.0
        if self.cooling_from is not None and self.last_epoch is not None:
            elapsed = self.epoch + share_of_epoch - self.cooling_from
            factor = (1 + math.cos(math.pi * elapsed / (self.last_epoch - self.cooling_from))) / 2
        return recipe.learning_rate * self.caution * factor

    def observe(self, recipe: Recipe, validation_loss: float | None, steps_per_epoch: int) -> None:
        """Decide, after an epoch at the full rate, whether to start cooling."""
        if validation_loss is not None and validation_loss < self.best_loss * (1 - _LEAST_GAIN):
            self.best_loss, self.best_epoch = validation_loss, self.epoch
        levelled = (self.epoch - self.best_epoch) * steps_per_epoch >= _PATIENCE_STEPS
        if levelled or self.epoch >= recipe.max_epochs * 2 // 3:
            cooling = max(self.epoch // 2, math.ceil(_FEWEST_COOLING_STEPS / steps_per_epoch))
            self.cooling_from = self.epoch
            self.last_epoch = min(self.epoch + cooling, recipe.max_epochs)
