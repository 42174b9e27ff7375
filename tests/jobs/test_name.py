"""`supertopics name`, against a real server; a stand-in serves only to misbehave."""

import json
import os
import shutil
import threading
import time
import warnings
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import supertopics as st
from supertopics.core import progress
from supertopics.jobs.revising import name_folder
from supertopics.text.naming import language_model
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
        server.paths.add(self.path)
        server.times.append(time.time())
        answer = server.answers[min(len(server.requests), len(server.answers)) - 1]
        if answer is None:
            server.stopped.wait()
            return
        is_page = isinstance(answer[1], str)
        body = (answer[1] if is_page else json.dumps(answer[1])).encode()
        self.send_response(answer[0])
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.send_header(*server.retry_after)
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
    server.paths, server.times, server.retry_after = set(), [], ("Retry-After", "0.01")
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
    names = name_folder(folder, server.url, "tiny").themes.names
    assert [name[:9] for name in names] == ["Same name"] * 3
    assert len(set(names)) == 3
    assert server.keys == {f"Bearer {KEY}"}


@pytest.mark.parametrize(
    "nothing",
    [
        reply("Hm"),
        reply("Name: Cut\nDescription: sho", "content_filter"),
        (200, {"choices": []}),
        (200, {"choices": [{"finish_reason": "content_filter"}]}),
        (200, ""),
        (400, {"error": {"code": "content_filter"}}),
        (403, {"error": {"message": "Flagged by moderation"}}),
    ],
)
def test_one_topic_without_an_answer_keeps_its_name(folder, server, nothing):
    server.answers, before = [GOOD, GOOD, nothing], topics(folder)["name"]
    with pytest.warns(st.SupertopicsWarning, match="no usable name for 1 topic"):
        name_folder(folder, server.url, "tiny")
    assert (topics(folder)["name"] == before).tolist() == [False, False, True]


def test_a_hostile_reply_stays_text_and_a_merge_stays(folder, server):
    edit(folder, 2, "theme", topics(folder)["name"][0])
    server.answers = [
        reply(f"Name: =SUM(A1) <img src=x\nDescription: <script>run()</script> {KEY}")
    ]
    themes = name_folder(folder, server.url, "tiny").themes
    assert [group.topics for group in themes.groups()] == [(0, 2), (1,)]
    assert topics(folder)["name"][0].startswith("'=")
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page
    assert "<script>run" not in page
    assert not any(KEY.encode() in content for content in contents(folder).values())
    assert name_folder(folder, server.url, "tiny").themes.topics[0].named_by == "language model"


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


def test_a_filtered_first_topic_changes_nothing_for_the_others(folder, server):
    server.answers = [(400, {"error": {"code": "content_filter"}})] * 6 + [GOOD]
    with pytest.warns(st.SupertopicsWarning, match="no usable name for 1 topic"):
        names = name_folder(folder, server.url, "tiny").themes.names
    assert [name.startswith("Same name") for name in names] == [False, True, True]
    assert "max_tokens" in server.requests[-1]


def ask(url):
    return language_model.LanguageModel(url, "tiny").ask([{"role": "user", "content": "Hello"}], 0)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LOCALHOST"])
def test_this_machine_is_never_asked_through_a_proxy(server, monkeypatch, host):
    """The stand-in is the proxy too, and a proxy is asked for the whole address."""
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else server.url[:-3])
    server.answers = [GOOD]
    ask(f"http://{host}:{server.server_port}/v1")
    assert server.paths == {"/v1/chat/completions"}


def test_another_machine_is_asked_through_the_proxy(server, monkeypatch):
    monkeypatch.setattr(language_model, "_is_this_machine", lambda host: False)
    monkeypatch.setenv("http_proxy", server.url[:-3])
    monkeypatch.setenv("no_proxy", "")
    server.answers = [GOOD]
    ask(server.url)
    assert server.paths == {f"{server.url}/chat/completions"}


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
def test_the_first_retry_waits_as_long_as_the_server_asks(server, form):
    server.answers, until = [(429, {}), GOOD], int(time.time()) + 2
    server.retry_after = {
        "seconds": ("Retry-After", "1"),
        "milliseconds": ("retry-after-ms", "1000"),
        "date": ("Retry-After", formatdate(until, usegmt=True)),
    }[form]
    ask(server.url)
    assert server.times[1] >= (until if form == "date" else server.times[0] + 1)


def test_a_wait_of_hours_is_not_sat_out(server):
    server.answers, server.retry_after = [(429, {})], ("Retry-After", "7200")
    with pytest.raises(st.InputError, match="Try again later"):
        ask(server.url)
    assert len(server.requests) == 1


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_address_keeps_its_query(server, ending):
    server.answers = [GOOD]
    ask(f"{server.url}{ending}?api-version=2024-10-21&team=a")
    assert server.paths == {"/v1/chat/completions?api-version=2024-10-21&team=a"}


def test_personal_details_in_an_example_are_not_sent(folder, server):
    edit(folder, 0, "example", "Write to jo.bloggs@example.com about card 4111 1111 1111 1111")
    server.answers = [GOOD]
    with warnings.catch_warnings(action="ignore"):
        name_folder(folder, server.url, "tiny")
    sent = json.dumps(server.requests)
    assert "about card" in sent
    assert "bloggs" not in sent
    assert "4111" not in sent
