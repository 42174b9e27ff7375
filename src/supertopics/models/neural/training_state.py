"""The state of a training run between two epochs, in memory and on disk."""

import hashlib
import json
import marshal
import zipfile
from dataclasses import asdict, dataclass, replace
from inspect import isfunction
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from supertopics.core.arrays import Array
from supertopics.core.atomic import replacing_file
from supertopics.core.errors import SupertopicsError, warn
from supertopics.core.version import __version__
from supertopics.models.neural.hyperparameters import Hyperparameters
from supertopics.models.neural.schedule import Schedule
from supertopics.models.neural.training_rows import TrainingRows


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
            warn(f"Training goes on without a checkpoint. {error}")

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
            warn(f"The checkpoint {path.name} can't be read ({error}), so training starts afresh.")
            return None


def checkpoint_path(
    folder: Path, settings: Hyperparameters, corpus: TrainingRows, vectors: Array
) -> Path:
    """Named after the data and the settings, so that no other fit resumes from it."""
    prior = settings.prior
    decoder = (
        settings.decoder if isinstance(settings.decoder, str) else _definition(settings.decoder)
    )
    facts = [__version__, settings.n_topics, decoder, settings.recipe, settings.seed]
    facts += [settings.classifier, prior and (prior.solver, prior.free, prior.families)]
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
