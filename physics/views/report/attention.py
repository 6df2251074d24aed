"""Gather what needs a person's attention: deaths and open residue."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from physics.core.encoding import Json
from physics.core.state import Commitment, Entry, commitments_in
from physics.talk.residue import groups
from physics.views.deaths import by_cause, explain_deaths
from physics.views.report import wording
from physics.views.report.record import Record


@dataclass(frozen=True)
class Dead:
    """One commitment that died, and how it differs from any that replaced it."""

    label: str
    kind: str
    change: list[tuple[str, str]]
    """These are the lines of it and its successor, each marked `same`, `gone` or `added`."""
    replaced: bool


@dataclass(frozen=True)
class Deaths:
    """The commitments that one click killed for one reason. A glob can make them thousands."""

    entry: Entry
    click: Entry | None
    dead: list[Dead]
    survivors: list[str]
    tests: list[Dead]
    """The dead tests are here and not in `dead`, with one item for each cause."""
    test_count: int


def deaths(record: Record) -> list[Deaths]:
    """Return the report's deaths, newest first, grouped by click and reason."""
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
        # As in `check`, a death is listed by the commitments that it ends, not by its label.
        ended = {
            commitment.label: commitment
            for entry in entries
            for commitment in commitments_in(entry, "terms")
        }
        dead = [_dead(ended[label], born.get(label)) for label in sorted(ended)]
        dead += [
            Dead(entry["label"], "claim", [], False) for entry in entries if not entry["terms"]
        ]
        explained = explain_deaths(entries, record.store)
        names = {death["label"] for death in explained}
        dead = [one for one in dead if one.label not in names]
        tests = [
            Dead(group.labels[0], "claim", _marked(group.evidence()), False)
            for group in by_cause(explained)
        ]
        survivors = sorted({grave for entry in entries for grave in entry["survivors"]})
        found.append(Deaths(entries[0], click, dead, survivors, tests, len(names)))
    return found


def _marked(evidence: str) -> list[tuple[str, str]]:
    """Mark each line of a dead test's evidence as `gone`, `added` or `same`."""
    marks = {"    -": "gone", "    +": "added"}
    return [
        (marks[line[:5]], line[5:]) if line[:5] in marks else ("same", line)
        for line in evidence.split("\n")
    ]


def _dead(commitment: Commitment, successor: Commitment | None) -> Dead:
    """Describe a dead commitment as a diff against its successor, if it has one."""
    before = wording.statement(commitment)
    after = wording.statement(successor, unlike=commitment) if successor else []
    change = []
    for verb, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes():
        change += [("same" if verb == "equal" else "gone", line) for line in before[start:end]]
        change += [("added", line) for line in after[first:last] if verb != "equal"]
    return Dead(commitment.label, wording.kind_of(commitment), change, successor is not None)


def open_residue(record: Record) -> list[list[Json]]:
    """Return the report's unresolved residue, in groups of similar items."""
    if not (reported := record.residue):
        return []
    listing = groups.list_groups(record.store, only_open=True)
    narrowed = (
        [item for item in group.items if item["id"] in reported] for group in listing.groups
    )
    return list(filter(None, narrowed))
