"""Exports say what the folder says, other programs read them, and no file of the user's is lost."""

import csv
import io
import pickle
import re
import shutil
import uuid
from functools import partial
from itertools import pairwise
from xml.dom import minidom

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as texts

import supertopics as st
from supertopics.core.codebook import Definition
from supertopics.evaluation.themes.crosstabs import crosstabs
from supertopics.jobs.codebook import read_codebook
from supertopics.jobs.exporting import export, export_folder, original_table
from supertopics.jobs.log import Relabel
from supertopics.models.registry import MODELS
from supertopics.tables import read_table
from supertopics.tables.cells import cell_text
from supertopics.tables.formats.qdc import qdc_bytes, read_qdc
from supertopics.tables.formats.statistics_files import variable_name
from supertopics.tables.formats.streams import Stream
from tests import office
from tests.compatibility import text_rules
from tests.jobs.coder import ENTRY, survey
from tests.planted import tagged_tickets, tickets

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
WORDS = {"Waiting": "queue", "Staff": "waiter", "Food": "soup"}
FORMULA, ODD_NAME = '=HYPERLINK("http://example.com")', "=1+1 'é' <r>晚</r>"


def make_survey(n=240):
    """Only the second shop's customers wait, and they weigh less."""
    rng, table = np.random.default_rng(1), survey(n, awful_queue=0.6)
    shop = np.where((table["queue"] == "awful") & (rng.random(n) < 0.8), "south", "north")
    table = table.assign(
        shop=np.where(np.arange(n) % 20 == 1, "kiosk", shop),
        id=[f"{row:04}" for row in range(n)],
        score=(2.5 * table["stars"]).round().clip(0, 10).astype(int),
        w=np.where(shop == "south", 0.512345678912, 1.5),
        day=pd.date_range("2024-01-01", periods=n).strftime("%Y-%m-%d"),
        picked=["1,2", "3"] * (n // 2),
        note=FORMULA,
    )
    table.loc[3, "why"] += " Call 020 7946 0958 or ann@example.com. " + "晚上 é " * 90
    table.loc[4, ["why", "more", *WORDS.values()]] = ""
    return table.drop(columns="stars")


SURVEY = make_survey()
ANSWERED = ~SURVEY["why"].isin(["", "No comment"])
FIT = {"text": ["why", "more"], "target": "score", "task": "nps", "model": "keywords", "id": "id"}


@pytest.fixture(scope="module", autouse=True)
def registered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(MODELS, "keywords", ENTRY)
        yield


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


@pytest.fixture(scope="module")
def result(registered, place):
    SURVEY.to_csv(place / "survey.csv", index=False)
    result = st.analyze(place / "survey.csv", **FIT, weight="w", segment="shop", time="day")
    result.save(place / "out")
    return result


@pytest.fixture(scope="module")
def resaved(result, place):
    """The workbook and the CSV file, with a hostile name, as LibreOffice understands them."""
    named = result.with_themes({"Food": ODD_NAME})
    paths = [*named.export(place / "book.xlsx"), *named.export(place / "plain.csv")]
    return [openpyxl.load_workbook(path) for path in office.converted(paths, "xlsx", place / "lo")]


read_excel = partial(pd.read_excel, engine="calamine")


def frame_of(sheet):
    header, *rows = sheet.values
    return pd.DataFrame(rows, columns=header)


def tables_of(sheet):
    """By title and by line, each column's figure and letters."""
    _, _, header, *rows = sheet.values
    tables = {}
    for before, (name, *cells) in pairwise(rows):
        if not any(before):
            lines = tables.setdefault(name, {})
        elif name:
            lines[name] = dict(zip(header[1::2], zip(cells[::2], cells[1::2]), strict=True))  # noqa: B905
    return tables


def coded_csv(result, folder, **options):
    (path,) = result.export(folder / "coded.csv", **options)
    return read_table(path).frame


def assert_is_coded(data, names=WORDS):
    """Against the columns from which the texts were made."""

    def same(name, truth, base=ANSWERED):
        expected = truth.astype(float).where(base)
        assert pd.to_numeric(data[name]).astype(float).equals(expected), name

    has = {name: SURVEY[word] != "" for name, word in zip(names, WORDS.values(), strict=True)}
    for name, truth in has.items():
        same(name, truth)
    same("Service", has["Waiting"] | has["Staff"])
    same("Staff: complaint", SURVEY["waiter"] == "awful")
    same("Any theme: praise", SURVEY[list(WORDS.values())].eq("lovely").any(axis=1))
    same("Staff [more]", has["Staff"], SURVEY["more"] != "")
    same("Staff [why]", has["Staff"] & False)
    same("answered", ANSWERED, ANSWERED | True)


def test_the_data_keeps_its_columns_and_gains_the_themes(resaved):
    for book in resaved:
        data = frame_of(book.worksheets[0])
        assert list(data)[: SURVEY.shape[1]] == list(SURVEY)
        assert data["w"].tolist() == SURVEY["w"].tolist()
        assert data["score"].tolist() == SURVEY["score"].tolist()
        assert data["why"][5:].tolist() == SURVEY["why"][5:].tolist()
        assert "Call •••" in data["why"][3] and "ann@" not in data["why"][3]
        food = next(name for name in data if name.endswith(ODD_NAME))
        assert_is_coded(data, ["Waiting", "Staff", food])
    data = frame_of(resaved[0]["Data"])
    for name in ("id", "picked", "note"):
        assert data[name].tolist() == SURVEY[name].tolist()
    assert data["day"].tolist() == pd.to_datetime(SURVEY["day"]).tolist()


def test_no_cell_is_a_formula_or_a_link(resaved):
    cells = [cell for book in resaved for sheet in book for row in sheet.rows for cell in row]
    assert sum(ODD_NAME in str(cell.value) for cell in cells) > 10
    assert [cell for cell in cells if cell.data_type == "f" or cell.hyperlink] == []


def test_crosstabs_have_weighted_figures_nets_bases_and_letters(resaved):
    book = resaved[0]
    assert book.active.title == "Crosstabs by shop" and "Crosstabs by day" in book.sheetnames
    tables = tables_of(book.active)
    nps = 100 * ((SURVEY["score"] > 8) * 1 - (SURVEY["score"] < 7))
    for shop in ("Total", "north", "south", "kiosk"):
        rows = (SURVEY["shop"] == shop) | (shop == "Total")
        own = {
            title: {n: line[shop][0] for n, line in t.items()} for title, t in tables.items() if t
        }

        def mean(values, base, rows=rows):
            return pytest.approx(np.average(values[rows & base], weights=SURVEY["w"][rows & base]))

        assert own["score"]["NPS"] == mean(nps, True)
        assert own["score"]["Detractors"] == mean(SURVEY["score"] < 7, True)
        assert own["Themes"]["Unweighted base: answers"] == (rows & ANSWERED).sum()
        w = SURVEY["w"][rows & ANSWERED]
        assert own["Themes"]["Effective base"] == pytest.approx(w.sum() ** 2 / (w**2).sum())
        either = (SURVEY["queue"] + SURVEY["waiter"]) != ""
        assert own["Themes"]["NET: Service"] == mean(either, ANSWERED)
        assert own["Complaints"]["Waiting"] == mean(SURVEY["queue"] == "awful", ANSWERED)
        assert own["Themes under: more"]["Staff"] == mean(
            SURVEY["waiter"] != "", SURVEY["more"] != ""
        )
    header = [cell.value for cell in book.active[3]]
    letters = {shop: cell[1] or "" for shop, cell in tables["Complaints"]["Waiting"].items()}
    assert f"({letters.pop('south')})" == header[header.index("north") + 1]
    assert set(letters.values()) == {""}
    assert tables["Themes"]["Effective base"]["kiosk"][1] == "*"


def test_the_codebook_and_the_drivers_are_the_folders(resaved, result):
    codebook, drivers = (
        frame_of(resaved[0][name]).replace(ODD_NAME, "Food") for name in ("Codebook", "Drivers")
    )
    own = result.themes.set_index("theme").loc[codebook["Theme"]]
    assert len(own) == len(result.themes) and codebook["Share"].tolist() == pytest.approx(
        own["share"].tolist()
    )
    assert codebook["Description"].fillna("").tolist() == own["description"].tolist()
    rows = drivers.dropna(subset="Effect")
    assert rows["Theme"].tolist() == result.drivers.dropna(subset="effect")["theme"].tolist()
    assert rows["Effect"].tolist() == pytest.approx(result.drivers["effect"].dropna().tolist())


def through_pspp(path, commands=""):
    """Its printed tables by title, and the data as PSPP holds it."""
    syntax = (
        f"GET FILE='{path.name}'.\nINSERT FILE='{path.stem}.sps' ERROR=STOP.\n{commands}\n"
        "DISPLAY DICTIONARY.\nMRSETS /DISPLAY NAME=ALL.\n"
        "SAVE TRANSLATE /OUTFILE='pspp.csv' /TYPE=CSV /FIELDNAMES /REPLACE.\n"
    )
    printed = re.findall(r"Table: (.*?)\n(.*?)\n\n", office.pspp(syntax, path.parent) + "\n", re.S)
    tables = {title: list(csv.reader(io.StringIO(body))) for title, body in printed}
    return tables, pd.read_csv(path.with_name("pspp.csv"), dtype=str, na_values=" ")


def test_pspp_reads_the_sav_and_runs_its_syntax(result, tmp_path):
    paths = result.with_themes({"Food": ODD_NAME}).export(tmp_path / "coded.sav")
    assert [path.name for path in paths] == ["coded.sav", "coded.sps"]
    tables, data = through_pspp(paths[0], "FORMATS Staff (F9.6).\nMEANS Staff /CELLS=MEAN.")
    labels = {row[0]: row[2] for row in tables["Variables"][1:]}
    data = data.rename(columns=labels)
    assert_is_coded(data, ["Waiting", "Staff", ODD_NAME])
    assert data["id"].tolist() == SURVEY["id"].tolist() and data["why"][3].endswith(
        "晚上 é " * 89 + "晚上 é"
    )
    assert {"Mentioned", "Not mentioned"} < {row[-1] for row in tables["Value Labels"]}
    sets = {
        row[0]: [labels[name] for name in row[-1].split()]
        for row in tables["Multiple Response Sets"][1:]
    }
    assert sets["$themes"] == ["Waiting", "Staff", ODD_NAME]
    assert {"$complaint", "$praise", "$themes_why", "$themes_more"} < set(sets)
    share = result.themes.set_index("theme")["share"]["Staff"]
    assert float(tables["Report"][-1][-1]) == pytest.approx(share, abs=0.006), "it is weighted"
    assert abs((SURVEY["waiter"] != "")[ANSWERED].mean() - share) > 0.006


def test_an_spss_file_keeps_all_that_it_had(tmp_path):
    table = SURVEY[["why", "more", "score"]].assign(
        shop=[1, 2, 9] * 80, Staff=[0, 1] * 120, b=1, born=13_000_000_000.0, code=["a", "z"] * 120
    )
    table.to_csv(tmp_path / "plain.csv", index=False, header=False)
    office.pspp(
        "DATA LIST FILE='plain.csv' ENCODING='UTF-8' LIST(',') /why (A1200) more (A90) score (F2) "
        "shop (F1) Staff (F1) bought_before (F1) born (F11) code (A1).\n"
        "VARIABLE LABELS why 'Pourquoi ?' /score 'How likely?' /shop 'Où ?'.\n"
        "VALUE LABELS shop 1 'Nord' 2 'Süd' 3 'Unused' 9 'Refused' /code 'a' 'Ay'.\n"
        "MISSING VALUES shop (8 THRU 9) /code ('z').\nFORMATS born (EDATE10).\n"
        "VARIABLE LEVEL score (ORDINAL).\nFILE LABEL 'Wave 1'.\n"
        "MRSETS /MDGROUP NAME=$themes LABEL='Their own' VARIABLES=Staff bought_before VALUE=1\n"
        "  /MCGROUP NAME=$picks LABEL='Picks' VARIABLES=shop score.\n"
        "SAVE OUTFILE='in.sav'.\n",
        tmp_path,
    )
    (tmp_path / "in.sps").touch()
    result = st.analyze(tmp_path / "in.sav", **FIT | {"id": None}, segment="shop")
    result.export(tmp_path / "coded.sav")
    (before, old), (after, new) = (through_pspp(tmp_path / f"{n}.sav") for n in ("in", "coded"))
    assert new[list(old)].drop(3).equals(old.drop(3)) and "ann@" not in new["why"][3]
    # The widths of the strings are those of their longest cells.
    assert [r[:4] for r in after["Variables"][:3]] == [r[:4] for r in before["Variables"][:3]]
    assert after["Variables"][3:9] == before["Variables"][3:9]
    assert all(row in after["Value Labels"] for row in before["Value Labels"])
    sets = after["Multiple Response Sets"]
    assert [row in sets for row in before["Multiple Response Sets"]] == [True] * 3
    assert ["Waiting", "Staff_2", "Food"] in [row[-1].split() for row in sets]
    assert pyreadstat.read_sav(tmp_path / "coded.sav")[1].file_label == "Wave 1"
    book = openpyxl.load_workbook(*result.export(tmp_path / "coded.xlsx"))
    assert frame_of(book["Data"])["shop"][:2].tolist() == ["Nord", "Süd"]
    assert {"How likely?", "Themes under: Pourquoi ?"} < set(tables_of(book.active))


def test_stata_labels_go_into_the_sav(tmp_path):
    table = SURVEY[["why", "more", "score", "id"]].assign(shop=[1, 2, 5] * 80)
    about = {
        "variable_value_labels": {"shop": {1: "N", 2: "S"}},
        "column_labels": {"shop": "Where"},
    }
    pyreadstat.write_dta(table, tmp_path / "in.dta", **about)
    st.analyze(tmp_path / "in.dta", **FIT).export(tmp_path / "coded.sav")
    data, found = pyreadstat.read_sav(tmp_path / "coded.sav")
    assert data["shop"].tolist() == table["shop"].tolist()
    assert found.variable_value_labels["shop"] == {1: "N", 2: "S"}
    assert found.column_names_to_labels["shop"] == "Where"


def test_a_second_heading_labels_a_code(tmp_path):
    table = SURVEY[["id", "why", "score"]].set_axis(["Ref", "Q1", "Q2"], axis=1)
    above = [["Response ID", "Why do you say so?", "How likely are you?"], ['{"ImportId":"a"}'] * 3]
    pd.concat([pd.DataFrame(above, columns=table.columns), table]).to_csv(
        tmp_path / "q.csv", index=False
    )
    result = st.analyze(tmp_path / "q.csv", **FIT | {"text": "Q1", "target": "Q2", "id": "Ref"})
    about = pyreadstat.read_sav(result.export(tmp_path / "coded.sav")[0])[1]
    assert about.column_labels[:3] == ["Ref", *above[0][1:]] and about.number_rows == len(table)


def test_checks_and_edits_that_the_folder_has_yet_to_take_in(result, tmp_path):
    sheet = pd.DataFrame({"id": ["0001", "0010"], "themes": ["Staff:praise", "Food"]})
    folder = result.with_corrections(sheet).save(tmp_path / "out")
    themes = pd.read_csv(folder / "themes.csv")
    themes.replace({"Waiting": "Queues"}).to_csv(folder / "themes.csv", index=False)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    data = pd.read_csv(*export_folder(folder, tmp_path / "coded.csv"))
    names = ["answered", "Queues", "Staff", "Food", "Service", "Staff: praise", "checked"]
    assert data.loc[[1, 10], names].values.tolist() == [
        [1, 0, 1, 0, 1, 1, 1],
        [1, 0, 0, 1, 0, 0, 1],
    ]
    assert data["checked"].sum() == 2
    assert b'name="Queues"' in export_folder(folder, tmp_path / "codes.qdc")[0].read_bytes()
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_corrected_outcomes_follow_the_users_columns(result, tmp_path):
    project = result.project()
    project = project.edited([Relabel(project.coding.keys[2], "passive")], "Relabelled")
    groups = pd.cut(SURVEY["score"], [-1, 6, 8, 10], labels=["detractor", "passive", "promoter"])
    assert groups[2] != "passive"
    expected = groups.mask(groups.index == 2, "passive").tolist()
    assert (
        pd.read_csv(*export(project, tmp_path / "a.csv"))["score (corrected)"].tolist() == expected
    )
    found = pyreadstat.read_sav(export(project, tmp_path / "a.sav")[0])[0]
    assert found["score_corrected"].tolist() == expected


def test_no_quotes_leaves_the_texts_out(tmp_path):
    result = st.analyze(SURVEY, **FIT, quotes=False)
    data = coded_csv(result, tmp_path)
    assert_is_coded(data)
    assert "id" in data and not {"why", "more"} & set(data)
    sheets = read_excel(*result.export(tmp_path / "coded.xlsx"), sheet_name=None)
    assert not any("was awful" in sheet.to_csv() for sheet in sheets.values())
    assert b"was aw" not in result.export(tmp_path / "coded.sav")[0].read_bytes()


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".sav"])
def test_personal_details_in_other_columns_are_masked(result, tmp_path, ending):
    private = {
        "contact": pd.array(["bo@example.com"] * len(SURVEY), pd.ArrowDtype(pa.string())),
        "else": "Ring me on 020 7946 0959",
        "HomePhone2": 4155550123,
    }
    public = {
        "at": "@bo",
        "order": "Blue shirt 20240001234",
        "Mobile revenue": 12345678,
        "phone rating": 4,
    }
    with pytest.warns(st.SupertopicsWarning, match="in 'contact', 'else'.* 'HomePhone2'\\."):
        path = result.export(tmp_path / f"a{ending}", SURVEY.assign(**private, **public))[0]
    row = read_table(path).frame.iloc[0, SURVEY.shape[1] :].tolist()
    assert row[:2] == ["••@•••••••••••", "Ring me on " + "•" * 13] and "555" not in str(row[2])
    assert [cell_text(cell) for cell in row[3:7]] == [*map(str, public.values())]


def test_a_total_is_corrected_only_with_its_columns(result):
    sheet = result.sample(60)
    checked = result.with_corrections(sheet.assign(themes="Staff")).project()
    total, by_shop, _ = crosstabs(checked.theme_data(), checked.themes)
    row = [group.theme for group in total.groups].index("Staff")
    assert total.shares.values[row, 0] > 0.95
    values = by_shop.shares.values[row]
    assert values.min() <= by_shop.total.values[row, 0] <= values.max() < 0.9


def test_awkward_columns_survive(result, tmp_path):
    n = len(SURVEY)
    extra = {
        "food": [10**17 + 1] * n,
        "TO": pd.date_range("2024-01-01 10:00", periods=n, tz="UTC"),
        "2. Why? " * 12: [np.inf, 0.5] * (n // 2),
        "list": [["a", "b"]] * n,
        "old": pd.to_datetime(["1850-01-01", None] * (n // 2)),
        "long": ["😀" * 20_000, *[None] * (n - 1)],
        "flag": pd.array([True, None] * (n // 2)),
        "": pd.Series(["a\0b\ud800"] * n, dtype=object),
    }
    table = pd.concat([SURVEY, pd.DataFrame(extra), SURVEY["shop"]], axis=1)
    with pytest.warns(st.SupertopicsWarning, match="Cut 1 cell of 'long'"):
        sheet = frame_of(openpyxl.load_workbook(*result.export(tmp_path / "a.xlsx", table))["Data"])
    with pytest.warns(st.SupertopicsWarning, match="Cut 1 cell of 'long'"):
        sav = through_pspp(result.export(tmp_path / "a.sav", table)[0])[1]
    plain = coded_csv(result, tmp_path, data=table)
    for data in (sheet, sav, plain):
        assert data.shape == plain.shape
        assert data.loc[0, ["food", "list"]].tolist() == [str(10**17 + 1), "a|b"]
    assert [len(data["long"][0]) for data in (sheet, sav, plain)] == [16_383, 8_191, 20_000]
    assert {"shop (2)", "Food (2)"} < set(plain) and sheet["old"][0] == "1850-01-01"


def test_the_file_is_read_again_as_the_fit_read_it(tmp_path):
    SURVEY.to_csv(tmp_path / "de.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        SURVEY[::-1].to_excel(book, sheet_name="old", index=False)
        SURVEY.drop(columns="note").to_excel(book, sheet_name="new", index=False, startrow=2)
    for name, options in [("de.csv", {}), ("two.xlsx", {"sheet": "new"})]:
        folder = st.analyze(tmp_path / name, **FIT, **options).save(tmp_path / "out" / name)
        data = frame_of(openpyxl.load_workbook(*export_folder(folder, tmp_path / "a.xlsx"))["Data"])
        assert_is_coded(data)
        assert data["w"].tolist() == SURVEY["w"].tolist()


def test_the_table_must_be_the_one_that_was_fitted(result, tmp_path):
    assert original_table(result.project())["why"][3] == SURVEY["why"][3]
    changed = [SURVEY.assign(score=10 - SURVEY["score"]), SURVEY.assign(w=SURVEY["w"] + 1)]
    for other in (SURVEY[::-1], SURVEY[1:], SURVEY.drop(columns="more"), *changed):
        with pytest.raises(st.InputError, match="data="):
            result.export(tmp_path / "coded.csv", other)
    unpickled = pickle.loads(pickle.dumps(st.analyze(SURVEY, **FIT)))
    with pytest.raises(st.InputError, match="data="):
        unpickled.export(tmp_path / "coded.csv")
    assert list(tmp_path.iterdir()) == []
    assert_is_coded(coded_csv(unpickled, tmp_path, data=SURVEY))


@pytest.mark.parametrize("ending", [".xlsx", ".sav", ".sps", ".qdc"])
def test_only_an_untouched_export_is_replaced(result, tmp_path, ending):
    path = tmp_path / f"coded{ending}"
    out = path.with_suffix(".sav") if ending == ".sps" else path
    path.touch()
    result.export(out)
    first = path.read_bytes()
    result.with_themes({"Food": "Soup"}).export(out)
    ours = path.read_bytes()
    assert ours != first
    edited = ours.replace(b"Soup", b"Stew")
    if ending == ".xlsx":
        book = openpyxl.load_workbook(path)
        book["Data"]["A2"] = "mine"
        book.save(path)
        edited = path.read_bytes()
    for content in (edited, b"my own"):
        path.write_bytes(content)
        before = {each: each.read_bytes() for each in tmp_path.iterdir()}
        with pytest.raises(st.InputError, match="would be lost"):
            result.export(out)
        assert before == {each: each.read_bytes() for each in tmp_path.iterdir()}


def test_no_csv_is_lost(result, place, tmp_path):
    (link := tmp_path / "link.csv").symlink_to(place / "survey.csv")
    for path in (place / "survey.csv", link, *(place / "out").glob("*.csv")):
        with pytest.raises(st.InputError, match="would be lost"):
            result.export(path)
    (path,) = result.export(tmp_path / "coded.csv")
    result.export(path)
    with pytest.raises(st.InputError, match="is the input"):
        result.export(path, data=path)
    path.write_bytes(edited := path.read_bytes().replace(b"kiosk", b"stall"))
    with pytest.warns(st.SupertopicsWarning, match="kept as coded.earlier.csv"):
        result.export(path)
    assert (tmp_path / "coded.earlier.csv").read_bytes() == edited != path.read_bytes()
    assert len(list(tmp_path.iterdir())) == 3


TICKETS, TAGGED = tickets(90), tagged_tickets(90)
SLDA = {"model": "slda", "topics": 3, "refit": False}


@pytest.mark.parametrize(
    ("data", "options", "lines"),
    [
        (TICKETS, {"text": "text", "target": "kind"}, {"billing", "shipping", "software"}),
        (TAGGED, {"text": "text", "target": "tags"}, {"billing", "shipping", "software"}),
        (TICKETS["text"].tolist(), {"target": TICKETS["hours"], "id": TICKETS["id"]}, {"Mean"}),
        (TICKETS, {"text": "text", "model": "etm"}, set()),
    ],
    ids=["classes", "several labels", "lists", "no target"],
)
def test_other_models_and_targets(tmp_path, data, options, lines):
    result = st.analyze(data, **({"topics": 3} if "model" in options else SLDA) | options)
    book = openpyxl.load_workbook(*result.export(tmp_path / "coded.xlsx"))
    tables, sheet = tables_of(book["Crosstabs"]), frame_of(book["Data"])
    sav, about = pyreadstat.read_sav(result.export(tmp_path / "coded.sav")[0])
    assert lines <= set(next(iter(tables.values()))) and ("Drivers" in book) == bool(lines)
    for row in result.themes.itertuples():
        listed = result.documents["themes"].str.split("|").map(lambda own: row.theme in own)  # noqa: B023
        assert sheet[row.theme].tolist() == listed.tolist()
        assert sav.set_axis(about.column_labels, axis=1)[row.theme].tolist() == listed.tolist()
        assert tables["Themes"][row.theme]["Total"][0] == pytest.approx(row.share)
    assert len(sheet["text"].dropna()) == 90


def test_ready_counts(tmp_path):
    counts = (vectorizer := st.Vectorizer()).fit_transform(TICKETS["text"])
    words = list(vectorizer.get_feature_names_out())
    result = st.analyze(counts, vocabulary=words, target=TICKETS["kind"], **SLDA)
    data = read_excel(*result.export(tmp_path / "coded.xlsx"))
    assert data["target"].tolist() == TICKETS["kind"].tolist()
    assert data[result.themes["theme"]].sum().tolist() == result.themes["texts"].tolist()


def test_a_released_folder_asks_for_its_data(tmp_path):
    folder = shutil.copytree(text_rules.SETS / "da470a5" / "folder", tmp_path / "out")
    with pytest.raises(st.InputError, match="data="):
        export_folder(folder, tmp_path / "coded.xlsx")
    data = read_excel(*export_folder(folder, tmp_path / "coded.xlsx", text_rules.reviews()))
    for row in pd.read_csv(folder / "drivers.csv").itertuples():
        assert data[row.theme].sum() == row.mentions


# REFI-QDA.


def assert_fits_the_schema(content):
    """The rules of Codebook.xsd 1.0 for the elements that we write."""

    def children(node):
        return [child for child in node.childNodes if child.nodeType == child.ELEMENT_NODE]

    document = minidom.parseString(content)
    root, guids = document.documentElement, []
    assert {each.namespaceURI for each in document.getElementsByTagName("*")} == {
        "urn:QDA-XML:codebook:1.0"
    }
    assert root.tagName == "CodeBook" and set(root.attributes.keys()) <= {"xmlns", "origin"}
    (codes,) = children(root)
    assert codes.tagName == "Codes" and {child.tagName for child in children(codes)} == {"Code"}
    for code in document.getElementsByTagName("Code"):
        assert set(code.attributes.keys()) == {"guid", "name", "isCodable"}
        assert code.getAttribute("isCodable") in ("true", "false")
        assert re.fullmatch("(Description)?(Code)*", "".join(c.tagName for c in children(code)))
        guids.append(code.getAttribute("guid"))
    assert guids == [str(uuid.UUID(guid)) for guid in dict.fromkeys(guids)]


def test_the_qdc_fits_the_schema_and_is_a_codebook(result, tmp_path):
    named = result.with_themes({"Food": ODD_NAME + " & \x07"})
    (path,) = named.export(tmp_path / "codes.qdc")
    assert_fits_the_schema(path.read_bytes())
    expected = named.themes[["theme", "description", "parent"]].replace(" \x07", "", regex=True)
    assert set(read_codebook(path, None)[0]) == {Definition(*row) for row in expected.values}


words = texts.text(texts.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    texts.lists(
        texts.tuples(words, words, texts.integers(0, 9)),
        min_size=1,
        max_size=8,
        unique_by=lambda e: e[0].casefold(),
    )
)
def test_any_tree_comes_back_from_a_qdc(entries):
    names = ["", *(name for name, *_ in entries)]
    codebook = [Definition(a, b, names[up % n]) for n, (a, b, up) in enumerate(entries, 1)][::-1]
    assert_fits_the_schema(content := qdc_bytes(codebook))
    assert sorted(map(str, read_qdc(Stream.of_bytes("a.qdc", content)))) == sorted(
        map(str, codebook)
    )


def test_another_programs_qdc(tmp_path):
    (path := tmp_path / "theirs.QDC").write_text(
        """<?xml version="1.0" encoding="UTF-16"?>
        <q:CodeBook xmlns:q="urn:QDA-XML:codebook:0:4"><q:Codes>
        <q:Code name="Food" isCodable="false"><q:Code name="Other" isCodable="true" color="#fff"/>
          <q:Code name="Goût" isCodable="1"><q:Description> taste\n</q:Description></q:Code>
        </q:Code>
        <q:Code name="Staff" isCodable="true"><q:Code name="other" isCodable="true"/></q:Code>
        <q:Code name="Empty folder" isCodable="false"/>
        </q:Codes><q:Sets><q:Set name="Mine"/></q:Sets></q:CodeBook>""",
        encoding="utf-16",
    )
    assert read_codebook(path, None)[0] == [
        Definition("Food"),
        Definition("Food - Other", parent="Food"),
        Definition("Goût", "taste", "Food"),
        Definition("Staff"),
        Definition("Staff - other", parent="Staff"),
    ]
    for content, cause in [("theme,description", "not a REFI-QDA"), ("<a/>", "no themes")]:
        path.write_text(content)
        with pytest.raises(st.InputError, match=cause):
            read_codebook(path, None)


def test_any_heading_becomes_a_name_that_pspp_takes(tmp_path):
    rng, taken = np.random.default_rng(0), set()
    pieces = [
        "to",
        "ALL",
        "a",
        "A",
        "é",
        "晚上",
        "कि",
        "1",
        "²",
        "Ⅳ",
        ".",
        "_",
        " ",
        "$",
        "#",
        "'",
        "😀",
    ]
    headings = ["".join(rng.choice(pieces, rng.choice([0, 1, 2, 3, 60]))) for _ in range(400)]
    names = [variable_name(heading, taken) for heading in headings]
    listed = office.pspp("DATA LIST LIST /\n " + "\n ".join(names) + ".\n", tmp_path)
    assert [row[0] for row in csv.reader(io.StringIO(listed)) if row][2:] == names
