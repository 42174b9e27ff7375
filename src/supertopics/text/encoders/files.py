"""Which of a model's files are needed, and their hash."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

from supertopics.core.errors import InputError

# Best first: the int8 file is a quarter of the download, and faster.
_ONNX_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER_FILES = ("vocab.txt", "merges.txt", "vocab.json", "spiece.model", "tokenizer.model")
_SETTINGS_FILES = ("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json")
_OTHER_RUNTIMES = ("onnx", "openvino", "coreml")


@dataclass(frozen=True)
class ModelFiles:
    """A model on this machine.

    Attributes
    ----------
    folder, names : where it is, and the files that it is run from
    settings : the folder with its pooling and prompts; an ONNX export's are its original's
    languages : those that its card states
    revision : the hub's commit, or "" for a user's folder
    """

    folder: Path
    names: tuple[str, ...]
    settings: Path
    languages: tuple[str, ...] = ()
    revision: str = ""

    @property
    def onnx(self) -> Path | None:
        """The graph, or None if the model needs sentence-transformers."""
        return next((self.folder / name for name in self.names if name.endswith(".onnx")), None)

    @property
    def home(self) -> Path:
        """What to delete to start afresh: a snapshot only links to the hub's cached files."""
        return self.folder.parents[1] if self.revision else self.folder

    def digest(self) -> str:
        """SHA-256 over the files' names and contents."""
        listing = "".join(f"{file_digest(self.folder / name)} {name}\n" for name in self.names)
        return hashlib.sha256(listing.encode()).hexdigest()


def needed_files(name: str, present: Collection[str]) -> tuple[str, ...]:
    """Those of a model's files that run it: never code, and one copy of the weights."""
    graph = next((file for file in _ONNX_FILES if file in present), None)
    # An export holds the transformer alone, without a dense layer that follows the pooling.
    has_dense = any(PurePosixPath(file).parent.name.endswith("_Dense") for file in present)
    if graph and "tokenizer.json" in present and not has_dense:
        wanted = [graph, f"{graph}_data", f"{graph}.data", "tokenizer.json"]
        wanted += ["config.json", "tokenizer_config.json", *settings_files(present)]
        return tuple(sorted(file for file in wanted if file in present))
    own = [file for file in present if not file.startswith((".", *_OTHER_RUNTIMES))]
    weights = [file for file in own if file.endswith(".safetensors")] or [
        file for file in own if file.endswith(".bin") and "pytorch_model" in file
    ]
    if not weights:
        lacking = "no tokenizer.json" if graph else "no weights (model.onnx or model.safetensors)"
        raise InputError(
            f"The encoder {name!r} has {lacking}. If it was copied or downloaded in part, get it "
            "again; otherwise name a sentence-transformers model or an ONNX export of one."
        )
    small = [file for file in own if file.endswith((".json", ".bpe.model", *_TOKENIZER_FILES))]
    return tuple(sorted(weights + small))


def settings_files(present: Collection[str]) -> list[str]:
    """Those that say how to pool, prompt and cut."""
    return [f for f in present if f in _SETTINGS_FILES or f.endswith("_Pooling/config.json")]


def files_in(folder: Path) -> list[str]:
    """The files of a model's folder, which nests one level at most."""
    found = [*folder.glob("*"), *folder.glob("*/*")]
    return [path.relative_to(folder).as_posix() for path in found if path.is_file()]


def file_digest(path: Path) -> str:
    """A file's SHA-256, which is read again only if the file has changed."""
    status = path.stat()
    return _digest(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=256)
def _digest(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
