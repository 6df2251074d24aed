"""Deciding what each diagnosed failure means: a failure of the change, an unknown, or a note."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from physics.core.claims.commitments import kill_flags
from physics.core.differences import Searched
from physics.core.renames import Rename, note_on
from physics.core.review import Finding, IncompleteCheck
from physics.core.state import Commitment
from physics.core.test_results import identity_of
from physics.core.words import abbreviate_list, pluralize
from physics.project.comparison.accounting import is_left_out, unaccounted_files
from physics.project.comparison.change import Change
from physics.project.comparison.declarations import lost_declarations
from physics.project.comparison.diagnosis import Cause, Diagnosis
from physics.project.comparison.earlier import EarlierTests
from physics.project.comparison.excuses import unexcused_failures
from physics.project.comparison.installs import changed_manifests, stale_installs
from physics.project.comparison.record import Record
from physics.project.comparison.renaming import renames_since
from physics.runners.timeouts import STOPPED

_WHY_UNDECIDED = {
    Cause.UNSTABLE: "These vary on the new source, not at the base",
    Cause.FLAKY: "Flaky, so these claims were not shown to hold",
    Cause.MASKED: "These do not pass, and may only be flaky",
    Cause.INHERITED: "These claims are red on the parent too, so the machine has changed",
}


@dataclass(frozen=True)
class Failure:
    """A test that does not pass because of the change, or a test file that does not load."""

    name: str
    """This is empty if the whole suite did not finish."""
    why: str
    claim: Commitment | None = None
    earlier: EarlierTests | None = None
    """The test ran from this snapshot. It is None for one of the current tests."""
    is_unstable: bool = False


@dataclass
class Comparison:
    """All that comparing a change with its base has found."""

    failures: list[Failure] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """The rules about new tests and new source found these. Some of them are only notes."""
    unknown: list[IncompleteCheck] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    renames: list[Rename] = field(default_factory=list)
    searched: Searched = field(default_factory=Searched)
    """This is the outcome of the search for differences, which is empty if there was none."""


class Verdicts:
    """Collects the verdict on each test that did not pass, and sums them up as a `Comparison`."""

    def __init__(self, change: Change, record: Record | None) -> None:
        """Start with no verdicts. A review has no `record`."""
        self._change = change
        self._record = record
        self.failures: list[Failure] = []
        self.judged: set[str] = set()
        """These names and claim identities have a verdict, so no later step diagnoses them."""
        self.inherited: dict[str, str] = {}
        """These tests fail at the base too and are not claims. Each has its failure message."""
        self._undecided: dict[Cause, list[str]] = {}
        self._flaky: list[str] = []

    def judge(self, failure: Failure, diagnosis: Diagnosis) -> None:
        """File a diagnosed test as a failure of the change, as undecided, or as excused.

        No other place interprets a `Cause` for that. The record says that a claim has passed, so a
        claim is never excused: what is not a failure leaves the outcome unknown. Another test is
        excused if it is flaky or fails at the base too.
        """
        name, cause = failure.name, diagnosis.cause
        is_a_claim = failure.claim is not None
        self.judged.add(name)
        if failure.claim:
            self.judged.add(identity_of(failure.claim) or "")
        why = "\n".join(filter(None, [failure.why, diagnosis.order_note]))
        if cause == Cause.BROKEN:
            has_ever_passed = is_a_claim or diagnosis.passed_on_control
            if failure.why.startswith(STOPPED) and not has_ever_passed:
                self.inherited[name] = failure.why  # It may only be slow, which is unknown.
            else:
                self.failures.append(replace(failure, why=why))
        elif cause == Cause.UNSTABLE and is_a_claim:
            why += "\nIt varies on this candidate, and not on its parent."
            self.failures.append(replace(failure, why=why, is_unstable=True))
        elif cause == Cause.FLAKY and not is_a_claim:
            self._flaky.append(name)
        elif cause == Cause.INHERITED and not is_a_claim:
            self.inherited[name] = failure.why
        elif cause == Cause.INHERITED and (manifests := self._manifests_since_the_record()):
            # The control ran with today's packages, so new dependencies would break both sides.
            why += f"\nIt passed on the record, and {abbreviate_list(manifests)} has changed since."
            self.failures.append(replace(failure, why=why))
        else:
            self._undecided.setdefault(cause, []).append(name)

    def sum_up(self) -> Comparison:
        """Return the failures and notes, with all that should have been checked and was not.

        Looking for such gaps may run more tests.
        """
        comparison = Comparison(self.failures)
        for cause, names in self._undecided.items():
            remedy = "Try again, or fix the cause."
            if self._record:
                kill = f'physics click {kill_flags(names)} --why "…"'
                remedy += f" Or take it out on the record: {kill}"
            problem = f"{_WHY_UNDECIDED[cause]}: {abbreviate_list(names)}."
            comparison.unknown.append(IncompleteCheck(problem, remedy, tuple(names)))
        if self._flaky:
            comparison.notes.append(f"Flaky, and so not counted: {abbreviate_list(self._flaky)}.")
        if self._change.has_a_base:
            change = self._change
            if self._record and self._record.replayed_since:  # The branch's clicks may know more.
                comparison.renames = renames_since(change.old, None, change.new, change.executor)
            else:
                comparison.renames = change.renames
            comparison.notes += note_on(comparison.renames)
            self._account_for_the_base(comparison)
        return comparison

    def _manifests_since_the_record(self) -> list[str]:
        """Return the manifests that have changed since the base or since the last click."""
        head = self._record.head if self._record else None
        since_the_click = changed_manifests(head.bundle, self._change.executor) if head else []
        return sorted({*self._change.manifests, *since_the_click})

    def _account_for_the_base(self, comparison: Comparison) -> None:
        """Add an unknown for each gap that could hide a regression, and a note on a red base."""
        change, record = self._change, self._record
        if why := change.why_the_base_does_not_run():
            cause = f"The base's suite does not run here, so its tests could not be tried:\n{why}"
            remedy = "Install what the base's tests need too. Or merge a fix for them first."
            comparison.unknown.append(IncompleteCheck(cause, remedy))
            return
        inherited = self._inherited_failures()
        # A change that fails anyway is not held up by the costly search for gaps.
        if change.current_run.results and (change.may_be_allowed or not comparison.failures):
            executor, is_recorded = change.executor, bool(record)
            comparison.unknown += unexcused_failures(inherited, change, is_recorded=is_recorded)
            comparison.unknown += stale_installs(change.old, executor)
            comparison.unknown += lost_declarations(change)
            comparison.unknown += unaccounted_files(
                change.old, change.results, executor, is_recorded=is_recorded
            )
        unknown_tests = (name for unchecked in comparison.unknown for name in unchecked.tests)
        if excused := _without(inherited, unknown_tests):
            failures = pluralize(len(excused), "failure")
            comparison.notes.append(
                f"The base is red: {failures} there, left aside: {abbreviate_list(excused)}."
            )
        elif not record and not change.base_listing.tests:
            comparison.notes.append("The base has no tests.")

    def _inherited_failures(self) -> dict[str, str]:
        """Return what fails at the base too, unless the settings or the record expect it to."""
        change = self._change
        known_to_fail = self._record.failing if self._record else set()
        if change.manifests:
            # A file of the base's may fail to load only because the change dropped a package.
            for name in change.base_listing.errors:
                if not (name in known_to_fail or change.has_fixed(name)):
                    self.inherited.setdefault(name, change.base_run.why(name))
        left_out = [name for name in self.inherited if is_left_out(name, change.new)]
        return _without(self.inherited, [*left_out, *known_to_fail])


def _without(tests: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """Return some tests with their messages, less the named ones."""
    dropped = set(names)
    return {name: why for name, why in tests.items() if name not in dropped}
