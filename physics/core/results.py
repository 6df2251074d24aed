"""What commands return. `to_json` is what `--json` prints."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from physics.core.advice import Advice
from physics.core.bounds import Measured
from physics.core.bundle import Project
from physics.core.candidate import Candidate
from physics.core.delta import Delta, by_claim
from physics.core.encoding import Json
from physics.core.hunt import Hunted
from physics.core.review import Finding, Unchecked
from physics.core.test_results import Summary

SHOWN_FOR_EACH_CLAIM = 5
"""Deltas of one claim in JSON and in the ledger. An agent pays for every line that it reads."""

MOST_CLAIMS_SHOWN = 50
"""In JSON, the ledger and a grave. One change to a project can fail thousands of its tests."""


@dataclass(frozen=True)
class Contact:
    subject: str
    """The id of a scenario or of an ad-hoc setup."""
    attempt: int
    trace: str
    """A trace's id, or `UNKNOWN`."""


@dataclass(frozen=True)
class Pressed:
    candidate: Candidate
    subjects: int
    contacts: int
    """How many subjects have a result, cached or not. Running one twice does not count twice."""
    cached: int
    unknown: int
    cpu_s: float
    load_s: float
    deltas: tuple[Delta, ...]
    table: str | None = None
    """The stored table of its contacts, if every one ran twice and gave the same trace."""
    notes: tuple[str, ...] = ()
    undecided: tuple[str, ...] = ()
    """The subjects whose contact had no outcome."""
    samples: tuple[str, ...] = ()
    """Where runs may differ, as samples and suites do: the table of each. `table` is the first."""
    usage: dict[str, int] = field(default_factory=dict)
    """What its carrier metered, such as calls and tokens. A cached contact uses nothing."""
    hunt: Hunted | None = None
    """The hunt that went with it, for a bundle with `fresh`."""
    tests: Summary | None = None
    tests_run: int | None = None
    """Of a project's own tests. One that ran twice counts once."""
    tests_cached: int | None = None
    bounds: tuple[Measured, ...] = ()
    unknowns: tuple[Unchecked, ...] = ()
    """What of a project should have run and did not."""
    findings: tuple[Finding, ...] = ()
    """Those behind its deltas that cite a rule of a review."""

    def after(self, hunt: Hunted | None) -> "Pressed":
        """With a hunt's outcome: it is green only if both are."""
        if hunt is None:
            return self
        deltas, unknown = self.deltas or hunt.deltas, self.unknown + hunt.unknown
        table = None if deltas or unknown else self.table
        return replace(self, deltas=deltas, unknown=unknown, table=table, hunt=hunt)

    @property
    def unpressed(self) -> int:
        return self.subjects - self.contacts

    @property
    def is_complete(self) -> bool:
        """Whether every subject is known to be red, green, or among the `undecided`."""
        everywhere = any(not delta.trace for delta in self.deltas)
        return not (self.unpressed or everywhere or self.unknown > len(self.undecided))

    @property
    def is_settled(self) -> bool:
        return self.is_complete and not self.unknown

    def to_json(self) -> Json:
        groups = list(by_claim(self.deltas).values())[:MOST_CLAIMS_SHOWN]
        spent = {"tests_run": self.tests_run, "tests_cached": self.tests_cached}
        return {
            "candidate": self.candidate.id,
            "contacts": self.contacts,
            "cached": self.cached,
            "unknown": self.unknown,
            **({"unknowns": [each.to_json() for each in self.unknowns]} if self.tests else {}),
            "unpressed": self.unpressed,
            "cpu_s": self.cpu_s,
            "load_s": self.load_s,
            "delta_count": len(self.deltas),
            "deltas": [d.to_json() for group in groups for d in group[:SHOWN_FOR_EACH_CLAIM]],
            "notes": list(self.notes),
            **({"usage": self.usage} if self.usage else {}),
            **({"hunt": self.hunt.to_json()} if self.hunt else {}),
            **({"tests": self.tests.to_json()} if self.tests else {}),
            **({"bounds": [each.to_json() for each in self.bounds]} if self.bounds else {}),
            **(spent if self.tests_run is not None else {}),
        }


@dataclass(frozen=True)
class Clicked:
    pressed: Pressed
    sha: str | None = None
    grave: str | None = None
    """The path of the candidate's grave, if it was buried."""
    deaths: tuple[str, ...] = ()
    refused: str | None = None
    """Why a green candidate has no sha: an earlier one in the same command bore what it lacks."""
    implied: tuple[str, ...] = ()
    """The kept claims that went with no death, since a new test says all that they did."""

    def to_json(self) -> Json:
        refused = {"refused": self.refused} if self.refused else {}
        mine = {"sha": self.sha, "grave": self.grave, "deaths": list(self.deaths), **refused}
        mine |= {"implied": list(self.implied)} if self.implied else {}
        return {**self.pressed.to_json(), **mine}


@dataclass(frozen=True)
class Adopted:
    root: Path
    project: Project
    clicked: Clicked
    advice: tuple[Advice, ...] = ()
    entry: str = ""

    def to_json(self) -> Json:
        mine = {"workspace": str(self.root), "advice": [each.to_json() for each in self.advice]}
        return {**mine, "entry": self.entry, **asdict(self.project), **self.clicked.to_json()}


@dataclass(frozen=True)
class Purged:
    path: str
    versions: int
    rewritten: tuple[str, ...]
    """The stored files that quoted it."""
    deaths: tuple[str, ...]
    deaths_digest: str
    copies: tuple[str, ...]
    """Other paths under which the same content is still stored."""
    named_in: tuple[str, ...]
    """Tests whose cases are named after one of its values. The ledger keeps those names."""


@dataclass(frozen=True)
class Minted:
    minted: tuple[str, ...] = ()
    known: int = 0
    """How many of the setups were frozen already."""
    tagged: int = 0
    """How many of those gained a tag."""
    residue: tuple[str, ...] = ()
    pressed: Pressed | None = None
    warnings: tuple[str, ...] = ()
    """Of each key that the claims take for the answer, and that the body is given."""

    def to_json(self) -> Json:
        mine = {
            "minted": list(self.minted),
            "known": self.known,
            "tagged": self.tagged,
            "residue": list(self.residue),
            "warnings": list(self.warnings),
        }
        return {**(self.pressed.to_json() if self.pressed else {}), **mine}


@dataclass(frozen=True)
class Instance:
    """An intent that a caller's text means."""

    name: str
    slots: dict[str, Json] = field(default_factory=dict)
    span: tuple[int, int] = (0, 0)
    """The part of the text that means it, as a slice in code points."""
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Where in the text each filled slot was said."""
    english_only: tuple[str, ...] = ()
    """If the text may not be English, the slots that are read by English rules all the same."""

    def to_json(self) -> Json:
        return {key: value for key, value in asdict(self).items() if value != ()}


@dataclass(frozen=True)
class Landing:
    landed: tuple[Instance, ...]
    residue: str | None
    nearest: tuple[str, ...] = ()
    """For a text that did not land, the intents that came closest."""

    def to_json(self) -> Json:
        return {**asdict(self), "landed": tuple(each.to_json() for each in self.landed)}


@dataclass(frozen=True)
class Draft:
    """An intent that was made of a group of residue."""

    name: str
    names_file: str
    examples: tuple[str, ...]
    setups_file: str
    scenarios: tuple[str, ...]
    """The group's other texts; or, if it has no others, the examples."""
    astray: tuple[str, ...]
    """Those of the scenarios that do not land on the draft."""

    def to_json(self) -> Json:
        return asdict(self)


@dataclass(frozen=True)
class ResidueGroup:
    items: list[Json]
    """Those that are listed, the most often met first."""
    size: int
    count: int
    """How often its items were met, in all."""


@dataclass(frozen=True)
class ResidueListing:
    groups: list[ResidueGroup]
    group_count: int
    item_count: int

    @property
    def items(self) -> list[Json]:
        """Each says the position of its group."""
        return [{**i, "group": n} for n, group in enumerate(self.groups) for i in group.items]

    def to_json(self) -> Json:
        return {
            "residue": self.items,
            "count": self.item_count,
            "groups": [{"size": group.size, "count": group.count} for group in self.groups],
            "group_count": self.group_count,
        }


@dataclass(frozen=True)
class Status:
    head: str | None
    scenarios: int
    graves: int
    residue: int
    claims: list[str]
    working: str
    """Its bundle is `clicked`, `behind`, `older`, `changed`, `buried` or `invalid`."""
    problem: str | None
    next: str
    kept: int = 0
    """How many versions of tests had left the tree at the head, and run from the store."""

    def to_json(self) -> Json:
        return asdict(self)


@dataclass(frozen=True)
class Breach:
    invariant: str
    path: str
    detail: str
    repair: str


@dataclass(frozen=True)
class Checked:
    breaches: list[Breach]
    leftovers: list[str]
    """Files that nothing names. They do no harm, and can be deleted."""
    deaths: list[Json]
    deaths_digest: str | None
    replay: Pressed | None = None

    @property
    def is_unknown(self) -> bool:
        return self.replay is not None and not self.replay.deltas and self.replay.table is None

    @property
    def unknown(self) -> list[Unchecked]:
        if self.replay and self.is_unknown and not self.replay.unknowns:
            cause = " ".join(["The replay did not finish.", *self.replay.notes])
            return [Unchecked(cause, "Try again.")]
        return list(self.replay.unknowns) if self.replay else []

    def to_json(self) -> Json:
        return {
            "breaches": [asdict(breach) for breach in self.breaches],
            "unknown": [each.to_json() for each in self.unknown],
            "leftovers": self.leftovers,
            "deaths": self.deaths,
            "deaths_digest": self.deaths_digest,
            "replay": self.replay and self.replay.to_json(),
        }
