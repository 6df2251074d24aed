"""Headless Chromium, the system's own, for the tests of pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

WAIT_MS = 20_000


@contextmanager
def chromium():
    """Yield a browser. With none installed the test fails: what did not run has not passed."""
    program = shutil.which("chromium")
    assert program, "These tests need chromium on the PATH: apt-get install chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visiting(browser, url, **context):
    """Yield a page that must log no error. `context` goes to Playwright's `new_context`."""
    errors = []
    with browser.new_context(**{"locale": "en-GB", "timezone_id": "UTC", **context}) as window:
        page = window.new_page()
        page.set_default_timeout(WAIT_MS)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto(url)
        yield page
    assert not errors
