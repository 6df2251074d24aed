"""The one comparison of a change with its base. A review, a click and a check all make it.

It fails closed: what ran and went wrong is a failure, and what should have run is unknown. Each
step here finds some tests that do not pass and has them diagnosed. `Verdicts` says what that means.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from physics.core.bundle import Files
from physics.core.review import Finding, IncompleteCheck
from physics.core.test_results import FAILED, PASSED, Results, identity_of
from physics.core.words import pluralize
from physics.inputs.lookup import recorded_candidate
from physics.project.comparison.accounting import is_left_out
from physics.project.comparison.change import Change
from physics.project.comparison.diagnosis import Cause, Control, Diagnosis, diagnose
from physics.project.comparison.earlier import EarlierRun, EarlierTests, group_by_snapshot, run_all
from physics.project.comparison.record import Record
from physics.project.comparison.verdicts import Comparison, Failure, Verdicts
from physics.project.differences.judging import add_differences
from physics.project.runs.executor import SuiteExecutor
from physics.runners.versions import is_a_check


def compare(
    change: Change,
    record: Record | None,
    rules: Callable[[Comparison], Iterable[Finding]],
) -> Comparison:
    """Check the current and earlier tests on the new source, apply some rules, and then search.

    `rules` is given what the tests showed, and returns its findings. A review has no `record`.
    """
    comparison = _check_tests(change, record)
    comparison.findings += rules(comparison)
    add_differences(comparison, change, record)
    comparison.unknown += change.unknown
    if late := change.mutant_counts["late"]:
        cause = f"--budget ended before {pluralize(late, 'planted bug')} could be tried."
        comparison.unknown.append(IncompleteCheck(cause, "Run it again without --budget."))
    return comparison


def _check_tests(change: Change, record: Record | None) -> Comparison:
    """Check every test that the change must pass, starting with the claims.

    A test is judged by the first step that meets it, so the strictest steps come first.
    """
    verdicts = Verdicts(change, record)
    if record:
        _check_current_claims(change, record, verdicts)
    kept_runs, base_runs = _run_earlier_tests(change, record)
    runs = [*kept_runs, *base_runs]
    for run in runs:
        _check_earlier_tests(run, change, record, verdicts)
    if change.has_a_base:
        _check_other_current_tests(change, record, verdicts)
    if record and record.replayed_since and not verdicts.failures:
        _check_claims_as_born(change, record, runs, verdicts)
    comparison = verdicts.sum_up()
    passed = sum(run.result.passed(name) for run in base_runs for name in run.earlier.names)
    if passed and record and record.replayed_since:
        comparison.notes.append(f"{pluralize(passed, 'earlier test')} ran against this source.")
    return comparison


def _check_current_claims(change: Change, record: Record, verdicts: Verdicts) -> None:
    """Judge each claim that is among the current tests and did not pass."""
    results = change.results
    claims = {identity_of(claim) or "": claim for claim in record.current_claims()}
    failed = {}
    for identity in record.contradicted:
        name = results.names.get(identity)
        if name and results.outcome(name) == FAILED:
            failed[name] = identity
        else:
            # A test that was skipped or did not load is no matter of chance, so it is not rerun.
            name = name or record.live.name(identity)
            verdicts.judged |= {name, identity}
            verdicts.failures.append(Failure(name, change.why(name), claims[identity]))
    if not failed:
        return
    control = _last_click_as_control(failed, change, record)
    diagnoses = diagnose(failed, change.current_run, change.reruns, results, control)
    for name, identity in failed.items():
        # A test that has no diagnosis has passed since, so it is flaky.
        diagnosis = diagnoses.get(name, Diagnosis(Cause.FLAKY))
        verdicts.judge(Failure(name, change.why(name), claims[identity]), diagnosis)


def _last_click_as_control(
    failed: dict[str, str], change: Change, record: Record
) -> Control | None:
    """Return a control for some failed claims: the same tests on the last click's source.

    `failed` has each claim's identity by the name of its test. Return None if there was no click,
    if it has the candidate's own files, or if its source cannot be read.
    """
    head = record.head
    if not (head and head.birth) or head.bundle.id == change.new.id:
        return None
    names_then = head.suite.names
    names = {name: names_then[claim] for name, claim in failed.items() if claim in names_then}
    executor = change.executor  # This one's workers are warm.
    new, old = ((side.needs, side.budgets, side.project) for side in (change.new, head.bundle))
    if new != old:
        # Tighter settings are part of the change, so they must not fail its control too.
        session = executor.session
        executor = SuiteExecutor(
            recorded_candidate(head.birth["candidate"], store=session.store), session
        )
    return replace(head, places=head.suite.case_positions).control(
        head.bundle.body, names, executor
    )


def _run_earlier_tests(
    change: Change, record: Record | None
) -> tuple[list[EarlierRun], list[EarlierRun]]:
    """Run all earlier tests on the new source, side by side with the current ones.

    Return the runs of the kept claims, and the runs of the base's and the default branch's tests.
    """
    executor = change.executor
    kept = [claim for claims in record.live.kept.values() for claim in claims] if record else []
    snapshots = group_by_snapshot(kept, executor.session.store)
    kept_runs = [EarlierRun(earlier, executor) for earlier in snapshots]
    if not record and change.old.derive == change.new.derive:
        # The base's tests will need no run of their own, so their listing can take that place.
        executor.in_parallel([lambda: change.current_run, lambda: change.base_listing])
    base_tests = _base_tests(change, record)
    groups = [base_tests, record.unclicked_tests() if record else None]
    base_runs = [EarlierRun(group, executor) for group in groups if group and group.names]
    # The current suite's run can stand in for one with the same files, unless it skips some
    # of that run's tests as killed.
    killed = set(change.killed)
    separate = [
        run
        for run in base_runs
        if not run.has_current_files or not killed.isdisjoint(run.earlier.names)
    ]
    tasks = [run.run for run in (*kept_runs, *separate)]
    executor.in_parallel([lambda: change.current_run, *tasks])
    for run in base_runs:
        if run not in separate:
            run.reuse(change.current_run)
        elif run.earlier is base_tests:
            change.base_tests_on_new_source = run.result
    return kept_runs, base_runs


def _base_tests(change: Change, record: Record | None) -> EarlierTests | None:
    """Return the base's tests to run on the new source, or None if no source or manifest changed.

    Even unchanged tests run again among the base's files, because no identity covers all that one
    test file may do to another.
    """
    if change.old.body == change.new.body and not change.manifests:
        return None
    listing = change.base_listing
    names = list(listing.tests)
    if record:
        skipped = record.killed_among(listing)
    else:
        # With no record of deaths, only the base's own settings can leave a test out.
        skipped = {name for name in change.killed if is_left_out(name, change.old)}
    # A check of the source, such as a linter's, has just run in the current suite.
    skipped.update(name for name in names if is_a_check(name) and name in change.results.tests)
    last_click = None
    if record and not record.base_commit:
        # The base is the last click. So its outcomes are known, its kept claims run separately,
        # and the cache may know which tests the change cannot affect.
        last_click = record.head.birth if record.head else None
        names = listing.having(PASSED)
        skipped.update(listing.names.get(identity, "") for identity in record.live.kept)
        if change.affected:
            skipped |= set(change.results.having(PASSED)).difference(change.affected.tests)
    return replace(change.earlier(name for name in names if name not in skipped), birth=last_click)


def _check_earlier_tests(
    run: EarlierRun, change: Change, record: Record | None, verdicts: Verdicts
) -> None:
    """Judge each test that did not pass in a run of earlier tests."""
    earlier = run.earlier
    names = run.not_passed()
    if not earlier.claims:
        # A kept claim is a version of its own. Another test may have been judged already, perhaps
        # under another name.
        names = [
            name
            for name in names
            if verdicts.judged.isdisjoint([name, *earlier.suite.identities(name)])
        ]
    # One failure decides a click. A review goes on, since it reports on each test.
    is_settled = bool(verdicts.failures and record)
    control = _control_source(earlier, change, record)
    for name, diagnosis in run.diagnose(names, control, is_settled=is_settled).items():
        claim = earlier.claims.get(name)
        has_passed = claim or earlier.birth or diagnosis.passed_on_control
        # A test that neither passes nor fails at the base was skipped there, and shows nothing.
        if has_passed or diagnosis.cause == Cause.INHERITED:
            verdicts.judge(Failure(name, run.why(name), claim, earlier), diagnosis)


def _control_source(earlier: EarlierTests, change: Change, record: Record | None) -> Files:
    """Return the source on which some earlier tests should pass, to compare a failure with.

    A kept claim last passed on the last click's source. Other tests get their own snapshot's, and
    so does a kept claim if the last click's source is the new one.
    """
    head = record.head if record and earlier.claims else None
    if head and head.bundle.body != change.new.body:
        return head.bundle.body
    return change.base_source if earlier.bundle is change.old else earlier.bundle.body


def _check_other_current_tests(change: Change, record: Record | None, verdicts: Verdicts) -> None:
    """Judge the failures among the current tests that are not claims, such as new ones."""
    if change.current_run.results is None:
        # The suite did not finish. That is the change's doing only if the base's suite does,
        # and it is worth saying only if no failure explains it.
        if change.base_run.results is not None and not verdicts.failures:
            verdicts.failures.append(Failure("", change.current_run.why("")))
        return
    results = change.results
    claimed = record.live.held.keys() if record else set[str]()
    failed = [
        name
        for name in results.having(FAILED)
        if claimed.isdisjoint(results.identities(name))
        and change.name_at_base(name) not in verdicts.judged
    ]
    unloaded = list(results.errors)
    if record:
        failed = [name for name in failed if not record.expects_to_fail(name)]
        unloaded = [name for name in unloaded if not record.expects_to_fail(name)]
        for name in record.failing_on_the_default_branch([*failed, *unloaded]):
            verdicts.inherited[name] = change.why(name)
            (failed if name in failed else unloaded).remove(name)
    _check_unloaded_files(unloaded, change, verdicts)
    if not failed:
        return
    base_names = {name: change.name_at_base(name) or name for name in failed}
    base_names = {name: old for name, old in base_names.items() if old in change.base_listing.tests}
    at_base = change.earlier(base_names.values())
    control = at_base.control(change.base_source, base_names, change.executor)
    diagnoses = diagnose(failed, change.current_run, change.reruns, results, control)
    for name, diagnosis in diagnoses.items():
        verdicts.judge(Failure(name, change.why(name)), diagnosis)


def _check_unloaded_files(paths: Sequence[str], change: Change, verdicts: Verdicts) -> None:
    """Add a failure for each test file in `paths` that loaded at the base and does not now.

    A file is passed over if one of its tests has a failure already, unless that test is the base's
    and ran from its own files. A file that did not load at the base either is noted as inherited.
    """
    reported = [
        failure.name
        for failure in verdicts.failures
        if failure.claim or not change.base_tests_on_new_source
    ]
    for path in paths:
        if path in change.base_listing.errors:
            verdicts.inherited[path] = change.why(path)
        elif not any(Results(errors=[path]).collection_error_for(test) for test in reported):
            verdicts.failures.append(Failure(path, change.why(path)))


def _check_claims_as_born(
    change: Change, record: Record, done: Sequence[EarlierRun], verdicts: Verdicts
) -> None:
    """Run the current claims among the test files of their first click, and judge regressions.

    The base may hold a file that disarms a test without changing its identity. That does no harm
    until a later change breaks the source, and by then the file is among the base's tests.

    This is done only in a replay against a revision whose source differs. Claims that the branch
    itself added are skipped, and so are those that a `done` run covers.
    """
    since, executor = record.replayed_since, change.executor
    if not (since and since.commit) or change.old.body == change.new.body:
        return
    runs = []
    for earlier in group_by_snapshot(record.current_claims(), executor.session.store):
        if earlier.birth and not since.is_new(earlier.birth):  # The branch's own are not believed.
            run = EarlierRun(earlier, executor)
            if not (run.has_current_files or any(other.covers(run) for other in done)):
                runs.append(run)
    run_all(runs, executor)
    for run in runs:
        failed = (run.result.results or Results()).having(FAILED)
        names = [
            name
            for name in run.earlier.names
            if name in failed and name not in verdicts.judged and not is_a_check(name)
        ]
        for name, diagnosis in run.diagnose(names, change.old.body).items():
            # Old files may have stopped working long ago, so only a clear regression counts.
            if diagnosis.cause == Cause.BROKEN and diagnosis.passed_on_control:
                verdicts.judge(Failure(name, run.why(name), earlier=run.earlier), diagnosis)
