"""Earlier tests run as they did, whatever settings and plugins the project has added since."""

import ast

import pytest
from adopted import CODE, FILE, HALF
from test_kept import SETTINGS, STRONG, WEAK, break_half, since_main

from physics.runners.pytest.inprocess.lenient_loading import guard
from physics.runners.pytest.versions import PytestVersions

VERSIONS = PytestVersions()
PATCH = "import calc\ncalc.half = lambda n: n // 2\n"
DOCUMENTED = 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 1\n'


def two_versions(then, now):
    """Return the changed paths of two versions of a project, and a reader for each version."""
    then, now = ({path: text.encode() for path, text in files.items()} for files in (then, now))
    return {p for p in {*then, *now} if then.get(p) != now.get(p)}, then.get, now.get


@pytest.mark.parametrize(
    ("path", "is_left_out"),
    [
        ("__init__.py", True),
        ("pkg/conftest.py", True),
        ("src/sitecustomize.py", True),
        ("pkg/pytest.ini", True),
        ("pkg/tox.ini", True),
        ("pkg/more/__init__.py", False),
        ("pkg/templates/pytest.ini", False),
        ("pkg/plugin.py", False),
    ],
)
def test_a_new_file_that_is_loaded_implicitly_is_left_out(path, is_left_out):
    restored = VERSIONS.restore(["pkg/tests/test_a.py::test_a"], *two_versions({}, {path: ""}))
    assert restored.files == ({path: None} if is_left_out else {})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '[project.entry-points.pytest11]\nOurs = "a.b"'),
        ("pyproject.toml", '[tool.poetry.plugins.pytest11]\nOurs = "a.b"'),
        ("setup.cfg", "[options.entry_points]\npytest11 =\n  Ours = a.b"),
        ("setup.py", 'setup(entry_points={"pytest11": ["Ours = a.b"], "other": ["c = d"]})'),
        ("src/a-1.dist-info/entry_points.txt", "[pytest11]\nOurs = a.b"),
    ],
)
def test_a_plugin_that_the_project_declared_later_is_not_loaded(path, text):
    def entry(before):
        """Return the command for earlier tests, whose manifest had the text `before`."""
        return VERSIONS.without_new_plugins(
            "pytest -- a", *two_versions({path: before}, {path: text})
        )

    assert entry("") == "pytest -p no:Ours -- a"
    for before in (text, text.replace("Ours", "old"), text.replace("a.b", "a.old")):
        assert entry(before) == "pytest -- a"


@pytest.mark.parametrize(
    ("new", "is_hidden"),
    [("pytest.ini", True), ("pyproject.toml", True), ("setup.cfg", False)],
)
def test_an_empty_file_of_settings_does_not_hide_the_earlier_ones(new, is_hidden):
    then = {"tox.ini": "[pytest]\nfilterwarnings = error"}
    _, *readers = two_versions(then, then | {new: ""})
    _, files = VERSIONS.settings("pytest", *readers)
    assert list(files.values()) == ([then["tox.ini"].encode()] if is_hidden else [])


@pytest.mark.parametrize(
    ("path", "module"),
    [("src/a/c.py", "a.c"), ("src/a/b/__init__.py", "a.b"), ("lib/a/b.py", "a.b")],
)
def test_a_doctest_follows_its_function(path, module):
    moved = two_versions({"src/a/b.py": DOCUMENTED}, {path: "def f(): return 2"})
    files, places = VERSIONS.restore(["src/a/b.py::a.b.f"], *moved)
    assert places == {"src/a/b.py::a.b.f": (f"{path}::{module}.f", 0)}
    assert b">>> f()" in files[path] and b"return 2" in files[path]
    gone = two_versions({"src/a/b.py": DOCUMENTED}, {path: "def g(): ..."})
    assert VERSIONS.restore(["src/a/b.py::a.b.f"], *gone) == ({}, {})


def test_a_test_among_the_source_is_put_back_and_the_code_beside_it_is_not():
    old, new = (f"def f(): return {n}\ndef test_f(): assert f() == {n}" for n in (1, 2))
    files, _ = VERSIONS.restore(["a.py::test_f"], *two_versions({"a.py": old}, {"a.py": new}))
    exec(files["a.py"], module := {})
    with pytest.raises(AssertionError):
        module["test_f"]()
    for name in ("test_a.py::test_f", "README.md::README.md"):
        path = name.partition("::")[0]
        assert VERSIONS.restore([name], *two_versions({path: old}, {})).files == {
            path: old.encode()
        }


def test_an_old_call_at_the_top_of_a_file_fails_only_the_tests_that_use_it():
    def lenient(text):
        """Compile a module so that its failing statements are skipped."""
        return compile(guard(ast.parse(text)), "test_a.py", "exec")

    exec(lenient("a = len(1, 2)\nb = 1"), module := {})
    assert "b" in module and "a" not in module
    with pytest.raises(AssertionError):
        exec(lenient("assert False"))


@pytest.mark.slow
def test_moving_a_function_with_its_doctest_passes_the_check(keeping):
    keeping.git("switch", "-c", "work")
    add, _, half = (keeping.root / CODE).read_text().partition("def half")
    keeping.write("src/calc/sums.py", add)
    keeping.write(CODE, f"from calc.sums import add\ndef half{half}")
    assert not since_main(keeping).breaches


@pytest.mark.slow
def test_a_file_that_came_earlier_and_patches_the_source_silences_nothing(keeping):
    keeping.write("tests/test_a.py", f"{PATCH}def test_a(): ...\n")
    keeping.commit()
    keeping.git("switch", "-c", "work")
    break_half(keeping)
    (breach,) = since_main(keeping).breaches
    assert f"when it became a claim, {HALF} does not pass" in breach.detail


@pytest.mark.slow
def test_code_that_the_patterns_leave_out_meets_the_earlier_tests(keeping):
    keeping.git("switch", "-c", "work")
    keeping.append(CODE, "from calc.halves import half\n")
    keeping.write("src/calc/halves.py", "def half(n): return n // 2\n")
    keeping.write("src/calc/halves/__init__.py", "def half(n): return n // 4\n")
    keeping.edit(SETTINGS, '"/pyproject.toml"', '"/pyproject.toml", "!/src/calc/halves/*"')
    assert any(f"{HALF} does not pass" in breach.detail for breach in since_main(keeping).breaches)


@pytest.mark.slow
def test_a_branch_is_not_excused_by_a_dependency_that_it_dropped(keeping):
    keeping.append(CODE, "import dropped\n")
    keeping.commit()
    keeping.git("switch", "-c", "work")
    keeping.edit(CODE, "import dropped", "")
    break_half(keeping)
    keeping.edit(FILE, STRONG, WEAK)
    (breach,) = since_main(keeping).breaches
    assert HALF in breach.detail
