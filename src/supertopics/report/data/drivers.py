"""The rows of drivers.csv that the page shows."""

import numpy as np
import pandas as pd

from supertopics.evaluation.themes.drivers import STABLE, Drivers
from supertopics.report.data.plain import Data

# Beyond these first rows, the page keeps only the first of each theme's side, for its card.
_N_ROWS = 120


def drivers_data(drivers: Drivers, labels: list[str]) -> Data:
    """Rows keep the table's order. They name topics by number, and labels by their position."""
    table = drivers.table.assign(clear=drivers.clear, unstable=drivers.table["stability"] < STABLE)
    n_clear_themes = table.loc[table["clear"], "theme"].nunique()
    untested = _untested(table, labels)
    if _mirrored(table, labels) or table["impact"].isna().all():
        table = table.drop_duplicates("topics")
    table = table.assign(rank=np.arange(1, len(table) + 1))
    firsts = ~table.duplicated("topics") | (table["clear"] & ~table.duplicated(["topics", "clear"]))
    shown = table[(table["rank"] <= _N_ROWS) | firsts]
    return {
        "rows": [
            by_numbers(row, labels) | ({"label": None} if pd.isna(row["impact"]) else {})
            for row in shown.to_dict("records")
        ],
        "n_left_out": len(table) - len(shown),
        "n_clear_themes": n_clear_themes,
        "untested_labels": untested,
        "n_rows": drivers.n_rows,
        "n_units": drivers.n_units,
        "held_out_only": drivers.held_out_only,
        "against_average": drivers.against_average,
        "notes": drivers.notes,
        "cautions": drivers.cautions,
    }


def by_numbers(row: Data, labels: list[str]) -> Data:
    """A row of drivers or gaps, with its topics as a list and its label as a position."""
    topics = [int(topic) for topic in str(row["topics"]).split("|") if topic]
    return row | {"topics": topics, "label": label_position(row["label"], labels)}


def label_position(label: object, labels: list[str]) -> int | None:
    """None for a row that is about a number, or about no outcome."""
    return labels.index(str(label)) if str(label) in labels else None


def _untested(table: pd.DataFrame, labels: list[str]) -> list[int | None]:
    """The labels that are listed with every theme, and tested with none, while others are."""
    tests = table.groupby(table["label"].map(str))["p_adjusted"].agg(["size", "count"])
    blank = tests[(tests["size"] == table["topics"].nunique()) & (tests["count"] == 0)]
    return [label_position(label, labels) for label in blank.index if tests["count"].any()]


def _mirrored(table: pd.DataFrame, labels: list[str]) -> bool:
    """Whether there are two classes, so that each row only repeats another with the other sign."""
    return len(labels) == 2 and not table.groupby("topics")["effect"].sum().any()
