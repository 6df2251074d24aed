"""The session, which holds what one command presses with, and the `Evaluator` protocol.

The organs reach stores and workers through a session, and each kind of body through an evaluator.
"""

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
from physics.execution.spares import spares
from physics.ledger import state_of
from physics.trace import Traces


class Mode(Enum):
    """The ways in which a session can press."""

    ORDINARY = auto()
    LIVE = auto()
    """Someone waits for the answer, so a contact runs once and its workers stay for the next."""
    OFFLINE = auto()
    """Replies that would cost money, and that need not repeat, are read from the ledger."""


class Base(NamedTuple):
    """An earlier revision of the bundle.

    The candidate is not blamed for what was already so there.
    """

    bundle: Bundle
    commitments: frozenset[str]
    """These are the ids of the commitments that were live in that revision."""


class Revision(NamedTuple):
    """The git commit that a project is compared with, if one is named."""

    commit: str | None
    records: Collection[str]
    """These are the paths of the commit's ledger files."""

    def is_new(self, entry: Entry) -> bool:
        """Return whether a ledger entry is in a file that the commit does not have."""
        return ledger_path(entry.file) not in self.records


@dataclass(frozen=True)
class Session:
    """The store, workers and options of one command.

    To press in another way, make a copy with `dataclasses.replace`. Copies share the workers.
    """

    store: Store
    executor: Executor
    project_root: Path | None
    mode: Mode
    options: Options
    traces: Traces
    evaluator_for: Callable[[Bundle], "Evaluator"]
    commit: Callable[[], None] | None = None
    """This is set if the command may commit its work to the ledger before it ends."""
    used: Counter[str] = field(default_factory=Counter)
    """This counts what the command has spent of each quota of a bundle, such as model calls."""
    memo: dict[Hashable, Any] = field(default_factory=dict)
    """This holds results that the command has already computed, under keys that callers choose."""
    base: Base | None = None
    revision: Revision | None = None
    """This is set for the replay of a project."""

    @property
    def state(self) -> State:
        """Return the state of the ledger, with its head and its live commitments."""
        return state_of(self.store)

    def with_options(self, **changes: object) -> Self:
        """Return a copy of this session with some options changed."""
        return replace(self, options=replace(self.options, **changes))  # type: ignore[arg-type]


class NewCommitments(NamedTuple):
    """The commitments that a click adds, besides those that its bundle spells out."""

    births: Sequence[Commitment] = ()
    revives: Sequence[Commitment] = ()
    implied: Sequence[tuple[Commitment, str]] = ()
    """These live commitments are no longer needed. Each has the id of the birth that implies it."""
    measured: Mapping[str, float] = MappingProxyType({})
    """These measurements, by name, are recorded with the click."""


class Evaluator(Protocol):
    """The interface through which the organs press one kind of body."""

    @property
    def order(self) -> int:
        """Return this kind's place in a press of several kinds. The lowest goes first."""

    def unmet_commitments(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        """Return the live commitments that a candidate breaks.

        Only those that it takes a worker to check are considered.
        """

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        """Press and record the candidates, and yield their outcomes in groups as they finish.

        `whole` means that the scenarios are the full set, and `twice` that a green candidate runs
        again.
        """

    def new_commitments(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> NewCommitments:
        """Return the commitments that clicking a green candidate adds, given those that die."""


def _no_evaluator(bundle: Bundle) -> Evaluator:
    """Raise, since a session that was opened with no evaluators cannot press a bundle."""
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
    """Open a session on a store, and end all of its workers when the block ends.

    Pass `project` if the store belongs to a project that it does not lie in. `commit` lets the
    command commit its work before it ends, and `evaluator_for` picks the evaluator that presses a
    bundle.
    """
    place = bundle_place(store.root, index=store.index)
    project = project or (store.root.parent if place == layout.PROJECT else None)
    private = [store.root / name for name in (*layout.STORES, layout.LOCAL, ".git")]
    if project:
        private += [
            folder / ".git" for folder in (project, *project.parents) if (folder / ".git").exists()
        ]
        private += [
            project / layout.PROJECT_WORKSPACE / name for name in (*layout.STORES, layout.LOCAL)
        ]
    else:
        private += [store.root / place / name for name in ("body", "derive", "claims.yaml")]
    environment = Environment(map(os.path.realpath, private), project)
    executor = Executor(store, environment, options)
    with closing(executor.pool):
        if project and not options.on:
            executor.pool.prepare()  # The fork server loads while the project's files are read.
        yield Session(store, executor, project, mode, options, Traces(store), evaluator_for, commit)
        if executor.pool.started and not (project or options.on):
            spares.want(store.root, environment)
