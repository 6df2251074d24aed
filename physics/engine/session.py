"""What one command presses with, and the seam behind which each kind of body lies."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, Self

from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.claims.commitments import Unmet
from physics.core.options import Options
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.core.state import Commitment, Entry, State
from physics.core.storage import layout
from physics.core.storage.layout import ledger_path
from physics.core.storage.marker import bundle_place
from physics.core.storage.store import Store
from physics.execution.environment import Environment
from physics.execution.executor import Executor
from physics.ledger import state_of
from physics.trace import Traces


class Mode(Enum):
    ORDINARY = auto()
    LIVE = auto()
    """Someone waits for the answer: a contact runs once, and its workers stay for the next."""
    OFFLINE = auto()
    """What would cost money, and need not repeat, is read from the record."""


class Base(NamedTuple):
    """An earlier revision. What was so there already is not laid on the candidate."""

    bundle: Bundle
    commitments: frozenset[str]
    """The ids of those that were live there."""


class Revision(NamedTuple):
    """The git commit that a project is compared with, if one is named."""

    commit: str | None
    records: Collection[str]
    """The paths of its ledger files."""

    def is_new(self, entry: Entry) -> bool:
        return ledger_path(entry.file) not in self.records


@dataclass(frozen=True)
class Session:
    """To press in another way, make another with `dataclasses.replace`. They share the workers."""

    store: Store
    executor: Executor
    project_root: Path | None
    mode: Mode
    options: Options
    traces: Traces
    evaluator_for: Callable[[Bundle], "Evaluator"]
    commit: Callable[[], None] | None = None
    """Set if the command may put its work on the record before it ends."""
    used: Counter[str] = field(default_factory=Counter)
    """How much the command has spent of each thing that a bundle limits."""
    memo: dict[Hashable, Any] = field(default_factory=dict)
    """What the command has worked out already, by keys of the caller's choosing."""
    base: Base | None = None
    revision: Revision | None = None
    """This is set for the replay of a project."""

    @property
    def state(self) -> State:
        return state_of(self.store)

    def with_options(self, **changes: object) -> Self:
        return replace(self, options=replace(self.options, **changes))  # type: ignore[arg-type]


class Born(NamedTuple):
    """What a click adds to the live terms, besides those that its bundle spells out."""

    births: Sequence[Commitment] = ()
    revives: Sequence[Commitment] = ()
    implied: Sequence[tuple[Commitment, str]] = ()
    """Live terms that need no longer be, each with the identity of the birth that implies it."""
    measured: Mapping[str, float] = MappingProxyType({})
    """Numbers for the record, by name."""


class Evaluator(Protocol):
    """All that the organs know of a body's kind."""

    @property
    def order(self) -> int:
        """In a press of several kinds, the lowest goes first."""

    def lacking(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        """The live terms that would die, of those that it takes a worker to check."""

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        """Make trials of the candidates, have the floor work them, and record them."""

    def born(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> Born: ...


def _no_evaluator(bundle: Bundle) -> Evaluator:
    raise AssertionError("This session was not opened to press anything.")


@contextmanager
def open_session(
    store: Store,
    options: Options = Options(),
    mode: Mode = Mode.ORDINARY,
    commit: Callable[[], None] | None = None,
    project: Path | None = None,
    evaluator_for: Callable[[Bundle], Evaluator] = _no_evaluator,
) -> Iterator[Session]:
    """When the block ends, no worker is left. `project` is for a store that lies elsewhere."""
    place = bundle_place(store.root, index=store.index)
    project = project or (store.root.parent if place == layout.PROJECT else None)
    private = [store.root / name for name in (*layout.STORES, layout.LOCAL, ".git")]
    if project:
        private += [up / ".git" for up in (project, *project.parents) if (up / ".git").exists()]
        private += [project / layout.ASIDE / name for name in (*layout.STORES, layout.LOCAL)]
    else:
        private += [store.root / place / name for name in ("body", "derive", "claims.yaml")]
    environment = Environment(map(os.path.realpath, private), project)
    executor = Executor(store, environment, options)
    with closing(executor.pool):
        if project and not options.on:
            executor.pool.prepare()  # The fork server loads while the project's files are read.
        yield Session(store, executor, project, mode, options, Traces(store), evaluator_for, commit)
