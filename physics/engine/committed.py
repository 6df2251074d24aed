"""Hand a command's results to its caller only once they are on the record."""

from collections.abc import Callable
from typing import Generic, TypeVar

from physics.engine.session import Session

_Result = TypeVar("_Result")


class CommittedResults(Generic[_Result]):
    """The results of a command so far, each of which has been committed to the ledger."""

    def __init__(self, session: Session, on_result: Callable[[_Result], None] | None) -> None:
        """Take the session to commit, and a function to call with each committed result."""
        self.results: list[_Result] = []
        self._commit = session.commit
        self._on_result = on_result

    def add(self, group: list[_Result]) -> None:
        """Commit the session's work, then keep each result and pass it to `on_result`, if any."""
        assert self._commit is not None, "a workspace's sessions can commit"
        self._commit()
        self.results += group
        if self._on_result:
            for result in group:
                self._on_result(result)
