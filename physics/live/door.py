"""Live turns on the head: land, run, diff, ledger."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from physics.bundles.setups import read_setups
from physics.floor import press
from physics.land import land
from physics.live import conversations
from physics.live.redaction import redacted
from physics.model.conversation import HISTORY, TEXT, TURNS
from physics.model.encoding import Json, decode, encode
from physics.model.errors import Refusal
from physics.model.options import Options
from physics.model.scenario import Frame, Label, ad_hoc
from physics.model.turn import Turn
from physics.pressing.rig import Rig
from physics.reading import lookup
from physics.residue import queue
from physics.storage.store import Store, machine_faults

LIVE = "live"
"""The tag of every live turn, and of the scenario that is minted from one."""

NAME_BYTES = 6
"""Of chance, in the name of a conversation that the caller did not name."""


class Door:
    """Its workers stay warm until it is closed, and each turn meets the head as it is then.

    Threads may share one, and take turns. For turns at the same time, open a door for each.
    """

    def __init__(self, root: Path, seat: str) -> None:
        self._root = root
        self._seat = seat
        self._rig: Rig | None = None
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
        """Answer a caller. The turn is on the record before it is returned.

        `conversation` is any name: a new one starts a conversation. `given` adds to its facts.
        """
        news, tags = _checked(text, given or {}), Label.tagged(tags).tags
        with self._lock, machine_faults(self._root), conversations.held(conversation, self._root):
            try:
                rig = self._ready()
                turn = _take_turn(news, conversation, tags, rig)
                rig.store.commit("turn", self._seat)
            except BaseException:
                self.close()  # drops the draft, and workers that may be half way through a turn
                raise
            return turn

    def _ready(self) -> Rig:
        if self._rig is None:
            store = self._open.enter_context(Store(self._root))
            self._rig = self._open.enter_context(Rig(store, Options(jobs=1, cache=False)))
            self._rig.live = True
        else:
            self._rig.start_again()
        return self._rig

    def close(self) -> None:
        """End the workers. Another turn would start new ones."""
        with self._lock:
            self._rig = None
            self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _checked(text: str, given: Mapping[str, Json]) -> Json:
    if not isinstance(text, str) or not text.strip():
        raise Refusal("A turn needs some text.", 'Give what the caller said: physics turn "Hello"')
    if not isinstance(given, Mapping):
        raise Refusal("The facts of a turn are a mapping.", 'Name them, as in {"item": "used"}.')
    if taken := sorted(given.keys() & {TEXT, TURNS, HISTORY}):
        cause = f"The key {taken[0]!r} holds the conversation, so it cannot be given as a fact."
        raise Refusal(cause, "Call that fact something else.")
    return decode(read_setups([{**given, TEXT: text}])[0])


def _take_turn(news: Json, conversation: str | None, tags: Sequence[str], rig: Rig) -> Turn:
    store = rig.store
    head = lookup.candidate_for(lookup.HEAD, store, rig.state)
    names = head.bundle.names
    rig.keep_from_derive([head])
    setup = conversations.so_far(conversation, store, rig.traces) if conversation else {}
    setup |= redacted(news, head.bundle, rig)
    conversation = conversation or os.urandom(NAME_BYTES).hex()

    landed = land(setup[TEXT], names, lander=rig.lander(names))
    residue = None if landed else queue(setup[TEXT], store=store)
    (subject,) = ad_hoc([encode(setup)], Frame(), Label(LIVE, tuple(sorted({LIVE, *tags}))))
    ((pressed,),) = press([head], [subject], rig=rig)
    trace_id = conversations.mark(conversation, store)
    trace = rig.traces.find(trace_id) if trace_id else None
    sha = rig.state.head or ""
    return Turn(conversation, sha, subject.id, landed, residue, trace_id, trace, pressed)
