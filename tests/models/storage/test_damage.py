"""A damaged model file gives a ModelFileError, or else the very same predictions."""

import io
import json
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import supertopics as st
from supertopics.models.storage import archive

SAVED = Path(__file__).parents[2] / "compatibility" / "models"
KINDS = ["lantm", "lantm-several", "scholar", "slda-number", "slda-several"]
TEXTS = ["invoice refund parcel", "crash"]
seeded = settings(derandomize=True, deadline=None, max_examples=120, database=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "model.zip"


def members_of(kind):
    with zipfile.ZipFile(SAVED / f"{kind}.zip") as file:
        return {name: file.read(name) for name in file.namelist()}


def write(path, members, *, sign):
    """With `sign`, as someone would who knows the format."""
    if sign:
        del members["sha256.txt"]
        members["sha256.txt"] = archive._digest(members).encode()
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def as_npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@seeded
@given(some.sampled_from(KINDS), some.floats(0, 0.9999))
def test_truncated(path, kind, share):
    content = (SAVED / f"{kind}.zip").read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(st.ModelFileError, match="damaged"):
        st.load(path)


@seeded
@given(some.floats(0, 0.9999), some.integers(1, 255))
def test_one_byte_changed(path, place, change):
    content = bytearray((SAVED / "slda-number.zip").read_bytes())
    content[int(place * len(content))] ^= change
    path.write_bytes(content)
    try:
        model = st.load(path)
    except st.ModelFileError:
        return
    assert (
        model.predict(TEXTS).tolist() == st.load(SAVED / "slda-number.zip").predict(TEXTS).tolist()
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_array_is_checked(path, kind):
    fitted = json.loads(members_of(kind)["model.json"])["estimator"]["fitted"]
    names = re.findall(r"arrays/\d+\.npy", json.dumps(fitted))
    assert len(names) > 5
    for name in names:
        array = np.load(io.BytesIO(members_of(kind)[name]))
        longer = np.concatenate([array, array[..., :1]], axis=-1)
        for wrong in (array[:-1], longer, array[None], np.full(array.shape, np.nan)):
            with pytest.raises(st.ModelFileError):
                st.load(write(path, members_of(kind) | {name: as_npy(wrong)}, sign=True))


def test_altered_and_zipped_again(path):
    members = members_of("lantm")
    members["model.json"] = members["model.json"].replace(b"invoice", b"invoicf")
    with pytest.raises(st.ModelFileError, match="altered"):
        st.load(write(path, members, sign=False))


def test_from_a_newer_release(path):
    members = members_of("lantm")
    members["model.json"] = json.dumps(json.loads(members["model.json"]) | {"version": 99}).encode()
    with pytest.raises(st.ModelFileError, match=r"newer supertopics.*Upgrade"):
        st.load(write(path, members, sign=False))


def test_oversized(path, monkeypatch):
    header = as_npy(np.zeros(3)).replace(b"(3,), }" + b" " * 12, b"(9999999999999,), }")
    with pytest.raises(st.ModelFileError, match="declares"):
        st.load(write(path, members_of("lantm") | {"arrays/0.npy": header}, sign=True))
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(st.ModelFileError, match="too large"):
        st.load(SAVED / "lantm.zip")


def test_no_code_runs(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(st.ModelFileError, match="plain numbers"):
        trap = as_npy(np.array([Trap()], dtype=object))
        st.load(write(path, members_of("lantm") | {"arrays/0.npy": trap}, sign=True))
    path.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(st.ModelFileError, match="not a supertopics model"):
        st.load(path)
    members = members_of("lantm")
    members["model.json"] = members["model.json"].replace(b'"LANTM"', b'"os.system"')
    with pytest.raises(st.ModelFileError, match="doesn't have"):
        st.load(write(path, members, sign=True))
    assert not (tmp_path / "ran").exists()


def test_a_fault_of_ours_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr(st.LANTM, "import_state", lambda self, state: {}["slip"])
    with pytest.raises(KeyError, match="slip"):
        st.load(SAVED / "lantm.zip")
