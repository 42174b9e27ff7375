"""A fit into a folder that holds the user's work, which goes on in the new fit."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, product
from pathlib import Path

import numpy as np

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.codebook import Definition
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.notes import Note, caution, notice
from supertopics.core.terminal import listed
from supertopics.core.themes import Themes, Topic
from supertopics.jobs import files
from supertopics.jobs.coding import Coding, digests_of
from supertopics.jobs.database import Database, read_database
from supertopics.jobs.folder import read_page
from supertopics.jobs.log import (
    Add,
    Checks,
    Edit,
    Key,
    Log,
    Orphan,
    Relabel,
    Step,
    Undo,
    checked_texts,
    edits_between,
    entries,
    replay,
)
from supertopics.jobs.project import Project
from supertopics.models.base import Teachable, TopicModel

# Two corpora are one, at different times, if they share so much of the smaller one's texts.
_SHARED_TEXTS = 0.1
# Topics of different fits are one if they share so many of their top words.
_SHARED_WORDS = 0.4


def keep_topics(template: TopicModel, corpus: Corpus, folder: Path) -> list[Note]:
    """Edits and checks are of the folder's themes, so the same texts are coded by those again."""
    if not isinstance(template, Teachable) or (kept := _work_in(folder)) is None:
        return []
    has_definitions = (
        kept.coding.passages is not None and kept.coding.passages.sentiment is not None
    )
    if has_definitions and _standing(kept.log) and _are_related(kept.coding, digests_of(corpus)):
        template.keep_topics(
            [
                (Definition(t.fitted_subject, t.description, t.parent), t.sentiment)
                for t in kept.fitted
            ]
        )
        wording = (
            "The output folder held your edits or checks, so its themes are kept. To draft them "
            "afresh, fit into another folder."
        )
        progress.say(note := notice("themes_kept", wording))
        return [note]
    return []


def carried_over(project: Project, folder: Path) -> tuple[Project, list[Note]]:
    """With the folder's log before its own, and notes on what that leaves waiting."""
    if (kept := _work_in(folder)) is None or project.coding is None:
        return project, []
    shared = 0
    if kept.fitted == project.fitted:
        pairs = enumerate(zip(kept.log, project.log, strict=False))
        shared = next((n for n, (a, b) in pairs if a != b), min(len(kept.log), len(project.log)))
    if shared == len(kept.log):
        return project, []
    matching = _Matching(kept, _earlier_topics(kept, folder), project)
    shift = len(project.log) - shared
    steps = [
        replace(step, edits=tuple(matching.moved(edit, shared, shift) for edit in step.edits))
        for step in kept.log[shared:]
    ]
    log = (*project.log, *steps)
    themes = replay(project.fitted, log)
    names = edits_between(themes, matching.with_earlier_names(themes))
    # What was done since this fit was made is the later word.
    own = [
        e
        for e in _standing(project.log)[len(_standing(project.log[:shared])) :]
        if not isinstance(e, Add)
    ]
    log += (Step("Kept names through a refit", (*names, *own), by_user=False),) * bool(names or own)
    project = replace(project, orphans=tuple(matching.orphans)).with_log(log)
    return project, list(_notes(project, matching))


def _work_in(folder: Path) -> Database | None:
    with suppress(InputError):  # There is none, or it is damaged, and is then copied aside.
        return kept if (kept := read_database(folder / files.PROJECT)).log else None
    return None


def _standing(log: Log) -> list[Edit]:
    return [edit for edit, stands in entries(log) if stands and not isinstance(edit, Undo)]


def _are_related(earlier: Coding, digests: Array | None) -> bool:
    if earlier.digests is None or digests is None:
        return False
    old, new = np.unique(earlier.digests), np.unique(digests)
    return bool(np.isin(old, new).sum() >= _SHARED_TEXTS * min(len(old), len(new)))


def _earlier_topics(kept: Database, folder: Path) -> dict[int, Orphan]:
    """By their numbers in its log."""
    themes, words = replay(kept.fitted, kept.log), dict[int, list[str]]()
    with suppress(InputError):
        words = {n: topic.words for n, topic in enumerate(read_page(folder).topics)}
    topics = {
        n: Orphan(t.name, t.theme, t.fitted_subject, t.sentiment, words.get(n, []))
        for n, t in enumerate(themes)
    }
    return topics | {-n: orphan for n, orphan in enumerate(kept.orphans, 1)}


class _Matching:
    """An earlier fit's topics and rows, as this project has them."""

    def __init__(self, kept: Database, earlier: dict[int, Orphan], project: Project) -> None:
        assert project.coding is not None
        self._earlier, self._themes, self._learns = earlier, project.themes, bool(project.learner)
        self._numbers, self._free = _matched(earlier, project), count(len(project.themes))
        self._dropped = [topic.dropped for topic in replay(kept.fitted, kept.log)]
        self.orphans: list[Orphan] = []
        subjects = {_subject(earlier[n]) for edit in _standing(kept.log) for n in edit.numbers()}
        self._touched = [n for n, topic in earlier.items() if _subject(topic) in subjects]
        self._is_related = _are_related(kept.coding, project.coding.digests)
        self._keys = set(project.coding.keys)
        self._by_id, self._by_text = (
            defaultdict[str, list[Key]](list),
            defaultdict[int, list[Key]](list),
        )
        for key in project.coding.keys:
            self._by_id[key.id].append(key)
            self._by_text[key.digest].append(key)
        self._old_texts = {key.digest for key in kept.coding.keys}
        stayed = (k for k in kept.coding.keys if k.id in self._by_id and k.digest in self._by_text)
        same = [key in self._keys for key in stayed]
        self._ids_hold = sum(same) > len(same) / 2
        # Texts that are the same but for their ids are told apart by their order, once those go.
        self._ranks, seen = dict[Key, int](), defaultdict[int, int](int)
        for key in kept.coding.keys:
            self._ranks[key], seen[key.digest] = seen[key.digest], seen[key.digest] + 1

    def moved(self, edit: Edit, first_step: int, shift: int) -> Edit:
        if isinstance(edit, Undo):
            return Undo(edit.step + shift * (edit.step >= first_step))
        if isinstance(edit, Add):
            if any(self._targets(number) for number in edit.topics):
                return Edit()  # This fit has the theme.
            if self._learns:
                self._numbers |= {number: next(self._free) for number in edit.topics}
        if isinstance(edit, Checks):
            themes = [
                sorted({t for n in own for t in (self._number(n), *self._targets(n))})
                for own in edit.themes
            ]
            return Checks(themes, [replace(t, key=self._key(Key(*t.key))) for t in edit.texts])
        if isinstance(edit, Relabel):
            return replace(edit, key=self._key(Key(*edit.key)))
        return edit.renumbered(self._number)

    def with_earlier_names(self, themes: Themes) -> Themes:
        """For the themes that the user touched, whatever this fit would call them."""
        for number, old in ((number, self._earlier[number]) for number in self._touched):
            for target in self._targets(number):
                if target == self._numbers.get(number):
                    themes = themes.with_topic(target, name=old.name, theme=old.theme)
                else:
                    is_out = number >= 0 and self._dropped[number]
                    themes = themes.with_topic(target, theme=_subject(old), dropped=is_out)
        return themes

    def lost(self) -> list[str]:
        """The touched themes that this fit has nothing of."""
        found = {_subject(self._earlier[n]) for n in self._touched if self._targets(n)}
        return sorted({_subject(self._earlier[n]) for n in self._touched} - found)

    def renumbered(self) -> list[str]:
        pairs = ((n, self._numbers.get(n, -1)) for n in self._touched)
        return [f"{old} is now {new}" for old, new in pairs if min(old, new) >= 0 and old != new]

    def _number(self, number: int) -> int:
        if number not in self._numbers:
            self.orphans.append(self._earlier[number])
            self._numbers[number] = -len(self.orphans)
        return self._numbers[number]

    def _targets(self, number: int) -> list[int]:
        """Its own topic, and any others of that theme, by its fitted name or the user's."""
        own, taken = self._numbers.get(number, -1), set(self._numbers.values())
        is_fitted = 0 <= own < len(self._themes)
        subject = (self._themes.topics[own] if is_fitted else self._earlier[number]).fitted_subject
        names = subject, _subject(self._earlier[number])
        others = (n for n, t in enumerate(self._themes) if t.fitted_subject in names)
        return [own] * (own >= 0) + [n for n in others if n not in taken]

    def _key(self, key: Key) -> Key:
        """By its text or, where that was edited, by its id, unless the ids were dealt afresh."""
        if key in self._keys or not self._is_related:
            return key
        if key.id and self._ids_hold:
            found = self._by_id.get(key.id, [])
            if len(found) != 1 or key.copy:
                return key
            if found[0].digest not in self._old_texts:
                return found[0]
        found, rank = self._by_text.get(key.digest, []), self._ranks.get(key, key.copy)
        return found[rank] if rank < len(found) else key


def _subject(topic: Orphan | Topic) -> str:
    return topic.theme or topic.name


def _matched(earlier: dict[int, Orphan], project: Project) -> dict[int, int]:
    """Pairs of one sentiment, by their fitted names, and then by their words, the likest first."""
    topics, shown = project.themes.topics, project.findings.page.topics
    old_names, new_names = ({t.fitted_subject for t in own} for own in (earlier.values(), topics))

    def likeness(old: Orphan, new: int) -> float:
        if old.sentiment != topics[new].sentiment:
            return 0
        words = len({*old.words} & {*shown[new].words}) / max(len(old.words), 1)
        if old.fitted_subject == topics[new].fitted_subject:
            return 1 + words
        # A definition that both fits have is that theme and no other.
        is_defined = old.fitted_subject in new_names or topics[new].fitted_subject in old_names
        return 0 if is_defined and project.learner else words

    pairs = [
        (likeness(earlier[old], new), old, new) for old, new in product(earlier, range(len(topics)))
    ]
    numbers, taken = dict[int, int](), set[int]()
    for _, old, new in sorted((p for p in pairs if p[0] >= _SHARED_WORDS), key=lambda p: -p[0]):
        if old not in numbers and new not in taken:
            numbers[old] = new
            taken.add(new)
    return numbers


def _notes(project: Project, matching: _Matching) -> Iterator[Note]:
    n_kept = len(project.checked.rows)
    wording = "Carried over the folder's edits" + " and {n:counted check}" * bool(n_kept) + "."
    yield notice("carried", wording, n=n_kept)
    if moved := matching.renumbered():
        wording = "This model numbers its topics anew: {topics}."
        yield notice("renumbered", wording, topics=listed(moved, 20, quoted=False))
    unasked = ~project.checked.known(len(project.themes)).all(axis=0) & ~project.open_topics
    if new := {
        t.subject for t, own in zip(project.themes, unasked, strict=True) if own and not t.dropped
    }:
        wording = (
            "Your checks didn't know of {themes}, so those texts lack them until checked again."
        )
        yield caution("themes_unchecked", wording, themes=listed(sorted(new)))
    waiting = "That work stays in project.sqlite, for a later fit into this folder."
    if n_waiting := len(checked_texts(project.log)) - n_kept:
        wording = "This data lacks {n:counted text} that you checked. " + waiting
        yield caution("checks_waiting", wording, n=n_waiting)
    if lost := matching.lost():
        wording = "No topic of this fit matches {themes}, which you edited or checked. " + waiting
        yield caution("themes_waiting", wording, themes=listed(lost))
