"""The parts of the pytest runner that can be tested without starting pytest."""

import ast
import re
import runpy
import signal
from pathlib import Path

import pytest

from physics import Refusal
from physics.core.errors import Unknown
from physics.core.trace import End
from physics.runners import Listing, Tools, find_runner
from physics.runners.mutants import MOST_SITES_PER_LINE, Edit, Size, apply_edits, mutants
from physics.runners.pytest import inprocess, manifests
from physics.runners.pytest.entries import Entry, with_options
from physics.runners.pytest.facts import (
    ending_of,
    fail_stopped_tests,
    has_finished,
    misses_a_threshold,
    report_of,
)
from physics.runners.pytest.language import PYTHON
from physics.runners.pytest.plugins import new_plugins
from physics.runners.pytest.restoring import Restorer
from physics.runners.pytest.settings import settings_in, settings_of, significant_settings
from physics.runners.pytest.splicing import apply_splices, replacement, text_of
from physics.runners.syntax import Code
from physics.runners.timeouts import STOPPED


def reader_of(files):
    """Return a function that reads these texts as the files of a project."""
    return {path: text.encode() for path, text in files.items()}.get


# Entries


@pytest.mark.parametrize(
    "command, folder, arguments",
    [
        ("pytest", "", []),
        ("pytest -x tests", "", ["-x", "tests"]),
        ("cd ./api/ && pytest -x", "api/", ["-x"]),
        ("cd . && pytest", "", []),
    ],
)
def test_an_entry_reaches_the_worker_with_its_folder_and_arguments(command, folder, arguments):
    words = find_runner("pytest").arguments(command.split())
    assert Entry.from_arguments(words) == (folder, arguments)


@pytest.mark.parametrize(
    "command, cause",
    [
        ("", "does not start with `pytest`"),
        ("python -m pytest", "does not start with `pytest`"),
        ("cd api &&", "does not start with `pytest`"),
        ("cd ../api && pytest", "outside the project"),
    ],
)
def test_an_entry_that_does_not_run_pytest_in_the_project_is_refused(command, cause):
    with pytest.raises(Refusal, match=cause):
        Entry.parse(command.split())


def test_added_options_follow_the_projects_and_precede_a_double_dash():
    assert with_options(["-x"], ["-q"]) == ["-x", "-q"]
    assert with_options(["-x", "--", "a"], ["-q"]) == ["-x", "-q", "--", "a"]


# Settings and manifests


@pytest.mark.parametrize(
    "path, text",
    [
        ("pytest.ini", "[pytest]\naddopts = -x -q\nxfail_strict = true"),
        ("api/setup.cfg", "[tool:pytest]\naddopts =\n  -x\n  -q\nxfail_strict = true"),
        ("pytest.toml", '[pytest]\naddopts = ["-x", "-q"]\nxfail_strict = true'),
        ("pyproject.toml", '[tool.pytest]\naddopts = ["-x", "-q"]\nxfail_strict = true'),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-x -q"\nxfail_strict = true'),
    ],
)
def test_settings_are_the_same_in_every_format(path, text):
    assert settings_in(path, text.encode()) == {"addopts": ["-x", "-q"], "xfail_strict": ["true"]}


def test_a_broken_settings_file_differs_from_one_with_no_settings():
    read = reader_of({"pyproject.toml": "[tool", "setup.cfg": "[pytest]\naddopts = -x"})
    assert settings_of("pyproject.toml", read) is None
    assert settings_of("setup.cfg", read) == settings_of("tox.ini", read) == {}


def test_settings_for_reporting_and_searching_are_not_significant():
    settings = {"markers": ["slow"], "junit_family": ["xunit2"], "filterwarnings": ["error"]}
    assert significant_settings(settings) == {"filterwarnings": ["error"]}


def test_only_the_dependencies_for_every_platform_are_required():
    read = reader_of(
        {
            "pyproject.toml": '[project]\ndependencies = ["Py.YAML>=6", "a; os_name == \'nt\'"]',
            "requirements.txt": "# pinned\nsome-tool[extra]==1\n-r more.txt\n",
        }
    )
    assert manifests.dependencies_of("", read) == {"py_yaml", "some_tool"}


# Detection


def detect(folder, files):
    """Write a project's files, and return the runner's guess at its settings."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return find_runner("pytest").detect(Listing(folder, sorted(files), ()), [])


def test_a_project_with_no_python_is_not_detected(tmp_path):
    assert detect(tmp_path, {"main.go": ""}) is None


def test_python_with_no_tests_is_only_a_last_resort(tmp_path):
    assert not detect(tmp_path, {"shop.py": ""}).has_tests


def test_a_data_folder_belongs_to_the_side_that_names_it(tmp_path):
    files = {
        "shop/prices.py": "open('rates/today.csv')",
        "checks/test_prices.py": "open('samples/order.json'), open('rates/today.csv')",
        "rates/today.csv": "",
        "samples/order.json": "",
        "unused/notes.txt": "",
    }
    project = detect(tmp_path, files).project
    assert project.body == ["*.py", "/shop/", "/rates/"]
    assert project.derive[4:] == ["/checks/", "/samples/"]


def test_detection_refuses_a_settings_file_that_does_not_parse(tmp_path):
    with pytest.raises(Refusal, match=r"pyproject\.toml cannot be read"):
        detect(tmp_path, {"pyproject.toml": "[tool", "shop.py": ""})


# Plugins, splicing and restoring


def test_only_added_plugins_are_new():
    table = "[project.entry-points.pytest11]\n"
    then = reader_of({"pyproject.toml": f'{table}old = "a"\nmoved = "b"'})
    now = reader_of({"pyproject.toml": f'{table}renamed = "a"\nmoved = "c"\nadded = "d"'})
    assert new_plugins([], then, now) == ["added"]
    assert new_plugins([], then, reader_of({"pyproject.toml": f"{table}[broken"})) == []


def test_a_splice_replaces_a_definition_with_its_decorators_and_nothing_else():
    file = b"# top\n@mark\ndef f():\n    return 1\nx = 1  # end\n"
    definition = ast.parse(file).body[:1]
    assert text_of(definition, file) == "@mark\ndef f():\n    return 1"
    assert apply_splices(file, [replacement(definition, "pass")]) == b"# top\npass\nx = 1  # end\n"


def test_splices_on_one_line_keep_the_files_encoding():
    file = "# coding: latin-1\na = 'é'; b = 2; c = 3\n".encode("latin-1")
    _, second, third = ast.parse(file).body
    splices = [replacement([second], "b = 'üü'"), replacement([third], "c = 4")]
    assert apply_splices(file, splices).decode("latin-1").endswith("a = 'é'; b = 'üü'; c = 4\n")


def test_a_test_that_was_removed_from_the_source_is_appended_to_it():
    then = reader_of({"a.py": "X = 1\ndef test_x():\n    assert X == 1\n"})
    files, _ = Restorer(["a.py"], then, reader_of({"a.py": "X = 2\n"})).restore(["a.py::test_x"])
    assert files == {"a.py": b"X = 2\n\ndef test_x():\n    assert X == 1\n"}


def test_a_removed_doctest_is_given_back_to_the_current_function():
    then = reader_of({"a.py": 'def f():\n    ">>> f()"\n    return 1\n'})
    now = reader_of({"a.py": "def f():\n    return 2\n"})
    files, _ = Restorer(["a.py"], then, now).restore(["a.py::a.f"])
    exec(files["a.py"], module := {})
    assert (module["f"].__doc__, module["f"]()) == (">>> f()", 2)


# The facts of a run


def facts_with(**changes):
    """Return the facts of a run in which one test passed, with some of them changed."""
    facts = {"tests": [], "outcomes": {"a": "passed"}, "errors": [], "explanations": {}}
    facts |= {"seconds": {}, "stopped": {}, "modules": {}, "status": 0, "status_name": "OK"}
    return facts | changes


def test_a_report_explains_the_tests_that_an_interruption_kept_from_running():
    facts = facts_with(
        tests=[{"name": name} for name in "bac"],
        outcomes={"a": "passed", "b": "failed"},
        explanations={"b": "assert 0"},
        seconds={"a": 0.12345, "b": 1.0},
        interrupted="Exit: enough",
    )
    report = report_of(facts, {"tests": {"a": "1", "b": "2", "c": "3"}}, {}, only_lists=False)
    assert list(report.results.tests.items()) == [
        ("b", ("failed", "2")),
        ("a", ("passed", "1")),
        ("c", ("unrun", "3")),
    ]
    assert report.explanations == {
        "b": "assert 0",
        "c": "It did not run: pytest was interrupted by Exit: enough",
    }
    assert report.seconds == {"a": 0.123}


def test_a_stopped_test_fails_even_if_it_was_expected_to():
    outcomes = {"a": "xfailed", "killed": "out"}
    facts = facts_with(outcomes=outcomes, stopped=dict.fromkeys(outcomes, (5, "a.py:3: in a")))
    fail_stopped_tests(facts)
    assert facts["outcomes"] == {"a": "failed", "killed": "out"}
    assert re.fullmatch(f"{STOPPED}.* 5 s.\na.py:3: in a", facts["explanations"]["a"])


def test_a_plugins_exit_code_counts_only_against_the_whole_suite():
    own_code = facts_with(status=9, status_name="")
    assert has_finished(own_code, is_whole_suite=False)
    assert not has_finished(own_code, is_whole_suite=True)
    assert has_finished(facts_with(status=1, status_name="TESTS_FAILED"), is_whole_suite=True)
    assert not has_finished(facts_with(status=4, status_name="USAGE_ERROR"), is_whole_suite=False)
    assert not has_finished({}, is_whole_suite=False)


@pytest.mark.parametrize(
    "changes, is_missed",
    [
        ({}, True),
        ({"status_name": "OK"}, False),
        ({"status_name": "OK", "coverage_shortfall": "50%"}, True),
        ({"outcomes": {"a": "failed"}, "coverage_shortfall": "50%"}, False),
        ({"errors": ["test_a.py"]}, False),
        ({"outcomes": {"a": "out"}}, False),
        ({"observations": {"awareness": {}}}, False),
    ],
)
def test_a_threshold_is_blamed_only_for_a_failure_with_no_other_cause(changes, is_missed):
    assert misses_a_threshold(facts_with(status_name="TESTS_FAILED") | changes) == is_missed


def test_an_ending_has_no_timings_and_says_how_pytest_ended():
    ending = ending_of(0, facts_with(status=4, status_name="USAGE_ERROR"), "bad\n\nnone in 0.31s\n")
    assert ending.detail == "with pytest's code 4 (usage error)\nbad\nnone"
    assert ending_of(7, {}, "").detail == "with status 7, before pytest had finished"
    assert ending_of(-signal.SIGSEGV, {}, "").kind == End.CRASHED
    with pytest.raises(Unknown, match="killed from outside"):
        ending_of(-signal.SIGKILL, {}, "")


def test_every_name_that_is_loaded_by_path_exists():
    """Check the strings by which in-process modules find each other, which mypy cannot see."""
    folder = Path(inprocess.__file__).parent
    text = "".join(path.read_text() for path in folder.glob("*.py"))
    pairs = re.findall(r'(?:load_sibling\("|["/])(\w+)(?:"|\.py"\)?)\)\["(\w+)"\]', text)
    pairs += runpy.run_path(str(folder / "launch.py"))["_INSTRUMENTS"].items()
    assert len(pairs) > 15
    for module, name in pairs:
        definition = rf"(?m)^(class {name}\b|def {name}\(|{name} =)"
        (file,) = folder.rglob(f"{module}.py")
        assert re.search(definition, file.read_text()), (module, name)


# Mutants


def mutated(text, lines, kinds=None):
    """Return the size and the whole source of each mutant on these lines of a module."""
    code = Code("a.py", text.encode(), PYTHON)
    found = mutants(code, lines, kinds or {})
    return {(mutant.size, apply_edits(code.data, [mutant.edit]).decode()) for mutant in found}


def test_a_function_is_emptied_and_its_operators_numbers_and_result_are_changed():
    head = 'def f(n):\n    "Add one."\n    return '
    assert mutated(f"{head}n + 1\n", [3], {3: ["int"]}) == {
        (Size.EMPTIED, f"{head}None\n    return n + 1\n"),
        (Size.WRONG_DETAIL, f"{head}n - 1\n"),
        (Size.WRONG_DETAIL, f"{head}n + 2\n"),
        (Size.WRONG_RESULT, f"{head}(n + 1) + 1\n"),
        (Size.WRONG_RESULT, f"{head}(n + 1) - 1\n"),
    }


def test_constants_defaults_and_error_messages_are_not_mutated():
    text = "LIMIT = 1 + 1\ndef f(n=1):\n    raise ValueError('too many')\n"
    assert {source for _, source in mutated(text, [1, 2, 3])} == {
        text.replace("raise", "return None\n    raise"),
        text.replace("raise ValueError('too many')", "pass"),
    }


def test_a_generated_line_gets_a_bounded_number_of_mutants():
    found = mutated(f"def f():\n    x = {list(range(600))}\n", [2])
    assert sum(size == Size.WRONG_DETAIL for size, _ in found) == MOST_SITES_PER_LINE


def test_edits_apply_by_their_offsets_in_the_original():
    assert apply_edits(b"abcdef", [Edit("a", 4, 5, ""), Edit("a", 0, 1, "XYZ")]) == b"XYZbcdf"


# The stamp of a toolchain


def test_a_stamp_changes_with_a_package_and_not_with_a_tools_cache(tmp_path):
    for folder in ("package", ".cache", ".pnpm"):
        (tmp_path / folder).mkdir()
    tools = Tools({"version": 1}, marks=[str(tmp_path), str(tmp_path / "absent")])
    stamps = [tools.stamp()]
    (tmp_path / ".cache/result").write_text("a")
    assert tools.stamp() == stamps[0]
    for path, text in [("package/a.js", "a"), ("package/a.js", "ab"), (".pnpm/b.js", "b")]:
        (tmp_path / path).write_text(text)
        stamps.append(tools.stamp())
    stamps.append(tools._replace(machine={"version": 2}).stamp())
    assert len(set(stamps)) == 5
