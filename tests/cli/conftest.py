import sys
from types import SimpleNamespace

import pytest

from supertopics.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command in this process, which spares each test the imports."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["supertopics", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=leaving.value.code, out=out, err=err)

    return run_command
