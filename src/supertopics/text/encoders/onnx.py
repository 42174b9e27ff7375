"""Running a model's ONNX graph."""

import json
import mmap
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tokenizers

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError
from supertopics.text.encoders.recipe import Recipe, read_json
from supertopics.text.encoders.windows import Window, encode_whole

# Larger batches leave the processor's cache, and are no faster.
_BATCH_TOKENS = 512
# Each takes (texts, tokens, width). Scale is left to the end, unless several are joined.
_POOLINGS: dict[str, Callable[[Array], Array]] = {
    "cls": lambda tokens: tokens[:, 0],
    "lasttoken": lambda tokens: tokens[:, -1],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=1) / tokens.shape[1] ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 1, np.arange(1, tokens.shape[1] + 1)),
}


class OnnxRunner:
    """Encodes on the calling thread, so several threads can share one and none changes a sum."""

    def __init__(self, graph: Path, tokenizer: Path, recipe: Recipe) -> None:
        if not set(recipe.pooling.split("+")) <= set(_POOLINGS):
            raise InputError(
                f"The encoder pools its tokens by {recipe.pooling!r}, and only these ways are "
                f"known: {', '.join(_POOLINGS)}. Choose another encoder."
            )
        self._recipe = recipe
        self._tokenizer = _load_tokenizer(tokenizer)
        # For a program that imported ONNX Runtime before this package could switch telemetry off.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Failures are raised; they need not be printed too.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = {
            given.name: np.int32 if given.type == "tensor(int32)" else np.int64
            for given in self._session.get_inputs()
        }
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        # Such a graph scales its activations by the batch's range, so a text must go alone.
        self._batch_tokens = 0 if _quantises_activations(graph) else _BATCH_TOKENS
        skips_prefix = recipe.prefix and not recipe.pools_prefix
        self._skipped = len(self._tokenize("")) - 1 if skips_prefix else 0

    def __call__(self, texts: Sequence[str]) -> Array:
        return encode_whole(texts, self._tokenize, self._recipe.max_tokens, self._encode)

    def _tokenize(self, text: str) -> list[int]:
        text = self._recipe.prefix + text
        ids: list[int] = self._tokenizer.encode(
            text.lower() if self._recipe.lower_case else text
        ).ids
        return ids or [0]

    def _encode(self, windows: list[Window]) -> Array:
        """Only texts of one length share a batch, so nothing is padded."""
        by_length = defaultdict(list)
        for index, (_, tokens) in enumerate(windows):
            by_length[len(tokens)].append(index)
        vectors: dict[int, Array] = {}
        for length, indices in by_length.items():
            size = max(self._batch_tokens // length, 1)
            for first in range(0, len(indices), size):
                batch = indices[first : first + size]
                pooled = self._run(np.array([windows[index][1] for index in batch]))
                vectors.update(zip(batch, pooled, strict=True))
        return np.array([vectors[index] for index in range(len(windows))])

    def _run(self, ids: Array) -> Array:
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        feed = {name: known[name].astype(kind, copy=False) for name, kind in self._inputs.items()}
        output: Array = self._session.run([self._output], feed)[0].astype(np.float32, copy=False)
        if output.ndim == 2:
            return output
        tokens = output[:, min(self._skipped, ids.shape[1] - 1) :]
        return np.hstack([_POOLINGS[mode](tokens) for mode in self._recipe.pooling.split("+")])


def _load_tokenizer(path: Path) -> Any:
    unbounded = read_json(path) | {"truncation": None, "padding": None}
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(unbounded))
    # Version 1 encodes only once compiled, and sentence-transformers still installs version 0.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _quantises_activations(graph: Path) -> bool:
    with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(content.find(op) >= 0 for op in (b"DynamicQuantize", b"QAttention"))
