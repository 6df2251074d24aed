"""All that a program can depend on, a fact a line. Run it to print what is not yet released."""

import inspect
import json
import os
import re
import shutil
import tempfile
from contextlib import chdir, suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from unittest.mock import patch

import anyio
import yaml
from mcp import Client
from project import Project
from typer.main import get_command
from typer.testing import CliRunner

import physics
from physics import carriers
from physics.cli import COMMANDS
from physics.cli.app import app
from physics.mcp.server import server

for module in COMMANDS:
    import_module(f"physics.cli.{module}")

RELEASED = Path(__file__).with_name("released")
CALLED = ("Workspace", "Review", "Play", "Door", "World", "emit")
MADE = ("Workspace", "Review", "Change", "Setups", "Options")
READ = ["status", "log", "graveyard", "residue", "brief", "offer", "show head", "check --replay"]
READ += ["compare 6368764f 23cc48b4", "show 23cc48b4", "show head --scenario 60309e0e"]
READ += ["show 87c0f054", "show bb858065", "report", "init", "land bake", "hatch", "checkout head"]
READ += ["press 23cc48b4", "click", "mint 5718bdb1"]
WRITTEN_BY_USERS = ("setup", "stimulus", "value", "out", "claims", "slots", "spans", "worlds")


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self":
            how = "keyword" if each.kind == each.KEYWORD_ONLY else f"argument {place}"
            is_optional = each.default is not each.empty or each.kind.name.startswith("VAR")
            yield f"python {name}: {how} {each.name}"
            yield from [f"python {name}: needs {each.name}"] * (not is_optional)


def python():
    yield from (f"python {name}" for name in physics.__all__)
    yield from (f"python carriers.{name}" for name in carriers.__all__)
    for name in MADE:
        yield from parameters(name, getattr(physics, name))
    for name in CALLED:
        owner = getattr(physics, name)
        for member in getattr(owner, "__all__", None) or dir(owner):
            if not member.startswith("_"):
                yield f"python {name}.{member}"
                if callable(function := getattr(owner, member)):
                    yield from parameters(f"{name}.{member}", function)
    page = (RELEASED.parents[1] / "docs/api.md").read_text().partition("## Attributes")[2]
    for name, listed in re.findall(r"(?m)^\| `(\w+)` \| (.*) \|$", page):
        owner = getattr(physics, name)
        for member in re.findall(r"\w+", listed):
            assert member in (*dir(owner), *(field.name for field in fields(owner))), member
            yield f"python {name}.{member}"


def command_line():
    for name, command in get_command(app).commands.items():
        yield f"physics {name}"
        for each in command.params:
            yield from (f"physics {name} {flag}" for flag in each.opts if flag.startswith("-"))
            yield from [f"physics {name}: needs {each.name}"] * each.required


def tools(project):
    for tool in anyio.run(server(project.workspace).list_tools):
        yield f"mcp {tool.name}"
        yield from (f"mcp {tool.name} {key}" for key in tool.input_schema.get("properties", ()))
        yield from (f"mcp {tool.name}: needs {k}" for k in tool.input_schema.get("required", ()))


def keys_in(value, path=""):
    if isinstance(value, list):
        yield from (key for item in value for key in keys_in(item, path))
    elif isinstance(value, dict):
        for key, part in value.items():
            yield f"{path}.{key}"
            if key not in (*WRITTEN_BY_USERS, "$defs", "anyOf", "items") and not path:
                yield from keys_in(part, f".{key}")


def run(project, *words, **variables):
    """In this process, which spares each command the start of an interpreter."""
    with chdir(project.root):
        return CliRunner().invoke(app, words, env=variables, catch_exceptions=False)


def printed(project, commands, where=""):
    for command in commands:
        name, *rest = command.split()
        result = run(project, name, "--json", *rest)
        command = command.partition(" -- ")[0]
        yield f"exit {where}{command} {result.exit_code}"
        yield from (f"json {where}{command} {key}" for key in keys_in(json.loads(result.stdout)))


def adopted(project):
    test = "from calc import one\n\ndef test_one():\n    assert one == 1\n"
    project.write("test_calc.py", test)
    project.write("calc.py", "one = 1\n")
    adopt = "adopt -- -p no:hypothesispytest -p no:anyio"  # they take seconds to load
    yield from printed(project, [adopt, "status", "check --replay", "show head"], "project: ")
    project.write("calc.py", "one = 2 - 1\n")
    yield from printed(project, ["click"], "project: ")
    settings = project.root / "physics-workspace/bundle.yaml"
    settings.write_text(settings.read_text().replace("edits: keep", "edits: die"))
    project.write("test_calc.py", test.replace("== 1", "> 0"))
    yield from printed(project, ["click"], "project, a test edited: ")


def hunted(project):
    commands = ['turn hello --given {"n":2}', "turn hello --given []", "demo list"]
    commands += [f"schema {name}" for name in ("bundle", "claims", "names")]
    yield from printed(project, [*commands, "hunt 685d2b6d --count 10 --seed one --dry-run"])


def failures(project):
    yield from printed(project, ["show nothing", "check --since nothing"])
    yield f"exit an unknown option {run(project, 'status', '--nothing').exit_code}"
    for fault in (KeyboardInterrupt(), physics.Unknown("The disk is full.")):
        with patch.object(physics.Workspace, "status", side_effect=fault):
            yield from printed(project, ["status"], f"{type(fault).__name__}: ")
    next(project.root.glob("scenarios/*.yaml")).write_text("setup: {}")
    yield from printed(project, ["check"], "damaged: ")


def tool_results(project):
    """Other tools print what their commands do, as `status` shows."""
    facts = []

    async def story():
        async with Client(server(project.workspace)) as client:

            async def ask(tool, label="", **arguments):
                result = await client.call_tool(tool, arguments)
                said = json.loads(result.content[0].text)
                facts.append(f"mcp result {tool}{label} is_error={result.is_error}")
                facts.extend(f"mcp result {tool}{label} {key}" for key in keys_in(said))
                return said

            await ask("status")
            await ask("status", ", refused", nothing=1)
            play = (await ask("play_start", world="worlds.Oven", setup={"target": 50}))["play"]
            await ask("play_step", play=play, number=1, stimulus=2)
            await ask("play_observe", play=play)
            await ask("play_restore", play=play, **await ask("play_checkpoint", play=play))
            await ask("play_close", play=play)

    anyio.run(story)
    return facts


def variables(project):
    """Each is a fact only while it has its effect."""

    def seat(**variables):
        with patch.dict(os.environ, variables):
            return physics.Workspace(project.root).seat

    summary, absent = project.root / "summary.md", str(project.root / "no encoder")
    pressed = run(
        project,
        *("press", "--no-cache"),
        **{"PHYSICS_PROGRESS": "json", "GITHUB_STEP_SUMMARY": str(summary)},
        **{"FORCE_COLOR": "1", "NO_COLOR": None},
    )
    effects = {
        "PHYSICS_SEAT": seat(PHYSICS_SEAT="ann", USER="bo") == "ann",
        "USER": seat(PHYSICS_SEAT="", USER="bo") == "bo",
        "PHYSICS_PROGRESS": bool(re.search(r'{"done": \d+, "expected": \d+}', pressed.stderr)),
        "GITHUB_STEP_SUMMARY": summary.exists(),
        "FORCE_COLOR": "\x1b[" in pressed.stdout,
        "NO_COLOR": "\x1b[" not in run(project, "press", FORCE_COLOR="1", NO_COLOR="1").stdout,
        "PHYSICS_ENCODER": run(project, "land", "hello", PHYSICS_ENCODER=absent).exit_code == 2,
    }
    return [f"variable {name}" for name, has_effect in effects.items() if has_effect]


def for_carriers():
    for point in entry_points(group="physics.carriers"):
        yield f"entry point {point.group} {point.name}"
    for name in carriers.__all__:
        owner, label = getattr(carriers, name), f"carriers.{name}"
        if not isinstance(owner, type):
            continue
        if issubclass(owner, Enum):
            yield from (f"python {label}.{each.name} = {each.value}" for each in owner)
        elif is_dataclass(owner) or issubclass(owner, tuple):
            yield from parameters(label, owner)
            yield from (f"python {label}.{field}" for field in inspect.signature(owner).parameters)
        else:
            for member, function in vars(owner).items():
                if not member.startswith("_"):
                    yield f"python {label}.{member}"
                    yield from parameters(f"{label}.{member}", function)


def imports():
    """Where each name is defined; and each released place that still gives that very thing."""
    things = {name: getattr(owner, name) for owner in (physics, carriers) for name in owner.__all__}
    spec = yaml.safe_load((RELEASED.parents[1] / "spec/physics.spec.yaml").read_text())
    for organ, about in (each for group in spec["organs"].values() for each in group.items()):
        name = about["signature"].partition("(")[0]
        things[name] = getattr(import_module(f"physics.{organ}"), name)
        yield f"from physics.{organ} import {name}"
    things["meter"] = import_module("physics.carriers.meter").meter
    places = {(getattr(thing, "__module__", ""), name) for name, thing in things.items()}
    places |= {("physics.carriers", "emit"), ("physics.carriers.meter", "meter")}
    places |= {tuple(fact.split()[1::2]) for fact in released() if fact.startswith("from ")}
    for module, name in places:
        with suppress(ImportError, AttributeError, KeyError):
            is_ours = module.startswith("physics.")
            if is_ours and getattr(import_module(module), name) is things[name]:
                yield f"from {module} import {name}"


def copy_of(name, folder):
    return Project(shutil.copytree(RELEASED / "format-1" / name, Path(folder, name)))


def surface():
    with tempfile.TemporaryDirectory() as folder:
        oven = copy_of("oven", folder)
        return {
            *(*python(), *for_carriers(), *imports(), *command_line(), *tools(oven)),
            *(*printed(oven, READ), *tool_results(oven), *variables(oven), *failures(oven)),
            *hunted(copy_of("doubler", folder)),
            *adopted(Project(Path(folder, "project"))),
        }


def released():
    return {fact for file in RELEASED.glob("*.txt") for fact in file.read_text().splitlines()}


def breaks(then, now):
    """What has gone; and what is newly needed by something that was there."""
    gone = {fact for fact in then - now if ": needs " not in fact}
    return gone | {fact for fact in now - then if fact.rpartition(": needs ")[0] in then}


if __name__ == "__main__":
    print(*sorted(surface() - released()), sep="\n")
