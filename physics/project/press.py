"""One press of a project: run its suite, compare the runs with the record, and record them."""

from collections.abc import Sequence
from dataclasses import replace

from physics.core.bundle import COVERAGE
from physics.core.candidate import Candidate
from physics.core.claims.commitments import kill_for
from physics.core.claims.measures import TestClaim
from physics.core.delta import Delta, Departure
from physics.core.errors import Interrupted
from physics.core.ids import hash_value
from physics.core.results import Pressed
from physics.core.review import Finding, names_a_finding
from physics.core.test_results import FAILED, PASSED, Results, Summary, identity_of
from physics.core.words import abbreviate_list, pluralize
from physics.engine.session import Session
from physics.project.cache.selection import IncrementalRunner
from physics.project.comparison.change import Change
from physics.project.comparison.compare import compare
from physics.project.comparison.deltas import deltas_of
from physics.project.comparison.record import Record
from physics.project.comparison.toolchains import require_tools
from physics.project.comparison.verdicts import Comparison
from physics.project.kept.live_tests import LiveTests
from physics.project.live_claims import kill_targets, list_tests, live_tests
from physics.project.review import clicking
from physics.project.runs.executor import SuiteExecutor
from physics.project.runs.results import RunResult
from physics.project.runs.suite_run import SUITE_SCENARIO, SuiteRun, finish
from physics.runners import find_runner

_CAN_KEEP = (
    "Edits to tests can pass with no death, while each earlier version goes on running. For that,"
    " add `edits: keep` under `project` in physics-workspace/bundle.yaml. This is said once."
)


class Press:
    """One press of a project's candidate: run its suite, judge the runs, and record them.

    A click runs the suite a second time if every claim passed, and the two runs must agree on
    every claim. Another test that varies just does not become a claim.
    """

    def __init__(self, executor: SuiteExecutor, *, twice: bool) -> None:
        """Match the live claims against the candidate, and prepare one run, or two if `twice`.

        This raises `Unknown` if one of several suites lacks its tools. It may list the tests, and
        run those that the candidate's kills name.
        """
        require_tools(executor)
        candidate, session = executor.candidate, executor.session
        self._executor = executor
        self._twice = twice
        # Tests that are about to be killed must not run, so they have to be found beforehand.
        self._is_listed = bool(candidate.kills) or (twice and not candidate.bundle.keeps_tests)
        listing = list_tests(candidate, session) if self._is_listed else None
        self._live = live_tests(candidate, listing, session)
        numbers = (1, 2) if twice else (1,)
        self._attempts = [SuiteRun(executor, number, self._live.killed) for number in numbers]
        self._runs = self._attempts[:1]
        """These attempts count. The second does only if the first upheld every claim."""
        self._incremental: IncrementalRunner | None = None
        self._comparison = Comparison()
        self._cache_notes: list[str] = []

    def run(self) -> Pressed:
        """Run the suite, judge it, add the runs and deltas to the ledger, and return the outcome.

        After Ctrl-C, a finished first run is still recorded.
        """
        try:
            self._run_suite()
            results = [run.results for run in self._runs if run.results]
            has_finished = len(results) == len(self._runs)
            if has_finished:
                self._judge(results)
        except Interrupted:
            self._attempts[0].record_contact()
            raise
        outcomes = self._record()
        pressed = self._combine(outcomes)
        if not has_finished:
            return pressed
        pressed = self._with_test_counts(pressed, results, all(one.cached for one in outcomes))
        return self._with_tables(pressed) if self._twice else self._with_note_on_deaths(pressed)

    def _run_suite(self) -> None:
        """Finish the first run, and for a click the second too if the first upheld every claim."""
        executor, first = self._executor, self._attempts[0]
        self._incremental = _start_runs(self._attempts, executor, self._live)
        if first.results and not self._is_listed:
            self._live = live_tests(executor.candidate, first.results, executor.session)
        if self._twice and _upholds_claims(first, self._live):
            self._runs = self._attempts
            finish(self._runs)

    def _judge(self, results: Sequence[Results]) -> None:
        """Compare a run with the record, give it its deltas, and update the test cache."""
        last, incremental = self._runs[-1], self._incremental
        is_green = len(self._runs) > 1 and _upholds_claims(last, self._live)
        if incremental and is_green:
            self._cache_notes = incremental.save(results)
        # The first run has the written order. The second is judged only if a claim failed in it.
        run = self._runs[0] if is_green else last
        # The cache describes this candidate only if it has just been saved.
        up_to_date = incremental if is_green else None
        self._comparison = _compare(run, self._live, up_to_date, with_rules=is_green)
        if not (run.deltas or self._comparison.unknown):
            last.deltas += _no_claims_deltas(last, results, self._live)
        if incremental and run.deltas:
            incremental.save_failures([delta.cites for delta in run.deltas if delta.cites])

    def _record(self) -> list[Pressed]:
        """Add the runs to the ledger, and return the outcome of each one that counts."""
        outcomes = [run.record() for run in self._runs]
        for unneeded in self._attempts[len(self._runs) :]:
            if not unneeded.contacts.cached:  # It may have run beside the first.
                unneeded.record_contact()
        return outcomes

    def _combine(self, outcomes: Sequence[Pressed]) -> Pressed:
        """Return one outcome for the press, with the comparison's notes, findings and unknowns.

        It is based on the first of the runs' outcomes that is not green, or else on the last.
        """
        comparison = self._comparison
        pressed = next((one for one in outcomes if one.deltas or not one.is_settled), outcomes[-1])
        notes = (
            *map(str, comparison.unknown),
            *pressed.notes,
            *self._cache_notes,
            *comparison.notes,
            *_note_on_keeping_tests(self._executor.candidate, self._executor.session),
        )
        pressed = replace(
            pressed,
            notes=notes,
            cached=outcomes[0].cached,
            cpu_s=outcomes[0].cpu_s,
            unknowns=tuple(comparison.unknown),
            findings=tuple(comparison.findings),
            renamed=tuple(comparison.renames),
            searched=comparison.searched,
            same=self._executor.session.options.same,
        )
        if comparison.unknown and not pressed.deltas:
            return replace(pressed, unknown=1, undecided=(SUITE_SCENARIO.id,))
        return pressed

    def _with_test_counts(
        self, pressed: Pressed, results: Sequence[Results], is_from_the_ledger: bool
    ) -> Pressed:
        """Return the outcome with its summary of the tests, and how many of them really ran."""
        total = len(results[0].tests) - len(results[0].left_out)
        if is_from_the_ledger:
            cached = total
        else:
            cached = self._incremental.cached_count if self._incremental else 0
        summary = _summary(results, self._live)
        return replace(pressed, tests=summary, tests_run=total - cached, tests_cached=cached)

    def _with_tables(self, pressed: Pressed) -> Pressed:
        """Store a green click's tables of traces, and return the outcome with their ids.

        A sha needs those. An outcome that is not green is returned as it is.
        """
        if pressed.deltas or not pressed.is_settled:
            return pressed
        assert self._runs == self._attempts, "A claim that did not pass is a delta, or is unknown."
        tables = [run.contacts.store_table() for run in self._runs]
        return replace(pressed, table=tables[0], samples=tuple(tables))

    def _with_note_on_deaths(self, pressed: Pressed) -> Pressed:
        """Return a press's outcome with a warning of the claims that a click would let die."""
        if not (dying := self._live.dying):
            return pressed
        note = f"{pluralize(len(dying), 'claim')} would die: {abbreviate_list(dying.values())}."
        return replace(pressed, notes=(*pressed.notes, note))


def _upholds_claims(run: SuiteRun, live: LiveTests) -> bool:
    """Return whether a run finished, and every claim among the current tests passed in it."""
    return bool(run.results) and not run.deltas and not _contradicted(run, live)


def _contradicted(run: SuiteRun, live: LiveTests) -> list[str]:
    """Return the identities of the claims, other than kept ones, whose tests did not pass."""
    names = run.results.names if run.results else {}
    current = (identity for identity in live.held if identity not in live.kept)
    return run.contradicted([TestClaim(identity, names.get(identity, "")) for identity in current])


def _compare(
    run: SuiteRun, live: LiveTests, incremental: IncrementalRunner | None, *, with_rules: bool
) -> Comparison:
    """Compare a run with the record, add the deltas to the run, and return the comparison."""
    explanations = run.result.explanations
    excused = kill_targets(run.candidate, run.session).unclicked
    record = Record(live, run.executor, excused, _contradicted(run, live))
    change = _change(record, run.result, incremental)
    for name in sorted(change.results.having(FAILED)):
        if name in explanations:
            run.executor.announcements.failed(name, explanations[name])

    def rules(so_far: Comparison) -> list[Finding]:
        """Apply the review's rules, which are costly, only to a change whose tests all pass."""
        is_wanted = with_rules and change.has_a_base and not so_far.failures
        return clicking.findings(change) if is_wanted else []

    comparison = compare(change, record, rules)
    run.deltas += deltas_of(comparison.failures, run, live)
    run.deltas += _recorded_instability(run, live)
    if comparison.unknown:
        run.never_cache()  # The next attempt must really run, or it could never settle.
    comparison = _enforce_findings(comparison, change, record)
    run.deltas += map(clicking.as_delta, comparison.findings)
    return comparison


def _recorded_instability(run: SuiteRun, live: LiveTests) -> list[Delta]:
    """Return the delta of a claim that once varied on these files, so that no retry clears it."""
    recorded = run.session.state.unstable.get(run.executor.body.runnable.key)
    if not recorded:
        return []
    held = {hash_value("claim", live.claims[identity][0].value) for identity in live.held}
    reported = {delta.claim for delta in run.deltas}
    return [Delta.from_json(recorded)] if recorded["claim"] in held - reported else []


def _enforce_findings(comparison: Comparison, change: Change, record: Record) -> Comparison:
    """Return the comparison with only the findings that block, and the others turned into notes.

    Findings block under `edits: keep`. In a replay the base's setting counts too, so that a branch
    cannot switch the rules off for itself. What `--same` finds always blocks.
    """
    findings, is_a_replay = comparison.findings, bool(record.replayed_since)
    can_block = change.new.keeps_tests or (is_a_replay and change.old.keeps_tests)
    enforced = [one for one in findings if can_block or clicking.is_a_difference(one)]
    blocking = []
    if enforced:
        blocking = clicking.unaccepted(enforced, record.accepted, change.executor.candidate.allow)
    notes = [clicking.as_note(one) for one in findings if one.is_a_note or one not in enforced]
    if blocking and not is_a_replay:
        notes.append(clicking.remedy_for(blocking))
    return replace(comparison, findings=blocking, notes=[*comparison.notes, *notes])


def _change(
    record: Record, current_run: RunResult | None, incremental: IncrementalRunner | None
) -> Change:
    """Return the change from the record's base to the candidate, using the cache if it applies."""
    base, listing = record.base() or (None, None)
    change = Change(
        base,
        record.executor,
        record.executor.session.options.only,
        base_listing=listing,
        current_run=current_run,
        killed=record.live.killed,
    )
    if incremental and base and not record.base_commit:
        change.use_cache(incremental.cached, incremental.traced)
    return change


def _start_runs(
    runs: Sequence[SuiteRun], executor: SuiteExecutor, live: LiveTests
) -> IncrementalRunner | None:
    """Finish the first run, and the second too if that costs no more time.

    Return the runner that can skip cached tests, if the project's test runner supports that.
    """
    first, session = runs[0], executor.session
    analysis = find_runner(executor.candidate.bundle.carrier).dependency_analysis
    incremental = IncrementalRunner(executor, analysis, live.killed) if analysis else None
    # A run that the ledger has is finished already. If it failed, no second run is needed.
    has_failed = first.is_finished and _has_a_failed_claim(first, live)
    is_decided = has_failed or all(run.is_finished for run in runs)
    if len(runs) > 1 and not is_decided:
        session.executor.pool.prepare(2)
    results = []
    if incremental and session.options.cache and not is_decided:
        results = incremental.run(len(runs))
    for run, result in zip(runs, results, strict=False):
        if not run.is_finished:
            run.result = result
    can_overlap = executor.runs_at_once > 1 and not (results or has_failed)
    finish(runs if len(results) == len(runs) or can_overlap else [first])
    return incremental


def _has_a_failed_claim(run: SuiteRun, live: LiveTests) -> bool:
    """Return whether a run did not finish, or some live claim failed in it."""
    results = run.results
    return not results or any(
        results.tests[name][1] in live.claims for name in results.having(FAILED)
    )


def accepted_findings(live: LiveTests, executor: SuiteExecutor) -> list[str]:
    """Return the labels of the findings that a candidate's kills name.

    Looking for the findings runs tests, so it is done only if some kill names one.
    """
    if not (kills := [kill for kill in executor.candidate.kills if names_a_finding(kill.pattern)]):
        return []
    change = _change(Record(live, executor), None, None)
    found = clicking.findings(change) if change.has_a_base else []
    return [finding.label for finding in found if kill_for(finding.label, kills)]


def _note_on_keeping_tests(candidate: Candidate, session: Session) -> list[str]:
    """Return a note that offers `edits: keep`, once, to a project whose settings make no choice.

    A replay saves nothing, and so says nothing.
    """
    store = session.store
    if candidate.bundle.keeps_tests or not session.commit or store.index.recall(_CAN_KEEP):
        return []
    store.index.remember(_CAN_KEEP, True)
    settings = store.object(store.tree(candidate.tree)["bundle.yaml"].id)
    return [] if b"edits:" in settings else [_CAN_KEEP]


def _no_claims_deltas(run: SuiteRun, runs: Sequence[Results], live: LiveTests) -> list[Delta]:
    """Return a delta if no test is a claim or would become one, since nothing could then fail."""
    if live.held or any(map(identity_of, live.births(runs))):
        return []
    waiting = [f"{outcome} {name}" for name, outcome in _summary(runs, live).waiting.items()]
    why = f"no test is a claim, so nothing watches the suite: {abbreviate_list(waiting)}"
    if not waiting:
        why += "it has no test"
    detail = f"{why}\n  add a test that passes every time"
    return [Delta(COVERAGE, Departure.UNWATCHED, detail, None, SUITE_SCENARIO.id, run.trace_id)]


def _summary(runs: Sequence[Results], live: LiveTests) -> Summary:
    """Return which tests passed in every run, which are not claims yet, and which are born."""
    first, births = runs[0], tuple(live.births(runs))
    waiting = dict.fromkeys(first.errors, FAILED) | dict.fromkeys(first.uncollected, "skipped")
    kept = tuple(claim for claims in live.kept.values() for claim in claims)
    passed = []
    for name, (outcome, _) in sorted(first.agreed_with(runs[1:]).items()):
        if outcome == PASSED:
            passed.append(name)
        elif live.held.keys().isdisjoint(first.identities(name)):
            waiting[name] = outcome
    return Summary(tuple(passed), waiting, births, tuple(live.revived), kept)
