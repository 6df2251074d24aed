"""The one view of deaths that every front end shows: what died, how it fails, and the reason.

A test's lines come from stored files. Only its failure is taken on the record's word, and a replay
puts what it sees itself in that place.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from textwrap import indent
from typing import TYPE_CHECKING

from physics.core.causes import causes_of, grouped, key_lines, others_line, reading_order
from physics.core.claims.deaths import deaths_in
from physics.core.encoding import Json, decode
from physics.core.errors import Damage, Refusal
from physics.core.ids import short
from physics.core.results import Clicked
from physics.core.review import names_a_finding
from physics.core.state import Commitment, Entry, Kind, commitments_in
from physics.core.storage import history
from physics.core.storage.store import Store
from physics.core.test_results import identity_of
from physics.project.kept.edits import Edit, Edits, FileEdit, Side, other_edits
from physics.project.kept.versions import group_by_birth
from physics.project.runs.recorded import results_of
from physics.views.lines import one_line

if TYPE_CHECKING:
    from physics.engine.session import Session

GRAVES_NAMED = 5


def is_of_a_test(entry: Entry) -> bool:
    """Return whether a ledger entry is the death of one of a project's tests."""
    if entry.kind != Kind.DEATH or entry["of"] != "claim" or "purged" in entry.fields:
        return False
    if commitments := commitments_in(entry, "terms"):
        return any(map(identity_of, commitments))
    return "::" in entry["label"] and not names_a_finding(entry["label"])


def explain_deaths(
    entries: Iterable[Entry],
    store: Store,
    *,
    now: Side | None = None,
    base: Side | None = None,
    replayed: Mapping[str, str] | None = None,
) -> list[Json]:
    """Return the deaths of tests among some entries, each with the `versions` that died.

    A version is compared with the files of `now`, or else of the click that killed it. A test that
    never became a claim is read from `base`, if that has it. `replayed` has the failures that a
    replay saw, by identity or else by name, and "" for a test that passed.
    """
    deaths = sorted(filter(is_of_a_test, entries), key=lambda entry: reading_order(entry["label"]))
    reader = _Reader(deaths, store, now, base)
    explained, versions, signs, names = [], [], [], []
    for entry in deaths:
        commitments = commitments_in(entry, "terms")
        for death in deaths_in([entry]):
            label = death["label"]
            dead = {identity_of(one): one for one in commitments if one.label == label}
            if None in dead:
                continue
            explained.append(death | {"versions": []})
            for identity, commitment in dead.items() or [(None, None)]:
                key = identity or label
                is_replayed = key in (replayed or {})
                failure = (replayed or {}).get(key, reader.failures(entry).get(key))
                edit = reader.edit(label, commitment, entry)
                versions.append(_as_json(edit, failure, is_replayed))
                explained[-1]["versions"].append(versions[-1])
                own_signs = edit.signs(label, failure)
                if not (failure or edit.successor):
                    own_signs.append(("removed from", label.partition("::")[0]))
                # A reason, and whether a test fails at all, hold for every test of an entry.
                standing: Hashable = entry.file, entry["why"], failure and "fails", is_replayed
                signs.append([(standing, sign) for sign in own_signs])
                names.append(label)
    for version, cause in zip(versions, causes_of(signs, names), strict=True):
        version["cause"] = cause
    return explained


def with_dead_tests(
    settled: Callable[[list[Clicked]], None], session: "Session"
) -> Callable[[list[Clicked]], None]:
    """Return a callback that gives `settled` the results of clicks with their `dead_tests`.

    It must be called before those clicks are committed.
    """

    def explained(clicked: Clicked) -> Clicked:
        """Return one result with the deaths of its tests."""
        candidate, tests = clicked.pressed.candidate, clicked.pressed.tests
        if not (clicked.deaths and tests):
            return clicked
        store, home, base = session.store, session.project_root, None
        deaths = filter(is_of_a_test, store.entries)
        entries = [entry for entry in deaths if entry["candidate"] == candidate.id]
        if home and not all(entry["terms"] for entry in entries):
            base = base_at(history.forked_at(home), entries, session)
        now = Side(candidate.bundle, [*tests.passed, *tests.waiting])
        return replace(
            clicked, dead_tests=tuple(explain_deaths(entries, store, now=now, base=base))
        )

    return lambda group: settled(list(map(explained, group)))


def base_at(commit: str | None, deaths: Sequence[Entry], session: "Session") -> Side | None:
    """Return a commit's files, if it is a project and some dead test never became a claim."""
    from physics.project.comparison.revisions import project_at

    if commit and (unclaimed := [entry["label"] for entry in deaths if not entry["terms"]]):
        with suppress(Refusal):
            return Side(project_at(commit, session), unclaimed)
    return None


def _as_json(edit: Edit, failure: str | None, is_replayed: bool) -> Json:
    """Return one version of a dead test as `--json` prints it, but for its cause."""
    return {
        "before": edit.before,
        "after": edit.after,
        "successor": edit.successor or None,
        "files": [file._asdict() for file in edit.files],
        "failure": failure,
        "replayed": is_replayed,
    }


class _Reader:
    """Reads what the record holds about some deaths, and reads each stored object only once."""

    def __init__(
        self, deaths: Sequence[Entry], store: Store, now: Side | None, base: Side | None
    ) -> None:
        """Find the click at which each dead claim was born."""
        self._store, self._now, self._base = store, now, base
        dead = [commitment for entry in deaths for commitment in commitments_in(entry, "terms")]
        groups = group_by_birth(dead, store) if dead else []
        self._births = {one.id: click for click, born in groups for one in born}
        self._edits: dict[tuple[str, str], Edits | None] = {}
        self._failures: dict[str, dict[str, str]] = {}

    def failures(self, death: Entry) -> dict[str, str]:
        """Return the failures that are stored with a death. One that is damaged has none."""
        identity = str(death.fields.get("failures", ""))
        if identity and identity not in self._failures:
            self._failures[identity] = {}
            with suppress(Damage, ValueError, AttributeError):
                stored = decode(self._store.object(identity)).items()
                self._failures[identity] = {key: why for key, why in stored if type(why) is str}
        return self._failures.get(identity, {})

    def edit(self, name: str, claim: Commitment | None, death: Entry) -> Edit:
        """Return what became of a dead test. If its files cannot be read, nothing is said."""
        birth = self._births.get(claim.id) if claim else None
        key = birth["bundle"] if birth else "", death["candidate"]
        with suppress(Damage):
            if key not in self._edits:
                new = self._now or self._side_after(death)
                old = side_of(birth, self._store) if birth else self._base or new
                self._edits[key] = Edits(old, new, self._store) if old and new else None
            if (edits := self._edits[key]) and (birth or not claim):
                edit = edits.of(name)
                return edit if birth or self._base else Edit("", edit.after, edit.successor)
        return Edit("", "", name)

    def _side_after(self, death: Entry) -> Side | None:
        """Return the files of the click that killed a test, or of its candidate if none did."""
        store, candidate = self._store, death["candidate"]
        for click in store.entries_with(Kind.SHA_TRANSITION, "candidate", candidate, limit=1):
            return side_of(click, store)
        hatches = store.entries_about(Kind.HATCH, candidate, limit=1)
        return Side(store.bundle(hatches[0]["bundle"]), ()) if hatches else None


def side_of(click: Entry, store: Store) -> Side:
    """Return the files and the tests of a click."""
    return Side(store.bundle(click["bundle"]), results_of(click, store).tests)


@dataclass(frozen=True)
class DeathGroup:
    """The versions of tests that died for one reason and with one cause, each with its death."""

    members: Sequence[tuple[Json, Json]]

    @property
    def labels(self) -> list[str]:
        """Return the names of the tests."""
        return list(dict.fromkeys(death["label"] for death, _ in self.members))

    def text(self, most_edits: int | None = None) -> str:
        """Return the first test's name, the reason, the evidence, and the graves that are freed."""
        first = self.members[0][0]
        graves = sorted({grave for death, _ in self.members for grave in death["survivors"]})
        lines = [self.evidence(most_edits)]
        if freed := ", ".join(map(short, graves[:GRAVES_NAMED])):
            lines.append(f"graves that would now survive: {freed}")
        title = f"{one_line(first['label'])}: {one_line(first['why'])}"
        return "\n".join([title, indent("\n".join(lines), "  ")])

    def evidence(self, most_edits: int | None = None) -> str:
        """Return the other tests' names, and the first one's changed lines and failure.

        Other tests that were edited in another way follow, up to `most_edits` of them, so that no
        edit is hidden behind the first. With no such limit, all is shown in full.
        """
        death, version = self.members[0]
        first = _edit_in(version)
        lines = [
            others_line(self.labels),
            first.describe(death["label"], in_full=most_edits is None),
            _failure_in(version),
        ]
        others = [(death["label"], _edit_in(version)) for death, version in self.members[1:]]
        lines += other_edits(first, others, most_edits)
        return "\n".join(filter(None, lines))


def by_cause(deaths: Iterable[Json]) -> list[DeathGroup]:
    """Group the deaths that `explain_deaths` gave by their causes. Other deaths are left out."""
    in_order = sorted(deaths, key=lambda death: reading_order(death["label"]))
    members = ((death, version) for death in in_order for version in death.get("versions", ()))
    return list(map(DeathGroup, grouped(members, lambda member: member[1]["cause"])))


def _edit_in(version: Json) -> Edit:
    """Return the edit that a version's JSON describes."""
    files = tuple(FileEdit(**file) for file in version["files"])
    return Edit(version["before"], version["after"], version["successor"] or "", files)


def _failure_in(version: Json) -> str:
    """Say how a dead version fails on the new source, and who saw that."""
    if version["failure"] is None:
        return (
            "No failure was recorded with this death. `check --since REV --replay` runs the test."
        )
    witness = "in this replay" if version["replayed"] else "as the click recorded"
    if not version["failure"]:
        return f"It does not fail on the new source, {witness}."
    return (
        f"It fails on the new source, {witness}:\n{indent(key_lines(version['failure']), '    ')}"
    )
