"""Labels, topics and themes as the page refers to them: with numbers, names, colours and links."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from supertopics.report.charts import Sheet
from supertopics.report.data import SIDES, Group, Label, ReportData, ThemeFacts, Topic
from supertopics.report.formats import shorten

# Beyond these many labels a list shows the largest, and so does a matrix.
_MAX_LISTED, _MAX_IN_MATRIX = 500, 150
# As many as report.css has.
_N_COLOURS = 10
_CODE = re.compile(r"[-+\d.]{1,4}|true|false|yes|no", re.IGNORECASE)
# Each sentiment as a heading, and the word that ties it to its theme.
SENTIMENT_WORDS = {
    "praise": ("praise", "for"),
    "complaint": ("complaints", "about"),
    "neutral": ("neutral remarks", "on"),
}
_ORDER = [*SENTIMENT_WORDS, *SIDES]


@dataclass(frozen=True)
class Name:
    """What readers call a row. One with a `sentiment` has no `side`, so that they never see both.

    `side_name` is the name of a side's only topic, which says more than "lower" does.
    """

    theme: str
    anchor: str | None = None
    sentiment: str = ""
    side: str = ""
    side_name: str = ""

    @classmethod
    def of(cls, group: Group, theme: str, anchor: str | None, own_name: str = "") -> "Name":
        """`own_name` is that of the group's only topic, if it has just one."""
        side = "" if group.sentiment else group.side
        side_name = own_name if side and own_name != theme else ""
        return cls(theme, anchor, group.sentiment, side, side_name)

    @property
    def lead_in(self) -> str:
        """What comes before the theme, such as "complaints about "."""
        return "{} {} ".format(*SENTIMENT_WORDS[self.sentiment]) if self.sentiment else ""

    @property
    def text(self) -> str:
        """Without its side."""
        return self.lead_in + self.theme

    @property
    def short(self) -> str:
        """For a plot, where a long name loses its end: so the theme comes first."""
        return f"{self.theme}: {self.sentiment}" if self.sentiment else self.side_name or self.theme

    @property
    def part(self) -> str:
        """Which part of its theme it is, for a table's cell."""
        return self.sentiment or self.side

    def agreeing(self, singular: str, plural: str) -> str:
        """The form that a sentence about it takes."""
        return plural if self.sentiment in ("complaint", "neutral") else singular


def part_column(names: Iterable[Name]) -> str:
    """The heading of the column that has these names' `part`."""
    return "sentiment" if any(name.sentiment for name in names) else "side"


@dataclass(frozen=True, kw_only=True)
class ShownLabel(Label):
    """`colour` is a CSS class, which the labels under one root share."""

    number: int
    title: str
    colour: str


@dataclass(frozen=True, kw_only=True)
class ShownTopic(Topic):
    """With its number."""

    number: int

    @property
    def named(self) -> Name:
        """What it is called away from its card. With a sentiment, that is by its theme."""
        subject = self.theme if self.sentiment and self.theme else self.name
        return Name(subject, f"topic-{self.number}", self.sentiment)

    @property
    def title(self) -> str:
        """That name in full."""
        return self.named.text


@dataclass(frozen=True)
class Theme:
    """`number` is that of its first topic. `parts` has its topics by sentiment, side or ""."""

    number: int
    name: str
    parts: dict[str, list[ShownTopic]]
    facts: ThemeFacts | None

    @property
    def named(self) -> Name:
        """The whole of it, with a link to its card."""
        return Name(self.name, f"theme-{self.number}")

    @property
    def topics(self) -> list[ShownTopic]:
        """Part by part, and within a part the largest first."""
        return [topic for topics in self.parts.values() for topic in topics]

    @property
    def share(self) -> float:
        """How much of the average text it takes."""
        return sum(topic.share for topic in self.topics)

    @property
    def description(self) -> str:
        """Blank where a language model wrote it: then it stands by its topic, and is marked."""
        own = (self.facts and self.facts.description) or ""
        return (
            "" if any(t.description == own and t.described_by_model for t in self.topics) else own
        )


class Subjects:
    """Everything that the page names. `topics` and `themes` lack those that were left out."""

    def __init__(self, data: ReportData) -> None:
        self.data, self.labels = data, _shown_labels(data)
        self.all_topics = [ShownTopic(**vars(t), number=n) for n, t in enumerate(data.topics)]
        self.topics = [topic for topic in self.all_topics if not topic.dropped]
        self.themes = _themes(self.topics, data.themes)
        self.theme_of = {topic.number: theme for theme in self.themes for topic in theme.topics}
        self.has_sentiments = any(topic.sentiment for topic in self.topics)

    def name(self, group: Group) -> Name:
        """With its theme's name as it now is."""
        first = self.all_topics[group.topics[0]]
        theme = self.theme_of[first.number].named
        return Name.of(group, theme.theme, theme.anchor, first.name * (len(group.topics) == 1))

    def kept(self, numbers: Iterable[int]) -> list[ShownTopic]:
        """Those of these topics that were not left out."""
        return [self.all_topics[number] for number in numbers if number in self.theme_of]

    def topics_sheet(self, *, to_edit: bool = False) -> Sheet:
        """The rows of topics.csv. Only the file `to_edit` has sides beside the sentiments.

        It also has the topics that were left out: their numbers, and their themes if those remain.
        """
        live, fitted, rows = {theme.name for theme in self.themes}, self.data.topics_table, []
        for topic in self.all_topics if to_edit else self.topics:
            words = " ".join(word.replace(" ", "_") for word in topic.words)
            row = {"topic": topic.number, "name": "", "words": words, "share": topic.share}
            row |= fitted[topic.number] if fitted else {}
            row |= {"name": topic.name, "theme": topic.theme, "side": topic.side}
            if self.has_sentiments:
                row["sentiment"] = topic.sentiment
            if self.has_sentiments and not to_edit:
                del row["side"]
            if topic.dropped:
                theme = topic.theme if topic.theme in live else ""
                row = dict.fromkeys(row, "") | {"topic": topic.number, "theme": theme}
            rows.append(row)
        return [list(rows[0]), *(list(row.values()) for row in rows)]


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
    return themes


def largest_labels(labels: list[ShownLabel], limit: int = _MAX_LISTED) -> list[ShownLabel]:
    """The largest first, unless they are stars, years or the like, with an order of their own."""
    largest = sorted(labels, key=lambda label: -label.n)[:limit]
    if all(label.name[:1].isdigit() for label in labels):
        return sorted(largest, key=lambda label: label.number)
    return largest


def matrix_labels(labels: list[ShownLabel]) -> list[ShownLabel]:
    """In the order of a matrix's columns: parent by parent, and then by number."""
    shown = largest_labels(labels, _MAX_IN_MATRIX)
    return sorted(shown, key=lambda label: (label.ancestors[::-1], label.number))
