"""The half of `Workspace` that only reads the record."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from physics.commands.opened import Opened
from physics.core.candidate import Candidate
from physics.core.encoding import Json
from physics.core.options import Progress
from physics.core.results import ResidueListing, Status
from physics.core.state import Entry
from physics.inputs import lookup
from physics.inputs.requests import StrPath
from physics.inputs.working import working_folder
from physics.views.graves import burials

if TYPE_CHECKING:
    from physics.views.listings import Logged


class Reading(Opened):
    def status(self) -> Status:
        from physics.views.status import status

        with self._store() as store:
            return status(working_folder(store), store)

    def brief(self, characters: int) -> str:
        """What a new seat needs to know, in at most so many characters."""
        from physics.views.brief import brief

        with self._store() as store:
            return brief(characters, working_folder(store), store)

    def compare(self, a: str, b: str, *, limit: int | None = None, diff: bool = False) -> Json:
        """The files, claims and recorded traces that differ between two shas or candidates."""
        from physics.views.compare import compare

        with self._store() as store:
            first, second = (lookup.candidate_for(n, store) for n in (a, b))
            return compare(first, second, store, limit=limit, diff=diff)

    def show(self, name: str, *, scenario: str | None = None) -> Json:
        """Any object by its id, `head`, or a live claim. With `scenario`: that contact's trace."""
        from physics.views.show import show

        with self._store() as store:
            return show(name, store, scenario=scenario)

    def log(
        self, *, kinds: Sequence[str] = (), limit: int | None = None, **only: str | None
    ) -> list[Entry]:
        """The ledger's entries, the newest first; `only` by `claim`, `seat`, `after`, `before`."""
        from physics.views.listings import log

        with self._store() as store:
            return log(store, kinds, **only)[:limit]

    def log_graph(self, *, kinds: Sequence[str] = (), **only: str | None) -> "list[Logged]":
        """The same entries by ledger file, each file with its nearest listed ancestors."""
        from physics.views.listings import by_file, log

        with self._store() as store:
            return by_file(log(store, kinds, **only), store)

    def report(self, out: StrPath, *, since: str | None = None) -> str:
        """Write the record, or what is new since a git revision, as a page. Return its headline."""
        from physics.core.storage.user_files import Output
        from physics.views.report.page import page_of

        Output.REPORT.require_free(Path(out))
        with self._store() as store:
            page, headline = page_of(working_folder(store), store, since)
        Output.REPORT.write(Path(out), page)
        return headline

    def complete(self, prefix: str, kinds: Sequence[str]) -> list[str]:
        """The ids, claims or seats that start so, for a shell."""
        with self._store() as store:
            return lookup.completions(prefix, kinds, store)

    def graveyard(self, *, claim: str | None = None, limit: int | None = None) -> list[Json]:
        """The dead candidates, the newest first."""
        from physics.views.listings import graves

        with self._store() as store:
            return graves(store, claim=claim, limit=limit)

    def burial(self, candidate: Candidate) -> Json:
        """The grave that holds this candidate's bundle already, with the cause; or None."""
        with self._store() as store:
            return burials([candidate], store).get(candidate.id)

    def residue(self, *, kind: str | None = None, limit: int | None = None) -> list[Json]:
        """What nobody foresaw, item by item, in the order of `residue_groups`."""
        return self.residue_groups(kind=kind, most_groups=limit, most_items=limit).items[:limit]

    def residue_groups(
        self,
        *,
        kind: str | None = None,
        like: str | None = None,
        only_open: bool = False,
        most_groups: int | None = None,
        most_items: int | None = None,
        progress: Progress = None,
    ) -> ResidueListing:
        """Similar items together, the largest group first. `like` picks the group of one item."""
        from physics.talk.residue.groups import listing

        with self._store() as store:
            chosen = kind, like, only_open, most_groups, most_items
            return listing(store, *chosen, working=working_folder(store), progress=progress)
