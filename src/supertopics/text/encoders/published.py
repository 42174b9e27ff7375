"""An encoder whose files come from the hub or from a folder."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, SupertopicsError, warn
from supertopics.core.options import spell
from supertopics.core.state import SavedState, State
from supertopics.text.encoders.files import ModelFiles, files_in
from supertopics.text.encoders.local import folder_files
from supertopics.text.encoders.recipe import Recipe, read_json, read_recipe
from supertopics.text.languages import LANGUAGE_NAMES, detect_languages

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The vocabularies of the English BERT (uncased, cased), MPNet and RoBERTa, which tell an English
# model whose card is silent.
_ENGLISH_VOCABULARY_SIZES = (30522, 28996, 30527, 50265)
_loading = threading.Lock()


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
    """

    name: str
    revision: str
    digest: str
    recipe: Recipe
    english_only: bool
    uses_onnx: bool

    @classmethod
    def open(cls, source: str | os.PathLike[str]) -> "PublishedEncoder":
        """Find or download the model, and check that it runs."""
        name = _full_name(source)
        files = _find(name, "")
        vocabulary_size = read_json(files.folder / "config.json").get("vocab_size")
        encoder = cls(
            name=name,
            revision=files.revision,
            digest=files.digest(),
            recipe=read_recipe(name, files.folder, files.settings),
            english_only=files.languages == ("en",)
            or (not files.languages and vocabulary_size in _ENGLISH_VOCABULARY_SIZES),
            uses_onnx=files.onnx is not None,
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
            **{name: saved.value(name, type(usual)) for name, usual in vars(Recipe()).items()}
        )
        encoder = cls(
            name=state.value("name", str),
            revision=state.value("revision", str),
            digest=state.value("digest", str),
            recipe=recipe,
            english_only=state.value("english_only", bool),
            uses_onnx=state.value("uses_onnx", bool),
        )
        if not re.fullmatch("[0-9a-f]*", encoder.revision):
            raise state.damaged("revision", "is not a commit")
        moved = source is not None and Path(source).expanduser().is_dir()
        return replace(encoder, name=_full_name(source)) if source and moved else encoder

    def export_state(self) -> State:
        """The name, the hash and the settings."""
        return asdict(self)

    @property
    def cache_key(self) -> str:
        """Changes with the files and the settings, but not with where they are."""
        return hashlib.sha256(f"{self.digest} {self.recipe}".encode()).hexdigest()

    @property
    def thread_safe(self) -> bool:
        """PyTorch has threads of its own."""
        return self.uses_onnx

    def load(self) -> None:
        """Find the files, check their hash and read the weights."""
        _checked_files(self)
        self._runner()

    def encode(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text."""
        return self._runner()([text.encode(errors="replace").decode() for text in texts])

    def check_language(self, texts: Sequence[str]) -> None:
        """Warn if the model knows only English, and a tenth or more of the texts are not."""
        found = detect_languages(texts) if self.english_only else {}
        if others := [LANGUAGE_NAMES[code] for code in found if code != "en"]:
            warn(
                f"The encoder {self.name} knows only English, but {1 - found.get('en', 0):.0%} of "
                f"the texts are in {' or '.join(others)}, so their themes will be poor. Fit with "
                f"{spell('encoder', MULTILINGUAL_ENCODER)}."
            )

    def _runner(self) -> Callable[[Sequence[str]], Array]:
        with _loading:
            return _load(self)


def _full_name(source: str | os.PathLike[str]) -> str:
    path = Path(source).expanduser()
    is_path = isinstance(source, os.PathLike) or source.startswith((".", "~"))
    return str(path.resolve()) if source and (is_path or path.is_dir()) else str(source)


def _find(name: str, revision: str) -> ModelFiles:
    if not (folder := Path(name)).is_absolute():
        # Imported here and below so that the word models never pay for these libraries.
        from supertopics.text.encoders.hub import hub_files

        return hub_files(name, revision)
    if not folder.is_dir():
        raise InputError(
            f"The encoder's folder {name} {'is a file' if folder.exists() else 'does not exist'}. "
            "An encoder is a folder with tokenizer.json and the weights; a fitted model needs it "
            "where it was during the fit."
        )
    return folder_files(name, folder, files_in(folder))


def _checked_files(encoder: PublishedEncoder) -> ModelFiles:
    files = _find(encoder.name, encoder.revision)
    if (digest := files.digest()) != encoder.digest:
        raise InputError(
            f"The files of the encoder {encoder.name!r}, in {files.home}, differ from those that "
            f"the model was fitted with (hash {digest[:12]}, not {encoder.digest[:12]}), so its "
            "topics would be wrong. Restore or download the original files, or fit again."
        )
    return files


# Two, so that comparing a pair of encoders doesn't reload them, and many don't fill memory.
@lru_cache(maxsize=2)
def _load(encoder: PublishedEncoder) -> Callable[[Sequence[str]], Array]:
    files = _checked_files(encoder)
    try:
        runner = _runner_for(encoder, files)
        runner(["A test."])
    except SupertopicsError:
        raise
    # ONNX Runtime, tokenizers and safetensors each raise bare exceptions for a damaged file.
    except Exception as error:
        raise InputError(
            f"The encoder {encoder.name!r} can't be run: {str(error).strip()[:300]}. If its files "
            f"are damaged or incomplete, delete {files.home} and download or copy it again."
        ) from error
    return runner


def _runner_for(encoder: PublishedEncoder, files: ModelFiles) -> Callable[[Sequence[str]], Array]:
    if files.onnx is None:
        from supertopics.text.encoders.transformers import TransformersRunner

        return TransformersRunner(encoder.name, files.folder, encoder.recipe)
    from supertopics.text.encoders.onnx import OnnxRunner

    return OnnxRunner(files.onnx, files.folder / "tokenizer.json", encoder.recipe)
