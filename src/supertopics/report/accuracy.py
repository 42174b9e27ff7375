"""How well the model predicts: its scores beside their baselines, and the labels it mixes up."""

from dataclasses import dataclass, field
from functools import cached_property

from supertopics.evaluation.stats.intervals import Lead, Scores
from supertopics.report.charts import Axis, Sheet
from supertopics.report.data import LabelErrors, Mistake, ReportData
from supertopics.report.formats import SCORES
from supertopics.report.subjects import ShownLabel


class ScoreChart:
    """`names` are the two scores' keys in metrics.json, and `main` is how the first is worded."""

    def __init__(self, data: ReportData) -> None:
        self.found = found = data.findings
        assert data.outcome and found.holdout and found.baselines and found.differences
        self.names, self.guess = data.outcome.scores, data.outcome.guess
        self.name, self.main = self.names[0], SCORES[self.names[0]]
        self.model, self.baselines, self.leads = found.holdout, found.baselines, found.differences
        self.only_topics = data.topics_are_the_model
        self.levels = found.hierarchy.levels if found.hierarchy else []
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


@dataclass(frozen=True)
class LabelCounts:
    """A label's held-out texts, those of them that got it, and the others that did.

    `taken_for` has the commonest first, and `mistakes` are some of the texts that didn't get it.
    """

    label: ShownLabel
    support: int = 0
    hits: int = 0
    added: int = 0
    taken_for: list[tuple[ShownLabel, int]] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)

    @property
    def missed(self) -> int:
        """Those that didn't get it."""
        return self.support - self.hits

    @property
    def recall(self) -> float | None:
        """None if no held-out text has it."""
        return self.hits / self.support if self.support else None

    @property
    def precision(self) -> float | None:
        """None if no held-out text got it."""
        return self.hits / (self.hits + self.added) if self.hits + self.added else None

    @property
    def weakness(self) -> tuple[float, int]:
        """A key that puts first the least often found, and of those the largest."""
        return 2 if self.recall is None else self.recall, -self.support


def label_counts(errors: LabelErrors | None, labels: list[ShownLabel]) -> list[LabelCounts]:
    """By the labels' positions."""
    if errors is None:
        return [LabelCounts(label) for label in labels]
    rows = zip(labels, errors.support, errors.hits, errors.predicted, strict=True)
    counts = [LabelCounts(label, n, hits, said - hits) for label, n, hits, said in rows]
    for actual, predicted, n in sorted(errors.confusion, key=lambda cell: -cell[2]):
        if actual != predicted:
            counts[actual].taken_for.append((labels[predicted], n))
    for mistake in errors.mistakes:
        assert isinstance(mistake.actual, list) and isinstance(mistake.predicted, list)
        for missed in set(mistake.actual) - set(mistake.predicted):
            counts[missed].mistakes.append(mistake)
    return counts
