"""Time clicks in an adopted pytest project, beside pytest and pytest-testmon.

The project must have clicked. Each edit is undone. So that only its own runs load pytest-testmon,
install it apart from the project's `.venv`: `pip install --target .venv/testmon pytest-testmon`.
"""

import ast
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import geometric_mean
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import pytest
import typer

from benchmarks.reviews import timed
from benchmarks.timing import wait_until_idle
from benchmarks.workspaces import PHYSICS
from physics.core.storage.layout import PROJECT_WORKSPACE
from physics.inputs.projects.snapshot import read_project
from physics.runners.pytest.inprocess.functions import functions_in

PYTEST = [".venv/bin/python", "-m", "pytest", "-q"]
TESTMON = ["env", "PYTHONPATH=.venv/testmon", *PYTEST, "--testmon"]
CLICK = [PHYSICS, "click", "--json"]
NO_SEARCH = [*CLICK, "--no-differences"]


@contextmanager
def insert_statement(statement: str, file: Path, function: Any) -> Iterator[None]:
    """Make a statement the first in a function, after any docstring, until the block ends."""
    original = file.read_bytes()
    lines = original.split(b"\n")
    follows_docstring = ast.get_docstring(function) and len(function.body) > 1
    first = function.body[1 if follows_docstring else 0]

    start = min(node.lineno for node in [first, *getattr(first, "decorator_list", ())])
    lines.insert(start - 1, b" " * first.col_offset + statement.encode())
    file.write_bytes(b"\n".join(lines))
    try:
        yield
    finally:
        file.write_bytes(original)


def editable_functions(project: Path, package: str) -> Iterator[tuple[Path, str, Any]]:
    """Yield the file, name and syntax tree of each function that can take a new first line.

    A function qualifies if its body has more than a docstring, and starts on a line of its own.
    """
    for path, content in read_project(project).items():
        if path.startswith(f"body/{package}") and path.endswith(".py"):
            for name, function in functions_in(ast.parse(content.data).body):
                has_more = len(function.body) > bool(ast.get_docstring(function))
                if has_more and function.body[0].col_offset == function.col_offset + 4:
                    yield project / path.removeprefix("body/"), name, function


@contextmanager
def restore_afterwards(*paths: Path) -> Iterator[None]:
    """Restore files and folders when the block ends, so that no edit affects the next's cache."""
    with TemporaryDirectory() as folder:
        for path in paths:
            copy = shutil.copytree if path.is_dir() else shutil.copy
            copy(path, Path(folder, path.name))
        try:
            yield
        finally:
            for path in paths:
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()
                shutil.move(Path(folder, path.name), path)


def seconds_of(command: list[str], project: Path) -> tuple[float, CompletedProcess[str]]:
    """Time a command once the machine is idle, as it is after an agent has thought."""
    wait_until_idle()
    return timed(command, project)


def time_edit(file: Path, function: Any, project: Path) -> dict[str, float]:
    """Time each tool after a function gets a harmless statement, and a click after one that raises.

    A red click has no figure if no test calls the function, and testmon has none if it crashes.
    """
    workspace, times = project / PROJECT_WORKSPACE, {}
    commands = {"click": CLICK, "no search": NO_SEARCH, "testmon": TESTMON}
    for name, command in commands.items():
        cache = project / ".testmondata" if command == TESTMON else workspace
        with restore_afterwards(cache), insert_statement("assert True", file, function):
            times[name], result = seconds_of(command, project)
        if command == TESTMON and result.returncode == pytest.ExitCode.INTERNAL_ERROR:
            del times[name]
        elif result.returncode not in (0, pytest.ExitCode.NO_TESTS_COLLECTED):
            raise RuntimeError(f"{command} objects to a harmless edit:\n{result.stdout[-2000:]}")
    with restore_afterwards(workspace), insert_statement("raise SystemError", file, function):
        red_s, result = seconds_of(CLICK, project)
    return times | ({"red over green": red_s / times["click"]} if result.returncode == 1 else {})


def main(
    project: Path,
    package: Annotated[str, typer.Argument(help="The path prefix of its source files.")],
    functions: Annotated[int, typer.Option(min=1)] = 9,
    seed: int = 0,
) -> None:
    """Print the seconds of each tool, as a geometric mean where there are several edits.

    The first edit, for which nothing is cached, stays in place until the end.
    """
    times = {}
    workspace, random = project / PROJECT_WORKSPACE, Random(seed)
    file, _, function = random.choice(list(editable_functions(project, package)))
    with restore_afterwards(workspace), insert_statement("assert 1", file, function):
        shutil.rmtree(workspace / ".physics")
        times["nothing cached"] = [seconds_of(NO_SEARCH, project)[0]]
        timed(TESTMON, project)
        times["pytest"] = [seconds_of(PYTEST, project)[0]]
        chosen = random.sample(list(editable_functions(project, package)), functions)
        for file, name, function in chosen:
            sample = time_edit(file, function, project)
            figures = (f"{key} {value:.2f}" for key, value in sample.items())
            print(f"  {name}:", ", ".join(figures), flush=True)
            for key, value in sample.items():
                times.setdefault(key, []).append(value)
    print(", ".join(f"{key} {geometric_mean(values):.2f}" for key, values in times.items()))


if __name__ == "__main__":
    typer.run(main)
