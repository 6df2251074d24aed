"""Reviewing a branch with no workspace: both sides are hatched in a store that is thrown away."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from physics.data.bundle import Needs
from physics.data.errors import Refusal
from physics.data.ids import short
from physics.data.options import Options
from physics.data.review import Finding, Reviewed
from physics.data.suite import PASSED
from physics.evaluators.sessions import open_session
from physics.evaluators.suites.review.change import Change
from physics.evaluators.suites.review.rules import all_findings
from physics.evaluators.suites.tests import Tests
from physics.hatch import hatch
from physics.inputs.adoption import Asked, choose, page_for
from physics.inputs.changes import Stored
from physics.inputs.folders import Snapshot
from physics.inputs.offers import Offer, accept, offers
from physics.inputs.projects import SETTINGS, is_project, read_project
from physics.inputs.requests import StrPath
from physics.inputs.surroundings import project_around
from physics.runners import Choice
from physics.storage import history, layout
from physics.storage.git import git
from physics.storage.store import Store, machine_faults
from physics.storage.temporary import temporary_folder

SUITE_S = 3600
"""For one run of a project that has no budgets of its own."""


@dataclass(frozen=True)
class Review:
    """What to review, and how. It writes nothing in the project."""

    base: str | None = None
    """A git revision. The default is the default branch."""
    arguments: Sequence[str] = ()
    python: str | None = None
    network: bool = False
    """These three are as for `adopt`, and for a project that is not adopted."""
    seconds: float | None = None
    """For planting bugs. The default is set by the time that the suite takes."""
    only: str = ""
    """The start of one finding's id."""
    strict: bool = False
    allow: str | None = None
    jobs: int | None = None
    runner: Sequence[str] = ()
    """As for `adopt`."""

    def run(self, path: StrPath = ".", each: Callable[[Finding], None] | None = None) -> Reviewed:
        """`each` is given every finding as soon as it is known."""
        with machine_faults():
            home = project_around(Path(path).resolve())
            base = self.base or _default_base(home)
            commit = history.merge_bases(home, base)[0]
            folder = git(home, "rev-parse", "--show-prefix").removesuffix("\n")
            reviewed = Reviewed(base, commit, folder, strict=self.strict, allow=self.allow)
            then, now, notes = self._sides(home, commit)
            if _files(then) == _files(now):
                same = f"No test or source differs from {base}, at {short(commit)}. Nothing ran."
                return replace(reviewed, messages=[*notes, same])
            with _change(then, now, home, self) as change:
                found = []
                for finding in all_findings(change, self.seconds):
                    found.append(finding)
                    if each:
                        each(finding)
        return replace(
            reviewed,
            deltas=[finding for finding in found if not finding.is_a_note],
            notes=[finding for finding in found if finding.is_a_note],
            messages=[*notes, *change.messages],
            tests=len(change.results.having(PASSED)),
            tried=change.bugs["tried"],
            untried=change.bugs["untried"],
            is_unknown=change.is_unknown,
        )

    @staticmethod
    def offer(path: StrPath = ".", *, write: bool = False) -> Offer:
        """A workflow for GitHub that reviews each pull request. Only `write` adds it."""
        return Review.offers("review", path=path, write=write)[0]

    @staticmethod
    def offers(*names: str, path: StrPath = ".", write: bool = False) -> list[Offer]:
        """The same for any that need no workspace: `review`, `hooks`, or one of the hooks."""
        with machine_faults():
            offered = offers(home := project_around(Path(path).resolve()), names)
            if write:
                accept(home, offered)
            return offered

    def _sides(self, home: Path, commit: str) -> tuple[Snapshot, Snapshot, Sequence[str]]:
        """Each by its own settings, so that a branch cannot call a test source, and so drop it."""
        if is_project(home) and (self.arguments or self.python or self.network or self.runner):
            raise Refusal("This project is adopted, so it has settings.", f"Edit {SETTINGS}.")
        choice = None if is_project(home) else self._guess(home, home)
        settings = self._page(choice) if choice else (home / SETTINGS).read_bytes()
        with temporary_folder() as folder:
            (old := history.export(home, commit, folder)).mkdir(parents=True, exist_ok=True)
            try:
                before = None if is_project(old) else self._page(self._guess(old, home))
            except Refusal:  # it has no tests
                before = settings
            sides = read_project(old, before), read_project(home, settings)
            return *sides, choice.notes if choice else ()

    def _guess(self, folder: Path, home: Path) -> Choice:
        try:
            return choose(folder, self.arguments, self.python, self.runner, home)
        except Refusal as refusal:
            hint = refusal.hint.removeprefix("Nothing was adopted. ")
            raise Refusal(refusal.cause, hint) from None

    def _page(self, choice: Choice) -> bytes:
        return page_for(choice, Asked(network=self.network), cpu_s=SUITE_S, wall_s=SUITE_S).encode()


def _left_by_builds(home: Path) -> list[str]:
    with suppress(Refusal):  # no runner knows it unasked
        return choose(home, (), "").reads
    return []


def _default_base(home: Path) -> str:
    if branch := history.default_branch(home):
        return branch.removeprefix("refs/remotes/").removeprefix("refs/heads/")
    cause = "There is no default branch to compare with: no origin/HEAD, main or master."
    raise Refusal(cause, "Name the base, as in: physics review develop")


def _files(snapshot: Snapshot) -> Snapshot:
    return {path: content for path, content in snapshot.items() if "/" in path}


@contextmanager
def _change(then: Snapshot, now: Snapshot, home: Path, review: Review) -> Iterator[Change]:
    with temporary_folder() as folder:
        (root := folder / layout.ASIDE).mkdir()
        (root / layout.MARKER).write_text(f"format: {layout.FORMAT}\nbundle: {layout.PROJECT}\n")
        options = Options(jobs=review.jobs, cache=False)
        with (
            Store(root, scratch=folder) as store,
            open_session(store, options, project=home) as session,
        ):
            old, new = (hatch(None, Stored(side), store=store) for side in (then, now))
            if is_project(home):
                # A branch cannot open the network, a secret or a file to itself by its settings.
                needs = old.bundle.needs | Needs(reads=_left_by_builds(home))
                new = replace(new, bundle=replace(new.bundle, needs=needs))
            yield Change(old.bundle, Tests(new, session), review.only)
