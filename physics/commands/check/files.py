"""Every file that the ledger names is there and whole, and every other file is accounted for."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from physics import residue, scenarios
from physics.commands.check import Forgery
from physics.core.claims.commitments import WORLD
from physics.core.errors import Damage, Malformed
from physics.core.ids import UNKNOWN, short
from physics.core.invariants import CONTACTS, RECORDS
from physics.core.scenario import Frame, Scenario
from physics.core.state import Entry, Kind
from physics.core.storage import asides, layout, pages
from physics.core.storage.indexing import setups_of
from physics.core.storage.ledger_files import LedgerFile, in_order
from physics.core.storage.reader import StoreReader

KEPT_PAGES = ("graveyard/", "residue/")
"""Where a page may outlive its entry, if that was set aside."""

_Value = TypeVar("_Value")


class Inventory(StoreReader):
    """Making one reads every stored file, noting which were named and which were damaged."""

    def __init__(self, root: Path, proposed: Iterable[LedgerFile] = ()) -> None:
        super().__init__(root)
        self.records = {record.id: record for record in proposed}
        """Less the entries that are set aside."""
        self.set_aside: set[str] = set()
        """The paths of the ledger files that are set aside whole."""
        self.broken: set[asides.Position] = set()
        """The file and line of each entry that names something lost."""
        self.forgeries: list[Forgery] = []
        self.damage: dict[str, str] = {}
        """What is wrong with each file that is missing or changed."""
        self.needed_by: dict[str, str] = {}
        """For each of those, a ledger file that is not whole without it."""
        self.pages: dict[str, bytes] = {}
        """The right bytes of those that follow from the ledger alone."""
        self.strays: list[str] = []
        """Files that pose as records, and would mislead a reader."""
        self.leftovers: list[str] = []
        self.named: set[str] = set()
        self.traces = {UNKNOWN}
        self._chunks: dict[str, str] = {}
        self._parsed_chunks: set[str] = set()
        self._following, self._line = "", 0

        self._read_ledger()
        for entry in self.entries():
            self._following, self._line = entry.file, entry.line
            self._try(self._follow, entry)
        # A file that cannot be read may name any other, so then none is called needless.
        if not self.forgeries and not any(p.startswith(("ledger", "stores")) for p in self.damage):
            self._find_every_trace()
            self._account_for_the_rest()

    def entries(self) -> Iterator[Entry]:
        return (entry for record in self.records.values() for entry in record.entries)

    def read(self, path: str) -> bytes:
        self.named.add(path)
        return self._bytes_of(path)

    def _bytes_of(self, path: str) -> bytes:
        return super().read(path)

    def _try(self, read: Callable[..., _Value], *arguments: object) -> _Value | None:
        try:
            return read(*arguments)
        except Malformed as malformed:
            self.forgeries.append(Forgery(RECORDS, self._following, malformed.cause))
        except Damage as damage:
            self.damage.setdefault(damage.path, damage.problem)
            self.needed_by.setdefault(damage.path, self._following)
            if damage.path.startswith(("stores/", "graveyard/")):
                self.broken.add((self._following, self._line))
        return None

    def _read_ledger(self) -> None:
        waiting = sorted(self.ledger_ids())
        known = set(waiting)
        while waiting:
            self._following = waiting.pop()
            if record := self._try(self.ledger_file, self._following):
                self.records[record.id] = record
                waiting += set(record.parents) - known
                known.update(record.parents)
        files = {file for file, line in asides.set_aside_in(self.records) if line == asides.WHOLE}
        self.set_aside = set(map(layout.ledger_path, files))
        self.damage = {path: how for path, how in self.damage.items() if path not in self.set_aside}
        self.forgeries = [forgery for forgery in self.forgeries if forgery.file not in files]
        counted = asides.counted(self.records, self.ledger_ids() - self.records.keys())
        self.records = {record.id: record for record in in_order(counted)}

    def _follow(self, entry: Entry) -> None:
        """Read all that one entry names."""
        try:
            match entry.kind:
                case Kind.HATCH:
                    self._follow_bundle(entry)
                case Kind.SHA_TRANSITION:
                    self._follow_bundle(entry)
                    self._follow_worlds(entry)
                    for table in (entry["table"], *entry.fields.get("samples", ())):
                        self._table(table)
                case Kind.CONTACT:
                    self._follow_contacts(entry)
                case Kind.DELTA:
                    self._packs(entry["deltas"])
                case Kind.MINT:
                    self._follow_worlds(entry)
                    self._follow_setups(entry)
                case Kind.DEATH if entry["of"] == "candidate":
                    path = layout.grave_path(entry["candidate"], entry["page"])
                    self.verified("page", entry["page"], path)
                case Kind.PLAY:
                    self._packs(entry["steps"])
                    self._objects(entry["blobs"])
                case Kind.SET_ASIDE:
                    self._follow_traces(entry)
                    self.named.update(p for p in entry["pages"] if p.startswith(KEPT_PAGES))
                case Kind.RESIDUE:
                    if residue.id_of(entry["item"]) != entry["residue"]:
                        raise ValueError("the item is not the one that its id names")
                    self._page(layout.residue_path(entry["residue"]), residue.page(entry["item"]))
        except (ValueError, RecursionError) as error:
            raise Malformed(f"Line {entry.line}", f"cannot be followed: {error}") from None

    def _follow_bundle(self, entry: Entry) -> None:
        tree, removed = self._try(self.tree, entry["tree"]) or {}, self.purges.removed
        ids = {file.id for path, file in tree.items() if path not in removed.get(file.id, ())}
        if bundle := self._try(self.bundle, entry["bundle"]):
            listed = {file.id for file in tree.values()}
            ids |= {file.id for file in (*bundle.body.values(), *bundle.derive.values())} - listed
        self._objects(sorted(ids.difference(self._try(self.withheld_in, entry["tree"]) or ())))

    def _follow_worlds(self, entry: Entry) -> None:
        for commitment in entry["births"]:
            if commitment["label"].startswith(WORLD):
                self._table(commitment["value"])

    def _follow_contacts(self, entry: Entry) -> None:
        for chunk in self._table(entry["table"]):
            self._chunks.setdefault(chunk, entry.file)
        self._objects(entry["blobs"])
        self._follow_traces(entry)
        self._packs(pack for group in entry["ad_hoc"] for pack in group["setups"])

    def _follow_traces(self, entry: Entry) -> None:
        for pack in entry["packs"]:
            self.traces.update(self._try(self.traces_in, pack) or ())

    def _follow_setups(self, entry: Entry) -> None:
        frame = Frame.from_json(entry.fields)
        if "sheets" in entry.fields:
            return self._follow_sheets(entry, frame)
        for identity, setup in (self._try(setups_of, entry.fields, self) or {}).items():
            page = scenarios.page(Scenario(identity, setup, frame, ()))
            self._page(layout.scenario_path(identity), page)
        return self._packs(entry["setups"])

    def _follow_sheets(self, entry: Entry, frame: Frame) -> None:
        for named, pack in zip(entry["sheets"], entry["setups"], strict=True):
            if setups := self._try(self.pack, pack):
                identity, data = pages.sheet(frame, setups)
                if identity != named:
                    raise ValueError("a sheet is not that of its pack")
                self._page(layout.sheet_path(identity), data)

    def _page(self, path: str, right: bytes) -> None:
        found = self._try(self.read, path)
        if found != right:
            self.pages[path] = right
            self.damage.setdefault(path, "has changed since it was written")

    def _table(self, identity: str) -> list[str]:
        chunks = self._try(self.chunk_ids, identity) or []
        for chunk in chunks:
            if chunk not in self._parsed_chunks:
                rows = self._try(self.chunk, chunk)
                self._parsed_chunks.update([chunk] if rows else [])
        return chunks

    def _objects(self, ids: Iterable[str]) -> None:
        for identity in ids:
            if not self._was_whole(layout.object_path(identity)):
                self._try(self.object, identity)

    def _packs(self, ids: Iterable[str]) -> None:
        for identity in ids:
            if not self._was_whole(layout.pack_path(identity)):
                self._try(self.pack, identity)

    def _was_whole(self, path: str) -> bool:
        return path in self.named and path not in self.damage

    def _find_every_trace(self) -> None:
        for chunk, file in self._chunks.items():
            if lost := set(self.chunk(chunk).values()) - self.traces:
                detail = f"It records a contact whose trace, {short(min(lost))}, is in no pack."
                self.forgeries.append(Forgery(CONTACTS, file, detail))

    def _account_for_the_rest(self) -> None:
        for store in layout.STORES:
            for path in sorted(self._unnamed_in(store)):
                poses = store != "stores" and path.endswith((".yaml", ".jsonl"))
                (self.strays if poses or store == "scenarios" else self.leftovers).append(path)

    def _unnamed_in(self, folder: str) -> Iterator[str]:
        """Those that nothing names, less litter. Only `stores/` has folders of its own."""
        for name in self.names(folder):
            path = f"{folder}/{name}"
            if path in self.named or layout.is_litter(name) or path == layout.PENDING:
                continue
            place = self.root / path
            if path.startswith("stores/") and place.is_dir() and not place.is_symlink():
                yield from self._unnamed_in(path)
            else:
                yield path
