"""Themes with definitions, parents and sentiments, from the model to every table."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import supertopics as st
from supertopics.core import progress
from supertopics.jobs.predict import predict_file
from supertopics.jobs.revising import apply_edits
from supertopics.jobs.settings import Settings
from tests.compatibility import freeze
from tests.jobs.coder import registered, survey  # noqa: F401
from tests.planted import tickets

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
SURVEY = survey()
ANSWERS = SURVEY[SURVEY["why"] != "No comment"]
COLUMNS = {"text": ["why", "more"], "id": "id", "model": "keywords", "refit": False}
CODEBOOK = (
    "theme,description,parent\nVisit,all of it,\nWaiting,queues,visit\nFood,,Visit\nParking,cars,\n"
)


@pytest.fixture(scope="module")
def result():
    return st.analyze(SURVEY, target="stars", segment="shop", **COLUMNS)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("saved"))


def test_topics_take_the_models_names_and_still_get_words_and_examples(result):
    topics = result.topics
    assert topics["name"].tolist()[:3] == ["Waiting", "Staff: praise", "Staff: complaint"]
    assert topics.columns[-1] == "sentiment" and topics["sentiment"][0] == "complaint"
    assert "queue" in topics["words"][0] and "queue" in topics["example"][0]


def test_a_theme_has_every_sentiment_and_a_parent_counts_a_text_once(result):
    themes, said = result.themes.set_index("theme"), ANSWERS[["queue", "waiter", "soup"]] != ""
    counts = [*said.sum(), (said["queue"] | said["waiter"]).sum()]
    assert themes["texts"].to_dict() == dict(
        zip(["Waiting", "Staff", "Food", "Service"], counts, strict=True)
    )
    assert themes.loc["Staff", ["parent", "description"]].tolist() == ["Service", "the people"]
    assert themes["share"].tolist() == pytest.approx(np.array(counts) / len(ANSWERS))
    wilson = binomtest(counts[0], len(ANSWERS)).proportion_ci(method="wilson")
    assert themes.loc["Waiting", ["share_low", "share_high"]].tolist() == pytest.approx(
        list(wilson), abs=0.01
    )
    assert (themes["checked"] == 0).all() and themes[["precision", "recall", "f1"]].isna().all(
        axis=None
    )
    assert not result.documents["themes"].str.contains("Service").any()


def test_intervals_of_shares_are_clustered():
    rows = survey(60).loc[np.repeat(np.arange(60), 6)]
    copied, once = (st.analyze(table, **COLUMNS).themes for table in (rows, survey(60)))
    widths = [(themes["share_high"] - themes["share_low"]).mean() for themes in (copied, once)]
    assert widths[0] == pytest.approx(widths[1], rel=0.1)


def test_drivers_are_by_sentiment_on_every_answer(result):
    first = result.drivers.iloc[0]
    assert first[["theme", "sentiment", "side"]].tolist() == ["Waiting", "complaint", "lower"]
    assert first["mentions"] == (ANSWERS["queue"] == "awful").sum() < result.themes["texts"][0]
    assert first["clear"] and "queue" in first["example"]
    assert result.drivers.columns[-4:].tolist() == ["topics", "sentiment", "example", "clear"]
    assert result.metrics["drivers"]["n_rows"] == len(ANSWERS)
    assert set(result.gaps["sentiment"]) == {"praise", "complaint", ""}


def test_a_rare_sentiment_counts_once_its_theme_is_merged_with_one_that_has_it(result):
    merged = result.with_themes({0: "Staff"})
    praise = merged.drivers.set_index(["theme", "sentiment"])["mentions"]["Staff", "praise"]
    assert praise == (ANSWERS[["queue", "waiter"]] == "lovely").any(axis=1).sum()
    assert merged.themes.set_index("theme")["description"].to_dict() == {
        "Staff": "the people",
        "Food": "how it tastes",
        "Service": "",
    }


def test_non_answers_are_counted_and_stay_in_the_outcomes_mean(result):
    metrics = result.metrics
    assert metrics["read"]["non_answers"] == 40
    assert any("40 of 400 texts for non-answers" in note for note in metrics["notes"])
    later = metrics["gaps"]["comparisons"][0]
    assert (later["n"], later["mean"]) == (180, pytest.approx(SURVEY["stars"][200:].mean()))
    n_passages = len(ANSWERS) + len(result.mentions)
    assert metrics["uncoded"] == {"passages": n_passages, "uncoded": 360, "share": 360 / n_passages}
    with pytest.raises(st.InputError, match="blank or a non-answer"):
        st.analyze(SURVEY.assign(why="No comment", more=""), **COLUMNS)


def test_mentions_keep_their_question_and_their_own_sentiment(result):
    mentions, texts = result.mentions, (SURVEY["why"] + "\n\n" + SURVEY["more"]).tolist()
    assert mentions.columns.tolist() == [
        *("row", "id", "question", "start", "end", "text"),
        *("theme", "sentiment", "confidence", "checked"),
    ]
    assert ((mentions["question"] == "why") == (mentions["theme"] == "Waiting")).all()
    assert ((mentions["sentiment"] == "praise") == mentions["text"].str.contains("lovely")).all()
    assert all(texts[m.row - 1][m.start : m.end] == m.text for m in mentions.itertuples())


def test_predict_lists_mentions_and_passages_with_personal_details_masked(result, saved, tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "out.csv"
    new.write_text(
        "id,why,more\nA,,Awful soup and waiter at +44 7700 900123. Lovely queue.\nB,Hm,\n"
    )
    predict_file(st.load(saved), str(new), str(out), Settings(), per="mention")
    found = pd.read_csv(out)
    assert found.columns.tolist() == result.mentions.columns.tolist()
    assert found["theme"].tolist() == ["Staff", "Food", "Waiting"] and set(found["question"]) == {
        "more"
    }
    assert "7700" not in out.read_text(encoding="utf-8")
    predict_file(st.load(saved), str(new), str(out), Settings(), per="passage")
    found = pd.read_csv(out, keep_default_na=False)
    assert found["sentiment"].tolist() == ["complaint", "praise", "neutral"]
    assert found["side"].tolist() == ["lower", "", ""] and "7700" not in found["text"][0]
    with pytest.raises(st.InputError, match="would be lost"):
        predict_file(result.model, str(new), str(saved / "mentions.csv"), Settings(), per="mention")


def test_an_edit_in_the_folder_reaches_themes_and_mentions(result, saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "out")
    (folder / "topics.csv").write_text("topic,name,theme\n0,Waiting,Staff\n1,,\n2,,\n3,,\n")
    apply_edits(folder)
    wanted = result.with_themes({0: "Staff", 4: None}).save(tmp_path / "wanted")
    for name in ("themes.csv", "mentions.csv", "drivers.csv", "gaps.csv", "report.html"):
        assert (folder / name).read_bytes() == (wanted / name).read_bytes(), name


def test_a_wave_is_compared_by_sentiment_among_its_answers(saved):
    wave = survey(seed=1, awful_queue=0.7)
    metrics = st.load(saved).track(wave).metrics
    risen = metrics["themes"][0]
    assert (risen["theme"], risen["sentiment"], risen["clear"]) == ("Waiting", "complaint", True)
    assert risen["share"] == pytest.approx((wave["queue"] == "awful").sum() / 360)
    assert metrics["read"]["non_answers"] == 40


def test_a_codebook_has_parents_routes_texts_and_comes_back_as_themes_csv(tmp_path):
    (tmp_path / "codes.csv").write_text(CODEBOOK)
    result = st.analyze(SURVEY, codebook=tmp_path / "codes.csv", **COLUMNS)
    assert result.model.estimator.codebook == {"Waiting": "queues", "Food": "", "Parking": "cars"}
    themes = result.themes.set_index("theme")
    assert themes["parent"][["Waiting", "Food", "Staff"]].tolist() == ["Visit", "Visit", "Service"]
    assert themes["description"]["Visit"] == "all of it" and themes["texts"]["Parking"] == 0

    routed, only_soup = (
        result.documents["prediction"],
        (SURVEY["soup"] != "") & (SURVEY["queue"] == ""),
    )
    assert (routed[only_soup] == "Food").all() and set(routed.dropna()) == {"Food", "Waiting"}
    assert routed.isna().tolist() == (SURVEY["why"] == "No comment").tolist()
    model = st.load(result.save(tmp_path / "out"))
    assert pd.Series(model.predict(SURVEY)).fillna("").tolist() == routed.fillna("").tolist()
    assert model.track(SURVEY).documents["prediction"].equals(routed)
    renamed = result.with_themes({3: "Meals", 4: "Meals"}).documents["prediction"]
    assert (renamed[only_soup] == "Meals").all()

    again = st.analyze(SURVEY, codebook=tmp_path / "out" / "themes.csv", **COLUMNS)
    assert list(again.model.estimator.codebook) == ["Waiting", "Staff", "Food", "Parking"]
    pd.testing.assert_frame_equal(again.themes, result.themes)


def test_a_word_model_gets_the_codebooks_parents_and_no_sentiment():
    codebook = pd.DataFrame(
        {"theme": ["Bills"], "description": ["invoice refund"], "parent": ["Money"]}
    )
    model = st.SLDAClassifier(3, n_sweeps=10, n_chains=2)
    result = st.analyze(tickets(), text="text", target="kind", model=model, codebook=codebook)
    themes = result.themes.set_index("theme")
    rows = result.mentions.query("theme == 'Bills'")["row"].nunique()
    assert themes["texts"]["Money"] == themes["texts"]["Bills"] == rows > 0
    assert set(result.mentions["sentiment"]) == set(result.drivers["sentiment"]) == {""}


def test_the_users_own_themes_csv_in_an_old_folder_is_never_replaced(result, tmp_path):
    folder = shutil.copytree(freeze.FOLDER.parent / "releases/da470a5/folder", tmp_path / "old")
    (folder / "themes.csv").write_text(CODEBOOK)
    apply_edits(folder)
    with pytest.raises(st.InputError, match=r"themes\.csv that no earlier run there wrote"):
        result.save(folder)
    (folder / "themes.csv").rename(folder / "codes.csv")
    result.save(folder)
    assert (folder / "codes.csv").read_text() == CODEBOOK


def test_quoted_mail_ends_with_its_column():
    mail = "\n\nOn Mon, 3 Jan 2022 at 10:00, Ann Lee <ann@example.org> wrote:\nThe soup was awful."
    table = SURVEY.assign(why=SURVEY["why"].where(SURVEY.index != 1, "Thanks for this" + mail))
    table.loc[1, "more"] = "The waiter was lovely."
    result = st.analyze(table, **COLUMNS)
    found = result.mentions.query("row == 2")
    assert found[["theme", "question"]].to_numpy().tolist() == [["Staff", "more"]]
    alone = result.model.predict_table(table.assign(why="Thanks for this"))["n_words"][1]
    assert (
        result.documents["n_words"][1]
        == result.model.predict_table(table)["n_words"][1]
        == alone
        > 0
    )


def test_without_quotes_no_text_is_stored_said_or_cached(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "out")
    for name in ("mentions.csv", "drivers.csv"):
        pd.read_csv(folder / name).assign(mine=1).to_csv(folder / name, index=False)
    said, model = [], st.SLDARegressor(3, n_sweeps=10, n_chains=2, n_shards=2)
    footer = SURVEY.assign(why=SURVEY["why"] + "\n\nSent from Zebulon's own telephone, with love")
    options = {
        "text": "why",
        "target": "stars",
        "model": model,
        "checkpoint_dir": tmp_path / "kept",
    }
    with progress.notes_to(said.append):
        st.analyze(footer, **options, quotes=False).save(folder)
    written = b"".join(path.read_bytes() for path in folder.iterdir()).decode(errors="ignore")
    assert (folder / "mentions.earlier.csv").exists() and not (tmp_path / "kept").exists()
    assert not any(text in written + "".join(said) for text in ("queue was", "Zebulon's own"))
