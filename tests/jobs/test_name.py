"""`supertopics name`, against a real server; a stand-in serves only to misbehave."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import supertopics as st
from supertopics.core import progress
from supertopics.jobs.name import name_folder
from tests.planted import tickets

pytest.importorskip("openai")
KEY = "sk-made-up-for-this-test"


def fit_into(folder, **options):
    st.analyze(tickets(150), text="text", target="kind", model="slda", topics=3, **options).save(
        folder
    )
    return folder


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return fit_into(tmp_path_factory.mktemp("fitted") / "out")


@pytest.fixture
def folder(fitted, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return shutil.copytree(fitted, tmp_path / "out")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def topics(folder):
    return pd.read_csv(folder / "topics.csv", keep_default_na=False)


def edit(folder, topic, column, value):
    table = topics(folder)
    table.loc[topic, column] = value
    table.to_csv(folder / "topics.csv", index=False)


def test_a_real_server_names_the_topics_that_the_user_has_not(folder):
    url = os.environ.get("SUPERTOPICS_TEST_LLM")
    if not url:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run this under .ci/language-model.")
    edit(folder, 1, "name", "My own")
    texts = tickets(5)["text"]
    before, said = st.load(folder).predict(texts), []
    with progress.notes_to(said.append):
        name_folder(folder, url, os.environ["SUPERTOPICS_TEST_LLM_MODEL"])
    table, model = topics(folder), st.load(folder)
    assert "2 topics: its top words and its example" in said[0]
    assert table["name"][1] == "My own"
    assert [bool(text) for text in table["description"]] == [True, False, True]
    assert "language model" in set(table["named_by"])
    assert model.topic_names == table["name"].tolist()
    assert table["name"][0] in (folder / "report.html").read_text(encoding="utf-8")
    assert (model.predict(texts) == before).all()
    assert not any(KEY.encode() in content for content in contents(folder).values())


def reply(text, finish="stop"):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": finish}]}


GOOD = reply("Name: Same name\nDescription: About things.")


class Misbehaving(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.keys.add(self.headers["Authorization"])
        answer = server.answers[min(len(server.requests), len(server.answers)) - 1]
        if answer is None:
            server.stopped.wait()
            return
        is_page = isinstance(answer[1], str)
        body = (answer[1] if is_page else json.dumps(answer[1])).encode()
        self.send_response(answer[0])
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.send_header("Retry-After", "0.01")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    """Gives its `answers` in turn, then repeats the last. None is silence."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Misbehaving)
    server.requests, server.keys, server.stopped = [], set(), threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    server.stop = lambda: (server.stopped.set(), server.shutdown(), server.server_close())
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.stop()


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([], "Cannot connect"),
        ([None], "did not answer within 0.5 seconds"),
        ([GOOD, (429, {"error": {"message": "Slow down"}})], "limiting the rate"),
        ([(401, {"error": {"message": f"Bad key {KEY}"}})], "Check the key in OPENAI_API_KEY"),
        ([(404, {"error": "no such model"})], "Check llm_model="),
        ([GOOD, GOOD, (500, "<h1>Oops</h1>")], "HTTP 500"),
        ([(200, "<html>Sign in</html>")], "not with a chat completion"),
        ([(200, {"choices": []})], "not with a chat completion"),
        ([reply(None)], "doesn't answer with a name"),
        ([GOOD, reply("la " * 5000)], "doesn't answer with a name"),
    ],
)
def test_a_fault_is_explained_and_changes_nothing(folder, server, monkeypatch, answers, message):
    server.answers, before = answers, contents(folder)
    if not answers:
        server.stop()
    if None in answers:
        monkeypatch.setenv("SUPERTOPICS_LLM_TIMEOUT", "0.5")
    with pytest.raises(st.InputError, match=message) as caught:
        name_folder(folder, server.url, "tiny")
    assert KEY not in str(caught.value)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "setback",
    [(429, {}), (503, {}), (400, {}), reply("Hm"), reply("<think>Well", "length")],
)
def test_a_setback_is_overcome_and_equal_names_are_told_apart(folder, server, setback):
    server.answers = [setback, GOOD]
    names = name_folder(folder, server.url, "tiny").names
    assert [name[:9] for name in names] == ["Same name"] * 3
    assert len(set(names)) == 3
    assert server.keys == {f"Bearer {KEY}"}


def test_one_topic_without_an_answer_keeps_its_name(folder, server):
    server.answers, before = [GOOD, GOOD, reply("Hm")], topics(folder)["name"]
    with pytest.warns(st.SupertopicsWarning, match="no usable name for 1 topic"):
        name_folder(folder, server.url, "tiny")
    assert (topics(folder)["name"] == before).tolist() == [False, False, True]


def test_a_hostile_reply_stays_text_and_a_merge_stays(folder, server):
    edit(folder, 2, "theme", topics(folder)["name"][0])
    server.answers = [
        reply(f"Name: =SUM(A1) <img src=x\nDescription: <script>run()</script> {KEY}")
    ]
    themes = name_folder(folder, server.url, "tiny")
    assert [group.topics for group in themes.groups()] == [(0, 2), (1,)]
    assert topics(folder)["name"][0].startswith("'=")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page
    assert "<script>run" not in page
    assert not any(KEY.encode() in content for content in contents(folder).values())
    assert name_folder(folder, server.url, "tiny").topics[0].named_by == "language model"


def test_no_text_is_sent_from_a_fit_without_quotes(tmp_path, server):
    server.answers, said = [reply("Hm")], []
    folder = fit_into(tmp_path / "out", quotes=False)
    with progress.notes_to(said.append), pytest.raises(st.InputError):
        name_folder(folder, server.url, "tiny")
    assert said[0].endswith("No text is sent.")
    assert {request["messages"][-1]["content"][:6] for request in server.requests} == {"Words:"}


@pytest.mark.parametrize("url", ["", "localhost:8080", "file:///v1", "http://[", "http://a:b"])
def test_a_bad_address_is_refused(folder, url):
    with pytest.raises(st.InputError, match="takes an address"):
        name_folder(folder, url, "tiny")
