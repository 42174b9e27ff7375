"""Tracked waves beside the corpus that their model was fitted on: figures and sentences."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from supertopics.core.state import from_json, to_json
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.gaps import Gaps
from supertopics.report.building import gap_tables
from supertopics.report.charts import Axis, Sheet
from supertopics.report.data import Group
from supertopics.report.drivers import Breakdown
from supertopics.report.formats import (
    SCORES,
    Measure,
    Units,
    count,
    percent,
    share_of_texts,
    shorten,
)
from supertopics.report.page import printable, render_page
from supertopics.report.sentences import (
    Item,
    Listing,
    Opening,
    Sentence,
    base_of,
    bold,
    gap_listing,
    left_out,
    listed,
    say,
    theme,
)
from supertopics.report.subjects import Name, ShownLabel

_CHANGE_COLUMNS = ("change", "low", "high", "p_adjusted", "clear")
_POINTS = Units(1, of_shares=True)
# As many as fit the first screen, and as many lines as can be told apart.
_N_PROPOSED, _N_CHANGED, _N_LINES = 3, 5, 5
# A theme leads in place of one of its sentiments if it moved this much further.
_AS_A_WHOLE = 1.5
_USUAL = 0.05
_DOUBTS = {
    "chance": "could be chance",
    "untested": "not tested",
    "general": "fell no more than the other themes",
}


@dataclass(frozen=True)
class WaveCounts:
    """The wave's rows, and the answers that the model was fitted on, if it knows."""

    rows: int
    with_text: int
    non_answers: int
    labelled: int
    effective: float
    fitted_texts: int | None

    @property
    def answers(self) -> int:
        return self.with_text - self.non_answers


@dataclass(frozen=True)
class NewSubject:
    """A proposed theme. Its words were absent from the fit if it `is_new`, or else much rarer.

    Attributes
    ----------
    word_shares : the texts that hold the first of its `words`, in the fit and now
    sentiments : the part of its mentions with each; empty if the model reads none
    widens : a topic of the theme that it would give more words, or None for a new theme
    """

    name: str
    description: str
    words: list[str]
    share: float
    low: float | None
    high: float | None
    word_shares: tuple[float | None, float]
    is_new: bool
    example: str
    sentiments: dict[str, float]
    widens: int | None

    @property
    def usual_sentiments(self) -> list[str]:
        """Those that deserve a topic, the commonest first."""
        ranked = sorted(self.sentiments, key=lambda name: -self.sentiments[name])
        return [name for name in ranked if self.sentiments[name] >= _USUAL]

    @property
    def tone(self) -> str:
        """Such as "69% complaints, 26% neutral"."""
        nouns = {"complaint": "complaints", "praise": "praise", "neutral": "neutral"}
        return ", ".join(f"{percent(self.sentiments[s])} {nouns[s]}" for s in self.usual_sentiments)

    @property
    def colour(self) -> str:
        usual = (name for name in ("praise", "complaint") if self.sentiments.get(name, 0) > 0.5)
        return next(usual, "c2")

    @property
    def evidence(self) -> str:
        """Only words were counted in the fit, so only a word can be compared."""
        before, now = self.word_shares
        if before is None:
            return f"The model doesn’t know the word “{self.words[0]}”."
        earlier = share_of_texts(before) if before else "next to none"
        return f"The word “{self.words[0]}” went from {earlier} of texts to {share_of_texts(now)}."


@dataclass(frozen=True)
class Spillover:
    """The `subject` that may account for a theme's rise, and its share in the other texts."""

    subject: str
    elsewhere: float | None


@dataclass(frozen=True, kw_only=True)
class Change(Group):
    """In the share of texts that mention it. There is only the `share` with nothing to compare."""

    share: float
    share_against: float | None
    change: float | None
    low: float | None
    high: float | None
    p_adjusted: float | None
    clear: bool | None
    doubt: str = ""
    spillover: Spillover | None = None

    @property
    def why_unclear(self) -> str:
        if (spilt := self.spillover) is None:
            return _DOUBTS.get(self.doubt, "")
        rest = "" if spilt.elsewhere is None else f" (elsewhere {share_of_texts(spilt.elsewhere)})"
        return f"may be texts on “{spilt.subject}”{rest}"


@dataclass(frozen=True)
class Level:
    """A row of trend.csv: a theme's `share` in one wave, or else the outcome's `mean`."""

    wave: str
    texts: int
    theme: str
    side: str
    sentiment: str
    label: Any
    share: float | None
    mean: float | None
    low: float | None
    high: float | None
    change: float | None
    p_adjusted: float | None

    @property
    def value(self) -> float | None:
        return self.share if self.theme else self.mean

    @property
    def clear(self) -> bool:
        """Whether it differs from the wave before."""
        return self.p_adjusted is not None and self.p_adjusted < FINDING_LEVEL


@dataclass(frozen=True)
class Line:
    """A theme or an outcome, wave by wave; None where a wave lacks it."""

    name: Name
    levels: list[Level | None]

    def of(self, field: str) -> list[Any]:
        return [level and getattr(level, field) for level in self.levels]

    @property
    def is_whole(self) -> bool:
        return not (self.name.sentiment or self.name.side)

    @property
    def range(self) -> float:
        return float(np.ptp([value for value in self.of("value") if value is not None] or [0]))

    @property
    def series(self) -> tuple[Any, ...]:
        """As `parts.lines` takes it."""
        return self.name.text, self.of("value"), self.of("low"), self.of("high")


@dataclass(frozen=True)
class MeanPrediction:
    """Of a label or, where that is "", of the number."""

    label: Any
    predicted: float
    predicted_before: float | None
    actual: float | None


@dataclass(frozen=True)
class WaveScore:
    """The main score on the wave's labelled texts, and on those held out in the fit."""

    name: str
    value: float | None
    before: float | None


@dataclass(frozen=True)
class TrackedWave:
    """What the page reads of `track`'s metrics.json. `gaps` and `comparisons` are tables' rows."""

    source: str
    against: str
    target: str | None
    unit: str
    measure: str
    better: str | None
    weight: str | int | None
    can_adopt: bool
    read: WaveCounts
    trusted: bool
    cautions: list[str]
    notes: list[str]
    new_topics: list[NewSubject]
    themes: list[Change]
    gaps: list[dict[str, Any]]
    comparisons: list[dict[str, Any]]
    trend: list[Level]
    predictions: list[MeanPrediction]
    score: WaveScore | None
    versions: dict[str, str]


def _one_a_theme(moves: Iterable[tuple[Line, float]]) -> list[Line]:
    """Of each theme, the part that moved most, or the whole. The largest move comes first."""
    found: dict[str, tuple[Line, float]] = {}
    for line, size in sorted(moves, key=lambda m: -m[1] / (_AS_A_WHOLE if m[0].is_whole else 1)):
        found.setdefault(line.name.theme, (line, size))
    return [line for line, _ in sorted(found.values(), key=lambda move: -move[1])]


class WaveView:
    """`subjects` and `themes` pair each row with its name. The clear changes come first."""

    def __init__(self, data: TrackedWave) -> None:
        self.data, self.measure = data, Measure(data.target or "", data.unit, data.better)
        self.subjects = [(Name(row.name, f"new-{n}"), row) for n, row in enumerate(data.new_topics)]
        self.themes = [
            (Name.of(row, row.theme, f"change-{n}"), row) for n, row in enumerate(data.themes)
        ]
        self.changed = [(name, row) for name, row in self.themes if row.clear]
        # A model of the first release kept nothing to compare with.
        self.compared = any(row.share_against is not None for row in data.themes)
        self.waves = list(dict.fromkeys(level.wave for level in data.trend))
        self.lines = self._lines([level for level in data.trend if level.theme])
        self.wholes = [line for line in self.lines if line.is_whole] or self.lines

    def _lines(self, levels: list[Level]) -> list[Line]:
        """Those that range furthest first."""
        found: dict[Name, dict[str, Level]] = {}
        for level in levels:
            outcome = str(level.label) or self.data.measure or self.measure.name
            side = "" if level.sentiment else level.side
            name = Name(level.theme or outcome, None, level.sentiment, side)
            found.setdefault(name, {})[level.wave] = level
        lines = [Line(name, [*map(own.get, self.waves)]) for name, own in found.items()]
        return sorted(lines, key=lambda line: -line.range)

    @cached_property
    def outcome_lines(self) -> list[Line]:
        """One of two labels says it all."""
        lines = self._lines([level for level in self.data.trend if not level.theme])
        return lines[1:] if len(lines) == 2 else lines[:_N_LINES]

    @cached_property
    def movers(self) -> list[Line]:
        """The themes that range furthest."""
        return _one_a_theme((line, line.range) for line in self.lines)[:_N_LINES]

    def trend_sheet(self, lines: list[Line]) -> Sheet:
        columns = ["wave", "texts", "value", "low", "high", "change", "p_adjusted"]
        rows = ((line.name.text, level) for line in lines for level in line.levels if level)
        return [
            ["name", *columns],
            *([name, *(getattr(v, c) for c in columns)] for name, v in rows),
        ]

    def colour(self, row: Change) -> str:
        """By whether the change is good news, where that is known."""
        if not row.clear:
            return "neutral"
        is_good = {"praise": True, "complaint": False}.get(row.sentiment)
        if row.side and not row.sentiment:
            is_good = self.measure.is_good(1 if row.side == "higher" else -1)
        return "c2" if is_good is None else "good" if is_good == ((row.change or 0) > 0) else "bad"

    @cached_property
    def axis(self) -> Axis:
        """Of the changes with their intervals or, without those, of the shares."""
        rows = self.data.themes
        if not self.compared:
            return Axis.of_shares([0, *(row.share for row in rows)])
        return Axis.of_shares(
            [0, *(end for r in rows for end in (r.change, r.low, r.high))], unit=""
        )

    @cached_property
    def sheet(self) -> Sheet:
        """The rows of `themes`."""
        return [
            ["name", "theme", "sentiment", "share", "share_before", *_CHANGE_COLUMNS, "why_not"],
            *(
                [name.text, name.theme, name.sentiment, row.share, row.share_against]
                + [getattr(row, column) for column in (*_CHANGE_COLUMNS, "why_unclear")]
                for name, row in self.themes
            ),
        ]

    @cached_property
    def outcome(self) -> Breakdown | None:
        """The change in outcome, if the wave has one."""
        table, comparisons = (
            pd.DataFrame([{k: np.nan if v is None else v for k, v in row.items()} for row in rows])
            for rows in (self.data.gaps, self.data.comparisons)
        )
        if comparisons.empty or comparisons["gap"].isna().all():
            return None
        names = [str(label) for label in comparisons["label"] if label != ""]
        labels = [
            ShownLabel(
                name=name,
                title=name,
                number=n,
                n=0,
                topics=[],
                owns=False,
                colour="",
            )
            for n, name in enumerate(names)
        ]
        anchors = {tuple(row.topics): name.anchor for name, row in self.themes}
        (column,) = gap_tables(Gaps(table, comparisons, []), names).columns
        return Breakdown(
            column,
            0,
            labels,
            lambda g: Name.of(g, g.theme, anchors.get(tuple(g.topics))),
            self.measure,
        )

    @cached_property
    def outcome_units(self) -> Units:
        """Those of the change in outcome or, without one, enough to tell two predictions apart."""
        if self.outcome:
            return self.outcome.units
        rows = self.data.predictions
        labels = [row.label for row in rows] + [v.label for v in self.data.trend if not v.theme]
        of_shares = any(label != "" for label in labels)
        sizes = (mean / 4 for row in rows for mean in (row.predicted, row.actual or 0))
        return Units.showing(sizes, of_shares=of_shares)

    def opening(self) -> Opening:
        """What is new, what changed, and whether to trust the model."""
        gaps = []
        if outcome := self.outcome:
            gap = gap_listing(outcome.leading or outcome.comparisons[0])
            what = self.data.measure or shorten(self.measure.name, 40)
            gaps = [replace(gap, title=what + gap.title.removeprefix(f"By {gap.by}"))]
        answer = Sentence(Markup(" ").join(part.html for part in self._answer()))
        title, lists = f"What changed in {shorten(self.data.source, 80)}?", [*self._lists()]
        return Opening(answer, gaps, [*self._limits()], title, self._base(), lists=lists)

    def _answer(self) -> Iterator[Sentence]:
        new = [(name, row) for name, row in self.subjects if row.widens is None]
        size, changed = self._largest_change()
        said = [changed, say("No new subject stands out.")] if self.compared else [changed]
        for name, row in new[:1]:
            kind = "a new subject" if row.is_new else "much commoner now"
            subject = say("{} is {}, in {} of texts.", theme(name), kind, share_of_texts(row.share))
            said = [subject, changed] if row.share > size else [changed, subject]
        yield from said
        if len(self.waves) > 2:
            yield self._since_the_last()

    def _largest_change(self) -> tuple[float, Sentence]:
        if not self.compared:
            name, row = max(self.themes, key=lambda pair: pair[1].share)
            template = "The most mentioned theme is {}, in {} of texts."
            return 0, say(template, theme(name), share_of_texts(row.share))
        if not self.changed:
            return 0, say("No theme clearly rose or fell.")
        name, row = self.changed[0]
        before, now = row.share_against or 0, row.share
        for line in (line for line in self.wholes if line.name == Name(name.theme)):
            first, *_, last = line.of("value")
            if (last - first) / (now - before) > _AS_A_WHOLE:
                name, before, now = replace(line.name, anchor="trend"), first, last
        return abs(now - before), say(
            "{} changed most: {} {} from {} of texts to {}.",
            theme(name, opens=True),
            name.agreeing("it", "they"),
            "rose" if now > before else "fell",
            *map(share_of_texts, (before, now)),
        )

    def _since_the_last(self) -> Sentence:
        steps = [(line, line.of("change")[-1]) for line in self.lines if line.of("clear")[-1]]
        parts = [
            Markup("{} {} most").format(theme(line.name), way)
            for way, sign in (("rose", 1), ("fell", -1))
            for line in _one_a_theme((own, sign * n) for own, n in steps if sign * n > 0)[:1]
        ]
        said = Markup(", and ").join(parts) or "no theme has clearly moved"
        waves = map(bold, (self.waves[0], self.waves[-2]))
        return say("That is against {}. Since {}, {}.", *waves, said)

    def _lists(self) -> Iterator[Listing]:
        def more(n: int) -> str:
            return f"And {n:,} more." * (n > 0)

        if self.changed:
            largest = abs(self.changed[0][1].change or 1)
            items = [
                Item.of(
                    name,
                    figure=_POINTS.size(row.change or 0, signed=True),
                    detail="From {} of texts to {}".format(
                        *map(share_of_texts, (row.share_against, row.share))
                    ),
                    colour=self.colour(row),
                    size=abs(row.change or 0) / largest,
                )
                for name, row in self.changed[:_N_CHANGED]
            ]
            yield Listing(
                "Rose and fell", items, note=more(len(self.changed[_N_CHANGED:])), anchor="changes"
            )
        if new := [(name, row) for name, row in self.subjects if row.widens is None]:
            items = [
                Item.of(
                    name,
                    figure=f"{share_of_texts(row.share)} of texts",
                    detail=row.tone or shorten(row.description, 60),
                    quote=shorten(row.example, 150),
                    colour=row.colour,
                )
                for name, row in new[:_N_PROPOSED]
            ]
            yield Listing("New subjects", items, note=more(len(new[_N_PROPOSED:])), anchor="new")

    def _base(self) -> str:
        read, weight = self.data.read, self.data.weight
        return (
            f"Shares are of {base_of(read.answers, read.effective)}"
            + f", weighted by “{weight}”" * (weight is not None)
            + left_out(read.rows - read.with_text, read.non_answers)
            + (f", against {read.fitted_texts:,} in the fit." if read.fitted_texts else ".")
            + " Lower scores are better."
            * (self.data.better == "low" and not self.outcome_units.of_shares)
        )

    def _limits(self) -> Iterator[Sentence]:
        """One warning, and its reasons each apart."""
        data = self.data
        if not data.trusted and data.predictions:
            yield say("Do not rely on the model’s predictions for this wave.", caution=True)
        elif not data.trusted:
            yield say("The model’s themes miss much of this wave.", caution=True)
        if (score := data.score) and score.value is not None:
            kind, texts = SCORES[score.name], count(data.read.labelled, "labelled text")
            noun, written = kind.plain_noun, kind.plain
            if kind.nothing and score.value <= 0:
                noun = f"the model does no better than guessing their average: {kind.noun}"
                written = kind.written
            before = "" if score.before is None else f", against {written(score.before)} in the fit"
            yield say("On {}, {} is {}{}.", texts, noun, written(score.value), before)
        yield from (say("{}", caution) for caution in data.cautions)
        if swollen := [name for name, row in self.themes if row.spillover]:
            template = "The rise in {} is no finding: it may be a new subject’s texts."
            yield say(template, listed(map(theme, swollen), 2))
        if not self.compared:
            yield say("This model kept nothing to compare a wave with. Fit it again for that.")
        elif data.trusted and data.predictions:
            template = "Nothing in this wave speaks against the model’s predictions of {}."
            yield say(template, bold(data.target or "its target"))


def render_tracking(metrics: Mapping[str, Any]) -> str:
    """The self-contained page of a tracked wave, from the content of its metrics.json."""
    view = WaveView(printable(from_json(TrackedWave, to_json(metrics))))
    return render_page("tracking.html", data=view.data, view=view, opening=view.opening())


def tracking_finding(metrics: Mapping[str, Any]) -> list[str]:
    """The sentences of that page's first screen, as plain text."""
    view = WaveView(printable(from_json(TrackedWave, to_json(metrics))))
    return [sentence.text for sentence in view.opening().sentences]
