"""Labels, topics and themes as the page refers to them: with numbers, names, colours and links."""

import re
from dataclasses import dataclass
from typing import Any

from supertopics.report.data.plain import Data as Data
from supertopics.report.formats import shorten

Sheet = list[list[Any]]

# Beyond these many labels a list shows the largest, and so does a matrix.
_MAX_LISTED, _MAX_IN_MATRIX = 500, 150
# As many as report.css has.
_N_COLOURS = 10
_CODE = re.compile(r"[-+\d.]{1,4}|true|false|yes|no", re.IGNORECASE)
_SIDE_ORDER = {"higher": 0, "lower": 1, "": 2}


@dataclass(frozen=True)
class Theme:
    """`number` is that of its first topic. `sides` has its topics by side, or all under ""."""

    number: int
    name: str
    sides: dict[str, list[Data]]

    @property
    def topics(self) -> list[Data]:
        """Side by side, and within a side the largest first."""
        return [topic for topics in self.sides.values() for topic in topics]

    @property
    def share(self) -> float:
        """How much of the average text it takes."""
        return float(sum(topic["share"] for topic in self.topics))


def shown_labels(data: Data) -> list[Data]:
    """With `number`, `title` and `colour`, a CSS class that the labels of a family share."""
    labels = data["labels"]
    roots = [(label["ancestors"] or [label["name"]])[-1] for label in labels]
    sizes: dict[str, int] = {}
    for root, label in zip(roots, labels, strict=True):
        sizes[root] = sizes.get(root, 0) + label["n"]
    rank = {root: place for place, root in enumerate(sorted(sizes, key=lambda root: -sizes[root]))}
    # A bare 0 or 1 would say nothing, so such codes follow their column's name.
    coded = all(_CODE.fullmatch(label["name"]) for label in labels)
    prefix = f"{shorten(data['target'], 20)} = " if coded else ""
    return [
        label
        | {"number": row, "title": prefix + label["name"], "colour": f"c{rank[root] % _N_COLOURS}"}
        for row, (root, label) in enumerate(zip(roots, labels, strict=True))
    ]


def largest_labels(labels: list[Data], limit: int = _MAX_LISTED) -> list[Data]:
    """The largest first, unless they are stars, years or the like, with an order of their own."""
    largest = sorted(labels, key=lambda label: -label["n"])[:limit]
    if all(label["name"][:1].isdigit() for label in labels):
        return sorted(largest, key=lambda label: label["number"])
    return largest


def matrix_labels(labels: list[Data]) -> list[Data]:
    """In the order of a matrix's columns: family by family, and then by number."""
    shown = largest_labels(labels, _MAX_IN_MATRIX)
    return sorted(shown, key=lambda label: (label["ancestors"][::-1], label["number"]))


def themes_of(topics: list[Data]) -> list[Theme]:
    """The themes of the topics that were not left out, in the order of their numbers."""
    members: dict[str, list[Data]] = {}
    for topic in topics:
        if not topic["dropped"]:
            members.setdefault(topic["theme"] or topic["name"], []).append(topic)
    themes = []
    for name, group in members.items():
        sides: dict[str, list[Data]] = {}
        for topic in sorted(group, key=lambda t: (_SIDE_ORDER[t["side"]], -t["share"])):
            sides.setdefault(topic["side"], []).append(topic)
        themes.append(Theme(group[0]["number"], name, sides))
    return themes


class Subjects:
    """Everything that the page names. Topics gain `number`, and `colour` once they are ranked."""

    def __init__(self, data: Data) -> None:
        self.labels = shown_labels(data)
        self.all_topics = [topic | {"number": n} for n, topic in enumerate(data["topics"])]
        self.topics = [topic for topic in self.all_topics if not topic["dropped"]]
        self.themes = themes_of(self.all_topics)
        self.theme_of = {topic["number"]: theme for theme in self.themes for topic in theme.topics}

    def named(self, row: Data) -> Data:
        """A row of drivers or gaps, with its theme's name as it now is and its card's `anchor`.

        `side_name` is the name of a side's only topic, which says more than "lower" does.
        """
        theme = self.theme_of[row["topics"][0]]
        own = self.all_topics[row["topics"][0]]["name"]
        side_name = own if row["side"] and len(row["topics"]) == 1 and own != theme.name else ""
        return row | {
            "theme": theme.name,
            "side_name": side_name,
            "anchor": f"theme-{theme.number}",
        }

    def label(self, number: int | None) -> Data | None:
        """None for a row that is about a number."""
        return None if number is None else self.labels[number]

    def kept(self, numbers: list[int]) -> list[Data]:
        """Those of these topics that were not left out."""
        return [self.all_topics[number] for number in numbers if number in self.theme_of]
