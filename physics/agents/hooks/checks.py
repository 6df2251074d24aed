"""Find what is wrong with the current files, by a click or else a review, and say it briefly."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from enum import Enum, auto
from pathlib import Path
from textwrap import indent
from typing import NamedTuple, TypeAlias

from physics.agents.hooks.watching import paths_of_folder, paths_of_project
from physics.commands.opened import OpenWorkspace
from physics.core.causes import grouped, others_line
from physics.core.claims.commitments import Undeclared
from physics.core.delta import Delta, by_cause
from physics.core.difference_text import pin_command, title_of, witness_of
from physics.core.differences import Difference
from physics.core.errors import PhysicsError, Refusal
from physics.core.ids import hash_value, short
from physics.core.options import Options
from physics.core.results import Clicked
from physics.core.review import Reviewed
from physics.core.state import Kind
from physics.core.storage import history, layout
from physics.core.storage.branches import uncommitted
from physics.core.storage.git import git
from physics.core.storage.store import Store
from physics.core.words import pluralize, truncate
from physics.inputs.changes import Folder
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
    note: str = ""
    """This tells a person something about how the check was made."""


class Keep(Enum):
    """What a hook's click leaves on the record."""

    ALL = auto()
    SHA = auto()
    """Files that may be half made are not buried."""
    NOTHING = auto()


class _FoundByAHunt(PhysicsError):
    """A hunt found an input that breaks a claim, in a click that may not record it."""


class ClickCheck:
    """Checks the files of a workspace by clicking them."""

    command = "physics click"
    """A person runs this to make the same check."""

    def __init__(self, workspace: OpenWorkspace) -> None:
        """Prepare to check the current files of a workspace."""
        self._workspace = workspace
        self.home = workspace.home

    def watched(self) -> list[str]:
        """Return paths of which one changes whenever the fingerprint does."""
        root = self._workspace.root
        own = self._workspace.bundle_folder if self.home == root else root  # Git may ignore this.
        return [*paths_of_project(self.home), *paths_of_folder(own)]

    def _folder(self, store: Store) -> Folder:
        """Return the files to check."""
        return working_folder(store)

    def _has_edits(self, store: Store) -> bool:
        """Return whether the files to check differ from the last commit's."""
        return bool(uncommitted(self._folder(store).path, store.root))

    def fingerprint(self) -> str:
        """Return a key for the files, or an empty string if they need no check.

        They need none if they have clicked, if they are an older sha's with no uncommitted edit, or
        if there is no scenario.
        """
        with self._workspace.store() as store:
            working = self._folder(store)
            now = status(working, store)
            is_stale = now.working == "older" and not self._has_edits(store)
            if now.working == "clicked" or is_stale or not now.scenarios:
                return ""
            bundle, problem = working_bundle(working, store)
            return hash_value("hook", [bundle and bundle.id, problem, now.head, now.scenarios])

    def run(self, message: str, keep: Keep) -> Verdict:
        """Click the files with this message, and return what is wrong with them."""
        try:
            clicked = self._click(message) if keep == Keep.ALL else self._try(message, keep)
        except PhysicsError as error:
            if isinstance(error, Undeclared | _FoundByAHunt) or self._is_invalid():
                problems = [("", error.cause)]
                return Verdict(_message("This change is refused", problems, self.command))
            return Verdict(unknown=str(error))  # The machine lacks something that no edit can fix.
        pressed = clicked.pressed
        if not pressed.deltas:
            unknown = "" if clicked.sha else _join_reasons(pressed.notes)
            return Verdict(unknown=unknown, differences=pressed.differences)
        problems = [(_title(deltas), deltas[0].detail) for deltas in by_cause(pressed.deltas)]
        headline = f"This change has {pluralize(len(pressed.deltas), 'delta')}"
        show = f"physics show {short(pressed.candidate.id)}"
        return Verdict(_message(headline, problems, show if keep == Keep.ALL else self.command))

    def _click(self, message: str) -> Clicked:
        """Click the current files, and record that like any other click."""
        from physics.commands.clicking import click_change

        with self._workspace.session("click", Options()) as session:
            return click_change((), Change(message), session)[0]

    def _try(self, message: str, keep: Keep) -> Clicked:
        """Click the files, and record nothing unless they get a sha that is to be kept."""
        from physics.commands.clicking import click_one
        from physics.commands.evaluators import evaluator_for
        from physics.engine.session import open_session
        from physics.hatch import hatch

        def put_off_commit() -> None:
            """Commit nothing. A click cannot go on without committing what its hunt has found."""
            if any(entry.kind == Kind.MINT for entry in store.entries):
                raise _FoundByAHunt("A hunt found an input that contradicts a claim.", "")

        # A session uses the caches only if it has a way to commit.
        with (
            self._store_to_click_in() as store,
            open_session(store, commit=put_off_commit, evaluator_for=evaluator_for) as session,
        ):
            state, files = session.state, self._folder(store)
            candidate = hatch(state.head, files, store=store, live=state.live, message=message)
            clicked = click_one(candidate, session)
            if clicked.sha and keep == Keep.SHA:
                store.commit("click", self._workspace.seat)
            return clicked

    def _store_to_click_in(self) -> AbstractContextManager[Store]:
        """Open the record that the files are held to."""
        return self._workspace.store()

    def _is_invalid(self) -> bool:
        """Return whether the files cannot be loaded as a bundle."""
        with self._workspace.store() as store:
            return bool(status(self._folder(store), store).problem)


class ReviewCheck:
    """Checks a branch by reviewing it against the default branch. It needs no workspace."""

    def __init__(self, start: Path) -> None:
        """Find the project around `start`. The base is its default branch, or else HEAD."""
        self.home = project_around(start.resolve())
        self._base = history.default_branch(self.home) or "HEAD"
        if history.is_shallow(self.home) and len(set(self._commits())) == 1:
            self._base = "HEAD"  # No other base can be found without history.

    @property
    def command(self) -> str:
        """Return what a person runs to make the same check."""
        return "physics review HEAD" if self._base == "HEAD" else "physics review"

    def watched(self) -> list[str]:
        """Return paths of which one changes whenever the fingerprint does."""
        return paths_of_project(self.home)

    def _commits(self) -> list[str]:
        """Return the commits of HEAD and of the base."""
        return git(self.home, "rev-parse", "HEAD", self._base).split()

    def _edits(self) -> Sequence[object]:
        """Return a value that changes with the files, and is empty if they are those of HEAD."""
        return list(map(_file_state, uncommitted(self.home, self.home / layout.PROJECT_WORKSPACE)))

    def _review(self) -> Reviewed:
        """Review the files against the base."""
        from physics.project.review.command import BranchReview

        return BranchReview(self._base).run(self.home)

    def fingerprint(self) -> str:
        """Return a key for the files, or an empty string if they need no check.

        They need none if they are those of the base, or if there is no commit to compare them with.
        """
        if not history.has_a_commit(self.home):
            return ""
        commits, edits = self._commits(), self._edits()
        return hash_value("hook", [commits, edits]) if edits or len(set(commits)) > 1 else ""

    def run(self, message: str, keep: Keep) -> Verdict:
        """Review the branch, and return what is wrong with it. A review records nothing."""
        try:
            reviewed = self._review()
        except PhysicsError as error:
            return Verdict(unknown=str(error))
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
        return Verdict(_message(headline, problems, self.command))


Check: TypeAlias = ClickCheck | ReviewCheck


def check_for(start: Path, seat: str) -> Check:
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
