"""Both sides of failing closed, on a real repository: breaks are never green, and commits are.

Give it a clone that you can spare, with its dependencies installed. It resets that clone often.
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

from benchmarks.breaking import kind_of, spoil
from physics.core.encoding import Json
from physics.core.storage.git import git
from physics.core.storage.layout import PROJECT_WORKSPACE

app = typer.Typer()
Test = Annotated[str, typer.Option(help="The project's own test command, for a shell.")]

OWN_S = 60
"""A break on which the project's own command takes longer has made it hang, and is not counted."""

MOST_TRIES_OF_A_KIND = 6
"""After so many breaks in a row that nothing notices, no more files of that kind are drawn."""

_WHO = ("-c", "user.name=gates", "-c", "user.email=gates@localhost")


def own_status(test: str, home: Path) -> int | None:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        test, shell=True, cwd=home, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    ) as process:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(OWN_S)
        os.killpg(process.pid, signal.SIGKILL)
    return None


def physics(home: Path, *words: str, confined: bool = False) -> tuple[int, Json]:
    launcher = [sys.executable, "-m", "benchmarks.no_namespaces"] * confined
    command = [*launcher, sys.executable, "-m", "physics", "-C", str(home), *words, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout or "{}")


def commit(home: Path, message: str, *paths: str) -> None:
    git(home, "add", "--all", "--", *paths)
    git(home, *_WHO, "commit", "--quiet", "--no-verify", "--allow-empty", "-m", message)


def restore(home: Path) -> None:
    """The cache of test results stays, as it would for an agent."""
    git(home, "reset", "--quiet", "--hard", "adopted")
    git(home, "clean", "-fdq", "--", PROJECT_WORKSPACE)


@app.command()
def breaks(
    home: Path,
    test: Test,
    count: int = 20,
    seed: int = 0,
    no_namespaces: Annotated[bool, typer.Option(help="Refuse user namespaces.")] = False,
) -> None:
    """Break the project in ways that its own command notices, and give each to all three gates."""
    home, chance, totals = home.resolve(), random.Random(seed), Counter[str]()
    by_kind: dict[str, list[str]] = {}
    for path in git(home, "ls-files", "-z", "--", ".", f":!{PROJECT_WORKSPACE}").split("\0")[:-1]:
        if (home / path).is_file() and kind_of(path) != "prose":
            by_kind.setdefault(kind_of(path), []).append(path)
    _adopt(home, test, no_namespaces)
    tries, kinds = Counter[str](), Counter[str]()
    while kinds.total() < count:
        open_kinds = [
            k for k in sorted(by_kind) if tries[k] < MOST_TRIES_OF_A_KIND or k == "source"
        ]
        kind = min(open_kinds, key=lambda each: (kinds[each], tries[each]))
        tries[kind] += 1
        way = spoil(home / (path := chance.choice(by_kind[kind])), chance)
        if git(home, "status", "--porcelain", "--", path) and own_status(test, home):
            commit(home, "Break it", path)
            gates = (["review", "adopted"], ["check", "--since", "adopted", "--replay"], ["click"])
            codes = [physics(home, *words, confined=no_namespaces)[0] for words in gates]
            tries[kind], kinds[kind] = 0, kinds[kind] + 1
            totals.update(f"exit {code}" for code in codes)
            print(f"{codes} {kind}, {way}: {path}", flush=True)
            if 0 in codes:
                print(indent(git(home, "show", "--format=", "-U1")[:1500], "    | "), flush=True)
        restore(home)
    print(f"{home.name}: {dict(kinds)}; of review, check and click: {dict(totals)}")


def _adopt(home: Path, test: str, confined: bool) -> None:
    """Both controls must be green, or a red gate would show nothing."""
    if not git(home, "branch", "--list", "adopted"):
        assert own_status(test, home) == 0, "the project's own tests must pass"
        code, said = physics(home, "adopt", confined=confined)
        assert code == 0, said
        commit(home, "Adopt", PROJECT_WORKSPACE)
        git(home, "branch", "adopted")
    git(home, "checkout", "--quiet", "--force", "-B", "work", "adopted")
    (home / "HARMLESS.txt").write_text("Nothing reads this.\n")
    commit(home, "Change nothing that matters", "HARMLESS.txt")
    for words in (["review", "adopted"], ["check", "--since", "adopted", "--replay"], ["click"]):
        code, said = physics(home, *words, confined=confined)
        assert code == 0, said
    restore(home)


@app.command()
def commits(
    home: Path,
    test: Test,
    count: int = 25,
    until: str = "origin/HEAD",
    click: Annotated[bool, typer.Option(help="Click each as well as reviewing it.")] = False,
) -> None:
    """Review the last commits whose own tests pass. Each delta is printed, for a person to read."""
    home, totals = home.resolve(), Counter[str]()
    shutil.rmtree(home / PROJECT_WORKSPACE, ignore_errors=True)
    for each in git(home, "rev-list", "--first-parent", f"-{count}", until).split()[::-1]:
        git(home, "checkout", "--quiet", "--force", "--detach", each)
        if own_status(test, home) != 0:
            totals["own tests fail"] += 1
            continue
        git(home, "checkout", "--quiet", "--force", "--detach", each)  # a test may write files
        subject = git(home, "log", "-1", "--format=%h %s").strip()[:80]
        with suppress(FileNotFoundError):
            (home / PROJECT_WORKSPACE).rename(
                home.with_suffix(".aside")
            )  # a review is to have no settings
        outcomes = {"review": physics(home, "review", "HEAD~")}
        with suppress(FileNotFoundError):
            home.with_suffix(".aside").rename(home / PROJECT_WORKSPACE)
        if click:
            outcomes["click"] = physics(
                home, "click" if (home / PROJECT_WORKSPACE).exists() else "adopt"
            )
        for name, (code, said) in outcomes.items():
            totals[f"{name} {code}"] += 1
            if code:
                print(
                    f"{subject}\n  {name}: exit {code}\n{indent(_told(said), '    | ')}", flush=True
                )
        if click and outcomes["click"][0]:
            shutil.rmtree(home / PROJECT_WORKSPACE, ignore_errors=True)
            physics(home, "adopt")
    shutil.rmtree(home / PROJECT_WORKSPACE, ignore_errors=True)
    print(f"{home.name}: {dict(sorted(totals.items()))}")


def _told(said: Json) -> str:
    deltas = [
        f"{d['cites']}: {d['detail']}\n{d.get('witness', '')}" for d in said.get("deltas", ())
    ]
    unknown = said.get("unknowns") or said.get("unknown") or ()
    causes = (
        [each["cause"] for each in unknown]
        if isinstance(unknown, list)
        else said["notes"]
        if unknown
        else []
    )
    return "\n".join(text[:900] for text in [*deltas[:3], *causes, said.get("error", "")] if text)


if __name__ == "__main__":
    app()
