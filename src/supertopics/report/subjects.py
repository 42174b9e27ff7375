"""Labels, topics and themes as the page refers to them: with numbers, names, colours and links."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from supertopics.report.data import SIDES, Group, Label, ReportData, ThemeFacts, Topic
from supertopics.report.formats import Measure, shorten

# A longer list of themes or of labels has only so many, and the files have the rest.
MOST_LISTED = 500
# As many as report.css has.
_N_COLOURS = 10
_CODE = re.compile(r"[-+\d.]{1,4}|true|false|yes|no", re.IGNORECASE)
_LEAD_INS = {
    "complaint": "complaints about ",
    "praise": "praise for ",
    "neutral": "neutral remarks on ",
}
_ORDER = [*_LEAD_INS, *SIDES]


@dataclass(frozen=True)
class Name:
    """What readers call a row. One with a `sentiment` has no `side`, so that none sees both."""

    theme: str
    anchor: str | None = None
    sentiment: str = ""
    side: str = ""

    @classmethod
    def of(cls, group: Group, theme: str, anchor: str | None) -> "Name":
        """Under its theme's name as it now is."""
        return cls(theme, anchor, group.sentiment, "" if group.sentiment else group.side)

    @property
    def lead_in(self) -> str:
        """What comes before the theme, such as "complaints about "."""
        return _LEAD_INS.get(self.sentiment, "")

    @property
    def tail(self) -> str:
        """What follows the theme."""
        return f" with {self.side} scores" if self.side else ""

    @property
    def text(self) -> str:
        """Its one name, in every chart, list and download."""
        return self.lead_in.capitalize() + self.theme + self.tail

    def agreeing(self, singular: str, plural: str) -> str:
        """The form that a sentence about it takes."""
        return plural if self.sentiment in ("complaint", "neutral") else singular


@dataclass(frozen=True, kw_only=True)
class ShownLabel(Label):
    """`colour` is a CSS class, which the labels under one root share."""

    number: int
    title: str
    colour: str

    @property
    def anchor(self) -> str:
        """Of its row in the list of labels."""
        return f"label-{self.number}"


@dataclass(frozen=True, kw_only=True)
class ShownTopic(Topic):
    """With its number."""

    number: int


@dataclass(frozen=True)
class Theme:
    """`number` is that of its first topic. `parts` has its topics by sentiment, side or ""."""

    number: int
    name: str
    parts: dict[str, list[ShownTopic]]
    facts: ThemeFacts | None
    listed: bool = True

    @property
    def named(self) -> Name:
        """The whole of it, with a link to its row."""
        return Name(self.name, f"theme-{self.number}" if self.listed else None)

    def part(self, part: str) -> Name:
        """One of its `parts`, with a link to that part's texts."""
        anchor = f"theme-{self.number}-{part or 'texts'}" if self.listed else None
        return Name(self.name, anchor, *((part, "") if part in _LEAD_INS else ("", part)))

    @property
    def topics(self) -> list[ShownTopic]:
        """Part by part, and within a part the largest first."""
        return [topic for topics in self.parts.values() for topic in topics]

    @property
    def share(self) -> float:
        """Of the texts or, in a folder too old to have that, of the average text's words."""
        return self.facts.share or 0 if self.facts else sum(t.share for t in self.topics)


class Subjects:
    """Everything that the page names. `topics` and `themes` lack those that were left out."""

    def __init__(self, data: ReportData) -> None:
        self.data, self.labels = data, _shown_labels(data)
        self.all_topics = [ShownTopic(**vars(t), number=n) for n, t in enumerate(data.topics)]
        self.topics = [topic for topic in self.all_topics if not topic.dropped]
        self.themes = _themes(self.topics, data.themes)
        self.theme_of = {topic.number: theme for theme in self.themes for topic in theme.topics}
        self.has_sentiments = any(topic.sentiment for topic in self.topics)
        unit = data.outcome.unit if data.outcome else ""
        self.measure = Measure(data.target, unit, data.findings.better)

    def name(self, group: Group) -> Name:
        """With its theme's name as it now is."""
        return self.name_of(self.all_topics[group.topics[0]])

    def name_of(self, topic: ShownTopic) -> Name:
        """That of the part of a theme that holds it."""
        return self.theme_of[topic.number].part(topic.sentiment or topic.side)

    def kept(self, numbers: Iterable[int]) -> list[ShownTopic]:
        """Those of these topics that were not left out."""
        return [self.all_topics[number] for number in numbers if number in self.theme_of]


def _shown_labels(data: ReportData) -> list[ShownLabel]:
    roots = [(label.ancestors or [label.name])[-1] for label in data.labels]
    sizes: Counter[str] = Counter()
    for root, label in zip(roots, data.labels, strict=True):
        sizes[root] += label.n
    colours = {root: f"c{n % _N_COLOURS}" for n, (root, _) in enumerate(sizes.most_common())}
    # A bare 0 or 1 would say nothing, so such codes follow their column's name.
    coded = all(_CODE.fullmatch(label.name) for label in data.labels)
    prefix = f"{shorten(data.target, 20)} = " if coded else ""
    return [
        ShownLabel(**vars(label), number=row, title=prefix + label.name, colour=colours[root])
        for row, (root, label) in enumerate(zip(roots, data.labels, strict=True))
    ]


def _themes(topics: list[ShownTopic], facts: list[ThemeFacts]) -> list[Theme]:
    members: dict[str, list[ShownTopic]] = {}
    for topic in topics:
        members.setdefault(topic.theme or topic.name, []).append(topic)
    # A parent may have the name of one of its themes, whose row comes first.
    themes, by_name = [], {row.theme: row for row in reversed(facts)}
    for name, group in members.items():
        parts: dict[str, list[ShownTopic]] = {}
        for topic in sorted(group, key=lambda t: (_ORDER.index(t.sentiment or t.side), -t.share)):
            parts.setdefault(topic.sentiment or topic.side, []).append(topic)
        themes.append(Theme(group[0].number, name, parts, by_name.get(name)))
    largest = {theme.number for theme in sorted(themes, key=lambda t: -t.share)[:MOST_LISTED]}
    return [replace(theme, listed=theme.number in largest) for theme in themes]


def largest_labels(labels: Iterable[ShownLabel]) -> list[ShownLabel]:
    """The largest first, unless they are stars, years or the like, with an order of their own."""
    ordered = list(labels)
    if all(label.name[:1].isdigit() for label in ordered):
        return ordered
    return sorted(ordered, key=lambda label: -label.n)
