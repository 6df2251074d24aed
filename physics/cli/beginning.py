"""The commands that set a project up: init, adopt, offer, schema and demo."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import physics
from physics.cli.app import AsJson, Exit, command
from physics.cli.options import (
    Env,
    LeaveOut,
    Reads,
    Runners,
    TestSeconds,
    Text,
    Texts,
    argument,
    option,
)
from physics.cli.terminal import complain, following_tests, say, say_json
from physics.core.errors import PhysicsError, Refusal
from physics.core.words import nearest


@command
def init(
    directory: Annotated[Path, argument("[DIR]", "The default is here.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Make a workspace, with a small working bundle unless one is there."""
    workspace = physics.Workspace.init(directory)
    step, offered = workspace.status().next, unwritten(workspace)
    if as_json:
        say_json({"workspace": str(workspace.root), "next": step, "offers": list(offered)})
    else:
        say(f"workspace in {workspace.root}")
        show_unwritten(offered)
        say(f"next: {step}")


@command
def adopt(
    arguments: Annotated[Texts, argument("[-- ARGUMENT...]", "Arguments for the runner.")] = None,
    python: Annotated[
        Text, option("PATH", "An interpreter or its environment. The default is the project's own.")
    ] = None,
    network: Annotated[bool, Option("--network", help="Let the tests open sockets.")] = False,
    body: Annotated[Texts, option("PATTERN", "More files of the source.")] = None,
    derive: Annotated[Texts, option("PATTERN", "More tests, helpers or data.")] = None,
    reads: Reads = None,
    env: Env = None,
    runner: Runners = None,
    leave_out: LeaveOut = None,
    test_seconds: TestSeconds = None,
    as_json: AsJson = False,
) -> Exit:
    """Ratchet the project in this folder: its passing tests become the claims.

    \b
    physics adopt
    physics adopt --python .venv/bin/python -- --doctest-modules
    physics adopt --env DJANGO_SETTINGS_MODULE --reads staticfiles
    physics adopt --runner junit -- build/junit.xml make check
    """
    from physics.cli.outcomes import exit_code, show_clicked

    with following_tests() as running:
        adopted = physics.Workspace.adopt(
            arguments=arguments or (),
            python=python,
            network=network,
            body=body or (),
            derive=derive or (),
            reads=reads or (),
            env=env or (),
            runner=runner or (),
            leave_out=leave_out or (),
            options=physics.Options(running=running, test_s=test_seconds),
        )
    offered, project = unwritten(physics.Workspace()), adopted.project
    if as_json:
        say_json({**adopted.to_json(), "offers": list(offered)})
    else:
        say(f"workspace in {adopted.root.name}/; its bundle.yaml says what is what:")
        say(f"  derive  {' '.join(project.derive)}\n  body    every other file that git tracks")
        say(f"  entry   {adopted.entry}")
        if "pytest" in adopted.entry.split():
            say(f"  python  {project.python or 'the one that runs physics'}")
        show_clicked(adopted.clicked)
        show_unwritten(offered)
        say(f"next: commit {adopted.root.name}/, and after each change run: physics click")
    return exit_code([adopted.clicked])


def unwritten(workspace: "physics.Workspace") -> dict[str, str]:
    """The path of each offer that is not in its file yet, by name. The command's work stands."""
    try:
        return {each.name: each.path for each in workspace.offer() if not each.present}
    except PhysicsError as error:
        complain(f"The lines for agents and CI are not offered. {error}")
        return {}


def show_unwritten(offered: dict[str, str]) -> None:
    if offered:
        say(f"for agents and CI, there are a few lines for {', '.join(offered.values())}")
        say("  to read them: physics offer\n  to add them:  physics offer --write", "cyan")


@command
def offer(
    names: Annotated[
        Texts,
        argument(
            "[NAME]...", "agents, mcp, github (the default three), review, hooks, or one hook."
        ),
    ] = None,
    write: Annotated[bool, Option("--write", help="Add the lines to their files.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the lines for AGENTS.md, the MCP settings, a GitHub workflow or hooks; or add them.

    \b
    physics offer review --write
    physics offer hooks --write
    physics offer agents claude pre-commit --write
    """
    from physics.agents.offers.files import NEED_NO_WORKSPACE

    try:
        workspace = physics.Workspace()
    except Refusal:
        if not (names and {*names} <= NEED_NO_WORKSPACE):
            raise
        workspace = None
    if workspace and names != ["review"]:
        offers = workspace.offer(*names or (), write=write)
    else:
        offers = physics.Review.offers(*names or (), write=write)
    if as_json:
        rows = [{**asdict(each), "written": write and not each.present} for each in offers]
        return say_json({"offers": rows})
    for each in offers:
        if not write:
            heading = f"==> {each.path}: physics offer {each.name} --write\n" * (len(offers) > 1)
            say(heading + each.text if heading else each.text.rstrip())
        elif each.present:
            say(f"{each.path} has its lines already, and is left as it is")
        else:
            say(f"added to {each.path}" + (f"\n  {each.todo}" if each.todo else ""))
    return None


@command
def schema(
    name: Annotated[str, argument("NAME", "bundle, claims or names.")],
    as_json: AsJson = False,
) -> None:
    """Print the JSON Schema of one of a bundle's YAML files, for an editor.

    \b
    physics schema claims
    """
    schemas = {path.stem: path for path in Path(physics.__file__).parent.glob("schemas/*.json")}
    if (path := schemas.get(name.removesuffix(".yaml"))) is None:
        raise Refusal(f"There is no schema {name!r}.", nearest(name, schemas))
    say_json(json.loads(path.read_bytes())) if as_json else say(path.read_text("utf-8").rstrip())


@command
def demo(
    name: Annotated[str, argument("[NAME]", "An example; `list` names them.")] = "",
    directory: Annotated[
        Path | None,
        Option("--dir", metavar="DIR", help="An empty folder; the default is a new one."),
    ] = None,
    as_json: AsJson = False,
) -> Exit:
    """Copy an example into a new workspace and play its story."""
    from physics.cli.stories import play

    return play(name, directory, as_json=as_json)
