"""Downloads and their faults, against a stand-in for the hub that serves the real files."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, snapshot_download

from supertopics import InputError
from supertopics.core.state import SavedState
from supertopics.text.encoders import embed, open_encoder, restore_encoder

NAME, COMMIT = "acme/encoder", "a" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        files = self.server.files
        if NAME not in self.path:
            return self.answer(401, b"{}", {"X-Error-Code": "RepoNotFound"})
        if "/tree/" in self.path:
            listed = [{"type": "file", "path": f, "size": len(files[f]), "oid": ""} for f in files]
            return self.answer(200, json.dumps(listed).encode())
        if self.path.startswith("/api/"):
            listed = [{"rfilename": name} for name in files]
            info = {"id": NAME, "sha": COMMIT, "siblings": listed}
            return self.answer(200, json.dumps(info).encode())
        if self.server.gated:
            return self.answer(401, b"{}", {"X-Error-Code": "GatedRepo"})
        content = files[self.path.split("/", 5)[5]]
        etag = hashlib.sha256(content).hexdigest()
        return self.answer(200, content, {"ETag": etag, "X-Repo-Commit": COMMIT})

    do_HEAD = do_GET

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for header in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(real_files, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files = {name: path.read_bytes() for name, path in real_files.items()}
    server.files |= {"own.py": b"raise SystemExit", "onnx/model.onnx": b"larger"}
    server.asked, server.gated = [], False
    server.stop = lambda: (server.shutdown(), server.server_close())
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    # The client builds this from the endpoint when it is imported.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    yield server
    server.stop()


def test_the_first_use_says_what_it_downloads_and_later_ones_ask_nothing(hub, caplog):
    first = open_encoder(NAME)
    assert f"Downloading the encoder {NAME} (23.7 MB)" in caplog.text
    assert not [path for path in hub.asked if path.endswith((".py", "/model.onnx"))]
    hub.asked.clear()
    caplog.clear()
    assert open_encoder(NAME) == first
    assert embed(restore_encoder(SavedState(first.export_state())), ["a"]).shape == (1, 384)
    assert not hub.asked
    assert not caplog.text


def test_a_misspelt_name_is_explained(hub):
    with pytest.raises(InputError, match="Check the spelling"):
        open_encoder("acme/encdoer")


def test_a_gated_model_is_explained(hub):
    hub.gated = True
    with pytest.raises(InputError, match=r"is gated.*HF_TOKEN"):
        open_encoder(NAME)


def test_no_network_is_explained(hub):
    hub.stop()
    with pytest.raises(InputError, match=r"not on this machine.*encoder='FOLDER'"):
        open_encoder(NAME)


def test_half_a_download_is_finished_or_else_explained(hub, tmp_path):
    first = open_encoder(NAME)
    [graph] = tmp_path.glob("hub/*/snapshots/*/onnx/*")
    graph.write_bytes(graph.read_bytes()[:1000])
    assert open_encoder(NAME) == first
    graph.unlink()
    hub.stop()
    with pytest.raises(InputError, match="only partly downloaded"):
        open_encoder(NAME)


def test_what_another_program_downloaded_works_offline(hub, encoder):
    snapshot_download(NAME, endpoint=constants.ENDPOINT)
    hub.stop()
    assert open_encoder(NAME).digest == encoder.digest
