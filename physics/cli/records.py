"""The commands that read: status, show, log, graveyard, report and checkout."""

from pathlib import Path
from textwrap import indent
from typing import Annotated, TypeAlias

import physics
from physics.cli import describe
from physics.cli.app import AsJson, command
from physics.cli.options import BUNDLES, Text, Texts, argument, limit_option, option
from physics.cli.terminal import say, say_json, say_styled
from physics.core.ids import short
from physics.core.words import count

Limit: TypeAlias = Annotated[int, limit_option("The most to list; 0 for all.")]
ClaimFilter: TypeAlias = Annotated[Text, option("ID", "Only what concerns this claim.", "claim")]
LISTED = 50


@command
def status(as_json: AsJson = False) -> None:
    """Where things stand, and what to run next."""
    now = physics.Workspace().status()
    if as_json:
        return say_json(now.to_json())
    say(f"head {short(now.head)}" if now.head else "no sha yet", "bold")
    counts = count(now.scenarios, "scenario"), count(len(now.claims), "live claim")
    say(f"{', '.join(counts)}, {count(now.graves, 'grave')}, {now.residue:,} in residue")
    if now.kept:
        say(f"{count(now.kept, 'kept claim')}: earlier versions of tests, which run from the store")
    say(f"the working bundle {describe.STANDINGS[now.working]}")
    if now.problem:
        say(indent(now.problem, "  "), "red")
    return say(f"next: {now.next}", "cyan")


@command
def show(
    name: Annotated[str, argument("ID", "Any id, `head`, or a live claim.", "claim", "id")],
    scenario: Annotated[
        Text, option("ID", "Show the trace of this sha or candidate there.", "scenario")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Read a sha, candidate, claim, scenario, delta, trace, recording, residue item or ledger file.

    \b
    physics show head
    physics show 41c9e0 --scenario 9be2d1
    """
    shown = physics.Workspace().show(name, scenario=scenario)
    say_json(shown) if as_json else say(describe.page(shown))


@command
def log(
    kind: Annotated[Texts, option("K", "Only entries of this kind. Repeatable.", "kind")] = None,
    claim: ClaimFilter = None,
    seat: Annotated[Text, option("NAME", "Only what this seat did.", "seat")] = None,
    after: Annotated[
        Text, option("DATE", "From then on: 2026-03-06, 2026-03-06T18:00, 12h, 3d or 2w.")
    ] = None,
    before: Annotated[Text, option("DATE", "Up to then.")] = None,
    limit: Limit = LISTED,
    as_json: AsJson = False,
) -> None:
    """Draw the ledger as a graph of commands, newest first.

    \b
    physics log --after 3d --kind death
    physics log --claim same-items --seat nightly
    """
    from physics.cli.graph import draw

    files = physics.Workspace().log_graph(
        kinds=kind or (), claim=claim, seat=seat, after=after, before=before
    )
    entries = [entry for file in files for entry in file.entries]
    shown = entries[: limit or None]
    if as_json:
        return say_json({"entries": [entry.to_json() for entry in shown], "count": len(entries)})
    if shown:
        say_styled(draw(files, len(shown)))
    return _say_the_rest("entries", len(shown), len(entries))


@command
def graveyard(claim: ClaimFilter = None, limit: Limit = LISTED, as_json: AsJson = False) -> None:
    """List the dead candidates, newest first, with what killed each."""
    graves = physics.Workspace().graveyard(claim=claim)
    shown = graves[: limit or None]
    if as_json:
        return say_json({"graves": shown, "count": len(graves)})
    if shown:
        say("\n".join(map(describe.grave, shown)))
    return _say_the_rest("graves", len(shown), len(graves))


def _say_the_rest(plural: str, shown: int, total: int) -> None:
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


@command
def checkout(
    name: Annotated[str, argument("ID", "A sha, a candidate, or `head`.", *BUNDLES)],
    to: Annotated[Path | None, option("DIR", "The default is the working bundle.")] = None,
    as_json: AsJson = False,
) -> None:
    """Restore a sha or a dead candidate. Work that was never hatched is not overwritten."""
    changes: dict[str, str] = {}

    def tell(coming: dict[str, str]) -> None:
        changes.update(coming)
        for path, how in () if as_json else coming.items():
            say(f"{how:9} {path}")

    folder = physics.Workspace().checkout(name, to=to, changing=tell)
    if as_json:
        return say_json({"path": str(folder), "changes": changes})
    return say(f"restored {name} to {folder}")
