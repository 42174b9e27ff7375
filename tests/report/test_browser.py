"""The page's layout, links and controls, in Chromium and in Firefox."""

from dataclasses import replace

import pytest

from supertopics.core.notes import Severity
from supertopics.report import ranking_table, render_report, render_summary
from supertopics.report.data import Remark
from tests.evaluation.studies import planted
from tests.report.browsers import HEIGHT
from tests.report.cases import HOSTILE, data_for, page_for, report_data

# But for the later rows of long lists, which take long to lay out.
OPEN_ALL = """() => document.querySelectorAll("details:not(.row:nth-of-type(n + 5))")
  .forEach((part) => (part.open = true))"""
# Gives the texts of the elements that are at fault.
FAULTS = """() => {
  const box = (element) => element.getBoundingClientRect();
  const shown = (selector, within = document) =>
    [...within.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const overlapping = (elements) => {
    const boxes = elements.map(box);
    return elements.filter((_, i) => boxes.slice(0, i).some((b, j, __, a = boxes[i]) =>
      a.left < b.right - 1 && b.left < a.right - 1 &&
      a.top < b.bottom - 1 && b.top < a.bottom - 1));
  };
  const width = document.documentElement.clientWidth;
  return Object.entries({
    "wider than the screen": document.documentElement.scrollWidth > width ? [document.head] : [],
    "overlapping ticks": shown(".ticks, .periods").flatMap((a) => overlapping(shown("*", a))),
    "cut off": shown("nav a").filter((e) => box(e).left < 0 || box(e).right > width),
    "under the menu": shown("nav").filter((menu) =>
      box(menu).height > parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop)),
  }).flatMap(([fault, found]) => found.map((element) => `${fault}: ${element.innerText}`));
}"""
FOCUS_IS_COVERED = """() => {
  const { left, top, width, height } = document.activeElement.getClientRects()[0];
  const y = Math.min(top + Math.min(height / 2, 10), innerHeight - 1);
  const found = document.elementFromPoint(left + Math.min(width / 2, 10), y);
  return !found || Boolean(found.closest("nav") && !document.activeElement.closest("nav"));
}"""
THEMES, LABELS = "#themes .theme > summary .title", "#labels .row > summary .searched"
# Between them, these have every section and every arrangement of the page.
LAYOUTS = [
    *("two labels", "several labels with everything", "edited", "no target, but segments"),
    *("long labels", "right to left", "hostile", "released number"),
]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_page_fits_a_phone_a_tablet_and_a_laptop(browser, name):
    page = browser.open(page_for(name), 320)
    page.run(OPEN_ALL)
    for width in (320, 820, 1400):
        page.resize(width)
        assert page.run(FAULTS) == [], width


def test_the_first_screen_has_the_answer_the_gap_and_the_three_most_serious_notes(browser):
    cautions = [Remark("leak", Severity.CAUTION, f"Warning {n}.") for n in range(4)]
    page = browser.open(render_report(replace(data_for("reviews"), cautions=cautions)))
    assert page.texts(".listing h2")[:2] == ["Fix first", "Keep doing"]
    assert len(page.texts("header blockquote")) == 5
    assert page.top(".listing .figure") < HEIGHT - 100
    notes = "header .caution, header .limit"
    assert page.texts(notes) == ["Warning 0.", "Warning 1.", "Warning 2."]
    assert page.texts(".limits summary") == ["4 more notes, with 1 warning"]
    page.click(".limits summary")
    assert len(page.texts(notes)) == 7
    page.resize(360)
    assert page.top(".answer") < page.top("header .caution") < page.top(".listing") < HEIGHT


def test_the_chart_and_the_terminal_have_one_ranking_and_a_filter_says_what_it_hides(browser):
    page, table = browser.open(page_for("reviews")), ranking_table(data_for("reviews"))
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    assert page.texts("#drivers tbody a") == [row["theme"] for row in rows]
    assert page.texts("#drivers .value span") == [row["impact"] for row in rows]
    page.choose("#drivers select", "bad")
    harmful = [row["theme"] for row in rows if row["clear"] == "yes" and "−" in row["impact"]]
    assert page.texts("#drivers tbody a") == harmful
    assert page.texts("#drivers .left-out") == ["Showing 3 of 6 rows."]


def test_a_name_is_always_a_link_outside_its_own_row(show):
    page = show(page_for("reviews"))
    names = page.locator("header li .line > :first-child, tbody th:has-text('Food') :text('Food')")
    assert names.count() > 10
    assert names.evaluate_all("""(all) => all.every((e) => e.matches('a[href^="#theme-"]'))""")


def test_search_finds_words_by_their_stems_and_never_by_their_insides(browser):
    case = planted("number")
    own = ["service", "waited", "ice", "iceberg", "late_fee", "酒店服务", "काम", "कम"]
    vocabulary = case.summary.vocabulary.copy()
    vocabulary[11::12], vocabulary[10::12] = own[:4], own[4:]
    names = ["Café", "B", "C", "D"]
    page = browser.open(render_report(report_data(case.with_summary(vocabulary=vocabulary)), names))
    queries = {"wait": "B", "waiting": "B", "SERVICES": "Café", "cafe": "Café", "late_fee": "Café"}
    queries |= {
        "ice": "C D",
        "berg": "",
        "服务": "B",
        "काम": "C",
        "fee waited": "",
        "": "B C Café D",
    }
    for query, expected in queries.items():
        page.type("#themes input", query)
        assert sorted(page.texts(THEMES)) == expected.split(), query


def test_a_word_that_no_theme_lists_is_found_in_their_texts(browser):
    page, row = browser.open(page_for("reviews")), data_for("reviews").topics[4].documents[-1].row
    page.type("#themes input", f"visit {row - 1} guest")
    assert "price" in page.texts(THEMES)
    page.run(OPEN_ALL)
    assert all(f"Visit {row - 1}" in text for text in page.texts("#themes blockquote"))


def test_many_labels_are_a_searchable_tree_whose_closed_branches_show_their_accuracy(browser):
    data = data_for("150 labels in a tree")
    page, errors = browser.open(page_for("150 labels in a tree"), 360), data.label_errors
    assert page.run(FAULTS) == []
    assert page.texts("#labels table") == page.texts(LABELS) == []
    for title, value in zip(
        page.texts(".family .title b"), page.texts(".family .value b"), strict=True
    ):
        own = [n for n, label in enumerate(data.labels) if label.ancestors[-1] == title]
        found = sum(errors.hits[n] for n in own) / sum(errors.support[n] for n in own)
        assert value == f"{found:.0%}"
    assert len(page.texts(".family .value b")) == 2
    for section, rows in (("labels", LABELS), ("themes", THEMES)):
        page.type(f"#{section} input", "intent_137")
        assert len(page.texts(rows)) == 1
    assert page.texts(LABELS) == ["intent_137"]
    page.click("header li a")
    page.until(lambda: page.texts("#labels :target blockquote"))
    assert page.shows(":target > summary") and page.texts(":target li p")[0].startswith("Taken for")


def test_a_link_or_an_address_opens_what_is_folded_away(browser):
    html = page_for("long labels")
    page = browser.open(html)
    assert page.texts("#themes .left-out") == ["Showing 10 of 28 rows."]
    hidden = page.run("() => document.querySelector('.theme.later .part').id")
    page = browser.open(html, anchor=f"#{hidden}")
    page.until(lambda: page.shows(f"#{hidden} > summary"))
    assert len(page.texts(THEMES)) == 28 and page.texts("#themes .left-out") == []


@pytest.mark.parametrize("width", [360, 1280])
def test_back_returns_to_the_place_the_focus_and_the_search(browser, width):
    page, link = browser.open(page_for("reviews"), width), '.trends a[href="#theme-0-higher"]'
    page.type("#themes input", "price")
    page.scroll_to(link)
    page.run("(link) => document.querySelector(link).focus()", link)
    top = page.top(link)
    page.press("Enter")
    page.until(lambda: page.has_focus("#theme-0-higher > summary"))
    assert len(page.texts(THEMES)) == 4
    # What opens above the link must not move it.
    page.run(OPEN_ALL)
    page.back()
    page.until(lambda: page.has_focus(link) and abs(page.top(link) - top) < 2)
    assert page.texts(THEMES) == ["price"]


def test_on_a_phone_the_menu_stays_and_a_cut_table_says_so(browser):
    page = browser.open(page_for("labels with everything"), 320)
    page.click('nav a[href="#scores"]')
    page.until(lambda: page.shows("#scores h2"))
    assert page.shows('nav a[href="#finding"]') and page.shows('nav a[href="#methods"]')
    page.run(OPEN_ALL)
    hints = """() => [...document.querySelectorAll(".scroller")].map((table) => [
      table.scrollWidth > table.clientWidth + 1,
      getComputedStyle(table, "::before").content.includes("Scroll sideways")])"""
    page.until(lambda: all(cut == hinted for cut, hinted in page.run(hints)))
    assert {cut for cut, _ in page.run(hints)} == {True, False}


def test_a_mistaken_text_can_be_read_on(show):
    case = planted("number")
    case = case.with_corpus(texts=[f"{text * 4} The very end." for text in case.corpus.texts])
    page = show(render_report(report_data(case)))
    page.click("#mistakes > summary")
    mistake = page.locator("#mistakes li").first
    assert "The very end." not in mistake.inner_text()
    mistake.locator("summary").click()
    assert "The very end." in mistake.inner_text()


def test_nothing_covers_the_keyboards_focus(show):
    page = show(page_for("edited"), 360)
    page.focus("#themes input")
    for key in ["Shift+Tab"] * 40 + ["Tab"] * 20:
        page.keyboard.press(key)
        assert not page.evaluate(FOCUS_IS_COVERED)


def test_the_page_works_in_a_sandbox(show):
    frame = '<iframe sandbox="allow-scripts" style="width:900px;height:700px" srcdoc=""></iframe>'
    page = show(frame, 1000)
    page.evaluate("(html) => (document.querySelector('iframe').srcdoc = html)", page_for("reviews"))
    inside = page.frame_locator("iframe")
    inside.locator("#themes input").fill("price")
    assert inside.locator(".theme:visible").count() == 1


@pytest.mark.parametrize("render", [render_report, render_summary])
def test_hostile_text_is_only_text(browser, render):
    html = render(data_for("hostile"))
    page = browser.open(html if render is render_report else '<meta charset="utf-8">' + html)
    found = page.run("() => [window.hacked ?? 0, document.images.length, document.scripts.length]")
    assert found == [0, 0, render is render_report]
    assert HOSTILE.format()[:60] in page.texts("body")[0] and "\u202e" not in html
