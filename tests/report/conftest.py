"""Headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium is not on PATH, so the page was not tested in a browser")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        page = launched.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
        page.set_default_timeout(60_000)
        # Leaving a page with unsaved edits asks first.
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        launched.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens some HTML, and at the end of the test checks that it asked for and logged nothing."""
    path, trouble = tmp_path / "report.html", []
    own = (path.as_uri(), "blob:", "data:")
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error),
        "request": lambda request: request.url.startswith(own) or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(html, width=390):
        path.write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


@pytest.fixture
def saved(tmp_path):
    """Clicks a button, and gives the path of the file that it downloads."""

    def saved(button):
        with button.page.expect_download() as started:
            button.click()
        path = tmp_path / started.value.suggested_filename
        started.value.save_as(path)
        return path

    return saved
