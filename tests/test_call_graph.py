"""No two packages call each other. import-linter sees imports, and this sees callbacks too."""

import inspect
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from adopted import CODE

import physics

ROOT = f"{Path(physics.__file__).parent}/"


def part_of(frame):
    """Return the package or the organ's file that a frame's code is in, or None for other code."""
    path = frame.f_code.co_filename
    return path.removeprefix(ROOT).partition("/")[0] if path.startswith(ROOT) else None


@contextmanager
def traced_calls():
    """Collect, from every thread, the pair of parts for each call from one part to another."""
    calls = set()

    def note(frame, event, _):
        is_a_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
        if event != "call" or not is_a_function or not (callee := part_of(frame)):
            return
        while (frame := frame.f_back) and not part_of(frame):
            if "pydantic" in frame.f_code.co_filename:  # A schema's validators are its own.
                return
        if frame and part_of(frame) != callee:
            calls.add((part_of(frame), callee))

    threading.setprofile(note)
    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def mutual(calls):
    return {(one, other) for one, other in calls if one < other and (other, one) in calls}


def test_a_projects_clicks_pass_through_the_organs_and_never_turn_back(keeping):
    with traced_calls() as calls:
        keeping.edit(CODE, "a + b", "b + a")
        assert keeping.click().sha
        keeping.edit(CODE, "n // 2", "n // 3")
        assert keeping.click().grave
    assert not mutual(calls)
    assert {("floor.py", "project"), ("project", "diff.py"), ("click.py", "stamp.py")} <= calls
    assert not {"bundles", "talk"} & {callee for _, callee in calls}


def test_a_callback_into_another_package_is_seen():
    def function_in(package, source):
        return eval(compile(source, f"{ROOT}{package}/example.py", "eval"))

    lower = function_in("core", "lambda callback: callback()")
    upper = function_in("project", "lambda lower: lower(lambda: None)")
    with traced_calls() as calls:
        upper(lower)
    assert mutual(calls) == {("core", "project")}
