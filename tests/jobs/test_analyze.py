import json

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.metrics import f1_score, r2_score

import supertopics as st
from supertopics.jobs.choice import choose_estimator
from supertopics.jobs.fitting import SecondFit
from supertopics.jobs.reading import read_data
from supertopics.jobs.revising import apply_edits
from supertopics.jobs.settings import Settings
from supertopics.models.neural import pytorch
from tests.planted import THEMES, planted_counts, tagged_tickets, tickets

TICKETS = tickets()
LONG = TICKETS[:60].assign(text=TICKETS["text"].map(lambda text: f"{text} " * 30))
TOPIC_COLUMNS = ["n_words", "top_topic", "topic_0", "topic_1", "topic_2", "themes", "novelty"]
pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")


def quick(**options):
    return st.SLDAClassifier(n_sweeps=15, n_chains=2, **options)


def analyze(table=TICKETS, **options):
    """The second fit doubles the time, so a test that needs it asks for it."""
    defaults = {"text": "text", "target": "kind", "topics": 3, "model": quick(), "refit": False}
    return st.analyze(table, **defaults | options)


@pytest.fixture(scope="module")
def plain():
    return analyze()


def test_labels_from_a_table_to_files_and_back(tmp_path):
    result = st.analyze(TICKETS, text="text", target="kind", id="id", topics=3, model="lantm")
    documents, metrics = result.documents, result.metrics
    probabilities = [f"probability_{kind}" for kind in THEMES]
    leading = ["row", "id", "split", "target", "prediction", "confidence"]
    assert documents.columns.tolist() == leading + probabilities + TOPIC_COLUMNS + ["checked"]
    assert documents["id"].tolist() == TICKETS["id"].tolist()
    assert documents["split"].value_counts().to_dict() == {"train": 192, "holdout": 48}
    np.testing.assert_allclose(documents["confidence"], documents[probabilities].max(axis=1))
    assert (metrics["task"], metrics["model"]) == ("class", "lantm")
    assert metrics["holdout"]["accuracy"] == metrics["topics_alone"]["accuracy"] == 1
    assert metrics["baselines"]["trivial"]["accuracy"] < 0.45
    for topic in result.topics.itertuples():
        assert set(topic.words.split()[:5]) <= set(THEMES[topic.label].split())

    result.topics.loc[0, "name"] = "My own name"
    folder = result.save(tmp_path / "out")
    assert {file.name for file in folder.iterdir()} == {
        "model.zip", "report.html", "documents.csv", "topics.csv", "effects.csv", "metrics.json",
        "report_data.json", "drivers.csv", "gaps.csv", "suspects.csv", "project.sqlite",
        "themes.csv", "mentions.csv",
    }  # fmt: skip
    assert json.loads((folder / "metrics.json").read_text(encoding="utf-8")) == result.metrics
    assert "My own name" in (folder / "report.html").read_text(encoding="utf-8")
    again = st.load(folder).predict_table(TICKETS["text"])
    expected = result.documents.drop(columns=["id", "split", "target", "checked"])
    pd.testing.assert_frame_equal(again, expected)
    assert "accuracy" in result._repr_html_().lower()


def test_a_number_is_scored_on_the_held_out_rows_only():
    result = analyze(target="hours", model="slda", group="agent", control="day")
    held_out = result.documents[result.documents["split"] == "holdout"]
    assert result.metrics["model"] == "slda"
    assert result.metrics["holdout"]["r2"] == pytest.approx(
        r2_score(held_out["target"], held_out["prediction"])
    )
    assert result.metrics["holdout"]["r2"] > 0.85
    assert result.documents.groupby(TICKETS["agent"])["split"].nunique().max() == 1
    slowest = result.topics.loc[result.topics["coefficient"].idxmax(), "words"]
    assert slowest.split()[0] in THEMES["software"]


@pytest.mark.parametrize("model", [quick(), st.LANTM(max_epochs=2)], ids=["slda", "lantm"])
def test_nothing_of_the_held_out_rows_reaches_the_model(model):
    first = analyze(model=model, time="day", refit=True)
    later = (first.documents["split"] == "holdout").to_numpy()
    assert later.tolist() == [False] * 192 + [True] * 48
    changed = TICKETS.copy()
    changed.loc[later, "text"] += " zebra zebra"
    changed.loc[later, "kind"] = "a new kind"
    second = analyze(changed, model=model, time="day", refit=True)
    assert "zebra" not in second.model.vectorizer.vocabulary_
    np.testing.assert_array_equal(first.summary.topic_word, second.summary.topic_word)
    pd.testing.assert_frame_equal(first.documents[~later], second.documents[~later])
    unchanged = (r.documents.drop(columns=["target", "novelty"]) for r in (first, second))
    pd.testing.assert_frame_equal(*unchanged)
    assert (second.documents["novelty"] > first.documents["novelty"])[later].all()
    assert second.metrics["holdout"]["accuracy"] == 0
    assert any("can't be predicted: 'a new kind'" in note for note in second.metrics["notes"])


def test_shuffled_labels_score_at_chance():
    table = tickets(600)
    table["kind"] = np.random.default_rng(0).permutation(table["kind"])
    result = analyze(table, holdout=0.5)
    assert result.metrics["holdout"]["accuracy"] < 0.42
    assert not (result.effects["p_adjusted"] < 0.05).any()


def test_blank_unlabelled_and_repeated_rows_keep_their_place():
    table = TICKETS.set_index(np.arange(240)[::-1] // 2)
    table.iloc[0, 1], table.iloc[1, 1], table.iloc[2, 1] = None, "qqq", table.iloc[239, 1].upper()
    table.iloc[[3, 238], 2] = None
    result = analyze(table, time="day")
    assert result.documents.index.equals(table.index)
    documents = result.documents.reset_index(drop=True)
    assert documents["row"].tolist() == list(range(1, 241))
    assert documents["n_words"][:2].tolist() == [0, 0]
    assert documents["split"][[0, 1, 2, 3, 238, 239]].tolist() == [
        "unlabelled", "train", "unlabelled", "unlabelled", "unlabelled", "holdout",
    ]  # fmt: skip
    assert documents["prediction"][3] == TICKETS["kind"][3]
    assert list(result.metrics["read"]["set_aside"].values()) == [1, 1, 1]


@pytest.mark.parametrize(
    ("model", "forms"),
    [(quick(), ["joined", list(THEMES)]), (st.LANTM(max_epochs=10), [])],
    ids=["slda", "lantm"],
)
def test_several_labels_in_any_form_give_one_fit(model, forms, tmp_path):
    table = tagged_tickets()
    table["joined"] = ["|".join(tags) or "[]" for tags in table["tags"]]
    table = table.assign(**{kind: [int(kind in tags) for tags in table["tags"]] for kind in THEMES})
    lists, *others = (
        analyze(table, target=target, model=model, topics=4) for target in ("tags", *forms)
    )
    for other in others:
        pd.testing.assert_frame_equal(lists.documents, other.documents)
    held_out = lists.documents.query("split == 'holdout'")
    truth, said = (
        [[kind in cell for kind in THEMES] for cell in held_out[name]]
        for name in ("target", "prediction")
    )
    assert lists.metrics["holdout"]["micro_f1"] == pytest.approx(
        f1_score(truth, said, average="micro")
    )
    assert lists.metrics["holdout"]["micro_f1"] > 0.9
    written = pd.read_csv(lists.save(tmp_path) / "documents.csv")
    assert written["target"].tolist() == table["joined"].tolist()


def test_lists_and_ready_counts(plain):
    from_lists = analyze(list(TICKETS["text"]), text=None, target=list(TICKETS["kind"]))
    pd.testing.assert_frame_equal(from_lists.documents, plain.documents)
    counts, labels, _ = planted_counts()
    words = [f"w{column}" for column in range(120)]
    result = analyze(counts, text=None, vocabulary=words, target=labels, task="class", topics=6)
    assert result.metrics["holdout"]["accuracy"] > 0.95
    assert result.model.predict(["w21 w22 w25 w30 w31"]).tolist() == [1]


def test_without_a_holdout_or_a_target(tmp_path):
    everything = analyze(holdout=0)
    assert everything.metrics["holdout"] is None and everything.effects.empty
    assert set(everything.documents["split"]) == {"train"}
    unsupervised = analyze(target=None, model=st.ETM(max_epochs=3))
    assert (
        unsupervised.metrics["task"] is None and unsupervised.documents["prediction"].isna().all()
    )
    assert st.load(unsupervised.save(tmp_path)).transform(["invoice"]).shape == (1, 3)


def test_without_pytorch_the_model_is_slda_and_says_so(monkeypatch):
    monkeypatch.setattr(pytorch, "find_spec", lambda module: None)
    metrics = analyze(LONG, model="auto").metrics
    assert metrics["model"] == "slda" and any('".[neural]"' in note for note in metrics["notes"])


def test_unknown_words_are_warned_of(plain):
    with pytest.warns(st.SupertopicsWarning, match="100% of the words.*unknown"):
        plain.model.predict(["Die Rechnung kam doppelt"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "kinds"}, "kind"),
        ({"table": LONG, "target": None, "model": "auto"}, "unsupervised model"),
        ({"target": "hours", "model": "lantm"}, "needs labels"),
        ({"model": "lantm", "shards": 2}, "for model='slda'"),
        ({"model": "bert"}, "^model must be one of"),
        ({"holdout": 20}, "^holdout must be a share"),
        ({"topics": 0}, "^topics must be"),
        ({"hold_out": 0.1}, "Did you mean 'holdout'"),
        ({"target": TICKETS["kind"]}, "must name a column"),
        ({"table": TICKETS.assign(text=" ")}, "no usable text"),
        ({"table": TICKETS.assign(kind="same")}, "nothing to tell apart"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(st.InputError, match=message):
        analyze(**options)


def test_a_stock_answer_that_the_scores_leave_out_is_pointed_out():
    table = TICKETS.assign(text=TICKETS["text"].where(TICKETS.index % 10 > 2, "no comment"))
    assert any("row 1, makes up 30%" in note for note in analyze(table).metrics["notes"])


def test_a_few_extreme_numbers_are_pointed_out():
    table = TICKETS.assign(hours=TICKETS["hours"].where(TICKETS.index > 1, 5000))
    model = st.SLDARegressor(n_sweeps=5, n_chains=1)
    for data, warned in ((table, True), (TICKETS, False)):
        notes = analyze(data, target="hours", model=model).metrics["notes"]
        assert any("logarithm" in note for note in notes) == warned


def test_stability_never_compares_a_fit_with_itself():
    result = analyze(model=st.LANTM(max_epochs=1, random_state=1), topics=7, refit=True)
    assert result.summary.stability.mean() < 0.99


def test_the_second_fit_can_be_skipped_and_the_report_says_so(monkeypatch, tmp_path):
    monkeypatch.delattr(SecondFit, "_fit")
    with pytest.warns(
        st.SupertopicsWarning, match="refit=False, the themes' stability is untested"
    ):
        result = analyze(model=st.LANTM(max_epochs=1), refit=False)
    assert result.drivers["stability"].isna().all() and result.documents["novelty"].isna().all()
    result.save(tmp_path)
    apply_edits(tmp_path)
    assert "stability is untested" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_saving_keeps_the_input_and_edited_names(tmp_path):
    result = analyze()
    result.model.topic_names[1] = "Mine"
    result.save(tmp_path)
    pd.read_csv(tmp_path / "topics.csv").drop(2).to_csv(tmp_path / "topics.csv", index=False)
    apply_edits(tmp_path)
    assert "Mine" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert st.load(tmp_path).topic_names[1] == "Mine"
    edited = b"topic,name\n0,Edited by me\n"
    (tmp_path / "topics.csv").write_bytes(edited)
    for _ in range(2):
        result.save(tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("topics.earlier*")] == [edited]
    TICKETS.to_csv(tmp_path / "documents.csv", index=False)
    with pytest.raises(st.InputError, match="would be replaced"):
        analyze(tmp_path / "documents.csv").save(tmp_path)


def test_a_model_takes_no_texts_or_the_table_it_was_fitted_on():
    table = TICKETS.set_axis(range(10, 16), axis=1)
    with config_context(transform_output="pandas"):
        result = analyze(table, text=11, target=12, id=10)
    assert result.model.predict([]).shape == (0,) and result.model.predict_proba([]).shape == (0, 3)
    expected = result.documents.drop(columns=["split", "target", "checked"])
    pd.testing.assert_frame_equal(result.model.predict_table(table), expected)


@pytest.mark.parametrize(
    ("table", "options", "model"),
    [
        (TICKETS, {"target": "hours"}, "PassageRegressor"),
        (TICKETS, {"target": "kind"}, "PassageClassifier"),
        (TICKETS, {}, "PassageTopics"),
        (TICKETS, {"codebook": {"Bills": "invoices"}}, "PassageTopics"),
        (TICKETS, {"target": "hours", "shards": 2}, "SLDARegressor"),
        (TICKETS, {"target": "kind", "word_vectors": "glove.txt"}, "LANTM"),
        (LONG, {"target": "hours"}, "SLDARegressor"),
        (LONG, {"target": "kind"}, "LANTM"),
        (LONG, {"target": "kind", "encoder": "mine"}, "PassageClassifier"),
    ],
)
def test_auto_goes_by_the_texts_length_unless_an_option_decides(table, options, model):
    settings = Settings.of(text="text", **options)
    assert type(choose_estimator(settings, read_data(table, settings)).estimator).__name__ == model


def test_auto_counts_words_where_there_are_only_counts():
    settings = Settings.of(target=[1.5, 2.5], vocabulary=["a", "b"], task="number")
    assert type(choose_estimator(settings, read_data(np.eye(2), settings))[0]) is st.SLDARegressor
