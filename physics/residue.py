"""residue: hold what nobody foresaw, for a seat to study."""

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
    """Keep a text that did not land, an uncitable delta, or a setup that fails today.

    The same thing met twice is one item with two entries in the ledger.
    """
    met: Json = {"candidate": candidate} if candidate else {}
    if isinstance(contact, str):
        item: Json = {"kind": UNLANDED, "text": contact}
    elif isinstance(contact, Delta):
        item = {"kind": UNCITABLE, "text": contact.detail}
        met["delta"] = contact.id
    else:
        item = {"kind": FAILING, "setup": decode(contact.setup), **contact.frame.to_json()}
        met["tags"] = contact.tags
    identity = id_of(item)
    store.put(layout.residue_path(identity), page(item))
    entry = Entry(Kind.RESIDUE, {"residue": identity, "item": item, **met})
    append(entry, store=store, once=isinstance(contact, Delta))
    return identity


def id_of(item: Json) -> str:
    return hash_value("residue", item)


def page(item: Json) -> bytes:
    return pages.render({"kind": item["kind"], **decode(encode(item))})


def items(store: Store) -> list[Json]:
    """Every item, those met most often first."""
    found: dict[str, Json] = {}
    for identity, fields, time in store.residue_met():
        if identity not in found:
            found[identity] = {"id": identity, **decode(fields)["item"], "count": 0, "time": time}
        found[identity]["count"] += 1
    return sorted(found.values(), key=lambda item: -item["count"])
