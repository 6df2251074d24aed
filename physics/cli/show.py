"""The commands about stored objects: `show`, `compare` and `checkout`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

import physics
from physics.api import help_texts
from physics.cli.app import AsJson, command
from physics.cli.options import BUNDLES, Text, argument, limit_option, option
from physics.cli.terminal import say, say_json
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.words import pluralize

COMPARED = 20
DIFFERENCES_SHOWN = 3
"""This many differences of each trace are shown, when there are too many traces to show all."""

_outcome_of_test = re.compile(r"out\['tests'\]\[.(.*).\]\[0\]").fullmatch
"""This matches the path at which a suite's trace holds a test's outcome, and captures its name."""


@command
def show(
    name: Annotated[str, argument("ID", help_texts.SHOW_ID, "claim", "id")],
    scenario: Annotated[Text, option("ID", help_texts.SHOW_SCENARIO, "scenario")] = None,
    as_json: AsJson = False,
) -> None:
    """Show whatever an id stands for, such as a sha, a candidate, a delta, a test or a claim.

    It also shows scenarios, traces, recordings, items of residue and ledger files.

    \b
    physics show head
    physics show 41c9e0 --scenario 9be2d1
    """
    from physics.cli import describe

    workspace = physics.Workspace()
    shown = workspace.show(name, scenario=scenario)
    if as_json:
        say_json(shown)
    elif describe.is_project(workspace):
        say(describe.page(describe.in_project_words(shown)))
    else:
        say(describe.page(shown))


@command
def compare(
    a: Annotated[str, argument("A", help_texts.STORED_BUNDLE, *BUNDLES)],
    b: Annotated[str, argument("B", "The sha or candidate to compare it with.", *BUNDLES)],
    diff: Annotated[bool, Option("--diff", help=help_texts.COMPARE_DIFF)] = False,
    limit: Annotated[int, limit_option(help_texts.LIMIT)] = COMPARED,
    as_json: AsJson = False,
) -> None:
    """Show which files, claims and recorded traces differ from A to B. This runs nothing.

    \b
    physics compare head 41c9e0
    """
    from physics.cli import describe
    from physics.views.lines import with_project_paths

    workspace = physics.Workspace()
    found = workspace.compare(a, b, limit=limit or None, diff=diff)
    if as_json:
        say_json(found)
        return
    is_project = describe.is_project(workspace)
    for noun, key in (("file", "path"), ("claim", "id")):
        rows, total = found[f"{noun}s"], found[f"{noun}_count"]
        say(f"{noun}s: {total:,} changed", "bold")
        for row in rows:
            name = row[key]
            if is_project and noun == "file":
                name = name.partition("/")[2] or name
            say(f"  {row['change']:8} {name}")
        for line in _rest_line(total - len(rows)):
            say(line)
    if is_project:
        _show_test_results(found)
    else:
        crowded = limit and len(found["traces"]) > DIFFERENCES_SHOWN
        _show_traces(found, DIFFERENCES_SHOWN if crowded else None)
    if text := found.get("diff", "").rstrip("\n"):
        say("\n" + (with_project_paths(text) if is_project else text))


def _show_test_results(found: Json) -> None:
    """Print the tests whose outcomes differ in a comparison of an adopted project."""
    if found["compared"]:
        say(f"test results: {'changed' if found['trace_count'] else 'the same'}", "bold")
    for trace in found["traces"]:
        for difference in trace["differences"]:
            if test := _outcome_of_test(difference["at"]):
                before, after = (difference[side].strip("'") for side in "ab")
                say(f"  {test[1]}   {before} -> {after}")
        for line in _rest_line(trace["difference_count"] - len(trace["differences"])):
            say(line)
    for name in sorted({short(found[side]) for side in "ab" if found["unpressed"][side]}):
        say(f"The tests of {name} have not run. To run them: physics press {name}", "cyan")


def _show_traces(found: Json, most: int | None) -> None:
    """Print how the traces of a comparison differ, and which side has not run everything."""
    compared = pluralize(found["compared"], "scenario")
    say(f"traces: {found['trace_count']:,} changed in {compared}", "bold")
    for trace in found["traces"]:
        say("\n".join([f"  scenario {short(trace['scenario'])}", *_difference_lines(trace, most)]))
    for line in _rest_line(found["trace_count"] - len(found["traces"])):
        say(line)
    unpressed = {short(found[side]): n for side, n in found["unpressed"].items() if n}
    for name, number in unpressed.items():
        say(f"{name} has not met {pluralize(number, 'scenario')}: physics press {name}", "cyan")


def _difference_lines(trace: Json, most: int | None) -> Iterator[str]:
    """Yield a line for each of the first differences between two traces."""
    shown = trace["differences"][:most]
    for difference in shown:
        before, after = difference["a"] or "nothing", difference["b"] or "nothing"
        yield f"    {difference['at']}   {before} -> {after}"
    yield from (f"  {line}" for line in _rest_line(trace["difference_count"] - len(shown)))


def _rest_line(number: int) -> list[str]:
    """Return a line which says that `number` more items are not listed, or no line for 0."""
    return [f"  … and {number:,} more; -n 0 lists all"] if number else []


@command
def checkout(
    name: Annotated[str, argument("ID", help_texts.STORED_BUNDLE, *BUNDLES)],
    to: Annotated[Path | None, option("DIR", "The default is the working bundle.")] = None,
    as_json: AsJson = False,
) -> None:
    """Restore a sha or a dead candidate. Work that was never hatched is not overwritten."""
    changes: dict[str, str] = {}

    def tell(coming: dict[str, str]) -> None:
        """Print what is about to happen to each file, and keep that for the JSON."""
        changes.update(coming)
        if not as_json:
            for path, change in coming.items():
                say(f"{change:9} {path}")

    folder = physics.Workspace().checkout(name, to=to, changing=tell)
    if as_json:
        return say_json({"path": str(folder), "changes": changes})
    return say(f"restored {name} to {folder}")
