"""What the report's data holds, and what the page makes of it."""

import copy
import re
from dataclasses import replace

import numpy as np
import pytest

from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import assess
from supertopics.evaluation.scores.diagnostics import automation
from supertopics.report import (
    finding,
    ranking_table,
    regrouped,
    render_report,
    render_summary,
    score_table,
)
from supertopics.report.data import Suspect, Suspects
from supertopics.report.formats import Measure, Units, number, percent
from supertopics.report.quotes import Quoter
from supertopics.text.naming import name_topics, topics_table
from tests.evaluation.studies import planted
from tests.report.cases import (
    HOSTILE,
    NAMES,
    data_for,
    identical_topics,
    page_for,
    ragged,
    read,
    report_data,
    section,
    sheets,
)
from tests.report.reviews import PLANTED, REVIEW_THEMES, WAITING, reviews


def with_edits(edits):
    return Themes(tuple(replace(t, **edits.get(k, {})) for k, t in enumerate(REVIEW_THEMES)))


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_of_analysis_has_a_finding_and_a_summary(name):
    data = data_for(name)
    text = " ".join(finding(data)) + render_summary(data)
    assert finding(data)[0].endswith(".")
    assert not re.search(r"None(?! of)|\bnan\b|<script|<a |\{\w*\}", text)
    for table in (ranking_table(data), score_table(data)):
        assert all(len(row) == len(table.header) for row in table.rows)


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
@pytest.mark.parametrize("seed", range(16))
def test_a_ragged_corpus_is_drawn_without_a_slip(seed):
    data = report_data(ragged(seed))
    text = re.sub("<[^>]*>", " ", render_report(data).split("<body>")[1].split("<script>")[0])
    assert not re.search(r"\bNone\b(?! of| is)|\bnan\b|\binf\b", " ".join([text, *finding(data)]))


@pytest.mark.parametrize("name", NAMES)
def test_every_link_leads_to_one_place_and_every_download_has_its_own_name(name):
    page = page_for(name).split("<script>")[0]
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r' href="#([^"]*)"', page)) <= set(ids)
    names = re.findall(r' data-name="([^"]*)"', page)
    assert all(names) and len(names) == len(set(names))
    assert all(len(set(map(len, rows))) == 1 for rows in sheets(page).values())
    assert not re.search(r"\bNone\b(?! of| is)|\bnan\b|\binf\b", read(page))


def test_a_rerun_gives_the_same_bytes():
    assert render_report(report_data(planted())) == page_for("labels")


def test_the_terminal_gets_users_text_as_it_is():
    assert HOSTILE.format()[:60] in " ".join(finding(data_for("hostile")))


def test_blank_intervals_are_explained():
    data = data_for("tiny")
    assert data.drivers.notes
    assert "too few" in section(render_report(data), "methods")


def test_edited_names_replace_the_old_ones_everywhere():
    data = data_for("number with everything")
    before = copy.deepcopy(data)
    page = render_report(data, ["Praise", "", np.nan, "Other"])
    assert "w0x, w1x, w2x" not in page
    assert all(">Praise</a>" in section(page, name) for name in ("drivers", "time"))
    assert "w12x, w13x, w14x" in page
    assert data == before
    with pytest.raises(InputError, match="4 topics, but 1 names"):
        render_report(data, ["Praise"])


def test_regrouping_needs_no_texts_and_can_be_undone():
    case, data = reviews(), data_for("reviews")
    themes = with_edits(
        {1: {"theme": "Gripes"}, WAITING: {"theme": "Gripes"}, 5: {"dropped": True}}
    )
    edited = regrouped(data, themes, assess(case.scored, case.summary, themes).themed)
    fresh = report_data(case, themes, better="high")
    assert edited == fresh
    assert finding(edited)[0].startswith("Fix first: “Gripes” with lower scores, which costs")
    assert "weather" in page_for("reviews")
    assert "weather" not in render_report(edited)
    evidence = assess(case.scored, case.summary, REVIEW_THEMES)
    assert regrouped(edited, REVIEW_THEMES, evidence.themed) == data


def test_no_quotes_holds_no_document_text():
    case = planted(n_unlabelled=50)
    case = case.with_corpus(texts=[f"secret {text} secret" for text in case.corpus.texts])
    assert "secret" in repr(report_data(case))
    data = report_data(case, quotes=False)
    page = render_report(data)
    assert "secret" not in repr(data) + page
    assert "<blockquote" not in page
    row = data.to_label_next[0].row
    assert f"row {row} · id <bdi>{row - 1:05}</bdi>" in page
    assert "Visit" not in repr(report_data(reviews(300), REVIEW_THEMES, quotes=False))


def test_a_sample_keeps_the_inputs_row_numbers():
    data = report_data(planted().with_corpus(positions=np.arange(999, 1399)), sampled_from=90_000)
    document = data.topics[0].documents[0]
    assert document.row == 1000 + int(document.id)
    assert "a sample of 400 texts out of 90,000 rows" in render_report(data)


def test_the_page_does_not_grow_with_the_corpus():
    small, large = (
        len(render_report(replace(report_data(planted("number", n_rows=n)), suspects=Suspects())))
        for n in (1000, 3000)
    )
    assert large < 1.1 * small


def test_a_label_that_training_lacked_does_not_shift_the_others():
    data = data_for("label only held out")
    assert [label.topics for label in data.labels] == [[], [0], [1], [2]]
    assert sorted((row.topics, row.label) for row in data.drivers.rows[:3]) == [
        ([topic], topic + 1) for topic in range(3)
    ]


def test_of_two_classes_each_theme_is_listed_once_with_the_one_that_it_goes_with():
    rows = data_for("two labels").drivers.rows
    assert sorted(row.topics for row in rows) == [[0], [1], [2], [3]]
    assert all(row.effect > 0 for row in rows)


@pytest.mark.parametrize("task", ["class", "multilabel"])
def test_each_label_has_the_texts_that_missed_it_with_the_surest_first(task):
    case = planted(task, n_rows=800)
    scored, target, data = case.scored, case.corpus.target, report_data(case)
    missed = target.outcomes & ~scored.predictions.chosen & scored.split.held_out[:, None]
    confidence, page = target.confidence(scored.predictions), render_report(data)
    assert missed.sum(axis=0).max() > 20
    for label, rows in enumerate(map(np.flatnonzero, missed.T)):
        own = page.split(f'id="label-{label}"')[1].split("</ol>")[0]
        shown = [int(row) - 1 for row in re.findall(r"sure</bdi> · row (\d+)", own)]
        assert shown == sorted(rows, key=lambda row: -confidence[row])[:20]
        assert (f"20 of the {len(rows)} texts that missed it" in own) == (len(rows) > 20)
    taken_for = missed.T.astype(int) @ (scored.predictions.chosen & ~target.outcomes)
    cells = {(a, b): n for a, b, n in data.label_errors.confusion if a != b}
    assert cells == {(a, b): n for (a, b), n in np.ndenumerate(taken_for) if n}


def shown_rows(page, anchor):
    own = page.split(f'id="{anchor}"')[1].split("</ol>")[0]
    return [int(row) - 1 for row in re.findall(r" · row (\d+)", own)]


def test_each_driver_opens_twenty_of_its_texts_with_its_own_passage_highlighted():
    texts = reviews().corpus.texts
    for topic, (*_, sentence, words) in zip(data_for("reviews").topics, PLANTED, strict=True):
        assert len({document.row for document in topic.documents}) == 20
        assert {each.quote[1] for each in topic.documents} <= {*map(sentence.format, words.split())}
        assert all("".join(each.quote) == texts[each.row - 1] for each in topic.documents)
    assert len(shown_rows(page_for("reviews"), "theme-2-lower")) == 20


def test_the_texts_are_a_random_sample_even_of_topics_that_were_merged_without_them():
    case, themes = reviews(), with_edits({1: {"theme": "Gripes"}, WAITING: {"theme": "Gripes"}})
    found = assess(case.scored, case.summary, themes).themed
    shown = shown_rows(
        render_report(regrouped(data_for("reviews"), themes, found)), "theme-1-lower"
    )
    has = case.scored.mentions[:, [1, WAITING]].any(axis=1)
    assert shown == [row for row in np.random.default_rng(0).permutation(900) if has[row]][:20]


def test_every_suspect_can_be_read():
    case = planted(n_rows=900)
    suspects = case.assess().suspects["position"]
    text = section(render_report(report_data(case)), "suspects").split("<ol")[1]
    assert len(suspects) > 20
    assert all(case.corpus.texts[row] in text for row in suspects)


def test_a_huge_report_stays_under_five_megabytes_and_says_what_it_left_out():
    data, long = data_for("150 labels in a tree"), ["酒店" * 300]
    topics = [
        replace(
            topic, documents=[replace(topic.documents[0], row=n, quote=long) for n in range(20)]
        )
        for topic in data.topics
    ]
    rows = [Suspect(n, None, long, target="a", suggested="b", score=1.0) for n in range(1500)]
    page = render_report(replace(data, topics=topics, suspects=Suspects(3000, rows)))
    assert 2e6 < len(page.encode()) < 5e6
    assert re.search(r"The page has the first \d+, and suspects.csv all 3,000", page)
    first, last = (row.topics[0] for row in (data.drivers.rows[0], data.drivers.rows[-1]))
    said = [page.split(f'id="theme-{n}-texts"')[1].split("</details>")[0] for n in (first, last)]
    assert said[0].count("<li>") == 20 and "no room for its texts" in said[1]


def test_themes_beyond_the_list_are_counted_and_never_linked(monkeypatch):
    monkeypatch.setattr("supertopics.report.subjects.MOST_LISTED", 2)
    page = render_report(data_for("reviews"))
    assert "These are the 2 largest of 4" in page
    assert set(re.findall(r' href="#(theme[^"]*)"', page)) <= set(
        re.findall(r' id="([^"]+)"', page)
    )


@pytest.mark.parametrize("seed", range(4))
def test_what_can_be_automated_is_the_most_that_any_threshold_gives(seed):
    rng = np.random.default_rng(seed)
    confidence = rng.beta(4, 0.6, 600).round(2)
    right, weights = rng.random(600) < confidence, rng.lognormal(size=600) ** (seed % 2)
    found = automation(confidence, right, weights if seed % 2 else None)
    assert len(found) > 1
    for row in found:
        passing = [
            weights[kept].sum() / weights.sum()
            for kept in confidence >= np.unique(confidence)[:, None]
            if np.average(right[kept], weights=weights[kept]) >= row.precision
        ]
        assert row.share == pytest.approx(max(passing))
        assert row.share == pytest.approx(np.average(confidence >= row.threshold, weights=weights))
    assert automation(confidence, rng.random(600) < 0.3) == []
    assert max(row.precision for row in automation(confidence[:40], np.ones(40, bool))) == 0.95


def test_a_passage_is_highlighted_wherever_it_lies_in_a_long_text():
    rng = np.random.default_rng(0)
    for _ in range(200):
        before, inside, after = (
            " ".join([word] * rng.integers(1, 60)) for word in ("aa", "bbb", "c")
        )
        text, span = f"{before}. {inside}. {after}", (len(before) + 2, len(before + inside) + 2)
        quoter = Quoter(Corpus([text]), str, 100)
        pieces = quoter.around(0, [span]).quote
        assert pieces[1] == inside if len(inside) <= 100 else inside.startswith(pieces[1] + " ")
        assert "b" not in pieces[0] + pieces[2]
        assert "".join(pieces).strip("… \xa0") in text
        assert len("".join(pieces)) <= 104


def test_names_are_distinct():
    assert len(set(name_topics(identical_topics().summary))) == 5


def test_the_topics_table_has_the_promised_columns():
    first = ["topic", "name", "words", "share"]
    table = topics_table(planted().summary, list("abcd"))
    assert list(table) == [*first, "label", "label_weight"]
    assert table.loc[1, ["name", "label", "label_weight"]].tolist() == ["b", "label 1", 1.0]
    assert table["words"][1].startswith("w12x w13x ")
    assert list(topics_table(planted("number").summary)) == [*first, "coefficient"]


def test_numbers_are_not_rounded_into_falsehood():
    assert [percent(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [number(value) for value in (-0.000012345, 2024, 54321.9)] == [
        "−0.0000123",
        "2024",
        "54,322",
    ]
    assert Units(1, of_shares=False).size(-0.004, brief=True) == "0.004 units"


@pytest.mark.parametrize(
    ("name", "unit", "words"),
    [
        ("Stars", "points", "6 stars"),
        ("days", "", "6 days"),
        ("score", "points of NPS", "6 points of NPS"),
        ("happiness", "points", "6 points of happiness"),
        ("nps", "points", "6 points of nps"),
        ("price", "", "6 units of price"),
        ("How likely are you to recommend us", "points", "6 points"),
    ],
)
def test_an_amount_is_in_the_outcomes_own_unit(name, unit, words):
    assert Measure(name, unit).amount("6") == words
    assert Measure(name, unit).amount("1", brief=True) == "1 " + words.split()[1][:-1]


def test_what_a_language_model_wrote_is_marked_until_the_user_renames_it():
    data = data_for("edited")
    cards = section(render_report(data), "themes")
    assert cards.count("named by a language model") == 1
    assert 'What it costs.</bdi> <span class="tag">a language model’s description' in cards
    assert "named by a language model" not in render_report(data, ["", "", "", "", "Mine", ""])
