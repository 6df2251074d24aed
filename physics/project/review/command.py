"""`physics review`, which compares a branch with its base and applies each rule in turn.

It needs no workspace: both sides are hatched in a store that is thrown away.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from physics.core.bundle import Needs
from physics.core.documents.text import read_input
from physics.core.errors import Refusal
from physics.core.ids import short
from physics.core.options import Options
from physics.core.review import Finding, Reviewed, Rule
from physics.core.storage import history
from physics.core.storage.git import git
from physics.core.storage.store import explain_machine_faults
from physics.core.test_results import PASSED
from physics.engine.recording import confinement_notes
from physics.engine.session import Session
from physics.execution.confine import WIDE_GAPS
from physics.hatch import hatch
from physics.inputs.changes import Stored
from physics.inputs.folders import Snapshot
from physics.inputs.projects.home import project_around
from physics.inputs.projects.snapshot import SETTINGS, by_project_path, is_project, snapshot_of
from physics.inputs.projects.trees import Tree, tree_at, working_tree
from physics.inputs.requests import StrPath
from physics.project.adoption.first_step import first_step, steps_for_unloaded
from physics.project.adoption.settings import AdoptionOptions, choose_settings, settings_text
from physics.project.comparison.change import Change
from physics.project.comparison.compare import compare
from physics.project.comparison.revisions import require_submodules, temporary_bundle
from physics.project.comparison.toolchains import require_tools
from physics.project.comparison.verdicts import Comparison
from physics.project.differences.judging import require_search
from physics.project.mutation.runs import Budget
from physics.project.review import can_fail, failures, keeps_teeth, noticed, plays_fair
from physics.project.runs.durations import UNTIMED_S
from physics.project.runs.executor import SuiteExecutor
from physics.project.scratch import SUITE_S, scratch_session


@dataclass(frozen=True)
class BranchReview:
    """What to review, and how. It writes nothing in the project."""

    base: str | None = None
    """This is a git revision. The default is the default branch."""
    arguments: Sequence[str] = ()
    python: str | None = None
    network: bool = False
    """`arguments`, `python` and `network` are as for `adopt`, in a project that is not adopted."""
    seconds: float | None = None
    """This limits mutation runs. The default is a count of mutants, however long they take."""
    only: str = ""
    """If this is set, only findings whose ids start with it are sought."""
    strict: bool = False
    allow: str | None = None
    jobs: int | None = None
    runner: Sequence[str] = ()
    reads: Sequence[str] = ()
    env: Sequence[str] = ()
    leave_out: Sequence[str] = ()
    test_s: float | None = None
    """`runner`, `reads`, `env`, `leave_out` and `test_s` are as for `adopt`."""
    same: bool = False
    """If true, the change should alter no behaviour, and each difference is a delta."""
    differences: bool = True
    """If false, nothing searches for differences."""
    port: Sequence[int] = ()
    """The tests may reach the servers on these ports of this machine."""

    def run(
        self,
        path: StrPath = ".",
        each: Callable[[Finding], None] | None = None,
        running: Callable[[str], None] | None = None,
    ) -> Reviewed:
        """Review the project around `path` against the base, and return the deltas and notes.

        `each` is given every finding as soon as it is known, and `running` the name of the test
        that is running. If no file differs from the base, nothing runs.
        """
        options = Options(
            jobs=self.jobs,
            cache=False,
            running=running,
            same=self.same,
            differences=self.differences,
        )
        with explain_machine_faults():
            home = project_around(Path(path).resolve())
            base = self.base or _default_base(home)
            commit = history.merge_bases(home, base)[0]
            folder = git(home, "rev-parse", "--show-prefix").removesuffix("\n")
            reviewed = Reviewed(base, commit, folder, strict=self.strict, allow=self.allow)
            before, after = self._sides(tree := self._tree(home), commit)
            if _own_files(before, home) == _own_files(after, home):
                same = f"No file differs from {base}, at {short(commit)}. Nothing ran."
                return replace(reviewed, messages=[same])
            test_s = self.test_s or (None if is_project(home) else UNTIMED_S)
            options = replace(options, test_s=test_s, only=self.only if self.differences else "")
            with scratch_session(home, options) as session:
                change = self._change(before, after, tree, session)
                found = _apply_rules(
                    change, self.seconds, each or (lambda _: None), strict=self.strict
                )
                is_open = not WIDE_GAPS.isdisjoint(session.executor.pool.unenforced)
                gaps = confinement_notes(session) if is_open else []
        return replace(
            reviewed,
            deltas=[finding for finding in found.findings if not finding.is_a_note],
            notes=[finding for finding in found.findings if finding.is_a_note],
            messages=[*change.messages, *found.notes, *gaps],
            tests=len(change.results.having(PASSED)),
            tried=change.mutant_counts["tried"],
            untried=change.mutant_counts["untried"],
            unknown=found.unknown,
            renamed=found.renames,
            searched=found.searched,
        )

    @property
    def _asked(self) -> AdoptionOptions:
        """Return the options as `adopt` would have been given them."""
        return AdoptionOptions(
            self.arguments,
            self.python,
            self.network,
            reads=self.reads,
            env=self.env,
            runner=self.runner,
            leave_out=self.leave_out,
            port=self.port,
        )

    def _tree(self, home: Path) -> Tree:
        """Return the files to review. The pre-commit hook puts the staged ones in their place."""
        return working_tree(home)

    def _sides(self, tree: Tree, commit: str) -> tuple[Snapshot, Snapshot]:
        """Return snapshots of the base and the working tree.

        Each is read by its own settings, so that a branch cannot drop a test by calling it source.
        Refuse options that an adopted project takes only from its settings.
        """
        if is_project(tree.folder) and any(
            [self.arguments, self.python, self.runner, self.leave_out]
        ):
            cause = "An adopted project takes no --runner, --python, --leave-out or arguments."
            raise Refusal(cause, f"Set them in {SETTINGS}.")
        settings = self._settings(tree)
        with tree_at(commit, tree.folder) as old:
            require_submodules(old, commit, tree.folder)
            try:
                base_settings = self._settings(old)
            except Refusal:  # The base has no tests.
                base_settings = settings
            return snapshot_of(old, base_settings), snapshot_of(tree, settings)

    def _settings(self, tree: Tree) -> bytes:
        """Return the project's `bundle.yaml`, or the one that `adopt` would write for it."""
        if is_project(tree.folder):
            return read_input(tree.folder / SETTINGS)
        try:
            choice = self._asked.choice(tree)
        except Refusal as refusal:
            hint = refusal.hint.removeprefix("Nothing was adopted. ")
            raise Refusal(refusal.cause, hint) from None
        return settings_text(choice, self._asked, cpu_s=SUITE_S, wall_s=SUITE_S).encode()

    def _change(self, before: Snapshot, after: Snapshot, tree: Tree, session: Session) -> Change:
        """Return the change between two snapshots, ready to be compared."""
        old, new = (
            temporary_bundle(before, session),
            hatch(None, Stored(after), store=session.store),
        )
        require_search([new.bundle], Options(same=self.same))
        # A branch cannot open the network, a port, a secret or a file to itself by its settings.
        needs = replace(new.bundle.needs, ports=old.needs.ports)
        if is_project(tree.folder):
            reads = [*self.reads, *_build_outputs(tree.folder)]
            needs = old.needs | Needs(reads, [*self.env], network=self.network, ports=[*self.port])
        new = replace(new, bundle=replace(new.bundle, needs=needs))
        require_tools(executor := SuiteExecutor(new, session))
        left_out = new.bundle.project.tests_left_out if new.bundle.project else ()
        return Change(old, executor, self.only, killed=left_out, may_be_allowed=bool(self.allow))


def _build_outputs(home: Path) -> list[str]:
    """Return the untracked paths that the project's builds leave and its tests need."""
    with suppress(Refusal):  # No runner detects this project by itself.
        return choose_settings(home, (), "").reads
    return []


def _default_base(home: Path) -> str:
    """Return the name of the default branch, or refuse if there is none."""
    if branch := history.default_branch(home):
        return branch.removeprefix("refs/remotes/").removeprefix("refs/heads/")
    cause = "There is no default branch to compare with: no origin/HEAD, main or master."
    raise Refusal(cause, "Name the base, as in: physics review develop")


def _own_files(snapshot: Snapshot, home: Path) -> Snapshot:
    """Return a snapshot's files, less the settings if those were only guessed."""
    files = by_project_path(snapshot)
    return (
        files
        if is_project(home)
        else {path: file for path, file in files.items() if path != SETTINGS}
    )


def _apply_rules(
    change: Change, seconds: float | None, report: Callable[[Finding], None], *, strict: bool
) -> Comparison:
    """Compare a change with its base, with no record, and apply every rule of a review.

    `report` is given each finding as soon as it is known. `seconds` limits all mutation runs.
    """

    def rules(comparison: Comparison) -> Iterator[Finding]:
        """Yield and report the findings of each rule in turn."""
        if not (comparison.unknown and change.results.tests):
            _require_tests(change)
            said = change.current_run.explanations
            change.messages += steps_for_unloaded(change.executor, change.results, said)
        for finding in _findings(comparison, change, seconds, strict=strict):
            report(finding)
            yield finding

    comparison = compare(change, None, rules)
    for finding in comparison.findings:
        if finding.cites == Rule.BEHAVES_THE_SAME:  # The search comes after the other rules.
            report(finding)
    return comparison


def _findings(
    comparison: Comparison, change: Change, seconds: float | None, *, strict: bool
) -> Iterator[Finding]:
    """Yield the findings of all rules, the cheapest and most serious first."""
    yield from failures.findings(comparison.failures, change)
    if change.current_run.results is None:
        return
    yield from plays_fair.findings(change)
    budget = Budget(seconds)
    yield from can_fail.findings(change, budget)
    yield from keeps_teeth.findings(change, budget)
    if comparison.failures and not (strict or change.only):
        return  # Notes can wait until the tests pass.
    late = change.mutant_counts["late"]
    yield from noticed.findings(change, budget, is_brief=not (strict or change.only))
    if not strict:  # Those mutants could have made only notes, so skipping them is harmless.
        change.mutant_counts["late"] = late


def _require_tests(change: Change) -> None:
    """Refuse to review a project in which no test passes on either side."""
    if change.results.having(PASSED) or (change.base_run.results or change.results).having(PASSED):
        return
    why = next((text for name, text in sorted(change.current_run.explanations.items()) if name), "")
    if change.current_run.results and not (change.results.tests or why):
        cause, said = f"`{change.new.entry}` finds no test, here or at the base.", ""
    else:
        cause = f"No test passes, here or at the base.\n{why or change.current_run.why('')}"
        said = "\n".join([cause, *change.current_run.explanations.values()])
    raise Refusal(cause, first_step(change.executor, said, "physics review BASE"))
