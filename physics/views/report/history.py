"""Gather the report's history: the lineage, the graves, the growth, the bounds and the ledger."""

from bisect import bisect_left
from collections import Counter
from dataclasses import asdict
from functools import cache
from itertools import groupby

from physics.core.bounds import Bound
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.state import Entry, Kind, commitments_in
from physics.views import lanes
from physics.views.lines import one_line, summary
from physics.views.listings import claims_in, ledger_position
from physics.views.report.record import Record, byline, maybe_short, moment_ms

_BEGINNING = -1
"""This stands for the click before the first, from which a candidate with no parent hangs."""


def graves(record: Record) -> list[Json]:
    """Return the report's graves, newest first."""
    return [
        {**_change_summary(grave), "parent": maybe_short(grave["parent"]), "cites": grave["cites"]}
        for grave in record.newest(record.graves.values())
    ]


def _change_summary(entry: Entry) -> Json:
    """Return the id, message, seat and time of the candidate that an entry is about."""
    return {"id": short(entry["candidate"]), "message": one_line(entry["message"]), **byline(entry)}


def lineage(record: Record) -> list[Json]:
    """Return a row for each click, newest first, with the graves and undecided changes under it.

    A revert has a row of its own, so the graph has no cycle.
    """
    clicks = record.clicks
    numbers: dict[str, list[int]] = {}
    for number, click in enumerate(clicks):
        numbers.setdefault(click["sha"], []).append(number)

    def parent_of(entry: Entry) -> int:
        """Return the number of the last click of an entry's parent before the entry itself."""
        same_sha = numbers.get(entry["parent"], [])
        earlier = bisect_left(
            same_sha, ledger_position(entry), key=lambda number: ledger_position(clicks[number])
        )
        return same_sha[earlier - 1] if earlier else _BEGINNING

    parents = {n: parent_of(click) for n, click in enumerate(clicks) if record.is_new(click)}
    hanging: dict[int, Json] = {n: {} for n in {*parents, *parents.values()} - {_BEGINNING}}
    for position, grave in enumerate(record.newest(record.graves.values())):
        hanging.setdefault(parent_of(grave), {}).setdefault("graves", []).append(position)
    for hatch in undecided(record):
        hanging.setdefault(parent_of(hatch), {}).setdefault("undecided", []).append(
            _change_summary(hatch)
        )

    order = sorted(hanging, reverse=True)
    rows = lanes.lay_out((n, [parents[n]] if parents.get(n) in hanging else []) for n in order)
    died = Counter((death.file, death["candidate"]) for death in record.deaths)
    head = numbers[record.state.head][-1] if record.state.head else None
    nodes = []
    for number, row in zip(order, rows, strict=True):
        node = {"graves": [], "undecided": [], **hanging[number], **asdict(row)}
        if number != _BEGINNING:
            click = clicks[number]
            node |= _change_summary(click) | {
                "id": short(click["sha"]),
                "scenarios": click["scenarios"],
                "born": _new_claims(click),
                "died": died[click.file, click["candidate"]],
                "head": number == head,
                "again": number != numbers[click["sha"]][0],
                "old": not record.is_new(click),
            }
        nodes.append(node)
    return nodes


def _new_claims(click: Entry) -> int:
    """Count the claims that a click gave birth to. A tightened bound is not a new one."""
    tightened = {
        commitment.label
        for commitment in commitments_in(click, "implied")
        if Bound.of(commitment.value)
    }
    return sum(
        isinstance(t["value"], dict) and t["label"] not in tightened for t in click["births"]
    )


def undecided(record: Record) -> list[Entry]:
    """Return the changes that were hatched, and neither clicked nor buried."""
    clicked = {click["bundle"] for click in record.clicks}
    return [
        hatch
        for hatch in record.newest(record.hatches.values())
        if hatch["candidate"] not in record.graves and hatch["bundle"] not in clicked
    ]


def growth(record: Record) -> list[Json]:
    """Return the totals at the report's start, and after each command that changed one."""
    ordered = sorted(
        (e for e in record.entries if e.kind in (Kind.MINT, Kind.SHA_TRANSITION, Kind.DEATH)),
        key=lambda entry: (record.is_new(entry), moment_ms(entry), ledger_position(entry)),
    )
    positions = {entry.number: position for position, entry in enumerate(ordered)}
    first_minted = Counter[int]()
    for mints, size in record.store.count_by_mints():
        if known := [number for number in map(int, mints.split()) if number in positions]:
            first_minted[min(known, key=positions.__getitem__)] += size

    totals = {"scenarios": 0, "claims": 0, "graves": 0}
    points: list[Json] = [totals]
    live: dict[str, str] = {}
    ended: set[str] = set()
    buried: set[str] = set()
    for _, group in groupby(ordered, lambda entry: entry.file):
        entries = list(group)
        totals = dict(totals)
        died = 0
        for entry in entries:
            totals["scenarios"] += first_minted[entry.number]
            if entry.kind != Kind.DEATH:
                for born in commitments_in(entry, "births"):
                    if isinstance(born.value, dict) and born.id not in ended:
                        live[born.id] = born.label
            elif entry["of"] == "candidate":
                buried.add(entry["candidate"])
            else:
                ids = [commitment.id for commitment in commitments_in(entry, "terms")]
                ended.update(ids)
                labels = [live.pop(identity, None) for identity in ids]
                if any(labels):
                    died += 1
        totals |= {"claims": len(set(live.values())), "graves": len(buried)}
        if record.is_new(entries[0]):
            points.append({**totals, "died": died, "time": moment_ms(entries[0])})
        else:
            points[0] = totals
    return points


def ledger(record: Record) -> list[Json]:
    """Return each of the report's commands with its entries, newest first."""
    commands = record.store.commands()
    files = []
    for identity, group in groupby(reversed(record.new), lambda entry: entry.file):
        entries = list(group)
        lines = [[e.kind, summary(e.kind, e.fields), claims_in(e)] for e in entries]
        header = {"id": short(identity), "command": commands[identity], **byline(entries[0])}
        files.append({**header, "entries": lines})
    return files


def bound_series(record: Record) -> list[Json]:
    """Return each bound's measurement and limit at each sha that leads to the head.

    A series starts at the last click before the period that the report covers.
    """
    found: dict[str, Json] = {}
    limits: dict[str, Bound] = {}
    died = cache(lambda: {(death.file, death["label"]) for death in record.deaths})
    for click in _clicks_to_head(record):
        born = (Bound.of(commitment.value) for commitment in commitments_in(click, "births"))
        limits |= {bound.id: bound for bound in born if bound}
        for name, number in click.fields.get("measured", {}).items():
            if name in limits and isinstance(number, int | float) and abs(number) < 1e300:
                point: Json = {"sha": short(click["sha"]), "message": one_line(click["message"])}
                point |= {"number": number, "limit": limits[name].limit}
                earlier = found.get(name, {}).get("points", []) if record.is_new(click) else []
                earlier.append(point | {"died": (click.file, name) in died()})
                found[name] = {"id": name, "says": limits[name].says, "points": earlier}
    return [found[name] for name in sorted(found)]


def _clicks_to_head(record: Record) -> list[Entry]:
    """Return the head's click and its ancestors, oldest first.

    Each parent is looked for before its child, so a revert makes no cycle.
    """
    line = []
    wanted = record.state.head
    for click in reversed(record.clicks):
        if click["sha"] == wanted:
            line.append(click)
            wanted = click["parent"]
    return line[::-1]
