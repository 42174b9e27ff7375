"""Tables and figures as they leave the page, and as LibreOffice then reads them."""

import io
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pandas as pd
import pytest

from supertopics.evaluation.assessment import assess
from supertopics.tables import read_table
from tests.office import converted
from tests.report.browsers import Chromium
from tests.report.cases import data_for, page_for
from tests.report.reviews import REVIEW_THEMES, reviews
from tests.report.test_browser import OPEN_ALL

SVG = "{http://www.w3.org/2000/svg}"
COLUMNS = ["theme", "mentions", "effect", "low", "high", "impact", "p_adjusted"]
COLLISIONS = """() => {
  const texts = [...document.querySelectorAll("text")];
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const middle = (box) => box.top + box.height / 2;
  return texts.filter((_, i) => boxes.slice(0, i).some((b, j, __, a = boxes[i]) =>
    a.left < b.right - 2 && b.left < a.right - 2 && Math.abs(middle(a) - middle(b)) < 8,
  )).map((text) => text.textContent);
}"""


@pytest.fixture(scope="module")
def drivers():
    case = reviews()
    return assess(case.scored, case.summary, REVIEW_THEMES).drivers.table[COLUMNS]


@pytest.mark.parametrize("name", ["reviews", "several labels with everything"])
def test_every_table_and_figure_can_be_taken_away(show, name):
    page, drawings = show(page_for(name)), "main :is(.chart, .theme, svg)"
    lacking = """([parts, kind]) => [...document.querySelectorAll(parts)].filter((part) =>
      !part.closest(".exhibit")?.querySelector(`:scope > .take [value=${kind}]`)).length"""
    assert page.locator(drawings).count() > 5
    for parts, kind in [("table", "copy"), ("table", "csv"), (drawings, "svg"), (drawings, "png")]:
        assert page.evaluate(lacking, [parts, kind]) == 0


def test_downloads_are_named_by_what_they_hold_and_name_rows_as_the_chart_does(browser, drivers):
    corpus, page = reviews().corpus, browser.open(page_for("reviews"))
    path = page.saved("drivers-of-stars", "csv")
    assert path.name == "drivers-of-stars.csv"
    table = pd.read_csv(path)
    pd.testing.assert_frame_equal(table[COLUMNS], drivers, check_dtype=False)
    assert list(table["name"]) == page.texts("#drivers tbody a")
    means = pd.Series(corpus.target.values).groupby(corpus.segments["region"]).mean()
    steps = pd.read_csv(page.saved("gap-by-region-south-against-north", "csv"))
    assert steps["contribution"].sum() == pytest.approx(means["South"] - means["North"])
    assert list(steps["name"]) == page.texts("#segments tbody tr:not(.total) th")


def test_a_copied_table_has_the_same_figures(show, drivers):
    page = show(page_for("reviews"))
    page.click('#drivers [value="copy"]')
    page.get_by_text("Copied.").wait_for()
    copied = pd.read_csv(io.StringIO(page.evaluate("navigator.clipboard.readText()")), sep="\t")
    pd.testing.assert_frame_equal(copied[COLUMNS], drivers, check_dtype=False)


@pytest.mark.parametrize(
    ("name", "figure", "width", "words"),
    [
        (
            "reviews",
            "gap-by-region-south-against-north",
            360,
            {"Food with lower scores"},
        ),
        ("reviews", "stars-over-time", 360, {"2021", "2023"}),
        ("long labels", "themes-by-size", 1280, {"Mentioned", "Showing 10 of 28 rows."}),
    ],
)
def test_a_saved_figure_is_plain_svg_whose_words_stay_apart_in_a_wider_font(
    browser, name, figure, width, words
):
    page = browser.open(page_for(name), width)
    page.run(OPEN_ALL)
    text = page.saved(figure, "svg").read_text(encoding="utf-8")
    drawing = ElementTree.fromstring(text)
    shapes = {"svg", "g", "rect", "line", "circle", "text", "tspan", "title", "polygon", "polyline"}
    assert {element.tag.removeprefix(SVG) for element in drawing.iter()} <= shapes
    texts = {"".join(line.itertext()) for line in drawing.iter(SVG + "text")}
    assert words <= texts and "PNG" not in texts and not any(" row " in each for each in texts)
    wider = '<meta charset="utf-8"><style>text { font-family: monospace }</style>'
    assert page.open(wider + text).run(COLLISIONS) == []


def test_a_figure_is_saved_as_a_png_of_twice_its_size(browser):
    page = browser.open(page_for("reviews"), 360)
    drawing = ElementTree.parse(page.saved("themes-over-time", "svg")).getroot()
    picture = matplotlib.image.imread(page.saved("themes-over-time", "png"))
    assert picture.shape[1] == 2 * int(drawing.get("width"))
    assert 0 < (picture[..., 2] - picture[..., 0] > 0.3).mean() < 0.5
    assert np.all(picture[0] == 1)


def test_libreoffice_reads_the_downloads_and_runs_no_formula(show, tab, tmp_path, drivers):
    page, kept = Chromium(tmp_path, tab), []
    for name, exhibit, kind in [
        ("reviews", "drivers-of-stars", "csv"),
        ("hostile", "themes-by-size", "csv"),
        ("reviews", "drivers-of-stars", "svg"),
    ]:
        path = page.open(page_for(name)).saved(exhibit, kind)
        kept.append(path.rename(tmp_path / path.name))
    books = converted(kept[:2], "xlsx", tmp_path)
    ranking, themes = (pd.read_excel(book, engine="calamine") for book in books)
    pd.testing.assert_frame_equal(ranking[COLUMNS], drivers, check_dtype=False)
    formulas = {topic.name for topic in data_for("hostile").topics[1:]}
    assert formulas < {name.removeprefix("'") for name in themes["theme"]}
    assert formulas < set(read_table(kept[1]).column("theme").spellings())
    picture = matplotlib.image.imread(converted(kept[2:], "png", tmp_path)[0])
    blue, orange = (sign * (picture[..., 2] - picture[..., 0]) > 0.3 for sign in (1, -1))
    assert blue.mean() > 0.002 and orange.mean() > 0.002
