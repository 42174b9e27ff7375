import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import save

from supertopics.core import progress
from supertopics.text.encoders import open_encoder


@pytest.fixture(scope="session")
def encoder():
    return open_encoder()


@pytest.fixture(scope="session")
def real_files(encoder):
    """The default encoder's files, by name."""
    names = ["config.json", "onnx/model_quantized.onnx", "tokenizer.json", "tokenizer_config.json"]
    return {n: Path(hf_hub_download(encoder.name, n, revision=encoder.revision)) for n in names}


@pytest.fixture
def model_folder(real_files, tmp_path):
    """Makes a folder of the default encoder, with other contents for some files."""

    def make(changes=None, name="model"):
        for file, content in (real_files | (changes or {})).items():
            path = tmp_path / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict | list):
                path.write_text(json.dumps(content))
            elif isinstance(content, bytes):
                path.write_bytes(content)
            elif content is not None:
                path.symlink_to(content)
        return tmp_path / name

    return make


@pytest.fixture
def dense_layer():
    """The files that pool by the first token, and then keep its first eight dimensions."""
    kinds = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": "Dense"}
    listed = [{"path": p, "type": f"sentence_transformers.models.{k}"} for p, k in kinds.items()]
    return {
        "modules.json": listed,
        "1_Pooling/config.json": {"pooling_mode_cls_token": True},
        "2_Dense/config.json": {"activation_function": "torch.nn.modules.linear.Identity"},
        "2_Dense/model.safetensors": save({"linear.weight": np.eye(8, 384, dtype=np.float32)}),
    }


@pytest.fixture
def progress_seen():
    """Each step that is reported, and each task's total."""
    steps, totals = [], []

    @contextmanager
    def listener(description, total):
        totals.append(total)
        yield steps.append

    with progress.reporting_to(listener):
        yield steps, totals
