"""The passage model through the jobs, with the real default encoder."""

import json

import numpy as np
import pandas as pd
import pytest

import supertopics as st
from tests.reviews import reviews

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
REVIEWS = reviews(600)
COLUMNS = {"text": "review", "target": "stars", "id": "id"}
NEW = pd.DataFrame(
    {
        "id": ["a", "b", "c", "d"],
        "review": [
            "  The soup was <b>delicious</b>, but we waited an hour for a table.",
            None,
            "🙂",
            "The food was cold. The fish was stale. We waited ages. We waited an hour to order.",
        ],
    },
    index=[9, 7, 5, 3],
)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("embeddings")


@pytest.fixture(scope="module")
def result(cache):
    options = {"model": "passages", "topics": 8, "segment": "region", "cache_dir": cache}
    return st.analyze(REVIEWS, **COLUMNS, **options)


def test_the_gap_between_the_regions_is_put_down_to_waiting(result):
    first = result.gaps.iloc[0]
    words = result.topics.set_index("topic")["words"][int(first["topics"].split("|")[0])]
    assert {"waited", "waiting", "hour", "minutes"} & set(words.split())
    means = REVIEWS.groupby("region")["stars"].mean()
    assert result.gaps["contribution"].sum() == pytest.approx(means["south"] - means["north"])
    assert first["high"] < 0 and result.metrics["holdout"]["r2"] > 0.6
    assert result.documents["prediction"].between(1, 5).all()


def test_passages_have_exact_offsets_and_add_up_to_the_prediction(result, tmp_path):
    model = st.load(result.save(tmp_path))
    passages, predictions = model.predict_passages(NEW), model.predict_table(NEW)
    assert passages.columns.tolist() == [
        "row", "id", "start", "end", "text", "topic", "theme", "side", "probability",
        "contribution", "sentiment",
    ]  # fmt: skip
    assert passages["id"].tolist() == list("aacdddd") and predictions.index.equals(NEW.index)
    assert all(NEW["review"][p.Index][p.start : p.end] == p.text for p in passages.itertuples())
    assert passages["contribution"].iloc[0] > 0 > passages["contribution"].iloc[1]
    added = passages.groupby(level=0)["contribution"].sum().reindex(NEW.index, fill_value=0)
    np.testing.assert_allclose(predictions["prediction"] - added, predictions["prediction"][7])
    for row in (9, 3):
        explained = model.explain(NEW["review"][row])
        total = explained.baseline + explained.passages["contribution"].sum()
        assert total == pytest.approx(explained.score) == predictions["prediction"][row]
    assert "we waited an hour for a table" in str(model.explain(NEW["review"][9]))
    assert "<b>" not in model.explain(NEW["review"][9])._repr_html_()


def test_a_codebook_names_themes_and_gives_them_columns(cache):
    codebook = {"Food": "how the dishes taste", "Waiting": "a long wait or a queue"}
    options = {"encoder": "Xenova/all-MiniLM-L6-v2", "codebook": codebook, "cache_dir": cache}
    result = st.analyze(REVIEWS, **COLUMNS, **options)
    assert result.metrics["model"] == "passages" and {*codebook} <= {*result.drivers["theme"]}
    waited = REVIEWS["review"].str.contains("wait(?:ed|ing| )|queued")
    assert (result.documents["themes"].str.contains("Waiting") == waited).mean() > 0.95
    shares = result.documents["theme_Waiting"]
    assert shares[waited].mean() > 5 * shares[~waited].mean()


def test_no_target_and_compare(cache):
    alone = st.analyze(REVIEWS, text="review", model="passages", topics=5, cache_dir=cache)
    assert alone.documents["prediction"].isna().all() and len(alone.drivers) == 5
    options = {"text": "review", "target": "stars", "cache_dir": cache}
    table = st.compare(REVIEWS, **options, models="passages", topics=[2, 8], folds=2).table
    assert table["topics_alone"][1] > table["topics_alone"][0]


def test_without_quotes_no_output_holds_a_sentence(cache):
    result = st.analyze(REVIEWS, **COLUMNS, model="passages", quotes=False, cache_dir=cache)
    assert not result.topics["example"].any()
    data = json.dumps(result.project().findings.page.to_json())
    assert not any(sentence in data for text in REVIEWS["review"] for sentence in text.split(". "))
