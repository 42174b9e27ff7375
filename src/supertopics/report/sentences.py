"""The first screen in plain sentences, each read from the same view as the table it sums up.

They are safe HTML, in which users' words are escaped and themes are links.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markupsafe import Markup

from supertopics.evaluation.stats.intervals import Scores
from supertopics.evaluation.themes.checks import MIN_CHECKS
from supertopics.report.accuracy import ScoreChart
from supertopics.report.data import ReportData
from supertopics.report.drivers import Breakdown, NamedStep, RankedDriver, Ranking, Waterfall
from supertopics.report.formats import count, fixed, percent, share_of_texts, shorten
from supertopics.report.subjects import Name
from supertopics.report.view import View

# Users' text is escaped, so the only tags in a sentence are those that we put there.
_LINK_TAG = re.compile(r"</?a\b[^>]*>")
_NAME_LENGTH, _N_NAMED = 80, 3
# With fewer groups than this, a result says more about these groups than about others.
_FEW_GROUPS = 30
# The share of texts that a team might well check by hand.
_DEFERRED = 0.1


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
    if name.side_name:
        # The figures that follow are the side's, so it is the subject of the sentence.
        side = Markup("“<bdi>{}</bdi>” (the {} side of {})")
        return side.format(shorten(name.side_name, _NAME_LENGTH), name.side, named)
    lead_in = name.lead_in.capitalize() if opens else name.lead_in
    return lead_in + named + (f" ({name.side} side)" if name.side else "")


def listed(items: Iterable[Markup], most: int = 4) -> Markup:
    """As "a, b and c", or with the number of those beyond the first `most`."""
    names = list(items)
    if len(names) > most + 1:
        names[most:] = [Markup(f"{len(names) - most:,} more")]
    *first, last = names
    return Markup(", ").join(first) + " and " + last if first else last


@dataclass(frozen=True)
class Opening:
    """The first screen: the answer, what differs by each segment or period, and the limits."""

    answer: Sentence
    gaps: list[Sentence]
    limits: list[Sentence]

    @classmethod
    def of(cls, view: View) -> "Opening":
        """Read from the rows that the page draws."""
        gaps = [_largest_gap(breakdown, view.data.target) for breakdown in view.breakdowns]
        return cls(_answer(view), gaps, sorted(_limits(view), key=lambda each: not each.caution))

    @property
    def sentences(self) -> list[Sentence]:
        """All of them, in the order in which they are read."""
        return [self.answer, *self.gaps, *self.limits]


# The answer: what matters most, or that nothing is clear, or else what the texts are about.


def _answer(view: View) -> Sentence:
    ranking = view.ranking
    if ranking and ranking.clear:
        return _first_driver(ranking, view.data.target)
    if ranking and any(row.p_adjusted is not None for row in ranking.rows):
        return nothing_clear(view)
    return _largest_themes(view)


def in_plain_words(row: RankedDriver, ranking: Ranking, target: str) -> Markup:
    """What a driver's effect says, as a clause."""
    size, rises = ranking.effects.size(row.effect or 0), (row.effect or 0) > 0
    if row.outcome:
        way = "more" if rises else "less"
        return Markup("{} is {} {} likely").format(bold(row.outcome.title), size, way)
    return Markup("{} is {} {}").format(bold(target), size, "higher" if rises else "lower")


def _first_driver(ranking: Ranking, target: str) -> Sentence:
    row = ranking.clear[0]
    impact, contrary = row.impact or 0, Markup()
    others = [other for other in ranking.clear if (other.impact or 0) * impact < 0]
    if others and not ranking.by_label:
        contrary = Markup(" The largest clear pull {} is {}, at {}.").format(
            "down" if impact > 0 else "up",
            theme(others[0].name),
            ranking.impacts.signed(others[0].impact),
        )
    return say(
        "{among}{theme} {matters} up in {share} of texts, and there {effect}{given}. "
        "Across all texts, that {moves} {impact} {way} {whole}.{contrary}",
        among="" if row.rank == 1 else "Of the themes with a clear link, ",
        theme=theme(row.name, opens=row.rank == 1),
        matters=row.name.agreeing("matters most. It comes", "matter most. They come"),
        share=share_of_texts(row.mention_share),
        effect=in_plain_words(row, ranking, target),
        given=" than in the average text"
        if ranking.table.against_average
        else ", other themes being equal",
        impact=ranking.impacts.size(impact),
        moves="adds" if impact > 0 else "takes",
        way="to" if impact > 0 else "off",
        whole="that label’s share" if row.outcome else "the average",
        contrary=contrary,
    )


def nothing_clear(view: View) -> Sentence:
    """The answer where links were tested, and none was found."""
    template = (
        "Nothing is clear: no theme has a link with {} that is both beyond chance and stable."
    )
    if view.scores and not view.data.held_out_alike and view.scores.topics_predict:
        template = (
            "Together the themes predict {}, but no single one has a clear link with it: one that "
            "is both beyond chance and stable."
        )
    return say(template, bold(view.data.target))


def _largest_themes(view: View) -> Sentence:
    ranking, what = view.ranking, "most mentioned"
    if len(view.themes) == 1:
        return say("There is only one theme, {}.", theme(view.themes[0].named))
    if ranking and ranking.by_size:
        rows = [(size.name, share_of_texts(size.share)) for size in ranking.by_size]
    elif ranking and not ranking.measured:
        rows = [(row.name, share_of_texts(row.mention_share)) for row in ranking.leading]
    else:
        largest, what = sorted(view.themes, key=lambda each: -each.share), "largest"
        rows = [(each.named, percent(each.share)) for each in largest]
    return say(
        "The {} hold {}. The {} are {}.{}",
        count(view.data.n_texts, "text"),
        count(len(view.themes), "theme"),
        what,
        listed(theme(name) + f" ({share})" for name, share in rows[:_N_NAMED]),
        Markup().join(_commonest(ranking)) if ranking and ranking.by_size else "",
    )


def _commonest(ranking: Ranking) -> Iterator[Markup]:
    for sentiment, words in (("complaint", "complaints are about"), ("praise", "praise is for")):
        for row in [row for row in ranking.rows if row.sentiment == sentiment and row.mentions][:1]:
            name, share = (
                theme(Name(row.name.theme, row.name.anchor)),
                share_of_texts(row.mention_share),
            )
            yield Markup(" The commonest {} {} ({}).").format(words, name, share)


# What differs between two groups or periods, read from the first row of their waterfall.


def _largest_gap(breakdown: Breakdown, target: str) -> Sentence:
    by = link(breakdown.anchor, bold(breakdown.by))
    doubtful = (each for each in breakdown.comparisons if each.could_be_chance)
    if largest := breakdown.leading or max(doubtful, key=lambda each: each.size, default=None):
        return say("By {}: {}", by, gap(largest, target).html)
    if all(each.figures.thin for each in breakdown.comparisons):
        return say("By {}: the groups are too small to compare.", by)
    what = "changes from one period to the next" if breakdown.period else "differs"
    return say("By {}: nothing clearly {}.", by, what)


def gap(waterfall: Waterfall, target: str) -> Sentence:
    """The gap in outcome if it is clear, and the first theme if its share clearly differs."""
    figures = waterfall.figures
    against = Markup("the rest") if figures.against_rest else bold(figures.against)
    groups = {"segment": bold(figures.segment), "against": against}
    if figures.thin:
        return say("There are too few texts to compare {} with {}.", *groups.values())
    parts = [] if figures.gap is None else [_outcome(waterfall, figures.gap, target, groups)]
    if step := waterfall.first:
        parts.append(_first_theme(waterfall, step, groups))
    else:
        parts.append(Markup("No single theme is clearly mentioned more or less."))
    return Sentence(Markup(" ").join(parts))


def _outcome(waterfall: Waterfall, size: float, target: str, groups: dict[str, Markup]) -> Markup:
    figures, units, label = waterfall.figures, waterfall.units, waterfall.label
    template = "{subject} is {size} {way} in {segment} than in {against} ({mean} against {other})"
    if figures.clear:
        template += "."
    elif waterfall.could_be_chance:
        template += ", but with so many comparisons, one such gap could be chance."
    else:
        template = "{subject} does not clearly differ between {segment} and {against}."
    return Markup(template).format(
        subject=Markup("{}’s share").format(bold(label.title)) if label else bold(target),
        size=units.size(size),
        way="higher" if size > 0 else "lower",
        mean=units.level(figures.mean),
        other=units.level(figures.mean_against),
        **groups,
    )


def _first_theme(waterfall: Waterfall, step: NamedStep, groups: dict[str, Markup]) -> Markup:
    whole, part, tail = waterfall.figures.gap or 0, step.contribution or 0, ""
    if waterfall.figures.clear and step.contributes:
        units = waterfall.units
        size = units.size(part)
        if part * whole < 0:
            tail = f", which works the other way, by {size}"
        elif abs(part) > abs(whole):
            tail = f", which alone would make a gap of {size}"
        else:
            tail = f", which accounts for {size.split()[0]} of the gap of {units.size(whole)}"
    template = "{theme} {comes} up in {share} of texts in {segment} and {other} in {against}{tail}."
    return Markup(template).format(
        theme=theme(step.name, opens=True),
        comes=step.name.agreeing("comes", "come"),
        share=share_of_texts(step.share),
        other=share_of_texts(step.share_against),
        tail=tail,
        **groups,
    )


# How far the answer can be trusted.


def _limits(view: View) -> Iterator[Sentence]:
    data, ranking = view.data, view.ranking
    cautions = [*data.cautions, *(data.drivers.cautions if data.drivers else ())]
    yield from (say("{}", text, caution=True) for text in dict.fromkeys(map(str, cautions)))
    yield from _testing(view)
    yield from _untested(view)
    if ranking and ranking.measured:
        yield from _links(view, ranking)
    if data.checkable:
        yield coding_accuracy(view)
    if view.has_sentiments:
        yield from _without_a_theme(data)
    if sampled := data.about.sampled_from:
        sizes = count(data.n_texts, "text"), count(sampled, "row")
        yield say("This page is drawn from a sample of {} out of {}.", *sizes)


def _testing(view: View) -> Iterator[Sentence]:
    data, target = view.data, bold(view.data.target)
    if data.outcome is None:
        routed = any(topic.in_codebook for topic in view.topics)
        what = (
            "a text’s prediction is a theme of the codebook" if routed else "nothing was predicted"
        )
        yield say("There was no target, so {}.", what)
    elif not data.n_held_out:
        yield say(
            "No rows were held out, so nothing has been tested on unseen texts.", caution=True
        )
    elif data.held_out_alike:
        template = "{} does not vary in the {}, so they cannot show whether the topics predict it."
        yield say(template, target, count(data.n_held_out, "held-out text"), caution=True)
    elif view.scores is None:
        yield say("The topics were found without seeing {}, and do not predict it.", target)
    else:
        yield from _verdicts(view.scores, target)
        yield from _rivals(view.scores)
        if view.scores.model.intervals is None:
            yield say("Too few rows or groups were held out to say how sure this is.", caution=True)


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
    table, first = ranking.table, ranking.rows[0]
    if ranking.clear and not first.clear:
        why = "another run does not find that theme" if first.unstable else "that may be chance"
        has = first.name.agreeing("has", "have")
        yield say("{} {} the largest impact, but {}.", theme(first.name, opens=True), has, why)
    texts = count(table.n_rows, "held-out text" if table.held_out_only else "labelled text")
    texts += f" from {count(table.n_units, 'group')}" if view.data.grouped else ""
    yield links_found(view.data, table.n_clear_themes, count(len(view.themes), "theme"), texts)


def links_found(data: ReportData, n_linked: int, among: str, texts: str) -> Sentence:
    """How many themes have a clear link with the target, and in which texts."""
    return say(
        "{} of {} {} a clear link with {} in {}{}.{}",
        n_linked or "None",
        among,
        "has" if n_linked <= 1 else "have",
        bold(data.target),
        texts,
        ", given " + listed(map(bold, data.controls)) if data.controls else "",
        " These are associations, not causes." if n_linked else "",
    )


def coding_accuracy(view: View) -> Sentence:
    """What the checks show of the coding and do to the shares, or how to begin checking."""
    checks, done = view.data.checks, view.data.checks.n_checked == view.data.n_texts
    how = Markup("<code>supertopics sample</code> draws texts to check.")
    if not checks.n_checked:
        return say("Nothing has been checked yet, so the coding’s accuracy is unknown. {}", how)
    if checks.f1 is None and not done:
        return say(
            "{} {} checked, {} at random. Measuring accuracy and correcting shares takes {} "
            "random checks, and several of a theme. {}",
            count(checks.n_checked, "text"),
            "is" if checks.n_checked == 1 else "are",
            count(checks.n_random),
            MIN_CHECKS,
            how,
        )
    measured = Markup("In {}, the coding has a mean F1 of {} over {} of {}. ").format(
        link("shares", count(checks.n_random, "random check")),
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


def _without_a_theme(data: ReportData) -> Iterator[Sentence]:
    if uncoded := data.about.uncoded:
        template = "{} of the {} fit no theme, and are left uncoded."
        yield say(template, share_of_texts(uncoded.share), count(uncoded.passages, "passage"))
    if n := data.about.read.non_answers:
        template = "{} such as “no comment” {} outside the base of all shares."
        yield say(template, count(n, "non-answer"), "is" if n == 1 else "are")


# What the held-out scores show. Each sentence is judged on the very figures that it quotes.


def _who(scores: ScoreChart) -> tuple[str, str]:
    """The subject of the model's score, and the ending of its verb."""
    return ("topics", "") if scores.only_topics else ("model", "s")


def _verdicts(scores: ScoreChart, target: Markup) -> Iterator[Sentence]:
    (who, ending), main = _who(scores), scores.main

    def clause(template: str, own: Scores, ending: str) -> Markup:
        return Markup(template).format(
            s=ending,
            target=target,
            guess=scores.guess,
            texts=link("scores", count(own.n, "held-out text")),
            noun=main.plain_noun,
            value=scores.plain(own),
            alone=f" (its topics alone: {scores.plain(scores.alone)})" if scores.alone else "",
            trivial=scores.plain(scores.baselines.trivial),
        )

    def failure(own: Scores, ending: str) -> Markup:
        no_better = (
            "predict{s} {target} no better than always {guess}, as far as {texts} can tell: "
            "{noun} is {value}, against {trivial}"
        )
        return clause(
            main.nothing if main.nothing and scores.value(own) <= 0 else no_better, own, ending
        )

    if not scores.beats_guessing:
        yield say("The {} {}.", who, failure(scores.model, ending), caution=True)
        return
    yield Sentence(clause(f"On {{texts}}, the {who} {main.success}.", scores.model, ending))
    for level in scores.levels[1:2]:
        kinds = link("levels", count(level.n_parents, "broader kind"))
        yield say("For the {}, {} is {}.", kinds, main.plain_noun, scores.plain(level))
    deferrals = [row for row in scores.found.selective or () if row.share]
    row = min(deferrals, key=lambda row: abs(row.share - _DEFERRED), default=None)
    if row and row.estimate > scores.value(scores.model):
        yield say(
            "With the least sure {} {}, {} is {} on the rest.",
            percent(row.share),
            link("handover", "handed to a person"),
            main.plain_noun,
            main.plain(row.estimate),
        )
    if scores.alone and not scores.topics_predict:
        template = "The topics alone {}. So they do not explain the model’s score."
        yield say(template, failure(scores.alone, ""), caution=True)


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
