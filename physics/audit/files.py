"""Every file that the ledger names is there and whole, and every other file is accounted for."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from physics import residue, scenarios
from physics.audit import CONTACTS, invariant_for
from physics.audit.history import Repairs
from physics.claims.terms import WORLD
from physics.model.errors import Damage
from physics.model.ids import UNKNOWN, hash_bytes, hash_each, short
from physics.model.results import Breach
from physics.model.scenario import Frame, Scenario
from physics.model.state import Entry, Kind
from physics.storage import layout
from physics.storage.indexing import setups_of
from physics.storage.ledger_files import LedgerFile
from physics.storage.shelf import Shelf

_Value = TypeVar("_Value")


class Inventory(Shelf):
    """Making one reads every stored file, noting which were named and which were damaged."""

    def __init__(self, root: Path, repairs: Repairs) -> None:
        super().__init__(root)
        self.records: dict[str, LedgerFile] = {}
        self.leftovers: list[str] = []
        self._named: set[str] = set()
        self._damage: dict[str, str] = {}
        self._traces: set[str] = set()
        self._chunks: dict[str, str] = {}
        for identity in sorted(self.ledger_ids()):
            if record := self._try(self.ledger_file, identity):
                self.records[identity] = record
        for record in list(self.records.values()):
            for parent in record.parents:
                if parent not in self.records:
                    self._try(self.ledger_file, parent)
        ledger_is_whole = not self._damage
        for record in self.records.values():
            for entry in record.entries:
                self._follow(entry)
        self.breaches = [] if self._damage else list(self._contacts_without_traces())
        self._account_for_the_rest(judge_strays=ledger_is_whole)
        self.breaches += [
            Breach(invariant_for(path), path, f"It {problem}.", repairs.for_damage(path, problem))
            for path, problem in sorted(self._damage.items())
        ]

    def read(self, path: str) -> bytes:
        self._named.add(path)
        return super().read(path)

    def _try(self, read: Callable[..., _Value], *arguments: object) -> _Value | None:
        try:
            return read(*arguments)
        except Damage as damage:
            self._damage.setdefault(damage.path, damage.problem)
            return None

    def _objects(self, ids: Iterable[str]) -> None:
        for identity in ids:
            self._try(self._object_once, identity)

    def _object_once(self, identity: str) -> None:
        if layout.object_path(identity) not in self._named:
            self.object(identity)

    def _page(self, path: str, is_right: Callable[[bytes], bool]) -> None:
        if (data := self._try(self.read, path)) is not None and not is_right(data):
            self._damage[path] = "has changed since it was written"

    def _follow(self, entry: Entry) -> None:
        """Read all that one entry names."""
        match entry.kind:
            case Kind.HATCH | Kind.SHA_TRANSITION:
                if bundle := self._try(self.bundle, entry["bundle"]):
                    self._objects(
                        file.id for file in (*bundle.body.values(), *bundle.derive.values())
                    )
                self._objects(
                    file.id for file in (self._try(self.tree, entry["tree"]) or {}).values()
                )
            case Kind.CONTACT:
                for chunk in self._try(self.chunk_ids, entry["table"]) or ():
                    self._objects([chunk])
                    self._chunks.setdefault(chunk, entry.file)
                self._objects(entry["blobs"])
                for pack in entry["packs"]:
                    self._traces.update(hash_each("trace", self._try(self.pack, pack) or ()))
                self._packs(pack for group in entry["ad_hoc"] for pack in group["setups"])
            case Kind.DELTA:
                self._packs(entry["deltas"])
            case Kind.MINT:
                frame = Frame.from_json(entry.fields)
                setups = self._try(setups_of, entry.fields, self) or {}
                minted = (Scenario(key, setup, frame, ()) for key, setup in setups.items())
                self._damage |= {d.path: d.problem for d in scenarios.damage_in(minted, self)}
                self._packs(entry["setups"])
            case Kind.DEATH if entry["of"] == "candidate":
                path = layout.grave_path(entry["candidate"], entry["page"])
                self._page(path, lambda data: hash_bytes("page", data) == entry["page"])
            case Kind.RESIDUE:
                page = residue.page(entry["item"])
                self._page(layout.residue_path(entry["residue"]), page.__eq__)
        if entry.kind in (Kind.MINT, Kind.SHA_TRANSITION):
            for term in (term for term in entry["births"] if term["label"].startswith(WORLD)):
                self._objects(self._try(self.chunk_ids, term["value"]) or ())

    def _packs(self, ids: Iterable[str]) -> None:
        for identity in ids:
            if layout.pack_path(identity) not in self._named:
                self._try(self.pack, identity)

    def _contacts_without_traces(self) -> Iterator[Breach]:
        self._traces.add(UNKNOWN)
        for chunk, file in self._chunks.items():
            if lost := set((self._try(self.chunk, chunk) or {}).values()) - self._traces:
                detail = f"It records a contact whose trace, {short(min(lost))}, is in no pack."
                repair = (
                    "physics did not write this file so. Remove it, and the files that follow it."
                )
                yield Breach(CONTACTS, layout.ledger_path(file), detail, repair)

    def _account_for_the_rest(self, *, judge_strays: bool) -> None:
        """A stray that poses as a record misleads its reader. Any other is only a leftover."""
        for store in layout.STORES:
            for folder, folders, names in os.walk(self.root / store):
                base = os.path.relpath(folder, self.root)
                folders[:] = [
                    name
                    for name in folders
                    if not layout.is_litter(name) and f"{base}/{name}" != layout.PENDING
                ]
                for path in (f"{base}/{name}" for name in names if not layout.is_litter(name)):
                    if path in self._named or not judge_strays:
                        continue
                    if store == "scenarios":
                        self._damage[path] = scenarios.UNMINTED
                    elif store != "stores" and path.endswith((".yaml", ".jsonl")):
                        self._damage[path] = "is named by no ledger entry"
                    else:
                        self.leftovers.append(path)
        self.leftovers.sort()
