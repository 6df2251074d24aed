"""The results that commands return. Each one's `to_json` is what `--json` prints."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from physics.core.advice import Advice
from physics.core.bounds import Measured
from physics.core.bundle import Project
from physics.core.candidate import Candidate
from physics.core.delta import Delta, by_claim
from physics.core.difference_text import search_as_json
from physics.core.differences import Difference, Searched
from physics.core.encoding import Json
from physics.core.hunt import Hunted
from physics.core.renames import Rename
from physics.core.review import Finding, IncompleteCheck
from physics.core.test_results import Summary

SHOWN_FOR_EACH_CLAIM = 5
"""JSON and the ledger show this many deltas of a claim, as an agent pays for every line."""

MOST_CLAIMS_SHOWN = 50
"""JSON, the ledger and a grave show this many claims. One change can fail thousands of tests."""


@dataclass(frozen=True)
class Contact:
    """One recorded run of a body on one scenario or setup."""

    subject: str
    """This is the id of a scenario or of an ad-hoc setup."""
    attempt: int
    trace: str
    """This is a trace's id, or `UNKNOWN`."""


@dataclass(frozen=True)
class Pressed:
    """The result of pressing one candidate: its deltas, and how much was run to find them.

    A subject is a scenario or an ad-hoc setup that the candidate was pressed on.
    """

    candidate: Candidate
    subjects: int
    contacts: int
    """This many subjects have a result, cached or not. One that ran twice counts once."""
    cached: int
    unknown: int
    cpu_s: float
    load_s: float
    deltas: tuple[Delta, ...]
    table: str | None = None
    """This is the stored table of the contacts, if every one ran twice with the same trace."""
    notes: tuple[str, ...] = ()
    undecided: tuple[str, ...] = ()
    """The contacts with these subjects had no outcome."""
    samples: tuple[str, ...] = ()
    """Where runs may differ, as samples and suites do, this has each run's table, `table` first."""
    usage: dict[str, int] = field(default_factory=dict)
    """The carrier metered these amounts, such as calls and tokens. A cached contact uses none."""
    hunt: Hunted | None = None
    """This hunt went with the press, for a bundle with `fresh`."""
    tests: Summary | None = None
    tests_run: int | None = None
    """This many of a project's own tests ran. One that ran twice counts once."""
    tests_cached: int | None = None
    bounds: tuple[Measured, ...] = ()
    unknowns: tuple[IncompleteCheck, ...] = ()
    """These parts of a project should have run, and did not."""
    findings: tuple[Finding, ...] = ()
    """These are the findings behind the deltas that cite a rule of a review."""
    renamed: tuple[Rename, ...] = ()
    """The candidate has renamed or moved these parts of a project's source."""
    searched: Searched = field(default_factory=Searched)
    """This is the outcome of a project's search for differences, and is empty if there was none."""
    same: bool = False
    """This is true if the search was that of `--same`."""

    @property
    def differences(self) -> Sequence[Difference]:
        """Return the uses on which a project's candidate and its parent behave differently."""
        return self.searched.differences

    def with_hunt(self, hunt: Hunted | None) -> "Pressed":
        """Return this result combined with a hunt's. It is green only if both are.

        The hunt's deltas are taken only if the press has none. With no hunt, return `self`.
        """
        if hunt is None:
            return self
        deltas = self.deltas or hunt.deltas
        unknown = self.unknown + hunt.unknown
        table = None if deltas or unknown else self.table
        return replace(self, deltas=deltas, unknown=unknown, table=table, hunt=hunt)

    @property
    def unpressed(self) -> int:
        """Return the number of scenarios or setups that have no result."""
        return self.subjects - self.contacts

    @property
    def is_complete(self) -> bool:
        """Return whether every setup is known to be red or green, or is among the `undecided`."""
        fails_as_a_whole = any(not delta.trace for delta in self.deltas)
        return not (self.unpressed or fails_as_a_whole or self.unknown > len(self.undecided))

    @property
    def is_settled(self) -> bool:
        """Return whether every setup of the press is known to be red or green."""
        return self.is_complete and not self.unknown

    def to_json(self) -> Json:
        """Return the press as `--json` prints it, with only the first few deltas of each claim."""
        groups = list(by_claim(self.deltas).values())[:MOST_CLAIMS_SHOWN]
        shown = [delta for group in groups for delta in group[:SHOWN_FOR_EACH_CLAIM]]
        test_counts = {"tests_run": self.tests_run, "tests_cached": self.tests_cached}
        return {
            "candidate": self.candidate.id,
            "contacts": self.contacts,
            "cached": self.cached,
            "unknown": self.unknown,
            **({"unknowns": [gap.to_json() for gap in self.unknowns]} if self.tests else {}),
            "unpressed": self.unpressed,
            "cpu_s": self.cpu_s,
            "load_s": self.load_s,
            "delta_count": len(self.deltas),
            "deltas": [delta.to_json() for delta in shown],
            "notes": list(self.notes),
            **({"renamed": [one.to_json() for one in self.renamed]} if self.tests else {}),
            **(search_as_json(self.searched) if self.candidate.bundle.project else {}),
            **({"usage": self.usage} if self.usage else {}),
            **({"hunt": self.hunt.to_json()} if self.hunt else {}),
            **({"tests": self.tests.to_json()} if self.tests else {}),
            **({"bounds": [bound.to_json() for bound in self.bounds]} if self.bounds else {}),
            **(test_counts if self.tests_run is not None else {}),
        }


@dataclass(frozen=True)
class Clicked:
    """The result of a click: the press, and the sha or the grave that it led to."""

    pressed: Pressed
    sha: str | None = None
    grave: str | None = None
    """This is the path of the candidate's grave, if it was buried."""
    deaths: tuple[str, ...] = ()
    refused: str | None = None
    """This says why a green candidate has no sha.

    An earlier candidate of the same command added a commitment that it does not meet.
    """
    implied: tuple[str, ...] = ()
    """These kept claims ended with no death, since a new test checks all that they did."""
    dead_tests: tuple[Json, ...] = ()
    """These are the deaths of tests, each with the `versions` that died and how they fail."""

    def to_json(self) -> Json:
        """Return the fields of the press, with the sha, the grave and the deaths."""
        fields: dict[str, Json] = {
            "sha": self.sha,
            "grave": self.grave,
            "deaths": list(self.deaths),
        }
        if self.refused:
            fields["refused"] = self.refused
        if self.dead_tests:
            fields["dead_tests"] = list(self.dead_tests[:MOST_CLAIMS_SHOWN])
        if self.implied:
            fields["implied"] = list(self.implied)
        return {**self.pressed.to_json(), **fields}


@dataclass(frozen=True)
class Adopted:
    """The result of adopting a project: its workspace, its settings and its first click."""

    root: Path
    project: Project
    clicked: Clicked
    advice: tuple[Advice, ...] = ()
    entry: str = ""

    def to_json(self) -> Json:
        """Return the workspace, the advice, the settings and the click in one mapping."""
        fields = {"workspace": str(self.root), "advice": [item.to_json() for item in self.advice]}
        return {**fields, "entry": self.entry, **asdict(self.project), **self.clicked.to_json()}


@dataclass(frozen=True)
class Purged:
    """The result of removing every stored version of one file from the record."""

    path: str
    versions: int
    rewritten: tuple[str, ...]
    """These stored files quoted the purged file."""
    deaths: tuple[str, ...]
    deaths_digest: str
    copies: tuple[str, ...]
    """The same content is still stored under these other paths."""
    named_in: tuple[str, ...]
    """These tests have cases named after one of its values. The ledger keeps those names."""


@dataclass(frozen=True)
class Pinned:
    """The result of writing a difference as a test."""

    id: str
    path: str
    test: str
    expects: str
    """This is the behaviour that the test expects, in words."""
    written: bool
    """This is false if the test was there already."""

    def to_json(self) -> Json:
        """Return the result as `--json` prints it."""
        return asdict(self)


@dataclass(frozen=True)
class Minted:
    """The result of a mint: the new scenarios, and what became of the other setups."""

    minted: tuple[str, ...] = ()
    known: int = 0
    """This many of the setups were frozen already."""
    tagged: int = 0
    """This many of the known setups gained a tag."""
    residue: tuple[str, ...] = ()
    pressed: Pressed | None = None
    warnings: tuple[str, ...] = ()
    """Each warns of a key that the claims take for the answer, and that the body is given."""

    def to_json(self) -> Json:
        """Return the fields of the mint, with those of its press if there was one."""
        fields = {
            "minted": list(self.minted),
            "known": self.known,
            "tagged": self.tagged,
            "residue": list(self.residue),
            "warnings": list(self.warnings),
        }
        return {**(self.pressed.to_json() if self.pressed else {}), **fields}


@dataclass(frozen=True)
class Instance:
    """An intent that a caller's text means."""

    name: str
    slots: dict[str, Json] = field(default_factory=dict)
    span: tuple[int, int] = (0, 0)
    """This slice of the text, in code points, means the intent."""
    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    """This gives the slice of the text that filled each slot."""
    english_only: tuple[str, ...] = ()
    """These slots were read by English rules, although the text may not be English."""

    def to_json(self) -> Json:
        """Return the intent's name, slots and spans, with `english_only` if it is not empty."""
        return {key: value for key, value in asdict(self).items() if value != ()}


@dataclass(frozen=True)
class Landing:
    """The result of landing a text: the intents that it means, or its id in residue."""

    landed: tuple[Instance, ...]
    residue: str | None
    nearest: tuple[str, ...] = ()
    """These intents came closest, if the text did not land."""

    def to_json(self) -> Json:
        """Return the landing as `--json` prints it."""
        return {**asdict(self), "landed": tuple(instance.to_json() for instance in self.landed)}


@dataclass(frozen=True)
class Draft:
    """A new intent that was drafted from a group of residue, and the files that hold it."""

    name: str
    names_file: str
    examples: tuple[str, ...]
    setups_file: str
    scenarios: tuple[str, ...]
    """These are the group's other texts or, if it has no others, the examples."""
    astray: tuple[str, ...]
    """These scenarios do not land on the draft."""

    def to_json(self) -> Json:
        """Return the draft as `--json` prints it."""
        return asdict(self)


@dataclass(frozen=True)
class ResidueGroup:
    """A group of similar residue items."""

    items: list[Json]
    """These items of the group are listed, the most frequent first."""
    size: int
    count: int
    """The group's items were met this many times in all."""


@dataclass(frozen=True)
class ResidueListing:
    """The groups of residue that are listed, and the totals of groups and items."""

    groups: list[ResidueGroup]
    group_count: int
    item_count: int

    @property
    def items(self) -> list[Json]:
        """Return every listed item, with the position of its group under the key `group`."""
        return [
            {**item, "group": number}
            for number, group in enumerate(self.groups)
            for item in group.items
        ]

    def to_json(self) -> Json:
        """Return the items as one list, beside the size of each group."""
        return {
            "residue": self.items,
            "count": self.item_count,
            "groups": [{"size": group.size, "count": group.count} for group in self.groups],
            "group_count": self.group_count,
        }


@dataclass(frozen=True)
class Status:
    """A summary of a workspace, with the command that is the likely next step."""

    head: str | None
    scenarios: int
    graves: int
    residue: int
    claims: list[str]
    working: str
    """The working bundle is `clicked`, `behind`, `older`, `changed`, `buried` or `invalid`."""
    problem: str | None
    next: str
    kept: int = 0
    """At the head, this many versions of tests run from the store and not from the project."""
    differences: int = 0
    """This many differences wait in residue, and are not resolved."""

    def to_json(self) -> Json:
        """Return the status as `--json` prints it."""
        return asdict(self)


@dataclass(frozen=True)
class Breach:
    """A violation of one of the spec's invariants, with the file at fault and its repair."""

    invariant: str
    path: str
    detail: str
    repair: str


@dataclass(frozen=True)
class Checked:
    """The result of verifying a workspace's record."""

    breaches: list[Breach]
    leftovers: list[str]
    """Nothing in the record names these files. They do no harm, and can be deleted."""
    deaths: list[Json]
    deaths_digest: str | None
    replay: Pressed | None = None

    @property
    def other_breaches(self) -> list[Breach]:
        """Return the breaches, less those which only say that a listed death is not accepted."""
        approval = f"--allow-deaths {self.deaths_digest}"
        return [breach for breach in self.breaches if not breach.repair.endswith(approval)]

    @property
    def needs_approval(self) -> bool:
        """Return whether there are deaths that no person has accepted."""
        return len(self.other_breaches) < len(self.breaches)

    @property
    def is_unknown(self) -> bool:
        """Return whether a replay was run, and came out neither red nor green."""
        return self.replay is not None and not self.replay.deltas and self.replay.table is None

    @property
    def unknown(self) -> list[IncompleteCheck]:
        """Return what the replay should have run and did not, each with a remedy."""
        if self.replay and self.is_unknown and not self.replay.unknowns:
            cause = " ".join(["The replay did not finish.", *self.replay.notes])
            return [IncompleteCheck(cause, "Try again.")]
        return list(self.replay.unknowns) if self.replay else []

    def to_json(self) -> Json:
        """Return the check as `--json` prints it."""
        return {
            "breaches": [asdict(breach) for breach in self.breaches],
            "unknown": [gap.to_json() for gap in self.unknown],
            "leftovers": self.leftovers,
            "deaths": self.deaths,
            "deaths_digest": self.deaths_digest,
            "replay": self.replay and self.replay.to_json(),
        }
