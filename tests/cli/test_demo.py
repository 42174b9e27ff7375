import json
import re

import pytest

from supertopics import InputError
from supertopics.cli import demo


@pytest.fixture(scope="module")
def speeches():
    return demo.paragraphs()


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))


def test_the_data(speeches):
    assert speeches["paragraph"].str.split().str.len().min() == 40
    assert speeches.groupby("era")["year"].min().tolist() == [1790, 1860, 1900, 1932, 1960, 1990]
    reviews = demo.reviews()
    assert reviews.equals(demo.reviews())
    assert reviews["review"].nunique() > 0.9 * len(reviews)


def test_reviews_come_first_and_then_the_speeches(run, tmp_path, monkeypatch, speeches):
    monkeypatch.setattr(demo, "paragraphs", lambda: speeches[::20])
    printed = run("demo", "--out", tmp_path).out
    opening = printed[: printed.index(str(tmp_path / "reviews" / "report.html"))]
    assert "made up" in opening
    assert "State of the Union" not in opening
    assert "Complaints about" in opening
    assert re.search("Airport is [^(]* lower", opening)
    assert metrics(tmp_path / "reviews")["model"] == "passages"
    for target, model, score in [("era", "lantm", "accuracy"), ("year", "slda", "r2")]:
        assert str(tmp_path / target / "report.html") in printed
        found = metrics(tmp_path / target)
        assert found["model"] == model
        assert found["holdout"][score] > found["baselines"]["trivial"][score] + 0.1


def test_without_encoders_the_speeches_still_run(tmp_path, monkeypatch, speeches):
    def analyze(table, *, model, **options):
        if model == "passages":
            raise InputError("The encoder is not on this machine.")
        return real(table, model="slda", **options | {"topics": 3})

    real, said = demo.analyze, []
    monkeypatch.setattr(demo, "analyze", analyze)
    monkeypatch.setattr(demo, "paragraphs", lambda: speeches[::60])
    _, folder = next(demo.steps(tmp_path, said.append))
    assert folder.name == "era"
    assert "left out" in said[1]
    assert "not on this machine" in said[1]
    assert not (tmp_path / "reviews").exists()
