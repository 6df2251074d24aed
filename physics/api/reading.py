"""The methods of `Workspace` that only read the record."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from physics.commands.opened import OpenWorkspace
from physics.core.candidate import Candidate
from physics.core.encoding import Json
from physics.core.options import Progress
from physics.core.results import ResidueListing, Status
from physics.core.state import Entry, Kind
from physics.inputs import lookup
from physics.inputs.requests import StrPath
from physics.inputs.working import working_folder
from physics.views.graves import existing_graves

if TYPE_CHECKING:
    from physics.views.listings import LoggedFile


class ReadOnlyWorkspace:
    """The read-only half of `Workspace`. It is not exported on its own."""

    def __init__(self, path: StrPath = ".", *, seat: str | None = None) -> None:
        """Open the workspace that `path` is in. The ledger names `seat` as the author."""
        self._opened = OpenWorkspace(path, seat=seat)
        self.root = self._opened.root
        self.seat = self._opened.seat

    @property
    def bundle_folder(self) -> Path:
        """Return the folder that holds the working bundle."""
        return self._opened.bundle_folder

    @property
    def home(self) -> Path:
        """Return the folder of an adopted project, or the root of any other workspace."""
        return self._opened.home

    def status(self) -> Status:
        """Return the head, the record's size, the working bundle's standing and the next step."""
        from physics.views.status import status

        with self._opened.store() as store:
            return status(working_folder(store), store)

    def brief(self, characters: int) -> str:
        """Return what an agent should know before it starts, in at most this many characters."""
        from physics.views.brief import brief

        with self._opened.store() as store:
            return brief(characters, working_folder(store), store)

    def compare(self, a: str, b: str, *, limit: int | None = None, diff: bool = False) -> Json:
        """Return the files, claims and traces that differ between two shas or candidates."""
        from physics.views.compare import compare

        with self._opened.store() as store:
            first, second = (lookup.candidate_for(n, store) for n in (a, b))
            return compare(first, second, store, limit=limit, diff=diff)

    def show(self, name: str, *, scenario: str | None = None) -> Json:
        """Return the stored object that an id, `head` or a live claim's name stands for.

        With `scenario`, return the trace of that sha or candidate on the scenario.
        """
        from physics.views.show import show

        with self._opened.store() as store:
            return show(name, store, scenario=scenario)

    def log(
        self, *, kinds: Sequence[str] = (), limit: int | None = None, **only: str | None
    ) -> list[Entry]:
        """Return the ledger's entries, newest first.

        The other keywords are filters: `claim`, `seat`, `after` and `before`.
        """
        from physics.views.listings import log

        with self._opened.store() as store:
            return log(store, kinds, **only)[:limit]

    def log_graph(self, *, kinds: Sequence[str] = (), **only: str | None) -> "list[LoggedFile]":
        """Return the entries of `log` by ledger file, each with its nearest listed ancestors."""
        from physics.views.listings import group_by_file, log

        with self._opened.store() as store:
            return group_by_file(log(store, kinds, **only), store)

    def dead_tests(self, entries: Sequence[Entry]) -> list[Json]:
        """Return the deaths of tests among some entries of the log, with their `versions`."""
        if not any(entry.kind == Kind.DEATH and entry["of"] == "claim" for entry in entries):
            return []
        from physics.views.deaths import explain_deaths

        with self._opened.store() as store:
            return explain_deaths(entries, store)

    def report(self, out: StrPath, *, since: str | None = None) -> str:
        """Write the record, or what is new since a git revision, as HTML. Return the headline."""
        from physics.core.storage.user_files import Output
        from physics.views.report.page import render_report

        Output.REPORT.require_free(Path(out))
        with self._opened.store() as store:
            page, headline = render_report(working_folder(store), store, since)
        Output.REPORT.write(Path(out), page)
        return headline

    def complete(self, prefix: str, kinds: Sequence[str]) -> list[str]:
        """Return the ids, claims or seats that start with a prefix, for a shell's completion."""
        with self._opened.store() as store:
            return lookup.completions(prefix, kinds, store)

    def graveyard(self, *, claim: str | None = None, limit: int | None = None) -> list[Json]:
        """Return the buried candidates, newest first."""
        from physics.views.listings import graves

        with self._opened.store() as store:
            return graves(store, claim=claim, limit=limit)

    def burial(self, candidate: Candidate) -> Json:
        """Return the grave that already holds this candidate's bundle, with its cause, or None."""
        with self._opened.store() as store:
            return existing_graves([candidate], store).get(candidate.id)

    def residue(self, *, kind: str | None = None, limit: int | None = None) -> list[Json]:
        """Return the items of residue as one list, in the order of `residue_groups`."""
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
        """Return residue in groups of similar items, largest first. `like` picks one group."""
        from physics.talk.residue.groups import list_groups

        with self._opened.store() as store:
            filters = kind, like, only_open, most_groups, most_items
            return list_groups(store, *filters, working=working_folder(store), progress=progress)
