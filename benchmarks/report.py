"""Time the report on a large record: python -m benchmarks.report DIR

The workspace is made in DIR by real clicks, which takes minutes, and is used again if it is there.
"""

import argparse
import shutil
import time
from pathlib import Path
from random import Random
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import timed
from benchmarks.workspaces import PHYSICS
from physics import Change, Setups, Workspace

GENERATION = 100
"""This many candidates share a parent. The last of them clicks, and the others are buried."""

ROUNDS = 5
_BODY = """\
from physics import emit

def solve(given):
    xs = sorted(given["xs"])
    {fault}
    for x in xs:
        emit.value("placed", x)
    return xs
"""
_FAULTS = ["xs.reverse()", "xs = xs[1:]", "xs = xs[:-1]", "xs[0] = 2000", "raise KeyError(xs[0])"]
_PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def make_workspace(root: Path, candidates: int, scenarios: int) -> None:
    """Make a workspace with many graves and scenarios, by real clicks.

    The candidates run on only three scenarios, and the last click runs on all of them.
    """
    shutil.copytree(Path(__file__).with_name("sorting"), root / "bundle")
    (root / "bundle/names.yaml").write_text("values: {placed: {}}\n")
    workspace = Workspace.init(root)
    random = Random(0)

    def mint(size: int, tag: str) -> None:
        """Mint a batch of random lists under one tag."""
        setups = ({"xs": [random.randrange(1000) for _ in range(20)]} for _ in range(size))
        workspace.mint(Setups(setups, tags=[tag]))

    def change(number: int, fault: str) -> Change:
        """Return a change to a body that has the given fault, and differs from every other."""
        body = _BODY.format(fault=f"{fault}\n    xs = [x + 0 * {number} for x in xs]")
        return Change(f"Try {number}: {fault}", files={"body/sorter.py": body})

    mint(3, "first")
    workspace.click()
    for start in range(0, candidates, GENERATION):
        faults = [*random.choices(_FAULTS, k=GENERATION - 1), "pass"]
        hatched = workspace.hatch_all(change(*pair) for pair in enumerate(faults, start))
        workspace.click(*(candidate.id for candidate in hatched))
    for number in range(10):
        mint(scenarios // 10, f"batch-{number}")
    workspace.click()


def painted_ms(page: Page, script: str) -> float:
    """Run a script in the page, and return the browser's time until the next painted frame."""
    start = f"async () => {{ const start = performance.now(); {script}; await ({_PAINTED})();"
    return float(page.evaluate(f"{start} return performance.now() - start; }}"))


def time_in_browser(page: Page, report: Path) -> dict[str, float]:
    """Return the milliseconds taken to open the report, to search it and to show a grave."""
    start = time.perf_counter()
    page.goto(report.as_uri())
    page.wait_for_selector("#ledger .row", state="attached")
    page.evaluate(_PAINTED)
    opened_ms = (time.perf_counter() - start) * 1000
    search = (
        "const box = document.querySelector('#ledger [name=q]'); box.value = 'try 12';"
        "box.dispatchEvent(new Event('input', {bubbles: true}))"
    )
    grave = (
        "document.querySelector('#graveyard .row a').click();"
        "await new Promise(done => addEventListener('hashchange', done))"
    )
    return {"open": opened_ms, "search": painted_ms(page, search), "grave": painted_ms(page, grave)}


def main() -> None:
    """Print how long the report takes to write, how large it is, and how fast it responds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--candidates", type=int, default=5000)
    parser.add_argument("--scenarios", type=int, default=100_000)
    arguments = parser.parse_args()
    root = arguments.dir.resolve()
    if not root.exists():
        make_workspace(root, arguments.candidates, arguments.scenarios)
    status = Workspace(root).status()
    report = root / "report.html"
    print(f"{status.graves:,} graves, {status.scenarios:,} scenarios")
    for command in (["report", "--out", str(report)], ["log"]):
        runs = [timed(root, [PHYSICS, *command]) for _ in range(3)]
        wall_s, cpu_s = median(run.wall_s for run in runs), median(run.cpu_s for run in runs)
        print(f"{command[0]}: {wall_s:.2f} s, {cpu_s:.2f} s of CPU")
    print(f"size: {report.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rounds = []
        for _ in range(ROUNDS):
            with browser.new_page() as page:
                rounds.append(time_in_browser(page, report))
    for name in rounds[0]:
        print(f"{name}: {median(times[name] for times in rounds):.0f} ms")


if __name__ == "__main__":
    main()
