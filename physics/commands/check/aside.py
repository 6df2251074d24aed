"""The way out for records that nothing can mend: they stay where they are, and count no more."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath

from physics import scenarios
from physics.commands.check.files import Inventory
from physics.commands.check.lineage import Lineage
from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.claims.commitments import held_by
from physics.core.documents.yaml12 import read_one
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal
from physics.core.ids import UNKNOWN, is_id
from physics.core.invariants import CONTACTS
from physics.core.scenario import Frame, Label, Scenario, ad_hoc
from physics.core.state import Commitment, Entry, Kind, commitments_in
from physics.core.storage import layout, pages
from physics.core.storage.asides import Position
from physics.core.storage.ledger_files import LedgerFile
from physics.core.test_results import PASSED, SAYS, Results
from physics.core.trace import Trace
from physics.ledger import fold

_TRACE_STARTS = b'{"ending":'


@dataclass
class Plan:
    """The least that must be set aside for the rest of a ledger to be whole."""

    before: Inventory
    after: Inventory
    files: set[str] = field(default_factory=set)
    lines: set[Position] = field(default_factory=set)
    lost: set[str] = field(default_factory=set)
    """The stored files that are missing or damaged."""
    packs: set[str] = field(default_factory=set)
    """Those of traces. A later contact may need one that only a bad file names."""

    def fields(self) -> dict[str, Json]:
        return {
            "files": sorted(self.files),
            "lines": [{"file": file, "line": line} for file, line in sorted(self.lines)],
            "lost": sorted(self.lost),
            "packs": sorted(self.packs),
            "pages": [],
        }

    @property
    def parents(self) -> list[str]:
        named = {parent for record in self.before.records.values() for parent in record.parents}
        return sorted(self.before.ledger_ids() - named)


def plan(take_inventory: Callable[[list[LedgerFile]], Inventory]) -> Plan:
    """`take_inventory` reads the stores as if some more ledger files were in them."""
    first = take_inventory([])
    made = Plan(first, first, packs=set(_packs_of_traces(first)))
    while _widen(made):
        entry = Entry(Kind.SET_ASIDE, made.fields(), UNKNOWN)
        made.after = take_inventory([LedgerFile(UNKNOWN, made.parents, "", "", "", [entry])])
    held = (entry for entry in made.after.entries() if entry.file != UNKNOWN)
    made.packs -= {pack for entry in held for pack in entry.fields.get("packs", ())}
    return made


def _widen(made: Plan) -> bool:
    """Add what is wrong now. Each kind of fault can be seen only once those before it are gone."""
    now = made.after
    made.lost |= now.damage.keys() - now.pages.keys()
    # A trace that went with what was set aside is no fault of a contact that met it later.
    files = {f.file for f in now.forgeries if now is made.before or f.invariant != CONTACTS}
    files |= {PurePath(path).stem for path in now.damage if path.startswith("ledger/")}
    lines = now.broken if files or now.broken else set(_dangling(now))
    if not files and not lines:
        files = {forgery.file for forgery in Lineage(now.records, now).forgeries()}
    grows = not (files <= made.files and lines <= made.lines)
    made.files |= files
    made.lines = {(file, line) for file, line in made.lines | lines if file not in made.files}
    return grows


def _dangling(now: Inventory) -> Iterator[Position]:
    """The entries that speak of a candidate or a trace that the ledger no longer has."""
    hatched = {entry["candidate"] for entry in now.entries() if entry.kind == Kind.HATCH}
    for entry in now.entries():
        if not now.records[entry.file].unproven or entry.fields.get("of") == "claim":
            continue
        traces = set[str]()
        if entry.kind in (Kind.CONTACT, Kind.SHA_TRANSITION):
            samples = entry.fields.get("samples", ()) if entry.kind != Kind.CONTACT else ()
            for table in (entry["table"], *samples):
                traces.update(now.table(table).values())
        elif entry.kind == Kind.DELTA:
            traces.update(delta["trace"] or UNKNOWN for delta in entry["first"])
        candidate = entry.fields.get("candidate") if entry.kind != Kind.RESIDUE else None
        if (candidate and candidate not in hatched) or not traces <= now.traces:
            yield entry.file, entry.line


def _packs_of_traces(inventory: Inventory) -> Iterator[str]:
    for identity in filter(is_id, (name[:-4] for name in inventory.names("stores/packs"))):
        with suppress(Refusal):
            if all(line.startswith(_TRACE_STARTS) for line in inventory.pack(identity)):
                yield identity


def whatever_its_birth(commitment: Commitment) -> str:
    """An id that all births of one term share."""
    return Commitment(commitment.label, commitment.value).id


def unborn(made: Plan) -> list[Commitment]:
    """The live terms that lose their birth; and, of a file that cannot be read, all that may."""
    state = fold(made.after.entries())
    alive = {commitment.id for commitment in state.live}
    lost = [
        commitment for commitment in fold(made.before.entries()).live if commitment.id not in alive
    ]
    if made.files - made.before.records.keys():
        entries = list(made.before.entries())
        born = (t for e in entries if "births" in e.fields for t in commitments_in(e, "births"))
        known = {whatever_its_birth(commitment) for commitment in born}
        lost += [commitment for commitment in _ever_held(made) if commitment.id not in known]
    return sorted({whatever_its_birth(t): t for t in lost}.values(), key=lambda t: t.label)


def _ever_held(made: Plan) -> Iterator[Commitment]:
    """What any stored bundle holds, unless it was buried, and every test that ever passed."""
    now, entries = made.after, list(made.before.entries())
    buried = {e["candidate"] for e in entries if e.fields.get("of") == "candidate"}
    hatches = [e for e in entries if e.kind == Kind.HATCH and e["candidate"] not in buried]
    paths = {layout.object_path(hatch["bundle"]) for hatch in hatches}
    paths |= {path for path in now.leftovers if path.startswith("stores/objects/")}
    of_a_project = False
    for path in sorted(paths):
        with suppress(Refusal, ValueError, TypeError, KeyError, AttributeError):
            bundle = Bundle.from_json(decode(now.read(path)))
            of_a_project |= bool(bundle.project)
            held = held_by(Candidate(bundle, None, "", ""))
            yield from (commitment for commitment in held if commitment.label != "setting:bundle")
    for pack in _packs_of_traces(now) if of_a_project else ():
        for line in now.pack(pack):
            with suppress(ValueError):
                results = Results.of(Trace.decode(line)) or Results()
                for name in results.having(PASSED):
                    yield Commitment(name, {"says": SAYS, "test": results.tests[name][1]})


def unminted(made: Plan) -> dict[str, list[Scenario]]:
    """The scenarios that lose their `mint`, read back from each of their pages and sheets."""
    found = {}
    for path in (path for path in made.after.strays if path.startswith("scenarios/")):
        with suppress(Refusal, ValueError, TypeError, KeyError):
            data = made.after.read(path)
            if path.endswith(".jsonl"):
                frame, setups = pages.read(data)
                identity, right = pages.sheet(frame, setups)
                its, place = ad_hoc(setups, frame, Label()), layout.sheet_path(identity)
            else:
                page = {"world": None, "hide": [], **read_one(data.decode(), path).value}
                its = ad_hoc([encode(page["setup"])], Frame.from_json(page), Label())
                place, right = layout.scenario_path(its[0].id), scenarios.page(its[0])
            if its and (place, right) == (path, data):
                found[path] = its
    return found
