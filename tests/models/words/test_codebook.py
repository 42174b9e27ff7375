import numpy as np
import pytest

import supertopics as st
from supertopics.models.words.codebook import find_seed_words
from tests.models.words.reading import QUICK, fit_texts, top_words
from tests.planted import THEMES, tickets
from tests.reviews import reviews

TABLE = tickets()
# In another order than the labels', in other forms than the texts', and with a word in common.
CODEBOOK = {
    "Software": "The customer has crashes or bugs",
    "Rockets": "Astronauts in orbit for a week",
    "Money": "The customer's invoices and refunds",
}


@pytest.mark.parametrize(
    "estimator",
    [
        st.SLDAClassifier(4, **QUICK),
        *(kind(4, max_epochs=10, random_state=0) for kind in (st.LANTM, st.SCHOLAR, st.ETM)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_each_supported_theme_has_its_topic_and_the_rest_are_discovered(estimator, tmp_path):
    with pytest.warns(st.SupertopicsWarning, match="Too few texts.*'Rockets'"):
        model = fit_texts(estimator.set_params(codebook=CODEBOOK), TABLE["text"], TABLE["kind"])
    st.save(model, tmp_path / "model.zip")
    for fitted in (estimator, st.load(tmp_path / "model.zip").estimator):
        assert fitted.topic_codes_ == ["Software", "Money", "", ""]
        assert fitted.unsupported_codes_ == ["Rockets"]
    themes = {name: set(words.split()) for name, words in THEMES.items()}
    assert top_words(model, 0) <= themes["software"] and top_words(model, 1) <= themes["billing"]
    assert any(top_words(model, topic, 4) <= themes["shipping"] for topic in (2, 3))


def test_for_a_number_a_theme_has_a_higher_and_a_lower_side():
    table, codebook = reviews(600), {"Food": "pasta, steak, soup, pizza, fish and curry"}
    texts, stars = table.iloc[:, 1], table.iloc[:, 2]
    model = fit_texts(st.SLDARegressor(8, codebook=codebook, **QUICK), texts, stars, phrases="none")
    estimator = model.estimator
    assert estimator.topic_codes_[:3] == ["Food", "Food", ""]
    assert estimator.topic_subjects_[:3].tolist() == [0, 0, 1]
    shares = model.transform(["The pasta was delicious.", "The soup was greasy and stale."])
    assert [estimator.topic_sides_[k] for k in shares.argmax(axis=1)] == ["higher", "lower"]


def test_as_many_topics_as_themes_will_do_but_fewer_will_not():
    codebook = dict(THEMES)
    estimator = st.SLDARegressor(3, codebook=codebook, **QUICK)
    fit_texts(estimator, TABLE["text"], TABLE["hours"])
    assert estimator.topic_codes_ == list(THEMES) and (np.diff(estimator.coef_) > 0).all()
    with pytest.raises(st.InputError, match="3 themes, so 2 topics are too few"):
        fit_texts(estimator.set_params(n_topics=2), TABLE["text"], TABLE["hours"])


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
@pytest.mark.parametrize(
    ("name", "description", "seeds"),
    [
        ("Parcels", "", {"parcel"}),
        ("Q7", "grumbles, gripes or moans on the courier and the depot", {"courier", "depot"}),
        ("Q7", "volcanoes erupting this week", None),
        ("Q7", "", None),
        ("the", "of and", None),
    ],
)
def test_what_supports_a_theme(name, description, seeds):
    vectorizer = st.Vectorizer(phrases="none").fit(TABLE["text"])
    found = find_seed_words({name: description}, vectorizer, vectorizer.transform(TABLE["text"]))
    words = [set(vectorizer.get_feature_names_out()[list(own)]) for own in found.columns]
    assert (words, found.unsupported) == (([seeds], ()) if seeds else ([], (name,)))


def test_a_codebook_needs_spellings_and_descriptions():
    with pytest.raises(st.InputError, match="spellings, which counts don"):
        st.SLDARegressor(codebook=CODEBOOK).fit([[1, 0], [0, 1]], [1, 2])
    with pytest.raises(st.InputError, match="dict from each theme's name"):
        fit_texts(st.SLDARegressor(codebook=["Money"]), TABLE["text"], TABLE["hours"])
