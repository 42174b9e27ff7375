"""Which labels the model gets right, and which it takes for each other."""

from collections import Counter
from functools import cached_property

from supertopics.report.formats import count, percent
from supertopics.report.view.matrix import Cell, Matrix, Row
from supertopics.report.view.themes import Data, Sheet, largest_labels, matrix_labels

_N_MIX_UPS = 6
# Even a single text shows as a faint cell.
_FAINTEST = 0.08


class LabelErrors:
    """From the held-out rows' counts. `confusion` is empty where a text can have several labels."""

    def __init__(self, errors: Data, labels: list[Data]) -> None:
        self._labels, self._cells = labels, errors["confusion"]
        self._counts = list(
            zip(errors["support"], errors["predicted"], errors["hits"], strict=True)
        )

    @cached_property
    def by_label(self) -> list[Data]:
        """The weakest first, and last those that no held-out text has."""
        rows = []
        for label in largest_labels(self._labels):
            support, predicted, hits = self._counts[label["number"]]
            f1 = 2 * hits / (support + predicted) if support else None
            counts = {"support": support, "hits": hits, "missed": support - hits}
            rows.append({"label": label, **counts, "added": predicted - hits, "f1": f1})
        return sorted(rows, key=lambda row: 2 if row["f1"] is None else row["f1"])

    @cached_property
    def by_label_sheet(self) -> Sheet:
        """The rows of `by_label`."""
        columns = ("support", "hits", "missed", "added", "f1")
        return [
            ["label", "texts", "found", "missed", "wrongly_added", "f1"],
            *([row["label"]["name"], *(row[name] for name in columns)] for row in self.by_label),
        ]

    def right(self, label: Data) -> float | None:
        """The share of a label's held-out texts that got it."""
        support, _, hits = self._counts[label["number"]]
        return hits / support if support else None

    @cached_property
    def confusion(self) -> Matrix | None:
        """Of the labels that occur, or are predicted, among the held-out rows."""
        shown = [
            label for label in matrix_labels(self._labels) if any(self._counts[label["number"]])
        ]
        return self._matrix({label["number"]: label["title"] for label in shown}, "name")

    @cached_property
    def family_confusion(self) -> Matrix | None:
        """The same, with each label counted as its parent."""
        if not any(label["ancestors"] for label in self._labels):
            return None
        ordered = sorted(self._labels, key=lambda label: label["ancestors"][::-1])
        return self._matrix({label["number"]: _parent(label) for label in ordered}, "parent")

    def _matrix(self, names: dict[int, str], noun: str) -> Matrix | None:
        column = {name: place for place, name in enumerate(dict.fromkeys(names.values()))}
        sizes: Counter[str] = Counter()
        cells: dict[str, Counter[str]] = {name: Counter() for name in column}
        for actual, predicted, n in self._cells:
            if actual in names:
                sizes[names[actual]] += n
                if predicted in names:
                    cells[names[actual]][names[predicted]] += n
        rows = [
            Row(
                name,
                [
                    Cell(column[said], max(n / sizes[name], _FAINTEST), str(n), said != name)
                    for said, n in row.items()
                ],
                (count(sizes[name]), percent(row[name] / sizes[name] if sizes[name] else None)),
            )
            for name, row in cells.items()
        ]
        sheet: Sheet = [[f"actual_{noun}", f"predicted_{noun}", "texts"]]
        sheet += [[name, said, n] for name, row in cells.items() for said, n in row.items()]
        return Matrix(list(column), rows, sheet, ("Texts", "Right")) if self._cells else None

    @cached_property
    def mix_ups(self) -> list[Data]:
        """The commonest. `within` says whether both labels have one parent; None without a tree."""
        has_tree = any(label["ancestors"] for label in self._labels)
        kinds: dict[bool | None, list[Data]] = {False: [], True: [], None: []}
        for first, second, n in sorted(self._cells, key=lambda cell: -cell[2]):
            actual, predicted = self._labels[first], self._labels[second]
            within = _parent(actual) == _parent(predicted) if has_tree else None
            if first != second and len(self._labels) > 2:
                row = {"actual": actual, "predicted": predicted, "n": n, "within": within}
                kinds[within].append(row)
        return [row for rows in kinds.values() for row in rows[:_N_MIX_UPS]]

    @cached_property
    def mix_ups_sheet(self) -> Sheet:
        """The rows of `mix_ups`."""
        return [
            ["actual", "predicted", "texts", "same_family"],
            *(
                [row["actual"]["name"], row["predicted"]["name"], row["n"], row["within"]]
                for row in self.mix_ups
            ),
        ]


def _parent(label: Data) -> str:
    return str(next(iter(label["ancestors"]), label["name"]))
