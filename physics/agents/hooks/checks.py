"""Find what is wrong with the current files, by a click or else a review, and say it briefly."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from physics.commands.opened import OpenWorkspace
from physics.core.causes import grouped, others_line
from physics.core.claims.commitments import Undeclared
from physics.core.delta import Delta, by_cause
from physics.core.difference_text import pin_command, title_of, witness_of
from physics.core.differences import Difference
from physics.core.errors import PhysicsError, Refusal
from physics.core.ids import hash_value, short
from physics.core.options import Options
from physics.core.storage import history, layout
from physics.core.storage.branches import uncommitted
from physics.core.storage.git import git
from physics.core.words import pluralize, truncate
from physics.inputs.projects.home import project_around
from physics.inputs.requests import Change
from physics.inputs.working import working_bundle, working_folder
from physics.views.status import status, unmerged_loop_head

DELTAS_SHOWN = 3
LINES_SHOWN = 6
LINE_CHARACTERS = 200

_ADVICE = (
    "Fix the source, and weaken no test. If the behaviour is meant to change, stop and say so."
)
_ADVICE_ON_DIFFERENCES = (
    "If you did not mean that, fix the source. If you did, say so and finish; nothing is blocked."
)


class Verdict(NamedTuple):
    """What a hook found. Both texts are empty if the files are green."""

    deltas: str = ""
    """This tells the agent what is wrong."""
    unknown: str = ""
    """This says why the files could not be checked."""
    differences: Sequence[Difference] = ()
    """Green files changed this behaviour, and no test pins it."""


class ClickCheck:
    """Checks the files of a workspace by clicking them."""

    def __init__(self, workspace: OpenWorkspace) -> None:
        """Prepare to check the current files of a workspace."""
        self._workspace = workspace
        self.home = workspace.home

    def fingerprint(self) -> str:
        """Return a key for the current files, or an empty string if they need no check.

        They need none if they have clicked, if they are an older sha's with no uncommitted edit, or
        if there is no scenario.
        """
        with self._workspace.store() as store:
            working = working_folder(store)
            now = status(working, store)
            is_stale = now.working == "older" and not uncommitted(working.path, store.root)
            if now.working == "clicked" or is_stale or not now.scenarios:
                return ""
            bundle, problem = working_bundle(working, store)
            return hash_value("hook", [bundle and bundle.id, problem, now.head, now.scenarios])

    def run(self, message: str) -> Verdict:
        """Click the current files with this message, and return what is wrong with them.

        The click is recorded like any other, with its sha or its grave.
        """
        from physics.commands.clicking import click_change

        try:
            with self._workspace.session("click", Options()) as session:
                (clicked,) = click_change((), Change(message), session)
        except PhysicsError as error:
            if isinstance(error, Undeclared) or self._is_invalid():
                problems = [("", error.cause)]
                return Verdict(_message("This change is refused", problems, "physics click"))
            return Verdict(unknown=str(error))  # The machine lacks something that no edit can fix.
        pressed = clicked.pressed
        if not pressed.deltas:
            unknown = "" if clicked.sha else _join_reasons(pressed.notes)
            return Verdict(unknown=unknown, differences=pressed.differences)
        problems = [(_title(deltas), deltas[0].detail) for deltas in by_cause(pressed.deltas)]
        headline = f"This change has {pluralize(len(pressed.deltas), 'delta')}"
        return Verdict(_message(headline, problems, f"physics show {short(pressed.candidate.id)}"))

    def _is_invalid(self) -> bool:
        """Return whether the working bundle cannot be loaded."""
        with self._workspace.store() as store:
            return bool(status(working_folder(store), store).problem)


class ReviewCheck:
    """Checks a branch by reviewing it against the default branch. It needs no workspace."""

    def __init__(self, start: Path) -> None:
        """Find the project around `start`. The base is its default branch, or else HEAD."""
        self.home = project_around(start.resolve())
        self._base = history.default_branch(self.home) or "HEAD"

    def fingerprint(self) -> str:
        """Return a key for the current files, or an empty string if they are those of the base."""
        commits = git(self.home, "rev-parse", "HEAD", self._base).split()
        edits = list(map(_file_state, uncommitted(self.home, self.home / layout.PROJECT_WORKSPACE)))
        return hash_value("hook", [commits, edits]) if edits or len(set(commits)) > 1 else ""

    def run(self, message: str) -> Verdict:
        """Review the branch, and return what is wrong with it. A review records no message."""
        from physics.project.review.command import BranchReview

        try:
            reviewed = BranchReview(self._base).run(self.home)
        except PhysicsError as error:
            return Verdict(unknown=error.cause)
        if not reviewed.deltas:
            return Verdict(
                unknown=_join_reasons(reviewed.unknown), differences=reviewed.differences
            )
        problems = []
        for group in grouped(reviewed.deltas, lambda finding: finding.cause or finding.id):
            others = others_line([finding.test or finding.path for finding in group])
            title = f"{group[0].detail} ({group[0].cites})\n{indent(others, '  ')}".rstrip()
            problems.append((title, group[0].witness))
        headline = f"This branch has {pluralize(len(reviewed.deltas), 'delta')}"
        return Verdict(_message(headline, problems, "physics review"))


def check_for(start: Path, seat: str) -> ClickCheck | ReviewCheck:
    """Choose a click if `start` is in a workspace, and otherwise a review.

    A review is also used while a loop's branch is unmerged, since a click would hold these files
    to the claims of that branch.
    """
    try:
        workspace = OpenWorkspace(start, seat=os.environ.get("PHYSICS_SEAT") or seat)
    except Refusal:
        return ReviewCheck(start)
    with suppress(Refusal), workspace.store() as store:
        if unmerged_loop_head(store):
            return ReviewCheck(start)
    return ClickCheck(workspace)


def describe_differences(differences: Sequence[Difference]) -> str:
    """Tell an agent or a person of the first few differences, and what to do about them."""
    lines = [f"physics: The tests pass, with {pluralize(len(differences), 'difference')}."]
    for difference in differences[:DELTAS_SHOWN]:
        lines += [
            title_of(difference, is_a_delta=False),
            witness_of(difference, "before"),
            f"  keep the old behaviour as a test: {pin_command(difference)}",
        ]
    return "\n".join([*lines, _ADVICE_ON_DIFFERENCES])


def _title(deltas: Sequence[Delta]) -> str:
    """Name the first of the tests or claims that fail for one cause, and count the others."""
    names = [delta.cites or "" for delta in deltas]
    return f"{names[0]}\n{indent(others_line(names), '  ')}".rstrip()


def _join_reasons(reasons: Sequence[object]) -> str:
    """Put each reason for an unknown outcome on a line of its own."""
    return "\n".join(str(reason).removeprefix("unknown: ") for reason in reasons)


def _file_state(path: Path) -> list[object]:
    """Return a file's path, size, time and mode, or only its path if it is gone."""
    with suppress(OSError):
        stat = path.lstat()
        return [str(path), stat.st_size, stat.st_mtime_ns, stat.st_mode]
    return [str(path)]


def _message(headline: str, problems: Sequence[tuple[str, str]], command: str) -> str:
    """Tell an agent the first few problems, each a title and a detail, and what to do."""
    lines = [f"physics: {headline}. For all of it, run: {command}"]
    for title, detail in problems[:DELTAS_SHOWN]:
        if title:
            lines.append(title)
        lines.append(indent(_key_lines(detail), "  "))
    return "\n".join([*lines, _ADVICE])


def _key_lines(detail: str) -> str:
    """Cut a failure down to its first two lines and its error lines, which pytest marks `E`.

    A line that names a changed helper or golden file is kept too.
    """
    lines = [line.strip() for line in detail.splitlines() if line.strip()]
    if len(lines) > LINES_SHOWN:
        errors = [line for line in lines[2:] if line.startswith("E ")]
        files = [
            line.removesuffix(":") for line in lines[LINES_SHOWN:] if line.endswith(" changed:")
        ]
        lines = [*[*lines[:2], *(errors or lines[2:])][:LINES_SHOWN], *files[:1]]
    return "\n".join(truncate(line, LINE_CHARACTERS) for line in lines)
