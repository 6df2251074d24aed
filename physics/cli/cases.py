"""Results as test cases, for CI. A case is a claim, so their number does not grow with the set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from physics.cli import describe, outcomes
from physics.cli.describe import BREACHES_SHOWN
from physics.core.bundle import BUDGETS, BUILT_IN, COMPLETES
from physics.core.delta import Delta, by_claim
from physics.core.errors import PhysicsError
from physics.core.ids import short
from physics.core.results import SHOWN_FOR_EACH_CLAIM, Breach, Checked, Clicked, Pressed
from physics.core.review import Unchecked
from physics.core.test_results import SAYS
from physics.core.words import count, cut, first_few

DETAIL_CHARACTERS = 4000
TESTS_NAMED = 20
MOST_DETAILED = 200
"""Red claims that get their deltas in full. One change can contradict thousands, all alike."""


@dataclass(frozen=True)
class Case:
    name: str
    outcome: Literal["passed", "failure", "error", "skipped"] = "passed"
    message: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Suite:
    name: str
    headline: str
    cases: Sequence[Case]
    cpu_s: float = 0
    deaths: Sequence[str] = ()
    deaths_digest: str | None = None


def of_error(command: str, error: BaseException) -> Suite:
    """A command that gave no result must not look like one that found nothing wrong."""
    said = str(error) if isinstance(error, PhysicsError) else repr(error)
    case = Case(command, "error", said.partition("\n")[0], said)
    return Suite(command, "no result", [case])


def of_pressed(pressed: Pressed, *, frozen: bool = True) -> Suite:
    headline = outcomes.pressed_headline(pressed, frozen=frozen)
    return Suite(short(pressed.candidate.id), headline, [*_claims(pressed, frozen)], pressed.cpu_s)


def of_clicked(clicked: Clicked) -> Suite:
    pressed, cases = clicked.pressed, [*_claims(clicked.pressed, True)]
    if clicked.refused:
        cases.append(Case("click", "failure", "It lacks a live claim.", clicked.refused))
    headline = outcomes.clicked_headline(clicked)
    return Suite(short(pressed.candidate.id), headline, cases, pressed.cpu_s, clicked.deaths)


def of_checked(checked: Checked) -> list[Suite]:
    by_invariant: dict[str, list[Breach]] = {}
    for breach in checked.breaches:
        by_invariant.setdefault(breach.invariant, []).append(breach)
    cases = [_breached(*each) for each in by_invariant.items()] or [Case("invariants")]
    found = len(checked.breaches)
    headline = count(found, "breach", "breaches") if found else "no breach"
    deaths = [describe.death(death) for death in checked.deaths]
    stores = Suite("check", headline, cases, 0, deaths, checked.deaths_digest)
    if checked.replay is None:
        return [stores]
    # A replay is not recorded, so no id of it can be pressed again.
    cases = [*_claims(replace(checked.replay, unknowns=tuple(checked.unknown)), False)]
    headline = outcomes.pressed_headline(checked.replay, frozen=True)
    return [stores, Suite("replay", headline, cases, checked.replay.cpu_s)]


def _breached(invariant: str, breaches: Sequence[Breach]) -> Case:
    shown = (f"{b.path}\n{b.detail}\nrepair: {b.repair}" for b in breaches[:BREACHES_SHOWN])
    message = count(len(breaches), "breach", "breaches")
    return Case(invariant, "failure", message, cut("\n\n".join(shown), DETAIL_CHARACTERS))


def _claims(pressed: Pressed, repeatable: bool) -> Iterator[Case]:
    """The red ones first. A claim passes only if it saw a whole trace of every scenario."""
    bundle, red = pressed.candidate.bundle, by_claim(pressed.deltas)
    says = {cites: bundle.says(cites) for cites in (None, *BUILT_IN)}
    says |= {claim.id: claim.says for claim in bundle.claims}
    says |= {each.bound.id: bundle.says(each.bound.id) for each in pressed.bounds}
    says |= dict.fromkeys(pressed.tests.passed if pressed.tests else (), SAYS)
    kept = {commitment.label for commitment in pressed.tests.kept} if pressed.tests else set()
    says |= {f"{label} (kept)": SAYS for label in sorted(kept - red.keys())}
    for number, (cites, deltas) in enumerate(red.items()):
        detail = _deltas(deltas) if number < MOST_DETAILED else ""
        if detail and repeatable:
            detail += f"\n\nagain: {outcomes.again(pressed, deltas[0])}"
        message = f"{count(len(deltas), 'delta')}: {says.get(cites) or bundle.says(cites)}"
        name = f"{cites} (kept)" if all(delta.kept for delta in deltas) else cites
        yield Case(name or "uncitable", "failure", message, detail)
    for number, each in enumerate(pressed.unknowns, 1):
        yield _unchecked(each, number)
    if not pressed.unknowns and (pressed.unknown or (pressed.unpressed and not red)):
        message = f"{count(pressed.unknown + pressed.unpressed, 'contact')} had no outcome"
        yield Case("unknown", "error", message, "\n".join(pressed.notes))
    decided = pressed.is_settled and not red.keys() & {COMPLETES, BUDGETS}
    for name in says:
        if name is not None and name not in red:
            yield Case(name) if decided else Case(name, "skipped", "Not every contact completed.")


def _unchecked(unchecked: Unchecked, number: int) -> Case:
    name = "unknown" if number == 1 else f"unknown {number}"
    return Case(name, "error", unchecked.cause.partition("\n")[0], explained(unchecked))


def explained(unchecked: Unchecked) -> str:
    """Return the cause and the remedy in full, with the first of the tests."""
    tests = f"\nIt concerns: {first_few(unchecked.tests, TESTS_NAMED)}" if unchecked.tests else ""
    return f"{cut(unchecked.cause, DETAIL_CHARACTERS)}\n{unchecked.remedy}{tests}"


def _deltas(deltas: Sequence[Delta]) -> str:
    shown = (
        f"scenario {short(d.scenario)}   {d.detail}" if d.scenario else d.detail
        for d in deltas[:SHOWN_FOR_EACH_CLAIM]
    )
    printed = f"\n\nprinted:\n{deltas[0].printed.rstrip()}" if deltas[0].printed else ""
    return cut("\n".join(shown) + printed, DETAIL_CHARACTERS)
