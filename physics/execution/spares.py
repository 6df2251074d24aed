"""Workers that are started before the command that will want them, and have run no test.

A command notes which workers it wanted. A standby process then starts the same ones, and offers
them to the one command that it runs. `physics/cli/standby.py` is that process.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

from physics.core.bundle import Files
from physics.core.ids import hash_bytes
from physics.execution.environment import Environment
from physics.execution.installed import OpenedPackages, stamp_of_packages
from physics.execution.pool import Pool
from physics.execution.protocol import Request
from physics.execution.working_copy import Content, read_entry

MOST_SPARES = 3


@dataclass
class Order:
    """The spare workers that a workspace's next command is likely to want."""

    root: Path
    project: Path | None
    hidden: set[str]
    requests: dict[str, Request] = field(default_factory=dict)
    """Each key of a spec has a request that gets its worker ready."""

    @property
    def home(self) -> str:
        """Return the folder in which that command will be run."""
        return str(self.project or self.root)


class _Spares:
    """This process's spare workers, and its order for the next ones."""

    def __init__(self) -> None:
        """Start with no workers and no order."""
        self.order: Order | None = None
        self._is_inherited = False
        self._pool: Pool | None = None
        self._packages: dict[str, object] = {}

    def want(self, root: Path, environment: Environment, request: Request | None = None) -> None:
        """Note that the next command will want fork servers, and any worker that answers `request`.

        A bundle gets no spare worker, since each is made for one body.
        """
        if self.order is None or self._is_inherited or self.order.root != root:
            self.order = Order(root, environment.project, environment.hidden)
            self._is_inherited = False
        if request and len(self.order.requests) < MOST_SPARES:
            spec = replace(request.spec, on_output_line=None)
            self.order.requests.setdefault(spec.key, request._replace(spec=spec))

    def start(self, order: Order) -> None:
        """Start the workers of an order. It is passed on, if this process wants no others."""
        self.order, self._is_inherited = order, True
        environment, opened = Environment(order.hidden, order.project), set[str]()
        contents: dict[str, bytes] = {}
        self._pool = pool = Pool(order.root, environment, contents.__getitem__, opened.update)
        for attempt in (1, 2):
            pool.prepare(attempt)
        for request in order.requests.values():
            files = _still_in(order.home, request.spec.files, contents)
            pool.run_batch(*request._replace(spec=replace(request.spec, files=files)))
        contents.clear()
        pool.set_aside()
        self._packages = stamp_of_packages(opened, environment.sites)

    def take(self, root: Path, installed: OpenedPackages) -> Pool | None:
        """Give up the spare workers, if they are this workspace's and their code is up to date."""
        pool = self._pool
        if not (pool and self.order and self.order.root == root):
            return None
        if not installed.unchanged_since({"packages": self._packages}):
            self.close()
            return None
        self._pool = None
        return pool

    def close(self) -> None:
        """End the spare workers that no command has taken."""
        if pool := self._pool:
            self._pool = None
            pool.close()


def _still_in(project: str, files: Files, contents: dict[str, bytes]) -> Files:
    """Return those of some files that a project's folder has now, and add them to `contents`."""
    for path, file in files.items():
        if file.id not in contents and isinstance(now := read_entry(f"{project}/{path}"), Content):
            contents[hash_bytes("object", now.data)] = now.data
    return {path: file for path, file in files.items() if file.id in contents and not file.link}


spares = _Spares()
