"""Reading texts, and putting their themes and labels right."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from starlette.responses import RedirectResponse, Response

from supertopics.app.visit import Visit, done
from supertopics.app.workspace import Workspace
from supertopics.core.errors import InputError
from supertopics.jobs.browsing import Catalogue, Mark, Query, Seen
from supertopics.jobs.indexing import hits
from supertopics.jobs.log import Step
from supertopics.jobs.reviewing import Review, Spans
from supertopics.text.cleaning.personal import mask_personal

_PAGE, _LARGEST_PAGE = 25, 200
# In a list, a longer text is cut down to what lies around its first marked passages.
_LONG, _AROUND, _MOST_EXCERPTS = 900, 110, 3
_LONGEST_CELL = 300


class Piece(NamedTuple):
    """A run of a text. `kind` is its passage's sentiment, "theme" for none, or "" outside any."""

    text: str
    kind: str = ""
    themes: tuple[str, ...] = ()
    is_hit: bool = False


@dataclass(frozen=True)
class Card:
    """A text as it is shown.

    Attributes
    ----------
    answers : each question, or "" for the only one, and its pieces
    facts, columns : what the fit knows of the row, and its cells in the user's file
    label, suggested, relabelled : its outcome in the file, by the model, and by the user
    """

    number: int
    answers: list[tuple[str, list[Piece]]]
    is_cut: bool
    marks: list[Mark]
    is_checked: bool
    facts: list[tuple[str, str]]
    columns: list[tuple[str, str]]
    label: str
    suggested: str
    relabelled: str | None


def cards(
    catalogue: Catalogue,
    rows: Iterable[int],
    query: Query | None = None,
    words: set[str] | None = None,
    spans: Spans | None = None,
    *,
    whole: bool = False,
) -> list[Card]:
    """The passages that the `query` is about are marked, or else the `spans`."""
    index, query, rows, found = catalogue.index, query or Query(), list(rows), []
    corpus, topics = index.corpus, catalogue.branches.get(query.theme)
    table = None if index.columns is None else index.columns.take(np.array(rows, int))
    cells = [] if table is None else [column.to_pylist() for column in table.columns]
    names = [] if table is None else table.column_names
    for place, row in enumerate(rows):
        text, marked = corpus.given_texts[row], []
        for mention in catalogue.mentions(row):
            theme, tone = catalogue.name(mention.topic), catalogue.mark(mention)[1]
            if (topics is None or mention.topic in topics) and query.sentiment in ("", tone):
                marked.append((mention.start, mention.end, tone or "theme", theme))
        if spans and spans.get(row, (0, 0))[1]:
            marked = [(*spans[row], "theme", "")]
        found_words = hits(text, words or set())
        windows = [(0, len(text))] if whole else _excerpts(text, found_words or marked)
        ends = [len(text)] if corpus.column_ends is None else corpus.column_ends[row].tolist()
        questions = [""] if corpus.column_ends is None else corpus.text_columns
        answers = [
            (question, _pieces(text, bounds, windows, marked, found_words))
            for question, bounds in zip(questions, pairwise([0, *ends]), strict=True)
        ]
        facts = [(catalogue.snapshot.page.target, index.outcomes[row])]
        facts += [
            (f.title, "".join(f.of_row(row))) for n, f in index.facets.items() if "group" in n
        ]
        facts += [("id", mask_personal(corpus.ids[row]))] if corpus.ids else []
        others = ((name, own[place]) for name, own in zip(names, cells, strict=True))
        found.append(
            Card(
                int(corpus.positions[row]) + 1,
                [answer for answer in answers if answer[1]],
                windows != [(0, len(text))],
                catalogue.marks(row),
                row in catalogue.checks,
                [fact for fact in facts if fact[1]],
                [(n, _cell(cell)) for n, cell in others if cell and n not in corpus.text_columns],
                index.outcomes[row],
                index.suspects.get(row) or index.predicted[row],
                catalogue.labels.get(index.key(row)),
            )
        )
    return found


@lru_cache(2**12)
def _cell(cell: str) -> str:
    return mask_personal(cell[: 2 * _LONGEST_CELL])[:_LONGEST_CELL]


def _excerpts(text: str, marked: Sequence[tuple[Any, ...]]) -> list[tuple[int, int]]:
    if len(text) <= _LONG:
        return [(0, len(text))]
    windows: list[tuple[int, int]] = []
    for start, end in sorted({own[:2] for own in marked if own[1]})[:_MOST_EXCERPTS] or [(0, 400)]:
        first, last = max(start - _AROUND, 0), min(end, start + _LONG // 2) + _AROUND
        # To whole words, where there are spaces.
        first = max(text.find(" ", first, start), first) if first else 0
        last = len(text) if last >= len(text) else max(text.rfind(" ", end, last), last - _AROUND)
        if windows and first <= windows[-1][1]:
            first, last = windows[-1][0], max(last, windows.pop()[1])
        windows.append((first, last))
    return windows


def _pieces(
    text: str,
    bounds: tuple[int, int],
    windows: list[tuple[int, int]],
    marked: list[tuple[int, int, str, str]],
    found: list[tuple[int, int]],
) -> list[Piece]:
    """Of the text between `bounds`, with an ellipsis for what lies outside the `windows`."""
    answer = text[slice(*bounds)]
    first, last = bounds[1] - len(answer.lstrip()), bounds[0] + len(answer.rstrip())
    spans = *windows, *found, *(own[:2] for own in marked)
    cuts = {cut for span in spans for cut in span if first < cut < last}
    pieces: list[Piece] = []
    for start, end in pairwise([first, *sorted(cuts), last] if first < last else []):
        if not any(a <= start < b for a, b in windows):
            pieces += [Piece(" … ")] * (pieces[-1:] != [Piece(" … ")])
            continue
        over = [(kind, theme) for a, b, kind, theme in marked if a <= start < b]
        kind = "theme" if len({kind for kind, _ in over}) > 1 else "".join(k for k, _ in over[:1])
        themes = tuple(dict.fromkeys(theme for _, theme in over if theme))
        pieces.append(Piece(text[start:end], kind, themes, any(a <= start < b for a, b in found)))
    return pieces


def _query(visit: Visit) -> tuple[Query, Spans | None]:
    """Also the passages that a search by meaning found."""
    given, workspace = visit.query, visit.workspace
    with workspace.reading() as catalogue:
        facets = {name: given[name] for name in catalogue.index.facets if given.get(name)}
        fit = catalogue.index.fit
    names = ("theme", "sentiment", "side", "question", "status", "order")
    query = Query(**{name: given.get(name, "") for name in names}, facets=facets)  # type: ignore[arg-type]
    if not (words := given.get("q", "").strip()) or given.get("by") != "meaning":
        return replace(query, words=words), None
    spans = _by_meaning(workspace, fit, words)
    return replace(query, ranked=np.fromiter(spans, int)), spans


@lru_cache(32)
def _by_meaning(workspace: Workspace, fit: str, words: str) -> Spans:
    return workspace.ask(Review.by_meaning, words).result()  # type: ignore[no-any-return]


def texts(visit: Visit) -> Response:
    query, spans = _query(visit)
    size = min(max(visit.number("size", _PAGE), 1), _LARGEST_PAGE)
    with visit.workspace.reading() as catalogue:
        found = catalogue.select(query)
        n_pages = max(-(-len(found.rows) // size), 1)
        page = min(max(visit.number("page", 1), 1), n_pages)
        rows = found.rows[(page - 1) * size : page * size].tolist()
        if visit.shown is not None:  # A text that has just lost its theme stays in sight.
            rows = [catalogue.index.numbered(number) for number in visit.shown]
        return visit.fit_page(
            "texts",
            query=query,
            found=found,
            cards=cards(catalogue, rows, query, found.words, spans),
            page=page,
            n_pages=n_pages,
            of_labels=_is_of_labels(query),
        )


def _is_of_labels(query: Query) -> bool:
    return query.status == "suspect" or "mistaken" in query.facets


def check(visit: Visit) -> Response:
    """One text at a time: the `row`, or else the first that is unchecked `after` another."""
    query, spans = _query(visit)
    of_labels = _is_of_labels(query)
    with visit.workspace.reading() as catalogue:
        index = catalogue.index
        found = catalogue.select(query)
        left = catalogue.left_to_check(found.rows, of_labels=of_labels)
        if "row" not in visit.query:
            later = left
            if "after" in visit.query:
                passed = np.flatnonzero(found.rows == index.numbered(visit.number("after")))
                later = found.rows[passed[0] + 1 :] if len(passed) else left
                later = catalogue.left_to_check(later, of_labels=of_labels)
            # A random sample has no gaps, so it always goes on from its first unchecked text.
            if len(queue := later if len(later) and query != Query() else left):
                number = index.corpus.positions[queue[0]] + 1
                return RedirectResponse("check" + visit.but(row=number, after=""), 303)
        rows = [index.numbered(visit.number("row"))] if "row" in visit.query else []
        return visit.fit_page(
            "check",
            query=query,
            cards=cards(catalogue, rows, None, found.words, spans, whole=True),
            n_left=len(left),
            n_all=len(found.rows),
            is_random=query == Query(),
            of_labels=of_labels,
        )


def _seen(visit: Visit, catalogue: Catalogue) -> dict[int, Seen]:
    """The rows that were sent, as their cards showed them."""
    try:
        seen = {
            int(number): Seen([(int(topic), str(tone)) for topic, tone in marks], int(coded))
            for number, marks, coded in map(json.loads, visit.form.getlist("text"))
        }
    except (TypeError, ValueError):
        raise InputError("That request is not one of this page's.") from None
    if not seen:
        raise InputError("Select some texts first.")
    return {catalogue.index.numbered(number): own for number, own in seen.items()}


def correct(visit: Visit) -> Response:
    """`do` is what was pressed, on a chip's `topic` and `sentiment` or for a typed `theme`."""
    form = visit.form
    do, typed, to = form.get("do", "add"), form.get("theme", "").strip(), form.get("to", "")

    def step(catalogue: Catalogue) -> Step | None:
        seen = _seen(visit, catalogue)
        if do == "uncheck":
            return catalogue.unchecking(seen)
        if do == "confirm":
            return catalogue.checking(seen, None, None)
        if "topic" in form:
            mark = visit.number("topic"), form.get("sentiment", "")
            return catalogue.checking(seen, mark, (mark[0], to) if to else None)
        if not typed:
            raise InputError("Type or choose a theme first.")
        topic, tone = catalogue.typed_mark(typed)
        if do == "remove":
            return catalogue.checking(seen, (topic, to or tone), None)
        # A sentiment that is chosen for many texts takes the place of any other.
        return catalogue.checking(seen, (topic, "") if to else None, (topic, to or tone))

    return done(visit.workspace.act(step))


def relabel(visit: Visit) -> Response:
    do, typed = visit.form.get("do", "type"), visit.form.get("label", "").strip()

    def step(catalogue: Catalogue) -> Step | None:
        index, labels = catalogue.index, {}
        for row in _seen(visit, catalogue):
            own = catalogue.labels.get(index.key(row), index.outcomes[row])
            suggested = index.suspects.get(row) or index.predicted[row]
            choices = {"keep": index.outcomes[row], "take": suggested, "confirm": own}
            if not (label := choices.get(do, typed)) and do not in choices:
                raise InputError("Type or choose a label first.")
            labels[row] = label
        return catalogue.relabelling(labels)

    return done(visit.workspace.act(step))
