"""Check that every file that the ledger names is intact, and account for every other file."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from physics import residue, scenarios
from physics.core.claims.commitments import WORLD
from physics.core.errors import Damage, Malformed
from physics.core.ids import UNKNOWN, short
from physics.core.invariants import CONTACTS, RECORDS, SCENARIOS, TRACES
from physics.core.scenario import Frame, Scenario
from physics.core.state import Entry, Kind
from physics.core.storage import asides, layout, pages
from physics.core.storage.indexing import setups_of
from physics.core.storage.ledger_files import LedgerFile, in_order
from physics.core.storage.reader import StoreReader
from physics.core.storage.stored_differences import DIFFERENCE, decode_difference

KEPT_PAGES = ("graveyard/", "residue/")
"""A page in these folders may outlive its ledger entry, if that entry was set aside."""

_Value = TypeVar("_Value")


class Forgery(NamedTuple):
    """A ledger file that matches its hash, but holds something that physics would never write."""

    invariant: str
    file: str
    detail: str


def invariant_for(path: str) -> str:
    """Return the invariant that is broken when the stored file at this path changes or goes."""
    return {"scenarios": SCENARIOS, "stores": TRACES}.get(path.partition("/")[0], RECORDS)


class Inventory(StoreReader):
    """The condition of a workspace's stores, found by reading every stored file on creation.

    `proposed` ledger files are treated as if they were stored too.
    """

    def __init__(self, root: Path, proposed: Iterable[LedgerFile] = ()) -> None:
        """Read and verify every stored file, noting damage and forgeries instead of raising.

        The `proposed` ledger files are treated as if they were stored too.
        """
        super().__init__(root)
        self.records = {record.id: record for record in proposed}
        """These are the ledger files by id, without the entries that are set aside."""
        self.set_aside: set[str] = set()
        """These are the paths of the ledger files that are set aside whole."""
        self.broken: set[asides.Position] = set()
        """This holds the file and line of each entry that names something lost."""
        self.unreadable: set[str] = set()
        """These ledger files count, but they or their archives are missing or changed."""
        self.forgeries: list[Forgery] = []
        self.damage: dict[str, str] = {}
        """This says what is wrong with each file that is missing or changed."""
        self.needed_by: dict[str, str] = {}
        """This gives, for each damaged file, a ledger file that needs it."""
        self.pages: dict[str, bytes] = {}
        """This holds the right bytes of each damaged page that the ledger can rebuild."""
        self.strays: list[str] = []
        """These files look like records, but no entry names them, so they would mislead."""
        self.leftovers: list[str] = []
        self.named: set[str] = set()
        self.traces = {UNKNOWN}
        self._chunks: dict[str, str] = {}
        self._intact: set[str] = set()
        self._parsed_chunks: set[str] = set()
        self._current_file = ""
        self._current_line = 0

        self._read_ledger()
        for record in self.records.values():
            self._current_file = record.id
            for entry in record.entries:
                self._current_line = entry.line
                self._try(self._follow, entry)
            if record.archive and layout.ledger_path(record.id) not in self.set_aside:
                self._try(self._verify_archive, record.archive)
        self.named |= self.archives.used_paths()
        # An unreadable file might name any other, so in that case none is reported as unnamed.
        if not self.forgeries and not any(p.startswith(("ledger", "stores")) for p in self.damage):
            self._find_every_trace()
            self._sort_unnamed_files()

    def entries(self) -> Iterator[Entry]:
        """Yield every entry that counts, oldest first."""
        return (entry for record in self.records.values() for entry in record.entries)

    def read(self, path: str) -> bytes:
        """Return a stored file's bytes, and note that the ledger names it."""
        self.named.add(path)
        return self.bytes_of(path)

    def _try(self, read: Callable[..., _Value], *arguments: object) -> _Value | None:
        """Return what `read` returns. On damage or a forgery, note that and return None."""
        try:
            return read(*arguments)
        except Malformed as malformed:
            self.forgeries.append(Forgery(RECORDS, self._current_file, malformed.cause))
        except Damage as damage:
            if damage.path.startswith(("stores/", "graveyard/")):
                self.broken.add((self._current_file, self._current_line))
            # What is missing while an archive cannot be read is most likely in that archive.
            is_in_doubt = self.has_archives and self.unreadable and damage.path.startswith("stores")
            if not is_in_doubt or self.has_file(damage.path):
                self._note(damage)
        return None

    def _note(self, damage: Damage) -> None:
        """Note that a file which the current ledger file needs is missing or changed."""
        self.damage.setdefault(damage.path, damage.problem)
        self.needed_by.setdefault(damage.path, self._current_file)

    def _read_ledger(self) -> None:
        """Read every ledger file and its ancestors, and drop what has been set aside."""
        waiting = self.in_reading_order(self.ledger_ids())[::-1]
        known = set(waiting)
        faults: dict[str, Damage] = {}
        while waiting:
            identity = waiting.pop()
            try:
                record = self.records[identity] = self.ledger_file(identity)
            except Damage as damage:
                faults[identity] = damage
                continue
            waiting += set(record.parents) - known
            known.update(record.parents)
        files = {file for file, line in asides.set_aside_in(self.records) if line == asides.WHOLE}
        self.set_aside = set(map(layout.ledger_path, files))
        for self._current_file, fault in faults.items():
            if self._current_file in files:
                continue
            if isinstance(fault, Malformed):
                self.forgeries.append(Forgery(RECORDS, self._current_file, fault.cause))
            else:
                self.unreadable.add(self._current_file)
                self._note(fault)
        counted = asides.without_set_aside(self.records, self.ledger_ids() - self.records.keys())
        self.records = {record.id: record for record in in_order(counted)}

    def _verify_archive(self, archive: str) -> None:
        """Raise `Malformed` if a file in an archive is not what the archive says that it is.

        One whose base is lost matters only if a tree names it, and is found then.
        """
        for copy in self.archives.files_in(archive):
            depths = [base.depth for base in self.archives.copies(copy.base)]
            is_plain = copy.base and self.has_file(layout.object_path(copy.base))
            if depths and min(depths) >= copy.depth and not is_plain:
                raise Malformed(layout.pack_path(archive), "has a file no deeper than its base")
            try:
                self.archives.read(copy)
            except Malformed:
                raise
            except Damage:
                continue

    def _follow(self, entry: Entry) -> None:
        """Verify every file that one entry names."""
        try:
            match entry.kind:
                case Kind.HATCH:
                    self._follow_bundle(entry)
                case Kind.SHA_TRANSITION:
                    self._follow_bundle(entry)
                    self._follow_worlds(entry)
                    for table in (entry["table"], *entry.fields.get("samples", ())):
                        self._verify_table(table)
                case Kind.CONTACT:
                    self._follow_contacts(entry)
                case Kind.DELTA:
                    self._verify_packs(entry["deltas"])
                case Kind.MINT:
                    self._follow_worlds(entry)
                    self._follow_setups(entry)
                case Kind.DEATH if entry["of"] == "candidate":
                    path = layout.grave_path(entry["candidate"], entry["page"])
                    self.verified("page", entry["page"], path)
                case Kind.DEATH if "failures" in entry.fields:
                    self._verify_objects([entry["failures"]])
                case Kind.PLAY:
                    self._verify_packs(entry["steps"])
                    self._verify_objects(entry["blobs"])
                case Kind.SET_ASIDE:
                    self._follow_traces(entry)
                    self.named.update(p for p in entry["pages"] if p.startswith(KEPT_PAGES))
                case Kind.RESIDUE if entry["item"]["kind"] == DIFFERENCE:
                    decode_difference(self.object(entry["item"]["object"]))
                case Kind.RESIDUE:
                    if residue.id_of(entry["item"]) != entry["residue"]:
                        raise ValueError("the item is not the one that its id names")
                    self._verify_page(
                        layout.residue_path(entry["residue"]), residue.page(entry["item"])
                    )
        except (ValueError, RecursionError) as error:
            raise Malformed(f"Line {entry.line}", f"cannot be followed: {error}") from None

    def _follow_bundle(self, entry: Entry) -> None:
        """Verify an entry's bundle, its tree, and their files that were not purged or withheld."""
        tree = self._try(self.tree, entry["tree"]) or {}
        removed = self.purges.removed
        ids = {file.id for path, file in tree.items() if path not in removed.get(file.id, ())}
        ids -= self.purged_versions.keys() - removed.keys()
        if bundle := self._try(self.bundle, entry["bundle"]):
            listed = {file.id for file in tree.values()}
            ids |= {file.id for file in (*bundle.body.values(), *bundle.derive.values())} - listed
        self._verify_objects(
            sorted(ids.difference(self._try(self.withheld_in, entry["tree"]) or ()))
        )

    def _follow_worlds(self, entry: Entry) -> None:
        """Verify the table of pinned fixtures for each world that an entry gives birth to."""
        for commitment in entry["births"]:
            if commitment["label"].startswith(WORLD):
                self._verify_table(commitment["value"])

    def _follow_contacts(self, entry: Entry) -> None:
        """Verify the table, blobs, traces and ad-hoc setups of a `contact` entry."""
        for chunk in self._verify_table(entry["table"]):
            self._chunks.setdefault(chunk, entry.file)
        self._verify_objects(entry["blobs"])
        self._follow_traces(entry)
        self._verify_packs(pack for group in entry["ad_hoc"] for pack in group["setups"])

    def _follow_traces(self, entry: Entry) -> None:
        """Verify an entry's packs of traces, and note the ids of the traces in them."""
        for pack in entry["packs"]:
            self.traces.update(self._try(self.traces_in, pack) or ())

    def _follow_setups(self, entry: Entry) -> None:
        """Verify the setups of a `mint` entry, and the pages that show them."""
        frame = Frame.from_json(entry.fields)
        if not entry.fields.get("pages", True):
            return self._verify_packs(entry["setups"])
        if "sheets" in entry.fields:
            return self._follow_sheets(entry, frame)
        for identity, setup in (self._try(setups_of, entry.fields, self) or {}).items():
            page = scenarios.page(Scenario(identity, setup, frame, ()))
            self._verify_page(layout.scenario_path(identity), page)
        return self._verify_packs(entry["setups"])

    def _follow_sheets(self, entry: Entry, frame: Frame) -> None:
        """Verify a `mint` entry whose setups are shown as sheets, one for each pack."""
        for named, pack in zip(entry["sheets"], entry["setups"], strict=True):
            if setups := self._try(self.pack, pack):
                identity, data = pages.sheet(frame, setups)
                if identity != named:
                    raise ValueError("a sheet is not that of its pack")
                self._verify_page(layout.sheet_path(identity), data)

    def _verify_page(self, path: str, expected: bytes) -> None:
        """Note a page as damaged unless it holds exactly the expected bytes."""
        found = self._try(self.read, path)
        if found != expected:
            self.pages[path] = expected
            self.damage.setdefault(path, "has changed since it was written")

    def _verify_table(self, identity: str) -> list[str]:
        """Verify a table and its chunks, and return the ids of the chunks."""
        chunks = self._try(self.chunk_ids, identity) or []
        for chunk in chunks:
            if chunk not in self._parsed_chunks:
                rows = self._try(self.chunk, chunk)
                if rows:
                    self._parsed_chunks.add(chunk)
        return chunks

    def _verify_objects(self, ids: Iterable[str]) -> None:
        """Verify each of these objects that has not been found intact yet."""
        for identity in ids:
            if identity not in self._intact and self._try(self.object, identity) is not None:
                self._intact.add(identity)

    def _verify_packs(self, ids: Iterable[str]) -> None:
        """Verify each of these packs that has not been found intact yet."""
        for identity in ids:
            key = f"pack {identity}"
            if key not in self._intact and self._try(self.pack, identity) is not None:
                self._intact.add(key)

    def _find_every_trace(self) -> None:
        """Note a forgery for each table that names a trace which no pack holds."""
        for chunk, file in self._chunks.items():
            if lost := set(self.chunk(chunk).values()) - self.traces:
                detail = f"It records a contact whose trace, {short(min(lost))}, is in no pack."
                self.forgeries.append(Forgery(CONTACTS, file, detail))

    def _sort_unnamed_files(self) -> None:
        """Sort the files that no entry names into misleading strays and harmless leftovers."""
        for store in layout.STORES:
            for path in sorted(self._unnamed_in(store)):
                looks_like_a_record = store != "stores" and path.endswith((".yaml", ".jsonl"))
                if looks_like_a_record or store == "scenarios":
                    self.strays.append(path)
                else:
                    self.leftovers.append(path)

    def _unnamed_in(self, folder: str) -> Iterator[str]:
        """Yield the files in a folder that no entry names, ignoring litter such as editors' files.

        Only `stores/` has subfolders to search.
        """
        for name in self.names(folder):
            path = f"{folder}/{name}"
            if path in self.named or layout.is_litter(name) or path == layout.PENDING:
                continue
            place = self.root / path
            is_recovered = any(file.startswith(f"{path}/") for file in self.recovered)
            is_a_folder = is_recovered or (place.is_dir() and not place.is_symlink())
            if path.startswith("stores/") and is_a_folder:
                yield from self._unnamed_in(path)
            else:
                yield path
