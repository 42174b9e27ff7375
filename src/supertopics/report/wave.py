"""A tracked wave beside the corpus that its model was fitted on: its figures and its sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from supertopics.core.records import from_json, to_json
from supertopics.evaluation.themes.gaps import Gaps
from supertopics.report.building import gap_tables
from supertopics.report.charts import Axis, Sheet
from supertopics.report.data import Group
from supertopics.report.drivers import Breakdown
from supertopics.report.formats import SCORES, Measure, Units, count, share_of_texts
from supertopics.report.page import printable, render_page
from supertopics.report.sentences import Opening, Sentence, bold, gap_listing, say, theme
from supertopics.report.subjects import Name, ShownLabel

_CHANGE_COLUMNS = ("change", "low", "high", "p_adjusted", "clear")


@dataclass(frozen=True)
class WaveCounts:
    """The wave's texts, its labelled ones, and those that the model was fitted on, if it knows."""

    with_text: int
    labelled: int
    fitted_texts: int | None


@dataclass(frozen=True)
class NewSubject:
    """Words that were absent from the fitted corpus, if it `is_new`, or else much rarer there."""

    name: str
    words: list[str]
    share: float
    low: float | None
    high: float | None
    share_before: float | None
    is_new: bool
    example: str
    description: str = ""
    sentiments: dict[str, float] = field(default_factory=dict)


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
    read: WaveCounts
    trusted: bool
    cautions: list[str]
    notes: list[str]
    new_topics: list[NewSubject]
    themes: list[Change]
    gaps: list[dict[str, Any]]
    comparisons: list[dict[str, Any]]
    predictions: list[MeanPrediction]
    score: WaveScore | None
    versions: dict[str, str]


class WaveView:
    """`subjects` and `themes` pair each row with its name. The clear changes come first."""

    def __init__(self, data: TrackedWave) -> None:
        self.data = data
        self.subjects = [(Name(row.name, f"new-{n}"), row) for n, row in enumerate(data.new_topics)]
        self.themes = [
            (Name.of(row, row.theme, f"change-{n}"), row) for n, row in enumerate(data.themes)
        ]
        self.changed = [(name, row) for name, row in self.themes if row.clear]
        # A model of the first release kept nothing to compare with.
        self.compared = any(row.share_against is not None for row in data.themes)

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
            ["name", "theme", "sentiment", "share", "share_before", *_CHANGE_COLUMNS],
            *(
                [name.text, name.theme, name.sentiment, row.share, row.share_against]
                + [getattr(row, column) for column in _CHANGE_COLUMNS]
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
            Measure(self.data.target or ""),
        )

    @cached_property
    def prediction_units(self) -> Units:
        """Shares for labels. For a number, enough decimals to tell two means apart."""
        rows = self.data.predictions
        of_shares = any(row.label != "" for row in rows)
        return Units.showing((row.predicted / 4 for row in rows), of_shares=of_shares)

    def opening(self) -> Opening:
        """What is new, what changed, and whether to trust the model."""
        gaps = []
        if outcome := self.outcome:
            gaps = [gap_listing(outcome.leading or outcome.comparisons[0])]
        answer = Sentence(Markup(" ").join(part.html for part in self._answer()))
        return Opening(answer, gaps, list(self._limits()), f"What changed in {self.data.source}?")

    def _answer(self) -> Iterator[Sentence]:
        for name, subject in self.subjects[:1]:
            before = subject.share_before
            yield say(
                "{} is {}: it comes up in {} of texts{}.",
                theme(name),
                "a new subject" if subject.is_new else "much commoner now",
                share_of_texts(subject.share),
                "" if before is None else f", against {share_of_texts(before)} before",
            )
        if not self.compared:
            name, row = max(self.themes, key=lambda pair: pair[1].share)
            template = "The most mentioned theme is {}, in {} of texts."
            yield say(template, theme(name), share_of_texts(row.share))
            return
        if not self.subjects:
            yield say("No new subject stands out.")
        if not self.changed:
            yield say("None of the model’s themes clearly rose or fell.")
        for name, row in self.changed[:1]:
            yield say(
                "Of the model’s themes, {} changed most: {} {} from {} of texts to {}.",
                theme(name),
                name.agreeing("it", "they"),
                "rose" if (row.change or 0) > 0 else "fell",
                share_of_texts(row.share_against),
                share_of_texts(row.share),
            )

    def _limits(self) -> Iterator[Sentence]:
        data, cautions = self.data, self.data.cautions
        if not data.trusted and data.predictions:
            cautions = [
                " ".join(["Do not rely on the model’s predictions for this wave.", *cautions])
            ]
        yield from (say("{}", caution, caution=True) for caution in cautions)
        if score := data.score:
            kind = SCORES[score.name]
            yield say(
                "On the wave’s {}, {} is {}{}.",
                count(data.read.labelled, "labelled text"),
                kind.plain_noun,
                kind.plain(score.value),
                "" if score.before is None else f"; it was {kind.plain(score.before)} in the fit",
            )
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
