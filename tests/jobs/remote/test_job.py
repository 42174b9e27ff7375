"""Workers in other processes give what the client alone would."""

import json

import pandas as pd
import pytest

from supertopics.jobs import fitting
from supertopics.jobs.files import FIT_FILES
from supertopics.models.gibbs import validation, weighing
from supertopics.text import Vectorizer
from tests.jobs.remote.folders import analyze, assert_same_files, make_table, write_folder


@pytest.mark.parametrize(
    "options",
    [
        {"combine": "weighted", "time": "day", "control": "price", "language": "auto"},
        {"target": "tags", "weight": "price", "group": "shop", "rehearsed": True, "shards": 2},
    ],
    ids=["number", "several labels"],
)
def test_every_file_is_that_of_the_ordinary_path(client, folder, tmp_path, monkeypatch, options):
    monkeypatch.setattr(validation, "_ENOUGH_VALIDATION_ROWS", 1)
    here = analyze(folder, **options).save(tmp_path / "here")
    there = analyze(folder, scheduler=client.scheduler.address, **options).save(tmp_path / "there")
    assert_same_files(here, there, FIT_FILES)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "theme", "weight": "price"},
        {"group": "shop", "control": "price", "rehearsed": True, "shards": 2},
    ],
    ids=["labels", "number"],
)
def test_sampling_changes_neither_model_nor_rows_nor_scores(
    client, folder, tmp_path, small_sample, monkeypatch, options
):
    monkeypatch.setattr(validation, "_SAMPLE_ROWS", (120, 120))
    monkeypatch.setattr(validation, "_ENOUGH_VALIDATION_ROWS", 1)
    here, there = analyze(folder, **options), analyze(folder, scheduler=client, **options)
    # Names come from the sample's passages, so both are given the same.
    here, there = (each.with_themes(dict(enumerate("abcd"))) for each in (here, there))
    assert there.model.vectorizer.vocabulary_ == here.model.vectorizer.vocabulary_
    assert (there.summary.topic_word == here.summary.topic_word).all()
    assert_same_files(here.save(tmp_path / "a"), there.save(tmp_path / "b"), ["documents.csv"])
    assert "documents" not in vars(there), "they were written without being held"
    pd.testing.assert_frame_equal(there.documents, here.documents)

    metrics = json.loads((tmp_path / "b" / "metrics.json").read_text())
    for name in ("holdout", "topics_alone", "label_shares", "read"):
        assert metrics[name] == here.metrics[name]
    sample = metrics["sample"]
    assert 150 <= sample["rows"] < 250 and "baselines" in sample["used_for"]
    assert sample["holdout"]["n"] == metrics["baselines"]["tfidf"]["n"] < metrics["holdout"]["n"]
    assert "out of 400 rows" in (tmp_path / "b" / "report.html").read_text(encoding="utf-8")
    for topic in there.project().findings.page.to_json()["topics"]:
        assert topic["documents"] and all(int(d["id"]) + 1 == d["row"] for d in topic["documents"])


def test_the_cut_of_the_files_changes_nothing(client, folder, tmp_path, small_sample, monkeypatch):
    monkeypatch.setattr(weighing, "ROWS_WEIGHED_AT_ONCE", 100)
    # The client reads the words of samples only.
    monkeypatch.setattr(fitting, "_MOST_ROWS", 150)
    streams, n_read = Vectorizer._streams, []
    monkeypatch.setattr(
        Vectorizer, "_streams", lambda *given: n_read.append(len(given[1])) or streams(*given)
    )
    recut = write_folder(make_table(), tmp_path / folder.name, (133, 134, 290))
    options = {"scheduler": client, "combine": "weighted", "quotes": False}
    first = analyze(folder, **options).save(tmp_path / "first")
    second = analyze(recut, **options).save(tmp_path / "second")
    assert_same_files(first, second, ["model.zip", "documents.csv", "topics.csv", "effects.csv"])
    assert not json.loads((first / "report_data.json").read_text(encoding="utf-8"))["quoted"]
    assert max(n_read) < 250


@pytest.mark.filterwarnings("ignore:These labels have no held-out row")
def test_no_leak_and_one_reading_of_the_target(client, tmp_path, small_sample):
    table = make_table().assign(day=range(400), code=lambda t: t["theme"].factorize()[0] + 1)
    table.loc[340:, "text"] += " latecomer"
    table.loc[399, "text"] = table["text"][0] + "!"
    data = write_folder(table[:200], tmp_path / "data")
    # Alone, this part would have numbers as text, and a class of its own.
    later = table[200:].assign(code=table["code"].astype(str).replace("0", "NA"))
    later.to_parquet(data / "part-1.parquet", index=False)

    result = analyze(data, "code", task="class", time="day", min_df=2, scheduler=client)
    assert result.model.estimator.classes_.tolist() == [0, 1, 2, 3]
    assert "latecomer" not in result.model.vectorizer.vocabulary_
    rows = result.documents
    assert rows["id"].tolist() == table["id"].tolist()
    assert rows["split"][[0, 31, 5, 399]].tolist() == [
        "unlabelled",
        "train",
        "unlabelled",
        "holdout",
    ]
    assert rows["n_words"][5] == 0


def test_the_workers_keep_the_boundaries_of_text_columns(client, tmp_path):
    mail = "\n\nOn Mon, 3 Jan 2022 at 10:00, Ann Lee <ann@example.org> wrote:\nbalez banez"
    table = make_table(200).assign(more=lambda t: t["text"][::-1].to_numpy())
    table.loc[::7, "text"] += mail
    data, texts = write_folder(table, tmp_path / "data", (90,)), ["text", "more"]
    here = analyze(data, text=texts).save(tmp_path / "here")
    there = analyze(data, text=texts, scheduler=client).save(tmp_path / "there")
    assert_same_files(here, there, ["model.zip", "documents.csv", "mentions.csv"])
    assert set(pd.read_csv(there / "mentions.csv")["question"]) == set(texts)
