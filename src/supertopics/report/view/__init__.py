"""From report data to what the sentences and the templates read: orders, colours and places."""

from functools import cached_property

from supertopics.report.charts import SHARE_AXIS, Axis
from supertopics.report.view import labels, landscape, share_effects
from supertopics.report.view.cards import ORDERS, Card, leading_effect, theme_cards
from supertopics.report.view.drivers import Ranking
from supertopics.report.view.errors import LabelErrors
from supertopics.report.view.gaps import Breakdown
from supertopics.report.view.matrix import Matrix
from supertopics.report.view.scores import Scores
from supertopics.report.view.themes import Data, Sheet, Subjects, largest_labels

__all__ = ["Data", "View"]

# About a dozen screens of cards.
_MANY_THEMES = 40


class View(Subjects):
    """A part that the data doesn't have is None, or empty. Nothing here is a new statistic."""

    def __init__(self, data: Data) -> None:
        super().__init__(data)
        self.data = data
        self.ranking = Ranking(data["drivers"], self) if data["drivers"] else None
        self.scores = Scores(data) if data["metrics"]["holdout"] else None
        self.breakdowns = [
            Breakdown(column, number, self.labels, self.named)
            for number, column in enumerate(data["gaps"]["columns"])
        ]
        errors = data["errors"]
        self.label_errors = LabelErrors(errors, self.labels) if errors and self.labels else None
        for topic in self.topics:
            topic["colour"] = self._colour(topic)

    def _colour(self, topic: Data) -> str:
        """Its label's, or the direction of its effect on a number; grey if shared or unclear."""
        if self.labels:
            return "neutral" if topic["label"] is None else self.labels[topic["label"]]["colour"]
        if self.ranking and self.ranking.measured:
            rows = self.ranking.of_topics([topic["number"]])
            return rows[0]["colour"] if rows else "neutral"
        if (effect := leading_effect(topic)) and effect["significant"]:
            return "higher" if effect["estimate"] > 0 else "lower"
        return "neutral" if self.data["outcome"] else "c0"

    @cached_property
    def cards(self) -> list[Card]:
        """A card for each theme."""
        return theme_cards(self, self.ranking)

    @property
    def has_many_themes(self) -> bool:
        """Whether the cards would bury any section that follows them."""
        return len(self.themes) > _MANY_THEMES

    @cached_property
    def card_orders(self) -> dict[str, str]:
        """The ways in which the cards can be sorted, with their titles."""
        present = {order for card in self.cards for order in card.sorts}
        return {order: title for order, title in ORDERS.items() if order in present}

    @cached_property
    def merges(self) -> list[list[Data]]:
        """The suggested pairs of topics that are both kept, and are not yet one theme."""
        pairs = (self.kept(pair) for pair in self.data["merges"])
        return [pair for pair in pairs if len({self.theme_of[t["number"]].name for t in pair}) == 2]

    @cached_property
    def topic_ranking(self) -> Data | None:
        """Stands in for the drivers, where those have no impacts."""
        measured = self.ranking and self.ranking.measured
        return None if measured or self.labels else share_effects.rank_topics(self.topics)

    @cached_property
    def has_share_effects(self) -> bool:
        """True for a report of the first format, which has those in place of drivers."""
        return any(topic["effects"] for topic in self.topics)

    @cached_property
    def largest_labels(self) -> list[Data]:
        """Those that the page lists."""
        return largest_labels(self.labels)

    @cached_property
    def untested_labels(self) -> list[Data]:
        """Those that no held-out text has, or too few for any of their links to be tested."""
        numbers = set(self.ranking.drivers["untested_labels"] if self.ranking else ())
        effects = [effect for topic in self.topics for effect in topic["effects"]]
        if tested := {effect["label"] for effect in effects if effect["low"] is not None}:
            numbers |= {effect["label"] for effect in effects} - tested
        if errors := self.label_errors:
            numbers |= {label["number"] for label in self.labels if errors.right(label) is None}
        return [label for label in self.labels if label["number"] in numbers]

    @cached_property
    def label_topics(self) -> dict[int, list[Data]]:
        """By label, its topics with its weight in them and their effect on it."""
        return {
            label["number"]: labels.topics_of(label, self, self.ranking)
            for label in self.largest_labels
        }

    @cached_property
    def families(self) -> list[labels.Family]:
        """The top of the labels' tree."""
        return labels.families(self.largest_labels, self.topics)

    @cached_property
    def labels_sheet(self) -> Sheet:
        """Each label with its topics."""
        return labels.labels_sheet(self.largest_labels, self.label_topics, self.label_errors)

    @cached_property
    def heat_map(self) -> Matrix:
        """Each topic's weight in each label."""
        return labels.heat_map(self, self.data["topic_order"])

    @cached_property
    def error_axis(self) -> Axis:
        """For both sides of the calibration plot."""
        if self.labels:
            return SHARE_AXIS
        points = self.data["errors"]["points"]
        return Axis.covering((value for point in points for value in point), n_ticks=6)

    @cached_property
    def label_share_axis(self) -> Axis:
        """For the labels' shares of the corpus."""
        return Axis.of_shares(
            [0, *(share["high"] for share in self.data["metrics"]["label_shares"])]
        )

    @cached_property
    def map(self) -> Data | None:
        """None for too few topics."""
        return landscape.topic_map(self)

    @cached_property
    def trends(self) -> list[Data]:
        """The lines of the timeline that are drawn."""
        return landscape.trends(self.data["timeline"], self)
