import json
import shutil
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from supertopics import InputError, MissingExtraError, SupertopicsWarning
from supertopics.core.state import SavedState
from supertopics.text.encoders import embed, open_encoder, open_tone_encoder, restore_encoder

GRAPH = "onnx/model_quantized.onnx"
ORIGINAL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["Lovely food, but we waited an hour.", "My card was declined twice"]
PROMPTS = "config_sentence_transformers.json"


def saved(encoder, **changes):
    return SavedState(json.loads(json.dumps(encoder.export_state() | changes)))


def downloaded(name):
    """Of an encoder that this package has opened."""
    encoder = open_encoder(name)
    return Path(hf_hub_download(name, "config.json", revision=encoder.revision)).parent


def test_an_export_has_the_settings_of_its_original(encoder):
    assert (encoder.recipe.pooling, encoder.recipe.max_tokens) == ("mean", 256)


@pytest.mark.parametrize(
    ("pooling", "with_prompt"),
    [("mean", True), ("mean", False), ("cls", True), ("max", True), ("weightedmean", True)],
)
def test_both_runtimes_agree_with_sentence_transformers(model_folder, pooling, with_prompt):
    library = pytest.importorskip("sentence_transformers")
    original = downloaded(ORIGINAL)
    flag = f"pooling_mode_{pooling}_token" + "s" * (pooling != "cls")
    settings = {
        "1_Pooling/config.json": {
            "word_embedding_dimension": 384,
            "pooling_mode_mean_tokens": False,
            "include_prompt": with_prompt,
            flag: True,
        },
        PROMPTS: {"prompts": {"any": "about cats and dogs: "}, "default_prompt_name": "any"},
    }
    weights = {file.name: file for file in original.iterdir() if file.is_file()}
    folder = model_folder(weights | settings | {GRAPH: None}, "torch")
    expected = library.SentenceTransformer(str(folder)).encode(TEXTS, normalize_embeddings=True)
    built = open_encoder(folder)
    assert (embed(built, TEXTS) * expected).sum(axis=1).min() > 0.99
    # As an early release saved it, which ran such a model on PyTorch.
    early = restore_encoder(saved(built, uses_onnx=False, files=None))
    np.testing.assert_allclose(embed(early, TEXTS), expected, atol=1e-5)
    assert early.cache_key != built.cache_key
    quantised = embed(open_encoder(model_folder(settings)), TEXTS)
    assert (quantised * expected).sum(axis=1).min() > 0.98


def test_a_family_known_to_need_a_prefix_gets_it(model_folder):
    plain, e5 = (open_encoder(model_folder(name=name)) for name in ("base5-x", "e5-small"))
    np.testing.assert_array_equal(embed(e5, TEXTS), embed(plain, [f"query: {t}" for t in TEXTS]))


def test_the_stated_length_makes_windows(model_folder):
    short = open_encoder(model_folder({"sentence_bert_config.json": {"max_seq_length": 6}}))
    halves = embed(short, ["cold soup today", "late night train"]).sum(axis=0)
    whole = embed(short, ["cold soup today late night train"])[0]
    np.testing.assert_allclose(whole, halves / np.linalg.norm(halves), atol=1e-6)


def test_a_saved_encoder_is_restored_from_where_it_is_now(encoder, model_folder):
    moved = restore_encoder(saved(encoder), model_folder())
    for restored in (restore_encoder(saved(encoder)), moved):
        np.testing.assert_array_equal(embed(restored, TEXTS), embed(encoder, TEXTS))


def test_changed_or_missing_files_are_refused(model_folder):
    folder = model_folder({"tokenizer_config.json": {}})
    state = saved(open_encoder(folder))
    (folder / "tokenizer_config.json").write_text('{"changed": true}')
    with pytest.raises(InputError, match="differ from those that the model was fitted with"):
        embed(restore_encoder(state), TEXTS)
    folder.rename(folder.with_name("elsewhere"))
    with pytest.raises(InputError, match="does not exist"):
        embed(restore_encoder(state), TEXTS)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({GRAPH: None}, "has no weights"),
        ({"tokenizer.json": None}, "has no tokenizer.json"),
        ({GRAPH: b"version https://git-lfs.github.com/spec/v1"}, "damaged or incomplete"),
        ({GRAPH: b""}, "damaged or incomplete"),
        ({"tokenizer.json": b'{"version": "1.'}, "tokenizer.json is damaged"),
        ({"modules.json": [{"type": "Pooling", "path": "1_Pooling"}]}, "1_Pooling, which is"),
        ({"modules.json": [{"type": "Dense", "path": "2_Dense"}]}, "2_Dense, which is missing"),
        ({"modules.json": [{"type": "LayerNorm"}]}, "a layer that its ONNX file lacks"),
        ({"modules.json": ["Pooling"]}, "modules.json is damaged"),
        ({"1_Pooling/config.json": {"pooling_mode": "median"}}, "pools its tokens by 'median'"),
    ],
)
def test_a_broken_folder_is_explained(model_folder, changes, message):
    with pytest.raises(InputError, match=message):
        open_encoder(model_folder(changes))


@pytest.mark.parametrize("source", ["", "not a name", "./no-such-folder", __file__, 3, str])
def test_what_is_no_encoder_is_refused(source):
    with pytest.raises(InputError, match="folder"):
        open_encoder(source)


@pytest.mark.parametrize(
    "changes",
    [
        {"modules.json": [{"type": "own.Layer", "path": ""}]},
        {"config.json": {"auto_map": {"AutoModel": "own.Layer"}}},
    ],
)
def test_a_repositorys_code_is_never_run(model_folder, tmp_path, changes):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    folder = model_folder({GRAPH: None, "model.safetensors": b"", "own.py": code} | changes)
    with pytest.raises(InputError, match="never runs"):
        open_encoder(folder)
    assert not (tmp_path / "ran").exists()


def test_a_model_that_needs_pytorch_names_the_extra(model_folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(MissingExtraError, match=r"\[encoders\]"):
        mpnet = {"config.json": {"model_type": "mpnet"}}
        open_encoder(model_folder({GRAPH: None, "model.safetensors": b""} | mpnet))


def test_an_english_encoder_warns_of_another_language(encoder, model_folder):
    german = [
        f"Das Essen war {how} und wir haben lange gewartet." for how in ("kalt", "gut", "teuer")
    ]
    with pytest.warns(SupertopicsWarning, match="in German.*multilingual"):
        encoder.check_language(german)
    with warnings.catch_warnings(action="error"):
        encoder.check_language(TEXTS)
        card = {"README.md": b"---\nlanguage:\n- en\n- de\n---\n"}
        open_encoder(model_folder(card)).check_language(german)


class Letters:
    def __init__(self, letters="aeo"):
        self.letters = letters

    def encode(self, texts):
        return [[text.count(letter) for letter in self.letters] for text in texts]


def test_any_object_with_encode_will_do():
    own = open_encoder(Letters())
    np.testing.assert_allclose(embed(own, ["aaaeeee", "x"]), [[0.6, 0.8, 0], [0, 0, 0]])
    state = SavedState(own.export_state())
    np.testing.assert_array_equal(
        embed(restore_encoder(state, Letters()), TEXTS), embed(own, TEXTS)
    )
    with pytest.raises(InputError, match="gives other vectors"):
        embed(restore_encoder(state, Letters("tws")), TEXTS)
    with pytest.raises(InputError, match="a model file can't hold"):
        embed(restore_encoder(state), TEXTS)


@pytest.mark.parametrize("answer", [[1, 2], [[1, 2]], [[1], [np.nan]], ["a", "b"], None])
def test_an_objects_bad_answer_is_explained(answer):
    broken = Letters()
    broken.encode = lambda texts: answer
    with pytest.raises(InputError, match=r"Letters\.encode"):
        open_encoder(broken)


def test_float_weights_are_batched_with_the_same_result(encoder, model_folder):
    graph = hf_hub_download(encoder.name, "onnx/model.onnx", revision=encoder.revision)
    exact = open_encoder(model_folder({GRAPH: None, "onnx/model.onnx": Path(graph)}))
    texts = [*TEXTS, "cold soup", "warm tea", "late train"]
    alone = np.vstack([embed(exact, [text]) for text in texts])
    np.testing.assert_allclose(embed(exact, texts), alone, atol=1e-6)
    assert (alone * embed(encoder, texts)).sum(axis=1).min() > 0.98


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("intfloat/e5-small-v2", "query: "),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", ""),
    ],
)
def test_safetensors_run_without_pytorch_as_they_do_with_it(name, prefix, monkeypatch):
    oracle = pytest.importorskip("sentence_transformers").SentenceTransformer
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    texts = [*TEXTS, "Das Essen war KALT.", "房间很干净", "😍", "cold soup", "warm tea"]
    found = embed(open_encoder(name), texts)
    np.testing.assert_array_equal(found, np.vstack([embed(open_encoder(name), [t]) for t in texts]))
    monkeypatch.undo()
    expected = oracle(str(downloaded(name))).encode(texts, prompt=prefix, normalize_embeddings=True)
    assert (found * expected).sum(axis=1).min() > 0.99


def test_the_tone_encoder_stops_at_its_depth_here_and_when_restored():
    oracle = pytest.importorskip("sentence_transformers").SentenceTransformer
    encoder = open_tone_encoder()
    model = oracle(str(downloaded(encoder.name)), config_kwargs={"num_hidden_layers": 8})
    expected = model.encode(TEXTS, prompt="query: ", normalize_embeddings=True)
    assert (embed(encoder, TEXTS) * expected).sum(axis=1).min() > 0.99
    assert restore_encoder(SavedState(encoder.export_state())) == encoder
    assert encoder.cache_key != replace(encoder, depth=None).cache_key


@pytest.mark.parametrize(
    ("kind", "precision"), [("bert", "bfloat16"), ("roberta", "float16"), ("distilbert", "float32")]
)
def test_each_kind_of_bert_is_built_with_its_dense_layers(kind, precision, real_files, tmp_path):
    library = pytest.importorskip("sentence_transformers")
    import torch
    import transformers
    from sentence_transformers import models

    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.AutoConfig.for_model(kind, vocab_size=30522, **sizes)
    config.intermediate_size = config.hidden_dim = 200
    config.initializer_range = 0.1
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "plain")
    for file in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(real_files[file], tmp_path / "plain")
    layers = [models.Transformer(str(tmp_path / "plain")), models.Pooling(48, "cls")]
    layers += [models.Dense(48, 20), models.Normalize(), models.Dense(20, 12)]
    oracle = library.SentenceTransformer(modules=layers).to(getattr(torch, precision))
    oracle.save(str(tmp_path / "model"), create_model_card=False)
    built = restore_encoder(saved(open_encoder(tmp_path / "model")))
    assert built.uses_onnx
    expected = oracle.float().encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(embed(built, TEXTS), expected, atol=0.02)


@pytest.mark.parametrize("left_behind", ["README.md", "supertopics"])
def test_a_copy_under_another_name_keeps_its_prefix(left_behind, tmp_path):
    hf_hub_download(name := "intfloat/e5-small-v2", "README.md")
    ignored = shutil.ignore_patterns(left_behind)
    copy = shutil.copytree(downloaded(name), tmp_path / "model", ignore=ignored)
    assert open_encoder(copy).recipe == open_encoder(name).recipe


@pytest.mark.parametrize("forgotten", [{}, {"files": None}], ids=["now", "early"])
def test_files_that_join_a_fitted_encoder_change_nothing(model_folder, real_files, forgotten):
    weights = {"model.safetensors": downloaded(ORIGINAL) / "model.safetensors", GRAPH: None}
    fitted = open_encoder(model_folder(weights))
    if forgotten:
        pytest.importorskip("sentence_transformers")
    state = saved(fitted, uses_onnx=not forgotten, **forgotten)
    expected = embed(restore_encoder(state), TEXTS)
    model_folder(dict.fromkeys(real_files) | {GRAPH: real_files[GRAPH], "data_config.json": []})
    np.testing.assert_array_equal(embed(restore_encoder(state), TEXTS), expected)


def test_a_runtime_that_was_imported_first_is_silenced_before_a_session(model_folder, monkeypatch):
    import onnxruntime

    spy = mock.Mock(wraps=onnxruntime)
    monkeypatch.setitem(sys.modules, "onnxruntime", spy)
    open_encoder(model_folder())
    called = [call[0] for call in spy.mock_calls]
    assert called.index("disable_telemetry_events") < called.index("InferenceSession")
