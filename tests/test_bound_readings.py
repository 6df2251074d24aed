"""What a bound makes of a command's output, and which findings are the same ones."""

import json

import pytest

from physics.bounds.matching import FindingPairs, SnapshotText
from physics.bounds.output import CommandOutput, Finding, parse_output
from physics.bounds.schema import with_limits
from physics.bounds.settings import with_settings
from physics.core.bounds import Bound
from physics.core.bundle import Bundle, File, Project

COUNTING = "mypy src | grep -c error:"


def read(out, statuses=(0,), run="count", err="", **bound):
    return parse_output(
        CommandOutput(statuses, out, err), Bound("b", run, **(bound or {"at_most": 0}))
    )


@pytest.mark.parametrize(
    ("out", "number"),
    [
        ("41\n", 41),
        ("run 2 of 2\r\n  -0.5\r\n\r\n", -0.5),
        ("TOTAL   120   10   92%", 92),
        ("12 calc2.py", 12),
        ("instructions: 9,100,000.", 9_100_000),
        ("took 1.5e-3s", 0.0015),
        ('{"bytes": 7}', 7),
    ],
)
def test_the_number_is_the_last_on_the_last_line(out, number):
    assert read(out) == (number, [], "", ())


@pytest.mark.parametrize("out", ["", "5\ncrashed", "nan", "1 inf", "1,5", "v1.2.3", "1e999", "..."])
def test_anything_else_is_no_number(out):
    assert "number" in read(out).problem


@pytest.mark.parametrize(
    ("run", "statuses", "out", "err", "is_sound"),
    [
        (COUNTING, (1, 0), "3", "", True),
        (COUNTING, (0, 1), "0", "", True),
        ("grep -r TODO . | wc -l", (1, 0), "0", "", True),
        (COUNTING, (127, 1), "0", "mypy: command not found", False),
        (COUNTING, (1, 1), "0", "No module named mypy", False),
        (COUNTING, (2, 0), "1", "", False),
        (COUNTING, (1, 0), "1", "Traceback (most recent call last):", False),
        ("grep -c TODO gone.py", (2,), "0", "", False),
        ("cat a.py gone.py | wc -l", (1, 0), "8", "cat: gone.py: No such file", False),
        ("python count.py", (1,), "3", "", False),
    ],
)
def test_a_failure_anywhere_in_a_pipeline_counts(run, statuses, out, err, is_sound):
    assert read(out, statuses, run, err).problem.startswith("exited") != is_sound


def sarif(**run):
    return json.dumps({"runs": [run]})


def test_each_format_gives_its_findings():
    place = {"artifactLocation": {"uri": "a%20b.py"}, "region": {"startLine": 3}}
    result = {"ruleId": "R1", "message": {"text": "no"}, "locations": [{"physicalLocation": place}]}
    eslint = [{"filePath": "./a b.py", "messages": [{"ruleId": "R1", "line": 3, "message": "no"}]}]
    for name, out in {"sarif": sarif(results=[result]), "eslint": json.dumps(eslint)}.items():
        assert read(out, [1], findings=name).findings == [Finding("a b.py", 3, "R1", "no")]
    lines = "a.py:3: error: No  [arg-type]\na.py:3: note: See\nb.ts(4,2): error TS2322: No\nFound 2"
    found = read(lines, [1], findings="lines").findings
    assert [each[:3] for each in found] == [("a.py", 3, "arg-type"), ("b.ts", 4, "TS2322")]


@pytest.mark.parametrize(
    ("name", "out", "status"),
    [
        ("sarif", "", 0),
        ("sarif", sarif(results=[])[:-3], 0),
        ("sarif", '{"runs": []}', 0),
        ("sarif", sarif(), 0),
        ("sarif", sarif(results=[], invocations=[{"executionSuccessful": False}]), 0),
        ("sarif", sarif(results=[]), 1),
        ("eslint", '{"a": 1}', 0),
        ("lines", "error: no such folder", 1),
    ],
)
def test_a_report_that_is_not_whole_is_never_empty(name, out, status):
    assert read(out, [status], findings=name).problem


OLD = "import os\n\ndef one():\n    a = 1\n    bad()\n    return a\n\ndef two():\n    return 2\n"
ONE = OLD[OLD.index("def one") : OLD.index("def two")]


def added(before, after, checkers=("ruff",)):
    """The linter objects to `bad(` and to `import`, in words that name what is imported."""

    def side(texts):
        found = [
            Finding(path, number, "R", line if "import" in line else "it is bad")
            for path, text in texts.items()
            for number, line in enumerate(text.splitlines(), 1)
            if ("bad(" in line or "import" in line) and "#" not in line
        ]
        return SnapshotText({path: File(text) for path, text in texts.items()}, str.encode), found

    bound = Bound("b", "", findings="lines", checkers=list(checkers))
    return [each[:2] for each in FindingPairs(bound, *side(before), *side(after)).added]


@pytest.mark.parametrize(
    "after",
    [
        {"a.py": "\n\n# more\n" + OLD},
        {"b/c.py": OLD},
        {"b/c.py": OLD.replace("bad()", "bad(a)")},
        {"a.py": OLD.replace("    bad()", "    if a:\n        bad( )").replace("\n", "\r\n")},
        {"a.py": OLD.replace("one", "first").replace("bad()", "b = bad()")},
        {"a.py": OLD.replace(ONE, "") + ONE},
        {"a.py": OLD.replace(ONE, ""), "b.py": ONE},
        {"a.py": OLD.replace("    bad()\n", "").replace("    return 2", "    bad()\n    return 2")},
    ],
)
def test_a_finding_survives_a_move(after):
    assert not added({"a.py": OLD}, after)


@pytest.mark.parametrize(
    ("after", "new"),
    [
        ({"a.py": OLD + "    bad()\n"}, ("a.py", 10)),
        ({"a.py": OLD.replace("import os", "import re")}, ("a.py", 1)),
        ({"a.py": OLD.replace("bad()", "bat()") + "    bad()\n"}, ("a.py", 10)),
        ({"a.py": OLD.replace("import os\n", ""), "b.py": "import os\nx = 1\n"}, ("b.py", 1)),
        ({"a.py": OLD.replace("    bad()\n", ""), "b.py": "def f():\n    bad()\n"}, ("b.py", 2)),
        ({"a.py": OLD.replace("bad()", "bad()  # NOQA")}, ("a.py", 5)),
        ({"a.py": "# ruff: noqa\n" + OLD}, ("a.py", 1)),
    ],
)
def test_fixing_one_does_not_pay_for_another(after, new):
    assert added({"a.py": OLD}, after) == [new]


@pytest.mark.parametrize(
    ("checker", "path", "comment"),
    [
        ("mypy", "a.py", "#type:ignore[misc]"),
        ("mypy", "a.py", "# mypy: ignore-errors"),
        ("coverage", "a.py", "# pragma: no cover"),
        ("eslint", "a.js", "/* eslint-disable */"),
        ("eslint", "a.js", "/* eslint no-undef: off */"),
        ("tsc", "a.ts", "// @ts-expect-error"),
        ("clippy", "a.rs", "#[allow(dead_code)]"),
    ],
)
def test_a_comment_is_a_finding_if_it_is_new_and_silences_this_checker(checker, path, comment):
    assert added({path: "x\n"}, {path: f"x {comment}\n"}, [checker]) == [(path, 1)]
    assert not added({path: f"x {comment}\n"}, {path: f"y\nx {comment}\n"}, [checker])
    assert not added({"a.md": ""}, {"a.md": comment}, [checker])
    assert not added({path: "x\n"}, {path: f"x {comment}\n"}, ["bandit"])


def test_a_stub_that_hides_its_module_is_a_finding():
    assert added({"a.py": ""}, {"a.py": "", "a.pyi": "", "b.pyi": ""}, ["mypy"]) == [("a.pyi", 1)]


def test_a_comment_that_silences_more_is_new():
    assert added({"a.py": "x  # noqa: E501\n"}, {"a.py": "x  # noqa: E501, F401\n"})


def test_a_version_covers_its_own_settings_and_no_others():
    files = {
        "pyproject.toml": b"[project]\nversion = '1'\n[tool.mypy]\nstrict = true\n",
        "setup.cfg": b"[flake8]\nx = 1\n",
        "package.json": b'{"version": "1", "scripts": {"types": "sh ci/types"}}',
        "ci/types": b"mypy src/a.py",
        "src/a.py": b"",
        "src/ruff.toml": b'extend = "../ci/base.toml"',
        "ci/base.toml": b"",
    }

    def version(run, path="", old=b"", new=b""):
        edited = files | {path: files.get(path, b"").replace(old, new)}
        return with_settings(Bound("b", run, 0), Bundle("", "", project=Project()), edited).version

    for run in ("mypy src/a.py", "sh ci/types"):
        assert version(run, "pyproject.toml", b"'1'", b"'2'  # more") == version(run)
        assert version(run, "setup.cfg", b"1", b"2") == version(run, "src/a.py", b"", b"x")
        assert version(run, "pyproject.toml", b"true", b"false") != version(run)
        assert version(run, "setup.cfg", b"flake8", b"mypy-a.*") != version(run)
        assert version(run, "src/mypy.ini", b"", b"[mypy]") != version(run)
    assert version("wc -c src/a.py", "src/a.py", b"", b"x") == version("wc -c src/a.py")
    assert version("ruff check", "ci/base.toml", b"", b"x") != version("ruff check")
    assert version("sh ci/types", "ci/types", b"src", b"x") != version("sh ci/types")
    assert version("npm run types", "package.json", b"sh", b"echo") != version("npm run types")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeffbounds: [{id: a, at_most: 9}, {id: b, at_most: 9}] # é\r\n", None),
        (
            "bounds:\n- id: b\n  at_most: 9\n  at_most: 8\n  run: x\n",
            "bounds:\n- id: b\n  at_most: 7\n  run: x\n",
        ),
        (
            "bounds:\n- {id: b, at_most: 9}\n- {id: b, at_most: 8}\n",
            "bounds:\n- {id: b, at_most: 7}\n",
        ),
    ],
)
def test_only_the_limit_is_rewritten(before, after):
    after = after or before.replace("b, at_most: 9", "b, at_most: 7")
    assert with_limits(before.encode(), {"b": 7}) == after.encode()
