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
    """Run a command in a folder, and return its wall-clock seconds and its result."""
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
    project = folder.resolve() / "project"
    totals = Counter[str]()
    revisions = git(project, "rev-list", "--first-parent", f"-{commits}", "HEAD").split()[::-1]
    git(project, "checkout", "--quiet", revisions[0])
    subprocess.run(setup, shell=True, cwd=project, check=True)
    ratios, ratios_with_tests = list[float](), list[float]()
    plain_s = timed([".venv/bin/python", "-m", "pytest", "-q"], project)[0]
    for commit in revisions:
        git(project, "checkout", "--quiet", "--force", commit)
        review_s, result = timed(
            [sys.executable, "-m", "physics", "review", "HEAD~", "--json"], project
        )
        output = json.loads(result.stdout)
        subject = git(project, "log", "-1", "--format=%h %s").strip()
        if output.get("tests"):
            plain_s = timed([".venv/bin/python", "-m", "pytest", "-q"], project)[0]
            ratios_with_tests.append(review_s / plain_s)
        ratios.append(review_s / plain_s)
        deltas = output.get("deltas", [])
        totals.update({delta["cites"] for delta in deltas}, notes=len(output.get("notes", [])))
        totals.update([f"exit {result.returncode}"], untried=bool(output.get("untried")))
        objecting = [
            command for command in rival or () if timed(shlex.split(command), project)[1].returncode
        ]
        totals.update(Path(shlex.split(command)[0]).name for command in objecting)
        print(f"{subject[:70]}: {review_s:.1f} s, pytest {plain_s:.1f} s", *objecting, sep="\n  ")
        details = [
            f"{delta['cites']}: {delta['detail']}\n{delta['witness']}" for delta in deltas[:4]
        ]
        errors = (
            [output["error"]]
            if "error" in output
            else [entry["cause"] for entry in output["unknown"]]
        )
        print(indent("\n".join([*details, *errors, ""]), "    | "), end="", flush=True)
    print(f"{len(revisions)} commits: {dict(sorted(totals.items()))}")
    print(
        f"times the plain suite, at the median: {median(ratios):.2f};"
        f" over the {len(ratios_with_tests)} that ran tests: {median(ratios_with_tests or [0]):.2f}"
    )


if __name__ == "__main__":
    typer.run(main)
