"""A grid of shaded cells, of which only those that aren't zero exist."""

from dataclasses import dataclass

from supertopics.report.view.themes import Data, Sheet

# The most columns that fit a phone with their names lying down, and a laptop with numbers in them.
_FEW, _SOME = 3, 24


@dataclass(frozen=True)
class Cell:
    """`shade` runs from 0 to 1. A `wrong` cell is orange, and any other blue."""

    column: int
    shade: float
    text: str
    wrong: bool = False


@dataclass(frozen=True)
class Row:
    """With a `topic`, its name is a link. `totals` follow its cells."""

    name: str
    cells: list[Cell]
    totals: tuple[str, ...] = ()
    topic: Data | None = None


@dataclass(frozen=True)
class Matrix:
    """`sheet` has the cells, one to a row, and `totals` names the rows' totals."""

    columns: list[str]
    rows: list[Row]
    sheet: Sheet
    totals: tuple[str, ...] = ()

    @property
    def size(self) -> str:
        """The CSS class that sets how large its cells are."""
        return (
            "few" if len(self.columns) <= _FEW else "some" if len(self.columns) <= _SOME else "many"
        )
