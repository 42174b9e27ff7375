"""Labels with their topics: as a list, as a tree of families, and as a heat map."""

from dataclasses import dataclass

from supertopics.report.formats import percent
from supertopics.report.view.drivers import Ranking
from supertopics.report.view.errors import LabelErrors
from supertopics.report.view.matrix import Cell, Matrix, Row
from supertopics.report.view.share_effects import effect_on
from supertopics.report.view.themes import Data, Sheet, Subjects, matrix_labels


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


def topics_of(label: Data, subjects: Subjects, ranking: Ranking | None) -> list[Data]:
    """Each has the `effect` of its theme's mentions or, in the first format, of its share."""
    rows = []
    for topic in subjects.kept(label["topics"]):
        effect = None
        if old := effect_on(topic, label["number"]):
            effect = old | {"effect": old["estimate"], "clear": old["significant"]}
        for driver in ranking.of_topics([topic["number"]]) if ranking else ():
            if driver["label"] is label:
                effect = driver | {"extrapolated": False}
        weight = dict(topic["weights"]).get(label["number"])
        rows.append({"topic": topic, "weight": weight, "effect": effect})
    return rows


def labels_sheet(
    labels: list[Data], topics: dict[int, list[Data]], errors: LabelErrors | None
) -> Sheet:
    """A row for each label and topic of its own, or closest to it."""
    effect_columns = ("effect", "low", "high", "clear")
    sheet: Sheet = [
        ["label", "parent", "texts", "found", "own", "topic", "name", "weight", *effect_columns]
    ]
    for label in labels:
        head = [label["name"], next(iter(label["ancestors"]), None), label["n"]]
        head += [errors and errors.right(label), label["owns"]]
        rows = [
            [row["topic"]["number"], row["topic"]["name"], row["weight"]]
            + [row["effect"] and row["effect"][column] for column in effect_columns]
            for row in topics[label["number"]]
        ]
        sheet += [head + row for row in rows or [[None] * (len(sheet[0]) - len(head))]]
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
