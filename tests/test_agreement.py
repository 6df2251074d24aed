"""Whatever a branch has done, `click` and `check --since --replay` say the same of its files."""

import random
import shlex

import pytest
from gates import SETTINGS, Shop, exit_of

from physics import Refusal
from physics.cli.outcomes import exit_code

NAMES = ("a", "b", "c")
STEPS = 6
BOUND = "bounds:\n  - {id: todos, run: sh -c 'cat m*.py | grep TODO | wc -l', at_most: 1}\n"


class Drawn:
    """Each of a project's functions adds a number, and a test pins that, strictly or not."""

    def __init__(self, root, seed):
        self.random, self.shop = random.Random(seed), Shop(root)
        self.adds, self.serial = dict.fromkeys(NAMES, 10), 0
        for name in NAMES:
            self.write_source(name)
            self.write_test(name)
        self.shop = Shop.new(root).adopted()
        self.shop.git("switch", "main")
        if seed % 2:
            self.shop.append(SETTINGS, BOUND)
            assert self.shop.click().sha
        self.write_test("c", "unclicked")
        self.shop.commit()
        self.shop.git("switch", "-C", "work")

    def write_source(self, name, comment=""):
        code = f"def {name}(n):\n    return n + {self.adds[name]}{comment}\n"
        self.shop.write(f"m{name}.py", code)

    def write_test(self, name, file=None, holds="=="):
        given = 200 if file else 100
        expected = given + self.adds[name] - (holds == ">")
        test = f"def test_{file or name}():\n    assert {name}({given}) {holds} {expected}\n"
        self.shop.write(f"tests/test_{file or name}.py", f"from m{name} import {name}\n{test}")

    def reword(self, name):
        self.serial += 1
        self.write_source(name, f" + 0 * {self.serial}")

    def break_the_source(self, name):
        self.adds[name] += 1
        self.write_source(name)

    def change_with_its_test(self, name):
        self.break_the_source(name)
        self.write_test(name)

    def weaken(self, name):
        self.write_test(name, holds=">")

    def delete_a_test(self, name):
        file = self.random.choice([name, "unclicked"])
        (self.shop.root / f"tests/test_{file}.py").unlink(missing_ok=True)

    def add_a_failing_test(self, name):
        self.write_test(name, f"new_{name}", holds="<")

    def pass_the_bound(self, name):
        self.write_source(name, "\n# TODO\n# TODO")

    def kill_a_passing_test(self, name):
        self.tolerating(lambda: self.shop.click(kill={f"test_{name}": "It is not needed"}))

    def retire(self, name):
        self.tolerating(lambda: self.shop.workspace.retire("*", why="They are covered"))

    def merge_main(self, name):
        self.serial += 1
        self.shop.git("switch", "main")
        self.shop.write(f"x{self.serial}.py", f"def x():\n    return {self.serial}\n")
        test = f"import x{self.serial} as m\ndef test_x():\n    assert m.x() == {self.serial}\n"
        self.shop.write(f"tests/test_x{self.serial}.py", test)
        if (chance := self.random.random()) < 0.3:
            self.shop.append(f"tests/test_x{self.serial}.py", "def test_red():\n    assert not m\n")
        elif chance < 0.7:
            self.shop.click()
        self.shop.commit()
        self.shop.git("switch", "work")
        self.shop.git("merge", "main", "-m", "Merge")

    def tolerating(self, command):
        try:
            command()
        except Refusal as refusal:
            assert "match" in refusal.cause

    CHANGES = (
        *(reword, break_the_source, change_with_its_test, change_with_its_test, weaken, weaken),
        *(delete_a_test, add_a_failing_test, pass_the_bound, kill_a_passing_test),
        *(retire, merge_main),
    )

    def check(self):
        """With every death accepted, as a maintainer would."""
        self.shop.commit()
        digest = self.shop.workspace.check(since="main").deaths_digest
        return exit_of(self.shop.check(allow_deaths=digest))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2, 3))])
def test_click_and_check_agree(tmp_path, seed):
    drawn, history = Drawn(tmp_path / "shop", seed), []
    shop = drawn.shop
    for _ in range(STEPS):
        change, name = drawn.random.choice(Drawn.CHANGES), drawn.random.choice(NAMES)
        history.append(shlex.join([change.__name__, name]))
        change(drawn, name)
        checked, clicked = drawn.check(), shop.click(cache=drawn.random.random() < 0.8)
        assert exit_code([clicked]) == checked, history
        red = {delta.cites for delta in clicked.pressed.deltas if "::" in delta.cites}
        if red and drawn.random.random() < 0.7:
            history.append(f"kill {sorted(red)}")
            clicked = shop.click(kill=dict.fromkeys(red, "It is meant"))
            assert not clicked.sha or drawn.check() == 0, history
        shop.commit()
