"""Set aside records that cannot be repaired: they stay where they are, but no longer count."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from physics import scenarios
from physics.commands.check.inventory import KEPT_PAGES, Inventory
from physics.commands.check.lineage import Lineage
from physics.commands.check.repairs import Repairs
from physics.core.candidate import Candidate
from physics.core.claims.commitments import stated_by
from physics.core.documents.yaml12 import read_one
from physics.core.encoding import Json, encode
from physics.core.errors import Refusal
from physics.core.ids import UNKNOWN, is_id
from physics.core.invariants import CONTACTS
from physics.core.scenario import Frame, Label, Scenario, ad_hoc
from physics.core.state import Commitment, Entry, Kind, commitments_in
from physics.core.storage import layout, pages, staging
from physics.core.storage.asides import Position
from physics.core.storage.ledger_files import LedgerFile
from physics.core.storage.transaction import Transaction
from physics.core.test_results import PASSED, SAYS, Results
from physics.core.trace import Trace
from physics.ledger import fold
from physics.scenarios import label_of

_TRACE_STARTS = b'{"ending":'


@dataclass
class Plan:
    """The least that must be set aside for the rest of a ledger to be intact."""

    before: Inventory
    after: Inventory
    files: set[str] = field(default_factory=set)
    lines: set[Position] = field(default_factory=set)
    lost: set[str] = field(default_factory=set)
    """These are the stored files that are missing or damaged."""
    packs: set[str] = field(default_factory=set)
    """These packs of traces are kept, since a later contact may need one that only a bad file
    names.
    """

    def fields(self) -> dict[str, Json]:
        """Return the plan as the fields of a `set_aside` entry."""
        return {
            "files": sorted(self.files),
            "lines": [{"file": file, "line": line} for file, line in sorted(self.lines)],
            "lost": sorted(self.lost),
            "packs": sorted(self.packs),
            "pages": [],
        }

    @property
    def parents(self) -> list[str]:
        """Return the newest ledger files, which the `set_aside` entry's file must follow."""
        named = {parent for record in self.before.records.values() for parent in record.parents}
        return sorted(self.before.ledger_ids() - named)


def make_plan(take_inventory: Callable[[list[LedgerFile]], Inventory]) -> Plan:
    """Work out what to set aside, by widening a plan until what remains has no fault.

    `take_inventory` reads the stores as if the given ledger files were in them too.
    """
    first = take_inventory([])
    plan = Plan(first, first, packs=set(_packs_of_traces(first)))
    while _widen(plan):
        entry = Entry(Kind.SET_ASIDE, plan.fields(), UNKNOWN)
        plan.after = take_inventory([LedgerFile(UNKNOWN, plan.parents, "", "", "", [entry])])
    held = (entry for entry in plan.after.entries() if entry.file != UNKNOWN)
    plan.packs -= {pack for entry in held for pack in entry.fields.get("packs", ())}
    return plan


def _widen(plan: Plan) -> bool:
    """Add to the plan what is still wrong, and return whether it grew.

    Each kind of fault can be seen only once the kinds before it are gone.
    """
    now = plan.after
    plan.lost |= now.damage.keys() - now.pages.keys()
    # A trace that went with what was set aside is no fault of a contact that met it later.
    files = {f.file for f in now.forgeries if now is plan.before or f.invariant != CONTACTS}
    files |= now.unreadable
    lines = now.broken if files or now.broken else set(_dangling_entries(now))
    if not files and not lines:
        files = {forgery.file for forgery in Lineage(now.records, now).forgeries()}
    grows = not (files <= plan.files and lines <= plan.lines)
    plan.files |= files
    plan.lines = {(file, line) for file, line in plan.lines | lines if file not in plan.files}
    return grows


def _dangling_entries(now: Inventory) -> Iterator[Position]:
    """Yield the positions of entries that name a candidate or a trace that the ledger has lost."""
    hatched = {entry["candidate"] for entry in now.entries() if entry.kind == Kind.HATCH}
    for entry in now.entries():
        if not now.records[entry.file].unproven or entry.fields.get("of") == "claim":
            continue
        traces = set[str]()
        if entry.kind in (Kind.CONTACT, Kind.SHA_TRANSITION):
            samples = () if entry.kind == Kind.CONTACT else entry.fields.get("samples", ())
            for table in (entry["table"], *samples):
                traces.update(now.table(table).values())
        elif entry.kind == Kind.DELTA:
            traces.update(delta["trace"] or UNKNOWN for delta in entry["first"])
        candidate = entry.fields.get("candidate") if entry.kind != Kind.RESIDUE else None
        if (candidate and candidate not in hatched) or not traces <= now.traces:
            yield entry.file, entry.line


def _packs_of_traces(inventory: Inventory) -> Iterator[str]:
    """Yield the id of each readable pack that holds only traces."""
    ids = set(filter(is_id, (name[:-4] for name in inventory.names("stores/packs"))))
    archived = (key for key, data in _archived(inventory) if data.startswith(_TRACE_STARTS))
    for identity in sorted(ids.union(archived)):
        with suppress(Refusal):
            lines = inventory.pack(identity)
            if lines and all(line.startswith(_TRACE_STARTS) for line in lines):
                yield identity


def _archived(inventory: Inventory) -> Iterator[tuple[str, bytes]]:
    """Yield the id and the bytes of each object, other than files, in the readable archives."""
    for archive in sorted(inventory.archives.present()) if inventory.has_archives else ():
        with suppress(Refusal):
            contents = inventory.archives.contents(archive)
            yield from ((key, data) for key, (_, data) in contents.objects.items())
            yield from contents.quotes.items()


def id_without_origin(commitment: Commitment) -> str:
    """Return an id that is the same for every birth of one commitment."""
    return Commitment(commitment.label, commitment.value).id


def commitments_losing_birth(plan: Plan) -> list[Commitment]:
    """Return the live commitments whose birth the plan sets aside.

    If it sets aside an unreadable file, add every commitment that might have been born there.
    """
    state = fold(plan.after.entries())
    alive = {commitment.id for commitment in state.live}
    lost = [
        commitment for commitment in fold(plan.before.entries()).live if commitment.id not in alive
    ]
    if plan.files - plan.before.records.keys():
        entries = list(plan.before.entries())
        born = (t for e in entries if "births" in e.fields for t in commitments_in(e, "births"))
        known = {id_without_origin(commitment) for commitment in born}
        lost += [commitment for commitment in _ever_held(plan) if commitment.id not in known]
    return sorted({id_without_origin(t): t for t in lost}.values(), key=lambda t: t.label)


def _ever_held(plan: Plan) -> Iterator[Commitment]:
    """Yield the commitments of every stored, unburied bundle, and every test that passed."""
    now = plan.after
    entries = list(plan.before.entries())
    buried = {e["candidate"] for e in entries if e.fields.get("of") == "candidate"}
    hatches = [e for e in entries if e.kind == Kind.HATCH and e["candidate"] not in buried]
    ids = {hatch["bundle"] for hatch in hatches}
    ids |= {Path(path).name for path in now.leftovers if path.startswith("stores/objects/")}
    hatched = {entry["bundle"] for entry in entries if entry.kind == Kind.HATCH}
    ids |= {key for key, data in _archived(now) if b'"carrier":' in data} - hatched
    of_a_project = False
    for identity in sorted(ids):
        with suppress(Refusal):
            bundle = now.bundle(identity)
            of_a_project |= bool(bundle.project)
            held = stated_by(Candidate(bundle, None, "", ""))
            yield from (commitment for commitment in held if commitment.label != "setting:bundle")
    for pack in _packs_of_traces(now) if of_a_project else ():
        for line in now.pack(pack):
            with suppress(ValueError):
                results = Results.of(Trace.decode(line)) or Results()
                for name in results.having(PASSED):
                    yield Commitment(name, {"says": SAYS, "test": results.tests[name][1]})


def scenarios_losing_mint(plan: Plan) -> dict[str, list[Scenario]]:
    """Return, by path, the scenarios whose `mint` the plan sets aside, read from their pages."""
    found = {}
    for path in (path for path in plan.after.strays if path.startswith("scenarios/")):
        with suppress(Refusal, ValueError, TypeError, KeyError):
            data = plan.after.read(path)
            if path.endswith(".jsonl"):
                frame, setups = pages.read_sheet(data)
                identity, right = pages.sheet(frame, setups)
                read, place = ad_hoc(setups, frame, Label()), layout.sheet_path(identity)
            else:
                page = {"world": None, "hide": [], **read_one(data.decode(), path).value}
                read = ad_hoc([encode(page["setup"])], Frame.from_json(page), Label())
                place, right = layout.scenario_path(read[0].id), scenarios.page(read[0])
            if read and (place, right) == (path, data):
                found[path] = read
    return found


def set_aside(root: Path, why: str, seat: str) -> Json:
    """Record a `set_aside` entry for what cannot be repaired, and return its fields.

    Scenarios that lose their `mint` are minted again. Refuse if nothing is wrong, or if any damage
    can be repaired. This works without the index, which a damaged ledger cannot have.
    """
    if not why.strip():
        raise Refusal("Setting records aside needs a reason.", 'Add --why "…".')
    staging.recover(root)
    with staging.read_lock(root):
        plan = make_plan(partial(Inventory, root))
        repairs = Repairs(plan.before)
        for path in sorted(plan.before.damage):
            if command := repairs.repair_command(path):
                raise Refusal(f"{path} can be repaired, which loses nothing.", f"Run:\n  {command}")
        if not plan.files and not plan.lines:
            raise Refusal("No record is damaged or forged.", "So none can be set aside.")
        pages = (p for p in plan.after.strays if p.startswith(KEPT_PAGES))
        files = scenarios_losing_mint(plan)
        fields = {"why": why.strip(), **plan.fields()} | {
            "pages": list(filter(layout.is_stored, pages)),
            "claims": sorted({commitment.label for commitment in commitments_losing_birth(plan)}),
            "scenarios": [scenario.id for group in files.values() for scenario in group],
        }
    mints: dict[tuple[Frame, bool], list[str]] = {}
    for path, group in files.items():
        mints.setdefault((group[0].frame, path.endswith(".jsonl")), []).append(path)
    with closing(Transaction(root, plan.parents)) as transaction:
        transaction.entries.append(Entry(Kind.SET_ASIDE, fields))
        for (frame, has_sheets), paths in mints.items():
            groups = [[scenario.setup for scenario in files[path]] for path in paths]
            count = sum(map(len, groups))
            label = _label_for(frame, count, plan)
            mint = {"count": count, "class": label.cls, "tags": list(label.tags), "delta": None}
            mint |= {**frame.to_json(), "births": []}
            if has_sheets:
                mint["setups"] = list(map(transaction.put_pack, groups))
                mint["sheets"] = [Path(path).stem for path in paths]
            else:
                mint["setups"] = transaction.put_packs(setup for (setup,) in groups)
            transaction.entries.append(Entry(Kind.MINT, mint))
        transaction.commit("check", seat)
    return fields


def _label_for(frame: Frame, count: int, plan: Plan) -> Label:
    """Return the class and tags for scenarios that are minted again, which their pages do not hold.

    They are known only if one `mint` that was set aside had this frame and this many scenarios.
    """
    for entry in plan.before.entries():
        is_set_aside = entry.file in plan.files or (entry.file, entry.line) in plan.lines
        is_alike = entry.kind == Kind.MINT and Frame.from_json(entry.fields) == frame
        if is_set_aside and is_alike and entry["count"] == count:
            return label_of(entry)
    return Label()
