"""Adopt a repository at an old commit, and click each later commit of its main line."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from physics import Change, Refusal, Workspace
from physics.claims.terms import Undeclared
from physics.storage.git import git

MOST_KILLS = 4
"""For one commit. A kill can uncover further deltas, since a press stops at its first red run."""


def click(workspace: Workspace) -> tuple[str, list[str]]:
    """What came of the commit, and the tests that a person had to let die."""
    killed: list[str] = []
    for _ in range(MOST_KILLS):
        try:
            (clicked,) = workspace.click(change=Change(kill=dict.fromkeys(killed, "As committed")))
        except Undeclared as refusal:
            killed += [each.label for each in refusal.unmet]
            continue
        except Refusal as refusal:
            return f"refused: {refusal.cause.splitlines()[0]}", killed
        if clicked.sha:
            return "asked for a person" if killed else "clicked", killed
        if not (kept := {d.cites for d in clicked.pressed.deltas if d.kept and d.cites}):
            break
        killed += sorted(kept)
    return "no sha", killed


def main(
    repository: Path,
    python: Annotated[Path, typer.Option(help="It has pytest and the project's dependencies.")],
    commits: Annotated[int, typer.Option(min=1)] = 100,
    edits: Literal["keep", "die"] = "keep",
) -> None:
    """Print each commit that did not simply click, and the totals. The repository is only read."""
    with TemporaryDirectory() as scratch:
        git(Path(scratch), "clone", "--quiet", str(repository.resolve()), "project")
        home, totals = Path(scratch, "project"), Counter[str]()
        line = git(home, "rev-list", "--first-parent", f"-{commits + 1}", "HEAD").split()
        git(home, "checkout", "--quiet", line.pop())
        Workspace.adopt(home, python=str(python.absolute()))
        workspace = Workspace(home)
        settings = workspace.root / "bundle.yaml"
        settings.write_text(settings.read_text().replace("edits: keep", f"edits: {edits}"))
        for commit in reversed(line):
            git(home, "checkout", "--quiet", commit)
            is_new = workspace.status().working != "clicked"
            outcome, killed = click(workspace) if is_new else ("changed nothing chosen", [])
            totals[outcome] += 1
            if killed or (is_new and outcome != "clicked"):
                subject = git(home, "log", "-1", "--format=%h %s").strip()
                print(f"{subject}\n  {outcome}; {len(killed)} killed {killed[:3]}", flush=True)
        print(f"{len(line)} commits: {dict(totals)}; {workspace.status().kept} kept claims")


typer.run(main)
