"""Residue as a seat studies it: in groups of similar items, marked where they are resolved."""

import re
from collections.abc import Iterator, Sequence

from physics.data.bundle import Names
from physics.data.encoding import Json, encode, strings_in
from physics.data.errors import Refusal
from physics.data.ids import hash_bytes, hash_value
from physics.data.results import ResidueGroup, ResidueListing
from physics.data.scenario import Frame
from physics.data.words import nearest
from physics.landing import lander_for
from physics.landing.grouping import group
from physics.ledger import state_of
from physics.residue import FAILING, KINDS, UNCITABLE, UNLANDED, items
from physics.storage.index import Index
from physics.storage.store import Store
from physics.views import lookup

_unnamed_in = re.compile(r"(?:: |, )((?:act|value) ['\"].*?)(?=, (?:act|value) ['\"]|$)").findall


def listing(
    store: Store,
    kind: str | None = None,
    like: str | None = None,
    only_open: bool = False,
    most_groups: int | None = None,
    most_items: int | None = None,
) -> ResidueListing:
    """The groups, the most often met first. Only items that are listed are landed again."""
    if kind is not None and kind not in KINDS:
        raise Refusal(f"Residue has no kind {kind!r}.", nearest(kind, KINDS))
    chosen = [item for item in items(store) if kind in (None, item["kind"])]
    if only_open:
        _mark(chosen, store)
        chosen = [item for item in chosen if not item["resolved"]]
    groups = sorted(_grouped(chosen, store.index), key=lambda members: -_times_met(members))
    if like is not None:
        _, identity = lookup.resolve(like, ["residue"], store)
        groups = [members for members in groups if any(m["id"] == identity for m in members)]
    shown = [
        ResidueGroup(members[:most_items], len(members), _times_met(members))
        for members in groups[:most_groups]
    ]
    if not only_open:
        _mark([item for each in shown for item in each.items], store)
    return ResidueListing(shown, len(groups), sum(map(len, groups)))


def _times_met(members: Sequence[Json]) -> int:
    return sum(item["count"] for item in members)


def _grouped(chosen: Sequence[Json], index: Index) -> Iterator[list[Json]]:
    for kind in sorted({item["kind"] for item in chosen}):
        alike = [item for item in chosen if item["kind"] == kind]
        digest = hash_bytes("items", "".join(item["id"] for item in alike).encode())
        kept_for, groups = index.recall(f"groups {kind}") or (None, [])
        if kept_for != digest:
            groups = group([_wording(item) for item in alike])
            index.remember(f"groups {kind}", [digest, groups])
        for positions in groups:
            yield sorted((alike[position] for position in positions), key=lambda i: -i["count"])


def _wording(item: Json) -> str:
    """What tells an item from others of its kind."""
    if item["kind"] == UNCITABLE:
        return " ".join(each.partition(" ")[2] for each in _unnamed_in(item["text"]))
    return " ".join(strings_in(item.get("text", item.get("setup"))))


def _mark(chosen: Sequence[Json], store: Store) -> None:
    """Set `resolved` on each. It is worked out from the head, and never recorded."""
    has_a_head = state_of(store).head
    names = lookup.candidate_for(lookup.HEAD, store).bundle.names if has_a_head else Names()
    of_kind = {kind: [item for item in chosen if item["kind"] == kind] for kind in KINDS}
    resolved = {
        *_landed(of_kind[UNLANDED], names, store),
        *_named(of_kind[UNCITABLE], names),
        *_minted(of_kind[FAILING], store),
    }
    for item in chosen:
        item["resolved"] = item["id"] in resolved


def _landed(unlanded: Sequence[Json], names: Names, store: Store) -> list[str]:
    if not (unlanded and names.intents):
        return []
    lander = lander_for(names, index=store.index)
    key = hash_value("landed", lander.key)
    lands: dict[str, bool] = store.index.recall(key) or {}
    if new := [item for item in unlanded if item["id"] not in lands]:
        lands.update((item["id"], bool(lander.read(item["text"]).landed)) for item in new)
        store.index.remember(key, lands)
    return [item["id"] for item in unlanded if lands[item["id"]]]


def _named(uncitable: Sequence[Json], names: Names) -> Iterator[str]:
    known = {f"act {name!r:.80}" for name in names.acts}
    known |= {f"value {name!r:.80}" for name in names.values}
    for item in uncitable:
        if (unnamed := _unnamed_in(item["text"])) and known.issuperset(unnamed):
            yield item["id"]


def _minted(failing: Sequence[Json], store: Store) -> list[str]:
    by_scenario = {Frame.from_json(i).ids([encode(i["setup"])])[0]: i["id"] for i in failing}
    return [by_scenario[scenario] for scenario, _, _ in store.minted(list(by_scenario))]
