"""The app by its requests: who may ask, what is shown, and that no work is lost."""

import io
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from urllib.parse import unquote

import httpx
import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

import supertopics as st
from supertopics.app import server
from supertopics.app.site import Site
from supertopics.core.predictions import SENTIMENTS
from supertopics.jobs import correcting, folder, revising
from supertopics.jobs.browsing import Query
from supertopics.jobs.database import Head, read_database
from supertopics.jobs.indexing import WordIndex, hits, unpacked
from supertopics.jobs.log import Rename, Step
from supertopics.jobs.reviewing import first_rows
from supertopics.tables import ReadOptions
from tests.app.conftest import BOOK, REVIEWS
from tests.compatibility import text_rules
from tests.planted import tickets
from tests.survey import survey

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")


def table(app, name):
    return pd.read_csv(app.folder / name, keep_default_na=False)


def numbers(app, **query):
    return {int(row) + 1 for row in app.catalogue.select(Query(**query)).rows}


def summaries(place):
    return [step.summary for step in read_database(place / "project.sqlite").log]


def test_only_its_own_pages_with_the_token_are_answered(site, words):
    own, get = words.address + "texts", words.client.get
    assert get(own).status_code == 200
    assert "default-src 'none'" in get(own).headers["content-security-policy"]
    for address, headers in [
        (own.replace(site.root, "/"), {}),
        (own.replace(site.root, site.root[:-2] + "é/"), {}),
        (f"{site.origin}/static/app.js", {}),
        (own, {"Host": f"example.test:{site.port}"}),
        (own, {"Origin": "http://example.test"}),
        (own, {"Origin": "null"}),
        (own, {"Origin": f"http://127.0.0.1:{site.port + 1}"}),
    ]:
        refused = get(address, headers=headers)
        assert refused.status_code == 403 and site.root not in refused.text
    ticket = site.ticket("")
    assert get(ticket).headers["location"] == site.root and get(ticket).status_code == 403


def test_no_file_from_outside_the_project_is_served(site, words, tmp_path):
    (secret := tmp_path / "secret.csv").write_text("private")
    (words.folder / "gaps.csv").unlink()
    (words.folder / "gaps.csv").symlink_to(secret)
    for name in ("../secret.csv", str(secret), "project.sqlite", "gaps.csv"):
        refused = words.get("download", file=name)
        assert refused.status_code >= 400 and "private" not in refused.text
    assert words.get(f"{site.origin}{site.root}static/..%2fserver.py").status_code == 404
    assert words.get("report").headers["content-security-policy"].startswith("sandbox")


def test_an_upload_has_a_limit_and_cannot_choose_its_place(site, words, monkeypatch):
    address = f"{site.origin}{site.root}data"
    monkeypatch.setattr(server, "UPLOAD_LIMIT", 2_000_000)
    for content in (b"a" * 2_000_001, iter([b"a" * 1_500_000] * 2)):
        assert "limit of 2 MB" in words.client.put(address, content=content).json()["error"]
    for _ in range(2):
        words.client.put(address, params={"name": "../..\\x/mine.csv"}, content=b"text\nhello")
    kept = {path.parent.name for path in site.projects.rglob("mine.csv")}
    assert kept == {"mine", "mine-2"}


def test_every_count_is_that_of_the_folders_tables(app):
    mentions, tree = table(app, "mentions.csv"), app.catalogue.select(Query()).tree
    counts = table(app, "themes.csv").set_index("theme")["texts"]
    assert {branch.entry.name: branch.texts for branch in tree} == counts.to_dict()
    for row in table(app, "drivers.csv").itertuples():
        assert len(numbers(app, theme=row.theme, sentiment=row.sentiment)) == row.mentions
    own = mentions.query("theme == 'Staff' and question == 'why' and sentiment == 'complaint'")
    wanted = set(own["row"]) & set(REVIEWS.query("region == 'north' and stars == 2").index + 1)
    filters = {"question": "why", "facets": {"group0": "north", "outcome": "2"}}
    assert wanted and numbers(app, theme="Staff", sentiment="complaint", **filters) == wanted
    gap = table(app, "gaps.csv").iloc[0]
    first = app.get("compare").text.split("<tbody>")[1].split("</tr>")[0]
    assert gap["theme"] in first and f">{float(gap['share']):.0%}</a>" in first
    assert "no theme &#39;Fod&#39;. Did you mean &#39;Food" in app.get("texts", theme="Fod").text


def test_search_finds_a_words_forms_and_a_meaning(app):
    texts = [
        "We WAITED.",
        "the waiter",
        "a café's wait",
        "await",
        "房间很干净",
        "干的很净",
        "to wait",
    ]
    index = WordIndex.of(texts, ["en"])

    def found(query):
        return np.flatnonzero(unpacked(index.search(query, texts)[0], len(texts))).tolist()

    assert [found(q) for q in ("wait", "waited", "CAFE wait", "干净", '"to wait"', "?")] == [
        *([0, 1, 2, 6], [0, 2, 6], [2], [4], [6], [])
    ]
    assert hits(texts[0], index.search("wait", texts)[1]) == [(3, 9)]
    shown = re.findall(r'data-row="(\d+)"', app.get("texts", q="delivery", by="meaning").text)
    texts = REVIEWS["review"][[int(number) - 1 for number in shown[:15]]]
    assert len(texts) == 15 and texts.str.contains("deliver|courier|rider").all()


def test_what_shows_at_once_is_what_the_folder_then_gets(words):
    """A word model learns nothing, so that the two must agree on every text."""
    words.workspace.close()
    rng = random.Random(0)

    def state():
        rows = [set(words.marks(row)) for row in range(200)]
        tree = {
            b.entry.name: (b.texts, b.entry.parent) for b in words.catalogue.select(Query()).tree
        }
        return rows, tree, numbers(words, status="checked"), numbers(words, status="uncoded")

    for turn in range(60):
        theme, other = rng.sample(list(words.catalogue.topics) * 2, 2)
        texts, step = words.seen(*rng.sample(range(1, 15), 3)), rng.randrange(turn + 1)
        view, fields = rng.choice(
            [
                *(("check", {"do": do}) for do in ("add", "remove", "confirm", "uncheck") * 2),
                ("check", {"to": rng.choice(SENTIMENTS)}),
                ("themes", {"name": f"Theme {turn}", "parent": rng.choice(["", "A", "B"])}),
                ("themes", {"do": rng.choice(["merge", "drop"]), "other": other}),
                *[("history", {"step": step})] * 3,
            ]
        )
        words.post(view, theme=theme, text=texts, **fields)
        if turn % 15 == 14:
            shown = state()
            words.workspace.refresh()
            assert not words.catalogue.n_pending and state() == shown
    assert len(words.catalogue.log) > 30


def test_two_tabs_and_a_command_all_count(app):
    app.workspace.close()
    stale = app.seen(5)
    app.post("check", text=stale, do="add", theme="price:pr")
    app.post("check", text=stale, do="remove", theme="Staff")
    assert "elsewhere" in app.post("check", text=stale, do="confirm")["error"]
    revising.correct_folder(app.folder, pd.DataFrame({"row": [6], "themes": ["Food"]}))
    app.post("themes", theme="Food", name="Meals")
    assert [theme for theme, _ in app.marks(5)] == ["Meals"]
    revising.apply_edits(app.folder)
    mentions = table(app, "mentions.csv").query("checked == 1")
    assert set(mentions.query("row == 6")["theme"]) == {"Meals"}
    assert "Staff" not in set(mentions.query("row == 5")["theme"])
    assert len(mentions.query("row == 5 and theme == 'Price' and sentiment == 'praise'"))
    sent = app.client.post("check", data={"text": stale}, headers={"X-Fit": "an earlier fit"})
    assert "Reload" in sent.json()["error"] and len(summaries(app.folder)) == 4


def test_a_card_judges_only_what_it_showed_whatever_has_changed_since(app):
    app.workspace.close()
    first = (app.catalogue.index.order[:60] + 1).tolist()
    stale, food = app.seen(*first), numbers(app, theme="Food") & {*first}
    app.post("preview", new=1, theme="Lamps", description="lighting")
    app.post("themes", theme="Food", name="Meals")
    text = (app.folder / "themes.csv").read_text("utf-8")
    (app.folder / "themes.csv").write_text(text + "Fish food,,fish\n", "utf-8")
    app.workspace.refresh()
    lamps = numbers(app, theme="Lamps") & {*first}
    app.post("check", text=stale, do="confirm")
    app.workspace.refresh()
    assert lamps and numbers(app, theme="Lamps", status="checked") >= lamps
    assert numbers(app, theme="Meals", status="checked") == food
    assert table(app, "themes.csv").set_index("theme")["f1"][["Lamps", "Fish food"]].eq("").all()
    assert "no outcome 'banana'" in app.post("relabel", text=stale, label="banana")["error"]


def test_an_edit_of_themes_csv_follows_a_renaming_that_it_has_not_seen(words):
    words.workspace.close()
    themes = table(words, "themes.csv")
    words.post("themes", theme=themes["theme"][0], name="Renamed")
    themes.assign(parent=["Top", *themes["parent"][1:]]).to_csv(
        words.folder / "themes.csv", index=False
    )
    words.workspace.refresh()
    assert words.catalogue.entries["Renamed"].parent == "Top"


@pytest.mark.parametrize("adds_a_step", [False, True])
def test_a_step_saved_during_a_command_is_kept(fitted_tickets, tmp_path, adds_a_step):
    out, steps = shutil.copytree(fitted_tickets, tmp_path / "out"), [Step("app", (Rename(0, "X"),))]

    def change(project):
        if steps:
            folder.save_step(out, Head.of(project.fitted, project.log), steps.pop())
        return project.edited([Rename(1, "Y")], "command") if adds_a_step else project

    revising.revise(out, change)
    assert summaries(out) == ["app", *["command"] * adds_a_step]
    assert revising.apply_edits(out).themes.names[0] == st.load(out).topic_names[0] == "X"


def test_a_preview_tells_what_applying_then_does(app):
    change = {"theme": "Food", "description": "pizza, courier, delivery"}
    before, page = numbers(app, theme="Food"), app.get("preview", **change, size=999).text
    come, go = (set(map(int, re.findall(r"row=(\d+)", part))) for part in page.split("would go"))
    assert not app.catalogue.log and come and go
    app.post("preview", **change)
    app.workspace.refresh()
    assert numbers(app, theme="Food") == before - go | come
    parts = {"theme": "Staff", "part": ["Waiters", "Managers"], "about": ["waiter", "manager"]}
    assert app.post("preview", **parts)["go"] == "texts?theme=Waiters"
    assert "theme already" in app.post("preview", new=1, theme="managers")["error"]
    assert "merge them" in app.post("themes", theme="Food", name="price")["error"]
    app.workspace.refresh()
    managers = set(REVIEWS.index[REVIEWS["review"].str.contains("manager")] + 1)
    assert managers <= numbers(app, theme="Managers") != numbers(app, theme="Waiters")
    assert app.get("suggestions").status_code == 200


def test_labels_are_worked_through_and_exports_have_the_latest_step(words):
    documents, suspects = table(words, "documents.csv"), table(words, "suspects.csv")
    wrong = documents.query("split == 'holdout' and target != prediction")
    wrong = wrong.query("target == 'billing' or prediction == 'billing'")
    assert len(wrong) and numbers(words, facets={"mistaken": "billing"}) == set(wrong["row"])
    (first, second), label = suspects["row"][:2].tolist(), suspects["suggested"][0]
    assert words.get("check", status="suspect").url.params["row"] == str(first)
    assert "Did you mean" in words.post("relabel", text=words.seen(first), label="biling")["error"]
    words.post("relabel", text=words.seen(first), do="take")
    assert words.get("check", status="suspect").url.params["row"] == str(second)
    words.post("themes", theme=next(iter(words.catalogue.topics)), name="Newly named")
    coded = pd.read_csv(io.BytesIO(words.get("download", file=".csv").content))
    changed = coded["kind (corrected)"][coded["kind (corrected)"] != coded["kind"]]
    assert changed.to_dict() == {first - 1: label} and "Newly named" in " ".join(coded)
    assert "Newly named" in words.get("download", file="report.html").text
    spss = zipfile.ZipFile(io.BytesIO(words.get("download", file=".sav").content))
    assert sorted(spss.namelist()) == ["rows-coded.sav", "rows-coded.sps"]
    shown = re.findall(r'data-row="(\d+)"', words.get("texts", q="refund", by="meaning").text)
    assert set(tickets(200)["kind"][[int(number) - 1 for number in shown]]) == {"billing"}
    assert "can’t be added" in words.get("themes").text


def test_a_released_folder_asks_for_its_data(open_copy):
    old, rows = open_copy(text_rules.SETS / "da470a5" / "folder"), text_rules.reviews()
    assert "earlier release" in old.get("texts").text

    def given(rows):
        content = rows.to_csv(index=False).encode()
        return old.client.put("data", params={"name": "rows.csv"}, content=content).json()

    assert "doesn't have the rows" in given(rows[::-1])["error"]
    assert given(rows) == {"go": ""} and len(numbers(old)) > 400
    for view in ("", "texts", "check", "themes", "deliver", "labels"):
        assert old.get(view).status_code == 200
    assert len(correcting.sample(revising.current(old.folder), 3)) == 3
    first = open_copy(text_rules.SETS.parent / "folder")
    assert "first release" in first.get("").text
    assert "/setup/" in first.client.put("data", content=b"text\nhello").json()["go"]


def test_a_folder_without_quotes_gets_no_text(site, open_copy, tmp_path):
    (rows := tickets(120)).to_csv(tmp_path / "rows.csv", index=False)
    options = {"text": "text", "target": "hours", "model": "slda", "topics": 3, "refit": False}
    out = st.analyze(tmp_path / "rows.csv", **options, quotes=False).save(tmp_path / "fit")
    (tmp_path / "rows.csv").unlink()
    app = open_copy(out)
    assert "Give its data file, rows.csv" in app.get("").text
    app.client.put("data", params={"name": "rows.csv"}, content=rows.to_csv(index=False))
    assert rows["text"][0][:8] in app.get("check", row=1).text
    app.post("check", text=app.seen(1), do="confirm")
    app.workspace.refresh()
    setup = app.get(site.origin + app.post("refit")["go"])
    fields = dict(re.findall(r'<input name="(\w+)" value="([^"]+)"', setup.text)) | chosen(setup)
    job = app.client.post(setup.url, data=fields | {"topics": "3"}).json()["go"].split("/")[-2]
    site.jobs[job].task.result()
    kept = b"".join(path.read_bytes() for path in app.folder.rglob("*") if path.is_file())
    assert table(app, "documents.csv")["checked"][0] and rows["text"][0][:40].encode() not in kept


@pytest.mark.skipif(sys.platform == "win32", reason="It kills a process group")
def test_work_survives_a_kill(fitted_tickets, open_copy, tmp_path):
    out = shutil.copytree(fitted_tickets, tmp_path / "killed")
    command = [sys.executable, "-m", "supertopics", "app", out, "--no-browser"]
    home = os.environ | {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=home, process_group=0) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline().decode())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                while not (fit := client.get("status").json()["fit"]):
                    time.sleep(0.1)
                fields = {"do": "confirm", "text": json.dumps([7, [], 15])}
                assert client.post("check", data=fields, headers={"X-Fit": fit}).is_success
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    again = open_copy(out)
    assert numbers(again, status="checked") == {7} and not again.marks(6)
    assert table(again, "documents.csv").query("checked == 1")["themes"].tolist() == [""]


def test_columns_are_guessed(tmp_path):
    rng = np.random.default_rng(0)
    rows = {
        "Response ID": range(200),
        "Submitted": pd.date_range("2025-01-01", periods=200).strftime("%d/%m/%Y"),
        "Email": [f"p{n}@example.com" for n in range(200)],
        "Age": rng.integers(18, 80, 200),
        "How likely are you to recommend us?": rng.integers(0, 11, 200),
        "What did you like?": REVIEWS["review"],
        "What could be better?": REVIEWS["review"][::-1].to_numpy(),
        "Region": REVIEWS["region"],
        "wt": rng.uniform(0.5, 2, 200),
    }
    pd.DataFrame(rows).to_csv(tmp_path / "survey.csv", index=False)
    roles = first_rows(tmp_path / "survey.csv", ReadOptions(), None)[1]
    wanted = ["id", "time", None, None, "target", "text", "text", "segment", "weight"]
    assert [roles.get(place) for place in range(len(rows))] == wanted


def chosen(page):
    """The selected value of each list that has one."""
    lists = re.findall(r'(?s)<select[^>]* name="([^"]+)">(.*?)</select>', page.text)
    return {name: own[1] for name, body in lists if (own := re.search('"(\\w+)" selected', body))}


def test_a_score_that_looks_like_nps_is_offered_as_that_and_an_unfitted_copy_goes(tmp_path):
    site = Site(1, tmp_path / "projects", tmp_path / "recent.json")
    client = TestClient(server.application(site), base_url=site.origin + site.root)
    for rows, task in [(survey(60), "nps"), (REVIEWS, None)]:
        sent = client.put("data", params={"name": "a.csv"}, content=rows.to_csv(index=False))
        assert chosen(client.get(site.origin + sent.json()["go"])).get("task") == task
    assert len(list(site.projects.rglob("a.csv"))) == 2
    site.close()
    assert list(site.projects.iterdir()) == []


def test_a_new_fit_starts_from_the_columns_of_the_last_and_a_download_tells_its_cautions(site, app):
    page = app.get(site.origin + app.post("refit")["go"])
    roles = {"review": "text", "why": "text", "stars": "target", "region": "segment", "id": "id"}
    assert chosen(page) == {f"column:{n}": role for n, role in roles.items()} | {"task": "number"}
    assert "keeps your edits and checks" in page.text
    draft = site.drafts[page.url.path.split("/")[-2]]
    assert draft.kept["codebook"]["theme"].tolist() == [*BOOK] and "encoder" not in draft.kept
    said = unquote(app.get("download", file=".csv").headers["x-cautions"])
    assert said == "Masked the personal details in 'note'."
