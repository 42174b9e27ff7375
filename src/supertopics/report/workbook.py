"""The workbook that goes to a client: coded data, the codebook, the drivers and crosstabs."""

import datetime as dt
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len

from supertopics.core.codebook import Definition, lineage
from supertopics.core.targets import KINDS
from supertopics.evaluation.themes.crosstabs import LEAST_BASE, Cells, Crosstab
from supertopics.report import formats
from supertopics.report.data import ReportData
from supertopics.tables.writing import add_sheet, flat_cell, new_workbook, write_sheet_row

_INK, _SOFT, _LINE, _WASH = "#1B2430", "#586374", "#DFE3E9", "#EEF0F3"
_BLUE, _PALE = "#1F5FA8", "#DEEAF7"
_HEADER = {"bold": True, "font_color": "white", "bg_color": _INK, "text_wrap": True}
_RULED = {"bottom": 1, "bottom_color": _LINE}
_SECTIONS = {"complaint": "Complaints", "praise": "Praise", "neutral": "Neutral remarks"}
_WHOLE, _PERCENT = "#,##0", '[<=0]0%;[<0.005]"<1%";0%'
# What a printed page holds. Its width is in characters.
_COLUMNS_A_PAGE, _ROWS_A_PAGE, _PAGE_WIDTH = 8, 30, 96
_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Delivery:
    """
    Attributes
    ----------
    data : the user's columns, and then `n_codes` of ours
    themes, drivers : themes.csv and drivers.csv
    crosstabs : of all the answers, under a blank name, and of each question's if there are several
    labels : of the user's columns by name, as an SPSS file has them: the wording of its questions
    """

    data: pd.DataFrame
    n_codes: int
    themes: pd.DataFrame
    drivers: pd.DataFrame
    crosstabs: Mapping[str, Sequence[Crosstab]]
    labels: Mapping[str, str]
    page: ReportData
    task: str | None

    def worded(self, column: str) -> str:
        return self.labels.get(column) or column


def write_workbook(delivery: Delivery, file: Any) -> None:
    """The data is the first sheet, which is what programs read, but it opens at the crosstabs."""
    with new_workbook(file) as workbook:
        book = _Book(workbook)
        _data_sheet(book, delivery)
        _codebook_sheet(book, delivery)
        if delivery.drivers["effect"].notna().any():
            _drivers_sheet(book, delivery)
        places = range(1, len(delivery.crosstabs[""])) or [0]
        sheets = [_crosstab_sheet(book, delivery, place) for place in places]
        sheets[0].activate()
        _notes_sheet(book, delivery)


class _Book:
    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._style = cache(lambda items: workbook.add_format({"valign": "vcenter", **dict(items)}))

    def style(self, *looks: Mapping[str, Any], **more: Any) -> Any:
        merged = {name: value for look in (*looks, more) for name, value in look.items()}
        return self._style(frozenset(merged.items()))

    def sheet(self, wanted: str, *, fitted: bool = True) -> Any:
        """Under the nearest name that Excel allows, and if `fitted` printed one page wide."""
        stem = " ".join(
            re.sub(r"[\[\]:*?/\\'\0-\x1f\ud800-\udfff\U00010000-\U0010ffff]", " ", wanted).split()
        )
        taken = {sheet.name.lower() for sheet in self._workbook.worksheets()}
        names = (f"{stem[:27]} {n}" if n > 1 else stem[:31].strip() for n in count(1))
        sheet = add_sheet(self._workbook, next(n for n in names if n.lower() not in taken))
        sheet.set_landscape()
        sheet.set_paper(9)
        sheet.set_margins(0.5, 0.5, 0.5, 0.7)
        sheet.set_footer("&L&A&R&P / &N")
        if fitted:
            sheet.fit_to_pages(1, 0)
            sheet.hide_gridlines(2)
        return sheet


def _height(texts: Sequence[Any], widths: Sequence[float]) -> int:
    """Of a row in which they wrap. Not every program works that out for itself."""
    pairs = zip(texts, widths, strict=True)
    sizes = (1.1 * cell_len(text) / (width - 2) for text, width in pairs if isinstance(text, str))
    return min(15 * math.ceil(max([1, *sizes])) + 1, 400)


def _data_sheet(book: _Book, delivery: Delivery) -> None:
    sheet, data = book.sheet("Data", fitted=False), delivery.data
    n_own = data.shape[1] - delivery.n_codes
    write_sheet_row(sheet, 0, data.columns)
    sheet.set_row(0, 48)
    for place, (name, cells) in enumerate(data.items()):
        longest = max(cell_len(str(flat_cell(cell) or "")) for cell in cells.head(200).tolist())
        width = np.clip(max(longest, cell_len(name) / 2.5, *map(cell_len, name.split())) + 5, 9, 60)
        is_moment = cells.dtype.kind == "M"
        has_hours = is_moment and (cells.dt.normalize() < cells).any()
        look: dict[str, Any] = {"indent": 1} if cells.dtype.kind == "O" else {"align": "center"}
        look |= {"num_format": "yyyy-mm-dd" + " hh:mm" * bool(has_hours)} if is_moment else {}
        sheet.set_column(place, place, float(width), book.style(look))
        sheet.write(
            0, place, name, book.style(look, _HEADER, bg_color=_INK if place < n_own else _BLUE)
        )
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(data), data.shape[1] - 1)
    for start in range(0, len(data), _BLOCK_ROWS):
        columns = map(
            _cells, (cells for _, cells in data.iloc[start : start + _BLOCK_ROWS].items())
        )
        for number, row in enumerate(zip(*columns, strict=True), start + 1):
            write_sheet_row(sheet, number, row)


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype.kind in "iuf":
        column = column.where(np.isfinite(column.astype(float)))
        return list(column.to_numpy(dtype=object, na_value=None))
    return [cell if _is_moment(cell) else flat_cell(cell) for cell in column.tolist()]


def _is_moment(cell: Any) -> bool:
    """One that a sheet can hold."""
    return (
        isinstance(cell, pd.Timestamp) and cell.tzinfo is None and cell >= dt.datetime(1900, 3, 1)
    )


class _Field(NamedTuple):
    """A column of a plain table. One without a `form` holds text."""

    heading: str
    cells: pd.Series
    width: float
    form: str = ""


def _table(
    book: _Book, name: str, fields: Sequence[_Field], strong: Sequence[bool], notes: Sequence[str]
) -> None:
    """Without the fields that are blank throughout. The `strong` rows' names are bold."""
    sheet = book.sheet(name)
    fields = [field for field in fields if field.cells.dropna().astype(str).any()]
    looks = [
        {"num_format": field.form, "align": "right"}
        if field.form
        else {"text_wrap": True, "indent": 1}
        for field in fields
    ]
    sheet.set_row(0, 33)
    for place, (field, look) in enumerate(zip(fields, looks, strict=True)):
        sheet.set_column(place, place, field.width)
        sheet.write(0, place, field.heading, book.style(look, _HEADER))
    rows = zip(*(_cells(field.cells) for field in fields), strict=True)
    for number, (row, bold) in enumerate(zip(rows, strong, strict=True), 1):
        sheet.set_row(number, _height(row, [field.width for field in fields]) + 3)
        for place, (cell, look) in enumerate(zip(row, looks, strict=True)):
            sheet.write(number, place, cell, book.style(look, _RULED, bold=bold and not place))
    for number, note in enumerate(notes, len(strong) + 2):
        sheet.write(number, 0, note, book.style(font_color=_SOFT, indent=1))
    sheet.freeze_panes(1, 1)
    sheet.repeat_rows(0)


def _tree(themes: pd.DataFrame) -> list[tuple[str, int, bool]]:
    """Each theme under its parent, the largest first: its name, depth and whether it is a net."""
    codebook = [
        Definition(name, parent=parent) for name, parent in themes[["theme", "parent"]].values
    ]
    keys = {row.theme: (-np.nan_to_num(row.share), row.theme) for row in themes.itertuples()}
    lines = [lineage(entry.name, codebook)[::-1] for entry in codebook]
    lines.sort(key=lambda line: [keys[name] for name in line])
    parents = set(themes["parent"])
    return [(line[-1], len(line) - 1, line[-1] in parents) for line in lines]


def _codebook_sheet(book: _Book, delivery: Delivery) -> None:
    names, _, nets = zip(*_tree(delivery.themes), strict=True)
    themes = delivery.themes.set_index("theme", drop=False).loc[list(names)]
    fields = [
        _Field("Theme", themes["theme"], 28),
        _Field("Parent", themes["parent"], 22),
        _Field("Description", themes["description"], 70),
        _Field("Texts", themes["texts"], 9, _WHOLE),
        _Field("Share", themes["share"], 9, "0.0%"),
        _Field("Share low", themes["share_low"], 12, "0.0%"),
        _Field("Share high", themes["share_high"], 12, "0.0%"),
        _Field("Precision", themes["precision"], 10, "0%"),
        _Field("Recall", themes["recall"], 9, "0%"),
    ]
    _table(book, "Codebook", fields, nets, [])


def _measure(delivery: Delivery) -> str:
    assert delivery.task is not None
    return KINDS[delivery.task].measure or "Mean"


def _number_form(sizes: Any) -> str:
    """With the decimals that show the largest to two digits."""
    decimals = formats.decimals_for(np.nan_to_num(np.abs(sizes), posinf=0).max(initial=0))
    return "#,##0" + ("." + "0" * decimals) * bool(decimals)


def _drivers_sheet(book: _Book, delivery: Delivery) -> None:
    drivers, target = delivery.drivers, delivery.worded(delivery.page.target)
    of_shares = delivery.crosstabs[""][0].labels != [""]
    level = "0.0%" if of_shares else _number_form(drivers["effect"].to_numpy(float) / 4)
    impact = "0.0%" if of_shares else _number_form(drivers["impact"].to_numpy(float) / 2)
    signed, measure = (
        f"+{level};-{level};{level}",
        "Label" if of_shares else _measure(delivery),
    )
    fields = [
        _Field("Theme", drivers["theme"], 26),
        _Field("Sentiment", drivers["sentiment"], 13),
        _Field("Side", drivers["side"].where(drivers["sentiment"] == ""), 9),
        _Field("Label", drivers["label"], 28),
        _Field("Texts", drivers["mentions"], 8, _WHOLE),
        _Field("Share", drivers["mention_share"], 8, "0.0%"),
        _Field(f"{measure} with it", drivers["mean_with"], 13, level),
        _Field(f"{measure} without it", drivers["mean_without"], 13, level),
        _Field("Effect", drivers["effect"], 9, signed),
        _Field("Effect low", drivers["low"], 8, signed),
        _Field("Effect high", drivers["high"], 8, signed),
        _Field("Impact", drivers["impact"], 9, f"+{impact};-{impact};{impact}"),
        _Field("Clear", drivers["clear"].map({True: "yes", False: "no"}), 8),
        _Field("Example", drivers["example"], 55),
    ]
    assert delivery.task is not None
    unit = "percentage points of the label's share" if of_shares else KINDS[delivery.task].unit
    notes = [
        f"Outcome: {target}" + f". Effects are in {unit}." * bool(unit),
        "Effect: how the outcome differs where a text has the theme, other themes being equal, "
        "with its 95% interval. It shows a link, and no cause.",
        "Impact: the effect times the share, by which the rows are ranked. A clear link is in "
        "bold, and the others could be chance.",
    ]
    _table(book, "Drivers", fields, drivers["clear"].tolist(), notes)


class _Line(NamedTuple):
    """A row of a crosstab: `row` of each of the `cells`, which are the total's and the groups'."""

    name: str
    cells: Sequence[Cells]
    row: int
    form: str = _PERCENT
    depth: int = 0
    is_net: bool = False


def _sections(delivery: Delivery, place: int) -> Iterator[tuple[str, str, list[_Line]]]:
    """The title, base and lines of each table for one segmentation."""
    whole, tree = [delivery.crosstabs[""][n] for n in sorted({0, place})], _tree(delivery.themes)
    if outcomes := [each.outcomes for each in whole if each.outcomes is not None]:
        lines = [_Line(str(label), outcomes, row) for row, label in enumerate(whole[0].labels)]
        if whole[0].labels == [""]:
            mean = outcomes[0]
            form = _number_form([(mean.high - mean.low) * 2, mean.values / 10])
            lines = [_Line(_measure(delivery), outcomes, 0, form, is_net=True)]
        if cells := [each.value_shares for each in whole if each.value_shares is not None]:
            names = list(enumerate(KINDS[str(delivery.task)].value_names.values()))[::-1]
            lines += [_Line(f"{name.capitalize()}s", cells, row, depth=1) for row, name in names]
        yield delivery.worded(delivery.page.target), "all with an outcome", lines
    for question, crosstabs in delivery.crosstabs.items():
        groups, own_table = crosstabs[0].groups, crosstabs[place]
        cells = [own_table.total, *[own_table.shares] * bool(place)]
        rows = {(g.theme, g.sentiment or g.side): row for row, g in enumerate(groups)}
        nets = [
            _Line(f"NET: any {t}", cells, rows["", t], is_net=True)
            for t in _SECTIONS
            if ("", t) in rows
        ]
        themes = [
            _Line("NET: " * is_net + name, cells, rows[name, ""], depth=depth, is_net=is_net)
            for name, depth, is_net in tree
        ]
        if question:
            yield f"Themes under: {delivery.worded(question)}", "answers to it", nets + themes
            continue
        yield "Themes", "answers", themes
        for part in dict.fromkeys([*_SECTIONS, *(side for _, side in rows if side)]):
            own = [
                _Line(name or f"NET: any {part}", cells, row, depth=bool(name), is_net=not name)
                for (name, its), row in rows.items()
                if its == part
            ]
            own.sort(key=lambda line: (line.depth, -cells[0].values[line.row, 0]))
            if own:
                yield _SECTIONS.get(part, f"On the {part} side"), "answers", own


def _crosstab_sheet(book: _Book, delivery: Delivery, place: int) -> Any:
    """Letters have columns of their own, so that the figures stay numbers."""
    total, own = delivery.crosstabs[""][0], delivery.crosstabs[""][place]
    names = [*total.names, *own.names * bool(place)]
    letters = ["", *own.letters * bool(place)]
    weight = delivery.page.findings.weight
    sheet = book.sheet(f"Crosstabs by {own.by}" if place else "Crosstabs")
    title = f"Crosstabs by {delivery.worded(own.by)}" if place else "Crosstabs"
    sections = list(_sections(delivery, place))
    longest = max(cell_len(line.name) + 2 * line.depth for *_, lines in sections for line in lines)
    widths = [min(max(longest + 3, 42), 64)]
    for n, name in enumerate(names):
        above = (_joined(line, "above")[n] for *_, lines in sections for line in lines)
        widths += [min(max(10, cell_len(name) + 5), 18), min(max(4, *map(len, above)) + 3, 24)]
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    soft = book.style(font_color=_SOFT)
    sheet.write(0, 0, title, book.style(bold=True, font_size=15))
    sheet.write(1, 0, delivery.page.about.source + f", weighted by “{weight}”" * bool(weight), soft)
    numbers = count(2)

    def write(name: str, values: Any, marks: Any, look: Mapping[str, Any], depth: int = 0) -> None:
        number = next(numbers)
        row = [name, *chain.from_iterable(zip(values, marks, strict=True))]
        sheet.set_row(number, _height(row, widths))
        sheet.write(number, 0, name, book.style(look, indent=depth, text_wrap=True))
        for n, (value, mark) in enumerate(zip(values, marks, strict=True)):
            tint = {"bg_color": _PALE} if mark[:1].isalpha() and "bg_color" not in look else {}
            value = formats.BLANK if pd.isna(value) else value
            sheet.write(number, 2 * n + 1, value, book.style(look, tint, align="right"))
            ink = {"font_color": look.get("font_color", _BLUE), "text_wrap": True}
            sheet.write(number, 2 * n + 2, mark or None, book.style(look, tint, ink, indent=1))

    write("", names, [letter and f"({letter})" for letter in letters], _HEADER)
    blank, has_thin, page_starts = [""] * len(names), False, [3]
    for heading, base, lines in sections:
        number = next(numbers) + 1
        next(numbers)
        if number > 4 and number + len(lines) + 3 - page_starts[-1] > _ROWS_A_PAGE:
            page_starts.append(number - 1)
        write_sheet_row(
            sheet,
            number,
            [heading, *[None] * 2 * len(names)],
            book.style(bold=True, bg_color=_WASH),
        )
        effective = np.concatenate([cells.effective for cells in lines[0].cells])
        thin = ["*" * bool(round(size) < LEAST_BASE) for size in effective]
        has_thin |= any(thin)
        look = {"font_color": _SOFT, "italic": True, "num_format": _WHOLE}
        sizes = np.concatenate([cells.n for cells in lines[0].cells]).tolist()
        write(
            f"{'Unweighted base' if weight else 'Base'}: {base}",
            sizes,
            blank if weight else thin,
            look,
        )
        if weight:
            write("Effective base", effective.tolist(), thin, look)
        for line in lines:
            look = _RULED | {"bold": line.is_net, "num_format": line.form}
            write(line.name, _joined(line, "values"), _joined(line, "above"), look, int(line.depth))
    notes = [
        *["Letters name the columns that a figure is clearly above, at 95% confidence."]
        * bool(place),
        *["Where a column has too few checks to correct it, its total too is as coded."]
        * (not np.array_equal(own.total.values, total.shares.values, equal_nan=True)),
        *[f"* A base under {LEAST_BASE} is not tested. Read it with care."] * has_thin,
        "A text can have several themes. A NET counts it once.",
    ]
    for number, note in enumerate(notes, next(numbers) + 1):
        sheet.write(number, 0, note, soft)
    sheet.set_h_pagebreaks(page_starts[1:])
    if len(firsts := range(1, len(widths), 2 * _COLUMNS_A_PAGE)) > 1:
        widest = max(sum(widths[first:][: 2 * _COLUMNS_A_PAGE]) for first in firsts)
        sheet.set_print_scale(int(100 * _PAGE_WIDTH / (widths[0] + widest)))
        sheet.set_v_pagebreaks(list(firsts[1:]))
    sheet.freeze_panes(3, 1)
    sheet.repeat_rows(0, 2)
    sheet.repeat_columns(0)
    return sheet


def _joined(line: _Line, part: str) -> list[Any]:
    return [cell for cells in line.cells for cell in getattr(cells, part)[line.row].tolist()]


def _notes_sheet(book: _Book, delivery: Delivery) -> None:
    page, base = delivery.page, delivery.crosstabs[""][0].shares
    checks, weight = page.checks, page.findings.weight
    n_answers = int(delivery.data.iloc[:, -delivery.n_codes].sum())
    coding = f"A model assigned the themes: {page.about.model_title}."
    if checks.n_checked:
        coding += f" Texts checked, and put right where need be: {checks.n_checked:,}."
    if checks.corrected:
        coding += " Shares are corrected by the checks, so they can differ from a count of the 1s."
    texts = "E-mail addresses and phone, card and account numbers are masked."
    notes = {
        "Source": page.about.source,
        "Rows": f"{len(delivery.data):,}, of which {n_answers:,} are answers. Blank texts and "
        'non-answers such as "no comment" are outside the base of shares'
        + (", but count in the outcome." if delivery.task else "."),
        "Sample": page.about.sampled_from
        and f"Shares, drivers and crosstabs rest on a sample of {base.n[0]:,} answers.",
        "Weights": weight
        and f"Shares, means and tests are weighted by “{weight}”. Counts are not. The effective "
        "base is the size of an unweighted sample that would be as precise.",
        "Coding": coding,
        "Data": "A theme's column is 1 where the text has it, 0 where it doesn't, and blank where "
        f"there is no answer. {texts if page.quoted else 'The texts are left out.'}",
        "Codebook": "Parents are in bold. Low and high are the ends of 95% intervals.",
        "Letters": len(delivery.crosstabs[""]) > 1
        and "Each pair of columns is tested, and a row's tests are adjusted by Holm's method. The "
        "report sets each group against all the rest, and adjusts for all themes, so a letter "
        "here need not be a finding there.",
        "Made with": f"supertopics {page.about.versions.get('supertopics', '')}",
    }
    shown = pd.Series({name: note for name, note in notes.items() if note}, dtype=object)
    fields = [_Field("About", shown.index.to_series(), 14), _Field("", shown, 105)]
    _table(book, "Notes", fields, [False] * len(shown), [])
