"""The one comparison of a change with its base. A review, a click and a check all make it.

It fails closed: what ran and went wrong is a delta, and what should have run is unknown.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from physics.core.bundle import Files
from physics.core.claims.commitments import kill_flags
from physics.core.review import Finding, Unchecked
from physics.core.state import Commitment
from physics.core.test_results import FAILED, PASSED, Results, identity_of
from physics.core.words import count, first_few
from physics.inputs.lookup import hatched
from physics.project.comparison.accounting import is_left_out, unaccounted_files
from physics.project.comparison.change import Change
from physics.project.comparison.declarations import lost_declarations
from physics.project.comparison.diagnosis import Cause, Diagnosis, diagnose
from physics.project.comparison.earlier import Earlier, EarlierRun, run_all
from physics.project.comparison.excuses import unexcused_failures
from physics.project.comparison.installs import changed_manifests, stale_installs
from physics.project.comparison.record import Record
from physics.project.kept.versions import group_by_snapshot
from physics.project.runs.executor import SuiteExecutor
from physics.runners.timeouts import STOPPED
from physics.runners.versions import is_a_check


@dataclass(frozen=True)
class Failure:
    """A test that does not pass because of the change; or a file of tests that does not load."""

    name: str
    why: str
    claim: Commitment | None = None
    earlier: Earlier | None = None
    """The snapshot that it ran from, unless that is the change itself."""
    is_unstable: bool = False


@dataclass
class Comparison:
    failures: list[Failure] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """What the rules about new tests and new source found. Some of these are only notes."""
    unknown: list[Unchecked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def compare(
    change: Change,
    record: Record | None,
    rules: Callable[[Comparison], Iterable[Finding]],
) -> Comparison:
    """Once the tests have been held, `rules` is told what they did and asked for its findings."""
    comparing = _Comparing(change, record)
    comparing.hold_the_tests()
    comparison = comparing.found
    comparison.findings += rules(comparison)
    comparison.unknown += change.unknown
    if late := change.mutant_counts["late"]:
        cause = f"--budget ended before {count(late, 'planted bug')} could be tried."
        comparison.unknown.append(Unchecked(cause, "Run it again without --budget."))
    return comparison


class _Comparing:
    def __init__(self, change: Change, record: Record | None) -> None:
        self._change, self._record, self._tests = change, record, change.executor
        self.found = Comparison()
        self._seen: set[str] = set()
        """The names of the tests that have been diagnosed, and the identities of such claims."""
        self._inherited: dict[str, str] = {}
        """With their explanations, the tests that fail at the base too and are no claims."""
        self._doubts: dict[Cause, list[str]] = {}
        self._flaky: list[str] = []
        self._last_note = ""

    def hold_the_tests(self) -> None:
        change, record = self._change, self._record
        if record:
            self._hold_claims(record)
        runs = self._start_earlier_tests()
        for run in runs:
            self._hold_earlier(run)
        if change.has_a_base:
            self._hold_the_rest_of_the_tree()
        if record and record.replayed_since and not self.found.failures:
            self._hold_claims_as_born(record, runs)
        self._sum_up()

    def _hold_claims(self, record: Record) -> None:
        """Hold the claims whose tests are in the tree. The record says that each has passed."""
        change, results, live = self._change, self._change.results, record.live
        claims = {
            identity_of(commitment) or "": commitment for commitment in record.current_claims()
        }
        red = {}
        for identity in record.contradicted:
            name, commitment = results.names.get(identity), claims[identity]
            if name and results.outcome(name) == FAILED:
                red[name] = identity
            else:
                name = name or live.name(identity)
                self._seen |= {name, identity}
                self.found.failures.append(Failure(name, change.why(name), commitment))
        if not red:
            return
        control = None
        if (head := record.head) and head.birth and head.bundle.id != change.new.id:
            names = {n: head.suite.names[i] for n, i in red.items() if i in head.suite.names}
            own = replace(head, places=head.suite.places)
            control = own.control(head.bundle.body, names, self._with_settings_of(head))
        diagnosed = diagnose(red, change.current_run, change.reruns, results, control)
        for name in red:
            why = diagnosed.get(name, Diagnosis(Cause.FLAKY))  # it has passed since
            self._weigh(Failure(name, change.why(name), claims[red[name]]), why)

    def _with_settings_of(self, head: Earlier) -> SuiteExecutor:
        """Tighter settings are part of a change, so they must not fail its control too."""
        mine, theirs = ((b.needs, b.budgets, b.project) for b in (self._change.new, head.bundle))
        if mine == theirs or head.birth is None:
            return self._tests  # whose workers are warm
        session = self._tests.session
        return SuiteExecutor(hatched(head.birth["candidate"], store=session.store), session)

    def _start_earlier_tests(self) -> list[EarlierRun]:
        """Run the kept claims, the base's tests and the default branch's, side by side."""
        change, record, tests = self._change, self._record, self._tests
        kept = (
            [commitment for commitments in record.live.kept.values() for commitment in commitments]
            if record
            else []
        )
        runs = [EarlierRun(each, tests) for each in group_by_snapshot(kept, tests.session.store)]
        groups = [self._of_the_base(), record.unclicked_tests() if record else None]
        more = [EarlierRun(each, tests) for each in groups if each and each.names]
        out = set(change.killed)
        apart = [*runs, *(r for r in more if not r.has_current_files or out & {*r.earlier.names})]
        tests.in_parallel([lambda: change.current_run, *(run.run for run in apart)])
        for run in (run for run in more if run not in apart):
            run.reuse(change.current_run)
        ran = sum(run.result.passed(name) for run in more for name in run.earlier.names)
        if ran and record and record.replayed_since:
            self._last_note = f"{count(ran, 'earlier test')} ran against this source."
        if more and groups[0] and more[0].earlier is groups[0] and more[0] in apart:
            change.base_tests_on_new_source = more[0].result
        return [*runs, *more]

    def _of_the_base(self) -> Earlier | None:
        """No identity covers all that one file of tests may do to another, so these run again."""
        change, record = self._change, self._record
        if change.old.body == change.new.body and not change.manifests:
            return None
        listed, names = change.base_listing, list(change.base_listing.tests)
        # With no record to say that it died, a test is spared only by the base's own settings.
        gone = (
            record.killed_among(listed)
            if record
            else {n for n in change.killed if is_left_out(n, change.old)}
        )
        gone.update(name for name in names if is_a_check(name) and name in change.results.tests)
        if record and not record.base_commit:
            gone.update(listed.names.get(identity, "") for identity in record.live.kept)
            names = listed.having(PASSED)
            if change.affected:
                spared = set(change.results.having(PASSED)).difference(change.affected.tests)
                gone |= spared
        clicked = record.head.birth if record and record.head and not record.base_commit else None
        return replace(change.earlier(name for name in names if name not in gone), birth=clicked)

    def _hold_earlier(self, run: EarlierRun) -> None:
        earlier, is_settled = run.earlier, bool(self.found.failures) and bool(self._record)
        names = [n for n in run.not_passed() if earlier.claims or not self._has_seen(n, earlier)]
        diagnosed = run.diagnose(names, self._control_for(earlier), is_settled=is_settled)
        for name, why in diagnosed.items():
            claim = earlier.claims.get(name)
            if claim or earlier.birth or why.passed_on_control or why.cause == Cause.INHERITED:
                self._weigh(Failure(name, run.why(name), claim, earlier), why)

    def _has_seen(self, name: str, earlier: Earlier) -> bool:
        """A test may have had another name."""
        return name in self._seen or not self._seen.isdisjoint(earlier.suite.identities(name))

    def _control_for(self, earlier: Earlier) -> Files:
        """A claim last passed on the last click's source. Other tests have their own."""
        head = self._record.head if self._record and earlier.claims else None
        is_other = head is not None and head.bundle.body != self._change.new.body
        return head.bundle.body if head and is_other else self._own_source(earlier)

    def _own_source(self, earlier: Earlier) -> Files:
        return (
            self._change.base_source if earlier.bundle is self._change.old else earlier.bundle.body
        )

    def _hold_the_rest_of_the_tree(self) -> None:
        """Hold the tree's tests that are no claims: new ones, edited ones and waiting ones."""
        change, record, now = self._change, self._record, self._change.results
        if change.current_run.results is None:
            return self._hold_the_suite()
        claimed = record.live.held.keys() if record else set[str]()
        red = [name for name in now.having(FAILED) if claimed.isdisjoint(now.identities(name))]
        red = [name for name in red if change.name_at_base(name) not in self._seen]
        errors = list(now.errors)
        if record:
            red, errors = (
                [name for name in names if not (name in record.failing or record.is_awaited(name))]
                for names in (red, errors)
            )
        for name in record.failing_on_the_default_branch([*red, *errors]) if record else ():
            self._inherited[name] = change.why(name)
            (red if name in red else errors).remove(name)
        told = [
            each.name
            for each in self.found.failures
            if each.claim or not change.base_tests_on_new_source
        ]
        for name in errors:
            if name in change.base_listing.errors:
                self._inherited[name] = change.why(name)
            elif not any(Results(errors=[name]).error_over(test) for test in told):
                self.found.failures.append(Failure(name, change.why(name)))
        if not red:
            return None
        names = {name: change.name_at_base(name) or name for name in red}
        names = {name: was for name, was in names.items() if was in change.base_listing.tests}
        control = change.earlier(names.values()).control(change.base_source, names, self._tests)
        for name, why in diagnose(red, change.current_run, change.reruns, now, control).items():
            self._weigh(Failure(name, change.why(name)), why)
        return None

    def _hold_the_suite(self) -> None:
        """The tool did not get to its end."""
        if self._change.base_run.results is not None and not self.found.failures:
            self.found.failures.append(Failure("", self._change.current_run.why("")))

    def _hold_claims_as_born(self, record: Record, done: list[EarlierRun]) -> None:
        """Run each claim that is in the tree among the files that it was born with.

        The base may hold a file that disarms a test without changing its identity. That does no
        harm until a later change breaks the source, and by then it is among the base's tests.
        """
        change, since = self._change, record.replayed_since
        if not (since and since.commit) or change.old.body == change.new.body:
            return
        groups = group_by_snapshot(record.current_claims(), self._tests.session.store)
        runs = [EarlierRun(e, self._tests) for e in groups if e.birth and not since.is_new(e.birth)]
        runs = [r for r in runs if not (r.has_current_files or any(d.covers(r) for d in done))]
        run_all(runs, self._tests)
        for run in runs:
            failed = (run.result.results or Results()).having(FAILED)
            names = [
                name for name in run.earlier.names if name in failed and name not in self._seen
            ]
            names = [name for name in names if not is_a_check(name)]
            for name, why in run.diagnose(names, change.old.body).items():
                if why.cause == Cause.BROKEN and why.passed_on_control:
                    self._weigh(Failure(name, run.why(name), earlier=run.earlier), why)

    def _weigh(self, failure: Failure, why: Diagnosis) -> None:
        """Decide what a test's failure means. This is the only place that does."""
        name, is_recorded = failure.name, failure.claim is not None
        self._seen |= {name, *([identity_of(failure.claim) or ""] if failure.claim else [])}
        text = "\n".join(filter(None, [failure.why, why.order_note]))
        if why.cause == Cause.BROKEN:
            if failure.why.startswith(STOPPED) and not (is_recorded or why.passed_on_control):
                self._inherited[name] = failure.why  # it may only be slow
            else:
                self.found.failures.append(replace(failure, why=text))
        elif why.cause == Cause.UNSTABLE and is_recorded:
            text += "\nIt varies on this candidate, and not on its parent."
            self.found.failures.append(replace(failure, why=text, is_unstable=True))
        elif why.cause == Cause.FLAKY and not is_recorded:
            self._flaky.append(name)
        elif why.cause == Cause.INHERITED and not is_recorded:
            self._inherited[name] = failure.why
        elif why.cause == Cause.INHERITED and (manifests := self._manifests_since_the_record()):
            text += f"\nIt passed on the record, and {first_few(manifests)} has changed since."
            self.found.failures.append(replace(failure, why=text))
        else:
            self._doubts.setdefault(why.cause, []).append(name)

    def _manifests_since_the_record(self) -> list[str]:
        head = self._record.head if self._record else None
        since_then = changed_manifests(head.bundle, self._tests) if head else []
        return sorted({*self._change.manifests, *since_then})

    def _sum_up(self) -> None:
        found, change = self.found, self._change
        for cause, names in self._doubts.items():
            remedy = "Try again, or mend the cause."
            if self._record:
                remedy += (
                    f' Or take it out on the record: physics click {kill_flags(names)} --why "…"'
                )
            found.unknown.append(
                Unchecked(f"{_DOUBTS[cause]}: {first_few(names)}.", remedy, (*names,))
            )
        if self._flaky:
            found.notes.append(f"Flaky, and so no witness: {first_few(self._flaky)}.")
        if change.has_a_base:
            self._account_for_the_base()
        found.notes += filter(None, [self._last_note])

    def _account_for_the_base(self) -> None:
        found, change, record = self.found, self._change, self._record
        if why := change.why_the_base_does_not_run():
            cause = f"The base's suite does not run here, so its tests could not be tried:\n{why}"
            remedy = "Install what the base's tests need too. Or merge a fix for them first."
            found.unknown.append(Unchecked(cause, remedy))
            return
        for name in change.base_listing.errors if change.manifests else ():
            if not ((record and name in record.failing) or change.has_fixed(name)):
                self._inherited.setdefault(name, change.base_run.why(name))
        waiting = [name for name in self._inherited if is_left_out(name, change.new)]
        inherited = _without(self._inherited, [*waiting, *(record.failing if record else ())])
        if change.current_run.results and not found.failures:
            results = change.results
            found.unknown += unexcused_failures(inherited, change, is_recorded=bool(record))
            found.unknown += [*stale_installs(change.old, self._tests), *lost_declarations(change)]
            found.unknown += unaccounted_files(
                change.old, results, self._tests, is_recorded=bool(record)
            )
        if excused := _without(inherited, (name for each in found.unknown for name in each.tests)):
            failures = count(len(excused), "failure")
            found.notes.append(
                f"The base is red: {failures} there, left aside: {first_few(excused)}."
            )
        elif not record and not change.base_listing.tests:
            found.notes.append("The base has no tests.")


_DOUBTS = {
    Cause.UNSTABLE: "These vary on the new source, not at the base",
    Cause.FLAKY: "Flaky, so these claims were not shown to hold",
    Cause.MASKED: "These do not pass, and may only be flaky",
    Cause.INHERITED: "These claims are red on the parent too, so the machine has changed",
}


def _without(tests: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    gone = set(names)
    return {name: why for name, why in tests.items() if name not in gone}
