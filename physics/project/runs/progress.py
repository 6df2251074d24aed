"""Telling which test is running, and which claim was the first to fail, while the rest go on."""

import threading
from contextlib import suppress

from physics.core.encoding import decode
from physics.core.test_results import identity_of
from physics.engine.session import Session
from physics.runners.timeouts import RUNNING

_MARK = b"failed "
"""A runner may print a line that starts so, with a test's name and why it failed, in JSON."""


class FirstFailure:
    def __init__(self, session: Session) -> None:
        self._session, self._untold = session, threading.Semaphore()

    def hear(self, line: bytes) -> None:
        """The line comes from a worker, and can hold anything."""
        if line.startswith(RUNNING) and (running := self._session.options.running):
            running(line.removeprefix(RUNNING).decode(errors="replace"))
        with suppress(ValueError, TypeError):
            if line.startswith(_MARK):
                name, why = decode(line.removeprefix(_MARK))
                self.tell(str(name), str(why))

    def at_the_end_of_a_run(self) -> None:
        if running := self._session.options.running:
            running("")

    def tell(self, name: str, why: str) -> None:
        failing, live = self._session.options.failing, self._session.state.live
        is_a_claim = failing and any(
            commitment.label == name and identity_of(commitment) for commitment in live
        )
        if failing and is_a_claim and self._untold.acquire(blocking=False):
            failing(name, why)


def first_failure(session: Session) -> FirstFailure:
    return session.cache.once("first failure", lambda: FirstFailure(session))
