import copy
import json
from dataclasses import replace

import numpy as np
import pytest

from supertopics.core.errors import InputError
from supertopics.report import finding, render_report, render_summary
from supertopics.report.formats import number, percent
from supertopics.report.quotes import Quoter
from supertopics.text.naming import name_topics, topics_table
from tests.evaluation.studies import planted
from tests.report.cases import HOSTILE, NAMES, data_for, identical_topics


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_of_analysis_has_a_finding_and_a_summary(name):
    data = data_for(name)
    text = " ".join(finding(data)) + render_summary(data)
    assert finding(data)[0].endswith(".")
    assert not any(slip in text for slip in ("None", "nan", "<script", "{0}"))


def test_a_rerun_gives_the_same_bytes():
    assert render_report(planted().data()) == render_report(data_for("labels"))


def test_a_model_that_predicts_nothing_says_so_first():
    first, second, *_ = finding(planted().guessing().data())
    assert first.startswith("The topics predict outcome no better than always guessing")
    assert "TF-IDF) predicts better" in second
    assert "do not predict outcome" in finding(planted("number").guessing().data())[0]


def test_a_constant_held_out_target_gives_no_verdict():
    case = planted("number")
    case = case.with_target(
        values=np.where(case.scored.split.held_out, 3.0, case.corpus.target.values)
    )
    assert finding(case.data())[0].startswith("outcome does not vary in the 160 held-out texts")


def test_a_winning_baseline_is_said_first():
    case = planted("number")
    said = case.scored.predictions
    timid = case.with_scored(predictions=replace(said, output=(said.output + 9) / 4))
    first, second, *_ = finding(timid.data())
    assert "TF-IDF) predicts better" in first
    assert "the topics explain" in second


def test_what_the_topics_reach_alone_stands_beside_the_accuracy():
    data = planted().guessing(only_the_topics=True).data()
    sentences, metrics = finding(data), data["metrics"]
    assert sentences[0].startswith("The topics alone predict no better")
    whole, alone = (percent(metrics[key]["accuracy"], 1) for key in ("holdout", "topics_alone"))
    assert f"{whole} of the time ({alone} from its topics alone)" in " ".join(sentences)


def test_the_finding_names_the_planted_topics_and_claims_no_cause():
    text = " ".join(finding(data_for("number")))
    assert "higher in texts with more of “w0x, w1x, w2x”" in text
    assert "lower where there is more of “w12x, w13x, w14x”" in text
    assert "associations, not causes" in text


def test_only_significant_effects_are_drawn_as_clear():
    page = render_report(data_for("number"))
    assert page.count('class="clear"') == page.count('class="dot hollow"') == 2


def test_blank_intervals_are_explained_beside_the_effects():
    section = render_report(data_for("tiny")).split('id="links"')[1].split("</section>")[0]
    assert "Intervals are left blank: they need 20 held-out rows" in section


def test_a_topic_that_hardly_varies_is_marked_and_not_the_headline():
    case = planted("number")
    shares = case.scored.predictions.shares
    echo = np.column_stack([shares[:, :3], shares[:, 0] / 100 + shares[:, 3] / 1e5])
    data = case.with_scored(predictions=replace(case.scored.predictions, shares=echo)).data()
    assert [topic["effects"][0]["extrapolated"] for topic in data["topics"]] == [0, 0, 0, 1]
    assert "higher in texts with more of “w0x" in " ".join(finding(data))
    assert render_report(data).count("†") == 2


def test_the_terminal_gets_users_text_as_it_is():
    assert HOSTILE.format()[:60] in " ".join(finding(data_for("hostile")))


def test_edited_names_replace_the_old_ones_everywhere():
    data = data_for("number with everything")
    before = copy.deepcopy(data)
    page = render_report(data, ["Praise", "", np.nan, "Other"])
    assert "w0x, w1x, w2x" not in page
    assert "more of “<bdi>Praise</bdi>”" in page
    assert "w12x, w13x, w14x" in page
    assert data == before
    with pytest.raises(InputError, match="4 topics, but 1 names"):
        render_report(data, ["Praise"])


def test_no_quotes_holds_no_document_text():
    case = planted(n_unlabelled=50)
    case = case.with_corpus(texts=[f"secret {text} secret" for text in case.corpus.texts])
    assert "secret" in json.dumps(case.data())
    data = case.data(quotes=False)
    page = render_report(data)
    assert "secret" not in json.dumps(data) + page
    assert "<blockquote" not in page
    row = data["to_label_next"][0]["row"]
    assert f"Data row {row}</span> · id <bdi>{row - 1:05}</bdi>" in page


def test_a_sample_keeps_the_inputs_row_numbers():
    data = (
        planted().with_corpus(positions=np.arange(999, 1399)).data(about={"sampled_from": 90_000})
    )
    document = data["topics"][0]["documents"][0]
    assert document["row"] == 1000 + int(document["id"])
    assert "a sample of 400 texts out of 90,000 rows" in render_report(data)


def test_the_page_does_not_grow_with_the_corpus():
    small, large = (len(render_report(planted("number", n_rows=n).data())) for n in (3000, 9000))
    assert large < 1.02 * small


def test_a_label_that_training_lacked_does_not_shift_the_others():
    data = data_for("label only held out")
    assert [label["topics"] for label in data["labels"]] == [[], [0], [1], [2]]
    assert [topic["effects"][0]["label"] for topic in data["topics"][:3]] == [1, 2, 3]


def test_mistakes_are_wrong_held_out_rows_with_the_surest_first():
    scored, errors = planted().scored, data_for("labels")["errors"]
    rows = [mistake["row"] - 1 for mistake in errors["mistakes"]]
    wrong = scored.split.held_out & (
        scored.predictions.chosen != scored.corpus.target.labels.indicator
    ).any(axis=1)
    confidence = scored.predictions.output.max(axis=1)
    assert confidence[rows].tolist() == sorted(confidence[wrong], reverse=True)[: len(rows)]
    assert sum(n for actual, said, n in errors["confusion"] if actual != said) == wrong.sum()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: [], "damaged"),
        (lambda data: data | {"version": 99}, "newer supertopics"),
        (lambda data: {"version": 1}, "damaged"),
        (lambda data: data | {"topics": []}, "damaged"),
        (lambda data: data | {"topics": [{"name": "x"}]}, "damaged"),
        (lambda data: data | {"errors": {"support": "many"}}, "damaged"),
    ],
)
def test_bad_report_data_is_an_input_error(damage, message):
    with pytest.raises(InputError, match=message):
        render_report(damage(data_for("labels")))


def test_a_quote_is_the_passage_about_the_topic():
    case = planted()
    text = "Nothing here. " * 40 + "Then w0x and w1x came. " + "Nothing more. " * 40
    pieces = Quoter([text], None, case.annotate, [1], 100).document(0, {0: 1, 1: 1})["quote"]
    assert pieces[:4] == ["… Then ", "w0x", " and ", "w1x"]
    assert pieces[-1].endswith("…")
    assert len("".join(pieces)) <= 104


def test_names_are_distinct_and_do_not_repeat_a_word():
    assert len(set(name_topics(identical_topics().summary))) == 5
    summary = planted().summary
    vocabulary = ["loan", "loans", "car_loan", "late_fee", "bank", *summary.vocabulary[5:]]
    assert name_topics(replace(summary, vocabulary=vocabulary))[0] == "loan, late fee, bank"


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
