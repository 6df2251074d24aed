"""Leaked state is seen, is digested alike where it is alike, and decides which tests run."""

import re
import sys
import threading
from types import ModuleType

import pytest

from physics.core.test_results import PASSED, Results
from physics.project.cache.entries import CachedSuite, CachedTest, MergedRun, RecordedTest
from physics.project.cache.leaks import KnownLeaks, Stretch
from physics.project.cache.sharing import SharedState, mentions_in
from physics.runners import find_runner
from physics.runners.dependencies import ChangedDependencies, ProjectEdit
from physics.runners.pytest.inprocess import value_digests
from physics.runners.pytest.inprocess.leaked_state import LeakDetector
from physics.runners.pytest.inprocess.stretches import Stretches

MODULE = """
import contextvars, itertools

class Box:
    def __init__(self, value):
        self.value = value

    def __eq__(self, other):
        raise AssertionError("the project's code ran")

    __hash__ = object.__hash__

class Slotted:
    __slots__ = ("value",)

level, flags, boxes, slotted = 0, {"a": True}, [Box(1), Box(2)], Slotted()
data, numbers, variable = bytearray(1), itertools.count(), contextvars.ContextVar("variable")
"""


def leaks_of(*statements):
    """Return what a detector finds in a new module, after each of some statements."""
    module = sys.modules["leaking"] = ModuleType("leaking")
    vars(module).update(__file__="/project/leaking.py", re=re, threading=threading)
    try:
        exec(MODULE, vars(module))
        detector = LeakDetector(lambda path: str(path).startswith("/project/"), vars(value_digests))
    finally:
        del sys.modules["leaking"]
    found = []
    for statement in statements:
        exec(statement, vars(module))
        found.append({p: one for p, one in detector.check().items() if p.startswith("leaking")})
    return found


@pytest.mark.parametrize(
    "statement, place",
    [
        ("level = 1", "leaking:level"),
        ("flags['b'] = flags.pop('a')", "leaking:flags"),
        ("boxes.reverse()", "leaking:boxes"),
        ("boxes[0].value = 3", "leaking:boxes.value"),
        ("Box.size = 3", "leaking/Box:size"),
        ("slotted.value = 3", "leaking:slotted"),
        ("data[0] = 1", "leaking:data"),
        ("next(numbers)", "leaking:numbers"),
        ("variable.set(1)", "leaking:variable"),
    ],
)
def test_each_kind_of_change_is_seen_once(statement, place):
    assert [list(leaks) for leaks in leaks_of("pass", statement, "pass")] == [[], [place], []]


def test_a_leaked_value_is_followed_from_then_on():
    assert list(leaks_of("level = Box([])", "level.value.append(1)")[1]) == ["leaking:level.value"]


@pytest.mark.parametrize(
    "value, other",
    [
        ("Box([1, {'a': 2}])", "Box([1, {'a': 3}])"),
        ("[Box(1), Box(2)]", "[Box(2), Box(1)]"),
        ("boxes[0]", "boxes[1]"),
        ("re.compile('a').match", "re.compile('b').match"),
        ("lambda: 1", "lambda: 2"),
        ("1", "True"),
    ],
)
def test_a_digest_is_the_same_only_for_the_same_value(value, other):
    first, again, different = (leaks_of(f"level = {one}") for one in (value, value, other))
    assert first == again != different and "?" not in first[0]["leaking:level"]


@pytest.mark.parametrize("value", ["{Box(1), Box(2)}", "(n for n in boxes)"])
def test_a_value_that_cannot_be_compared_is_marked(value):
    assert leaks_of(f"added = {value}") == [{"leaking:added": "+?"}]


def test_quick_tests_share_a_stretch_unless_they_are_few_or_had_their_own():
    def lengths(count, known):
        names = [f"test_a.py::test_{number}" for number in range(count)]
        stretches = Stretches(names, dict(zip(names, known, strict=False)), dict)
        for name in names:
            stretches.add(name, seconds=1, look_s=1)
        stretches.end()
        return [len(tests) for tests, _ in stretches.rows]

    assert lengths(3, ()) == [1, 1, 1]
    assert lengths(60, ()) == [26, 26, 8]
    assert lengths(4, [7, 7, 8]) == [2, 1, 1]


FILES = {
    "shop.py": b"def read():\n    return level\ndef fill(cls):\n    cls.table = {}\n"
    b"def peek(cls):\n    return cls.table\ndef other(): ...\n",
    "test_shop.py": b"",
}
CALLS = {"sets": "other", "quick": "other", "reads": "read", "fills": "fill", "fills_too": "fill"}
CALLS |= {"peeks": "peek", "plain": "other"}


def named(*titles):
    return [f"test_shop.py::{title}" for title in titles]


def shared_state(level="1"):
    """Return the state of a suite in which one stretch sets `level`, and another adds `table`."""
    stretches = [
        Stretch(named("sets", "quick"), {"shop:level": level}),
        Stretch(named("fills"), {"shop/Shop:table": "+1", "uuid/_node": "1"}),
        *(Stretch(named(title), {}) for title in ("reads", "fills_too", "peeks", "plain")),
    ]
    cached = CachedSuite(results=Results(dict.fromkeys(named(*CALLS), (PASSED, ""))))
    for title, function in CALLS.items():
        cached.tests[named(title)[0]] = CachedTest(
            0, *cached.bits_of([f"shop.py::{function}"]), None
        )
    analysis = find_runner("pytest").dependency_analysis
    edit = ProjectEdit(FILES, {}, {"test_shop.py"}, {"test_shop.py"}, "pytest")
    cached.leaks = KnownLeaks.of(stretches)
    cached.leaks.mentions = mentions_in(FILES, cached.leaks.words(), analysis, edit)
    changed = ChangedDependencies({"shop.py::other", "shop.py::fill"})
    return SharedState(cached, analysis, edit, changed)


@pytest.mark.parametrize(
    "affected, companions",
    [
        ("plain", []),
        ("quick", ["sets"]),
        ("reads", ["sets", "quick"]),
        ("peeks", ["fills"]),
        ("fills_too", []),
    ],
)
def test_a_test_runs_with_its_stretch_and_with_what_leaks_to_it(affected, companions):
    assert shared_state().with_companions(named(affected)) == {*named(affected, *companions)}


def test_a_leak_that_cannot_be_compared_runs_everything_only_if_its_test_is_affected():
    assert shared_state("?").with_companions(named("sets")) == {*named(*CALLS)}
    assert len(shared_state("?").with_companions(named("reads"))) == 3


def run_of(title, leaks):
    tests = {name: RecordedTest(0, [f"shop.py::{CALLS[title]}"]) for name in named(title)}
    return MergedRun(Results(), tests=tests, stretches=[Stretch(named(title), leaks)])


@pytest.mark.parametrize(
    "title, now, on_the_earlier_source, has_changed",
    [
        ("sets", {"shop:level": "1"}, None, False),
        ("sets", {"shop:level": "2"}, {"shop:level": "1"}, True),
        ("sets", {"shop:level": "2"}, {"shop:level": "3"}, True),
        ("sets", {}, {"shop:level": "1"}, True),
        ("plain", {"shop:level": "1"}, {}, True),
        ("plain", {"shop:level": "2"}, {"shop:level": "2"}, False),
        ("plain", {"shop:level": "?"}, {"shop:level": "?"}, True),
        ("reads", {"shop:level": "2"}, None, False),
        ("fills_too", {"shop/Shop:table": "+1"}, None, False),
        ("fills_too", {"shop/Shop:table": "+2"}, {"shop/Shop:table": "+1"}, True),
        ("fills", {"shop/Shop:table": "+1", "uuid/_node": "2"}, {"uuid/_node": "3"}, False),
        ("fills", {"shop/Shop:table": "+1", "uuid/_node": "2"}, {"uuid/_node": "1"}, True),
    ],
)
def test_an_edit_is_blamed_only_for_a_leak_that_it_may_have_changed(
    title, now, on_the_earlier_source, has_changed
):
    def run_on_cached_files():
        assert on_the_earlier_source is not None, "no such run is needed"
        return run_of(title, on_the_earlier_source)

    assert shared_state().has_changed(run_of(title, now), run_on_cached_files) == has_changed
