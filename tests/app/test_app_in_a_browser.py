"""The app as it is used, in Chromium."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from supertopics.jobs.browsing import Query
from tests.app.conftest import MARKUP
from tests.office import program
from tests.planted import tickets

expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def tab(browser, site):
    """At the end, it must have asked for nothing elsewhere, and no script may have failed."""
    tab, trouble = browser.new_page(viewport={"width": 1200, "height": 700}), []
    tab.set_default_timeout(40_000)
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("console", lambda said: "Content Security" in said.text and trouble.append(said.text))
    tab.on("request", lambda request: site.origin in request.url or trouble.append(request.url))
    yield tab
    tab.close()
    assert trouble == []


def test_from_a_file_to_a_download_and_a_wave(site, tab, tmp_path):
    for name, seed in (("tickets", 0), ("later", 1)):
        tickets(150, seed)[["id", "text", "kind"]].to_csv(tmp_path / f"{name}.csv", index=False)
    tab.goto(site.origin + site.root)
    tab.set_input_files("#file", tmp_path / "tickets.csv")
    expect(tab.locator("[name='column:kind']")).to_have_value("target")
    tab.click("text=More options")
    tab.fill("[name=model]", "slda")
    tab.fill("[name=topics]", "many")
    tab.click("text=Find the themes")
    expect(tab.locator("#failed")).to_contain_text("--topics must be a whole number")
    tab.fill("[name=topics]", "3")
    tab.click("text=Find the themes")
    tab.click("#cancel")
    expect(tab.locator("[name=model]")).to_have_value("slda")
    assert not list(site.projects.glob("tickets/*/report.html"))
    tab.click("text=Find the themes")
    expect(tab.locator("h1")).to_contain_text("routed by kind")
    tab.click("text=Deliver")
    with tab.expect_download() as download:
        tab.click("a:text-is('Excel')")
    assert download.value.suggested_filename == "tickets-coded.xlsx"
    assert 150 in map(len, pd.read_excel(download.value.path(), None, engine="calamine").values())
    tab.set_input_files("#wave-file", tmp_path / "later.csv")
    tab.click("text=Add the wave")
    with tab.expect_popup() as opened:
        tab.click("text=See what changed")
    expect(opened.value.locator("body")).to_contain_text("later")
    tab.goto(site.origin + site.root)
    expect(tab.locator(".rows li").first).to_contain_text("tickets-themes")


def test_checking_by_keyboard_alone(app, tab):
    first, second, third = app.catalogue.index.order[:3].tolist()
    (gone, _), (retoned, tone), *_ = app.marks(first)
    tab.goto(app.address + "check")
    expect(tab.locator(".card")).to_be_focused()
    # All of these come before the first is answered.
    with app.workspace.reading():
        for key in ("1", "Shift+2", "Enter"):
            tab.keyboard.press(key)
        tab.keyboard.type("apric:neu\n\n")
    expect(tab.locator(".card")).to_have_attribute("data-row", str(third + 1))
    marks = app.marks(first)
    assert (retoned, tone) not in marks and retoned in dict(marks)
    assert gone == retoned or gone not in dict(marks)
    assert ("Price", "neutral") in app.marks(second)
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".card")).to_have_attribute("data-row", str(second + 1))
    tab.keyboard.press("Control+z")
    expect(tab.locator("#tally b")).to_have_text("1")
    tab.keyboard.press("Control+Shift+z")
    expect(tab.locator("#tally b")).to_have_text("2")
    app.post("check", do="confirm", text=app.seen(*(app.catalogue.index.order[2:80] + 1).tolist()))
    expect(tab.locator("#accuracy h2")).to_contain_text("F1")


def test_reading_correcting_and_going_back(app, tab):
    tab.goto(app.address)
    row = tab.locator("tbody tr", has_text="Complaints about Food").locator("td a")
    n = int(row.inner_text())
    row.click()
    expect(tab.locator("#count")).to_have_text(f"{n} texts")
    expect(tab.locator(".card:has(mark.complaint)")).to_have_count(min(n, 25))
    assert not tab.locator("mark.praise").count()
    card = tab.locator("#" + tab.locator(".card").first.get_attribute("id"))
    card.locator(".chip.complaint[data-theme=Food] button").click()
    expect(card).to_contain_text("Checked")
    expect(tab.locator("#count")).to_have_text(f"{n - 1} texts")
    for place in (1, 2, 3):
        tab.locator("[form=bulk]").nth(place).check()
    tab.select_option("#bulk [name=to]", "neutral")
    tab.click("#bulk >> text=Apply")
    expect(tab.locator(".chip.neutral[data-theme=Food]")).to_have_count(3)
    assert len(app.catalogue.select(Query(status="checked")).rows) == 4
    with tab.expect_navigation():
        tab.select_option("#choice-group0", "south")
    link = tab.locator(".card .facts a").nth(8)
    link.focus()
    place, name = tab.evaluate("scrollY"), link.inner_text()
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    tab.go_back()
    expect(tab.locator(":focus")).to_have_text(name)
    assert place > 300 and tab.evaluate("scrollY") == place
    expect(tab.locator("#choice-group0")).to_have_value("south")


def test_shaping_themes_reaches_a_second_tab(app, tab, browser):
    other = browser.new_page()
    other.goto(app.address + "texts")
    tab.goto(app.address + "themes?theme=Price")
    tab.fill("[name=name]", MARKUP)
    tab.click("button:text-is('Save')")
    expect(tab.locator("h1")).to_have_text(MARKUP)
    expect(other.locator("#tree")).to_contain_text(MARKUP)
    other.close()
    tab.click("text=Drop this theme")
    tab.click("text=Bring back")
    expect(tab.locator("h1")).to_have_text(MARKUP)
    tab.click("text=+ New theme")
    tab.fill("[name=theme]", "Lamps")
    tab.fill("[name=description]", "lighting")
    tab.click("text=Preview its texts")
    n = re.match(r"\d+", tab.locator("h3").inner_text())[0]
    tab.click("#apply")
    expect(tab.locator("#count")).to_have_text(f"{n} texts")
    expect(tab.locator("mark").first).to_contain_text("lighting")
    tab.click("#history")
    tab.click("[aria-label='Undo step 1']")
    expect(tab.locator("#steps s")).to_contain_text("Renamed 'Price'")


def test_every_view_fits_a_phone_names_its_controls_and_shows_text_as_text(app, tab):
    app.post("themes", theme="Food", name=MARKUP)
    app.workspace.refresh()
    tab.set_viewport_size({"width": 360, "height": 700})
    views = ["", "texts?order=file", "check?row=1", "themes?theme=Staff", "compare", "labels"]
    for view in (*views, "deliver", "history", "../../"):
        assert tab.goto(app.address + view).ok
        assert tab.evaluate("document.documentElement.scrollWidth") == 360, view
        assert not tab.locator("#planted").count()
        tree = tab.locator("body").aria_snapshot()
        assert not re.search(r"- (button|link|textbox|combobox|checkbox|searchbox)\b(?! \")", tree)
    tab.goto(app.address + "texts?order=file")
    assert MARKUP in tab.locator("#row-1 .prose").first.inner_text()
    tab.click("#columns-2 summary")
    expect(tab.locator("#columns-2")).to_contain_text("write to •••@")
