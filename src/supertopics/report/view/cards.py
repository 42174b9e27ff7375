"""A card for each theme, with what the page's script needs to filter, sort and edit them."""

from dataclasses import dataclass

from supertopics.report.formats import Units, fixed, percent, share_of_texts
from supertopics.report.view.drivers import Ranking
from supertopics.report.view.share_effects import effect_on
from supertopics.report.view.themes import Data, Sheet, Subjects, Theme

# What cards can be sorted by, in the menu's order. The first that applies is the default.
ORDERS = {
    "rank": "Rank",
    "share": "Share",
    "mentions": "Mentions",
    "effect": "Effect",
    "coherence": "Coherence",
    "stability": "Stability",
    "number": "Number",
}


@dataclass(frozen=True)
class Card:
    """
    Attributes
    ----------
    drivers : the theme's rows of the ranking
    kinds : the filter's choices under which it shows
    sorts : by order, its key, with the smallest first, and that value in words
    """

    theme: Theme
    drivers: list[Data]
    kinds: list[str]
    sorts: dict[str, tuple[float, str]]


def theme_cards(subjects: Subjects, ranking: Ranking | None) -> list[Card]:
    """In the ranking's order or, without one, the largest first."""
    effects = [effect["estimate"] for topic in subjects.topics for effect in topic["effects"]]
    units = Units.showing(effects, of_shares=bool(subjects.labels))
    cards = []
    for theme in subjects.themes:
        drivers = ranking.of_topics([topic["number"] for topic in theme.topics]) if ranking else []
        sorts = _own_sorts(theme)
        if ranking and drivers:
            sorts |= _driver_sorts(drivers, ranking)
        elif effect := leading_effect(theme.topics[0]):
            sorts["effect"] = (-effect["estimate"], f"Effect {units.signed(effect['estimate'])}")
        cards.append(Card(theme, drivers, _kinds(theme, subjects.labels), sorts))
    return sorted(cards, key=lambda card: (card.sorts.get("rank", (1e9,)), card.sorts["share"]))


def leading_effect(topic: Data) -> Data | None:
    """The effect of its share on its own label, or else the largest."""
    return effect_on(topic, topic["label"]) or next(iter(topic["effects"]), None)


def _own_sorts(theme: Theme) -> dict[str, tuple[float, str]]:
    sorts = {
        "share": (-theme.share, f"Share {percent(theme.share, 1)}"),
        "number": (theme.number, f"Topic {theme.number}"),
    }
    for name in ("coherence", "stability"):
        if values := [topic[name] for topic in theme.topics if topic[name] is not None]:
            mean = sum(values) / len(values)
            sorts[name] = (-mean, f"{ORDERS[name]} {fixed(mean)}")
    return sorts


def _driver_sorts(drivers: list[Data], ranking: Ranking) -> dict[str, tuple[float, str]]:
    first, most = drivers[0], max(row["mention_share"] for row in drivers)
    sorts = {
        "rank": (first["rank"], f"Rank {first['rank']}"),
        "mentions": (-most, f"Mentioned in {share_of_texts(most)}"),
    }
    if first["effect"] is not None:
        sorts["effect"] = (-first["effect"], f"Effect {ranking.effects.signed(first['effect'])}")
    return sorts


def _kinds(theme: Theme, labels: list[Data]) -> list[str]:
    if not labels:
        return sorted({topic["colour"] for topic in theme.topics})
    numbers = {topic["number"] for topic in theme.topics}
    kinds = [str(label["number"]) for label in labels if numbers.intersection(label["topics"])]
    return kinds + ["shared"] * any(topic["label"] is None for topic in theme.topics)


def topics_sheet(subjects: Subjects, fitted: list[Data], *, with_dropped: bool = False) -> Sheet:
    """The rows of topics.csv, from those `fitted` if the data has them.

    Of a topic that was left out, the page tells only the number, and its theme if that remains.
    """
    live, rows = {theme.name for theme in subjects.themes}, []
    for topic in subjects.all_topics if with_dropped else subjects.topics:
        words = " ".join(word.replace(" ", "_") for word in topic["words"])
        row = {"topic": topic["number"], "name": "", "words": words, "share": topic["share"]}
        row |= fitted[topic["number"]] if fitted else {}
        row |= {key: topic[key] for key in ("name", "theme", "side")}
        if topic["dropped"]:
            theme = topic["theme"] if topic["theme"] in live else ""
            row = dict.fromkeys(row, "") | {"topic": topic["number"], "theme": theme}
        rows.append(row)
    return [list(rows[0]), *(list(row.values()) for row in rows)]
