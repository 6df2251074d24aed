"""One candidate's suite: run once or twice, and held against the live tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import indent

from physics.claims.live_tests import LiveTests
from physics.data.bundle import COMPLETES, COVERAGE
from physics.data.candidate import Candidate
from physics.data.delta import Delta, Departure
from physics.data.encoding import encode
from physics.data.errors import Refusal
from physics.data.ids import hash_value
from physics.data.results import Pressed
from physics.data.scenario import Scenario
from physics.data.state import Kind
from physics.data.suite import FAILED, PASSED, SUITE, Results, Summary, identity_of
from physics.data.words import count, some
from physics.engine.claim_cache import ClaimCache
from physics.engine.recording import record, record_contacts
from physics.engine.schedule import Interrupted
from physics.engine.session import Session
from physics.evaluators.suites.flakes import Flakes, find_flakes
from physics.evaluators.suites.runs import SuiteTrial, collect, results_of

_UNPASSED = {"skipped": "It was skipped.", "xfailed": "It was marked as an expected failure."}


def live_tests_of(
    candidate: Candidate, session: Session, results: Results | None = None
) -> LiveTests:
    """Without a results, the candidate's tests are collected."""
    if results is None and any(map(identity_of, session.state.live)):
        results = collect(candidate, session)
    return _live_tests(candidate, session, results)


def _live_tests(candidate: Candidate, session: Session, results: Results | None) -> LiveTests:
    heads = session.store.about(Kind.SHA_TRANSITION, session.state.head or "", limit=1)
    before = results_of(heads[0], session.store) if heads and results else Results()
    return LiveTests(candidate, session.state.live, results, before)


def press_suite(
    candidate: Candidate,
    scenarios: Sequence[Scenario],
    claim_cache: ClaimCache,
    session: Session,
    *,
    whole: bool,
    twice: bool,
) -> Pressed:
    """The two runs of a click must agree on every claim. Another test that varies just waits."""
    if [scenario.setup for scenario in scenarios] != [encode(SUITE)]:
        raise Refusal("An adopted project has one scenario: its suite.", "Add a test to it.")
    is_collected = twice or bool(candidate.kills)
    live_tests = (
        live_tests_of(candidate, session) if is_collected else _live_tests(candidate, session, None)
    )
    presses, runs, tables = list[Pressed](), list[Results](), list[str]()
    for attempt in range(1, 2 + twice):
        trial, flaky = (
            SuiteTrial(candidate, claim_cache, session, attempt, live_tests.out),
            list[str](),
        )
        for results in trial.runs():
            live_tests = live_tests if is_collected else _live_tests(candidate, session, results)
            flaky = _diff(trial, results, live_tests, session)
            runs.append(results)
            if not (trial.deltas or flaky):
                trial.deltas += _unwatched(trial, runs, live_tests)
        presses.append(pressed := _with_flaky(record(trial, session), flaky, scenarios[0]))
        tables.append(trial.attempts[0].store_table())
        if pressed.deltas or not pressed.is_settled:
            break
    pressed = replace(pressed, cached=presses[0].cached, cpu_s=presses[0].cpu_s)
    if len(runs) < len(presses):
        return pressed
    pressed = replace(pressed, tests=_summary(runs, live_tests))
    if not twice and live_tests.dying:
        dying = (
            f"{count(len(live_tests.dying), 'claim')} would die: {some(live_tests.dying.values())}."
        )
        return replace(pressed, notes=(*pressed.notes, dying))
    if twice and pressed.is_settled and not pressed.deltas:
        return replace(pressed, table=tables[0], samples=tuple(tables))
    return pressed


def _diff(
    trial: SuiteTrial, results: Results, live_tests: LiveTests, session: Session
) -> list[str]:
    """Give the trial a delta for each claim that did not pass. Return the flaky ones' names."""
    held = [identity for identity in live_tests.claims if identity not in live_tests.dying]
    unpassed = [i for i in held if results.outcome(results.names.get(i, "")) != PASSED]
    red = {
        i: results.names[i] for i in unpassed if results.outcome(results.names.get(i, "")) == FAILED
    }
    try:
        flakes = Flakes(set(), set(), {})
        if red:
            flakes = find_flakes(red, results, trial.candidate, trial.claim_cache, session)
    except Interrupted:
        record_contacts(trial, session)
        raise
    if unpassed:
        blamed = [identity for identity in unpassed if identity not in flakes.flaky]
        trial.deltas += _deltas(blamed, flakes, trial, results, live_tests)
    if seen := session.state.unstable.get(trial.runnable.key):
        digests = {hash_value("claim", live_tests.claims[i][0].value) for i in held}
        if seen["claim"] in digests - {delta.claim for delta in trial.deltas}:
            trial.deltas.append(Delta.from_json(seen))
    if flakes.flaky:
        trial.attempts[0].uncached.update(trial.attempts[0].traces)
    return sorted(red[identity] for identity in flakes.flaky)


def _deltas(
    blamed: Sequence[str],
    flakes: Flakes,
    trial: SuiteTrial,
    results: Results,
    live_tests: LiveTests,
) -> Iterator[Delta]:
    ((scenario, trace),), said = trial.attempts[0].traces.items(), trial.explanations()
    unloaded: Counter[str] = Counter()
    for identity in blamed:
        name = live_tests.name(identity)
        if identity not in results.names and (collector := results.error_over(name)):
            unloaded[collector] += 1
            continue
        outcome = results.outcome(results.names.get(identity, ""))
        detail = said.get(results.names.get(identity, name)) or _UNPASSED.get(
            outcome, "It did not run."
        )
        departure = Departure.CONTRADICTION
        if identity in flakes.unstable:
            departure = Departure.UNSTABLE
            detail += "\nIt varies on this candidate, and not on its parent."
        elif identity in flakes.after:
            detail += f"\n{flakes.after[identity]}"
        digest = hash_value("claim", live_tests.claims[identity][0].value)
        yield Delta(name, departure, indent(detail, "  ").lstrip(), digest, scenario, trace)
    causes = {said.get(each, "").rpartition("\n")[2]: each for each in sorted(unloaded)[::-1]}
    for collector in causes.values():  # a module that does not import is one delta
        lost = f"{count(unloaded.total(), 'claim')} did not run; {collector} does not load"
        yield Delta(
            COMPLETES, Departure.UNLOADED, f"{lost}\n{indent(said.get(collector, ''), '  ')}"
        )


def _unwatched(trial: SuiteTrial, runs: Sequence[Results], live_tests: LiveTests) -> list[Delta]:
    """A suite in which no test is a claim, or would become one, could never be red."""
    if live_tests.claims.keys() - live_tests.dying.keys() or any(
        map(identity_of, live_tests.births(runs))
    ):
        return []
    ((scenario, trace),) = trial.attempts[0].traces.items()
    waiting = [f"{outcome} {name}" for name, outcome in _summary(runs, live_tests).waiting.items()]
    why = f"no test is a claim, so nothing watches the suite: {some(waiting) or 'it has no test'}"
    detail = f"{why}\n  add a test that passes every time"
    return [Delta(COVERAGE, Departure.UNWATCHED, detail, None, scenario, trace)]


def _with_flaky(pressed: Pressed, names: Sequence[str], scenario: Scenario) -> Pressed:
    if not names:
        return pressed
    note = (
        f"Flaky, or red on the parent too: {some(names)}.\nTry again, mend the cause, or take it"
        ' out on the record: physics click --kill NAME --why "…"'
    )
    pressed = replace(pressed, notes=(*pressed.notes, note))
    return pressed if pressed.deltas else replace(pressed, unknown=1, undecided=(scenario.id,))


def _summary(runs: Sequence[Results], live_tests: LiveTests) -> Summary:
    first, births = runs[0], tuple(live_tests.births(runs))
    waiting = dict.fromkeys(first.errors, FAILED) | dict.fromkeys(first.uncollected, "skipped")
    passed = []
    held = live_tests.claims.keys() - live_tests.dying.keys()
    for name, (outcome, _) in sorted(first.agreed_with(runs[1:]).items()):
        if outcome == PASSED:
            passed.append(name)
        elif held.isdisjoint(first.identities(name)):
            waiting[name] = outcome
    return Summary(tuple(passed), waiting, births, tuple(live_tests.revived))
