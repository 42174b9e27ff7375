"""The held-out scores beside their baselines."""

from functools import cached_property

from supertopics.report.charts import Axis
from supertopics.report.scores import SCORES
from supertopics.report.view.themes import Data, Sheet


class Scores:
    """`names` are the two scores' keys in metrics.json, and `main` is how the first is worded."""

    def __init__(self, data: Data) -> None:
        self._metrics = metrics = data["metrics"]
        self.names = data["outcome"]["scores"]
        self.name, self.main = self.names[0], SCORES[self.names[0]]
        self.guess = data["outcome"]["guess"]
        self.model = metrics["holdout"]
        self.only_topics = data["topics_are_the_model"]
        self.alone = None if self.only_topics else metrics["topics_alone"]
        controls = metrics["controls"] or {}
        rows = [
            ("This model", self.model, "c0"),
            ("Its topics alone", self.alone, "pale"),
            ("Word counts (TF-IDF)", metrics["baselines"]["tfidf"], "neutral"),
            (self.guess.capitalize(), metrics["baselines"]["trivial"], "neutral"),
            ("Controls alone", controls.get("controls_alone"), "neutral"),
            ("Controls and text", controls.get("with_text"), "pale"),
        ]
        self.rows: list[tuple[str, Data, str]] = [(t, row, c) for t, row, c in rows if row]

    @cached_property
    def axis(self) -> Axis:
        """Up to a perfect score, from 0 or as far below it as a score goes, within reason."""
        lowest = min(
            self.bounds(scores, self.name)[0] or scores[self.name] for _, scores, _ in self.rows
        )
        return Axis(min(max(lowest, -1), 0), 1, [])

    @staticmethod
    def bounds(scores: Data, name: str) -> list[float | None]:
        """The ends of a score's interval, or None twice."""
        return list(scores["intervals"][name]) if scores["intervals"] else [None, None]

    @cached_property
    def sheet(self) -> Sheet:
        """A row for the model and for each rival."""
        header = [name + end for name in self.names for end in ("", "_low", "_high")]
        return [
            ["predictor", *header],
            *(
                [title, *(v for name in self.names for v in (row[name], *self.bounds(row, name)))]
                for title, row, _ in self.rows
            ),
        ]

    @cached_property
    def levels(self) -> list[Data]:
        """The scores for the labels, and then for each level of their tree, if any."""
        if not (tree := self._metrics.get("hierarchy")):
            return []
        return [self.model | {"level": 0, "n_families": None}, *tree["levels"]]

    @cached_property
    def levels_sheet(self) -> Sheet:
        """The rows of `levels`."""
        return [
            ["level", "families", self.name, "low", "high"],
            *(
                [row["level"], row["n_families"], row[self.name], *self.bounds(row, self.name)]
                for row in self.levels
            ),
        ]
