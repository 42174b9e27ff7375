"""Merging, dropping and renaming topics, in Python and in a saved folder."""

import errno
import json
import shutil
import sqlite3
import warnings
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import supertopics as st
from supertopics.core import progress
from supertopics.core.codebook import themes_to_code
from supertopics.core.options import ReadOptions
from supertopics.jobs.codebook import read_codebook
from supertopics.jobs.folder import open_folder, write_folder
from supertopics.jobs.log import Drop, Move, Rename
from supertopics.jobs.revising import apply_edits
from tests.compatibility import freeze
from tests.planted import tickets

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
TICKETS = tickets(400).assign(
    id=lambda table: "=" + table["id"], team=lambda table: np.where(table.index % 2, "day", "night")
)
EDIT = {0: "=Wait; now", 2: "=Wait; now", 3: None}


@pytest.fixture(scope="module")
def result():
    model = st.SLDARegressor(5, n_sweeps=15, n_chains=2)
    return st.analyze(TICKETS, text="text", target="hours", id="id", segment="team", model=model)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("saved"))


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "out")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_topics(folder, change, **how):
    topics = pd.read_csv(folder / "topics.csv", keep_default_na=False)
    change(topics).to_csv(folder / "topics.csv", index=False, **how)


def as_edited(topics):
    return topics.assign(theme=topics["topic"].map(EDIT)).query("topic != 3")[::-1]


def test_merged_topics_are_one_theme_and_a_dropped_one_is_none(result):
    edited, names = result.with_themes(EDIT), result.topics["name"]
    assert set(edited.drivers["topics"]) == {"0|2", "1", "4"}
    assert set(edited.gaps["theme"]) == {"=Wait; now", names[1], names[4], "(unexplained)"}
    assert edited.gaps["contribution"].sum() == pytest.approx(result.gaps["contribution"].sum())
    assert edited.topics["topic"].tolist() == [0, 1, 2, 4]

    before, after = result.documents, edited.documents
    pd.testing.assert_frame_equal(after.loc[:, :"topic_4"], before.loc[:, :"topic_4"])
    np.testing.assert_allclose(after["theme_=Wait; now"], before["topic_0"] + before["topic_2"])
    either = [bool({names[0], names[2]} & set(cell.split("|"))) for cell in before["themes"]]
    assert ["=Wait; now" in cell.split("|") for cell in after["themes"]] == either
    assert edited.drivers.set_index("topics")["mentions"]["0|2"] == sum(either) > 0
    assert not any(names[3] in cell.split("|") for cell in after["themes"])
    expected = after.drop(columns=["split", "target", "checked"])
    pd.testing.assert_frame_equal(edited.model.predict_table(TICKETS), expected)
    assert len(result.drivers) == len(result.topics) == 5, "the first analysis is left as it was"


def test_an_edit_in_python_is_undone(result):
    undone = result.with_themes(EDIT).with_themes(dict.fromkeys(EDIT, ""))
    for table in ("topics", "documents", "drivers", "gaps", "effects"):
        pd.testing.assert_frame_equal(getattr(undone, table), getattr(result, table))


def test_report_gives_the_files_of_with_themes_and_can_be_undone(result, saved, folder, tmp_path):
    wanted = result.with_themes(EDIT).save(tmp_path / "wanted")
    edit_topics(folder, as_edited, sep=";")
    apply_edits(folder)
    found = contents(folder)
    for name in ("drivers.csv", "gaps.csv", "model.zip", "report.html", "metrics.json"):
        assert found[name] == (wanted / name).read_bytes(), name
    documents = [pd.read_csv(place / "documents.csv") for place in (folder, wanted)]
    pd.testing.assert_frame_equal(*documents, atol=1e-7)
    assert documents[0]["id"][0] == "'=00000" and documents[0]["themes"].str.match("'=").any()

    shutil.copyfile(saved / "topics.csv", folder / "topics.csv")
    apply_edits(folder)
    assert contents(folder) | {"project.sqlite": 0} == contents(saved) | {"project.sqlite": 0}
    merged, undone = (
        [Move(0, theme), Move(2, theme), Drop(3, bool(theme))] for theme in (EDIT[0], "")
    )
    assert [list(step.edits) for step in open_folder(folder).log] == [merged, undone]


def test_a_row_with_only_its_number_brings_a_topic_back(saved, folder):
    edit_topics(folder, lambda topics: topics.drop(3))
    apply_edits(folder)
    edit_topics(folder, lambda topics: pd.concat([topics, pd.DataFrame({"topic": [3]})]))
    apply_edits(folder)
    assert (folder / "drivers.csv").read_bytes() == (saved / "drivers.csv").read_bytes()


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1250", "Dlouhé čekání"), ("gbk", "等待时间"), ("mac_roman", "Café")]
)
def test_names_are_read_in_the_encoding_that_is_given(folder, encoding, name):
    rename = lambda topics: topics.assign(name=[name, *topics["name"][1:]])  # noqa: E731
    edit_topics(folder, rename, encoding=encoding, errors="replace")
    apply_edits(folder, ReadOptions(encoding=encoding))
    assert st.load(folder).topic_names[0] == name
    assert pd.read_csv(folder / "effects.csv")["name"][0] == name


def test_a_name_that_lost_its_letters_in_saving_is_no_edit(folder):
    edit_topics(folder, lambda topics: topics.assign(name=["等待 time", *topics["name"][1:]]))
    apply_edits(folder)
    edit_topics(folder, lambda topics: topics, encoding="cp1252", errors="replace")
    apply_edits(folder)
    assert st.load(folder).topic_names[0] == "等待 time"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda topics: topics[:0], "Every row of topics.csv has been deleted"),
        (lambda topics: topics.assign(topic=topics["topic"] + 1), "topic '5' in its row 5"),
        (lambda topics: topics.assign(topic=0), "two different rows for topic 0"),
        (lambda topics: topics.drop(columns="topic"), "no column 'topic'"),
    ],
)
def test_a_mistake_in_topics_csv_changes_nothing(folder, change, message):
    edit_topics(folder, change)
    before = contents(folder)
    with pytest.raises(st.InputError, match=message):
        apply_edits(folder)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("edit", "message"),
    [({5: "x"}, "no topic 5"), ({0: 1}, "text or None"), (dict.fromkeys(range(5)), "at least one")],
)
def test_a_mistake_in_with_themes_is_named(result, edit, message):
    with pytest.raises(st.InputError, match=message):
        result.with_themes(edit)


def test_a_reshaped_documents_csv_is_left_alone(folder):
    (folder / "documents.csv").write_text("my;own\n1;2\n")
    edit_topics(folder, as_edited)
    with pytest.warns(st.SupertopicsWarning, match="keeps its earlier themes"):
        apply_edits(folder)
    assert (folder / "documents.csv").read_text() == "my;own\n1;2\n"
    assert "0|2" in (folder / "drivers.csv").read_text(encoding="utf-8")


def test_a_new_fit_keeps_applied_edits_and_sets_the_others_aside(result, folder):
    edit_topics(folder, as_edited)
    drivers = apply_edits(folder).findings.drivers
    edit_topics(folder, lambda topics: topics.replace({"name": {topics["name"][1]: "Mine"}}))
    edited = (folder / "topics.csv").read_bytes()
    result.save(folder)
    assert (folder / "topics.earlier.csv").read_bytes() == edited
    assert (
        open_folder(folder).with_themes(open_folder(folder).themes).findings.drivers.equals(drivers)
    )


def test_a_folder_of_format_1_takes_themes_and_says_what_needs_a_new_fit(result, tmp_path):
    folder = shutil.copytree(freeze.FOLDER, tmp_path / "old")
    edit_topics(folder, lambda topics: topics.assign(theme=["Both", "Both", "", "", "", ""]))
    with pytest.warns(st.SupertopicsWarning, match="need a new fit"):
        apply_edits(folder)
    assert "theme_Both" in st.load(folder).predict_table(["invoice"])
    saved_metrics = json.loads((freeze.FOLDER / "metrics.json").read_text())
    assert json.loads((folder / "metrics.json").read_text()) == saved_metrics

    (folder / "gaps.csv").write_text("my own")
    with pytest.raises(st.InputError, match=r"gaps\.csv that no earlier run there wrote"):
        result.save(folder)


def test_a_codebook_is_read_however_it_was_saved(tmp_path):
    codebook = {"Čekání": "Dlouhé fronty, pomalá obsluha", "Jídlo": ""}
    table = pd.DataFrame({"Theme": list(codebook), "Description": list(codebook.values())})
    table.to_csv(tmp_path / "a.csv", index=False, sep=";", encoding="cp1250")
    table.to_excel(tmp_path / "a.xlsx", index=False)
    for given in (tmp_path / "a.csv", tmp_path / "a.xlsx", table, codebook):
        found, note = read_codebook(given, "cp1250")
        assert themes_to_code(found) == codebook and "'Čekání', 'Jídlo'" in str(note)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("theme,description\nFood,a\nfood ,b\n", "'food' twice"),
        ("theme,description\nFood,a\n,b\n", "a description but no theme"),
        ("theme,description\n", "no themes"),
        ("theme,parent\nFood,Meal\nMeal,food\nWine,\n", "'Food', 'Meal' are each other's parents"),
        ("subject,meaning\nFood,a\n", "no column 'theme'"),
        ("theme,Beschreibung\nFood,a\n", "'Beschreibung' would go unread"),
    ],
)
def test_a_mistake_in_a_codebook_is_named(tmp_path, lines, message):
    (tmp_path / "codes.csv").write_text(lines)
    with pytest.raises(st.InputError, match=message):
        read_codebook(tmp_path / "codes.csv", None)


@pytest.mark.parametrize(
    "lines",
    [
        "Theme,Definition\nCafé,how it tastes\n",
        "Code;Code name;CODE DEFINITION;Owner\r\nA1;Café;how it tastes;Ann\r\n;;;\r\n",
        "sep=;\r\nmeaning ;themes\r\nhow it tastes;Café\r\n",
        "Our codebook,\n,\nCategory,Theme description\nCafé,how it tastes\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_codebook_may_have_the_usual_headings(tmp_path, lines, encoding):
    (tmp_path / "codes.csv").write_bytes(lines.encode(encoding))
    codebook, note = read_codebook(tmp_path / "codes.csv", None)
    assert themes_to_code(codebook) == {"Café": "how it tastes"} and ("'Owner'" in str(note)) == (
        "Owner" in lines
    )


@pytest.mark.parametrize(
    ("page", "name"),
    [
        ("cp1252", "voilà"),
        ("cp1250", "čekání"),
        ("cp1251", "я"),
        ("gbk", "等待"),
        ("cp1253", "ώρα"),
    ],
)
def test_names_that_excel_has_garbled_are_no_edit(result, tmp_path, page, name):
    own = result.with_themes({})
    own.topics.loc[0, "name"] = name
    path = own.save(tmp_path) / "topics.csv"
    opened = path.read_text(encoding="utf-8-sig").encode().decode(page, "replace")
    path.write_text(opened.replace(f"1,{own.topics['name'][1]},", "1,CafÃ© crÃ¨me,"), "utf-8-sig")
    apply_edits(tmp_path)
    assert st.load(tmp_path).topic_names[:2] == [name, "Café crème"]


@pytest.mark.parametrize(
    "how",
    [
        {"sep": ";", "decimal": ",", "lineterminator": "\r\n", "encoding": "utf-8-sig"},
        {"sep": "\t", "encoding": "utf-16", "float_format": "%.2f"},
        {"float_format": "{:.1%}".format, "quoting": 2},
    ],
)
@pytest.mark.filterwarnings("error::supertopics.SupertopicsWarning")
def test_a_spreadsheets_own_changes_are_no_edit(folder, how):
    edit_topics(folder, lambda t: t.assign(name=["Café", *t["name"][1:]])[::-1], **how)
    apply_edits(folder)
    assert st.load(folder).topic_names[0] == "Café"


@pytest.fixture(scope="module")
def other():
    model = st.SLDARegressor(5, n_sweeps=15, n_chains=2)
    return st.analyze(TICKETS, text="text", target="hours", model=model, seed=1)


@pytest.mark.parametrize(
    "names", [["topics.csv"], ["project.sqlite"], ["model.zip"], ["model.zip", "project.sqlite"]]
)
def test_another_fits_file_is_refused(other, folder, tmp_path, names):
    other.save(tmp_path / "other")
    for name in names:
        shutil.copy(tmp_path / "other" / name, folder)
    before = contents(folder)
    with pytest.raises(st.InputError, match=f"{names[-1]} is from another fit"):
        apply_edits(folder)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["topics.csv", "model.zip"])
def test_another_fits_file_is_refused_in_a_folder_of_format_1(tmp_path, name):
    folder = shutil.copytree(freeze.FOLDER, tmp_path / "old")
    six = st.analyze(TICKETS, text="text", target="hours", model=st.SLDARegressor(6, n_sweeps=15))
    shutil.copy(six.save(tmp_path / "other") / name, folder)
    with pytest.raises(st.InputError, match=f"{name} is from another fit"):
        apply_edits(folder)


def test_a_report_that_a_refit_overtakes_writes_nothing(other, folder):
    opened = open_folder(folder)
    refitted = contents(other.save(folder))
    with pytest.raises(st.InputError, match="while this command worked"):
        write_folder(opened.edited([Rename(0, "Mine")], ""), folder, {})
    assert contents(folder) == refitted


def test_edits_that_are_not_read_are_named_and_kept(result, folder):
    edit_topics(folder, lambda topics: topics.assign(side=["", "lower", "", "", ""]))
    drivers = pd.read_csv(folder / "drivers.csv").assign(theme="Mine").to_csv(index=False)
    (folder / "drivers.csv").write_text(drivers)
    with pytest.warns(st.SupertopicsWarning) as said:
        apply_edits(folder)
    assert "side of topic 1" in str(said[-1].message)
    assert (folder / "drivers.earlier.csv").read_text() == drivers
    (folder / "gaps.csv").write_text("my own")
    result.save(folder)
    assert {path.name for path in folder.glob("*earlier*")} == {
        f"{name}.earlier.csv" for name in ("drivers", "gaps", "topics")
    }


@pytest.mark.parametrize("command", ["fit", "report"])
def test_a_full_disk_brings_no_claim_that_anything_was_done(result, folder, monkeypatch, command):
    edit_topics(folder, as_edited)
    (folder / "documents.csv").write_text("my;own\n1;2\n")
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
    notes = []
    with (
        warnings.catch_warnings(record=True) as said,
        progress.notes_to(notes.append),
        pytest.raises(st.SupertopicsError, match="Free some space"),
    ):
        warnings.simplefilter("always", st.SupertopicsWarning)
        result.save(folder) if command == "fit" else apply_edits(folder)
    assert not said and not notes


def test_saving_without_quotes_clears_what_an_earlier_fit_left(folder):
    edit_topics(folder, lambda topics: topics.assign(name="Mine", example="Zebulon wrote"))
    (folder / ".supertopics-embeddings").mkdir()
    model = st.SLDARegressor(2, n_sweeps=15)
    st.analyze(TICKETS, text="text", target="hours", model=model, quotes=False).save(folder)
    assert b"Zebulon" not in b"".join(contents(folder).values())
    assert set(pd.read_csv(folder / "topics.earlier.csv")["name"]) == {"Mine"}


def test_a_folder_without_its_model_keeps_its_themes(folder):
    edit_topics(folder, as_edited)
    apply_edits(folder)
    (folder / "model.zip").unlink()
    before = contents(folder)
    apply_edits(folder)
    assert contents(folder) == before


def test_documents_csv_catches_up_once_it_is_put_back(saved, folder):
    (folder / "documents.csv").unlink()
    edit_topics(folder, as_edited)
    apply_edits(folder)
    shutil.copyfile(saved / "documents.csv", folder / "documents.csv")
    apply_edits(folder)
    assert "theme_=Wait; now" in pd.read_csv(folder / "documents.csv")


def test_a_new_fit_keeps_the_users_own_columns_aside(result, folder):
    edit_topics(folder, lambda topics: topics.assign(notes="ask Finance"))
    result.save(folder)
    assert "ask Finance" in (folder / "topics.earlier.csv").read_text(encoding="utf-8")


def test_saving_applies_edits_to_the_objects_that_the_user_holds(result, tmp_path):
    own = result.with_themes({})
    model, topics, own.documents = own.model, own.topics, own.documents[["row", "prediction"]]
    for name in "AB":
        model.topic_names[0], topics.loc[1, "name"] = name, name.lower()
        assert st.load(own.save(tmp_path)).topic_names[:2] == [name, name.lower()]
        assert name in own.drivers["theme"].tolist()
    own.topics = topics.head(4)
    with pytest.warns(st.SupertopicsWarning, match="left out of the themes: 4"):
        own.save(tmp_path)


def test_track_reads_the_target_as_the_fit_did_and_its_folder_is_safe(tmp_path):
    table = TICKETS.assign(hours=TICKETS["hours"].where(TICKETS["kind"] != "billing"))
    model = st.SLDARegressor(3, n_sweeps=15, n_chains=2)
    fitted = st.analyze(table, text="text", target="hours", fill_blanks=0, model=model)
    wave = fitted.model.track(table.rename(columns={"text": "body"}), text="body")
    assert wave.documents["target"].tolist() == table["hours"].fillna(0).tolist()
    with pytest.raises(st.InputError, match="holds a tracked wave"):
        fitted.save(wave.save(tmp_path))


def test_the_folder_keeps_the_texts_passages_and_log(result, tmp_path):
    edited = result.with_themes(EDIT)
    edited.topics.loc[1, "name"] = "Mine"
    opened, held = open_folder(edited.save(tmp_path)), edited.project()
    assert opened.log == held.log and opened.log[-1].edits == (Rename(1, "Mine"),)
    assert opened.themes == st.load(tmp_path).themes() != opened.fitted == result.model.themes()
    assert opened.coding.corpus.texts == TICKETS["text"].tolist()
    assert opened.coding.corpus.ids == TICKETS["id"].tolist()
    for name in ("row", "start", "end", "topic", "probability", "contribution"):
        pair = (getattr(project.coding.passages, name) for project in (opened, held))
        np.testing.assert_array_equal(*pair)
    assert (opened.coding.passages.mentions(400, 5) == held.coding.mentions).all()


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM texts WHERE row = 7",
        "DELETE FROM state",
        "UPDATE mentions SET topic = topic + 5",
        "INSERT INTO log VALUES (1, 0, '', 1, 'drop', '{\"topic\": 9, \"dropped\": true}')",
        "DROP TABLE passages",
    ],
)
def test_a_damaged_project_is_named(folder, damage):
    with closing(sqlite3.connect(folder / "project.sqlite")) as database, database:
        database.execute(damage)
    with pytest.raises(st.InputError, match=r"project\.sqlite can't be used"):
        apply_edits(folder)


def test_a_users_long_header_is_not_taken_for_a_column_of_ours(saved, folder):
    own = {"Theme that the client prefers": "Theirs", "Example from the call centre": "Theirs"}
    edit_topics(folder, lambda topics: topics[["topic", "name"]].assign(**own))
    apply_edits(folder)
    assert (folder / "drivers.csv").read_bytes() == (saved / "drivers.csv").read_bytes()


def test_a_folder_of_format_2_becomes_a_project(tmp_path):
    folder = shutil.copytree(freeze.FOLDER.parent / "releases/da470a5/folder", tmp_path / "a b#?")
    before = pd.read_csv(folder / "drivers.csv").select_dtypes("number")
    for _ in range(2):
        apply_edits(folder)
        after = pd.read_csv(folder / "drivers.csv")[before.columns]
        pd.testing.assert_frame_equal(after, before, atol=1e-3)
    assert (folder / "project.sqlite").exists() and not (folder / "fit_data.zip").exists()
