"""How a model's publisher says that it is to be used."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from supertopics.core.errors import InputError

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
# BERT's, for a model that states no length.
_USUAL_LENGTH = 512


@dataclass(frozen=True)
class Recipe:
    """Saved with a fitted model, so its fields keep their names.

    Attributes
    ----------
    pooling : sentence-transformers' names for the ways to pool tokens, joined by "+"
    prefix : put before every text
    pools_prefix : whether the prefix's tokens are pooled with the text's
    max_tokens : the most that the model reads at once
    lower_case : whether texts are lowered before the tokenizer sees them
    """

    pooling: str = "mean"
    prefix: str = ""
    pools_prefix: bool = True
    max_tokens: int = _USUAL_LENGTH
    lower_case: bool = False


def read_recipe(name: str, folder: Path, settings: Path) -> Recipe:
    """The recipe of the model in `folder`, whose sentence-transformers files are in `settings`."""
    pooling_folder = next((path for kind, path in modules(settings) if kind == "Pooling"), "")
    pooling = read_json(settings / (pooling_folder or "1_Pooling") / "config.json")
    reading, config = (
        read_json(settings / "sentence_bert_config.json"),
        read_json(folder / "config.json"),
    )
    lengths = [
        reading.get("max_seq_length"),
        read_json(folder / "tokenizer_config.json").get("model_max_length"),
        _positions(config),
    ]
    # Tokenizers without a limit state 1e30.
    stated = [length for length in lengths if isinstance(length, int) and 0 < length < 2**31]
    modes = pooling.get("pooling_mode") or [
        mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)
    ]
    return Recipe(
        pooling=(modes if isinstance(modes, str) else "+".join(modes)) or "mean",
        prefix=_prefix(settings, f"{Path(name).name} {config.get('_name_or_path', '')}"),
        pools_prefix=bool(pooling.get("include_prompt", True)),
        max_tokens=min(stated, default=_USUAL_LENGTH),
        lower_case=bool(reading.get("do_lower_case")),
    )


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
        f"The encoder's file {path} is damaged ({problem}). Delete it, and download or copy it "
        "again."
    )


def _positions(config: dict[str, Any]) -> int | None:
    positions = config.get("max_position_embeddings")
    # These count positions from after the padding token's number.
    offset = 2 * bool(re.search("roberta|mpnet|camembert", str(config.get("model_type"))))
    return positions - offset if isinstance(positions, int) else None


def _prefix(settings: Path, names: str) -> str:
    stated = read_json(settings / "config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (stated.get("prompts") or {}).items()}
    for name in (str(stated.get("default_prompt_name")).lower(), *_PROMPTS):
        if prompts.get(name):
            return str(prompts[name])
    found = (text for family, text in _FAMILY_PREFIXES.items() if re.search(family, names.lower()))
    return next(found, "")
