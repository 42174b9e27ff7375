"""Running a model that has no ONNX graph, through sentence-transformers."""

import importlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, import_extra
from supertopics.text.encoders.recipe import Recipe, modules, read_json
from supertopics.text.encoders.windows import Window, encode_whole


class TransformersRunner:
    """Encodes for one caller at a time, on PyTorch's own threads."""

    def __init__(self, name: str, folder: Path, recipe: Recipe) -> None:
        _refuse_own_code(name, folder)
        library = import_extra(
            "sentence_transformers",
            extra="encoders",
            needed_for=f"The encoder {name!r} has no ONNX file, so it",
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
            return encode_whole(texts, self._tokenize, self._max_tokens, self._encode)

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
