"""One command's view of the stores."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from physics.core.bundle import Files
from physics.core.encoding import Json
from physics.core.errors import Damage, Refusal, Unknown
from physics.core.scenario import Scenario
from physics.core.stamps import Stamp
from physics.core.state import Entry, Kind, State
from physics.core.storage import history, indexing, layout, listing, staging, withheld
from physics.core.storage.archives import is_readable
from physics.core.storage.database import Database, discard
from physics.core.storage.file_bases import FileBase, FileBases
from physics.core.storage.index import Index
from physics.core.storage.reader import StoreReader
from physics.core.storage.transaction import Transaction
from physics.core.storage.withheld import Unavailable, Withheld, fetch

_SUBJECTS = "SELECT DISTINCT subject FROM entries WHERE kind = '{}' AND subject"
_IDS = {
    "sha": _SUBJECTS.format(Kind.SHA_TRANSITION),
    "candidate": _SUBJECTS.format(Kind.HATCH),
    "residue": _SUBJECTS.format(Kind.RESIDUE),
    "play": _SUBJECTS.format(Kind.PLAY),
    "scenario": "SELECT id FROM scenarios WHERE id",
    "delta": "SELECT id FROM deltas WHERE id",
    "trace": "SELECT id FROM traces WHERE id",
    "ledger": "SELECT id FROM files WHERE id",
}
INDEXED = tuple(_IDS)
"""`Store.ids_starting` finds these kinds of id."""


class Store(Transaction):
    """The stores as they were when it was opened, their index, and a transaction on top of them.

    What other commands record meanwhile is concurrent, as if it were on another branch. With
    `scratch`, nothing in the workspace is written, and nothing cached there is trusted. Every
    method that returns entries gives the latest first.
    """

    def __init__(
        self,
        root: Path,
        *,
        scratch: Path | None = None,
        unseen: Collection[str] = (),
        is_live: bool = False,
    ) -> None:
        """Open a workspace's stores, finish the commits of dead commands, and update the index.

        With `scratch`, files are staged in that folder, and the index is a temporary one. Such a
        view can leave out the ledger files whose ids are in `unseen`. One that `is_live` opens in
        the same time however long the ledger is, and may see a file of git's some seconds late.
        """
        staging.recover(root)
        self._database = Database(None if scratch else root / layout.LOCAL)
        super().__init__(root, [], stage_in=scratch, database=self._database)
        self.unseen = unseen
        self._is_live = is_live and not self.has_archives
        self.index = Index(self._database)
        self.horizon = 0
        """This is the number of the last entry that the command sees."""
        self.state: State | None = None
        """The `ledger` organ caches here its fold of every entry that the command sees."""
        self.in_memory: dict[str, bytes] = {}
        """The command can read these files, by id, whether or not they are stored."""
        self.private: set[str] = set()
        """These files are withheld, so text that quotes them must not be recorded either."""
        self.unindexed: list[Scenario] = []
        """These scenarios count as frozen, though the index has not seen their mint yet."""
        self.named_archives: dict[str, None] = {}
        """The ledger names the archives with these ids, the earliest first."""
        self._put_files: set[str] = set()
        self._is_scratch = scratch is not None
        self._withheld: dict[str, Withheld] = {}
        self._searched: set[str] = set()
        self._located: dict[str, int] = {}
        try:
            self.catch_up()
        except BaseException as error:
            self._database.close()
            if isinstance(error, Damage) and error.problem == "is missing":
                history.refuse_if_shallow(root, error)
            raise

    def catch_up(self) -> None:
        """Bring this view up to date with all that is recorded. The transaction must be empty."""
        with staging.read_lock(self.root):
            reader = StoreReader(self.root, self._database)
            reader.unseen = self.unseen
            self.reverts, self.recovered = reader.reverts, reader.recovered
            catch_up = indexing.catch_up_quickly if self._is_live else indexing.catch_up
            catch_up(self._database, reader)
            self.parents = indexing.tips_of(self._database)
            self.horizon = self._database.value("SELECT max(number) FROM entries") or 0
            self.state = None
            if self.has_archives:
                self.named_archives, self.previous_archive = indexing.archives_of(self._database)
                self.archives.look_again()

    def commit(self, command: str, seat: str) -> None:
        """Record the entries, if there are any, with all that was staged."""
        if command == withheld.COMMAND:  # A purge is read before any archive that it rewrites.
            self.previous_archive = ""
        super().commit(command, seat)
        self.named_archives[self.previous_archive] = None
        self._put_files.clear()

    def _note_commit(self, identity: str, before: Stamp, after: Stamp) -> None:
        """Spare the next live view from listing the ledger to find this commit."""
        if self._is_live:
            with suppress(sqlite3.Error), self._database.writing():  # The commit stands regardless.
                listing.note_commit(before, after, identity, self.index)

    def _depth_of(self, identity: str) -> int | None:
        """Return the length of an object's chain of bases, or None if no ancestor stored it."""
        if self.has_file(layout.object_path(identity)):
            return 0
        copies = self.archives.copies(identity)
        return next((c.depth for c in copies if c.archive in self.named_archives), None)

    def _is_recorded(self, identity: str) -> bool:
        """Return whether a new archive may leave an object out, because an ancestor has it."""
        is_gone = identity in self._purged and not self.is_stored(identity)
        return not is_gone and self._depth_of(identity) is not None

    def _file_bases(self) -> FileBases | None:
        """Return the files of the last recorded candidate, if there are new files to compress."""
        for hatch in self.entries_of_kind(Kind.HATCH, limit=1) if self._draft.files else ():
            with suppress(Damage):
                return FileBases(self.tree(hatch["tree"]), self._put_files, self._load_base)
        return None

    def _load_base(self, identity: str) -> FileBase | None:
        """Return a version of a file that an ancestor stored and that was not purged, or None."""
        if identity not in self._purged and (depth := self._depth_of(identity)) is not None:
            with suppress(Damage):
                return FileBase(identity, depth, self.stored_object(identity))
        return None

    def is_stored(self, identity: str) -> bool:
        """Return whether an object is staged or in the stores. Only a purged one is read."""
        if identity in self._purged:
            return is_readable(self.stored_object, identity)
        return super().is_stored(identity)

    def put_file(self, path: str, identity: str, data: bytes, *, is_withheld: bool) -> None:
        """Stage a bundle's file, or only hold it in memory if it is withheld or this is scratch.

        A version that was purged from this path is never stored there again.
        """
        is_withheld |= path in self._purged.get(identity, ())
        if is_withheld and not self.is_stored(identity):
            self.private.add(identity)
        if is_withheld or self._is_scratch:
            self.in_memory[identity] = data
        elif self.writes_archives:
            self.in_memory[identity] = data  # That is quicker to read than a chain of bases.
            self._put_files.add(identity)
            if not self._is_recorded(identity):
                self._draft.files.setdefault(identity, (path, data))
        else:
            self.put(layout.object_path(identity), data)

    @cached_property
    def _purged(self) -> dict[str, set[str]]:
        """Return the paths from which each purged version was removed, by the version's id."""
        has_any = self._database.value("SELECT 1 FROM files WHERE command = ?", withheld.COMMAND)
        return self.purged_versions if has_any else {}

    def object(self, identity: str) -> bytes:
        """Return an object's bytes.

        A withheld file comes from the project or from git. If neither has it, raise `Unavailable`.
        """
        if identity not in self.in_memory:
            try:
                return super().object(identity)
            except Damage:
                if (file := self.withheld(identity)) is None:
                    raise
            self.in_memory[identity] = fetch(identity, file, self.root.parent)
        return self.in_memory[identity]

    def withheld(self, identity: str) -> Withheld | None:
        """Return where to find a file of which the record has only the hash, or else None."""
        for path in self._purged.get(identity, ()):
            return Withheld(path.partition("/")[2], "")
        if identity in self._withheld:
            return self._withheld[identity]
        for hatch in self.entries_with(Kind.HATCH, "withholds", True):
            if hatch["tree"] not in self._searched:
                self._searched.add(hatch["tree"])
                self._withheld |= self.withheld_in(hatch["tree"])
                if identity in self._withheld:
                    break
        return self._withheld.get(identity)

    def with_lost_files_replaced(self, files: Files, now: Files) -> Files:
        """Return `files`, with each one whose content is lost replaced by its version in `now`.

        A lost file that `now` does not have is left out.
        """

        def can_read(identity: str) -> bool:
            """Return whether a file's content is stored, or can be had from the project or git."""
            with suppress(Unavailable):
                return self.is_stored(identity) or self.object(identity) is not None
            return False

        lost = [
            path for path, file in files.items() if file != now.get(path) and not can_read(file.id)
        ]
        rest = {path: file for path, file in files.items() if path not in lost}
        return rest | {path: now[path] for path in lost if path in now}

    def entries_about(self, kind: str, subject: str, *, limit: int = -1) -> list[Entry]:
        """Return up to `limit` recorded entries of one kind about this id, the latest first."""
        where = "kind = ? AND subject = ? AND number <= ?"
        return self._database.entries(where, kind, subject, self.horizon, limit=limit)

    def latest(self, kind: str, subject: str) -> Entry:
        """Return the latest entry of one kind about a subject. There must be one."""
        return self.entries_about(kind, subject, limit=1)[0]

    def click_of(self, sha: str | None) -> Entry | None:
        """Return the entry of the last click to a sha, or None if there is none."""
        return next(iter(self.entries_about(Kind.SHA_TRANSITION, sha or "", limit=1)), None)

    def entries_of_kind(self, kind: str, *, limit: int = -1) -> list[Entry]:
        """Return up to `limit` recorded entries of one kind, the latest first."""
        return self._database.entries("kind = ? AND number <= ?", kind, self.horizon, limit=limit)

    def entries_with(self, kind: str, field: str, value: Json, *, limit: int = -1) -> list[Entry]:
        """Return up to `limit` entries of one kind whose `field` has this value, latest first."""
        where = f"kind = '{kind}' AND json_extract(fields, '$.{field}') = ?"
        return self._database.entries(where, value, limit=limit)

    def entries_mentioning(self, kind: str, identity: str) -> list[Entry]:
        """Return the entries of one kind that have this id in any field, the latest first."""
        return self._database.entries("kind = ? AND instr(fields, ?)", kind, identity)

    def entry_at(self, number: int) -> Entry:
        """Return the entry with this number in the index."""
        return self._database.entries("number = ?", number)[0]

    def last_number(self, kind: str) -> int:
        """Return the number of the latest entry of a kind, or 0 if there is none."""
        return self._database.value("SELECT max(number) FROM entries WHERE kind = ?", kind) or 0

    def count_subjects(self, kind: str) -> int:
        """Return how many distinct ids, such as candidates, the entries of one kind are about."""
        query = "SELECT count(DISTINCT subject) FROM entries WHERE kind = ?"
        return int(self._database.value(query, kind))

    def state_changes(self, after: int) -> list[Entry]:
        """Return the entries after a given number that can change the state, the latest first.

        Most entries are contacts, hatches and graves, which cannot.
        """
        where = (
            "number > ? AND number <= ? AND (kind IN ('sha_transition', 'mint')"
            " OR kind = 'death' AND subject IS NULL"
            " OR kind = 'delta' AND fields NOT LIKE '%\"unstable\":null%')"
        )
        return self._database.entries(where, after, self.horizon)

    def contacts_of_bundle(self, bundle: str) -> list[Entry]:
        """Return the contact entries of every candidate that has this bundle."""
        where = """kind = 'contact' AND json_extract(fields, '$.candidate') IN (
            SELECT subject FROM entries
            WHERE kind = 'hatch' AND json_extract(fields, '$.bundle') = ?
        )"""
        return self._database.entries(where, bundle)

    def ad_hoc_contacts(self) -> list[Entry]:
        """Return the contact entries of presses on setups that were not frozen."""
        return self._database.entries("kind = 'contact' AND json_array_length(fields, '$.ad_hoc')")

    def has_clicked(self, bundle: str) -> bool:
        """Return whether a bundle has clicked, ignoring clicks that rest on anything set aside."""
        query = """
            SELECT 1 FROM entries WHERE kind = 'sha_transition' AND instr(fields, ?)
            AND NOT instr(fields, '"unproven":true')
        """
        return bool(self._database.value(query, bundle))

    def still_buried(self) -> dict[str, int]:
        """Return the entry number of each bundle's last burial, unless it has clicked since."""
        burials = """
            SELECT json_extract(hatch.fields, '$.bundle'), max(death.number) FROM entries death
            JOIN entries hatch ON hatch.kind = 'hatch' AND hatch.subject = death.subject
            WHERE death.kind = 'death' GROUP BY 1
        """
        clicks = """
            SELECT json_extract(fields, '$.bundle'), max(number)
            FROM entries WHERE kind = 'sha_transition' GROUP BY 1
        """
        buried = self._database.rows(burials)
        clicked = dict(self._database.rows(clicks)) if buried else {}
        return {bundle: number for bundle, number in buried if number > clicked.get(bundle, 0)}

    def deltas_of_grave(self, grave: Entry, cites: str | None) -> list[Json]:
        """Return the first few deltas of one claim that led to a burial.

        Deltas of an ad-hoc press are skipped, since they bury nothing.
        """
        where = """kind = 'delta' AND subject = ? AND number < ? AND (
            json_extract(fields, '$.first[0].scenario') IS NULL
            OR json_extract(fields, '$.first[0].scenario') IN (SELECT id FROM scenarios)
        ) AND json_extract(fields, '$.cites') IS ?"""
        entries = self._database.entries(where, grave["candidate"], grave.number, cites, limit=1)
        return entries[0]["first"] if entries else []

    def residue_rows(self) -> list[tuple[str, bytes, str]]:
        """Return the id, encoded fields and time of each residue entry, the latest first."""
        # The `+` keeps SQLite from using its index of subjects, after which it would have to sort.
        query = (
            "SELECT subject, CAST(fields AS BLOB), time FROM entries CROSS JOIN files ON id = file"
            " WHERE +kind = 'residue' AND number <= ? ORDER BY number DESC"
        )
        return self._database.rows(query, self.horizon)

    def scenario_rows(self, ids: Sequence[str] | None = None) -> list[tuple[str, bytes, str]]:
        """Return the id, setup and mint numbers of every scenario, or of those among `ids`."""
        query = "SELECT id, setup, mints FROM scenarios"
        if ids is None:
            return self._database.rows(f"{query} ORDER BY id")
        return self._database.rows_for(f"{query} WHERE id IN", ids)

    def scenario_ids(self) -> list[str]:
        """Return the id of every frozen scenario."""
        return self._database.column("SELECT id FROM scenarios")

    def count_scenarios(self) -> int:
        """Return the number of frozen scenarios."""
        return int(self._database.value("SELECT count(*) FROM scenarios"))

    def count_by_mints(self) -> list[tuple[str, int]]:
        """Return each distinct list of mint numbers, with how many scenarios have it."""
        return self._database.rows("SELECT mints, count(*) FROM scenarios GROUP BY 1")

    def commands(self) -> dict[str, str]:
        """Return the command that wrote each ledger file, by the file's id."""
        return dict(self._database.rows("SELECT id, command FROM files"))

    def ancestry(self) -> dict[str, list[str]]:
        """Return the parents of each ledger file, ordered so that parents come first."""
        files = self._database.rows("SELECT id, parents FROM files ORDER BY depth")
        return {identity: parents.split() for identity, parents in files}

    def seats(self) -> list[str]:
        """Return the distinct seats that have written to the ledger."""
        return self._database.column("SELECT DISTINCT seat FROM files")

    def ids_starting(self, kind: str, digits: str, limit: int) -> list[str]:
        """Return up to `limit` ids of one kind that start with these digits, in order.

        If more match, the last one returned is still the last of all the matches.
        """
        if kind in ("trace", "delta"):
            self._locate(f"{kind}s")
        query = f"{_IDS[kind]} BETWEEN ? AND ? ORDER BY 1"
        bounds = digits, digits + "g"  # "g" sorts after every hexadecimal digit.
        ids = self._database.column(f"{query} LIMIT ?", *bounds, limit)
        if len(ids) == limit:
            ids[-1:] = self._database.column(f"{query} DESC LIMIT 1", *bounds)
        return ids

    def packs_holding(self, ids: Sequence[str], of: str = "traces") -> dict[str, str]:
        """Return the pack that holds each of these `traces` or `deltas`, for those recorded."""
        self._locate(of)
        query = f"SELECT id, unpacked.pack FROM {of} JOIN unpacked ON unpacked.rowid = {of}.pack"
        return dict(self._database.rows_for(f"{query} WHERE id IN", ids))

    def _locate(self, table: str) -> None:
        """Index which pack holds each of the `traces` or `deltas`, unless that is up to date."""
        if self._located.get(table) != self.horizon:
            indexing.locate(table, self._database, self)
            self._located[table] = self.horizon

    def discard_the_index(self) -> None:
        """Delete the index, so that the next command builds it again from the ledger."""
        discard(self.root / layout.LOCAL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Json) -> None:
        """Drop whatever was not committed, and close the index."""
        self.close()
        self._database.close()


@contextmanager
def explain_machine_faults(root: Path | None = None) -> Iterator[None]:
    """Turn a failure of the disk or the index into a `Refusal` or `Unknown` with a remedy.

    A damaged index under `root` is deleted.
    """
    try:
        yield
    except BrokenPipeError:
        raise
    except (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError) as error:
        raise Refusal(f"{error.filename}: {error.strerror}.", "Fix that path.") from error
    except (OSError, sqlite3.OperationalError) as error:
        raise Unknown(f"The machine failed: {error}.", "Fix that, and try again.") from error
    except sqlite3.DatabaseError as error:
        if root:
            discard(root / layout.LOCAL)
        raise Unknown(f"The index was damaged: {error}.", "It is now gone. Try again.") from error
