"""A wave proposes themes, and the waves that a folder keeps follow its edits."""

import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import supertopics as st
from supertopics.core.codebook import Definition
from supertopics.core.themes import Themes, Topic
from supertopics.jobs import predict
from supertopics.jobs.reshaping import Reshaping
from supertopics.jobs.revising import revise
from supertopics.jobs.tracking import series
from supertopics.jobs.tracking.series import add_wave, adopt, list_waves, track_files, update_waves
from supertopics.tables import read_corpus_batches
from supertopics.text.screening.new_subjects import usual_phrase
from tests.reviews import WAITING_EFFECT, reviews
from tests.survey import survey

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
FITTED, QUIET, LATER = reviews(150), reviews(60, 1), reviews(80, 2, delivery=0.4)
DELIVERY = "deliver|courier|takeaway"


@pytest.fixture(scope="module")
def result():
    return st.analyze(FITTED, text="review", target="stars", id="id", model="passages", refit=False)


@pytest.fixture(scope="module")
def kept(result, tmp_path_factory):
    folder = result.save(tmp_path_factory.mktemp("fit"))
    add_wave(folder, QUIET, "Q2")
    add_wave(folder, LATER.replace({"review": {"^The host": "ann@example.com"}}, regex=True), "Q3")
    return folder


@pytest.fixture
def folder(kept, tmp_path):
    return shutil.copytree(kept, tmp_path / "fit")


def edited(folder, method, *arguments):
    def change(project):
        getattr(reshaping := Reshaping(project), method)(*arguments)
        return reshaping.project()

    revise(folder, change)


def shares(wave):
    """Of each whole theme, by wave."""
    trend = pd.read_csv(wave.folder / "trend.csv").dropna(subset="theme")
    return trend[trend["sentiment"].isna()].pivot(index="theme", columns="wave", values="share")


def contents(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


def test_a_new_subject_is_proposed_as_a_theme_and_an_unchanged_wave_proposes_none(kept):
    quiet, later = list_waves(kept)
    assert not quiet.proposals and [wave.name for wave in (quiet, later)] == ["Q2", "Q3"]
    subject = later.proposals[0]
    assert subject.name == "Delivery" and "courier" in subject.description
    assert subject.share == pytest.approx(LATER["review"].str.contains(DELIVERY).mean(), abs=0.1)
    assert subject.sentiments["complaint"] > 0.8
    assert LATER["review"].str.startswith("The host").any()
    assert b"ann@example.com" not in contents(kept / "waves")


def test_adopting_codes_every_wave_as_a_definition_in_python_does(result, folder):
    subject = list_waves(folder)[-1].proposals[0]
    lines = track_files(str(folder), [], None, adopted=["delivery"])
    later = list_waves(folder)[-1]
    assert "“Delivery” changed most" in lines[0] and lines[-1].endswith(str(later.page))
    assert "Delivery" not in [each.name for each in later.proposals]
    assert "Delivery" in pd.read_csv(folder / "themes.csv")["theme"].tolist()
    gaps = pd.read_csv(later.folder / "gaps.csv")
    assert gaps.loc[0, ["theme", "sentiment"]].tolist() == ["Delivery", "complaint"]
    assert gaps["contribution"][0] == pytest.approx(WAITING_EFFECT * subject.share, abs=0.2)
    assert gaps["contribution"].sum() == pytest.approx(
        LATER["stars"].mean() - FITTED["stars"].mean(), abs=1e-3
    )
    adopted = result.with_definition(subject.name, subject.description).model.track(LATER)
    ours, theirs = (
        trend[trend["theme"] == "Delivery"].groupby("wave", sort=False)["share"].max().tolist()
        for trend in (pd.read_csv(later.folder / "trend.csv"), adopted.trend)
    )
    assert ours == pytest.approx([0, 0, subject.share], abs=0.03)
    assert theirs == pytest.approx([ours[0], ours[2]], abs=0.02)
    documents = pd.read_csv(later.folder / "documents.csv")
    assert documents["id"].equals(LATER["id"]) and (documents["target"] == LATER["stars"]).all()
    with pytest.raises(st.InputError, match="no proposed subject 'Parking'"):
        adopt(folder, ["Parking"])


def test_a_subject_takes_its_words_from_a_drafted_theme_and_never_from_the_users(kept):
    subject = list_waves(kept)[-1].proposals[0]
    fitted = Themes(
        tuple(
            Topic.fitted(name, coded=name == "Given", description="staff, courier")
            for name in ("Drafted", "Given", "Reworded")
        )
    )
    themes = fitted.with_topic(2, description="waiter, courier")
    assert [*series._narrowed(subject, themes, fitted)] == [Definition("Drafted", "staff")]


def test_a_theme_that_lacks_a_subjects_words_is_proposed_again_with_them(result):
    narrow = result.with_definition("Deliveries", "delivery")
    wider = narrow.with_themes({"Deliveries": "Shipping"}).model.track(LATER).new_topics.iloc[0]
    assert wider["name"] == "Shipping"
    assert wider["description"].startswith("delivery; ") and "courier" in wider["description"]


def test_a_merge_reaches_every_wave_without_coding_even_one_without_texts(folder, monkeypatch):
    add_wave(folder, QUIET, quotes=False)
    first, *_ = waves = list_waves(folder)
    assert [wave.has_texts for wave in waves] == [False, True] and first.name == "Q2"
    assert not any(text.encode() in contents(first.folder) for text in QUIET["review"])
    before = shares(waves[-1])
    one, other = before["Q2"].nlargest(2).index
    edited(folder, "rename", one, other)
    assert not any(wave.is_current for wave in list_waves(folder))
    monkeypatch.setattr(series, "code_wave", None)
    after = shares(update_waves(folder)[-1])
    assert one not in after.index and (after.loc[other] > before.loc[other]).all()
    named = pd.read_csv(first.folder / "documents.csv")["themes"].str.contains(other, na=False)
    assert named.mean() == pytest.approx(after.loc[other, "Q2"], abs=1e-3)

    monkeypatch.undo()
    with pytest.warns(st.SupertopicsWarning, match="Q2 is left out of the trend"):
        adopt(folder, ["Delivery"])
    assert "Q2" not in shares(waves[-1])
    add_wave(folder, QUIET, quotes=False)
    assert shares(waves[-1]).loc["Delivery", "Q2"] < 0.03


def test_an_interrupted_wave_is_absent_or_is_finished(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    for step, n_waves in (("write_archive", 2), ("_draw", 3)):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(series, step, interrupt)
            add_wave(folder, QUIET[:30], "Q4")
        assert len(list_waves(folder)) == n_waves
    assert [wave.is_current for wave in list_waves(folder)] == [True, True, False]
    assert list(shares(update_waves(folder)[-1]))[:3] == ["Q2", "Q3", "Q4"]


def test_no_wave_is_lost_to_its_namesake_and_a_bare_model_keeps_none(folder, tmp_path):
    before = contents(folder / "waves")
    with pytest.raises(st.InputError, match="a wave called 'Q2' already"):
        add_wave(folder, QUIET[:30], "Q2")
    assert contents(folder / "waves") == before
    with pytest.raises(st.InputError, match="not the folder of a fit"):
        add_wave(shutil.copy(folder / "model.zip", tmp_path), QUIET)
    (folder / "waves" / "1" / "wave.json").write_text("{}")
    with pytest.raises(st.InputError, match="Delete that folder"):
        list_waves(folder)


def quick_fit(rows=FITTED, **options):
    model = st.SLDARegressor(3, n_sweeps=5, n_chains=1)
    return st.analyze(
        rows, text="review", model=model, refit=False, **{"target": "stars"} | options
    )


@pytest.mark.parametrize("other", [{"weight": "w"}, {"target": "w"}])
def test_a_wave_waits_for_a_fit_that_reads_as_its_own_did(folder, other):
    with pytest.warns(st.SupertopicsWarning, match="Q2 is left out of the trend: the fit now"):
        quick_fit(FITTED.assign(w=FITTED["stars"] / 2), **other).save(folder)
    assert not any(wave.is_current for wave in list_waves(folder))
    quick_fit().save(folder)
    outcomes = pd.read_csv(list_waves(folder)[-1].folder / "trend.csv")["mean"].dropna()
    means = [rows["stars"].mean() for rows in (FITTED, QUIET, LATER)]
    assert outcomes.tolist() == pytest.approx(means, abs=0.01)


def test_the_fitted_file_as_a_wave_has_the_fits_base():
    rows = FITTED.assign(review=FITTED["review"].mask(FITTED.index < 30, "[deleted]"), w=1.0)
    read = (model := quick_fit(rows).model).track(rows).metrics["read"]
    assert read["with_text"] - read["non_answers"] == read["fitted_texts"] == 120
    with pytest.warns(st.SupertopicsWarning, match="Only this wave is weighted"):
        model.track(rows, weight="w")


@pytest.mark.parametrize("target", ["stars", "halved"])
def test_a_refit_without_quotes_takes_the_texts_out_of_the_waves(folder, target):
    quick_fit(FITTED.assign(halved=FITTED["stars"] / 2), target=target, quotes=False).save(folder)
    states = {(wave.is_current, wave.has_texts) for wave in list_waves(folder)}
    assert states == {(target == "stars", False)}
    held = contents(folder / "waves")
    assert not any(text.encode() in held for text in [*QUIET["review"], *LATER["review"]])


def test_a_wave_without_texts_is_read_again_by_the_command_that_adopts(folder, tmp_path):
    shutil.rmtree(folder / "waves")
    LATER.to_csv(wave := tmp_path / "q3.csv", index=False)
    lines = track_files(str(folder), [str(wave)], None, adopted=["Delivery"], quotes=False)
    assert "“Delivery” changed most" in lines[0]
    assert [(each.is_current, each.has_texts) for each in list_waves(folder)] == [(True, False)]


def test_adopting_for_a_folder_of_its_own_keeps_no_wave_and_batches_change_nothing(
    result, kept, tmp_path, monkeypatch
):
    folder, wave = result.save(tmp_path / "fit"), tmp_path / "q3.csv"
    shutil.copytree(kept / ".supertopics-embeddings", folder / ".supertopics-embeddings")
    LATER.to_csv(wave, index=False)
    monkeypatch.setattr(predict, "read_corpus_batches", partial(read_corpus_batches, batch_rows=50))
    track_files(str(folder), [str(wave)], tmp_path / "q3", adopted=["Delivery"])
    share = pd.read_csv(tmp_path / "q3" / "trend.csv").query("theme == 'Delivery'")["share"].max()
    assert share == pytest.approx(list_waves(kept)[-1].proposals[0].share, abs=0.03)
    assert not (folder / "waves").exists()


def test_a_survey_is_tracked_in_weighted_points_of_nps_by_its_questions(tmp_path):
    columns = {"text": ["liked", "improve"], "target": "recommend", "weight": "weight"}
    result = st.analyze(fitted := survey(150), **columns, task="nps", model="passages", refit=False)
    folder, later = result.save(tmp_path), survey(90, 1)
    later.loc[:9, ["liked", "improve"]] = ""
    page = add_wave(folder, later.assign(weight=later["weight"] * 50), "Later").page
    assert "points of NPS" in page.read_text(encoding="utf-8")
    first = pd.read_csv(page.with_name("trend.csv"))
    edited(folder, "define", "Routers", "router")
    update_waves(folder)
    trend = pd.read_csv(page.with_name("trend.csv"))
    pd.testing.assert_frame_equal(
        trend[trend["theme"] != "Routers"].reset_index(drop=True).iloc[:, :10],
        first.iloc[:, :10],
        atol=0.03,
    )

    def nps(rows):
        points = 100 * ((rows["recommend"] >= 9).astype(int) - (rows["recommend"] <= 6))
        return np.average(points, weights=rows["weight"])

    assert trend["mean"].dropna().tolist() == pytest.approx([nps(fitted), nps(later)], abs=0.01)
    name, share = result.themes.loc[0, ["theme", "share"]]
    own = trend[(trend["theme"] == name) & trend["sentiment"].isna()]["share"].tolist()
    themes = pd.read_csv(page.with_name("documents.csv"))["themes"].fillna("")
    read = json.loads(page.with_name("metrics.json").read_text(encoding="utf-8"))["read"]
    assert read["with_text"] - read["non_answers"] == (themes != "").sum()
    weighted = np.average(themes.str.contains(name), weights=later["weight"] * (themes != ""))
    assert own == pytest.approx([share, weighted], abs=1e-3)
    with pytest.raises(st.InputError, match="weight"):
        add_wave(folder, later.drop(columns="weight"))


@pytest.mark.parametrize(
    ("sentence", "word", "phrase"),
    [
        ("a light at the end of the tunnel", "tunnel", "light at the end of the tunnel"),
        ("so fed up with", "fed", "fed up"),
        ("the masks , sadly", "masks", "masks"),
    ],
)
def test_a_word_goes_by_its_usual_phrase(sentence, word, phrase):
    uses = [[f"a{n}", *(w.strip(",") for w in sentence.split()), f"z{n}"] for n in range(6)]
    assert usual_phrase(uses, word, {"a", "at", "the", "of", "so", "up", "with"}) == phrase
    assert usual_phrase(uses[:4], word, set()) == word


@settings(derandomize=True, max_examples=60, deadline=None)
@given(some.lists(some.lists(some.sampled_from(["x", "the", "y", ""])), max_size=3))
def test_a_usual_phrase_has_its_word_and_is_in_most_uses(sentences):
    phrase = usual_phrase(uses := sentences * 5, "x", {"the"})
    held = [f" {phrase} " in f" {' '.join(own)} " for own in uses if "x" in own]
    assert "x" in phrase.split() and (not held or np.mean(held) > 0.5)
