"""Check that every click and death was valid, given only its ancestors in the ledger."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from physics.commands.check.inventory import Forgery
from physics.core.candidate import Candidate
from physics.core.claims import commitments
from physics.core.ids import UNKNOWN, short
from physics.core.invariants import CLAIMS, CONTACTS, LINEAGE
from physics.core.scenario import Frame, Label, Scenario
from physics.core.state import Entry, Kind, State, commitments_in
from physics.core.storage.indexing import setups_of
from physics.core.storage.ledger_files import LedgerFile, in_order
from physics.core.storage.reader import StoreReader
from physics.ledger import fold
from physics.scenarios import label_of
from physics.stamp import Organs, stamp


class Lineage:
    """Replays a ledger to find the clicks and deaths that physics would not have recorded.

    A set of ledger files is a bit mask here, with one bit for each file.
    """

    def __init__(self, records: Mapping[str, LedgerFile], reader: StoreReader) -> None:
        """Put the ledger files in order, ancestors first. Nothing is checked until `forgeries`."""
        self._records = in_order(records)
        self._reader = reader
        self._facts: dict[tuple[object, ...], int] = {}
        """This maps each fact that a click depends on to the files that record it."""
        self._born_in: dict[str, str] = {}
        """This maps each origin to the bundle of the click that it stands for."""
        self._hatches: dict[str, list[Entry]] = {}
        proven = (e for record in self._records if not record.unproven for e in record.entries)
        self._proven = {e["sha"]: e["bundle"] for e in proven if e.kind == Kind.SHA_TRANSITION}
        self._scenarios = lru_cache(4)(self._scenarios_minted_in)

    def forgeries(self) -> Iterator[Forgery]:
        """Yield a forgery for each invalid click, and each death of a claim that was not live."""
        seen: dict[str, tuple[int, State]] = {}
        for number, record in enumerate(self._records):
            files = 1 << number
            for parent in record.parents:
                files |= seen[parent][0]
            if len(record.parents) == 1:
                state = seen[record.parents[0]][1]
            else:
                state = fold(self._entries_in(files ^ 1 << number))
            for entry in record.entries:
                if entry.kind == Kind.SHA_TRANSITION:
                    for invariant, problem in self._faults_of_click(
                        entry, files, state, record.unproven
                    ):
                        detail = f"Line {entry.line} clicks {short(entry['sha'])}, but {problem}."
                        yield Forgery(invariant, record.id, detail)
                elif entry.kind == Kind.DEATH and entry["of"] == "claim" and not record.unproven:
                    live = {commitment.id for commitment in state.live}
                    killed = {commitment.id for commitment in commitments_in(entry, "terms")}
                    if not killed <= live:
                        detail = f"Line {entry.line} kills {entry['label']}, which was not live."
                        yield Forgery(CLAIMS, record.id, detail)
                self._index_entry(entry, 1 << number)
                if entry.kind in (Kind.SHA_TRANSITION, Kind.MINT) or "terms" in entry.fields:
                    state = fold([entry], state)
            seen[record.id] = files, state

    def _index_entry(self, entry: Entry, file: int) -> None:
        """Note the fact that an entry records, for the later clicks that depend on it."""
        fact: tuple[object, ...] = (entry.kind,)
        if entry.kind == Kind.CONTACT:
            fact += (entry["table"], entry["attempt"])
        elif entry.kind == Kind.SHA_TRANSITION:
            fact += (entry["sha"],)
            for origin in {birth["origin"] for birth in entry["births"]}:
                self._born_in.setdefault(origin, entry["bundle"])
        elif entry.kind == Kind.HATCH:
            fact += (entry["candidate"],)
            self._hatches.setdefault(entry["candidate"], []).append(entry)
        self._facts[fact] = self._facts.get(fact, 0) | file

    def _faults_of_click(
        self, click: Entry, files: int, state: State, unproven: bool
    ) -> Iterator[tuple[str, str]]:
        """Yield the invariant and the problem for each way in which a click is invalid.

        `files` are the click's own ledger file and its ancestors, and `state` is what they add up
        to.
        """

        def recording(*fact: object) -> int:
            """Return those of the click's ancestor files that record this fact."""
            return self._facts.get(fact, 0) & files

        bundle = self._reader.bundle(click["bundle"])
        candidate_id = click["candidate"]
        hatches = self._hatches[candidate_id] if recording(Kind.HATCH, candidate_id) else []
        hatched = (Candidate.from_entry(hatch.fields, bundle) for hatch in hatches)
        candidates = [c for c in hatched if (c.id, c.parent) == (candidate_id, click["parent"])]
        if not candidates:
            yield LINEAGE, "its candidate was never hatched with that bundle and parent"
            return
        code = {f"body/{path}": file for path, file in bundle.body.items()}
        code |= {f"derive/{path}": file for path, file in bundle.derive.items()}
        tree = self._reader.tree(click["tree"])
        if code != {path: file for path, file in tree.items() if "/" in path}:
            yield LINEAGE, "the files that a checkout would restore are not its bundle's"
        if unproven:  # The evidence for the other checks may have been set aside.
            if self._proven.get(click["sha"], click["bundle"]) != click["bundle"]:
                yield LINEAGE, "that is the sha of another bundle"
            return
        if click["parent"] and not recording(Kind.SHA_TRANSITION, click["parent"]):
            yield LINEAGE, "its parent never clicked"
        scenarios = self._scenarios(recording(Kind.MINT))
        if not scenarios or stamp(Organs(bundle, scenarios)) != click["sha"]:
            yield LINEAGE, "that is not the stamp of its bundle and scenarios"
        may_differ = bundle.samples or bundle.project
        tables = click.fields.get("samples", []) if may_differ else [click["table"]] * 2
        ran = all(
            recording(Kind.CONTACT, table, attempt) for attempt, table in enumerate(tables, 1)
        )
        if len(tables) < (bundle.samples or 2) or not ran or self._has_gaps(set(tables), scenarios):
            times = f"{bundle.samples} times" if bundle.samples else "twice"
            yield CONTACTS, f"the ledger does not show every scenario run {times}"
        # The same candidate can be hatched from two places, and then either may have clicked.
        unmet = [commitments.unmet(candidate, state.live) for candidate in candidates]
        if all(unmet):
            yield CLAIMS, f"it lacks {unmet[-1][0].label}, which had not died"
        if "implied" in click.fields:
            from physics.project.kept.checking import unproven_implications

            born_in = {
                t.id: self._born_in[t.origin] for t in state.live if t.origin in self._born_in
            }
            for label in unproven_implications(click, born_in, self._reader):
                yield CLAIMS, f"none of its new claims implies {label}"
        live = fold([click], state).live
        for commitment in commitments.births(candidates[0], live, ""):
            # A later version of physics may know more settings than the one that clicked.
            if not commitment.label.startswith("setting:"):
                yield CLAIMS, f"it holds {commitment.label} without giving birth to it"

    def _has_gaps(self, tables: set[str], scenarios: list[Scenario]) -> bool:
        """Return whether any of the tables has no known outcome for one of the scenarios."""
        return any(
            contacts.get(scenario.id, UNKNOWN) == UNKNOWN
            for contacts in map(self._reader.table, tables)
            for scenario in scenarios
        )

    def _entries_in(self, files: int) -> Iterator[Entry]:
        """Yield the entries of a set of ledger files, oldest first."""
        bits = f"{files:b}"[::-1]
        for record, bit in zip(self._records, bits, strict=False):
            if bit == "1":
                yield from record.entries

    def _scenarios_minted_in(self, files: int) -> list[Scenario]:
        """Return the scenarios that a set of ledger files minted, with labels but no setups."""
        labels: dict[str, tuple[Label, ...]] = {}
        for entry in self._entries_in(files):
            if entry.kind == Kind.MINT:
                label = (label_of(entry),)
                for identity in setups_of(entry.fields, self._reader):
                    labels[identity] = labels.get(identity, ()) + label
        return [Scenario(identity, b"", Frame(), minted) for identity, minted in labels.items()]
