"""Tables, figures and edited themes, as they leave the page in headless Chromium."""

import csv
import io
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pandas as pd
import pytest

from supertopics.evaluation.assessment import assess
from supertopics.jobs.editing import edited_by_table
from supertopics.report import render_report
from supertopics.tables import read_table
from tests.report.cases import data_for, edited_themes
from tests.report.reviews import REVIEW_THEMES, reviews

SVG = "{http://www.w3.org/2000/svg}"
OPEN_ALL = "document.querySelectorAll('details').forEach((part) => (part.open = true))"


def button(page, name, kind):
    return page.locator(f'[data-name="{name}"] > .take [value="{kind}"]')


@pytest.mark.parametrize("name", ["reviews", "several labels with everything", "hostile"])
def test_every_table_and_figure_can_be_taken_away(show, name):
    page = show(render_report(data_for(name)))
    tables, drawings = "table, .matrix", ".chart, .matrix, .map, svg"
    lacking = """([parts, kind]) => [...document.querySelectorAll(parts)].filter((part) =>
      !part.closest(".exhibit")?.querySelector(`:scope > .take [value=${kind}]`)).length"""
    assert page.locator(drawings).count() > 5
    for parts, kind in [(tables, "copy"), (tables, "csv"), (drawings, "svg"), (drawings, "png")]:
        assert page.evaluate(lacking, [parts, kind]) == 0
    sheets = page.locator(".exhibit").evaluate_all(
        "(all) => all.map((e) => JSON.parse(e.dataset.sheet))"
    )
    assert all(len(rows) > 1 and len(set(map(len, rows))) == 1 for rows in sheets)


def test_the_saved_and_the_copied_ranking_are_drivers_csv(show, saved):
    case, page = reviews(), show(render_report(data_for("reviews")))
    expected = assess(case.scored, case.summary, REVIEW_THEMES).drivers.table
    button(page, "drivers", "copy").click()
    page.get_by_text("Copied.").wait_for()
    copied = pd.read_csv(io.StringIO(page.evaluate("navigator.clipboard.readText()")), sep="\t")
    columns = ["theme", "mentions", "effect", "low", "high", "impact", "p_adjusted"]
    for table in (pd.read_csv(saved(button(page, "drivers", "csv"))), copied):
        pd.testing.assert_frame_equal(table[columns], expected[columns], check_dtype=False)


def test_a_saved_waterfall_adds_up_to_its_gap(show, saved):
    corpus, page = reviews().corpus, show(render_report(data_for("reviews")))
    means = pd.Series(corpus.target.values).groupby(corpus.segments["region"]).mean()
    steps = pd.read_csv(saved(button(page, "gap-0-0", "csv")))
    assert steps["contribution"].sum() == pytest.approx(means["South"] - means["North"])


def test_formulas_stay_text(show, saved):
    data = data_for("hostile")
    page = show(render_report(data))
    path = saved(button(page, "themes", "csv"))
    button(page, "themes", "copy").click()
    page.get_by_text("Copied.").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    for text, separator in [(path.read_text(encoding="utf-8-sig"), ","), (copied, "\t")]:
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert "'-2+3" in cells
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    names = [topic.name for topic in data.topics]
    assert read_table(path).column("name").spellings()[1:] == names[1:]


@pytest.mark.parametrize(
    ("name", "figure", "width", "words"),
    [
        ("reviews", "drivers", 1280, {"Food", "price", "Impact"}),
        ("reviews", "how-often-and-how-much", 360, {"long wait", "20%"}),
        ("reviews", "over-time", 1280, {"2021", "2023"}),
        ("hostile", "heat-map", 360, {"-2+3"}),
        ("150 labels in a tree", "family-confusion", 360, {"Texts", "Right"}),
    ],
)
def test_a_figure_is_saved_whole_as_plain_svg_and_as_png(show, saved, name, figure, width, words):
    page = show(render_report(data_for(name)), width)
    page.evaluate(OPEN_ALL)
    drawing = ElementTree.parse(saved(button(page, figure, "svg"))).getroot()
    shapes = {"svg", "g", "rect", "line", "circle", "text", "title", "polygon", "polyline"}
    assert {element.tag.removeprefix(SVG) for element in drawing.iter()} <= shapes
    texts = {text.text.strip(): text for text in drawing.iter(SVG + "text")}
    assert words <= set(texts) and "PNG" not in texts
    group = drawing.find(SVG + "g")
    shift = float(group.get("transform").removeprefix("translate(").split()[0])
    places = [shift + float(text.get("x")) for text in group.findall(SVG + "text[@x]")]
    assert 0 < min(places) < max(places) < float(drawing.get("width"))
    picture = matplotlib.image.imread(saved(button(page, figure, "png")))
    assert picture.shape[1] == 2 * int(drawing.get("width"))
    is_blue = picture[..., 2] - picture[..., 0] > 0.3
    assert 0 < is_blue.mean() < 0.5
    assert np.all(picture[0] == 1)


def test_edits_on_the_page_become_the_themes_that_were_meant(show, saved):
    page = show(render_report(data_for("reviews")), width=1280)
    assert not page.is_visible("#edits")
    for card in (0, 2, 4, 5):
        page.click(f"#theme-{card} .edit summary")
    page.fill("#theme-0 .rename", "=Küche, 厨房")
    page.press("#theme-0 .rename", "Enter")
    page.select_option("#theme-5 .merge", "=Küche, 厨房")
    page.click("#edits-undo")
    page.select_option("#theme-4 .merge", "Service")
    page.uncheck('[data-keeps="5"]')
    assert page.inner_text("#theme-4 .pending") == "Will be merged with topic 2, 3."
    assert page.inner_text("#edits-count") == "4 topics edited."
    path = saved(page.locator("#edits-download"))
    themes = edited_by_table(REVIEW_THEMES, read_table(path))
    assert path.name == "topics.csv"
    assert themes.names == REVIEW_THEMES.names
    assert [(group.theme, group.topics) for group in themes.groups(by_side=False)] == [
        ("=Küche, 厨房", (0, 1)),
        ("Service", (2, 3, 4)),
    ]


def test_earlier_edits_can_be_undone_and_suggestions_taken(show, saved):
    page = show(render_report(data_for("edited")), width=1280)
    assert page.locator("[data-merges]").count() == 1
    page.click("#theme-0 .edit summary")
    page.click("#theme-0 .split-up")
    page.check('[data-keeps="5"]')
    page.click("[data-merges]")
    themes = edited_by_table(edited_themes(), read_table(saved(page.locator("#edits-download"))))
    assert [group.theme for group in themes.groups(by_side=False)] == [
        *("lovely food", "cold food", "Service", "weather")
    ]
    page.evaluate("document.querySelectorAll('[data-keeps]').forEach((box) => box.click())")
    assert page.is_disabled("#edits-download")
