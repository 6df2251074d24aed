"""The commands that list the record: `log`, `graveyard` and `report`."""

from pathlib import Path
from typing import Annotated, TypeAlias

import physics
from physics.api import help_texts
from physics.cli.app import AsJson, command
from physics.cli.options import Text, Texts, limit_option, option
from physics.cli.terminal import say, say_json, say_styled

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
    if as_json:
        return say_json({"entries": [entry.to_json() for entry in shown], "count": len(entries)})
    if shown:
        say_styled(draw(files, len(shown), is_project=describe.is_project(workspace)))
    return _say_the_rest("entries", len(shown), len(entries))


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
