"""The estimators, with the real encoder, on reviews whose themes are known."""

import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import FeatureUnion, make_pipeline

import supertopics as st
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, ModelFileError
from supertopics.core.state import SavedState
from supertopics.models.passages import PassageClassifier, PassageRegressor, PassageTopics, reading
from supertopics.models.passages.coded import Coding
from tests.reviews import DELIVERY, reviews

FOOD = ["This pasta is delicious!", "The steak was bland and cold."]
STAFF = ["A very friendly waiter.", "The waitress was rude to us."]
WAITING = "We waited nearly two hours for a table."
ODD = ["", None, "😀😀", "...", "no full stop and no capital", "word " * 400]
SUBJECTS = {
    "pasta": ["spaghetti", "lasagne", "ravioli", "penne"],
    "meat": ["steak", "lamb chop", "pork belly", "roast beef"],
    "car": ["engine", "gearbox", "clutch", "exhaust"],
    "bike": ["bicycle chain", "saddle", "handlebar", "pedal"],
}
PARENTS = {"pasta": ["food"], "meat": ["food"], "car": ["vehicle"], "bike": ["vehicle"]}


class Letters:
    def encode(self, texts):
        return HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=96).transform(
            texts
        )


def tickets():
    forms = ["I have a question about the {}.", "How much is the {}?", "The {} was a problem."]
    rows = [(f.format(w), label) for label, words in SUBJECTS.items() for w in words for f in forms]
    return map(list, zip(*rows, strict=True))


def prepared(model, texts):
    vectorizer = st.Vectorizer(vocabulary=model.vocabulary_.tolist()).fit(texts)
    return model.prepare(Corpus(texts, counts=vectorizer.transform(texts)), vectorizer)


def topics_of(model, texts):
    return model.assign_passages(prepared(model, texts)).topic


def test_a_subject_is_one_theme_with_a_topic_for_praise_and_one_for_complaints(regressor):
    food, staff = topics_of(regressor, FOOD), topics_of(regressor, STAFF)
    assert len(regressor.topic_word_) == 8
    for topics, name in ((food, "Food"), (staff, "Staff")):
        assert regressor.topic_sentiments_[topics].tolist() == ["praise", "complaint"]
        assert regressor.topic_sides_[topics].tolist() == ["higher", "lower"]
        assert {regressor.definitions_[n].name for n in regressor.topic_subjects_[topics]} == {name}
        assert regressor.coef_[topics[0]] > regressor.coef_[topics[1]] + 1
        assert regressor.topic_agreement_[topics].min() > 0.6
    assert "rude" in regressor.vocabulary_[np.argsort(-regressor.topic_word_[staff[1]])[:8]]


def test_sentiments_owe_nothing_to_the_target_and_sides_follow_it(regressor, table, cache):
    turned = PassageRegressor(8, cache_dir=cache, random_state=3).fit(table.review, -table.stars)
    assert turned.blind_to_target_
    np.testing.assert_allclose(turned.transform(FOOD + STAFF), regressor.transform(FOOD + STAFF))
    assert turned.topic_sides_[topics_of(turned, FOOD)].tolist() == ["lower", "higher"]


def test_a_new_subject_is_not_counted_under_the_nearest_old_one(regressor):
    complaints = [f"{who} {what}.".capitalize() for who in DELIVERY[0] for what in DELIVERY[1]]
    assert (topics_of(regressor, complaints) == -1).all()


def test_new_reviews_are_predicted_also_by_the_topics_alone(regressor):
    new = reviews(150, seed=5, waiting=(0.1, 0.1))
    assert regressor.score(new.review, new.stars) > 0.55
    alone = regressor.transform(new.review) @ regressor.coef_
    assert np.corrcoef(alone, new.stars)[0, 1] ** 2 > 0.55


def test_passages_add_up_to_the_prediction(regressor):
    corpus = prepared(regressor, ["Lovely food, but we waited an hour. Well...", ""])
    passages, said = regressor.assign_passages(corpus), regressor.infer(corpus).output
    assert passages.contribution[0] > 0 > passages.contribution[1]
    assert said[0] == pytest.approx(said[1] + passages.contribution.sum())
    parts = regressor.contributions(corpus.take(np.array([0])), 0)
    assert said[0] == pytest.approx(parts.baseline + parts.topics.sum())


def test_a_text_scores_the_same_alone_in_a_batch_and_after_a_reload(
    regressor, table, tmp_path, monkeypatch
):
    texts = [*table.review[:8], *ODD]
    shares, numbers = regressor.transform(texts), regressor.predict(texts)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert numbers[8] == pytest.approx(table.stars.mean())
    np.testing.assert_allclose([regressor.predict([text])[0] for text in texts], numbers, atol=1e-9)
    monkeypatch.setattr(reading, "CELLS_AT_ONCE", 2000)
    st.save(regressor, tmp_path / "model.zip")
    for copy in (st.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(regressor))):
        np.testing.assert_allclose(copy.transform(texts), shares, atol=1e-9)
        np.testing.assert_allclose(copy.predict(texts), numbers, atol=1e-9)
        assert copy.topic_sides_.tolist() == regressor.topic_sides_.tolist()
    assert regressor.transform([]).shape == (0, 8)


def test_the_model_file_holds_no_text_and_nothing_for_each_text(regressor, table, tmp_path):
    st.save(regressor, tmp_path / "model.zip")
    n_passages = regressor.fitted_settings()["n_passages"]
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        for name in archive.namelist():
            assert b"was delicious" not in archive.read(name)
            if name.endswith(".npy"):
                assert not {len(table), n_passages} & set(np.load(archive.open(name)).shape)


def test_a_damaged_state_is_refused(regressor):
    state = regressor.export_state()
    state["topics"]["theme_of_topic"] = state["topics"]["theme_of_topic"] + 1
    with pytest.raises(ModelFileError, match="damaged"):
        PassageRegressor().import_state(SavedState(state))


def test_a_seed_fixes_the_fit_whatever_the_threads_and_the_cache(regressor, table):
    again = clone(regressor).set_params(n_jobs=1).fit(table.review, table.stars)
    np.testing.assert_array_equal(again.topic_word_, regressor.topic_word_)
    np.testing.assert_array_equal(again.coef_, regressor.coef_)


def test_a_shuffled_outcome_gives_no_sides(table, cache):
    stars = np.random.default_rng(0).permutation(table.stars)
    model = PassageRegressor(6, cache_dir=cache, random_state=0).fit(table.review, stars)
    assert set(model.topic_sides_) == {""}
    assert model.predict(table.review[:100]).std() < 0.3 * stars.std()


@pytest.mark.parametrize("keys", ["groups", "times", "one group"])
def test_partly_labelled_rows_with_groups_or_times(keys, table, cache):
    stars = np.where(np.arange(len(table)) % 2, np.nan, table.stars)
    groups = {
        "groups": np.arange(len(table)) % 7,
        "times": pd.date_range("2024-01-01", periods=len(table)).to_numpy(),
        "one group": np.zeros(len(table)),
    }[keys]
    model = PassageRegressor(8, n_runs=2, cache_dir=cache, random_state=0)
    model.fit([*table.review[:-1], ""], stars, groups=groups)
    assert model.score(table.review[1::2], table.stars[1::2]) > 0.6


def test_a_codebook_shapes_its_themes_and_the_rest_are_discovered(table, cache):
    codebook = {
        "Staff": "the waiter, waitress or manager, and whether they are friendly or rude",
        "Food": "how the food and the dishes taste",
        "Insurance": "claims, premiums and policies",
    }
    model = PassageRegressor(12, codebook=codebook, cache_dir=cache, random_state=0)
    model.fit(table.review, table.stars)
    topics = topics_of(model, [*STAFF, *FOOD, WAITING])
    assert model.topic_codes_[topics].tolist() == ["Staff", "Staff", "Food", "Food", ""]
    assert model.topic_sides_[topics[:4]].tolist() == ["higher", "lower"] * 2
    assert topics[-1] >= 0 and model.unsupported_codes_ == ["Insurance"]


def test_a_codebook_may_take_every_topic(table, cache):
    model = PassageTopics(1, codebook={"Food": "how the food and the dishes taste"})
    model.set_params(cache_dir=cache, random_state=0).fit(table.review)
    assert topics_of(model, ["The soup was tasty.", WAITING]).tolist() == [0, -1]


def test_two_classes_have_sides_and_add_up_to_the_log_odds(table, cache):
    verdicts = np.where(table.stars > 3, "pleased", "annoyed")
    model = PassageClassifier(8, n_runs=3, cache_dir=cache, random_state=0)
    model.fit(table.review, verdicts)
    assert model.topic_sides_[topics_of(model, FOOD)].tolist() == ["higher", "lower"]
    corpus = prepared(model, [" ".join([FOOD[0], STAFF[1]]), ""])
    odds = np.diff(np.log(model.infer(corpus).output), axis=1)[:, 0]
    assert odds[0] == pytest.approx(odds[1] + model.assign_passages(corpus, 1).contribution.sum())


@pytest.mark.parametrize("parents", [None, PARENTS])
def test_labels_are_predicted_and_an_unknown_subject_is_novel(parents, cache, tmp_path):
    texts, labels = tickets()
    model = PassageClassifier(parents=parents, cache_dir=cache, random_state=0)
    model.fit([*texts, "An unlabelled text."], [*labels, None])
    new = ["Is the macaroni fresh?", "My beef burger is tough.", "The car won't start."]
    assert model.predict(new).tolist() == ["pasta", "meat", "car"]
    corpus = prepared(model, [*new, "Who composed this symphony?"])
    assert model.infer(corpus).novelty_scores.argmax() == 3
    st.save(model, tmp_path / "model.zip")
    reloaded = st.load(tmp_path / "model.zip")
    np.testing.assert_allclose(reloaded.predict_proba(new), model.predict_proba(new), atol=1e-9)


def test_many_labels_get_a_theme_each_which_they_teach(cache):
    things = "passport mortgage bicycle piano kitten umbrella laptop visa garden dentist tractor"
    things = [*things.split(), "violin", "hammock"]
    forms = ["I have a question about my {}.", "Where is the {}?", "Tell me about the {}."]
    texts, labels = zip(
        *((form.format(w), f"my_{w}") for w in things for form in forms), strict=True
    )
    parents = {"my_piano": ["music"], "my_violin": ["music"]}
    model = PassageClassifier(parents=parents, cache_dir=cache, random_state=0).fit(texts, labels)
    themes = {theme.name: theme for theme in model.definitions_}
    assert themes["My violin"].parent == "Music" and not model.blind_to_target_
    new = prepared(model, [f"The {thing} is what I am calling about." for thing in things])
    said = model.classes_[model.infer_from_topics(new).output.argmax(axis=1)]
    assert said.tolist() == [f"my_{thing}" for thing in things]


def test_with_a_codebook_one_label_for_each_class_is_enough(cache):
    texts, labels = tickets()
    codebook = {
        "Pasta": "spaghetti, lasagne, ravioli and penne",
        "Meat": "steak, lamb, pork and beef",
        "Car": "the engine, gearbox, clutch or exhaust",
        "Bike": "a bicycle's chain, saddle, handlebar or pedal",
    }
    few = [label if row % 12 == 0 else None for row, label in enumerate(labels)]
    model = PassageClassifier(codebook=codebook, cache_dir=cache, random_state=0).fit(texts, few)
    assert model.predict(texts).tolist() == labels


def test_several_labels(table, cache):
    marks = {"wait": "wait|queue", "pizza": "pizza", "rude": "rude|curt|ignored|argued"}
    truth = pd.DataFrame({name: table.review.str.contains(mark) for name, mark in marks.items()})
    model = PassageClassifier(6, n_runs=2, cache_dir=cache, random_state=0)
    model.fit(table.review[:400], [list(truth.columns[row]) for row in truth.to_numpy()[:400]])
    assert model.predict(["Our pizza was delicious. We waited an hour."]).tolist() == [
        ["pizza", "wait"]
    ]
    found = model.predict_proba(table.review[400:]) >= model.thresholds_
    assert (found == truth[model.classes_].to_numpy()[400:]).mean() > 0.95


def test_novelty_as_if_unseen_matches_that_of_new_texts(regressor):
    new = prepared(regressor, reviews(150, seed=5, waiting=(0.1, 0.1)).review.tolist())
    median = np.median(regressor.validation_strangeness_)
    assert 0.35 < (regressor.infer(new).novelty_scores > median).mean() < 0.65


def test_an_object_encodes_and_must_be_given_again_after_a_reload(table, tmp_path):
    model = PassageRegressor(4, encoder=Letters(), n_runs=2, random_state=0)
    assert cross_val_score(model, table.review, table.stars, cv=2).min() > 0.5
    st.save(model.fit(table.review, table.stars), tmp_path / "model.zip")
    reloaded = st.load(tmp_path / "model.zip")
    with pytest.raises(InputError, match="set_params"):
        reloaded.predict(FOOD)
    assert reloaded.set_params(encoder=Letters()).predict(FOOD) == pytest.approx(
        model.predict(FOOD)
    )


def test_a_cluster_encodes_as_this_machine_does(regressor):
    distributed = pytest.importorskip("dask.distributed")
    reader, texts = prepared(regressor, FOOD).passages.reader, [f"Table {n}" for n in range(300)]
    here = reading.Resources()
    with distributed.Client(
        processes=False, n_workers=1, dashboard_address="127.0.0.1:0"
    ) as client:
        there = replace(here, scheduler=client).encode(reader.encoder, texts)
    np.testing.assert_array_equal(there, here.encode(reader.encoder, texts))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_topics", [None, 1, 7])
@pytest.mark.parametrize(
    ("texts", "y"),
    [
        (["good soup", "bad soup", "rude waiter"], [1, 2, 3]),
        (["the same soup"] * 6, [1, 2, 3] * 2),
        (["good soup", "bad soup", "😀", ""], [1, 2, 1, 3]),
    ],
)
@pytest.mark.parametrize("kind", [PassageRegressor, PassageClassifier, PassageTopics])
def test_a_degenerate_corpus_gives_finite_answers(kind, texts, y, n_topics):
    model = kind(n_topics, encoder=Letters(), n_runs=2, random_state=0).fit(texts, y)
    said = model.infer(prepared(model, [*texts, "other words"]))
    assert said.shares.shape[1] <= (n_topics or 18)
    np.testing.assert_allclose(said.shares.sum(axis=1), 1)
    assert said.output is None or np.isfinite(said.output).all()


@pytest.mark.parametrize(
    ("parameters", "X", "y", "message"),
    [
        ({}, sparse.eye(2, format="csr"), [1, 2], "raw texts, not word counts"),
        ({}, FOOD, None, "PassageTopics"),
        ({}, FOOD, [1], "inconsistent numbers"),
        ({}, FOOD, [1, "high"], "holds 'high'"),
        ({}, FOOD, [1, np.inf], "finite"),
        ({}, FOOD, [None, None], "nothing to learn"),
        ({"n_topics": 0}, FOOD, [1, 2], "n_topics must be"),
        ({"n_runs": 1.5}, FOOD, [1, 2], "n_runs must be"),
        ({"codebook": ["food"]}, FOOD, [1, 2], "must be a dict"),
        ({"codebook": {" ": "food"}}, FOOD, [1, 2], "blank name"),
        ({"n_topics": 1, "codebook": {"a": "", "b": ""}}, FOOD, [1, 2], "has 2 themes"),
        ({"encoder": 3}, FOOD, [1, 2], "hub name"),
    ],
)
def test_a_mistake_is_named(parameters, X, y, message):
    model = PassageRegressor(**parameters)
    with pytest.raises(InputError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(FOOD)


@pytest.mark.parametrize("parents", [["food"], {"soup": "food"}])
def test_parents_must_be_those_of_the_labels(parents):
    with pytest.raises(InputError, match="parents"):
        PassageClassifier(parents=parents).fit(*tickets())


@pytest.mark.parametrize(
    ("kind", "column"),
    [(PassageRegressor, "text"), (PassageClassifier, ["text"]), (PassageTopics, ["text"])],
)
def test_scikit_learns_containers_name_the_topics(kind, column):
    texts, labels = tickets()
    table = pd.DataFrame({"text": texts, "size": 1.0}, index=np.arange(len(texts)) + 100)
    y, model = pd.factorize(pd.Series(labels))[0], kind(4, encoder=Letters(), random_state=0)
    containers = [
        (ColumnTransformer([("m", model, column)]), table, "m__"),
        (ColumnTransformer([("m", make_pipeline(model), column)]), table, "m__"),
        (FeatureUnion([("m", model)]), table[column], "m__"),
        (make_pipeline(model), table[column], ""),
    ]
    for container, rows, prefix in containers:
        fitted = clone(container).set_output(transform="pandas")
        shares = fitted.fit_transform(rows, y)
        assert shares.columns.tolist() == [f"{prefix}topic_{k}" for k in range(shares.shape[1])]
        assert shares.index.equals(table.index)
        assert fitted.get_feature_names_out().tolist() == shares.columns.tolist()
        assert fitted.get_feature_names_out(pd.DataFrame(rows).columns).size == shares.shape[1]


def test_a_low_price_is_praise_unless_it_is_denied(regressor):
    texts = [
        "The joining charge is cheap.",
        "Low prices",
        "They should have low fares.",
        "The fee is too high.",
    ]
    topics = regressor._model.topics
    passages = regressor._fitted_reader().read(Corpus(texts), None, regressor._resources())
    assert Coding.of(passages, topics.coder, topics.heads).sentiment.tolist() == [1, 1, 2, 2]


def test_passages_are_found_by_meaning_and_uncoded_ones_suggest_themes(regressor, table):
    spots = ["car park", "parking", "parking spaces", "parking lot"]
    new = [f"{start} the {spot}." for spot in spots for start in ("About", "We used", "I like")]
    texts = [*new, "No comment", *table.review[:40]]
    corpus = regressor.prepare(Corpus(texts), st.Vectorizer().fit(texts))
    found = np.flatnonzero(regressor.closeness(corpus, "where to leave my car") > 0.2)
    assert len(found) > 6 and found.max() < len(new)
    (theme, places), *_ = regressor.suggest(corpus, 3)
    uncoded = regressor.assign_passages(corpus).topic == -1
    assert "parking" in theme.description and uncoded[places].all() and places.max() < len(new)
