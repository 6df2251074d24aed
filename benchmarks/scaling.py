"""Time a click after a change to one function, as each size of a made-up project grows tenfold."""

import json
import sys
from dataclasses import dataclass, fields, replace
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.timing import timed, wait_until_idle
from benchmarks.workspaces import PHYSICS
from physics import Options, Workspace
from physics.core.storage.git import git

TESTS_IN_A_FILE, FILES_IN_A_FOLDER, ROUNDS = 50, 20, 3
_numbers = count(1)


@dataclass(frozen=True)
class Sizes:
    """How much a project has of each thing that can grow."""

    files: int = 500
    """So many source files are used by no test."""
    tests: int = 500
    kept: int = 1
    """So many tests were weakened, each in a click of its own, and have a kept version."""
    clicks: int = 3


def write(file: Path, text: str) -> None:
    """Write a file, and make its folder if need be."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def edit(project: Path) -> None:
    """Change the one function that only one test calls, in a way that no cache has seen."""
    number = next(_numbers)
    write(project / "shop/edited.py", f"def edited(n):\n    return n + {number} - {number}\n")


def make_project(project: Path, sizes: Sizes) -> None:
    """Write a project of these sizes, adopt it, and give it its history."""
    write(project / "pytest.ini", "[pytest]\naddopts = --disable-plugin-autoload\n")
    write(project / "shop/__init__.py", "def same(n):\n    return n\n")
    for number in range(sizes.files):
        functions = (f"def get_{n}():\n    return {number} + {n}\n\n\n" for n in range(30))
        write(project / f"shop/p{number // FILES_IN_A_FOLDER}/m{number}.py", "".join(functions))
    for first in range(0, sizes.tests, TESTS_IN_A_FILE):
        numbers = range(first, first + TESTS_IN_A_FILE)
        tests = (f"def test_{n}():\n    assert same({n}) == {n}\n" for n in numbers)
        write(project / f"tests/test_{first}.py", "\n".join(["from shop import same", *tests]))
    test = "from shop.edited import edited\ndef test_edited():\n    assert edited(1) == 1\n"
    write(project / "tests/test_edited.py", test)
    edit(project)
    git(project, "init", "--quiet")
    git(project, "add", ".")
    timed(project, [PHYSICS, "adopt", "--python", sys.executable])
    weakened = project / "tests/test_0.py"
    for number in range(sizes.kept + sizes.clicks):
        if number < sizes.kept:
            weakened.write_text(
                weakened.read_text().replace(f") == {number}\n", f") >= {number}\n")
            )
        else:
            edit(project)
        if not Workspace(project).click(options=Options(differences=False))[0].sha:
            raise RuntimeError("a click of the history got no sha")


def time_click(sizes: Sizes) -> str:
    """Return a project's row: the median seconds of a click without and with the search."""
    with TemporaryDirectory() as folder:
        make_project(project := Path(folder), sizes)
        medians = []
        for flags in (["--no-differences"], []):
            seconds = []
            for _ in range(1 + ROUNDS):
                edit(project)
                wait_until_idle()
                timing = timed(project, [PHYSICS, "click", "--json", *flags])
                seconds.append(timing.wall_s)
            medians.append(f"{median(seconds[1:]):.2f} s")
        return " | ".join([str(json.loads(timing.output)["tests_run"]), *medians])


def main(
    only: Annotated[list[str] | None, typer.Argument(help="The sizes to grow.")] = None,
) -> None:
    """Print a row for the small project, and one for each size at ten times that."""
    small = Sizes()
    print("| Project | Tests run | No search | Click |\n| --- | --- | --- | --- |")
    print(f"| {small} | {time_click(small)} |", flush=True)
    for name in only or [field.name for field in fields(small)]:
        larger = 10 * getattr(small, name)
        print(f"| {larger:,} {name} | {time_click(replace(small, **{name: larger}))} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
