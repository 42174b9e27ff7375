"""The page of a tracked wave."""

import pytest

from supertopics.report import render_tracking, tracking_finding
from tests.report.cases import HOSTILE
from tests.report.test_browser import FAULTS

PAIR = {"by": "wave", "segment": "q2.csv", "against": "q1.csv", "label": ""}
WAITING = {"theme": "Waiting", "side": "lower", "share": 0.3, "share_against": 0.1}
CHANGED = {
    "source": "q2.csv",
    "against": "q1.csv",
    "target": "stars",
    "versions": {"supertopics": "0"},
    "read": {"rows": 500, "with_text": 500, "labelled": 400, "fitted_texts": 900},
    "trusted": False,
    "cautions": ["The predictions are 0.4 too high."],
    "notes": [HOSTILE],
    "new_topics": [
        {"name": "parking", "words": ["parking", HOSTILE], "example": HOSTILE, "is_new": True}
        | {"share": 0.2, "low": 0.17, "high": 0.24, "share_before": 0.0}
    ],
    "themes": [
        WAITING
        | {"topics": [1], "change": 0.2, "low": 0.15, "high": 0.25, "p_adjusted": 0, "clear": True}
    ],
    "gaps": [
        PAIR
        | WAITING
        | {"topics": "1", "p_adjusted": 0, "contribution": -0.2, "low": -0.3, "high": -0.1},
        PAIR | {"theme": "(unexplained)", "side": "", "topics": "", "contribution": -0.3},
    ],
    "comparisons": [
        PAIR
        | {"period": True, "n": 500, "n_against": 900, "mean": 3.0, "mean_against": 3.5}
        | {"gap": -0.5, "low": -0.6, "high": -0.4, "p_adjusted": 0, "thin": False}
    ],
    "predictions": [{"label": "", "predicted": 3.4, "predicted_before": 3.5, "actual": 3.0}],
    "score": {"name": "r2", "value": 0.31, "before": 0.62},
}
QUIET = CHANGED | {
    **{key: [] for key in ("cautions", "new_topics", "gaps", "comparisons")},
    "trusted": True,
    "score": None,
    "themes": [CHANGED["themes"][0] | {"clear": False}],
}
OLD_MODEL = QUIET | {
    "themes": [
        dict.fromkeys(CHANGED["themes"][0]) | WAITING | {"topics": [1], "share_against": None}
    ]
}


def test_the_opening_says_what_is_new_what_changed_and_what_not_to_trust():
    answer, gap, caution, score = tracking_finding(CHANGED)
    assert answer.startswith("“parking” is a new subject: it comes up in 20% of texts, against 0%")
    assert answer.endswith("it rose from 10% of texts to 30%.")
    assert gap.startswith("stars is 0.50 lower in q2.csv than in q1.csv (3.00 against 3.50).")
    assert "accounts for 0.20 of the gap of 0.50" in gap
    assert caution.startswith("Do not rely on") and caution.endswith("0.4 too high.")
    assert "is 31%; it was 62%" in score


def test_a_quiet_wave_and_an_old_model_claim_no_change():
    assert "None of the model’s themes clearly rose or fell" in tracking_finding(QUIET)[0]
    answer, limit = tracking_finding(OLD_MODEL)
    assert answer == "The most mentioned theme is “Waiting” (lower side), in 30% of texts."
    assert "nothing to compare" in limit


@pytest.mark.parametrize("data", [CHANGED, QUIET, OLD_MODEL], ids=["changed", "quiet", "old"])
def test_the_page_fits_a_phone_and_its_figure_can_be_saved(show, saved, data):
    page = show(render_tracking(data), width=320)
    assert page.evaluate(FAULTS) == []
    assert page.evaluate("[...document.links].every((link) => document.querySelector(link.hash))")
    assert HOSTILE in page.inner_text("body")
    assert "Waiting" in saved(page.locator('#changes [value="svg"]')).read_text(encoding="utf-8")
