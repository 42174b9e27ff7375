"""What the report's data holds, and what the page makes of it."""

import copy
import re
from dataclasses import replace

import numpy as np
import pytest

from supertopics.core.errors import InputError
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import assess
from supertopics.report import (
    finding,
    ranking_table,
    regrouped,
    render_report,
    render_summary,
    score_table,
)
from supertopics.report.formats import Units, number, percent
from supertopics.report.quotes import Quoter
from supertopics.text.naming import name_topics, topics_table
from tests.evaluation.studies import planted
from tests.report.cases import (
    HOSTILE,
    NAMES,
    data_for,
    identical_topics,
    ragged,
    report_data,
)
from tests.report.reviews import PLANTED, REVIEW_THEMES, WAITING, reviews


def section(page, name):
    return page.split(f'<section id="{name}">')[1].split("</section>")[0]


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
def test_every_link_leads_to_exactly_one_place(name):
    page = render_report(data_for(name)).split("<script>")[0]
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r' href="#([^"]*)"', page)) <= set(ids)


def test_a_rerun_gives_the_same_bytes():
    assert render_report(report_data(planted())) == render_report(data_for("labels"))


def test_the_terminal_gets_users_text_as_it_is():
    assert HOSTILE.format()[:60] in " ".join(finding(data_for("hostile")))


def test_blank_intervals_are_explained_beside_the_drivers():
    data = data_for("tiny")
    assert data.drivers.notes
    assert "too few" in section(render_report(data), "drivers")


def test_edited_names_replace_the_old_ones_everywhere():
    data = data_for("number with everything")
    before = copy.deepcopy(data)
    page = render_report(data, ["Praise", "", np.nan, "Other"])
    assert "w0x, w1x, w2x" not in page
    assert all("<bdi>Praise</bdi>" in section(page, name) for name in ("drivers", "time"))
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
    fresh = report_data(case, themes)
    assert edited == fresh
    assert finding(edited)[0].startswith("“Gripes” (lower side) matters most")
    assert "weather" in render_report(data)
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
    assert f"Data row {row}</span> · id <bdi>{row - 1:05}</bdi>" in page
    assert "Visit" not in repr(report_data(reviews(300), REVIEW_THEMES, quotes=False))


def test_a_sample_keeps_the_inputs_row_numbers():
    data = report_data(planted().with_corpus(positions=np.arange(999, 1399)), sampled_from=90_000)
    document = data.topics[0].documents[0]
    assert document.row == 1000 + int(document.id)
    assert "a sample of 400 texts out of 90,000 rows" in render_report(data)


def test_the_page_does_not_grow_with_the_corpus():
    small, large = (
        len(render_report(report_data(planted("number", n_rows=n)))) for n in (3000, 6000)
    )
    assert large < 1.02 * small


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


def test_mistakes_are_wrong_held_out_rows_with_the_surest_first():
    scored, errors = planted().scored, data_for("labels").label_errors
    rows = [mistake.row - 1 for mistake in errors.mistakes]
    differs = scored.predictions.chosen != scored.corpus.target.labels.indicator
    wrong = scored.split.held_out & differs.any(axis=1)
    confidence = scored.predictions.output.max(axis=1)
    assert confidence[rows].tolist() == sorted(confidence[wrong], reverse=True)[: len(rows)]
    assert sum(n for actual, said, n in errors.confusion if actual != said) == wrong.sum()


def test_a_quote_is_the_passage_about_the_topic():
    case = planted()
    text = "Nothing here. " * 40 + "Then w0x and w1x came. " + "Nothing more. " * 40
    pieces = Quoter([text], None, case.annotate, [1], 100).document(0, {0: 1, 1: 1}).quote
    assert pieces[:4] == ["… Then ", "w0x", " and ", "w1x"]
    assert pieces[-1].endswith("…")
    assert len("".join(pieces)) <= 104


def test_each_side_quotes_whole_texts_with_its_own_passages_highlighted():
    texts = reviews().corpus.texts
    for topic, (*_, sentence, words) in zip(data_for("reviews").topics, PLANTED, strict=True):
        highlights = [document.quote[1] for document in topic.documents]
        assert sorted(highlights) == sorted(map(sentence.format, words.split()))
        assert all("".join(each.quote) == texts[each.row - 1] for each in topic.documents)


def test_a_passage_is_highlighted_wherever_it_lies_in_a_long_text():
    rng = np.random.default_rng(0)
    for _ in range(200):
        before, inside, after = (
            " ".join([word] * rng.integers(1, 60)) for word in ("aa", "bbb", "c")
        )
        text, span = f"{before}. {inside}. {after}", (len(before) + 2, len(before + inside) + 2)
        quoter = Quoter([text], None, lambda piece: (piece, []), [1], 100)
        pieces = quoter.passages(0, span, np.array([span])).quote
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
    assert Units(1, of_shares=False).size(-0.004) == "0.004"


def test_what_a_language_model_wrote_is_marked_until_the_user_renames_it():
    data = data_for("edited")
    cards = section(render_report(data), "themes")
    assert cards.count("named by a language model") == 1
    assert "What it costs.</bdi> <small>(a language model’s description)" in cards
    assert "named by a language model" not in render_report(data, ["", "", "", "", "Mine", ""])


def test_a_shared_topic_hangs_under_the_narrowest_family_that_has_most_of_it():
    case = planted(n_topics=9, n_labels=6)
    weights = case.summary.label_topic.copy()
    weights[:, 6:8] = np.array([[1 / 3] * 3 + [0] * 3, [0.2] * 2 + [0] + [0.3] * 2 + [0]]).T
    lines = [["a", "top"]] * 3 + [["b", "top"]] * 2 + [["c", "other"]]
    weights[:, 8] = [0.1] * 5 + [0.5]
    parents = dict(zip(case.corpus.classes.tolist(), lines, strict=True))
    data = report_data(case.with_summary(label_topic=weights).with_corpus(parents=parents))
    assert [topic.family for topic in data.topics[6:]] == [["a", "top"], ["top"], []]
    assert section(render_report(data), "labels").count("Shared within the family") == 2
