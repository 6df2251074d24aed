"""Draw the ledger as `git log --graph` would, with a node for each command above its entries."""

from collections.abc import Hashable, Iterator, Sequence

from physics.cli import describe
from physics.cli.terminal import Styled
from physics.core.causes import EDITS_SHOWN, grouped, others_line
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.state import Entry, Kind
from physics.core.storage.layout import ledger_path
from physics.views import lanes
from physics.views.lines import Link, one_line, summary
from physics.views.listings import LoggedFile, time_of

_KIND_STYLES = {"sha_transition": "green", "death": "red", "delta": "red", "contact": "dim"}
_NAME_STYLES = {"id": "yellow", "claim": "bold"}
_KIND_WIDTH = max(map(len, Kind))


def draw(
    files: Sequence[LoggedFile], limit: int, *, is_project: bool, dead_tests: Sequence[Json] = ()
) -> Iterator[Styled]:
    """Yield the lines of the graph, for the first `limit` entries.

    `dead_tests` explains the deaths of tests among them.
    """
    for file, row in zip(files, lanes.lay_out((f.id, f.parents) for f in files), strict=True):
        if limit <= 0:
            return
        leaving = {lane for lane, _ in row.edges}
        marks = ["|" if lane in leaving else " " for lane in range(max({row.lane, *leaving}) + 1)]
        node = [*marks[: row.lane], "*", *marks[row.lane + 1 :]]
        yield [(" ".join(node) + " ", ""), *_heading(file)]
        dead = [death for death in dead_tests if death["path"] == ledger_path(file.id)]
        for row_parts in _rows(file.entries[:limit], dead, is_project):
            yield [(" ".join(marks) + "   ", ""), *row_parts]
        for line in _bends(row.edges):
            yield [(line, "")]
        limit -= len(file.entries)


def _rows(entries: Sequence[Entry], dead: Sequence[Json], is_project: bool) -> Iterator[Styled]:
    """Yield the lines for one file's entries. Deltas or deaths with one cause are one entry."""
    explained = {death["label"] for death in dead}

    def cause_of(entry: Entry) -> Hashable:
        """Return a key that the entries which are shown together share."""
        if entry.kind == Kind.DEATH and entry["of"] == "claim":
            labels = {term["label"] for term in entry["terms"]} or {entry["label"]}
            return Kind.DEATH if labels <= explained else entry.line
        first = entry["first"] if entry.kind == Kind.DELTA else []
        cause = first and first[0].get("cause")
        return (entry["candidate"], str(cause)) if cause else entry.line

    for group in grouped(entries, cause_of):
        if cause_of(group[0]) == Kind.DEATH:
            for text in describe.deaths(dead, EDITS_SHOWN):
                title, *evidence = text.split("\n")
                yield [(f"{Kind.DEATH:{_KIND_WIDTH}}  ", _KIND_STYLES[Kind.DEATH]), (title, "")]
                yield from ([(line, "")] for line in evidence)
            continue
        yield _entry(group[0], is_project)
        if len(group) > 1:
            yield [(f"  {others_line([one_line(entry['cites'] or '') for entry in group])}", "")]


def _heading(file: LoggedFile) -> Styled:
    """Return the line for a ledger file: its id, its command, its seat and its time."""
    entry = file.entries[0]
    seat = f" by {one_line(entry.seat)}" if entry.seat else ""
    when = f"  {time_of(entry).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    return [(short(file.id), "yellow"), (f" {one_line(file.command)}{seat}", "bold"), (when, "dim")]


def _entry(entry: Entry, is_project: bool) -> Styled:
    """Return the line for one entry: its kind, and then its summary."""
    kind = "tests" if is_project and entry.kind == Kind.CONTACT else entry.kind
    parts = (
        (one_line(part.text), _NAME_STYLES[part.of]) if isinstance(part, Link) else (part, "")
        for part in summary(entry.kind, entry.fields, is_project=is_project)
    )
    return [(f"{kind:{_KIND_WIDTH}}  ", _KIND_STYLES.get(entry.kind, "")), *parts]


def _bends(edges: list[tuple[int, int]]) -> Iterator[str]:
    """Yield rows in which each edge moves by one lane, until all have reached their lanes."""
    while any(lane != goal for lane, goal in edges):
        steps = [(lane, (goal > lane) - (goal < lane), goal) for lane, goal in edges]
        marks: dict[int, str] = {}
        for lane, step, _ in steps:
            place, mark = 2 * lane + step, "/|\\"[step + 1]
            marks[place] = mark if marks.get(place, mark) == mark else "X"
        yield "".join(marks.get(place, " ") for place in range(max(marks) + 1))
        edges = [(lane + step, goal) for lane, step, goal in steps]
