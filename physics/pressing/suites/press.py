"""One candidate's suite: run once or twice, and held against the live tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import indent

from physics.claims.roster import Roster
from physics.model.bundle import COMPLETES, COVERAGE
from physics.model.candidate import Candidate
from physics.model.delta import Delta, Departure
from physics.model.encoding import encode
from physics.model.errors import Refusal
from physics.model.ids import hash_value
from physics.model.results import Pressed
from physics.model.roll import FAILED, PASSED, SUITE, Roll, Tally, identity_of
from physics.model.scenario import Scenario
from physics.model.state import Kind
from physics.model.words import count, some
from physics.pressing.judge import Judge
from physics.pressing.recording import record, record_contacts
from physics.pressing.rig import Rig
from physics.pressing.suites.flakes import Flakes, find_flakes
from physics.pressing.suites.runs import SuiteTrial, collect, roll_of
from physics.pressing.turns import Interrupted

_UNPASSED = {"skipped": "It was skipped.", "xfailed": "It was marked as an expected failure."}


def roster_of(candidate: Candidate, rig: Rig, roll: Roll | None = None) -> Roster:
    """Without a roll, the candidate's tests are collected."""
    if roll is None and any(map(identity_of, rig.state.live)):
        roll = collect(candidate, rig)
    return _roster(candidate, rig, roll)


def _roster(candidate: Candidate, rig: Rig, roll: Roll | None) -> Roster:
    heads = rig.store.about(Kind.SHA_TRANSITION, rig.state.head or "", limit=1)
    before = roll_of(heads[0], rig.store) if heads and roll else Roll()
    return Roster(candidate, rig.state.live, roll, before)


def press_suite(
    candidate: Candidate,
    scenarios: Sequence[Scenario],
    judge: Judge,
    rig: Rig,
    *,
    whole: bool,
    twice: bool,
) -> Pressed:
    """The two runs of a click must agree on every claim. Another test that varies just waits."""
    if [scenario.setup for scenario in scenarios] != [encode(SUITE)]:
        raise Refusal("An adopted project has one scenario: its suite.", "Add a test to it.")
    is_collected = twice or bool(candidate.kills)
    roster = roster_of(candidate, rig) if is_collected else _roster(candidate, rig, None)
    results, rolls, tables = list[Pressed](), list[Roll](), list[str]()
    for attempt in range(1, 2 + twice):
        trial, flaky = SuiteTrial(candidate, judge, rig, attempt, roster.out), list[str]()
        for roll in trial.rolls():
            roster = roster if is_collected else _roster(candidate, rig, roll)
            flaky = _diff(trial, roll, roster, rig)
            rolls.append(roll)
            if not (trial.deltas or flaky):
                trial.deltas += _unwatched(trial, rolls, roster)
        results.append(pressed := _with_flaky(record(trial, rig), flaky, scenarios[0]))
        tables.append(trial.attempts[0].store_table())
        if pressed.deltas or not pressed.is_settled:
            break
    pressed = replace(pressed, cached=results[0].cached, cpu_s=results[0].cpu_s)
    if len(rolls) < len(results):
        return pressed
    pressed = replace(pressed, tests=_tally(rolls, roster))
    if not twice and roster.dying:
        dying = f"{count(len(roster.dying), 'claim')} would die: {some(roster.dying.values())}."
        return replace(pressed, notes=(*pressed.notes, dying))
    if twice and pressed.is_settled and not pressed.deltas:
        return replace(pressed, table=tables[0], samples=tuple(tables))
    return pressed


def _diff(trial: SuiteTrial, roll: Roll, roster: Roster, rig: Rig) -> list[str]:
    """Give the trial a delta for each claim that did not pass. Return the flaky ones' names."""
    held = [identity for identity in roster.claims if identity not in roster.dying]
    unpassed = [i for i in held if roll.outcome(roll.names.get(i, "")) != PASSED]
    red = {i: roll.names[i] for i in unpassed if roll.outcome(roll.names.get(i, "")) == FAILED}
    try:
        flakes = Flakes(set(), set(), {})
        if red:
            flakes = find_flakes(red, roll, trial.candidate, trial.judge, rig)
    except Interrupted:
        record_contacts(trial, rig)
        raise
    if unpassed:
        blamed = [identity for identity in unpassed if identity not in flakes.flaky]
        trial.deltas += _deltas(blamed, flakes, trial, roll, roster)
    if seen := rig.state.unstable.get(trial.runnable.key):
        digests = {hash_value("claim", roster.claims[i][0].value) for i in held}
        if seen["claim"] in digests - {delta.claim for delta in trial.deltas}:
            trial.deltas.append(Delta.from_json(seen))
    if flakes.flaky:
        trial.attempts[0].uncached.update(trial.attempts[0].traces)
    return sorted(red[identity] for identity in flakes.flaky)


def _deltas(
    blamed: Sequence[str], flakes: Flakes, trial: SuiteTrial, roll: Roll, roster: Roster
) -> Iterator[Delta]:
    ((scenario, trace),), said = trial.attempts[0].traces.items(), trial.explanations()
    unloaded: Counter[str] = Counter()
    for identity in blamed:
        name = roster.name(identity)
        if identity not in roll.names and (collector := roll.error_over(name)):
            unloaded[collector] += 1
            continue
        outcome = roll.outcome(roll.names.get(identity, ""))
        detail = said.get(roll.names.get(identity, name)) or _UNPASSED.get(
            outcome, "It did not run."
        )
        departure = Departure.CONTRADICTION
        if identity in flakes.unstable:
            departure = Departure.UNSTABLE
            detail += "\nIt varies on this candidate, and not on its parent."
        elif identity in flakes.after:
            detail += f"\n{flakes.after[identity]}"
        digest = hash_value("claim", roster.claims[identity][0].value)
        yield Delta(name, departure, indent(detail, "  ").lstrip(), digest, scenario, trace)
    causes = {said.get(each, "").rpartition("\n")[2]: each for each in sorted(unloaded)[::-1]}
    for collector in causes.values():  # a module that does not import is one delta
        lost = f"{count(unloaded.total(), 'claim')} did not run; {collector} does not load"
        yield Delta(
            COMPLETES, Departure.UNLOADED, f"{lost}\n{indent(said.get(collector, ''), '  ')}"
        )


def _unwatched(trial: SuiteTrial, rolls: Sequence[Roll], roster: Roster) -> list[Delta]:
    """A suite in which no test is a claim, or would become one, could never be red."""
    if roster.claims.keys() - roster.dying.keys() or any(map(identity_of, roster.births(rolls))):
        return []
    ((scenario, trace),) = trial.attempts[0].traces.items()
    waiting = [f"{outcome} {name}" for name, outcome in _tally(rolls, roster).waiting.items()]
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


def _tally(rolls: Sequence[Roll], roster: Roster) -> Tally:
    first, births = rolls[0], tuple(roster.births(rolls))
    waiting = dict.fromkeys(first.errors, FAILED) | dict.fromkeys(first.uncollected, "skipped")
    passed = []
    held = roster.claims.keys() - roster.dying.keys()
    for name, (outcome, _) in sorted(first.agreed_with(rolls[1:]).items()):
        if outcome == PASSED:
            passed.append(name)
        elif held.isdisjoint(first.identities(name)):
            waiting[name] = outcome
    return Tally(tuple(passed), waiting, births, tuple(roster.revived))
