"""report_data.json: all that the page is drawn from, in a size that the corpus does not affect.

Quotations and words are kept by topic. Only the drivers and the gaps depend on how the topics are
grouped, so that edited themes can be drawn, and undone, without the texts. Topics and labels are
referred to by their positions, and a figure that can't be given is None.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from supertopics.core.errors import InputError
from supertopics.core.notes import Note, Severity
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.state import MismatchError, from_json, to_json
from supertopics.evaluation.assessment import Findings
from supertopics.evaluation.scores.diagnostics import Automation
from supertopics.evaluation.themes.evidence import CheckSummary, Overview
from supertopics.legacy.reports import upgraded

FORMAT_VERSION = 3
# No more than a page can use.
DIGITS = 10
SIDES = ("higher", "lower", "")


@dataclass(frozen=True)
class Remark:
    """A note once it is worded. One from an earlier format has no `code`."""

    code: str
    severity: Severity
    text: str

    @classmethod
    def of(cls, note: Note | str, otherwise: Severity, *, quotes: bool = True) -> "Remark":
        """A bare sentence has the severity `otherwise`."""
        if isinstance(note, str):
            return cls("", otherwise, note)
        return cls(note.code, note.severity, str(note if quotes else note.without_quotes()))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class RowCounts:
    """How the input's rows were used. `set_aside` counts them by reason."""

    rows: int = 0
    with_text: int = 0
    train: int = 0
    holdout: int = 0
    unlabelled: int = 0
    non_answers: int | None = 0
    set_aside: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Uncoded:
    """The `share` of all `passages` that have no theme."""

    passages: int
    share: float


@dataclass(frozen=True)
class About:
    """What was read and fitted.

    Attributes
    ----------
    sampled_from : the number of rows, if the page has only a sample of them
    learnt_from : the size of the sample, if only that taught and tested the model
    """

    source: str
    model_title: str
    model_method: str
    model_source: str
    task_reason: str
    split: str | None
    read: RowCounts
    settings: dict[str, Any]
    versions: dict[str, str]
    mention: str = ""
    sampled_from: int | None = None
    unsupported_codes: list[str] = field(default_factory=list)
    uncoded: Uncoded | None = None
    learnt_from: int | None = None


@dataclass(frozen=True)
class Outcome:
    """All that the page knows about the kind of target: its scores, and its baselines in words.

    Attributes
    ----------
    unit, mean_name : such as "points of NPS" and "NPS"; "points" for any other scale with two ends
    value_names : what some of its values stand for
    """

    scores: tuple[str, str]
    guess: str
    baseline: str
    one_label: bool
    unit: str = ""
    mean_name: str = ""
    value_names: list[tuple[float, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    """A row of the input.

    Attributes
    ----------
    quote : pieces that alternate between plain and highlighted; None without quotations
    longer : more of the text, for the reader to unfold
    """

    row: int
    id: str | None
    quote: list[str] | None
    longer: str = ""


@dataclass(frozen=True, kw_only=True)
class Excerpt(Document):
    """A text that mentions a topic with this `sentiment`, and its own target.

    `lot` is its place in a random order. Earlier formats kept the most typical, which have none.
    """

    sentiment: str = ""
    lot: int | None = None
    outcome: Any = None


@dataclass(frozen=True, kw_only=True)
class Mistake(Document):
    """`actual` and `predicted` are numbers, or lists of labels."""

    actual: list[int] | float | int
    predicted: list[int] | float | int
    confidence: float | None = None


@dataclass(frozen=True, kw_only=True)
class Suspect(Document):
    """A row of suspects.csv."""

    target: Any
    suggested: Any
    score: float


@dataclass(frozen=True)
class Suspects:
    """The first `rows` of the `n` in suspects.csv."""

    n: int = 0
    rows: list[Suspect] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Topic:
    """What the fit found and, from `name` on, how it is shown, as `core.themes.Topic` says.

    Attributes
    ----------
    label : the label that owns it
    by_model, described_by_model : whether a language model named it, and described it
    """

    words: list[str]
    distinctive: list[str]
    share: float
    coherence: float | None
    stability: float | None
    coefficient: float | None
    label: int | None
    documents: list[Excerpt]
    example: str = ""

    name: str = ""
    theme: str = ""
    side: str = ""
    sentiment: str = ""
    description: str = ""
    dropped: bool = False
    in_codebook: bool = False
    by_model: bool = False
    described_by_model: bool = False


@dataclass(frozen=True, kw_only=True)
class Label:
    """`topics` are its own if it `owns` any, and else the closest. `ancestors` go upward."""

    name: str
    ancestors: list[str] = field(default_factory=list)
    n: int
    topics: list[int]
    owns: bool


@dataclass(frozen=True)
class ThemeFacts:
    """A row of themes.csv."""

    theme: str
    parent: str | None
    description: str | None
    texts: int
    share: float | None
    share_low: float | None = None
    share_high: float | None = None
    checked: int = 0
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None


@dataclass(frozen=True, kw_only=True)
class Group:
    """The topics that a row is about: a theme's, or those of one of its sentiments or sides."""

    topics: list[int]
    theme: str = ""
    side: str = ""
    sentiment: str = ""


@dataclass(frozen=True, kw_only=True)
class Driver(Group):
    """A row of drivers.csv. It is `clear` if it is a finding. Checks `corrected` its effect."""

    rank: int
    label: int | None
    mentions: int
    mention_share: float
    mean_with: float | None
    mean_without: float | None
    effect: float | None
    low: float | None
    high: float | None
    p_adjusted: float | None
    impact: float | None
    impact_low: float | None
    impact_high: float | None
    stability: float | None
    clear: bool
    unstable: bool
    corrected: bool = False


@dataclass(frozen=True)
class DriverTable:
    """The `rows` that the page shows, in order, and what `evaluation`'s `Drivers` says of all."""

    rows: list[Driver]
    n_left_out: int
    n_clear_themes: int
    untested_labels: list[int | None]
    n_rows: int
    n_units: int
    held_out_only: bool
    against_average: bool
    notes: list[Remark]
    cautions: list[Remark]


@dataclass(frozen=True, kw_only=True)
class Step(Group):
    """A row of gaps.csv. Its share clearly `differs` or not, and its part `contributes` or not."""

    share: float
    share_against: float
    p_adjusted: float | None
    contribution: float | None
    low: float | None
    high: float | None
    differs: bool
    contributes: bool


@dataclass(frozen=True)
class Comparison:
    """One group against another. Its `steps`, the `others` and the `unexplained` make the `gap`."""

    segment: str
    against: str
    against_rest: bool
    label: int | None
    n: int
    n_against: int
    mean: float | None
    mean_against: float | None
    gap: float | None
    low: float | None
    high: float | None
    p_adjusted: float | None
    clear: bool
    thin: bool
    steps: list[Step]
    n_others: int
    others: float
    unexplained: float | None
    n_effective: float | None = None
    n_effective_against: float | None = None


@dataclass(frozen=True)
class GapColumn:
    """The comparisons by one column that are worth drawing."""

    by: str
    period: bool
    n_left_out: int
    comparisons: list[Comparison]


@dataclass(frozen=True)
class GapTables:
    """By each column of segments, and then by period."""

    columns: list[GapColumn] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Trend(Group):
    """A share for each period, or for each question."""

    shares: list[float]


@dataclass(frozen=True)
class OutcomeTrend:
    """For each period, the number's mean or this label's share, with its interval."""

    label: int | None
    means: list[float | None]
    low: list[float | None]
    high: list[float | None]


@dataclass(frozen=True)
class Timeline:
    """Periods in order. Its shares are of texts if `of_mentions`, else of words."""

    names: list[str]
    sizes: list[int]
    thin: list[bool]
    lines: list[Trend]
    of_mentions: bool = True
    outcomes: list[OutcomeTrend] = field(default_factory=list)


@dataclass(frozen=True)
class Questions:
    """The text columns. Each has its own base, the rows that answer it, counted and `effective`."""

    names: list[str]
    sizes: list[int]
    effective: list[float]
    lines: list[Trend]


@dataclass(frozen=True)
class LabelErrors:
    """Held-out texts by label: that have it, that got it, and both.

    `confusion` has an actual label, a predicted one and a count. Where a text has several labels,
    those are a missed one and a wrongly added one.
    """

    support: list[int]
    predicted: list[int]
    hits: list[int]
    confusion: list[tuple[int, int, int]]
    mistakes: list[Mistake]
    automation: list[Automation] | None = None


@dataclass(frozen=True)
class NumberErrors:
    """The `typical_error` is the median."""

    typical_error: float
    mistakes: list[Mistake]


@dataclass(frozen=True)
class ShareEffect:
    """Of 10 points more of a topic, on the label at this position or else on the number."""

    label: int | None
    estimate: float
    low: float | None
    high: float | None
    significant: bool
    extrapolated: bool


@dataclass(frozen=True)
class ShareEffects:
    """What format 1 has in place of drivers, which can't be made from it."""

    notes: list[str]
    by_topic: list[list[ShareEffect]]


@dataclass(frozen=True, kw_only=True)
class ReportData:
    """The whole file.

    Attributes
    ----------
    n_texts : the base of all shares, which non-answers are outside
    topics_are_the_model : whether the predictions come from the topics alone
    held_out_alike : whether all held-out rows have one target, so that no score means anything
    checkable : whether there were texts, and all are here, so that some can be drawn to check
    long_texts : whether they are documents, rather than answers or tickets
    topics_table : the rows of topics.csv as the fit wrote it
    parents : each one's shares of praise and of complaint
    merges : pairs of topics that look alike
    """

    about: About
    target: str
    outcome: Outcome | None
    topics_are_the_model: bool
    quoted: bool
    grouped: bool
    controls: list[str]
    n_texts: int
    n_held_out: int
    n_held_out_groups: int | None = None
    held_out_alike: bool = False
    checkable: bool = False
    long_texts: bool = False
    findings: Findings
    notes: list[Remark]
    cautions: list[Remark]
    share_notes: list[Remark]
    topics: list[Topic]
    labels: list[Label]
    topics_table: list[dict[str, Any]] = field(default_factory=list)
    merges: list[tuple[int, int]] = field(default_factory=list)
    label_errors: LabelErrors | None = None
    number_errors: NumberErrors | None = None
    suspects: Suspects = field(default_factory=Suspects)
    to_label_next: list[Document]

    themes: list[ThemeFacts] = field(default_factory=list)
    parents: dict[str, tuple[float, float]] = field(default_factory=dict)
    checks: CheckSummary = field(default_factory=CheckSummary)
    drivers: DriverTable | None = None
    gaps: GapTables = field(default_factory=GapTables)
    timeline: Timeline | None = None
    overview: Overview | None = None
    questions: Questions | None = None
    share_effects: ShareEffects | None = None

    def to_json(self) -> dict[str, Any]:
        """What the file holds."""
        return {"version": FORMAT_VERSION, **to_json(self, DIGITS)}

    def contradictions(self) -> Iterator[str]:
        """What is amiss in data that has all the right types."""
        drivers = self.drivers.rows if self.drivers else []
        comparisons = [each for column in self.gaps.columns for each in column.comparisons]
        groups: list[Group] = [*drivers, *(step for each in comparisons for step in each.steps)]
        kept = {number for number, topic in enumerate(self.topics) if not topic.dropped}
        if not kept or not all(group.topics and kept >= {*group.topics} for group in groups):
            yield "it lacks topics"
        labels = {row.label for rows in (self.topics, drivers, comparisons) for row in rows}
        by_topic = self.share_effects.by_topic if self.share_effects else [[]] * len(self.topics)
        if len(by_topic) != len(self.topics):
            yield "its effects are not those of its topics"
        labels |= {effect.label for effects in by_topic for effect in effects}
        n_counted = len(self.label_errors.support if self.label_errors else self.labels)
        if not labels <= {None, *range(len(self.labels))} or n_counted != len(self.labels):
            yield "it lacks labels"
        named: list[Topic | Group] = [*self.topics, *groups]
        if any(row.side not in SIDES or row.sentiment not in SENTIMENTS for row in named):
            yield "it has an unknown side or sentiment"
        found, names = self.findings, set(self.outcome.scores if self.outcome else ())
        if found.holdout and not (
            found.baselines and found.differences and set(found.holdout.values) == names
        ):
            yield "it lacks scores"


def read_report(stored: object) -> ReportData:
    """From what the file holds. Whatever is missing, or of the wrong type, is the file's fault."""
    try:
        data = from_json(dict[str, Any], stored)
        if (version := from_json(int, data.get("version"), "/version")) > FORMAT_VERSION:
            raise InputError(
                f"report_data.json has format {version}, from a newer supertopics; this one reads "
                f"format {FORMAT_VERSION}. Upgrade supertopics to draw it."
            )
        read = from_json(ReportData, upgraded(data, version))
        if dangling := next(read.contradictions(), None):
            raise MismatchError(dangling)
    except MismatchError as error:
        raise InputError(
            f"report_data.json is damaged ({error}). Run supertopics fit again to make a new one."
        ) from error
    return read
