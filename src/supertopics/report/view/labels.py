"""Labels with their topics: as a list, as a tree of families, and as a heat map."""

from dataclasses import dataclass

from supertopics.report.formats import percent
from supertopics.report.view.matrix import Cell, Matrix, Row
from supertopics.report.view.themes import Data, Sheet, Subjects

# Beyond these many labels a list shows the largest, and so does a matrix.
MAX_LISTED, MAX_IN_MATRIX = 500, 150


@dataclass(frozen=True)
class Family:
    """`labels` lie directly under it, and `topics` are shared by its labels and not by others."""

    name: str
    colour: str
    children: list["Family"]
    labels: list[Data]
    topics: list[Data]
    n_labels: int
    n_texts: int


def largest_labels(labels: list[Data], limit: int = MAX_LISTED) -> list[Data]:
    """The largest first, unless they are stars, years or the like, with an order of their own."""
    largest = sorted(labels, key=lambda label: -label["n"])[:limit]
    if all(label["name"][:1].isdigit() for label in labels):
        return sorted(largest, key=lambda label: label["number"])
    return largest


def matrix_labels(labels: list[Data]) -> list[Data]:
    """In the order of a matrix's columns: family by family, and then by number."""
    shown = largest_labels(labels, MAX_IN_MATRIX)
    return sorted(shown, key=lambda label: (label["ancestors"][::-1], label["number"]))


def families(labels: list[Data], topics: list[Data], depth: int = 1) -> list[Family]:
    """The families `depth` levels from the top of the tree, the largest first."""
    members: dict[str, list[Data]] = {}
    for label in labels:
        if len(label["ancestors"]) >= depth:
            members.setdefault(label["ancestors"][-depth], []).append(label)
    found = [
        Family(
            name,
            group[0]["colour"],
            families(group, topics, depth + 1),
            [label for label in group if len(label["ancestors"]) == depth],
            [topic for topic in topics if topic["family"] == group[0]["ancestors"][-depth:]],
            len(group),
            sum(label["n"] for label in group),
        )
        for name, group in members.items()
    ]
    return sorted(found, key=lambda family: -family.n_texts)


def labels_sheet(labels: list[Data], subjects: Subjects) -> Sheet:
    """A row for each label and topic of its own, or closest to it."""
    sheet: Sheet = [["label", "parent", "texts", "topic", "name", "weight", "own"]]
    for label in labels:
        head = [label["name"], next(iter(label["ancestors"]), None), label["n"]]
        rows = [
            [topic["number"], topic["name"], dict(topic["weights"]).get(label["number"])]
            for topic in subjects.kept(label["topics"])
        ]
        sheet += [[*head, *row, label["owns"]] for row in rows or [[None] * 3]]
    return sheet


def heat_map(subjects: Subjects, topic_order: list[int]) -> Matrix:
    """A row for each topic, split among the labels."""
    labels = matrix_labels(subjects.labels)
    column = {label["number"]: place for place, label in enumerate(labels)}
    rows = []
    sheet: Sheet = [["topic", "name", "label", "weight"]]
    for topic in subjects.kept(topic_order):
        weights = [(label, weight) for label, weight in topic["weights"] if label in column]
        cells = [Cell(column[label], weight, percent(weight)) for label, weight in weights]
        rows.append(Row(topic["name"], cells, topic=topic))
        sheet += [
            [topic["number"], topic["name"], subjects.labels[label]["name"], weight]
            for label, weight in weights
        ]
    return Matrix([label["title"] for label in labels], rows, sheet)
