"""From report data to what the sentences and the templates read: orders, colours and places."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property

from markupsafe import Markup

from supertopics.report.accuracy import Confusions, ScoreChart
from supertopics.report.charts import (
    SHARE_AXIS,
    Axis,
    Cell,
    Mark,
    Matrix,
    Row,
    Sheet,
    place_names,
    roomy_canvas,
)
from supertopics.report.data import ReportData, ThemeFacts
from supertopics.report.drivers import Breakdown, RankedDriver, Ranking, direction
from supertopics.report.formats import Units, decimals_for, fixed, percent, share_of_texts
from supertopics.report.subjects import (
    Name,
    ShownLabel,
    ShownTopic,
    Subjects,
    Theme,
    largest_labels,
    matrix_labels,
)

# About a dozen screens of cards, counting each sentiment or side of a theme.
_MANY_THEMES = 40
# What cards can be sorted by, in the menu's order. The first that applies is the default.
_ORDERS = ("rank", "share", "mentions", "effect", "coherence", "stability", "number")
# Beyond these, a map or a wall of small charts can no longer be read.
_MAX_TOPICS, _MAX_LABELS, _MAX_TRENDS = 300, 40, 60
# For each arrangement of the map: the narrowest canvas in pixels that charts.css gives it, and the
# longest names in characters on a map of up to so many marks.
_FEW_MARKS = 55
_ARRANGEMENTS = {"wide": (860, {80: 32, 200: 16}), "narrow": (268, {_FEW_MARKS: 14})}


@dataclass(frozen=True)
class Effect:
    """A figure beside a topic. One that is `footnoted` has a dagger."""

    estimate: float | None
    low: float | None = None
    high: float | None = None
    clear: bool = False
    footnoted: bool = False


@dataclass(frozen=True)
class EffectWording:
    """What the page says about the effects beside topics. A blank part is left out."""

    units: Units
    meaning: str = ""
    method: str = ""
    notes: list[str] = field(default_factory=list)
    footnote: str = ""


@dataclass(frozen=True)
class TopicChart:
    """Topics ranked by a figure of their own, for a number whose drivers have no impacts."""

    rows: list[tuple[ShownTopic, Effect]]
    axis: Axis
    intro: Markup
    tested: bool = False

    @property
    def decimals(self) -> int:
        """Enough to tell the rows apart."""
        return decimals_for((self.axis.high - self.axis.low) / 8)

    @property
    def sheet(self) -> Sheet:
        """The rows."""
        return [
            ["topic", "name", "effect" if self.tested else "coefficient", "low", "high", "clear"],
            *([t.number, t.title, e.estimate, e.low, e.high, e.clear] for t, e in self.rows),
        ]


@dataclass(frozen=True)
class Card:
    """A theme, with what the page's script needs to filter and sort it.

    Attributes
    ----------
    drivers : the theme's rows of the ranking
    kinds : the filter's choices under which it shows
    sorts : by order, its key, with the smallest first, and that value in words
    """

    theme: Theme
    drivers: list[RankedDriver]
    kinds: list[str]
    sorts: dict[str, tuple[float, str]]


@dataclass(frozen=True)
class Branch:
    """A parent of labels. `labels` lie directly under it, and its labels alone share `topics`."""

    name: str
    colour: str
    children: list["Branch"]
    labels: list[ShownLabel]
    topics: list[ShownTopic]
    n_labels: int
    n_texts: int


@dataclass(frozen=True)
class TopicMap:
    """`heights` are in pixels, by arrangement."""

    labels: list[Mark]
    topics: list[Mark]
    heights: dict[str, int]
    sheet: Sheet


@dataclass(frozen=True)
class TrendChart:
    """`top` is its share at its `peak`, a period. If all periods are thin there is no peak."""

    name: Name
    colour: str
    shares: list[float]
    peak: int | None
    top: float


class View(Subjects):
    """A part that the data doesn't have is None, or empty. Nothing here is a new statistic."""

    def __init__(self, data: ReportData) -> None:
        super().__init__(data)
        self.ranking = Ranking(data.drivers, self) if data.drivers else None
        self.measured = bool(self.ranking and self.ranking.measured)
        self.scores = ScoreChart(data) if data.findings.holdout else None
        self.confusions = Confusions(data.label_errors, self.labels) if data.label_errors else None
        self.breakdowns = [
            Breakdown(column, number, self.labels, self.name)
            for number, column in enumerate(data.gaps.columns)
        ]
        self.largest_labels = largest_labels(self.labels)
        self.colours = [self._colour(topic) for topic in self.all_topics]
        # So many cards would bury any section that follows them.
        self.has_many_themes = sum(len(theme.parts) for theme in self.themes) > _MANY_THEMES

    def _colour(self, topic: ShownTopic) -> str:
        """Its label's, or the direction of its effect on a number; grey if shared or unclear."""
        if self.labels:
            return "neutral" if topic.label is None else self.labels[topic.label].colour
        if self.measured:
            return next((row.colour for row in self.drivers_of([topic])), "neutral")
        if effect := self.own_effect(topic):
            return direction(effect.estimate, clear=effect.clear)
        return topic.sentiment or ("neutral" if self.data.outcome else "c0")

    def drivers_of(self, topics: list[ShownTopic]) -> list[RankedDriver]:
        """The rows of the ranking that are about any of these."""
        return self.ranking.of_topics([topic.number for topic in topics]) if self.ranking else []

    @cached_property
    def notes(self) -> list[str]:
        """All that the section on methods lists, each once."""
        data, cautions = self.data, self.data.drivers.cautions if self.data.drivers else []
        notes = [data.about.task_reason, *map(str, [*data.notes, *cautions, *data.gaps.notes])]
        return [note for note in dict.fromkeys(notes) if note]

    # The themes under their parents, with their shares and accuracy.

    @cached_property
    def by_share(self) -> list[ThemeFacts]:
        """The rows of themes.csv, the largest first. Of equals, a parent precedes its theme."""
        parents = {row.parent for row in self.data.themes}
        return sorted(self.data.themes, key=lambda r: (-(r.share or 0), r.theme not in parents))

    @cached_property
    def tree(self) -> list[tuple[ThemeFacts, Name, int]]:
        """The rows of themes.csv with their depths, and among siblings the largest first."""
        names = {theme.name: theme.named for theme in self.themes}
        children: dict[str, list[ThemeFacts]] = {}
        for row in self.by_share:
            children.setdefault(row.parent or "", []).append(row)

        def under(parent: str, depth: int) -> Iterator[tuple[ThemeFacts, Name, int]]:
            for row in children.pop(parent, []):
                yield row, names.get(row.theme, Name(row.theme)), depth
                yield from under(row.theme, depth + 1)

        return list(under("", 0))

    @cached_property
    def tree_axis(self) -> Axis:
        """Covers every share and its interval."""
        return Axis.of_shares([0, *(row.share_high or row.share for row in self.data.themes)])

    @cached_property
    def tree_sheet(self) -> Sheet:
        """The columns of themes.csv, but for the descriptions."""
        names = [each.name for each in fields(ThemeFacts) if each.name != "description"]
        return [[*names], *([getattr(row, name) for name in names] for row, _, _ in self.tree)]

    # The figures beside topics.

    def effect_on(self, topic: ShownTopic, label: ShownLabel) -> Effect | None:
        """That of its theme's mentions."""
        rows = (row for row in self.drivers_of([topic]) if row.outcome is label)
        return next((Effect(row.effect, row.low, row.high, row.clear) for row in rows), None)

    def own_effect(self, topic: ShownTopic) -> Effect | None:
        """One that no row of the ranking gives."""
        return None

    def labels_without_tests(self) -> set[int | None]:
        """By position."""
        return set(self.data.drivers.untested_labels if self.data.drivers else ())

    @cached_property
    def effect_wording(self) -> EffectWording:
        """For `effect_on` and `own_effect`."""
        if not (self.ranking and self.measured):
            return EffectWording(Units(1, of_shares=True))
        meaning = Markup(
            "<b>Effect</b> is how many points likelier the label is in a text that mentions the "
            "topic’s theme, and is bold if it is clear."
        )
        return EffectWording(self.ranking.effects, meaning)

    @cached_property
    def topic_chart(self) -> TopicChart | None:
        """Stands in for the drivers, where those have no impacts."""
        return self.coefficient_chart()

    def coefficient_chart(self) -> TopicChart | None:
        """By what the model predicts from each topic."""
        rows = [(t, Effect(t.coefficient)) for t in self.topics if t.coefficient is not None]
        if self.measured or self.labels or not rows:
            return None
        intro = Markup(
            "What the model predicts for <b><bdi>{}</bdi></b> in a text wholly about one topic. "
            "This comes from the training rows and has not been tested."
        ).format(self.data.target)
        rows.sort(key=lambda row: -(row[1].estimate or 0))
        return TopicChart(rows, Axis.covering((e.estimate for _, e in rows), n_ticks=5), intro)

    # The themes' cards.

    @cached_property
    def cards(self) -> list[Card]:
        """In the ranking's order or, without one, the largest first."""
        cards = [
            Card(theme, self.drivers_of(theme.topics), self._kinds(theme), self._sorts(theme))
            for theme in self.themes
        ]
        return sorted(cards, key=lambda card: (card.sorts.get("rank", (1e9,)), card.sorts["share"]))

    @cached_property
    def card_orders(self) -> list[str]:
        """The ways in which the cards can be sorted."""
        return [order for order in _ORDERS if any(order in card.sorts for card in self.cards)]

    def _sorts(self, theme: Theme) -> dict[str, tuple[float, str]]:
        sorts = {
            "share": (-theme.share, f"Share {percent(theme.share, 1)}"),
            "number": (theme.number, f"Topic {theme.number}"),
        }
        for name in ("coherence", "stability"):
            if values := [v for topic in theme.topics if (v := getattr(topic, name)) is not None]:
                mean = sum(values) / len(values)
                sorts[name] = (-mean, f"{name.capitalize()} {fixed(mean)}")
        effect = None
        if drivers := self.drivers_of(theme.topics):
            effect, most = drivers[0].effect, max(row.mention_share for row in drivers)
            if self.has_sentiments and theme.facts:
                most = theme.facts.share or 0
            sorts["rank"] = (drivers[0].rank, f"Rank {drivers[0].rank}")
            sorts["mentions"] = (-most, f"Mentioned in {share_of_texts(most)}")
        elif own := self.own_effect(theme.topics[0]):
            effect = own.estimate
        if effect is not None:
            sorts["effect"] = (-effect, f"Effect {self.effect_wording.units.signed(effect)}")
        return sorts

    def _kinds(self, theme: Theme) -> list[str]:
        numbers = {topic.number for topic in theme.topics}
        if not self.labels:
            return sorted({self.colours[number] for number in numbers})
        kinds = [str(label.number) for label in self.labels if numbers.intersection(label.topics)]
        return kinds + ["shared"] * any(topic.label is None for topic in theme.topics)

    @cached_property
    def merges(self) -> list[list[ShownTopic]]:
        """The suggested pairs of topics that are both kept, and are not yet one theme."""
        pairs = (self.kept(pair) for pair in self.data.merges)
        return [pair for pair in pairs if len({self.theme_of[t.number].name for t in pair}) == 2]

    # Labels with their topics: as a list, as a tree, and as a heat map.

    @cached_property
    def untested_labels(self) -> list[ShownLabel]:
        """Those that no held-out text has, or too few for any of their links to be tested."""
        counts = self.confusions.counts if self.confusions else []
        numbers = self.labels_without_tests() | {c.label.number for c in counts if not c.support}
        return [label for label in self.labels if label.number in numbers]

    @cached_property
    def label_topics(self) -> dict[int, list[tuple[ShownTopic, float | None, Effect | None]]]:
        """By label, its topics with its weight in them and their effect on it."""
        return {
            label.number: [
                (topic, dict(topic.weights).get(label.number), self.effect_on(topic, label))
                for topic in self.kept(label.topics)
            ]
            for label in self.largest_labels
        }

    @cached_property
    def labels_sheet(self) -> Sheet:
        """A row for each label and topic of its own, or closest to it."""
        header = ["label", "parent", "texts", "found", "own", "topic", "name", "weight"]
        sheet: Sheet = [[*header, "effect", "low", "high", "clear"]]
        for label in self.largest_labels:
            found = self.confusions and self.confusions.counts[label.number].recall
            head = [label.name, next(iter(label.ancestors), None), label.n, found, label.owns]
            rows: Sheet = [
                [
                    topic.number,
                    topic.title,
                    weight,
                    *((e.estimate, e.low, e.high, e.clear) if e else ()),
                ]
                for topic, weight, e in self.label_topics[label.number]
            ]
            sheet += [head + row + [None] * (7 - len(row)) for row in rows or [[]]]
        return sheet

    @cached_property
    def branches(self) -> list[Branch]:
        """The top of the labels' tree."""
        return self._branches(self.largest_labels, 1)

    def _branches(self, labels: list[ShownLabel], depth: int) -> list[Branch]:
        """Those `depth` levels from the top, the largest first."""
        members: dict[str, list[ShownLabel]] = {}
        for label in labels:
            if len(label.ancestors) >= depth:
                members.setdefault(label.ancestors[-depth], []).append(label)
        found = [
            Branch(
                name,
                group[0].colour,
                self._branches(group, depth + 1),
                [label for label in group if len(label.ancestors) == depth],
                [topic for topic in self.topics if topic.family == group[0].ancestors[-depth:]],
                len(group),
                sum(label.n for label in group),
            )
            for name, group in members.items()
        ]
        return sorted(found, key=lambda branch: -branch.n_texts)

    @cached_property
    def heat_map(self) -> Matrix:
        """A row for each topic, split among the labels."""
        labels, rows = matrix_labels(self.labels), []
        column = {label.number: place for place, label in enumerate(labels)}
        sheet: Sheet = [["topic", "name", "label", "weight"]]
        for topic in self.kept(self.data.topic_order):
            weights = [(label, weight) for label, weight in topic.weights if label in column]
            cells = [Cell(column[label], weight, percent(weight)) for label, weight in weights]
            rows.append(Row(topic.title, cells, topic=topic.number))
            sheet += [[topic.number, topic.title, self.labels[n].name, w] for n, w in weights]
        return Matrix([label.title for label in labels], rows, sheet)

    @cached_property
    def error_axis(self) -> Axis:
        """For both sides of the calibration plot."""
        if (errors := self.data.number_errors) is None:
            return SHARE_AXIS
        return Axis.covering((value for point in errors.points for value in point), n_ticks=6)

    @cached_property
    def label_share_axis(self) -> Axis:
        """For the labels' shares of the corpus."""
        return Axis.of_shares([0, *(row.high for row in self.data.findings.label_shares or ())])

    # The map, and the trends over time.

    @cached_property
    def map(self) -> TopicMap | None:
        """Marks with a place on a wide canvas and on a narrow one, and as much name as fits."""
        # A theme's sentiments lie side by side, so its largest topic stands for them all.
        whole = self.has_sentiments
        leads = [max(theme.topics, key=lambda topic: topic.share) for theme in self.themes]
        if len(shown := leads if whole else self.topics) < 3:
            return None
        topics = [
            Mark(
                self.theme_of[t.number].name if whole else t.named.short,
                t.title,
                self.colours[t.number],
                _inset(t.position),
                t.named.anchor,
                t.number,
            )
            for t in sorted(shown, key=lambda topic: -topic.share)[:_MAX_TOPICS]
        ]
        placed = [
            (each, _inset(each.position)) for each in self.labels if each.position and each.topics
        ]
        if len(placed) > min(_MAX_LABELS, _FEW_MARKS - len(topics)):
            placed = []
        labels = [Mark(label.title, label.title, label.colour, at) for label, at in placed]
        marks, heights = labels + topics, {}
        for arrangement, (width, lengths) in _ARRANGEMENTS.items():
            length = next((length for most, length in lengths.items() if len(marks) <= most), 0)
            canvas = roomy_canvas(marks, width, length)
            place_names(marks, arrangement, canvas)
            heights[arrangement] = canvas.height
        sheet: Sheet = [
            ["kind", "number", "name", "x", "y"],
            *(["label", None, label.name, *at] for label, at in placed),
            *(["topic", mark.badge, mark.title, *mark.position] for mark in topics),
        ]
        return TopicMap(labels, topics, heights, sheet)

    @cached_property
    def trends(self) -> list[TrendChart]:
        """The largest themes, from those that peak first to those that peak last."""
        timeline = self.data.timeline
        assert timeline is not None
        firm = [period for period, thin in enumerate(timeline.thin) if not thin]
        lines, charts = [line for line in timeline.lines if self.kept(line.topics)], []
        for line in sorted(lines, key=lambda line: -sum(line.shares))[:_MAX_TRENDS]:
            peak = max(firm, key=line.shares.__getitem__, default=None)
            top = max(line.shares) if peak is None else line.shares[peak]
            colour = self.colours[line.topics[0]]
            charts.append(TrendChart(self.name(line), colour, line.shares, peak, top))
        return sorted(charts, key=lambda chart: chart.peak or 0)

    @cached_property
    def trends_sheet(self) -> Sheet:
        """A row for each period, and a column for each trend."""
        timeline = self.data.timeline
        assert timeline is not None
        names = [t.name.text + (f" ({t.name.side})" if t.name.side else "") for t in self.trends]
        columns = [timeline.names, timeline.sizes, timeline.thin, *(t.shares for t in self.trends)]
        return [["period", "texts", "thin", *names], *map(list, zip(*columns, strict=True))]


def _inset(position: tuple[float, float]) -> list[float]:
    """The outermost marks keep a little off the edge."""
    return [0.06 + 0.88 * at for at in position]
