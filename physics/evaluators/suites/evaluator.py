"""The evaluator of a project: its suite runs once or twice, and is held against the live tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import indent

from physics.claims.live_tests import KeepingTests, LiveTests
from physics.claims.terms import Unmet, kill_for
from physics.data.bundle import COMPLETES, COVERAGE
from physics.data.candidate import Candidate
from physics.data.delta import Delta, Departure
from physics.data.errors import Refusal
from physics.data.ids import hash_value
from physics.data.results import Pressed
from physics.data.review import names_a_finding
from physics.data.scenario import Scenario
from physics.data.suite import FAILED, PASSED, Results, Summary, identity_of
from physics.data.words import count, some
from physics.engine.recording import record, record_contacts
from physics.engine.session import Born, Session
from physics.evaluators.suites.clicked import results_of
from physics.evaluators.suites.compiled import unbuilt
from physics.evaluators.suites.deaths import Killed, killed
from physics.evaluators.suites.flakes import Flakes, find_flakes
from physics.evaluators.suites.implied import implied
from physics.evaluators.suites.kept import KeptRun
from physics.evaluators.suites.partial import Partial
from physics.evaluators.suites.telling import first_failure
from physics.evaluators.suites.tests import WHOLE, Suite, SuiteRun, Tests
from physics.floor import Interrupted
from physics.runners.footprints import footprints_for

_CAN_KEEP = (
    "Edits to tests can pass with no death, while each earlier version goes on running. For that,"
    " add `edits: keep` under `project` in physics-workspace/bundle.yaml. This is said once."
)
_UNPASSED = {"skipped": "It was skipped.", "xfailed": "It was marked as an expected failure."}


class Suites:
    order = 2

    def lacking(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        if not candidate.bundle.keeps_tests:
            return live_tests(candidate, listed(candidate, session), session).unmet()
        if not candidate.kills:
            return []
        labels = [*_killed(candidate, session).unclicked, *_accepted(candidate, session)]
        unmet = live_tests(candidate, listed(candidate, session), session).unmet()
        return [*unmet, *(Unmet(label, (), "") for label in labels)]

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        if [scenario.id for scenario in scenarios] != [WHOLE.id]:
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
        tests, births = Tests(pressed.candidate, session), summary.births
        return Born(
            births, summary.revived, implied(summary.kept, births, tests.candidate.bundle, tests)
        )


SUITES = Suites()


def listed(candidate: Candidate, session: Session) -> Results | None:
    """A candidate's tests, if any test is live that it could lack. None if they do not load."""
    if not any(map(identity_of, session.state.live)):
        return None
    return Tests(candidate, session).collect(candidate.bundle.body, Suite.of(candidate.bundle))


def live_tests(candidate: Candidate, results: Results | None, session: Session) -> LiveTests:
    store, live = session.store, session.state.live
    head = store.click_of(session.state.head) if results else None
    before = results_of(head, store) if head else Results()
    if not candidate.bundle.keeps_tests:
        return LiveTests(candidate, live, results, before)
    now, then = candidate.bundle.derive, store.bundle(head["bundle"]).derive if head else {}
    edited = {path for path, file in then.items() if now.get(path) != file}
    dying = _killed(candidate, session).claims if candidate.kills else {}
    return KeepingTests(candidate, live, results, before, dying, edited)


def _killed(candidate: Candidate, session: Session) -> Killed:
    def work_out() -> Killed:
        if (results := listed(candidate, session)) is None:
            return Killed({}, [])
        head = session.store.click_of(state.head)
        before = results_of(head, session.store) if head else Results()
        live = KeepingTests(candidate, state.live, results, before, {}, ())
        return killed(live, results, Tests(candidate, session))

    state = session.state
    return session.cache.once(("killed", candidate.id, state.head, len(state.ended)), work_out)


def _press(candidate: Candidate, session: Session, *, twice: bool) -> Pressed:
    """The two runs of a click must agree on every claim. Another test that varies just waits.

    Kept claims have agreed before, so they run once, beside any second run that is yet to be made.
    """
    tests, bundle = Tests(candidate, session), candidate.bundle
    is_listed = candidate.kills or (twice and not bundle.keeps_tests)
    live = live_tests(candidate, listed(candidate, session) if is_listed else None, session)
    presses, runs, tables = list[Pressed](), list[Results](), list[str]()
    notes = unbuilt(candidate, session)
    both = [tests.start(bundle.body, Suite.of(bundle), attempt=n, out=live.out) for n in (1, 2)]
    few = _begin(both[: 1 + twice], tests, live)
    first, pending = both[0], both[:1]
    while pending:
        run, flaky = pending.pop(), list[str]()
        if results := run.results:
            live = live if is_listed else live_tests(candidate, results, session)
            runs.append(results)
            flaky = _diff(run, results, live)
            if few and (red := [delta.cites for delta in run.deltas if delta.cites]):
                few.note_red(red)
            if not (run.deltas or flaky):
                run.deltas += _unwatched(run, runs, live)
            if run is first:
                pending = both[1:] if twice and not (run.deltas or flaky) else []
                flaky += _add_kept(run, live, tests, [e for e in pending if not e.finished])
            elif not (run.deltas or flaky):
                notes += few.learn(runs) if few else []
                if candidate.parent:
                    notes += _add_findings(run, results, tests, few)
        presses.append(pressed := _with_flaky(record(run), flaky))
        tables.append(run.attempts[0].store_table())
        if pressed.deltas or not pressed.is_settled:
            for unneeded in pending:
                record_contacts(unneeded)
            break
    pressed = replace(pressed, notes=(*pressed.notes, *notes, *_told_once(candidate, session)))
    pressed = replace(pressed, cached=presses[0].cached, cpu_s=presses[0].cpu_s)
    if len(runs) < len(presses):
        return pressed
    total = len(runs[0].tests) - len(runs[0].left_out)
    spared = total if all(each.cached for each in presses) else few.spared if few else 0
    summary = _summary(runs, live)
    pressed = replace(pressed, tests=summary, tests_run=total - spared, tests_cached=spared)
    if not twice and live.dying:
        dying = f"{count(len(live.dying), 'claim')} would die: {some(live.dying.values())}."
        return replace(pressed, notes=(*pressed.notes, dying))
    if twice and pressed.is_settled and not pressed.deltas:
        return replace(pressed, table=tables[0], samples=tuple(tables))
    return pressed


def _begin(runs: Sequence[SuiteRun], tests: Tests, live: LiveTests) -> Partial | None:
    """Finish the first run, and the second too if that costs no more time."""
    footprints, first = footprints_for(tests.candidate.bundle.carrier), runs[0]
    few = Partial(tests, footprints, live.out) if footprints else None
    is_red = first.is_on_the_record and _has_a_red_claim(first, tests, live)
    is_known = is_red or all(run.is_on_the_record for run in runs)
    if len(runs) > 1 and not is_known:
        tests.session.workers.pool.prepare(2)
    if few and tests.session.options.cache and not is_known:
        for run, reply in zip(runs, few.replies(len(runs)), strict=False):
            run.given = reply
    at_once = runs[-1].given or (tests.runs_at_once > 1 and not (first.given or is_red))
    runs[-1].follows = first if len(runs) > 1 else None
    tests.finish(*(each for each in (runs if at_once else [first]) if not each.finished))
    return few


def _has_a_red_claim(run: SuiteRun, tests: Tests, live: LiveTests) -> bool:
    tests.finish(run)
    results = run.results
    return not results or any(results.tests[n][1] in live.claims for n in results.having(FAILED))


def _add_kept(run: SuiteRun, live: LiveTests, tests: Tests, beside: list[SuiteRun]) -> list[str]:
    store, candidate = tests.session.store, tests.candidate
    terms = [term for its in live.kept.values() for term in its]
    parent = store.click_of(candidate.parent) if terms else None
    try:
        kept = KeptRun(terms, candidate.bundle.body, tests).finish(beside)
        return kept.add_deltas(run, live, store.bundle(parent["bundle"]) if parent else None)
    except Interrupted:
        record_contacts(run)
        raise


def _add_findings(run: SuiteRun, results: Results, tests: Tests, few: Partial | None) -> list[str]:
    """Return the notes. Under `edits: die` there is nothing else."""
    from physics.evaluators.suites.review import clicking

    candidate, known = tests.candidate, (few.memory, few.watched) if few else ()
    found = clicking.since_the_parent(tests, results, *known)
    if not candidate.bundle.keeps_tests:
        return list(map(clicking.as_note, found))
    red = clicking.standing(found, candidate.kills, candidate.allow)
    run.deltas += map(clicking.as_delta, red)
    notes = [clicking.as_note(each) for each in found if each.is_a_note]
    return notes + [clicking.way_out(red)] * bool(red)


def _accepted(candidate: Candidate, session: Session) -> list[str]:
    """The labels of the findings that its kills name."""
    from physics.evaluators.suites.review.clicking import since_the_parent

    kills = [kill for kill in candidate.kills if names_a_finding(kill.pattern)]
    found = since_the_parent(Tests(candidate, session), None) if kills else []
    return [each.label for each in found if kill_for(each.label, kills)]


def _told_once(candidate: Candidate, session: Session) -> list[str]:
    """For a project whose settings make no choice. A replay keeps no memory, and says nothing."""
    store = session.store
    if candidate.bundle.keeps_tests or not session.commit or store.index.recall(_CAN_KEEP):
        return []
    store.index.remember(_CAN_KEEP, True)
    settings = store.object(store.tree(candidate.tree)["bundle.yaml"].id)
    return [] if b"edits:" in settings else [_CAN_KEEP]


def _diff(run: SuiteRun, results: Results, live: LiveTests) -> list[str]:
    """Give the run a delta for each claim that did not pass. Return the flaky ones' names."""
    in_tree = (identity for identity in live.held if identity not in live.kept)
    outcomes = {identity: results.outcome(results.names.get(identity, "")) for identity in in_tree}
    red = {i: results.names[i] for i, outcome in outcomes.items() if outcome == FAILED}
    for name in sorted(red.values())[:1]:
        first_failure(run.session).tell(name, run.explanations().get(name, ""))
    try:
        flakes = find_flakes(red, results, run.candidate, run.session) if red else Flakes()
    except Interrupted:
        record_contacts(run)
        raise
    if blamed := [i for i in outcomes if outcomes[i] != PASSED and i not in flakes.flaky]:
        run.deltas += _deltas(blamed, flakes, run, results, live)
    if seen := run.session.state.unstable.get(run.runnable.key):
        digests = {hash_value("claim", live.claims[i][0].value) for i in live.held}
        if seen["claim"] in digests - {delta.claim for delta in run.deltas}:
            run.deltas.append(Delta.from_json(seen))
    if flakes.flaky:
        run.never_cache()
    return sorted(red[identity] for identity in flakes.flaky)


def _deltas(
    blamed: Sequence[str],
    flakes: Flakes,
    run: SuiteRun,
    results: Results,
    live: LiveTests,
) -> Iterator[Delta]:
    ((scenario, trace),), said = run.attempts[0].traces.items(), run.explanations()
    unloaded: Counter[str] = Counter()
    for identity in blamed:
        name = live.name(identity)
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
        digest = hash_value("claim", live.claims[identity][0].value)
        yield Delta(name, departure, indent(detail, "  ").lstrip(), digest, scenario, trace)
    causes = {said.get(each, "").rpartition("\n")[2]: each for each in sorted(unloaded)[::-1]}
    for collector in causes.values():  # a module that does not import is one delta
        lost = f"{count(unloaded.total(), 'claim')} did not run; {collector} does not load"
        yield Delta(
            COMPLETES, Departure.UNLOADED, f"{lost}\n{indent(said.get(collector, ''), '  ')}"
        )


def _unwatched(run: SuiteRun, runs: Sequence[Results], live: LiveTests) -> list[Delta]:
    """A suite in which no test is a claim, or would become one, could never be red."""
    if live.held or any(map(identity_of, live.births(runs))):
        return []
    ((scenario, trace),) = run.attempts[0].traces.items()
    waiting = [f"{outcome} {name}" for name, outcome in _summary(runs, live).waiting.items()]
    why = f"no test is a claim, so nothing watches the suite: {some(waiting) or 'it has no test'}"
    detail = f"{why}\n  add a test that passes every time"
    return [Delta(COVERAGE, Departure.UNWATCHED, detail, None, scenario, trace)]


def _with_flaky(pressed: Pressed, names: Sequence[str]) -> Pressed:
    if not names:
        return pressed
    note = (
        f"Flaky, or red on the parent too: {some(names)}.\nTry again, mend the cause, or take it"
        ' out on the record: physics click --kill NAME --why "…"'
    )
    pressed = replace(pressed, notes=(*pressed.notes, note))
    return pressed if pressed.deltas else replace(pressed, unknown=1, undecided=(WHOLE.id,))


def _summary(runs: Sequence[Results], live: LiveTests) -> Summary:
    first, births = runs[0], tuple(live.births(runs))
    waiting = dict.fromkeys(first.errors, FAILED) | dict.fromkeys(first.uncollected, "skipped")
    passed, kept = [], tuple(term for its in live.kept.values() for term in its)
    for name, (outcome, _) in sorted(first.agreed_with(runs[1:]).items()):
        if outcome == PASSED:
            passed.append(name)
        elif live.held.keys().isdisjoint(first.identities(name)):
            waiting[name] = outcome
    return Summary(tuple(passed), waiting, births, tuple(live.revived), kept)
