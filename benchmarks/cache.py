"""Time clicks in an adopted pytest project, beside pytest, pytest-xdist and pytest-testmon.

Its `.venv` needs all three, and it must have clicked. Each edit is undone.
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
def starting_with(statement: str, file: Path, function: Any) -> Iterator[None]:
    original = file.read_bytes()
    first, lines = function.body[-1 if len(function.body) < 2 else 1], original.split(b"\n")
    first = first if ast.get_docstring(function) else function.body[0]
    start = min(node.lineno for node in [first, *getattr(first, "decorator_list", ())])
    lines.insert(start - 1, b" " * first.col_offset + statement.encode())
    file.write_bytes(b"\n".join(lines))
    try:
        yield
    finally:
        file.write_bytes(original)


def functions_of(project: Path, package: str) -> Iterator[tuple[Path, str, Any]]:
    """Those with a statement of their own on a line of its own."""
    for path, content in read_project(project).items():
        if path.startswith(f"body/{package}") and path.endswith(".py"):
            for name, function in functions_in(ast.parse(content.data).body):
                has_more = len(function.body) > bool(ast.get_docstring(function))
                if has_more and function.body[0].col_offset == function.col_offset + 4:
                    yield project / path.removeprefix("body/"), name, function


@contextmanager
def put_back(*places: Path) -> Iterator[None]:
    """So that each edit is the only one since the last run."""
    with TemporaryDirectory() as folder:
        for place in places:
            (shutil.copytree if place.is_dir() else shutil.copy)(place, Path(folder, place.name))
        try:
            yield
        finally:
            for place in places:
                shutil.rmtree(place) if place.is_dir() else place.unlink()
                shutil.move(Path(folder, place.name), place)


def after_each(chosen: list[tuple[Path, str, Any]], project: Path) -> dict[str, list[float]]:
    """Each function gets a harmless statement, and then one that raises."""
    caches = project / "physics-workspace", project / ".testmondata"
    found: dict[str, list[float]] = {"click": [], "testmon": [], "red over green": []}
    for file, name, function in chosen:
        with put_back(*caches), starting_with("assert True", file, function):
            (green, result), (rival, _) = timed(CLICK, project), timed(TESTMON, project)
        with put_back(caches[0]), starting_with("raise SystemError", file, function):
            red, broken = timed(CLICK, project)
        found["click"].append(green)
        found["testmon"].append(rival)
        found["red over green"] += [red / green] * (broken.returncode == 1)
        ran = json.loads(result.stdout).get("tests_run")
        said = f"{green:.1f} s, testmon {rival:.1f}, red {red:.1f}"
        print(f"  {name}: {ran} run, {said}, exits {result.returncode, broken.returncode}")
    return found


def main(
    project: Path,
    package: Annotated[str, typer.Argument(help="The start of the paths of its source.")],
    functions: Annotated[int, typer.Option(min=1)] = 9,
    seed: int = 0,
) -> None:
    """Print the median seconds. The first edit, for which nothing is cached, stays to the end."""
    times = {"pytest": [timed(PYTEST, project)[0]], "xdist": [timed([*PYTEST, "-n2"], project)[0]]}
    workspace, random = project / "physics-workspace", Random(seed)
    file, _, function = random.choice(list(functions_of(project, package)))
    with put_back(workspace), starting_with("assert 1", file, function):
        shutil.rmtree(workspace / ".physics")
        times["nothing cached"] = [timed(CLICK, project)[0]]
        times["nothing changed"] = [timed(CLICK, project)[0]]
        timed(TESTMON, project)
        print(times)
        times |= after_each(random.sample(list(functions_of(project, package)), functions), project)
    print(", ".join(f"{name} {median(its):.2f}" for name, its in times.items() if its))


if __name__ == "__main__":
    typer.run(main)
