"""The first screen: each kind of job's answer, as sentences, figures and short lists."""

from collections.abc import Iterator
from dataclasses import replace

from markupsafe import Markup

from supertopics.evaluation.scores.diagnostics import Automation
from supertopics.report.accuracy import LabelCounts
from supertopics.report.drivers import Breakdown, RankedDriver, Ranking
from supertopics.report.formats import Units, count, percent, share_of_texts, shorten
from supertopics.report.quotes import as_example
from supertopics.report.sentences import (
    Figure,
    Item,
    Listing,
    Opening,
    Sentence,
    base,
    bold,
    gap,
    gap_listing,
    limits,
    link,
    listed,
    say,
    theme,
    verdict,
)
from supertopics.report.subjects import Name, ShownLabel
from supertopics.report.view import View

# What fits a laptop's first screen: quoted rows of a list, rows without quotes, and lists.
_N_QUOTED, _N_ROWS, _N_LISTS = 3, 10, 6
_N_NAMED = 3
# Less precision than this is seldom worth automating.
_USEFUL_PRECISION = 0.9


def opening_of(view: View) -> Opening:
    """Read from the rows that the page draws."""
    ranking = view.ranking
    if view.routes and not view.data.held_out_alike:
        opening = _routing(view)
    elif view.share_effects:
        opening = _share_effects(view)
    elif ranking and ranking.measured:
        is_rating = not view.labels or view.measure.better
        opening = _rating(view, ranking) if is_rating else _labels_apart(view, ranking)
    else:
        opening = _themes_by_size(view)
    return replace(
        opening,
        base=base(view),
        figures=[*_mean(view), *_routing_figures(view)],
        gaps=[*(_largest_gap(view, each) for each in view.breakdowns), *_by_question(view)],
        limits=limits(view),
    )


def _target(view: View) -> str:
    return shorten((view.data.outcome and view.data.outcome.mean_name) or view.data.target, 80)


def _nothing_clear(view: View) -> Sentence:
    template = "No theme has a link with {} that is both beyond chance and stable."
    if view.scores and not view.data.held_out_alike and view.scores.topics_predict:
        template = (
            "Together the themes predict {}, but no single one has a link with it that is both "
            "beyond chance and stable."
        )
    return say(template, bold(_target(view)))


# A rating, or any number: what to fix, and what to keep doing.


def _rating(view: View, ranking: Ranking) -> Opening:
    target = _target(view)
    if view.measure.better:
        title = "What to fix, and what to keep doing"
        sides = [("Fix first", "bad", "complaint"), ("Keep doing", "good", "praise")]
    else:
        title = f"Which themes go with {target}?"
        sides = [(f"With {way} {shorten(target, 30)}", way, "") for way in ("lower", "higher")]
    lists, parts = [], []
    for heading, colour, sentiment in sides:
        # Praise is nothing to fix, whatever it goes with, and neutral remarks are a last resort.
        rows = [row for row in ranking.clear if row.colour == colour]
        own = [row for row in rows if not sentiment or row.sentiment in (sentiment, "")]
        rows = own or [row for row in rows if row.sentiment == "neutral"]
        items = [_driver(row, ranking) for row in rows[:_N_QUOTED]]
        more = f"{len(rows) - len(items)} more in the ranking." if rows[_N_QUOTED:] else ""
        lists.append(Listing(heading, items, note=more if rows else "Nothing is clear here."))
        parts += [_headline(row, ranking) for row in rows[:1]]
    if not parts:
        contrary = say(
            "Praise goes with worse scores, or complaints with better: check which end is good."
        )
        answer = contrary if ranking.clear else _nothing_clear(view)
        return Opening(answer, title=title, lists=_tree(view))
    return Opening(Sentence(Markup(" ").join(parts)), title=title, lists=lists)


def _cost(row: RankedDriver, ranking: Ranking, ending: str = "s") -> str:
    """What it comes to over all texts, with its verb."""
    size = ranking.impacts.size(row.impact or 0)
    if row.outcome:
        return f"add{ending} {size} to “{shorten(row.outcome.title, 30)}”"
    verbs = {
        "bad": "cost{} {}",
        "good": "earn{} {}",
        "lower": "take{} off {}",
        "higher": "add{} {}",
    }
    return verbs[row.colour].format(ending, size)


def _headline(row: RankedDriver, ranking: Ranking) -> Markup:
    lead_in = {
        "bad": "Fix first:",
        "good": "Keep doing:",
        "lower": "The largest pull down is",
        "higher": "The largest lift is",
    }[row.colour]
    cost = _cost(row, ranking, row.name.agreeing("s", ""))
    return Markup("{} {}, which {}.").format(lead_in, theme(row.name), cost)


def _driver(row: RankedDriver, ranking: Ranking) -> Item:
    effect, units = row.effect or 0, ranking.effects
    size = units.size(effect, brief=True)
    each = f"each {size} {units.measure.way(effect)}"
    if row.outcome:
        each = f"where that label is {size} likelier"
    return Item.of(
        row.name,
        figure=_cost(row, ranking),
        detail=f"{_in_texts(row)}, {each}",
        quote=row.example,
        colour=row.colour,
        share=row.mention_share,
        size=abs((row.impact or 0) / (ranking.clear[0].impact or 1)),
    )


def _in_texts(row: RankedDriver) -> str:
    return f"In {share_of_texts(row.mention_share)} of texts"


def _mean(view: View) -> Iterator[Figure]:
    overview, outcome = view.data.overview, view.data.outcome
    if overview and outcome and not view.labels:
        for mean in overview.means:
            width = None if mean.low is None or mean.high is None else mean.high - mean.low
            units = Units.showing([max(width or 0, abs(mean.mean) / 10)], of_shares=False)
            name = outcome.mean_name or f"average {shorten(view.data.target, 40)}"
            interval = f" ({units.interval(mean.low, mean.high)})" if width else ""
            rows = count(overview.labelled.n, "row")
            value = units.plain(mean.mean)
            said = (
                f"{name} is {value}"
                if outcome.mean_name
                else f"average is {view.measure.amount(value)}"
            )
            yield Figure(
                value,
                f"{name}{interval}, in {rows}",
                summary=say("The {}{}, in {}.", said, interval, rows),
            )


# Labels: how well texts can be routed, or what tells the labels apart.


def _automated(view: View) -> Automation | None:
    """The least precision that is useful, and more than all texts together have."""
    rows = (view.data.label_errors and view.data.label_errors.automation) or []
    useful = [row for row in rows if row.precision >= _USEFUL_PRECISION]
    return next((row for row in useful if row.share < 1), rows[-1] if rows else None)


def _routing_figures(view: View) -> Iterator[Figure]:
    scores = view.scores
    if scores is None or not view.labels or view.measure.better or view.data.held_out_alike:
        return
    texts = count(scores.model.n, "held-out text")
    yield Figure(scores.plain(scores.model), f"{scores.main.noun} on {texts}")
    if row := _automated(view):
        caption = f"can be automated at {percent(row.precision)} precision"
        yield Figure(percent(row.share), caption)
    for level in scores.levels[:1]:
        kinds = count(level.n_parents, "broader kind")
        yield Figure(scores.plain(level), f"{scores.main.noun} for the {kinds}")


def _routing(view: View) -> Opening:
    assert view.scores is not None
    weak = [row for row in view.listed_labels if row.missed]
    parts = [verdict(view.scores, bold(view.data.target)).html]
    if row := _automated(view):
        template = Markup("{} of texts can be {} at {} precision.")
        automated = link("automation", "automated")
        parts.append(template.format(percent(row.share), automated, percent(row.precision)))
    elif view.data.label_errors and view.data.label_errors.automation is not None:
        parts.append(Markup("They show no part that is sure enough to automate."))
    if names := [link(row.label.anchor, bold(row.label.title)) for row in weak[:_N_NAMED]]:
        are = "label is" if len(names) == 1 else "labels are"
        parts.append(Markup("The weakest {} {}.").format(are, listed(names)))
    items = [_weak_label(row) for row in weak[:_N_LISTS]]
    note = f"{len(weak):,} of {count(len(view.labels), 'label')} had a held-out text missed."
    return Opening(
        Sentence(Markup(" ").join(parts)),
        title=f"How well can texts be routed by {_target(view)}?",
        lists=[Listing("Weakest labels", items, note=note)] if weak else [],
    )


def _weak_label(row: LabelCounts) -> Item:
    others = ", ".join(f"{shorten(label.title, 40)} ({n})" for label, n in row.taken_for[:_N_NAMED])
    return Item(
        title=row.label.title,
        figure=f"{row.hits:,} of {row.support:,} found",
        detail=others and f"Taken for {others}",
        quote=as_example("".join(row.mistakes[0].quote or ())) if row.mistakes else "",
        colour="bad",
        size=row.recall,
        label=row.label.name,
        anchor=row.label.anchor,
    )


def _labels_apart(view: View, ranking: Ranking) -> Opening:
    title = f"What sets each {_target(view)} apart?"
    signs = [(row.label, view.signs_of(row.label)) for row in view.listed_labels]
    signs = [(label, own) for label, own in signs if own]
    if not ranking.clear or not signs:
        return Opening(_nothing_clear(view), title=title, lists=_tree(view))
    # A few labels have room for quotes.
    shown, quotes = signs[:_N_LISTS], len(signs) <= 2
    lists = [
        Listing(label.title, [_sign(label, *each, quotes=quotes) for each in own[:_N_QUOTED]])
        for label, own in shown
    ]
    if n_more := len(view.labels) - len(shown):
        lists[-1] = replace(lists[-1], note=f"{count(n_more, 'more label')} below.")
    pairs = [
        Markup("{} {}by {}").format(bold(label.title), "is marked " * (not n), theme(own[0][0]))
        for n, (label, own) in enumerate(shown)
    ]
    return Opening(say("Above all, {}.", listed(pairs, _N_LISTS)), title=title, lists=lists)


def _sign(label: ShownLabel, name: Name, row: RankedDriver | None, *, quotes: bool) -> Item:
    if row is None:
        return Item.of(name, colour=label.colour, label=label.name)
    return Item.of(
        name,
        figure=f"{percent(row.mean_with)} have this label",
        detail=_in_texts(row) * quotes,
        quote=row.example * quotes,
        colour=label.colour,
        size=row.mean_with,
        share=row.mention_share,
        label=label.name,
    )


def _share_effects(view: View) -> Opening:
    units, parts = view.share_effect_units, []
    for topic, effect in view.share_effects:
        if effect.significant and (effect.label is None or effect.estimate > 0):
            size = units.size(effect.estimate, signed=True)
            on = "" if effect.label is None else " on " + bold(view.labels[effect.label].title)
            parts.append(Markup("{} ({}{})").format(theme(view.name_of(topic)), size, on))
    template = "Ten points more of a topic make the clearest difference for {}."
    answer = say(template, listed(parts[:_N_NAMED])) if parts else _nothing_clear(view)
    return Opening(answer, title=f"Which themes go with {_target(view)}?", lists=_tree(view))


# No outcome: what the texts are about, and what they praise and complain of.


def _themes_by_size(view: View) -> Opening:
    largest = sorted(view.themes, key=lambda each: -each.share)[:_N_NAMED]
    names = listed(theme(each.named) + f" ({share_of_texts(each.share)})" for each in largest)
    template = "The {} hold {}. The largest {} {}."
    sizes = count(view.data.n_texts, "text"), count(len(view.themes), "theme")
    answer, lists = say(template, *sizes, "are" if largest[1:] else "is", names).html, _tree(view)
    for sentiment, title, words in (
        ("complaint", "Most complained of", "complaints are about"),
        ("praise", "Most praised", "praise is for"),
    ):
        rows = view.ranking.rows if view.ranking else []
        if rows := [row for row in rows if row.sentiment == sentiment and row.mentions]:
            lists.append(Listing(title, [_mentioned(row) for row in rows[:_N_QUOTED]]))
            name, share = theme(replace(rows[0].name, sentiment="")), rows[0].mention_share
            answer += Markup(" The commonest {} {} ({}).").format(
                words, name, share_of_texts(share)
            )
    return Opening(Sentence(answer), title="What are these texts about?", lists=lists)


def _mentioned(row: RankedDriver) -> Item:
    figure, share = f"{share_of_texts(row.mention_share)} of texts", row.mention_share
    return Item.of(row.name, figure=figure, quote=row.example, colour=row.sentiment, share=share)


def _tree(view: View) -> list[Listing]:
    nodes, items = view.largest_nodes(_N_ROWS), []
    for node in nodes:
        shares = (("praise", node.praise), ("complaints", node.complaint))
        item = Item.of(
            node.name,
            figure=share_of_texts(node.share),
            detail=", ".join(f"{what} {share_of_texts(s)}" for what, s in shares if s is not None),
            share=node.share,
            size=node.share / (max(each.share for each in nodes) or 1),
            depth=node.depth,
        )
        items.append(item)
    more = f"The {len(nodes)} largest of {len(view.tree):,}." * (len(nodes) < len(view.tree))
    return [Listing("Themes by size", items, note=more, compact=True)]


# What differs by each segment, period or question.


def _largest_gap(view: View, breakdown: Breakdown) -> Listing:
    by = link(breakdown.anchor, bold(breakdown.by))
    tested = [each for each in breakdown.comparisons if not each.figures.thin]
    if not tested:
        note, title = "The groups are too small to compare.", f"By {shorten(breakdown.by, 80)}"
        summary = say("By {}: {}", by, note.lower())
        return Listing(title, [], note=note, summary=summary, anchor=breakdown.anchor)
    # Of periods, the last comparison is that of the whole span.
    widest = tested[-1] if breakdown.period else max(tested, key=lambda each: each.size)
    what = "nothing clearly changes over time." if breakdown.period else "nothing clearly differs."
    return replace(
        gap_listing(breakdown.leading or widest),
        summary=say("By {}: {}", by, gap(breakdown.leading).html if breakdown.leading else what),
        trend=view.outcome_lines if breakdown.period else None,
    )


def _by_question(view: View) -> Iterator[Listing]:
    questions = view.data.questions
    if questions is None or not (lines := view.named_lines(questions.lines)):
        return
    items, parts = [], []
    for place, (question, n) in enumerate(zip(questions.names, questions.sizes, strict=True)):
        share, name = max(((shares[place], name) for name, shares in lines), key=lambda p: p[0])
        figure = f"{share_of_texts(share)} of {count(n, 'answer')}"
        detail, colour = f"The commonest under “{shorten(question, 80)}”", name.sentiment or "c0"
        items.append(
            Item.of(
                name, figure=figure, detail=detail, colour=colour, share=share, question=question
            )
        )
        parts.append(Markup("{} under {} ({})").format(theme(name), bold(question), figure))
    # A title and its body have the same.
    if len({item.title for item in items}) < 2:
        return
    summary = say("By {}: the commonest are {}.", link("questions", "question"), listed(parts))
    yield Listing("By question", items[:_N_LISTS], summary=summary, anchor="questions")
