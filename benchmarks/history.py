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

MAX_TRIES = 4
"""A commit gets this many tries. A press stops once it is red, so a kill can uncover deltas."""

REPLAYS = 5
_GIT_IDENTITY = ("-c", "user.name=history", "-c", "user.email=history@localhost")


def click(workspace: Workspace) -> tuple[str, list[str], list[Clicked]]:
    """Click the checked-out commit, killing what stands in its way as a person would have to.

    Return a label for the outcome, the tests and findings that were killed, and the red clicks.
    """
    killed, red = list[str](), list[Clicked]()
    for _ in range(MAX_TRIES):
        try:
            (clicked,) = workspace.click(change=Change(kill=dict.fromkeys(killed, "As committed")))
        except Undeclared as refusal:
            killed += [commitment.label for commitment in refusal.unmet]
            continue
        except Refusal as refusal:
            return f"refused: {refusal.cause.splitlines()[0]}", killed, red
        if clicked.sha:
            subject = "a finding" if all(map(names_a_finding, killed)) else "a test"
            return f"asked about {subject}" if killed else "clicked", killed, red
        red.append(clicked)
        cited = {
            delta.cites if delta.kept else f"{delta.cites}:*" for delta in clicked.pressed.deltas
        }
        killable = [
            name for name in cited if name and (not name.endswith(":*") or names_a_finding(name))
        ]
        if not killable:
            break
        killed += sorted(killable)
    return "no sha", killed, red


def click_commits(project: Path, revisions: list[str], record: Path) -> Counter[str]:
    """Click each commit in turn, print those that needed attention, and count the outcomes.

    The workspace is committed to the separate repository `record`, so that its growth can be
    measured.
    """
    workspace = Workspace(project)
    totals = Counter[str]()
    for commit in revisions:
        git(project, "checkout", "--quiet", "--force", commit)
        if workspace.status().working == "clicked":
            totals["changed no file that is recorded"] += 1
            continue
        outcome, killed, red = click(workspace)
        totals[outcome] += 1
        _commit(workspace.root, record)
        if outcome != "clicked":
            subject = git(project, "log", "-1", "--format=%h %s").strip()
            print(f"{subject}\n  {outcome}; {len(killed)} killed {killed[:3]}")
            for pressed in (clicked.pressed for clicked in red):
                details = [f"{delta.cites}: {delta.detail}" for delta in pressed.deltas[:2]]
                print(indent("\n".join([*details, *pressed.notes]), "    | "), flush=True)
    return totals


def count_lost_tests(root: Path) -> int:
    """Count the clicks that lack a test which passed in the click before.

    Under `edits: die`, each of them would need a person's approval.
    """
    with Store(root) as store:
        runs = [
            results_of(click, store) for click in store.entries_of_kind(Kind.SHA_TRANSITION)[::-1]
        ]
    return sum(
        any(new.names.keys().isdisjoint(old.identities(name)) for name in old.having(PASSED))
        for old, new in pairwise(runs)
    )


def _commit(folder: Path, record: Path) -> None:
    """Commit the contents of a folder to the bare repository `record`."""
    for words in (["add", "--all"], ["commit", "--quiet", "--allow-empty", "-m", "Click"]):
        git(folder, *_GIT_IDENTITY, f"--git-dir={record}", "--work-tree=.", *words)


def packed_kb(repository: Path, *revisions: str) -> float:
    """Return the kilobytes that a clone would fetch for these revisions."""
    command = ["git", "-C", str(repository), "pack-objects", "-q", "--revs", "--stdout", "--thin"]
    listed = "\n".join([*revisions, ""]).encode()
    return len(subprocess.check_output(command, input=listed)) / 1000


def time_replays(project: Path) -> tuple[float, float]:
    """Return the median seconds of `check --replay` with the kept tests, and with all retired."""
    root = project / PROJECT_WORKSPACE
    times = list[float](), list[float]()
    versions = [
        copytree(root, project.with_name(name), symlinks=True) for name in ("with", "without")
    ]
    if Workspace(project).status().kept:
        assert Workspace(project).retire("*", why="To compare").digest
        copytree(root, versions[1], dirs_exist_ok=True)
    for _ in range(REPLAYS):
        for version, seconds in list(zip(versions, times, strict=True))[::-1]:
            rmtree(root)
            copytree(version, root)
            started = perf_counter()
            command = [sys.executable, "-m", "physics", "check", "--replay"]
            subprocess.run(command, cwd=project, check=True, stdout=subprocess.DEVNULL)
            seconds.append(perf_counter() - started)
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
    project, record = folder.resolve() / "project", folder.resolve() / "record"
    folder.mkdir(parents=True)
    git(folder, "clone", "--quiet", str(repository.resolve()), project.name)
    git(folder, "init", "--quiet", "--bare", record.name)
    *revisions, first = git(
        project, "rev-list", "--first-parent", f"-{commits + 1}", "HEAD"
    ).split()
    git(project, "checkout", "--quiet", first)
    subprocess.run(setup, shell=True, cwd=project, check=True)
    Workspace.adopt(project)
    _commit(project / PROJECT_WORKSPACE, record)
    adopted = git(record, "rev-parse", "HEAD").strip()

    totals = click_commits(project, revisions[::-1], record)
    print(
        f"{len(revisions)} commits: {dict(totals)}; {Workspace(project).status().kept} kept claims"
    )
    print(f"under `edits: die`, {count_lost_tests(project / PROJECT_WORKSPACE)} would ask")
    print(
        f"packed by git: the workspace grew by {packed_kb(record, 'HEAD', f'^{adopted}'):.0f} kB;"
        f" these commits are {packed_kb(project, 'HEAD', f'^{first}'):.0f} kB,"
        f" and the project's whole history {packed_kb(project, 'HEAD'):.0f} kB",
        flush=True,
    )
    if Workspace(project).status().working == "clicked":
        with_kept, without = time_replays(project)
        print(f"check --replay: {with_kept:.2f} s, and {without:.2f} s with no kept claims")


if __name__ == "__main__":
    typer.run(main)
