"""Running a project's tests with no workspace, in a store that is thrown away."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from physics.core.options import Options
from physics.core.storage import layout
from physics.core.storage.store import Store
from physics.core.storage.temporary import temporary_folder
from physics.engine.session import Session, open_session

MARKER = f"format: {layout.FORMAT}\nbundle: {layout.PROJECT}\n"
"""This is the `physics.yaml` of a project's workspace."""

SUITE_S = 6 * 3600
"""A project with no budget of its own gets this one for a run. Each test has a limit too."""


@contextmanager
def scratch_session(home: Path, options: Options) -> Iterator[Session]:
    """Open a session for the project at `home`, on a store that is deleted afterwards."""
    with temporary_folder() as folder:
        (root := folder / layout.PROJECT_WORKSPACE).mkdir()
        (root / layout.MARKER).write_text(MARKER)
        with (
            Store(root, scratch=folder) as store,
            open_session(store, options, project=home) as session,
        ):
            yield session
