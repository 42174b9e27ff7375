"""Models in a folder that the user names."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from supertopics.text.encoders.files import ModelFiles, needed_files


def folder_files(
    name: str, folder: Path, present: Collection[str], revision: str = ""
) -> ModelFiles:
    """The model in `folder`, which holds the files `present`."""
    names = needed_files(name, present)
    return ModelFiles(folder, names, folder, _stated_languages(folder / "README.md"), revision)


def card_languages(card: Any) -> tuple[str, ...]:
    """The languages in a model card's header."""
    stated = (card.get("language") if card else None) or ()
    return (stated,) if isinstance(stated, str) else tuple(map(str, stated))


@cache  # A card that lists benchmark results takes a second to parse.
def _stated_languages(card: Path) -> tuple[str, ...]:
    from huggingface_hub import metadata_load

    try:
        return card_languages(metadata_load(card))
    except Exception:  # A missing or malformed card costs only the warning about languages.
        return ()
