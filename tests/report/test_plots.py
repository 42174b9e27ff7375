import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from supertopics import plots
from supertopics.core.errors import InputError
from supertopics.report.figures import literal, map_positions
from tests.evaluation.studies import planted

# Matplotlib fails on this if it reads it as mathematics.
MATH = r"$\nonsense{$"


def texts_of(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.fixture(scope="module")
def case():
    return planted(label=MATH.replace("{", "{{") + "{}")


@pytest.fixture(scope="module")
def documents(case):
    scored = case.scored
    table = pd.DataFrame(scored.predictions.shares).add_prefix("topic_")
    return table.assign(
        split=np.where(scored.split.held_out, "holdout", "train"),
        target=scored.corpus.target.labels.classes[scored.corpus.target.labels.codes],
        prediction=scored.corpus.target.labels.classes[scored.predictions.chosen.argmax(axis=1)],
        confidence=scored.predictions.output.max(axis=1),
    )


@pytest.fixture
def fits():
    return pd.DataFrame(
        {
            "model": [MATH, MATH, "_etm"],
            "n_topics": [20, 10, 10],
            "score": [0.8, 0.7, np.nan],
            "score_error": [0.01, 0.02, np.nan],
            "coherence": [0.2, 0.1, 0.15],
            "diversity": [0.6, 0.9, 0.7],
            "stability": [0.7, 0.8, 0.5],
            "seconds": [2.0, 1.0, 9.0],
            "recommended": [True, False, False],
        }
    )


@pytest.mark.filterwarnings("error")
def test_users_text_is_drawn_literally_and_no_style_changes(case, documents, fits):
    before, names = dict(matplotlib.rcParams), [MATH] * 4
    figures = [
        plots.heat_map(case.summary, names=names),
        plots.topic_map(case.summary, names=names),
        plots.effects(case.assess().effects, label=MATH + "1", names=names),
        plots.confusion(documents),
        plots.shares_over_time(
            documents, pd.date_range("2020", periods=400, tz="UTC"), names=names
        ),
        plots.coherence_against_diversity(fits),
        plots.comparison(fits),
    ]
    for figure in figures:
        assert figure.canvas.manager is None
        assert any(MATH in text for text in texts_of(figure))
    assert dict(matplotlib.rcParams) == before


@pytest.mark.filterwarnings("error")
def test_chinese_labels_find_a_font():
    if len(literal(["酒店"])["fontfamily"]) == 1:
        pytest.skip("No installed font has Chinese characters")
    assert "酒店" in texts_of(plots.heat_map(np.eye(2), labels=["酒店", "服务"]))


def test_the_heat_map_puts_each_labels_topics_together():
    weights = np.array([[0.1, 0.7, 0.2, 1.0], [0.9, 0.3, 0.8, 0.0]])
    axes = plots.heat_map(weights).axes[0]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["3", "1", "0", "2"]
    assert axes.images[0].get_array()[0].tolist() == [1.0, 0.7, 0.1, 0.2]


def test_on_the_map_a_label_lies_nearest_to_its_topic():
    topics, labels = map_positions(planted(n_topics=8, n_labels=8).summary)
    nearest = np.linalg.norm(labels[:, None] - topics, axis=2).argmin(axis=1)
    assert nearest.tolist() == list(range(8))


@pytest.mark.parametrize("topic_word", [np.ones((1, 3)), np.ones((6, 3)), np.eye(2), np.eye(4)])
def test_the_map_takes_few_or_identical_topics(topic_word):
    places = plots.topic_map(topic_word).axes[0].collections[0].get_offsets()
    assert places.shape == (len(topic_word), 2)
    assert np.isfinite(places).all()


def test_error_figures_use_only_held_out_rows(documents):
    assert plots.confusion(documents).axes[0].images[0].get_array().shape == (3, 3)
    assert sum(int(text.get_text()) for text in plots.confusion(documents).axes[0].texts) == 160
    numbers = documents.assign(target=np.arange(400.0), prediction=1.0)
    dots = plots.predicted_against_actual(numbers).axes[0].collections[0].get_offsets()
    assert dots[:, 1].tolist() == list(range(160))


def test_calibration_shows_the_share_right_in_the_users_own_axes():
    table = pd.DataFrame({"target": [1.0, 1, 1, 0, np.nan], "prediction": 1, "confidence": 0.9})
    figure = Figure()
    assert plots.calibration(table, ax=figure.subfigures(2)[0].add_subplot()) is figure
    assert figure.axes[0].lines[0].get_xydata()[0] == pytest.approx([0.9, 0.75])


def test_a_comparison_without_scores_drops_that_panel(fits):
    assert len(plots.comparison(fits).axes) == 6
    figure = plots.comparison(fits.assign(score=np.nan))
    assert len(figure.axes) == 5
    assert [text.get_text() for text in figure.legends[0].texts] == [MATH, "_etm", "Recommended"]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_mistakes_are_input_errors(case, documents):
    for call, message in [
        (lambda: plots.heat_map(planted("number").summary), "classifier"),
        (lambda: plots.heat_map(np.eye(2), labels=["one"]), "2 labels"),
        (lambda: plots.effects(case.assess().effects), "label must be one of"),
        (lambda: plots.effects(documents), "result.effects"),
        (lambda: plots.confusion(documents.assign(split="train")), "no held-out rows"),
        (lambda: plots.predicted_against_actual(documents), "not a number"),
        (lambda: plots.shares_over_time(documents, [2020]), "1 times"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
