"""Dividing tests among the commands of an entry, and joining their reports."""

import pytest

from physics.core.test_results import Results
from physics.runners.requests import RunReport
from physics.runners.several import join_reports, parts_in


def joined_observations(*parts):
    return join_reports([RunReport(Results(), observations=part) for part in parts]).observations


@pytest.mark.parametrize(
    ("name", "owner"),
    [
        ("api/a_test.go::TestA", "go test"),
        ("api/inner/a_test.go::TestA", "cd api/inner && go test"),
        ("api/inner/a.test.js::adds", "cd web && jest"),
        ("web/data.txt", "cd web && jest"),
        ("web/package.json::npm test", "cd web && command npm test"),
    ],
)
def test_a_test_belongs_to_the_nearest_command_in_its_language(name, owner):
    parts = parts_in(
        "go test ; cd api/inner && go test ; cd web && jest ; cd web && command npm test"
    )
    assert [" ".join(part.words) for part in parts if part.has(name, parts)] == [owner]


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ("passed", "failed", "failed"),
        ("failed", "passed", "failed"),
        ("skipped", "passed", "passed"),
        ("passed", "skipped", "passed"),
    ],
)
def test_a_test_that_two_commands_run_passes_only_if_neither_fails_it(first, second, outcome):
    reports = [RunReport(Results({"t": row})) for row in ((first, "one"), (second, "two"))]
    assert join_reports(reports).results.tests == {"t": (outcome, "one")}


def test_the_tests_errors_explanations_and_times_of_all_commands_are_kept():
    go = RunReport(Results({"z": ("failed", "1")}, ["z.go"]), {"z": "wrong"}, seconds={"shop": 1})
    jest = RunReport(Results({"a": ("passed", "2")}, ["b.js"]), {"b.js": "gone"}, seconds={"a": 2})
    report = join_reports([go, jest])
    assert list(report.results.tests) == ["z", "a"]
    assert report.results.errors == ["b.js", "z.go"]
    assert report.explanations == {"z": "wrong", "b.js": "gone"}
    assert report.seconds == {"shop": 1, "a": 2}


def test_each_commands_dependencies_are_renumbered():
    first = {"names": ["a.py"], "tests": {"t": [1, [0]]}, "everywhere": ["conftest.py"]}
    second = {"names": ["b.py", "c.py"], "tests": {"t": [2, [0]], "u": [3, [1], "note"]}}
    found = joined_observations({"dependencies": first}, {"dependencies": second})["dependencies"]
    assert found["names"] == ["a.py", "b.py", "c.py"]
    assert found["tests"] == {"t": [2, [0, 1]], "u": [3, [2], "note"]}
    assert found["everywhere"] == ["conftest.py"]


def test_dependencies_count_only_if_every_command_recorded_them():
    assert joined_observations({"dependencies": {"names": [], "tests": {}}}, {}) == {}


def test_traces_and_test_awareness_are_joined():
    first = {
        "tracing": {"t": {"seconds": 2, "lines": {"a.go": [1]}, "children": True}},
        "awareness": {"checks": [["asks", "a.go", 1]], "plugin": False},
    }
    second = {
        "tracing": {"t": {"seconds": 1, "lines": {"a.go": [5], "b.go": [2]}}, "u": {"lines": {}}},
        "awareness": {"checks": [["patch", "b.go", 2]], "plugin": True},
        "needs_a_plain_run": True,
    }
    found = joined_observations(first, second)
    assert found["tracing"]["t"]["lines"] == {"a.go": [1, 5], "b.go": [2]}
    assert (found["tracing"]["t"]["seconds"], found["tracing"]["t"]["children"]) == (2, True)
    assert found["tracing"]["u"] == {"lines": {}}
    noted = [["asks", "a.go", 1], ["patch", "b.go", 2]]
    assert found["awareness"] == {"checks": noted, "plugin": True}
    assert found["needs_a_plain_run"]
