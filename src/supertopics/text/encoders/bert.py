"""BERT and its kin on ONNX Runtime, built from safetensors, so that they need no PyTorch.

Weights and activations are rounded to whole numbers, whose products are exact. Each token's
activations have a scale of their own, so a text's vector doesn't depend on its batch.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from supertopics.core.arrays import Array

_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
# Two products of larger weights would overflow 16 bits on a processor without VNNI.
_SEVEN_BITS = 64
_EXTENSIONS = ("Gelu", "MatMulIntegerToFloat", "MultiHeadAttention")
# Other spellings of BERT's parts: under a task's head, in early files, and in DistilBERT.
_SPELLINGS = {
    r"^(bert|roberta|distilbert)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^transformer\.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    r"ffn\.lin1": "intermediate.dense",
    r"ffn\.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


def is_bert(config: Mapping[str, Any]) -> bool:
    """Whether the model with this config.json is one that `Bert` computes."""
    return (
        config.get("model_type") in ("bert", "distilbert", *_ROBERTAS)
        and config.get("hidden_act", config.get("activation", "gelu")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not (config.get("is_decoder") or config.get("auto_map"))
    )


def read_weights(path: Path) -> dict[str, Array]:
    """The arrays in a safetensors file, under BERT's names."""
    import onnx  # noqa: F401  # It teaches NumPy bfloat16.
    from safetensors import safe_open

    weights = {}
    with safe_open(path, "numpy") as file:
        for key in file.keys():  # noqa: SIM118
            name = key
            for spelling, usual in _SPELLINGS.items():
                name = re.sub(spelling, usual, name)
            weights[name] = file.get_tensor(key).astype(np.float32, copy=False)
    return weights


class Bert:
    """A model's table of embeddings, and the ONNX graph of the layers that follow it.

    The table can be most of the weights, so it stays outside the graph, which would copy it.
    """

    def __init__(self, weights: Mapping[str, Array], config: Mapping[str, Any]) -> None:
        self._words = weights["embeddings.word_embeddings.weight"]
        first = config.get("pad_token_id", 1) + 1 if config["model_type"] in _ROBERTAS else 0
        self._positions = weights["embeddings.position_embeddings.weight"][first:]
        if (types := weights.get("embeddings.token_type_embeddings.weight")) is not None:
            self._positions = self._positions + types[0]

    def inputs(self, ids: Array) -> dict[str, Array]:
        """What the graph takes for (texts, tokens) ids."""
        return {"embeddings": self._words[ids] + self._positions[: ids.shape[1]]}

    @staticmethod
    def graph(weights: Mapping[str, Array], config: Mapping[str, Any], depth: int | None) -> bytes:
        """From (texts, tokens, width) embeddings to the vectors after `depth` layers, or all."""
        from onnx import TensorProto, helper, numpy_helper

        nodes: list[Any] = []
        constants: list[Any] = []
        n_heads = config.get("num_attention_heads") or config["n_heads"]
        epsilon = float(config.get("layer_norm_eps", 1e-12))

        def node(kind: str, *inputs: str | Array, **attributes: Any) -> str:
            names = []
            for given in inputs:
                if not isinstance(given, str):
                    constants.append(numpy_helper.from_array(given, f"constant{len(constants)}"))
                names.append(given if isinstance(given, str) else constants[-1].name)
            domain = "com.microsoft" * (kind in _EXTENSIONS)
            output = f"{kind}{len(nodes)}"
            nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
            return output

        def linear(x: str, part: str) -> str:
            rounded, scales = _rounded(weights[f"{part}.weight"])
            largest = node("ReduceMax", node("Abs", x), axes=[-1])
            largest = node("Max", largest, np.array(1e-9, np.float32))
            step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
            whole = node("QuantizeLinear", node("Div", x, largest), step, zero)
            zeros = np.zeros(len(scales), np.int8)
            exact = node("MatMulIntegerToFloat", whole, rounded.T, step, scales, zero, zeros)
            return node("Add", node("Mul", exact, largest), weights[f"{part}.bias"])

        def normalised(x: str, part: str) -> str:
            scale, bias = (weights[f"{part}.LayerNorm.{kind}"] for kind in ("weight", "bias"))
            return node("LayerNormalization", x, scale, bias, epsilon=epsilon)

        x = normalised("embeddings", "embeddings")
        for index in range(config.get("num_hidden_layers") or config["n_layers"])[:depth]:
            layer = f"encoder.layer.{index}"
            parts = [linear(x, f"{layer}.attention.self.{p}") for p in ("query", "key", "value")]
            attended = node("MultiHeadAttention", *parts, num_heads=n_heads)
            attended = linear(attended, f"{layer}.attention.output.dense")
            x = normalised(node("Add", x, attended), f"{layer}.attention.output")
            wide = node("Gelu", linear(x, f"{layer}.intermediate.dense"))
            narrow = linear(wide, f"{layer}.output.dense")
            x = normalised(node("Add", x, narrow), f"{layer}.output")
        shape: list[str | int] = ["texts", "tokens", len(weights["embeddings.LayerNorm.bias"])]
        ends = [
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, shape)] for n in ("embeddings", x)
        ]
        graph = helper.make_graph(nodes, "bert", ends[0], ends[1], constants)
        sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        # The newest version that onnx writes can be ahead of the one that ONNX Runtime reads.
        return bytes(helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString())


def _rounded(matrix: Array) -> tuple[Array, Array]:
    """Small whole numbers, and each row's scale."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / np.float32(_SEVEN_BITS)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
