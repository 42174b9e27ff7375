import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import supertopics as st
from tests.planted import planted_counts, recovered, tickets

COUNTS, LABELS, TOPICS = planted_counts()
KINDS = [st.LANTM, st.SCHOLAR, st.ETM, st.ECRTM, st.ProdLDA]


@pytest.mark.parametrize("kind", [st.ETM, st.ECRTM, st.ProdLDA])
def test_unsupervised_models_recover_planted_topics(kind):
    model = kind(6, max_epochs=15, random_state=0).fit(COUNTS)
    assert recovered(model.topic_word_, TOPICS) >= 5
    assert not hasattr(model, "predict")


def test_scholar_predicts_from_its_topics():
    model = st.SCHOLAR(6, max_epochs=20, random_state=0).fit(COUNTS, LABELS)
    counts, labels, _ = planted_counts(seed=1)
    assert model.score(counts, labels) > 0.95
    owners = (model.topic_word_.argmax(axis=1) // 20) % 3
    np.testing.assert_array_equal(model.label_topic_.argmax(axis=0), owners)


def test_the_published_scholar_is_fixed_by_its_seed_despite_dropout_and_is_saved(tmp_path):
    first, again = (
        st.SCHOLAR(6, recipe="paper", max_epochs=40, random_state=0).fit(COUNTS, LABELS)
        for _ in range(2)
    )
    assert first.score(COUNTS, LABELS) > 0.8
    st.save(again, tmp_path / "model.zip")
    shares = st.load(tmp_path / "model.zip").transform(COUNTS)
    np.testing.assert_allclose(shares, first.transform(COUNTS), atol=1e-9)


def test_the_published_etm_is_saved_with_its_own_encoder(tmp_path):
    model = st.ETM(6, recipe="paper", max_epochs=2, random_state=0).fit(COUNTS)
    st.save(model, tmp_path / "model.zip")
    shares = st.load(tmp_path / "model.zip").transform(5 * COUNTS)
    np.testing.assert_allclose(shares, model.transform(COUNTS), atol=1e-9)


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
@parametrize_with_checks([kind(3, max_epochs=1) for kind in KINDS[:3]])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
@parametrize_with_checks([kind(3, max_epochs=1) for kind in KINDS[3:]], legacy=False)
def test_scikit_learn_checks_where_only_the_decoder_differs_from_etms(estimator, check):
    check(estimator)


def test_in_a_pipeline_a_grid_search_and_with_pandas_output():
    table = tickets(90)
    pipeline = make_pipeline(st.Vectorizer(), st.LANTM(max_epochs=2, random_state=0))
    search = GridSearchCV(pipeline, {"lantm__n_topics": [3, 4]}, cv=2)
    assert search.fit(table["text"], table["kind"]).best_score_ > 0.9
    shares = st.ETM(2, max_epochs=1).set_output(transform="pandas").fit_transform(COUNTS)
    assert shares.columns.tolist() == ["topic_0", "topic_1"] and len(shares) == 300
