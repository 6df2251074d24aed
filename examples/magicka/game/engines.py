"""The bodies of shas, as functions. Each runs in a confined worker, as it did when it clicked."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

from physics import Options, Refusal, Workspace
from physics.core.encoding import encode
from physics.core.ids import short
from physics.core.storage.store import Store
from physics.core.trace import End, Trace
from physics.engine.bodies import Body
from physics.engine.session import Session, open_session
from physics.execution.protocol import Request
from physics.inputs.lookup import candidate_for

from .requests import Code, Rejection
from .world import Solve, new_world, run


@dataclass(frozen=True)
class Engine:
    """The body of a sha, and the number of scenarios that it clicked on."""

    sha: str
    scenarios: int
    solve: Solve


class Engines:
    """The head of the first workspace, and any sha of any of them that a replay names.

    Nothing is recorded, and no working bundle is read. Leaving a `with` block ends the workers.
    """

    def __init__(self, workspaces: Sequence[Workspace]) -> None:
        self._workspaces = workspaces
        self._open = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.head = self._load(self._workspaces[0], "head")
            on_failure.pop_all()
        self._loaded = {self.head.sha: self.head}
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def named(self, sha: str) -> Engine:
        """Return the engine of a sha. Loading one can take seconds; a candidate never loads."""
        if sha not in self._loaded:
            self._loaded[sha] = self._load(self._workspace_of(sha), sha)
        return self._loaded[sha]

    def _workspace_of(self, sha: str) -> Workspace:
        """Return the workspace in which a sha clicked, or refuse if there is none."""
        for workspace in self._workspaces:
            if any(click["sha"] == sha for click in workspace.log(kinds=["sha_transition"])):
                return workspace
        hint = "Start `magicka serve` in the workspace where it clicked."
        raise Refusal(f"This server has no engine {short(sha)}.", hint)

    def _load(self, workspace: Workspace, name: str) -> Engine:
        """Start a worker for a sha, and check with an empty cast that its engine answers."""
        click = workspace.show(name)
        store = self._open.enter_context(Store(workspace.root))
        session = self._open.enter_context(open_session(store, Options(jobs=1)))
        solve = worker_for(click["id"], session)
        try:
            run(solve, new_world(""), [], salt=0)
        except Rejection as fault:
            raise Refusal(str(fault), "To see why: physics check --replay") from None
        return Engine(click["id"], click["scenarios"], solve)


def worker_for(sha: str, session: Session) -> Solve:
    """Return a function that runs a sha's body in a confined worker.

    A call has the budgets of a contact. After a fault, the next call starts a new worker.
    """
    body = Body(candidate_for(sha, session.store), session)
    spec, limits = body.spec(attempt=1), body.limits

    def solve(given: dict[str, Any]) -> Any:
        """Return the engine's output for a setup, or raise a `Rejection` if it gives none."""
        reply = session.executor.run(Request(spec, [encode(given)], limits))
        if reply.failure:
            reason = str(reply.failure.fault)
        elif (trace := Trace.decode(reply.answers[0])).ending.kind == End.RETURNED:
            return trace.out
        else:
            reason = trace.ending.kind
        # The engine's own error message is not passed on, because it can quote a hidden value.
        raise Rejection(Code.ENGINE_FAULT, f"The engine {short(sha)} gave no answer ({reason}).")

    return solve
