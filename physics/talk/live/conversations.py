"""Continue conversations from the ledger, where the last contact of each holds all of it."""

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
"""A turn is given this many earlier turns. Each turn stores them again, and a context is finite."""


@contextmanager
def lock_conversation(conversation: str | None, root: Path) -> Iterator[None]:
    """Lock a conversation against other processes, so that each turn sees the one before.

    With no conversation, nothing is locked.
    """
    if not conversation:
        yield
        return
    folder = root / layout.LOCAL / "conversations"
    folder.mkdir(parents=True, exist_ok=True)
    # A short prefix bounds the number of lock files, and two conversations seldom share one.
    with (folder / _key_of(conversation)[:3]).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def add_contact(conversation: str, store: Store) -> str | None:
    """Add the transaction's contact to a conversation, and return the id of its trace.

    A contact with no trace is left out and gives None, since the caller got no answer and will ask
    again.
    """
    for number, entry in enumerate(store.entries):
        if entry.kind == Kind.CONTACT and not entry["unknown"]:
            fields = {**entry.fields, "conversation": _key_of(conversation)}
            store.entries[number] = replace(entry, fields=fields)
            return _trace_id(entry, store)
    return None


def next_setup(conversation: str, store: Store, traces: Traces) -> Json:
    """Return the facts and the history that a conversation's next turn starts from.

    The result is empty for a new conversation.
    """
    for last in store.entries_with(Kind.CONTACT, "conversation", _key_of(conversation), limit=1):
        (setup,) = setups_of(last["ad_hoc"][0], store).values()
        before = Conversation.of(decode(setup))
        trace = traces.find(_trace_id(last, store))
        history = [*before.history, {TEXT: before.texts[-1], **answer_in(trace.events)}]
        return {**before.facts, HISTORY: history[-MOST_REMEMBERED:]}
    return {}


def _key_of(conversation: str) -> str:
    """Return the hash that the ledger keeps for a conversation's name, which may be a person's."""
    return hash_value("conversation", conversation)


def _trace_id(contact: Entry, store: Store) -> str:
    """Return the id of the only trace in a contact entry."""
    (identity,) = store.table(contact["table"]).values()
    return identity
