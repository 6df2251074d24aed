"""The evaluator of a project: its suite runs once or twice, and is held against the live tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from physics.core.bundle import COVERAGE
from physics.core.candidate import Candidate
from physics.core.claims.commitments import Unmet, kill_for
from physics.core.claims.measures import TestClaim
from physics.core.delta import Delta, Departure
from physics.core.errors import Interrupted, Refusal
from physics.core.ids import hash_value
from physics.core.results import Pressed
from physics.core.review import Finding, names_a_finding
from physics.core.scenario import Scenario
from physics.core.test_results import FAILED, PASSED, Results, Summary, identity_of
from physics.core.words import count, first_few
from physics.engine.session import Born, Session
from physics.project.cache.selection import IncrementalRunner
from physics.project.cache.store import ResultCache
from physics.project.comparison.change import Change
from physics.project.comparison.compare import Comparison, compare
from physics.project.comparison.deltas import deltas_of
from physics.project.comparison.record import Record
from physics.project.comparison.toolchains import require_tools
from physics.project.kept.deaths import KillTargets, resolve_kills
from physics.project.kept.implied import implied_claims
from physics.project.kept.live_tests import KeptLiveTests, LiveTests
from physics.project.review import clicking
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.recorded import results_of
from physics.project.runs.results import RunResult
from physics.project.runs.suite_run import SUITE_SCENARIO, SuiteRun, finish
from physics.runners import find_runner

_CAN_KEEP = (
    "Edits to tests can pass with no death, while each earlier version goes on running. For that,"
    " add `edits: keep` under `project` in physics-workspace/bundle.yaml. This is said once."
)


class Suites:
    order = 2

    def lacking(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        if candidate.bundle.keeps_tests and not candidate.kills:
            return []
        live, dead = (
            live_tests(candidate, listed(candidate, session), session),
            _killed(candidate, session),
        )
        labels = [
            *dead.unclicked,
            *dead.unborn,
            *_accepted(live, SuiteExecutor(candidate, session)),
        ]
        unmet = {each.label: each for each in live.unmet()}
        return list((unmet | {e: Unmet(e, (), "") for e in labels if e not in unmet}).values())

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        if [scenario.id for scenario in scenarios] != [SUITE_SCENARIO.id]:
            raise Refusal("An adopted project has one scenario: its suite.", "Add a test to it.")
        for candidate in candidates:
            yield [_press(candidate, session, twice=twice)]

    def born(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> Born:
        if (summary := pressed.tests) is None:
            return Born()
        tests, births = SuiteExecutor(pressed.candidate, session), summary.births
        return Born(
            births,
            summary.revived,
            implied_claims(summary.kept, births, tests.candidate.bundle, tests),
        )


SUITES = Suites()


def listed(candidate: Candidate, session: Session) -> Results | None:
    """A candidate's tests, if any test is live that it could lack. None if they do not load."""
    if not any(map(identity_of, session.state.live)):
        return None
    require_tools(tests := SuiteExecutor(candidate, session))
    return ResultCache(tests).list_tests(candidate.bundle.body, Suite.of(candidate.bundle))


def live_tests(candidate: Candidate, results: Results | None, session: Session) -> LiveTests:
    store, live = session.store, session.state.live
    head = store.click_of(session.state.head) if results else None
    before = results_of(head, store) if head else Results()
    dead = _killed(candidate, session)
    if not candidate.bundle.keeps_tests:
        return LiveTests(candidate, live, results, before, dead.unborn)
    now, then = candidate.bundle.derive, store.bundle(head["bundle"]).derive if head else {}
    edited = {path for path, file in then.items() if now.get(path) != file}
    keeping = KeptLiveTests(candidate, live, results, before, dead.unborn)
    keeping.dying, keeping.reborn, keeping.edited = dead.claims, dead.reborn, edited
    return keeping


def _killed(candidate: Candidate, session: Session) -> KillTargets:
    def work_out() -> KillTargets:
        if not candidate.kills or (results := listed(candidate, session)) is None:
            return KillTargets()
        head = session.store.click_of(state.head)
        before = results_of(head, session.store) if head else Results()
        live = KeptLiveTests(candidate, state.live, results, before)
        live.dying = {}
        return resolve_kills(live, results, SuiteExecutor(candidate, session))

    state = session.state
    key = "killed", candidate.id, state.head, len(state.ended)
    if key not in session.memo:
        session.memo[key] = work_out()
    dead: KillTargets = session.memo[key]
    return dead


def _press(candidate: Candidate, session: Session, *, twice: bool) -> Pressed:
    """Run the suite, again if every claim passed, and compare the last run with the record.

    The two runs of a click must agree on every claim. Another test that varies just waits.
    """
    tests, bundle = SuiteExecutor(candidate, session), candidate.bundle
    require_tools(tests)
    is_listed = candidate.kills or (twice and not bundle.keeps_tests)
    live = live_tests(candidate, listed(candidate, session) if is_listed else None, session)
    both = [SuiteRun(tests, attempt, live.killed) for attempt in (1, 2)[: 1 + twice]]
    runs, comparison, notes = both[:1], Comparison(), list[str]()
    try:
        few = _begin(both, tests, live)
        if both[0].results and not is_listed:
            live = live_tests(candidate, both[0].results, session)
        if twice and _holds_its_claims(both[0], live):
            runs = both
            finish(runs)
        results = [run.results for run in runs if run.results]
        if len(results) == len(runs):
            is_green = len(runs) > 1 and _holds_its_claims(runs[-1], live)
            notes += few.save(results) if few and is_green else []
            run = runs[0] if is_green else runs[-1]
            comparison = _compare(run, live, few if is_green else None, with_rules=is_green)
            if not (run.deltas or comparison.unknown):
                runs[-1].deltas += _unwatched(runs[-1], results, live)
            if few and run.deltas:
                few.save_failures([delta.cites for delta in run.deltas if delta.cites])
    except Interrupted:
        both[0].record_contact()
        raise
    presses = [run.record() for run in runs]
    for unneeded in (run for run in both[len(runs) :] if not run.contacts.cached):
        unneeded.record_contact()
    pressed = next((each for each in presses if each.deltas or not each.is_settled), presses[-1])
    notes = [*map(str, comparison.unknown), *pressed.notes, *notes, *comparison.notes]
    notes += _told_once(candidate, session)
    pressed = replace(pressed, notes=tuple(notes), cached=presses[0].cached, cpu_s=presses[0].cpu_s)
    pressed = replace(pressed, unknowns=tuple(comparison.unknown), findings=(*comparison.findings,))
    if comparison.unknown and not pressed.deltas:
        pressed = replace(pressed, unknown=1, undecided=(SUITE_SCENARIO.id,))
    if len(results) < len(runs):
        return pressed
    total = len(results[0].tests) - len(results[0].left_out)
    spared = total if all(each.cached for each in presses) else few.cached_count if few else 0
    summary = _summary(results, live)
    pressed = replace(pressed, tests=summary, tests_run=total - spared, tests_cached=spared)
    if not twice and live.dying:
        dying = f"{count(len(live.dying), 'claim')} would die: {first_few(live.dying.values())}."
        return replace(pressed, notes=(*pressed.notes, dying))
    if twice and pressed.is_settled and not pressed.deltas:
        assert len(runs) == len(both), "a claim that did not pass is a delta, or is unknown"
        tables = [run.contacts.store_table() for run in runs]
        return replace(pressed, table=tables[0], samples=tuple(tables))
    return pressed


def _holds_its_claims(run: SuiteRun, live: LiveTests) -> bool:
    """Whether it got to its end, and every claim whose test is in the tree passed."""
    return bool(run.results) and not run.deltas and not _contradicted(run, live)


def _contradicted(run: SuiteRun, live: LiveTests) -> list[str]:
    """Return the identities of the claims, other than kept ones, whose tests did not pass."""
    names = run.results.names if run.results else {}
    current = (identity for identity in live.held if identity not in live.kept)
    return run.contradicted([TestClaim(identity, names.get(identity, "")) for identity in current])


def _compare(
    run: SuiteRun, live: LiveTests, few: IncrementalRunner | None, *, with_rules: bool
) -> Comparison:
    """Give the run its deltas. Of the comparison's findings, only those that stand are left."""
    tests, explanations = run.executor, run.result.explanations
    excused = _killed(run.candidate, run.session).unclicked
    on_record = Record(live, tests, excused, _contradicted(run, live))
    change = _change(on_record, run.result, few)
    for name in sorted(filter(explanations.__contains__, change.results.having(FAILED))):
        tests.announcements.failed(name, explanations[name])

    def rules(so_far: Comparison) -> list[Finding]:
        is_wanted = with_rules and change.has_a_base and not so_far.failures
        return clicking.findings(change) if is_wanted else []

    comparison = compare(change, on_record, rules)
    run.deltas += deltas_of(comparison.failures, run, live)
    if seen := run.session.state.unstable.get(tests.body.runnable.key):
        digests = {hash_value("claim", live.claims[i][0].value) for i in live.held}
        if seen["claim"] in digests - {delta.claim for delta in run.deltas}:
            run.deltas.append(Delta.from_json(seen))
    if comparison.unknown:
        run.never_cache()
    found = comparison.findings
    binds = change.new.keeps_tests or (on_record.replayed_since and change.old.keeps_tests)
    red = clicking.unaccepted(found, on_record.accepted, run.candidate.allow) if binds else []
    run.deltas += map(clicking.as_delta, red)
    comparison.notes += [clicking.as_note(each) for each in found if each.is_a_note or not binds]
    comparison.notes += [clicking.way_out(red)] * bool(red and not on_record.replayed_since)
    return replace(comparison, findings=red)


def _change(on_record: Record, ran: RunResult | None, few: IncrementalRunner | None) -> Change:
    """A run that watched the lines which are new since the last click spares another."""
    base, listed = on_record.base() or (None, None)
    change = Change(base, on_record.executor, listed=listed, ran=ran, out=on_record.live.killed)
    if few and base and not on_record.base_commit:
        change.use_cache(few.cached, few.traced)
    return change


def _begin(
    runs: Sequence[SuiteRun], tests: SuiteExecutor, live: LiveTests
) -> IncrementalRunner | None:
    """Finish the first run, and the second too if that costs no more time."""
    dependency_analysis, first = (
        find_runner(tests.candidate.bundle.carrier).dependency_analysis,
        runs[0],
    )
    few = (
        IncrementalRunner(tests, dependency_analysis, live.killed) if dependency_analysis else None
    )
    is_red = first.is_finished and _has_a_red_claim(first, live)
    is_known = is_red or all(run.is_finished for run in runs)
    if len(runs) > 1 and not is_known:
        tests.session.executor.pool.prepare(2)
    selected = few.run(len(runs)) if few and tests.session.options.cache and not is_known else []
    for run, result in zip(runs, selected, strict=False):
        if not run.is_finished:
            run.result = result
    at_once = len(selected) == len(runs) or (tests.runs_at_once > 1 and not (selected or is_red))
    finish(runs if at_once else [first])
    return few


def _has_a_red_claim(run: SuiteRun, live: LiveTests) -> bool:
    results = run.results
    return not results or any(results.tests[n][1] in live.claims for n in results.having(FAILED))


def _accepted(live: LiveTests, tests: SuiteExecutor) -> list[str]:
    """Return the labels of the findings that a candidate's kills name."""
    if not (kills := [kill for kill in tests.candidate.kills if names_a_finding(kill.pattern)]):
        return []
    change = _change(Record(live, tests), None, None)
    found = clicking.findings(change) if change.has_a_base else []
    return [each.label for each in found if kill_for(each.label, kills)]


def _told_once(candidate: Candidate, session: Session) -> list[str]:
    """For a project whose settings make no choice. A replay keeps no memory, and says nothing."""
    store = session.store
    if candidate.bundle.keeps_tests or not session.commit or store.index.recall(_CAN_KEEP):
        return []
    store.index.remember(_CAN_KEEP, True)
    settings = store.object(store.tree(candidate.tree)["bundle.yaml"].id)
    return [] if b"edits:" in settings else [_CAN_KEEP]


def _unwatched(run: SuiteRun, runs: Sequence[Results], live: LiveTests) -> list[Delta]:
    """A suite in which no test is a claim, or would become one, could never be red."""
    if live.held or any(map(identity_of, live.births(runs))):
        return []
    waiting = [f"{outcome} {name}" for name, outcome in _summary(runs, live).waiting.items()]
    why = f"no test is a claim, so nothing watches the suite: {first_few(waiting)}"
    why += "" if waiting else "it has no test"
    detail = f"{why}\n  add a test that passes every time"
    return [Delta(COVERAGE, Departure.UNWATCHED, detail, None, SUITE_SCENARIO.id, run.trace_id)]


def _summary(runs: Sequence[Results], live: LiveTests) -> Summary:
    first, births = runs[0], tuple(live.births(runs))
    waiting = dict.fromkeys(first.errors, FAILED) | dict.fromkeys(first.uncollected, "skipped")
    passed, kept = [], tuple(commitment for its in live.kept.values() for commitment in its)
    for name, (outcome, _) in sorted(first.agreed_with(runs[1:]).items()):
        if outcome == PASSED:
            passed.append(name)
        elif live.held.keys().isdisjoint(first.identities(name)):
            waiting[name] = outcome
    return Summary(tuple(passed), waiting, births, tuple(live.revived), kept)
