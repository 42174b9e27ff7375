import json
import sys

import numpy as np
import pytest

import supertopics as st
from tests.planted import planted_counts, tickets


def planted(n_topics, seed=0):
    counts, labels, _ = planted_counts(400, n_topics, 2, seed=seed, words_per_topic=30)
    return counts, {"vocabulary": [f"w{i}" for i in range(counts.shape[1])], "target": labels}


@pytest.mark.parametrize("true_k", [4, 11])
def test_the_recommendation_lands_near_the_planted_number(true_k):
    counts, options = planted(true_k)
    model = st.SLDAClassifier(n_sweeps=40, n_chains=1, noise_variance=1.0)
    assert (
        abs(np.log(st.compare(counts, models=[model], folds=2, **options).n_topics / true_k)) < 0.45
    )


@pytest.mark.filterwarnings("ignore:With refit=False")
def test_topics_auto_uses_the_quick_form():
    counts, options = planted(8)
    result = st.analyze(counts, model=st.LANTM(max_epochs=5), topics="auto", refit=False, **options)
    assert 6 <= len(result.topics) <= 11
    assert any("topics were chosen from" in note for note in result.metrics["notes"])


def test_the_table_and_its_files(tmp_path):
    models = [
        st.LANTM(max_epochs=2),
        st.SLDAClassifier(n_sweeps=10, n_chains=1),
        st.ETM(max_epochs=1),
    ]
    comparison = st.compare(
        tickets(120), text="text", target="kind", group="agent", models=models, topics=[3], folds=2
    )
    table = comparison.table.set_index("model")
    assert table.index.tolist() == ["lantm", "slda", "etm"]
    assert (table["score"][:2] > 0.9).all() and np.isnan(table["score"]["etm"])
    assert table[["coherence", "diversity", "stability", "seconds"]].notna().all(axis=None)
    assert table.index[table["recommended"]].tolist() == [comparison.model] != ["etm"]
    comparison.save(tmp_path)
    assert json.loads((tmp_path / "comparison.json").read_text())["recommended"]["n_topics"] == 3
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_an_early_period_with_one_class_is_passed_over():
    table = tickets(90)
    table.loc[:24, "kind"] = "billing"
    model = st.SLDAClassifier(n_sweeps=5, n_chains=1)
    assert (
        st.compare(table, text="text", target="kind", time="day", models=model, topics=3).n_topics
        == 3
    )


def test_short_texts_are_also_tried_with_the_model_that_fit_would_choose(monkeypatch):
    def tried(templates, *_):
        raise LookupError([type(template).__name__ for template in templates])

    monkeypatch.setattr(sys.modules[st.compare.__module__], "try_candidates", tried)
    with pytest.raises(LookupError, match=r"PassageClassifier.*SLDAClassifier"):
        st.compare(tickets(60), text="text", target="kind")
