"""Where rows have sentiments, readers see those and never the sides."""

import html
import json
import re
from dataclasses import replace

import pytest

import supertopics as st
from supertopics.core.targets import KINDS, Numbers
from supertopics.core.themes import Themes
from supertopics.models.registry import MODELS
from supertopics.report import building, finding, ranking_table, render_report, render_tracking
from tests.jobs.coder import ENTRY, TONES, survey
from tests.report.cases import report_data
from tests.report.reviews import REVIEW_THEMES, reviews
from tests.report.test_browser import FAULTS

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
SURVEY = survey().assign(year=lambda rows: 2021 + rows.index % 3)
ANSWERS = SURVEY[SURVEY["why"] != "No comment"]
COLUMNS = {"text": ["why", "more"], "model": "keywords", "refit": False, "time": "year"}
SIDES = r"(higher|lower)( side|:)|[\"(](higher|lower|side)[\")]| side  "


@pytest.fixture(scope="module", autouse=True)
def registered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(MODELS, "keywords", ENTRY)
        yield


@pytest.fixture(scope="module")
def rated(registered):
    return st.analyze(SURVEY, target="stars", segment="shop", **COLUMNS)


@pytest.fixture(scope="module")
def unrated(registered):
    return st.analyze(SURVEY, **COLUMNS)


def data_of(result):
    return result.project().findings.page


def sheets(page):
    found = re.findall(r"data-name=\"([^\"]+)\" data-sheet='([^']*)'", page)
    return {name: json.loads(sheet) for name, sheet in found}


def read(page):
    """The page's text, and all that can be downloaded from it."""
    body = re.sub("<[^>]*>", "", page.split("<body>")[1].split("<script>")[0])
    return html.unescape(body) + json.dumps(sheets(page))


def test_sentences_charts_downloads_and_the_terminal_name_the_sentiment(rated):
    data, first = data_of(rated), rated.drivers.iloc[0]
    page, table = render_report(data), ranking_table(data)
    assert not re.search(SIDES, read(page) + str(rated) + read_summary(rated))
    opening = {"praise": "Praise for “{}” matters", "complaint": "Complaints about “{}” matter "}
    assert finding(data)[0].startswith(opening[first["sentiment"]].format(first["theme"]))
    assert "Complaints about Waiting" in read(page) and "Praise for Staff" in read(page)
    ranked = [["theme", "sentiment"], *rated.drivers[["theme", "sentiment"]].to_numpy().tolist()]
    assert [row[1:3] for row in (table.header, *table.rows)] == ranked
    assert [row[1:3] for row in sheets(page)["drivers"]] == ranked
    assert "complaints about Waiting" in sheets(page)["over-time"][0]


def read_summary(result):
    return re.sub("<[^>]*>", "", result._repr_html_())


def test_the_track_page_names_the_sentiment(rated):
    tracked = rated.model.track(survey(seed=1, awful_queue=0.7))
    assert "complaints about “Waiting” changed most: they rose" in str(tracked)
    assert not re.search(SIDES, read(render_tracking(tracked.metrics)) + str(tracked))


def test_a_sentiment_is_quoted_only_by_passages_that_have_it(rated):
    for topic in data_of(rated).topics:
        highlights = [piece for document in topic.documents for piece in document.quote[1::2]]
        assert highlights and all(TONES[topic.sentiment] in piece for piece in highlights)


def test_what_has_no_theme_is_stated(rated):
    said, uncoded = " ".join(finding(data_of(rated))), rated.metrics["uncoded"]
    assert f"{uncoded['share']:.0%} of the {uncoded['passages']:,} passages fit no theme" in said
    assert f"{len(SURVEY) - len(ANSWERS)} non-answers such as" in said
    assert data_of(rated).n_texts == len(ANSWERS)


def test_without_a_target_whole_themes_are_ranked_by_size(unrated):
    data, texts = data_of(unrated), ANSWERS["why"] + " " + ANSWERS["more"].fillna("")
    header, *rows = sheets(render_report(data))["themes-by-size"]
    assert header == ["rank", "theme", "texts", "share", "praise", "complaint"]
    words = {"Waiting": "queue", "Staff": "waiter", "Food": "soup"}
    sizes = {theme: texts.str.lower().str.contains(word).sum() for theme, word in words.items()}
    assert [row[1:3] for row in rows] == sorted(map(list, sizes.items()), key=lambda row: -row[1])
    shares = unrated.drivers.set_index(["theme", "sentiment"])["mention_share"]
    for _, theme, _, _, praise, complaint in rows:
        expected = [shares.get((theme, "praise")), shares[theme, "complaint"]]
        assert [praise, complaint] == pytest.approx(expected)
    assert "praise in 0%" not in read(render_report(data))
    assert [row[1] for row in ranking_table(data).rows] == [row[1] for row in rows]
    assert f"The most mentioned are “{rows[0][1]}”" in finding(data)[0]


def test_only_topics_of_one_sentiment_and_of_two_themes_are_offered_for_merging(monkeypatch):
    pairs = [(0, 1), (0, 3), (1, 3)]
    monkeypatch.setattr(building, "suggest_merges", lambda *_: pairs)
    tones = {"higher": "praise", "lower": "complaint", "": ""}
    themes = Themes(tuple(replace(topic, sentiment=tones[topic.side]) for topic in REVIEW_THEMES))
    page = render_report(report_data(reviews(300), themes))
    # Two themes whose complaints alone look alike share only the words of complaint.
    assert "data-merges=" not in page
    pairs.append((0, 2))
    page = render_report(report_data(reviews(300), themes))
    assert re.findall(r'data-merges="(.*?)"', page) == ["[1,3]", "[0,2]"]


def test_a_new_kind_of_targets_score_goes_by_its_own_name(monkeypatch):
    class Misses(Numbers):
        task, score_names = "misses", ("closeness", "rmse")

        def _statistics(self, rows, said):
            own = super()._statistics(rows, said)
            named = lambda sums: dict(zip(self.score_names, own.scores(sums).values(), strict=True))  # noqa: E731
            return replace(own, scores=named)

    monkeypatch.setitem(KINDS, "misses", Misses)
    case = reviews(300)
    data = report_data(case.with_corpus(target=Misses.of(case.corpus.target.values, "stars")))
    assert "with a score (closeness) of 0." in " ".join(finding(data))
    assert "closeness" in render_report(data)


@pytest.mark.parametrize("name", ["rated", "unrated"])
def test_a_card_has_its_description_its_parent_and_each_sentiments_share(show, request, name):
    page = show(render_report(data_of(request.getfixturevalue(name))), width=320)
    assert page.evaluate(FAULTS) == []
    assert page.evaluate("[...document.links].every((link) => document.querySelector(link.hash))")
    page.fill("#theme-search", "people")
    card = page.locator(".theme:visible")
    assert re.match(
        r"the people\s+Part of Service · In \d+%", card.locator(".definition").inner_text()
    )
    assert card.locator(".side-name").all_inner_texts() == ["Praise", "Complaints"]
    assert card.get_by_text("Mentioned in").count() == 2
    assert "language model" not in card.inner_text()
