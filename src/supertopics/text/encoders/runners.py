"""Running a model on texts: on ONNX Runtime if it can be, or else on sentence-transformers.

A text longer than the model reads at once is covered by windows, never cut off.
"""

import importlib
import json
import mmap
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, import_extra
from supertopics.text.encoders.bert import Bert, read_weights
from supertopics.text.encoders.files import Recipe, modules, read_json
from supertopics.text.passages import natural_cut

Window = tuple[str, list[int]]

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

    def __init__(
        self, folder: Path, names: Sequence[str], recipe: Recipe, depth: int | None = None
    ) -> None:
        if not set(recipe.pooling.split("+")) <= set(_POOLINGS):
            raise InputError(
                f"The encoder pools its tokens by {recipe.pooling!r}, and only these ways are "
                f"known: {', '.join(_POOLINGS)}. Choose another encoder."
            )
        self._recipe = recipe
        self._tokenizer = _load_tokenizer(folder / "tokenizer.json")
        self._layers = [_dense(folder / layer) if layer else unit_rows for layer in recipe.layers]
        if graph := next((folder / name for name in names if name.endswith(".onnx")), None):
            self._session, self._inputs = _session(graph), self._export_inputs
            alone = _quantises_activations(graph)
        else:
            weights = read_weights(folder / "model.safetensors")
            config = read_json(folder / "config.json")
            self._session = _session(Bert.graph(weights, config, depth))
            self._inputs, alone = Bert(weights, config).inputs, False
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        # An int8 graph scales its activations by the batch's range, so a text must go alone.
        self._batch_tokens = 0 if alone else _BATCH_TOKENS
        skips_prefix = recipe.prefix and not recipe.pools_prefix
        self._skipped = len(self._tokenize("")) - 1 if skips_prefix else 0

    def __call__(self, texts: Sequence[str]) -> Array:
        return _encode_whole(texts, self._tokenize, self._recipe.max_tokens, self._encode)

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
        output: Array = self._session.run([self._output], self._inputs(ids))[0]
        output = output.astype(np.float32, copy=False)
        if output.ndim == 2:  # The graph has the pooling and what follows it.
            return output
        tokens = output[:, min(self._skipped, ids.shape[1] - 1) :]
        vectors = np.hstack([_POOLINGS[mode](tokens) for mode in self._recipe.pooling.split("+")])
        for layer in self._layers:
            vectors = layer(vectors)
        return vectors

    def _export_inputs(self, ids: Array) -> dict[str, Array]:
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        return {
            name: known[name].astype(np.int32 if kind == "tensor(int32)" else np.int64, copy=False)
            for name, kind in ((given.name, given.type) for given in self._session.get_inputs())
        }


def _session(graph: Path | bytes) -> Any:
    # Imported here and below so that the word models never pay for these libraries.
    import onnxruntime

    # For a program that imported ONNX Runtime before this package could switch telemetry off.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Failures are raised; they need not be printed too.
    # That fused kernel takes three times as long as its two parts.
    slow = ["SkipLayerNormFusion"] if isinstance(graph, bytes) else []
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=slow
    )


def _dense(folder: Path) -> Callable[[Array], Array]:
    weights = read_weights(folder / "model.safetensors")
    activation = read_json(folder / "config.json").get("activation_function", "Tanh")

    def layer(vectors: Array) -> Array:
        # Not BLAS, whose sums depend on the batch and the threads.
        found = np.einsum("ti,oi->to", vectors, weights["linear.weight"])
        found += weights.get("linear.bias", 0)
        return np.asarray(np.tanh(found) if activation.endswith("Tanh") else found)

    return layer


def _load_tokenizer(path: Path) -> Any:
    import tokenizers

    unbounded = read_json(path) | {"truncation": None, "padding": None}
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(unbounded))
    # Version 1 encodes only once compiled, and sentence-transformers still installs version 0.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _quantises_activations(graph: Path) -> bool:
    with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(content.find(op) >= 0 for op in (b"DynamicQuantize", b"QAttention"))


class TransformersRunner:
    """Encodes for one caller at a time, on PyTorch's own threads."""

    def __init__(self, name: str, folder: Path, recipe: Recipe) -> None:
        _refuse_own_code(name, folder)
        library = import_extra(
            "sentence_transformers",
            extra="encoders",
            needed_for=f"The encoder {name!r} runs on PyTorch, so it",
        )
        with _without_progress_bars():
            self._model = library.SentenceTransformer(
                str(folder), device="cpu", trust_remote_code=False, local_files_only=True
            ).float()
        self._recipe = recipe
        self._max_tokens = min(recipe.max_tokens, self._model.max_seq_length or recipe.max_tokens)
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str]) -> Array:
        with self._lock:
            return _encode_whole(texts, self._tokenize, self._max_tokens, self._encode)

    def _tokenize(self, text: str) -> list[int]:
        tokenizer, text = self._model.tokenizer, self._recipe.prefix + text
        # Models of static word vectors have a bare tokenizer, which is not callable.
        if not callable(tokenizer):
            return list(tokenizer.encode(text).ids) or [0]
        return list(tokenizer(text, truncation=False, verbose=False)["input_ids"])

    def _encode(self, windows: list[Window]) -> Array:
        texts = [text for text, _ in windows]
        found: Array = self._model.encode(
            texts, prompt=self._recipe.prefix, show_progress_bar=False
        )
        return found


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    """The library's bar would be drawn over ours, and even in a quiet run."""
    switches = importlib.import_module("transformers.utils.logging")
    were_shown = switches.is_progress_bar_enabled()
    if were_shown:
        switches.disable_progress_bar()
    try:
        yield
    finally:
        if were_shown:
            switches.enable_progress_bar()


def _refuse_own_code(name: str, folder: Path) -> None:
    """Some versions of the library trust any code in a local folder, whatever they are told."""
    foreign = [kind for kind, _ in modules(folder) if "." in kind]
    foreign += read_json(folder / "config.json").get("auto_map", {}).values()
    if foreign:
        raise InputError(
            f"The encoder {name!r} needs code from its own repository ({foreign[0]}), which "
            "supertopics never runs. Name an ONNX export of it, or another encoder."
        )


def _encode_whole(
    texts: Sequence[str],
    tokenize: Callable[[str], list[int]],
    max_tokens: int,
    encode: Callable[[list[Window]], Array],
) -> Array:
    """Each text's unit vector: the mean of its windows' vectors, weighted by their tokens."""
    covered = [_windows(text, tokenize, max_tokens) for text in texts]
    windows = [window for text in covered for window in text]
    weights = np.array([[len(tokens)] for _, tokens in windows], dtype=np.float32)
    firsts = np.cumsum([0, *map(len, covered)])[:-1]
    return unit_rows(np.add.reduceat(unit_rows(encode(windows)) * weights, firsts))


def unit_rows(vectors: Array) -> Array:
    """Rows of length 1, in float32; a row of zeros stays as it is."""
    vectors = np.asarray(vectors, dtype=np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: Array = vectors / np.where(lengths > 0, lengths, np.float32(1))
    return scaled


def _windows(text: str, tokenize: Callable[[str], list[int]], max_tokens: int) -> list[Window]:
    tokens = tokenize(text)
    if len(tokens) <= max_tokens or len(text) < 2:
        return [(text, tokens)]
    cut = natural_cut(text, len(text) // 3, len(text) // 2)
    return _windows(text[:cut], tokenize, max_tokens) + _windows(text[cut:], tokenize, max_tokens)
