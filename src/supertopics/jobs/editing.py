"""The user's edits of names and themes, from topics.csv or from a mapping."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from numbers import Integral
from typing import Any, NamedTuple

from supertopics.core.errors import InputError
from supertopics.core.notes import Note, detail
from supertopics.core.terminal import listed, shown
from supertopics.core.themes import Themes, Topic, tidy_name
from supertopics.jobs.project import Project
from supertopics.tables import Table
from supertopics.tables.cells import folded

# Ends a list of words that has only the first few.
_CUT_SHORT = " …"
# More than a reader checks in a terminal.
_MOST_LISTED = 40
# Excel opens a CSV that has no byte-order mark in the system's code page.
_CODE_PAGES = (*(f"cp{n}" for n in (874, 932, 936, 949, 950, *range(1250, 1259))), "mac_roman")
# What a byte that the code page lacks turns into, the spaces that trimming takes, and joiners.
_LOST_BYTES = re.compile(r"[\s_?\x80-\x9f\ufffd・]")


class TableEdits(NamedTuple):
    """The themes that topics.csv asks for and, by column, the topics edited to no effect."""

    themes: Themes
    unread: dict[str, list[int]]


def table_edits(project: Project) -> TableEdits:
    """Of the topics.csv in the project's folder, which must be of this fit."""
    if (table := project.topics_file) is None:
        return TableEdits(project.themes, {})
    themes, page = edited_by_table(project.themes, table), project.findings.page
    fitted = page.topics_table or [
        {"words": " ".join(topic.words) + _CUT_SHORT, "share": topic.share} for topic in page.topics
    ]
    pairs = zip(fitted, project.themes, strict=True)
    written = [row | {"side": t.side, "description": t.description} for row, t in pairs]
    return TableEdits(themes, _unread_edits(table, written))


def own_columns(table: Table, name: str) -> list[int]:
    """Those of that very name. `Table.find` would also take a column that the user has added."""
    return [place for place, found in enumerate(table.names) if folded(found) == name]


def own_cells(table: Table, name: str) -> list[str]:
    if not own_columns(table, name):
        raise InputError(f"{table.source} has no column {name!r}. {table.overview()}")
    return table.column(name).spellings()


def spelt_as(cell: str, names: Sequence[str]) -> str | None:
    """The name that the cell is, in any letter case, and whatever an encoding has lost of it."""
    if cell in names:
        return cell
    found = [name for name in names if folded(name) == folded(tidy_name(cell))]
    if not found and ("?" in cell or not cell.isascii()):
        found = [name for name in dict.fromkeys(names) if is_as_written(cell, name, "theme")]
    return found[0] if len(set(found)) == 1 else None


def unknown(what: str, cell: str, names: Iterable[str]) -> InputError:
    by_form = {folded(name): name for name in names}
    nearest = difflib.get_close_matches(folded(cell), by_form, 1, 0)
    guess = f" Did you mean {shown(by_form[nearest[0]])}?" if nearest else ""
    return InputError(f"There is no {what} {shown(cell)}.{guess}")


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
    return _with_a_theme_left(themes, topics, "Every topic would be left out. Keep at least one.")


def edited_by_table(themes: Themes, table: Table) -> Themes:
    """Rows are matched by topic number, so they may be sorted. A topic without a row is dropped."""
    numbers, names = own_cells(table, "topic"), own_cells(table, "name")
    subjects = own_cells(table, "theme") if own_columns(table, "theme") else None
    edited: dict[int, Topic] = {}
    known = [text for topic in themes for text in (topic.fitted_name, topic.fitted_theme)]
    known += [text for topic in themes for text in (topic.name, topic.theme)]
    meant = {wrong: text for text in reversed(known) for wrong in _misreadings(text)}
    names = [_ungarbled(name, meant) for name in names]
    subjects = subjects and [_ungarbled(theme, meant) for theme in subjects]
    for row, (cell, name) in enumerate(zip(numbers, names, strict=True)):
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
        themes,
        topics,
        f"Every row of {table.source} has been deleted, which leaves no theme. Put a row back for "
        "each topic to keep: its number under 'topic' is enough.",
    )


def _unread_edits(table: Table, written: Sequence[Mapping[str, Any]]) -> dict[str, list[int]]:
    """By column, the topics whose cells differ from those `written`, besides names and themes.

    A table of another fit is refused: a topic's words and share tell which fit it is of.
    """
    columns = [
        c for c in written[0] if c not in ("topic", "name", "theme") and own_columns(table, c)
    ]
    cells = {column: own_cells(table, column) for column in columns}
    changed: dict[str, list[int]] = {column: [] for column in columns}
    n_told, n_doubted = 0, 0
    for place, cell in enumerate(own_cells(table, "topic")):
        row = {column: cells[column][place] for column in columns}
        if not (cell and any(row.values())):  # A row that brings a topic back has only its number.
            continue
        number = int(cell.removesuffix(".0"))
        differing = [c for c in columns if not is_as_written(row[c], written[number][c], c)]
        for column in differing:
            changed[column].append(number)
        marks = [column for column in ("words", "share") if row.get(column)]
        n_told += bool(marks)
        if marks and set(marks) <= set(differing):
            # One changed cell may be an edit. Both, or the same one in most rows, are not.
            n_doubted += len(table.frame) if len(marks) == 2 else 1
    if 2 * n_doubted > n_told:
        topics = listed(
            sorted({*changed.get("words", []), *changed.get("share", [])}), quoted=False
        )
        raise InputError(
            f"{table.source} is from another fit: the words or shares of topic {topics} are not "
            "this fit's, so its names would go on the wrong topics. Copy your names into this "
            "fit's topics.csv, which its report.html can also download. If it is this fit's, "
            "delete the columns 'words' and 'share'."
        )
    return {column: numbers for column, numbers in changed.items() if numbers}


def describe_edits(before: Themes, after: Themes) -> list[Note]:
    """A line for each kind of change, with the names as they were read."""
    pairs = list(enumerate(zip(before, after, strict=True)))
    changes = {
        "Renamed": [f"{n} {new.name!r}" for n, (old, new) in pairs if old.name != new.name],
        "Themes": [f"{n} in {new.subject!r}" for n, (old, new) in pairs if old.theme != new.theme],
        "Left out": [str(n) for n, (old, new) in pairs if new.dropped > old.dropped],
        "Brought back": [str(n) for n, (old, new) in pairs if new.dropped < old.dropped],
    }
    return [
        detail(
            "edited",
            "{change}: topic {topics}.",
            change=change,
            topics=listed(topics, _MOST_LISTED, quoted=False),
        )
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
    return earlier if re.fullmatch(_lossy(earlier), cell) else tidy_name(cell)


def _lossy(text: str) -> str:
    """A pattern: saved in an encoding that lacks some of its letters, a text has ? for them."""
    # Windows counts a character beyond the 16-bit range as two.
    return "".join(
        re.escape(c) if c.isascii() else f"[{c}?]" + "\\??" * (c > "\uffff") for c in text
    )


def _misreadings(text: str) -> Iterator[str]:
    """What Excel makes of this text in a topics.csv of an earlier release."""
    for page in () if text.isascii() else _CODE_PAGES:
        if wrong := _bare(text.encode(errors="replace").decode(page, "replace")):
            yield wrong


def _bare(text: str) -> str:
    return _LOST_BYTES.sub("", unicodedata.normalize("NFC", text))


def _ungarbled(cell: str, meant: Mapping[str, str]) -> str:
    """Known names are looked up, since a short one gives ftfy too little to go by."""
    if cell.isascii():
        return cell
    import ftfy  # It takes a tenth of a second to import.

    return meant.get(_bare(cell)) or ftfy.fix_encoding(cell)


def is_as_written(cell: str, value: Any, column: str) -> bool:
    """But for what a spreadsheet does to a cell that nobody touches."""
    if isinstance(value, int | float):
        return _is_number(cell, value)
    text = "" if value is None else str(value)
    matches = re.match if column == "words" and text.endswith(_CUT_SHORT) else re.fullmatch
    text = text.removesuffix(_CUT_SHORT) if column == "words" else text
    if matches(_lossy(_spaced(text)), _spaced(cell), re.IGNORECASE):
        return True
    return any(matches(re.escape(wrong), _bare(cell)) for wrong in _misreadings(text))


def _spaced(text: str) -> str:
    """Format 1 kept a phrase without the joiners that it has in topics.csv."""
    return " ".join(unicodedata.normalize("NFC", text).replace("_", " ").split())


def _is_number(cell: str, value: float) -> bool:
    """Whether it is `value`, to the digits shown, with either decimal mark or as a percentage."""
    try:
        shown = Decimal(re.sub(r"[\s%]", "", cell).replace(",", ".").replace("−", "-"))
        step = 10.0 ** int(shown.as_tuple().exponent)
    except (InvalidOperation, ValueError, OverflowError):
        return False
    value *= 100 if "%" in cell else 1
    return abs(float(shown) - value) <= step / 2 + 1e-7 * abs(value)


def _with_a_theme_left(themes: Themes, topics: list[Topic], otherwise: str) -> Themes:
    if all(topic.dropped for topic in topics):
        raise InputError(otherwise)
    return replace(themes, topics=tuple(topics))
