"""A conversation is not kept apart: its last contact in the ledger holds all of it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from physics.core.conversation import HISTORY, TEXT, Conversation, answer_in
from physics.core.encoding import Json, decode
from physics.core.ids import hash_value
from physics.core.state import Entry, Kind
from physics.core.storage import layout
from physics.core.storage.indexing import setups_of
from physics.core.storage.store import Store
from physics.trace import Traces

MOST_REMEMBERED = 50
"""Earlier turns that a turn is given. Each turn stores them again, and a context is finite."""


@contextmanager
def held(conversation: str | None, root: Path) -> Iterator[None]:
    """Keep other processes out of a conversation, so that each turn sees the one before."""
    if not conversation:
        yield
        return
    folder = root / layout.LOCAL / "conversations"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _key_of(conversation)[:3]).open("w") as lock:  # few locks, seldom shared
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def mark(conversation: str, store: Store) -> str | None:
    """Add the transaction's contact to a conversation, and return the id of its trace.

    One with no trace is left out, since the caller got no answer and will ask again.
    """
    for number, entry in enumerate(store.entries):
        if entry.kind == Kind.CONTACT and not entry["unknown"]:
            fields = {**entry.fields, "conversation": _key_of(conversation)}
            store.entries[number] = replace(entry, fields=fields)
            return _trace_id(entry, store)
    return None


def so_far(conversation: str, store: Store, traces: Traces) -> Json:
    """The facts and the history that the next turn starts from."""
    for last in store.having(Kind.CONTACT, "conversation", _key_of(conversation), limit=1):
        (setup,) = setups_of(last["ad_hoc"][0], store).values()
        before, trace = Conversation.of(decode(setup)), traces.find(_trace_id(last, store))
        history = [*before.history, {TEXT: before.texts[-1], **answer_in(trace.events)}]
        return {**before.facts, HISTORY: history[-MOST_REMEMBERED:]}
    return {}


def _key_of(conversation: str) -> str:
    """What the ledger says in place of a conversation's name, which may be a person's."""
    return hash_value("conversation", conversation)


def _trace_id(contact: Entry, store: Store) -> str:
    (identity,) = store.table(contact["table"]).values()
    return identity
