"""The user's edits of names and themes, from topics.csv or from a mapping."""

import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from supertopics.core.errors import InputError
from supertopics.core.terminal import listed, shown
from supertopics.core.themes import Themes, Topic, tidy_name
from supertopics.tables import Table

# More than a reader checks in a terminal.
_MOST_LISTED = 40


def edited_by_mapping(themes: Themes, mapping: Mapping[int, str | None]) -> Themes:
    """A name puts a topic in that theme, None drops it, and "" gives it its fitted theme back."""
    if not isinstance(mapping, Mapping):
        raise InputError(
            "Give a dict from topic numbers to themes, such as {3: 'Waiting', 12: None}; got a "
            f"{type(mapping).__name__}."
        )
    topics = list(themes)
    for number, theme in mapping.items():
        if not isinstance(number, Integral) or not 0 <= int(number) < len(topics):
            raise InputError(f"There is no topic {number!r}: they are 0 to {len(topics) - 1}.")
        if not isinstance(theme, str | None):
            raise InputError(f"The theme of topic {number} must be text or None; got {theme!r}.")
        topic = topics[number]
        name = topic.theme if theme is None else tidy_name(theme) or topic.fitted_theme
        topics[number] = replace(topic, theme=name, dropped=theme is None)
    return _with_a_theme_left(topics, "Every topic would be left out. Keep at least one.")


def edited_by_table(themes: Themes, table: Table) -> Themes:
    """Rows are matched by topic number, so they may be sorted. A topic without a row is dropped."""
    numbers, names = table.column("topic"), table.column("name").spellings()
    subjects = table.column("theme").spellings() if table.find("theme") else None
    edited: dict[int, Topic] = {}
    for row, (cell, name) in enumerate(zip(numbers.spellings(), names, strict=True)):
        if not (cell or name or (subjects and subjects[row])):
            continue
        if not (digits := cell.removesuffix(".0")).isdecimal() or int(digits) >= len(themes):
            raise InputError(
                f"{table.source} names the topic {shown(cell)} in its row {row + 1}, but the "
                f"topics are 0 to {len(themes) - 1}."
            )
        topic = _edited(themes.topics[int(digits)], name, subjects and subjects[row])
        if edited.setdefault(int(digits), topic) != topic:
            raise InputError(
                f"{table.source} has two different rows for topic {digits}, the second in "
                f"its row {row + 1}. A topic has one name and one theme: delete one row."
            )
    topics = [edited.get(n, replace(topic, dropped=True)) for n, topic in enumerate(themes)]
    return _with_a_theme_left(
        topics,
        f"Every row of {table.source} has been deleted, which leaves no theme. Put a row back for "
        "each topic to keep: its number under 'topic' is enough.",
    )


def describe_edits(before: Themes, after: Themes) -> list[str]:
    """A line for each kind of change, with the names as they were read."""
    pairs = list(enumerate(zip(before, after, strict=True)))
    changes = {
        "Renamed": [f"{n} {new.name!r}" for n, (old, new) in pairs if old.name != new.name],
        "Themes": [f"{n} in {new.subject!r}" for n, (old, new) in pairs if old.theme != new.theme],
        "Left out": [str(n) for n, (old, new) in pairs if new.dropped > old.dropped],
        "Brought back": [str(n) for n, (old, new) in pairs if new.dropped < old.dropped],
    }
    return [
        f"{change}: topic {listed(topics, _MOST_LISTED, quoted=False)}."
        for change, topics in changes.items()
        if topics
    ]


def _edited(topic: Topic, name: str, theme: Any) -> Topic:
    """A blank name changes nothing, and nor does a row that is blank but for its number."""
    if not isinstance(theme, str) or not (name or theme):
        theme = topic.theme
    name, theme = _as_meant(name or topic.name, topic.name), _as_meant(theme, topic.theme)
    return replace(topic, name=name, theme=theme, dropped=False)


def _as_meant(cell: str, earlier: str) -> str:
    """Saved in an encoding that lacks some of its letters, an untouched name has ? for them."""
    lossy = "".join(re.escape(c) if c.isascii() else f"(?:{c}|\\?\\??)" for c in earlier)
    return earlier if re.fullmatch(lossy, cell) else tidy_name(cell)


def _with_a_theme_left(topics: list[Topic], otherwise: str) -> Themes:
    if all(topic.dropped for topic in topics):
        raise InputError(otherwise)
    return Themes(tuple(topics))
