"""A published model's files: where they are, which of them run it, and what they state.

A model must give the same vectors by its hub name, offline and from a copy of its folder. So what
only the hub knows (the model's name, and the settings of an export's original) is written into the
downloaded folder, and settings that can't be had are an error, never a guess.
"""

import glob
import hashlib
import json
import logging
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import tqdm, validate_repo_id  # type: ignore[attr-defined]

from supertopics.core import progress
from supertopics.core.atomic import replacing_file
from supertopics.core.errors import InputError
from supertopics.core.options import spell
from supertopics.text.encoders.bert import is_bert

# Best first: the int8 file is a quarter of the download, and faster.
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_WEIGHTS = (".onnx", ".onnx_data", ".onnx.data", ".safetensors", ".bin")
_TOKENIZER_FILES = ("vocab.txt", "merges.txt", "vocab.json", "spiece.model", "tokenizer.model")
_SETTINGS_FILES = ("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json")
# The folder that we add to a download, and in it the record that the download is whole.
_OURS = "supertopics"
_RECORD = f"{_OURS}/card.json"
# The default encoder's original pools by the mean and states only a length, so the default needs
# no second download, however it was copied.
_DEFAULT_ORIGINAL, _DEFAULT_LENGTH = "sentence-transformers/all-MiniLM-L6-v2", 256
# The prompts that suit a passage which is compared with its like, best first.
_PROMPTS = ("clustering", "classification", "sts", "document", "passage")
# These families ask for a prefix in their cards' prose only.
_FAMILY_PREFIXES = {
    r"(?<![a-z0-9])e5-(?!.*instruct)": "query: ",
    "nomic-embed-text": "clustering: ",
}
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# The kinds of layer that need no files beyond an export's own.
_PLAIN = ("Transformer", "Pooling", "Normalize")
# BERT's, for a model that states no length.
_USUAL_LENGTH = 512
# A network that drops packets silently must not hang the command.
_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Recipe:
    """How a model is to be used. Saved with a fitted model, so its fields keep their names.

    Attributes
    ----------
    pooling : sentence-transformers' names for the ways to pool tokens, joined by "+"
    prefix : put before every text
    pools_prefix : whether the prefix's tokens are pooled with the text's
    max_tokens : the most that the model reads at once
    lower_case : whether texts are lowered before the tokenizer sees them
    layers : what follows the pooling: a dense layer's folder, or "" to scale to unit length
    """

    pooling: str = "mean"
    prefix: str = ""
    pools_prefix: bool = True
    max_tokens: int = _USUAL_LENGTH
    lower_case: bool = False
    layers: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Card:
    """What a model's card says: what it is called, its languages, and what it was made from."""

    titles: str = ""
    languages: tuple[str, ...] = ()
    base_model: str = ""


@dataclass(frozen=True)
class ModelFiles:
    """A model on this machine.

    Attributes
    ----------
    folder, names : where it is, and the files that it is run from
    uses_onnx : otherwise it needs sentence-transformers
    revision : the hub's commit, or "" for a user's folder
    """

    folder: Path
    names: tuple[str, ...]
    uses_onnx: bool
    recipe: Recipe
    card: Card
    revision: str = ""


def find_model(name: str) -> ModelFiles:
    """The model in a folder, given by its full path, or at a hub name."""
    if Path(name).is_absolute():
        return _read_model(name, _folder(name))
    snapshot = _snapshot(_repository(name))
    if snapshot and _has_its_settings(snapshot):
        with suppress(InputError):  # What is missing is downloaded.
            return _recorded(name, snapshot)
    with _explaining_the_hub(name):
        revision = snapshot.name if snapshot else ""
        snapshot, listed = _download_settings(name, revision)
        names, _ = _choose_files(name, snapshot, listed)
        _download(name, snapshot, names)
        return _recorded(name, snapshot)


def find_fitted(
    name: str, revision: str, digest: str, names: tuple[str, ...], uses_onnx: bool
) -> tuple[Path, tuple[str, ...]]:
    """The folder and the files that a model was fitted with, whatever else has joined them.

    Early models were saved without `names`, which are then those that give the `digest`.
    """
    in_folder = Path(name).is_absolute()
    folder = _folder(name) if in_folder else _repository(name) / "snapshots" / revision
    found = _files_with_digest(folder, digest, names, uses_onnx)
    if not found and not in_folder:
        with _explaining_the_hub(name):
            folder, listed = _download_settings(name, revision)
            wanted = names or next(_file_sets(listed, uses_onnx), ())
            _download(name, folder, set(wanted) & set(listed))
            if any(file.startswith(f"{_OURS}/") for file in names):
                _recorded(name, folder)
        found = _files_with_digest(folder, digest, names, uses_onnx)
    if not found:
        raise InputError(
            f"The files of the encoder {name!r}, in {home(name)}, differ from those that the model "
            "was fitted with, so its topics would be wrong. Restore or download the original "
            "files, or fit again."
        )
    return folder, found


def home(name: str) -> Path:
    """What to delete to start afresh."""
    return Path(name) if Path(name).is_absolute() else _repository(name)


def files_digest(folder: Path, names: Collection[str]) -> str:
    """SHA-256 over the files' names and contents. A file is read again only if it has changed."""
    listing = ""
    for name in names:
        status = (folder / name).stat()
        listing += f"{_file_digest(folder / name, status.st_size, status.st_mtime_ns)} {name}\n"
    return hashlib.sha256(listing.encode()).hexdigest()


@lru_cache(maxsize=256)
def _file_digest(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


# Which files run a model


def _folder(name: str) -> Path:
    if not (folder := Path(name)).is_dir():
        raise InputError(
            f"The encoder's folder {name} {'is a file' if folder.exists() else 'does not exist'}. "
            "An encoder is a folder with tokenizer.json and the weights; a fitted model needs it "
            "where it was during the fit."
        )
    # A copy of a model's part of the hub's cache has its files further down.
    return folder if (folder / "config.json").exists() else _snapshot(folder) or folder


def _files_in(folder: Path) -> list[str]:
    found = [*folder.glob("*"), *folder.glob("*/*"), *folder.glob(f"{_OURS}/*/*")]
    return [path.relative_to(folder).as_posix() for path in found if path.is_file()]


def _choose_files(
    name: str, folder: Path, present: Collection[str]
) -> tuple[tuple[str, ...], bool]:
    """One copy of the weights and never code, and whether ONNX Runtime can run them."""
    graph, weights = next(_file_sets(present, True), ()), _weight_files(present)
    layers = _layers(folder, present)
    if layers is not None and "tokenizer.json" in present:
        # Our own int8 graph is faster than an export of floats.
        built = "model.safetensors" in present and is_bert(read_json(folder / "config.json"))
        if built and not any("quantized" in file for file in graph):
            return weights, True
        if graph:
            return tuple(sorted([*graph, *_layer_files(layers)])), True
    if any(file.endswith(_WEIGHTS) and "Dense/" not in file for file in weights):
        return weights, False
    lacking = "no tokenizer.json" if layers is not None else "a layer that its ONNX file lacks"
    raise InputError(
        f"The encoder {name!r} has "
        f"{lacking if graph else 'no weights (model.onnx or model.safetensors)'}. If it was copied "
        "or downloaded in part, get it again; otherwise name a sentence-transformers model or an "
        "ONNX export of one."
    )


def _file_sets(present: Collection[str], exported: bool) -> Iterator[tuple[str, ...]]:
    """The files of each ONNX export, best first, or else those of PyTorch's weights."""
    if not exported:
        yield _weight_files(present)
        return
    small = ["tokenizer.json", "config.json", "tokenizer_config.json", *_settings_files(present)]
    for graph in (file for file in _GRAPHS if file in present):
        yield tuple(sorted({graph, f"{graph}_data", f"{graph}.data", *small} & set(present)))


def _weight_files(present: Collection[str]) -> tuple[str, ...]:
    own = [f for f in present if not f.startswith((".", "onnx", "openvino", "coreml", _OURS))]
    weights = [file for file in own if file.endswith(".safetensors")] or [
        file for file in own if file.endswith(".bin") and "pytorch_model" in file
    ]
    small = [file for file in own if file.endswith((".json", ".bpe.model", *_TOKENIZER_FILES))]
    return tuple(sorted(weights + small))


def _settings_files(present: Collection[str]) -> list[str]:
    own = [file for file in present if not file.startswith(_OURS)]
    return [f for f in own if f in _SETTINGS_FILES or f.endswith("_Pooling/config.json")]


def _layer_files(layers: Collection[str]) -> list[str]:
    names = ("config.json", "model.safetensors")
    return [f"{layer}/{name}" for layer in layers if layer for name in names]


def _files_with_digest(
    folder: Path, digest: str, names: tuple[str, ...], uses_onnx: bool
) -> tuple[str, ...]:
    present = _files_in(folder)
    if names:
        return names if set(names) <= set(present) and files_digest(folder, names) == digest else ()
    for whole in _file_sets(present, uses_onnx):
        # A few small files may have been downloaded since the fit.
        for size in range(len(whole), max(len(whole) - 4, 0), -1):
            for subset in combinations(whole, size):
                if files_digest(folder, subset) == digest:
                    return subset
    return ()


# What the files state


def _read_model(name: str, folder: Path) -> ModelFiles:
    present, card = _files_in(folder), _card(folder)
    names, uses_onnx = _choose_files(name, folder, present)
    config = read_json(folder / "config.json")
    cached_as = folder.parents[1].name if folder.parent.name == "snapshots" else ""
    titles = [card.titles, Path(name).name, cached_as, str(config.get("_name_or_path", ""))]
    settings, original = folder, _original(folder, present)
    if original and original != _DEFAULT_ORIGINAL:
        settings = _original_settings(name, folder, original)
        card = replace(card, languages=card.languages or _card(settings).languages)
    layers = (_layers(settings, _files_in(settings)) if uses_onnx else ()) or ()
    if settings != folder and any(kind not in _PLAIN for kind, _ in modules(settings)):
        if not (layers and settings.is_relative_to(folder)):
            raise InputError(
                f"The encoder {name!r} is an export of {original} without the layers that follow "
                f"its pooling. Name {original} itself."
            )
        layers = tuple(layer and f"{_OURS}/{layer}" for layer in layers)
        names = tuple(sorted([*names, *_layer_files(layers)]))
    recipe = _read_recipe(folder, settings, " ".join([*titles, original]))
    longest = _DEFAULT_LENGTH if original == _DEFAULT_ORIGINAL else recipe.max_tokens
    recipe = replace(recipe, max_tokens=min(recipe.max_tokens, longest), layers=layers)
    return ModelFiles(folder, names, uses_onnx, recipe, card)


def _read_recipe(folder: Path, settings: Path, titles: str) -> Recipe:
    listed = next((path for kind, path in modules(settings) if kind == "Pooling"), "")
    pooling_file = settings / (listed or "1_Pooling") / "config.json"
    if listed and not pooling_file.is_file():
        raise _damaged(settings / "modules.json", f"it lists {listed}, which is missing")
    pooling, reading = read_json(pooling_file), read_json(settings / "sentence_bert_config.json")
    config = read_json(folder / "config.json")
    positions = config.get("max_position_embeddings")
    # These count positions from after the padding token's number.
    offset = 2 * bool(re.search("roberta|mpnet|camembert", str(config.get("model_type"))))
    lengths = [
        reading.get("max_seq_length"),
        read_json(folder / "tokenizer_config.json").get("model_max_length"),
        positions - offset if isinstance(positions, int) else None,
    ]
    # Tokenizers without a limit state 1e30.
    stated = [length for length in lengths if isinstance(length, int) and 0 < length < 2**31]
    modes = pooling.get("pooling_mode") or [
        mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)
    ]
    return Recipe(
        pooling=(modes if isinstance(modes, str) else "+".join(modes)) or "mean",
        prefix=_prefix(settings, titles),
        pools_prefix=bool(pooling.get("include_prompt", True)),
        max_tokens=min(stated, default=_USUAL_LENGTH),
        lower_case=bool(reading.get("do_lower_case")),
    )


def _prefix(settings: Path, titles: str) -> str:
    stated = read_json(settings / "config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (stated.get("prompts") or {}).items()}
    for name in (str(stated.get("default_prompt_name")).lower(), *_PROMPTS):
        if prompts.get(name):
            return str(prompts[name])
    found = (text for family, text in _FAMILY_PREFIXES.items() if re.search(family, titles.lower()))
    return next(found, "")


def _layers(folder: Path, present: Collection[str]) -> tuple[str, ...] | None:
    """As `Recipe.layers`, or None if one of them needs sentence-transformers."""
    layers: list[str] = []
    for kind, path in modules(folder):
        if kind == "Dense" and not any(file.startswith(f"{path}/") for file in present):
            raise _damaged(folder / "modules.json", f"it lists {path}, which is missing")
        if kind == "Dense" and set(_layer_files([path])) <= set(present):
            config = read_json(folder / path / "config.json")
            if (
                not str(config.get("activation_function", "Tanh")).endswith(("Tanh", "Identity"))
                or config.get("module_input_name", "sentence_embedding") != "sentence_embedding"
                or config.get("use_residual")
            ):
                return None
            layers.append(path)
        elif kind == "Normalize":
            layers.append("")
        elif kind not in _PLAIN:
            return None
    return tuple(layers) if any(layers) else ()


def modules(folder: Path) -> list[tuple[str, str]]:
    """The class and folder of each layer; a class outside sentence-transformers keeps its dots."""
    listed = read_json(folder / "modules.json", list)
    if not all(isinstance(module, dict) for module in listed):
        raise _damaged(folder / "modules.json", "it doesn't list modules")
    return [
        (
            re.sub(r"^sentence_transformers\.(\w+\.)*", "", str(module.get("type"))),
            str(module.get("path", "")),
        )
        for module in listed
    ]


def _card(folder: Path) -> Card:
    if kept := read_json(folder / _RECORD):
        stated = tuple(kept.get("languages", ()))
        return Card(str(kept.get("titles", "")), stated, str(kept.get("base_model", "")))
    readme = folder / "README.md"
    return _parsed_card(readme, readme.stat().st_mtime_ns) if readme.is_file() else Card()


@lru_cache(maxsize=8)  # A card that lists benchmark results takes a second to parse.
def _parsed_card(readme: Path, modified: int) -> Card:
    prose = re.sub(r"(?s)\A\s*---\n.*?\n---", "", readme.read_text("utf-8", "replace"))
    heading = re.search(r"(?m)^#+ (.*)", prose)
    try:
        stated = hub.metadata_load(readme) or {}
    except Exception:  # YAML's errors are its own. A malformed header states nothing.
        stated = {}
    languages, bases = (
        tuple(map(str, value if isinstance(value, list) else [value]))
        for value in (stated.get("language") or [], stated.get("base_model") or [])
    )
    return Card(heading[1] if heading else "", languages, bases[0] if len(bases) == 1 else "")


def _original(folder: Path, present: Collection[str]) -> str:
    """The model whose settings an ONNX export lacks, if it names one."""
    if _settings_files(present) or any(f.endswith(_WEIGHTS) for f in _weight_files(present)):
        return ""
    named = _card(folder).base_model or read_json(folder / "config.json").get("_name_or_path")
    return str(named) if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(named)) else ""


def read_json(path: Path, kind: type = dict) -> Any:
    """A settings file's content, which is empty if there is no such file."""
    if not path.is_file():
        return kind()
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise _damaged(path, str(error)) from error
    if not isinstance(content, kind):
        raise _damaged(path, f"it holds a {type(content).__name__}")
    return content


def _damaged(path: Path, problem: str) -> InputError:
    return InputError(
        f"The encoder's file {path} is damaged ({problem}). Delete the encoder's folder, and "
        "download or copy all of it again."
    )


# The Hugging Face hub: asked once, and then its cache is enough


def _repository(name: str) -> Path:
    try:
        validate_repo_id(name)
    except ValueError as error:
        raise InputError(
            f"The encoder {name!r} is neither a folder nor a hub name of the form 'owner/model'."
        ) from error
    return Path(constants.HF_HUB_CACHE, "--".join(["models", *name.split("/")]))


def _snapshot(repository: Path) -> Path | None:
    """The version that was first used here, or else the last that was downloaded."""
    found = sorted(repository.glob("snapshots/*/"), key=lambda path: path.stat().st_mtime)
    used = [path for path in found if (path / _RECORD).is_file()]
    return next(iter(used or found[-1:]), None)


def _has_its_settings(snapshot: Path) -> bool:
    """A program such as transformers downloads the weights and leaves the settings behind."""
    present = _files_in(snapshot)
    whole = {_RECORD, "modules.json", "README.md"} & set(present)
    return bool(whole or _original(snapshot, present))


def _recorded(name: str, snapshot: Path) -> ModelFiles:
    """The model in `snapshot`, which from now on holds all that a copy of it needs."""
    original, is_new = _original(snapshot, _files_in(snapshot)), not (snapshot / _RECORD).exists()
    if is_new and original not in ("", _DEFAULT_ORIGINAL):
        settings = _original_settings(name, snapshot, original)
        present = _files_in(settings)
        wanted = {*_small_files(present), *_layer_files(_layers(settings, present) or ())}
        with suppress(OSError):  # A shared cache may be read-only.
            # modules.json is last, and so marks a whole copy.
            for file in sorted(wanted, key="modules.json".__eq__):
                (snapshot / _OURS / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(settings / file, snapshot / _OURS / file)
    model = _read_model(name, snapshot)
    if is_new:
        card = replace(model.card, titles=f"{name} {model.card.titles}")
        with suppress(OSError):
            (snapshot / _OURS).mkdir(exist_ok=True)
            with replacing_file(snapshot / _RECORD) as draft:
                draft.write_text(json.dumps(asdict(card)))
    return replace(model, revision=snapshot.name)


def _original_settings(name: str, folder: Path, original: str) -> Path:
    """The folder with the pooling, prompts and dense layers that an export was made without."""
    if (folder / _RECORD).is_file() or (folder / _OURS / "modules.json").is_file():
        return folder / _OURS
    snapshot = _snapshot(_repository(original))
    with suppress(InputError):
        if snapshot and modules(snapshot) and _layers(snapshot, _files_in(snapshot)) is not None:
            return snapshot
    try:
        snapshot, listed = _download_settings(original, "")
        _fetch(original, snapshot, _layer_files(_layers(snapshot, listed) or ()))
    except Exception as error:
        if type(error) is errors.RepositoryNotFoundError and not _card(folder).base_model:
            return folder / _OURS  # It was exported from a folder, whose path looks like a name.
        raise InputError(
            f"The encoder {name!r} is an export of {original}, whose files say how to pool its "
            f"vectors, and they can't be had from {constants.ENDPOINT} ({type(error).__name__}). "
            f"Run once with a connection, or copy that model's .json files and numbered folders, "
            f"such as 1_Pooling, into {folder}."
        ) from error
    return snapshot


def _small_files(present: Collection[str]) -> list[str]:
    """Those that decide which others are needed."""
    configs = [
        file for file in present if re.fullmatch(r"(\d+_\w+/)?config\.json|README\.md", file)
    ]
    return [*configs, *_settings_files(present)]


def _download_settings(name: str, revision: str) -> tuple[Path, list[str]]:
    """The folder that now has the model's small files, and all that the hub lists."""
    # Read when the library was imported, which may have been before this package was.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    info = hub.HfApi(endpoint=constants.ENDPOINT).model_info(
        name, revision=revision or None, timeout=_TIMEOUT_SECONDS
    )
    listed = [file.rfilename for file in info.siblings or ()]
    snapshot = _repository(name) / "snapshots" / str(info.sha)
    _fetch(name, snapshot, _small_files(listed))
    return snapshot, listed


def _download(name: str, snapshot: Path, files: Collection[str]) -> None:
    if not (missing := [file for file in files if not (snapshot / file).is_file()]):
        return
    total = sum(file.file_size or 0 for file in _fetch(name, snapshot, missing, dry_run=True))
    # Not a note of the fit, which must read the same whatever was already downloaded.
    logging.getLogger("supertopics").warning(
        f"Downloading the encoder {name} ({max(total / 1e6, 0.1):,.1f} MB) from "
        f"{constants.ENDPOINT} to {constants.HF_HUB_CACHE}. Later runs work offline."
    )
    with progress.task("Downloading the encoder", total) as advance:
        # The weights come last, so that a download that was interrupted never looks whole.
        _fetch(name, snapshot, [file for file in missing if not file.endswith(_WEIGHTS)], advance)
        _fetch(name, snapshot, missing, advance)


def _fetch(
    name: str,
    snapshot: Path,
    files: Collection[str],
    advance: progress.Advance | None = None,
    **switches: Any,
) -> Any:
    class Forwarding(tqdm):
        """In place of the hub's own bars, which would be drawn over ours."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            self.counts_bytes = options.get("name") == "huggingface_hub.snapshot_download"
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            if advance and self.counts_bytes:
                advance(n or 0)

    missing = [glob.escape(file) for file in files if not (snapshot / file).is_file()]
    return missing and hub.snapshot_download(
        name,
        revision=snapshot.name,
        allow_patterns=missing,
        endpoint=constants.ENDPOINT,
        tqdm_class=Forwarding,
        **switches,
    )


@contextmanager
def _explaining_the_hub(name: str) -> Iterator[None]:
    begun = _snapshot(_repository(name))
    try:
        yield
    except InputError:
        raise
    # The hub's client lets through the errors of whichever HTTP library it is built on.
    except Exception as error:
        raise InputError(_explained(name, error, begun)) from error


def _explained(name: str, error: Exception, begun: Path | None) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return (
            f"The encoder {name!r} is gated. Accept its terms at {constants.ENDPOINT}/{name}, "
            "then sign in with `hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return (
            f"The hub no longer has the version of {name!r} that the model was fitted with. "
            "Copy the hub's cache from a machine that has it, or fit again."
        )
    if status in (401, 403, 404):
        return (
            f"The encoder {name!r} is not a folder, and {constants.ENDPOINT} has no model of that "
            f"name that you may read (HTTP {status}). Check the spelling, which includes the "
            "owner, as in 'sentence-transformers/all-MiniLM-L6-v2'. For a private model, sign in "
            "with `hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, OSError) and error.filename:
        return (
            f"The encoder {name!r} can't be kept in {constants.HF_HUB_CACHE} ({error.strerror}). "
            "Set HF_HOME to a folder that can be written to and has room."
        )
    why = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else str(error).partition("\n")[0]
    state = (
        f"only partly downloaded, or damaged, in {home(name)}" if begun else "not on this machine"
    )
    return (
        f"The encoder {name!r} is {state}, and can't be downloaded from {constants.ENDPOINT} "
        f"({why or type(error).__name__}). Run once with a connection, or copy the model's folder "
        f"here and give {spell('encoder', 'FOLDER')}. The word models need no download: give "
        f"{spell('model', 'slda')}."
    )
