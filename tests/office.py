"""Other programs, which read our files back: LibreOffice and PSPP."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def program(name):
    """Its path. Without it a test skips, or fails where CI is set."""
    if (path := shutil.which(name)) is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{name} is not on PATH, so no other program read the file back")
    return path


def converted(paths, ending, folder):
    """The files as LibreOffice saves them in `folder`, as "xlsx", "pdf" or "png" say.

    It takes seconds to start, so give it all at once. Their stems must differ. A CSV file is
    opened as UTF-8 with commas, and its formulas are run, as when a user opens it.
    """
    soffice, paths = program("soffice"), [Path(path) for path in paths]
    as_csv = ["--infilter=CSV:44,34,76"]  # It would be tried on every file of the call.
    # It ignores a second start under a profile that is in use.
    with tempfile.TemporaryDirectory() as profile:
        command = [soffice, f"-env:UserInstallation={Path(profile).as_uri()}", "--headless"]
        command += ["--convert-to", ending, "--outdir", folder]
        for is_csv in {path.suffix == ".csv" for path in paths}:
            own = [path for path in paths if (path.suffix == ".csv") == is_csv]
            subprocess.run([*command, *as_csv * is_csv, *own], check=True)
    saved = [Path(folder) / f"{path.stem}.{ending}" for path in paths]
    assert all(path.exists() for path in saved), "LibreOffice could not open one"
    return saved


def pspp(syntax, folder):
    """What PSPP prints for these commands, as CSV. Any warning or error fails the test."""
    done = subprocess.run(
        [program("pspp"), "-O", "format=csv", "-"],
        input=syntax,
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"LC_ALL": "C.UTF-8"},
    )
    said = done.stdout + done.stderr
    assert done.returncode == 0 and "warning:" not in said and "error:" not in said, said
    return done.stdout
