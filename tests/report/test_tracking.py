"""The page of a tracked wave."""

import pytest

from supertopics.report import render_tracking, tracking_finding
from tests.report.cases import HOSTILE
from tests.report.test_browser import FAULTS

PAIR = {"by": "wave", "segment": "q3.csv", "against": "q1.csv", "label": ""}
WAITING = {"theme": "Waiting", "side": "lower", "sentiment": "complaint", "topics": [1]}
ROSE = {"share": 0.3, "share_against": 0.1, "change": 0.2, "low": 0.15, "high": 0.25}
UNCLEAR = ROSE | {"side": "", "p_adjusted": None, "clear": False}


def levels(values, **row):
    blank = dict.fromkeys(["theme", "side", "sentiment", "label"], "") | {"texts": 500}
    return [
        blank
        | dict.fromkeys(["share", "mean"], value)
        | {"wave": f"q{n + 1}.csv", "low": value - 0.03, "high": value + 0.03}
        | {"change": value - values[n - 1] if n else None, "p_adjusted": 0.0 if n == 2 else None}
        | row
        for n, value in enumerate(values)
    ]


CHANGED = {
    "source": "q3.csv",
    "against": "q1.csv",
    **{"target": "stars", "unit": "points", "measure": "", "better": "high", "weight": "w"},
    "can_adopt": True,
    "versions": {"supertopics": "0"},
    "read": {"rows": 520, "with_text": 510, "non_answers": 10, "labelled": 400}
    | {"effective": 350.2, "fitted_texts": 900},
    "trusted": False,
    "cautions": ["The predictions are 0.4 too high.", "They are further off."],
    "notes": [HOSTILE],
    "new_topics": [
        {"name": "Parking", "description": HOSTILE, "words": ["valet"], "example": HOSTILE}
        | {"share": 0.25, "low": 0.2, "high": 0.3, "word_shares": [0.004, 0.12], "is_new": True}
        | {"share_before": 0.004, "sentiments": {"praise": 0.1, "complaint": 0.9}, "widens": None}
    ],
    "themes": [
        WAITING | ROSE | {"p_adjusted": 0, "clear": True},
        UNCLEAR
        | {"theme": "Doors", "topics": [2], "doubt": "subject"}
        | {"spillover": {"subject": "Parking", "elsewhere": 0.11}},
        UNCLEAR | {"theme": "Music", "topics": [3], "doubt": "chance"},
    ],
    "gaps": [
        PAIR
        | WAITING
        | ROSE
        | {"topics": "1", "p_adjusted": 0, "contribution": -0.2, "low": -0.3, "high": -0.1},
        PAIR
        | {"theme": "(unexplained)", "side": "", "sentiment": "", "topics": ""}
        | {"contribution": -0.3},
    ],
    "comparisons": [
        PAIR
        | {"period": True, "n": 500, "n_against": 900, "mean": 3.0, "mean_against": 3.5}
        | {"gap": -0.5, "low": -0.6, "high": -0.4, "p_adjusted": 0, "thin": False}
    ],
    "trend": [
        *levels([3.5, 3.4, 3.0]),
        *levels([0.2, 0.2, 0.42], theme="Waiting"),
        *levels([0.1, 0.1, 0.3], **WAITING),
    ],
    "predictions": [{"label": "", "predicted": 3.4, "predicted_before": 3.5, "actual": 3.0}],
    "score": {"name": "r2", "value": -0.12, "before": 0.62},
}
QUIET = CHANGED | {
    **{key: [] for key in ("cautions", "new_topics", "gaps", "comparisons")},
    "trusted": True,
    "score": None,
    "themes": CHANGED["themes"][2:],
    "trend": [*levels([0.1, 0.3], theme="Music"), *levels([0.1, 0.3], **WAITING)],
}
OLD_MODEL = QUIET | {
    "themes": [dict.fromkeys(CHANGED["themes"][0]) | WAITING | {"share": 0.3}],
    "trend": [],
}


def test_the_opening_says_what_is_new_what_changed_and_what_not_to_trust():
    answer, gap, warning, score, *reasons, swollen, base = tracking_finding(CHANGED)
    assert answer == (
        "“Parking” is a new subject, in 25% of texts. Complaints about “Waiting” changed most: "
        "they rose from 10% of texts to 30%. That is against q1.csv. Since q2.csv, complaints "
        "about “Waiting” rose most."
    )
    assert "0.50 stars lower" in gap and "accounts for 0.20" in gap
    assert warning.startswith("Do not rely") and reasons == CHANGED["cautions"]
    assert "R² is −0.12, against 0.62" in score and "“Doors” is no finding" in swollen
    assert "500 texts (effective base 350), weighted by “w”" in base


def test_a_theme_leads_as_a_whole_if_that_moved_much_further():
    trend = [*levels([0.2, 0.6], theme="Waiting"), *levels([0.1, 0.3], **WAITING)]
    answer = tracking_finding(CHANGED | {"trend": trend})[0]
    assert answer.startswith("“Waiting” changed most: it rose from 20% of texts to 60%.")


def test_a_quiet_wave_and_an_old_model_claim_no_change():
    assert tracking_finding(QUIET)[0] == "No theme clearly rose or fell. No new subject stands out."
    answer, limit, _ = tracking_finding(OLD_MODEL)
    assert answer == "The most mentioned theme is complaints about “Waiting”, in 30% of texts."
    assert "nothing to compare" in limit


@pytest.mark.parametrize("data", [CHANGED, QUIET, OLD_MODEL], ids=["changed", "quiet", "old"])
def test_the_page_fits_a_phone_and_its_links_lead_somewhere(show, data):
    page = show(render_tracking(data), width=320)
    assert page.evaluate(FAULTS) == []
    assert page.evaluate("[...document.links].every((link) => document.querySelector(link.hash))")
    assert HOSTILE in page.inner_text("body")


def test_each_figure_says_what_it_is_and_downloads_have_the_charts_names(show, saved):
    page = show(render_tracking(CHANGED), width=1280)
    assert "The word “valet” went from 0.4% of texts to 12%" in page.inner_text("#new")
    assert page.locator("header .caution").count() == 1
    assert page.locator("#changes tbody th").all_inner_texts() == [
        "Complaints about Waiting",
        "Doors may be texts on “Parking” (elsewhere 11%)",
        "Music could be chance",
    ]
    for button in (
        '#changes [value="csv"]',
        '#changes [value="svg"]',
        '#trend [value="svg"] >> nth=1',
    ):
        file = saved(page.locator(button))
        assert "themes" in file.name and "Complaints about Waiting" in file.read_text("utf-8")
