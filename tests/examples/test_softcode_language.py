"""The interpreter by itself: each function, what it allocates, and what it imports."""

import ast
import tracemalloc
from types import SimpleNamespace

import pytest
from staged import EXAMPLES, importing_from

with importing_from("softcode/bundle/body"):
    from interpreter import run
    from interpreter.budget import Budget, Refused

HARMLESS = {"collections", "collections.abc", "re", "typing", "physics.emit"}
UNSAFE_BUILTINS = {
    "__import__",
    "__builtins__",
    "open",
    "eval",
    "exec",
    "compile",
    "getattr",
    "globals",
}
UNSAFE_BUILTINS |= {"vars", "input", "print", "breakpoint"}


@pytest.fixture
def evaluate(monkeypatch):
    """Return a function that runs code in a room with one attribute."""

    def evaluate(code, fuel=1000):
        """Return the code's result or refusal, its acts, and the scripts that it queued."""
        acts = []
        emit = SimpleNamespace(act=lambda name, **slots: acts.append([name, *slots.values()]))
        monkeypatch.setattr(run, "emit", emit)
        running = run.Run(Budget(fuel, 1_000_000, 50), places=9)
        try:
            next(task := running.source(code, []))
            while True:
                task.send({"size": 5, "text": "%1-%0"})
        except StopIteration as stop:
            return stop.value, [act for act in acts if act[0] != "get"], running.queued
        except Refused as refused:
            return refused.code, acts, []

    return evaluate


RESULTS = {
    "add": {"2,-5": "-3", "2,two": "BAD_ARGUMENTS", "1": "BAD_ARGUMENTS"},
    "sub": {"2,5": "-3", "٣,1": "BAD_ARGUMENTS"},
    "eq": {"a,a": "1", "1,01": "0"},
    "strlen": {"é b": "3", "": "0"},
    "words": {" a  b ": "2", "": "0"},
    "cat": {"a,b,c": "a b c", "{a,b},\\)": "a,b )"},
    "repeat": {"ab,3": "ababab", "ab,-1": ""},
    "lnum": {"12": "0 1 2 3 4 5 6 7 8 9 10 11", "0": ""},
    "match": {"abcbd,a*b?": "1", "abc,a*b": "0", ",*": "1", "a,": "0"},
    "if": {"1,yes,no": "yes", "0,yes,no": "no", ",yes": "", "1,a,nonsense()": "a"},
    "iter": {"a b,<##>": "<a> <b>", "a b,iter(##1 ##2,##)": "a1 a2 b1 b2"},
    "get": {"f": "%1-%0"},
    "u": {"f,a,b": "b-a", "f": "-"},
}
EFFECTS = {
    "say": ("add(1,1)", [["say", "2"]], []),
    "set": ("f,{[x()]}", [["set", "f", "[x()]"]], []),
    "queue": ("{[say(later)]}", [], ["[say(later)]"]),
}


def test_every_function_is_tested_here():
    assert {*RESULTS, *EFFECTS} == {*run.ARITIES}


@pytest.mark.parametrize("name", RESULTS)
def test_a_function_gives_its_result(evaluate, name):
    results = {arguments: evaluate(f"[{name}({arguments})]")[0] for arguments in RESULTS[name]}
    assert results == RESULTS[name]


@pytest.mark.parametrize("name", EFFECTS)
def test_a_function_has_its_effect(evaluate, name):
    arguments, acts, queued = EFFECTS[name]
    assert evaluate(f"[{name}({arguments})]") == ("", acts, queued)


@pytest.mark.parametrize(
    ("code", "units"), [("%0%1", 2), ("[iter(a b c,x)]", 4), ("[match(abcd,a*d)]", 13)]
)
def test_fuel_buys_exactly_its_units(evaluate, code, units):
    refused = [evaluate(code, fuel)[0] == "STEP_BUDGET_EXCEEDED" for fuel in (units - 1, units)]
    assert refused == [True, False]


def test_a_string_that_cannot_be_paid_for_never_exists(evaluate):
    def peak_bytes(code):
        """Return the most memory that was allocated while the code ran."""
        tracemalloc.start()
        try:
            evaluate(code)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes("[repeat(16 bytes of text,1048576)]") < 100_000
    assert peak_bytes("[lnum(500000)]") < 100_000
    assert peak_bytes("[repeat(16 bytes of text,16384)]") > 16 * 16384


def host_access(source):
    """Return the imports and names through which some source could reach the host."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                found |= {alias.name for alias in names} - HARMLESS
            case ast.ImportFrom(module, names, level=0) if module not in HARMLESS:
                found |= {f"{module}.{alias.name}" for alias in names} - HARMLESS
            case ast.Name(name) if name in UNSAFE_BUILTINS:
                found.add(name)
            case ast.Attribute(attr=name) if name.startswith("__"):
                found.add(name)
    return found


def test_its_source_imports_nothing_that_reaches_the_host():
    files = list((EXAMPLES / "softcode/bundle/body").rglob("*.py"))
    assert len(files) == 5
    assert not {name for file in files for name in host_access(file.read_text())}


@pytest.mark.parametrize(
    "source",
    ["import os", "from physics import Workspace", "def f(): open('x')", "().__class__"],
)
def test_a_way_to_the_host_is_seen(source):
    assert host_access(source)
