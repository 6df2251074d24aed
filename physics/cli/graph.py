"""The ledger as `git log --graph` would draw it: a node for each command, over its entries."""

from collections.abc import Iterator, Sequence

from physics.cli.terminal import Styled
from physics.core.ids import short
from physics.core.state import Entry, Kind
from physics.views import lanes
from physics.views.lines import Link, one_line, summary
from physics.views.listings import Logged, time_of

_KIND_STYLES = {"sha_transition": "green", "death": "red", "delta": "red", "contact": "dim"}
_NAME_STYLES = {"id": "yellow", "claim": "bold"}
_KIND_WIDTH = max(map(len, Kind))


def draw(files: Sequence[Logged], limit: int) -> Iterator[Styled]:
    """The lines for the first `limit` entries."""
    for file, row in zip(files, lanes.lay_out((f.id, f.parents) for f in files), strict=True):
        if limit <= 0:
            return
        leaving = {lane for lane, _ in row.edges}
        marks = ["|" if lane in leaving else " " for lane in range(max({row.lane, *leaving}) + 1)]
        node = [*marks[: row.lane], "*", *marks[row.lane + 1 :]]
        yield [(" ".join(node) + " ", ""), *_heading(file)]
        for entry in file.entries[:limit]:
            yield [(" ".join(marks) + "   ", ""), *_entry(entry)]
        for line in _bends(row.edges):
            yield [(line, "")]
        limit -= len(file.entries)


def _heading(file: Logged) -> Styled:
    entry = file.entries[0]
    seat = f" by {one_line(entry.seat)}" if entry.seat else ""
    when = f"  {time_of(entry).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    return [(short(file.id), "yellow"), (f" {one_line(file.command)}{seat}", "bold"), (when, "dim")]


def _entry(entry: Entry) -> Styled:
    parts = (
        (one_line(part.text), _NAME_STYLES[part.of]) if isinstance(part, Link) else (part, "")
        for part in summary(entry.kind, entry.fields)
    )
    return [(f"{entry.kind:{_KIND_WIDTH}}  ", _KIND_STYLES.get(entry.kind, "")), *parts]


def _bends(edges: list[tuple[int, int]]) -> Iterator[str]:
    """Each line moves by one lane a row, until all are where they are going."""
    while any(lane != goal for lane, goal in edges):
        steps = [(lane, (goal > lane) - (goal < lane), goal) for lane, goal in edges]
        marks: dict[int, str] = {}
        for lane, step, _ in steps:
            place, mark = 2 * lane + step, "/|\\"[step + 1]
            marks[place] = mark if marks.get(place, mark) == mark else "X"
        yield "".join(marks.get(place, " ") for place in range(max(marks) + 1))
        edges = [(lane + step, goal) for lane, step, goal in steps]
