"""report_data.json opens whole in every format, and only its own faults are blamed on it."""

from dataclasses import replace

import pytest

from supertopics.core.errors import InputError
from supertopics.core.notes import Quote, Severity, caution, notice
from supertopics.core.themes import Themes
from supertopics.report import finding, read_report, regrouped, render_report
from supertopics.report.data import Remark
from tests.evaluation.studies import planted
from tests.report.cases import data_for, read, report_data, section, stored


@pytest.mark.parametrize("folder", ["folder", "releases/8e20d14/folder"])
def test_a_released_report_is_drawn_whole_and_can_be_regrouped(folder):
    data = stored(folder)
    page = render_report(read_report(data))
    assert data["version"] == 1
    for topic in data["topics"]:
        quoted = [piece for document in topic["documents"] for piece in document["quote"][1::2]]
        assert all(word in read(page) for word in [topic["name"], *topic["words"], *quoted])
    n_effects = sum(
        effect["significant"] for topic in data["topics"] for effect in topic["effects"]
    )
    assert 0 < section(page, "effects").count('class="clear"') == n_effects
    assert "The most typical texts." in page and "at random" not in section(page, "themes")
    first, second, third, *others = Themes.of_names([topic["name"] for topic in data["topics"]])
    edits = (
        replace(first, theme="Both"),
        replace(second, theme="Both"),
        replace(third, dropped=True),
    )
    edited = regrouped(read_report(data), Themes((*edits, *others)), None)
    assert read_report(edited.to_json()) == edited
    page = render_report(edited)
    assert page.count('<details class="row theme') == len(data["topics"]) - 2
    assert f"<bdi>{third.name}</bdi>" not in page


def test_in_a_released_report_a_thin_period_or_a_topic_that_hardly_varies_is_no_headline():
    data = stored("releases/8e20d14/folder")
    effects = [topic["effects"][0] for topic in data["topics"]]
    for effect, estimate in zip(effects, (9.0, 1.0, -1.0), strict=True):
        effect.update(estimate=estimate, significant=True, extrapolated=estimate == 9)
    data["timeline"] = {"names": list("abc"), "places": [0, 0.5, 1], "sizes": [90, 2, 90]}
    data["timeline"]["shares"] = [[0.1, 0.9, 0.2]] * 3
    assert f"difference for “{data['topics'][1]['name']}”" in finding(read_report(data))[0]
    page = render_report(read_report(data))
    assert page.count(">extrapolated<") == 1
    assert page.count("Peak 20%, c") == 3


@pytest.mark.parametrize("folder", ["releases/da470a5/folder", "releases/da470a5/passage-folder"])
def test_a_report_of_the_second_format_keeps_its_drivers_and_its_texts(folder):
    data = stored(folder)
    text = read(render_report(read_report(data)))
    quotes = [document["quote"] for topic in data["topics"] for document in topic["documents"]]
    assert quotes and all("".join(quote) in text for quote in quotes)
    assert [row.impact for row in read_report(data).drivers.rows] == [
        row["impact"] for row in data["drivers"]["rows"]
    ]
    assert "no part that is sure enough" not in text


def test_the_file_keeps_each_notes_code_and_severity_and_quotes_only_if_it_may():
    notes = [notice("odd_cell", "A cell is odd{cell:, such as %s}.", cell=Quote("secret"))]
    options = {"notes": notes, "cautions": [caution("leak", "It leaks.")]}
    data = report_data(planted(n_rows=12), quotes=False, **options)
    assert data.notes[0] == Remark("odd_cell", Severity.NOTICE, "A cell is odd.")
    assert data.cautions == [Remark("leak", Severity.CAUTION, "It leaks.")]
    assert "too_few_for_intervals" in [note.code for note in data.notes]


def with_first_topic(data, **changes):
    return data | {"topics": [data["topics"][0] | changes, *data["topics"][1:]]}


@pytest.mark.parametrize("folder", ["folder", "releases/da470a5/folder", None])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: [], "damaged"),
        (lambda data: data | {"version": 99}, "newer supertopics"),
        (lambda data: {"version": data["version"]}, "damaged"),
        (lambda data: data | {"topics": []}, "damaged .it lacks topics"),
        (lambda data: data | {"topics": [{"name": "x"}]}, "damaged ./topics/0/words is missing"),
        (lambda data: with_first_topic(data, share="much"), "/topics/0/share is an unexpected str"),
        (lambda data: with_first_topic(data, label=77), "damaged .it lacks labels"),
        (lambda data: with_first_topic(data, side="left"), "unknown side"),
    ],
)
def test_a_damaged_file_is_named_as_such(folder, damage, message):
    with pytest.raises(InputError, match=message):
        read_report(damage(stored(folder) if folder else data_for("labels").to_json()))


@pytest.mark.parametrize("folder", ["folder", "releases/da470a5/passage-folder", None])
def test_whichever_entry_is_lost_the_file_is_either_drawn_or_named_as_damaged(folder):
    data = stored(folder) if folder else data_for("labels with everything").to_json()
    for key in data:
        for damaged in ({k: v for k, v in data.items() if k != key}, data | {key: None}):
            try:
                finding(read_report(damaged))
            except InputError as error:
                assert "damaged" in str(error)


def test_a_fault_of_our_own_is_not_blamed_on_a_file(monkeypatch):
    monkeypatch.setattr("supertopics.report.page.View", lambda *_: {}["slip"])
    with pytest.raises(KeyError, match="slip"):
        render_report(read_report(stored("releases/da470a5/folder")))
