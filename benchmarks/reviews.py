"""Review each of a repository's last commits against its parent, beside the plain suite."""

import json
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import median
from textwrap import indent
from time import perf_counter
from typing import Annotated

import typer

from physics.core.storage.git import git


def timed(command: list[str], folder: Path) -> tuple[float, subprocess.CompletedProcess[str]]:
    started = perf_counter()
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return perf_counter() - started, result


def main(
    repository: Path,
    folder: Annotated[Path, typer.Argument(help="A new folder to work in. It is left for you.")],
    setup: Annotated[str, typer.Option(help="A shell command that makes the project's .venv.")],
    commits: Annotated[int, typer.Option(min=1)] = 100,
    rival: Annotated[
        list[str] | None, typer.Option(help="A command that fails if it objects to HEAD~..HEAD.")
    ] = None,
) -> None:
    """Print each delta, for a person to read, and the totals. The repository is only read."""
    folder.mkdir(parents=True)
    git(folder, "clone", "--quiet", str(repository.resolve()), "project")
    home, totals = folder.resolve() / "project", Counter[str]()
    line = git(home, "rev-list", "--first-parent", f"-{commits}", "HEAD").split()[::-1]
    git(home, "checkout", "--quiet", line[0])
    subprocess.run(setup, shell=True, cwd=home, check=True)
    ratios, of_those_that_ran = list[float](), list[float]()
    plain_s = timed([".venv/bin/python", "-m", "pytest", "-q"], home)[0]
    for commit in line:
        git(home, "checkout", "--quiet", "--force", commit)
        review_s, result = timed(
            [sys.executable, "-m", "physics", "review", "HEAD~", "--json"], home
        )
        said, subject = json.loads(result.stdout), git(home, "log", "-1", "--format=%h %s").strip()
        if said.get("tests"):
            plain_s = timed([".venv/bin/python", "-m", "pytest", "-q"], home)[0]
            of_those_that_ran.append(review_s / plain_s)
        ratios.append(review_s / plain_s)
        deltas = said.get("deltas", [])
        totals.update({delta["cites"] for delta in deltas}, notes=len(said.get("notes", [])))
        totals.update([f"exit {result.returncode}"], untried=bool(said.get("untried")))
        objecting = [each for each in rival or () if timed(shlex.split(each), home)[1].returncode]
        totals.update(Path(shlex.split(each)[0]).name for each in objecting)
        print(f"{subject[:70]}: {review_s:.1f} s, pytest {plain_s:.1f} s", *objecting, sep="\n  ")
        told = [f"{delta['cites']}: {delta['detail']}\n{delta['witness']}" for delta in deltas[:4]]
        trouble = (
            [said["error"]] if "error" in said else [each["cause"] for each in said["unknown"]]
        )
        print(indent("\n".join([*told, *trouble, ""]), "    | "), end="", flush=True)
    print(f"{len(line)} commits: {dict(sorted(totals.items()))}")
    print(
        f"times the plain suite, at the median: {median(ratios):.2f};"
        f" over the {len(of_those_that_ran)} that ran tests: {median(of_those_that_ran or [0]):.2f}"
    )


if __name__ == "__main__":
    typer.run(main)
