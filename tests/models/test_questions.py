"""Each text column keeps its question, which shapes the sentiment and the prediction."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import supertopics as st
from supertopics.core.corpus import Corpus
from supertopics.core.predictions import SENTIMENTS, match_questions
from supertopics.models.passages.questions import lean_of_wording
from supertopics.text.cleaning.non_answers import non_answers
from tests.reviews import reviews

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
SUBJECTS = ["The staff", "Parking", "The showers", "Monthly fee", "The lockers", "The classes"]
NEW = pd.DataFrame(
    [["Staff", "n/a"], ["None", "Staff"], ["Be on time", "Nothing, all great"], ["n/a", "Nope"]],
    columns=["Q5a", "Q5b"],
)


def survey(n=240):
    """Both columns name the same subjects, so only the question tells what they do to the stars."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(0, 3, (n, 2))
    cells = [
        [". ".join(rng.choice(SUBJECTS, size, replace=False)) or "Nothing" for size in row]
        for row in sizes
    ]
    stars = 3 + 0.8 * (sizes[:, 0] - sizes[:, 1]) + rng.normal(0, 0.4, n)
    return pd.DataFrame(cells, columns=["Q5a", "Q5b"]).assign(stars=stars)


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    options = {"model": "passages", "cache_dir": tmp_path_factory.mktemp("embeddings")}

    def analyze(table, **others):
        text = [name for name in table if name != "stars"]
        target = {"target": "stars"} if "stars" in table else {}
        return st.analyze(table, text=text, **target | options | others)

    return analyze


@pytest.fixture(scope="module")
def fitted(fit):
    return fit(survey())


def sentiments(result):
    return result.mentions.groupby("question")["sentiment"].agg(set).to_dict()


def test_the_outcome_tells_nameless_questions_apart(fitted):
    assert sentiments(fitted) == {"Q5a": {"praise"}, "Q5b": {"complaint"}}
    assert fitted.metrics["holdout"]["r2"] > 0.65 and fitted.metrics["topics_alone"]["r2"] > 0.35
    assert any("'Q5b' for complaints" in str(note) for note in fitted.metrics["notes"])


def test_which_end_is_better_decides_which_question_is_praise(fit):
    assert sentiments(fit(survey(), better="low")) == {"Q5a": {"complaint"}, "Q5b": {"praise"}}


def test_new_answers_are_read_by_their_question_after_a_reload(fitted, tmp_path):
    st.save(fitted.model, tmp_path / "model.zip")
    model = st.load(tmp_path / "model.zip")
    stars = model.predict(NEW)
    assert stars[0] > 3.4 > stars[3] > 2.6 > stars[1]
    np.testing.assert_allclose(stars, fitted.model.predict(NEW[["Q5b", "Q5a"]]))
    read = model.predict_passages(NEW)["sentiment"].tolist()
    assert read[:6] == ["praise", "neutral", "neutral", "complaint", "praise", "praise"]
    assert model.predict_passages(NEW["Q5b"])["sentiment"].iloc[0] == "complaint"


def test_a_non_answer_counts_for_its_own_question(fitted):
    model = fitted.model
    corpus = model.read(model._corpus_of(NEW))
    answered = model.estimator.assign_passages(corpus).answered(corpus.column_ends, len(NEW))
    assert answered.tolist() == [[True, False], [False, True], [True, True], [False, False]]
    assert model.infer(corpus).answered.tolist() == [True, True, True, False]
    np.testing.assert_allclose(*model.transform(NEW.iloc[[0, 0]].assign(Q5b=["n/a", ""])))


def test_explain_takes_an_answer_for_each_question(fitted):
    model = fitted.model
    for row in ({"Q5b": "Staff", "Q5a": "None"}, NEW.iloc[1], ["None", "Staff"]):
        explained = model.explain(row)
        assert explained.score == pytest.approx(model.predict(NEW)[1])
        assert explained.passages["sentiment"].tolist() == ["neutral", "complaint"]
    for wrong in (["Staff"], {"Q6": "Staff"}):
        with pytest.raises(st.InputError, match="an answer for each of"):
            model.explain(wrong)
    with pytest.warns(st.SupertopicsWarning, match="can't tell which"):
        model.explain("Staff")


def test_a_later_wave_may_call_its_columns_otherwise(fitted):
    wave = survey(120).set_axis(["Q7a", "Q7b", "stars"], axis=1)
    tracked = fitted.model.track(wave, text=["Q7a", "Q7b"])
    assert np.corrcoef(tracked.documents["prediction"], wave["stars"])[0, 1] > 0.8


def test_the_wording_tells_without_a_target_and_of_one_column(fit):
    table = survey(80).set_axis(["liked", "What could we improve?", "stars"], axis=1)
    both, alone = fit(table.iloc[:, :2]), fit(table.iloc[:, 1:2])
    assert sentiments(both) == {"liked": {"praise"}, "What could we improve?": {"complaint"}}
    texts = ["Staff", "Be on time", "The staff were great", "Nothing, all great", "No comment"]
    read = alone.model.predict_passages(texts)["sentiment"].tolist()
    assert read == ["complaint", "complaint", "praise", "praise", "neutral"]


def test_the_answers_tell_without_a_name_or_a_target(fit):
    table = survey(80).drop(columns="stars")
    table.loc[::4, "Q5a"] = [f"{subject}: really excellent" for subject in SUBJECTS * 4][:20]
    table["Q5b"] = table["Q5b"].replace("Nothing", "Nothing, all great")
    assert sentiments(fit(table)) == {"Q5a": {"praise"}, "Q5b": {"complaint"}}


def test_labels_are_predicted_by_the_question(fit):
    table = survey().assign(stars=lambda t: pd.cut(t["stars"], [-9, 2.6, 3.4, 9], labels=[*"bca"]))
    assert fit(table.astype(str)).metrics["holdout"]["accuracy"] > 0.55


def test_a_title_and_its_body_are_read_as_one_text(fit):
    table = reviews(100)[["review", "stars"]]
    parts = table["review"].str.extract(r"(?P<title>.*?[.!]|.*)\s*(?P<body>.*)")
    joined = (parts["title"] + "\n\n" + parts["body"]).str.strip()
    apart, whole = fit(parts.assign(stars=table["stars"])), fit(table.assign(review=joined))
    assert (parts["body"] != "").mean() > 0.3
    pd.testing.assert_frame_equal(apart.documents, whole.documents)


def test_a_word_model_weighs_a_word_by_its_question(tmp_path):
    result = st.analyze(survey(), text=["Q5a", "Q5b"], target="stars", model="slda", topics=4)
    assert result.metrics["holdout"]["r2"] > 0.55 > result.metrics["topics_alone"]["r2"]
    st.save(result.model, tmp_path / "model.zip")
    model, row = st.load(tmp_path / "model.zip"), survey().iloc[:1]
    explained = model.explain(row.iloc[0])
    assert explained.score == pytest.approx(result.documents["prediction"].iloc[0], abs=1e-5)
    said = model.infer(model.read(Corpus(["Parking", "Keine Angabe", "No comment. Parking"])))
    assert said.answered.tolist() == [True, False, True] and not said.mentions[1].any()


@pytest.mark.parametrize(
    ("sentiment", "wordings"),
    [
        (
            "praise",
            "liked|whatWentWell|Q4. What do you like most? Do not give names.|Pros|Was war gut?|"
            "优点|плюсы|No. 5: Likes (if not relevant, skip)|What do you think? - Positives",
        ),
        (
            "complaint",
            "disliked|liked_least|What didn’t you like?|How could we improve?|Cons|改善点|"
            "Was hat Ihnen nicht gefallen?|¿Qué podríamos mejorar?|Что вам не понравилось?",
        ),
        (
            "neutral",
            "title|body|Q5a|Consumer complaint narrative|pros and cons|How well did we do?|"
            "What would you like to tell us?|To help us improve, why this score?|Pay and benefits",
        ),
    ],
)
def test_wordings(sentiment, wordings):
    found = {wording: SENTIMENTS[1 + lean_of_wording(wording)] for wording in wordings.split("|")}
    assert found == dict.fromkeys(found, sentiment)


def test_stock_answers_are_known_in_any_language_but_only_as_a_whole_answer():
    stock = [
        "N/A",
        "rien a signaler",
        "WEISS NICHT!",
        "特になし。",
        "Hiçbir şey",
        "पता नहीं",
        "Sijui",
    ]
    others = ["No parking", "Nada limpio", "पता", "No response.", "I rang twice."]
    answers = np.array([*range(len(stock) + 4), len(stock) + 3])
    assert non_answers(stock + others, answers).tolist() == [True] * 7 + [False] * 5


@settings(derandomize=True, database=None, deadline=None)
@given(*[some.lists(some.sampled_from("abcde"), unique=True, min_size=1)] * 2)
def test_columns_are_matched_by_name_and_then_in_order(fitted, columns):
    places = match_questions(fitted, columns).tolist()
    assert all(fitted[p] == name for p, name in zip(places, columns, strict=True) if name in fitted)
    rest = [p for p, name in zip(places, columns, strict=True) if name not in fitted]
    if len(fitted) == len(columns):
        assert sorted(places) == list(range(len(fitted))) and rest == sorted(rest)
    else:
        assert set(rest) <= {-1}
