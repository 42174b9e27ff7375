"""Chromium and Firefox behind the same few verbs, so that each behaviour is written once."""

import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.office import program

HEIGHT = 800


class Browser:
    """Clicks and keys are real ones, and so fail on what is hidden or covered."""

    def __init__(self, folder):
        self.folder, self.downloads, self.n_pages = folder, folder / "downloads", 0
        self.downloads.mkdir()

    def open(self, html, width=1280, anchor=""):
        self.n_pages += 1
        path = self.folder / f"{self.n_pages}.html"
        path.write_text(html, encoding="utf-8")
        self.resize(width)
        self.go(path.as_uri() + anchor)
        return self

    def texts(self, selector):
        """Of the elements that can be seen."""
        return self.run(
            """(selector) => [...document.querySelectorAll(selector)]
            .filter((e) => e.checkVisibility()).map((e) => e.innerText.trim())""",
            selector,
        )

    def top(self, selector):
        """How far below the top of the window it starts."""
        return self.run("(s) => document.querySelector(s).getBoundingClientRect().top", selector)

    def shows(self, selector):
        """Whether its start is on the screen, and under nothing."""
        return self.run(
            """(selector) => {
              const element = document.querySelector(selector);
              const { left, top } = element.getClientRects()[0] ?? { left: -99, top: -99 };
              return element.contains(document.elementFromPoint(left + 6, top + 8));
            }""",
            selector,
        )

    def has_focus(self, selector):
        return self.run("(s) => document.activeElement === document.querySelector(s)", selector)

    def scroll_to(self, selector):
        self.run("(s) => document.querySelector(s).scrollIntoView({block: 'center'})", selector)

    def until(self, holds):
        deadline = time.monotonic() + 20
        while not (found := holds()):
            assert time.monotonic() < deadline, "It never happened"
            time.sleep(0.02)
        return found

    def saved(self, name, kind):
        """The file that an exhibit's button downloads, under the name that the page gives it."""
        for earlier in self.downloads.iterdir():
            earlier.unlink()
        return self.download(f'[data-name="{name}"] > .take [value="{kind}"]')


class Chromium(Browser):
    def __init__(self, folder, page):
        super().__init__(folder)
        self.page = page
        self.go, self.run, self.back = page.goto, page.evaluate, page.go_back
        self.click, self.type, self.choose = page.click, page.fill, page.select_option

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": HEIGHT})

    def press(self, key):
        self.page.keyboard.press(key)

    def download(self, selector):
        with self.page.expect_download() as started:
            self.click(selector)
        started.value.save_as(path := self.downloads / started.value.suggested_filename)
        return path


class Firefox(Browser):
    def start(self):
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = firefox_itself(), True
        options.add_argument("-headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(self.downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        # With the driver's path, Selenium fetches nothing.
        self.driver = webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))
        self.go, self.back = self.driver.get, self.driver.back
        return self.driver

    def resize(self, width):
        size, window = {"width": width, "height": HEIGHT}, self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=window, viewport=size)

    def run(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def click(self, selector):
        if not self.shows(selector):
            self.scroll_to(selector)
        self.driver.find_element(By.CSS_SELECTOR, selector).click()

    def type(self, selector, text):
        box = self.driver.find_element(By.CSS_SELECTOR, selector)
        box.send_keys(Keys.END, *[Keys.BACKSPACE] * len(box.get_property("value")), text)

    def choose(self, selector, value):
        self.driver.find_element(By.CSS_SELECTOR, f'{selector} [value="{value}"]').click()

    def press(self, key):
        webdriver.ActionChains(self.driver).send_keys(getattr(Keys, key.upper())).perform()

    def download(self, selector):
        def whole():
            files = list(self.downloads.iterdir())
            return (
                len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size and files
            )

        self.click(selector)
        return self.until(whole)[0]


def firefox_itself():
    """geckodriver wants the program, and conda-forge puts a script on PATH that starts it."""
    script = Path(program("firefox")).resolve()
    return str(next(script.parent.glob("FirefoxApp/firefox"), script))


@contextmanager
def chromium_page():
    """Playwright's own page."""
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program("chromium"))
        page = launched.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
        page.set_default_timeout(30_000)
        yield page
        launched.close()
