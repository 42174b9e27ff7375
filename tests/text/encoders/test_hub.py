"""Downloads and their faults, against a stand-in for the hub that serves the real files."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_download, snapshot_download

from supertopics import InputError
from supertopics.core.state import SavedState
from supertopics.text.encoders import embed, open_encoder, restore_encoder

NAME, COMMIT = "acme/encoder", "a" * 40
ORIGINAL, TEXTS = "acme/original", ["Cold soup.", "No parking"]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.agents.add(self.headers["User-Agent"])
        files = self.server.original if ORIGINAL in self.path else self.server.files
        if NAME not in self.path and ORIGINAL not in self.path:
            return self.answer(401, b"{}", {"X-Error-Code": "RepoNotFound"})
        if "/tree/" in self.path:
            listed = [{"type": "file", "path": f, "size": len(files[f]), "oid": ""} for f in files]
            return self.answer(200, json.dumps(listed).encode())
        if self.path.startswith("/api/"):
            listed = [{"rfilename": name} for name in files]
            info = {"id": NAME, "sha": COMMIT, "siblings": listed}
            if "README.md" in files and files is self.server.files:
                info["cardData"] = {"base_model": ORIGINAL}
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
    server.asked, server.agents, server.gated = [], set(), False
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
    graph.resolve().unlink()
    assert open_encoder(NAME) == first
    graph.unlink()
    hub.stop()
    with pytest.raises(InputError, match="only partly downloaded"):
        open_encoder(NAME)


def test_what_another_program_downloaded_works_offline(hub, encoder):
    snapshot_download(NAME, endpoint=constants.ENDPOINT)
    hub.stop()
    assert open_encoder(NAME).digest == encoder.digest


def test_a_download_shows_progress_and_reports_nothing(hub, monkeypatch, capfd, progress_seen):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)  # As if imported first.
    steps, totals = progress_seen
    open_encoder(NAME)
    assert [sum(steps)] == totals
    assert "%|" not in capfd.readouterr().err
    assert all(NAME in path for path in hub.asked)
    assert not [agent for agent in hub.agents if "torch" in agent or "agent/" in agent]


def test_the_default_encoder_works_from_a_copy_of_its_part_of_the_cache(encoder, real_files, hub):
    source = real_files["config.json"].parents[2]
    copy = shutil.copytree(source, f"{constants.HF_HUB_CACHE}/{source.name}", symlinks=True)
    hub.stop()
    assert open_encoder() == encoder
    for folder in (copy, f"{copy}/snapshots/{encoder.revision}"):
        assert open_encoder(folder).cache_key == encoder.cache_key


@pytest.fixture
def export(hub, dense_layer):
    """The hub's model is an export, and only its original has the pooling and a dense layer."""
    hub.files["README.md"] = f"---\nbase_model: {ORIGINAL}\n---\n".encode()
    hub.original = {
        name: content if isinstance(content, bytes) else json.dumps(content).encode()
        for name, content in dense_layer.items()
    }


@pytest.mark.usefixtures("export")
def test_an_export_keeps_its_originals_layers_wherever_it_goes(hub, model_folder, tmp_path):
    first = open_encoder(model_folder({"1_Pooling/config.json": {"pooling_mode": "cls"}}))
    expected = embed(first, TEXTS)[:, :8]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    state = SavedState(open_encoder(NAME).export_state())
    shutil.rmtree(tmp_path / "hub")
    np.testing.assert_allclose(embed(restore_encoder(state), TEXTS), expected, atol=1e-6)
    hub.stop()
    shutil.rmtree(tmp_path / "hub/models--acme--original")
    copy = shutil.copytree(next(tmp_path.glob("hub/*/snapshots/*")), tmp_path / "copy")
    for source in (NAME, copy):
        np.testing.assert_allclose(embed(open_encoder(source), TEXTS), expected, atol=1e-6)


@pytest.mark.usefixtures("export")
def test_a_bare_export_gets_its_originals_settings_or_is_refused(hub, model_folder, tmp_path):
    hub.original["modules.json"] = json.dumps(json.loads(hub.original["modules.json"])[:2]).encode()
    folder = model_folder({"README.md": hub.files["README.md"]})
    assert open_encoder(folder).recipe.pooling == "cls"
    hub.stop()
    assert open_encoder(folder).recipe.pooling == "cls"
    shutil.rmtree(tmp_path / "hub")
    with pytest.raises(InputError, match=f"export of {ORIGINAL}.*1_Pooling"):
        open_encoder(folder)


@pytest.fixture
def weights(real_files):
    original = open_encoder("sentence-transformers/all-MiniLM-L6-v2")
    file = hf_hub_download(original.name, "model.safetensors", revision=original.revision)
    return {"model.safetensors": Path(file).read_bytes()}


def test_weights_that_were_downloaded_without_their_settings_get_them(weights, hub, monkeypatch):
    hub.files |= weights | {"1_Pooling/config.json": b'{"pooling_mode": "cls"}'}
    wanted = ["config.json", "token*", "*.safetensors"]
    snapshot_download(NAME, endpoint=constants.ENDPOINT, allow_patterns=wanted)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="only partly downloaded"):
        open_encoder(NAME)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert open_encoder(NAME).recipe.pooling == "cls"


def test_a_model_fitted_offline_from_safetensors_stays_on_them(weights, hub, monkeypatch, tmp_path):
    hub.files |= weights | {"modules.json": b"[]"}
    snapshot_download(NAME, endpoint=constants.ENDPOINT, ignore_patterns="onnx/*")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    fitted = open_encoder(NAME)
    state, expected = SavedState(fitted.export_state()), embed(fitted, TEXTS)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    snapshot_download(NAME, endpoint=constants.ENDPOINT)
    np.testing.assert_array_equal(embed(restore_encoder(state), TEXTS), expected)
    shutil.rmtree(tmp_path / "hub")
    np.testing.assert_array_equal(embed(restore_encoder(state), TEXTS), expected)
