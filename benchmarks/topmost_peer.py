"""TopMost's ECRTM, as a yardstick: pip install --no-deps topmost"""

import importlib
import sys
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec
from typing import Any

import torch

from supertopics.core.arrays import Array, Counts

# The LANTM paper's settings for 20NG.
TOPICS, BATCH, RATE, CLUSTER_WEIGHT, EPOCHS_TO_HALVE = 50, 200, 0.002, 250.0, 100


def ecrtm_class() -> Any:
    """Without running the package's own imports, which need much more."""
    if "topmost" not in sys.modules:
        if find_spec("topmost") is None:
            raise SystemExit("This benchmark needs its peer: pip install --no-deps topmost")
        for name in ("topmost", "topmost.models", "topmost.models.basic"):
            spec = find_spec(name)
            assert spec is not None
            sys.modules[name] = module_from_spec(spec)
    return importlib.import_module("topmost.models.basic.ECRTM.ECRTM").ECRTM


def ecrtm_epochs(counts: Counts, vectors: Array, seed: int = 0) -> Iterator[Any]:
    """The model after each epoch, without end. The counts are made dense before the first."""
    torch.manual_seed(seed)
    model = ecrtm_class()(
        len(vectors), TOPICS, pretrained_WE=vectors.copy(), weight_loss_ECR=CLUSTER_WEIGHT
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=RATE)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, EPOCHS_TO_HALVE, gamma=0.5)
    documents = torch.tensor(counts.toarray(), dtype=torch.float32)
    while True:
        model.train()
        for rows in torch.randperm(len(documents)).split(BATCH):
            optimizer.zero_grad()
            model(documents[rows])["loss"].backward()
            optimizer.step()
        schedule.step()
        yield model
