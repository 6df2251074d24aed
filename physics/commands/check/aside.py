"""The way out for records that nothing can mend: they stay where they are, and count no more."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath

from physics import scenarios
from physics.claims.terms import held_by
from physics.commands.check import CONTACTS
from physics.commands.check.files import Inventory
from physics.commands.check.lineage import Lineage
from physics.data.bundle import Bundle
from physics.data.candidate import Candidate
from physics.data.encoding import Json, decode, encode
from physics.data.errors import Refusal
from physics.data.ids import UNKNOWN, is_id
from physics.data.scenario import Frame, Label, Scenario, ad_hoc
from physics.data.state import Entry, Kind, Term
from physics.data.suite import PASSED, SAYS, Results
from physics.data.trace import Trace
from physics.inputs.yaml12 import read_one
from physics.ledger import fold, terms_in
from physics.storage import layout, sheets
from physics.storage.asides import Position
from physics.storage.ledger_files import LedgerFile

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


def whatever_its_birth(term: Term) -> str:
    """An id that all births of one term share."""
    return Term(term.label, term.value).id


def unborn(made: Plan) -> list[Term]:
    """The live terms that lose their birth; and, of a file that cannot be read, all that may."""
    state = fold(made.after.entries())
    alive = {term.id for term in state.live}
    lost = [term for term in fold(made.before.entries()).live if term.id not in alive]
    if made.files - made.before.records.keys():
        entries = list(made.before.entries())
        born = (t for e in entries if "births" in e.fields for t in terms_in(e, "births"))
        known = {whatever_its_birth(term) for term in born}
        lost += [term for term in _ever_held(made) if term.id not in known]
    return sorted({whatever_its_birth(t): t for t in lost}.values(), key=lambda t: t.label)


def _ever_held(made: Plan) -> Iterator[Term]:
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
            yield from (term for term in held if term.label != "setting:bundle")
    for pack in _packs_of_traces(now) if of_a_project else ():
        for line in now.pack(pack):
            with suppress(ValueError):
                results = Results.of(Trace.decode(line)) or Results()
                for name in results.having(PASSED):
                    yield Term(name, {"says": SAYS, "test": results.tests[name][1]})


def unminted(made: Plan) -> dict[str, list[Scenario]]:
    """The scenarios that lose their `mint`, read back from each of their pages and sheets."""
    found = {}
    for path in (path for path in made.after.strays if path.startswith("scenarios/")):
        with suppress(Refusal, ValueError, TypeError, KeyError):
            data = made.after.read(path)
            if path.endswith(".jsonl"):
                frame, setups = sheets.read(data)
                identity, right = sheets.sheet(frame, setups)
                its, place = ad_hoc(setups, frame, Label()), layout.sheet_path(identity)
            else:
                page = {"world": None, "hide": [], **read_one(data.decode(), path).value}
                its = ad_hoc([encode(page["setup"])], Frame.from_json(page), Label())
                place, right = layout.scenario_path(its[0].id), scenarios.page(its[0])
            if its and (place, right) == (path, data):
                found[path] = its
    return found
