"""What needs a person: deaths and open residue."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from physics.core.encoding import Json
from physics.core.state import Commitment, Entry, commitments_in
from physics.talk.residue import groups
from physics.views.report import wording
from physics.views.report.record import Record


@dataclass(frozen=True)
class Dead:
    label: str
    kind: str
    change: list[tuple[str, str]]
    """The lines of its statement and its successor's, each marked `same`, `gone` or `added`."""
    replaced: bool


@dataclass(frozen=True)
class Deaths:
    """All that one click killed for one reason, which a glob can make thousands."""

    entry: Entry
    click: Entry | None
    dead: list[Dead]
    survivors: list[str]


def deaths(record: Record) -> list[Deaths]:
    together: dict[tuple[str, str, str], list[Entry]] = {}
    for death in record.newest(record.deaths):
        together.setdefault((death.file, death["candidate"], death["why"]), []).append(death)
    found = []
    for entries in together.values():
        click = record.click_of(entries[0])
        born = (
            {commitment.label: commitment for commitment in commitments_in(click, "births")}
            if click
            else {}
        )
        # As in `check`, by the terms that end, whatever an entry says of itself.
        ended = {
            commitment.label: commitment
            for entry in entries
            for commitment in commitments_in(entry, "terms")
        }
        dead = [_dead(ended[label], born.get(label)) for label in sorted(ended)]
        dead += [
            Dead(entry["label"], "claim", [], False) for entry in entries if not entry["terms"]
        ]
        survivors = sorted({grave for entry in entries for grave in entry["survivors"]})
        found.append(Deaths(entries[0], click, dead, survivors))
    return found


def _dead(commitment: Commitment, heir: Commitment | None) -> Dead:
    before = wording.statement(commitment)
    after = wording.statement(heir, unlike=commitment) if heir else []
    change = []
    for verb, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes():
        change += [("same" if verb == "equal" else "gone", line) for line in before[start:end]]
        change += [("added", line) for line in after[first:last] if verb != "equal"]
    return Dead(commitment.label, wording.kind_of(commitment), change, heir is not None)


def open_residue(record: Record) -> list[list[Json]]:
    """In groups of items that share words."""
    if not (met := record.residue):
        return []
    listing = groups.listing(record.store, only_open=True)
    narrowed = ([item for item in group.items if item["id"] in met] for group in listing.groups)
    return list(filter(None, narrowed))
