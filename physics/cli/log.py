"""The commands that list the record: `log`, `graveyard` and `report`."""

from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import physics
from physics.api import help_texts
from physics.cli.app import AsJson, command
from physics.cli.options import Text, Texts, limit_option, option
from physics.cli.terminal import say, say_json, say_styled

if TYPE_CHECKING:
    from physics.core.state import Entry

Limit: TypeAlias = Annotated[int, limit_option(help_texts.LIMIT)]
ClaimFilter: TypeAlias = Annotated[Text, option("ID", help_texts.CLAIM_FILTER, "claim")]
LISTED = 50


@command
def log(
    kind: Annotated[Texts, option("K", help_texts.KIND_FILTER, "kind")] = None,
    claim: ClaimFilter = None,
    seat: Annotated[Text, option("NAME", help_texts.SEAT_FILTER, "seat")] = None,
    after: Annotated[Text, option("DATE", help_texts.AFTER)] = None,
    before: Annotated[Text, option("DATE", help_texts.BEFORE)] = None,
    limit: Limit = LISTED,
    as_json: AsJson = False,
) -> None:
    """Draw the ledger as a graph of commands, newest first.

    \b
    physics log --after 3d --kind death
    physics log --claim same-items --seat nightly
    """
    from physics.cli import describe
    from physics.cli.graph import draw

    workspace = physics.Workspace()
    files = workspace.log_graph(
        kinds=kind or (), claim=claim, seat=seat, after=after, before=before
    )
    entries = [entry for file in files for entry in file.entries]
    shown = entries[: limit or None]
    is_project = describe.is_project(workspace)
    if as_json:
        dead = workspace.dead_tests(shown) if is_project else []
        rows = [entry.to_json() for entry in shown]
        return say_json(
            {"entries": rows, "count": len(entries)} | ({"dead_tests": dead} if dead else {})
        )
    dead = []
    if is_project:
        shown = _with_whole_causes(shown, entries)
        dead = workspace.dead_tests(shown)
    if shown:
        say_styled(draw(files, len(shown), is_project=is_project, dead_tests=dead))
    return _say_the_rest("entries", len(shown), len(entries))


def _with_whole_causes(shown: list["Entry"], entries: list["Entry"]) -> list["Entry"]:
    """Extend the first entries to the end of a run of deaths or deltas, to count them all."""
    if not shown or shown[-1].kind not in ("death", "delta"):
        return shown
    last = shown[-1].file, shown[-1].kind
    rest = takewhile(lambda entry: (entry.file, entry.kind) == last, entries[len(shown) :])
    return [*shown, *rest]


@command
def graveyard(claim: ClaimFilter = None, limit: Limit = LISTED, as_json: AsJson = False) -> None:
    """List the changes that failed, newest first, each with the tests or claims that it broke."""
    from physics.cli import describe

    graves = physics.Workspace().graveyard(claim=claim)
    shown = graves[: limit or None]
    if as_json:
        return say_json({"graves": shown, "count": len(graves)})
    if shown:
        say("\n".join(map(describe.grave, shown)))
    return _say_the_rest("graves", len(shown), len(graves))


def _say_the_rest(plural: str, shown: int, total: int) -> None:
    """Say that a listing is empty, or how many of its items were left out."""
    if not total:
        say(f"no {plural}")
    elif total > shown:
        say(f"… and {total - shown:,} more; -n 0 lists all")


@command
def report(
    out: Annotated[Path, option("FILE", "Where to write the page.")] = Path("report.html"),
    since: Annotated[Text, option("REV", "Only what was recorded since this git revision.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write the record as one HTML file, which needs no network and no server.

    \b
    physics report --out report.html
    physics report --out pull-request.html --since origin/main
    """
    headline = physics.Workspace().report(out, since=since)
    if as_json:
        return say_json({"path": str(out), "headline": headline})
    return say(f"{headline}\nwrote {out}")
