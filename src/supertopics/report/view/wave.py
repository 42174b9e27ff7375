"""A tracked wave beside the corpus that its model was fitted on."""

from functools import cached_property

import numpy as np
import pandas as pd

from supertopics.evaluation.themes.gaps import Gaps
from supertopics.report.charts import Axis
from supertopics.report.data.gaps import gaps_data
from supertopics.report.data.plain import plain
from supertopics.report.formats import Units
from supertopics.report.view.gaps import Breakdown
from supertopics.report.view.themes import Data


class WaveView:
    """From the content of `track`'s metrics.json. `themes` keep its order: the clear ones first."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self.subjects = [
            topic | {"theme": topic["name"], "side": "", "anchor": f"new-{number}"}
            for number, topic in enumerate(data["new_topics"])
        ]
        self.themes = [
            row | {"anchor": f"change-{number}", "colour": _colour(row)}
            for number, row in enumerate(data["themes"])
        ]
        self.changed = [row for row in self.themes if row["clear"]]
        # A model of the first release kept nothing to compare with.
        self.compared = any(row["share_against"] is not None for row in self.themes)

    @cached_property
    def axis(self) -> Axis:
        """Of the changes with their intervals or, without those, of the shares."""
        keys = ("change", "low", "high") if self.compared else ("share",)
        ends = [row[key] for row in self.themes for key in keys if row[key] is not None]
        return Axis.of_shares([0, *ends], unit="" if self.compared else "%")

    @cached_property
    def outcome(self) -> Breakdown | None:
        """The change in outcome, if the wave has one."""
        if all(row["gap"] is None for row in self.data["comparisons"]):
            return None
        names = [str(row["label"]) for row in self.data["comparisons"] if row["label"] != ""]
        gaps = Gaps(_table(self.data["gaps"]), _table(self.data["comparisons"]), [])
        labels = [{"name": name, "title": name} for name in names]
        anchors = {tuple(row["topics"]): row["anchor"] for row in self.themes}
        column = plain(gaps_data(gaps, names))["columns"][0]
        return Breakdown(
            column, 0, labels, lambda step: step | {"anchor": anchors.get(tuple(step["topics"]))}
        )

    @cached_property
    def prediction_units(self) -> Units:
        """Shares for labels. For a number, enough decimals to tell two means apart."""
        rows = self.data["predictions"]
        of_shares = any(row["label"] != "" for row in rows)
        return Units.showing((row["predicted"] / 4 for row in rows), of_shares=of_shares)


def _colour(row: Data) -> str:
    return "neutral" if not row["clear"] else "higher" if row["change"] > 0 else "lower"


def _table(records: list[Data]) -> pd.DataFrame:
    return pd.DataFrame([{k: np.nan if v is None else v for k, v in r.items()} for r in records])
