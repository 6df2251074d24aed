"""The commands that orient a seat: brief, compare and mcp."""

import gc
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

import physics
from physics.cli.app import AsJson, command
from physics.cli.options import BUNDLES, argument, limit_option, option
from physics.cli.terminal import say, say_json
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.words import count
from physics.execution.extras import require_extra

BRIEF_CHARACTERS = 8000
COMPARED = 20
DIFFERENCES_SHOWN = 3
"""For each trace, when there are too many traces to give each the whole limit."""


@command
def brief(
    chars: Annotated[
        int, option("N", f"The most characters; the default is {BRIEF_CHARACTERS:,}.")
    ] = BRIEF_CHARACTERS,
    as_json: AsJson = False,
) -> None:
    """What a new seat needs: the head, live claims, open deltas, residue and instructive graves.

    \b
    physics brief --chars 2000
    """
    text = physics.Workspace().brief(chars)
    say_json({"brief": text}) if as_json else say(text.removesuffix("\n"))


@command
def compare(
    a: Annotated[str, argument("A", "A sha, a candidate, or `head`.", *BUNDLES)],
    b: Annotated[str, argument("B", "Another.", *BUNDLES)],
    diff: Annotated[bool, Option("--diff", help="Print the files' diff too.")] = False,
    limit: Annotated[int, limit_option("The most in each list; 0 for all.")] = COMPARED,
    as_json: AsJson = False,
) -> None:
    """Show which files, claims and recorded traces differ from A to B. This runs nothing.

    \b
    physics compare head 41c9e0
    """
    found = physics.Workspace().compare(a, b, limit=limit or None, diff=diff)
    if as_json:
        return say_json(found)
    for noun, key in (("file", "path"), ("claim", "id")):
        rows, total = found[f"{noun}s"], found[f"{noun}_count"]
        say(f"{noun}s: {total:,} changed", "bold")
        for line in (*(f"  {r['change']:8} {r[key]}" for r in rows), *_rest(total - len(rows))):
            say(line)
    compared = count(found["compared"], "scenario")
    say(f"traces: {found['trace_count']:,} changed in {compared}", "bold")
    crowded = limit and len(found["traces"]) > DIFFERENCES_SHOWN
    for trace in found["traces"]:
        say("\n".join(_trace(trace, DIFFERENCES_SHOWN if crowded else None)))
    for line in _rest(found["trace_count"] - len(found["traces"])):
        say(line)
    for name, unmet in {found[side]: n for side, n in found["unpressed"].items() if n}.items():
        who = short(name)
        say(f"{who} has not met {count(unmet, 'scenario')}: physics press {who}", "cyan")
    return say("\n" + found["diff"].rstrip("\n")) if found.get("diff") else None


def _trace(trace: Json, most: int | None) -> Iterator[str]:
    yield f"  scenario {short(trace['scenario'])}"
    shown = trace["differences"][:most]
    for each in shown:
        yield f"    {each['at']}   {each['a'] or 'nothing'} -> {each['b'] or 'nothing'}"
    yield from (f"  {line}" for line in _rest(trace["difference_count"] - len(shown)))


def _rest(number: int) -> list[str]:
    return [f"  … and {number:,} more; -n 0 lists all"] if number else []


@command
def mcp(as_json: AsJson = False) -> None:
    """Serve this workspace to an agent, by the Model Context Protocol on standard input and output.

    In a git repository that has no workspace, it serves `review` alone.

    \b
    physics -C ~/project mcp
    """
    require_extra("mcp", "The server", "mcp")
    from physics.core.storage.git import in_repository
    from physics.mcp.server import reviewing_server, server

    try:
        serving = server(physics.Workspace())
    except physics.Refusal:
        if not in_repository(Path()):
            raise
        serving = reviewing_server(Path.cwd())
    gc.enable()  # unlike a command, a server lasts
    serving.run()
