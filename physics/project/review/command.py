"""Reviewing a branch with no workspace: both sides are hatched in a store that is thrown away."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from physics.core.bundle import Needs
from physics.core.documents.text import read_input
from physics.core.errors import Refusal
from physics.core.ids import short
from physics.core.options import Options
from physics.core.review import Finding, Reviewed
from physics.core.storage import history
from physics.core.storage.git import git
from physics.core.storage.store import machine_faults
from physics.core.test_results import PASSED
from physics.engine.session import Session
from physics.hatch import hatch
from physics.inputs.changes import Stored
from physics.inputs.folders import Snapshot
from physics.inputs.projects.home import project_around
from physics.inputs.projects.snapshot import SETTINGS, as_it_lies, is_project, snapshot_of
from physics.inputs.projects.trees import Tree, tree_at, working_tree
from physics.inputs.requests import StrPath
from physics.project.adoption.settings import Asked, choose, settings_text
from physics.project.comparison.change import Change
from physics.project.comparison.revisions import require_submodules, temporary_bundle
from physics.project.comparison.toolchains import require_tools
from physics.project.review.rules import review
from physics.project.runs.durations import UNTIMED_S
from physics.project.runs.executor import SuiteExecutor
from physics.project.scratch import SUITE_S, scratch_session


@dataclass(frozen=True)
class BranchReview:
    """What to review, and how. It writes nothing in the project."""

    base: str | None = None
    """A git revision. The default is the default branch."""
    arguments: Sequence[str] = ()
    python: str | None = None
    network: bool = False
    """These three are as for `adopt`, and for a project that is not adopted."""
    seconds: float | None = None
    """For planting bugs. The default is a count of bugs, whatever time they take."""
    only: str = ""
    """The start of one finding's id."""
    strict: bool = False
    allow: str | None = None
    jobs: int | None = None
    runner: Sequence[str] = ()
    reads: Sequence[str] = ()
    env: Sequence[str] = ()
    leave_out: Sequence[str] = ()
    test_s: float | None = None
    """These five are as for `adopt`."""

    def run(
        self,
        path: StrPath = ".",
        each: Callable[[Finding], None] | None = None,
        running: Callable[[str], None] | None = None,
    ) -> Reviewed:
        """`each` is given every finding as soon as it is known. `running` is as in `Options`."""
        with machine_faults():
            home = project_around(Path(path).resolve())
            base = self.base or _default_base(home)
            commit = history.merge_bases(home, base)[0]
            folder = git(home, "rev-parse", "--show-prefix").removesuffix("\n")
            reviewed = Reviewed(base, commit, folder, strict=self.strict, allow=self.allow)
            then, now = self._sides(tree := working_tree(home), commit)
            if _own_files(then, home) == _own_files(now, home):
                same = f"No file differs from {base}, at {short(commit)}. Nothing ran."
                return replace(reviewed, messages=[same])
            test_s = self.test_s or (None if is_project(home) else UNTIMED_S)
            options = Options(jobs=self.jobs, cache=False, running=running, test_s=test_s)
            with scratch_session(home, options) as session:
                change = self._change(then, now, tree, session)
                found = review(change, self.seconds, each or (lambda _: None), strict=self.strict)
        return replace(
            reviewed,
            deltas=[finding for finding in found.findings if not finding.is_a_note],
            notes=[finding for finding in found.findings if finding.is_a_note],
            messages=[*change.messages, *found.notes],
            tests=len(change.results.having(PASSED)),
            tried=change.mutant_counts["tried"],
            untried=change.mutant_counts["untried"],
            unknown=found.unknown,
        )

    @property
    def _asked(self) -> Asked:
        return Asked(
            self.arguments,
            self.python,
            self.network,
            reads=self.reads,
            env=self.env,
            runner=self.runner,
            leave_out=self.leave_out,
        )

    def _sides(self, tree: Tree, commit: str) -> tuple[Snapshot, Snapshot]:
        """Each by its own settings, so that a branch cannot call a test source, and so drop it."""
        if is_project(tree.folder) and any(
            [self.arguments, self.python, self.runner, self.leave_out]
        ):
            raise Refusal("This project is adopted, so it has settings.", f"Edit {SETTINGS}.")
        settings = self._settings(tree)
        with tree_at(commit, tree.folder) as old:
            require_submodules(old, commit, tree.folder)
            try:
                before = self._settings(old)
            except Refusal:  # it has no tests
                before = settings
            return snapshot_of(old, before), snapshot_of(tree, settings)

    def _settings(self, tree: Tree) -> bytes:
        if is_project(tree.folder):
            return read_input(tree.folder / SETTINGS)
        try:
            choice = self._asked.choice(tree)
        except Refusal as refusal:
            hint = refusal.hint.removeprefix("Nothing was adopted. ")
            raise Refusal(refusal.cause, hint) from None
        return settings_text(choice, self._asked, cpu_s=SUITE_S, wall_s=SUITE_S).encode()

    def _change(self, then: Snapshot, now: Snapshot, tree: Tree, session: Session) -> Change:
        old, new = temporary_bundle(then, session), hatch(None, Stored(now), store=session.store)
        if is_project(tree.folder):
            # A branch cannot open the network, a secret or a file to itself by its settings.
            needs = old.needs | Needs(
                [*self.reads, *_build_outputs(tree.folder)], [*self.env], network=self.network
            )
            new = replace(new, bundle=replace(new.bundle, needs=needs))
        require_tools(tests := SuiteExecutor(new, session))
        named = new.bundle.project.tests_left_out if new.bundle.project else ()
        return Change(old, tests, self.only, out=named)


def _build_outputs(home: Path) -> list[str]:
    with suppress(Refusal):  # no runner knows it unasked
        return choose(home, (), "").reads
    return []


def _default_base(home: Path) -> str:
    if branch := history.default_branch(home):
        return branch.removeprefix("refs/remotes/").removeprefix("refs/heads/")
    cause = "There is no default branch to compare with: no origin/HEAD, main or master."
    raise Refusal(cause, "Name the base, as in: physics review develop")


def _own_files(snapshot: Snapshot, home: Path) -> Snapshot:
    """Settings that were only guessed are none of the project's files."""
    files = as_it_lies(snapshot)
    return files if is_project(home) else {p: each for p, each in files.items() if p != SETTINGS}
