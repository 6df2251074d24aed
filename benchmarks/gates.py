"""Check on a real repository that broken changes are never green, and that real commits are.

Give it a throwaway clone with its dependencies installed, because it resets that clone often.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from benchmarks.breaking import damage_file, kind_of
from physics.core.encoding import Json
from physics.core.storage.git import git
from physics.core.storage.layout import PROJECT_WORKSPACE

app = typer.Typer()
Test = Annotated[str, typer.Option(help="The project's own test command, for a shell.")]

TEST_TIMEOUT_S = 60
"""A break on which the project's own command takes longer has made it hang, and is not counted."""

MAX_UNNOTICED_BREAKS = 6
"""After this many unnoticed breaks in a row, no more files of that kind are drawn."""

GATES = (["review", "adopted"], ["check", "--since", "adopted", "--replay"], ["click"])
"""Each of these commands must reject a broken commit."""

_GIT_IDENTITY = ("-c", "user.name=gates", "-c", "user.email=gates@localhost")


def run_own_tests(test: str, project: Path, most_s: float = TEST_TIMEOUT_S) -> int | None:
    """Return the exit code of the project's own test command, or None if it times out."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        test,
        shell=True,
        cwd=project,
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    ) as process:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(most_s)
        os.killpg(process.pid, signal.SIGKILL)
    return None


def physics(project: Path, *arguments: str, no_namespaces: bool = False) -> tuple[int, Json]:
    """Run a `physics` command, and return its exit code and JSON output."""
    launcher = [sys.executable, "-m", "benchmarks.no_namespaces"] if no_namespaces else []
    command = [*launcher, sys.executable, "-m", "physics", "-C", str(project), *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout or "{}")


def commit(project: Path, message: str, *paths: str) -> None:
    """Commit the given paths under the benchmark's own name, without running hooks."""
    git(project, "add", "--all", "--", *paths)
    git(project, *_GIT_IDENTITY, "commit", "--quiet", "--no-verify", "--allow-empty", "-m", message)


def restore(project: Path) -> None:
    """Reset the clone to the adopted commit. The test cache stays, as it would for an agent."""
    git(project, "reset", "--quiet", "--hard", "adopted")
    git(project, "clean", "-fdq", "--", PROJECT_WORKSPACE)


@app.command()
def breaks(
    project: Path,
    test: Test,
    count: int = 20,
    seed: int = 0,
    no_namespaces: Annotated[bool, typer.Option(help="Refuse user namespaces.")] = False,
) -> None:
    """Break the project so that its own tests fail, and run review, check and click on each."""
    project = project.resolve()
    rng = random.Random(seed)
    totals = Counter[str]()
    by_kind: dict[str, list[str]] = {}
    for path in git(project, "ls-files", "-z", "--", ".", f":!{PROJECT_WORKSPACE}").split("\0")[
        :-1
    ]:
        if (project / path).is_file() and kind_of(path) != "prose":
            by_kind.setdefault(kind_of(path), []).append(path)
    adopt_once(project, test, no_namespaces)
    tries, break_counts = Counter[str](), Counter[str]()
    while break_counts.total() < count:
        open_kinds = [
            k for k in sorted(by_kind) if tries[k] < MAX_UNNOTICED_BREAKS or k == "source"
        ]
        kind = min(open_kinds, key=lambda name: (break_counts[name], tries[name]))
        tries[kind] += 1
        path = rng.choice(by_kind[kind])
        damage = damage_file(project / path, rng)
        if git(project, "status", "--porcelain", "--", path) and run_own_tests(test, project):
            commit(project, "Break it", path)
            codes = [
                physics(project, *arguments, no_namespaces=no_namespaces)[0] for arguments in GATES
            ]

            tries[kind] = 0
            break_counts[kind] += 1
            totals.update(f"exit {code}" for code in codes)
            print(f"{codes} {kind}, {damage}: {path}", flush=True)
            if 0 in codes:
                print(indent(git(project, "show", "--format=", "-U1")[:1500], "    | "), flush=True)
        restore(project)
    print(f"{project.name}: {dict(break_counts)}; of review, check and click: {dict(totals)}")


def adopt_once(project: Path, test: str, no_namespaces: bool = False) -> None:
    """Adopt the project, and require all three commands to accept a harmless commit.

    Without that control, their rejecting a broken commit would show nothing.
    """
    if not git(project, "branch", "--list", "adopted"):
        assert run_own_tests(test, project) == 0, "the project's own tests must pass"
        code, output = physics(project, "adopt", no_namespaces=no_namespaces)
        assert code == 0, output
        commit(project, "Adopt", PROJECT_WORKSPACE)
        git(project, "branch", "adopted")
    git(project, "checkout", "--quiet", "--force", "-B", "work", "adopted")
    (project / "HARMLESS.txt").write_text("Nothing reads this.\n")
    commit(project, "Change nothing that matters", "HARMLESS.txt")
    for arguments in GATES:
        code, output = physics(project, *arguments, no_namespaces=no_namespaces)
        assert code == 0, output
    restore(project)


@app.command()
def commits(
    project: Path,
    test: Test,
    count: int = 25,
    until: str = "origin/HEAD",
    click: Annotated[bool, typer.Option(help="Click each as well as reviewing it.")] = False,
    option: Annotated[list[str] | None, typer.Option(help="A further word for `review`.")] = None,
) -> None:
    """Review the last commits whose own tests pass. Each delta is printed, for a person to read."""
    project = project.resolve()
    totals = Counter[str]()
    shutil.rmtree(project / PROJECT_WORKSPACE, ignore_errors=True)
    for revision in git(project, "rev-list", "--first-parent", f"-{count}", until).split()[::-1]:
        git(project, "checkout", "--quiet", "--force", "--detach", revision)
        if run_own_tests(test, project) != 0:
            totals["own tests fail"] += 1
            continue
        git(
            project, "checkout", "--quiet", "--force", "--detach", revision
        )  # a test may write files
        subject = git(project, "log", "-1", "--format=%h %s").strip()[:80]
        with suppress(FileNotFoundError):
            (project / PROJECT_WORKSPACE).rename(
                project.with_suffix(".aside")
            )  # hide it from the review
        outcomes = {"review": physics(project, "review", "HEAD~", *(option or ()))}
        totals["renamed something"] += bool(outcomes["review"][1].get("renamed"))
        with suppress(FileNotFoundError):
            project.with_suffix(".aside").rename(project / PROJECT_WORKSPACE)
        if click:
            outcomes["click"] = physics(
                project, "click" if (project / PROJECT_WORKSPACE).exists() else "adopt"
            )
        for name, (code, output) in outcomes.items():
            totals[f"{name} {code}"] += 1
            if code:
                details = indent(describe_failure(output), "    | ")
                print(f"{subject}\n  {name}: exit {code}\n{details}", flush=True)
        if click and outcomes["click"][0]:
            shutil.rmtree(project / PROJECT_WORKSPACE, ignore_errors=True)
            physics(project, "adopt")
    shutil.rmtree(project / PROJECT_WORKSPACE, ignore_errors=True)
    print(f"{project.name}: {dict(sorted(totals.items()))}")


def describe_failure(output: Json) -> str:
    """Return the first deltas, the causes of unknowns and any error in a command's JSON output."""
    deltas = [
        f"{delta['cites']}: {delta['detail']}\n{delta.get('witness', '')}"
        for delta in output.get("deltas", ())
    ]
    unknown = output.get("unknowns") or output.get("unknown") or ()
    if isinstance(unknown, list):
        causes = [entry["cause"] for entry in unknown]
    else:
        causes = output["notes"] if unknown else []
    return "\n".join(text[:900] for text in [*deltas[:3], *causes, output.get("error", "")] if text)


if __name__ == "__main__":
    app()
