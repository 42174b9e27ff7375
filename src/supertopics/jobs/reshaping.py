"""Edits of whole themes, by name: from Python, or from the rows of themes.csv."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from supertopics.core.codebook import Definition, lineage
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.terminal import listed, shown
from supertopics.core.themes import Themes, tidy_name
from supertopics.jobs.editing import is_as_written, own_cells, own_columns, spelt_as, unknown
from supertopics.jobs.log import (
    Add,
    Drop,
    Edit,
    Move,
    Nest,
    Outline,
    Rename,
    Reword,
    Step,
    additions,
    edits_between,
)
from supertopics.jobs.project import Project
from supertopics.models.base import Teachable
from supertopics.models.registry import entry_of
from supertopics.tables import Table
from supertopics.text.cleaning.personal import mask_personal


class Reshaping:
    """Gathers edits, each of the themes as the earlier ones left them, into one step."""

    def __init__(self, project: Project) -> None:
        self._project, self.themes = project, project.themes
        self._edits: list[Edit] = []
        self._said: list[str] = []

    def project(self) -> Project:
        """With the edits made."""
        return self._project.edited(self._edits, "; ".join(self._said))

    def step(self) -> Step:
        return Step("; ".join(self._said), tuple(self._edits))

    def is_empty(self) -> bool:
        return not self._edits

    def set_topics(self, themes: Themes) -> None:
        """Whatever leads to these, which have the same topics."""
        self._do("Edited topics", *edits_between(self.themes, themes))

    def define(
        self,
        name: str,
        description: str | None = None,
        examples: Sequence[str] = (),
        parent: str | None = None,
        sentiments: Sequence[str] = (),
    ) -> None:
        """Add the theme, or bring it back, unless it is there. None leaves a thing as it is.

        A new one is split by the `sentiments`, or else by those that the texts have of it.
        """
        name = self._known(name) or self._new_name(name)
        if len(examples):
            description = ", ".join(
                filter(
                    None, [description or self._entry(name).description, *self._words_for(examples)]
                )
            )
        if self._known(name) is None and not self._brought_back(name):
            self._add(name, description or "", sentiments=sentiments)
        name = self._required(name)
        if description is not None and description != self._entry(name).description:
            self._reword(name, description)
        if parent is not None:
            self.nest(name, parent)

    def rename(self, name: str, new: str) -> None:
        """To the name of another theme merges the two."""
        name, entry = self._required(name), self._entry(self._required(name))
        other = self._known(new) if self._known(new) != name else None
        if (new := other or self._new_name(new)) == name:
            return
        edits: list[Edit] = []
        for number in self._topics(name):
            topic = self.themes.topics[number]
            if (other is None and topic.name.partition(": ")[0] == name) or (
                topic.name == name and other is None
            ):
                edits.append(Rename(number, new + topic.name.removeprefix(name)))
            if topic.theme or other or topic.name != name:
                edits.append(Move(number, new))
            if other and topic.parent != self._entry(other).parent:
                edits.append(Nest(number, self._entry(other).parent))
        if not self._topics(name):
            edits += [
                Outline(entry, dropped=True),
                *[Outline(replace(entry, name=new))] * (not other),
            ]
        said = f"Merged {name!r} into {new!r}" if other else f"Renamed {name!r} to {new!r}"
        self._do(said, *edits, *self._adoption(name, new))

    def rename_all(self, new_names: Mapping[str, str]) -> None:
        """At once, so that two themes may swap their names."""
        new_names = {self._required(name): new for name, new in new_names.items()}
        for old, now in self._in_turn(new_names):
            self.rename(now, new_names[old])
            if now != old:
                self._said[-1] = f"Renamed {old!r} to {new_names[old]!r}"

    def nest(self, name: str, parent: str) -> None:
        """Under a parent, which is made if it is new; under none if that is blank."""
        name, parent = self._required(name), self._known(parent) or tidy_name(parent)
        if name in lineage(parent, self.themes.tree()):
            raise InputError(f"{name!r} can't go under {parent!r}, which is itself or under it.")
        if parent != (entry := self._entry(name)).parent:
            edits: list[Edit] = [Nest(number, parent) for number in self._topics(name)]
            said = f"Moved {name!r} under {parent!r}" if parent else f"Moved {name!r} to the top"
            self._do(said, *edits or [Outline(replace(entry, parent=parent))])

    def drop(self, name: str) -> None:
        """What was under it moves up."""
        entry = self._entry(name := self._required(name))
        edits: list[Edit] = [Drop(number, dropped=True) for number in self._topics(name)]
        edits = edits or [Outline(entry, dropped=True)]
        self._do(f"Dropped {name!r}", *self._adoption(name, entry.parent), *edits)

    def split(self, name: str, parts: Mapping[str, str]) -> None:
        """Into themes with these names and descriptions. The first keeps its topics."""
        entry = self._entry(name := self._required(name))
        self._learner()
        topics, names = self._topics(name), [self._new_name(part) for part in parts]
        taken = [n for n in names if self._known(n) not in (None, name)]
        if len({n.casefold() for n in names}) < max(len(parts), 2) or taken or not topics:
            raise InputError(f"To split {name!r}, give a theme two or more parts with new names.")
        n_said, (first, *others) = len(self._said), zip(names, parts.values(), strict=True)
        self.rename(name, first[0])
        self._reword(*first)
        for part, description in others:
            self._add(part, description, topics)
            self.nest(part, entry.parent)
        self._said[n_said:] = [f"Split {name!r} into {listed(names)}"]

    def follow(self, table: Table, written: Sequence[Definition]) -> None:
        """The edits in a themes.csv whose rows were these.

        A row with another name is known by its figures or its description, and one that isn't
        known is new: a part of a theme that is both renamed and reworded, if there is one.
        """
        blank, names = [""] * len(table.frame), [entry.name for entry in written]
        cells = {
            column: own_cells(table, column)
            if column == "theme" or own_columns(table, column)
            else None
            for column in ("theme", "description", "parent", "texts")
        }
        rows = [
            (tidy_name(name), about, parent, texts)
            for name, about, parent, texts in zip(
                *(c or blank for c in cells.values()), strict=True
            )
        ]
        column = table.column("theme")
        for line, (name, about, *_) in enumerate(rows):
            if about and not name:
                raise InputError(
                    f"{table.source}, {column.place(line)} has a description but no theme. Give it "
                    "a name, or delete it."
                )
        rows = [row for row in rows if row[0]]
        was = self._origins(rows, written)
        if not any(was):
            raise InputError(
                f"{table.source} has none of this fit's themes, such as {shown(names[0])}. To "
                "code by another list of themes, give it to a new fit as its codebook."
            )
        # A theme that topics.csv has renamed or dropped in the same breath is left to that file.
        here = {name for name in names if self._known(name) == name}
        parents = {tidy_name(parent).casefold() for _, _, parent, _ in rows}
        gone = [entry.name for entry in written if entry not in was]
        for name in filter(here.__contains__, gone):
            if self._known(name):
                self.drop(name)
        kept = {
            entry.name: (name, about, entry)
            for (name, about, _, _), entry in zip(rows, was, strict=True)
            if entry is not None and entry.name in here and self._known(entry.name)
        }
        renamed, wholes = {}, set()
        for old, now in self._in_turn({old: row[0] for old, row in kept.items()}):
            name, about, before = kept[old]
            is_other = spelt_as(name, [old]) is None
            is_renamed = is_other or (name != old and "?" not in name and name.isascii())
            merges = is_renamed and self._known(name) not in (None, now)
            if is_renamed and not merges:
                self.rename(now, name)
                self._said[-1] = f"Renamed {old!r} to {name!r}"
            if cells["description"] and not is_as_written(about, before.description, "description"):
                self._reword(now if merges else self._required(name), about)
                if is_other and not merges and self._topics(name):
                    wholes.add(name)
            if merges:
                self.rename(now, name)
            renamed[old] = self._required(name)
        above = None
        for (name, about, _, _), entry in zip(rows, was, strict=True):
            if entry is not None:
                above = name if name in wholes else None
            elif name.casefold() in parents and not self._known(name):
                self._do(f"Added {name!r}", Outline(Definition(name, about)))
            elif not wholes or self._known(name) or self._brought_back(name):
                self.define(name, about or None)
            elif above or len(wholes) == 1:
                self._add(name, about, self._topics(above or min(wholes)))
            else:
                raise InputError(
                    f"{table.source} renames and rewords {listed(sorted(wholes))}, so the new row "
                    f"{shown(name)} could be a part of any. Put it straight under the one that it "
                    "is split from, or add it in a later edit."
                )
        # A parent is the row that has its name now, else the one that had it and wasn't split.
        meant = {old: new for old, new in renamed.items() if new not in wholes}
        meant |= {name: name for name, *_ in rows}
        for (name, _, parent, _), entry in zip(rows, was, strict=True):
            is_same = entry is not None and is_as_written(parent, entry.parent, "parent")
            is_gone = parent in gone and parent not in meant
            if cells["parent"] and not is_same and self._known(name) and not is_gone:
                self.nest(name, meant.get(parent, parent))

    def _in_turn(self, new_names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """Each theme's old and present name, once any that is to give up its new one has."""
        waiting = {old: old for old in new_names}
        while waiting:
            holders = {old: self._known(new_names[old]) for old in waiting}
            ready = [
                old for old, has in holders.items() if has == old or has not in waiting.values()
            ]
            if ready:
                yield ready[0], waiting.pop(ready[0])
                continue
            # In a swap, one steps aside, and is then first to take its new name.
            old = next(old for old, now in waiting.items() if now in holders.values())
            aside = max((entry.name for entry in self.themes.tree()), key=len) + "*"
            self.rename(waiting.pop(old), aside)
            self._said.pop()
            waiting = {old: aside} | waiting

    def _origins(
        self, rows: Sequence[tuple[str, str, str, str]], written: Sequence[Definition]
    ) -> list[Definition | None]:
        """The entry that each row was written for, or None if it is new."""
        counts = {facts.theme: str(facts.texts) for facts in self._project.findings.page.themes}
        free, was = list(written), list[Definition | None]([None] * len(rows))
        # The surest signs first, of the name, the description and the count. A name may have passed
        # to another row, so alone it says least, unless the counts are out of date.
        is_current = {row[3].removesuffix(".0") for row in rows} <= {"", *counts.values()}
        alone = ({2}, {1}, {0}) if is_current else ({1}, {0}, {2})
        for signs in ({0, 1, 2}, {1, 2}, {0, 2}, {0, 1}, *alone):
            for place, (name, about, _, texts) in enumerate(rows):
                fitting = [
                    entry
                    for entry in (free if was[place] is None else ())
                    if (0 not in signs or spelt_as(name, [entry.name]))
                    and (1 not in signs or (about and about == entry.description))
                    and (2 not in signs or texts.removesuffix(".0") == counts.get(entry.name))
                ]
                if len(fitting) == 1 or (fitting and 0 in signs):
                    was[place] = next((e for e in fitting if e.name == name), fitting[0])
                    free.remove(was[place])  # type: ignore[arg-type]
        return was

    def _do(self, said: str, *edits: Edit) -> None:
        for edit in edits:
            self.themes = edit.applied_to(self.themes)
        self._edits += edits
        self._said += [said] * bool(edits)

    def _add(
        self,
        name: str,
        description: str,
        split_from: Sequence[int] = (),
        sentiments: Sequence[str] = (),
    ) -> None:
        learner, earlier = self._learner(), [self.themes.topics[number] for number in split_from]
        kinds = list(dict.fromkeys((topic.sentiment, topic.side) for topic in earlier))
        if wrong := [each for each in sentiments if each not in SENTIMENTS[1:]]:
            raise unknown("sentiment", wrong[0], SENTIMENTS[1:])
        side_of = {topic.sentiment: topic.side for topic in self.themes}
        kinds = kinds or [(each, side_of.get(each, "")) for each in dict.fromkeys(sentiments)]
        kinds = kinds or learner.topics_for(self._project.read(), Definition(name, description))
        topics = [len(self.themes) + n for n in range(len(kinds))]
        tones, sides = map(list, zip(*kinds, strict=True))
        said = f"Split {name!r} from {earlier[0].subject!r}" if earlier else f"Added {name!r}"
        self._do(said, Add(topics, name, description, tones, sides, [*split_from]))

    def _reword(self, name: str, description: str) -> None:
        edits: list[Edit] = [Reword(number, name, description) for number in self._topics(name)]
        if edits:
            self._learner()
        outline = Outline(replace(self._entry(name), description=description))
        self._do(f"Reworded {name!r}", *edits or [outline])

    def _brought_back(self, name: str) -> bool:
        withdrawn = {
            n for add, stands in additions(self._project.log) if not stands for n in add.topics
        }
        own = [
            n
            for n, t in enumerate(self.themes)
            if n not in withdrawn and spelt_as(name, [t.subject])
        ]
        self._do(f"Brought back {name!r}", *(Drop(number, dropped=False) for number in own))
        return bool(own)

    def _adoption(self, parent: str, new: str) -> list[Edit]:
        """What puts the children of `parent` under `new`."""
        topics = [Nest(n, new) for n, topic in enumerate(self.themes) if topic.parent == parent]
        others = [e for e in self.themes.others if e.parent == parent]
        return [*topics, *(Outline(replace(entry, parent=new)) for entry in others)]

    def _words_for(self, examples: Sequence[str]) -> list[str]:
        learner, texts = self._learner(), [examples] if isinstance(examples, str) else examples
        corpus = self._project.read(Corpus([mask_personal(str(text)) for text in texts]))
        if not (words := learner.words_for(corpus)):
            raise InputError("The examples have no word that names a subject. Give a description.")
        return words

    def _learner(self) -> Teachable:
        if (learner := self._project.learner) is None:
            model = self._project.model
            title = (
                "This model" if model is None else f"This {entry_of(model.estimator).title} model"
            )
            raise InputError(
                f"{title} doesn't code by descriptions, so a theme can't be added, reworded or "
                "split. Its themes can be renamed, merged, moved and dropped. For the rest, fit "
                "the model 'passages'."
            )
        return learner

    def _known(self, name: str) -> str | None:
        return spelt_as(tidy_name(name), [entry.name for entry in self.themes.tree()])

    def _required(self, name: str) -> str:
        if (known := self._known(name)) is None:
            raise unknown("theme", name, [entry.name for entry in self.themes.tree()])
        return known

    def _new_name(self, name: str) -> str:
        if not isinstance(name, str) or not tidy_name(name):
            raise InputError(f"A theme needs a name; got {name!r}.")
        return tidy_name(name)

    def _entry(self, name: str) -> Definition:
        return next((e for e in self.themes.tree() if e.name == name), Definition(name))

    def _topics(self, name: str) -> list[int]:
        return [n for n, t in enumerate(self.themes) if t.subject == name and not t.dropped]
