"""The real search for differences, through a review of a small project."""

import ast
import subprocess
import sys
from textwrap import dedent

import pytest
from gates import Shop

from physics.core.differences import Effect

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("searching")]

SOURCE = """
    import re
    from dataclasses import dataclass
    from pathlib import Path

    _MOST_ITEMS = 50
    _CODE = re.compile(r"[A-Z]{2}-\\d+")


    class Refused(Exception):
        def __init__(self, status):
            super().__init__("refused")
            self.status = status


    @dataclass
    class Receipt:
        cents: int
        _printed: bool = False


    class Cart:
        def __init__(self):
            self._items = []

        def add(self, name, cents):
            self._items.append((name, cents))

        def items(self):
            return list(self._items)

        def receipt(self):
            return Receipt(_sum(self._items, 0))


    def _sum(items, start):
        return start + sum(cents for _, cents in items)


    def fits(count):
        return count <= _MOST_ITEMS


    def is_a_code(text):
        return bool(_CODE.fullmatch(text))


    def label(name, width=10):
        return name.ljust(width)


    def batches(items, size):
        for start in range(0, len(items), size):
            yield items[start : start + size]


    def names(items):
        return (name.title() for name in items)


    def tags(words):
        return list(set(words))


    async def quote(cents, discount=None):
        return cents - (5 if discount is None else discount)


    def first_line(path):
        return Path(path).read_text().split("\\n")[0]


    def is_staff(role: str):
        return role == "clerk" or role == "owner"


    def with_tax(cents):
        return cents * 0.07 + cents


    def pay(cents):
        if cents < 0:
            raise Refused(400)
        if len(str(cents)) == 0:
            return None
        return cents
"""
TESTS = """
    import asyncio
    import time
    import unittest

    import pytest

    import shop

    assert time.perf_counter.__name__ == "perf_counter"  # pytest-benchmark finds it by its name.


    @pytest.fixture
    def cart():
        cart = shop.Cart()
        cart.add("pen", 150)
        return cart


    def test_cart(cart):
        assert cart.items() == [("pen", 150)]
        assert cart.receipt().cents == 150


    @pytest.mark.parametrize("count", [1, 3])
    def test_fits(count):
        assert shop.fits(count)


    def test_texts():
        assert shop.is_a_code("AB-12")
        assert shop.is_staff("clerk") and shop.with_tax(100) > 100
        assert shop.label("pen", 4) == "pen "
        assert list(shop.names(["pen"])) == ["Pen"]
        assert sorted(shop.tags(["pen", "ink", "pad"])) == ["ink", "pad", "pen"]


    def test_quote():
        assert asyncio.run(shop.quote(100)) == 95


    def test_file(tmp_path):
        (tmp_path / "note").write_text("one\\ntwo\\n")
        assert shop.first_line(tmp_path / "note") == "one"


    class Others(unittest.TestCase):
        def test_batches(self):
            self.assertEqual(list(shop.batches([1, 2, 3, 4], 2)), [[1, 2], [3, 4]])

        def test_pay(self):
            self.assertRaises(shop.Refused, shop.pay, -1)
"""
SLIPS = {
    "items": ("return list(self._items)", "return self._items"),
    "fits": ("_MOST_ITEMS = 50", "_MOST_ITEMS = 51"),
    "is_a_code": ("[A-Z]{2}-", "[A-Z]{2,3}-"),
    "label": ("width=10", "width=12"),
    "batches": ("range(0, len(items), size)", "range(0, len(items) - 1, size)"),
    "quote": ("(5 if discount is None else discount)", "(discount or 5)"),
    "first_line": ('.split("\\n")[0]', ".splitlines()[0]"),
    "pay": ("Refused(400)", "Refused(402)"),
}
REFACTORS = [
    ("_items", "_lines"),
    ("_printed", "_is_printed"),
    ("_sum(self._lines, 0)", "_sum(0, self._lines)"),
    ("def _sum(items, start)", "def _sum(start, items)"),
    ("def is_a_code", "@functools.lru_cache\ndef is_a_code"),
    ("import re", "import functools\nimport re"),
    ("[A-Z]{2}-", "[A-Z][A-Z]-"),
    ("(name.title() for name in items)", "map(lambda name: name.title(), items)"),
    ("list(set(words))", "list({word for word in words})"),
    ('role == "clerk" or role == "owner"', 'role in {"clerk", "owner"}'),
    ("cents * 0.07 + cents", "cents * 1.07"),
    ("len(str(cents)) == 0", "not str(cents)"),
]


@pytest.fixture
def shop(tmp_path):
    return Shop.new(tmp_path / "shop", {"shop.py": SOURCE, "tests/test_shop.py": TESTS})


def pasted(code, folder):
    """Return what a new Python shows for some code: its last value, or its error's last line."""
    *_, last = tree = ast.parse(code).body
    lines = [*map(ast.unparse, tree[:-1]), f"print(repr({ast.unparse(last)}))"]
    done = subprocess.run(
        [sys.executable, "-B", "-c", "\n".join(lines)], cwd=folder, capture_output=True, text=True
    )
    return (done.stdout + done.stderr).splitlines()[-1].removeprefix("shop.")


def test_each_kind_of_slip_is_shown_by_code_that_can_be_pasted(shop, tmp_path):
    base = shop.copy(tmp_path / "base")
    for old, new in SLIPS.values():
        shop.edit("shop.py", old, new)
    reviewed = shop.review(same=True)
    assert reviewed.exit == 1
    lines = (shop.root / "shop.py").read_text().splitlines()
    for name, (_, new) in SLIPS.items():
        found = [one for one in reviewed.differences if new in lines[one.line - 1]]
        assert found, name
        assert name in found[0].code
    for found in reviewed.differences:
        assert len(found.code.splitlines()) <= 8
        assert pasted(found.code, base.root) == str(found.before)
        assert pasted(found.code, shop.root) == str(found.after)


@pytest.mark.long
def test_options_variables_and_callbacks_are_varied(tmp_path):
    source = """
        import argparse
        import os


        def main():
            parser = argparse.ArgumentParser()
            parser.add_argument("--loud", action="store_true", help="Shout.")
            print("HELLO" if parser.parse_args().loud else "hello")


        def is_quiet():
            return os.environ.get("SHOP_QUIET") is not None


        def attempt(callback):
            try:
                return callback()
            except (KeyError, ValueError):
                return None
    """
    tests = "import shop\n\ndef test_attempt():\n    assert shop.attempt(lambda: 1) == 1\n"
    shop = Shop.new(tmp_path / "shop", {"shop.py": source, "tests/test_shop.py": tests})
    shop.edit("shop.py", "Shout.", "Whisper.")
    shop.edit("shop.py", "is not None", "== '1'")
    shop.edit("shop.py", "(KeyError, ValueError)", "KeyError")
    code = "\n".join(found.code for found in shop.review(same=True).differences)
    for text in ("sys.argv =", "environ['SHOP_QUIET']", "raise ValueError"):
        assert text in code


def test_a_refactor_shows_nothing(shop):
    for old, new in REFACTORS:
        shop.edit("shop.py", old, new)
    reviewed = shop.review(same=True)
    assert (reviewed.exit, list(reviewed.differences)) == (0, [])
    assert reviewed.searched.tried > 1000
    assert not reviewed.searched.unreached


@pytest.mark.long
def test_a_difference_is_the_same_each_time_until_a_test_pins_it(shop):
    shop.edit("shop.py", *SLIPS["quote"])
    shop.edit("shop.py", "        return None", "        return 0")
    first, second = shop.review(), shop.review()
    assert first.exit == 0
    assert first.differences and first.searched == second.searched
    (line,) = first.searched.unreached["shop.py"]
    assert (shop.root / "shop.py").read_text().splitlines()[line - 1].strip() == "return 0"

    shop.append("tests/test_shop.py", "def test_0():\n    assert asyncio.run(shop.quote(9, 0))\n")
    assert shop.review().differences  # This test passes at the base too, so it pins nothing.
    shop.edit("tests/test_shop.py", "quote(9, 0))", "quote(9, 0)) == 4")
    assert not shop.review().differences


@pytest.mark.long
def test_a_slip_inside_a_public_rename_is_shown_and_the_rename_is_not(shop):
    for path in ("shop.py", "tests/test_shop.py"):
        shop.edit(path, "label(", "padded(")
    assert not shop.review().differences
    shop.edit("shop.py", *SLIPS["label"])
    assert "padded(" in shop.review().differences[0].code


def test_varied_calls_that_hang_crash_or_delete_harm_nothing(shop, tmp_path):
    (outside := tmp_path / "precious").write_text("kept")
    harm = f"""
        def fits(count):
            import os, shutil
            if count == 0:
                shutil.rmtree(".")
            if count == 2:
                os.remove({str(outside)!r})
            if count == 4:
                return bytearray(1 << 36)
            if count == -1:
                os.abort()
            while count == 5:
                pass
    """
    shop.edit("shop.py", "def fits(count):\n", dedent(harm).lstrip())
    before = sorted(shop.root.rglob("*.py"))
    found = shop.review(same=True).differences
    assert {Effect.HANGS, Effect.CRASHES} <= {one.after.effect for one in found}
    assert not any(one.code.endswith(("fits(0)", "fits(2)")) for one in found)
    assert outside.read_text() == "kept"
    assert sorted(shop.root.rglob("*.py")) == before


def test_a_changed_data_file_and_a_removed_export_are_shown(tmp_path):
    package = """
        import pathlib
        from rates.old import legacy

        def rate(name):
            table = pathlib.Path(__file__).with_name("table.txt").read_text().split()
            return table[name]
    """
    files = {
        "rates/__init__.py": package,
        "rates/old.py": "def legacy():\n    return 1\n",
        "rates/table.txt": "7 8 9",
        "tests/test_rates.py": "import rates\n\ndef test_rate():\n    assert rates.rate(0) == '7'",
    }
    shop = Shop.new(tmp_path / "shop", files)
    shop.edit("rates/table.txt", "8", "80")
    (found,) = shop.review().differences
    assert (found.path, str(found.before), str(found.after)) == ("rates/table.txt", "'8'", "'80'")

    shop.edit("rates/table.txt", "80", "8")
    shop.edit("rates/__init__.py", "from rates.old import legacy\n", "")
    (found,) = shop.review().differences
    assert (found.code, found.after.error) == ("from rates import legacy", "builtins:ImportError")


def test_a_deleted_module_is_shown_but_a_secret_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2-hunter2-hunter2")
    header = "import os\n\ndef header():\n    return os.environ.get('API_TOKEN', 'none')[::-1]\n"
    shop = Shop.new(tmp_path / "shop", {"api.py": header, "old.py": "def dump():\n    return 1\n"})
    shop.edit("api.py", "[::-1]", "[::-1] + '!'")
    shop.git("rm", "old.py")
    shown = {one.path: str(one.after) for one in shop.review(env=["API_TOKEN"]).differences}
    assert shown == {"api.py": "'enon!'", "old.py": "ModuleNotFoundError: No module named 'old'"}


def test_compiled_code_that_was_not_compared_is_unknown(shop):
    shop.write("speed.c", "int speed(void) { return 1; }\n")
    shop.git("add", "speed.c")
    reviewed = shop.review(same=True)
    assert reviewed.exit == 3
    assert "speed.c" in reviewed.unknown[0].cause


@pytest.mark.long
def test_a_command_in_a_private_module_gets_the_texts_that_private_functions_get(tmp_path):
    command = """
        def _fix(text):
            if text.startswith("zebra") and text.count("stripe") == 3:
                return text.upper() + " " * 2
            return text

        def main(argv):
            print(repr(_fix(open(argv[0]).read())))
    """
    tests = """
        from tool._main import _fix, main

        def test_fix():
            assert _fix("zebra\\nstripe stripe stripe").startswith("ZEBRA")

        def test_main(tmp_path):
            (tmp_path / "a.txt").write_text("horse")
            main([str(tmp_path / "a.txt")])
    """
    files = {"tool/__init__.py": "", "tool/_main.py": command, "tests/test_tool.py": tests}
    shop = Shop.new(tmp_path / "shop", files)
    shop.edit("tool/_main.py", "* 2", "* 3")
    found = shop.review(same=True).differences
    assert found and all("main(" in one.code and "_fix" not in one.code for one in found)
