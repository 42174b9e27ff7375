"""What the first screen is made of, and its sentences on gaps and on trust.

Each is read from the same view as the table that it sums up. They are safe HTML, in which
users' words are escaped and themes are links.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from supertopics.evaluation.stats.intervals import Scores
from supertopics.evaluation.themes.checks import MIN_CHECKS
from supertopics.report.accuracy import ScoreChart
from supertopics.report.charts import Lines
from supertopics.report.drivers import NamedStep, Ranking, Waterfall
from supertopics.report.formats import count, direction, fixed, share_of_texts, shorten
from supertopics.report.subjects import Name
from supertopics.report.view import View

# Users' text is escaped, so the only tags in a sentence are those that we put there.
_LINK_TAG = re.compile(r"</?a\b[^>]*>")
_NAME_LENGTH, _N_STEPS = 80, 3
# A part of a gap that isn't clear is still named if it is this much of the whole.
_SIZEABLE = 0.1
# With fewer groups than this, a result says more about these groups than about others.
_FEW_GROUPS = 30


@dataclass(frozen=True)
class Sentence:
    """`caution` marks what a reader must know before trusting the rest."""

    html: Markup
    caution: bool = False

    @property
    def unlinked(self) -> Markup:
        """For a notebook, which has no cards to link to."""
        return Markup(_LINK_TAG.sub("", self.html))

    @property
    def text(self) -> str:
        """For the terminal."""
        return self.html.striptags()


def say(template: str, *values: object, caution: bool = False, **named: object) -> Sentence:
    """Fill in a template. Every value is escaped, unless it is Markup itself."""
    return Sentence(Markup(template).format(*values, **named), caution)


def bold(text: str) -> Markup:
    """A column, a label or a group."""
    return Markup("<b><bdi>{}</bdi></b>").format(shorten(text, _NAME_LENGTH))


def link(anchor: str | None, text: object) -> Markup:
    """Plain text where there is nothing to link to."""
    return Markup('<a href="#{}">{}</a>' if anchor else "{1}").format(anchor, text)


def theme(name: Name, *, opens: bool = False) -> Markup:
    """A theme with its sentiment or its side. It has a capital if it `opens` a sentence."""
    text = Markup("<bdi>{}</bdi>").format(shorten(name.theme, _NAME_LENGTH))
    named = Markup("“{}”").format(link(name.anchor, text))
    return (name.lead_in.capitalize() if opens else name.lead_in) + named + name.tail


def listed(items: Iterable[Markup], most: int = 4) -> Markup:
    """As "a, b and c", or with the number of those beyond the first `most`."""
    names = list(items)
    if len(names) > most + 1:
        names[most:] = [Markup(f"{len(names) - most:,} more")]
    *first, last = names
    return Markup(", ").join(first) + " and " + last if first else last


@dataclass(frozen=True)
class Figure:
    """A number to show large. `colour` is a CSS class. A `summary` is printed in its place."""

    value: str
    caption: str
    colour: str = "c0"
    summary: Sentence | None = None


@dataclass(frozen=True, kw_only=True)
class Item:
    """A row of a list, in words.

    Attributes
    ----------
    size : the length of its bar, from 0 to 1
    depth : under how many parents it stands
    theme, sentiment, side, label, question : which texts it is about
    anchor : where the page has those
    share : of the texts that mention the theme
    """

    title: str
    figure: str = ""
    detail: str = ""
    quote: str = ""
    colour: str = "c0"
    size: float | None = None
    depth: int = 0
    theme: str = ""
    sentiment: str = ""
    side: str = ""
    label: str = ""
    question: str = ""
    share: float | None = None
    anchor: str | None = None

    @classmethod
    def of(cls, name: Name, **others: Any) -> "Item":
        """About a theme."""
        named: dict[str, Any] = {
            "theme": name.theme,
            "sentiment": name.sentiment,
            "side": name.side,
        }
        return cls(title=name.text, anchor=name.anchor, **named, **others)


@dataclass(frozen=True)
class Listing:
    """A short list. One that is `compact` has a line to a row.

    That of a gap also has its `figure`, its groups, a `summary` to print in its place and, by
    period, the outcome's `trend`.
    """

    title: str
    items: list[Item]
    figure: Figure | None = None
    note: str = ""
    compact: bool = False
    by: str = ""
    segment: str = ""
    against: str = ""
    summary: Sentence | None = None
    trend: Lines | None = None
    anchor: str | None = None


@dataclass(frozen=True)
class Opening:
    """The first screen. `limits` has the most serious first, and `base` is that of the shares."""

    answer: Sentence
    gaps: list[Listing] = field(default_factory=list)
    limits: list[Sentence] = field(default_factory=list)
    title: str = ""
    base: str = ""
    figures: list[Figure] = field(default_factory=list)
    lists: list[Listing] = field(default_factory=list)

    @property
    def sentences(self) -> list[Sentence]:
        """What a terminal or a notebook says of it, beside the ranking."""
        shown: list[Figure | Listing] = [*self.figures, *self.gaps]
        summaries = [each.summary for each in shown if each.summary]
        return [self.answer, *summaries, *self.limits, *[say("{}", self.base)] * bool(self.base)]


def base_of(n: int, effective: float | None, noun: str = "text") -> str:
    """A count and, where weights make it worth less, its effective base."""
    is_less = effective is not None and round(effective) < n
    return count(n, noun) + (f" (effective base {round(effective or 0):,})" if is_less else "")


def share_base(view: View) -> str:
    """That of the themes' shares, as a figure's caption states it."""
    data = view.data
    texts = base_of(data.n_texts, data.overview.texts.effective if data.overview else None)
    return texts + (f", weighted by “{data.findings.weight}”" if data.findings.weight else "")


def left_out(n_blank: int, n_non_answers: int | None) -> str:
    """The clause that says which rows are outside a base."""
    outside = {"blank row": n_blank, "non-answer": n_non_answers}
    apart = " and ".join(count(n, noun) for noun, n in outside.items() if n)
    return apart and f", without {apart}"


def base(view: View) -> str:
    """Which rows the figures are of, and which end of the scale is good."""
    data, read = view.data, view.data.about.read
    text = (
        f"Shares are of {share_base(view)}{left_out(read.rows - read.with_text, read.non_answers)}."
    )
    if data.overview and data.overview.labelled.n > data.n_texts and not view.routes:
        rows = base_of(data.overview.labelled.n, data.overview.labelled.effective, "row")
        text += f" The outcome’s figures are of all {rows} that have one."
    if view.measure.better == "low" and not view.labels:
        text += " Lower scores are better."
    return text


# What differs between two groups or periods, read from their waterfall.


def gap(waterfall: Waterfall) -> Sentence:
    """The gap in outcome if it is clear, and the first theme if its share clearly differs."""
    figures = waterfall.figures
    against = Markup("the rest") if figures.against_rest else bold(figures.against)
    groups = {"segment": bold(figures.segment), "against": against}
    if figures.thin:
        return say("There are too few texts to compare {} with {}.", *groups.values())
    parts = [] if figures.gap is None else [_outcome(waterfall, figures.gap, groups)]
    if step := waterfall.first:
        parts.append(_first_theme(waterfall, step, groups))
    else:
        parts.append(Markup("No single theme is clearly mentioned more or less."))
    return Sentence(Markup(" ").join(parts))


def _outcome(waterfall: Waterfall, size: float, groups: dict[str, Markup]) -> Markup:
    figures, units, label = waterfall.figures, waterfall.units, waterfall.label
    template = "{segment} is {size} {way} than {against}{on} ({mean} against {other})"
    if figures.clear:
        template += "."
    elif waterfall.could_be_chance:
        template += ", but with so many comparisons, one such gap could be chance."
    else:
        template = "{segment} does not clearly differ from {against}{on} ({mean} against {other})."
    return Markup(template).format(
        on=Markup(" in the share of {}").format(bold(label.title)) if label else "",
        size=units.size(size),
        way=direction(size, clear=True) if label else waterfall.measure.way(size),
        mean=units.level(figures.mean),
        other=units.level(figures.mean_against),
        **groups,
    )


def _part_of_the_gap(waterfall: Waterfall, step: NamedStep) -> str:
    """As what follows "which"; blank unless both the gap and the part are clear."""
    whole, part = waterfall.figures.gap or 0, step.contribution or 0
    if not (waterfall.figures.clear and step.contributes):
        return ""
    size = waterfall.units.size(part, brief=True)
    if part * whole < 0:
        return f"works the other way, by {size}"
    return f"alone would make {size}" if abs(part) > abs(whole) else f"accounts for {size}"


def _first_theme(waterfall: Waterfall, step: NamedStep, groups: dict[str, Markup]) -> Markup:
    template = "{theme} {comes} up in {share} of texts in {segment} and {other} in {against}{tail}."
    part = _part_of_the_gap(waterfall, step)
    return Markup(template).format(
        theme=theme(step.name, opens=True),
        comes=step.name.agreeing("comes", "come"),
        share=share_of_texts(step.share),
        other=share_of_texts(step.share_against),
        tail=part and f", which {part}",
        **groups,
    )


def gap_listing(waterfall: Waterfall) -> Listing:
    """The gap as a figure, and the themes that account for it or whose shares clearly differ."""
    figures, units, figure, items = waterfall.figures, waterfall.units, None, list[Item]()
    if figures.gap is not None and not figures.thin:
        caption = f"{units.level(figures.mean)} against {units.level(figures.mean_against)}"
        if not figures.clear:
            caption += ", which could be chance"
        elif waterfall.measure.better == "low" and not waterfall.label:
            caption += f", which is {waterfall.measure.way(figures.gap)}"
        colour = waterfall.colour(figures.gap, clear=figures.clear)
        figure = Figure(units.size(figures.gap, signed=True), caption, colour)
    for step in waterfall.steps:
        part = _part_of_the_gap(waterfall, step)
        if (
            not part
            and figures.clear
            and (step.contribution or 0) / (figures.gap or 1) >= _SIZEABLE
        ):
            part = f"may account for {units.size(step.contribution or 0, brief=True)}"
        own, other = share_of_texts(step.share), share_of_texts(step.share_against)
        if (part or step.differs) and len(items) < _N_STEPS:
            colour = waterfall.colour(step.contribution, clear=step.contributes)
            detail = f"In {own} of texts, against {other}"
            items.append(
                Item.of(step.name, figure=part, detail=detail, colour=colour, share=step.share)
            )
    sizes = (
        base_of(figures.n, figures.n_effective),
        base_of(figures.n_against, figures.n_effective_against),
    )
    note = "No single theme is clearly mentioned more or less. " * (not waterfall.first)
    return Listing(
        f"By {shorten(waterfall.by, 40)}: {waterfall.title}",
        items,
        figure,
        note + "Of {} and {}.".format(*sizes),
        by=waterfall.by,
        segment=figures.segment,
        against=figures.against,
        summary=gap(waterfall),
        anchor=waterfall.anchor,
    )


# How far the answer can be trusted.


def limits(view: View) -> list[Sentence]:
    """The cautions first. Where texts are routed, the score is the answer and themes a detail."""
    data, ranking = view.data, view.ranking
    cautions = [*data.cautions, *(data.drivers.cautions if data.drivers else ())]
    found = [say("{}", text, caution=True) for text in dict.fromkeys(map(str, cautions))]
    found += _testing(view)
    if sampled := data.about.sampled_from:
        sizes = count(data.n_texts, "text"), count(sampled, "row")
        found.append(say("This page is drawn from a sample of {} out of {}.", *sizes))
    if learnt := data.about.learnt_from:
        template = "Every text is coded, by a model that was fitted and tested on a sample of {}."
        found.append(say(template, count(learnt, "row")))
    found += _untested(view)
    if not view.routes:
        found += _links(view, ranking) if ranking and ranking.measured else ()
        found += [coding_accuracy(view)] * data.checkable
        if view.has_sentiments and (uncoded := data.about.uncoded):
            template = "{} of the {} fit no theme, and are left uncoded."
            found.append(
                say(template, share_of_texts(uncoded.share), count(uncoded.passages, "passage"))
            )
    return sorted(found, key=lambda sentence: not sentence.caution)


def _testing(view: View) -> Iterator[Sentence]:
    data, target = view.data, bold(view.data.target)
    if data.outcome is None:
        if any(topic.in_codebook for topic in view.topics):
            yield say("There was no target, so a text’s prediction is a theme of the codebook.")
    elif not data.n_held_out:
        yield say(
            "No rows were held out, so nothing has been tested on unseen texts.", caution=True
        )
    elif data.held_out_alike:
        template = "The {} all have one value of {}, so they cannot show how well it is predicted."
        yield say(template, count(data.n_held_out, "held-out text"), target, caution=True)
    elif view.scores is None:
        yield say("The topics were found without seeing {}, and do not predict it.", target)
    else:
        scores = view.scores
        if not view.routes:
            yield verdict(scores, target)
        if scores.beats_guessing and scores.alone and not scores.topics_predict:
            template = "The topics alone {}. So they do not explain the model’s score."
            yield say(template, _failure(scores, scores.alone, "", target), caution=True)
        yield from _rivals(scores)
        if scores.model.intervals is None:
            yield say("Too few rows or groups were held out to say how sure this is.", caution=True)
        elif view.routes:
            low, high = map(scores.main.plain, scores.model.bounds(scores.name))
            template = "On other texts like these, expect {} to {}.{}"
            unfit = " A text that fits no label still gets one." * data.outcome.one_label
            yield say(template, low, high, unfit)


def _untested(view: View) -> Iterator[Sentence]:
    n_groups = view.data.n_held_out_groups
    if n_groups and n_groups < _FEW_GROUPS:
        template = "The held-out texts come from only {}, and other groups may behave differently."
        yield say(template, count(n_groups, "group"), caution=True)
    if labels := view.untested_labels:
        template = "{} of {} could not be tested, as too few held-out texts have {}: {}."
        them, names = "it" if len(labels) == 1 else "them", (bold(each.title) for each in labels)
        sizes = count(len(labels)), count(len(view.labels), "label")
        yield say(template, *sizes, them, listed(names, 3))
    if codes := view.data.about.unsupported_codes:
        template = "The texts do not support {} of the codebook: {}."
        themes = link("unsupported", count(len(codes), "theme"))
        yield say(template, themes, listed(map(bold, codes), 3), caution=True)


def _links(view: View, ranking: Ranking) -> Iterator[Sentence]:
    data, n_linked, first = view.data, ranking.table.n_clear_themes, ranking.rows[0]
    yield say(
        "{} of {} {} a clear link with {}{}.{}",
        n_linked or "None",
        count(len(view.themes), "theme"),
        "has" if n_linked <= 1 else "have",
        bold(data.target),
        ", given " + listed(map(bold, data.controls)) if data.controls else "",
        " These are associations, not causes." if n_linked else "",
    )
    if view.has_drivers and ranking.clear and not first.clear:
        why = "another run does not find that theme" if first.unstable else "that may be chance"
        has = first.name.agreeing("has", "have")
        yield say("{} {} the largest impact, but {}.", theme(first.name, opens=True), has, why)


def coding_accuracy(view: View) -> Sentence:
    """What the checks show of the coding and do to the shares."""
    checks, done = view.data.checks, view.data.checks.n_checked == view.data.n_texts
    if not checks.n_checked:
        return say("Nothing has been checked yet, so the coding’s accuracy is unknown.")
    if checks.f1 is None and not done:
        return say(
            "{} {} checked, {} at random. Measuring accuracy and correcting shares takes {} "
            "random checks, and several of a theme.",
            count(checks.n_checked, "text"),
            "is" if checks.n_checked == 1 else "are",
            count(checks.n_random),
            MIN_CHECKS,
        )
    measured = Markup("In {}, the coding has a mean F1 of {} over {} of {}. ").format(
        link("themes", count(checks.n_random, "random check")),
        fixed(checks.f1),
        checks.n_measured,
        count(len(view.themes), "theme"),
    )
    shares = "The themes’ shares are corrected by them."
    if done:
        shares = "Every text is checked, so none of its errors is left."
    elif view.ranking and view.measured:
        marks = [row.corrected for row in view.ranking.clear or view.ranking.rows]
        effects = "their effects" if all(marks) else "some of their effects"
        shares = shares[:-1] + (
            f", as are {effects}." if any(marks) else ", but not their effects."
        )
    if checks.f1 is None:
        return say("Every text is checked, so no error of coding is left.")
    return Sentence(measured + shares)


# What the held-out scores show. Each sentence is judged on the very figures that it quotes.


def _who(scores: ScoreChart) -> tuple[str, str]:
    """The subject of the model's score, and the ending of its verb."""
    return ("topics", "") if scores.only_topics else ("model", "s")


def _clause(scores: ScoreChart, template: str, own: Scores, ending: str, target: Markup) -> Markup:
    return Markup(template).format(
        s=ending,
        target=target,
        guess=scores.guess,
        texts=link("scores", count(own.n, "held-out text")),
        noun=scores.main.plain_noun,
        value=scores.plain(own),
        trivial=scores.plain(scores.baselines.trivial),
    )


def _failure(scores: ScoreChart, own: Scores, ending: str, target: Markup) -> Markup:
    template = (
        "predict{s} {target} no better than always {guess}, as far as {texts} can tell: "
        "{noun} is {value}, against {trivial}"
    )
    if scores.value(own) > scores.value(scores.baselines.trivial):
        template += ", a lead that could be chance"
    if scores.main.nothing and scores.value(own) <= 0:
        template = scores.main.nothing
    return _clause(scores, template, own, ending, target)


def verdict(scores: ScoreChart, target: Markup) -> Sentence:
    """How well the model predicts, or a caution that it doesn't."""
    who, ending = _who(scores)
    if not scores.beats_guessing:
        return say("The {} {}.", who, _failure(scores, scores.model, ending, target), caution=True)
    template = f"On {{texts}}, the {who} {scores.main.success}."
    return Sentence(_clause(scores, template, scores.model, ending, target))


def _rivals(scores: ScoreChart) -> Iterator[Sentence]:
    """Word counts, if they win, and the controls."""
    tfidf, (who, ending) = scores.baselines.tfidf, _who(scores)
    theirs, ours = scores.plain(tfidf), scores.plain(scores.model)
    worth_having = scores.value(tfidf) > max(scores.value(scores.baselines.trivial), 0)
    if (scores.leads.model_over_tfidf.high or 0) < 0 and worth_having and theirs != ours:
        template = (
            "Simply counting words predicts better ({} against {}), so the {} miss{} something."
        )
        yield say(template, theirs, ours, who, "es" * bool(ending), caution=True)
    if controls := scores.found.controls:
        yield say(
            "The text adds {} what {} already {}: with it, {} goes from {} to {}.",
            "to" if controls.gain.is_ahead else "nothing measurable to",
            listed(map(bold, controls.columns)),
            "predicts" if len(controls.columns) == 1 else "predict",
            scores.main.plain_noun,
            scores.plain(controls.controls_alone),
            scores.plain(controls.with_text),
            caution=not controls.gain.is_ahead,
        )


def against_the_rival(scores: ScoreChart) -> Sentence:
    """The model beside TF-IDF, for those who read on."""
    lead, main = scores.leads.model_over_tfidf, scores.main
    if lead.low is None or lead.high is None:
        verdict = "scores {theirs}, against this model’s {ours}"
    elif lead.low > 0 or lead.high < 0:
        way = "worse" if lead.low > 0 else "better"
        verdict = f"does {way} than this model: {{theirs}} against {{ours}}"
    else:
        verdict = "scores {theirs} against this model’s {ours}, a difference that may be chance"
    return say(
        f"A plain word-count model (TF-IDF) {verdict}.",
        theirs=main.named(scores.value(scores.baselines.tfidf)),
        ours=main.written(scores.value(scores.model)),
    )
