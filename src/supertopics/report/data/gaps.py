"""The comparisons of gaps.csv that the page draws, and the trends that the periods' make."""

import numpy as np
import pandas as pd

from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.gaps import Gaps
from supertopics.evaluation.themes.segments import REST
from supertopics.report.data.drivers import by_numbers, label_position
from supertopics.report.data.plain import Data

# A waterfall names this many themes, and pools the others.
_N_STEPS = 8
# A column gets about this many waterfalls: one for each pair of groups, or a few labels' for few.
_N_WATERFALLS, _MOST_LABELS = 12, 3
_PAIR = ["segment", "against"]


def gaps_data(gaps: Gaps, labels: list[str]) -> Data:
    """For each column, its comparisons in order, each with the first steps of its waterfall."""
    columns = []
    for (by, period), comparisons in gaps.comparisons.groupby(["by", "period"], sort=False):
        table = _rows_of(gaps.table, comparisons)
        shown, n_left_out = _worth_drawing(comparisons, table)
        table = table[table["label"].isin(shown["label"])]
        rows = dict(list(table.groupby([*_PAIR, table["label"].map(str)], sort=False)))
        columns.append(
            {
                "by": by,
                "period": period,
                "n_left_out": n_left_out,
                "comparisons": [
                    _comparison(
                        figures,
                        rows.get((figures["segment"], figures["against"], str(figures["label"]))),
                        labels,
                    )
                    for figures in shown.to_dict("records")
                ],
            }
        )
    return {"columns": columns, "notes": gaps.notes}


def timeline_data(gaps: Gaps) -> Data | None:
    """The share of each period's texts that mention each theme. None for under three periods."""
    steps = gaps.comparisons[gaps.comparisons["period"].astype(bool)].drop_duplicates(_PAIR)
    if len(steps) < 2:
        return None
    table = _rows_of(gaps.table, steps).drop_duplicates(["segment", "topics"])
    thin = steps["thin"].to_numpy(dtype=bool)
    lines = [
        {
            "topics": by_numbers(rows.iloc[0].to_dict(), [])["topics"],
            "side": rows["side"].iloc[0],
            "shares": np.nan_to_num([rows["share_against"].iloc[0], *rows["share"]]).round(5),
        }
        for _, rows in table[table["topics"] != ""].groupby("topics", sort=False)
    ]
    return {
        "names": [steps["against"].iloc[0], *steps["segment"]],
        "places": np.linspace(0, 1, len(steps) + 1),
        "sizes": [steps["n_against"].iloc[0], *steps["n"]],
        # A period is thin if it could be compared with neither of its neighbours.
        "thin": np.append(True, thin) & np.append(thin, True),
        "of_mentions": True,
        "lines": lines,
    }


def _rows_of(table: pd.DataFrame, comparisons: pd.DataFrame) -> pd.DataFrame:
    return table.merge(comparisons[["by", *_PAIR]].drop_duplicates())


def _worth_drawing(comparisons: pd.DataFrame, table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """For each pair of groups, the labels whose gaps are clear, or else the largest."""
    pairs = comparisons.groupby(_PAIR, sort=False)
    if (pairs.size() == 2).all() and np.allclose(pairs["mean"].sum(), 1):
        # Of two classes, the first only mirrors the second.
        return comparisons.drop_duplicates(_PAIR, keep="last"), 0
    differing = table.loc[table["p_adjusted"] < FINDING_LEVEL, [*_PAIR, "label"]].drop_duplicates()
    marked = comparisons.merge(differing, how="left", indicator=True)
    ranked = comparisons.assign(
        clear=comparisons["p_adjusted"] < FINDING_LEVEL,
        differs=(marked["_merge"] == "both").to_numpy(),
        size=comparisons["gap"].abs(),
    ).sort_values(["clear", "differs", "size"], ascending=False, kind="stable")
    place = ranked.groupby(_PAIR).cumcount()
    n_labels = np.clip(_N_WATERFALLS // pairs.ngroups, 1, _MOST_LABELS)
    kept = ranked.index[(place == 0) | ((place < n_labels) & ranked["clear"])]
    return comparisons.loc[kept.sort_values()], len(comparisons) - len(kept)


def _comparison(figures: Data, table: pd.DataFrame | None, labels: list[str]) -> Data:
    rows = [] if table is None else [by_numbers(row, labels) for row in table.to_dict("records")]
    themes = [_step(row) for row in rows if row["topics"] and _has_shares(row)]
    others = [row["contribution"] for row in themes[_N_STEPS:]]
    return figures | {
        "label": label_position(figures["label"], labels),
        "against_rest": figures["against"] == REST,
        "clear": figures["p_adjusted"] < FINDING_LEVEL,
        "steps": themes[:_N_STEPS],
        "n_others": len(others),
        "others": np.nansum(others),
        "unexplained": next((row["contribution"] for row in rows if not row["topics"]), None),
    }


def _has_shares(row: Data) -> bool:
    """False where one of the two groups has no text at all."""
    return not np.isnan(row["share"] + row["share_against"])


def _step(row: Data) -> Data:
    """`differs` says whether its share clearly does, and `contributes` whether its part does."""
    differs = row["p_adjusted"] < FINDING_LEVEL
    step = {key: value for key, value in row.items() if key not in ("by", "label", *_PAIR)}
    return step | {
        "differs": differs,
        "contributes": differs and (row["low"] > 0 or row["high"] < 0),
    }
