"""The code has the shape that spec/physics.spec.yaml gives it."""

import ast
import inspect
import os
import re
import subprocess
import sys
from dataclasses import FrozenInstanceError
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import yaml

import physics
from physics.core import invariants
from physics.core.storage.layout import STORES
from physics.core.storage.store import Store
from physics.engine.session import Mode, open_session

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "physics"
SPEC = yaml.safe_load((ROOT / "spec/physics.spec.yaml").read_text())
ORGANS = {name: organ for group in SPEC["organs"].values() for name, organ in group.items()}
ORGAN_LINES = 200

KINDS_OF_BODY = {"project", "project_root", "model", "converses", "calls_the_roll", "stepped"}


def departures(signature, function):
    name, parameters = re.match(r"(\w+)\((.*?)\)", signature).groups()
    positional = [
        parameter.name
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind != parameter.KEYWORD_ONLY
    ]
    return (function.__name__, positional) != (name, parameters.split(", "))


def imports_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def examples_imported_by(source):
    return [path for path in imports_in(source) if re.match(r"(physics_)?examples\b", path)]


def modules():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            yield layer, path


def test_the_organs_are_the_fifteen_modules_at_the_top():
    assert SPEC["id"] == "playground:physics/v0"
    assert len(ORGANS) == 15
    at_top = {path.stem for path in PACKAGE.glob("*.py")}
    assert at_top == {*ORGANS, "__init__", "__main__"}


@pytest.mark.parametrize("name", ORGANS)
def test_an_organ_is_short_and_keeps_its_signature(name):
    signature = ORGANS[name]["signature"]
    module = import_module(f"physics.{name}")
    function = getattr(module, signature.partition("(")[0])
    assert not departures(signature, function)
    assert function.__doc__
    assert len(inspect.getsource(module).splitlines()) <= ORGAN_LINES
    assert function.__name__ not in physics.__all__


def test_a_changed_signature_is_caught():
    def land(text, names, model): ...

    assert departures(ORGANS["land"]["signature"], land)


def test_the_built_carriers_are_the_entry_points():
    ours = {
        p.name for p in entry_points(group="physics.carriers") if p.module.startswith("physics.")
    }
    assert ours == {name for name, carrier in SPEC["carriers"].items() if carrier["built"]}


def test_every_invariant_is_asserted_by_check_or_by_a_test():
    by_check = {value for name, value in vars(invariants).items() if name.isupper()}
    assert by_check <= set(SPEC["invariants"])
    for name in SPEC["invariants"].keys() - by_check:
        assert hasattr(import_module("test_invariants"), f"test_{name.replace('-', '_')}")


def test_seats_reach_the_stores_only_through_commands():
    assert set(SPEC["seats"]["through_commands_only"]) == set(STORES)


def kinds_asked_in(source):
    """The attributes by which code could tell a project, a model or a stepped world."""
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute))
    return {node.attr for node in nodes} & KINDS_OF_BODY


def test_no_organ_and_nothing_in_the_engine_asks_what_kind_of_body_it_has():
    core = [path for layer, path in modules() if layer in (*ORGANS, "engine")]
    assert not {str(path): asked for path in core if (asked := kinds_asked_in(path.read_text()))}
    assert kinds_asked_in("if candidate.bundle.project: ...") == {"project"}


def test_a_session_cannot_be_changed(sorting):
    refused = pytest.raises(FrozenInstanceError)
    with Store(sorting.root) as store, open_session(store) as session, refused:
        session.mode = Mode.LIVE


def test_nothing_imports_an_example():
    assert not [str(path) for _, path in modules() if examples_imported_by(path.read_text())]
    assert examples_imported_by("def f():\n    from physics_examples.magicka import story")


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import physics", "physics.core physics.api.workspace"),
        (
            "from physics.engine.roles import body, claims, derive",
            "pydantic yaml typer rich sqlite3 numpy",
        ),
    ],
)
def test_start_up_imports_only_what_it_needs(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.check_output(command, text=True).split()
    assert "physics" in loaded
    assert not set(loaded) & set(unwanted.split())


@pytest.mark.parametrize("command", ["status", "log"])
def test_reading_a_projects_record_loads_no_parser_and_no_executor(shop, command):
    shop.run(command)  # This fills the index.
    timed = shop.run(command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in timed.splitlines()}
    assert "physics.api.reading" in loaded
    assert not loaded & {"pydantic", "yaml", "physics.execution.executor"}
