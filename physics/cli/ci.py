"""Report results to CI, as JUnit XML and as a step summary on GitHub Actions.

Each claim is one test case, so the number of cases does not grow with the scenarios.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from physics.cli import describe, outcomes
from physics.cli.describe import BREACHES_SHOWN
from physics.cli.differences import as_text
from physics.cli.terminal import complain
from physics.core.bundle import BUDGETS, BUILT_IN, COMPLETES
from physics.core.delta import Delta, by_cause, by_claim
from physics.core.difference_text import extent_of
from physics.core.errors import PhysicsError, Refusal
from physics.core.ids import short
from physics.core.invariants import CLAIMS
from physics.core.results import SHOWN_FOR_EACH_CLAIM, Breach, Checked, Clicked, Pressed
from physics.core.review import IncompleteCheck, Rule
from physics.core.storage.user_files import Output
from physics.core.test_results import SAYS
from physics.core.words import abbreviate_list, escape_controls, pluralize, truncate
from physics.views.lines import failure_text, failure_title

MESSAGE_CHARACTERS = 300
SUMMARY_BYTES = 1_000_000
"""GitHub drops a step's whole summary if it is over 1 MiB."""

LONGEST_FENCE = 255
"""GitHub's Markdown counts no further, so a run of this many backticks closes any fence."""

CASES_IN_A_SUMMARY = 20
_CUT_SHORT = "\n**This summary is cut short.** The command's `--json` has the rest.\n"
_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


DETAIL_CHARACTERS = 4000
TESTS_NAMED = 20
MOST_DETAILED = 200
"""This many red claims get their deltas in full. One change can fail thousands, all alike."""


@dataclass(frozen=True)
class Case:
    """One test case of a JUnit report."""

    name: str
    outcome: Literal["passed", "failure", "error", "skipped"] = "passed"
    message: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Suite:
    """The result of one press, click or check, as a JUnit test suite."""

    name: str
    headline: str
    cases: Sequence[Case]
    cpu_s: float = 0
    deaths: Sequence[str] = ()
    deaths_digest: str | None = None
    death_count: int = 0
    """This many deaths are behind `deaths`, where those with one cause are one entry."""
    notes: Sequence[str] = ()
    summary: Sequence[Case] | None = None
    """A summary shows these cases in place of `cases`, if it has fewer to show."""


@contextmanager
def reporting(command: str, junit: Path | None) -> Iterator[list[Suite]]:
    """Yield a list for the block to add suites to, and report them however the block ends.

    The file is emptied first, so a bad path is refused before any work, and no old report survives.
    They go to the file `junit`, if one is given, and to GitHub's step summary. An error in the
    block is reported as a suite too.
    """
    if junit:
        Output.JUNIT.write(junit, b"")
    suites: list[Suite] = []
    try:
        yield suites
    except BaseException as error:
        suites.append(suite_for_error(command, error))
        raise
    finally:
        try:
            if junit:
                Output.JUNIT.write(junit, as_xml(suites))
            if path := os.environ.get("GITHUB_STEP_SUMMARY"):
                with open(path, "ab") as file:
                    file.write(as_markdown(command, suites, SUMMARY_BYTES - file.tell()))
        except (OSError, Refusal) as error:  # The outcome is on the record, and stands.
            complain(f"A report was not written: {error}")


def as_xml(suites: Sequence[Suite]) -> bytes:
    """Return the suites as JUnit XML, with escapes for the characters that XML cannot hold."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    root = Element(
        "testsuites", _totals([c for suite in suites for c in suite.cases]), name="physics"
    )
    for suite in suites:
        parent = SubElement(root, "testsuite", _totals(suite.cases), name=suite.name)
        parent.set("time", f"{suite.cpu_s:.3f}")
        # Readers follow a case from run to run by its class and name, which must not hold an id.
        group = "physics" if len(suites) == 1 else f"physics.{suite.name}"
        for case in suite.cases:
            element = SubElement(
                parent, "testcase", classname=group, name=escape_controls(case.name)
            )
            if case.outcome != "passed":
                message = truncate(escape_controls(case.message), MESSAGE_CHARACTERS)
                SubElement(element, case.outcome, message=message).text = escape_controls(
                    case.detail
                )
        SubElement(parent, "system-out").text = escape_controls(
            "\n\n".join([suite.headline, *suite.deaths, *suite.notes])
        )
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _totals(cases: Sequence[Case]) -> dict[str, str]:
    """Count the cases by outcome, as the attributes of a JUnit element."""
    counts: Counter[str] = Counter(case.outcome for case in cases)
    return {"tests": str(len(cases)), **{key: str(counts[of]) for key, of in _TOTALS.items()}}


def as_markdown(command: str, suites: Sequence[Suite], room: int) -> bytes:
    """Return the suites as Markdown, in as many whole blocks as fit in `room` bytes.

    Everything that a bundle or an agent wrote is inside fences.
    """
    text = bytearray()
    for block in (block.encode() for suite in suites for block in _markdown_blocks(command, suite)):
        if len(text) + len(block) + len(_CUT_SHORT) > room:
            if len(_CUT_SHORT) <= room:
                text += _CUT_SHORT.encode()
            break
        text += block
    return bytes(text)


def _markdown_blocks(command: str, suite: Suite) -> Iterator[str]:
    """Yield one suite's Markdown: its headline, its deaths, its first failures and its notes."""
    yield f"\n### physics {'replay' if suite.name == 'replay' else command}: {suite.headline}\n"
    if suite.deaths:
        yield f"\n**{pluralize(suite.death_count, 'death')}**\n"
        yield from map(fenced, suite.deaths)
    # The digest comes last, so that nobody is given it for a list that was cut.
    if suite.deaths_digest:
        yield f"\nTheir digest: `{suite.deaths_digest}`\n"
    # What is unknown comes first, so that many failures do not crowd it out.
    cases = suite.cases if suite.summary is None else suite.summary
    red = [case for kind in ("error", "failure") for case in cases if case.outcome == kind]
    for case in red[:CASES_IN_A_SUMMARY]:
        text = case.detail
        if not case.detail.startswith(case.message):
            text = f"{case.message}\n{case.detail}"
        yield fenced(f"{case.name}  {text}".lstrip(" "))
    if len(red) > CASES_IN_A_SUMMARY:
        yield f"\n… and {len(red) - CASES_IN_A_SUMMARY:,} more.\n"
    yield from map(fenced, suite.notes)


def fenced(text: str) -> str:
    """Put a text in a Markdown code fence that nothing in the text can close."""
    text = text.replace("`" * LONGEST_FENCE, "`" * (LONGEST_FENCE - 1) + r"\x60")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"\n{fence}text\n{escape_controls(text.rstrip())}\n{fence}\n"


def suite_for_error(command: str, error: BaseException) -> Suite:
    """Return a failed suite for a command that gave no result, so that it cannot look green."""
    message = str(error) if isinstance(error, PhysicsError) else repr(error)
    case = Case(command, "error", message.partition("\n")[0], message)
    return Suite(command, "no result", [case])


def suite_for_pressed(pressed: Pressed, *, frozen: bool = True) -> Suite:
    """Return the JUnit suite for a press. `frozen` says that it ran on scenarios, not setups."""
    headline = outcomes.pressed_headline(pressed, frozen=frozen)
    cases = [*_claim_cases(pressed, frozen)]
    return _suite_of(pressed, short(pressed.candidate.id), headline, cases)


def _suite_of(pressed: Pressed, name: str, headline: str, cases: Sequence[Case]) -> Suite:
    """Return the suite of a press, with its notes. A project's summary has one case a cause."""
    unknown = set(map(str, pressed.unknowns))  # These have cases of their own.
    notes = [note for note in pressed.notes if note not in unknown]
    if all(delta.cites != Rule.BEHAVES_THE_SAME for delta in pressed.deltas):
        notes += [
            as_text(found, "before", outcomes.repeat_difference(pressed, found.id))
            for found in pressed.differences
        ]
    notes += filter(None, [extent_of(pressed.searched)])
    suite = Suite(name, headline, cases, pressed.cpu_s, notes=notes)
    groups = [deltas for deltas in by_cause(pressed.deltas) if deltas[0].cause]
    if not groups:
        return suite
    bundle = pressed.candidate.bundle
    folded = {delta.cites for deltas in groups for delta in deltas}
    summary = [case for case in cases if case.name.removesuffix(" (kept)") not in folded]
    for deltas in groups:
        title = failure_title(deltas[0].cites, deltas, bundle)
        summary.append(Case("", "failure", title, failure_text(deltas)))
    return replace(suite, summary=summary)


def suite_for_clicked(clicked: Clicked) -> Suite:
    """Return the suite for a click, with its deaths."""
    pressed = clicked.pressed
    cases = [*_claim_cases(pressed, repeatable=True)]
    if clicked.refused:
        cases.append(Case("click", "failure", "It lacks a live claim.", clicked.refused))
    headline = outcomes.clicked_headline(clicked)
    suite = _suite_of(pressed, short(pressed.candidate.id), headline, cases)
    return replace(suite, deaths=describe.click_deaths(clicked), death_count=len(clicked.deaths))


def suites_for_checked(checked: Checked) -> list[Suite]:
    """Return a suite with a case for each broken invariant, and another suite for any replay."""
    by_invariant: dict[str, list[Breach]] = {}
    for breach in checked.other_breaches:
        by_invariant.setdefault(breach.invariant, []).append(breach)
    summary = [_breach_case(*group) for group in by_invariant.items()]
    cases, headline = list(summary), describe.breaches_headline(checked)
    deaths, digest = describe.deaths(checked.deaths), checked.deaths_digest
    if checked.needs_approval:
        step = f"If a person accepts every death listed, add: --allow-deaths {digest}"
        others = [case.detail for case in cases if case.name == CLAIMS]
        cases = [case for case in cases if case.name != CLAIMS]
        cases.append(Case(CLAIMS, "failure", headline, "\n\n".join([*others, *deaths, step])))
    cases = cases or [Case("invariants")]
    stores = Suite("check", headline, cases, 0, deaths, digest, len(checked.deaths), (), summary)
    if checked.replay is None:
        return [stores]
    # A replay is not recorded, so no id of it can be pressed again.
    cases = [
        *_claim_cases(replace(checked.replay, unknowns=tuple(checked.unknown)), repeatable=False)
    ]
    headline = outcomes.pressed_headline(checked.replay, frozen=True)
    return [stores, _suite_of(checked.replay, "replay", headline, cases)]


def _breach_case(invariant: str, breaches: Sequence[Breach]) -> Case:
    """Return the failed case for one invariant, with its first breaches."""
    shown = (f"{b.path}\n{b.detail}\nrepair: {b.repair}" for b in breaches[:BREACHES_SHOWN])
    message = pluralize(len(breaches), "breach", "breaches")
    return Case(invariant, "failure", message, truncate("\n\n".join(shown), DETAIL_CHARACTERS))


def _claim_cases(pressed: Pressed, repeatable: bool) -> Iterator[Case]:
    """Yield a case for each claim, the red ones first.

    A claim passes only if it saw a whole trace of every scenario. Each unknown outcome gets a case
    too. With `repeatable`, a failure ends with the command that repeats it.
    """
    bundle = pressed.candidate.bundle
    red = by_claim(pressed.deltas)
    says = {cites: bundle.says(cites) for cites in (None, *BUILT_IN)}
    says |= {claim.id: claim.says for claim in bundle.claims}
    says |= {measured.bound.id: bundle.says(measured.bound.id) for measured in pressed.bounds}
    says |= dict.fromkeys(pressed.tests.passed if pressed.tests else (), SAYS)
    kept = {commitment.label for commitment in pressed.tests.kept} if pressed.tests else set()
    says |= {f"{label} (kept)": SAYS for label in sorted(kept - red.keys())}
    for number, (cites, deltas) in enumerate(red.items()):
        detail = _describe_deltas(deltas, bool(bundle.project)) if number < MOST_DETAILED else ""
        if detail and repeatable:
            detail += f"\n\nagain: {outcomes.repeat_command(pressed, deltas[0])}"
        if bundle.project:
            message = failure_title(cites, deltas, bundle)
        else:
            message = f"{pluralize(len(deltas), 'delta')}: {says.get(cites) or bundle.says(cites)}"
        name = f"{cites} (kept)" if all(delta.kept for delta in deltas) else cites
        yield Case(name or "uncitable", "failure", message, detail)
    for number, unchecked in enumerate(pressed.unknowns, 1):
        yield _unchecked_case(unchecked, number)
    if not pressed.unknowns and (pressed.unknown or (pressed.unpressed and not red)):
        noun = "test run" if bundle.project else "contact"
        message = f"{pluralize(pressed.unknown + pressed.unpressed, noun)} had no outcome"
        yield Case("unknown", "error", message, "\n".join(pressed.notes))
    decided = pressed.is_settled and not red.keys() & {COMPLETES, BUDGETS}
    for name in says:
        if name is not None and name not in red:
            yield Case(name) if decided else Case(name, "skipped", "Not every run completed.")


def _unchecked_case(unchecked: IncompleteCheck, number: int) -> Case:
    """Return the case for something that could not be checked."""
    name = "unknown" if number == 1 else f"unknown {number}"
    return Case(name, "error", unchecked.cause.partition("\n")[0], describe_unchecked(unchecked))


def describe_unchecked(unchecked: IncompleteCheck) -> str:
    """Return why something could not be checked, the remedy, and the first tests concerned."""
    tests = (
        f"\nIt concerns: {abbreviate_list(unchecked.tests, TESTS_NAMED)}" if unchecked.tests else ""
    )
    return f"{truncate(unchecked.cause, DETAIL_CHARACTERS)}\n{unchecked.remedy}{tests}"


def _describe_deltas(deltas: Sequence[Delta], is_project: bool) -> str:
    """Return the details of one claim's first deltas, with what the first one printed."""
    shown = (
        f"scenario {short(d.scenario)}   {d.detail}" if d.scenario and not is_project else d.detail
        for d in deltas[:SHOWN_FOR_EACH_CLAIM]
    )
    printed = f"\n\nprinted:\n{deltas[0].printed.rstrip()}" if deltas[0].printed else ""
    return truncate("\n".join(shown) + printed, DETAIL_CHARACTERS)
