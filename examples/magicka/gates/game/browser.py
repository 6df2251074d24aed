"""The gate that plays as a newcomer does, in headless Chromium."""

from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import ConsoleMessage, Error, Page, expect, sync_playwright

from ...game.engines import Engines
from ..report import Report
from .live import WAIT_S, serving


def play_as_newcomer(page: Page, sha: str) -> Iterator[str]:
    """Join, cast and watch the replay. Yield each step's name once the page shows its result."""
    expect(page.locator("#engine")).to_contain_text(sha[:12])
    expect(page.locator("#mages")).to_contain_text("Training dummy")
    yield "join"
    page.get_by_role("button", name="Cast", exact=True).click()
    expect(page.locator("#chronicle li").last).to_contain_text("cast Fire Spark")
    expect(page.locator(".health").last).not_to_have_text("60")
    page.wait_for_timeout(500)  # for the picture: the runes are then in flight
    yield "cast"
    page.get_by_role("button", name="Resign").click()
    page.get_by_role("button", name="Watch the replay").click()
    expect(page.locator("#proof")).to_have_text(f"on engine {sha[:12]}; every hash matches")
    expect(page.locator("#frame")).to_contain_text("Turn 3 of 3")
    yield "replay"


def browser_report(engines: Engines, chromium: str, out: Path, wait_s: float = WAIT_S) -> Report:
    """Play in Chromium and report any error. A screenshot of each step is left in `out`."""
    faults: list[str] = []
    pictures = []

    def record_error(message: ConsoleMessage) -> None:
        """Count an error on the browser's console as a fault."""
        if message.type == "error":
            faults.append(message.text)

    expect.set_options(timeout=1000 * wait_s)
    with serving(engines) as address, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=chromium)
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.set_default_timeout(1000 * wait_s)
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", record_error)
            page.goto(address)
            for step in play_as_newcomer(page, engines.head.sha):
                pictures.append(f"browser_{step}.png")
                page.screenshot(path=out / pictures[-1])
        except (AssertionError, Error) as error:
            faults.append(str(error))
    figures = {"steps done, of join, cast and replay": len(pictures)}
    return Report("browser", faults, dict(figures), {"pictures": pictures})
