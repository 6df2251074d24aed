"""Listing the deaths in some ledger entries, and the digest by which a person accepts them."""

from collections.abc import Iterable, Iterator
from operator import itemgetter

from physics.core.encoding import Json
from physics.core.ids import hash_value
from physics.core.state import Entry, Kind, commitments_in
from physics.core.storage import layout


def deaths_in(entries: Iterable[Entry]) -> list[Json]:
    """Return the deaths of commitments and the purges that the entries record, sorted by label."""
    return sorted(_deaths(entries), key=itemgetter("label", "terms", "why"))


def digest_of(deaths: list[Json]) -> str | None:
    """Return the digest with which a person accepts these deaths, or None if there are none."""
    accepted = [[death["terms"], death["why"]] for death in deaths]
    return hash_value("deaths", accepted) if deaths else None


def _deaths(entries: Iterable[Entry]) -> Iterator[Json]:
    """Yield one description for each label that dies in the entries, and one for each purge."""
    for entry in entries:
        if entry.kind == Kind.DEATH and entry["of"] == "claim":
            commitments = commitments_in(entry, "terms")
            if purged := entry.fields.get("purged"):
                paths = sorted({row["path"].partition("/")[2] for row in purged["removed"]})
                label = f"purge:{', '.join(paths) or purged['path']}"
                yield describe_death(
                    entry, label, [], [hash_value("label", [entry["label"], purged])]
                )
            if not commitments and not (purged and entry["label"].startswith("purge:")):
                # This is a test of the main branch that nobody had clicked, or a finding.
                yield describe_death(
                    entry, entry["label"], [], [hash_value("label", entry["label"])]
                )
            for label in {commitment.label for commitment in commitments}:
                births = [commitment for commitment in commitments if commitment.label == label]
                values = [birth.value for birth in births]
                death = describe_death(entry, label, values, [birth.id for birth in births])
                yield death | {"survivors": entry["survivors"]}


def describe_death(entry: Entry, label: str, was: list[Json], commitments: list[str]) -> Json:
    """Describe one death: its label, its reason, the values that died and who recorded it.

    `was` holds those values, and `commitments` their ids. The result is JSON, with no survivors.
    """
    return {
        "label": label,
        "why": entry["why"],
        "was": was,
        "survivors": [],
        "seat": entry.seat,
        "path": entry.file and layout.ledger_path(entry.file),
        "terms": sorted(commitments),
    }
