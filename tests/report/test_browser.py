"""The page in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from supertopics.report import render_report, render_summary
from tests.report.cases import HOSTILE, NAMES, data_for

OVERLAPPING_MARKS = """() => {
  const boxes = [...document.querySelectorAll(".map > *")].map((m) => m.getBoundingClientRect());
  return boxes.filter((a, i) => boxes.slice(0, i).some((b) =>
    a.left < b.right - 3 && b.left < a.right - 3 && a.top < b.bottom && b.top < a.bottom)).length;
}"""


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium is not on PATH, so the page was not tested in a browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens some HTML, and at the end of the test checks that it asked for and logged nothing."""
    path, trouble = tmp_path / "report.html", []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error),
        "request": lambda request: request.url == path.as_uri() or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(html, width=390):
        path.write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


def visible_topics(page):
    return page.evaluate(
        """[...document.querySelectorAll(".topic")]
        .filter((card) => card.offsetHeight).map((card) => Number(card.dataset.number))"""
    )


@pytest.mark.parametrize("name", NAMES)
def test_every_page_fits_a_phone_and_a_laptop(show, name):
    page = show(render_report(data_for(name)))
    assert len(visible_topics(page)) == len(data_for(name)["topics"])
    assert not {"None", "nan", "nan%", "inf"} & set(page.inner_text("body").split())
    assert page.evaluate("[...document.links].every((link) => document.querySelector(link.hash))")
    for width in (390, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(OVERLAPPING_MARKS) == 0


def test_search_filter_and_sort(show):
    data = data_for("labels with everything")
    page = show(render_report(data, ["Café", "", "", ""]))
    assert visible_topics(page) == sorted(range(4), key=lambda k: -data["topics"][k]["share"])
    page.select_option("#topic-sort", "stability")
    assert visible_topics(page) == [3, 2, 1, 0]
    for query, expected in [("W13X", [1]), ("cafe", [0]), ("w13x w25x", [])]:
        page.fill("#topic-search", query)
        assert visible_topics(page) == expected
    assert page.inner_text("#topic-count") == "Showing 0 of 4 topics"
    page.fill("#topic-search", "")
    page.select_option("#topic-filter", "shared")
    assert visible_topics(page) == [3]
    page.select_option("#topic-filter", label="label 2")
    assert visible_topics(page) == [2]
    page.click('#links a[href="#topic-0"]')
    assert 0 in visible_topics(page)


def test_numbers_filter_and_sort_by_effect(show):
    page = show(render_report(data_for("number")))
    page.select_option("#topic-sort", "effect")
    assert visible_topics(page)[::3] == [0, 1]
    page.select_option("#topic-filter", "lower")
    assert visible_topics(page) == [1]


@pytest.mark.parametrize("render", [render_report, render_summary])
def test_hostile_text_is_only_text(show, render):
    page = show(render(data_for("hostile")))
    assert page.evaluate("window.hacked") is None
    assert page.locator("img, [onerror]").count() == 0
    assert page.locator("script").count() == (render is render_report)
    assert HOSTILE.format()[:60] in page.inner_text("body")
    assert "\u202e" not in page.content()
