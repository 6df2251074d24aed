"""Each bound over the lineage: what it measured at each sha, and its limit there."""

from functools import cache

from physics.core.bounds import Bound
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.state import Entry, commitments_in
from physics.views.lines import one_line
from physics.views.report.record import Record


def series(record: Record) -> list[Json]:
    """Along the head's own line of clicks, from the last that the report is not about."""
    found: dict[str, Json] = {}
    limits: dict[str, Bound] = {}
    died = cache(lambda: {(death.file, death["label"]) for death in record.deaths})
    for click in _line_to_the_head(record):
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


def _line_to_the_head(record: Record) -> list[Entry]:
    """Parents come before their children, so a revert makes no cycle."""
    line, wanted = [], record.state.head
    for click in reversed(record.clicks):
        if click["sha"] == wanted:
            line.append(click)
            wanted = click["parent"]
    return line[::-1]
