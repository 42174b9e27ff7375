"""Checks, edits of themes, undoing and refits, with the real default encoder."""

import errno
import pickle
import shutil
import sqlite3
import subprocess
import sys
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest

import supertopics as st
from supertopics.core.errors import InputError, SupertopicsError
from supertopics.core.predictions import SENTIMENTS
from supertopics.jobs import correcting, folder, revising
from supertopics.jobs.files import EMBEDDINGS, FIT_FILES, check_folder
from supertopics.models.passages.coder import _EXCLUSION
from tests.cli.conftest import run  # noqa: F401
from tests.compatibility import stored, text_rules
from tests.planted import tickets
from tests.reviews import reviews

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
REVIEWS = reviews(240, delivery=0.2)
BOOK = {"Food": "food, dishes, taste", "Staff": "waiter, staff, manners", "Price": "price, bill"}
COLUMNS = {"text": "review", "target": "stars", "id": "id", "model": "passages"}
FLAGS = [part for name, value in COLUMNS.items() for part in (f"--{name}", value)]
# This user also counts the lighting as Price, which no definition would.
WORDS = {
    "Food": "pasta|steak|soup|pizza|fish|curry|food",
    "Staff": "waiter|waitress|manager|host|server|bartender",
    "Price": "bill|price|total|cost|check|lighting",
}
TRUTH = pd.DataFrame({t: REVIEWS["review"].str.lower().str.contains(w) for t, w in WORDS.items()})
TRUTH = TRUTH.apply(lambda has: "|".join(has.index[has]), axis=1).set_axis(REVIEWS["id"])


def put_right(sheet):
    return sheet.assign(themes=TRUTH[sheet["id"]].to_numpy())


def read(path):
    return pd.read_csv(path, keep_default_na=False)


def sets(cells):
    return [set(filter(None, cell.split("|"))) for cell in cells]


def having(documents, theme):
    return np.array([theme in own for own in sets(documents["themes"])])


def files_of(place):
    return {path.name: path.read_bytes() for path in place.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("embeddings")


@pytest.fixture(scope="module")
def result(cache):
    return st.analyze(REVIEWS, **COLUMNS, codebook=BOOK, cache_dir=cache)


@pytest.fixture(scope="module")
def sheet(result):
    return put_right(result.sample(80))


@pytest.fixture(scope="module")
def corrected(result, sheet):
    return result.with_corrections(sheet)


@pytest.fixture
def out(result, cache, tmp_path):
    shutil.copytree(cache, result.save(tmp_path / "out") / EMBEDDINGS)
    return tmp_path / "out"


@pytest.fixture(scope="module")
def words():
    return st.analyze(tickets(200), text="text", target="kind", model="slda", topics=4, refit=False)


def test_a_checked_text_has_the_users_themes_everywhere(result, corrected, sheet):
    documents = corrected.documents.set_index("id")
    assert sets(documents.loc[sheet["id"], "themes"]) == sets(sheet["themes"])
    assert set(documents.index[documents["checked"] == 1]) == set(sheet["id"])
    mentions = corrected.mentions
    listed = mentions.groupby("id")["theme"].agg(set).reindex(documents.index).dropna()
    assert listed.tolist() == sets(documents.loc[listed.index, "themes"])
    assert (mentions["checked"] == mentions["id"].isin(sheet["id"])).all()
    assert corrected.themes.set_index("theme")["texts"]["Price"] == having(documents, "Price").sum()
    assert documents["prediction"].tolist() == result.documents["prediction"].tolist()
    assert not result.documents["checked"].any()


def test_the_rest_and_new_texts_are_coded_by_what_was_learnt(result, corrected, tmp_path):
    lit = REVIEWS["review"].str.contains("lighting") & (corrected.documents["checked"] == 0)
    before, after = (having(each.documents, "Price")[lit].mean() for each in (result, corrected))
    assert after > 0.8 > before
    model = st.load(corrected.save(tmp_path))
    table, unchecked = model.predict_table(REVIEWS), corrected.documents["checked"] == 0
    assert table["themes"][unchecked].equals(corrected.documents["themes"][unchecked])
    assert np.array_equal(table["prediction"], result.model.predict(REVIEWS))
    tracked = model.track(REVIEWS[lit].head(30)).documents
    assert having(tracked, "Price").mean() > 0.8
    explained = model.explain(REVIEWS["review"][0])
    assert explained.score == pytest.approx(result.model.explain(REVIEWS["review"][0]).score)
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        assert not any(b"was very friendly" in archive.read(n) for n in archive.namelist())


def test_sentiments_are_kept_even_two_to_a_passage_and_reach_the_drivers(result):
    row = result.mentions.query("theme == 'Food' and sentiment == 'praise'").iloc[0]
    sheet = pd.DataFrame({"row": [row["row"]], "themes": ["food:Complaint | FOOD: neutral"]})
    fixed = result.with_corrections(sheet)
    own = fixed.mentions[fixed.mentions["row"] == row["row"]]
    assert own[["theme", "sentiment"]].to_numpy().tolist() == [
        ["Food", "complaint"],
        ["Food", "neutral"],
    ]
    before, after = (
        each.drivers.query("theme == 'Food'").set_index("sentiment")["mentions"]
        for each in (result, fixed)
    )
    assert (after - before)[["praise", "complaint"]].tolist() == [-1, 1]


def test_only_an_unbroken_start_of_the_order_is_random(result, sheet):
    def n_random(analysis):
        return analysis.project().theme_data().checks.random.sum()

    later = result.with_corrections(sheet.drop(index=5).iloc[::-1])
    assert n_random(later) == 5
    assert later.sample(3)["id"].tolist() == result.sample(82)["id"][[5, 80, 81]].tolist()
    assert n_random(later.with_corrections(sheet.loc[[5]])) == 80
    doubtful = result.sample(20, doubtful=True)
    assert n_random(result.with_corrections(doubtful)) < 3


def test_accuracy_comes_from_a_coder_that_did_not_see_the_check(result, sheet):
    def coded(sheet):
        project = result.with_corrections(sheet).project()
        return project.coding.unseen[project.checked.rows.tolist().index(sheet["row"][0] - 1)]

    wrong = sheet.assign(themes=sheet["themes"].mask(sheet.index == 0, "Food|Staff|Price"))
    assert np.array_equal(coded(wrong), coded(wrong.assign(themes=["", *sheet["themes"][1:]])))


def test_a_quoted_text_that_loses_its_theme_is_no_longer_quoted(result):
    quoted = result.project().findings.page.topics[0]
    example = result.topics["example"][0]
    rows = {document.row for document in quoted.documents}
    rows |= set(REVIEWS.index[REVIEWS["review"].str.contains(example, regex=False)] + 1)
    fixed = result.with_corrections(pd.DataFrame({"row": sorted(rows), "themes": ""}))
    now = fixed.project().findings.page.topics[0].documents
    assert now and rows.isdisjoint(document.row for document in now)
    assert fixed.topics["example"][0] not in ("", example)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("R0003,4,Fod", r"line 3: There is no theme 'Fod'. Did you mean 'Food'\?"),
        ("R0003,4,Food:prase", r"line 3: .*sentiment 'prase'. Did you mean 'praise'"),
        ("R0003x,,Food", r"line 3: .*id 'R0003x'. Did you mean 'R0003'"),
        (",999,Food", "line 3: There is no row 999. The nearest is 240."),
        ("R0001,,Food", "line 3: An earlier line"),
    ],
)
def test_a_mistake_names_its_line_and_changes_nothing(out, tmp_path, cells, message):
    (tmp_path / "s.csv").write_text(f"ID,Row,Themes\nR0001,2,staff\n{cells}\n")
    before = files_of(out)
    with pytest.raises(InputError, match=message):
        revising.correct_folder(out, tmp_path / "s.csv")
    assert files_of(out) == before


@pytest.mark.parametrize("name", ["check.csv", "check.xlsx"])
def test_the_commands_go_round_and_never_overwrite_a_sheet(run, out, corrected, tmp_path, name):  # noqa: F811
    path = tmp_path / name
    assert [run("sample", out, "--rows", 80, "--out", path).code for _ in range(2)] == [0, 0]
    if name.endswith("csv"):
        right = put_right(read(path))
        right.assign(themes=right["themes"].str.upper()).to_csv(
            path, sep=";", encoding="cp1252", index=False
        )
    else:
        put_right(pd.read_excel(path, engine="calamine")).to_excel(path, index=False)
    refused = run("sample", out, "--out", path)
    assert refused.code == 2 and "would be lost" in refused.err
    assert run("correct", out, path).code == 0
    assert sets(read(out / "documents.csv")["themes"]) == sets(corrected.documents["themes"])
    assert read(out / "themes.csv")["f1"][0] != "" and not list(out.glob("*.earlier*"))
    assert run("correct", out, path).code == 0
    assert run("undo", out, "--list").out.count("Checked") == 1
    assert run("sample", out, "--rows", 5, "--out", path).code == 0
    assert run("undo", out).code == 0 and not read(out / "documents.csv")["checked"].any()


def test_a_theme_is_added_after_the_others_and_can_be_undone_and_redone(corrected, tmp_path):
    start = corrected.with_themes(dict.fromkeys(set(corrected.themes["theme"]) - set(BOOK)))
    added = start.with_definition(
        "Couriers", examples=["The courier never came.", "Late delivery"], parent="Service"
    )
    delivered = REVIEWS["review"].str.contains("deliver|courier|takeaway")
    assert (having(added.documents, "Couriers") == delivered).mean() > 0.9
    own = added.topics.query("theme == 'Couriers'")
    assert own["topic"].min() == len(corrected.topics) and "deliver" in own["words"].iloc[0]
    row = added.themes.set_index("theme").loc["Couriers"]
    assert row["parent"] == "Service" and np.isnan(row["f1"]) and "never" not in row["description"]
    assert np.array_equal(added.model.predict(REVIEWS[:9]), start.model.predict(REVIEWS[:9]))
    assert "Couriers" in (added.save(tmp_path) / "report.html").read_text()
    assert "Couriers" in st.load(tmp_path).predict_table(["The courier got lost."])["themes"][0]
    undone = added.undo()
    assert undone.documents["themes"].equals(start.documents["themes"])
    pd.testing.assert_frame_equal(undone.themes, start.themes)
    assert undone.undo(len(undone.history)).documents["themes"].equals(added.documents["themes"])


def test_rewording_splitting_and_merging_take_effect_on_checked_texts_too(result, corrected, sheet):
    wider, lit = (
        result.with_definition("price", "bill, lighting"),
        REVIEWS["review"].str.contains("lighting"),
    )
    assert (
        having(wider.documents, "Price")[lit].all() > having(result.documents, "Price")[lit].all()
    )
    parts = {"Italian": "pizza, pasta", "Mains": "steak, fish, curry, soup"}
    split = corrected.with_themes({"Food": parts})
    italian, mains = (having(split.documents, part) for part in parts)
    assert (italian == REVIEWS["review"].str.contains("pizza|pasta"))[italian | mains].mean() > 0.8
    checked = sheet["row"] - 1
    assert ((italian | mains)[checked] == having(sheet, "Food")).all()
    assert split.themes.set_index("theme").loc[list(parts), "f1"].isna().all()
    merged = corrected.with_themes({"staff": "Price"})
    either = having(corrected.documents, "Staff") | having(corrected.documents, "Price")
    assert merged.themes.set_index("theme")["texts"]["Price"] == either.sum()
    assert not merged.drivers.duplicated(["theme", "sentiment"]).any()
    assert "Staff" not in merged.themes["theme"].tolist()
    assert merged.undo().themes.equals(corrected.themes)
    unchecked = corrected.undo(rows=[sheet["row"][0]])
    assert unchecked.documents["checked"].sum() == len(sheet) - 1


def test_report_applies_the_edits_of_themes_csv(out):
    before, table = read(out / "documents.csv"), read(out / "themes.csv")
    table = table[table["theme"].isin(["Food", "Staff"])].assign(parent=["", "People"])
    table.loc[0, "description"], table.loc[1, "theme"] = "meals, terrace", "Crew"
    new = pd.DataFrame({"theme": ["Lamps"], "description": "lighting", "parent": "people"})
    pd.concat([table, new]).to_csv(out / "themes.csv", index=False)
    revising.apply_edits(out)
    themes, documents = read(out / "themes.csv"), read(out / "documents.csv")
    assert themes[["theme", "parent"]].to_numpy().tolist() == [
        ["Food", ""], ["Crew", "People"], ["Lamps", "People"], ["People", ""]
    ]  # fmt: skip
    assert having(documents, "Lamps")[REVIEWS["review"].str.contains("lighting")].all()
    assert having(documents, "Food")[REVIEWS["review"].str.contains("terrace")].all()
    assert set(read(out / "topics.csv")["theme"]) == {"Food", "Crew", "Lamps"}
    assert len(revising.apply_edits(out).log) == 1
    pd.testing.assert_frame_equal(read(out / "documents.csv"), documents)
    assert read(out / "themes.csv").equals(themes) and not list(out.glob("*.earlier*"))
    revising.revise(out, correcting.undo)
    assert read(out / "documents.csv")["themes"].equals(before["themes"])
    assert len(revising.apply_edits(out).log) == 2


def test_a_word_model_keeps_checks_and_refuses_descriptions(words, tmp_path):
    first, second = words.themes["theme"][:2]
    sheet = words.sample(60).assign(themes=f"{first}|{second}:complaint")
    fixed = words.with_corrections(sheet)
    checked = fixed.documents["checked"] == 1
    assert sets(fixed.documents["themes"][checked]) == [{first, second}] * 60
    assert fixed.documents["themes"][~checked].equals(words.documents["themes"][~checked])
    assert fixed.themes["recall"][0] == pytest.approx(
        having(words.documents[checked], first).mean()
    )
    own = fixed.mentions.query("checked == 1 and theme == @second")
    assert set(own["sentiment"]) == {SENTIMENTS[2]}
    with pytest.raises(InputError, match="doesn't code by descriptions"):
        words.with_definition("Parking", "cars")
    revising.revise(fixed.save(tmp_path), correcting.undo)
    assert read(tmp_path / "documents.csv")["themes"].tolist() == words.documents["themes"].tolist()


def test_a_folder_without_texts_asks_for_its_data_and_gets_no_text(run, cache, tmp_path):  # noqa: F811
    fitted = st.analyze(REVIEWS[:60], **COLUMNS, codebook=BOOK, quotes=False)
    out, data, path = fitted.save(tmp_path / "out"), tmp_path / "data.csv", tmp_path / "s.csv"
    assert b"was very friendly" not in pickle.dumps(fitted.with_corrections(fitted.sample(9)))
    assert "--data" in run("sample", out, "--out", path).err
    REVIEWS[1:61].to_csv(data)
    assert "doesn't have the rows" in run("sample", out, "--out", path, "--data", data).err
    REVIEWS[:60].to_csv(data)
    run("sample", out, "--rows", 20, "--out", path, "--data", data)
    put_right(read(path)).to_csv(path)
    assert "--data" in run("correct", out, path).err
    assert run("correct", out, path, "--data", data).code == 0
    assert read(out / "documents.csv")["checked"].sum() == 20 and not (out / EMBEDDINGS).exists()
    assert not any(b"was very friendly" in content for content in files_of(out).values())


def test_a_refit_keeps_the_work_and_what_it_cannot_use_waits(run, out, sheet, tmp_path):  # noqa: F811
    def refit(rows, flags=FLAGS):
        warnings.simplefilter("always", st.SupertopicsWarning)
        rows.to_csv(tmp_path / "data.csv")
        done = run("fit", tmp_path / "data.csv", *flags, "--out", out)
        assert done.code == 0, done.err
        documents = read(out / "documents.csv").assign(id=rows["id"].to_numpy()).set_index("id")
        checked = documents[documents["checked"] == 1]
        assert sets(checked["themes"]) == sets(expected[checked.index])
        assert read(out / "topics.csv")[["topic", "name", "theme"]].equals(topics)
        return set(checked.index), done.err

    table = read(out / "themes.csv").replace({"theme": {"Staff": "Crew"}})
    pd.concat([table, pd.DataFrame({"theme": ["Lamps"]})]).to_csv(out / "themes.csv", index=False)
    revising.apply_edits(out)
    revising.correct_folder(out, sheet.assign(themes=sheet["themes"].str.replace("Staff", "Crew")))
    expected, ids = TRUTH.str.replace("Staff", "Crew"), set(sheet["id"])
    topics = read(out / "topics.csv")[["topic", "name", "theme"]]
    fewer, said = refit(REVIEWS[:150].iloc[::-1])
    assert fewer == ids & set(REVIEWS["id"][:150]) and f"lacks {80 - len(fewer)} texts" in said
    assert "its themes are kept" in said
    edited = REVIEWS.assign(
        review=REVIEWS["review"].mask(REVIEWS["id"].isin(ids), REVIEWS["review"] + " Bye.")
    )
    assert refit(edited)[0] == ids
    assert (
        refit(edited.sample(frac=1, random_state=0), [f for f in FLAGS if "id" not in f])[0] == ids
    )
    assert run("undo", out, "--step", 2).code == 0
    assert not read(out / "documents.csv")["checked"].any()


def test_a_word_models_names_follow_its_words_or_wait(words, tmp_path):
    named = words.with_themes({0: "Mine"})
    named.with_corrections(pd.DataFrame({"row": [1], "themes": "Mine"})).save(tmp_path)
    options = {"model": "slda", "topics": 4, "refit": False}
    with pytest.warns(st.SupertopicsWarning, match="No topic of this fit matches 'Mine'"):
        st.analyze(REVIEWS, text="review", target="stars", **options).save(tmp_path)
    st.analyze(tickets(200)[::-1], text="text", target="kind", seed=3, **options).save(tmp_path)
    last, mine = (
        read(tmp_path / "documents.csv").iloc[-1],
        read(tmp_path / "topics.csv").query("theme == 'Mine'"),
    )
    assert (last["themes"], last["checked"]) == ("Mine", 1)
    assert mine["words"].item().split()[0] in words.topics["words"][0]


def test_an_analysis_with_other_themes_takes_over_the_folders_checks(
    corrected, sheet, cache, tmp_path
):
    corrected.with_themes({"Staff": "Crew"}).save(tmp_path)
    book = {"Crew": "waiters", "Food": "dishes", "Price": "bills"}
    st.analyze(REVIEWS[::-1], **COLUMNS, codebook=book, topics=14, cache_dir=cache).save(tmp_path)
    found = read(tmp_path / "documents.csv").set_index("id").loc[sheet["id"], "themes"]
    assert sets(found) == sets(sheet["themes"].str.replace("Staff", "Crew"))


def test_a_shifted_text_among_the_answers_stays_out_of_the_model():
    rows = tickets(120).assign(grade=["poor", "fair", "good", "excellent", "Don't know"] * 24)
    rows.loc[7, "grade"] = "I don't know why Zelda shouted"
    options = {"task": "number", "model": "slda", "refit": False, "quotes": False}
    model = st.analyze(rows, text="text", target="grade", **options).model
    assert b"Zelda" not in pickle.dumps(model) and model.record().reading["scale"]["good"] == 3


@pytest.mark.parametrize("name", ["folder", "passage-folder"])
def test_a_released_folder_takes_checks_once_it_is_given_its_data(name, tmp_path):
    rows = text_rules.reviews() if name == "folder" else stored.labelled_reviews(300)
    out = shutil.copytree(text_rules.SETS / "da470a5" / name, tmp_path / "out")
    sheet, before = pd.DataFrame({"row": [1, 2], "themes": ""}), read(out / "documents.csv")
    for data, message in ((None, "Give the file"), (rows[::-1], "doesn't have the rows")):
        with pytest.raises(InputError, match=message):
            revising.correct_folder(out, sheet, data)
    revising.correct_folder(out, sheet[:1], rows)
    revising.correct_folder(out, sheet[1:])
    assert read(out / "documents.csv")["themes"].tolist() == ["", "", *before["themes"][2:]]
    assert check_folder(out, FIT_FILES)


def test_a_description_loses_only_what_it_rules_out():
    kept = "what the policy excludes, denied claims"
    assert _EXCLUSION.sub("", kept) == kept
    assert _EXCLUSION.sub("", "meals; excludes drinks") == "meals;"


def test_no_drafted_theme_takes_the_name_of_a_codebooks_parent(cache):
    with pytest.raises(InputError, match="letter case"):
        st.PassageTopics(codebook={"Food": "", "food": ""}).fit(["Soup."])
    book = pd.DataFrame({"theme": ["Parking", "Toilets"], "parent": "Food"})
    themes = st.analyze(REVIEWS, **COLUMNS, codebook=book, cache_dir=cache).themes
    assert themes.set_index("theme")["texts"]["Food"] < 30


def test_two_commands_at_once_both_count(words, tmp_path, monkeypatch):
    def slow(project, where, *rest, **named):
        monkeypatch.undo()
        revising.correct_folder(where, sheet[:2])
        folder.write_folder(project, where, *rest, **named)

    sheet, out = words.sample(6), words.save(tmp_path)
    monkeypatch.setattr(revising, "write_folder", slow)
    revising.correct_folder(out, sheet[2:4])
    assert read(out / "documents.csv")["checked"].sum() == 4
    monkeypatch.setattr("supertopics.jobs.results.write_folder", slow)
    sheet = sheet[4:]
    words.save(out)
    assert read(out / "documents.csv")["checked"].sum() == 6


def test_a_full_disk_leaves_the_earlier_work(words, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = words.with_corrections(words.sample(2)).save(tmp_path)
    before = files_of(out)
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda path, connect=sqlite3.connect, **named: (full if "=rwc" in path else connect)(
            path, **named
        ),
    )
    with pytest.raises(SupertopicsError, match="Free some space"):
        revising.correct_folder(out, words.sample(5))
    assert files_of(out) == before


KILLED = """
import os, shutil, sys, pathlib, pandas as pd
from supertopics.jobs.revising import correct_folder
for moment in range(1, 40, 2):
    out = shutil.copytree(sys.argv[1], f"{sys.argv[1]}-{moment}")
    if not os.fork():
        left, replace = iter(range(moment)), os.replace
        os.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)
        correct_folder(out, pd.DataFrame({"row": [2], "themes": ""}))
        os._exit(0)
    if not os.wait()[1]:
        break
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
def test_a_kill_at_any_moment_leaves_the_earlier_work_or_all_of_it(words, tmp_path):
    out = words.with_corrections(pd.DataFrame({"row": [1], "themes": ""})).save(tmp_path / "out")
    subprocess.run([sys.executable, "-c", KILLED, out], check=True, timeout=200)
    found = set()
    for killed in tmp_path.glob("out-*"):
        n_checked = len(folder.open_folder(killed).checked.rows)
        assert read(killed / "documents.csv")["checked"].sum() == n_checked
        found.add(n_checked)
    assert found == {1, 2}


def test_checks_follow_their_texts_when_the_ids_are_dealt_afresh(corrected, sheet, cache, tmp_path):
    corrected.save(tmp_path)
    again = REVIEWS[::-1].assign(id=REVIEWS["id"].to_numpy())
    st.analyze(again, **COLUMNS, codebook=BOOK, cache_dir=cache).save(tmp_path)
    documents = read(tmp_path / "documents.csv").assign(id=REVIEWS["id"].to_numpy()[::-1])
    found = documents[documents["checked"] == 1].set_index("id")["themes"]
    assert len(found) == len(sheet)
    assert sets(found) == sets(TRUTH[found.index])


def test_a_sheet_handed_in_again_says_nothing_of_a_later_theme(corrected, sheet):
    added = corrected.with_definition("Bartenders", "bartender")
    again = added.with_corrections(sheet)
    assert having(added.documents, "Bartenders")[added.documents["checked"] == 1].any()
    assert again.documents["themes"].equals(added.documents["themes"])


def test_a_theme_that_was_dropped_during_the_checks_comes_back_whole(words):
    theme = words.themes["theme"][0]
    dropped = words.with_themes({theme: None})
    back = dropped.with_corrections(dropped.sample(60)).undo(1)
    assert (having(back.documents, theme) == having(words.documents, theme)).all()


def test_a_sheet_of_other_texts_is_refused_whatever_its_ids(result, sheet):
    with pytest.raises(InputError, match="80 of the texts are not those of their ids"):
        result.with_corrections(sheet.assign(text="A laptop with a dim screen."))


def test_unchecking_says_what_it_takes_from_the_random_sample(corrected, sheet):
    with pytest.warns(st.SupertopicsWarning, match="77 of the later checks measure nothing"):
        corrected.undo(rows=[int(sheet["row"][2])])
