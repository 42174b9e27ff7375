"""Headless browsers. A test skips without its program on PATH, or fails where CI is set."""

import pytest

from tests.report.browsers import Chromium, Firefox, chromium_page


@pytest.fixture(scope="module")
def tab():
    with chromium_page() as page:
        yield page


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    browser = Firefox(tmp_path_factory.mktemp("firefox"))
    with browser.start():
        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, tmp_path):
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    request.getfixturevalue("show")
    return Chromium(tmp_path, request.getfixturevalue("tab"))


@pytest.fixture
def show(tab, tmp_path):
    """Opens some HTML, and at the end of the test checks that it asked for and logged nothing."""
    path, trouble = tmp_path / "report.html", []
    own = (tmp_path.as_uri(), "blob:", "data:")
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
