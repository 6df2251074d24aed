"""What happened, in order: the lineage, the graves, the growth of the record and the ledger."""

from bisect import bisect_left
from collections import Counter
from dataclasses import asdict
from itertools import groupby

from physics.core.bounds import Bound
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.state import Entry, Kind, commitments_in
from physics.views import lanes
from physics.views.lines import one_line, summary
from physics.views.listings import claims_in, place_of
from physics.views.report.record import Record, byline, maybe_short, moment_ms

_BEGINNING = -1
"""Stands for the click before the first, from which a candidate with no parent hangs."""


def graves(record: Record) -> list[Json]:
    return [
        {**_try(grave), "parent": maybe_short(grave["parent"]), "cites": grave["cites"]}
        for grave in record.newest(record.graves.values())
    ]


def _try(entry: Entry) -> Json:
    return {"id": short(entry["candidate"]), "message": one_line(entry["message"]), **byline(entry)}


def lineage(record: Record) -> list[Json]:
    """A row for each click, the newest first. A revert has its own, so there is no cycle."""
    clicks, numbers = record.clicks, dict[str, list[int]]()
    for number, click in enumerate(clicks):
        numbers.setdefault(click["sha"], []).append(number)

    def parent_of(entry: Entry) -> int:
        its = numbers.get(entry["parent"], [])
        earlier = bisect_left(its, place_of(entry), key=lambda number: place_of(clicks[number]))
        return its[earlier - 1] if earlier else _BEGINNING

    parents = {n: parent_of(click) for n, click in enumerate(clicks) if record.is_new(click)}
    hanging: dict[int, Json] = {n: {} for n in {*parents, *parents.values()} - {_BEGINNING}}
    for position, grave in enumerate(record.newest(record.graves.values())):
        hanging.setdefault(parent_of(grave), {}).setdefault("graves", []).append(position)
    for hatch in undecided(record):
        hanging.setdefault(parent_of(hatch), {}).setdefault("undecided", []).append(_try(hatch))

    order = sorted(hanging, reverse=True)
    rows = lanes.lay_out((n, [parents[n]] if parents.get(n) in hanging else []) for n in order)
    died = Counter((death.file, death["candidate"]) for death in record.deaths)
    head = numbers[record.state.head][-1] if record.state.head else None
    nodes = []
    for number, row in zip(order, rows, strict=True):
        node = {"graves": [], "undecided": [], **hanging[number], **asdict(row)}
        if number != _BEGINNING:
            click = clicks[number]
            node |= _try(click) | {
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
    """A bound that is tightened is no new one."""
    tightened = {
        commitment.label
        for commitment in commitments_in(click, "implied")
        if Bound.of(commitment.value)
    }
    return sum(
        isinstance(t["value"], dict) and t["label"] not in tightened for t in click["births"]
    )


def undecided(record: Record) -> list[Entry]:
    """The changes that were hatched, and neither clicked nor buried."""
    clicked = {click["bundle"] for click in record.clicks}
    return [
        hatch
        for hatch in record.newest(record.hatches.values())
        if hatch["candidate"] not in record.graves and hatch["bundle"] not in clicked
    ]


def growth(record: Record) -> list[Json]:
    """The totals where the report starts, and after each command that changed one."""
    ordered = sorted(
        (e for e in record.entries if e.kind in (Kind.MINT, Kind.SHA_TRANSITION, Kind.DEATH)),
        key=lambda entry: (record.is_new(entry), moment_ms(entry), place_of(entry)),
    )
    positions = {entry.number: position for position, entry in enumerate(ordered)}
    first_minted = Counter[int]()
    for mints, size in record.store.count_by_mints():
        if known := [number for number in map(int, mints.split()) if number in positions]:
            first_minted[min(known, key=positions.__getitem__)] += size

    totals = {"scenarios": 0, "claims": 0, "graves": 0}
    points: list[Json] = [totals]
    live, ended, buried = dict[str, str](), set[str](), set[str]()
    for _, group in groupby(ordered, lambda entry: entry.file):
        entries, totals, died = list(group), dict(totals), 0
        for entry in entries:
            totals["scenarios"] += first_minted[entry.number]
            if entry.kind != Kind.DEATH:
                born = (
                    commitment
                    for commitment in commitments_in(entry, "births")
                    if isinstance(commitment.value, dict)
                )
                live.update(
                    (commitment.id, commitment.label)
                    for commitment in born
                    if commitment.id not in ended
                )
            elif entry["of"] == "candidate":
                buried.add(entry["candidate"])
            else:
                ids = [commitment.id for commitment in commitments_in(entry, "terms")]
                ended.update(ids)
                died += any([live.pop(identity, None) for identity in ids])
        totals |= {"claims": len(set(live.values())), "graves": len(buried)}
        if record.is_new(entries[0]):
            points.append({**totals, "died": died, "time": moment_ms(entries[0])})
        else:
            points[0] = totals
    return points


def ledger(record: Record) -> list[Json]:
    """Each command with its entries, the newest first."""
    commands = record.store.commands()
    files = []
    for identity, group in groupby(reversed(record.new), lambda entry: entry.file):
        entries = list(group)
        lines = [[e.kind, summary(e.kind, e.fields), claims_in(e)] for e in entries]
        header = {"id": short(identity), "command": commands[identity], **byline(entries[0])}
        files.append({**header, "entries": lines})
    return files
