"""The answer to the report's question, read from the first rows of the ranking."""

from markupsafe import Markup

from supertopics.report.formats import count, fixed, percent, share_of_texts
from supertopics.report.sentences.markup import Sentence, bold, listed, say, theme
from supertopics.report.sentences.verdicts import topics_predict
from supertopics.report.view import Data, View
from supertopics.report.view.drivers import Ranking

_N_NAMED = 3


def answer(view: View) -> Sentence:
    """What matters most, or that nothing is clear, or else what the texts are about."""
    ranking = view.ranking
    if ranking and ranking.clear:
        return _first_driver(ranking, view.data["target"])
    tested = ranking and any(row["p_adjusted"] is not None for row in ranking.rows)
    if tested or view.data["share_effects"]["n_tests"]:
        return _first_share_effects(view) or _nothing_clear(view)
    return _largest_themes(view)


def in_plain_words(row: Data, ranking: Ranking, target: str) -> Markup:
    """What a driver's effect says, as a clause."""
    size, rises = ranking.effects.size(row["effect"]), row["effect"] > 0
    if row["label"]:
        way = "more" if rises else "less"
        return Markup("{} is {} {} likely").format(bold(row["label"]["title"]), size, way)
    return Markup("{} is {} {}").format(bold(target), size, "higher" if rises else "lower")


def _first_driver(ranking: Ranking, target: str) -> Sentence:
    row = ranking.clear[0]
    rises = row["impact"] > 0
    return say(
        "{among}{theme} matters most. It comes up in {share} of texts, and there {effect}{given}. "
        "Across all texts, that {moves} {impact} {way} {whole}.{contrary}",
        among="" if row["rank"] == 1 else "Of the themes with a clear link, ",
        theme=theme(row),
        share=share_of_texts(row["mention_share"]),
        effect=in_plain_words(row, ranking, target),
        given=" than in the average text"
        if ranking.drivers["against_average"]
        else ", other themes being equal",
        impact=ranking.impacts.size(row["impact"]),
        moves="adds" if rises else "takes",
        way="to" if rises else "off",
        whole="that label’s share" if row["label"] else "the average",
        contrary=_contrary(ranking),
    )


def _contrary(ranking: Ranking) -> Markup:
    """For a number, the first clear driver that goes against the very first."""
    for row in () if ranking.by_label else ranking.clear:
        if row["impact"] * ranking.clear[0]["impact"] < 0:
            way, impact = (
                "up" if row["impact"] > 0 else "down",
                ranking.impacts.signed(row["impact"]),
            )
            template = " The largest clear pull {} is {}, at {}."
            return Markup(template).format(way, theme(row), impact)
    return Markup()


def _nothing_clear(view: View) -> Sentence:
    template = (
        "Nothing is clear: no theme has a link with {} that is both beyond chance and stable."
    )
    if view.scores and not view.data["held_out_alike"] and topics_predict(view.data, view.scores):
        template = (
            "Together the themes predict {}, but no single one has a clear link with it: one that "
            "is both beyond chance and stable."
        )
    return say(template, bold(view.data["target"]))


def _largest_themes(view: View) -> Sentence:
    if len(view.themes) == 1:
        only = view.named({"topics": [view.themes[0].number], "side": ""})
        return say("There is only one theme, {}.", theme(only))
    if view.ranking and not view.ranking.measured:
        rows, what = view.ranking.leading[:_N_NAMED], "most mentioned"
        shares = [share_of_texts(row["mention_share"]) for row in rows]
    else:
        largest, what = sorted(view.themes, key=lambda each: -each.share)[:_N_NAMED], "largest"
        rows = [view.named({"topics": [each.number], "side": ""}) for each in largest]
        shares = [percent(each.share) for each in largest]
    return say(
        "The {} hold {}. The {} are {}.",
        count(view.data["n_texts"], "text"),
        count(len(view.themes), "theme"),
        what,
        listed(theme(row) + f" ({share})" for row, share in zip(rows, shares, strict=True)),
    )


def _first_share_effects(view: View) -> Sentence | None:
    """For a report without drivers: the clear ends of its chart, or its labels' clearest topics."""
    clear = [(t, e) for t in view.topics for e in t["effects"] if e["significant"]]
    # An extrapolated effect is named only for want of another.
    clear.sort(key=lambda pair: (pair[1]["extrapolated"], -abs(pair[1]["estimate"])))
    named = [(theme(view.named({"topics": [t["number"]], "side": ""})), e) for t, e in clear]
    if view.topic_ranking:
        parts = []
        for way, sign in (("higher", 1), ("lower", -1)):
            for name, effect in [pair for pair in named if sign * pair[1]["estimate"] > 0][:1]:
                size = fixed(effect["estimate"], view.topic_ranking["decimals"], signed=True)
                parts.append(Markup("{} in texts with more of {} ({})").format(way, name, size))
        template = "On average, {} is {}, for each 10 points of the topic’s share."
        return (
            say(template, bold(view.data["target"]), Markup(", and ").join(parts))
            if parts
            else None
        )
    best: dict[int, Markup] = {}
    for name, effect in named:
        if effect["estimate"] > 0 and name not in best.values():
            best.setdefault(effect["label"], name)
    parts = [name + " with " + bold(view.labels[row]["title"]) for row, name in best.items()]
    template = "The strongest link is {}." if len(parts) == 1 else "The strongest links are {}."
    return say(template, listed(parts[:_N_NAMED])) if parts else None
