"""What differs between two groups or periods, read from the first row of their waterfall."""

from markupsafe import Markup

from supertopics.report.formats import share_of_texts
from supertopics.report.sentences.markup import Sentence, bold, link, say, theme
from supertopics.report.view import Data
from supertopics.report.view.gaps import Breakdown, Comparison


def largest_gap(breakdown: Breakdown, target: str) -> Sentence:
    """A column's leading comparison, or that none is clear."""
    by = link(breakdown.anchor, bold(breakdown.by))
    if comparison := breakdown.leading:
        return say("By {}: {}", by, gap(comparison, target).html)
    if all(each.figures["thin"] for each in breakdown.comparisons):
        return say("By {}: the groups are too small to compare.", by)
    if doubtful := [each for each in breakdown.comparisons if each.could_be_chance]:
        largest = max(doubtful, key=lambda each: abs(each.figures["gap"]))
        return say("By {}: {}", by, gap(largest, target).html)
    what = "changes from one period to the next" if breakdown.period else "differs"
    return say("By {}: nothing clearly {}.", by, what)


def gap(comparison: Comparison, target: str) -> Sentence:
    """The gap in outcome if it is clear, and the first theme if its share clearly differs."""
    figures = comparison.figures
    groups = {"segment": bold(figures["segment"]), "against": _against(figures)}
    if figures["thin"]:
        return say("There are too few texts to compare {} with {}.", *groups.values())
    parts = [_outcome(comparison, target, groups)] if figures["gap"] is not None else []
    if step := comparison.first:
        parts.append(_first_theme(comparison, step, groups))
    else:
        parts.append(Markup("No single theme is clearly mentioned more or less."))
    return Sentence(Markup(" ").join(parts))


def _against(figures: Data) -> Markup:
    return Markup("the rest") if figures["against_rest"] else bold(figures["against"])


def _outcome(comparison: Comparison, target: str, groups: dict[str, Markup]) -> Markup:
    figures, units, label = comparison.figures, comparison.units, comparison.label
    subject = Markup("{}’s share").format(bold(label["title"])) if label else bold(target)
    template = "{subject} is {size} {way} in {segment} than in {against} ({mean} against {other})"
    if figures["clear"]:
        template += "."
    elif comparison.could_be_chance:
        template += ", but with so many comparisons, one such gap could be chance."
    else:
        template = "{subject} does not clearly differ between {segment} and {against}."
    return Markup(template).format(
        subject=subject,
        size=units.size(figures["gap"]),
        way="higher" if figures["gap"] > 0 else "lower",
        mean=units.level(figures["mean"]),
        other=units.level(figures["mean_against"]),
        **groups,
    )


def _first_theme(comparison: Comparison, step: Data, groups: dict[str, Markup]) -> Markup:
    figures, part = comparison.figures, step["contribution"]
    tail = ""
    if figures["clear"] and step["contributes"]:
        size = comparison.units.size(part)
        if part * figures["gap"] < 0:
            tail = f", which works the other way, by {size}"
        elif abs(part) > abs(figures["gap"]):
            tail = f", which alone would make a gap of {size}"
        else:
            whole = comparison.units.size(figures["gap"])
            tail = f", which accounts for {size.split()[0]} of the gap of {whole}"
    template = "{theme} comes up in {share} of texts in {segment} and {other} in {against}{tail}."
    return Markup(template).format(
        theme=theme(step),
        share=share_of_texts(step["share"]),
        other=share_of_texts(step["share_against"]),
        tail=tail,
        **groups,
    )
