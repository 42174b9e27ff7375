"""What all figures share: a canvas, colours, and safe text in any script."""

import io
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import pandas as pd
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from supertopics.core.errors import InputError

COLOURS = (
    *("#1f5fa8", "#bb5415", "#177a65", "#8347a8", "#8d6c08"),
    *("#b8366b", "#12799a", "#5a7a1d", "#7d4f35", "#4a4fb5"),
)
BLUE, ORANGE = COLOURS[:2]
GREY, FAINT = "#6b7686", "#e6e9ee"
BLUES = LinearSegmentedColormap.from_list("supertopics", ["#f5f6f8", BLUE])
_TEXT_LENGTH = 40


class NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Of this size in inches, and unknown to pyplot."""
    return NotebookFigure(figsize=(width, height), layout="constrained")


def canvas(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """The user's axes, or those of a new figure, without a frame at the top and the right."""
    axes = new_figure(width, height).add_subplot() if ax is None else ax
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure, axes


def shown(text: object) -> str:
    """One short, printable line."""
    line = "".join(letter for letter in " ".join(str(text).split()) if letter.isprintable())
    return line if len(line) <= _TEXT_LENGTH else line[: _TEXT_LENGTH - 1] + "…"


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties for users' words: never mathtext or TeX, and in fonts that have them."""
    letters = frozenset(letter for text in texts for letter in text if not letter.isascii())
    families = [*rcParams["font.family"], *_fallback_families(letters)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def set_names(axis: Any, names: Sequence[object], **properties: Any) -> None:
    """Name the ticks 0, 1, … of an x or y axis."""
    texts = [shown(name) for name in names]
    axis.set_ticks(range(len(texts)), texts, **literal(texts), **properties)
    axis.set_tick_params(length=0)


def topic_titles(n_topics: int, names: Sequence[str] | None) -> list[str]:
    """Each topic's number, and its name if names are given."""
    if names is None:
        return [str(topic) for topic in range(n_topics)]
    if len(names) < n_topics:
        raise InputError(f"There are {n_topics} topics, but only {len(names)} names.")
    return [shown(f"{topic} {name}") for topic, name in enumerate(list(names)[:n_topics])]


def require_columns(table: pd.DataFrame, columns: Sequence[str], hint: str) -> None:
    """Refuse a table that lacks one of them, with `hint` on which table to pass."""
    missing = [name for name in columns if name not in getattr(table, "columns", ())]
    if missing:
        raise InputError(f"The table has no column {missing[0]!r}. {hint}")


@cache
def _fallback_families(letters: frozenset[str]) -> tuple[str, ...]:
    """Installed families that have the letters which Matplotlib's own font lacks."""
    missing = _lacking(font_manager.findfont("DejaVu Sans"), letters)
    families = []
    regular = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    for font in sorted(regular, key=lambda f: ("Sans" not in f.name, "Mono" in f.name, f.name)):
        if not missing:
            break
        # Matplotlib's last resort has a box for every letter.
        if "Last Resort" not in font.name and (left := _lacking(font.fname, missing)) != missing:
            families.append(font.name)
            missing = left
    return tuple(families)


def _lacking(path: str, letters: frozenset[str]) -> frozenset[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return letters
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))
