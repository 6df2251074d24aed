"""residue: keep what could be neither landed nor cited, until a seat studies it."""

from typing import NamedTuple

from physics.core.delta import Delta
from physics.core.difference_text import summary_of
from physics.core.differences import Difference
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Malformed
from physics.core.ids import hash_value
from physics.core.scenario import Scenario
from physics.core.state import Entry, Kind
from physics.core.storage import layout, pages
from physics.core.storage.store import Store
from physics.core.storage.stored_differences import DIFFERENCE, decode_difference, encode_difference
from physics.ledger import append

UNLANDED, UNCITABLE, FAILING = "unlanded", "uncitable", "failing"
KINDS = UNLANDED, UNCITABLE, FAILING, DIFFERENCE


class QueuedDifference(NamedTuple):
    """A difference in residue, with the candidate that last showed it."""

    difference: Difference
    candidate: str


def queue(
    contact: str | Delta | Scenario | Difference, *, store: Store, candidate: str | None = None
) -> str:
    """Keep an unlanded text, an uncitable delta, a failing setup or a difference. Return its id.

    An item that is met twice is stored once, with two entries in the ledger. Only the same delta or
    difference of the same candidate gets no second entry. A difference keeps its own id. It quotes
    a project, so it has no page, and lies in an object that a purge can rewrite.
    """
    occurrence: Json = {"candidate": candidate} if candidate else {}
    if isinstance(contact, Difference):
        named = {"kind": DIFFERENCE, "object": store.put_object(encode_difference(contact))}
        fields = {"residue": contact.id, "item": named, **occurrence}
        append(Entry(Kind.RESIDUE, fields), store=store, once=True)
        return contact.id
    if isinstance(contact, str):
        item: Json = {"kind": UNLANDED, "text": contact}
    elif isinstance(contact, Delta):
        item = {"kind": UNCITABLE, "text": contact.detail}
        occurrence["delta"] = contact.id
    else:
        item = {"kind": FAILING, "setup": decode(contact.setup), **contact.frame.to_json()}
        occurrence["tags"] = contact.tags
    identity = id_of(item)
    store.put(layout.residue_path(identity), page(item))
    entry = Entry(Kind.RESIDUE, {"residue": identity, "item": item, **occurrence})
    append(entry, store=store, once=isinstance(contact, Delta))
    return identity


def id_of(item: Json) -> str:
    """Return the id of a residue item, which depends only on its content."""
    return hash_value("residue", item)


def page(item: Json) -> bytes:
    """Return the bytes of the YAML file that shows a residue item."""
    return pages.render({"kind": item["kind"], **decode(encode(item))})


def items(store: Store) -> list[Json]:
    """Return every residue item with its count and latest time, the most frequent first."""
    found: dict[str, Json] = {}
    for identity, fields, time in store.residue_rows():
        if identity not in found:
            item = readable(decode(fields)["item"], store)
            found[identity] = {"id": identity, **item, "count": 0, "time": time}
        found[identity]["count"] += 1
    return sorted(found.values(), key=lambda item: -item["count"])


def readable(item: Json, store: Store) -> Json:
    """Return an item as people are shown it, which for a difference means reading its object."""
    if item["kind"] != DIFFERENCE:
        return item
    difference = _difference_of(item, store)
    fields = {key: value for key, value in difference.to_json().items() if key != "id"}
    return {"kind": DIFFERENCE, "text": summary_of(difference), **fields}


def differences_in(store: Store) -> dict[str, QueuedDifference]:
    """Return the differences in residue by id, the one that was met last first."""
    found: dict[str, QueuedDifference] = {}
    for identity, data, _ in store.residue_rows():
        if identity not in found and (fields := decode(data))["item"]["kind"] == DIFFERENCE:
            difference = _difference_of(fields["item"], store)
            found[identity] = QueuedDifference(difference, fields["candidate"])
    return found


def _difference_of(item: Json, store: Store) -> Difference:
    """Return the difference that an item names, or raise `Malformed` if its object holds none."""
    try:
        return decode_difference(store.object(item["object"]))
    except ValueError as error:
        raise Malformed(store.path_of(item["object"]), f"is not valid: {error}") from None
