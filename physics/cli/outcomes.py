"""Print the results of presses, clicks and hunts for people."""

import json
from collections.abc import Sequence
from functools import partial
from textwrap import indent

from physics.cli import describe
from physics.cli.app import Exit
from physics.cli.differences import show_differences, show_extent
from physics.cli.terminal import complain, say, say_notes, say_outcome
from physics.core.bundle import COMPLETES, COVERAGE
from physics.core.causes import EDITS_SHOWN, key_lines
from physics.core.delta import Delta, Departure, by_cause, by_claim
from physics.core.encoding import Json
from physics.core.errors import Command
from physics.core.hunt import Find, Hunted
from physics.core.ids import short
from physics.core.results import Clicked, Pressed
from physics.core.review import Rule
from physics.core.storage.layout import PROJECT, PROJECT_WORKSPACE
from physics.core.test_results import LEFT_OUT, Summary
from physics.core.trace import End
from physics.core.words import pluralize, truncate
from physics.views.lines import failure_text, failure_title, kill_command

CLAIMS_SHOWN = 8
DELTAS_SHOWN = 2
NAMES_SHOWN = 20
PRINTED_LINES = 6
FIRST_FAILURE_LINES = 10
SUSPECT_SETUPS = 3
SETUP_CHARACTERS = 600
BURIED_LINES = 4
SCREEN_LINES = 22
"""A terminal of 24 lines has this many left under a result's headline."""

_FIX_OR_KILL = "Fix the source. Or, if this behaviour is meant to change, say so on the record:"
_FIX_OR_UPDATE = (
    "Fix the source. Or, if this behaviour is meant to change, update or remove the tests.\n"
    "The next click then gives the command that ends their earlier versions on the record."
)
_EXPECTABLE = (End.RAISED, End.UNBUILT)


def exit_code(results: Sequence[Pressed | Clicked]) -> Exit:
    """Return the exit code for some presses or clicks: 1 if red, 3 if unknown, and otherwise 0.

    Any delta makes it red, whatever else is unknown. So does a green candidate that was refused a
    sha, because it lacks a claim that an earlier candidate added.
    """
    presses = [result.pressed if isinstance(result, Clicked) else result for result in results]
    refused = any(isinstance(result, Clicked) and result.refused for result in results)
    if refused or any(pressed.deltas for pressed in presses):
        return Exit.RED
    return Exit.UNKNOWN if any(p.unknown or p.unpressed for p in presses) else Exit.DONE


def pressed_headline(pressed: Pressed, *, frozen: bool) -> str:
    """Return the first line of a press's result. `frozen` says that it ran on scenarios."""
    noun = "scenario" if frozen else "setup"
    who = f"candidate {short(pressed.candidate.id)}"
    if pressed.deltas:
        return f"{_delta_count(pressed, noun)}; {who}"
    if pressed.unknown or pressed.unpressed:
        return f"unknown: {_why_unknown(pressed)}; {who}"
    return f"no delta in {_extent(pressed, noun)}; {who}"


def clicked_headline(clicked: Clicked) -> str:
    """Return the first line of a click's result: its sha, or why it has none."""
    pressed = clicked.pressed
    who = f"candidate {short(pressed.candidate.id)}"
    if clicked.sha:
        return f"sha {short(clicked.sha)}: no delta in {_extent(pressed, 'scenario')}"
    if clicked.grave:
        aside = f"{PROJECT_WORKSPACE}/" if pressed.candidate.place == PROJECT else ""
        grave = f"{aside}graveyard/{short(pressed.candidate.id)}….yaml"
        return f"no sha: {_delta_count(pressed, 'scenario')}; {who} is in {grave}"
    if clicked.refused:
        return f"no sha: {who} lacks a claim that an earlier candidate added"
    return f"no sha: {_why_unknown(pressed)}; {who} is not buried"


def _why_unknown(pressed: Pressed) -> str:
    """Say why a result is neither red nor green."""
    if pressed.unknowns:
        return "not everything could be checked"
    if pressed.candidate.bundle.project:
        return "the test suite gave no result"
    return f"{pluralize(pressed.unknown, 'contact')} had no outcome"


def show_pressed(pressed: Pressed, *, frozen: bool = True) -> None:
    """Print the result of a press. `frozen` says that it ran on scenarios, not fresh setups."""
    say_outcome(pressed_headline(pressed, frozen=frozen), exit_code([pressed]))
    say(_cost(pressed), "dim")
    if pressed.tests and not pressed.deltas:
        _show_tests(pressed.tests, is_clicked=False)
    _show_bounds(pressed)
    show_details(pressed, frozen=frozen)


def show_clicked(clicked: Clicked) -> None:
    """Print the result of a click."""
    pressed = clicked.pressed
    say_outcome(clicked_headline(clicked), exit_code([clicked]))
    if clicked.sha:
        say(_cost(pressed), "dim")
        _show_deaths(clicked)
        if clicked.implied:
            versions = pluralize(len(clicked.implied), "earlier version")
            say(f"There is no need to keep {versions}: the new ones check as much.", "dim")
        if pressed.tests:
            _show_tests(pressed.tests, is_clicked=True)
        _show_bounds(pressed)
    elif clicked.refused:
        say(clicked.refused, "red")
    elif not clicked.grave:
        say(
            f"again: physics click {short(pressed.candidate.id)}{' --same' if pressed.same else ''}"
        )
    show_details(pressed, frozen=True)
    if pressed.hunt:
        show_hunt_of_click(pressed.hunt)


def _show_deaths(clicked: Clicked) -> None:
    """Print what a click killed. Tests that died of one cause are one entry."""
    entries = describe.click_deaths(clicked, EDITS_SHOWN)
    most = CLAIMS_SHOWN if clicked.dead_tests else NAMES_SHOWN
    for entry in entries[:most]:
        title, _, evidence = entry.partition("\n")
        say(f"died on the record: {title}", "yellow")
        if evidence:
            say(evidence)
    if len(entries) > most:
        say(f"… and {len(entries) - most:,} more: physics show {short(clicked.sha or '')}")


def show_first_failure(name: str, message: str) -> None:
    """Report a failing test at once, on standard error, while the others are still running."""
    lines = [f"  {line}" for line in message.rstrip().splitlines()[-FIRST_FAILURE_LINES:]]
    complain("\n".join([f"{name} has failed. The other tests are still running.", *lines, ""]))


def already_buried(grave: Json, *, is_project: bool) -> str:
    """Return the text which says that the same files have failed before, with their deltas."""
    message = f" ({truncate(' '.join(grave['message'].split()), 80)})" if grave["message"] else ""
    subject = "This change" if is_project else "This bundle"
    deltas = pluralize(grave["delta_count"], "delta")
    lines = [
        f"{subject} is already buried, as {short(grave['candidate'])}{message}, with {deltas}:"
    ]
    for delta in grave["deltas"][: 1 if is_project else None]:
        cites = delta["cites"] or "uncitable"
        if is_project:
            lines += [f"  {cites}", indent(key_lines(delta["detail"], BURIED_LINES), "    ")]
        else:
            where = f", scenario {short(delta['scenario'])}" if delta["scenario"] else ""
            lines.append(indent(f"{cites}{where}   {delta['detail']}", "  "))
    return "\n".join(lines)


def repeat_command(pressed: Pressed, delta: Delta) -> str:
    """Return the command that repeats a delta. Coverage is checked only on the full set."""
    command = f"physics press {short(pressed.candidate.id)}"
    if delta.scenario and delta.cites != COVERAGE and not pressed.candidate.bundle.project:
        command += f" --scenario {short(delta.scenario)}"
    return f"{command} --same" if pressed.same else command


def repeat_difference(pressed: Pressed, identity: str) -> str:
    """Return the command that shows one difference of a press or a click again."""
    options: dict[str, Json] = {"same": pressed.same, "only": short(identity)}
    return str(Command("press", [short(pressed.candidate.id)], options))


def _delta_count(pressed: Pressed, noun: str) -> str:
    """Say how many deltas a press found, and in how much."""
    left = f", {pressed.unpressed:,} left unpressed" if pressed.unpressed else ""
    return f"{pluralize(len(pressed.deltas), 'delta')} in {_extent(pressed, noun)}{left}"


def _extent(pressed: Pressed, noun: str) -> str:
    """Say what a press ran on: the suite, or a number of scenarios or setups."""
    return "the suite" if pressed.candidate.bundle.project else pluralize(pressed.contacts, noun)


def _first_names(names: Sequence[str]) -> list[str]:
    """Return the first few names, and a line that counts the rest."""
    shown = list(names[:NAMES_SHOWN])
    if len(names) > NAMES_SHOWN:
        shown.append(f"… and {len(names) - NAMES_SHOWN:,} more; --json lists all")
    return shown


def _show_tests(tests: Summary, *, is_clicked: bool) -> None:
    """Say how many of a project's tests passed, and list those that do not count yet."""
    kept = f", and so did {pluralize(len(tests.kept), 'earlier version')}" if tests.kept else ""
    new = ""
    if is_clicked and tests.joined:
        new = (
            f" From now on, {pluralize(len(tests.joined), 'new or edited test')} must keep passing."
        )
    say(f"{pluralize(len(tests.passed), 'test')} passed{kept}.{new}")
    if tests.waiting:
        advice = "These tests do not count until they pass."
        if LEFT_OUT in tests.waiting.values():
            advice += f" Those marked `{LEFT_OUT}` also need `physics click --revive TEST`."
        say(advice, "yellow")
        lines = sorted(f"{outcome:8} {name}" for name, outcome in tests.waiting.items())
        say(indent("\n".join(_first_names(lines)), "  "))


def _show_bounds(pressed: Pressed) -> None:
    """Print what each bound measured, if the result is green."""
    if pressed.deltas:
        return
    for measured in pressed.bounds:
        bound = measured.bound
        name = f"{bound.id} (kept)" if measured.kept else bound.id
        if bound.findings:
            say(f"{name}: {pluralize(int(measured.number), 'finding')}, and no new one")
        else:
            say(f"{name}: {measured.number:,}, {bound.key.replace('_', ' ')} {bound.limit:,}")


def _cost(pressed: Pressed) -> str:
    """Say how much of a press came from the cache, and what the rest cost."""
    if pressed.tests_run is not None:
        ran = f"Ran {pluralize(pressed.tests_run, 'test')}"
        if not pressed.tests_cached:
            return f"  {ran}."
        return f"  {ran}, and took {pressed.tests_cached:,} from the cache."
    times = f"{pressed.cpu_s:.3f} s of CPU time, {pressed.load_s:.3f} s to load"
    used = "".join(f", {key} {number:,}" for key, number in pressed.usage.items())
    return f"  {pressed.cached:,} cached; {times}{used}"


def show_details(pressed: Pressed, *, frozen: bool) -> None:
    """Print the first deltas of each claim, what to do about them, and any notes.

    `frozen` says that the press ran on scenarios, and not on fresh setups.
    """
    if pressed.candidate.bundle.project:
        _show_failures(pressed)
        _show_search(pressed)
    else:
        _show_claims(pressed, frozen=frozen)
    say_notes(pressed.notes)


def _show_search(pressed: Pressed) -> None:
    """Print how much the search for differences tried, and what it found."""
    show_extent(pressed.searched)
    if pressed.differences:
        say("")
    are_deltas = any(delta.cites == Rule.BEHAVES_THE_SAME for delta in pressed.deltas)
    again = partial(repeat_difference, pressed)
    show_differences(pressed.searched, "before", again, are_deltas=are_deltas)


def _show_claims(pressed: Pressed, *, frozen: bool) -> None:
    """Print the first deltas of each of a bundle's claims, with the commands that repeat them."""
    groups = by_claim(pressed.deltas)
    bundle = pressed.candidate.bundle
    for cites, deltas in list(groups.items())[:CLAIMS_SHOWN]:
        say("")
        say(f"{cites or 'uncitable'} ({len(deltas):,})  {bundle.says(cites)}", "bold")
        alike = deltas[0].detail == deltas[-1].detail
        for delta in deltas[: 1 if alike else DELTAS_SHOWN]:
            show_delta(delta, frozen=frozen)
            if delta.scenario and not frozen:
                say(f"  freeze: physics mint {short(delta.id)}", "cyan")
        if frozen:
            say(f"  again: {repeat_command(pressed, deltas[0])}", "cyan")
    if len(groups) > CLAIMS_SHOWN:
        rest = pluralize(len(groups) - CLAIMS_SHOWN, "more claim")
        say(f"\n… and {rest}: physics show {short(pressed.candidate.id)}")
    if frozen and (advice := _advice_for_a_bad_setup(pressed)):
        say(advice, "dim")
    if any(delta.kept for delta in pressed.deltas):
        say(f"\n{_FIX_OR_KILL}")
        say(f"  {kill_command(pressed.deltas)}", "cyan")


def _show_failures(pressed: Pressed) -> None:
    """Print one entry for each cause of a project's deltas, and what to do about them.

    The advice comes last if all fits on one screen, and otherwise first. The deltas of `--same`
    are left to `_show_search`.
    """
    groups = by_cause(delta for delta in pressed.deltas if delta.cites != Rule.BEHAVES_THE_SAME)
    entries: list[tuple[str, str]] = []
    for deltas in groups[:CLAIMS_SHOWN]:
        first = deltas[0]
        entries.append(
            (f"\n{failure_title(first.cites, deltas, pressed.candidate.bundle)}", "bold")
        )
        entries.append((indent(failure_text(deltas), "  "), ""))
        # Deltas with no known cause are grouped by their claim, and each may say something else.
        if not first.cause and deltas[-1].detail != first.detail:
            entries.append((indent(failure_text(deltas[1:2]), "  "), ""))
        if first.printed:
            last_lines = first.printed.rstrip().splitlines()[-PRINTED_LINES:]
            entries.append((indent("\n".join(last_lines), "    | "), "dim"))
    if len(groups) > CLAIMS_SHOWN:
        rest = pluralize(len(groups) - CLAIMS_SHOWN, "more failure")
        entries.append((f"\n… and {rest}: physics show {short(pressed.candidate.id)}", ""))
    advice = _advice(pressed.deltas)
    length = sum(text.count("\n") + 1 for text, _ in (*entries, *advice))
    for text, style in (*entries, *advice) if length <= SCREEN_LINES else (*advice, *entries):
        say(text, style)


def _advice(deltas: Sequence[Delta]) -> list[tuple[str, str]]:
    """Return the lines that say what to do about a project's deltas, each with its style.

    A kill is offered only if it would be enough. A current test that fails is better updated.
    """
    if deltas and all(delta.kept for delta in deltas):
        return [(f"\n{_FIX_OR_KILL}", ""), (f"  {kill_command(deltas)}", "cyan")]
    if any(delta.cause or delta.kept or delta.cls == Departure.UNLOADED for delta in deltas):
        return [(f"\n{_FIX_OR_UPDATE}", "")]
    return []


def _advice_for_a_bad_setup(pressed: Pressed) -> str:
    """Return advice for when a body raises on only a few scenarios, which may be mistakes."""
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
    """Print one delta, with its trace's id and the end of what the body printed.

    `frozen` says whether to call its input a scenario or a setup.
    """
    noun = "scenario" if frozen else "setup"
    where = f"{noun} {short(delta.scenario)}   " if delta.scenario else ""
    say(indent(where + delta.detail, "  "))
    if delta.event is not None and delta.trace:
        say(f"  trace: physics show {short(delta.trace)}", "cyan")
    if delta.printed:
        last_lines = delta.printed.rstrip().splitlines()[-PRINTED_LINES:]
        say(indent("\n".join(last_lines), "    | "), "dim")


def show_warnings(warnings: Sequence[str]) -> None:
    """Print warnings to standard error."""
    for warning in warnings:
        complain(f"warning: {warning}")


def show_hunt_of_click(hunted: Hunted) -> None:
    """Print the hunt that went with a click, whose deltas have been shown already."""
    say(f"hunt: {hunt_summary(hunted)}", "" if hunted.found else "dim")
    for find in hunted.found:
        say(indent(describe_find(find, hunted), "  "))
    say_notes(hunted.notes)


def show_hunt_of_replay(hunted: Hunted) -> None:
    """Print the hunt that went with a replay, and the command that repeats it."""
    say(f"hunt: {hunt_summary(hunted)}\nagain: physics hunt --dry-run {hunted.again}", "dim")
    say_notes(hunted.notes)


def hunt_summary(hunted: Hunted) -> str:
    """Sum up a hunt in one line."""
    deltas = pluralize(len(hunted.deltas), "delta") if hunted.deltas else "no delta"
    unknown = f", {hunted.unknown:,} with no outcome" if hunted.unknown else ""
    tries = f", shrunk in {pluralize(hunted.tries, 'try', 'tries')}" if hunted.tries else ""
    setups = pluralize(hunted.contacts, "fresh setup")
    return f"{deltas} in {setups}{unknown}{tries}; seed {hunted.seed}"


def describe_find(find: Find, hunted: Hunted) -> str:
    """Describe a failing setup that a hunt found, and say whether it was minted."""
    setup = truncate(find.setup.setup.decode(errors="replace"), SETUP_CHARACTERS)
    fate = "minted" if find.setup.id in hunted.minted else "found"
    return f"{fate} {short(find.setup.id)}, from {find.strategy}: {setup}"
