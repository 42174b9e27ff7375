"""The page's layout, links and controls, in headless Chromium."""

import re
from dataclasses import replace

import pytest

from supertopics.core.notes import Severity
from supertopics.report import ranking_table, render_report, render_summary
from supertopics.report.data import Remark
from tests.evaluation.studies import planted
from tests.report.cases import HOSTILE, data_for, report_data

# Each gives the texts of the elements that are at fault.
FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const shown = (selector) => all(selector).filter((element) => element.checkVisibility());
  const overlapping = (elements) => {
    const boxes = elements.map(box);
    return elements.filter((_, i) => boxes.slice(0, i).some((b, j, __, a = boxes[i]) =>
      a.left < b.right - 1 && b.left < a.right - 1 &&
      a.top < b.bottom - 1 && b.top < a.bottom - 1));
  };
  const width = document.documentElement.clientWidth;
  return Object.entries({
    "wider than the screen": document.documentElement.scrollWidth > width ? [document.head] : [],
    "overlapping marks": overlapping(shown(".mark")),
    "overlapping ticks": shown(".ticks").flatMap((axis) => overlapping([...axis.children])),
    "cut off": shown("nav a, .mark").filter((e) => box(e).left < 0 || box(e).right > width),
    "unnamed in a matrix": shown(".matrix").flatMap((matrix) =>
      [...matrix.querySelectorAll(".column-names bdi, .row-name:not(.column-title) bdi")]
        .filter((name) => Math.min(box(name).width, box(name).height) < 5)),
  }).flatMap(([fault, found]) => found.map((element) => `${fault}: ${element.innerText}`));
}"""
FOCUS_IS_COVERED = """() => {
  const { left, top, width, height } = document.activeElement.getClientRects()[0];
  const y = Math.min(top + Math.min(height / 2, 10), innerHeight - 1);
  const found = document.elementFromPoint(left + Math.min(width / 2, 10), y);
  const cover = found?.closest("nav, #edits, thead");
  const focus = document.activeElement;
  return !found || Boolean(cover && !cover.contains(focus) && !focus.contains(cover));
}"""


def visible_themes(page):
    return page.evaluate(
        """[...document.querySelectorAll(".theme")]
        .filter((card) => card.offsetHeight).map((card) => Number(card.id.split("-")[1]))"""
    )


def on_screen(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box is not None and 0 <= box["y"] < page.viewport_size["height"] - 20


# Between them, these have every section and every arrangement of the page.
LAYOUTS = [
    *("two labels", "labels with everything", "several labels with everything", "edited"),
    *("no target, but segments", "number, nothing held out", "tiny", "long labels"),
    *("150 labels in a tree", "Chinese", "right to left", "hostile"),
    *("released labels", "released number"),
]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_page_fits_a_phone_a_tablet_and_a_laptop(show, name):
    data = data_for(name)
    page = show(render_report(data), width=320)
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    n_kept = sum(not topic.dropped for topic in data.topics)
    assert page.locator(".topic:visible").count() == n_kept
    assert not re.search(r"\bNone\b(?! of| is|\t)|\bnan\b|\binf\b", page.inner_text("body"))
    for width in (320, 820, 921, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FAULTS) == [], width


def test_the_first_screen_has_the_answer_the_quotes_and_the_cautions(show):
    leak = Remark("leak", Severity.CAUTION, "The word “stars” gives the target away.")
    data = replace(data_for("reviews"), cautions=[leak])
    page = show(render_report(data), width=1280)
    assert page.locator("header").bounding_box()["height"] < page.viewport_size["height"]
    assert page.locator("header blockquote").count() == 5
    assert not re.search("R²|TF-IDF|RMSE", page.inner_text("header"))
    page.set_viewport_size({"width": 360, "height": 640})
    assert on_screen(page, ".answer")
    assert on_screen(page, "header .caution")


def test_the_opening_the_chart_and_the_terminal_have_one_ranking(show):
    data = data_for("reviews")
    page, table = show(render_report(data), width=1280), ranking_table(data)
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    printed = [(row["theme"], row["impact"]) for row in rows]
    for row, name, value, n in [
        (".leading li", "a", ".impact b", 5),
        ("#drivers tbody tr", "a", ".value span", 6),
    ]:
        drawn = (page.locator(f"{row} {part}").all_inner_texts() for part in (name, value))
        assert list(zip(*drawn, strict=True)) == printed[:n]
    assert (
        page.locator("#drivers .value .clear").count()
        == [row["clear"] for row in rows].count("yes")
        == 5
    )


@pytest.mark.parametrize("name", ["reviews", "labels with everything", "released number"])
def test_outside_its_card_a_name_is_always_a_link(show, name):
    data = data_for(name)
    names = [topic.theme or topic.name for topic in data.topics]
    found = show(render_report(data)).evaluate(
        """(names) => [...document.querySelectorAll("bdi")]
        .filter((name) => names.includes(name.textContent) && !name.closest(".theme"))
        .map((name) => Boolean(name.closest('a[href^="#theme-"], a[href^="#topic-"]')))""",
        names,
    )
    assert len(found) > len(names)
    assert all(found)


@pytest.mark.parametrize("name", ["reviews", "released number", "long labels"])
def test_a_card_leads_back_to_its_row_even_if_that_is_folded_away(show, name):
    page = show(render_report(data_for(name)), width=1280)
    back = page.locator(".theme .back").last
    back.click()
    row = back.get_attribute("href")
    assert on_screen(page, f"tr{row}")
    page.click(f"{row} a")
    assert back.evaluate("(link) => link.closest('.theme').matches(':target, :has(:target)')")


def test_search_filter_and_sort(show):
    data = data_for("labels with everything")
    page = show(render_report(data, ["Café", "", "", ""]))
    page.select_option("#theme-sort", "share")
    assert visible_themes(page) == sorted(range(4), key=lambda k: -data.topics[k].share)
    page.select_option("#theme-sort", "stability")
    assert visible_themes(page) == [3, 2, 1, 0]
    for query, expected in [("W23X", [1]), ("cafe", [0]), ("w23x w35x", [])]:
        page.fill("#theme-search", query)
        assert visible_themes(page) == expected
    assert page.inner_text("#theme-count") == "Showing 0 of 4 themes"
    page.fill("#theme-search", "")
    page.select_option("#theme-filter", "shared")
    assert visible_themes(page) == [3]
    page.select_option("#theme-filter", label="label 2")
    assert visible_themes(page) == [2]
    page.click('#labels a[href="#topic-0"]')
    assert on_screen(page, "#topic-0")


def test_search_finds_every_listed_word_and_never_the_inside_of_one(show):
    case = planted("number")
    own = ["service", "rice", "ice", "iceberg", "late_fee", "酒店服务", "काम", "कम"]
    vocabulary = case.summary.vocabulary.copy()
    vocabulary[11::12], vocabulary[10::12] = own[:4], own[4:]
    page = show(render_report(report_data(case.with_summary(vocabulary=vocabulary))))
    queries = {"service": [0], "serv": [0], "ice": [2], "berg": [], "late_fee": [0], "fee": [0]}
    for query, expected in (queries | {"服务": [1], "काम": [2], "3": [3]}).items():
        page.fill("#theme-search", query)
        assert visible_themes(page) == expected, query


@pytest.mark.parametrize("name", ["number", "labels", "released number", "released labels"])
def test_sorting_by_effect_shows_the_effect(show, name):
    page = show(render_report(data_for(name)))
    page.select_option("#theme-sort", "effect")
    shown = page.locator(".sorted-by").all_inner_texts()
    effects = [float(text.removeprefix("Effect ").replace("−", "-")) for text in shown]
    assert effects == sorted(effects, reverse=True)
    assert len(set(effects)) > 1


def test_numbers_filter_by_direction(show):
    page = show(render_report(data_for("number")))
    page.select_option("#theme-filter", "lower")
    assert visible_themes(page) == [1]


def test_after_back_the_controls_and_the_cards_agree(show):
    page = show(render_report(data_for("reviews")))

    def state():
        return page.input_value("#theme-search"), visible_themes(page)

    page.fill("#theme-search", "price")
    page.click('.leading a[href="#theme-0"]')
    assert state() == ("", [0, 2, 4, 5]) or state() == ("", [2, 0, 4, 5])
    everything = state()
    page.go_back()
    assert state() == ("price", [4])
    page.go_forward()
    assert state() == everything
    page.fill("#theme-search", "windy")
    page.goto("about:blank")
    page.go_back()
    assert state() == ("windy", [5])
    page.locator('.leading a[href="#theme-0"]').first.click()
    assert state() == everything


def test_a_mistaken_text_can_be_read_on(show):
    case = planted("number")
    case = case.with_corpus(texts=[f"{text * 4} The very end." for text in case.corpus.texts])
    mistake = show(render_report(report_data(case))).locator("#mistakes li").first
    assert "The very end." not in mistake.inner_text()
    mistake.locator("summary").click()
    assert "The very end." in mistake.inner_text()


@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_covers_the_keyboards_focus(show, width):
    page = show(render_report(data_for("edited")), width)
    page.click("[data-merges]")
    for key in ["Shift+Tab"] * 40 + ["Tab"] * 50:
        page.keyboard.press(key)
        assert not page.evaluate(FOCUS_IS_COVERED), page.evaluate(
            "document.activeElement.outerHTML"
        )


def test_a_tree_of_150_labels_is_whole_and_starts_folded(show):
    page = show(render_report(data_for("150 labels in a tree")), width=1280)
    assert page.locator("#labels > .exhibit > .family").count() == 2
    assert page.locator(".family .family").count() == 10
    assert page.locator(".family .family tbody tr").count() == 150
    assert page.locator(".family tbody tr:visible").count() == 15
    assert page.locator('[data-name="family-confusion"] .column-names i').count() == 10
    assert {"Within a family", "Across families"} <= set(
        page.locator("#errors th").all_inner_texts()
    )
    assert page.locator("#levels tbody th").all_inner_texts() == ["Label", "Parent", "2 levels up"]


@pytest.mark.parametrize("render", [render_report, render_summary])
def test_hostile_text_is_only_text(show, render):
    page = show(render(data_for("hostile")))
    assert page.evaluate("window.hacked") is None
    assert page.locator("img, [onerror]").count() == 0
    assert page.locator("script").count() == (render is render_report)
    assert HOSTILE.format()[:60] in page.inner_text("body")
    assert "\u202e" not in page.content()
