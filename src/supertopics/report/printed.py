"""The page's ranking and scores as plain tables, for the terminal and the notebook."""

from typing import NamedTuple

from supertopics.report.formats import count, percent, share_of_texts, shorten
from supertopics.report.scores import SCORES
from supertopics.report.view import View

# What a terminal shows without scrolling, and the longest name that leaves room for the figures.
_N_ROWS, _NAME_LENGTH = 20, 40


class Printed(NamedTuple):
    """Cells of text. `numeric` are the positions of the columns to align to the right."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[int]
    legend: str

    @classmethod
    def of(cls, columns: dict[str, list[str]], words: set[str], legend: str) -> "Printed":
        """Columns that are blank throughout are left out. Those not in `words` are numeric."""
        kept = {name: cells for name, cells in columns.items() if any(cells)}
        rows = [list(row) for row in zip(*kept.values(), strict=True)]
        return cls(
            list(kept), rows, [n for n, name in enumerate(kept) if name not in words], legend
        )


def ranking_of(view: View) -> Printed:
    """The first rows of the page's ranking or, without one, the largest themes."""
    if (ranking := view.ranking) is None:
        themes = sorted(view.themes, key=lambda theme: -theme.share)[:_N_ROWS]
        columns = {
            "theme": [shorten(theme.name, _NAME_LENGTH) for theme in themes],
            "share": [percent(theme.share, 1) for theme in themes],
        }
        return Printed.of(columns, {"theme"}, "share: how much of the average text it takes")
    rows = ranking.rows[:_N_ROWS]
    columns = {
        "rank": [str(row["rank"]) for row in rows],
        "theme": [shorten(row["theme"], _NAME_LENGTH) for row in rows],
        "side": [row["side"] for row in rows],
        "name": [shorten(row["side_name"], _NAME_LENGTH) for row in rows],
        "label": [
            shorten(row["label"]["name"], _NAME_LENGTH) if row["label"] else "" for row in rows
        ],
        "mentioned": [share_of_texts(row["mention_share"]) for row in rows],
    }
    legend = []
    if ranking.measured:
        columns["effect"] = [ranking.effects.signed(row["effect"]) for row in rows]
        columns["impact"] = [ranking.impacts.signed(row["impact"]) for row in rows]
        columns["clear"] = ["yes" if row["clear"] else "no" for row in rows]
        what = "points of the label's chance" if ranking.by_label else view.data["target"]
        legend.append(
            f"Effect: the difference in {what} with a mention. Impact: effect × mentioned."
        )
    if n_more := len(ranking.rows) - len(rows) + ranking.drivers["n_left_out"]:
        legend.append(f"drivers.csv has {count(n_more, 'more row')}.")
    return Printed.of(columns, {"theme", "side", "name", "label", "clear"}, " ".join(legend))


def scores_of(view: View) -> Printed:
    """The held-out scores; no rows where there are none."""
    if (scores := view.scores) is None:
        return Printed([], [], [], "")
    first = f"on {count(scores.model['n'], 'held-out row')}"
    columns = {first: [title for title, _, _ in scores.rows]}
    for name in scores.names:
        columns[SCORES[name].noun] = [SCORES[name].written(row[name]) for _, row, _ in scores.rows]
    return Printed.of(columns, {first}, "")
