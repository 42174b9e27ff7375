"""A corpus beyond the sample: every row is coded and counted, as if it were scored alone."""

import pickle

import numpy as np
import pandas as pd
import pytest

import supertopics as st
from supertopics.jobs import batches, revising, sampling
from supertopics.models.passages import reading
from tests.reviews import reviews

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
ROWS = reviews(330).set_axis([f"r{n}" for n in range(330)])
ROWS.loc[ROWS.index[5::40], "review"] = ["", "No comment", "[deleted]"] * 3
BOOK = {"Food": "food, dishes, taste", "Staff": "waiter, staff, manners"}
FIT = {"text": "review", "id": "id", "segment": "region", "codebook": BOOK, "topics": 6}


@pytest.fixture(scope="module", autouse=True)
def small_samples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "ENCODED_ROWS", (100, 100))
        patch.setattr(sampling, "WHOLE_ROWS", 100)
        patch.setattr(batches, "BATCH_ROWS", 70)
        yield


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    cache = tmp_path_factory.mktemp("vectors")
    return lambda rows=ROWS, **more: st.analyze(
        rows, **FIT | {"target": "stars", "model": "passages", "cache_dir": cache} | more
    )


@pytest.fixture(scope="module")
def result(fit):
    return fit()


def test_every_row_has_what_predict_gives_it(result):
    alone = result.model.predict_table(ROWS["review"])[ROWS["review"] != "[deleted]"]
    pd.testing.assert_frame_equal(
        result.documents.loc[alone.index, alone.columns], alone, atol=1e-9
    )
    passages = result.model.predict_passages(ROWS["review"]).query("theme != ''")
    columns = ["row", "start", "end", "theme", "sentiment", "text"]
    assert {*map(tuple, passages[columns].values)} <= {*map(tuple, result.mentions[columns].values)}
    assert result.mentions["row"].is_monotonic_increasing


def test_the_findings_are_of_all_the_rows(result):
    metrics, documents = result.metrics, result.documents
    assert 100 <= metrics["sample"]["rows"] < 130 and "sampled_from" not in metrics
    assert metrics["overview"]["texts"]["n"] == 321 and metrics["read"]["non_answers"] == 3
    has = documents["themes"].str.get_dummies("|").sum().drop("", errors="ignore")
    assert result.themes.set_index("theme")["texts"][has.index].tolist() == has.tolist()
    held = documents.query("split == 'holdout'")
    errors = (held["prediction"] - held["target"]) ** 2
    assert metrics["holdout"]["n"] == len(held) > 2 * metrics["sample"]["holdout"]["n"]
    assert metrics["holdout"]["rmse"] == pytest.approx(errors.mean() ** 0.5)


def test_it_is_saved_pickled_and_corrected_as_any_other(result, tmp_path, monkeypatch):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).documents, result.documents)
    monkeypatch.setattr(reading, "_CELLS_IN_MEMORY", 0)
    folder = result.save(tmp_path)
    revising.correct_folder(folder, result.sample(1).assign(themes="Staff"))
    documents = pd.read_csv(folder / "documents.csv", keep_default_na=False)
    same = documents["themes"].to_numpy() == result.documents["themes"].to_numpy()
    assert documents["checked"].sum() == 1 and same[documents["checked"] == 0].all()


def test_labels_are_counted_in_all_the_rows(fit):
    liked = np.where(ROWS["stars"] > 3, "yes", "no").astype(object)
    liked[::3] = None
    result = fit(ROWS.assign(liked=liked), target="liked")
    has_text = ~ROWS["review"].isin(["", "[deleted]"])
    sizes = {label.name: label.n for label in result.project().findings.page.labels}
    assert sizes == pd.Series(liked[has_text]).value_counts().to_dict()
    yes = result.metrics["label_shares"][1]
    assert yes["low"] < (ROWS["stars"] > 3).mean() < yes["high"]


def test_a_killed_fit_resumes_from_its_finished_batches(fit, result, tmp_path, monkeypatch):
    code, calls = batches._code, []

    def counted(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return code(*arguments)

    monkeypatch.setattr(batches, "_code", counted)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint_dir=tmp_path, jobs=1)
    resumed = fit(checkpoint_dir=tmp_path, jobs=1)
    assert len(calls) == 1 + 5
    pd.testing.assert_frame_equal(resumed.documents, result.documents, atol=1e-9)


def test_doubts_about_columns_and_the_mean_prediction_are_of_all_the_rows(fit):
    rows = ROWS.assign(region=np.arange(330) % 10, spend=[1e6, *np.linspace(1, 9, 329)])
    result = fit(rows.assign(region="shop " + rows["region"].astype(str)), target="spend", seed=1)
    assert result.gaps["segment"].nunique() == 10 and len(result.metrics["wild_values"]) == 1
    assert not any("not compared" in note for note in result.metrics["notes"])
    has_text = ~ROWS["review"].isin(["", "[deleted]"])
    mean = result.documents["prediction"][has_text].mean()
    assert result.model.record().reference.predicted[0] == pytest.approx(mean)
