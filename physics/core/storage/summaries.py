"""The few lines that a ledger file of format 2 shows, in place of the entries in its archive.

People read them in a pull request, so a reader works them out again and holds the file to them.
"""

from collections import Counter
from collections.abc import Sequence

from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.state import Entry, Kind

MOST_LINES = 15
"""With the header, the line of counts and a grave, that is fewer than 30 lines."""

DEATHS_ON_A_LINE = 4
LONGEST_TEXT = 300


def summary_of(entries: Sequence[Entry]) -> list[Json]:
    """Return a line for each click, burial and setting aside, and lines that list the deaths.

    What does not fit in `MOST_LINES` is counted in a last line.
    """
    lines, deaths = [], []
    for entry in entries:
        if entry.kind == Kind.SHA_TRANSITION:
            click = {"sha": short(entry["sha"]), "message": entry["message"][:LONGEST_TEXT]}
            lines.append({"kind": "click", **click, "births": len(entry["births"])})
        elif entry.kind == Kind.SET_ASIDE:
            lines.append({"kind": "set_aside", "why": entry["why"][:LONGEST_TEXT]})
        elif entry.kind == Kind.DEATH and entry["of"] == "candidate":
            grave = {"candidate": short(entry["candidate"]), "deltas": entry["delta_count"]}
            lines.append({"kind": "grave", **grave})
        elif entry.kind == Kind.DEATH:
            deaths.append([entry["label"][:LONGEST_TEXT], entry["why"][:LONGEST_TEXT]])
    for start in range(0, len(deaths), DEATHS_ON_A_LINE):
        by_reason: dict[str, list[str]] = {}
        for label, why in deaths[start : start + DEATHS_ON_A_LINE]:
            by_reason.setdefault(why, []).append(label)
        died = [{"names": labels, "why": why} for why, labels in by_reason.items()]
        lines.append({"kind": "deaths", "died": died})
    if 0 < len(lines) <= MOST_LINES:
        return lines
    counts = Counter(entry.kind for entry in entries)
    return [*lines[:MOST_LINES], {"kind": "counts", "entries": dict(sorted(counts.items()))}]
