"""Names on a plot or a map, placed once for wide screens and once for narrow ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from supertopics.report.charts import spread_out, text_width
from supertopics.report.formats import shorten_apart
from supertopics.report.view.themes import Data

# In pixels, as in charts.css: a name's font, its line, and the badge or frame beside it.
_FONT, _LINE, _BADGE = 11.5, 22.0, 34.0
# Names may cover this share of a map before they have to move far from their places.
_COVER = 0.45


@dataclass(frozen=True)
class Canvas:
    """The smallest size of an arrangement in pixels, and the longest name in characters."""

    width: int
    height: int
    name_length: int


def place_names(
    marks: list[Data], arrangement: str, canvas: Canvas, dots: Sequence[Sequence[float]] = ()
) -> None:
    """Give each mark, under `arrangement`, the `x`, `y`, `width` and `text` at which it is free."""
    texts, widths = _measured(marks, canvas.name_length)
    places = spread_out(
        [mark["position"] for mark in marks],
        [(width, _LINE) for width in widths],
        (canvas.width, canvas.height),
        dots,
    )
    for mark, (x, y), width, text in zip(marks, places, widths, texts, strict=True):
        mark[arrangement] = {"x": x, "y": y, "width": width, "text": text}


def roomy_canvas(marks: list[Data], width: int, name_length: int) -> Canvas:
    """Tall enough for all the marks' names."""
    area = _LINE * sum(_measured(marks, name_length)[1])
    return Canvas(width, max(300, round(120 + area / _COVER / width)), name_length)


def _measured(marks: list[Data], length: int) -> tuple[list[str], list[int]]:
    texts = shorten_apart([mark["text"] for mark in marks], length) if length else [""] * len(marks)
    return texts, [round(text_width(text, _FONT) + _BADGE) for text in texts]
