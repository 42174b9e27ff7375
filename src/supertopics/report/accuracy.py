"""How well the model predicts: its scores beside their baselines, and the labels it mixes up."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from supertopics.evaluation.scores.held_out import LevelScores
from supertopics.evaluation.stats.intervals import Lead, Scores
from supertopics.report.charts import Axis, Cell, Matrix, Row, Sheet
from supertopics.report.data import LabelErrors, ReportData
from supertopics.report.formats import SCORES, count, percent
from supertopics.report.subjects import ShownLabel, largest_labels, matrix_labels

_N_MIX_UPS = 6
# Even a single text shows as a faint cell.
_FAINTEST = 0.08


class ScoreChart:
    """`names` are the two scores' keys in metrics.json, and `main` is how the first is worded."""

    def __init__(self, data: ReportData) -> None:
        self.found = found = data.findings
        assert data.outcome and found.holdout and found.baselines and found.differences
        self.names, self.guess = data.outcome.scores, data.outcome.guess
        self.name, self.main = self.names[0], SCORES[self.names[0]]
        self.model, self.baselines, self.leads = found.holdout, found.baselines, found.differences
        self.only_topics, self._n_labels = data.topics_are_the_model, len(data.labels)
        self.alone = None if self.only_topics else found.topics_alone
        rows = [
            ("This model", self.model, "c0"),
            ("Its topics alone", self.alone, "pale"),
            ("Word counts (TF-IDF)", self.baselines.tfidf, "neutral"),
            (self.guess.capitalize(), self.baselines.trivial, "neutral"),
        ]
        if controls := found.controls:
            rows.append(("Controls alone", controls.controls_alone, "neutral"))
            rows.append(("Controls and text", controls.with_text, "pale"))
        self.rows = [(title, scores, colour) for title, scores, colour in rows if scores]

    def value(self, scores: Scores) -> float:
        """The main score."""
        return scores.values[self.name]

    def plain(self, scores: Scores) -> str:
        """The main score, as the first screen writes it."""
        return self.main.plain(self.value(scores))

    @property
    def beats_guessing(self) -> bool:
        """Whether the model does."""
        return self._beats(self.model, self.leads.model_over_trivial)

    @property
    def topics_predict(self) -> bool:
        """Judged on the topics' own score, which is the model's only if it uses nothing else."""
        if self.only_topics:
            return self.beats_guessing
        return self._beats(self.alone, self.leads.topics_over_trivial)

    def _beats(self, own: Scores | None, lead: Lead | None) -> bool:
        # After a drift, a model can beat last period's average and still explain nothing.
        return bool(own and lead and lead.is_ahead and self.value(own) > 0)

    @cached_property
    def axis(self) -> Axis:
        """Up to a perfect score, from 0 or as far below it as a score goes, within reason."""
        lowest = min(row.bounds(self.name)[0] or self.value(row) for _, row, _ in self.rows)
        return Axis(min(max(lowest, -1), 0), 1, [])

    @cached_property
    def sheet(self) -> Sheet:
        """A row for the model and for each rival."""
        header = [name + end for name in self.names for end in ("", "_low", "_high")]
        return [
            ["predictor", *header],
            *(
                [title, *(v for name in self.names for v in (row.values[name], *row.bounds(name)))]
                for title, row, _ in self.rows
            ),
        ]

    @cached_property
    def levels(self) -> list[LevelScores]:
        """The scores for the labels, and then for each level of their tree, if any."""
        own = LevelScores(**vars(self.model), level=0, n_parents=self._n_labels)
        return [own, *self.found.hierarchy.levels] if self.found.hierarchy else []

    @cached_property
    def levels_sheet(self) -> Sheet:
        """The rows of `levels`."""
        rows = [
            [
                row.level,
                row.n_parents if row.level else None,
                self.value(row),
                *row.bounds(self.name),
            ]
            for row in self.levels
        ]
        return [["level", "families", self.name, "low", "high"], *rows]


@dataclass(frozen=True)
class LabelCounts:
    """A label's held-out texts, those of them that got it, and the others that did."""

    label: ShownLabel
    support: int
    hits: int
    added: int

    @property
    def missed(self) -> int:
        """Those that didn't get it."""
        return self.support - self.hits

    @property
    def recall(self) -> float | None:
        """None if no held-out text has it."""
        return self.hits / self.support if self.support else None

    @property
    def f1(self) -> float | None:
        """None if no held-out text has it."""
        return 2 * self.hits / (self.support + self.hits + self.added) if self.support else None


@dataclass(frozen=True)
class MixUp:
    """`within` says whether both labels have one parent; None without a tree."""

    actual: ShownLabel
    predicted: ShownLabel
    n: int
    within: bool | None


class Confusions:
    """Which labels the model gets right, and which it takes for each other."""

    def __init__(self, errors: LabelErrors, labels: list[ShownLabel]) -> None:
        self._labels, self._cells = labels, errors.confusion
        self._has_tree = any(label.ancestors for label in labels)
        rows = zip(labels, errors.support, errors.hits, errors.predicted, strict=True)
        self.counts = [LabelCounts(label, n, hits, said - hits) for label, n, hits, said in rows]

    @cached_property
    def by_label(self) -> list[LabelCounts]:
        """The weakest first, and last those that no held-out text has."""
        rows = [self.counts[label.number] for label in largest_labels(self._labels)]
        return sorted(rows, key=lambda row: 2 if row.f1 is None else row.f1)

    @cached_property
    def matrix(self) -> Matrix | None:
        """Of the labels that occur, or are predicted, among the held-out rows."""
        rows = (self.counts[label.number] for label in matrix_labels(self._labels))
        names = {row.label.number: row.label.title for row in rows if row.support or row.added}
        return self._matrix(names, "name")

    @cached_property
    def parent_matrix(self) -> Matrix | None:
        """The same, with each label counted as its parent."""
        ordered = sorted(self._labels, key=lambda label: label.ancestors[::-1])
        names = {label.number: _parent(label) for label in ordered}
        return self._matrix(names, "parent") if self._has_tree else None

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
    def mix_ups(self) -> list[MixUp]:
        """The commonest across parents, and then those within one."""
        kinds: dict[bool | None, list[MixUp]] = {False: [], True: [], None: []}
        for first, second, n in sorted(self._cells, key=lambda cell: -cell[2]):
            actual, predicted = self._labels[first], self._labels[second]
            within = _parent(actual) == _parent(predicted) if self._has_tree else None
            if first != second and len(self._labels) > 2:
                kinds[within].append(MixUp(actual, predicted, n, within))
        return [row for rows in kinds.values() for row in rows[:_N_MIX_UPS]]


def _parent(label: ShownLabel) -> str:
    return next(iter(label.ancestors), label.name)
