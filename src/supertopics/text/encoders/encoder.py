"""An encoder's identity: how one is opened, saved with a model, and found and checked again."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, SupertopicsError, warn
from supertopics.core.notes import caution
from supertopics.core.options import spell
from supertopics.core.state import SavedState, State
from supertopics.text.cleaning.languages import LANGUAGE_NAMES, detect_languages
from supertopics.text.encoders.files import (
    Recipe,
    files_digest,
    find_fitted,
    find_model,
    home,
    read_json,
)
from supertopics.text.encoders.runners import OnnxRunner, TransformersRunner, unit_rows

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
# Far better than the default at telling praise from complaint, and worse at subjects.
TONE_ENCODER = "intfloat/e5-small-v2"
# Of its twelve layers. The last ones serve search, and tell sentiments no better.
TONE_DEPTH = 8
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The vocabularies of the English BERT (uncased, cased), MPNet and RoBERTa, which tell an English
# model whose card is silent.
_ENGLISH_VOCABULARY_SIZES = (30522, 28996, 30527, 50265)
# An object has no files to hash, so it is known by what it makes of these.
_PROBES = ["Lovely food, but we waited an hour.", "How do I reset the password of my account?"]
# Above the noise of int8 weights on another processor, and far below that of another model.
_PROBE_DISTANCE = 0.15
_loading = threading.Lock()


class Encoder(Protocol):
    """Small enough to pickle and send to a worker, which loads the weights itself."""

    @property
    def name(self) -> str:
        """The hub name, the folder, or the class of a user's object."""

    @property
    def cache_key(self) -> str | None:
        """Equal for encoders that give equal vectors; None if that can't be known."""

    @property
    def thread_safe(self) -> bool:
        """Whether calls of `encode` gain from running side by side."""

    def load(self) -> None:
        """Get ready to encode, or raise `InputError`."""

    def encode(self, texts: Sequence[str]) -> Array:
        """A float32 unit vector for each of one or more texts, whatever the others are."""

    def check_language(self, texts: Sequence[str]) -> None:
        """Warn if the encoder wasn't made for the texts' language."""

    def export_state(self) -> State:
        """What identifies the encoder, for `restore_encoder`; never its weights."""


def open_encoder(source: Any = None) -> Encoder:
    """The encoder at a hub name or in a folder, or around an object with `encode`."""
    if isinstance(source, PublishedEncoder | CustomEncoder):
        return source
    if source is None or isinstance(source, str | os.PathLike):
        return PublishedEncoder.open(DEFAULT_ENCODER if source is None else source)
    if callable(getattr(source, "encode", None)) and not isinstance(source, type):
        return CustomEncoder.open(source)
    raise InputError(
        f"{spell('encoder')} takes a hub name, a folder, or an object whose `encode` turns a list "
        f"of texts into an array; got {source!r}."
    )


def open_tone_encoder() -> Encoder:
    """The one that reads the sentiments of English texts."""
    return PublishedEncoder.open(TONE_ENCODER, TONE_DEPTH)


def restore_encoder(state: SavedState, source: Any = None) -> Encoder:
    """The encoder that a model was fitted with, which is found and checked when first used.

    `source` says where it is now, if not where it was. A user's object must be given again.
    """
    if state.has("probe"):
        return CustomEncoder.restore(state, source)
    return PublishedEncoder.restore(
        state, source if isinstance(source, str | os.PathLike) else None
    )


@dataclass(frozen=True)
class PublishedEncoder:
    """A model's identity. Its weights are loaded once in each process that encodes.

    Attributes
    ----------
    name : the hub name, or the folder's full path
    revision : the hub's commit, or "" for a folder
    digest : of the files that it runs from
    english_only : whether it was trained on English alone
    uses_onnx : otherwise it runs on PyTorch
    files : those that it runs from; early models were saved without them
    depth : how many of the layers in safetensors are run; None for all
    """

    name: str
    revision: str
    digest: str
    recipe: Recipe
    english_only: bool
    uses_onnx: bool
    files: tuple[str, ...]
    depth: int | None = None

    @classmethod
    def open(cls, source: str | os.PathLike[str], depth: int | None = None) -> "PublishedEncoder":
        """Find or download the model, and check that it runs."""
        name = _full_name(source)
        model = find_model(name)
        languages = model.card.languages
        vocabulary_size = read_json(model.folder / "config.json").get("vocab_size")
        encoder = cls(
            name=name,
            revision=model.revision,
            digest=files_digest(model.folder, model.names),
            recipe=model.recipe,
            english_only=languages == ("en",)
            or (not languages and vocabulary_size in _ENGLISH_VOCABULARY_SIZES),
            uses_onnx=model.uses_onnx,
            files=model.names,
            depth=depth,
        )
        encoder.load()
        return encoder

    @classmethod
    def restore(
        cls, state: SavedState, source: str | os.PathLike[str] | None
    ) -> "PublishedEncoder":
        """From `export_state`, without looking for the files."""
        saved = state.section("recipe")
        recipe = Recipe(
            pooling=saved.value("pooling", str),
            prefix=saved.value("prefix", str),
            pools_prefix=saved.value("pools_prefix", bool),
            max_tokens=saved.value("max_tokens", int),
            lower_case=saved.value("lower_case", bool),
            layers=tuple(saved.strings("layers") if saved.has("layers") else ()),
        )
        encoder = cls(
            name=state.value("name", str),
            revision=state.value("revision", str),
            digest=state.value("digest", str),
            recipe=recipe,
            english_only=state.value("english_only", bool),
            uses_onnx=state.value("uses_onnx", bool),
            files=tuple(state.strings("files") if state.has("files") else ()),
            depth=state.value("depth", int) if state.has("depth") else None,
        )
        if encoder.depth is not None and encoder.depth < 1:
            raise state.damaged("depth", "is no number of layers")
        if any(layer and f"{layer}/config.json" not in encoder.files for layer in recipe.layers):
            raise saved.damaged("layers", "names a folder that isn't the encoder's")
        if not re.fullmatch("[0-9a-f]*", encoder.revision):
            raise state.damaged("revision", "is not a commit")
        moved = source is not None and Path(source).expanduser().is_dir()
        return replace(encoder, name=_full_name(source)) if source and moved else encoder

    def export_state(self) -> State:
        """The name, the hash and the settings."""
        recipe = asdict(self.recipe) | {"layers": list(self.recipe.layers)}
        return asdict(self) | {"recipe": recipe, "files": list(self.files)}

    @property
    def cache_key(self) -> str:
        """Changes with the files and the settings, but not with where they are."""
        rounded = " int8 by token" * (self.uses_onnx and "model.safetensors" in self.files)
        cut = f" to layer {self.depth}" * (self.depth is not None)
        return hashlib.sha256(f"{self.digest} {self.recipe}{rounded}{cut}".encode()).hexdigest()

    @property
    def thread_safe(self) -> bool:
        """PyTorch has threads of its own."""
        return self.uses_onnx

    def load(self) -> None:
        """Find the files, check their hash and read the weights."""
        _fitted_files(self)
        self._runner()

    def encode(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text."""
        return self._runner()([text.encode(errors="replace").decode() for text in texts])

    def check_language(self, texts: Sequence[str]) -> None:
        """Warn if the model knows only English, and a tenth or more of the texts are not."""
        found = detect_languages(texts) if self.english_only else {}
        if others := [LANGUAGE_NAMES[code] for code in found if code != "en"]:
            wording = (
                "The encoder {name} knows only English, but {share:.0%} of the texts are in "
                "{others}, so their themes will be poor. Fit with {mend}."
            )
            values = {"share": 1 - found.get("en", 0), "others": " or ".join(others)}
            mend = spell("encoder", MULTILINGUAL_ENCODER)
            warn(caution("english_encoder", wording, name=self.name, mend=mend, **values))

    def _runner(self) -> Callable[[Sequence[str]], Array]:
        with _loading:
            return _load(self)


def _full_name(source: str | os.PathLike[str]) -> str:
    path = Path(source).expanduser()
    is_path = isinstance(source, os.PathLike) or source.startswith((".", "~"))
    return str(path.resolve()) if source and (is_path or path.is_dir()) else str(source)


def _fitted_files(encoder: PublishedEncoder) -> tuple[Path, tuple[str, ...]]:
    return find_fitted(
        encoder.name, encoder.revision, encoder.digest, encoder.files, encoder.uses_onnx
    )


# Two, so that using a pair of encoders doesn't reload them, and many don't fill memory.
@lru_cache(maxsize=2)
def _load(encoder: PublishedEncoder) -> Callable[[Sequence[str]], Array]:
    folder, names = _fitted_files(encoder)
    try:
        runner = (
            OnnxRunner(folder, names, encoder.recipe, encoder.depth)
            if encoder.uses_onnx
            else TransformersRunner(encoder.name, folder, encoder.recipe)
        )
        runner(["A test."])
    except SupertopicsError:
        raise
    # ONNX Runtime, tokenizers and safetensors each raise bare exceptions for a damaged file.
    except Exception as error:
        raise InputError(
            f"The encoder {encoder.name!r} can't be run: {str(error).strip()[:300]}. If its files "
            f"are damaged or incomplete, delete {home(encoder.name)} and download or copy it again."
        ) from error
    return runner


@dataclass(eq=False)
class CustomEncoder:
    """The user's object, with its answers checked and scaled to unit length."""

    name: str
    source: Any
    probe: Array
    checked: bool = False
    cache_key = None
    thread_safe = False

    @classmethod
    def open(cls, source: Any) -> "CustomEncoder":
        """Around `source`, which is tried at once."""
        return cls(type(source).__name__, source, _vectors(source, _PROBES), checked=True)

    @classmethod
    def restore(cls, state: SavedState, source: Any) -> "CustomEncoder":
        """From `export_state`; `source` may be None until something is to be encoded."""
        probe = state.array("probe", (len(_PROBES), None), np.float32)
        return cls(state.value("name", str), source, probe)

    def export_state(self) -> State:
        """The class's name, and its vectors for two fixed sentences."""
        return {"name": self.name, "probe": self.probe}

    def load(self) -> None:
        """Check that the object is there, and is the one that the model was fitted with."""
        if self.checked:
            return
        if isinstance(self.source, str) or not hasattr(self.source, "encode"):
            raise InputError(
                f"The model was fitted with a Python object as its encoder ({self.name}), which a "
                "model file can't hold. Give that object to the loaded estimator with "
                "set_params(encoder=...), or fit with a hub name or a folder."
            )
        found = _vectors(self.source, _PROBES)
        if found.shape != self.probe.shape or (
            np.linalg.norm(found - self.probe, axis=1).max() > _PROBE_DISTANCE
        ):
            raise InputError(
                f"This {type(self.source).__name__} gives other vectors than the {self.name} that "
                "the model was fitted with. Give the original encoder, or fit again."
            )
        self.checked = True

    def encode(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text."""
        self.load()
        return _vectors(self.source, texts)

    def check_language(self, texts: Sequence[str]) -> None:
        """An object doesn't say which languages it knows, so there is never a warning."""


def _vectors(source: Any, texts: Sequence[str]) -> Array:
    answer = source.encode(list(texts))
    called = f"{type(source).__name__}.encode"
    try:
        vectors = np.asarray(answer.toarray() if hasattr(answer, "toarray") else answer, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{called} must return an array of numbers ({error}).") from error
    if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
        raise InputError(
            f"{called} must return one vector for each text, but gave shape {vectors.shape} for "
            f"{len(texts)} texts."
        )
    if not np.isfinite(vectors).all():
        raise InputError(f"{called} returned values that are not finite.")
    return unit_rows(vectors)
