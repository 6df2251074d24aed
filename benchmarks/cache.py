"""Time clicks in an adopted pytest project, beside pytest, pytest-xdist and pytest-testmon.

The project's `.venv` needs all three, and the project must have clicked. Each edit is undone.
"""

import ast
import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from benchmarks.reviews import timed
from physics.inputs.projects.snapshot import read_project
from physics.runners.pytest.inprocess.functions import functions_in

PYTEST = [".venv/bin/python", "-m", "pytest", "-q"]
TESTMON = [*PYTEST, "--testmon"]
CLICK = [sys.executable, "-m", "physics", "click", "--json"]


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


def time_edits(functions: list[tuple[Path, str, Any]], project: Path) -> dict[str, list[float]]:
    """Time a click after each function gets a harmless statement, and then one that raises.

    pytest-testmon is timed on the harmless edit. Return the samples of each figure.
    """
    caches = project / "physics-workspace", project / ".testmondata"
    samples: dict[str, list[float]] = {"click": [], "testmon": [], "red over green": []}
    for file, name, function in functions:
        with restore_afterwards(*caches), insert_statement("assert True", file, function):
            green_s, result = timed(CLICK, project)
            testmon_s, _ = timed(TESTMON, project)
        with restore_afterwards(caches[0]), insert_statement("raise SystemError", file, function):
            red_s, broken = timed(CLICK, project)
        samples["click"].append(green_s)
        samples["testmon"].append(testmon_s)
        if broken.returncode == 1:
            samples["red over green"].append(red_s / green_s)
        ran = json.loads(result.stdout).get("tests_run")
        summary = f"{green_s:.1f} s, testmon {testmon_s:.1f}, red {red_s:.1f}"
        print(f"  {name}: {ran} run, {summary}, exits {result.returncode, broken.returncode}")
    return samples


def main(
    project: Path,
    package: Annotated[str, typer.Argument(help="The path prefix of its source files.")],
    functions: Annotated[int, typer.Option(min=1)] = 9,
    seed: int = 0,
) -> None:
    """Print the median seconds of each tool.

    The first edit, for which nothing is cached, stays in place until the end.
    """
    times = {"pytest": [timed(PYTEST, project)[0]], "xdist": [timed([*PYTEST, "-n2"], project)[0]]}
    workspace = project / "physics-workspace"
    random = Random(seed)
    file, _, function = random.choice(list(editable_functions(project, package)))
    with restore_afterwards(workspace), insert_statement("assert 1", file, function):
        shutil.rmtree(workspace / ".physics")
        times["nothing cached"] = [timed(CLICK, project)[0]]
        times["nothing changed"] = [timed(CLICK, project)[0]]
        timed(TESTMON, project)
        print(times)
        times |= time_edits(
            random.sample(list(editable_functions(project, package)), functions), project
        )
    print(", ".join(f"{name} {median(seconds):.2f}" for name, seconds in times.items() if seconds))


if __name__ == "__main__":
    typer.run(main)
