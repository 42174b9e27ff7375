"""Where rows have sentiments, readers see those and never the sides."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import supertopics as st
from supertopics.core.errors import InputError
from supertopics.core.targets import KINDS, Numbers
from supertopics.core.themes import Themes
from supertopics.report import building, finding, opening, ranking_table, render_report
from tests.jobs.coder import TONES, registered, survey  # noqa: F401
from tests.report.cases import read, report_data, sheets
from tests.report.reviews import REVIEW_THEMES, reviews
from tests.report.test_browser import FAULTS

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
SURVEY = survey().assign(year=lambda rows: 2021 + rows.index % 3)
ANSWERS = SURVEY[SURVEY["why"] != "No comment"]
COLUMNS = {"text": ["why", "more"], "model": "keywords", "refit": False, "time": "year"}
SIDES = r"(higher|lower)( side| scores|:)|[\"(](higher|lower|side)[\")]| side  "


@pytest.fixture(scope="module")
def rated():
    return st.analyze(SURVEY, target="stars", segment="shop", **COLUMNS)


@pytest.fixture(scope="module")
def unrated():
    return st.analyze(SURVEY, **COLUMNS)


def data_of(result):
    return result.project().findings.page


def test_sentences_charts_downloads_and_the_terminal_name_the_sentiment(rated):
    data, first = data_of(rated), rated.drivers.iloc[0]
    page, table = render_report(data), ranking_table(data)
    assert not re.search(SIDES, read(page) + str(rated) + read_summary(rated))
    fix, keep = opening(data).lists
    assert {i.sentiment for i in fix.items} == {"complaint"} != {i.sentiment for i in keep.items}
    assert first["theme"] in (fix.items[0].theme, keep.items[0].theme)
    assert not re.search("stars is|groups", str(rated))
    assert "Complaints about Waiting" in read(page) and "Praise for Staff" in read(page)
    ranked = [["theme", "sentiment"], *rated.drivers[["theme", "sentiment"]].to_numpy().tolist()]
    assert [row[1:3] for row in (table.header, *table.rows)] == ranked
    assert [row[2:4] for row in sheets(page)["drivers-of-stars"]] == ranked
    for name in ("drivers-of-stars", "themes-over-time", "themes-by-question"):
        assert any("Complaints about Waiting" in row for row in sheets(page)[name])


def read_summary(result):
    return re.sub("<[^>]*>", "", result._repr_html_())


def test_a_notebook_draws_the_pages_own_charts(rated, unrated):
    saved, axes = sheets(render_report(data_of(rated))), st.plots.drivers(rated, rows=3).axes[0]
    ranking = pd.DataFrame(saved["drivers-of-stars"][1:4], columns=saved["drivers-of-stars"][0])
    assert [tick.get_text() for tick in axes.get_yticklabels()] == list(ranking["name"])
    assert [bar.get_width() for bar in axes.patches] == pytest.approx(list(ranking["impact"]))
    assert f"The first 3 of {len(rated.drivers)} rows" in axes.get_xlabel()
    figure = Figure()
    assert st.plots.gap(rated, by="year", segment=2022, ax=figure.add_subplot()) is figure
    header, *rows = saved["gap-by-year-2022-against-2021"]
    names = [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    assert names == ["2021", *(row[3] for row in rows), "2022"]
    widths = [bar.get_width() for bar in figure.axes[0].patches[1:-1]]
    assert widths == pytest.approx([row[header.index("contribution")] or 0 for row in rows])
    assert st.plots.gap(unrated)._repr_png_().startswith(b"\x89PNG")
    for call, message in [
        (lambda: st.plots.drivers(unrated), "need a target"),
        (lambda: st.plots.drivers(rated.drivers), "what analyze returns"),
        (lambda: st.plots.gap(rated, by="town"), "one of 'shop', 'year'"),
        (lambda: st.plots.gap(rated, by="year", segment=1999), "one of '2022', '2023'"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_weighted_nps_survey_has_its_units_its_bases_and_its_questions():
    weights = np.where(SURVEY.index % 2, 3.0, 1.0)
    rows = SURVEY.assign(score=(2.4 * SURVEY["stars"]).round().clip(0, 10), w=weights)
    rows.loc[:4, ["why", "more"]] = ""
    result = st.analyze(rows, target="score", task="nps", weight="w", **COLUMNS)
    data, answers = data_of(result), rows[~rows["why"].isin(["", "No comment"])]
    page, effective = render_report(data), answers["w"].sum() ** 2 / (answers["w"] ** 2).sum()
    base = f"{len(answers)} texts (effective base {effective:.0f}), weighted by “w”"
    n_non_answers = len(rows) - len(answers) - 5
    for text in (read(page), read_summary(result), str(result)):
        assert re.search(r"which cost [\d.]+ points of NPS", text) and re.search(
            r"NPS (is|\()", text
        )
        assert f"{base}, without 5 blank rows and {n_non_answers} non-answers" in text
    assert read(page).count(base) == 3
    nps = np.average(100.0 * (rows["score"] >= 9) - 100 * (rows["score"] <= 6), weights=weights)
    assert float(opening(data).figures[0].value.replace("−", "-")) == pytest.approx(nps, abs=0.5)
    assert "score: detractor" in read(page) and "score: −100" not in read(page)

    def waiting(result, name):
        _, sizes, *lines = sheets(render_report(data_of(result)))["themes-by-question"]
        return sizes[1:], next(line[1:] for line in lines if line[0] == f"Complaints about {name}")

    found = result.mentions.query("theme == 'Waiting' and sentiment == 'complaint'")
    bases = {"why": answers, "more": answers[answers["more"].fillna("") != ""]}
    shares = [
        np.average((own.index + 1).isin(found["row"][found["question"] == name]), weights=own["w"])
        for name, own in bases.items()
    ]
    expected = [len(own) for own in bases.values()], pytest.approx(shares)
    assert waiting(result, "Waiting") == expected
    assert waiting(result.with_themes({"Waiting": "Queues"}), "Queues") == expected


def test_the_texts_that_a_driver_opens_follow_the_corrections(rated):
    def shown(result, sentiment):
        topics = [t for t in data_of(result).topics if "Waiting" in (t.theme, t.name)]
        return [d.row for t in topics for d in t.documents if d.sentiment == sentiment]

    before = shown(rated, "complaint")
    sheet = pd.DataFrame({"row": before[:2], "themes": ["", "Waiting:praise"]})
    fixed = rated.with_corrections(sheet)
    after = shown(fixed, "complaint")
    assert len(after) == 20 and after[:18] == before[2:]
    assert before[1] in shown(fixed, "praise")
    assert shown(fixed.undo(), "complaint") == before


def test_a_sentiment_is_quoted_only_by_passages_that_have_it(rated):
    for topic in data_of(rated).topics:
        own = [document for document in topic.documents if document.sentiment == topic.sentiment]
        highlights = [piece for document in own for piece in document.quote[1::2]]
        assert highlights and all(TONES[topic.sentiment] in piece for piece in highlights)


def test_what_has_no_theme_is_stated(rated):
    said, uncoded = " ".join(finding(data_of(rated))), rated.metrics["uncoded"]
    assert f"{uncoded['share']:.0%} of the {uncoded['passages']:,} passages fit no theme" in said
    assert f"{len(SURVEY) - len(ANSWERS)} non-answers." in said
    assert data_of(rated).n_texts == len(ANSWERS)


def test_without_a_target_the_tree_is_by_size_with_praise_and_complaint(unrated):
    data, texts = data_of(unrated), ANSWERS["why"] + " " + ANSWERS["more"].fillna("")
    words = {"Waiting": "queue", "Staff": "waiter", "Food": "soup"}
    sizes = {theme: texts.str.lower().str.contains(word).mean() for theme, word in words.items()}
    ranked, (tree, complained, praised) = sorted(sizes, key=sizes.get)[::-1], opening(data).lists
    children = [(theme, 1) for theme in ranked if theme != "Food"]
    assert [(i.title, i.depth) for i in tree.items] == [("Service", 0), *children, ("Food", 0)]
    shares = unrated.drivers.set_index(["theme", "sentiment"])["mention_share"]
    rows = {row[0]: row[1:4] for row in sheets(render_report(data))["themes-by-size"]}
    for theme, size in sizes.items():
        expected = [size, shares.get((theme, "praise")), shares[theme, "complaint"]]
        assert rows[theme] == pytest.approx(expected)
    service = unrated.mentions[unrated.mentions["theme"] != "Food"]
    nets = service.groupby("sentiment")["row"].nunique()[["praise", "complaint"]] / len(ANSWERS)
    assert rows["Service"][1:] == pytest.approx(list(nets))
    for listing, sentiment in ((complained, "complaint"), (praised, "praise")):
        assert listing.items[0].theme == shares[:, sentiment].idxmax()
    assert "praise 0%" not in read(render_report(data))
    assert [row[1] for row in ranking_table(data).rows] == ranked
    assert f"The largest are “{ranked[0]}”" in finding(data)[0]


def test_only_topics_of_one_sentiment_and_of_two_themes_look_alike(monkeypatch):
    pairs = [(0, 1), (0, 3), (1, 3)]
    monkeypatch.setattr(building, "suggest_merges", lambda *_: pairs)
    tones = {"higher": "praise", "lower": "complaint", "": ""}
    themes = Themes(tuple(replace(topic, sentiment=tones[topic.side]) for topic in REVIEW_THEMES))
    # Two themes whose complaints alone look alike share only the words of complaint.
    assert "Looks like" not in render_report(report_data(reviews(300), themes))
    pairs.append((0, 2))
    page = render_report(report_data(reviews(300), themes))
    assert re.findall(r"Looks like (\w+)", read(page)) == ["Service", "Food"]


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


def test_a_link_lands_on_the_sentiment_that_was_clicked(browser, rated):
    page = browser.open(render_report(data_of(rated)), 360)
    assert page.run(FAULTS) == []
    for sentiment, title in (
        ("complaint", "Complaints about Staff"),
        ("praise", "Praise for Staff"),
    ):
        anchor = page.run("(name) => [...document.links].find((a) => a.text === name).hash", title)[
            1:
        ]
        page.click(f'#drivers a[href="#{anchor}"]')
        page.until(lambda: page.has_focus(f"#{anchor} > summary"))  # noqa: B023
        assert page.shows(f"#{anchor} > summary") and page.shows(f"#{anchor} li")
        marks = page.texts(f"#{anchor} mark")
        assert len(marks) >= 20 and all(TONES[sentiment] in mark for mark in marks)
    assert page.texts(".inside > p")[0].startswith("the people Part of Service.")
