"""Adopt a repository at an old commit, and click each later commit of its main line."""

import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from shutil import copytree, rmtree
from statistics import median
from textwrap import indent
from time import perf_counter
from typing import Annotated

import typer

from physics import Change, Clicked, Refusal, Workspace
from physics.core.claims.commitments import Undeclared
from physics.core.review import names_a_finding
from physics.core.state import Kind
from physics.core.storage.git import git
from physics.core.storage.layout import PROJECT_WORKSPACE
from physics.core.storage.store import Store
from physics.core.test_results import PASSED
from physics.project.runs.recorded import results_of

MOST_KILLS = 4
"""For one commit. A kill can uncover further deltas, since a press stops at its first red run."""

REPLAYS = 5
_AS_A_BENCHMARK = ("-c", "user.name=history", "-c", "user.email=history@localhost")


def click(workspace: Workspace) -> tuple[str, list[str], list[Clicked]]:
    """What came of the commit, the tests that a person had to let die, and the red clicks."""
    killed, red = list[str](), list[Clicked]()
    for _ in range(MOST_KILLS):
        try:
            (clicked,) = workspace.click(change=Change(kill=dict.fromkeys(killed, "As committed")))
        except Undeclared as refusal:
            killed += [each.label for each in refusal.unmet]
            continue
        except Refusal as refusal:
            return f"refused: {refusal.cause.splitlines()[0]}", killed, red
        if clicked.sha:
            how = "a finding" if all(map(names_a_finding, killed)) else "a test"
            return f"asked about {how}" if killed else "clicked", killed, red
        red.append(clicked)
        cited = {d.cites if d.kept else f"{d.cites}:*" for d in clicked.pressed.deltas}
        if not (more := [c for c in cited if c and (c[-2:] != ":*" or names_a_finding(c))]):
            break
        killed += sorted(more)
    return "no sha", killed, red


def walk(home: Path, line: list[str], record: Path) -> Counter[str]:
    """The workspace is committed to a repository of its own, so that it can be weighed."""
    workspace, totals = Workspace(home), Counter[str]()
    for commit in line:
        git(home, "checkout", "--quiet", "--force", commit)
        if workspace.status().working == "clicked":
            totals["changed nothing chosen"] += 1
            continue
        outcome, killed, red = click(workspace)
        totals[outcome] += 1
        _commit(workspace.root, record)
        if outcome != "clicked":
            subject = git(home, "log", "-1", "--format=%h %s").strip()
            print(f"{subject}\n  {outcome}; {len(killed)} killed {killed[:3]}")
            for pressed in (clicked.pressed for clicked in red):
                said = [f"{delta.cites}: {delta.detail}" for delta in pressed.deltas[:2]]
                print(indent("\n".join([*said, *pressed.notes]), "    | "), flush=True)
    return totals


def losing_a_test(root: Path) -> int:
    """How many clicks lack a test that passed in the one before. Under `edits: die`, each asks."""
    with Store(root) as store:
        runs = [
            results_of(click, store) for click in store.entries_of_kind(Kind.SHA_TRANSITION)[::-1]
        ]
    return sum(
        any(new.names.keys().isdisjoint(old.identities(name)) for name in old.having(PASSED))
        for old, new in pairwise(runs)
    )


def _commit(folder: Path, record: Path) -> None:
    for words in (["add", "--all"], ["commit", "--quiet", "--allow-empty", "-m", "Click"]):
        git(folder, *_AS_A_BENCHMARK, f"--git-dir={record}", "--work-tree=.", *words)


def packed_kb(repository: Path, *revisions: str) -> float:
    """What a clone would fetch."""
    command = ["git", "-C", str(repository), "pack-objects", "-q", "--revs", "--stdout", "--thin"]
    listed = "\n".join([*revisions, ""]).encode()
    return len(subprocess.check_output(command, input=listed)) / 1000


def replays_s(home: Path) -> tuple[float, float]:
    """The medians of `check --replay` as it is, and once every kept claim has retired."""
    root, times = home / PROJECT_WORKSPACE, (list[float](), list[float]())
    versions = [copytree(root, home.with_name(name), symlinks=True) for name in ("with", "without")]
    if Workspace(home).status().kept:
        assert Workspace(home).retire("*", why="To compare").digest
        copytree(root, versions[1], dirs_exist_ok=True)
    for _ in range(REPLAYS):
        for version, its in list(zip(versions, times, strict=True))[::-1]:
            rmtree(root)
            copytree(version, root)
            started = perf_counter()
            command = [sys.executable, "-m", "physics", "check", "--replay"]
            subprocess.run(command, cwd=home, check=True, stdout=subprocess.DEVNULL)
            its.append(perf_counter() - started)
    for version in versions:
        rmtree(version)
    return median(times[0]), median(times[1])


def main(
    repository: Path,
    folder: Annotated[Path, typer.Argument(help="A new folder to work in. It is left for you.")],
    setup: Annotated[str, typer.Option(help="A shell command that makes the project's .venv.")],
    commits: Annotated[int, typer.Option(min=1)] = 100,
) -> None:
    """Print each commit that did not simply click, and the totals. The repository is only read."""
    home, record = folder.resolve() / "project", folder.resolve() / "record"
    folder.mkdir(parents=True)
    git(folder, "clone", "--quiet", str(repository.resolve()), home.name)
    git(folder, "init", "--quiet", "--bare", record.name)
    *line, first = git(home, "rev-list", "--first-parent", f"-{commits + 1}", "HEAD").split()
    git(home, "checkout", "--quiet", first)
    subprocess.run(setup, shell=True, cwd=home, check=True)
    Workspace.adopt(home)
    _commit(home / PROJECT_WORKSPACE, record)
    adopted = git(record, "rev-parse", "HEAD").strip()

    totals = walk(home, line[::-1], record)
    print(f"{len(line)} commits: {dict(totals)}; {Workspace(home).status().kept} kept claims")
    print(f"under `edits: die`, {losing_a_test(home / PROJECT_WORKSPACE)} would ask")
    print(
        f"packed by git: the workspace grew by {packed_kb(record, 'HEAD', f'^{adopted}'):.0f} kB;"
        f" these commits are {packed_kb(home, 'HEAD', f'^{first}'):.0f} kB,"
        f" and the project's whole history {packed_kb(home, 'HEAD'):.0f} kB",
        flush=True,
    )
    if Workspace(home).status().working == "clicked":
        with_kept, without = replays_s(home)
        print(f"check --replay: {with_kept:.2f} s, and {without:.2f} s with no kept claims")


if __name__ == "__main__":
    typer.run(main)
