"""From report data to what the sentences and the templates read: orders, colours and places."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TypeVar

from supertopics.report.accuracy import LabelCounts, ScoreChart, label_counts
from supertopics.report.charts import Axis, Lines, Sheet
from supertopics.report.data import Document, Excerpt, ReportData, ShareEffect, ThemeFacts, Trend
from supertopics.report.drivers import Breakdown, RankedDriver, Ranking
from supertopics.report.formats import Units, cell
from supertopics.report.quotes import N_EXCERPTS
from supertopics.report.subjects import (
    Name,
    ShownLabel,
    ShownTopic,
    Subjects,
    Theme,
    largest_labels,
)

D = TypeVar("D", bound=Document)

# A confusion matrix of more labels can't be read.
_MOST_IN_MATRIX = 12
_N_TRENDS = 8
# In bytes: the markup around a quoted text, and the parts of the page's room for texts.
_MARKUP, _FOR_THEMES, _FOR_MISTAKES, _FOR_SUSPECTS = 200, 0.6, 0.2, 0.2


@dataclass(frozen=True)
class Part:
    """A theme's praise, its complaints or all of it, with its rows of the ranking."""

    name: Name
    topics: list[ShownTopic]
    drivers: list[RankedDriver]
    excerpts: list[Excerpt]


@dataclass(frozen=True)
class Node:
    """A row of the themes' tree. A parent has no `theme`, and a sentiment too rare no share."""

    name: Name
    depth: int
    share: float
    facts: ThemeFacts | None
    theme: Theme | None = None
    praise: float | None = None
    complaint: float | None = None


@dataclass(frozen=True)
class Family:
    """A parent of labels. `labels` lie directly under it, and it has the counts of all below."""

    name: str
    children: list["Family"]
    labels: list[LabelCounts]
    members: list[LabelCounts]

    @property
    def accuracy(self) -> float | None:
        """The share of its held-out texts that got their own label."""
        n = sum(row.support for row in self.members)
        return sum(row.hits for row in self.members) / n if n else None


@dataclass(frozen=True)
class TrendChart:
    """`top` is its share at its `peak`, a period. If all periods are thin there is no peak."""

    name: Name
    shares: list[float]
    peak: int | None
    top: float


class View(Subjects):
    """A part that the data doesn't have is None, or empty. Nothing here is a new statistic.

    `room` is in bytes, for all the texts that the page quotes.
    """

    def __init__(self, data: ReportData, room: float = float("inf")) -> None:
        super().__init__(data)
        self._room = room
        self.ranking = Ranking(data.drivers, self) if data.drivers else None
        self.measured = bool(self.ranking and self.ranking.measured)
        self.scores = ScoreChart(data) if data.findings.holdout else None
        self.counts = label_counts(data.label_errors, self.labels)
        self.breakdowns = [
            Breakdown(column, number, self.labels, self.name, self.measure)
            for number, column in enumerate(data.gaps.columns)
        ]
        self.routes = (
            bool(data.label_errors and self.scores) and len(self.labels) > 2 and not data.long_texts
        )
        # With more labels, a ranking of themes times labels answers no one's question.
        self.has_drivers = self.measured and len(self.labels) <= 2

    @cached_property
    def notes(self) -> list[str]:
        """All that the section on methods lists, each once."""
        data, drivers = self.data, self.data.drivers
        notes = [*data.notes, *(drivers.notes if drivers else ()), *data.gaps.notes]
        return [note for note in dict.fromkeys([data.about.task_reason, *map(str, notes)]) if note]

    def value(self, value: object) -> str:
        """A row's target in words."""
        names = dict(self.data.outcome.value_names if self.data.outcome else ())
        return names.get(value) or cell(value) if isinstance(value, int | float) else cell(value)

    def _fitting(self, lists: Iterable[list[D]], share: float) -> Iterator[list[D]]:
        """Each list whole, for as long as that `share` of the room lasts."""
        room = share * self._room
        for documents in lists:
            room -= sum(
                _MARKUP + len("".join([*(d.quote or ()), d.longer]).encode()) for d in documents
            )
            yield documents if room >= 0 else []

    # The themes under their parents, and their texts.

    @cached_property
    def parts(self) -> dict[Name, Part]:
        """The first in the ranking have the first claim on the room for texts."""
        drivers: dict[Name, list[RankedDriver]] = {}
        for row in self.ranking.rows if self.ranking else ():
            drivers.setdefault(row.name, []).append(row)
        ranks = {name: rank for rank, name in enumerate(drivers)}
        found = [(theme.part(key), theme, key) for theme in self.themes for key in theme.parts]
        found.sort(key=lambda each: (not each[1].listed, ranks.get(each[0], len(ranks))))
        texts = self._fitting((_excerpts(theme, key) for _, theme, key in found), _FOR_THEMES)
        return {
            name: Part(name, theme.parts[key], drivers.get(name, []), excerpts)
            for (name, theme, key), excerpts in zip(found, texts, strict=True)
        }

    @cached_property
    def tree(self) -> list[Node]:
        """Among siblings, the largest first."""
        by_name, children = (
            {theme.name: theme for theme in self.themes},
            dict[str, list[ThemeFacts]](),
        )
        for row in sorted(self.data.themes, key=lambda row: -(row.share or 0)):
            children.setdefault(row.parent or "", []).append(row)

        def under(parent: str, depth: int) -> Iterator[Node]:
            for row in children.pop(parent, []):
                theme = by_name.pop(row.theme, None)
                tones = self.data.parents.get(row.theme, (None, None))
                own = Node(Name(row.theme), depth, row.share or 0, row, None, *tones)
                yield self._node(theme, depth) if theme else own
                yield from under(row.theme, depth + 1)

        nodes = list(under("", 0))
        return nodes + [self._node(t, 0) for t in sorted(by_name.values(), key=lambda t: -t.share)]

    def _node(self, theme: Theme, depth: int) -> Node:
        parts = (self.parts.get(theme.part(key)) for key in ("praise", "complaint"))
        shares = (
            part.drivers[0].mention_share if part and part.drivers else None for part in parts
        )
        return Node(theme.named, depth, theme.share, theme.facts, theme, *shares)

    @cached_property
    def listed_nodes(self) -> list[Node]:
        """Those that the page has."""
        return [node for node in self.tree if node.theme is None or node.theme.listed]

    def largest_nodes(self, n: int) -> list[Node]:
        """In the tree's order. No theme is larger than its parent, so none is left without it."""
        largest = {id(node) for node in sorted(self.tree, key=lambda node: -node.share)[:n]}
        return [node for node in self.tree if id(node) in largest]

    @cached_property
    def tree_axis(self) -> Axis:
        """Covers every share and its interval."""
        ends = [node.share for node in self.tree] + [row.share_high for row in self.data.themes]
        return Axis(0, max(filter(None, ends), default=1), [])

    @cached_property
    def tree_sheet(self) -> Sheet:
        """The columns of themes.csv, and the shares that praise and that complain."""
        names = [each.name for each in fields(ThemeFacts) if each.name not in ("theme", "share")]
        rows = (
            [node.name.text, node.share, node.praise, node.complaint]
            + [getattr(node.facts, name, None) for name in names]
            for node in self.tree
        )
        return [["theme", "share", "praise", "complaint", *names], *rows]

    def lookalikes(self, theme: Theme) -> list[Name]:
        """The other themes that it might be merged with."""
        pairs = ([self.theme_of[t.number] for t in self.kept(pair)] for pair in self.data.merges)
        others = (each for pair in pairs if any(t is theme for t in pair) for each in pair)
        return list({each.named: None for each in others if each is not theme})

    # The labels.

    @cached_property
    def untested_labels(self) -> list[ShownLabel]:
        """Those that no held-out text has, or too few for any of their links to be tested."""
        numbers = set(self.data.drivers.untested_labels if self.data.drivers else ())
        if self.data.label_errors:
            unseen: set[int | None] = {row.label.number for row in self.counts if not row.support}
            numbers = unseen if self.routes else numbers | unseen
        return [label for label in self.labels if label.number in numbers]

    @cached_property
    def listed_labels(self) -> list[LabelCounts]:
        """The weakest first where texts are routed, and else the largest."""
        rows = [self.counts[label.number] for label in largest_labels(self.labels)]
        return sorted(rows, key=lambda row: row.weakness) if self.routes else rows

    @cached_property
    def mistakes(self) -> dict[int, list[Document]]:
        """By label, those of its mistaken texts that there is room for."""
        rows = self.listed_labels
        texts = self._fitting(
            (list[Document](r.mistakes[:N_EXCERPTS]) for r in rows), _FOR_MISTAKES
        )
        return {row.label.number: own for row, own in zip(rows, texts, strict=True)}

    @cached_property
    def suspects(self) -> list[Document]:
        """As many as there is room for."""
        fitting = self._fitting(([row] for row in self.data.suspects.rows), _FOR_SUSPECTS)
        return [row for rows in fitting for row in rows]

    def signs_of(self, label: ShownLabel) -> list[tuple[Name, RankedDriver | None]]:
        """The themes that clearly go with it, and then the others that are its own."""
        rows = [row for row in self._label_drivers.get(label.number, []) if (row.effect or 0) > 0]
        found: dict[Name, RankedDriver | None] = {row.name: row for row in rows if row.clear}
        names = map(self.name_of, self.kept(label.topics))
        own = [(name, next((row for row in rows if row.name == name), None)) for name in names]
        for name, row in sorted(own, key=lambda pair: -((pair[1] and pair[1].mean_with) or 0)):
            found.setdefault(name, row)
        return list(found.items())

    @cached_property
    def _label_drivers(self) -> dict[int | None, list[RankedDriver]]:
        found: dict[int | None, list[RankedDriver]] = {}
        for row in self.ranking.rows if self.ranking else ():
            found.setdefault(row.label, []).append(row)
        return found

    def families(self, rows: list[LabelCounts], depth: int = 1) -> list[Family]:
        """The branches of the labels' tree so many levels from the top, in the labels' order."""
        members: dict[str, list[LabelCounts]] = {}
        for row in rows:
            if len(row.label.ancestors) >= depth:
                members.setdefault(row.label.ancestors[-depth], []).append(row)
        found = [
            Family(
                name,
                self.families(group, depth + 1),
                [row for row in group if len(row.label.ancestors) == depth],
                group,
            )
            for name, group in members.items()
        ]
        return sorted(found, key=lambda family: family.accuracy or 0) if self.routes else found

    @cached_property
    def labels_sheet(self) -> Sheet:
        """A row for each label."""
        header = [
            "label",
            "parent",
            "texts",
            "held_out",
            "found",
            "precision",
            "taken_for",
            "themes",
        ]
        rows = (
            [
                *(row.label.name, next(iter(row.label.ancestors), None), row.label.n),
                *(row.support, row.recall, row.precision),
                "|".join(f"{other.name} ({n})" for other, n in row.taken_for),
                "|".join(name.text for name, _ in self.signs_of(row.label)),
            ]
            for row in self.listed_labels
        )
        return [header, *rows]

    @cached_property
    def confusion(self) -> Sheet | None:
        """Actual labels down, and predicted ones across, if there are a few and one to a text."""
        errors, outcome = self.data.label_errors, self.data.outcome
        if not (
            errors and outcome and outcome.one_label and 2 < len(self.labels) <= _MOST_IN_MATRIX
        ):
            return None
        cells, labels = {(a, p): n for a, p, n in errors.confusion}, self.labels
        rows = ([a.name, *(cells.get((a.number, p.number), 0) for p in labels)] for a in labels)
        return [["actual", *(label.name for label in labels)], *rows]

    # Shares over time and by question, and what format 1 has in place of drivers.

    def named_lines(self, lines: list[Trend]) -> list[tuple[Name, list[float]]]:
        """Those of themes that are kept, the largest first."""
        named = [(self.name(line), line.shares) for line in lines if self.kept(line.topics[:1])]
        return sorted(named, key=lambda line: -max(line[1]))

    @cached_property
    def trends(self) -> list[TrendChart]:
        """The themes whose shares range furthest, from those that peak first."""
        timeline, charts = self.data.timeline, []
        assert timeline is not None
        firm = [period for period, thin in enumerate(timeline.thin) if not thin]
        for name, shares in self.named_lines(timeline.lines):
            peak = max(firm, key=shares.__getitem__, default=None)
            top = max(shares) if peak is None else shares[peak]
            fall = top - min((shares[period] for period in firm), default=0)
            charts.append((fall, TrendChart(name, shares, peak, top)))
        widest = [chart for _, chart in sorted(charts, key=lambda pair: -pair[0])[:_N_TRENDS]]
        return sorted(widest, key=lambda chart: chart.peak or 0)

    @cached_property
    def outcome_lines(self) -> Lines | None:
        """The outcome in each period."""
        timeline, outcome = self.data.timeline, self.data.outcome
        if not (timeline and timeline.outcomes and outcome):
            return None
        mean = outcome.mean_name or f"Average {self.data.target}"
        series = [
            (
                mean if t.label is None else f"Share of {self.labels[t.label].title}",
                t.means,
                t.low,
                t.high,
            )
            for t in timeline.outcomes
        ]
        return Lines(timeline.names, series, next(b.units for b in self.breakdowns if b.period))

    def lines_sheet(self, names: list[str], sizes: list[int], lines: list[Trend]) -> Sheet:
        """A row for the bases and for each theme, and a column for each period or question."""
        rows = ([name.text, *shares] for name, shares in self.named_lines(lines))
        return [["name", *names], ["(texts)", *sizes], *rows]

    @cached_property
    def share_effects(self) -> list[tuple[ShownTopic, ShareEffect]]:
        """The clear ones first, and of those the largest that aren't extrapolated."""
        by_topic = self.data.share_effects.by_topic if self.data.share_effects else []
        rows = [(t, effect) for t in self.topics if by_topic for effect in by_topic[t.number]]
        return sorted(
            rows, key=lambda r: (not r[1].significant, r[1].extrapolated, -abs(r[1].estimate))
        )

    @cached_property
    def share_effect_units(self) -> Units:
        """For `share_effects`."""
        sizes = (effect.estimate for _, effect in self.share_effects[:1])
        return Units.showing(sizes, of_shares=bool(self.labels), measure=self.measure)


def _excerpts(theme: Theme, part: str) -> list[Excerpt]:
    """A sentiment has its mentions whichever topic of its theme holds them, as in the drivers."""
    sentiment = theme.part(part).sentiment
    topics = (
        [topic for topic in theme.topics if topic.sentiment] if sentiment else theme.parts[part]
    )
    found = (d for topic in topics for d in topic.documents if sentiment in ("", d.sentiment))
    firsts = {document.row: document for document in sorted(found, key=lambda d: d.lot or 0)}
    return list(firsts.values())[:N_EXCERPTS]
