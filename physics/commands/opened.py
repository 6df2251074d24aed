"""Find a workspace on disk, and open its store or a session for one command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from physics.core.errors import Command, Refusal
from physics.core.options import Options
from physics.core.storage import layout
from physics.core.storage.marker import bundle_place
from physics.core.storage.store import Store, explain_machine_faults
from physics.core.storage.temporary import temporary_folder
from physics.inputs.requests import StrPath
from physics.inputs.working import working_folder_in

if TYPE_CHECKING:
    from physics.engine.session import Session


class OpenWorkspace:
    """A workspace that has been found on disk, and the seat that acts in it.

    This is internal. `Workspace`, the hooks and the loop each hold one to reach the record.
    """

    def __init__(self, path: StrPath = ".", *, seat: str | None = None) -> None:
        """Find the workspace that `path` is in. The ledger names `seat` as the author."""
        start = Path(path).resolve()
        nearby = (
            root for up in (start, *start.parents) for root in (up, up / layout.PROJECT_WORKSPACE)
        )
        roots = [folder for folder in nearby if os.path.isfile(folder / layout.MARKER)]
        if not roots or not start.is_dir():
            init = "To make one: ", Command("init")
            adopt = "\nFor a project with tests: ", Command("adopt")
            raise Refusal(f"{start} is not in a workspace.", *init, *adopt)
        self.root = roots[0]
        self.seat = seat or os.environ.get("PHYSICS_SEAT") or os.environ.get("USER", "")

    @property
    def bundle_folder(self) -> Path:
        """Return the folder that holds the working bundle."""
        return working_folder_in(self.root).path

    @property
    def home(self) -> Path:
        """Return the folder of an adopted project, or the root of any other workspace."""
        working = working_folder_in(self.root)
        return working.path if working.is_a_project else self.root

    @contextmanager
    def store(self, command: str | None = None) -> Iterator[Store]:
        """Open the store. Given a `command`, commit under that name if the block succeeds."""
        with explain_machine_faults(self.root), Store(self.root) as store:
            bundle_place(self.root, index=store.index)  # This refuses a newer format.
            yield store
            if command:
                store.commit(command, self.seat)

    @contextmanager
    def session(self, command: str, options: Options) -> "Iterator[Session]":
        """Open a session that can run code, and commit its work under the name `command`.

        If a press is interrupted, the contacts that had finished are still committed.
        """
        from physics.commands.evaluators import evaluator_for
        from physics.core.errors import Interrupted
        from physics.engine.session import open_session

        with self.store(command) as store:
            commit = partial(store.commit, command, self.seat)
            with open_session(
                store, options, commit=commit, evaluator_for=evaluator_for
            ) as session:
                try:
                    yield session
                except Interrupted:
                    commit()
                    raise

    @contextmanager
    def scratch_session(self, options: Options) -> "Iterator[Session]":
        """Open a session that reads the record, and whose writes are thrown away."""
        from physics.engine.session import open_session

        with (
            explain_machine_faults(self.root),
            temporary_folder() as scratch,
            Store(self.root, scratch=scratch) as store,
            open_session(store, options) as session,
        ):
            yield session
