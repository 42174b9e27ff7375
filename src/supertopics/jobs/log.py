"""The log of the user's work: edits of themes, checks of texts, and the undoing of either.

Nothing is ever taken out of it. Themes and checked texts are what replaying it gives. An entry
knows topics by number, so it outlasts any renaming, and a number below 0 is of a topic that the
latest fit lacks.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple, Self

from supertopics.core.codebook import Definition
from supertopics.core.themes import Themes, Topic

Renumbering = Callable[[int], int]


@dataclass(frozen=True)
class Edit:
    """By itself it does nothing."""

    def applied_to(self, themes: Themes) -> Themes:
        return themes

    def numbers(self) -> list[int]:
        """The topics that the user meant."""
        return []

    def renumbered(self, new: Renumbering) -> Self:
        return self


@dataclass(frozen=True)
class TopicEdit(Edit):
    """Its fields besides `topic` are those of the `Topic` that it sets."""

    topic: int

    def applied_to(self, themes: Themes) -> Themes:
        changes = {name: value for name, value in vars(self).items() if name != "topic"}
        return themes if self.topic < 0 else themes.with_topic(self.topic, **changes)

    def numbers(self) -> list[int]:
        return [self.topic]

    def renumbered(self, new: Renumbering) -> Self:
        return replace(self, topic=new(self.topic))


@dataclass(frozen=True)
class Suggest(TopicEdit):
    """A language model's name and description, which change no coding."""

    suggested_name: str
    description: str


@dataclass(frozen=True)
class Rename(TopicEdit):
    name: str


@dataclass(frozen=True)
class Move(TopicEdit):
    """Into a theme, which merges it with any other topics there."""

    theme: str


@dataclass(frozen=True)
class Drop(TopicEdit):
    """Out of the themes, or back in."""

    dropped: bool


@dataclass(frozen=True)
class Nest(TopicEdit):
    parent: str


@dataclass(frozen=True)
class Reword(TopicEdit):
    """Its theme is coded by this name and description, whatever it is called later."""

    name: str
    description: str

    def applied_to(self, themes: Themes) -> Themes:
        if self.topic < 0:
            return themes
        return themes.with_topic(self.topic, description=self.description)


@dataclass(frozen=True)
class Add(Edit):
    """A theme with a topic for each of `sentiments`. It may be a part that is split off."""

    topics: list[int]
    name: str
    description: str
    sentiments: list[str]
    sides: list[str]
    split_from: list[int] = field(default_factory=list)

    def applied_to(self, themes: Themes) -> Themes:
        is_split, about = len(self.topics) > 1, self.description
        added = (
            Topic.fitted(
                f"{self.name}: {sentiment}" if is_split else self.name,
                self.name,
                side,
                coded=any(topic.in_codebook for topic in themes),
                sentiment=sentiment,
                description=about,
            )
            for sentiment, side in zip(self.sentiments, self.sides, strict=True)
        )
        return themes if self.topics[0] < 0 else replace(themes, topics=(*themes, *added))

    def numbers(self) -> list[int]:
        return [*self.topics, *self.split_from]

    def renumbered(self, new: Renumbering) -> Self:
        topics, split_from = ([*map(new, own)] for own in (self.topics, self.split_from))
        return replace(self, topics=topics, split_from=split_from)


@dataclass(frozen=True)
class Outline(Edit):
    """Sets or removes an entry that has no topic, such as a parent."""

    entry: Definition
    dropped: bool = False

    def applied_to(self, themes: Themes) -> Themes:
        others = [other for other in themes.others if other.name != self.entry.name]
        return replace(themes, others=(*others, *[self.entry] * (not self.dropped)))


class Key(NamedTuple):
    """What a row is known by in any order. `copy` counts the earlier rows that are the same."""

    id: str
    digest: int
    copy: int


@dataclass(frozen=True)
class Check:
    """`marks` has each theme's place in its `Checks`, and any sentiment. None unchecks the text."""

    key: tuple[str, int, int]
    marks: list[tuple[int, str]] | None


@dataclass(frozen=True)
class Checks(Edit):
    """`themes` has the topics of each theme that the user could choose from at the time."""

    themes: list[list[int]]
    texts: list[Check]

    def numbers(self) -> list[int]:
        marked = {place for text in self.texts for place, _ in text.marks or ()}
        return [topic for place in sorted(marked) for topic in self.themes[place]]

    def renumbered(self, new: Renumbering) -> Self:
        return replace(self, themes=[[*map(new, topics)] for topics in self.themes])


@dataclass(frozen=True)
class Relabel(Edit):
    """The outcome that the user says a text has, which may be the file's. No score uses it."""

    key: tuple[str, int, int]
    label: str


@dataclass(frozen=True)
class Undo(Edit):
    """Of the step at this place in the log. To undo an undoing is to redo."""

    step: int


# By the names that project.sqlite knows them by.
_KINDS: list[type[Edit]] = [Edit, *Edit.__subclasses__(), *TopicEdit.__subclasses__()]
EDITS = {kind.__name__.lower(): kind for kind in _KINDS}


@dataclass(frozen=True)
class Step:
    """What one command did, and is undone together. A refit's step is not `by_user`."""

    summary: str
    edits: tuple[Edit, ...]
    by_user: bool = True


Log = tuple[Step, ...]


@dataclass(frozen=True)
class Orphan:
    """A topic that the user touched and a refit lost. The nth has the number -n in the log."""

    name: str
    theme: str
    fitted_subject: str
    sentiment: str
    words: list[str]


def undone(log: Log) -> set[int]:
    steps: set[int] = set()
    for place in reversed(range(len(log))):
        if place not in steps:
            steps |= {edit.step for edit in log[place].edits if isinstance(edit, Undo)}
    return steps


def last_undoable(log: Log) -> int | None:
    """The place of the user's latest step that stands, and is no undoing."""
    gone = undone(log)
    own = (n for n, step in enumerate(log) if step.by_user and _depth(log, n) == 0)
    return max(set(own) - gone, default=None)


def last_redoable(log: Log) -> int | None:
    """The place of the latest undoing that stands, unless new work has followed it."""
    gone = undone(log)
    for place in reversed(range(len(log))):
        if not (depth := _depth(log, place)):
            return None
        if depth % 2 and place not in gone:
            return place
    return None


def undoing(log: Log, place: int) -> Step:
    first, verb = place, "Redid" if _depth(log, place) % 2 else "Undid"
    while isinstance(edit := log[first].edits[0], Undo):
        first = edit.step
    return Step(f"{verb} step {first + 1}: {log[first].summary}", (Undo(place),))


def _depth(log: Log, place: int) -> int:
    """0 for work, 1 for its undoing, 2 for its redoing, and so on."""
    edit = log[place].edits[0]
    return 1 + _depth(log, edit.step) if isinstance(edit, Undo) else 0


def entries(log: Log) -> Iterator[tuple[Edit, bool]]:
    """Each edit, and whether it stands."""
    gone = undone(log)
    return ((edit, place not in gone) for place, step in enumerate(log) for edit in step.edits)


def additions(log: Log) -> list[tuple[Add, bool]]:
    return [(e, stands) for e, stands in entries(log) if isinstance(e, Add) and e.topics[0] >= 0]


def replay(themes: Themes, log: Log) -> Themes:
    """A theme whose adding was undone stays, left out, so that later topics keep their numbers."""
    for edit, stands in entries(log):
        if stands or isinstance(edit, Add):
            themes = edit.applied_to(themes)
    for topic in (topic for add, stands in additions(log) if not stands for topic in add.topics):
        themes = themes.with_topic(topic, dropped=True)
    return themes


def rewordings(log: Log) -> dict[int, Definition]:
    """By topic."""
    standing = (edit for edit, stands in entries(log) if stands and isinstance(edit, Reword))
    return {e.topic: Definition(e.name, e.description) for e in standing if e.topic >= 0}


def relabelled(log: Log) -> dict[Key, str]:
    standing = (edit for edit, stands in entries(log) if stands and isinstance(edit, Relabel))
    return {Key(*edit.key): edit.label for edit in standing}


class Checked(NamedTuple):
    """A text's latest check.

    Attributes
    ----------
    themes : the topics of each theme that the user chose from
    marks : those of each that was chosen, of which the text has at least one; and any sentiment
    """

    themes: tuple[frozenset[int], ...]
    marks: tuple[tuple[frozenset[int], str], ...]


def checked_texts(log: Log) -> dict[Key, Checked]:
    """A check made before a theme was split is of all its parts."""
    found: dict[Key, Checked] = {}
    parts: list[Add] = []
    for edit in reversed([edit for edit, stands in entries(log) if stands]):
        if isinstance(edit, Add):
            parts.insert(0, edit)
        elif isinstance(edit, Checks):
            themes = tuple(_with_parts(topics, parts) for topics in edit.themes)
            for text in edit.texts:
                marks = tuple((themes[n], tone) for n, tone in text.marks or () if themes[n])
                chosen_from = () if text.marks is None else themes
                found.setdefault(Key(*text.key), Checked(chosen_from, marks))
    return {key: check for key, check in found.items() if any(check.themes)}


def _with_parts(topics: Sequence[int], parts: Sequence[Add]) -> frozenset[int]:
    found = set(topics)
    for part in parts:
        found |= set() if found.isdisjoint(part.split_from) else set(part.topics)
    return frozenset(topic for topic in found if topic >= 0)


def edits_between(before: Themes, after: Themes) -> list[Edit]:
    """Of names, merges, parents and what is left out. The two have the same topics."""

    def state(kind: type[TopicEdit], themes: Themes, number: int) -> Edit:
        return kind(number, *(getattr(themes.topics[number], f.name) for f in fields(kind)[1:]))

    return [
        edit
        for number in range(len(after))
        for kind in (Suggest, Rename, Move, Drop, Nest)
        if (edit := state(kind, after, number)) != state(kind, before, number)
    ]


def digest(text: str) -> int:
    content = " ".join(text.split()).encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(content, digest_size=7).digest())


def row_keys(ids: Sequence[str] | None, digests: Sequence[int]) -> list[Key]:
    seen, keys = Counter[tuple[str, int]](), []
    for pair in zip(ids or [""] * len(digests), digests, strict=True):
        keys.append(Key(*pair, seen[pair]))
        seen[pair] += 1
    return keys


def lot(key: Key) -> int:
    """A row's place in the random order, which no other row, and no fit, has a part in."""
    return digest(f"{key.id or key.digest}/{key.copy}")
