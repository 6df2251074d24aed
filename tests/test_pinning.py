"""A pinned test fits the file that it joins, passes on one side, and fails on the other."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from physics import Difference, Refusal
from physics.core.differences import Behaviour, Effect
from physics.runners import find_runner
from physics.runners.pins import PinRequest
from physics.runners.pytest.pin_imports import add_imports

MODULE = """\
import sys
import warnings
from decimal import Decimal

NEW = {new}
LIMIT = 1
{error}

class Box:
    def __setattr__(self, name, value):
        if NEW:
            raise AttributeError(name)


def pick(old, new):
    value = new if NEW else old
    if isinstance(value, Exception):
        raise value
    return value


def fail():
    return 1 if NEW else pick(Gone(), 0)


def talk():
    print("a")
    print("it's", file=sys.stderr) if NEW else None


def warn(old, new):
    if text := pick(old, new):
        warnings.warn(text, DeprecationWarning)
"""
FUNCTIONS = '''"""Tests."""

import os

from shop import pick


def test_pick():
    assert pick(os.sep, os.sep) == "/"
'''
METHODS = """\
import unittest

import shop


class PickTest(unittest.TestCase):
    def test_pick(self):
        self.assertEqual(shop.pick('a', 'a'), 'a')


if __name__ == '__main__':
    unittest.main()
"""


def returns(text):
    return Behaviour(Effect.RETURNS, text)


def raises(error, text=""):
    return Behaviour(Effect.RAISES, text, error if ":" in error else f"builtins:{error}")


def warns(text):
    return Behaviour(Effect.WARNS, text, "builtins:DeprecationWarning" if text else "")


PICK, LONG = "from shop import pick\n", "word " * 40
CASES = [
    (f"{PICK}pick(1, 2)", returns("1"), returns("2")),
    (f"{PICK}pick(1, 1.0)", returns("1"), returns("1.0")),
    (f"{PICK}pick(1, True)", returns("1"), returns("True")),
    (f"{PICK}pick([0], [False])", returns("[0]"), returns("[False]")),
    (f"{PICK}pick(0, 1) or None", returns("None"), returns("1")),
    (f"{PICK}pick(0, 1), 2", returns("(0, 2)"), returns("(1, 2)")),
    (f"{PICK}pick('word ' * 40, '\\x1b')", returns(repr(LONG)), returns(r"'\x1b'")),
    (
        f"from decimal import Decimal\n{PICK}pick(1, Decimal(1))",
        returns("1"),
        returns("Decimal('1')"),
    ),
    (f"{PICK}pick(float('nan'), 0)", returns("nan"), returns("0")),
    (f"{PICK}expected = [1]\npick(expected, OSError())[0]", returns("1"), raises("OSError")),
    (f"{PICK}pick(LookupError(), KeyError())", raises("LookupError"), raises("KeyError")),
    (f"{PICK}pick(OSError('a'), OSError('a.b'))", raises("OSError", "a"), raises("OSError", "a.b")),
    (
        f"{PICK}pick(OSError(f'a {{pick}}'), OSError('b'))",
        raises("OSError", "a <…>"),
        raises("OSError", "b"),
    ),
    ("from shop import fail\nfail()", raises("shop:Gone"), returns("1")),
    (f"{PICK}import shop\npick(shop.Box(), OSError())", returns("<Box object>"), raises("OSError")),
    ("from shop import Box\nbox = Box()\nbox.a = 1", returns("None"), raises("AttributeError")),
    (f"{PICK}import shop as os\nos.pick(3, pick(4, 4))", returns("3"), returns("4")),
    (
        "from shop import talk\ntalk()",
        Behaviour(Effect.PRINTS, "a\n"),
        Behaviour(Effect.PRINTS, "a\nit's\n"),
    ),
    ("from shop import warn\nwarn('', 'old')", warns(""), warns("old")),
    ("from shop import warn\nwarn('a', 'b')", warns("a"), warns("b")),
]


def pin(files, case=CASES[0], *, new=False, tests=None, path="shop.py"):
    """Pin a case among some files, which are updated, and return the written test."""
    difference = Difference(*case, path, 1)
    sides = case[:0:-1] if new else case[1:]
    tests = [name for name in files if "test" in name] if tests is None else tests
    mark = f"_{difference.id[:8]}"
    test = find_runner("pytest").pin(
        PinRequest(difference, *sides, new, mark, tests, list(files), files.get)
    )
    files[test.path] = test.after
    return test


def module(*, new):
    error = "" if new else "\n\nclass Gone(Exception):\n    pass\n"
    return MODULE.format(new=new, error=error).encode()


@pytest.mark.slow
def test_each_pin_passes_on_its_side_alone_and_passes_ruff(tmp_path):
    names = {False: set(), True: set()}
    for new in names:
        for style, text in (("functions", FUNCTIONS), ("methods", METHODS)):
            path = f"test_{style}_{new}.py"
            files = {"shop.py": module(new=True), path: text.encode()}
            names[new] |= {pin(files, case, new=new).name for case in CASES}
            (tmp_path / path).write_bytes(files[path])
    for new, expected in names.items():
        (tmp_path / "shop.py").write_bytes(module(new=new))
        command = [sys.executable, "-B", "-m", "pytest", "-rp", "--disable-plugin-autoload"]
        output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        passed = set(re.findall(r"(?m)^PASSED (\S+)", output))
        own = {name for name in passed if name.endswith("::test_pick")}
        assert (len(own), len(expected)) == (4, 2 * len(CASES))
        assert passed - own == expected, output
        assert f"{2 * len(CASES)} failed" in output
    if find_spec("ruff"):
        rules = "--select", "E,F,I,B,W,UP,SIM", "--ignore", "F811"  # One case hides `os`.
        command = [sys.executable, "-m", "ruff", "check", "--isolated", *rules, "--exclude=shop.py"]
        checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert checked.returncode == 0, checked.stdout


def test_a_pin_leaves_the_folder_the_arguments_and_the_environment_as_they_were(tmp_path):
    code = (
        f"import os\nimport sys\n{PICK}os.chdir({str(tmp_path)!r})\n"
        "sys.argv = ['shop']\nos.environ['SHOP'] = 'a'\npick(1, 2)"
    )
    files = {"test_shop.py": b"def test_nothing():\n    pass\n"}
    name = pin(files, (code, returns("1"), returns("2"))).name.split("::")[1]
    before = os.getcwd(), list(sys.argv), dict(os.environ)
    text = files["test_shop.py"].decode().replace(PICK, "")
    exec(text, names := {"pick": min})
    names[name]()
    assert (os.getcwd(), sys.argv, dict(os.environ)) == before


def test_a_pin_is_written_in_the_style_of_its_file():
    files = {"test_shop.py": FUNCTIONS.encode()}
    name = pin(files, (f"{PICK}pick('a', 'b')", returns("'a'"), returns("'b'"))).name.split("::")[1]
    added = f'\n\ndef {name}():\n    assert pick("a", "b") == "a"\n'
    assert files["test_shop.py"].decode() == FUNCTIONS + added

    windows = METHODS.replace("    ", "\t").replace("\n", "\r\n")
    files = {"test_shop.py": windows.encode()}
    first, second = (pin(files, case).name.split("::") for case in CASES[:2])
    assert first[1] == second[1] == "TestPinnedBehaviour"
    text = files["test_shop.py"].decode()
    assert f"\r\n\tdef {second[2]}(self):\r\n\t\tself.assertEqual(repr(pick(1, 1.0)), '1')" in text
    assert text.endswith("unittest.main()\r\n") and text.count("\n") == text.count("\r\n")


def test_a_pin_goes_beside_the_tests_of_its_module():
    other = b"def test_other():\n    pass\n"
    files = {"tests/test_a.py": other, "tests/test_uses.py": FUNCTIONS.encode()}
    assert pin(dict(files)).path == "tests/test_uses.py"
    assert pin(files | {"tests/shop_test.py": other}, path="shop/__init__.py").path == (
        "tests/shop_test.py"
    )
    only_doctests = pin({"src/shop.py": b""}, path="src/shop.py")
    assert (only_doctests.path, only_doctests.before) == ("src/test_shop.py", b"")
    assert only_doctests.after.startswith(b"from shop import pick\n\n\ndef test_pick_")


def test_pinning_twice_adds_nothing_and_the_other_side_is_refused():
    files = {"test_shop.py": METHODS.encode()}
    first, second = pin(files), pin(files)
    assert (second.name, second.before, second.after) == (first.name, first.after, first.after)
    with pytest.raises(Refusal, match="pins this difference in another way"):
        pin(files, new=True)


@pytest.mark.parametrize(
    "text, wanted, expected",
    [
        ("from shop import b\n", "from shop import a, Z, AB", "from shop import AB, Z, a, b\n"),
        (
            "from shop import (\n    b,\n)\n",
            "from shop import a",
            "from shop import (\n    a,\n    b,\n)\n",
        ),
        (
            "from shop import b  # why\n",
            "from shop import c",
            "from shop import b  # why\nfrom shop import c\n",
        ),
        (
            "import os\n\nimport shop\n",
            "import pytest",
            "import os\n\nimport pytest\n\nimport shop\n",
        ),
        (
            "from shop import a\nfrom shop import c\n",
            "from shop import b",
            "from shop import a\nfrom shop import b\nfrom shop import c\n",
        ),
        ("import shop.a\n", "import shop", "import shop\nimport shop.a\n"),
        ("# coding: utf-8\nx = 1\n", "import io", "# coding: utf-8\nimport io\n\n\nx = 1\n"),
        (
            "import sys\nsys.path += ['a']\nimport shop\n",
            "from shop import a",
            "import sys\nsys.path += ['a']\nimport shop\nfrom shop import a\n",
        ),
    ],
)
def test_an_import_goes_where_isort_would_put_it(text, wanted, expected):
    assert add_imports(text, [wanted], ["src/shop/__init__.py"]) == (expected, [])


def test_an_import_that_would_hide_a_name_is_left_for_the_test_itself():
    text = "def total():\n    pass\n"
    assert add_imports(text, ["from shop import total"], []) == (text, ["from shop import total"])
