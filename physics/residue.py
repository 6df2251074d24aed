"""residue: keep what could be neither landed nor cited, until a seat studies it."""

from physics.core.delta import Delta
from physics.core.encoding import Json, decode, encode
from physics.core.ids import hash_value
from physics.core.scenario import Scenario
from physics.core.state import Entry, Kind
from physics.core.storage import layout, pages
from physics.core.storage.store import Store
from physics.ledger import append

KINDS = UNLANDED, UNCITABLE, FAILING = "unlanded", "uncitable", "failing"


def queue(contact: str | Delta | Scenario, *, store: Store, candidate: str | None = None) -> str:
    """Keep a text that did not land, an uncitable delta or a failing setup, and return its id.

    An item that is met twice is stored once, with two entries in the ledger. Only the same delta of
    the same candidate gets no second entry.
    """
    occurrence: Json = {"candidate": candidate} if candidate else {}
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
            found[identity] = {"id": identity, **decode(fields)["item"], "count": 0, "time": time}
        found[identity]["count"] += 1
    return sorted(found.values(), key=lambda item: -item["count"])
