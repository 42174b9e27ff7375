"""Weights, NPS and the better end, from a table to a folder and back."""

import numpy as np
import pandas as pd
import pytest

import supertopics as st
from supertopics.jobs.folder import open_folder
from supertopics.models.registry import MODELS
from tests.jobs.coder import ENTRY, survey

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")

TABLE = survey(200)
TABLE = TABLE.assign(
    score=(2.2 * TABLE["stars"] + 1).round().clip(0, 10),
    w=np.where(TABLE["queue"] == "awful", 0.3, 1.5) * (TABLE.index % 50 != 1),
    shop=["north", "south"] * 100,
)
TABLE.loc[3::20, ["why", "more", "queue"]] = ""
POINTS = np.select([TABLE["score"] >= 9, TABLE["score"] <= 6], [100, -100])


@pytest.fixture(scope="module", autouse=True)
def _keywords():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(MODELS, "keywords", ENTRY)
        yield


def analyze(table=TABLE, **options):
    return st.analyze(table, text=["why", "more"], model="keywords", refit=False, **options)


def test_a_weighted_nps_goes_through_the_fit_the_folder_and_an_edit(tmp_path):
    result = analyze(target="score", task="nps", weight="w", segment="shop")
    metrics, answers = result.metrics, TABLE[~TABLE["why"].isin(["", "No comment"])]
    overview = metrics["overview"]
    assert overview["means"][0]["mean"] == pytest.approx(np.average(POINTS, weights=TABLE["w"]))
    assert (overview["labelled"]["n"], overview["texts"]["n"]) == (196, len(answers) - 4)
    assert (metrics["weight"], metrics["better"], metrics["task"]) == ("w", "high", "nps")
    assert metrics["n_held_out_effective"] < metrics["holdout"]["n"]
    assert "holdout" not in set(result.documents["split"][TABLE["w"] == 0])
    assert result.documents["prediction"].abs().max() <= 100
    waiting = result.drivers.set_index(["theme", "sentiment"]).loc["Waiting", "complaint"]
    share = np.average(answers["queue"] == "awful", weights=answers["w"])
    assert waiting["mention_share"] == pytest.approx(share) and waiting["effect"] < -100

    project = open_folder(result.save(tmp_path))
    record = project.model.record()
    assert (record.weight_column, record.better) == ("w", "high")
    again = project.with_themes(project.themes.with_topic(0, theme="Queues")).findings
    assert again.shares["share"].tolist() == pytest.approx(result.themes["share"].tolist())
    assert again.metrics["overview"] == overview


@pytest.mark.parametrize(
    ("values", "given", "better", "said"),
    [
        (TABLE["stars"], None, "high", "a high value is taken as good, since praise"),
        (6 - TABLE["stars"], None, "low", "a low value is taken as good, since praise"),
        (TABLE["stars"], "low", "low", "though complaints go with it"),
        (np.random.default_rng(0).normal(size=200), None, None, ""),
    ],
)
def test_the_better_end_is_read_from_the_sentiments_unless_given(values, given, better, said):
    metrics = analyze(TABLE.assign(y=values), target="y", better=given).metrics
    notes = [note for note in metrics["notes"] if "taken as good" in note]
    assert metrics["better"] == better and len(notes) == bool(better) and said in "".join(notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "soup", "better": "low", "fill_blanks": "no"}, "needs a number or two classes"),
        ({"better": "low"}, "there is none"),
        ({"target": "stars", "better": "up"}, "'low'"),
        ({"target": "stars", "weight": "stars"}, "is both target= and weight="),
    ],
)
def test_mistakes_stop_before_the_fit(options, message):
    with pytest.raises(st.InputError, match=message):
        analyze(**options)


@pytest.mark.parametrize("quotes", [True, False])
def test_suspects_have_their_text_only_with_quotes(quotes):
    table = TABLE.copy()
    table.loc[5, "stars"] = 40
    suspects = analyze(table, target="stars", quotes=quotes).suspects
    text = pd.Series(suspects["text"].tolist(), suspects["row"])[6]
    assert text.startswith(table["why"][5]) if quotes else text == ""
