"""What the page and the terminal say of checks, and the themes under their parents."""

from dataclasses import replace
from functools import cache

import pytest

from benchmarks.corrected_shares import CODERS, THEMES, simulated
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import assess_themes
from supertopics.report import accuracy_table, finding, opening, regrouped, render_report
from supertopics.report.formats import share_of_texts
from tests.evaluation.studies import planted
from tests.report.cases import read, report_data, sheets
from tests.report.test_browser import FAULTS

NESTED = Themes(tuple(replace(t, parent="both" * (n in (2, 5))) for n, t in enumerate(THEMES)))


@cache
def checked(n_checks, n_picked=20):
    found = assess_themes(
        simulated(CODERS["misses half"], n_checks, 0, n_picked=n_picked)[0], NESTED
    )
    page = report_data(planted("number", n_topics=len(NESTED)), NESTED)
    return replace(regrouped(page, NESTED, found), n_texts=3000), found


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        (
            (0, 0),
            "Nothing has been checked yet, so the coding’s accuracy is unknown.",
        ),
        ((10, 20), "30 texts are checked, 10 at random. Measuring"),
        ((50, 20), "shares are corrected by them, but not their effects."),
        ((400, 20), "In 400 random checks, the coding has a mean F1 of 0."),
        ((3000, 0), "Every text is checked"),
    ],
)
def test_the_opening_says_how_far_the_checks_go(counts, words):
    data, _ = checked(*counts)
    assert words in " ".join(finding(data)) and words in read(render_report(data))
    assert bool(accuracy_table(data).rows) == (counts[0] >= 50)


def test_the_sentence_the_tables_and_the_downloads_have_one_figure(show):
    data, found = checked(400)
    page, first = render_report(data), found.shares.iloc[0]
    share = share_of_texts(first["share"])
    assert share != share_of_texts(first["texts"] / 3000)
    items = [item for each in opening(data).lists for item in each.items]
    assert next(i for i in items if i.theme == "theme 0").detail.startswith(f"In {share} of texts")
    printed = next(row for row in accuracy_table(data).rows if row[0] == "theme 0")
    assert (printed[1], printed[-1]) == (share, f"{first['f1']:.2f}")
    header, *rows = sheets(page)["themes-by-size"]
    saved = dict(zip(header, next(row for row in rows if row[0] == "theme 0"), strict=True))
    figures = ["texts", "share", "share_low", "share_high", "precision", "recall", "f1"]
    assert [saved[name] for name in figures] == pytest.approx(list(first[figures]))
    names = [row[0] for row in rows]
    assert names[names.index("both") :][:3] == ["both", "theme 2", "theme 5"]
    marks = [row[-1] for row in sheets(page)["drivers-of-outcome"][1:]]
    assert marks == found.drivers.corrected.tolist()
    assert 0 < page.count("effect corrected") == sum(marks) < len(marks)
    assert show(page, width=320).evaluate(FAULTS) == []


def test_a_theme_that_was_added_after_the_fit_is_listed():
    data, _ = checked(400)
    blank = dict.fromkeys(["coherence", "stability", "coefficient"]) | {"share": 0.0}
    added = replace(data.topics[-1], words=[], distinctive=[], documents=[], **blank)
    assert 'id="theme-8"' in render_report(replace(data, topics=[*data.topics[:-1], added]))
