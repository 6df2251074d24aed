"""The command `review`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

import physics
from physics.cli.app import AFTER_DASHES, AsJson, Exit, Jobs, command
from physics.cli.options import (
    Env,
    LeaveOut,
    Reads,
    Runners,
    TestSeconds,
    Text,
    Texts,
    argument,
    option,
)
from physics.cli.terminal import following_tests, say, say_json, say_notes, say_outcome
from physics.core.words import count

if TYPE_CHECKING:
    from physics.core.review import Finding, Reviewed

SHOWN = 8
"""Of each rule."""


@command
def review(
    context: Context,
    words: Annotated[
        Texts,
        argument("[BASE] [-- ARGUMENT...]", "A git revision; and after `--`, the runner's own."),
    ] = None,
    budget: Annotated[
        float | None,
        Option(metavar="SECONDS", min=0, help="Plant bugs for this long, however many."),
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Count notes as deltas.")] = False,
    allow: Annotated[Text, option("DIGEST", "Accept exactly these deltas.")] = None,
    only: Annotated[Text, option("ID", "Look for just this finding.")] = None,
    python: Annotated[Text, option("PATH", "The interpreter that has its packages.")] = None,
    network: Annotated[bool, Option("--network", help="Let the tests reach it.")] = False,
    markdown: Annotated[Path | None, option("FILE", "Write a page for a pull request.")] = None,
    sarif: Annotated[Path | None, option("FILE", "Write SARIF, for code scanning.")] = None,
    runner: Runners = None,
    reads: Reads = None,
    env: Env = None,
    leave_out: LeaveOut = None,
    test_seconds: TestSeconds = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> Exit:
    """Show what a branch did to the tests, by running them. It needs no workspace.

    \b
    physics review
    physics review origin/main --sarif review.sarif
    physics review main -- tests --doctest-modules
    """
    from physics.cli.review_pages import Pages, again

    base, arguments = _split(words or [], context.meta[AFTER_DASHES])
    asked = physics.Review(
        base, arguments, python, network, budget, only or "", strict, allow, jobs, runner or ()
    )
    asked = replace(
        asked, reads=reads or (), env=env or (), leave_out=leave_out or (), test_s=test_seconds
    )
    pages, shown = Pages(markdown, sarif), Counter[str]()

    def show(finding: "Finding") -> None:
        shown[finding.cites] += 1
        if shown[finding.cites] <= SHOWN and not as_json:
            note = "note: " * finding.is_a_note
            say(f"{note}{finding.detail} ({finding.cites})", "yellow" if note else "bold")
            say(indent(finding.witness, "  "))
            say(f"  again: {again(finding, asked)}\n", "cyan")

    with following_tests() as running:
        reviewed = asked.run(each=show, running=running)
    pages.write(reviewed, asked)
    if as_json:
        said = reviewed.to_json()
        for key, findings in (("deltas", reviewed.deltas), ("notes", reviewed.notes)):
            said[key] = [each.to_json() | {"again": again(each, asked)} for each in findings]
        say_json(said)
    else:
        _sum_up(reviewed, sum(max(0, number - SHOWN) for number in shown.values()))
    return reviewed.exit


def _split(words: list[str], after: list[str]) -> tuple[str | None, list[str]]:
    before = words[: len(words) - len(after)]
    if len(before) > 1:
        hint = "Put the runner's arguments after `--`, as in: physics review main -- tests"
        raise physics.Refusal(f"There is one base, and {len(before)} were named.", hint)
    return (before[0] if before else None), after


def _sum_up(reviewed: "Reviewed", unshown: int) -> None:
    from physics.cli.review_pages import extent, headline

    say_notes([f"… and {count(unshown, 'more finding')}; --json lists all"] * bool(unshown))
    say_notes([*reviewed.messages, *map(str, reviewed.unknown)])
    say_outcome(headline(reviewed), reviewed.exit)
    if reviewed.tests:
        say(f"  {extent(reviewed)}", "dim")
    if reviewed.allow and reviewed.counted and not reviewed.is_allowed:
        say("--allow has another digest than these deltas do.", "yellow")
    if reviewed.exit == Exit.RED:
        say(f"If a person accepts them all, add: --allow {reviewed.digest}", "cyan")
