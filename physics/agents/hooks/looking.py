"""What is wrong with the files as they are, in a few lines: by a click, or else by a review."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from physics.api.workspace import Workspace
from physics.core.claims.commitments import Undeclared
from physics.core.delta import by_claim
from physics.core.errors import PhysicsError, Refusal
from physics.core.ids import hash_value, short
from physics.core.storage import history, layout
from physics.core.storage.branches import uncommitted
from physics.core.storage.git import git
from physics.core.words import count, cut
from physics.inputs.projects.home import project_around
from physics.inputs.requests import Change
from physics.inputs.working import working_bundle, working_folder
from physics.views.status import status, unmerged_night

DELTAS_SHOWN, LINES_SHOWN, LINE_CHARACTERS = 3, 6, 200

_WAY_OUT = (
    "Mend the source, and weaken no test. If the behaviour is meant to change, stop and say so."
)


class Seen(NamedTuple):
    deltas: str = ""
    doubt: str = ""
    """Why it is not known whether there are any."""


class ByClick:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.home = workspace, workspace.home

    def state(self) -> str:
        """A key for the files; empty if there is nothing to look at."""
        with self._workspace._store() as store:
            now = status(working := working_folder(store), store)
            is_stale = now.working == "older" and not uncommitted(working.path, store.root)
            if now.working == "clicked" or is_stale or not now.scenarios:
                return ""
            bundle, problem = working_bundle(working, store)
            return hash_value("hook", [bundle and bundle.id, problem, now.head, now.scenarios])

    def look(self, message: str) -> Seen:
        try:
            (clicked,) = self._workspace.click(change=Change(message))
        except PhysicsError as error:
            if isinstance(error, Undeclared) or self._workspace.status().problem:
                return Seen(_told("This change is refused", [("", error.cause)], "physics click"))
            return Seen(doubt=str(error))  # the machine lacks something, which no edit mends
        pressed = clicked.pressed
        if not pressed.deltas:
            return Seen() if clicked.sha else Seen(doubt=_doubt(pressed.notes))
        found = [(cites or "", its[0].detail) for cites, its in by_claim(pressed.deltas).items()]
        headline = f"This change has {count(len(pressed.deltas), 'delta')}"
        return Seen(_told(headline, found, f"physics show {short(pressed.candidate.id)}"))


class ByReview:
    def __init__(self, start: Path) -> None:
        self.home = project_around(start.resolve())
        self._base = history.default_branch(self.home) or "HEAD"

    def state(self) -> str:
        commits = git(self.home, "rev-parse", "HEAD", self._base).split()
        stamps = list(map(_stamp, uncommitted(self.home, self.home / layout.ASIDE)))
        return hash_value("hook", [commits, stamps]) if stamps or len({*commits}) > 1 else ""

    def look(self, message: str) -> Seen:
        from physics.project.review.command import BranchReview

        try:
            reviewed = BranchReview(self._base).run(self.home)
        except PhysicsError as error:
            return Seen(doubt=error.cause)
        if not reviewed.deltas:
            return Seen(doubt=_doubt(reviewed.unknown))
        found = [(f"{each.detail} ({each.cites})", each.witness) for each in reviewed.deltas]
        return Seen(_told(f"This branch has {count(len(found), 'delta')}", found, "physics review"))


def looker_for(start: Path, seat: str) -> ByClick | ByReview:
    """While a loop's work waits to be merged, a click would hold this tree to its claims."""
    try:
        workspace = Workspace(start, seat=os.environ.get("PHYSICS_SEAT") or seat)
    except Refusal:
        return ByReview(start)
    with suppress(Refusal), workspace._store() as store:
        if unmerged_night(store):
            return ByReview(start)
    return ByClick(workspace)


def _doubt(reasons: Sequence[object]) -> str:
    return "\n".join(str(reason).removeprefix("unknown: ") for reason in reasons)


def _stamp(path: Path) -> list[object]:
    with suppress(OSError):
        return [str(path), (its := path.lstat()).st_size, its.st_mtime_ns, its.st_mode]
    return [str(path)]


def _told(headline: str, found: Sequence[tuple[str, str]], more: str) -> str:
    blocks = (
        f"{title}\n" * bool(title) + indent(_few(text), "  ")
        for title, text in found[:DELTAS_SHOWN]
    )
    return "\n".join([f"physics: {headline}. For all of it, run: {more}", *blocks, _WAY_OUT])


def _few(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > LINES_SHOWN:  # a runner's own words are those that start with E
        marked = [line for line in lines[2:] if line.startswith("E ")]
        lines = [*lines[:2], *(marked or lines[2:])][:LINES_SHOWN]
    return "\n".join(cut(line, LINE_CHARACTERS) for line in lines)
