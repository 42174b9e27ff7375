import json

import pytest

from supertopics.text.encoders import DEFAULT_ENCODER, open_encoder
from supertopics.text.encoders.files import find_model


@pytest.fixture(scope="session")
def encoder():
    return open_encoder()


@pytest.fixture(scope="session")
def real_files(encoder):
    """The default encoder's files, by name."""
    files = find_model(DEFAULT_ENCODER)
    return {name: files.folder / name for name in files.names}


@pytest.fixture
def model_folder(real_files, tmp_path):
    """Makes a folder of the default encoder, with other contents for some files."""

    def make(changes=None, name="model"):
        for file, content in (real_files | (changes or {})).items():
            path = tmp_path / name / file
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict | list):
                path.write_text(json.dumps(content))
            elif isinstance(content, bytes):
                path.write_bytes(content)
            elif content is not None:
                path.symlink_to(content)
        return tmp_path / name

    return make
