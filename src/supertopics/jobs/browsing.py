"""The texts as the user has them now: the folder as it was last written, and the steps since.

Learning from a step takes seconds, and longer with more texts. Until that is done, the step is laid
over the last results, so that it shows at once.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.codebook import Definition
from supertopics.core.errors import InputError
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.terminal import counted
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.gaps import Segments
from supertopics.jobs.editing import spelt_as, unknown
from supertopics.jobs.indexing import (
    Mention,
    Mentions,
    TextIndex,
    bit_of,
    packed,
    size_of,
    unpacked,
)
from supertopics.jobs.log import (
    Check,
    Checked,
    Checks,
    Key,
    Log,
    Relabel,
    Step,
    additions,
    checked_texts,
    relabelled,
    replay,
    rewordings,
    undoing,
    undone,
)
from supertopics.jobs.project import Findings, Project, Stamps
from supertopics.jobs.reshaping import Reshaping
from supertopics.report import ReportData, opening
from supertopics.report.sentences import Opening
from supertopics.report.view import View
from supertopics.tables.cells import folded

# A theme's first topic, which outlasts its name, and a sentiment or "".
Mark = tuple[int, str]


class Seen(NamedTuple):
    """A text as the user saw it. It could show only the topics whose bits are in `coded`."""

    marks: list[Mark]
    coded: int


@dataclass(frozen=True)
class Snapshot:
    """A folder as it was last written.

    Attributes
    ----------
    mentions, bits : with the checks of the `log`
    coded : the coder's own mentions, of the checked rows
    checks : by row
    doubtful : the answers, those that would teach most first, without copies
    learns : whether the model codes by definitions
    """

    stamps: Stamps
    fitted: Themes
    log: Log
    page: ReportData
    answered: Array
    mentions: Mentions
    bits: Array
    coded: Mentions
    checks: dict[int, Checked]
    doubtful: Array
    segments: list[Segments]
    learns: bool


@dataclass(frozen=True)
class Query:
    """Which texts to show. A blank filters nothing.

    Attributes
    ----------
    status : checked, unchecked, uncoded, unanswered or suspect
    order : random, file or doubtful
    facets : a value, by a name in `TextIndex.facets`
    ranked : only these rows, in this order
    """

    theme: str = ""
    sentiment: str = ""
    side: str = ""
    question: str = ""
    status: str = ""
    words: str = ""
    order: str = ""
    facets: Mapping[str, str] = field(default_factory=dict)
    ranked: Array | None = None


class Branch(NamedTuple):
    """An entry of the theme tree. `sentiments` counts its texts by each of `SENTIMENTS`."""

    entry: Definition
    depth: int
    texts: int
    sentiments: list[int]
    is_theme: bool


class Selection(NamedTuple):
    """The `rows` of a query and the `words` that it found.

    The `tree`, and the counts of `all` and `uncoded` texts, heed all filters but those of theme.
    """

    rows: Array
    words: set[str]
    tree: list[Branch]
    all: int
    uncoded: int


class Catalogue:
    """Not for two threads at once."""

    def __init__(self, index: TextIndex, snapshot: Snapshot) -> None:
        self.index, self.snapshot, self.log = index, snapshot, snapshot.log
        self._n_rows, self._bits = len(index.corpus), snapshot.bits.copy()
        self._answered, self._checked = packed(snapshot.answered), self._rows(snapshot.checks)
        self._suspects, self._order = self._rows(index.suspects), index.order.astype(np.int32)
        self.checks, self._changed = dict(snapshot.checks), dict[int, list[Mention]]()
        self._known = {index.key(row): row for row in snapshot.checks}
        self._replay(snapshot.log)

    @cached_property
    def view(self) -> View:
        return View(self.snapshot.page)

    @cached_property
    def opening(self) -> Opening:
        return opening(self.snapshot.page)

    @property
    def n_pending(self) -> int:
        return len(self.log) - len(self.snapshot.log)

    def add(self, step: Step) -> None:
        """Once it is saved."""
        if not all(isinstance(edit, Checks) for edit in step.edits):
            return self._replay((*self.log, step))
        self.log = (*self.log, step)
        found = checked_texts((step,))
        keys = (Key(*t.key) for edit in step.edits if isinstance(edit, Checks) for t in edit.texts)
        return self._follow({key: found.get(key) for key in keys})

    def _replay(self, log: Log) -> None:
        self.log, self.themes = log, replay(self.snapshot.fitted, log)
        self.labels = relabelled(log)
        if more := len(self.themes) - self._bits.shape[1]:
            self._bits = np.pad(self._bits, [(0, 0), (0, more), (0, 0), (0, 0)])
        self.entries = {entry.name: entry for entry in self.themes.tree()}
        self.topics = {g.theme: g.topics for g in self.themes.groups(by_side=False)}
        self.branches = {group.theme: list(group.topics) for group in self.themes.branches()}
        self._firsts = {topic: own[0] for own in self.topics.values() for topic in own}
        self.coded = sum(
            1 << topic for topic in self._firsts if topic < self.snapshot.bits.shape[1]
        )
        learnt, wanted = ((rewordings(own), additions(own)) for own in (self.snapshot.log, log))
        # Lists that were drawn under another `coding` are out of date.
        self.is_recoding, self.coding = learnt != wanted, hash((self.themes, repr(learnt)))
        self._by_branch = self._merged(self._bits)
        self._follow(dict.fromkeys(self._known) | checked_texts(log))

    def _follow(self, checks: Mapping[Key, Checked | None]) -> None:
        words = set()
        for key, check in checks.items():
            row = self._known[key] if key in self._known else self.index.row_of(key)
            if row is None or self.checks.get(row) == check:
                continue
            self._known[key], (word, bit) = row, bit_of(row)
            self._changed[row] = own = self._under(row, check)
            self._bits[..., word] &= ~bit
            cells = np.array(own, int).reshape(-1, len(Mention._fields))
            Mentions(np.full(len(own), row), cells).set_in(self._bits, self.index.corpus)
            self._checked[word] &= ~bit
            self.checks.pop(row, None)
            if check is not None:
                self.checks[row] = check
                self._checked[word] |= bit
                self._answered[word] |= bit * np.uint64(bool(own))
            words.add(word)
        self._by_branch[..., [*words]] = self._merged(self._bits[..., [*words]])

    def _under(self, row: int, check: Checked | None) -> list[Mention]:
        """The row's mentions, at the passages that already speak of those themes."""
        written = self.snapshot.mentions[row]
        coded = self.snapshot.coded[row] if row in self.snapshot.checks else written
        if check is None or check == self.snapshot.checks.get(row):
            return coded if check is None else written
        found = [m for m in written if not any(m.topic in own for own in check.themes)]
        for topics, sentiment in check.marks:
            tone, lists = SENTIMENTS.index(sentiment), (written, coded)
            own, others = ([m for m in each if m.topic in topics] for each in lists)
            kept = min(topics, key=lambda topic: self.themes.topics[topic].dropped)
            own = own or others or [Mention(kept, tone, 0, 0)]
            same = [m for m in own if tone in (0, m.sentiment)]
            found += same or [m._replace(sentiment=tone) for m in own]
        return found

    def _merged(self, bits: Array) -> Array:
        """By branch in place of topic, with a last place for any sentiment."""
        merged = [np.bitwise_or.reduce(bits[:, own], axis=1) for own in self.branches.values()]
        by_branch = np.stack(merged, axis=1)
        return np.concatenate([by_branch, np.bitwise_or.reduce(by_branch, 2, keepdims=True)], 2)

    def _rows(self, rows: Iterable[int] | Array) -> Array:
        mask = np.zeros(self._n_rows, bool)
        mask[rows if isinstance(rows, np.ndarray) else list(rows)] = True
        return packed(mask)

    # Reading.

    def mentions(self, row: int) -> list[Mention]:
        own = self._changed[row] if row in self._changed else self.snapshot.mentions[row]
        return [mention for mention in own if not self.themes.topics[mention.topic].dropped]

    def mark(self, mention: Mention) -> Mark:
        return self._firsts[mention.topic], SENTIMENTS[mention.sentiment]

    def name(self, topic: int) -> str:
        """Of its theme."""
        return self.themes.topics[topic].subject

    def marks(self, row: int) -> list[Mark]:
        """In the order of the text, and then any that have no passage yet."""
        ordered = sorted(self.mentions(row), key=lambda m: (not m.end, m.start))
        return list(dict.fromkeys(map(self.mark, ordered)))

    def dropped(self) -> list[str]:
        """The themes that can be brought back."""
        withdrawn = {n for add, stands in additions(self.log) if not stands for n in add.topics}
        names = (t.subject for n, t in enumerate(self.themes) if t.dropped and n not in withdrawn)
        return [name for name in dict.fromkeys(names) if name not in self.entries]

    def select(self, query: Query) -> Selection:
        index, words, questions = self.index, set[str](), ["", *self.index.corpus.text_columns]
        if query.question not in questions[: len(self._bits)]:
            raise unknown("question", query.question, questions)
        if query.sentiment not in SENTIMENTS:
            raise unknown("sentiment", query.sentiment, SENTIMENTS[1:])
        question, tone = questions.index(query.question), SENTIMENTS.index(query.sentiment) or -1
        by_branch = self._by_branch[question]
        coded = np.bitwise_or.reduce(by_branch[:, -1])
        chosen = self._answered & {
            "checked": self._checked,
            "unchecked": ~self._checked,
        }.get(query.status, self._answered)
        if query.status in ("unanswered", "suspect") or query.facets.get("mistaken"):
            everything = self._rows(self._order)
            chosen = {"unanswered": everything & ~self._answered, "suspect": self._suspects}.get(
                query.status, everything
            )
        for name, value in query.facets.items():
            chosen = chosen & index.facets[name].having(value)
        if query.words:
            found, words = index.words.search(query.words, index.corpus.given_texts)
            chosen = chosen & found
        if query.ranked is not None:
            chosen = chosen & self._rows(query.ranked)
        sizes = size_of(by_branch & chosen)
        counts = int(size_of(chosen)), int(size_of(chosen & ~coded))
        if query.theme:
            own = self.branches.get(query.theme)
            if own is None:
                raise unknown("theme", query.theme, self.branches)
            own = [n for n in own if query.side in ("", self.themes.topics[n].side)]
            by_tone = np.bitwise_or.reduce(self._bits[question, own])
            chosen = chosen & (by_tone[tone] if query.sentiment else np.bitwise_or.reduce(by_tone))
        elif query.status == "uncoded":
            chosen = chosen & ~coded
        elif query.sentiment or query.question:
            chosen = chosen & np.bitwise_or.reduce(by_branch[:, tone])
        mask, order = unpacked(chosen, self._n_rows), self._ordered(query)
        rows = np.flatnonzero(mask) if order is None else order.compress(mask.take(order))
        return Selection(rows, words, self._tree(sizes), *counts)

    def _ordered(self, query: Query) -> Array | None:
        if query.ranked is not None:
            return query.ranked
        if query.status == "suspect":
            return np.fromiter(self.index.suspects, int)
        return {"file": None, "doubtful": self.snapshot.doubtful}.get(query.order, self._order)

    def _tree(self, sizes: Array) -> list[Branch]:
        """Each parent before its children, the largest first."""
        counts, children = dict(zip(self.branches, sizes.tolist(), strict=True)), defaultdict(list)
        for name in sorted(counts, key=lambda name: -counts[name][-1]):
            children[self.entries[name].parent].append(name)
        tree: dict[str, Branch] = {}

        def add(names: Iterable[str], depth: int) -> None:
            for name in (name for name in names if name not in tree):
                *by_tone, texts = counts[name]
                tree[name] = Branch(self.entries[name], depth, texts, by_tone, name in self.topics)
                add(children[name], depth + 1)

        # Undoing moves out of order can leave parents in a circle, which has no top.
        add([*children[""], *counts], 0)
        return list(tree.values())

    def left_to_check(self, rows: Array, *, of_labels: bool) -> Array:
        if not of_labels:
            return rows.compress(~unpacked(self._checked, self._n_rows).take(rows))
        return np.array([row for row in rows.tolist() if self.index.key(row) not in self.labels])

    def n_random(self) -> int:
        """How many checks are an unbroken start of the random order."""
        first = self._order[: len(self.checks)].tolist()
        return next((n for n, row in enumerate(first) if row not in self.checks), len(first))

    # Steps. Each is None if it would change nothing.

    def checking(
        self, seen: Mapping[int, Seen], remove: Mark | None, add: Mark | None
    ) -> Step | None:
        """Check the rows as the user has `seen` them, but for a mark. Other checks are built on.

        A mark to `remove` without a sentiment stands for all those of its theme. A theme that a
        text couldn't show is not judged, and stays the coder's to decide.
        """
        remove, add = (mark and self._standing(mark) for mark in (remove, add))
        by_themes = defaultdict[frozenset[int], dict[int, set[Mark]]](dict)
        for row, (shown, coded) in seen.items():
            earlier = set[int]().union(*self.checks[row].themes) if row in self.checks else set()
            firsts = self._firsts.items()
            judged = {first for n, first in firsts if n in earlier or coded >> n & 1}
            before = {self._standing(mark) for mark in shown if mark[0] in self._firsts}
            if row in self.checks:
                now = {mark for mark in self.marks(row) if mark[0] in judged}
                if not (remove or add) and now != before:
                    raise InputError(
                        "That text was just checked elsewhere, and stays as it is there."
                    )
                before = now
            marks = {mark for mark in before if remove not in (mark, (mark[0], ""))}
            if add and (add[1] or add[0] not in dict(marks)):
                marks = marks - {(add[0], "")} | {add}
            judged |= {mark[0] for mark in (*marks, remove) if mark}
            if marks != before or not judged <= {first for n, first in firsts if n in earlier}:
                by_themes[frozenset(judged)][row] = marks
        edits = []
        for firsts_judged, rows in by_themes.items():
            places = {first: place for place, first in enumerate(sorted(firsts_judged))}
            texts = [
                Check(self.index.key(row), sorted((places[first], tone) for first, tone in marks))
                for row, marks in rows.items()
            ]
            edits.append(Checks([list(self.topics[self.name(first)]) for first in places], texts))
        verb = "set" if remove and add else "added" if add else "removed"
        named = (mark := add or remove) and ": ".join(filter(None, [self.name(mark[0]), mark[1]]))
        return self._checks(edits, "Checked", f": {verb} {named!r}" * bool(named))

    def _standing(self, mark: Mark) -> Mark:
        """Under the theme that its topic is in now."""
        if mark[1] not in SENTIMENTS:
            raise unknown("sentiment", mark[1], SENTIMENTS[1:])
        if mark[0] not in self._firsts:
            raise InputError("That theme has just been dropped.")
        return self._firsts[mark[0]], mark[1]

    def unchecking(self, rows: Iterable[int]) -> Step | None:
        texts = [Check(self.index.key(row), None) for row in rows if row in self.checks]
        return self._checks([Checks([], texts)], "Unchecked")

    def _checks(self, edits: Sequence[Checks], verb: str, how: str = "") -> Step | None:
        keys = [Key(*text.key) for edit in edits for text in edit.texts]
        return Step(f"{verb} {self._named(keys)}{how}", tuple(edits)) if keys else None

    def _named(self, keys: Sequence[Key]) -> str:
        if len(keys) == 1 and (row := self.index.row_of(keys[0])) is not None:
            return f"row {self.index.corpus.positions[row] + 1}"
        return counted(len(keys), "text")

    def relabelling(self, labels: Mapping[int, str]) -> Step | None:
        """A label that the file has nowhere is refused, as it is likelier a slip than new."""
        if "outcome" not in self.index.facets:
            raise InputError("This fit has no outcome.")
        edits, choices = [], self.index.choices
        for row, typed in labels.items():
            if choices:
                parts = [typed] if typed in choices else filter(None, typed.split("|"))
                label = "|".join(_one_of("outcome", part, choices) for part in parts)
            elif not re.fullmatch(r"-?\d+(\.\d+)?(e[+-]\d+)?", label := typed):
                raise InputError(f"{typed!r} is not a number, such as 3 or 3.5.")
            if self.labels.get(key := self.index.key(row)) != label:
                edits.append(Relabel(key, label))
        summary = f"Checked the outcome of {self._named([Key(*edit.key) for edit in edits])}"
        return Step(summary, tuple(edits)) if edits else None

    def undoing(self, place: int) -> Step:
        if not 0 <= place < len(self.log) or place in undone(self.log):
            raise InputError("That step is undone already.")
        return self.keeping_a_theme(undoing(self.log, place))

    def reshaping(self, change: Callable[[Reshaping], None]) -> Step | None:
        """For a change that needs no model: of names and parents, a merge or a drop."""
        snapshot = self.snapshot
        project = Project(
            snapshot.fitted, self.log, None, None, None, Findings(snapshot.page, None)
        )
        change(reshaping := Reshaping(project))
        return None if reshaping.is_empty() else self.keeping_a_theme(reshaping.step())

    def keeping_a_theme(self, step: Step) -> Step:
        if all(topic.dropped for topic in replay(self.snapshot.fitted, (*self.log, step))):
            raise InputError("Every theme would be left out. Keep at least one.")
        return step

    def typed_mark(self, typed: str) -> Mark:
        """As in a sheet: `Waiting`, or `Waiting:complaint`. Enough of either to tell will do."""
        name, _, tone = typed.rpartition(":")
        tones = [own for own in SENTIMENTS[1:] if tone.strip() and own.startswith(folded(tone))]
        if not (name and tones and spelt_as(typed, list(self.topics)) is None):
            name, tones = typed, [""]
        if name not in self.topics and name in self.entries:
            raise InputError(f"{name!r} is a parent. Choose a theme under it.")
        return self.topics[_one_of("theme", name, list(self.topics))][0], tones[0]


def _one_of(what: str, typed: str, names: Sequence[str]) -> str:
    if (name := spelt_as(typed, names)) is not None:
        return name
    for test in (str.startswith, str.__contains__):
        if len(found := [name for name in names if test(folded(name), folded(typed))]) == 1:
            return found[0]
    raise unknown(what, typed, names)
