"""The story that `physics demo refactor` plays."""

import re
from importlib.util import find_spec

from physics import Refusal
from physics.cli.stories import OffScript, Stage

GIT = "git -c user.name=demo -c user.email=demo@localhost -c commit.gpgsign=false"
PYTEST = "python -m pytest --quiet --no-header --tb=line"

ORIGINAL = """\
def shipping(cents, free_from=None):
    if free_from is None:
        free_from = 5000
    if cents >= free_from:
        return 0
    return 499
"""
REFACTORED = """\
def shipping(cents, free_from=None):
    threshold = free_from or 5000
    return 0 if cents >= threshold else 499
"""
FIXED = REFACTORED.replace("free_from or 5000", "5000 if free_from is None else free_from")
TESTS = """\
from prices import shipping


def test_a_small_order_pays_for_shipping():
    assert shipping(4999) == 499


def test_a_large_order_ships_free():
    assert shipping(5000) == 0


def test_a_sale_lowers_the_threshold():
    assert shipping(1200, free_from=1000) == 0
"""


def tell(stage: Stage) -> None:
    """Refactor a function with a slip, find the difference, pin it, and fix the slip."""
    if not find_spec("pytest"):
        raise Refusal("This story's project has tests for pytest.", "Run: pip install pytest")
    source = stage.folder / "prices.py"
    source.write_text(ORIGINAL)
    (stage.folder / "test_prices.py").write_text(TESTS)
    (stage.folder / ".gitignore").write_text("__pycache__/\n")

    stage.narrate("A small project has one function, and tests that run every line of it.")
    stage.run("git init --quiet --initial-branch main")
    stage.run("git add .")
    stage.run(f"{GIT} commit --quiet --no-verify -m Shipping")

    source.write_text(REFACTORED)
    stage.narrate("An agent tidies the function, and calls that a pure refactor. The tests agree.")
    stage.run("git --no-pager diff")
    stage.run(PYTEST)

    stage.narrate("physics varies what the tests do, and runs each use on both versions.")
    output = stage.run("physics review --same", expect=1)
    if not (found := re.search(r"physics pin (\w+)", output)):
        raise OffScript("The review showed no difference.")

    stage.narrate("Free shipping for everyone is gone. One command makes that a test, which fails.")
    stage.run(f"physics pin {found[1]}")
    stage.run("git --no-pager diff test_prices.py")
    stage.run(PYTEST, expect=1)

    source.write_text(FIXED)
    stage.narrate("With the slip fixed, the refactor is what it said, and the suite is stronger.")
    stage.run("cat prices.py")
    stage.run("physics review --same")
