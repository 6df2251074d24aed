"""The results of presses and clicks, for people."""

import json
from collections.abc import Sequence
from dataclasses import replace
from textwrap import indent

from physics.cli.app import Exit
from physics.cli.hunting import show_hunt_beside
from physics.cli.terminal import complain, say, say_notes, say_outcome
from physics.core.bundle import COMPLETES, COVERAGE
from physics.core.claims.commitments import kill_flags
from physics.core.delta import Delta, by_claim
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.results import Clicked, Pressed
from physics.core.storage.layout import ASIDE, PROJECT
from physics.core.test_results import Summary
from physics.core.trace import End
from physics.core.words import count, cut

CLAIMS_SHOWN = 8
DELTAS_SHOWN = 2
NAMES_SHOWN = 20
PRINTED_LINES = 6
FIRST_FAILURE_LINES = 10
SUSPECT_SETUPS = 3
_EXPECTABLE = (End.RAISED, End.UNBUILT)


def exit_code(results: Sequence[Pressed | Clicked]) -> Exit:
    """Red if any is red: a delta stands, whatever else is unknown."""
    presses = [each.pressed if isinstance(each, Clicked) else each for each in results]
    refused = any(isinstance(each, Clicked) and each.refused for each in results)
    if refused or any(pressed.deltas for pressed in presses):
        return Exit.RED
    return Exit.UNKNOWN if any(p.unknown or p.unpressed for p in presses) else Exit.DONE


def pressed_headline(pressed: Pressed, *, frozen: bool) -> str:
    noun = "scenario" if frozen else "setup"
    who = f"candidate {short(pressed.candidate.id)}"
    if pressed.deltas:
        return f"{_summary(pressed, noun)}; {who}"
    if pressed.unknown or pressed.unpressed:
        return f"unknown: {_undecided(pressed)}; {who}"
    return f"no delta in {_extent(pressed, noun)}; {who}"


def clicked_headline(clicked: Clicked) -> str:
    pressed = clicked.pressed
    who = f"candidate {short(pressed.candidate.id)}"
    if clicked.sha:
        return f"sha {short(clicked.sha)}: no delta in {_extent(pressed, 'scenario')}"
    if clicked.grave:
        aside = f"{ASIDE}/" * (pressed.candidate.place == PROJECT)
        grave = f"{aside}graveyard/{short(pressed.candidate.id)}….yaml"
        return f"no sha: {_summary(pressed, 'scenario')}; {who} is in {grave}"
    if clicked.refused:
        return f"no sha: {who} lacks what an earlier one brought"
    return f"no sha: {_undecided(pressed)}; {who} is not buried"


def _undecided(pressed: Pressed) -> str:
    if pressed.unknowns:
        return "not everything could be checked"
    return f"{count(pressed.unknown, 'contact')} had no outcome"


def show_pressed(pressed: Pressed, *, frozen: bool = True) -> None:
    say_outcome(pressed_headline(pressed, frozen=frozen), exit_code([pressed]))
    say(_cost(pressed), "dim")
    if pressed.tests and not pressed.deltas:
        _show_tests(pressed.tests, is_clicked=False)
    _show_bounds(pressed)
    show_details(pressed, frozen=frozen)


def show_clicked(clicked: Clicked) -> None:
    pressed = clicked.pressed
    say_outcome(clicked_headline(clicked), exit_code([clicked]))
    if clicked.sha:
        say(_cost(pressed), "dim")
        for label in _first(clicked.deaths):
            say(f"died on the record: {label}", "yellow")
        if clicked.implied:
            say(f"{count(len(clicked.implied), 'earlier version')} went, implied by the new", "dim")
        if pressed.tests:
            _show_tests(pressed.tests, is_clicked=True)
        _show_bounds(pressed)
    elif clicked.refused:
        say(clicked.refused, "red")
    elif not clicked.grave:
        say(f"again: physics click {short(pressed.candidate.id)}")
    show_details(pressed, frozen=True)
    if pressed.hunt:
        show_hunt_beside(pressed.hunt)


def show_first_failure(name: str, why: str) -> None:
    """On the error stream, since the outcome is yet to come."""
    lines = why.rstrip().splitlines()[-FIRST_FAILURE_LINES:]
    complain(
        "\n".join([f"failing, while the rest goes on: {name}", *(f"  {e}" for e in lines), ""])
    )


def already_buried(grave: Json) -> str:
    message = f" ({cut(' '.join(grave['message'].split()), 80)})" if grave["message"] else ""
    summary = count(grave["delta_count"], "delta")
    lines = [
        f"this bundle is already buried, as {short(grave['candidate'])}{message}, with {summary}"
    ]
    for delta in grave["deltas"]:
        where = f", scenario {short(delta['scenario'])}" if delta["scenario"] else ""
        lines.append(indent(f"{delta['cites'] or 'uncitable'}{where}   {delta['detail']}", "  "))
    return "\n".join(lines)


def again(pressed: Pressed, delta: Delta) -> str:
    """The command that repeats a delta. Teeth are tried only on the full set."""
    alone = f" --scenario {short(delta.scenario)}" if delta.scenario else ""
    return f"physics press {short(pressed.candidate.id)}{alone * (delta.cites != COVERAGE)}"


def _summary(pressed: Pressed, noun: str) -> str:
    left = f", {pressed.unpressed:,} left unpressed" if pressed.unpressed else ""
    return f"{count(len(pressed.deltas), 'delta')} in {_extent(pressed, noun)}{left}"


def _extent(pressed: Pressed, noun: str) -> str:
    return "the suite" if pressed.candidate.bundle.project else count(pressed.contacts, noun)


def _first(names: Sequence[str]) -> list[str]:
    rest = len(names) - NAMES_SHOWN
    return [*names[:NAMES_SHOWN], *[f"… and {rest:,} more; --json lists all"] * (rest > 0)]


def _show_tests(tests: Summary, *, is_clicked: bool) -> None:
    new = f"; {len(tests.joined):,} joined the claims" if is_clicked and tests.joined else ""
    kept = f", and {count(len(tests.kept), 'kept version')}" if tests.kept else ""
    say(f"{count(len(tests.passed), 'test')} passed{kept}{new}")
    if tests.waiting:
        say("not claims until they pass; or, if they are out, until `--revive`:", "yellow")
        lines = sorted(f"{outcome:8} {name}" for name, outcome in tests.waiting.items())
        say(indent("\n".join(_first(lines)), "  "))


def _show_bounds(pressed: Pressed) -> None:
    for each in pressed.bounds if not pressed.deltas else ():
        bound, name = each.bound, each.bound.id + " (kept)" * each.kept
        if bound.findings:
            say(f"{name}: {count(int(each.number), 'finding')}, and no new one")
        else:
            say(f"{name}: {each.number:,}, {bound.key.replace('_', ' ')} {bound.limit:,}")


def _cost(pressed: Pressed) -> str:
    times = f"cpu_s {pressed.cpu_s:.3f}, load_s {pressed.load_s:.3f}"
    used = "".join(f", {key} {number:,}" for key, number in pressed.usage.items())
    if pressed.tests_run is not None:
        return f"  {count(pressed.tests_run, 'test')} run, {pressed.tests_cached:,} cached; {times}"
    return f"  {pressed.cached:,} cached; {times}{used}"


def show_details(pressed: Pressed, *, frozen: bool) -> None:
    groups, bundle = by_claim(pressed.deltas), pressed.candidate.bundle
    for cites, deltas in list(groups.items())[:CLAIMS_SHOWN]:
        say("")
        say(f"{cites or 'uncitable'} ({len(deltas):,})  {bundle.says(cites)}", "bold")
        alike = deltas[0].detail == deltas[-1].detail
        for delta in deltas[: 1 if alike else DELTAS_SHOWN]:
            show_delta(replace(delta, scenario=None) if bundle.project else delta, frozen=frozen)
            if delta.scenario and not frozen:
                say(f"  freeze: physics mint {short(delta.id)}", "cyan")
        if frozen and not bundle.project:
            say(f"  again: {again(pressed, deltas[0])}", "cyan")
    if len(groups) > CLAIMS_SHOWN:
        rest = count(len(groups) - CLAIMS_SHOWN, "more claim")
        say(f"\n… and {rest}: physics show {short(pressed.candidate.id)}")
    if frozen and (advice := _if_the_setup_is_wrong(pressed)):
        say(advice, "dim")
    if kept := sorted({delta.cites for delta in pressed.deltas if delta.kept and delta.cites}):
        say("\nMend the source. Or, if this behaviour is meant to change, say so on the record:")
        say(f'  physics click {kill_flags(kept)} --why "…"', "cyan")
    say_notes(pressed.notes)


def _if_the_setup_is_wrong(pressed: Pressed) -> str:
    """A body that raises on a scenario or two may be right to: the setup may be the mistake."""
    raised = [d for d in pressed.deltas if d.cites == COMPLETES and d.cls in _EXPECTABLE]
    if not 0 < len(raised) <= min(SUSPECT_SETUPS, pressed.contacts / 2):
        return ""
    these = f"scenario: {json.dumps([short(delta.scenario or '') for delta in raised])}"
    kind, _, rest = raised[0].detail.partition(" ")
    ending = f"raises: {rest.partition(':')[0]}" if kind == End.RAISED else "ends: unbuilt"
    return (
        "\nA scenario never goes. If the setup is the mistake, not the body, then give each claim\n"
        f"that watches it `watches: {{except: {{{these}}}}}`, which is a death,\n"
        f"and add a claim that says what should happen: `{{watches: {{{these}}}, {ending}}}`."
    )


def show_delta(delta: Delta, *, frozen: bool) -> None:
    where = (
        f"{'scenario' if frozen else 'setup'} {short(delta.scenario)}   " if delta.scenario else ""
    )
    say(indent(where + delta.detail, "  "))
    if delta.event is not None and delta.trace:
        say(f"  trace: physics show {short(delta.trace)}", "cyan")
    if delta.printed:
        say(
            indent("\n".join(delta.printed.rstrip().splitlines()[-PRINTED_LINES:]), "    | "), "dim"
        )
