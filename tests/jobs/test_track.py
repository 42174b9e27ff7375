"""A later wave is coded with the saved themes, and set beside the fitted corpus."""

import json
import warnings
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import supertopics as st
from supertopics.jobs import predict
from supertopics.jobs.tracking.wave import RandomRows
from supertopics.tables import read_corpus_batches

RELEASE = Path(__file__).parents[1] / "compatibility" / "releases" / "8e20d14"
WORDS = {
    "food": "soup bread salad pasta dessert sauce cheese curry noodles steak",
    "wait": "queue delay minutes hour slow ignored standing waiting forgotten lobby",
    "room": "chairs lamps music window carpet candles curtains terrace mirror ceiling",
    "parking": "parking valet garage meter towed",
}


def wave(n, seed, *, wait=0.2, parking=0.0, shift=0.0):
    """Reviews in which waiting costs two stars."""
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(n):
        subjects = [rng.choice(["food", "room"])]
        subjects += ["wait"] * (rng.random() < wait) + ["parking"] * (rng.random() < parking)
        sentences = (
            " ".join(rng.choice(WORDS[s].split(), rng.integers(5, 11))).capitalize()
            for s in subjects
        )
        stars = 4 - 2 * ("wait" in subjects) + shift + rng.normal(0, 0.4)
        rows.append((". ".join(sentences) + ".", stars, subjects[0]))
    return pd.DataFrame(rows, columns=["review", "stars", "area"])


def fitted(target, estimator):
    data = wave(600, 0)
    data.loc[0, "review"] += " Ask for Zebulon."
    return st.analyze(data, text="review", target=target, model=estimator, topics=3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    result = fitted("stars", st.SLDARegressor(n_sweeps=40, n_chains=2))
    return result.save(tmp_path_factory.mktemp("fit"))


@pytest.fixture(scope="module")
def model(folder):
    return st.load(folder)


def quietly(model, data, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", st.SupertopicsWarning)
        return model.track(data, **options)


def waiting_topic(model):
    return int(model.transform([WORDS["wait"]]).argmax())


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.filterwarnings("error::supertopics.SupertopicsWarning")
def test_an_unchanged_wave_shows_nothing(model, seed):
    tracked = model.track(wave(400, seed))
    assert tracked.metrics["trusted"] and tracked.new_topics.empty
    assert not any(theme["clear"] for theme in tracked.metrics["themes"])
    assert tracked.metrics["score"]["value"] == pytest.approx(
        tracked.metrics["score"]["before"], abs=0.15
    )


def test_a_rise_is_found_and_explains_the_change_in_outcome(model):
    later = wave(500, 1, wait=0.45)
    tracked = quietly(model, later)
    first = tracked.metrics["themes"][0]
    assert first["topics"] == [waiting_topic(model)] and first["clear"]
    assert first["low"] < 0.25 < first["high"]
    gap = later["stars"].mean() - wave(600, 0)["stars"].mean()
    assert tracked.gaps["contribution"].sum() == pytest.approx(gap)
    assert tracked.gaps["contribution"].iloc[0] == pytest.approx(gap, abs=0.12)
    assert tracked.metrics["trusted"]


def test_a_new_subject_is_found_and_a_large_one_is_warned_of(model):
    small = quietly(model, wave(500, 1, parking=0.05).drop(columns="stars"))
    assert [set(words.split()) for words in small.new_topics["words"]] == [
        set(WORDS["parking"].split())
    ]
    assert small.new_topics["share"][0] == pytest.approx(0.05, abs=0.025)
    assert small.new_topics["name"][0] == "Parking" and small.new_topics["example"][0]
    assert small.metrics["trusted"] and small.metrics["new_topics"][0]["is_new"]
    with pytest.warns(st.SupertopicsWarning, match="rare or absent in the fitted corpus"):
        model.track(wave(500, 1, parking=0.4)["review"].tolist())


def test_a_new_subject_that_is_counted_under_a_theme_is_no_rise_of_that_theme(model):
    later = wave(500, 1)
    rng = np.random.default_rng(0)
    words = [*WORDS["parking"].split(), "delay", "minutes", "hour"]
    later.loc[:149, "review"] += [f" {' '.join(rng.choice(words, 12))}." for _ in range(150)]
    tracked = quietly(model, later)
    (waiting,) = (t for t in tracked.metrics["themes"] if t["topics"] == [waiting_topic(model)])
    assert waiting["change"] > 0.15 and not waiting["clear"]
    assert waiting["spillover"]["subject"] == "Parking" and "is no finding" in str(tracked)
    assert tracked.trend["p_adjusted"][tracked.trend["theme"] == waiting["theme"]].isna().all()
    assert "changed most" not in str(tracked)
    gap = later["stars"].mean() - wave(600, 0)["stars"].mean()
    assert tracked.gaps["contribution"].sum() == pytest.approx(gap)


def test_a_lone_word_that_is_only_commoner_is_no_subject():
    def with_year(data, share):
        endings = np.where(np.random.default_rng(0).random(len(data)) < share, " This year.", "")
        return data.assign(review=data["review"] + endings)

    estimator = st.SLDARegressor(n_sweeps=5, n_chains=1)
    options = {"text": "review", "target": "stars", "topics": 3}
    model = st.analyze(with_year(wave(600, 0), 0.08), model=estimator, **options).model
    later = with_year(wave(600, 1, parking=0.1), 0.35)
    assert quietly(model, later).new_topics["name"].tolist() == ["Parking"]


def test_several_waves_make_one_trend(model):
    waves = [wave(400, 1), wave(400, 2, wait=0.5), wave(400, 3, wait=0.5)]
    with warnings.catch_warnings(action="ignore"):
        tracked = model.track(*waves)
    trend, name = tracked.trend, model.topic_names[waiting_topic(model)]
    waiting, stars = trend[trend["theme"] == name], trend[trend["theme"] == ""]
    assert waiting["wave"].is_unique and waiting["texts"].tolist() == [600, 400, 400, 400]
    assert (waiting["p_adjusted"] < 0.05).tolist() == [False, False, True, False]
    np.testing.assert_allclose(waiting["change"][1:], np.diff(waiting["share"]))
    np.testing.assert_allclose(stars["mean"][1:], [each["stars"].mean() for each in waves])
    pd.testing.assert_frame_equal(tracked.documents, quietly(model, waves[-1]).documents)
    assert "no theme has clearly moved" in str(tracked)


def test_one_text_sent_many_times_is_no_subject(model):
    spam = ["Win a lottery prize today, with casino bonus spins"] * 40
    assert quietly(model, wave(300, 1)["review"].tolist() + spam).new_topics.empty


def test_predictions_that_have_drifted_from_the_outcome_are_warned_of(model):
    with pytest.warns(st.SupertopicsWarning, match=r"predictions are 0\.\d+ too high on average"):
        model.track(wave(400, 1, shift=-0.6))


def test_labels_and_one_that_the_model_never_saw():
    model = fitted("area", st.SLDAClassifier(n_sweeps=30, n_chains=2)).model
    later = wave(300, 1)
    assert quietly(model, later).metrics["trusted"]
    later.loc[:99, "area"] = "bar"
    metrics = quietly(model, later).metrics
    right = (model.predict(later["review"]) == later["area"]).mean()
    assert metrics["score"]["name"] == "accuracy" and not metrics["trusted"]
    assert metrics["score"]["value"] == pytest.approx(right)
    assert any("'bar'" in note for note in metrics["notes"])


def test_the_folder(model, folder, tmp_path):
    later = wave(300, 1, parking=0.1)
    later.loc[3, "review"] = None
    later.to_csv(tmp_path / "q2.csv", index=False)
    out = quietly(model, tmp_path / "q2.csv").save(tmp_path / "q2")
    names = {"report.html", "documents.csv", "gaps.csv", "metrics.json", "new_topics.csv"}
    assert {file.name for file in out.iterdir()} == names | {"trend.csv"}
    documents, new = pd.read_csv(out / "documents.csv"), pd.read_csv(out / "new_topics.csv")
    np.testing.assert_allclose(documents["prediction"], model.predict(later["review"]), atol=1e-4)
    np.testing.assert_allclose(documents["target"], later["stars"], atol=1e-4)
    assert list(new)[:5] == ["name", "words", "share", "example", "description"]
    assert new["name"][0] in (out / "report.html").read_text(encoding="utf-8")
    assert json.loads((out / "metrics.json").read_text("utf-8"))["read"]["with_text"] == 299
    with pytest.raises(st.InputError, match="holds the results of a fit"):
        quietly(model, later).save(folder)


def test_batches_add_up_to_the_whole(model, tmp_path, monkeypatch):
    monkeypatch.setattr(
        predict, "read_corpus_batches", partial(read_corpus_batches, batch_rows=150)
    )
    later = wave(400, 1, wait=0.3)
    later.to_csv(tmp_path / "large.csv", index=False)
    whole, streamed = quietly(model, later), quietly(model, tmp_path / "large.csv")
    assert streamed.documents["row"].tolist() == list(range(1, len(later) + 1))
    for column in ("share", "contribution"):
        np.testing.assert_allclose(streamed.gaps[column], whole.gaps[column], atol=1e-6)


def test_no_text_is_kept_or_quoted_unasked(model, folder):
    with zipfile.ZipFile(folder / "model.zip") as archive:
        assert not any(b"zebulon" in archive.read(name).lower() for name in archive.namelist())
    tracked = quietly(model, wave(300, 1, parking=0.1), quotes=False)
    assert tracked.new_topics["example"].tolist() == [""]


def test_a_model_of_an_earlier_release_does_what_it_can(tmp_path):
    later = wave(200, 1, parking=0.5)
    tracked = quietly(st.load(RELEASE / "number.zip"), later, text="review", target="stars")
    assert tracked.gaps.empty and len(tracked.documents) == 200
    assert not tracked.metrics["trusted"] and tracked.metrics["score"]["before"] is None
    assert any("valet" in words for words in tracked.new_topics["words"])
    page = (tracked.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert "fit the model again" in page


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (["", None], {}, "no usable text"),
        ([], {}, "no rows|no usable text|empty"),
        (wave(5, 1), {"target": "rating"}, "no column 'rating'"),
    ],
)
def test_bad_input_is_named(model, data, options, cause):
    with pytest.raises(st.InputError, match=cause):
        model.track(data, **options)


@pytest.mark.parametrize("texts", [["Soup."], ["🙂", "..."]])
def test_a_tiny_wave_is_coded_and_claims_nothing(model, texts, tmp_path):
    tracked = quietly(model, texts)
    assert len(tracked.documents) == len(texts) and tracked.new_topics.empty
    assert not any(theme["clear"] for theme in tracked.metrics["themes"])
    tracked.save(tmp_path)


def test_the_sample_is_bounded_and_even():
    sample = RandomRows(most_rows=5_000, most_size=2_000)
    for start in range(0, 50_000, 1_000):
        sample.add([np.arange(start, start + 1_000)], np.full(1_000, 2))
    assert len(sample) == 1_000
    assert np.histogram(sample.columns[0], 5)[0] == pytest.approx(200, abs=45)
