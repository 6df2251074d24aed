"""Take live turns with the head: land the text, run the body, diff the trace and record it."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from physics.bundles.redaction import redact_value
from physics.bundles.setups.files import read_setups
from physics.core.bundle import Bundle
from physics.core.conversation import HISTORY, TEXT, TURNS
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal
from physics.core.options import Options
from physics.core.scenario import Frame, Label, ad_hoc
from physics.core.storage.store import Store, explain_machine_faults
from physics.engine.session import Evaluator, Mode, Session, open_session
from physics.floor import press
from physics.inputs import lookup
from physics.land import land
from physics.residue import queue
from physics.talk.calls import lander_in
from physics.talk.live import conversations
from physics.talk.live.results import Turn
from physics.trace import Traces

LIVE = "live"
"""Every live turn has this tag, and so does a scenario that is minted from one."""

NAME_BYTES = 6
"""A conversation that the caller did not name gets a name of this many random bytes."""


class Door:
    """An entry point for live turns, each of which is answered by the head as it is then.

    Its workers stay warm until it is closed. Threads may share one, and wait for each other. For
    concurrent turns, open a door for each.
    """

    def __init__(self, root: Path, seat: str, evaluator_for: Callable[[Bundle], Evaluator]) -> None:
        """Take the workspace and the seat to record turns under. Nothing opens before a turn."""
        self._evaluator_for = evaluator_for
        self._root = root
        self._seat = seat
        self._session: Session | None = None
        self._open = ExitStack()
        self._lock = threading.RLock()

    def turn(
        self,
        text: str,
        *,
        conversation: str | None = None,
        given: Mapping[str, Json] | None = None,
        tags: Sequence[str] = (),
    ) -> Turn:
        """Answer a caller's text with the head, commit the turn to the ledger, and return it.

        The text is redacted first, and goes to residue if it means no intent. `conversation` is any
        name: a new one starts a conversation. `given` adds to its facts.
        """
        inputs = _validate_inputs(text, given or {})
        tags = Label.tagged(tags).tags
        with (
            self._lock,
            explain_machine_faults(self._root),
            conversations.lock_conversation(conversation, self._root),
        ):
            try:
                session = self._session_for_turn()
                turn = _take_turn(inputs, conversation, tags, session)
                session.store.commit("turn", self._seat)
            except BaseException:
                self.close()  # This drops the transaction, and workers that may be half way.
                raise
            return turn

    def _session_for_turn(self) -> Session:
        """Return a session for one turn, which sees the ledger as it is now with fresh quotas."""
        if self._session is None:
            store = self._open.enter_context(Store(self._root, is_live=True))
            options = Options(jobs=1, cache=False)
            opening = open_session(store, options, Mode.LIVE, evaluator_for=self._evaluator_for)
            self._session = self._open.enter_context(opening)
        self._session.store.catch_up()
        return replace(self._session, traces=Traces(self._session.store), used=Counter())

    def close(self) -> None:
        """End the workers. Another turn would start new ones."""
        with self._lock:
            self._session = None
            self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """End the workers, as `close` does."""
        self.close()


def _validate_inputs(text: str, given: Mapping[str, Json]) -> Json:
    """Return a turn's text and facts as one setup, and refuse any that are malformed."""
    if not isinstance(text, str) or not text.strip():
        raise Refusal("A turn needs some text.", 'Give what the caller said: physics turn "Hello"')
    if not isinstance(given, Mapping):
        raise Refusal("The facts of a turn are a mapping.", 'Name them, as in {"item": "used"}.')
    if taken := sorted(given.keys() & {TEXT, TURNS, HISTORY}):
        cause = f"The key {taken[0]!r} holds the conversation, so it cannot be given as a fact."
        raise Refusal(cause, "Call that fact something else.")
    return decode(read_setups([{**given, TEXT: text}])[0])


def _take_turn(
    inputs: Json, conversation: str | None, tags: Sequence[str], session: Session
) -> Turn:
    """Redact, land and press one turn on the head, and add it to its conversation.

    A text that means no intent goes to residue. With no `conversation`, a new one is named.
    """
    store = session.store
    head = lookup.candidate_for(lookup.HEAD, store)
    names = head.bundle.names
    setup = conversations.next_setup(conversation, store, session.traces) if conversation else {}
    setup |= redact_value(inputs, head.bundle, session)
    conversation = conversation or os.urandom(NAME_BYTES).hex()

    landed = land(setup[TEXT], names, lander=lander_in(session, names))
    residue = None if landed else queue(setup[TEXT], store=store)
    (scenario,) = ad_hoc([encode(setup)], Frame(), Label(LIVE, tuple(sorted({LIVE, *tags}))))
    ((pressed,),) = press([head], [scenario], session=session)
    trace_id = conversations.add_contact(conversation, store)
    trace = session.traces.find(trace_id) if trace_id else None
    sha = session.state.head or ""
    return Turn(conversation, sha, scenario.id, landed, residue, trace_id, trace, pressed)
